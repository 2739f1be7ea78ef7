"""Layers with no parameters. Each calls the function of the same name with fixed options."""

from collections.abc import Callable
from typing import Any

from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn import functional
from paddle_lite_core.nn.functional.windows import Padding, Pair
from paddle_lite_core.nn.layer.base import Layer
from paddle_lite_core.tensor.manipulation import flatten
from paddle_lite_core.tensor.reduction import Axes


class _Bound(Layer):
    def __init__(self, function: Callable[..., Variable], *options: Any, **named: Any) -> None:
        super().__init__()
        self._function, self._options, self._named = function, options, named


class _OfOne(_Bound):
    def forward(self, x: Variable) -> Variable:
        return self._function(x, *self._options, **self._named)


class _Loss(_Bound):
    def forward(self, input: Variable, label: Variable) -> Variable:
        return self._function(input, label, *self._options)


class Identity(Layer):
    def __init__(self, *ignored: Any, **also_ignored: Any) -> None:
        super().__init__()

    def forward(self, input: Variable) -> Variable:
        return input


class ReLU(_OfOne):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(functional.relu, name)


class Sigmoid(_OfOne):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(functional.sigmoid, name)


class Tanh(_OfOne):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(functional.tanh, name)


class GELU(_OfOne):
    def __init__(self, approximate: bool = False, name: str | None = None) -> None:
        super().__init__(functional.gelu, approximate, name)


class LeakyReLU(_OfOne):
    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(functional.leaky_relu, negative_slope, name)


class Softmax(_OfOne):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(functional.softmax, axis, name=name)


class LogSoftmax(_OfOne):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(functional.log_softmax, axis, name=name)


class Flatten(_OfOne):
    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__(flatten, start_axis, stop_axis)


class Dropout(Layer):
    def __init__(
        self,
        p: float = 0.5,
        axis: Axes = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.axis, self.mode, self.name = p, axis, mode, name

    def forward(self, input: Variable) -> Variable:
        return functional.dropout(input, self.p, self.axis, self.training, self.mode, self.name)


class MaxPool2D(_OfOne):
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        options = kernel_size, stride, padding, return_mask, ceil_mode, data_format, name
        super().__init__(functional.max_pool2d, *options)


class AvgPool2D(_OfOne):
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        options = kernel_size, stride, padding, ceil_mode, exclusive, divisor_override
        super().__init__(functional.avg_pool2d, *options, data_format, name)


class AdaptiveAvgPool2D(_OfOne):
    def __init__(
        self, output_size: Pair, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(functional.adaptive_avg_pool2d, output_size, data_format, name)


class CrossEntropyLoss(_Loss):
    def __init__(
        self,
        weight: Variable | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        options = weight, ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing
        super().__init__(functional.cross_entropy, *options, name)


class BCELoss(_Loss):
    def __init__(
        self, weight: Variable | None = None, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(functional.binary_cross_entropy, weight, reduction, name)


class BCEWithLogitsLoss(_Bound):
    def __init__(
        self,
        weight: Variable | None = None,
        reduction: str = "mean",
        pos_weight: Variable | None = None,
        name: str | None = None,
    ) -> None:
        function = functional.binary_cross_entropy_with_logits
        super().__init__(function, weight, reduction, pos_weight, name)

    def forward(self, logit: Variable, label: Variable) -> Variable:
        return self._function(logit, label, *self._options)


class MSELoss(_Loss):
    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(functional.mse_loss, reduction)


class L1Loss(_Loss):
    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(functional.l1_loss, reduction, name)
