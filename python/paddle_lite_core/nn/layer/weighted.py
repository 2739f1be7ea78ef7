"""Layers that multiply by, or look up in, a trained `weight`."""

import math

from paddle_lite_core.errors import refuse_options
from paddle_lite_core.framework.initializers import Normal
from paddle_lite_core.framework.parameters import ParamAttrLike, make_parameter
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn import functional
from paddle_lite_core.nn.functional.windows import Padding, Pair, pair
from paddle_lite_core.nn.layer.base import Layer


class Linear(Layer):
    """`input @ weight + bias`. The weight starts Xavier-uniform; `bias_attr=False` has no bias."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = make_parameter(
            self.full_name(), weight_attr, [in_features, out_features], None
        )
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Variable) -> Variable:
        return functional.linear(input, self.weight, self.bias, self.name)


class Embedding(Layer):
    """A dense table with a row for each id in [0, num_embeddings). See `functional.embedding`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        sparse: bool = False,
        weight_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        shape = [num_embeddings, embedding_dim]
        if min(shape) <= 0:
            raise invalid("Embedding", f"both sizes must be positive, not {shape}")
        self.weight = make_parameter(self.full_name(), weight_attr, shape, None)
        self._options = padding_idx, sparse, name

    def forward(self, x: Variable) -> Variable:
        return functional.embedding(x, self.weight, *self._options)


class Conv2D(Layer):
    """A convolution over images. The weight starts normal, with variance 2 / (inputs * window)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Padding = 0,
        dilation: Pair = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__()
        refuse_options("Conv2D", padding_mode=padding_mode != "zeros")
        if groups < 1 or in_channels % groups or out_channels % groups:
            channels = f"{in_channels} and {out_channels} channels"
            raise invalid("Conv2D", f"{channels} cannot be divided into {groups} groups")
        window = pair(kernel_size)
        start = Normal(0.0, math.sqrt(2 / (in_channels * math.prod(window))))
        shape = [out_channels, in_channels // groups, *window]
        self.weight = make_parameter(self.full_name(), weight_attr, shape, None, False, start)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)
        self._options = stride, padding, dilation, groups, data_format

    def forward(self, x: Variable) -> Variable:
        return functional.conv2d(x, self.weight, self.bias, *self._options)
