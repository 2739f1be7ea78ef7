"""`DataLoader.from_generator`."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.framework import profiling
from paddle_lite_core.framework.places import Places, count_data_places
from paddle_lite_core.framework.resuming import State
from paddle_lite_core.framework.scope import global_scope
from paddle_lite_core.framework.source import caller
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.io import collate
from paddle_lite_core.io.position import Pass, Position
from paddle_lite_core.io.producer import Producer

Source: TypeAlias = Callable[[], Iterable[Any]]

# Not `unique_name`: programs built under its guard would get the same queue in a shared scope.
_queue_numbers = itertools.count()


def from_generator(
    feed_list: Sequence[Variable] | None = None,
    capacity: int | None = None,
    use_double_buffer: bool = True,
    iterable: bool = True,
    return_list: bool = False,
    use_multiprocess: bool = False,
    drop_last: bool = True,
) -> GeneratorLoader:
    """A loader whose generator runs on a thread, at most `capacity` batches ahead.

    An `iterable` loader yields, for each step, a list with a batch for each place: a dict by
    name, ready to feed, or a list if `return_list` is set. Otherwise the loader adds a `read`
    op to the program: call `start()`, run with no feed until `EOFException`, then `reset()`.
    `drop_last` leaves out a last step that has no batch for some place. As in Paddle's static
    mode, `use_multiprocess` has no effect.
    """
    if not feed_list or not all(isinstance(variable, Variable) for variable in feed_list):
        raise InvalidArgumentError("from_generator needs feed_list, a list of Variables")
    if capacity is None or capacity < 0:
        raise InvalidArgumentError(
            f"from_generator needs a capacity of 0 or more batches, not {capacity}"
        )
    return GeneratorLoader(feed_list, capacity, use_double_buffer, iterable, return_list, drop_last)


class GeneratorLoader:
    """See `DataLoader.from_generator`. Each pass calls the generator function again.

    An exception in the generator is raised in the consumer, after the batches before it.
    """

    def __init__(
        self,
        feed_list: Sequence[Variable],
        capacity: int,
        use_double_buffer: bool,
        iterable: bool,
        return_list: bool,
        drop_last: bool,
    ) -> None:
        self.iterable = iterable
        self._specs = [variable.spec for variable in feed_list]
        self._capacity = capacity
        self._use_double_buffer = use_double_buffer
        self._return_list = return_list
        self._drop_last = drop_last
        self._batches: Source | None = None
        self._places = 1
        self._position = Position()
        self._program = feed_list[0].block.program
        self._started = contextlib.ExitStack()
        if not iterable:
            self._queue = self._add_read_ops()
            # A started pass serves the program even if the script has let go of the loader.
            weakref.finalize(self._program, self._started.close)

    def set_sample_generator(
        self, reader: Source, batch_size: int, drop_last: bool = True, places: Places = None
    ) -> GeneratorLoader:
        """`reader()` yields samples. This `drop_last` leaves out a last batch that is short."""
        if batch_size < 1:
            raise InvalidArgumentError(f"batch_size must be 1 or more, not {batch_size}")
        _check_callable(reader)
        return self.set_sample_list_generator(
            lambda: collate.groups(reader(), batch_size, drop_last), places
        )

    def set_sample_list_generator(self, reader: Source, places: Places = None) -> GeneratorLoader:
        """`reader()` yields lists of samples, each list a batch."""
        return self._set_source(reader, collate.stack, places)

    def set_batch_generator(self, reader: Source, places: Places = None) -> GeneratorLoader:
        """`reader()` yields batches: an array or LoD tensor for each variable."""
        return self._set_source(reader, collate.fields, places)

    def __iter__(self) -> Iterator[list[Any]]:
        if not self.iterable:
            raise InvalidArgumentError("this loader has iterable=False; use start() and reset()")
        return self._steps(*self._produce())

    __call__ = __iter__

    def start(self) -> None:
        """Starts a pass from the first batch, for runs of the program in the global scope."""
        self.reset()
        scope = global_scope().core
        this, producer = self._produce()
        reader = self._started.enter_context(producer)
        self._started.enter_context(self._position.running(this, lambda: reader.position()[0]))
        _core.set_reader(scope, self._queue, reader)
        self._started.callback(_core.erase_reader, scope, self._queue)

    def reset(self) -> None:
        """Ends the pass, wherever it is."""
        if self.iterable:
            raise InvalidArgumentError("start() and reset() need a loader with iterable=False")
        self._started.close()

    def state_dict(self) -> State:
        """How far the pass has come, for a `static.Checkpointer`."""
        return self._position.state()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If `state_dict` was taken in a pass, the next pass is the rest of that one."""
        self._position.saved = state_dict["pass"]

    def _set_source(
        self,
        reader: Source,
        convert: Callable[[Any, Sequence[_core.VarSpec]], Sequence[Any]],
        places: Places,
    ) -> GeneratorLoader:
        _check_callable(reader)
        self._places = count_data_places(places)
        specs = self._specs  # The thread must not keep the loader alive.
        self._batches = lambda: (convert(item, specs) for item in reader())
        return self

    def _produce(self) -> tuple[Pass, Producer]:
        if self._batches is None:
            raise InvalidArgumentError(
                "the loader has no generator; call set_sample_generator, "
                "set_sample_list_generator or set_batch_generator first"
            )
        this = Pass("a generator", None, self._position.saved)
        return this, Producer(this.batches(self._batches), self._specs, self._capacity)

    def _steps(self, this: Pass, producer: Producer) -> Iterator[list[Any]]:
        names = [spec.name for spec in self._specs]
        with producer as reader, self._position.running(this, lambda: reader.position()[0]):
            if self._use_double_buffer:
                reader.double_buffer()
            batches = profiling.waits(iter(reader.next, None))
            for step in collate.groups(batches, self._places, self._drop_last):
                while len(step) < self._places:
                    step.append([collate.emptied(tensor) for tensor in step[0]])
                if self._return_list:
                    yield step
                else:
                    yield [dict(zip(names, batch, strict=True)) for batch in step]

    def _add_read_ops(self) -> str:
        """Returns the name of the queue. The double_buffer pass puts the buffer between the ops."""
        block = self._program.global_block()
        number = next(_queue_numbers)
        queue, reader = f"lod_tensor_blocking_queue_{number}", f"create_py_reader_{number}"
        for name in (queue, reader):
            block.create_var(name, type=_core.VarKind.READER)
        names = [spec.name for spec in self._specs]
        create = _core.OpSpec(
            "create_py_reader",
            {"blocking_queue": [queue]},
            {"Out": [reader]},
            {"use_double_buffer": bool(self._use_double_buffer)},
            caller(),
        )
        read = _core.OpSpec(
            "read",
            {"Reader": [reader]},
            {"Out": names},
            {"drop_last": bool(self._drop_last)},
            caller(),
        )
        # At the front, as the model may have been built before the loader.
        for index, op in enumerate((create, read)):
            self._program.desc.insert_op(index, op, 0)
        return queue


def _check_callable(reader: object) -> None:
    if not callable(reader):
        raise TypeError(
            f"a loader takes a generator function, which it calls for each pass, "
            f"not a {type(reader).__name__}"
        )
