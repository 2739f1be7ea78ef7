"""The time and the peak memory of `plc corpus`, on generated, unspaced Chinese-English lines.

It also checks that every pair comes out once, by sums of hashes. 24 million lines take 3.3 GB of
disk, and their corpus more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core.corpus import CorpusDataset, Vocabulary

WORDS = 60_000
LINES_AT_ONCE = 20_000
_PRIME = np.uint64(0x9E3779B97F4A7C15)


class Spelling:
    """The bytes of some words, for joining many at once."""

    def __init__(self, words: list[bytes]) -> None:
        self.sizes = np.array([len(word) for word in words])
        self._starts = self.sizes.cumsum() - self.sizes
        self._bytes = np.frombuffer(b"".join(words), np.uint8)

    def joined(self, words: NDArray[np.int64]) -> bytes:
        sizes = self.sizes[words]
        shifts = np.repeat(self._starts[words] - (sizes.cumsum() - sizes), sizes)
        return bytes(self._bytes[shifts + np.arange(len(shifts))])


class Hashing:
    """A hash of a sentence's bytes that follows from its words, or from its subwords alike."""

    def __init__(self, words: list[bytes]) -> None:
        self._sizes = np.array([len(word) for word in words])
        self._powers = np.full(4096, _PRIME).cumprod()
        self._hashes = np.array(
            [(np.frombuffer(w, np.uint8) * self._powers[: len(w)]).sum() for w in words], np.uint64
        )

    def of(self, rows: NDArray[np.int64]) -> NDArray[np.uint64]:
        sizes = self._sizes[rows]
        hashes: NDArray[np.uint64] = (
            self._hashes[rows] * self._powers[sizes.cumsum(1) - sizes]
        ).sum(1)
        return hashes


def digest(sources: NDArray[np.uint64], targets: NDArray[np.uint64]) -> int:
    return int(((sources ^ (sources >> np.uint64(29))) * (targets | np.uint64(1))).sum())


def power_law(
    random: np.random.Generator, size: int, count: int | tuple[int, int]
) -> NDArray[np.int64]:
    return (size ** random.random(count)).astype(np.int64) - 1


def write_text(paths: list[Path], lines: int) -> int:
    """Sentences of 3 to 20 words, from 6,000 characters and from 26 letters. Returns the digest."""
    random = np.random.default_rng(0)
    chinese = ["".join(map(chr, 0x4E00 + power_law(random, 6000, 1 + i % 3))) for i in range(WORDS)]
    english = ["".join(map(chr, random.integers(97, 123, 2 + i % 7))) + " " for i in range(WORDS)]
    languages = [[word.encode() for word in words] for words in (chinese, english)]
    spellings = [Spelling([*words, b"", b"\n"]) for words in languages]
    hashings = [Hashing([*words, b"", b""]) for words in languages]
    total = 0
    with paths[0].open("wb") as source, paths[1].open("wb") as target:
        for first in range(0, lines, LINES_AT_ONCE):
            rows = power_law(random, WORDS, (min(LINES_AT_ONCE, lines - first), 21))
            rows[np.arange(21) >= random.integers(3, 21, (len(rows), 1))] = WORDS
            rows[:, -1] = WORDS + 1
            for file, spelling in zip((source, target), spellings, strict=True):
                file.write(spelling.joined(rows[rows != WORDS]))
            total += digest(hashings[0].of(rows), hashings[1].of(rows))
    return total % 2**64


def read_back(folder: Path) -> tuple[int, int]:
    """The number of pairs, and their digest."""
    vocabulary = Vocabulary.load(folder)
    spelt = [text.encode() for text in vocabulary.decode([n] for n in range(len(vocabulary)))]
    for number in range(len(spelt)):
        if (piece := vocabulary.piece(number)).startswith("<0x"):
            spelt[number] = bytes.fromhex(piece[3:5])
    hashing, pairs, total = Hashing(spelt), 0, 0
    for feed in CorpusDataset(folder, ["source", "target", "label"], 1 << 16):
        sources, targets = (hashing.of(np.array(feed[name])) for name in ("source", "label"))
        pairs, total = pairs + len(sources), total + digest(sources, targets)
    return pairs, total % 2**64


def measure(lines: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        paths, out = [Path(scratch, "zh"), Path(scratch, "en")], Path(scratch, "corpus")
        written = write_text(paths, lines)
        # A child's peak starts from its parent's size, so a small process stands between.
        report = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        report += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        command = [
            sys.executable,
            "-m",
            "paddle_lite_core",
            "corpus",
            *map(str, paths),
            f"--out={out}",
        ]
        start, before = time.monotonic(), os.times()
        printed = subprocess.check_output([sys.executable, "-c", report, *command, "--quiet"])
        seconds, used = time.monotonic() - start, sum(os.times()[2:4]) - sum(before[2:4])
        if read_back(out) != (lines, written):
            sys.exit("the corpus does not hold every pair exactly once")
        text = sum(path.stat().st_size for path in paths)
    peak = int(printed.split()[-1]) * 1024
    return f"| {lines:,} | {text / 1e6:,.0f} | {seconds:.0f} | {used:.0f} | {peak / 1e6:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=int, nargs="*", default=[220_000, 2_400_000, 24_000_000])
    print("| Lines | Text, MB | Seconds | Of CPU | Peak memory, MB |\n|---|---|---|---|---|")
    for lines in parser.parse_args().lines:
        print(measure(lines), flush=True)


if __name__ == "__main__":
    main()
