"""DataLoader.from_generator."""

import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from resources import assert_flat, ended_by_ctrl_c

from_generator = paddle.io.DataLoader.from_generator
both_kinds = pytest.mark.parametrize("iterable", [True, False])
both_buffers = pytest.mark.parametrize("buffered", [True, False])


def numbered(count=None):
    return lambda: (([i],) for i in itertools.islice(itertools.count(), count))


class Echo:
    """A program that gives back the numbers that a loader feeds it."""

    def __init__(self, iterable, buffered=True, replicas=1, **options):
        x = static.data("x", [None, 1], "int64")
        self.loader = from_generator([x], 2, buffered, iterable, **options)
        self.out = x + 0
        self.places = static.cpu_places(replicas)
        self.program = static.default_main_program()
        if replicas > 1:
            self.program = static.CompiledProgram(self.program).with_data_parallel(
                places=self.places
            )
        self.exe = static.Executor()

    def run(self, feed=None):
        return self.exe.run(self.program, feed, [self.out])[0].ravel().tolist()

    def steps(self):
        if self.loader.iterable:
            yield from map(self.run, self.loader())
            return
        self.loader.start()
        try:
            while True:
                yield self.run()
        except paddle.EOFException:
            pass
        finally:
            self.loader.reset()


@both_kinds
@both_buffers
def test_each_pass_gives_the_batches_in_order(iterable, buffered):
    echo = Echo(iterable, buffered)
    echo.loader.set_sample_generator(numbered(5), 2, drop_last=False)
    assert list(echo.steps()) == list(echo.steps()) == [[0, 1], [2, 3], [4]]
    echo.loader.set_sample_generator(numbered(5), 2)
    assert list(echo.steps()) == [[0, 1], [2, 3]]


@both_buffers
def test_a_pass_inserts_the_double_buffer(buffered):
    echo = Echo(iterable=False, buffered=buffered)
    echo.loader.set_sample_generator(numbered(1), 1)
    assert list(echo.steps()) == [[0]]
    assert echo.exe.plan_report().double_buffered == buffered


@both_kinds
@pytest.mark.parametrize(
    ("samples", "drop_last", "seen"), [(103, 0, 103), (115, 0, 115), (103, 1, 96)]
)
def test_four_replicas_see_each_numbered_sample_once(iterable, samples, drop_last, seen):
    echo = Echo(iterable, replicas=4, drop_last=drop_last)
    echo.loader.set_sample_generator(numbered(samples), 8, drop_last=False, places=echo.places)
    assert list(itertools.chain(*echo.steps())) == list(range(seen))


def test_samples_take_their_variables_types_shapes_and_lod():
    image = static.data("image", [None, 1, 2, 2])
    words = static.data("words", [None, 1], "int64", lod_level=1)
    label = static.data("label", [None, 1], "int64")
    loader = from_generator([image, words, label], 1, return_list=True)
    samples = [(np.arange(4.0), [7, 2**64 - 1], 1), ([4, 5, 6, 7], [], 0), ([0] * 4, [9], 1)]
    loader.set_sample_list_generator(lambda: [samples])
    [[(images, sequences, labels)]] = list(loader)
    assert np.array(images).dtype == np.float32
    assert np.array(images)[1].tolist() == [[[4, 5], [6, 7]]]
    assert np.array(sequences).tolist() == [[7], [-1], [9]]
    assert sequences.lod() == [[0, 2, 2, 3]]
    assert np.array(labels).tolist() == [[1], [0], [1]]


def test_a_read_op_takes_sequences_even_if_added_after_the_model():
    x = static.data("x", [None, 1], lod_level=1)
    sums = static.nn.sequence_pool(x, "sum")
    loader = from_generator([x], 1, iterable=False)
    batch = paddle.create_lod_tensor(np.float32([[1], [2], [4]]), [[2, 1]])
    loader.set_batch_generator(lambda: [(batch,), {"x": batch}]).start()
    del loader
    for _ in range(2):
        assert static.Executor().run(fetch_list=[sums])[0].tolist() == [[3], [4]]


def test_a_generator_may_reuse_its_array():
    def batches():
        array = np.zeros((1, 1), np.int64)
        for array[0, 0] in range(6):
            yield (array,)

    echo = Echo(iterable=True)
    echo.loader.set_batch_generator(batches)
    assert list(echo.steps()) == [[i] for i in range(6)]


@both_kinds
@both_buffers
def test_a_generators_error_arrives_after_the_items_before_it(iterable, buffered):
    error = KeyError("bad row 17")

    def samples():
        yield from [([1],), ([2],)]
        raise error

    echo = Echo(iterable, buffered)
    echo.loader.set_sample_generator(samples, 1)
    steps = echo.steps()
    assert [next(steps), next(steps)] == [[1], [2]]
    with pytest.raises(KeyError) as raised:
        next(steps)
    assert raised.value is error
    assert "samples" in [entry.name for entry in raised.traceback]


def test_an_error_never_passes_for_the_end():
    echo = Echo(iterable=False)
    echo.loader.set_batch_generator(lambda: 1 / 0).start()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            echo.run()


@both_kinds
def test_an_endless_generator_restarts_a_thousand_times_and_leaves_nothing(iterable):
    echo = Echo(iterable)
    echo.loader.set_sample_generator(numbered(), 1)

    def read_ten_and_abandon():
        assert list(itertools.islice(echo.steps(), 10)) == [[i] for i in range(10)]

    assert_flat(read_ten_and_abandon, 1000)


@both_kinds
def test_ctrl_c_ends_a_blocked_read(iterable):
    released = threading.Event()
    echo = Echo(iterable)
    echo.loader.set_batch_generator(lambda: released.wait() and [])
    with ended_by_ctrl_c():
        next(echo.steps())
    released.set()
    assert list(echo.steps()) == []


def test_the_interpreter_exits_cleanly_in_mid_pass():
    script = """
import itertools, paddle_lite_core as paddle
x = paddle.static.data("x", [None, 1])
make = lambda **options: paddle.io.DataLoader.from_generator([x], 1, **options)
endless = lambda: itertools.repeat(([[1.0]],))
make(iterable=False).set_batch_generator(endless).start()
steps = iter(make().set_batch_generator(endless))
next(steps)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (([1], [2]), r"a value for each of \['x'\], but gave 2"),
        (7, "but gave a int"),
        (([1, 2],), r"'x' has shape \[-1, 1\], but a row was given 2"),
        (([0.5],), "'x' takes int64"),
    ],
)
def test_a_bad_sample_is_an_error(sample, message):
    echo = Echo(iterable=True)
    echo.loader.set_sample_generator(lambda: [sample], 1)
    with pytest.raises(ValueError, match=message):
        next(echo.steps())


def test_misuse_says_what_to_do():
    x = static.data("x", [None, 1])
    with pytest.raises(ValueError, match="capacity"):
        from_generator([x])
    with pytest.raises(ValueError, match="set_batch_generator"):
        iter(from_generator([x], 1))
    with pytest.raises(ValueError, match="iterable=False"):
        from_generator([x], 1).start()
    with pytest.raises(ValueError, match=r"start\(\)"):
        iter(from_generator([x], 1, iterable=False))
    with pytest.raises(TypeError, match="generator function"):
        from_generator([x], 1).set_batch_generator(numbered()())
