"""Expressions that call every function of `fluid.layers`, and how each is observed."""

import functools

import numpy as np

from parity.fluid import blocks
from parity.fluid.state import draw, fresh, start, summary


def _lines(text):
    return text.strip().splitlines()


# Results and gradients are compared.
FUNCTIONS = _lines("""
L.fc(input=[x, cube], size=3, act="tanh")
L.fc(cube, 2, num_flatten_dims=2, param_attr="w", bias_attr=False)
L.embedding(label, [5, 3], padding_idx=-3)
fluid.embedding(label, [5, 3])
L.conv2d(image, 4, 3, stride=2, padding=1, groups=2, act="relu")
L.conv2d_transpose(image, 2, filter_size=3, stride=2)
L.pool2d(image, 2), L.pool2d(image, 3, "avg", 2, 1, exclusive=False)
L.pool2d(image, 2, pool_stride=2, ceil_mode=True)
L.pool2d(image, global_pooling=True), L.pool2d(image, 7, "avg", global_pooling=True)
L.batch_norm(image, act="relu"), L.layer_norm(cube, begin_norm_axis=2)
L.instance_norm(image)
L.lrn(image, 3, alpha=0.5)
L.prelu(image, "all"), L.bilinear_tensor_product(x, y, 2)
L.pad2d(image, [1, 0, 2, 1], "reflect"), L.pad(x, [0, 1, 2, 0], 3)
L.softmax(cube), L.softmax(cube, axis=1)
L.l2_normalize(cube, 1), L.cos_sim(x, y)
L.cross_entropy(L.softmax(x), label), L.cross_entropy(L.softmax(y), label, ignore_index=2)
L.cross_entropy(L.softmax(x), soft, soft_label=True)
L.softmax_with_cross_entropy(x, label)
L.sigmoid_cross_entropy_with_logits(x, soft, normalize=True)
L.square_error_cost(x, y), L.mse_loss(x, y)
L.log_loss(L.sigmoid(col), L.cast(label > 1, "float32"))
L.huber_loss(col, L.reduce_sum(y, 1, True), 0.5), L.smooth_l1(x, y, soft, soft, 2.0)
L.label_smooth(L.one_hot(label, 4), epsilon=0.2), fluid.one_hot(label, 3, True)
L.accuracy(x, label, k=2)
L.auc(L.softmax(L.fc(x, 2)), L.cast(label > 1, "int64"))[:2]
L.mean(x), L.reduce_sum(x), L.reduce_mean(cube, [0, 2]), L.reduce_max(row, 0)
L.reduce_min(cube, -1, True), L.reduce_prod(x, 1)
L.reduce_all(x > y), L.reduce_any(x > y, 1), L.reduce_sum(L.cast(ints, "int32"))
L.elementwise_add(cube, L.reduce_sum(x, 1), axis=0, act="relu"), L.elementwise_sub(x, row)
L.elementwise_mul(image, row, axis=1), L.elementwise_div(x, L.exp(y))
L.elementwise_max(x, y), L.elementwise_min(x, y), L.elementwise_pow(L.exp(x), y)
L.elementwise_floordiv(ints, label), L.elementwise_mod(ints, label)
L.equal(x, x), L.not_equal(x, y), L.less_than(x, y), L.less_equal(x, y)
L.greater_than(x, y), L.greater_equal(x, y), L.logical_not(x > y)
L.logical_and(x > y, x > 0), L.logical_or(x > y, x > 0), L.logical_xor(x > y, x > 0)
L.argmax(x), L.argmax(row), L.argmin(x, 1)
L.argsort(x, descending=True)
L.topk(x, 2)
L.sums([x, y]), L.sum([x, x]), L.scale(x, 2.0, 1.0, False), L.clip(x, -0.5, 0.25)
L.mul(cube, L.transpose(x, [1, 0]), 2), L.matmul(x, y, False, True, 0.5), L.matmul(row, row)
L.pow(x, 2), L.abs(x), L.square(x), L.sqrt(L.exp(x)), L.rsqrt(L.exp(x)), L.log(L.exp(x) + 1)
L.sin(x), L.cos(x), L.asin(x), L.acos(y), L.atan(x), L.erf(x), L.reciprocal(x + 2)
L.floor(x * 3), L.ceil(x * 3), L.round(x * 3), L.sign(x)
L.relu(x), L.sigmoid(x), L.tanh(x), L.gelu(x), L.softplus(x), L.softsign(x), L.logsigmoid(x)
L.leaky_relu(x), L.relu6(x, 0.5), L.elu(x, 0.5), L.swish(x), L.brelu(x, -0.5, 0.5)
L.hard_sigmoid(x * 4), L.hard_swish(x * 4), L.stanh(x)
L.reshape(cube, [0, -1], act="tanh"), L.squeeze(col, [1]), L.unsqueeze(x, [1])
L.flatten(image), L.flatten(image, 2), L.flatten(x, 0)
L.concat([x, col], 1), L.stack([x, y], 1), L.slice(cube, [1], [1], [3]), L.expand(x, [2, 3])
L.split(x, [1, 3]) + L.unstack(cube, 1)
L.gather(x, L.reshape(label - 1, [-1])), L.gather_nd(cube, label - 1), L.shape(cube)
L.fill_constant([2], "int64", 7), L.zeros([2], "int32"), L.ones([1], "float64")
L.zeros_like(x), L.ones_like(x), L.range(1, 8, 3, "int32"), L.increment(L.mean(soft), 2.0, False)
L.fill_constant_batch_size_like(x, [1, 2], "float32", 3), L.assign(x, L.create_tensor("float32"))
L.create_parameter([2], "float32") * L.create_global_var([2], 3.0, "float32", True)
L.sequence_pool(steps, "sqrt"), L.sequence_first_step(steps), L.sequence_last_step(steps)
L.sequence_softmax(L.fc(steps, 1, bias_attr=False)), L.sequence_expand(x, steps)
fluid.nets.simple_img_conv_pool(image, 2, 2, 2, 2, act="tanh"), fluid.nets.glu(x)
fluid.nets.img_conv_group(image, [2, 3], 2, conv_act="tanh", conv_with_batchnorm=[True, False])
fluid.nets.scaled_dot_product_attention(cube, cube * 2, L.tanh(cube), 2)
fluid.nets.scaled_dot_product_attention(cube, cube * 2, L.tanh(cube))
L.rnn(L.GRUCell(2, fluid.ParamAttr("w"), fluid.ParamAttr("b")), cube, None, lengths)
L.rnn(L.LSTMCell(4), cube, None, lengths, is_reverse=True)[1]
L.rnn(L.GRUCell(4, activation=L.relu), L.transpose(cube, [1, 0, 2]), x, time_major=True)
C.basic_gru(cube, None, 2, 2, lengths, bidirectional=True, param_attr=fluid.ParamAttr("w"))
C.basic_lstm(cube, L.stack([x, y]), L.stack([y, x * y]), 4, 1, lengths, bidirectional=True)
C.basic_lstm(cube, None, None, 2, 2, batch_first=False, bias_attr=fluid.ParamAttr("b"))
C.fused_embedding_seq_pool(ids, [5, 3], padding_idx=1), own_layer(x)
L.adaptive_pool2d(image, 2), L.adaptive_pool2d(image, [2, 3], "avg")
L.adaptive_pool3d(volume, 2), L.adaptive_pool3d(volume, [2, 3, 1], "avg")
L.pool3d(volume, 2, pool_stride=2), L.pool3d(volume, 2, "avg", 2, 1)
L.pool3d(volume, pool_type="avg", global_pooling=True)
L.conv3d(volume, 2, 2, padding=1, act="tanh"), L.conv3d_transpose(volume, 2, filter_size=2)
L.grid_sampler(image, L.affine_grid(L.reshape(L.fc(x, 6), [-1, 2, 3]) * 0.4, [3, 4, 5, 5]))
L.temporal_shift(image, 3), L.hsigmoid(x, label, 6)
L.pixel_shuffle(image, 2), L.maxout(image, 2), L.unfold(image, 2, 2)
L.pad_constant_like(cube, L.unsqueeze(col, [1]), 2.0)
L.bpr_loss(x, label), L.rank_loss(L.cast(label > 1, "float32"), col, col * col)
L.margin_rank_loss(L.cast(label > 1, "float32") * 2 - 1, col, col * col)
L.kldiv_loss(x, soft), L.kldiv_loss(x, soft, "none"), L.dice_loss(L.softmax(x), label)
L.npair_loss(x, y, L.reshape(L.cast(lengths > 1, "float32"), [3]))
L.bmm(cube, L.transpose(cube, [0, 2, 1])), L.index_sample(x, label)
L.scatter(soft, L.slice(lengths - 1, [0], [0], [2]), L.slice(y, [0], [1], [3]))
L.scatter_nd_add(x, label - 1, y), L.scatter_nd(label, x, [5, 4])
L.multiplex([x, y], L.cast(label > 1, "int32"))
""")

