"""Fluid's way to take a profile. It prints the table, and writes the trace to `profile_path`."""

import contextlib
from collections.abc import Iterator

from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.profiler import Profiler, SortedKeys

__all__ = ["cuda_profiler", "profiler", "reset_profiler", "start_profiler", "stop_profiler"]

_PATH = "/tmp/profile"
_KEYS = {
    None: SortedKeys.CPUTotal,
    "default": SortedKeys.CPUTotal,
    "total": SortedKeys.CPUTotal,
    "ave": SortedKeys.CPUAvg,
    "max": SortedKeys.CPUMax,
    "min": SortedKeys.CPUMin,
    "calls": SortedKeys.AllCalls,
}
_running: list[Profiler] = []


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Does nothing if it is running. Kernels are timed on whichever device they run."""
    if state not in ("CPU", "GPU", "All"):
        raise InvalidArgumentError(f"the state is 'CPU', 'GPU' or 'All', not {state!r}")
    if not _running:
        _running.append(Profiler(on_trace_ready=lambda _: None).__enter__())


def reset_profiler() -> None:
    """Forgets what has been recorded."""
    for running in _running:
        running.stop()
        running.start()


def stop_profiler(sorted_key: str | None = None, profile_path: str = _PATH) -> None:
    if sorted_key not in _KEYS:
        raise InvalidArgumentError(f"sorted_key is one of {[*_KEYS]}, not {sorted_key!r}")
    if _running:
        ended = _running.pop()
        ended.stop()
        ended.summary(_KEYS[sorted_key])
        ended.export(profile_path)


@contextlib.contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str = _PATH,
    tracer_option: str = "Default",
) -> Iterator[None]:
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)


def cuda_profiler(
    output_file: str, output_mode: str | None = None, config: object = None
) -> contextlib.AbstractContextManager[None]:
    """`profiler`, with the trace in `output_file`."""
    return profiler("GPU", None, output_file)
