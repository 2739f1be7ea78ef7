"""Reads CSV files as people save them."""

import array
import codecs
import csv
import gzip
import io
import itertools
import statistics
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from paddle_lite_core.errors import BadDataError, NotFoundError

MAX_BYTES = 256 << 20
_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 200  # The delimiter and the header are found from this many.
_END = "\ufeff"  # No decoded text has it, so it can mark the end.


class Table:
    """Cells as text, with no spaces around them. They are kept by column, as a list for each row
    would take more memory than its cells."""

    def __init__(self, header: list[str]) -> None:
        self.header = header
        self.columns: list[list[str]] = [[] for _ in header]
        self._lines = array.array("I")
        self._files: list[tuple[int, Path]] = []  # Each with its first row.

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, path: Path, rows: Iterable[tuple[int, list[str]]]) -> None:
        self._files.append((len(self), path))
        for line, cells in rows:
            self._lines.append(line)
            for column, cell in zip(self.columns, cells, strict=True):
                column.append(cell)

    def place(self, row: int) -> str:
        """As "file:line"."""
        path = next(path for first, path in reversed(self._files) if first <= row)
        return f"{path}:{self._lines[row]}"


def read(path: Path) -> Table:
    """A file, or the files of a folder that have the same columns as its largest one."""
    if not path.exists():
        raise NotFoundError(f"there is no file or folder '{path}'")
    if not path.is_dir():
        header, rows = _parse(path)
        table = Table(header)
        table.add(path, rows)
        return table
    files = sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    sizes = [file.stat().st_size for file in files]
    if not files:
        raise NotFoundError(f"the folder '{path}' has no files")
    _check_size(path, sum(sizes))
    largest = files[sizes.index(max(sizes))]
    table = Table(_header(largest, _decode(largest))[0])
    for file in files:
        if not _has_columns(file, table.header):
            print(f"Skipping {file}: it does not have the columns of {largest.name}")
            continue
        header, rows = _parse(file)
        order = [header.index(name) for name in table.header]
        table.add(file, ((line, [cells[i] for i in order]) for line, cells in rows))
    return table


def _has_columns(path: Path, header: list[str]) -> bool:
    try:
        return sorted(_header(path, _decode(path))[0]) == sorted(header)
    except _NotATableError:
        return False


class _NotATableError(BadDataError):
    """As opposed to a table with a fault in it."""


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BadDataError(f"{path}: the demo reads at most {MAX_BYTES >> 20} MiB")


def _decode(path: Path) -> str:
    _check_size(path, path.stat().st_size)
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadDataError(f"{path}: not a whole gzip file ({error})") from error
    _check_size(path, len(data))
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8")
    except UnicodeDecodeError:
        # What Excel writes on Western systems. Other encodings still keep their values apart.
        text = data.decode("cp1252", "backslashreplace")
    if "\0" in text:
        raise _NotATableError(f"{path}: this is not a text file; save the table as CSV")
    return text.replace("\ufeff", "")


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the number of its first line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadDataError(f"{path}:{line}: {error}; is a quote left open?") from error


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _header(path: Path, text: str) -> tuple[list[str], int, str]:
    """The names of the columns, their line, and the delimiter."""
    start = text[: csv.field_size_limit() - 1]
    samples = {
        delimiter: list(itertools.islice(_records(path, start, delimiter), _SAMPLE_ROWS))
        for delimiter in _DELIMITERS
    }

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = [len(cells) for _, cells in samples[delimiter] if len(cells) > 1] or [0]
        usual = statistics.mode(widths)
        return (widths.count(usual), usual) if usual else (0, 0)

    delimiter = max(_DELIMITERS, key=regularity)
    sample = [(line, cells) for line, cells in samples[delimiter] if _filled(cells) > 1]
    if not sample:
        raise _NotATableError(
            f"{path}: found no columns; separate them with commas, semicolons, tabs or bars"
        )
    # A title above the header fills fewer cells than a row does. A column of row numbers may
    # have no name.
    usual = statistics.median_low(_filled(cells) for _, cells in sample)
    line, names = next(row for row in sample if _filled(row[1][1:]) + 1 >= usual)
    while not names[-1]:
        names.pop()
    return names, line, delimiter


def _parse(path: Path) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header, and the rows under it with their lines."""
    text = _decode(path)
    header, header_line, delimiter = _header(path, text)
    width = len(header)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, cells in _records(path, f"{text}\n{_END}", delimiter):
            if cells == [_END]:
                break
            if cells[-1].endswith(_END):
                raise BadDataError(f"{path}:{line}: a quote in this row is never closed")
            if line <= header_line or cells[:width] == header:
                continue
            if len(cells) < width or any(cells[width:]):
                raise BadDataError(
                    f"{path}:{line}: this row has {len(cells)} cell(s), "
                    f"but the header on line {header_line} has {width}"
                )
            yield line, cells[:width]

    return header, rows()