# These are also loaded from the program that Paddle wrote, which has its own op types.
SAVED = _lines("""
L.dynamic_lstm(L.fc(steps, 12), 12)
L.dynamic_lstm(L.fc(steps, 16), 16, x, y, use_peepholes=False, is_reverse=True)
L.dynamic_lstm(L.fc(steps, 8), 8, gate_activation="tanh", cell_activation="relu")[0]
L.dynamic_lstm(L.fc(steps, 8), 8, candidate_activation="identity")[0]
L.dynamic_lstmp(L.fc(steps, 12), 12, 2)[0]
L.dynamic_lstmp(L.fc(steps, 16), 16, 4, proj_activation="identity", h_0=x, c_0=y)[0]
L.dynamic_gru(L.fc(steps, 9), 3)
L.linear_chain_crf(L.fc(steps, 4), ids, "crf"), L.crf_decoding(L.fc(steps, 4), named("crf"))
L.linear_chain_crf(cube, L.argmin(image[:, :, 0, :3], 1), "crf", L.reshape(lengths, [-1, 1]))
L.warpctc(*spoken(), 2), L.warpctc(*spoken(), 2, True)
L.dynamic_gru(L.fc(steps, 12), 4, None, False, True, "sigmoid", "relu", x, True)
L.gru_unit(L.fc(x, 12), y, 12), L.gru_unit(L.fc(x, 12), y, 12, None, False)[0]
L.lstm_unit(col, x, y, 0.5)
L.sequence_conv(steps, 3, 4, act="tanh"), L.sequence_conv(steps, 2, 2, padding_start=0)
fluid.nets.sequence_conv_pool(steps, 2, 3), L.row_conv(steps, 2), L.row_conv(cube, 1)
L.sequence_pad(steps, L.ones([1], "float32")), L.sequence_pad(steps, two(1, 2), 4)
L.sequence_unpad(cube, lengths), L.sequence_unpad(x, lengths)
L.sequence_concat([steps, L.sequence_unpad(L.fc(cube, 2, 2), lengths), L.tanh(steps)])
L.sequence_reverse(steps), L.sequence_reshape(L.fc(steps, 4), 2), L.sequence_expand_as(x, steps)
L.sequence_slice(steps, L.cast(label < 3, "int64"), L.cast(label < 2, "int64") + 1)
L.sequence_scatter(x, ids, L.fc(steps, 1)), L.sequence_enumerate(ids, 3, 7)
L.lod_reset(L.concat([x, y]), steps), L.lod_reset(steps, target_lod=[0, 4, 6])
L.lod_reset(x, L.assign(np.array([0, 1, 3], "int32"))), L.sequence_mask(lengths, dtype="float32")
L.im2sequence(image, [2, 3], [2, 1], [1, 0, 0, 1])
static_rnn(L.transpose(cube, [1, 0, 2]), x)
static_rnn(cube, L.reduce_sum(cube, 0))
dynamic_rnn(steps, x)
dynamic_rnn(steps, x, need_reorder=False)
attention(steps, L.sequence_unpad(cube, lengths))
L.array_read(array_of(0, x * y), L.zeros([1], "int64"))
L.tensor_array_to_tensor(array_of(0, x, 1, col, 2, y))[0]
if_else(col > 0, x)
L.cross_entropy(L.softmax(x), label), L.cross_entropy(L.softmax(y), soft, True), L.cos_sim(x, y)
L.smooth_l1(x, y, soft, soft, 2.0), L.huber_loss(col, col * col, 0.5), L.l2_normalize(cube, 1)
L.label_smooth(soft), L.flatten(image, 2), L.expand_as(col, x)
L.image_resize(image, [3, 7]), L.image_resize(image, scale=1.5, align_corners=False, align_mode=0)
L.resize_bilinear(image, L.shape(x), align_corners=False), L.resize_nearest(image, scale=2)
L.resize_trilinear(volume, [2, 3, 4]), L.image_resize_short(image, 3, "NEAREST")
L.affine_channel(image, row, row * row, act="tanh"), L.shuffle_channel(image, 2)
L.crop(cube, [2, 2, 2], [1, 0, 1]), L.crop(x, col), L.crop_tensor(cube, [-1, 2, 1], [1, 0, 2])
L.selu(x), L.soft_relu(x), L.mish(x), L.tanh_shrink(x), L.softshrink(x, 0.2)
L.hard_shrink(x), L.thresholded_relu(x, 0.3), L.cumsum(cube), L.cumsum(x, 0, True, True)
L.reverse(cube, [0, 2]), L.strided_slice(x, [1], [3], [0], [-2])
""")
FUNCTIONS += SAVED

