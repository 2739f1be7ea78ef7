"""Datasets of slot files, for `Executor.train_from_dataset`."""

import abc
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError, refuse_options
from paddle_lite_core.framework.resuming import State
from paddle_lite_core.framework.scope import global_scope
from paddle_lite_core.framework.variable import Variable

if TYPE_CHECKING:
    from concurrent.futures import Future


class Passes(abc.ABC):
    """Data that a C++ reader makes passes over, which a checkpoint can resume."""

    def __init__(self) -> None:
        self._reader: _core.Reader | None = None  # Of the pass that is under way.
        self._saved: State | None = None  # The pass that the next one resumes.

    @abc.abstractmethod
    def open(self, threads: int = 0) -> _core.Reader:
        """Starts a pass."""

    @contextlib.contextmanager
    def reading(self, threads: int = 0) -> Iterator[_core.Reader]:
        """A pass that `state_dict` follows, and that starts where `set_state_dict` said."""
        if self._saved is not None:
            self._set_shuffling(self._saved["shuffling"])
        with contextlib.closing(self.open(threads)) as reader:
            if self._saved is not None:
                reader.seek(*self._saved["position"])
            outer, self._reader, self._saved = self._reader, reader, None
            try:
                yield reader
            finally:
                self._reader = outer

    def state_dict(self) -> State:
        """The shuffles so far and how far the pass has come, for a `static.Checkpointer`."""
        position = None if self._reader is None else self._reader.position()
        return self._saved or {"shuffling": self._shuffling(), "position": position}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If `state_dict` was taken in a pass, the next pass is the rest of that one.

        It has that pass's order, even if `local_shuffle` is called again before it.
        """
        self._set_shuffling(state_dict["shuffling"])
        self._saved = None if state_dict["position"] is None else dict(state_dict)

    def _shuffling(self) -> State:
        return {}

    def _set_shuffling(self, shuffling: State) -> None:
        """Takes back what `_shuffling` gave."""
        return


class DatasetBase(Passes):
    """Slot files, and how they are batched. Reading and parsing are done in C++."""

    def __init__(self) -> None:
        super().__init__()
        self.filelist: list[str] = []
        self._has_list = False
        self.init()

    def init(
        self,
        batch_size: int = 1,
        thread_num: int = 1,
        use_var: Sequence[Variable] = (),
        pipe_command: str | None = "cat",
        input_type: int = 0,
        fs_name: str = "",
        fs_ugi: str = "",
        download_cmd: str = "cat",
        queue_num: int = -1,
        parse_ins_id: bool = False,
        parse_content: bool = False,
    ) -> None:
        """`use_var` has the variable for each slot of a line, in order.

        `pipe_command` is run in a shell for each file, and turns it (stdin) into slot lines
        (stdout). `thread_num` threads read and parse; neither it nor `queue_num` changes a result.
        """
        refuse_options(
            f"{type(self).__name__}.init",
            input_type=input_type != 0,
            fs_name=bool(fs_name),
            fs_ugi=bool(fs_ugi),
            download_cmd=download_cmd != "cat",
            parse_ins_id=bool(parse_ins_id),
            parse_content=bool(parse_content),
        )
        for option, count in (("batch_size", batch_size), ("thread_num", thread_num)):
            if count < 1:
                raise InvalidArgumentError(f"{option} must be 1 or more, not {count}")
        if not all(isinstance(variable, Variable) for variable in use_var):
            raise TypeError("use_var must be a list of Variables")
        self._batch_size = batch_size
        self._thread_num = thread_num
        self._use_var = list(use_var)
        self._pipe_command = "" if pipe_command in (None, "cat") else str(pipe_command)

    def set_filelist(self, filelist: Sequence[str | os.PathLike[str]]) -> None:
        """Files whose names end in `.gz` are unpacked."""
        if isinstance(filelist, str | os.PathLike):
            raise TypeError("set_filelist takes a list of paths, not one path")
        self.filelist = [os.fspath(path) for path in filelist]
        self._has_list = True

    def open(self, threads: int = 0) -> _core.Reader:
        """Starts a pass. `threads`, unless it is 0, stands in for `thread_num`."""
        return self._on_disk(threads).read(self._batch_size)

    def _set_use_ps_gpu(self, use_ps_gpu: bool) -> None:
        refuse_options(type(self).__name__, use_ps_gpu=bool(use_ps_gpu))

    def _update(self, **kwargs: Any) -> None:
        current: dict[str, Any] = {
            "batch_size": self._batch_size,
            "thread_num": self._thread_num,
            "use_var": self._use_var,
            "pipe_command": self._pipe_command,
        }
        self.init(**(current | kwargs))

    def _on_disk(self, threads: int) -> _core.Dataset:
        if not self._use_var:
            raise InvalidArgumentError("the dataset has no slots; call init(use_var=[...]) first")
        # Where workers divide the files, one may get none.
        if not self.filelist and not (
            self._has_list and _core.placement_from_environment().size > 1
        ):
            raise InvalidArgumentError("the dataset has no files; call set_filelist first")
        return _core.Dataset(
            [os.fsencode(path) for path in self.filelist],
            [variable.spec for variable in self._use_var],
            self._pipe_command,
            threads or self._thread_num,
        )


class QueueDataset(DatasetBase):
    """Streams its files at each pass, in order, in bounded memory."""


class InMemoryDataset(DatasetBase):
    """Parses its files once, and keeps the samples in memory, where they can be shuffled."""

    def __init__(self) -> None:
        super().__init__()
        self._memory: _core.Dataset | None = None
        self._preloading: Future[_core.Dataset] | None = None
        self._seed: int | None = None
        self._shuffles = 0
        self._is_dealt = False  # Whether the memory has other workers' samples.

    def update_settings(self, **kwargs: Any) -> None:
        """Changes some options of `init`. Those that concern parsing apply from the next load."""
        self._update(**kwargs)

    def load_into_memory(self, is_shuffle: bool = False) -> None:
        """Parses every file, in place of what was loaded before. An error changes nothing."""
        self._memory, self._seed, self._is_dealt = _loaded(self._on_disk(0)), None, False
        if is_shuffle:
            self.local_shuffle()

    def preload_into_memory(self, thread_num: int | None = None) -> None:
        """Starts `load_into_memory` in the background. `wait_preload_done` finishes it."""
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and seldom needed.

        dataset = self._on_disk(thread_num or 0)
        pool = ThreadPoolExecutor(1)
        self._preloading = pool.submit(_loaded, dataset)
        pool.shutdown(wait=False)

    def wait_preload_done(self) -> None:
        if self._preloading is None:
            raise InvalidArgumentError("call preload_into_memory before wait_preload_done")
        self._preloading.exception()  # Waits. After Ctrl-C, the load can be waited for again.
        done, self._preloading = self._preloading, None
        self._memory, self._seed, self._is_dealt = done.result(), None, False

    def local_shuffle(self) -> None:
        """Gives the samples a new order, from `paddle.seed` and the number of shuffles so far."""
        self._in_memory()
        self._seed = _scope_seed()
        self._shuffles += 1

    def global_shuffle(self, fleet: Any = None, thread_num: int = 12) -> None:
        """Deals all workers' samples out among them, evenly and at random; then `local_shuffle`.

        Every worker of `fleet` must call it. Without `fleet`, no sample moves.
        """
        if fleet is not None:
            seed = (_scope_seed() + self._shuffles) % 2**64
            group = fleet.util.job().group()
            self._in_memory().redistribute(group, seed)
            self._is_dealt = group.size > 1
        self.local_shuffle()

    def release_memory(self) -> None:
        self._memory, self._seed, self._is_dealt = None, None, False

    def get_memory_data_size(self, fleet: Any = None) -> int:
        """The number of samples in memory: here, or on all workers of `fleet`, which all ask."""
        own = 0 if self._memory is None else self._memory.samples_in_memory()
        return own if fleet is None else int(fleet.util.all_reduce(own))

    def get_shuffle_data_size(self, fleet: Any = None) -> int:
        """The same as `get_memory_data_size`."""
        return self.get_memory_data_size(fleet)

    def open(self, threads: int = 0) -> _core.Reader:
        shuffle = self._seed is not None
        return self._in_memory().read(self._batch_size, shuffle, self._seed or 0, self._shuffles)

    def _shuffling(self) -> State:
        if self._is_dealt:
            raise UnsupportedError(
                "a dataset cannot be checkpointed after global_shuffle(fleet), as its samples "
                "depend on every earlier deal; use local_shuffle"
            )
        return {"seed": self._seed, "shuffles": self._shuffles}

    def _set_shuffling(self, shuffling: State) -> None:
        self._seed, self._shuffles = shuffling.get("seed"), shuffling.get("shuffles", 0)

    def _in_memory(self) -> _core.Dataset:
        if self._memory is None:
            raise InvalidArgumentError("the dataset is not in memory; call load_into_memory first")
        return self._memory


def _scope_seed() -> int:
    return int(global_scope().core.get_array("@RANDOM@")[0]) % 2**64


def _loaded(dataset: _core.Dataset) -> _core.Dataset:
    dataset.load_into_memory()
    return dataset
