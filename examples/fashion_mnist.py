"""Trains a convolutional network on Fashion-MNIST, on every GPU or on CPU replicas.

The data (Xiao, Rasul and Vollgraf, 2017; MIT licence) is Debian's package dataset-fashion-mnist.
"""

import argparse
import gzip
import math
import struct
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import paddle_lite_core as paddle
from image_models import MODELS
from paddle_lite_core import nn, static
from run_log import RunLog

Bytes = NDArray[np.uint8]
DATA = Path("/usr/share/datasets/fashion-mnist")
SIDE = 28
CLASSES = 10


def read_idx(path: Path, rank: int) -> Bytes:
    """An IDX file of bytes, plain or gzipped: 0, 0, 8, the rank, big-endian sizes, the elements."""
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    start = 4 + 4 * rank
    if len(content) < start or content[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is not an IDX file of bytes with {rank} dimension(s)")
    shape = struct.unpack(f">{rank}I", content[4:start])
    if len(content) - start != math.prod(shape):
        raise ValueError(
            f"{path} has {len(content) - start} bytes of data, but its header promises "
            f"{math.prod(shape)}"
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def find(folder: Path, name: str) -> Path:
    for path in (folder / f"{name}.gz", folder / name):
        if path.is_file():
            return path
    raise ValueError(f"{folder} has no {name}.gz; install dataset-fashion-mnist, or give --data")


def load(folder: Path, part: str) -> tuple[Bytes, Bytes]:
    """The images and the labels of "train" or "t10k"."""
    images = read_idx(find(folder, f"{part}-images-idx3-ubyte"), 3)
    labels = read_idx(find(folder, f"{part}-labels-idx1-ubyte"), 1)
    if images.shape != (len(labels), SIDE, SIDE) or not len(labels) or labels.max() >= CLASSES:
        raise ValueError(
            f"'{part}' in {folder} must be {SIDE}x{SIDE} images, each with a label below "
            f"{CLASSES}; it has images {list(images.shape)} and {len(labels)} label(s) up to "
            f"{labels.max(initial=0)}"
        )
    return images[:, None], labels[:, None]


def places_for(device: str, replicas: int | None) -> Sequence[paddle.CPUPlace | paddle.CUDAPlace]:
    if device == "gpu":
        return static.cuda_places(range(replicas) if replicas else None)
    return static.cpu_places(replicas or 2)


def train(args: argparse.Namespace, log: RunLog) -> None:
    images, labels = load(args.data, "train")
    test_images, test_labels = (array[: args.test_images] for array in load(args.data, "t10k"))
    places = places_for(args.device, args.replicas)
    batches = len(images) // args.batch_size
    steps = min(batches // len(places), args.steps or batches)
    if steps == 0:
        raise ValueError(f"{len(images)} images make no {len(places)} batches of {args.batch_size}")

    paddle.enable_static()
    paddle.seed(0)
    image = static.data("image", [None, 1, SIDE, SIDE], "uint8")
    label = static.data("label", [None, 1], "int64")
    # Images reach the device as bytes, and become floats there.
    features = MODELS[args.model](image.astype("float32") / 255)
    logits = nn.Linear(features.shape[1], CLASSES)(features)
    evaluation = static.CompiledProgram(static.default_main_program().clone(for_test=True))
    evaluation.with_data_parallel(places=places)
    # The loader is part of the program, so the next batches are copied while a step runs.
    loader = paddle.io.DataLoader.from_generator([image, label], capacity=8, iterable=False)
    loss = nn.functional.cross_entropy(logits, label)
    paddle.optimizer.Momentum(0.01, momentum=0.9).minimize(loss)
    training = static.CompiledProgram(static.default_main_program())
    training.with_data_parallel(loss_name=loss.name, places=places)

    random = np.random.default_rng(0)

    def shuffled() -> Iterator[tuple[Bytes, NDArray[np.int64]]]:
        order = random.permutation(len(images))[: steps * len(places) * args.batch_size]
        for rows in order.reshape(-1, args.batch_size):
            yield images[rows], labels[rows].astype(np.int64)

    loader.set_batch_generator(shuffled, places)
    executor = static.Executor(places[0])
    executor.run(static.default_startup_program())
    print(f"Training on {list(places)}")
    for epoch in range(1, args.epochs + 1):
        start = time.perf_counter()
        loader.start()
        for step in range(1, steps + 1):
            [losses] = executor.run(training, fetch_list=[loss])
            log.scalar("loss", losses.mean(), (epoch - 1) * steps + step)
            if step % args.print_period == 0:
                print(f"  step {step}: loss {losses.mean():.6f}")
        loader.reset()
        seconds = time.perf_counter() - start
        guesses = [
            executor.run(evaluation, {"image": test_images[i : i + 1000]}, [logits])[0].argmax(1)
            for i in range(0, len(test_images), 1000)
        ]
        accuracy = np.mean(np.concatenate(guesses) == test_labels[:, 0])
        print(f"Epoch {epoch}: {seconds:.1f} s, test accuracy {accuracy:.4f}")
        log.scalar("accuracy", float(accuracy), epoch * steps)
        log.weights(static.default_main_program(), epoch * steps)
    if args.logdir:
        [rows] = executor.run(evaluation, {"image": test_images[:1000]}, [features])
        log.embeddings("features", rows, [str(number) for number in test_labels[:1000, 0]])
        static.save_inference_model(args.logdir / "model", [image], [logits], executor)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not '{text}'")
    return int(text)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--model", choices=list(MODELS), default="small")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="default: gpu, if there is one")
    parser.add_argument("--replicas", type=count, help="default: one for each GPU, or 2 on the CPU")
    parser.add_argument("--batch-size", type=count, default=64, help="for each replica")
    parser.add_argument("--epochs", type=count, default=3)
    parser.add_argument("--steps", type=count, help="in each epoch, at most")
    parser.add_argument("--test-images", type=count, help="evaluate on this many, at most")
    parser.add_argument("--print-period", type=count, default=100, help="in steps")
    parser.add_argument("--logdir", type=Path, help="for VisualDL: the curves, and the model")
    args = parser.parse_args(argv)
    args.device = args.device or ("gpu" if paddle.is_compiled_with_cuda() else "cpu")
    try:
        with RunLog(args.logdir) as log:
            train(args, log)
    except (ValueError, OSError, paddle.errors.Error) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
