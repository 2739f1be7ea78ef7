"""`paddle.fluid` gives what PaddlePaddle 1.8.5 gives. parity/fluid/record.py recorded its side."""

import base64
import gc
import json
import os
import pickle
import re
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import fluid
from paddle_lite_core.fluid import layers
from parity.fluid import cases, scripts, state
from running import Run
from test_parity import differences
from test_python_docs import DOCS, run_examples

FOLDER = Path(__file__).parent / "parity/fluid"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())
PROGRAMS = json.loads((FOLDER / "programs.json").read_text())


@pytest.mark.parametrize("case", cases.ALL)
def test_case_gives_fluids_shapes_values_and_gradients(case):
    assert differences(cases.observe(fluid, case), RECORDED[case]) == []


@pytest.mark.parametrize("name", scripts.ALL)
def test_script_fetches_what_it_does_in_fluid(name, monkeypatch):
    monkeypatch.setenv("CPU_NUM", "1")  # Undoes the script's own setting afterwards.
    assert differences(scripts.observe(paddle, name), RECORDED[name]) == []


@pytest.mark.parametrize("case", cases.SAVED + cases.SAVED_TRAINING)
def test_a_program_that_fluid_wrote_gives_its_results(case):
    packed, names = PROGRAMS[case]
    program = fluid.Program.parse_from_string(zlib.decompress(base64.b64decode(packed)))
    program.desc.check_supported()
    for variable in program.list_vars():
        if variable.persistable:
            variable.set_value(np.zeros(variable.shape, variable.dtype.name))
        if variable.name in RECORDED[case]["start"]:
            variable.set_value(state.draw(variable.name, variable.shape))
        if variable.name.startswith("learning_rate"):
            variable.set_value(np.array([0.5], np.float32))
    executor, found = fluid.Executor(), []
    for step in range(5 if case in cases.STEPPED else 1):
        found += executor.run(program, cases.feed_of(fluid, step), names, return_numpy=False)
    if case in cases.STEPPED:  # A loaded program's mean has no axes.
        found = [np.array(loss).reshape(1) for loss in found]
    assert differences([state.summary(value) for value in found], RECORDED[case]["results"]) == []


def test_every_layer_is_called():
    assert list(RECORDED) == [*cases.ALL, *scripts.ALL]
    text = "".join(path.read_text() for path in FOLDER.glob("*.py"))
    called = set(re.findall(r"\b(?:L|layers)\.(\w+)\(", text)) | {
        "create_py_reader_by_data",
        "RNNCell",
    }
    assert sorted(set(layers.__all__) - called) == []


def test_the_manuals_example_learns():
    assert run_examples(DOCS / "fluid.md")["value"].max() < 0.1


