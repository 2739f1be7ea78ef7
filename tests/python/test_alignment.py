"""CTC, CRFs and edit distance, against sums over every path. parity/ compares them with Paddle."""

import itertools

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from paddle_lite_core.fluid import layers
from paddle_lite_core.nn import functional as F
from running import Run, assert_close


def ints(name, *shape):
    return static.data(name, shape, "int64")


def differentiated(name, *shape):
    x = static.data(name, shape, "float64")
    x.stop_gradient = False
    return x


def slopes(function, x):
    found = np.zeros_like(x)
    for at in np.ndindex(x.shape):
        step = np.zeros_like(x)
        step[at] = 1e-6
        found[at] = (function(x + step) - function(x - step)) / 2e-6
    return found


def ctc_of_every_path(scores, labels, blank):
    chances = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    total = sum(
        chances[range(len(path)), list(path)].prod()
        for path in itertools.product(range(scores.shape[1]), repeat=len(scores))
        if [c for c, _ in itertools.groupby(path) if c != blank] == labels
    )
    return -np.log(total) if total else 0.0


def ctc_program(blank=0):
    scores = differentiated("scores", None, None, 3)
    inputs = ints("labels", None, None), ints("steps", None), ints("counts", None)
    losses = F.ctc_loss(scores, *inputs, blank, "none")
    return [losses, *static.gradients(losses.sum(), [scores])]


@pytest.mark.parametrize("blank", [0, 2])
def test_ctc_sums_over_every_alignment(blank):
    a, b = (c for c in range(3) if c != blank)
    # A repeat, no labels, too many labels, no steps, and labels that only just fit.
    cases = [(4, [a, a]), (3, []), (2, [b, b]), (0, []), (3, [a, b, a]), (4, [b])]
    scores = np.random.default_rng(0).normal(0, 2, (4, len(cases), 3))
    padded = scores.copy()
    for row, (steps, _) in enumerate(cases):
        padded[steps:, row] = np.nan
    feed = {
        "scores": padded,
        "labels": [[*labels, -5, 99, 7][:3] for _, labels in cases],
        "steps": [steps for steps, _ in cases],
        "counts": [len(labels) for _, labels in cases],
    }

    def losses(x):
        return [ctc_of_every_path(x[:n, i], labels, blank) for i, (n, labels) in enumerate(cases)]

    fetch = ctc_program(blank)
    wanted = [losses(scores), slopes(lambda x: sum(losses(x)), scores)]
    assert_close(Run()(feed, fetch), wanted, 1e-7)


def test_ctc_of_a_long_and_unlikely_sequence_stays_finite():
    scores = np.tile([-40.0, 40.0, -40.0], (500, 1, 1))
    feed = {"scores": scores, "labels": [[2]], "steps": [500], "counts": [1]}
    fetch = ctc_program()
    loss, gradient = Run()(feed, fetch)
    # Any run of steps may be the label's, and every such path is equally likely.
    assert loss == pytest.approx(500 * 80 - np.log(500 * 501 / 2))
    assert gradient[:, 0, 1] == pytest.approx(np.ones(500))


@pytest.mark.parametrize(
    ("name", "value"), [("labels", [[3]]), ("labels", [[-1]]), ("steps", [3]), ("counts", [2])]
)
def test_ctc_names_a_label_or_a_length_that_is_out_of_range(name, value):
    feed = {"scores": np.zeros((2, 1, 3)), "labels": [[1]], "steps": [2], "counts": [1]}
    fetch = ctc_program()
    with pytest.raises(ValueError, match=f"warpctc .*'{name}'"):
        Run()(feed | {name: value}, fetch)


def path_scores(emitted, moves):
    """By path. `moves` has the rows of a CRF's parameter."""
    return {
        path: moves[0, path[0]]
        + moves[1, path[-1]]
        + emitted[range(len(path)), list(path)].sum()
        + sum(moves[2 + a, b] for a, b in itertools.pairwise(path))
        for path in itertools.product(range(emitted.shape[1]), repeat=len(emitted))
    }


