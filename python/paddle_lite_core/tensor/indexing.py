"""`x[...]` with integers, slices, `...` and None."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_lite_core.errors import UnsupportedError
from paddle_lite_core.framework import unique_name
from paddle_lite_core.framework.source import caller
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.manipulation import END, slice_as, unsqueeze


def _spell_out(x: Variable, index: Any) -> list[Any]:
    """The items of an index, with `...` replaced by whole slices."""
    items = list(index) if isinstance(index, tuple) else [index]
    dots = [place for place, item in enumerate(items) if item is Ellipsis]
    used = sum(item is not None for item in items) - len(dots)
    if len(dots) > 1 or used > x.ndim:
        raise IndexError(f"too many indices for {x!r}")
    for place in dots:
        items[place : place + 1] = [slice(None)] * (x.ndim - used)
    return items


def _bounds(x: Variable, axis: int, item: Any) -> tuple[int | Variable, int | Variable]:
    if isinstance(item, slice) and item.step in (None, 1):
        return (0 if item.start is None else item.start), (END if item.stop is None else item.stop)
    if isinstance(item, Variable) and item.ndim == 0 and "int" in item.dtype.name:
        # Position -1 ends at the end of the axis, not at 0.
        return item, item + 1 + (item == -1).astype(item.dtype) * 2**30
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        position, size = operator.index(item), x.shape[axis]
        if size >= 0 and not -size <= position < size:
            raise IndexError(f"index {position} is outside axis {axis} of {x!r}")
        return position, (END if position == -1 else position + 1)
    raise UnsupportedError(
        f"indexing ({caller()}): {item!r} is not supported; "
        "use integers, slices with step 1, None and ..."
    )


def getitem(x: Variable, index: Any) -> Variable:
    ranges: dict[int, tuple[int | Variable, int | Variable]] = {}
    dropped: list[int] = []
    added: list[int] = []
    axis = 0
    for item in _spell_out(x, index):
        if item is None:
            added.append(axis - len(dropped) + len(added))
            continue
        if not isinstance(item, slice):
            dropped.append(axis)
        if axis in dropped or any(part is not None for part in (item.start, item.stop, item.step)):
            ranges[axis] = _bounds(x, axis, item)
        axis += 1
    if ranges:
        starts, ends = zip(*ranges.values(), strict=True)
        name = unique_name.generate(f"{x.name}_slice")
        x = slice_as(name, x, list(ranges), starts, ends, dropped)
    return unsqueeze(x, added) if added else x


def rows(x: Variable) -> Iterator[Variable]:
    if x.ndim == 0 or x.shape[0] < 0:
        raise TypeError(f"cannot iterate over {x!r}: the size of its first axis must be known")
    return (x[row] for row in range(x.shape[0]))
