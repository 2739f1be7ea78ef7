"""ONNX Runtime gives our outputs for what we export."""

import numpy as np
import onnx
import onnxruntime
import pytest

import paddle_lite_core as paddle
import spec
from paddle_lite_core import cli, nn, static
from parity import harness, tables
from running import assert_close
from static_models import Models


def predict(path, feed):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    arrays = {name: np.array(value) for name, value in feed.items()}
    for name, value in feed.items():
        if isinstance(value, paddle.LoDTensor) and value.lod():
            arrays[f"{name}@LOD"] = np.array(value.lod()[0])
    return session.run(None, {given.name: arrays[given.name] for given in session.get_inputs()})


def assert_exports(outputs, feeds, folder, tolerance=1e-5):
    program = static.default_main_program()
    paddle.onnx.export(program, folder / "model", list(feeds[0]), output_spec=outputs)
    for feed in feeds:
        ours = static.Executor().run(program.clone(for_test=True), feed, outputs)
        assert_close(predict(folder / "model.onnx", feed), ours, tolerance)


@pytest.mark.parametrize("name", ["mlp", "resnet", "transformer"])
def test_a_workload_at_any_batch_size(name, tmp_path):
    logits = Models(paddle, any_length=True).logits(spec.WORKLOADS[name])
    static.Executor().run(static.default_startup_program())
    x, random = static.default_main_program().global_block().var("x"), np.random.default_rng(0)
    feeds = [
        {
            "x": random.uniform(0, 9, [n if size < 0 else size for size in x.shape]).astype(
                x.dtype.name
            )
        }
        for n in (1, 5)
    ]
    assert_exports([logits], feeds, tmp_path)


@pytest.mark.parametrize(
    ("name", "tolerance"), [("ocr_cls", 1e-5), ("ocr_det_v3", 2e-4), ("uci_housing", 1e-4)]
)
def test_a_real_model_gives_paddles_outputs(name, tolerance, shared, tmp_path):
    folder = shared / "models" / name
    assert cli.main(["export", str(folder), "--out", str(tmp_path / "m.onnx")]) == 0
    [feed], reference = (
        onnx.load(tmp_path / "m.onnx").graph.input,
        np.load(folder / "reference.npz"),
    )
    for copies in (1, 2):
        [found] = predict(
            tmp_path / "m.onnx", {feed.name: np.concatenate([reference["input_0"]] * copies)}
        )
        np.testing.assert_allclose(
            found, np.concatenate([reference["output_0"]] * copies), 0, tolerance
        )


@pytest.mark.parametrize("steps", [0, 3])
def test_the_demos_model_with_its_admitted_rows(steps, tmp_path):
    from paddle_lite_core.demo.train import click_logit

    def feed(*samples):
        ids = np.array([number for sample in samples for number in sample])[:, None] << 40
        lengths = [[len(sample) for sample in samples]]
        return {
            f"slot_{i}": paddle.create_lod_tensor(ids * (1 - 2 * i), lengths, None) for i in (0, 1)
        }

    logit = click_logit([static.data(f"slot_{i}", [None, 1], "int64", 1) for i in (0, 1)])
    paddle.optimizer.Adagrad(0.5).minimize(((logit - 1) ** 2).mean())
    executor = static.Executor()
    executor.run(static.default_startup_program())
    for step in range(steps):
        executor.run(feed=feed([0, 1], [2, 10 + step]))
    admitted = np.array(static.global_scope().core.ids_of("embeddings")) >> 40
    assert admitted.tolist() == ([-2, -1, 0, 1, 2] if steps else [])
    # Ids that are admitted, waiting and unknown; and samples with none.
    assert_exports([logit], [feed([1, 2, 2], [], [10], [0, 99], []), feed([2])], tmp_path)


def test_a_layer_is_exported_in_test_mode(tmp_path):
    layer = nn.Sequential(nn.Linear(3, 2, "w", False), nn.Dropout(0.5))
    static.Executor().run(static.default_startup_program())
    paddle.onnx.export(layer, tmp_path / "m", [static.InputSpec([None, 3], name="rows")])
    [found] = predict(tmp_path / "m.onnx", {"rows": np.eye(3, dtype=np.float32)})
    np.testing.assert_allclose(found, static.global_scope().core.get_array("w"))
    assert static.default_main_program().global_block().ops == []
    with pytest.raises(NotImplementedError, match="opset_version must be 17, not 9"):
        paddle.onnx.export(layer, tmp_path / "m", [static.InputSpec([3])], 9)


def test_all_that_cannot_be_exported_is_listed_and_no_file_is_written(tmp_path):
    with pytest.raises(NotImplementedError, match=r"cumprod, for running products; atan2, for"):
        paddle.onnx.export(
            lambda x: paddle.atan2(paddle.cumprod(x, 0), x), tmp_path / "m", [static.InputSpec([3])]
        )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.filterwarnings("ignore:in a static graph")
def test_each_parity_case_is_refused_or_gives_our_values(tmp_path):
    exported, wrong = 0, {}
    for case in tables.FUNCTIONS + tables.OTHER_ROUTE:
        with harness.fresh_state(paddle):
            run = harness._Run(paddle)
            results = run.build(case)
            run.start()
            try:
                assert_exports(results, [run.feed(0)], tmp_path, 1e-4)
                exported += 1
            except paddle.errors.UnsupportedError:
                pass
            except Exception as error:
                wrong[case] = str(error)[:300]
    assert wrong == {}
    assert exported > 300
