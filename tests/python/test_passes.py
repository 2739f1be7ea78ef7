"""What the passes do, and the cases in which passes have been known to change results."""

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from paddle_lite_core.nn import functional as F
from running import Run, assert_close, column


def mlp():
    x = static.data("x", [None, 6])
    first = static.nn.fc(x, 16, activation="relu")
    second = paddle.tanh(static.nn.fc(first, 16)) * 2 + first
    loss = F.cross_entropy(static.nn.fc(second, 3), static.data("label", [None, 1], "int64"))
    return first, second, loss


def batch(rows, seed=0):
    rng = np.random.default_rng(seed)
    return {"x": rng.standard_normal((rows, 6), np.float32), "label": rng.integers(0, 3, (rows, 1))}


def test_memory_reuse_spares_whatever_is_fetched():
    first, second, loss = mlp()
    gradients = [gradient for _, gradient in paddle.optimizer.Adam(0.01).minimize(loss)[1]]
    run, reference = Run(), Run.reference()
    for fetch in (
        [loss, first, second],
        [second, *gradients],
        [loss],
        ["x", "fc_0.w_0", first, first],
    ):
        assert_close(run(batch(9), fetch), reference(batch(9), fetch))
        assert run.report.arena_bytes < reference.report.arena_bytes


def test_a_batch_gives_the_same_bits_after_an_empty_and_a_larger_one():
    _, second, loss = mlp()
    fetch = [loss, second, *static.gradients(loss, [second])]
    run = Run()
    before = run(batch(5), fetch)
    assert run(batch(0), fetch)[1].shape == (0, 16)
    run(batch(700, 1), fetch)
    assert_close(run(batch(5), fetch), before, 0)


def test_changing_sizes_neither_recompiles_nor_moves_a_large_enough_arena():
    paddle.optimizer.SGD(0.1).minimize(mlp()[2])
    run = Run()
    for rows in 64, 1, 63, 0, 17, 64:
        run(batch(rows))
    assert (run.report.compilations, run.report.arena_layouts) == (1, 1)
    for rows in range(65, 400):
        run(batch(rows))
    assert run.report.compilations == 1
    assert run.report.arena_layouts < 30


def test_feeds_are_not_overwritten_and_fetches_are_the_callers_own():
    y = F.relu(static.data("x", [None])) + 1
    run, x = Run(), np.array([-1, 2], np.float32)
    (first,) = run({"x": x}, [y])
    run({"x": x * 5}, [y])
    assert (x.tolist(), first.tolist()) == ([-1, 2], [1, 3])


@pytest.mark.parametrize(
    ("switch", "figure", "grows"),
    [
        ("fuse_gemm_epilogue", "kernels", True),
        ("fuse_elewise_add_act_ops", "kernels", True),
        ("fuse_all_optimizer_ops", "kernels", True),
        ("fuse_softmax_loss_ops", "kernels", True),
        ("fuse_all_reduce_ops", "all_reduces", True),
        ("memory_optimize", "arena_bytes", True),
        ("enable_inplace", "in_place_ops", False),
    ],
)
def test_build_strategy_switches_a_pass_off(switch, figure, grows):
    paddle.optimizer.Adam(0.01).minimize(mlp()[2])
    strategy = static.BuildStrategy()
    setattr(strategy, switch, False)
    on, off = Run(replicas=2), Run(strategy, replicas=2)
    on(batch(64))
    off(batch(64))
    with_pass, without = getattr(on.report, figure), getattr(off.report, figure)
    assert without > with_pass if grows else without == 0 < with_pass


def test_common_work_runs_once_and_constants_and_unused_ops_not_at_all():
    x = static.data("x", [None, 3])
    weights = paddle.exp(paddle.ones([3, 3])) * 2
    y = paddle.concat([paddle.matmul(x, weights), paddle.matmul(x, weights)])
    paddle.log(static.data("never_fed", [1]))
    run = Run()
    assert_close(run({"x": np.ones((1, 3), np.float32)}, [y]), [np.full((2, 3), 6 * np.e)])
    assert run.report.kernels == 2


def test_images_keep_their_channels_last_between_layers():
    x = paddle.nn.Conv2D(3, 4, 3, padding=1)(static.data("x", [None, 3, 6, 6]))
    y = F.relu(paddle.nn.BatchNorm2D(4)(paddle.nn.Conv2D(4, 4, 3, padding=1)(F.relu(x))) + x)
    paddle.optimizer.SGD(0.1).minimize(paddle.mean(F.adaptive_avg_pool2d(y, 1)))
    run = Run()
    run({"x": np.ones((2, 3, 6, 6), np.float32)})
    transposes = [line for line in run.report.graph.splitlines() if "= transpose" in line]
    assert [line for line in transposes if "6, 6" in line] == transposes[:1]


