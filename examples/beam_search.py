"""Beam search as a loop inside the graph, so that one run translates a batch."""

from typing import Any

import numpy as np

import paddle_lite_core as paddle
from paddle_lite_core import nn
from paddle_lite_core.static import Variable
from transformer import BEGIN, END, HIDDEN, PAD, Transformer

_SPARE_STEPS = 10  # A translation may have twice the steps of its source, and so many more.


def beam_search(model: Transformer, source: Variable, beams: int, length_power: float = 1) -> Any:
    """The best translation of each sentence, padded, and its score.

    That is its log probability, over its length to the `length_power`.
    """
    size, heads = model.sizes.vocabulary, model.sizes.heads
    sentences = paddle.arange(paddle.shape(source)[0], dtype="int64")
    first_rows = (sentences * beams).unsqueeze(1)  # Each sentence has a row for each beam.
    owners = paddle.repeat_interleave(sentences, beams)
    memory, mask = model.encode(source)
    _, crossed = model.decoder.gen_cache(memory, do_zip=True)
    crossed = [type(cache)(*(paddle.gather(part, owners) for part in cache)) for cache in crossed]
    mask = paddle.gather(mask, owners)
    limits = paddle.gather((source != PAD).astype("int64").sum(1, keepdim=True), owners)
    limits = 2 * limits + _SPARE_STEPS
    # A beam that has ended goes on with padding, for free. No other may choose padding or a begin.
    ids = np.arange(size)
    resting = paddle.assign(np.where(ids == PAD, 0, HIDDEN).astype(np.float32))
    barred = paddle.assign(np.where(ids < END, HIDDEN, 0).astype(np.float32))

    def has_ended(step: Variable, last: Variable) -> Any:
        return paddle.logical_or(paddle.logical_or(last == END, last == PAD), limits <= step)

    def goes_on(step: Variable, last: Variable, *_: Any) -> Any:
        return paddle.logical_not(paddle.all(has_ended(step, last)))

    def advance(step: Variable, last: Variable, words: Variable, scores: Variable, own: Any) -> Any:
        caches = [
            (nn.MultiHeadAttention.Cache(*kept), fixed)
            for kept, fixed in zip(own, crossed, strict=True)
        ]
        states, caches = model.decoder(model.embed(last, step), memory, None, mask, caches)
        odds = nn.functional.log_softmax(model.logits(states.squeeze(1))) + barred
        totals = scores + paddle.where(has_ended(step, last), resting, odds)
        scores, chosen = paddle.topk(totals.reshape([-1, beams * size]), beams)
        parents = (first_rows + chosen // size).reshape([-1])
        last = (chosen % size).reshape([-1, 1])
        words = paddle.concat([paddle.gather(words, parents), last], 1)
        own = [[paddle.gather(part, parents) for part in kept] for kept, _ in caches]
        return [step + 1, last, words, scores.reshape([-1, 1]), own]

    rows = paddle.shape(owners)[0]
    only_first = (paddle.arange(rows, dtype="int64") % beams > 0).astype("float32") * HIDDEN
    nothing: list[Any] = [rows, heads, 0, model.sizes.width // heads]
    start = [
        paddle.zeros([1], "int64"),
        paddle.full([rows, 1], BEGIN, "int64"),
        paddle.zeros([rows, 0], "int64"),
        only_first.unsqueeze(1),
        [[paddle.zeros(nothing), paddle.zeros(nothing)] for _ in crossed],
    ]
    _, _, words, scores, _ = paddle.static.nn.while_loop(goes_on, advance, start)
    lengths = (words != PAD).astype("float32").sum(1, keepdim=True)
    scores, best = paddle.topk((scores / lengths**length_power).reshape([-1, beams]), 1)
    return paddle.gather(words, (first_rows + best).reshape([-1])), scores.reshape([-1])
