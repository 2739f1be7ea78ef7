"""Reads parallel text, a few megabytes at a time, and finds its bad lines."""

import codecs
import contextlib
import gzip
import itertools
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import NamedTuple

from paddle_lite_core.errors import BadDataError, InvalidArgumentError, NotFoundError

_READ_BYTES = 1 << 20
_MOST_LISTED = 10
_LINES_AT_ONCE = 8192
_BYTES_AT_ONCE = 8 << 20  # If every line is as long as it may be.


class Problems:
    """The first few, and how many there are."""

    def __init__(self) -> None:
        self.count = 0
        self._listed: list[str] = []

    def add(self, path: Path, line: int, problem: str) -> None:
        self.count += 1
        if self.count <= _MOST_LISTED:
            self._listed.append(f"{path}:{line}: {problem}")

    def __str__(self) -> str:
        more = [f"and {self.count - _MOST_LISTED:,} more"] if self.count > _MOST_LISTED else []
        return "\n  ".join([f"{self.count:,} bad line(s):", *self._listed, *more])


class Pairs(NamedTuple):
    sources: list[str]
    targets: list[str]


def check_readable_twice(path: Path) -> None:
    if not path.exists():
        raise NotFoundError(f"there is no file '{path}'")
    if not path.is_file():
        raise InvalidArgumentError(f"'{path}' is read twice, so it must be a regular file")


def _pieces(path: Path, advance: Callable[[int], object]) -> Iterator[bytes]:
    with path.open("rb") as stored:
        is_packed = stored.peek(2).startswith(b"\x1f\x8b")
        file, done = gzip.GzipFile(fileobj=stored) if is_packed else stored, 0
        try:
            piece = file.read(_READ_BYTES)
            if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise BadDataError(f"'{path}' is UTF-16; save it as UTF-8")
            piece = piece.removeprefix(codecs.BOM_UTF8)
            while piece:
                advance(stored.tell() - done)
                done = stored.tell()
                yield piece
                piece = file.read(_READ_BYTES)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadDataError(f"'{path}' is a damaged gzip file: {error}") from error


def _lines(
    path: Path, longest: int, advance: Callable[[int], object]
) -> Generator[list[bytes], None, None]:
    """Without their ends. A line of more than `longest` bytes may be cut, but stays too long."""
    rest, end = b"", b""
    for piece in _pieces(path, advance):
        # A lone CR ends a line only in a file that has no LF.
        end = end or (b"\r" if b"\n" not in piece and b"\r" in piece else b"\n")
        *lines, rest = (rest + piece).replace(b"\r\n", b"\n").split(end)
        rest = rest[: longest + 2]
        yield lines
    if rest:
        yield [rest.removesuffix(b"\r")]


class ParallelText:
    """Two files with a sentence on each line, or one with a pair. Blank pairs are left out."""

    def __init__(self, source: Path, target: Path | None, max_line_bytes: int) -> None:
        self.paths = [source] if target is None else [source, target]
        self._longest = max_line_bytes
        for path in self.paths:
            check_readable_twice(path)

    def read(self, problems: Problems, advance: Callable[[int], object]) -> Iterator[Pairs]:
        """The good pairs. `advance` is told of the bytes that are read from the disk."""
        with contextlib.ExitStack() as files:
            streams: list[Iterator[bytes]] = [
                itertools.chain.from_iterable(
                    files.enter_context(contextlib.closing(_lines(path, self._longest, advance)))
                )
                for path in self.paths
            ]
            at_once = min(_LINES_AT_ONCE, _BYTES_AT_ONCE // self._longest)
            for first in itertools.count(1, at_once):
                sides = [list(itertools.islice(stream, at_once)) for stream in streams]
                count = min(map(len, sides))
                if count < at_once:
                    self._check_ends(first + count - 1, [side[count:] for side in sides], streams)
                yield self._pairs([side[:count] for side in sides], first, problems)
                if count < at_once:
                    return

    def _check_ends(
        self, lines: int, left: list[list[bytes]], rests: list[Iterator[bytes]]
    ) -> None:
        """Either file may have more blank lines at its end."""
        counts = []
        for ahead, rest in zip(left, rests, strict=True):
            numbered = enumerate(itertools.chain(ahead, rest), lines + 1)
            counts.append(max((number for number, line in numbered if line.strip()), default=lines))
        if counts[0] != counts[-1]:
            raise BadDataError(
                f"'{self.paths[0]}' has {counts[0]:,} lines but '{self.paths[1]}' has "
                f"{counts[1]:,}, so line {lines + 1:,} has no partner"
            )

    def _pairs(self, sides: list[list[bytes]], first: int, problems: Problems) -> Pairs:
        texts = [
            self._decoded(path, lines, first, problems)
            for path, lines in zip(self.paths, sides, strict=True)
        ]
        pairs = Pairs([], [])
        for number, (source, target) in enumerate(zip(texts[0], texts[-1], strict=True), first):
            if source is None or target is None or not (source.strip() or target.strip()):
                continue
            if len(texts) == 1:
                if "\t" not in source:
                    problems.add(self.paths[0], number, "there is no tab between two sentences")
                    continue
                source, target = source.split("\t", 2)[:2]
            if not (source.strip() and target.strip()):
                path = self.paths[-1 if source.strip() else 0]
                problems.add(path, number, "one sentence of the pair is blank")
                continue
            pairs.sources.append(source)
            pairs.targets.append(target)
        return pairs

    def _decoded(
        self, path: Path, lines: list[bytes], first: int, problems: Problems
    ) -> list[str | None]:
        """None for a bad line."""
        if max(map(len, lines), default=0) <= self._longest:
            with contextlib.suppress(UnicodeDecodeError):
                return list(map(bytes.decode, lines))
        texts: list[str | None] = [None] * len(lines)
        for index, line in enumerate(lines):
            if len(line) > self._longest:
                problems.add(path, first + index, f"it has over {self._longest:,} bytes")
                continue
            try:
                texts[index] = line.decode()
            except UnicodeDecodeError as error:
                problems.add(path, first + index, f"byte {error.start + 1} is not valid UTF-8")
        return texts
