"""Decoding the tags of padded sequences."""

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn.layer.base import Layer

__all__ = ["ViterbiDecoder", "viterbi_decode"]


def viterbi_decode(
    potentials: Variable,
    transition_params: Variable,
    lengths: Variable,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Variable, Variable]:
    """The best score of each of [sequences, steps, tags]; and its tags, padded with 0.

    With `include_bos_eos_tag`, the last row of `transition_params` also scores the first tag, and
    the row before it the last tag.
    """
    inputs = {"Input": potentials, "Transition": transition_params, "Length": lengths}
    attrs = {"include_bos_eos_tag": bool(include_bos_eos_tag)}
    best = Call("viterbi_decode", name).results("viterbi_decode", inputs, attrs, ("Scores", "Path"))
    return best["Scores"], best["Path"]


class ViterbiDecoder(Layer):
    """`viterbi_decode` with fixed transitions."""

    def __init__(
        self, transitions: Variable, include_bos_eos_tag: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.transitions = transitions
        self.include_bos_eos_tag = include_bos_eos_tag
        self.name = name

    def forward(self, potentials: Variable, lengths: Variable) -> tuple[Variable, Variable]:
        return viterbi_decode(
            potentials, self.transitions, lengths, self.include_bos_eos_tag, self.name
        )
