"""A program together with the way that it is compiled and replicated."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError
from paddle_lite_core.framework import profiling
from paddle_lite_core.framework.flags import follow_flags
from paddle_lite_core.framework.places import (
    CUDAPlace,
    Place,
    Places,
    as_place,
    count_from_environment,
    cpu_places,
    cuda_places,
    listed,
)
from paddle_lite_core.framework.program import Program
from paddle_lite_core.framework.scope import Scope
from paddle_lite_core.static.strategies import BuildStrategy, ExecutionStrategy, executor_options

Job: TypeAlias = Callable[[_core.ExecutorOptions], None] | None


def job_of(program: Program, for_test: bool) -> Job:
    """What connects a run of the program, or of its test clone, to other processes."""
    return (None if for_test else program.job) or program.ops_job


def check_trainers(owner: str, num_trainers: int, trainer_id: int, job: Job) -> None:
    """These two distribute nothing by themselves, and each trainer would go on alone."""
    if job is None and (num_trainers, trainer_id) != (1, 0):
        raise UnsupportedError(
            f"{owner}: 'num_trainers' and 'trainer_id' are only for a program that fleet or "
            "DistributeTranspiler has distributed"
        )


def make_engine(
    places: Sequence[Place],
    build: BuildStrategy,
    execution: ExecutionStrategy,
    parallel: bool,
    job: Job = None,
) -> _core.Executor:
    """A C++ executor. Its replicas share `num_threads`, or OMP_NUM_THREADS, or else every core."""
    gpus = [place.id for place in places if isinstance(place, CUDAPlace)]
    if 0 < len(gpus) < len(places):
        raise InvalidArgumentError(f"replicas are all on the CPU or all on GPUs, not on {places}")
    check_trainers("BuildStrategy", build.num_trainers, build.trainer_id, job)
    options = executor_options(build, execution, gpus)
    options.threads = execution.num_threads or count_from_environment("OMP_NUM_THREADS", 0)
    if job is not None:
        job(options)
    if options.threads:
        options.threads = max(options.threads // len(places), 1)
    engine = _core.ParallelExecutor(len(places), options) if parallel else _core.Executor(options)
    return follow_flags(profiling.follow(engine))


def draw_if_asked(build: BuildStrategy, program: Program, engine: _core.Executor) -> None:
    """Honours `debug_graphviz_path`."""
    if path := os.fspath(build.debug_graphviz_path or ""):
        from paddle_lite_core.drawing import draw

        draw(program.desc, engine, path if path.endswith((".svg", ".dot")) else f"{path}.svg")


def share_batch_norms(program: Program) -> None:
    """Has every batch norm of `program` use the rows of all the replicas."""
    for block in program.blocks:
        for op in block.ops:
            if op.type == "batch_norm" and not op.has_attr("sync_stats"):
                op._set_attr("sync_stats", True)


class CompiledProgram:
    """Runs a program on its executor's place, under a `BuildStrategy` or else the executor's.

    The strategy is read at the first run.
    """

    def __init__(
        self, program_or_graph: Program, build_strategy: BuildStrategy | None = None
    ) -> None:
        if not isinstance(program_or_graph, Program):
            raise TypeError(
                f"CompiledProgram takes a Program, not {type(program_or_graph).__name__}"
            )
        self._program = program_or_graph
        self._build = build_strategy
        self._execution = ExecutionStrategy()
        self._parallel = False
        self._places: list[Place] | None = None
        self._shares: CompiledProgram | None = None
        self._engines: dict[tuple[Place, Job], _core.Executor] = {}  # By the executor's place.
        self._scope: Scope | None = None

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: CompiledProgram | None = None,
        places: Places = None,
    ) -> CompiledProgram:
        """Runs each step on one replica for each of `places`.

        They default to `cuda_places()` if the executor is on a GPU, and else to `cpu_places()`.
        Gradients are combined whether or not `loss_name` is given. With `share_vars_from`, the
        program runs in the scope that the other one last ran in.
        """
        if self._parallel or self._engines:
            raise InvalidArgumentError("call with_data_parallel once, before the first run")
        if loss_name is not None:
            self._program.global_block().var(loss_name)
        if places is not None:
            self._places = [as_place(place) for place in listed(places, "with_data_parallel")]
        self._parallel = True
        self._build = build_strategy or self._build
        self._execution = exec_strategy or self._execution
        self._shares = share_vars_from
        return self

    def bind(
        self, scope: Scope, place: Place, build: BuildStrategy, for_test: bool = False
    ) -> tuple[_core.Executor, Program, Scope]:
        """The C++ executor, the program and the scope for a run that an executor asks for."""
        job = job_of(self._program, for_test)
        engine = self._engines.get((place, job))
        if engine is None:
            if (self._build or build).sync_batch_norm:
                share_batch_norms(self._program)
            engine = make_engine(
                self._places_for(place), self._build or build, self._execution, self._parallel, job
            )
            draw_if_asked(self._build or build, self._program, engine)
            self._engines[place, job] = engine
        self._scope = (self._shares and self._shares._scope) or scope
        return engine, self._program, self._scope

    def _places_for(self, place: Place) -> Sequence[Place]:
        if not self._parallel:
            return [place]
        if self._places is not None:
            return self._places
        use_cuda = self._execution.use_cuda
        if use_cuda is None:
            use_cuda = isinstance(place, CUDAPlace)
        return cuda_places() if use_cuda else cpu_places()
