"""Gradients."""

from collections.abc import Iterable, Sequence

from paddle_lite_core import _core
from paddle_lite_core.errors import refuse_options
from paddle_lite_core.framework.source import caller
from paddle_lite_core.framework.variable import Variable, names_of

Variables = Iterable[Variable | str]


def gradients(
    targets: Variable | Sequence[Variable],
    inputs: Variable | Sequence[Variable],
    target_gradients: Variable | Sequence[Variable | None] | None = None,
    no_grad_set: Variables | None = None,
) -> list[Variable | None]:
    """The gradient of the sum of `targets` for each of `inputs`; None where none arrives.

    `target_gradients` weighs the targets' elements. Variables in `no_grad_set` are constants.
    """
    targets = [targets] if isinstance(targets, Variable) else targets
    if isinstance(target_gradients, Variable):
        target_gradients = [target_gradients]
    weights = ["" if weight is None else weight.name for weight in target_gradients or []]
    block = targets[0].block.program.current_block()
    options = _core.GradientOptions(weights, names_of(no_grad_set), block.idx, caller())
    names = _core.append_gradients(block.program.desc, names_of(targets), names_of(inputs), options)
    return [block.var(name) if name else None for name in names]


def append_backward(
    loss: Variable,
    parameter_list: Variables | None = None,
    no_grad_set: Variables | None = None,
    callbacks: object = None,
    checkpoints: object = None,
) -> list[tuple[Variable, Variable]]:
    """Adds the gradients of a one-element loss, and returns (parameter, gradient) pairs.

    They are for `parameter_list`, by default every trainable parameter that the loss depends on.
    An input with `stop_gradient = False` gets its `name@GRAD` too.
    """
    refuse_options("append_backward", callbacks=callbacks, checkpoints=checkpoints)
    if not isinstance(loss, Variable):
        raise TypeError(f"the loss must be a Variable, not {type(loss).__name__}")
    desc, block = loss.block.program.desc, loss.block.program.current_block()
    constants = names_of(no_grad_set)
    parameters = None if parameter_list is None else names_of(parameter_list)
    options = _core.GradientOptions([], constants, block.idx, caller())
    pairs = _core.append_backward(desc, loss.name, parameters, options)
    fed = [var.name for var in desc.vars(0) if var.check_feed and not var.stop_gradient]
    if fed := [name for name in fed if name not in (parameters or [])]:
        _core.append_gradients(desc, [loss.name], fed, options)
    return [(block.var(pair.parameter), block.var(pair.gradient)) for pair in pairs]
