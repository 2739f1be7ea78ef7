"""What all optimizers share. The update ops themselves are built in C++."""

import functools
import numbers
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from paddle_lite_core import _core
from paddle_lite_core.errors import UnsupportedError, refuse_options
from paddle_lite_core.framework import unique_name
from paddle_lite_core.framework.block import Operator
from paddle_lite_core.framework.program import (
    Program,
    default_main_program,
    default_startup_program,
)
from paddle_lite_core.framework.scope import Scope
from paddle_lite_core.framework.source import caller, invalid
from paddle_lite_core.framework.variable import Parameter, Variable, names_of
from paddle_lite_core.namespaces import Partial
from paddle_lite_core.optimizer.lr import LRScheduler
from paddle_lite_core.regularizer import L1Decay, L2Decay, WeightDecayRegularizer
from paddle_lite_core.static.backward import Variables, append_backward

Rule: TypeAlias = (
    _core.Sgd
    | _core.Momentum
    | _core.Adagrad
    | _core.Adam
    | _core.AdamW
    | _core.Adamax
    | _core.Lamb
    | _core.RmsProp
    | _core.Adadelta
)
Rate: TypeAlias = float | LRScheduler | Variable
Decay: TypeAlias = float | WeightDecayRegularizer | None
Pairs: TypeAlias = Sequence[tuple[Variable, Variable]]
Clip: TypeAlias = Callable[[Pairs], Pairs] | None
Options: TypeAlias = Mapping[str, Any]
Groups: TypeAlias = Variables | Iterable[Options] | None


class Optimizer(Partial):
    """Updates `parameters`, by default every trainable one, at each run of the program.

    Gradients pass through `grad_clip`, and then get `weight_decay`, unless their parameter has a
    regularizer of its own. `parameters` may be groups: dicts of `params`, a `learning_rate` that
    multiplies the optimizer's, and options that replace the optimizer's. Parameters are float32 or
    float64, so `multi_precision` changes nothing.
    """

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Groups = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
        **rule_options: Any,
    ) -> None:
        if not isinstance(learning_rate, float | numbers.Real | LRScheduler | Variable):
            raise TypeError(
                f"learning_rate must be a float, an LRScheduler or a Variable: {learning_rate!r}"
            )
        if isinstance(parameters, Variable | Mapping):
            raise TypeError("parameters must be a list, of parameters or of groups")
        self._learning_rate: Rate = learning_rate
        self._sets_rate = isinstance(learning_rate, LRScheduler)
        self._rate_names: weakref.WeakKeyDictionary[Program, str] = weakref.WeakKeyDictionary()
        self._options = {"weight_decay": weight_decay, "grad_clip": grad_clip, **rule_options}
        self._check(self._options)
        self._group_of: dict[str, Options] = {}
        self._parameters: list[str] | None = None if parameters is None else []
        for item in parameters or []:
            names = self._add_group(item) if isinstance(item, Mapping) else names_of(item)
            assert self._parameters is not None
            self._parameters += names

    def _rule(self, parameter: Variable, options: Options) -> Rule:
        raise UnsupportedError(f"{type(self).__name__}: an optimizer of your own is not supported")

    def _check(self, options: Options) -> None:
        variables = {f"{key} as a Variable": isinstance(v, Variable) for key, v in options.items()}
        refuse_options(type(self).__name__, **variables)
        _coefficients(options["weight_decay"])
        if options["grad_clip"] is not None and not callable(options["grad_clip"]):
            raise TypeError(f"grad_clip must be one of nn.ClipGradBy...: {options['grad_clip']!r}")

    def _add_group(self, group: Options) -> list[str]:
        owner = type(self).__name__
        if "params" not in group:
            raise invalid(owner, "a group of parameters needs the key 'params'")
        known = {*self._options, "params", "learning_rate", "name"}
        refuse_options(owner, **{key: True for key in group if key not in known})
        options, names = {**self._options, **group}, names_of(group["params"])
        del options["params"]
        self._check(options)
        for name in names:
            if self._group_of.setdefault(name, options) is not options:
                raise invalid(owner, f"'{name}' is in two groups of parameters")
        return names

    def get_lr(self) -> float:
        rate = self._learning_rate
        if isinstance(rate, Variable):
            raise RuntimeError(f"the rate is the variable '{rate.name}'; fetch it")
        return float(rate() if isinstance(rate, LRScheduler) else rate)

    def _global_learning_rate(self, program: Program | None = None) -> Variable | None:
        """The variable that holds the rate, once `minimize` has made it. Scripts fetch it."""
        program = program or default_main_program()
        name = self._rate_names.get(program)
        return None if name is None else program.global_block().var(name)

    def set_lr(self, value: float) -> None:
        """Changes the rate, from the next run on."""
        if isinstance(self._learning_rate, LRScheduler | Variable):
            raise RuntimeError(
                "set_lr cannot be used when an LRScheduler or a Variable sets the rate"
            )
        self._learning_rate, self._sets_rate = float(value), True

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Takes the rate from `scheduler`, from the next run on."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"scheduler must be an LRScheduler, not {scheduler!r}")
        if isinstance(self._learning_rate, Variable):
            raise RuntimeError("set_lr_scheduler cannot be used when a Variable sets the rate")
        self._learning_rate, self._sets_rate = scheduler, True

    def minimize(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameters: Variables | None = None,
        no_grad_set: Variables | None = None,
    ) -> tuple[list[Operator], Pairs]:
        """`backward`, then `apply_gradients`. Returns the results of both, the ops first."""
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self._apply(pairs, startup_program), pairs

    def backward(
        self,
        loss: Variable,
        startup_program: Program | None = None,
        parameters: Variables | None = None,
        no_grad_set: Variables | None = None,
        callbacks: object = None,
    ) -> Pairs:
        """Adds the gradients of `loss`, and returns (parameter, gradient) pairs."""
        return append_backward(loss, parameters or self._parameters, no_grad_set, callbacks)

    def apply_gradients(self, params_grads: Iterable[tuple[Variable, Variable]]) -> list[Operator]:
        """Adds the update ops for (parameter, gradient) pairs, and returns them."""
        return self._apply([pair for pair in params_grads if pair[1] is not None], None)

    def _apply(self, pairs: Pairs, startup: Program | None, skip: str = "") -> list[Operator]:
        if not pairs:
            raise invalid(type(self).__name__, "the loss depends on no trainable parameter")
        block = pairs[0][1].block.program.global_block()
        main, first_op = block.program, block.program.desc.op_count(0)
        described = [
            self._describe(parameter, gradient) for parameter, gradient in self._clip(pairs)
        ]
        if isinstance(self._learning_rate, Variable):
            first_rate, rate = 0.0, block.var(self._learning_rate.name).name
        else:
            first_rate = self.get_lr()
            rate = self._rate_names.get(main) or unique_name.generate("learning_rate")
        startup = startup or default_startup_program()
        _core.append_optimizer(main.desc, startup.desc, described, first_rate, rate, caller(), skip)
        if main not in self._rate_names:
            self._rate_names[main] = rate
            main.rates[rate] = _SavedRate(self)
            main.before_run.append(functools.partial(self._store_rate, block.var(rate).spec))
        return [block.op_at(i) for i in range(first_op, main.desc.op_count(0))]

    def _clip(self, pairs: Pairs) -> Pairs:
        """Each group is clipped by itself."""
        batches: dict[tuple[int, int], tuple[Clip, list[tuple[Variable, Variable]]]] = {}
        for pair in pairs:
            options = self._group_of.get(pair[0].name, self._options)
            clip = options["grad_clip"] or getattr(pair[0], "gradient_clip_attr", None)
            batches.setdefault((id(options), id(clip)), (clip, []))[1].append(pair)
        return [pair for clip, batch in batches.values() for pair in (clip or list)(batch)]

    def _rate_factor(self, parameter: Variable, options: Options) -> float:
        own = parameter.optimize_attr["learning_rate"] if isinstance(parameter, Parameter) else 1
        return float(options.get("learning_rate", own))

    def _decay(self, options: Options) -> Decay:
        """What is added to the gradient of a parameter that has no regularizer."""
        decay: Decay = options["weight_decay"]
        return decay

    def _describe(self, parameter: Variable, gradient: Variable) -> _core.ParamGrad:
        options = self._group_of.get(parameter.name, self._options)
        own = getattr(parameter, "regularizer", None)
        l2, l1 = _coefficients(self._decay(options) if own is None else own)
        factor, rule = self._rate_factor(parameter, options), self._rule(parameter, options)
        return _core.ParamGrad(parameter.name, gradient.name, factor, l2, l1, rule)

    def _store_rate(self, rate: _core.VarSpec, scope: Scope) -> None:
        if self._sets_rate:
            scope.core.set(rate.name, np.full(rate.shape, self.get_lr(), rate.dtype))


