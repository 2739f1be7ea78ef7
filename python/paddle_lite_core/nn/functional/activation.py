"""Activations."""

from paddle_lite_core.framework.builder import Call, simple
from paddle_lite_core.framework.dtypes import DTypeLike, as_dtype
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.math import unary

relu = unary("relu", "max(x, 0).")
sigmoid = unary("sigmoid", "1 / (1 + exp(-x)).")


def gelu(x: Variable, approximate: bool = False, name: str | None = None) -> Variable:
    """x times the normal distribution function of x, or the approximation of that by tanh."""
    return simple("gelu", x, name, approximate=bool(approximate))


def leaky_relu(x: Variable, negative_slope: float = 0.01, name: str | None = None) -> Variable:
    """x where it is positive, and `negative_slope * x` elsewhere."""
    return simple("leaky_relu", x, name, alpha=float(negative_slope))


def _normalize(
    op_type: str, x: Variable, axis: int, dtype: DTypeLike | None, name: str | None
) -> Variable:
    call = Call(op_type, name)
    if dtype is not None:
        x = call.op("cast", {"X": x}, {"in_dtype": x.dtype, "out_dtype": as_dtype(dtype)})
    return call.op(op_type, {"X": x}, {"axis": axis})


def softmax(
    x: Variable, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Variable:
    """exp(x), scaled to sum to 1 along `axis`. With `dtype`, x is converted first."""
    return _normalize("softmax", x, axis, dtype, name)


def log_softmax(
    x: Variable, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None
) -> Variable:
    """The logarithm of `softmax`."""
    return _normalize("log_softmax", x, axis, dtype, name)
