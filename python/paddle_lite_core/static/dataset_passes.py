"""Passes of a program over a dataset, with no Python in the step loop."""

import abc
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core import _core
from paddle_lite_core.distributed.dataset import Passes
from paddle_lite_core.errors import InvalidArgumentError, refuse_options
from paddle_lite_core.framework.program import Program
from paddle_lite_core.framework.scope import Scope
from paddle_lite_core.framework.variable import Variable, names_of
from paddle_lite_core.static.compiler import CompiledProgram

OnFetch: TypeAlias = Callable[[int, list[NDArray[Any]]], object]


class DatasetPasses(abc.ABC):
    """The methods of `Executor` that take a dataset."""

    @abc.abstractmethod
    def bind(
        self, program: Program | CompiledProgram | None, scope: Scope | None, for_test: bool = False
    ) -> tuple[_core.Executor, Program, Scope]:
        """Readies a run: returns its C++ executor, plain program and scope."""

    def train_from_dataset(
        self,
        program: Program | CompiledProgram | None = None,
        dataset: Passes | None = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Sequence[Variable | str] | None = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: None = None,
        *,
        on_fetch: OnFetch | None = None,
    ) -> None:
        """Runs one step for each batch of `dataset`; replicas share each batch.

        After every `print_period` steps, prints `fetch_list` under the labels `fetch_info`, or
        else calls `on_fetch(steps, values)`. `thread` stands in for the dataset's `thread_num`.
        `debug` prints the pass's duration. After an error, the steps before it stand.
        """
        refuse_options("train_from_dataset", fetch_handler=fetch_handler)
        engine, program, scope = self.bind(program, scope)
        report = on_fetch or _printer(fetch_list, fetch_info)
        _run(engine, program.desc, scope, dataset, thread, debug, fetch_list, print_period, report)

    def infer_from_dataset(
        self,
        program: Program | CompiledProgram | None = None,
        dataset: Passes | None = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Sequence[Variable | str] | None = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: None = None,
        *,
        on_fetch: OnFetch | None = None,
    ) -> None:
        """As `train_from_dataset`, on `program.clone(for_test=True)`: it trains nothing."""
        refuse_options("infer_from_dataset", fetch_handler=fetch_handler)
        engine, program, scope = self.bind(program, scope, for_test=True)
        report = on_fetch or _printer(fetch_list, fetch_info)
        desc = program.desc.clone_for_test()
        _run(engine, desc, scope, dataset, thread, debug, fetch_list, print_period, report)


def _run(
    engine: _core.Executor,
    desc: _core.Program,
    scope: Scope,
    dataset: Passes | None,
    threads: int,
    debug: bool,
    fetch_list: Sequence[Variable | str] | None,
    period: int,
    report: OnFetch | None,
) -> None:
    if not isinstance(dataset, Passes):
        raise TypeError(
            f"dataset must be a QueueDataset or InMemoryDataset, or a CorpusDataset, "
            f"not {type(dataset).__name__}"
        )
    if period < 1:
        raise InvalidArgumentError(f"print_period must be 1 or more, not {period}")
    fetch = names_of(fetch_list)
    start = time.perf_counter()
    with dataset.reading(threads) as reader:
        before, _ = reader.position()  # A pass that resumes goes on counting.
        counted = report and (lambda steps, values: report(before + steps, values))
        steps = _core.run_pass(engine, desc, scope.core, reader, fetch, period, counted)
    if debug:
        print(f"{steps} batches in {time.perf_counter() - start:.3f} s")


def _printer(
    fetch_list: Sequence[Variable | str] | None, labels: Sequence[str] | None
) -> OnFetch | None:
    """Prints lines in Paddle's format, which scripts search their logs for."""
    names = names_of(fetch_list)
    shown = labels or names
    if len(shown) != len(names):
        raise InvalidArgumentError(
            f"fetch_info has {len(shown)} label(s), but fetch_list has {len(names)} variable(s)"
        )

    def show(steps: int, values: list[NDArray[Any]]) -> None:
        parts = [time.strftime("time: [%Y-%m-%d %H:%M:%S]"), f"batch: [{steps}]"]
        for label, value in zip(shown, values, strict=True):
            style = "g" if np.issubdtype(value.dtype, np.floating) else "d"
            numbers = " ".join(format(number, style) for number in value.ravel().tolist())
            parts.append(f"{label}[{value.size}]:[{numbers}]")
        print(", ".join(parts), flush=True)

    return show if names else None
