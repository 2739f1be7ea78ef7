"""Layers with no parameters. Each calls a function of `nn.functional` with fixed options."""

import inspect
from collections.abc import Sequence
from typing import Any, ClassVar

from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn import functional
from paddle_lite_core.nn.layer.base import Layer
from paddle_lite_core.tensor.manipulation import flatten, reshape
from paddle_lite_core.tensor.reduction import Axes

# Paddle's names for the attributes that hold these options.
_OPTIONS = {"ksize": "kernel_size", "divisor": "divisor_override"}


class _Calls(Layer):
    """The call takes the function's first `inputs` arguments, and the constructor the others.

    `options` lists those if they are fewer, or in another order; `preset` overrides their defaults.
    The argument `training` follows the layer's mode. Each option is also an attribute, with or
    without a leading underscore, which scripts read and set.
    """

    _function: ClassVar[Any]
    _arguments: ClassVar[tuple[str, ...]]
    _options: ClassVar[list[str]]
    _preset: ClassVar[dict[str, Any]]

    def __init_subclass__(
        cls, of: Any = None, inputs: int = 1, options: str = "", **preset: Any
    ) -> None:
        if of is None:  # A user's subclass.
            return
        cls._function, cls._preset = staticmethod(of), preset
        cls._arguments = of.__code__.co_varnames[: of.__code__.co_argcount]
        cls._options = options.split() or [n for n in cls._arguments[inputs:] if n != "training"]
        cls.__doc__ = of.__doc__

    def __init__(self, *values: Any, **named: Any) -> None:
        given = dict(zip(self._options, values, strict=False))
        wrong = [key for key in named if key not in self._options or key in given]
        if wrong or len(values) > len(given):
            excess = wrong or values[len(given) :]
            raise TypeError(f"{type(self).__name__} takes {self._options}, and not also {excess}")
        super().__init__()
        self._given = self._preset | given | named

    def forward(self, *inputs: Variable, **named: Variable) -> Any:
        if "input" in named:  # Layers say `input` where some functions say `x`.
            inputs = (named.pop("input"), *inputs)
        mode = {"training": self.training} if "training" in self._arguments else {}
        return self._function(*inputs, **named, **self._given, **mode)

    def _option(self, attribute: str) -> str | None:
        name = _OPTIONS.get(attribute, attribute.removeprefix("_"))
        return name if "_given" in vars(self) and name in self._options else None

    def __getattr__(self, attribute: str) -> Any:
        if (name := self._option(attribute)) is None:
            return object.__getattribute__(self, attribute)
        return self._given.get(name, inspect.signature(self._function).parameters[name].default)

    def __setattr__(self, attribute: str, value: Any) -> None:
        if (name := self._option(attribute)) is None:
            super().__setattr__(attribute, value)
        else:
            self._given[name] = value

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self._given.items())


class Identity(Layer):
    def __init__(self, *ignored: Any, **also_ignored: Any) -> None:
        super().__init__()

    def forward(self, input: Variable) -> Variable:
        return input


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


