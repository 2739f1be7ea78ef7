"""Convolution and pooling over images."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from paddle_lite_core.errors import refuse_options
from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.manipulation import reshape
from paddle_lite_core.tensor.math import scale
from paddle_lite_core.tensor.reduction import axis_list

Pair: TypeAlias = int | Sequence[int]
# "same", "valid", one size, [height, width], [top, bottom, left, right], or a pair for each axis.
Padding: TypeAlias = str | int | Sequence[int] | Sequence[Sequence[int]]


def pair(value: Pair) -> list[int]:
    """A size for the height and one for the width."""
    sizes = axis_list(value)
    if len(sizes) not in (1, 2):
        raise invalid("window", f"expected one size or two, but got {value}")
    return sizes * (2 // len(sizes))


def channel_axis(data_format: str) -> int:
    if data_format not in ("NCHW", "NHWC"):
        raise invalid("window", f"data_format must be 'NCHW' or 'NHWC', not '{data_format}'")
    return data_format.index("C")


def _placement(stride: Pair, padding: Any, data_format: str) -> dict[str, Any]:
    """The attributes that say where the windows lie."""
    channel = channel_axis(data_format)
    algorithm = "EXPLICIT"
    if isinstance(padding, str):
        algorithm, padding = padding.upper(), 0
        if algorithm not in ("SAME", "VALID"):
            raise invalid("window", f"padding '{algorithm}' is neither 'SAME' nor 'VALID'")
    elif isinstance(padding, Sequence) and len(padding) == 4 and isinstance(padding[0], Sequence):
        if any(padding[0]) or any(padding[channel]):
            raise invalid("window", f"padding {padding} pads the batch or the channels")
        padding = [size for axis in (1, 2, 3) if axis != channel for size in padding[axis]]
    sizes = axis_list(padding)
    return {
        "strides": pair(stride),
        "paddings": sizes if len(sizes) == 4 else pair(sizes),
        "padding_algorithm": algorithm,
        "data_format": data_format,
    }


def conv2d(
    x: Variable,
    weight: Variable,
    bias: Variable | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """Convolves images with `weight`, which is [outputs, inputs / groups, height, width]."""
    if x.ndim != 4:
        raise invalid("conv2d", f"{x!r} must have 4 axes, {data_format}")
    channel = channel_axis(data_format)
    op_type = "depthwise_conv2d" if 1 < groups == x.shape[channel] else "conv2d"
    attrs = _placement(stride, padding, data_format)
    attrs |= {"dilations": pair(dilation), "groups": groups}
    call = Call(op_type, name)
    out = call.op(op_type, {"Input": x, "Filter": weight}, attrs, "Output")
    if bias is None:
        return out
    bias = reshape(bias, [bias.shape[0] if axis == channel else 1 for axis in range(4)])
    return call.op("elementwise_add", {"X": out, "Y": bias}, {"axis": -1})


def _pool(x: Variable, kind: str, size: Pair, name: str | None, **attrs: Any) -> Variable:
    usual = {"global_pooling": False, "adaptive": False, "ceil_mode": False, "exclusive": True}
    attrs = {**usual, **attrs, "pooling_type": kind, "ksize": pair(size)}
    return Call("pool2d", name).op("pool2d", {"X": x}, attrs)


def max_pool2d(
    x: Variable,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """The largest element of each window. By default the windows lie side by side."""
    refuse_options("max_pool2d", return_mask=return_mask)
    placement = _placement(stride or kernel_size, padding, data_format)
    return _pool(x, "max", kernel_size, name, ceil_mode=bool(ceil_mode), **placement)


def avg_pool2d(
    x: Variable,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """The average of each window; with `exclusive`, the padding is not counted."""
    attrs = _placement(stride or kernel_size, padding, data_format)
    attrs |= {"ceil_mode": bool(ceil_mode), "exclusive": bool(exclusive)}
    out = _pool(x, "avg", kernel_size, name, **attrs)
    if divisor_override is None:
        return out
    height, width = pair(kernel_size)
    return scale(out, height * width / divisor_override)


def adaptive_avg_pool2d(
    x: Variable,
    output_size: int | Sequence[int | None],
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """Averages each image down to `output_size`, in which None keeps the old size."""
    placement = _placement(1, 0, data_format)
    sizes = output_size if isinstance(output_size, Sequence) else [output_size] * 2
    old = [x.shape[data_format.index(axis)] for axis in "HW"]
    new = [kept if size is None else size for size, kept in zip(sizes, old, strict=True)]
    return _pool(x, "avg", new, name, adaptive=True, **placement)
