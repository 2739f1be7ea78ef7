"""Primitives that work by position: lookups, gathers, sorting and sequences."""

import numpy as np

from paddle_lite_core.errors import UnsupportedError
from paddle_lite_core.onnx.writer import TO_THE_END, Rule, Writer
from paddle_lite_core.primitives import Node, Size

_SUM, _AVERAGE, _SQRT, _MAX, _MIN, _FIRST, _LAST = range(7)  # PoolKind


def _admitted(w: Writer, table: str) -> tuple[list[int], str]:
    """Its ids; and their rows, after one of zeros for all other ids."""
    ids = np.array(w.scope.ids_of(table))
    rows = np.pad(w.scope.rows_of(table, ids), [(1, 0), (0, 0)])
    return ids.tolist(), w.constant(rows, "float32")


def _lookup(w: Writer, node: Node) -> str:
    table, ids = node.inputs
    places, rows = w.index(ids), w[table]
    if table.is_table:
        keys, rows = w.once(table.id, lambda: _admitted(w, w[table]))
        # A runtime may refuse an empty list.
        numbers = {"keys_int64s": keys or [0], "values_int64s": range(bool(keys), len(keys) + 1)}
        places = w.op("LabelEncoder", places, domain="ai.onnx.ml", default_int64=0, **numbers)
    if not node.settings["padded"][0]:
        return w.op("Gather", rows, places)
    is_padding = w.op("Equal", w.index(ids), w.constant(node.settings["padding"][0]))
    found = w.op("Gather", rows, w.op("Where", is_padding, w.constant(0), places))
    return w.op("Where", w.unsqueeze(is_padding, -1), w.constant(0, table.dtype), found)


def _gather(w: Writer, node: Node) -> str:
    op = "GatherElements" if node.settings.get("along") else "Gather"
    return w.op(op, w[node.inputs[0]], w[node.inputs[1]], axis=node.settings.get("axis", 0))


def _pick(w: Writer, node: Node) -> str:
    x, labels = node.inputs
    shape = w.op("Concat", w.op("Shape", w[x], end=-1), w.constant([1]), axis=0)
    places = w.op("Reshape", w.index(labels), shape, allowzero=1)
    ignored = w.op("Equal", places, w.constant(node.settings.get("ignore", 0)))
    picked = w.op("GatherElements", w[x], w.op("Where", ignored, w.constant(0), places), axis=-1)
    return w.op("Where", ignored, w.constant(0, x.dtype), picked)


def _arg_sort(w: Writer, node: Node) -> str:
    largest = node.settings.get("descending", 0)
    return w.results(2, "TopK", w[node.inputs[0]], w.size(node.sizes[0]), largest=largest)[1]


def _scan(w: Writer, node: Node) -> str:
    if node.settings.get("kind"):
        raise UnsupportedError("running products")
    reverse = node.settings.get("reverse", 0)
    return w.op("CumSum", w[node.inputs[0]], w.constant(-1), reverse=reverse)


def _sequence_pool(w: Writer, node: Node) -> str:
    (x, offsets), kind = node.inputs, node.settings.get("kind", _SUM)
    if kind in (_MAX, _MIN):
        raise UnsupportedError("a sequence's maximum or minimum")
    one, others = w.constant([1]), range(1, len(x.shape))
    starts = w.op("Slice", w[offsets], w.constant([0]), w.constant([-1]))
    ends = w.op("Slice", w[offsets], one, w.constant([TO_THE_END]))
    lengths = w.unsqueeze(w.op("Sub", ends, starts), *others)
    if kind in (_FIRST, _LAST):
        # An empty sequence may point at one more row.
        extended = w.op("Pad", w[x], w.constant([0] * len(x.shape) + [1] + [0] * len(others)))
        pooled = w.op("Gather", extended, starts if kind == _FIRST else w.op("Sub", ends, one))
    else:
        # A row's sequence is the number of those that end at it, or before.
        rows = w.size(Size(0, x, False))
        marks = w.op("Expand", w.constant(0), w.op("Add", rows, one))
        ones = w.op("Expand", one, w.op("Shape", ends))
        marks = w.op("ScatterElements", marks, ends, ones, reduction="add")
        owners = w.op("Slice", w.op("CumSum", marks, w.constant(0)), w.constant([0]), rows)
        shape = w.op("Concat", w.op("Shape", ends), w.op("Shape", w[x], start=1), axis=0)
        zeros = w.op("Expand", w.constant(0, x.dtype), shape)
        places = w.op("Expand", w.unsqueeze(owners, *others), w.op("Shape", w[x]))
        pooled = w.op("ScatterElements", zeros, places, w[x], reduction="add")
        counts = w.cast(w.op("Max", lengths, one), x.dtype)
        if kind != _SUM:
            pooled = w.op("Div", pooled, counts if kind == _AVERAGE else w.op("Sqrt", counts))
    padding = w.constant(node.settings.get("padding", 0), x.dtype)
    return w.op("Where", w.op("Less", lengths, one), padding, pooled)


RULES: dict[str, Rule] = {
    "arg_sort": _arg_sort,
    "gather": _gather,
    "lookup": _lookup,
    "pick": _pick,
    "scan": _scan,
    "sequence_pool": _sequence_pool,
}
