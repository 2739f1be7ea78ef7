"""Examples a second with one server and one worker in async mode, beside Paddle 2.6.2's own server.

Both run PaddleRec's `tools/static_ps_trainer.py` on its `rank/dnn` model, at batch 512, on the same
generated Criteo-shaped slot files, with server and worker sharing two cores. The figure is the one
that the script prints: that of its best epoch, on the better of one and two threads. They take
turns, so that a slow spell of the machine does not fall on one alone.
"""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import peers
import verdicts

TARGET = 4
BATCH = 512
TABLE_ROWS = 1_000_000
FILES = 2  # Paddle gives each of its threads whole files.
SCRIPT_NEEDS = ["pyyaml", "six"]


@dataclass(frozen=True)
class Job:
    paddlerec: Path
    data: Path
    epochs: int
    limit: float  # Seconds.


def write_samples(folder: Path, batches: int) -> None:
    """A label, 26 slots of one id from a power law, and 13 floats."""
    random, samples = np.random.default_rng(0), batches * BATCH // FILES
    line = "1 %d" + " 1 %d" * 26 + " 13" + " %.6g" * 13 + "\n"
    folder.mkdir()
    for file in range(FILES):
        ranks = (TABLE_ROWS ** random.random((samples, 26))).astype(np.int64)
        ids = 1 + (ranks * 48271 + np.arange(26) * 7919) % TABLE_ROWS
        floats = random.random((samples, 13)) ** 4
        rows = zip((ranks[:, 0] < 30).tolist(), ids.tolist(), floats.tolist(), strict=True)
        (folder / f"part-{file}").write_text("".join(line % (y, *i, *x) for y, i, x in rows))


def environment_for(python: str) -> dict[str, str]:
    """Installs what PaddleRec's tools import under build/peers, unless `python` has it."""
    environment = dict(os.environ)
    if subprocess.run([python, "-c", "import six, yaml"], capture_output=True).returncode:
        target = peers.FOLDER / "paddlerec"
        if not target.exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(target)]
            subprocess.run([*pip, *SCRIPT_NEEDS], stdout=sys.stderr, check=True)
        paths = [environment.get("PYTHONPATH"), str(target)]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment


def best_epoch(worker: subprocess.Popen[bytes], log: Path, args: Job) -> float:
    """Returns when the last epoch has been reported, without waiting for its export."""
    deadline = time.monotonic() + args.limit
    while True:
        is_over = worker.poll() is not None or time.monotonic() > deadline
        printed = log.read_text(errors="replace")
        speeds = [float(speed) for speed in re.findall(r"ips: ([0-9.]+) example/sec", printed)]
        if len(speeds) >= args.epochs:
            return max(speeds)
        if is_over:
            sys.exit(f"{worker.args!r} failed, or ran out of time:\n{printed[-3000:]}")
        time.sleep(0.2)


def examples_per_second(
    launcher: list[str], args: Job, trainers: int = 1, kernel_threads: int = 1
) -> float:
    """Paddle uses cores by running several `trainers`, and we by splitting each kernel."""
    settings = {
        "sync_mode": "async",
        "pipe_command": "sh -c cat",
        "train_batch_size": BATCH,
        "train_data_dir": args.data,
        "epochs": args.epochs,
        "print_interval": 100,
        "thread_num": trainers,
    }
    command = [*launcher, str(args.paddlerec / "tools/static_ps_trainer.py")]
    command += ["-m", str(args.paddlerec / "models/rank/dnn/config_queuedataset.yaml")]
    command += ["-o", *(f"runner.{name}={value}" for name, value in settings.items())]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    job = environment_for(launcher[0]) | {
        "PADDLE_PSERVERS_IP_PORT_LIST": f"127.0.0.1:{port}",
        "POD_IP": "127.0.0.1",
        "PADDLE_PORT": str(port),
        "PADDLE_TRAINERS_NUM": "1",
        "PADDLE_TRAINER_ID": "0",
        "OMP_NUM_THREADS": str(kernel_threads),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        job |= {"PADDLE_GLOO_RENDEZVOUS": "2", "PADDLE_GLOO_FS_PATH": folder}  # Paddle's, in files.
        server, worker = (
            subprocess.Popen(
                command, env=job | {"TRAINING_ROLE": role}, cwd=folder, stdout=log, stderr=log
            )
            for role in ("PSERVER", "TRAINER")
        )
        try:
            return best_epoch(worker, Path(log.name), args)
        finally:
            for process in server, worker:
                process.kill()
                process.wait()


def best_speeds(
    paddlerec: Path,
    paddle: str | None,
    batches: int = 150,
    epochs: int = 2,
    limit: float = 600,
    turns: int = 3,
) -> dict[str, tuple[float, int]]:
    """Examples a second, and on how many threads: "ours", and "paddle" given its interpreter."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        with tempfile.TemporaryDirectory() as folder:
            job = Job(paddlerec.resolve(), Path(folder, "data"), epochs, limit)
            write_samples(job.data, batches)
            run = [sys.executable, "-m", "paddle_lite_core", "run"]
            ways = {"ours": partial(examples_per_second, run, job, 1)}
            if paddle:
                python = os.path.abspath(shutil.which(paddle) or paddle)
                ways["paddle"] = partial(examples_per_second, [python], job)
            best = {name: max((way(n), n) for n in (1, 2)) for name, way in ways.items()}
            for _, name in product(range(1, turns), ways):
                speed, threads = best[name]
                best[name] = max(speed, ways[name](threads)), threads
            return best
    finally:
        os.sched_setaffinity(0, cores)


def describe(speeds: dict[str, tuple[float, int]]) -> str:
    return "; ".join(
        f"{name}: {speed:,.0f} examples a second on {threads} thread(s)"
        for name, (speed, threads) in speeds.items()
    )


def measure(paddlerec: Path, paddle: str | None = None, **sizes: Any) -> list[verdicts.Verdict]:
    """Without the interpreter `paddle`, Paddle is installed. `sizes` go to `best_speeds`."""
    speeds = best_speeds(paddlerec, paddle or str(peers.interpreter("paddle2")), **sizes)
    lead = speeds["ours"][0] / speeds["paddle"][0]
    return [verdicts.at_least("Lead over Paddle's server", "`dnn`", lead, TARGET, describe(speeds))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddlerec", type=Path, help="a checkout of PaddleRec")
    parser.add_argument("--paddle", metavar="PYTHON", help="an interpreter that has Paddle 2.6.2")
    parser.add_argument("--ours-only", action="store_true")
    parser.add_argument("--batches", type=int, default=150, help="in each epoch")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--limit", type=float, default=600, help="seconds for each job")
    args = parser.parse_args()
    sizes = {
        "batches": args.batches,
        "epochs": args.epochs,
        "limit": args.limit,
        "turns": args.turns,
    }
    if args.ours_only:
        print(describe(best_speeds(args.paddlerec, None, **sizes)))
        return 0
    results = measure(args.paddlerec, args.paddle, **sizes)
    print(verdicts.HEADER, *(verdict.row() for verdict in results), sep="\n")
    return int(not all(verdict.met for verdict in results))


if __name__ == "__main__":
    sys.exit(main())
