"""The starting values of parameters. Public as `nn.initializer`."""

import abc
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_lite_core.framework.block import Block
from paddle_lite_core.framework.constants import array_attrs, fill_attrs, wide
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable

_Op = tuple[str, dict[str, Any]]


class Initializer(abc.ABC):
    """Adds the op that gives a variable its first value."""

    def __call__(self, param: Variable, block: Block | None = None) -> None:
        op_type, attrs = self._op(param)
        attrs = {"shape": wide(param.shape), "dtype": param.dtype, **attrs}
        (block or param.block).append_op(op_type, {}, {"Out": param}, attrs)

    @abc.abstractmethod
    def _op(self, param: Variable) -> _Op: ...


def _uniform(low: float, high: float) -> _Op:
    return "uniform_random", {"min": float(low), "max": float(high), "seed": 0}


def _normal(mean: float, std: float, op_type: str = "gaussian_random") -> _Op:
    return op_type, {"mean": float(mean), "std": float(std), "seed": 0}


def _fans(param: Variable) -> tuple[int, int]:
    """The inputs to one output, and the outputs from one input."""
    shape = param.shape
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


class Constant(Initializer):
    """Every element is `value`."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _op(self, param: Variable) -> _Op:
        return "fill_constant", fill_attrs(self._value, param.dtype)


class Assign(Initializer):
    """The elements of an array or a list."""

    def __init__(self, value: ArrayLike, name: str | None = None) -> None:
        self._value = np.array(value)

    def _op(self, param: Variable) -> _Op:
        if self._value.size != math.prod(param.shape):
            raise invalid("Assign", f"values of shape {self._value.shape} do not fit {param!r}")
        return "assign_value", array_attrs(self._value.reshape(param.shape), param.dtype)


class Uniform(Initializer):
    """Uniform between `low` and `high`."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if low > high:
            raise invalid("Uniform", f"low ({low}) is above high ({high})")
        self._range = low, high

    def _op(self, param: Variable) -> _Op:
        return _uniform(*self._range)


class Normal(Initializer):
    """Normally distributed."""

    _op_type = "gaussian_random"

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def _op(self, param: Variable) -> _Op:
        return _normal(self._mean, self._std, self._op_type)


class TruncatedNormal(Normal):
    """Normally distributed, within two standard deviations of the mean."""

    _op_type = "truncated_gaussian_random"


class _Scaled(Initializer):
    """Zero on average, with a variance that depends on the parameter's shape."""

    _is_uniform = False

    @abc.abstractmethod
    def _variance(self, fan_in: int, fan_out: int) -> float: ...

    def _op(self, param: Variable) -> _Op:
        variance = self._variance(*(max(fan, 1) for fan in _fans(param)))
        limit = math.sqrt(3 * variance)
        return _uniform(-limit, limit) if self._is_uniform else _normal(0, math.sqrt(variance))


class XavierNormal(_Scaled):
    """Normal, with variance 2 / (fan_in + fan_out)."""

    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, name: str | None = None
    ) -> None:
        self._fan_in, self._fan_out = fan_in, fan_out

    def _variance(self, fan_in: int, fan_out: int) -> float:
        return 2 / ((self._fan_in or fan_in) + (self._fan_out or fan_out))


class XavierUniform(XavierNormal):
    """Uniform, with variance 2 / (fan_in + fan_out)."""

    _is_uniform = True


class KaimingNormal(_Scaled):
    """Normal, with variance gain**2 / fan_in, for the gain that suits `nonlinearity`."""

    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu"
    ) -> None:
        self._fan_in = fan_in
        self._gain = calculate_gain(nonlinearity, negative_slope)

    def _variance(self, fan_in: int, fan_out: int) -> float:
        return self._gain**2 / (self._fan_in or fan_in)


class KaimingUniform(KaimingNormal):
    """Uniform, with variance gain**2 / fan_in, for the gain that suits `nonlinearity`."""

    _is_uniform = True


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The usual scale of weights before an activation. `param` is leaky_relu's slope."""
    slope = 0.01 if param is None else param
    gains = {
        **dict.fromkeys(["linear", "sigmoid", "conv1d", "conv2d", "conv3d"], 1.0),
        "tanh": 5 / 3,
        "relu": math.sqrt(2),
        "leaky_relu": math.sqrt(2 / (1 + slope**2)),
        "selu": 3 / 4,
    }
    if nonlinearity not in gains:
        raise invalid("calculate_gain", f"'{nonlinearity}' is not one of {list(gains)}")
    return gains[nonlinearity]
