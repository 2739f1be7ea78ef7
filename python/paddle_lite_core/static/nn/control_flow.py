"""Branches and loops inside a program. Gradients flow through both."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paddle_lite_core._core import VarKind
from paddle_lite_core.framework import unique_name
from paddle_lite_core.framework.block import Block
from paddle_lite_core.framework.builder import current_block, emit
from paddle_lite_core.framework.dtypes import DType
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.tensor.creation import assign, cast, full
from paddle_lite_core.tensor.logic import logical_not


def map_nest(function: Callable[..., Any], owner: str, first: Any, *others: Any) -> Any:
    """Applies `function` to the matching leaves of nested lists, tuples and dicts."""
    nests = first, *others
    if isinstance(first, dict) and all(isinstance(n, dict) and set(n) == set(first) for n in nests):
        return {key: map_nest(function, owner, *(n[key] for n in nests)) for key in first}
    if all(isinstance(n, list | tuple) and len(n) == len(first) for n in nests):
        items = [map_nest(function, owner, *group) for group in zip(*nests, strict=True)]
        return first._make(items) if hasattr(first, "_make") else type(first)(items)
    if any(isinstance(nest, dict | list | tuple) for nest in nests):
        raise invalid(owner, f"these must have the same structure: {nests}")
    return function(*nests)


def _check_condition(owner: str, condition: object) -> None:
    if not isinstance(condition, Variable):
        raise TypeError(f"the condition of {owner} must be a Variable, not {condition!r}")
    if condition.dtype is not DType.bool or abs(math.prod(condition.shape)) != 1:
        raise invalid(owner, f"the condition must be one bool, but it is {condition!r}")


def _outer_names(block: Block) -> tuple[list[str], list[str]]:
    """The variables of enclosing blocks that `block` reads, and those that it writes."""
    own, ops = block.vars, block.ops
    reads = {name for op in ops for name in op.input_arg_names if name not in own}
    writes = {name for op in ops for name in op.output_arg_names if name not in own}
    return sorted(reads), sorted(writes)


def _like(block: Block, model: Variable, name: str | None = None) -> Variable:
    return block.create_var(name, model.shape, model.dtype, model.lod_level)


@contextlib.contextmanager
def only_if(condition: Variable) -> Iterator[None]:
    """The ops that are added inside run only if `condition` holds."""
    outer = current_block()
    with outer.program.sub_block() as block:
        yield
    reads, writes = _outer_names(block)
    outer.append_op(
        "conditional_block",
        {"Cond": condition, "Input": reads},
        {"Out": writes, "Scope": outer.create_var(type=VarKind.STEP_SCOPES)},
        {"sub_block": block, "is_scalar_condition": True},
    )


def _branch(condition: Variable, function: Callable[[], Any]) -> Any:
    """Adds a block that runs if `condition` holds. Returns its results, as outer variables."""
    outer = current_block()

    def export(value: Any) -> Any:
        return assign(value, _like(outer, value)) if isinstance(value, Variable) else value

    with only_if(condition):
        return map_nest(export, "cond", function())


def _as_variable(value: Any, other: Any) -> Variable:
    """A number as a constant, of the type of `other` if that is a variable."""
    if isinstance(value, Variable):
        return value
    if isinstance(other, Variable):
        return full([1] * other.ndim, value, other.dtype)
    kind = type(value + other) if not isinstance(value, bool) else bool
    return full([], value, {bool: "bool", int: "int64"}.get(kind, "float64"))


def cond(
    pred: Variable,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
    return_names: object = None,
) -> Any:
    """The result of `true_fn()` if `pred` holds when the program runs, or else of `false_fn()`.

    Only that branch is computed. Both return the same nest of variables, or both nothing.
    """
    _check_condition("cond", pred)
    if_true = None if true_fn is None else _branch(pred, true_fn)
    if_false = None if false_fn is None else _branch(logical_not(pred), false_fn)
    if if_true is None and if_false is None:
        return None
    mask = cast(pred, "int32")

    def select(when_false: Any, when_true: Any) -> Variable | None:
        if when_false is None and when_true is None:
            return None
        if when_false is None or when_true is None:
            raise invalid("cond", "one branch returns None where the other returns a value")
        choices = [_as_variable(when_false, when_true), _as_variable(when_true, when_false)]
        out = mask.block.program.anonymous_name()
        return emit("select_input", {"X": choices, "Mask": mask}, None, out)

    return map_nest(select, "cond", if_false, if_true)


def case(
    pred_fn_pairs: Sequence[tuple[Variable, Callable[[], Any]]],
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """The result of the first function whose condition holds; else of `default`, or of the last."""
    if not pred_fn_pairs:
        raise invalid("case", "there must be at least one pair of a condition and a function")
    pairs = list(pred_fn_pairs)
    rest = default or pairs.pop()[1]
    for pred, function in reversed(pairs):
        rest = functools.partial(cond, pred, function, rest)
    return rest()


def switch_case(
    branch_index: Variable,
    branch_fns: Mapping[int, Callable[[], Any]] | Sequence[Any],
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """The result of the function with that index; else of `default`, or of the highest one.

    `branch_fns` is a dict, a list of (index, function), or a list of functions.
    """
    items: list[Any] = (
        list(branch_fns.items()) if isinstance(branch_fns, Mapping) else list(branch_fns)
    )
    branches = dict(enumerate(items) if all(map(callable, items)) else items)
    if len(branches) != len(items):
        raise invalid("switch_case", "two branches have the same index")
    return case([(branch_index == index, branches[index]) for index in sorted(branches)], default)


def while_loop(
    cond: Callable[..., Variable],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    Returns their last values. As in Paddle the variables themselves are overwritten, except that
    inputs and parameters are copied first.
    """
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise invalid("while_loop", "loop_vars must be a list or tuple that is not empty")
    outer = current_block()
    carried: set[str] = set()

    def copy(value: Variable) -> Variable:
        return emit("assign", {"X": value}, None, unique_name.generate("loop_copy"))

    def carry(value: Any) -> Variable:
        if not isinstance(value, Variable):
            raise TypeError(f"loop_vars must hold Variables, not {value!r}")
        if value.is_data or value.is_parameter or value.name in carried:
            value = copy(value)
        carried.add(value.name)
        return value  # type: ignore[no-any-return]

    def detach(old: Variable, new: Any) -> Variable:
        """The next value, safe from the assignments to the other loop variables."""
        value = _as_variable(new, old)
        return copy(value) if value.name in carried and value.name != old.name else value

    def store(new: Variable, old: Variable) -> None:
        if new is not old or old.type != VarKind.LOD_TENSOR_ARRAY:  # An array is written in place.
            assign(new, old)

    state = map_nest(carry, "while_loop", loop_vars)
    condition = cond(*state)
    _check_condition("while_loop", condition)
    with outer.program.sub_block() as block:
        results = body(*state)
        results = results if isinstance(results, list | tuple) else [results]
        results = map_nest(detach, "while_loop", state, results)
        proceed = cond(*results)
        if proceed.name in carried:
            proceed = copy(proceed)
        map_nest(store, "while_loop", results, state)
        assign(proceed, condition)
    reads, writes = _outer_names(block)
    outer.append_op(
        "while",
        {"X": sorted({*reads, *carried}), "Condition": condition},
        {"Out": writes, "StepScopes": outer.create_var(type=VarKind.STEP_SCOPES)},
        {"sub_block": block, "is_test": bool(is_test)},
    )
    return state
