"""The attributes with which Paddle's ops spell constant values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddle_lite_core.framework.dtypes import DType, is_float

_VALUE_LISTS = {
    DType.bool: ("bool_values", np.int32),
    DType.int32: ("int32_values", np.int32),
    DType.int64: ("int64_values", np.int64),
    DType.float32: ("fp32_values", np.float32),
    DType.float64: ("fp64_values", np.float64),
}


def wide(value: Any) -> NDArray[np.int64]:
    """A number or a list of them, as an attribute of 64 bits."""
    return np.array(value, np.int64)


def fill_attrs(value: Any, dtype: DType) -> dict[str, Any]:
    """For `fill_constant`. The text keeps the digits that a 32-bit float would lose."""
    exact = float(value) if is_float(dtype) else int(bool(value) if dtype is DType.bool else value)
    return {"dtype": dtype, "value": float(exact), "str_value": str(exact), "force_cpu": False}


def array_attrs(array: NDArray[Any], dtype: DType) -> dict[str, Any]:
    """For `assign_value`."""
    if dtype not in _VALUE_LISTS:
        raise TypeError(f"a constant cannot be of type {dtype.name}")
    key, stored = _VALUE_LISTS[dtype]
    values = array.astype(dtype.name).astype(stored).ravel()
    return {"dtype": dtype, "shape": list(array.shape), key: values}
