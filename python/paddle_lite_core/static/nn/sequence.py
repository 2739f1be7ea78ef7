"""Functions of variable-length sequences: variables with one level of LoD."""

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.variable import Variable


def sequence_pool(
    input: Variable, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Variable:
    """One row for each sequence, and `pad_value` for an empty one.

    `pool_type` is "sum", "average", "sqrt" (the sum over the root of the length), "max", "first"
    or "last".
    """
    attrs = {"pooltype": pool_type.upper(), "is_test": bool(is_test), "pad_value": float(pad_value)}
    call = Call("sequence_pool")
    return call.results("sequence_pool", {"X": input}, attrs, ("Out", "MaxIndex"))["Out"]


def sequence_first_step(input: Variable) -> Variable:
    """The first row of each sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: Variable) -> Variable:
    """The last row of each sequence."""
    return sequence_pool(input, "last")
