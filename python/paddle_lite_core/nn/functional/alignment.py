"""Comparing sequences whose steps do not correspond: CTC and edit distance."""

from collections.abc import Sequence

from paddle_lite_core.framework.builder import Call
from paddle_lite_core.framework.source import invalid
from paddle_lite_core.framework.variable import Variable
from paddle_lite_core.nn.functional.loss import reduce_loss
from paddle_lite_core.tensor import manipulation


def warpctc(
    input: Variable,
    label: Variable,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Variable | None = None,
    label_length: Variable | None = None,
) -> Variable:
    """The CTC loss of each sequence, as a column, from scores before the softmax.

    With the lengths, `input` is [steps, sequences, classes] and `label` [sequences, labels];
    without, both have LoD. `norm_by_times` divides the gradient by the length. Labels that need
    more steps than there are give 0.
    """
    inputs = {
        "Logits": input,
        "Label": label,
        "LogitsLength": input_length,
        "LabelLength": label_length,
    }
    attrs = {"blank": blank, "norm_by_times": bool(norm_by_times)}
    return Call("warpctc").results("warpctc", inputs, attrs, ("Loss", "WarpCTCGrad"))["Loss"]


def ctc_loss(
    log_probs: Variable,
    labels: Variable,
    input_lengths: Variable,
    label_lengths: Variable,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
) -> Variable:
    """The CTC loss of [steps, sequences, classes]. It applies the softmax itself.

    The "mean" is that of each loss over the length of its labels.
    """
    losses = warpctc(log_probs, labels, blank, norm_by_times, input_lengths, label_lengths)
    losses = manipulation.squeeze(losses, [-1])
    return reduce_loss(losses / label_lengths if reduction == "mean" else losses, reduction, None)


def edit_distance(
    input: Variable,
    label: Variable,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Variable | None = None,
    label_length: Variable | None = None,
) -> tuple[Variable, Variable]:
    """The Levenshtein distance of each pair of sequences, as a column; and their number.

    They are padded and have lengths, or else have LoD. `normalized` divides by the label's length.
    """
    if (input_length is None) != (label_length is None):
        raise invalid("edit_distance", "give both input_length and label_length, or neither")
    for token in ignored_tokens or ():
        input, input_length = without(input, input_length, token, False)
        label, label_length = without(label, label_length, token, False)
    inputs = {"Hyps": input, "Refs": label, "HypsLength": input_length, "RefsLength": label_length}
    found = Call("edit_distance").results(
        "edit_distance", inputs, {"normalized": bool(normalized)}, ("Out", "SequenceNum")
    )
    return found["Out"], found["SequenceNum"]


def without(
    ids: Variable, lengths: Variable | None, blank: int, merge_repeated: bool, padding: int = 0
) -> tuple[Variable, Variable | None]:
    """The sequences without `blank`; and their new lengths, unless they have LoD."""
    attrs = {"blank": blank, "merge_repeated": merge_repeated, "padding_value": padding}
    slots = ("Output",) if lengths is None else ("Output", "OutputLength")
    inputs = {"Input": ids, "InputLength": lengths}
    found = Call("ctc_align").results("ctc_align", inputs, attrs, slots)
    return found["Output"], found.get("OutputLength")
