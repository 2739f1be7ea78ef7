"""Losses. `reduction` is "mean", "sum" or "none"."""

from paddle_lite_core.framework.builder import Call, skip_names
from paddle_lite_core.framework.dtypes import is_float
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor import creation, logic, manipulation, math
from paddle_lite_core.tensor import reduction as reduce

_REDUCTIONS = ("mean", "sum", "none")


def _reduce(loss: Variable, reduction: str, name: str | None) -> Variable:
    if reduction not in _REDUCTIONS:
        raise invalid("loss", f"reduction must be one of {_REDUCTIONS}, not {reduction!r}")
    if reduction == "none":
        return loss
    return reduce.sum(loss, name=name) if reduction == "sum" else reduce.mean(loss, name=name)


def _weigh(loss: Variable, weight: Variable | None) -> Variable:
    return loss if weight is None else math.multiply(loss, weight)


def _softmax_loss(
    logits: Variable, label: Variable, soft: bool, ignore_index: int, axis: int, use_softmax: bool
) -> dict[str, Variable]:
    attrs = {
        "soft_label": bool(soft),
        "ignore_index": ignore_index,
        "axis": axis,
        "use_softmax": bool(use_softmax),
        "numeric_stable_mode": True,
    }
    op_type = "softmax_with_cross_entropy"
    inputs = {"Logits": logits, "Label": label}
    return Call(op_type).results(op_type, inputs, attrs, ("Softmax", "Loss"))


def softmax_with_cross_entropy(
    logits: Variable,
    label: Variable,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Variable | tuple[Variable, Variable]:
    """The cross entropy of each row, and with `return_softmax` its probabilities too."""
    if label.ndim == logits.ndim - 1:
        label = manipulation.unsqueeze(label, axis)
    out = _softmax_loss(logits, label, soft_label, ignore_index, axis, True)
    return (out["Loss"], out["Softmax"]) if return_softmax else out["Loss"]


def _along(vector: Variable, axis: int, rank: int) -> Variable:
    """A vector, shaped to broadcast along `axis`."""
    return manipulation.reshape(vector, [-1 if i == axis % rank else 1 for i in range(rank)])


def _distribution(label: Variable, input: Variable, axis: int) -> Variable:
    """Labels as probabilities: class numbers become one-hot rows."""
    if is_float(label.dtype):
        return label
    classes = _along(creation.arange(input.shape[axis], dtype=label.dtype), axis, input.ndim)
    return creation.cast(logic.equal(label, classes), input.dtype)


def cross_entropy(
    input: Variable,
    label: Variable,
    weight: Variable | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Variable:
    """The cross entropy between softmax(`input`), or `input` itself, and `label`.

    `label` holds class numbers, or with `soft_label` probabilities. `weight` has one value for each
    class, and the mean then divides by the rows' weights. Rows labelled `ignore_index` cost
    nothing; as in Paddle, an unweighted mean still counts them if `ignore_index` is negative.
    """
    if soft_label and ignore_index != -100:
        raise invalid("cross_entropy", "ignore_index cannot be used with soft_label")
    if label.ndim not in (input.ndim, input.ndim - 1):
        raise invalid("cross_entropy", f"{label!r} does not fit {input!r}")
    if weight is not None and weight.shape != (input.shape[axis],):
        raise invalid("cross_entropy", f"{weight!r} needs one value for each class of {input!r}")
    lacks_axis = label.ndim < input.ndim
    if lacks_axis:
        label = manipulation.unsqueeze(label, axis)
    if label_smoothing > 0:
        label = _distribution(label, input, axis)
        label = math.scale(label, 1 - label_smoothing, label_smoothing / input.shape[axis])
        soft_label = True
    loss = _softmax_loss(input, label, soft_label, ignore_index, axis, use_softmax)["Loss"]

    shares = None
    if weight is not None:
        weights = math.multiply(_distribution(label, input, axis), _along(weight, axis, input.ndim))
        shares = reduce.sum(weights, axis, keepdim=True)
        if ignore_index >= 0:
            shares = math.multiply(shares, creation.cast(label != ignore_index, loss.dtype))
        loss = math.multiply(loss, shares)
    if reduction == "none" and lacks_axis:
        return manipulation.squeeze(loss, axis)
    if reduction != "mean" or (shares is None and ignore_index < 0):
        return _reduce(loss, reduction, name)
    total = reduce.sum(loss, name=name)
    count = reduce.sum(
        creation.cast(label != ignore_index, loss.dtype) if shares is None else shares
    )
    return total / (count + logic.equal(count, creation.zeros([], count.dtype)))


def log_loss(
    input: Variable, label: Variable, epsilon: float = 1e-4, name: str | None = None
) -> Variable:
    """The binary cross entropy of each probability, with `epsilon` added inside each logarithm."""
    inputs = {"Predicted": input, "Labels": label}
    return Call("log_loss", name).op("log_loss", inputs, {"epsilon": float(epsilon)}, "Loss")


def binary_cross_entropy(
    input: Variable,
    label: Variable,
    weight: Variable | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Variable:
    """The cross entropy between probabilities and labels in [0, 1]."""
    is_last = weight is None and reduction == "none"
    call = Call("binary_cross_entropy", name if is_last else None)
    loss = call.op("bce_loss", {"X": input, "Label": label})
    return _reduce(_weigh(loss, weight), reduction, name)


def binary_cross_entropy_with_logits(
    logit: Variable,
    label: Variable,
    weight: Variable | None = None,
    reduction: str = "mean",
    pos_weight: Variable | None = None,
    name: str | None = None,
) -> Variable:
    """`binary_cross_entropy` of sigmoid(`logit`). `pos_weight` weighs the positive labels."""
    skip_names("fill_constant", "fill_constant")
    op_type = "sigmoid_cross_entropy_with_logits"
    is_last = weight is None and pos_weight is None and reduction == "none"
    attrs = {"ignore_index": -100, "normalize": False}

    def against(target: Variable) -> Variable:
        call = Call(op_type, name if is_last else None)
        return call.op(op_type, {"X": logit, "Label": target}, attrs)

    loss = against(label)
    if pos_weight is not None:
        loss = loss + label * (pos_weight - 1) * against(creation.ones_like(label))
    return _reduce(_weigh(loss, weight), reduction, name)


def square_error_cost(input: Variable, label: Variable) -> Variable:
    """The squared difference of each element."""
    call = Call("square_error_cost")
    difference = call.op("elementwise_sub", {"X": input, "Y": label}, {"axis": -1})
    return call.op("square", {"X": difference})


def mse_loss(
    input: Variable, label: Variable, reduction: str = "mean", name: str | None = None
) -> Variable:
    """The squared difference."""
    loss = math.square(math.subtract(input, label), name if reduction == "none" else None)
    return _reduce(loss, reduction, name)


def l1_loss(
    input: Variable, label: Variable, reduction: str = "mean", name: str | None = None
) -> Variable:
    """The absolute difference."""
    return _reduce(math.abs(math.subtract(input, label)), reduction, name)
