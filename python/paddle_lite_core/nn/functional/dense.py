"""Linear maps, embeddings and dropout."""

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.constants import wide
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.creation import ones
from paddle_lite_core.tensor.manipulation import shape
from paddle_lite_core.tensor.math import multiply
from paddle_lite_core.tensor.reduction import Axes, axis_list

_DROPOUT_MODES = {
    "upscale_in_train": "upscale_in_train",
    "downscale_in_infer": "downgrade_in_infer",
}


def linear(
    x: Variable, weight: Variable, bias: Variable | None = None, name: str | None = None
) -> Variable:
    """`x @ weight + bias`."""
    call = Call("linear", name)
    out = call.op("matmul_v2", {"X": x, "Y": weight}, {"trans_x": False, "trans_y": False})
    return out if bias is None else call.op("elementwise_add", {"X": out, "Y": bias}, {"axis": -1})


def padding_row(padding_idx: int | None, rows: int) -> int:
    """The `padding_idx` attribute of a lookup: -1 for none. A negative id counts from the end."""
    if padding_idx is None:
        return -1
    if not -rows <= padding_idx < rows:
        raise invalid("embedding", f"padding_idx {padding_idx} is outside a table of {rows} rows")
    return padding_idx % rows


def embedding(
    x: Variable,
    weight: Variable,
    padding_idx: int | None = None,
    sparse: bool = False,
    name: str | None = None,
) -> Variable:
    """The rows of `weight` for the ids `x`. Row `padding_idx` reads as zeros and never trains.

    With `sparse`, the gradient holds only the rows that were read.
    """
    attrs = {
        "is_sparse": bool(sparse),
        "padding_idx": wide(padding_row(padding_idx, weight.shape[0])),
    }
    return Call("embedding", name).op("lookup_table_v2", {"Ids": x, "W": weight}, attrs)


def dropout(
    x: Variable,
    p: float = 0.5,
    axis: Axes = None,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Variable:
    """Zeroes each element with probability `p`; with `axis`, one draw serves each slice along it.

    "upscale_in_train" divides the others by 1 - p; "downscale_in_infer" multiplies by 1 - p when
    not training.
    """
    if not 0 <= p <= 1:
        raise invalid("dropout", f"p must be between 0 and 1, not {p}")
    if mode not in _DROPOUT_MODES:
        raise invalid("dropout", f"mode must be one of {list(_DROPOUT_MODES)}, not '{mode}'")
    if p == 0:
        return x
    attrs = {
        "dropout_prob": float(p),
        "is_test": not training,
        "dropout_implementation": _DROPOUT_MODES[mode],
    }

    def drop(values: Variable) -> Variable:
        return Call("dropout", name).results("dropout", {"X": values}, attrs, ("Out", "Mask"))[
            "Out"
        ]

    if axis is None:
        return drop(x)
    axes = axis_list(axis)
    if not all(0 <= one < x.ndim for one in axes):
        raise invalid("dropout", f"{x!r} has no axes {axes}")
    sizes = [
        1 if one not in axes else shape(x)[one] if size < 0 else size
        for one, size in enumerate(x.shape)
    ]
    return multiply(x, drop(ones(sizes, x.dtype)))
