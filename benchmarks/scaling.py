"""What ten times the ops, the slots, the rows or the file size cost in time and in memory.

python benchmarks/scaling.py [--rounds N] [--shrink N] [CASE...]

Each size of each case runs in a fresh process, on one thread, after the same case at a tiny size.
Time is the process's CPU time. Memory is the process's peak during the case, and also how far that
peak rose above what the process held before.
"""

import argparse
import contextlib
import ctypes
import dataclasses
import gc
import mmap
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import paddle_lite_core as paddle
from compare import three_digits
from paddle_lite_core import static
from paddle_lite_core.demo import examples

Work = Callable[[], object]  # What is measured. A case prepares it, given a size and a folder.
X = {"x": np.ones((4, 8), "float32")}


def data() -> Any:
    return static.data("x", [None, 8], "float32")


def start(loss: Any, replicas: int = 1) -> Work:
    """Returns the first step, which compiles."""
    paddle.optimizer.Adam().minimize(paddle.mean(loss))
    exe = static.Executor()
    exe.run(static.default_startup_program())
    program: Any = static.default_main_program()
    if replicas > 1:
        program = static.CompiledProgram(program).with_data_parallel(
            places=static.cpu_places(replicas)
        )
    return lambda: exe.run(program, X, [loss])


def layers(x: Any, count: int) -> Any:
    for _ in range(count):
        x = static.nn.fc(x, 8, activation="tanh")
    return x


def deep(size: int, folder: Path) -> Work:
    return lambda: start(layers(data(), size))()


def compiling(size: int, folder: Path) -> Work:
    return start(layers(data(), size))


def replicated(size: int, folder: Path) -> Work:
    return lambda: start(layers(data(), size), 2)()


def wide(size: int, folder: Path) -> Work:
    def work() -> None:
        x = layers(data(), 1)
        start(paddle.concat([layers(x, 1) for _ in range(size)], 1))()

    return work


def elementwise(size: int, folder: Path) -> Work:
    def work() -> None:
        y = x = paddle.tanh(layers(data(), 1))
        for _ in range(size):
            y = paddle.tanh(y * x)
        start(y)()

    return work


def branches(size: int, folder: Path) -> Work:
    def branch(x: Any) -> Any:
        return static.nn.cond(paddle.mean(x) > 0, lambda: paddle.tanh(x), lambda: x * 0.5)

    def work() -> None:
        x = layers(data(), 1)
        for _ in range(size):
            x = branch(x)
        start(x)()

    return work


def long_loop(size: int, folder: Path) -> Work:
    def work() -> None:
        state = [paddle.zeros([1], "int64"), layers(data(), 1)]
        _, y = static.nn.while_loop(
            lambda i, x: i < 2, lambda i, x: [i + 1, layers(x, size)], state
        )
        start(y)()

    return work


def model_file(size: int, folder: Path) -> Work:
    x, exe = data(), static.Executor()
    y = layers(x, size)
    exe.run(static.default_startup_program())

    def work() -> None:
        static.save_inference_model(str(folder / "model"), [x], [y], exe)
        with static.scope_guard(static.Scope()):
            program, _, fetches = static.load_inference_model(str(folder / "model"), exe)
            exe.run(program, X, fetches)

    return work


def save_and_load(folder: Path) -> Work:
    def work() -> None:
        static.save(static.default_main_program(), str(folder / "state"))
        with static.scope_guard(static.Scope()):
            static.load(static.default_main_program(), str(folder / "state"))

    return work


def weights_file(size: int, folder: Path) -> Work:
    static.create_parameter([size, 1024], "float32")
    static.Executor().run(static.default_startup_program())
    return save_and_load(folder)


def clicks(slots: int, rows: int, folder: Path, in_memory: bool = False) -> Work:
    """Builds a click model and trains it on a file, in which no id comes twice."""
    np.savetxt(folder / "part", np.arange(rows * slots).reshape(rows, slots), "1 %d")

    def work() -> None:
        ids = [static.data(f"ids_{i}", [None, 1], "int64", lod_level=1) for i in range(slots)]
        found = [static.nn.sparse_embedding(each, [1, 8], param_attr="table") for each in ids]
        pooled = [static.nn.sequence_pool(each, "sum") for each in found]
        paddle.optimizer.Adagrad(0.1).minimize(paddle.mean(layers(paddle.concat(pooled, 1), 2)))
        kind = paddle.distributed.InMemoryDataset if in_memory else paddle.distributed.QueueDataset
        dataset: Any = kind()
        dataset.init(batch_size=256, use_var=ids)
        dataset.set_filelist([folder / "part"])
        if in_memory:
            dataset.load_into_memory()
            dataset.local_shuffle()
        exe = static.Executor()
        exe.run(static.default_startup_program())
        exe.train_from_dataset(static.default_main_program(), dataset)

    return work


