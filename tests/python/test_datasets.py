"""QueueDataset, InMemoryDataset, train_from_dataset and infer_from_dataset."""

import gzip
import os
import re
import sys

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from paddle_lite_core.distributed import InMemoryDataset, QueueDataset
from resources import assert_flat, ended_by_ctrl_c


def make(kind, files, use_var, **options):
    dataset = kind()
    dataset.init(use_var=use_var, **options)
    dataset.set_filelist(files)
    return dataset


def on(replicas):
    program = static.default_main_program()
    if replicas == 1:
        return program
    return static.CompiledProgram(program).with_data_parallel(places=static.cpu_places(replicas))


def fetched(dataset, variable, program=None):
    """The variable's values at each step of a pass."""
    steps = []
    static.Executor().train_from_dataset(
        program,
        dataset,
        fetch_list=[variable],
        print_period=1,
        on_fetch=lambda _, values: steps.append(values[0].ravel().tolist()),
    )
    return steps


@pytest.fixture
def files(tmp_path):
    """The numbers up to 103."""
    (tmp_path / "a").write_text("".join(f"1 {i}\n" for i in range(50)))
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"".join(b"1 %d\n" % i for i in range(50, 103))))
    return [tmp_path / "a", str(tmp_path / "b.gz")]


@pytest.fixture
def x():
    return static.data("x", [None, 1], "int64")


@pytest.mark.parametrize("replicas", [1, 4])
@pytest.mark.parametrize("kind", [QueueDataset, InMemoryDataset])
def test_each_numbered_sample_is_seen_once_in_order(files, x, kind, replicas):
    dataset = make(kind, files, [x], batch_size=8, thread_num=3)
    if kind is InMemoryDataset:
        dataset.load_into_memory()
    assert fetched(dataset, x + 0, on(replicas)) == [
        list(range(first, min(first + 8, 103))) for first in range(0, 103, 8)
    ]


def test_shuffles_follow_the_seed_and_differ_from_each_other(files, x):
    def orders(seed):
        paddle.seed(seed)
        dataset = make(InMemoryDataset, files, [x], batch_size=200)
        dataset.load_into_memory(is_shuffle=True)
        first = fetched(dataset, x)
        assert fetched(dataset, x) == first
        dataset.global_shuffle()
        return first + fetched(dataset, x)

    first, second = orders(1)
    assert sorted(first) == sorted(second) == list(range(103))
    assert first != second
    assert orders(1) == [first, second] != orders(2)


def test_memory_is_loaded_counted_and_released(files, x):
    dataset = make(InMemoryDataset, files, [x])
    dataset.preload_into_memory(2)
    dataset.wait_preload_done()
    assert dataset.get_memory_data_size() == dataset.get_shuffle_data_size() == 103
    dataset.update_settings(batch_size=100)
    assert fetched(dataset, x)[1] == [100, 101, 102]
    dataset.set_filelist(files[:1])
    dataset.load_into_memory()
    assert dataset.get_memory_data_size() == 50
    dataset.release_memory()
    assert dataset.get_memory_data_size() == 0
    with pytest.raises(ValueError, match="load_into_memory first"):
        fetched(dataset, x)


class Regression:
    """Two slots and a label, in a file, and the steps of SGD on them worked out in NumPy."""

    def __init__(self, path):
        random = np.random.default_rng(0)
        self.bags = [random.normal(size=i % 4).round(3) for i in range(21)]
        self.dense = random.normal(size=(21, 3)).round(3)
        path.write_text(
            "".join(
                f"{len(bag)} {' '.join(map(str, bag))} 2 {a} {b} 1 {y}\n"
                for bag, (a, b, y) in zip(self.bags, self.dense, strict=True)
            )
        )
        bag = static.data("bag", [None, 1], lod_level=1)
        pair, y = static.data("pair", [None, 2]), static.data("y", [None, 1])
        zeros = paddle.nn.initializer.Constant(0)
        self.weight = static.create_parameter([3, 1], "float32", default_initializer=zeros)
        features = paddle.concat([static.nn.sequence_pool(bag, "sum"), pair], axis=1)
        self.loss = paddle.mean(paddle.square(paddle.matmul(features, self.weight) - y))
        paddle.optimizer.SGD(0.1).minimize(self.loss)
        self.dataset = make(QueueDataset, [path], [bag, pair, y], batch_size=5, thread_num=2)
        self.exe = static.Executor()
        self.exe.run(static.default_startup_program())

    def trained(self):
        return np.array(self.weight.get_value()).ravel()

    def expected(self, steps):
        features = np.column_stack([[bag.sum() for bag in self.bags], self.dense[:, :2]])
        weight = np.zeros(3)
        for first in range(0, 5 * steps, 5):
            rows, y = features[first : first + 5], self.dense[first : first + 5, 2]
            weight -= 0.1 * 2 * rows.T @ (rows @ weight - y) / len(y)
        return pytest.approx(weight, abs=1e-5)