def test_a_swap_of_two_variables_reads_both_old_values():
    a, b = (static.create_global_var([1], value, "float32", True) for value in (1.0, 2.0))
    old = paddle.assign(a)
    paddle.assign(b, a)
    paddle.assign(old, b)
    assert_close(Run()(fetch=[a, b, old]), [[2], [1], [1]], 0)


def test_ops_after_the_optimizer_see_the_new_weights_and_those_before_the_old():
    w = static.create_parameter(
        [2], "float32", default_initializer=paddle.nn.initializer.Constant(1)
    )
    before = paddle.reshape(w, [2, 1])
    paddle.optimizer.SGD(0.25).minimize(paddle.sum(w * w))
    run = Run()
    assert_close(run(fetch=[before, w]), [[[1], [1]], [0.5, 0.5]], 0)
    after = w * 10
    assert_close(run(fetch=[before, after, w]), [[[0.5], [0.5]], [2.5, 2.5], [0.25, 0.25]], 0)


class Lookups:
    """Adds lookups of one table by hand, so that a case can choose their variables' names."""

    def __init__(self, kind):
        self.block = static.default_main_program().global_block()
        self.a, self.c = (static.data(name, [None, 1], "int64") for name in "ac")
        if kind == "table":
            static.nn.sparse_embedding(self.a, [9, 4], param_attr=paddle.ParamAttr("W"))
            self.block.program.desc.remove_op(len(self.block.ops) - 1, 0)
        else:
            static.create_parameter([9, 4], "float32", name="W")

    def __call__(self, ids, out=None, padding=-1, op="lookup_table"):
        out = self.block.create_var() if out is None else out
        attrs = {"padding_idx": padding, "is_sparse": True}
        self.block.append_op(op, {"W": "W", "Ids": ids}, {"Out": out}, attrs)
        return self.block.var(out.name)


def ids_from_a_lookup(lookup):
    e1 = lookup(lookup.a)
    e2 = lookup(paddle.argmax(e1, 1, keepdim=True))
    return [e1, e2, lookup(lookup.c)], 2


def ids_used_twice(lookup):
    return [lookup(lookup.a), lookup(lookup.a), lookup(lookup.c)], 1


def output_name_reused(lookup):
    out = lookup(lookup.a)
    first = out * 2
    return [first, lookup(lookup.c, out)], 1


def output_overwrites_its_ids(lookup):
    ids = lookup.a + 1
    other = lookup(ids)
    return [other, lookup(ids, ids), lookup(lookup.c)], 1


def ids_cast_in_between(lookup):
    ids = paddle.assign(lookup.a)
    first = lookup(ids)
    paddle.assign(paddle.cast(paddle.cast(lookup.c, "float32") * 0.5, "int64"), ids)
    return [first, lookup(ids), lookup(paddle.cast(ids, "int32"))], 1


def different_paddings(lookup):
    return [lookup(lookup.a, padding=3), lookup(lookup.a), lookup(lookup.c, padding=0)], 1


def both_op_types(lookup):
    return [lookup(lookup.a), paddle.flatten(lookup(lookup.c, op="lookup_table_v2"), 1)], 1


@pytest.mark.parametrize("kind", ["dense", "table"])
@pytest.mark.parametrize("fetches_a_member", [False, True])
@pytest.mark.parametrize(
    "case",
    [
        ids_from_a_lookup,
        ids_used_twice,
        output_name_reused,
        output_overwrites_its_ids,
        ids_cast_in_between,
        different_paddings,
        both_op_types,
    ],
)
def test_fused_lookups_equal_separate_ones(case, fetches_a_member, kind):
    parts, pulls = case(Lookups(kind))
    joined = paddle.concat(parts, 1)
    paddle.optimizer.Adam(0.1, lazy_mode=True).minimize(paddle.mean(static.nn.fc(joined, 1) ** 2))
    fetch = [joined, parts[1]] if fetches_a_member else [joined]
    run, reference = Run(), Run.reference()
    for a, c in ([3, 0, 3, 7], [0, 5, 3, 8]), ([1], [1]):
        feed = {"a": column(*a), "c": column(*c)}
        assert_close(run(feed, fetch), reference(feed, fetch))
        assert_close(run.state(), reference.state())
    assert (run.report.lookups, run.report.fused_lookups) == (len(parts), pulls)
    assert reference.report.fused_lookups == len(parts)
    assert run.report.graph.count("= pull(") == (pulls if kind == "table" else 0)


def test_fused_members_keep_their_own_padding_and_write_straight_into_the_concat():
    joined = paddle.concat(different_paddings(Lookups("dense"))[0], 1)
    run = Run()
    w, zeros = run.get("W"), np.zeros(4)
    expected = [[*zeros, *w[3], *w[3]], [*w[0], *w[0], *zeros]]
    assert_close(run({"a": column(3, 0), "c": column(3, 0)}, [joined]), [expected], 0)
    assert run.report.kernels == 1
