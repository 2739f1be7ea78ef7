import paddle_lite_core as paddle
from paddle_lite_core import static
from test_manual import blocks


def test_the_fragment_trains_on_one_gpu_and_on_all(gpus):
    loss = static.nn.fc(static.data("x", [None, 2]), 1).square().mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    given = {"paddle": paddle, "static": static, "loss": loss, "batch": {"x": [[1, 2]] * 8}}
    given["program"] = static.default_main_program()
    exec(*blocks("gpu.md", "python"), given)
    assert given["executor"].plan_report().all_reduces == (len(set(gpus(2))) > 1)
