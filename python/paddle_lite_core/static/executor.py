"""Runs programs."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.framework.places import Place, PlaceLike, as_place, cpu_places, cuda_places
from paddle_lite_core.framework.program import Program, default_main_program
from paddle_lite_core.framework.scope import Scope, global_scope
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.static.compiler import (
    CompiledProgram,
    Job,
    check_trainers,
    draw_if_asked,
    job_of,
    make_engine,
)
from paddle_lite_core.static.dataset_passes import DatasetPasses
from paddle_lite_core.static.strategies import BuildStrategy, ExecutionStrategy

Feed: TypeAlias = dict[str, Any] | Sequence[dict[str, Any]] | None
FetchList: TypeAlias = Variable | str | Sequence[Variable | str] | None


class Executor(DatasetPasses):
    """Compiles each program at its first run, and keeps the plans that were used last.

    Without `place`, it runs on the device of `get_device()`. `build_strategy` is for the programs
    that have none of their own.
    """

    def __init__(
        self, place: PlaceLike | None = None, *, build_strategy: BuildStrategy | None = None
    ) -> None:
        self.place = as_place(place)
        self._build = copy.copy(build_strategy or BuildStrategy())
        self._engines: dict[Job, _core.Executor] = {}
        self._on_close: set[Callable[[], None]] = set()
        self._last = self._engine_for(None)

    def _engine_for(self, job: Job) -> _core.Executor:
        if job not in self._engines:
            self._engines[job] = make_engine(
                [self.place], self._build, ExecutionStrategy(), False, job
            )
        return self._engines[job]

    def bind(
        self, program: Program | CompiledProgram | None, scope: Scope | None, for_test: bool = False
    ) -> tuple[_core.Executor, Program, Scope]:
        """Readies a run: returns its C++ executor, plain program and scope, defaults filled in."""
        if program is None:
            program = default_main_program()
        if scope is None:
            scope = global_scope()
        if isinstance(program, Program):
            engine = self._engine_for(job_of(program, for_test))
            if not program.has_run:
                draw_if_asked(self._build, program, engine)
        elif isinstance(program, CompiledProgram):
            engine, program, scope = program.bind(scope, self.place, self._build, for_test)
        else:
            raise TypeError(f"expected a Program or CompiledProgram, not {type(program).__name__}")
        for prepare in program.before_run:
            prepare(scope)
        self._last = engine
        program.has_run = True
        if program.on_close is not None:
            self._on_close.add(program.on_close)
        return engine, program, scope

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Feed = None,
        fetch_list: FetchList = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs one step, and returns the values of `fetch_list`.

        A step that raises has changed nothing in the scope. On replicas, a dict `feed` is split
        along axis 0 and a list gives each replica its own dict; each fetch is joined along axis 0,
        or is a list by replica without `return_merged`. Without `return_numpy`, values come back
        as LoD tensors. Plans are always cached.

        `use_prune` runs only what the fetches and the optimizers need. `fetch_list` may then also
        hold what a `minimize` returned, and only those optimizers step.
        """
        engine, program, scope = self.bind(program, scope)
        desc = program.desc
        if use_prune:
            desc, fetch_list = program.pruned_runs.select(program, feed, fetch_list)
        if feed is None:
            feed = {}
        if isinstance(feed, dict) and return_merged:
            return engine.run(desc, scope.core, feed, fetch_list, return_numpy)

        feeds = _feed_list(feed, engine)
        if isinstance(engine, _core.ParallelExecutor):
            return engine.run_replicas(
                desc, scope.core, feeds, fetch_list, return_numpy, return_merged
            )
        return engine.run(desc, scope.core, feeds[0], fetch_list, return_numpy)

    def plan_report(self) -> _core.PlanReport:
        """What the passes did to the program that this executor ran last."""
        return self._last.report()

    def close(self) -> None:
        """Releases the cached plans, with their memory and threads.

        A trainer that `DistributeTranspiler` made also leaves its servers.
        """
        self._engines.clear()
        self._last = self._engine_for(None)
        while self._on_close:
            self._on_close.pop()()


def _feed_list(
    feed: dict[str, Any] | Sequence[dict[str, Any]], engine: _core.Executor
) -> Sequence[dict[str, Any]]:
    if isinstance(feed, dict):
        return [feed]
    if not isinstance(feed, list | tuple) or not all(isinstance(one, dict) for one in feed):
        raise TypeError("feed must be a dict of values by name, or a list of such dicts")
    replicas = engine.replicas() if isinstance(engine, _core.ParallelExecutor) else 1
    if len(feed) not in (1, replicas):
        raise InvalidArgumentError(
            f"feed has {len(feed)} dicts, but the program runs on {replicas} replica(s)"
        )
    return feed


class ParallelExecutor:
    """Runs `main_program` on each of `cuda_places()` or `cpu_places()`, combining the gradients."""

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Program | None = None,
        share_vars_from: "ParallelExecutor | None" = None,
        exec_strategy: ExecutionStrategy | None = None,
        build_strategy: BuildStrategy | None = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Scope | None = None,
    ) -> None:
        main_program = main_program or default_main_program()
        check_trainers("ParallelExecutor", num_trainers, trainer_id, main_program.job)
        self._places: Sequence[Place] = cuda_places() if use_cuda else cpu_places()
        self._scope: Scope = share_vars_from._scope if share_vars_from else scope or global_scope()
        self._program = CompiledProgram(main_program).with_data_parallel(
            loss_name, build_strategy, exec_strategy, places=self._places
        )
        self._executor = Executor(self._places[0])

    @property
    def device_count(self) -> int:
        return len(self._places)

    def run(
        self,
        fetch_list: FetchList,
        feed: Feed = None,
        feed_dict: Feed = None,
        return_numpy: bool = True,
    ) -> list[Any]:
        """One step, as `Executor.run` takes it. `feed_dict` is an older name for `feed`."""
        feed = feed_dict if feed is None else feed
        return self._executor.run(
            self._program, feed, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    def plan_report(self) -> _core.PlanReport:
        """What the passes did to the program at its last run."""
        return self._executor.plan_report()

    def drop_local_exe_scopes(self) -> None:
        """Does nothing: a step leaves no temporary variables behind."""
