"""The profiler that is recording now, to which every executor and loader reports."""

import time
import weakref
from collections.abc import Iterator
from typing import TypeVar

from paddle_lite_core import _core

Item = TypeVar("Item")

_ENGINES: weakref.WeakSet[_core.Executor] = weakref.WeakSet()
_recording: _core.Profiler | None = None


def recording() -> _core.Profiler | None:
    return _recording


def record_to(profiler: _core.Profiler | None) -> None:
    global _recording
    _recording = profiler
    for engine in list(_ENGINES):
        engine.set_profiler(profiler)


def follow(engine: _core.Executor) -> _core.Executor:
    """Has `engine` report to whichever profiler records, and returns it."""
    _ENGINES.add(engine)
    engine.set_profiler(_recording)
    return engine


def waits(batches: Iterator[Item]) -> Iterator[Item]:
    """`batches`, with the time that each takes to come counted as waiting for input."""
    begin = time.monotonic_ns()
    for batch in batches:
        if profiler := _recording:
            profiler.add(b"wait for input", True, begin, time.monotonic_ns())
        yield batch
        begin = time.monotonic_ns()