# Results alone are compared, at each of several steps.
STEPPED = _lines("""
L.cond(L.mean(x) > 0, lambda: x * 2, lambda: y), count_to(3)
L.case([(L.mean(x) > 0, lambda: x * 2)], lambda: y + 1)
L.switch_case(L.argmax(x, 1)[:1], {1: lambda: x * 2, 2: lambda: x * 3}, lambda: y + 1)
L.while_loop(lambda i: i < 3, lambda i: i + 2, [L.zeros([1], "int64")])
L.uniform_random([2], min=3.0, max=3.000001), L.gaussian_random([2], 3.0, 1e-7)
L.dropout(x, 0.25, is_test=True), L.dropout(x, 0.25, True, None, None, "upscale_in_train")
L.continuous_value_model(L.exp(x), L.slice(soft, [1], [0], [2]), False)
L.group_norm(image, 2)
L.linear_chain_crf(L.fc(steps, 4), ids, "c"), L.crf_decoding(L.fc(steps, 4), named("c"), ids)
L.crf_decoding(cube, named("c", 6, 4), length=L.reshape(lengths, [-1, 1]))
L.crf_decoding(cube, named("c", 6, 4), L.argmax(cube, 2), L.reshape(lengths, [-1, 1]))
L.ctc_greedy_decoder(cube, 1, L.reshape(lengths, [-1, 1]), 7), L.ctc_greedy_decoder(steps, 0)
L.edit_distance(L.ctc_greedy_decoder(steps, 5), ids), L.edit_distance(ids // 2, ids, False, [1])
L.edit_distance(L.argmax(cube, 2), L.argmin(cube, 1), True, None, lengths, lengths + 1)
L.gru_unit(L.fc(x, 12), y, 12, origin_mode=True), L.sequence_conv(steps, 2, 2, padding_start=1)
L.dynamic_lstmp(L.fc(steps, 12), 12, 2, is_reverse=True, cell_clip=0.3, proj_clip=0.1)
L.tensor_array_to_tensor(powers(x, 3), 0), L.array_length(powers(col, 4))
L.tensor_array_to_tensor(powers(cube, 2), 2, use_stack=True)
L.tensor_array_to_tensor(array_of(1, x, 0, x, 1, L.concat([y, y])), 0)
if_else(col > 0, steps), if_else(col > 2, x)
L.is_empty(x), L.is_empty(L.where(x > 2)), L.where(x > 0), L.rank(cube), L.size(cube)
L.isfinite(x), L.isfinite(L.log(x)), L.has_nan(x), L.has_nan(L.log(x)), L.has_inf(1 / (x - x))
L.linspace(0, 1, 4, "float32"), L.eye(2, 3, [2]), L.diag(row), L.diag_embed(x)
L.soft_relu(x, 0.5), L.array_read(array_of(0, x, 1, y * y), L.ones([1], "int64"))
L.clip_by_norm(x, 0.5), L.shard_index(label, 4, 2, 1), L.Print(x, 0, print_phase="backward")
L.py_func(lambda value: np.tanh(value), x, L.zeros_like(y)), L.sampling_id(L.one_hot(label, 4))
L.uniform_random_batch_size_like(x, [2, 1], "float32", 1, 1, 3.0, 3.000001)
L.gaussian_random_batch_size_like(x, [1, 2], mean=3.0, std=1e-7)
L.shape(L.data_norm(x, name="norm")), L.shape(L.nce(x, label, 9))
L.shape(L.spectral_norm(L.zeros([2, 3], "float32")))
L.get_tensor_from_selected_rows(L.merge_selected_rows(gradient_of_rows(ids)))
train(O.Adamax(0.1, 0.5, 0.7))
train(O.SGD(own_schedule()))
train(O.Ftrl(0.3, 0.05, 0.05)), train(O.Ftrl(0.3, lr_power=-0.3))
train(O.DecayedAdagrad(0.1, 0.5, regularization=fluid.regularizer.L2Decay(0.1)))
train(O.LarsMomentum(0.5, 0.9, 0.2, 0.1), fluid.ParamAttr(learning_rate=0.5))
train(O.Adam(0.1, 0.5, 0.7), sparse=True)
train(O.Adam(0.1, lazy_mode=True), sparse=True)
train(O.Lamb(0.1, 0.1, 0.5, 0.7, exclude_from_weight_decay_fn=lambda p: "b" in p.name))
L.autoincreased_step_counter(begin=3, step=2), L.reduce_sum(x, keep_dim=True)
L.exponential_decay(0.1, 2, 0.5), L.exponential_decay(0.1, 2, 0.5, True)
L.natural_exp_decay(0.1, 2, 0.5), L.inverse_time_decay(0.1, 2, 0.5, True)
L.polynomial_decay(0.1, 3, power=2.0), L.polynomial_decay(0.1, 2, 0.01, cycle=True)
L.piecewise_decay([1, 3], [0.3, 0.2, 0.1]), L.cosine_decay(0.1, 2, 3)
L.noam_decay(16, 2, 2.0)
L.linear_lr_warmup(L.exponential_decay(0.1, 2, 0.5), 2, 0.0, 0.1)
L.linear_lr_warmup(0.5, 3, 0.1, 0.4)
train(O.SGD(L.piecewise_decay([2], [0.5, 0.1]), regularization=fluid.regularizer.L2Decay(0.1)))
train(O.Momentum(0.1, 0.9, use_nesterov=True, regularization=fluid.regularizer.L1Decay(0.1)))
train(O.Adagrad(0.1, initial_accumulator_value=0.5), parameter_list=["fc_0.w_0"])
train(O.Adam(0.1, epsilon=0.01), fluid.ParamAttr(learning_rate=0.5))
train(O.RMSProp(0.01, momentum=0.5, centered=True))
train(O.Lamb(0.1, regularization=fluid.regularizer.L2Decay(0.1)))
train(O.SGD(0.5, grad_clip=fluid.clip.GradientClipByGlobalNorm(0.1)))
train(O.SGD(0.5, grad_clip=fluid.clip.GradientClipByNorm(0.1)))
train(O.SGD(0.5, grad_clip=fluid.clip.GradientClipByValue(0.05, need_clip=lambda p: 'w' in p.name)))
w(I.Constant(2.0)), w(I.Uniform(-2, 3, seed=4)), w(I.Normal(1, 2)), w(I.TruncatedNormal(1, 2))
w(I.Xavier()), w(I.Xavier(False, 3)), w(I.MSRA()), w(I.MSRA(False, 5, 1))
w(I.NumpyArrayInitializer(np.arange(6, dtype="float32").reshape(2, 3)))
""")
SAVED_TRAINING = _lines("""
train(O.SGD(0.5, grad_clip=fluid.clip.GradientClipByGlobalNorm(0.1)), sparse=True)
train(O.Ftrl(0.5))
train(O.LarsMomentum(0.5, 0.9, 0.2))
""")
STEPPED += SAVED_TRAINING
ALL = FUNCTIONS + STEPPED