class _SavedRate:
    """The part of an optimizer's rate that is not in the scope: a scheduler, or a `set_lr`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def state_dict(self) -> dict[str, Any]:
        rate = self._optimizer._learning_rate
        if isinstance(rate, LRScheduler):
            return {"scheduler": rate.state_dict()}
        if isinstance(rate, Variable):
            return {}
        return {"rate": float(rate), "is set": self._optimizer._sets_rate}

    def set_state_dict(self, state: Mapping[str, Any]) -> None:
        optimizer = self._optimizer
        rate = optimizer._learning_rate
        if isinstance(rate, LRScheduler) != ("scheduler" in state):
            has, lacks = ("checkpoint", "optimizer")[:: 1 if "scheduler" in state else -1]
            raise invalid("Checkpointer", f"the {has} has an LRScheduler, but the {lacks} has none")
        if isinstance(rate, LRScheduler):
            rate.set_state_dict(state["scheduler"])
        elif "rate" in state and not isinstance(rate, Variable):
            optimizer._learning_rate, optimizer._sets_rate = state["rate"], state["is set"]


def _coefficients(decay: Decay) -> tuple[float, float]:
    """Those of L2 and of L1."""
    if isinstance(decay, L1Decay):
        return 0, float(decay.coeff)
    if isinstance(decay, L2Decay):
        return float(decay.coeff), 0
    if decay is not None and not isinstance(decay, numbers.Real):
        raise TypeError(f"weight decay must be a float, an L1Decay or an L2Decay, not {decay!r}")
    return float(decay or 0), 0
