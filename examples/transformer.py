"""A Transformer for translation, whose two languages and output share one embedding."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import paddle_lite_core as paddle
from paddle_lite_core import nn
from paddle_lite_core.static import Variable

PAD, BEGIN, END = 0, 1, 2
HIDDEN = -1e9  # Added to a score, it leaves no weight.


@dataclass(frozen=True)
class Sizes:
    vocabulary: int
    width: int
    layers: int
    heads: int
    dropout: float


class Transformer(nn.Layer):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes, width = sizes, sizes.width
        start = nn.initializer.Normal(0, width**-0.5)
        self.embedding = nn.Embedding(
            sizes.vocabulary, width, weight_attr=paddle.ParamAttr("embedding", start)
        )
        block: dict[str, Any] = {
            "d_model": width,
            "nhead": sizes.heads,
            "dim_feedforward": 2 * width,
            "dropout": sizes.dropout,
            "attn_dropout": 0.0,
            "act_dropout": 0.0,
            "normalize_before": True,
        }
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(**block), sizes.layers, nn.LayerNorm(width)
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(**block), sizes.layers, nn.LayerNorm(width)
        )
        self.dropout = nn.Dropout(sizes.dropout)

    def embed(self, ids: Variable, positions: Variable) -> Any:
        """[sentences, steps, width], with the sines and cosines of each step's position."""
        half = self.sizes.width // 2
        rates = paddle.assign((10000 ** -(np.arange(half) / half)).astype(np.float32))
        angles = positions.astype("float32").unsqueeze(1) * rates
        waves = paddle.concat([paddle.sin(angles), paddle.cos(angles)], 1)
        return self.dropout(self.embedding(ids) * math.sqrt(self.sizes.width) + waves)

    def encode(self, source: Variable) -> tuple[Variable, Variable]:
        """What the decoder attends to, and the mask that hides its padding."""
        mask = ((source == PAD).astype("float32") * HIDDEN).unsqueeze([1, 2])
        return self.encoder(self.embed(source, steps_of(source)), mask), mask

    def logits(self, states: Variable) -> Variable:
        return paddle.matmul(states, self.embedding.weight, transpose_y=True)

    def loss(self, source: Variable, target: Variable, label: Variable, smoothing: float) -> Any:
        """The mean over all places, padding included, so that replicas give the same update."""
        memory, mask = self.encode(source)
        steps = steps_of(target)
        future = (steps.unsqueeze(1) < steps).astype("float32") * HIDDEN
        states = self.decoder(self.embed(target, steps), memory, future, mask)
        states, label = states.reshape([-1, self.sizes.width]), label.reshape([-1, 1])
        losses = nn.functional.softmax_with_cross_entropy(self.logits(states), label)
        # Label smoothing adds the label's logit less the mean logit. Both follow from the
        # embedding, which spares several passes over all the logits.
        lead = self.embedding(label.reshape([-1])) - self.embedding.weight.mean(0)
        smoothed = smoothing * (states * lead).sum(1, keepdim=True) + losses
        return (smoothed * (label != PAD).astype("float32")).mean()


def steps_of(ids: Variable) -> Variable:
    return paddle.arange(paddle.shape(ids)[1], dtype="int64")
