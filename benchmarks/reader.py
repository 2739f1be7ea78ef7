"""Times `InMemoryDataset.load_into_memory` on one thread, on Criteo-shaped slot text.

python benchmarks/reader.py [--paddle PYTHON]
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
import zlib  # noqa: F401  Paddle 2.6 must be imported after it.
from pathlib import Path

import numpy as np

SAMPLES = 200_000
ID_LIMITS = {"ids below a million": 10**6, "64-bit ids": 2**64}


def write_samples(path: Path, id_limit: int) -> None:
    """A label, 13 floats in one slot, and 26 slots of one id."""
    random = np.random.default_rng(0)
    floats = random.random((SAMPLES, 13)) ** 4 * (random.random((SAMPLES, 13)) > 0.25)
    ids = random.integers(1, id_limit, (SAMPLES, 26), np.uint64)
    line = "1 %d 13" + " %.6g" * 13 + " 1 %d" * 26 + "\n"
    rows = enumerate(zip(floats.tolist(), ids.tolist(), strict=True))
    path.write_text("".join(line % (i % 2, *dense, *sparse) for i, (dense, sparse) in rows))


def best_seconds(package: str, path: str) -> float:
    paddle = importlib.import_module(package)
    paddle.enable_static()
    data = paddle.static.data
    slots = [data("label", [None, 1], "int64"), data("dense", [None, 13], "float32")]
    slots += [data(f"ids_{i}", [None, 1], "int64", lod_level=1) for i in range(26)]
    times = []
    for _ in range(5):
        dataset = paddle.distributed.InMemoryDataset()
        dataset.init(batch_size=512, thread_num=1, use_var=slots)
        dataset.set_filelist([path])
        start = time.perf_counter()
        dataset.load_into_memory()
        times.append(time.perf_counter() - start)
        assert dataset.get_memory_data_size() == SAMPLES
        dataset.release_memory()
    return min(times)


def megabytes_per_second(python: str, package: str, path: Path) -> float:
    command = [python, __file__, "--time", package, str(path)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return path.stat().st_size / 1e6 / float(printed.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paddle", metavar="PYTHON", help="an interpreter that has Paddle 2.6")
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.time:
        print(best_seconds(*arguments.time))
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples")
        for name, id_limit in ID_LIMITS.items():
            write_samples(path, id_limit)
            ours = megabytes_per_second(sys.executable, "paddle_lite_core", path)
            line = f"{name}: {ours:.0f} MB/s"
            if arguments.paddle:
                peer = megabytes_per_second(arguments.paddle, "paddle", path)
                line += f", {ours / peer:.1f} times Paddle's {peer:.0f} MB/s"
            print(line)


if __name__ == "__main__":
    main()
