"""Primitives that compute: elementwise functions, products, reductions and norms."""

import math

from paddle_lite_core.errors import UnsupportedError
from paddle_lite_core.onnx.writer import Rule, Writer
from paddle_lite_core.primitives import Node

_SAME = """add sub mul div pow max min neg abs sign floor sqrt exp log tanh sigmoid erf sin cos
equal less"""
_FUNCTIONS = {name: name.title() for name in _SAME.split()} | {"less_equal": "LessOrEqual"}


def _map(w: Writer, node: Node) -> str:
    """Before the passes, a map is one instruction."""
    name, dtype = node.settings["applies"], node.inputs[-1].dtype
    operands = [w[value] for value in node.inputs]
    a, b = operands[0], operands[-1]
    is_real = dtype.startswith("float")

    def number(value: float) -> str:
        return w.constant(value, dtype)

    def rest() -> str:
        if is_real:
            return w.op("Sub", a, w.op("Mul", w.op("Floor", w.op("Div", a, b)), b))
        return w.op("Mod", a, b)

    if name in _FUNCTIONS:
        return w.op(_FUNCTIONS[name], *operands)
    match name:
        case "cast":
            return w.cast(a, node.outputs[0].dtype)
        case "select" if dtype == "bool":  # ONNX Runtime selects no bools.
            return w.op("Or", w.op("And", a, operands[1]), w.op("And", w.op("Not", a), b))
        case "select":
            return w.op("Where", *operands)
        case "and" | "or" | "xor" | "not":
            return w.op(name.title(), *(w.cast(operand, "bool") for operand in operands))
        case "not_equal":
            return w.op("Not", w.op("Equal", a, b))
        case "relu":
            return w.op("Relu", a) if is_real else w.op("Max", a, number(0))
        case "gate":
            return w.op("Where", w.op("Greater", b, number(0)), a, number(0))
        case "mod":
            return rest()
        case "floor_div" if is_real:
            return w.op("Floor", w.op("Div", a, b))
        case "floor_div":
            return w.op("Div", w.op("Sub", a, rest()), b)
        case "log1p":
            return w.op("Log", w.op("Add", a, number(1)))
        case "expm1":
            return w.op("Sub", w.op("Exp", a), number(1))
        case "gelu":  # In the form that runtimes know, and fuse.
            error = w.op("Erf", w.op("Div", a, number(math.sqrt(2))))
            return w.op("Mul", w.op("Mul", a, w.op("Add", error, number(1))), number(0.5))
    raise UnsupportedError(f"the function {name}")


def _matmul(w: Writer, node: Node) -> str:
    factors = []
    for value, flag in zip(node.inputs, ("transpose_a", "transpose_b"), strict=True):
        *leading, rows, columns = range(len(value.shape))
        swapped = node.settings.get(flag)
        factors.append(w.transpose(w[value], [*leading, columns, rows]) if swapped else w[value])
    return w.op("MatMul", *factors)


def _reduce(w: Writer, node: Node) -> str:
    [x], kind = node.inputs, node.settings["kind"]
    axes = [axis for axis, size in enumerate(node.outputs[0].shape) if size == 1 != x.shape[axis]]
    if not axes:
        return w[x]
    if kind == 0:
        return w.op("ReduceSum", w[x], w.constant(axes))
    return w.op("ReduceMax" if kind == 1 else "ReduceMin", w[x], axes=axes)


def _layer_norm(w: Writer, node: Node) -> list[str]:
    x, scale, bias = (w[value] for value in node.inputs)
    y = w.op("LayerNormalization", x, scale, bias, epsilon=float(node.settings["epsilon"]))
    deviation = w.op("Sub", x, w.op("ReduceMean", x, axes=[-1]))
    statistics = (
        w.op("ReduceMean", of, axes=[-1]) for of in (x, w.op("Mul", deviation, deviation))
    )
    shape = w.constant([-1]) if len(node.outputs[1].shape) == 1 else w.op("Shape", x, end=-1)
    return [y, *(w.op("Reshape", statistic, shape) for statistic in statistics)]


RULES: dict[str, Rule] = {
    "arg_max": lambda w, node: w.op("ArgMax", w[node.inputs[0]], axis=-1, keepdims=0),
    "layer_norm": _layer_norm,
    "map": _map,
    "matmul": _matmul,
    "reduce": _reduce,
    "softmax": lambda w, node: w.op(
        "LogSoftmax" if node.settings.get("log") else "Softmax", w[node.inputs[0]], axis=-1
    ),
}
