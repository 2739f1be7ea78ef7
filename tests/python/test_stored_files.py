"""What each release stored still opens, and means what it meant. See tests/stored/README.md."""

import json
from pathlib import Path

import numpy as np
import pytest

from paddle_lite_core import _core, corpus, static
from stored_files import EVERY_ID, PAIRS, model, readers, rest_of, two_steps

STORED = Path(__file__).resolve().parents[1] / "stored"


@pytest.fixture(params=sorted(path.parent.name for path in STORED.glob("*/expected.json")))
def stored(request):
    return STORED / request.param


def expected(stored, name):
    return json.loads((stored / "expected.json").read_text())[name]


def assert_trains_on(program, out, wanted):
    steps = two_steps(lambda feed: static.Executor().run(program, feed, [out]))
    np.testing.assert_allclose(steps, wanted, atol=1e-5)


def test_the_first_release_is_among_them():
    assert (STORED / "0.1/expected.json").exists()


def test_a_corpus(stored):
    [feed] = corpus.CorpusDataset(stored / "corpus", ["source", "target", "label"])
    decode = corpus.Vocabulary.load(stored / "corpus").decode
    sides = (decode(np.array(feed[name])) for name in ("source", "label"))
    assert sorted(zip(*sides, strict=True)) == PAIRS


def test_an_inference_model_with_a_table(stored):
    exe = static.Executor()
    program, _, fetches = static.load_inference_model(stored / "inference/model", exe)
    predicted = exe.run(program, EVERY_ID, fetches)[0].ravel()
    np.testing.assert_allclose(predicted, expected(stored, "inference"), atol=1e-5)


def test_a_save_trains_on_under_its_own_program(stored):
    program = static.Program.parse_from_string((stored / "save/state.pdmodel").read_bytes())
    static.load(program, stored / "save/state")
    assert_trains_on(program, model()[1].name, expected(stored, "save"))


def test_a_checkpoint_with_its_progress_schedule_and_positions(stored, tmp_path):
    variables, out, schedule = model()
    state = readers(variables, tmp_path)
    progress = static.Checkpointer(stored / "series", state=state).load()
    assert progress == (2, 1, {"text": "é", "best": 0.5})
    assert schedule() == 0.05
    with state["dataset"].reading() as reader:
        assert rest_of(reader, state["loader"]) == expected(stored, "rest")
    schedule.step(0)
    assert_trains_on(None, out, expected(stored, "save"))


@pytest.mark.parametrize("in_place", [False, True])
def test_a_base_and_a_delta_of_two_servers(stored, in_place):
    _, out, _ = model()
    target = static.default_main_program().desc, static.global_scope().core
    if in_place:
        _core.load_checkpoint(*target, bytes(stored / "sharded/base"))
    load = _core.apply_delta if in_place else _core.load_checkpoint
    load(*target, bytes(stored / "sharded/delta"))
    assert_trains_on(None, out, expected(stored, "sharded"))