def table_file(size: int, folder: Path) -> Work:
    clicks(10, size // 10, folder)()
    return save_and_load(folder)


def csv_file(size: int, folder: Path) -> Work:
    # Line by line, as memory that Python has freed but still holds would be used uncounted.
    with (folder / "rows.csv").open("w") as file:
        file.write("user,price,click\n")
        file.writelines(f"u{i % 977},{i * 0.37:.2f},{i % 2}\n" for i in range(size))
    return lambda: examples.from_csv(folder / "rows.csv", None, None)


@dataclasses.dataclass
class Case:
    prepare: Callable[[int, Path], Work]
    size: int
    unit: str


CASES = {
    "deep": Case(deep, 500, "layers in a row"),
    "compiling": Case(compiling, 500, "layers: the first step alone"),
    "replicated": Case(replicated, 500, "layers, on two replicas"),
    "wide": Case(wide, 500, "layers side by side"),
    "elementwise": Case(elementwise, 1000, "products with one value"),
    "branches": Case(branches, 200, "`cond`s"),
    "long_loop": Case(long_loop, 500, "layers inside a loop"),
    "slots": Case(lambda size, folder: clicks(size, 256, folder), 200, "slots"),
    "rows": Case(lambda size, folder: clicks(10, size, folder), 50_000, "rows, streamed"),
    "rows_in_memory": Case(
        lambda size, folder: clicks(10, size, folder, True), 50_000, "rows, in memory"
    ),
    "csv_file": Case(csv_file, 20_000, "rows of the demo's CSV"),
    "model_file": Case(model_file, 500, "layers, exported, loaded and run"),
    "weights_file": Case(weights_file, 8000, "rows of 4 KiB, saved and loaded"),
    "table_file": Case(table_file, 400_000, "ids, saved and loaded"),
}


def kilobytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1])


def touch_free_memory() -> None:
    """A virtual machine gives idle pages back to its host, and pays several times a page fault to
    have one again. Small cases would find enough recent pages, and only large ones would pay."""
    mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def measure(case: Case, size: int) -> tuple[float, float, float]:
    """Seconds, and the megabytes of the peak and of its rise."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(static.program_guard(static.Program(), static.Program()))
        stack.enter_context(static.scope_guard(static.Scope()))
        work = case.prepare(size, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
        held, began = kilobytes("VmRSS"), time.process_time()
        work()
        seconds, peak = time.process_time() - began, kilobytes("VmHWM")
        return seconds, peak / 1024, max(peak - held, 1) / 1024


def best_of(rounds: int, name: str, sizes: list[int]) -> list[list[float]]:
    """The sizes take turns, so that a busy spell of the host falls on both."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}

    def run(size: int) -> list[float]:
        command = [sys.executable, __file__, "--measure", str(size), name]
        return [float(x) for x in subprocess.check_output(command, env=environment).split()[-3:]]

    best: list[list[float]] = np.min([list(map(run, sizes)) for _ in range(rounds)], 0).tolist()
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3, help="the best of these counts")
    parser.add_argument("--shrink", type=int, default=1, help="divides every size")
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    if arguments.measure:
        measure(CASES[arguments.cases[0]], 10)
        touch_free_memory()
        print(*measure(CASES[arguments.cases[0]], arguments.measure))
        return
    print("| Case | From | Seconds | Ratio | Peak, MiB | Ratio | Its rise, MiB | Ratio |")
    print("|---" * 8 + "|")
    for name in arguments.cases or CASES:
        size = max(CASES[name].size // arguments.shrink, 10)
        small, large = best_of(arguments.rounds, name, [size, 10 * size])
        cells = [
            f"{three_digits(a)} to {three_digits(b)} | {b / a:.1f}"
            for a, b in zip(small, large, strict=True)
        ]
        print(f"| `{name}` | {size:,} {CASES[name].unit} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
