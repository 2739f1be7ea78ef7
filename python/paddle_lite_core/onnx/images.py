"""Convolution and pooling. Our images have their channels last, and ONNX's first."""

from typing import Any, NamedTuple

from paddle_lite_core.errors import UnsupportedError
from paddle_lite_core.onnx.writer import Rule, Writer
from paddle_lite_core.primitives import Node

_CHANNELS_FIRST = [0, 3, 1, 2]
_CHANNELS_LAST = [0, 2, 3, 1]


class _Window(NamedTuple):
    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int]  # Before each axis, then after each.
    same: int
    groups: int
    ceil: int
    adaptive: int
    is_max: int
    counts_padding: int

    @staticmethod
    def of(node: Node) -> "_Window":
        numbers = node.settings["window"]
        return _Window(numbers[:2], numbers[2:4], numbers[4:6], numbers[6:10], *numbers[10:])

    def sliding(self) -> dict[str, Any]:
        padding = {"auto_pad": "SAME_UPPER"} if self.same else {"pads": self.pads}
        return {"strides": self.strides, **padding}

    def filtering(self) -> dict[str, Any]:
        return {"group": self.groups, "dilations": [1, 1] if self.same else self.dilations}


def _conv(w: Writer, node: Node) -> str:
    window, (x, filters) = _Window.of(node), node.inputs
    image = w.transpose(w[x], _CHANNELS_FIRST)
    result = w.op("Conv", image, w[filters], **window.sliding(), **window.filtering())
    return w.transpose(result, _CHANNELS_LAST)


def _transposed_conv(w: Writer, node: Node) -> str:
    """The result is made with no padding and with room to spare, and then cut to size."""
    window, (x, filters) = _Window.of(node), node.inputs
    if window.same:
        raise UnsupportedError("SAME padding")
    image = w.transpose(w[x], _CHANNELS_FIRST)
    whole = w.op("ConvTranspose", image, w[filters], strides=window.strides, **window.filtering())
    if max(window.strides) > 1:
        whole = w.op("Pad", whole, w.constant([0] * 6 + [step - 1 for step in window.strides]))
    starts = w.constant(window.pads[:2])
    ends = w.op("Add", starts, w.vector(node.sizes[1:3]))
    return w.transpose(w.op("Slice", whole, starts, ends, w.constant([2, 3])), _CHANNELS_LAST)


def _pool(w: Writer, node: Node) -> str:
    window, [x] = _Window.of(node), node.inputs
    op, image = "MaxPool" if window.is_max else "AveragePool", w.transpose(w[x], _CHANNELS_FIRST)
    if window.adaptive and window.kernel == [1, 1]:
        return w.transpose(w.op(f"Global{op}", image), _CHANNELS_LAST)
    sizes = x.shape[1:3]
    if window.adaptive:
        if any(size < 0 or size % count for size, count in zip(sizes, window.kernel, strict=True)):
            raise UnsupportedError("adaptive windows that are not all alike")
        kernel = [size // count for size, count in zip(sizes, window.kernel, strict=True)]
        return w.transpose(w.op(op, image, kernel_shape=kernel, strides=kernel), _CHANNELS_LAST)
    reaches = zip(window.strides, window.kernel, window.pads[2:], strict=True)
    if window.ceil and any(stride > kernel - after for stride, kernel, after in reaches):
        raise UnsupportedError("ceil_mode with a window that may start outside the image")
    options = window.sliding() | {"kernel_shape": window.kernel, "ceil_mode": window.ceil}
    if not window.is_max and window.counts_padding:
        if window.ceil or window.same or window.pads[:2] != window.pads[2:]:
            raise UnsupportedError("an average that counts uneven padding")
        options["count_include_pad"] = 1
    return w.transpose(w.op(op, image, **options), _CHANNELS_LAST)


RULES: dict[str, Rule] = {"conv": _conv, "conv_back_data": _transposed_conv, "pool": _pool}
