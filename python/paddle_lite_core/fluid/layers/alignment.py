"""CTC's decoder, and linear-chain CRFs. Sequences have LoD, or are padded and have lengths."""

from paddle_lite_core.framework.builder import Call, current_block
from paddle_lite_core.framework.parameters import ParamAttrLike, as_param_attr, make_parameter
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn.functional.alignment import warpctc, without

__all__ = ["crf_decoding", "ctc_greedy_decoder", "linear_chain_crf", "warpctc"]


def ctc_greedy_decoder(
    input: Variable,
    blank: int,
    input_length: Variable | None = None,
    padding_value: int = 0,
    name: str | None = None,
) -> Variable | tuple[Variable, Variable]:
    """The likeliest class of each step, with repeats merged and blanks dropped.

    With `input_length`, `input` is [sequences, steps, classes], and the new lengths come too.
    """
    best = Call("top_k", name).results("top_k", {"X": input}, {"k": 1}, ("Out", "Indices"))
    ids, lengths = without(best["Indices"], input_length, blank, True, padding_value)
    return ids if lengths is None else (ids, lengths)


def linear_chain_crf(
    input: Variable,
    label: Variable,
    param_attr: ParamAttrLike = None,
    length: Variable | None = None,
) -> Variable:
    """The negative log-likelihood of each sequence's tags, as a column.

    Its parameter has a row of scores for the first tag, one for the last, and then one for the tag
    after each tag.
    """
    call, tags = Call("linear_chain_crf"), input.shape[-1]
    transition = make_parameter(call.prefix, param_attr, [tags + 2, tags], input.dtype)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    slots = ("Alpha", "EmissionExps", "TransitionExps", "LogLikelihood")
    return call.results("linear_chain_crf", inputs, {}, slots)["LogLikelihood"]


def crf_decoding(
    input: Variable,
    param_attr: ParamAttrLike,
    label: Variable | None = None,
    length: Variable | None = None,
) -> Variable:
    """The best tags under the parameter that `param_attr` names; or 1 where `label` has them."""
    name, block = as_param_attr(param_attr).name, current_block().program.global_block()
    if not name or not block.has_var(name):
        raise invalid("crf_decoding", f"param_attr must name a CRF's parameter, not {name!r}")
    inputs = {"Emission": input, "Transition": block.var(name), "Label": label, "Length": length}
    return Call("crf_decoding").op("crf_decoding", inputs, None, "ViterbiPath")