SHAPES = {"x": [4], "y": [4], "col": [1], "cube": [3, 4], "image": [4, 5, 5], "soft": [4]}
SHAPES["volume"] = [2, 3, 4, 4]


def _inputs(layers):
    inputs = {name: layers.data(name, shape) for name, shape in SHAPES.items()}
    inputs["row"] = layers.data("row", [4], append_batch_size=False)
    inputs["steps"] = layers.data("steps", [2], lod_level=1)
    for name, variable in inputs.items():
        variable.stop_gradient = name == "soft"
    inputs["label"] = layers.data("label", [1], dtype="int64")
    inputs["ints"] = layers.data("ints", [-1, 1], dtype="int64")
    inputs["lengths"] = layers.data("lengths", [-1], dtype="int64")
    inputs["ids"] = layers.data("ids", [1], dtype="int64", lod_level=1)
    return inputs


def feed_of(fluid, step):
    feed = {name: draw(f"{name} {step}", [3, *shape]) for name, shape in SHAPES.items()}
    feed["soft"] = np.abs(feed["soft"]) / np.abs(feed["soft"]).sum(1, keepdims=True)
    feed["row"] = draw(f"row {step}", [4])
    feed["steps"] = fluid.create_lod_tensor(draw("steps", [6, 2]), [[2, 1, 3]], fluid.CPUPlace())
    feed["label"] = np.array([[2], [3], [1]], np.int64)
    feed["ints"] = np.array([[-7], [8], [-5]], np.int64)
    feed["lengths"] = np.array([2, 3, 1], np.int64)
    ids = (np.array([[1], [3], [0], [2], [2], [1]], np.int64) + step) % 4
    feed["ids"] = fluid.create_lod_tensor(ids, [[2, 1, 3]], fluid.CPUPlace())
    return feed