def test_fluid_is_loaded_on_first_use_under_paddles_name():
    script = """
import sys, paddle_lite_core
paddle_lite_core.install_as_paddle()
import paddle
assert not any(name.endswith((".fluid", "core.reader")) for name in sys.modules)
from paddle.fluid.layers.learning_rate_scheduler import _decay_step_counter
from paddle.fluid.param_attr import ParamAttr
assert paddle.optimizer.lr.noam_decay is paddle.fluid.layers.noam_decay
print(paddle.fluid.contrib.layers.sparse_embedding.__name__, *paddle.batch(lambda: "abc", 2)())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "sparse_embedding ['a', 'b'] ['c']\n"


def test_a_reader_of_arrays_serves_each_replica_and_drops_a_short_step():
    reader = layers.create_py_reader_by_data(2, [layers.data("x", [1])])
    reader.decorate_tensor_provider(lambda: ([np.full([1, 1], i, np.float32)] for i in range(5)))
    total = layers.reduce_sum(layers.read_file(reader))
    program = fluid.CompiledProgram(fluid.default_main_program())
    program, executor = program.with_data_parallel(places=fluid.cpu_places(2)), fluid.Executor()
    reader.start()
    assert [executor.run(program, None, total)[0].tolist() for _ in range(2)] == [[0, 1], [2, 3]]
    with pytest.raises(fluid.core.EOFException):
        executor.run(program, None, total)


def test_a_reader_says_which_call_is_missing():
    reader = layers.py_reader(2, [[-1, 1]], ["float32"], use_double_buffer=False)
    with pytest.raises(ValueError, match="call read_file"):
        reader.start()
    layers.read_file(reader)
    with pytest.raises(ValueError, match="call decorate_paddle_reader"):
        reader.start()
    with pytest.raises(ValueError, match="before read_file"):
        layers.double_buffer(reader)


def test_a_programs_seed_repeats_its_random_values():
    def drawn(seed):
        fluid.default_main_program().random_seed = seed
        return fluid.Executor().run(fetch_list=[noise], scope=fluid.Scope())[0].tolist()

    noise = layers.uniform_random([3])
    assert drawn(7) == drawn(7) != drawn(8)


def test_adadelta_follows_its_formula_and_uses_no_rate():
    attr = fluid.ParamAttr(initializer=fluid.initializer.Constant(1), learning_rate=0.5)
    weight = layers.create_parameter([1], "float32", attr=attr)
    fluid.optimizer.Adadelta(0.1, epsilon=0.01).minimize(layers.mean(weight * 2))
    executor = fluid.Executor()
    executor.run(fluid.default_startup_program())
    executor.run()
    assert np.array(weight.get_value()) == pytest.approx([1 - 2 * (0.01 / 0.21) ** 0.5])


def test_composed_readers_must_be_equally_long():
    with pytest.raises(paddle.reader.ComposeNotAligned):
        list(paddle.reader.compose(lambda: "ab", lambda: "a")())


def test_a_layer_that_we_lack_is_named():
    with pytest.raises(AttributeError, match=r"paddle\.fluid\.layers\.roi_align is not"):
        _ = layers.roi_align


def test_forked_readers_take_turns():
    reader = paddle.reader.multiprocess_reader([lambda: "abc", lambda: [None, os.getpid()]])
    *first, child, last = reader()
    assert (first, last) == (["a", None, "b"], "c")
    assert child != os.getpid()


@pytest.mark.parametrize(
    ("reader", "cause"), [(lambda: [1 / 0], "ZeroDivision"), (lambda: os._exit(1), "process died")]
)
def test_a_forked_reader_that_fails_says_why(reader, cause):
    with pytest.raises(ValueError, match=f"(?s)reader 1 failed.*{cause}"):
        list(paddle.reader.multiprocess_reader([lambda: range(10**9), reader])())


def test_a_forked_reader_leaves_its_parents_abandoned_readers_alone():
    def abandon():
        with fluid.program_guard(fluid.Program(), fluid.Program()):
            reader = layers.py_reader(2, [[-1, 1]], ["float32"])
            reader.decorate_tensor_provider(lambda: [[np.ones([1, 1], np.float32)]] * 9)
            value, executor = layers.read_file(reader), fluid.Executor()
            reader.start()
            executor.run(fetch_list=[value])
            garbage = [reader, executor, fluid.global_scope()]
            garbage.append(garbage)

    gc.disable()
    try:
        with fluid.scope_guard(fluid.Scope()):
            abandon()
        assert len(list(paddle.reader.multiprocess_reader([lambda: [gc.collect()]])())) == 1
    finally:
        gc.enable()


def test_ftrl_uses_its_own_l2():
    start = fluid.initializer.Constant(1)
    weight = layers.create_parameter([1], "float32", default_initializer=start)
    fluid.optimizer.Ftrl(0.5, l1=0.5, l2=3.0).minimize(layers.mean(weight * 2))
    run = Run()
    run()
    # The linear term is 2 - 2 / 0.5.
    assert run.get(weight.name) == pytest.approx([(2 - 0.5) / (2 / 0.5 + 2 * 3)])


def test_an_optimizer_of_dense_tensors_refuses_a_table_and_adds_no_update():
    rows = fluid.contrib.layers.sparse_embedding(layers.data("ids", [1], dtype="int64"), [9, 2])
    with pytest.raises(NotImplementedError, match="Ftrl cannot update the sparse table"):
        fluid.optimizer.Ftrl(0.1).minimize(layers.mean(rows))
    assert fluid.default_main_program().global_block().ops[-1].type == "gradients"


def test_contribs_sparse_embedding_learns_as_a_dense_table_does():
    ids = layers.data("ids", [1], dtype="int64", lod_level=1)
    half = fluid.ParamAttr(initializer=fluid.initializer.Constant(0.5))
    losses = [
        layers.mean(layers.square(layers.sequence_pool(kind(ids, [9, 2], param_attr=half), "sum")))
        for kind in (fluid.contrib.layers.sparse_embedding, layers.embedding)
    ]
    fluid.optimizer.Adam(0.1, lazy_mode=True).minimize(layers.sums(losses))
    run, feed = Run(), {"ids": fluid.create_lod_tensor([[1, 2, 1], [3]], [[3, 1]], None)}
    run(feed)  # A row reads as zeros in the step that admits it.
    table = fluid.default_main_program().all_parameters()[0].name
    rows = run.scope.table_rows(table, list(range(9)))
    run.scope.find_var("embedding_0.w_0").get_tensor().set(rows)
    sparse, dense = run(feed, losses)
    assert sparse == pytest.approx(dense)
    assert 0 < run(feed, losses)[0] < sparse


def test_a_version_of_either_paddle_will_do():
    fluid.require_version("1.6.0", "1.8.5")
    fluid.require_version("2.0.0")
    with pytest.raises(NotImplementedError, match=r"1\.2\.0 to 1\.5\.0"):
        fluid.require_version("1.2.0", "1.5.0")


def test_mixed_precision_trains():
    loss = layers.mean(layers.square(layers.fc(layers.data("x", [8]), 8)))
    fluid.contrib.mixed_precision.decorate(fluid.optimizer.SGD(0.1)).minimize(loss)
    run, feed = Run(), {"x": np.ones([2, 8], np.float32)}
    assert run(feed, [loss])[0] > run(feed, [loss])[0]


def test_a_fetched_loss_serves_as_a_number_and_stays_an_array():
    [loss] = fluid.Executor().run(fetch_list=[layers.mean(layers.ones([2], "float32") * 2.5)])
    assert (float(loss), int(loss + 1), "%.1f" % (loss / 5)) == (2.5, 3, "0.5")
    assert (loss.shape, repr(loss)) == ((1,), "array([2.5], dtype=float32)")
    assert {type(loss[0]), type(np.mean(loss)), type(loss.max())} == {np.float32}
    assert type(pickle.loads(pickle.dumps(loss))) is np.ndarray
    [column] = fluid.Executor().run(fetch_list=[layers.ones([2, 1], "float32")])
    assert [float(row) for row in column] == [1, 1]
