"""A clone for testing trains nothing."""

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from paddle_lite_core.nn import functional as F
from running import Run, assert_close, column


@pytest.mark.parametrize("replicas", [None, 2])
@pytest.mark.parametrize("cloned", ["before minimize", "after minimize"])
def test_ten_runs_of_a_test_clone_change_no_state(cloned, replicas):
    ids = static.data("ids", [None, 1], "int64")
    rows = static.nn.sparse_embedding(ids, [9, 4], entry=paddle.distributed.CountFilterEntry(3))
    hidden = F.dropout(paddle.nn.BatchNorm1D(4)(static.nn.fc(rows, 4)), 0.5)
    loss = paddle.mean((static.nn.fc(hidden, 1) - paddle.cast(ids, "float32")) ** 2)
    clones = {"before minimize": static.default_main_program().clone(for_test=True)}
    paddle.optimizer.Adam(paddle.optimizer.lr.ExponentialDecay(0.1, 0.5)).minimize(loss)
    clones["after minimize"] = static.default_main_program().clone(for_test=True)
    test = static.CompiledProgram(clones[cloned])
    if replicas:
        test.with_data_parallel(places=static.cpu_places(replicas))

    run, undisturbed = Run(), Run()
    for trainer in run, undisturbed:
        for seen in [1, 2, 3, 4], [1, 2, 1, 2], [1, 2, 1, 2]:
            trainer({"ids": column(*seen)})
    losses = [run({"ids": column(1, 2, 3, 5)}, [loss.name], test)[0] for _ in range(10)]
    assert_close(losses, [losses[0]] * 10, 0)
    assert np.isfinite(losses).all()
    assert_close(run.state(), undisturbed.state(), 0)

    # Counts and the random stream are hidden, but would show in the steps that follow.
    for _ in range(2):
        feed = {"ids": column(1, 3, 4, 5)}
        assert_close(run(feed, [loss, rows]), undisturbed(feed, [loss, rows]), 0)
    assert_close(run.state(), undisturbed.state(), 0)
