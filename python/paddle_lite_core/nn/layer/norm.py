"""Normalization layers. `weight` starts at one and `bias` at zero; an attr of False omits it."""

import math
from collections.abc import Sequence

from paddle_lite_core.framework.initializers import Constant
from paddle_lite_core.framework.parameters import ParamAttr, ParamAttrLike
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn import functional
from paddle_lite_core.nn.layer.base import Layer
from paddle_lite_core.tensor.reduction import axis_list


class _Norm(Layer):
    def __init__(self, size: int, weight_attr: ParamAttrLike, bias_attr: ParamAttrLike) -> None:
        super().__init__()
        self.weight = self.create_parameter([size], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([size], bias_attr, is_bias=True)


class LayerNorm(_Norm):
    """Standardizes over the last axes, whose sizes are `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        self._shape, self._epsilon = axis_list(normalized_shape), epsilon
        super().__init__(math.prod(self._shape), weight_attr, bias_attr)

    def forward(self, input: Variable) -> Variable:
        return functional.layer_norm(input, self._shape, self.weight, self.bias, self._epsilon)


class _BatchNorm(_Norm):
    _ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, weight_attr, bias_attr)
        self._mean, self._variance = (
            self.create_parameter(
                [num_features],
                ParamAttr(name and f"{name}_{statistic}", Constant(start), trainable=False),
            )
            for statistic, start in (("mean", 0.0), ("variance", 1.0))
        )
        self._options = momentum, epsilon, data_format, use_global_stats

    def forward(self, input: Variable) -> Variable:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise invalid(type(self).__name__, f"{input!r} must have {ranks} axes")
        state = self._mean, self._variance, self.weight, self.bias
        return functional.batch_norm(input, *state, self.training, *self._options)


class BatchNorm1D(_BatchNorm):
    """Batch normalization of rows or sequences. See `functional.batch_norm`."""

    _ranks = (2, 3)


class BatchNorm2D(_BatchNorm):
    """Batch normalization of images. See `functional.batch_norm`."""

    _ranks = (4,)