def _build(fluid, case, inputs):
    layers = fluid.layers

    def train(optimizer, attr=None, sparse=False, **options):
        x = inputs["x"]
        if sparse:
            x = layers.sequence_pool(layers.embedding(inputs["ids"] // 2 * 3, [5, 2], True), "sum")
            x = x + layers.embedding(layers.argmax(inputs["cube"], 2)[:, :1], [5, 2], True)
        chances = layers.fc(layers.fc(x, 3, param_attr=attr, act="tanh"), 4, act="softmax")
        loss = layers.mean(layers.cross_entropy(chances, inputs["label"]))
        optimizer.minimize(loss, **options)
        return loss

    def count_to(end):
        count, limit = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", end)
        proceed = layers.less_than(count, limit)
        with layers.While(proceed).block():
            layers.less_than(layers.increment(count), limit, cond=proceed)
        return count

    def two(*numbers):
        return layers.assign(np.array(numbers, np.float32))

    def w(rule):
        return layers.create_parameter([2, 3], "float32", default_initializer=rule)

    def named(name, *shape):
        """With a shape, it makes the parameter."""
        if shape:
            layers.create_parameter(list(shape), "float32", attr=fluid.ParamAttr(name))
        return fluid.ParamAttr(name)

    def spoken():
        """Scores and labels with LoD, with three steps for each label."""
        scores = layers.sequence_reshape(layers.fc(inputs["steps"], 9), 3)
        return scores, layers.cast(inputs["ids"] // 2, "int32")

    names = {"fluid": fluid, "L": layers, "O": fluid.optimizer, "I": fluid.initializer, "np": np}
    names.update({model.__name__: functools.partial(model, fluid) for model in blocks.ALL})
    names.update(C=fluid.contrib.layers, train=train, count_to=count_to, w=w, two=two)
    names.update(named=named, spoken=spoken)
    return layers.utils.flatten(eval(case, dict(inputs, **names)))


def written(fluid, case):
    """The program of a case, and the names of its results."""
    with fresh(fluid):
        results = _build(fluid, case, _inputs(fluid.layers))
        return fluid.default_main_program(), [result.name for result in results]


def _starting_rules(fluid):
    keys = ("value", "min", "max", "mean", "std", "seed")
    parameters = [parameter.name for parameter in fluid.default_main_program().all_parameters()]
    return {
        op.output("Out")[0]: {
            "op": op.type,
            "values": [float(op.attr(key)) for key in keys if op.has_attr(key)],
        }
        for op in fluid.default_startup_program().global_block().ops
        if op.output("Out")[0] in parameters
    }


def _count_from_one(fluid):
    """Paddle's sparse Adam corrects its bias for one step too many, so it starts one earlier."""
    for variable in fluid.default_main_program().list_vars():
        is_power = variable.name.startswith("embedding") and "_pow_acc" in variable.name
        if is_power and fluid.__name__ == "paddle.fluid":
            tensor = fluid.global_scope().find_var(variable.name).get_tensor()
            tensor.set(np.ones([1], np.float32), fluid.CPUPlace())


def observe(fluid, case):
    """What must be the same on both frameworks, as JSON values."""
    layers = fluid.layers
    with fresh(fluid):
        inputs = _inputs(layers)
        results = _build(fluid, case, inputs)
        seen = {"start": _starting_rules(fluid)}
        executor = start(fluid)
        if "Adam" in case and "sparse" in case:
            _count_from_one(fluid)

        def run(step, fetch):
            return executor.run(feed=feed_of(fluid, step), fetch_list=fetch, return_numpy=False)

        seen["results"] = []
        for step in range(5 if case in STEPPED else 1):
            values = run(step, results)
            seen["results"] += map(summary, values)
        terms = [
            layers.reduce_sum(results[i] * layers.assign(draw(f"weight {i}", value.shape)))
            for i, value in enumerate(map(np.array, values))
            if value.dtype == np.float32
        ]
        if case in FUNCTIONS and terms:
            # Every source has a gradient, even if it is zero.
            sources = [v for v in inputs.values() if not v.stop_gradient]
            sources += [p for p in fluid.default_main_program().all_parameters() if p.trainable]
            loss = layers.sums(terms + [layers.reduce_sum(v) * 0.0 for v in sources])
            fluid.backward.append_backward(loss)
            found = run(0, [source.name + "@GRAD" for source in sources])
            seen["gradients"] = {
                sources[i].name: summary(value)
                for i, value in enumerate(map(np.array, found))
                if np.abs(value).max() > 1e-4
            }
        return seen
