"""Layer and batch normalization."""

from collections.abc import Sequence

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.reduction import axis_list

_LAYOUTS = {
    **dict.fromkeys(["NC", "NCL", "NCHW", "NCDHW"], "NCHW"),
    **dict.fromkeys(["NLC", "NHWC", "NDHWC"], "NHWC"),
}


def layer_norm(
    x: Variable,
    normalized_shape: int | Sequence[int],
    weight: Variable | None = None,
    bias: Variable | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Variable:
    """Standardizes over the last axes, of sizes `normalized_shape`; then scales and shifts."""
    sizes = tuple(axis_list(normalized_shape))
    first = x.ndim - len(sizes)
    if first < 0 or x.shape[first:] != sizes:
        raise invalid("layer_norm", f"the shape of {x!r} must end in {list(sizes)}")
    inputs = {"X": x, "Scale": weight, "Bias": bias}
    attrs = {"begin_norm_axis": first, "epsilon": float(epsilon)}
    slots = ("Mean", "Variance", "Y")
    return Call("layer_norm", name).results("layer_norm", inputs, attrs, slots)["Y"]


def batch_norm(
    x: Variable,
    running_mean: Variable,
    running_var: Variable,
    weight: Variable | None = None,
    bias: Variable | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Variable:
    """Standardizes each channel; then scales and shifts.

    In training it uses the batch's statistics, and moves the running ones towards them, unless
    `use_global_stats` is set.
    """
    if data_format not in _LAYOUTS:
        raise invalid("batch_norm", f"data_format '{data_format}' is not one of {list(_LAYOUTS)}")
    inputs = {"X": x, "Scale": weight, "Bias": bias, "Mean": running_mean, "Variance": running_var}
    attrs = {
        "momentum": float(momentum),
        "epsilon": float(epsilon),
        "data_layout": _LAYOUTS[data_format],
        "is_test": not training,
        "use_global_stats": not training if use_global_stats is None else bool(use_global_stats),
        "trainable_statistics": use_global_stats is not None and not use_global_stats,
    }
    slots = ("SavedMean", "SavedVariance", "Y")
    updates = {"MeanOut": running_mean, "VarianceOut": running_var}
    return Call("batch_norm", name).results("batch_norm", inputs, attrs, slots, updates)["Y"]
