"""Reductions over axes. With no axis given, they reduce over all, to shape []."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.constants import wide
from paddle_lite_core.framework.dtypes import DType, DTypeLike, as_dtype
from paddle_lite_core.framework.variable import Variable

Axes: TypeAlias = int | Sequence[int] | None


def axis_list(axis: Axes) -> list[int]:
    if axis is None:
        return []
    return [operator.index(one) for one in (axis if isinstance(axis, Sequence) else [axis])]


def _reduce(
    kind: str, x: Variable, axis: Axes, keepdim: bool, name: str | None, **attrs: Any
) -> Variable:
    axes = axis_list(axis)
    attrs |= {"dim": axes, "keep_dim": bool(keepdim), "reduce_all": not axes}
    return Call(kind, name).op(f"reduce_{kind}", {"X": x}, attrs)


def sum(
    x: Variable,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Variable:
    """The sum, computed in `dtype`. That is int64 for bool and int32, or else the type of `x`."""
    if dtype is None and x.dtype in (DType.bool, DType.int32):
        dtype = DType.int64
    types = {} if dtype is None else {"in_dtype": x.dtype, "out_dtype": as_dtype(dtype)}
    return _reduce("sum", x, axis, keepdim, name, **types)


def mean(
    x: Variable, axis: Axes = None, keepdim: bool = False, name: str | None = None
) -> Variable:
    """The average."""
    return _reduce("mean", x, axis, keepdim, name)


def max(x: Variable, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Variable:
    """The largest element. Each of several equal ones gets the whole gradient."""
    return _reduce("max", x, axis, keepdim, name)


def min(x: Variable, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Variable:
    """The smallest element. Each of several equal ones gets the whole gradient."""
    return _reduce("min", x, axis, keepdim, name)


def argmax(
    x: Variable,
    axis: int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Variable:
    """The position of the first largest element along `axis`, or else in the flattened tensor."""
    attrs = {
        "axis": wide(axis or 0),
        "flatten": axis is None,
        "keepdims": bool(keepdim),
        "dtype": as_dtype(dtype),
    }
    return Call("argmax", name).op("arg_max", {"X": x}, attrs)
