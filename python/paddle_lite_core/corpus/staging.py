"""Replaces a corpus's folder in one step."""

import contextlib
import ctypes
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from paddle_lite_core.corpus.records import SUFFIX
from paddle_lite_core.corpus.vocabulary import FILE_NAME
from paddle_lite_core.errors import InvalidArgumentError, IoError

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE


def _check_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InvalidArgumentError(f"'{out}' is not a folder")
    for entry in out.iterdir() if out.exists() else ():
        if not entry.is_file() or (entry.name != FILE_NAME and entry.suffix != SUFFIX):
            raise InvalidArgumentError(
                f"'{out}' would be replaced, but it has '{entry.name}', which is not of a corpus"
            )


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _exchange(new: Path, out: Path) -> None:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename and not rename(_CURRENT_FOLDER, bytes(new), _CURRENT_FOLDER, bytes(out), _EXCHANGE):
        return
    # There is no old folder, or the file system cannot exchange two.
    if out.exists():
        out.rename(new.with_name("old"))
    new.rename(out)


@contextlib.contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yields an empty folder, which takes the place of `out` unless the block raises."""
    out = out.resolve()
    _check_replaceable(out)
    work = out.with_name(f"{out.name}.plc-preparing")
    work.mkdir(parents=True, exist_ok=True)
    with _opened(work) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise IoError(f"another process is preparing '{out}'") from None
        try:
            for name in ("new", "old"):  # What a killed process has left.
                shutil.rmtree(work / name, ignore_errors=True)
            (work / "new").mkdir()
            yield work / "new"
            with _opened(work / "new") as folder:
                os.fsync(folder)
            _check_replaceable(out)
            _exchange(work / "new", out)
            with _opened(out.parent) as folder:
                os.fsync(folder)
        finally:
            shutil.rmtree(work, ignore_errors=True)
