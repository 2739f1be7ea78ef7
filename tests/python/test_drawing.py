import re
from xml.etree import ElementTree

import numpy as np
import pytest

import paddle_lite_core as paddle
import spec
from paddle_lite_core import cli, nn, static
from running import Run
from static_models import Models

SVG = "{http://www.w3.org/2000/svg}"


def pictures(path):
    """For the program and for the step: the lines of each box."""
    sides = [[], []]
    for group in ElementTree.parse(path).iter(f"{SVG}g"):
        if group.get("class") == "node":
            side = int(group.find(f"{SVG}title").text[1])
            sides[side].append(
                [line.text.replace("\xa0", " ") for line in group.iter(f"{SVG}text")]
            )
    return sides


def test_a_step_shows_its_fused_lookups_in_place_ops_and_all_reduces(tmp_path):
    table = nn.Embedding(50, 4, sparse=True)
    rows = [table(static.data(f"slot{i}", [None, 1], "int64")).flatten(1) for i in range(5)]
    hidden = static.nn.fc(paddle.concat(rows, 1), 8, activation="tanh")
    loss = static.nn.fc(hidden, 1).mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    strategy = static.BuildStrategy()
    strategy.debug_graphviz_path = str(tmp_path / "step")
    run = Run(strategy, replicas=2)
    run({f"slot{i}": np.ones((2, 1), np.int64) for i in range(5)}, [loss])

    before, after = pictures(tmp_path / "step.svg")
    assert ["slot0 and 4 more", "[?, 1]"] in before
    assert any(box[0] == "fc_0" and box[-1] == "tanh" for box in before)
    lines = [line for box in after for line in box]
    assert "5 lookups in one" in lines
    assert "all_reduce of 4" in lines  # Two weights, and two biases.
    assert sum("(in place)" in line for line in lines) > 0
    assert f"After the passes: {run.report.kernels} kernels" in (tmp_path / "step.svg").read_text()


@pytest.mark.parametrize("workload", spec.WORKLOADS)
def test_every_workload_is_drawn_in_few_boxes(workload, tmp_path):
    Models(paddle).trained_loss(spec.WORKLOADS[workload])
    (tmp_path / "model").write_bytes(static.default_main_program().desc.serialize_to_string())
    assert cli.main(["graph", str(tmp_path / "model"), "--out", str(tmp_path / "a.svg")]) == 0
    assert all(4 <= len(boxes) <= 30 for boxes in pictures(tmp_path / "a.svg"))


def test_the_blocks_of_a_deep_network_are_drawn_once(shared, tmp_path):
    [model] = (shared / "models/resnet_training").glob("*main*")
    assert cli.main(["graph", str(model), "--replicas", "2", "--out", str(tmp_path / "a.svg")]) == 0
    assert all(len(boxes) < 50 for boxes in pictures(tmp_path / "a.svg"))
    # ResNet-50's stages have 3, 4, 6 and 3 blocks, of which the first differs.
    repeats = re.findall(r">(\d+) times<", (tmp_path / "a.svg").read_text())
    assert repeats[:4] == ["2", "3", "5", "2"]


def test_an_executors_strategy_draws_the_program_that_it_first_runs(tmp_path):
    strategy = static.BuildStrategy()
    strategy.debug_graphviz_path = tmp_path / "a.dot"
    y = paddle.tanh(static.data("x", [None]))
    static.Executor(build_strategy=strategy).run(feed={"x": [0.5]}, fetch_list=[y])
    assert "tanh" in (tmp_path / "a.dot").read_text()


def test_names_stay_text(tmp_path):
    name = '</b><script>"&amp;\\N\\ 名'
    x = static.data(name, [None, 2])
    static.save_inference_model(tmp_path / "m", [x], [paddle.tanh(x)], None)
    assert cli.main(["graph", str(tmp_path / "m"), "--out", str(tmp_path / "a.svg")]) == 0
    assert pictures(tmp_path / "a.svg")[0][0][0] == name


def test_only_an_svg_needs_graphviz(tmp_path, monkeypatch, capsys):
    x = static.data("x", [None, 2])
    static.save_inference_model(tmp_path / "m", [x], [paddle.tanh(x)], None)
    monkeypatch.setenv("PATH", "")
    command = ["graph", str(tmp_path / "m"), "--out"]
    assert [cli.main([*command, str(tmp_path / n)]) for n in ("a.dot", "a.svg", "a.png")] == [
        0,
        1,
        1,
    ]
    assert (tmp_path / "a.dot").read_text().startswith("digraph")
    assert re.search("(?s)apt-get install graphviz.*must end in .svg or", capsys.readouterr().err)
