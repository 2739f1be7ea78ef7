"""Primitives that make or rearrange elements."""

import numpy as np

from paddle_lite_core.onnx.writer import TO_THE_END, Rule, Writer, type_code
from paddle_lite_core.primitives import Node, Size


def _constant(w: Writer, node: Node) -> str:
    [value] = node.outputs
    type_code(value.dtype)
    elements = np.frombuffer(bytes(node.settings["data"]), value.dtype)
    return w.constant(elements.reshape(value.shape), value.dtype)


def _sizes(w: Writer, node: Node) -> str:
    sizes = w.vector(node.sizes)
    return w.op("ReduceProd", sizes, keepdims=0) if node.settings.get("product") else sizes


def _split(w: Writer, node: Node) -> list[str]:
    [x], axis = node.inputs, node.settings["axis"]
    if node.settings.get("even"):
        return w.results(len(node.outputs), "Split", w[x], axis=axis)
    extents = [value.shape[axis] for value in node.outputs]
    if min(extents) >= 0:
        sizes = w.constant(extents)
    else:
        sizes = w.vector(node.sizes)
        given = w.op("ReduceSum", w.op("Max", sizes, w.constant(0)))
        rest = w.op("Sub", w.size(Size(axis, x, False)), given)
        sizes = w.op("Where", w.op("Less", sizes, w.constant(0)), rest, sizes)
    return w.results(len(node.outputs), "Split", w[x], sizes, axis=axis)


def _slice(w: Writer, node: Node) -> str:
    starts, ends = node.sizes[::2], node.sizes[1::2]
    whole = Size(0, None, False), Size(TO_THE_END, None, False)
    axes = [axis for axis, bounds in enumerate(zip(starts, ends, strict=True)) if bounds != whole]
    if not axes:
        return w[node.inputs[0]]
    bounds = (w.vector([sizes[axis] for axis in axes]) for sizes in (starts, ends))
    return w.op("Slice", w[node.inputs[0]], *bounds, w.constant(axes))


def _unslice(w: Writer, node: Node) -> str:
    [x] = node.inputs
    rank, zero = len(x.shape), w.constant(0)
    starts, whole = w.vector(node.sizes[: 2 * rank : 2]), w.vector(node.sizes[2 * rank :])
    starts = w.op("Where", w.op("Less", starts, zero), w.op("Add", starts, whole), starts)
    before = w.op("Min", w.op("Max", starts, zero), whole)
    after = w.op("Sub", w.op("Sub", whole, before), w.op("Shape", w[x]))
    return w.op("Pad", w[x], w.op("Concat", before, after, axis=0))


RULES: dict[str, Rule] = {
    "broadcast": lambda w, node: w.op("Expand", w[node.inputs[0]], w.vector(node.sizes)),
    "concat": lambda w, node: w.op(
        "Concat", *(w[x] for x in node.inputs), axis=node.settings["axis"]
    ),
    "constant": _constant,
    "copy": lambda w, node: w[node.inputs[0]],
    "identity": lambda w, node: w[node.inputs[0]],
    "iota": lambda w, node: w.positions(w.size(node.sizes[0])),
    "reshape": lambda w, node: w.reshape(w[node.inputs[0]], node.sizes),
    "sizes": _sizes,
    "slice": _slice,
    "split": _split,
    "transpose": lambda w, node: w.transpose(w[node.inputs[0]], node.settings["order"]),
    "unslice": _unslice,
}
