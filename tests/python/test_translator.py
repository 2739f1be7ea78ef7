"""examples/translate.py, on Chinese digits."""

import io
import itertools
import re
import sys

import numpy as np
import pytest

import paddle_lite_core as paddle
import translate
from back_ends import need
from beam_search import beam_search
from paddle_lite_core import static
from paddle_lite_core.corpus import prepare
from running import Run, assert_close
from test_corpus import numbers, write_tsv
from test_fleet import unjoined  # noqa: F401 (a fixture)
from test_manual import shell
from transformer import BEGIN, END, PAD, Sizes, Transformer, steps_of

SMALL = "--width 32 --layers 1 --heads 2 --batch-tokens 256 --warmup 50 --rate 0.3 --device cpu"
NAMES = ("source", "target", "label")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("digits")
    prepare(write_tsv(root / "pairs", numbers(3000, 4)), out=root / "corpus", vocabulary_size=300)
    return root / "corpus"


def train(corpus, out, *options):
    """As a new process would. Returns the embedding."""
    with (
        static.program_guard(static.Program(), static.Program()),
        static.scope_guard(static.Scope()),
    ):
        words = ["train", corpus, "--out", out, *SMALL.split(), *options]
        assert translate.main([str(word) for word in words]) == 0
        return static.global_scope().core.get_array("embedding")


def test_it_learns_and_the_saved_model_translates(corpus, tmp_path, monkeypatch, capsys):
    train(corpus, tmp_path, "--epochs", 12, "--dropout", 0)
    pairs = [*numbers(40, 4, seed=1), ("", "")]
    text = "\ufeff" + "".join(f"{source}\r\n" for source, _ in pairs)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    capsys.readouterr()
    assert translate.main(["run", str(tmp_path), "--device", "cpu"]) == 0
    found = capsys.readouterr().out.splitlines()
    assert sum(one == target for one, (_, target) in zip(found, pairs, strict=True)) >= 35


def test_it_resumes_bit_for_bit_in_the_middle_of_an_epoch(corpus, tmp_path, monkeypatch):
    whole = train(corpus, tmp_path / "whole", "--epochs", 2)
    save = static.Checkpointer.save

    def save_and_stop(self, *progress):
        save(self, *progress)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(static.Checkpointer, "save", save_and_stop)
        train(corpus, tmp_path / "cut", "--epochs", 2, "--save-period", 7)
    np.testing.assert_array_equal(train(corpus, tmp_path / "cut", "--epochs", 2), whole)


def test_two_ranks_learn_and_resume_together(corpus, tmp_path):
    need("MPI")
    command = f"plc launch --nproc_per_node 2 {translate.__file__} train {corpus} --out m {SMALL}"
    printed = shell(f"{command} --epochs 1; {command} --epochs 3", tmp_path)
    epochs, losses = zip(*re.findall(r"Epoch (\d).* loss ([\d.]+)", printed), strict=True)
    assert epochs == ("1", "2", "3")
    assert float(losses[2]) < 0.7 * float(losses[0])


def teacher_forced(model):
    """The log probabilities of every word at every step, with no cache."""
    source, target, _ = (static.data(name, [None, None], "int64") for name in NAMES)
    memory, mask = model.encode(source)
    steps = steps_of(target)
    future = (steps.unsqueeze(1) < steps).astype("float32") * -1e9
    states = model.decoder(model.embed(target, steps), memory, future, mask)
    return paddle.nn.functional.log_softmax(model.logits(states))


def test_the_loss_is_that_of_smoothed_labels_on_any_number_of_replicas():
    model = Transformer(Sizes(7, 8, 1, 2, 0))
    odds = teacher_forced(model)
    loss = model.loss(*map(static.default_main_program().global_block().var, NAMES), 0.2)
    paddle.optimizer.SGD(0.5).minimize(loss)
    label = np.array([[4, 5, END], [6, END, PAD], [END, PAD, PAD]])
    feed = {"source": label[::-1].copy(), "target": np.roll(label, 1, 1), "label": label}
    one, two = Run.reference(), Run(replicas=2)
    found, logs = one(feed, [loss, odds])
    wanted = -((0.8 * np.eye(7)[label] + 0.2 / 7) * logs).sum(2) * (label != PAD)
    assert found == pytest.approx(wanted.mean(), rel=1e-5)
    two(feed)
    assert_close(two.state(), one.state())


@pytest.mark.parametrize("beams", [1, 3])
def test_beam_search_finds_what_a_plain_one_does(beams):
    model = Transformer(Sizes(7, 8, 2, 2, 0))
    odds = teacher_forced(model)
    scoring = static.default_main_program().clone()
    outputs = beam_search(model, scoring.global_block().var("source"), beams)
    run, sources = Run(), [[3, 4, 5, END], [6, END], [END]]

    def continuations(source, score, words):
        if END in words or len(words) == 2 * len(source) + 10:
            return [(score, words)]
        [logs] = run({"source": [source], "target": [[BEGIN, *words]]}, [odds], scoring)
        return [(score + logs[0, -1, word], [*words, word]) for word in range(END, 7)]

    padded = [[*source, PAD, PAD, PAD][:4] for source in sources]
    for source, words, score in zip(sources, *run({"source": padded}, outputs), strict=True):
        kept = [(0, [])]
        for _ in range(2 * len(source) + 10):
            found = itertools.chain.from_iterable(continuations(source, *beam) for beam in kept)
            kept = sorted(found, reverse=True)[:beams]
        wanted = max((total / len(ids), ids) for total, ids in kept)
        assert (score, words[words != PAD].tolist()) == (pytest.approx(wanted[0], 1e-4), wanted[1])
