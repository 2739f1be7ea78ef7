import re
from pathlib import Path

import list_covered
import paddle_lite_core as paddle

DOCS = Path(__file__).resolve().parents[2] / "docs"


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    return names


def test_the_manuals_examples_run_in_order():
    assert run_examples(DOCS / "python.md")["scores"].shape == (256, 2)


def test_the_readmes_example_learns():
    assert run_examples(DOCS.parent / "README.md")["value"] < 0.01


def test_the_example_of_training_learns():
    assert run_examples(DOCS / "training.md")["averaged_loss"] < 0.01


def test_the_example_of_mixed_precision_learns():
    assert run_examples(DOCS / "mixed_precision.md")["value"] < 0.01


def test_the_example_of_checkpoints_saves_in_mid_epoch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(DOCS / "checkpoints.md")["checkpoints"].load() == (75, 4, {})


def test_the_example_of_profiling_prints_a_table_and_writes_a_trace(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(DOCS / "profiling.md")
    assert capsys.readouterr().out.startswith("20 step(s) in ")
    assert len(list(tmp_path.glob("traces/*.json"))) == 1


def test_the_example_of_a_corpus_reads_its_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sorted(run_examples(DOCS / "translation.md")["read"]) == ["Good morning.", "Thank you."]


def test_the_manual_explains_every_switch():
    manual = (DOCS / "python.md").read_text()
    switches = vars(paddle.static.BuildStrategy.reference())
    assert [switch for switch in switches if f"| `{switch}` |" not in manual] == []


def test_the_reference_is_current():
    written = list_covered.PAGE.read_text()
    assert written.splitlines() == list_covered.covered().splitlines(), (
        "run scripts/list_covered.py"
    )
    assert "\n- `relu(x, name=None)`" in written.partition("## `paddle.nn.functional`")[2]
    assert "\n`matmul_v2`\n" in written.partition("## Op types")[2]
