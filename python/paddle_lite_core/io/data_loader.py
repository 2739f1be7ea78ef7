"""`DataLoader`: the batches of a dataset."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from paddle_lite_core._core import LoDTensor
from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.framework import profiling
from paddle_lite_core.framework.places import Places, count_data_places
from paddle_lite_core.framework.resuming import State, Stateful
from paddle_lite_core.framework.variable import Variable, names_of
from paddle_lite_core.io import collate, loader
from paddle_lite_core.io.datasets import Dataset, IterableDataset
from paddle_lite_core.io.fetching import Fetcher
from paddle_lite_core.io.position import Pass, Position
from paddle_lite_core.io.read_ahead import read_ahead
from paddle_lite_core.io.samplers import BatchSampler, require_count
from paddle_lite_core.io.workers import Workers


class DataLoader:
    """Iterate over it, or call it, for one pass over `dataset`.

    A batch is nested as a sample is, with a LoD tensor for each array or number. Without
    `return_list`, a step is ready to feed: for each place, a dict by the names of `feed_list`.
    With several `places`, a step is always a list with a batch for each.

    `num_workers` processes make the batches, each `prefetch_factor` ahead; `use_buffer_reader` adds
    a thread that is as far ahead. With `batch_size=None`, each sample is a batch already.
    `use_shared_memory` has no effect.
    """

    from_generator = staticmethod(loader.from_generator)

    def __init__(
        self,
        dataset: Dataset,
        feed_list: Sequence[Variable] | None = None,
        places: Places = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        require_count("num_workers", num_workers, 0)
        require_count("prefetch_factor", prefetch_factor)
        if batch_size is not None:
            require_count("batch_size", batch_size)
        if timeout < 0:
            raise InvalidArgumentError(f"timeout must be 0 or more seconds, not {timeout}")
        if not return_list and not feed_list:
            raise InvalidArgumentError("a DataLoader with return_list=False needs feed_list")
        self._streams = isinstance(dataset, IterableDataset)
        if self._streams and (shuffle or batch_sampler is not None):
            raise InvalidArgumentError("an IterableDataset takes neither shuffle nor batch_sampler")
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or drop_last:
                raise InvalidArgumentError(
                    "with a batch_sampler, leave batch_size, shuffle and drop_last to it"
                )
            drop_last = getattr(batch_sampler, "drop_last", False)
        elif batch_size is None:
            if shuffle:
                raise InvalidArgumentError("shuffle needs a batch_size")
        elif not self._streams:
            batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.dataset = dataset
        self.feed_list = feed_list
        self.return_list = return_list
        self.batch_sampler = batch_sampler
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.collate_fn = collate_fn
        self.num_workers = num_workers
        self.use_buffer_reader = use_buffer_reader
        self.prefetch_factor = prefetch_factor
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._places = count_data_places(places)
        self._keeps_workers = persistent_workers
        self._idle: Workers | None = None
        self._kept: State | None = None  # The state of persistent workers after the last pass.
        self._position = Position()

    def __len__(self) -> int:
        """The number of batches."""
        if self._streams:
            raise _NoLengthError("a DataLoader of an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __bool__(self) -> bool:
        return self._streams or len(self) > 0

    def __iter__(self) -> Iterator[Any]:
        with contextlib.ExitStack() as cleanup:
            this = Pass(self._order(), self._own_state(), self._position.saved)
            made = self._batches(cleanup)
            batches = this.batches(lambda: (_map_arrays(_tensor, batch) for batch in made))
            taken = 0
            cleanup.enter_context(self._position.running(this, lambda: taken))
            if self.use_buffer_reader:
                ahead = read_ahead(batches, self.prefetch_factor)
                batches = cleanup.enter_context(contextlib.closing(ahead))
            for step in collate.groups(profiling.waits(batches), self._places, self.drop_last):
                taken += len(step)
                while len(step) < self._places:
                    step.append(_map_arrays(collate.emptied, step[0]))
                if not self.return_list:
                    yield [self._feed(batch) for batch in step]
                else:
                    yield step if self._places > 1 else step[0]

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def state_dict(self) -> State:
        """How far the loop over this loader has come, for a `static.Checkpointer`."""
        return self._position.state(self._own_state())

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If `state_dict` was taken in a pass, the next pass is the rest of that one."""
        samplers, kept = state_dict["start"]["samplers"], state_dict["start"]["workers"]
        if len(samplers) != len(self._samplers()):
            raise InvalidArgumentError("the state is of a loader with another kind of sampler")
        if kept and (len(kept["random"]) != self.num_workers or not self._keeps_workers):
            raise InvalidArgumentError(
                f"the state is of a loader with {len(kept['random'])} persistent worker(s)"
            )
        for sampler, state in zip(self._samplers(), samplers, strict=True):
            sampler.set_state_dict(state)
        self._idle, self._kept, self._position.saved = None, kept, state_dict["pass"]

    def _samplers(self) -> list[Stateful]:
        both = (self.batch_sampler, getattr(self.batch_sampler, "sampler", None))
        return [sampler for sampler in both if isinstance(sampler, Stateful)]

    def _own_state(self) -> State:
        return {"samplers": [one.state_dict() for one in self._samplers()], "workers": self._kept}

    def _order(self) -> str:
        """Checkpoints keep this text, so it must not change."""
        samples = "samples"
        with contextlib.suppress(NotImplementedError, RuntimeError, TypeError):
            samples = "a stream" if self._streams else f"{len(self.dataset)} samples"
        size = getattr(self.batch_sampler, "batch_size", self.batch_size)
        shuffled = ", shuffled" if getattr(self.batch_sampler, "shuffle", False) else ""
        return f"{samples} in batches of {size}{shuffled}, from {self.num_workers} worker(s)"

    def _batches(self, cleanup: contextlib.ExitStack) -> Iterator[Any]:
        fetcher = Fetcher(self.dataset, self.batch_size, self.drop_last, self.collate_fn)
        indices = self.batch_sampler
        if indices is None and not self._streams:
            indices = range(len(self.dataset))
        if self.num_workers == 0:
            return fetcher.stream() if self._streams else map(fetcher.at, indices)
        workers = cleanup.enter_context(self._workers(fetcher))
        return workers.batches(indices, self.prefetch_factor, self.timeout)

    @contextlib.contextmanager
    def _workers(self, fetcher: Fetcher) -> Iterator[Workers]:
        """Workers are kept only after a whole pass, when none has a task left."""
        workers = self._idle or Workers(fetcher, self.num_workers, self.worker_init_fn, self._kept)
        self._idle = self._kept = None
        try:
            yield workers
            if self._keeps_workers:
                self._kept = workers.state(self.timeout)
        except BaseException:
            workers.stop()
            raise
        if self._keeps_workers:
            self._idle = workers
        else:
            workers.finish()

    def _feed(self, batch: Any) -> dict[str, Any]:
        names = names_of(self.feed_list)
        if isinstance(batch, Mapping) and all(name in batch for name in names):
            return {name: batch[name] for name in names}
        tensors: list[Any] = []
        _map_arrays(tensors.append, batch)
        if len(tensors) != len(names):
            raise InvalidArgumentError(
                f"feed_list is {names}, but a batch has {len(tensors)} array(s)"
            )
        return dict(zip(names, tensors, strict=True))


class _NoLengthError(InvalidArgumentError, TypeError):
    """A ValueError as in Paddle, and a TypeError so that `list(loader)` works."""


def _map_arrays(function: Callable[[Any], Any], batch: Any) -> Any:
    if isinstance(batch, LoDTensor) or (
        isinstance(batch, np.ndarray) and batch.dtype.kind in "biuf"
    ):
        return function(batch)
    if isinstance(batch, Mapping):
        return {key: _map_arrays(function, value) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        return [_map_arrays(function, value) for value in batch]
    return batch


def _tensor(array: Any) -> LoDTensor:
    if isinstance(array, LoDTensor):
        return array
    tensor = LoDTensor()
    tensor.set(array)
    return tensor