@pytest.mark.parametrize("replicas", [1, 2])
def test_every_batch_is_one_update(tmp_path, replicas):
    model = Regression(tmp_path / "a")
    model.exe.train_from_dataset(on(replicas), model.dataset)
    assert model.trained() == model.expected(5)
    assert model.exe.plan_report().double_buffered


def test_infer_from_dataset_trains_nothing(tmp_path, capsys):
    model = Regression(tmp_path / "a")
    model.exe.infer_from_dataset(dataset=model.dataset, fetch_list=[model.loss], print_period=5)
    assert not model.trained().any()
    printed = float(re.search(r":\[(\S+)\]$", capsys.readouterr().out)[1])
    assert printed == pytest.approx(model.dense[20, 2] ** 2, rel=1e-4)


def test_a_bad_line_stops_training_after_the_batches_before_it(tmp_path):
    model = Regression(tmp_path / "a")
    lines = (tmp_path / "a").read_text().splitlines()
    lines[12] = "0 2 0.5 oops 1 1"
    (tmp_path / "a").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=f"{tmp_path}/a:13: slot 'pair': .* found 'oops'"):
        model.exe.train_from_dataset(dataset=model.dataset)
    assert model.trained() == model.expected(2)


def test_fetches_are_printed_as_paddle_prints_them(files, x, capsys):
    dataset = make(QueueDataset, files, [x], batch_size=2)
    half = x.astype("float32") / 2
    static.Executor().train_from_dataset(
        dataset=dataset, fetch_list=[x, half], fetch_info=["n", "half"], print_period=25
    )
    assert re.sub(r"time: \[[-\d :]{19}\], ", "", capsys.readouterr().out).splitlines() == [
        "batch: [25], n[2]:[48 49], half[2]:[24 24.5]",
        "batch: [50], n[2]:[98 99], half[2]:[49 49.5]",
    ]


def test_no_python_runs_in_the_step_loop(files, x):
    def calls(batch_size):
        dataset, events = make(QueueDataset, files, [x], batch_size=batch_size), []
        sys.setprofile(lambda *event: events.append(event[1]))
        exe.train_from_dataset(dataset=dataset, fetch_list=[out], print_period=1000)
        sys.setprofile(None)
        return len(events)

    exe, out = static.Executor(), x + 1
    calls(1)
    assert calls(1) == calls(103)


def test_pipe_command_converts_each_file_or_fails_with_its_stderr(files, x):
    dataset = make(QueueDataset, files, [x], batch_size=9, pipe_command="grep 7$ | head -2")
    assert fetched(dataset, x) == [[7, 17, 57, 67]]
    dataset = make(QueueDataset, files, [x], pipe_command="echo no module named foo >&2; exit 1")
    with pytest.raises(OSError, match=r"exited with status 1.*\nno module named foo"):
        fetched(dataset, x)


@pytest.mark.parametrize("command", ["sleep 1000", "yes 1 5"], ids=["blocked", "endless"])
def test_ctrl_c_ends_a_pass_and_its_command(files, x, tmp_path, command):
    command = f"echo $$ > {tmp_path}/pid; touch {tmp_path}/started; exec {command}"
    with ended_by_ctrl_c(once=(tmp_path / "started").exists):
        static.Executor().train_from_dataset(
            dataset=make(QueueDataset, files, [x], pipe_command=command), fetch_list=[x + 1]
        )
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize(
    "command", ["sleep 1000", "while echo 1 5; do sleep 0.005; done"], ids=["blocked", "endless"]
)
def test_ctrl_c_ends_a_load(files, x, command):
    dataset = make(InMemoryDataset, files, [x], pipe_command=command)
    with ended_by_ctrl_c():
        dataset.load_into_memory()
    assert dataset.get_memory_data_size() == 0


def test_a_thousand_abandoned_passes_leave_nothing(files, x):
    dataset, exe, out = make(QueueDataset, files, [x], thread_num=2), static.Executor(), x + 1

    def read_ten_and_abandon():
        with pytest.raises(ZeroDivisionError):
            exe.infer_from_dataset(
                None, dataset, fetch_list=[out], print_period=10, on_fetch=lambda *_: 1 / 0
            )

    assert_flat(read_ten_and_abandon, 1000)


def test_options_are_honoured_or_refused_by_name(files, x):
    with pytest.raises(NotImplementedError, match="fs_name"):
        make(QueueDataset, files, [x], fs_name="hdfs:")
    with pytest.raises(TypeError, match="merge_size"):
        InMemoryDataset().update_settings(merge_size=2)
    with pytest.raises(TypeError, match="list of paths"):
        QueueDataset().set_filelist("a")
    with pytest.raises(ValueError, match="absent': No such file"):
        fetched(make(QueueDataset, [*files, "absent"], [x]), x)
    with pytest.raises(ValueError, match="fetch_info has 2"):
        static.Executor().train_from_dataset(
            dataset=make(QueueDataset, files, [x]), fetch_list=[x], fetch_info=["a", "b"]
        )
