"""The update rules, for a parameter w with gradient g. `Optimizer` explains the shared options."""

from paddle_lite_core import _core
from paddle_lite_core.errors import refuse_options
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.optimizer.optimizer import Decay, Optimizer, Rate
from paddle_lite_core.static.backward import Variables


class SGD(Optimizer):
    """w -= rate * g."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Variables | None = None,
        weight_decay: Decay = None,
        grad_clip: object = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(_core.Sgd(), learning_rate, parameters, weight_decay, grad_clip)


class Momentum(Optimizer):
    """v = momentum * v + g; w -= rate * v, or with Nesterov's rule rate * (g + momentum * v)."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Variables | None = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: object = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        refuse_options("Momentum", rescale_grad=rescale_grad != 1)
        rule = _core.Momentum(momentum, use_nesterov)
        super().__init__(rule, learning_rate, parameters, weight_decay, grad_clip)


class Adagrad(Optimizer):
    """s += g * g; w -= rate * g / (sqrt(s) + epsilon)."""

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameters: Variables | None = None,
        weight_decay: Decay = None,
        grad_clip: object = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        rule = _core.Adagrad(epsilon, initial_accumulator_value)
        super().__init__(rule, learning_rate, parameters, weight_decay, grad_clip)


class Adam(Optimizer):
    """Adam. With `lazy_mode`, a sparse gradient leaves the other rows and their moments alone."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Variables | None = None,
        weight_decay: Decay = None,
        grad_clip: object = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if not (0 <= beta1 < 1 and 0 <= beta2 < 1 and epsilon >= 0):
            raise invalid("Adam", "beta1 and beta2 must be in [0, 1), and epsilon at least 0")
        rule = _core.Adam(beta1, beta2, epsilon, lazy_mode)
        super().__init__(rule, learning_rate, parameters, weight_decay, grad_clip)
