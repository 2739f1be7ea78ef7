"""Programs at the limits of docs/limits.md run, and those past them are refused by name."""

import cProfile
import pstats
import subprocess
import sys

import numpy as np
import pytest

import paddle_lite_core as paddle
import scaling
from paddle_lite_core import errors, static
from paddle_lite_core.fluid import layers
from running import Run


def doubled_in_branches(x, depth):
    if depth == 0:
        return x * 2
    return static.nn.cond(paddle.sum(x) > 0, lambda: doubled_in_branches(x, depth - 1), lambda: x)


def test_blocks_nest_64_deep_and_no_deeper():
    x = static.data("x", [1])
    y = doubled_in_branches(x, 64)
    assert Run()({"x": np.float32([3])}, [y])[0].tolist() == [6]
    with pytest.raises(ValueError, match="nested at most 64 deep"):
        doubled_in_branches(x, 65)


def doubled_in_recurrences(x, depth):
    if depth == 0:
        return x * 2
    rnn = layers.StaticRNN()
    with rnn.step():
        rnn.step_output(doubled_in_recurrences(rnn.step_input(x), depth - 1))
    return rnn()


def test_loops_that_would_unroll_to_millions_of_ops_are_refused():
    y = doubled_in_recurrences(static.data("x", [128] * 4 + [1]), 4)
    with pytest.raises(errors.Error, match="at most 256 times the program's own, plus 262144"):
        Run()({"x": np.zeros([1] * 5, np.float32)}, [y])


def test_a_tensor_has_nine_axes_and_a_terabyte_at_most():
    assert Run()(fetch=[paddle.ones([1] * 9)])[0].ndim == 9
    with pytest.raises(ValueError, match="at most 9 axes"):
        paddle.ones([1] * 10)
    for shape in [2**38 + 1], [2**62]:
        with pytest.raises(MemoryError, match="limit of 1 TiB"):
            Run()(fetch=[paddle.ones(shape)])


@pytest.mark.parametrize(
    ("start", "size", "message"), [(b'{"a', 64 << 20, "64 MiB"), (b"\n", 1 << 30, "1 GiB")]
)
def test_a_programs_file_is_refused_by_its_size(tmp_path, start, size, message):
    with open(tmp_path / "m.pdmodel", "wb") as file:
        file.write(start)
        file.truncate(size + 1)
    with pytest.raises(ValueError, match=f"at most {message}"):
        static.load_inference_model(tmp_path / "m", None)


@pytest.mark.parametrize("case", ["deep", "wide", "branches", "long_loop", "model_file"])
def test_ten_times_the_ops_take_at_most_ten_times_the_python_calls(case, tmp_path):
    def calls(size):
        programs = static.Program(), static.Program()
        with static.program_guard(*programs), static.scope_guard(static.Scope()):
            profile = cProfile.Profile()
            profile.runcall(scaling.CASES[case].prepare(size, tmp_path))
        return pstats.Stats(profile).total_calls

    calls(1)  # Imports what the case needs.
    assert calls(100) <= 10 * calls(10)


@pytest.mark.slow
def test_the_benchmark_of_growth_prints_a_row_for_each_case():
    command = [sys.executable, scaling.__file__, "--rounds=1", "--shrink=100"]
    rows = subprocess.check_output(command, text=True).splitlines()[2:]
    assert [row.split("`")[1] for row in rows] == list(scaling.CASES)
