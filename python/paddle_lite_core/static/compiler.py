"""A program together with the way that it is compiled and replicated."""

from __future__ import annotations

from collections.abc import Sequence

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.framework.places import (
    CPUPlace,
    as_place,
    count_from_environment,
    cpu_places,
)
from paddle_lite_core.framework.program import Program
from paddle_lite_core.framework.scope import Scope
from paddle_lite_core.static.strategies import BuildStrategy, ExecutionStrategy


def make_engine(
    build: BuildStrategy, replicas: int | None = None, threads: int = 0
) -> _core.Executor:
    """A C++ executor. Its replicas share `threads`, or else OMP_NUM_THREADS, or else every core."""
    threads = threads or count_from_environment("OMP_NUM_THREADS", 0)
    if replicas is None:
        return _core.Executor(threads, build.to_options())
    each = max(threads // replicas, 1) if threads else 0
    return _core.ParallelExecutor(replicas, each, build.to_options())


class CompiledProgram:
    """Runs a program under a `BuildStrategy`, which is read at the first run."""

    def __init__(
        self, program_or_graph: Program, build_strategy: BuildStrategy | None = None
    ) -> None:
        if not isinstance(program_or_graph, Program):
            raise TypeError(
                f"CompiledProgram takes a Program, not {type(program_or_graph).__name__}"
            )
        self._program = program_or_graph
        self._build = build_strategy or BuildStrategy()
        self._execution = ExecutionStrategy()
        self._replicas: int | None = None
        self._shares: CompiledProgram | None = None
        self._engine: _core.Executor | None = None
        self._scope: Scope | None = None

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: CompiledProgram | None = None,
        places: CPUPlace | str | Sequence[CPUPlace | str] | None = None,
    ) -> CompiledProgram:
        """Runs each step on one replica for each of `places`, by default `CPU_NUM` of them.

        Gradients are combined whether or not `loss_name` is given. With `share_vars_from`, the
        program runs in the scope that the other one last ran in.
        """
        if self._replicas is not None or self._engine is not None:
            raise InvalidArgumentError("call with_data_parallel once, before the first run")
        if loss_name is not None:
            self._program.global_block().var(loss_name)
        if places is None:
            places = cpu_places()
        elif isinstance(places, CPUPlace | str):
            places = [places]
        if not places:
            raise InvalidArgumentError("with_data_parallel needs at least one place")
        self._replicas = len([as_place(place) for place in places])
        self._build = build_strategy or self._build
        self._execution = exec_strategy or self._execution
        self._shares = share_vars_from
        return self

    def bind(self, scope: Scope) -> tuple[_core.Executor, Program, Scope]:
        """The C++ executor, the program and the scope for a run that was asked for in `scope`."""
        if self._engine is None:
            self._engine = make_engine(self._build, self._replicas, self._execution.num_threads)
        self._scope = (self._shares and self._shares._scope) or scope
        return self._engine, self._program, self._scope