def _pad(
    x: Variable,
    padding: int | Sequence[int] | Variable,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Variable:
    """`functional.pad`, where one number stands for every side."""
    sides = [padding] * (2 * x.ndim - 4) if isinstance(padding, int) else padding
    return functional.pad(x, sides, mode, value, data_format, name)


def _unflatten(x: Variable, axis: int, shape: Sequence[int], name: str | None = None) -> Variable:
    """Splits an axis into axes of these sizes, of which one may be -1."""
    axis = range(x.ndim)[axis]
    return reshape(x, [*[0] * axis, *shape, *x.shape[axis + 1 :]], name)


class Flatten(_Calls, of=flatten, start_axis=1): ...


class Unflatten(_Calls, of=_unflatten): ...


class Pad1D(_Calls, of=_pad, data_format="NCL"): ...


class Pad2D(_Calls, of=_pad): ...


class Pad3D(_Calls, of=_pad, data_format="NCDHW"): ...


class ZeroPad2D(_Calls, of=_pad, options="padding data_format name"): ...


class Softmax2D(_Calls, of=functional.softmax, options="name", axis=-3): ...


class ReLU(_Calls, of=functional.relu): ...


class ReLU6(_Calls, of=functional.relu6): ...


class LeakyReLU(_Calls, of=functional.leaky_relu): ...


class ELU(_Calls, of=functional.elu): ...


class CELU(_Calls, of=functional.celu): ...


class SELU(_Calls, of=functional.selu): ...


class GELU(_Calls, of=functional.gelu): ...


class GLU(_Calls, of=functional.glu): ...


class Sigmoid(_Calls, of=functional.sigmoid): ...


class LogSigmoid(_Calls, of=functional.log_sigmoid): ...


class Tanh(_Calls, of=functional.tanh): ...


class Silu(_Calls, of=functional.silu): ...


class Swish(_Calls, of=functional.swish): ...


class Mish(_Calls, of=functional.mish): ...


class Hardshrink(_Calls, of=functional.hardshrink): ...


class Softshrink(_Calls, of=functional.softshrink): ...


class Tanhshrink(_Calls, of=functional.tanhshrink): ...


class Hardtanh(_Calls, of=functional.hardtanh): ...


class Hardsigmoid(_Calls, of=functional.hardsigmoid, options="name"): ...


class Hardswish(_Calls, of=functional.hardswish): ...


class Softplus(_Calls, of=functional.softplus): ...


class Softsign(_Calls, of=functional.softsign): ...


class ThresholdedReLU(_Calls, of=functional.thresholded_relu): ...


class Maxout(_Calls, of=functional.maxout): ...


class RReLU(_Calls, of=functional.rrelu): ...


class Softmax(_Calls, of=functional.softmax, options="axis name"): ...


class LogSoftmax(_Calls, of=functional.log_softmax, options="axis name"): ...


class Dropout2D(_Calls, of=functional.dropout2d): ...


class Dropout3D(_Calls, of=functional.dropout3d): ...


class AlphaDropout(_Calls, of=functional.alpha_dropout): ...


class MaxPool1D(_Calls, of=functional.max_pool1d): ...


class MaxPool2D(_Calls, of=functional.max_pool2d): ...


class AvgPool1D(_Calls, of=functional.avg_pool1d): ...


class AvgPool2D(_Calls, of=functional.avg_pool2d): ...


class AdaptiveAvgPool1D(_Calls, of=functional.adaptive_avg_pool1d): ...


class AdaptiveAvgPool2D(_Calls, of=functional.adaptive_avg_pool2d): ...


class AdaptiveMaxPool1D(_Calls, of=functional.adaptive_max_pool1d): ...


class AdaptiveMaxPool2D(_Calls, of=functional.adaptive_max_pool2d): ...


class MaxPool3D(_Calls, of=functional.max_pool3d): ...


class AvgPool3D(_Calls, of=functional.avg_pool3d): ...


class AdaptiveAvgPool3D(_Calls, of=functional.adaptive_avg_pool3d): ...


class AdaptiveMaxPool3D(_Calls, of=functional.adaptive_max_pool3d): ...


class MaxUnPool1D(_Calls, of=functional.max_unpool1d, inputs=2): ...


class MaxUnPool2D(_Calls, of=functional.max_unpool2d, inputs=2): ...


class MaxUnPool3D(_Calls, of=functional.max_unpool3d, inputs=2): ...


class Upsample(_Calls, of=functional.interpolate): ...


class PixelShuffle(_Calls, of=functional.pixel_shuffle): ...


class PixelUnshuffle(_Calls, of=functional.pixel_unshuffle): ...


class ChannelShuffle(_Calls, of=functional.channel_shuffle): ...


class Unfold(
    _Calls, of=functional.unfold, options="kernel_sizes dilations paddings strides name"
): ...


class Fold(
    _Calls, of=functional.fold, options="output_sizes kernel_sizes dilations paddings strides name"
): ...


class LocalResponseNorm(_Calls, of=functional.local_response_norm): ...


_RESIZING = "size scale_factor data_format name"


class UpsamplingNearest2D(_Calls, of=functional.interpolate, options=_RESIZING): ...


class UpsamplingBilinear2D(
    _Calls, of=functional.interpolate, options=_RESIZING, mode="bilinear", align_corners=True
): ...


class CosineSimilarity(_Calls, of=functional.cosine_similarity, inputs=2): ...


class PairwiseDistance(_Calls, of=functional.pairwise_distance, inputs=2): ...


class CrossEntropyLoss(_Calls, of=functional.cross_entropy, inputs=2): ...


class BCELoss(_Calls, of=functional.binary_cross_entropy, inputs=2): ...


class BCEWithLogitsLoss(_Calls, of=functional.binary_cross_entropy_with_logits, inputs=2): ...


class CTCLoss(_Calls, of=functional.ctc_loss, options="blank reduction"):
    def forward(self, *inputs: Any, **named: Any) -> Any:
        if len(inputs) > 4:  # Here it comes before the function's options.
            inputs, named["norm_by_times"] = inputs[:4], inputs[4]
        return super().forward(*inputs, **named)


class MSELoss(_Calls, of=functional.mse_loss, inputs=2): ...


class L1Loss(_Calls, of=functional.l1_loss, inputs=2): ...


class SmoothL1Loss(_Calls, of=functional.smooth_l1_loss, inputs=2): ...


class NLLLoss(_Calls, of=functional.nll_loss, inputs=2): ...


class KLDivLoss(_Calls, of=functional.kl_div, inputs=2): ...


class PoissonNLLLoss(_Calls, of=functional.poisson_nll_loss, inputs=2): ...


class GaussianNLLLoss(_Calls, of=functional.gaussian_nll_loss, inputs=3): ...


class MarginRankingLoss(_Calls, of=functional.margin_ranking_loss, inputs=3): ...


class HingeEmbeddingLoss(_Calls, of=functional.hinge_embedding_loss, inputs=2): ...


class CosineEmbeddingLoss(_Calls, of=functional.cosine_embedding_loss, inputs=3): ...


class SoftMarginLoss(_Calls, of=functional.soft_margin_loss, inputs=2): ...


class MultiLabelSoftMarginLoss(_Calls, of=functional.multi_label_soft_margin_loss, inputs=2): ...


class MultiMarginLoss(_Calls, of=functional.multi_margin_loss, inputs=2): ...


class TripletMarginLoss(_Calls, of=functional.triplet_margin_loss, inputs=3): ...


class TripletMarginWithDistanceLoss(
    _Calls, of=functional.triplet_margin_with_distance_loss, inputs=3
): ...