def test_a_crf_sums_and_maximises_over_every_path():
    random, lengths = np.random.default_rng(1), [3, 1, 0, 4]
    emitted, moves = random.normal(0, 3, (4, 4, 3)), random.normal(0, 2, (5, 3))
    moves[2, 1] = -1e4  # A forbidden move.
    tags = np.array([[2, 0, 2, 9], [1, 9, 9, 9], [9, 9, 9, 9], [1, 1, 0, 0]])
    x, length = differentiated("x", None, None, 3), ints("length", None)
    start = paddle.ParamAttr("moves", paddle.nn.initializer.Assign(moves))
    cost = layers.linear_chain_crf(x, ints("tags", None, None), start, length)
    sources = [x, static.default_main_program().global_block().var("moves")]
    fetch = [
        cost,
        *static.gradients(cost.sum(), sources),
        layers.crf_decoding(x, "moves", None, length),
    ]

    def costs(emitted, moves):
        found = np.zeros((4, 1))
        for row, n in enumerate(lengths):
            if scores := n and path_scores(emitted[row, :n], moves):
                found[row] = np.logaddexp.reduce([*scores.values()]) - scores[tuple(tags[row, :n])]
        return found

    best = np.zeros((4, 4), np.int64)
    for row, n in enumerate(lengths):
        if scores := n and path_scores(emitted[row, :n], moves):
            best[row, :n] = max(scores, key=scores.get)
    wanted = [
        costs(emitted, moves),
        slopes(lambda e: costs(e, moves).sum(), emitted),
        slopes(lambda m: costs(emitted, m).sum(), moves),
        best,
    ]
    assert_close(Run()({"x": emitted, "tags": tags, "length": lengths}, fetch), wanted, 1e-6)


def test_edit_distance_of_known_words_and_with_ignored_tokens():
    pairs = [("kitten", "sitting"), ("", "abc"), ("flaw", "lawn"), ("a b", "ab"), ("xy", "")]
    feed = {}
    for side, words in zip("ab", zip(*pairs, strict=True), strict=True):
        feed[side] = [list(word.ljust(8, "?").encode()) for word in words]
        feed[f"{side} length"] = [len(word) for word in words]
    a, b = ints("a", None, 8), ints("b", None, 8)
    lengths = ints("a length", None), ints("b length", None)
    plain, count = layers.edit_distance(a, b, False, None, *lengths)
    spaceless, _ = layers.edit_distance(a, b, False, [ord(" ")], *lengths)
    found = [value.ravel().tolist() for value in Run()(feed, [plain, spaceless, count])]
    assert found == [[3, 3, 2, 1, 2], [3, 3, 2, 0, 2], [5]]
    normalized, _ = layers.edit_distance(a, b, True, None, *lengths)
    with pytest.raises(ValueError, match="none of which may be empty"):
        Run()(feed, [normalized])


def test_replicas_train_and_decode_as_one_does_with_empty_shards():
    words = static.data("words", [None, 1], "int64", lod_level=1)
    rows = layers.embedding(words, [5, 4])
    scores = layers.fc(layers.dynamic_gru(layers.fc(rows, 12), 4), 4)
    frames = layers.sequence_reshape(layers.fc(rows, 12), 4)
    costs = layers.linear_chain_crf(scores, words % 4, "moves") + layers.warpctc(
        frames, words % 3, 3
    )
    guessed = layers.ctc_greedy_decoder(frames, 3)
    fetch = [costs, layers.crf_decoding(scores, "moves"), guessed]
    fetch.append(layers.edit_distance(guessed, words % 3, False)[0])
    paddle.optimizer.SGD(0.3).minimize(costs.mean())
    one, three = Run.reference(), Run(replicas=3)
    for lengths in ([2, 1, 4, 3], [3], [1, 0, 2]):
        ids = np.arange(sum(lengths)).reshape(-1, 1) * 3 % 5
        feed = {"words": paddle.create_lod_tensor(ids, [lengths], None)}
        assert_close(three(feed, fetch), one(feed, fetch))
    assert_close(three.state(), one.state())
