"""Comparisons, boolean operations and selection."""

from typing import Protocol

import numpy as np

from paddle_lite_core.framework.builder import Call, emit
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.creation import cast, full, zeros_like
from paddle_lite_core.tensor.math import Binary, add


class Logical(Protocol):
    def __call__(
        self, x: Variable, y: Variable, out: Variable | None = None, name: str | None = None
    ) -> Variable: ...


def _comparison(op_type: str, symbol: str) -> Binary:
    def function(x: Variable, y: Variable, name: str | None = None) -> Variable:
        return Call(op_type, name).op(op_type, {"X": x, "Y": y}, {"axis": -1})

    function.__name__, function.__doc__ = op_type, f"x {symbol} y. The shapes are broadcast."
    return function


def _apply(
    op_type: str, inputs: dict[str, Variable], out: Variable | None, name: str | None
) -> Variable:
    call = Call(op_type, name)
    return emit(op_type, inputs, None, call.next_name() if out is None else out.name)


def _logical(word: str) -> Logical:
    def function(
        x: Variable, y: Variable, out: Variable | None = None, name: str | None = None
    ) -> Variable:
        return _apply(f"logical_{word}", {"X": x, "Y": y}, out, name)

    function.__name__, function.__doc__ = f"logical_{word}", f"x {word} y, for each element."
    return function


equal = _comparison("equal", "==")
not_equal = _comparison("not_equal", "!=")
less_than = _comparison("less_than", "<")
less_equal = _comparison("less_equal", "<=")
greater_than = _comparison("greater_than", ">")
greater_equal = _comparison("greater_equal", ">=")

logical_and = _logical("and")
logical_or = _logical("or")
logical_xor = _logical("xor")


def logical_not(x: Variable, out: Variable | None = None, name: str | None = None) -> Variable:
    """not x, for each element."""
    return _apply("logical_not", {"X": x}, out, name)


def where(
    condition: Variable, x: Variable | float, y: Variable | float, name: str | None = None
) -> Variable:
    """x where the condition holds, and y elsewhere. The three shapes are broadcast."""
    dtypes = [value.dtype for value in (x, y) if isinstance(value, Variable)]
    dtype = dtypes[0] if dtypes else np.result_type(x, y)
    x = x if isinstance(x, Variable) else full([1], x, dtype)
    y = y if isinstance(y, Variable) else full([1], y, dtype)
    if not condition.shape == x.shape == y.shape:
        # Paddle's op does not broadcast, so adding zeros does it.
        zero = add(add(zeros_like(x), zeros_like(y)), cast(zeros_like(condition), dtype))
        x, y = add(x, zero), add(y, zero)
        condition = cast(add(cast(condition, dtype), zero), "bool")
    return Call("where", name).op("where", {"Condition": condition, "X": x, "Y": y})
