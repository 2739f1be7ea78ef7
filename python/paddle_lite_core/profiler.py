"""Where the time of training goes; see docs/profiling.md."""

import contextlib
import copy
import enum
import os
import socket
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError, refuse_options
from paddle_lite_core.framework import profiling

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "export_chrome_tracing",
    "make_scheduler",
]

_TRACE_SPANS = 1 << 20
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_ORDERS = ("Total", "Avg", "Max", "Min", "Calls")  # As in SummaryOptions::Order.


class ProfilerState(enum.Enum):
    """What a scheduler wants of a step. After RECORD_AND_RETURN, the profile is handed over."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


class ProfilerTarget(enum.Enum):
    """Kernels are timed on whichever device they run."""

    CPU = 0
    GPU = 1


class SortedKeys(enum.Enum):
    """The order of a summary. A kernel has one time, so the CPU's and the GPU's keys are alike."""

    CPUTotal = 0
    CPUAvg = 1
    CPUMax = 2
    CPUMin = 3
    GPUTotal = 4
    GPUAvg = 5
    GPUMax = 6
    GPUMin = 7
    AllCalls = 8


Scheduler: TypeAlias = Callable[[int], ProfilerState]


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Scheduler:
    """After `skip_first` steps, cycles through so many of each: `repeat` times, or for ever."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        raise InvalidArgumentError("make_scheduler needs record of 1 or more, and nothing negative")
    period = closed + ready + record

    def state_of(step: int) -> ProfilerState:
        cycle, place = divmod(step - skip_first, period)
        if cycle < 0 or 0 < repeat <= cycle or place < closed:
            return ProfilerState.CLOSED
        if place < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if place < period - 1 else ProfilerState.RECORD_AND_RETURN

    return state_of


def export_chrome_tracing(
    dir_name: str | os.PathLike[str], worker_name: str | None = None
) -> Callable[["Profiler"], None]:
    """An `on_trace_ready` that writes each trace to a new file in that folder."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{socket.gethostname()}pid_{os.getpid()}"
        profiler.export(Path(dir_name, f"{worker}_time_{time.time_ns()}.paddle_trace.json"))

    return export


class Profiler:
    """Records the steps of every executor between `start` and `stop`, or in a `with` block.

    `scheduler` is a function of the number of `step` calls so far, or a range `(first, end)` of
    them. Each profile is given to `on_trace_ready`, which by default writes its trace to the folder
    profiler_log. With `timer_only`, nothing is recorded but what `step_info` gives.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | tuple[int, int] | list[int] | None = None,
        on_trace_ready: Callable[["Profiler"], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: list[str] | None = None,
        with_flops: bool = False,
    ) -> None:
        refuse_options(
            "Profiler",
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            emit_nvtx=emit_nvtx,
            custom_device_types=bool(custom_device_types),
            with_flops=with_flops,
        )
        if isinstance(scheduler, tuple | list):
            first, end = scheduler
            scheduler = make_scheduler(closed=first, ready=0, record=end - first, repeat=1)
        always = ProfilerState.CLOSED if timer_only else ProfilerState.RECORD
        self._scheduler = (None if timer_only else scheduler) or (lambda _: always)
        self._on_trace_ready = on_trace_ready or export_chrome_tracing("profiler_log")
        self.step_num = 0
        self.current_state = ProfilerState.CLOSED
        self._profile: _core.Profiler | None = None
        self._stepped_at: float | None = None  # None unless it has been started.
        self._seconds, self._steps, self._samples = 0.0, 0, 0

    def __enter__(self) -> "Profiler":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        self._enter(self._scheduler(self.step_num))
        self._stepped_at = time.perf_counter()

    def stop(self) -> None:
        self._stepped_at = None
        self._enter(ProfilerState.CLOSED)

    def step(self, num_samples: int | None = None) -> None:
        """Ends a step of training, which had so many samples."""
        if self._stepped_at is None:
            raise InvalidArgumentError("call Profiler.start before Profiler.step")
        self._seconds += time.perf_counter() - self._stepped_at
        self._steps += 1
        self._samples += num_samples or 0
        self.step_num += 1
        if self.current_state is ProfilerState.RECORD_AND_RETURN:
            self._enter(ProfilerState.CLOSED)
        self.start()

    def step_info(self, unit: str | None = None) -> str:
        """The time of a step and the speed, since the last call."""
        seconds, steps, samples = self._seconds, self._steps, self._samples
        self._seconds, self._steps, self._samples = 0.0, 0, 0
        if not seconds:
            return ""
        count, unit = (samples, unit or "samples") if samples else (steps, "steps")
        return f" batch_cost: {seconds / steps:.5f} s ips: {count / seconds:.3f} {unit}/s"

    def export(self, path: str | os.PathLike[str], format: str = "json") -> None:
        """Writes the trace of the newest profile, for ui.perfetto.dev."""
        if format != "json":
            raise UnsupportedError(f"Profiler.export: the format must be 'json', not {format!r}")
        self._newest().save_trace(os.fsencode(path))

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: object = None,
        *,
        rows: int = 30,
    ) -> None:
        """Prints how the newest profile's time divides, and its `rows` first kernels."""
        refuse_options("summary", op_detail=not op_detail, thread_sep=thread_sep, views=views)
        if time_unit not in _NANOSECONDS:
            raise InvalidArgumentError(f"time_unit is one of {[*_NANOSECONDS]}, not {time_unit!r}")
        order = _ORDERS.index(SortedKeys(sorted_by).name[3:])
        table = self._newest().summary(order, rows, _NANOSECONDS[time_unit])
        print(table.decode(errors="replace"), end="")

    def _newest(self) -> _core.Profiler:
        if self._profile is None:
            raise InvalidArgumentError("the profiler has not recorded any step")
        return self._profile

    def _enter(self, state: ProfilerState) -> None:
        records = state.value >= ProfilerState.RECORD.value
        recorded = self.current_state.value >= ProfilerState.RECORD.value
        if records and not recorded:
            if profiling.recording() is not None:
                raise InvalidArgumentError("another profiler is recording; stop it first")
            self._profile = _core.Profiler(_TRACE_SPANS)
            profiling.record_to(self._profile)
        self.current_state = state
        if recorded and not records:
            profiling.record_to(None)
            self._on_trace_ready(self)


class RecordEvent(contextlib.ContextDecorator):
    """Names a span of time: a `with` block, a function that it decorates, or `begin` to `end`."""

    def __init__(self, name: str, event_type: object = None) -> None:
        self.name = name
        self._begin: int | None = None

    def begin(self) -> None:
        self._begin = time.monotonic_ns()

    def end(self) -> None:
        begin, self._begin = self._begin, None
        if begin is not None and (profiler := profiling.recording()):
            profiler.add(str(self.name).encode(errors="replace"), False, begin, time.monotonic_ns())

    def __enter__(self) -> "RecordEvent":
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def _recreate_cm(self) -> "RecordEvent":
        """Each call of a decorated function has its own span."""
        return copy.copy(self)
