"""Shuffles pairs of sentences through the disk, into record files. The reader is in C++."""

import itertools
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SUFFIX = ".plcpairs"
_MAGIC = b"PLCPAIRS"
_VERSION = 1
_BLOCK_IDS = 1 << 16  # About so many ids and lengths make a block.


class Encoded(NamedTuple):
    lengths: NDArray[np.uint16]  # [pairs, 2]
    ids: NDArray[Any]

    @classmethod
    def of(cls, sentences: list[list[int]], dtype: np.dtype[Any]) -> "Encoded":
        lengths = np.fromiter(map(len, sentences), np.uint16, len(sentences))
        ids = np.fromiter(itertools.chain.from_iterable(sentences), dtype, int(lengths.sum()))
        return cls(lengths.reshape(-1, 2), ids)

    def take(self, groups: list[NDArray[np.int64]]) -> Iterator["Encoded"]:
        """The pairs of each group of positions."""
        sizes = self.lengths.sum(1, dtype=np.int64)
        starts = sizes.cumsum() - sizes
        for group in groups:
            counts = sizes[group]
            shifts = np.repeat(starts[group] - (counts.cumsum() - counts), counts)
            yield Encoded(self.lengths[group], self.ids[shifts + np.arange(len(shifts))])


class Shuffler:
    """Each pair goes to a random file, and each file is then shuffled in memory."""

    def __init__(self, folder: Path, files: int, vocabulary: int, random: np.random.Generator):
        self.pairs = self.ids = 0
        self._paths = [folder / f"part-{number:05}{SUFFIX}" for number in range(files)]
        self._vocabulary = vocabulary
        self._dtype: np.dtype[Any] = np.dtype("<u2" if vocabulary <= 1 << 16 else "<u4")
        self._random = random
        self._checksum = 0
        self._waiting: list[Encoded] = []

    def add(self, sentences: list[list[int]]) -> None:
        """Each pair's two sentences, one after the other."""
        added = Encoded.of(sentences, self._dtype)
        self.pairs += len(added.lengths)
        self.ids += len(added.ids)
        self._checksum = zlib.crc32(added.lengths.tobytes() + added.ids.tobytes(), self._checksum)
        self._waiting.append(added)
        if sum(part.lengths.size + part.ids.size for part in self._waiting) > 16 * _BLOCK_IDS:
            self._deal()

    def finish(self) -> Iterator[None]:
        """Writes the record files, and yields after each."""
        self._deal()
        identity = self._checksum << 32 | int(self._random.integers(1 << 32))
        for number, path in enumerate(self._paths):
            lengths, ids = self._spills(path)
            held = Encoded(
                np.fromfile(lengths, np.uint16).reshape(-1, 2), np.fromfile(ids, self._dtype)
            )
            numbers = _VERSION, self._vocabulary, number, len(self._paths), len(held.lengths)
            self._write(path, struct.pack("<4I2Q", *numbers, identity), held)
            lengths.unlink()
            ids.unlink()
            yield

    @staticmethod
    def _spills(path: Path) -> tuple[Path, Path]:
        return path.with_suffix(".lengths"), path.with_suffix(".ids")

    def _deal(self) -> None:
        parts = [Encoded.of([], self._dtype), *self._waiting]
        waiting = Encoded(*map(np.concatenate, zip(*parts, strict=True)))
        self._waiting = []
        files = self._random.integers(len(self._paths), size=len(waiting.lengths))
        ends = np.bincount(files, minlength=len(self._paths)).cumsum()
        hands = waiting.take(np.split(files.argsort(kind="stable"), ends[:-1]))
        for path, hand in zip(self._paths, hands, strict=True):
            for spill, numbers in zip(self._spills(path), hand, strict=True):
                with spill.open("ab") as file:
                    file.write(numbers.tobytes())

    def _write(self, path: Path, header: bytes, held: Encoded) -> None:
        order = self._random.permutation(len(held.lengths))
        totals = (held.lengths.sum(1, dtype=np.int64) + 2)[order].cumsum()
        cuts = np.flatnonzero(np.diff(totals // _BLOCK_IDS)) + 1
        with path.open("xb") as file:
            file.write(_MAGIC + header + struct.pack("<I", zlib.crc32(header)))
            for block in held.take(np.split(order, cuts) if len(order) else []):
                payload = block.lengths.tobytes() + block.ids.tobytes()
                sizes = struct.pack("<3I", len(block.lengths), len(payload), zlib.crc32(payload))
                file.write(sizes + payload)
            file.flush()
            os.fsync(file.fileno())
