import json
import re
import time
from collections import Counter

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import fluid, profiler, static
from running import Run, assert_close

FEED = {"x": np.ones((4, 3), np.float32)}


def model():
    x = static.data("x", [None, 3])
    loss = static.nn.fc(x, 2).square().mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    return x, loss


LINE_OF_FC = model.__code__.co_firstlineno + 2


def quiet(**options):
    return profiler.Profiler(on_trace_ready=lambda _: None, **options)


def lanes_of(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    lanes = {}
    for event in events:
        if event["ph"] == "X":
            lanes.setdefault(names[event["tid"]], []).append(event)
    return lanes


def test_the_table_has_each_kernel_with_its_op_and_line(capsys):
    _, loss = model()
    run, unwatched = Run(), Run()
    for _ in range(8):
        unwatched(FEED, [loss])
    for _ in range(4):  # On a GPU, the step is a recording by now.
        run(FEED, [loss])
    with quiet() as profile:
        for _ in range(3):
            run(FEED, [loss])
    run(FEED, [loss])
    profile.summary(time_unit="us")
    table = capsys.readouterr().out
    assert table.startswith("3 step(s) in ")
    assert "Total, us" in table
    # The product, and the gradient of its weight.
    assert re.search(rf" 6 .* matmul +\w+ +\S*test_profiler.py:{LINE_OF_FC}\n", table), table
    assert_close(run.state(), unwatched.state())


def test_the_trace_has_a_lane_for_each_kind_of_work(tmp_path):
    x, _ = model()
    loader = paddle.io.DataLoader.from_generator([x], capacity=2, iterable=False)
    loader.set_batch_generator(lambda: [[FEED["x"]]] * 20)
    run, name = Run(replicas=2), 'a "name"\\\n'
    with profiler.Profiler(on_trace_ready=profiler.export_chrome_tracing(tmp_path / "new", "me")):
        with static.scope_guard(run.scope):
            loader.start()
        for _ in range(10):
            with profiler.RecordEvent(name):
                run()
    [path] = (tmp_path / "new").iterdir()
    assert re.fullmatch(r"me_time_\d+\.paddle_trace\.json", path.name)
    lanes = lanes_of(path)
    kinds = ("Compute", "Communication", "Copies")
    wanted = {"Steps", "Reader", "Script", *(f"{k}, replica {r}" for k in kinds for r in (0, 1))}
    assert set(lanes) == wanted
    assert [event["name"] for event in lanes["Script"]] == [name] * 10
    steps = [event for event in lanes["Steps"] if event["name"] == "step"]
    assert len(steps) == 10
    for kernel in lanes["Compute, replica 1"]:
        assert any(step["ts"] <= kernel["ts"] <= step["ts"] + step["dur"] for step in steps)


def test_the_time_that_a_loader_takes_counts_as_waiting_for_input(tmp_path):
    class Slow(paddle.io.Dataset):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            time.sleep(0.01)
            return (FEED["x"][0],)

    x, _ = model()
    run = Run()
    with quiet() as profile:
        for feed in paddle.io.DataLoader(Slow(), [x], return_list=False, use_buffer_reader=False):
            run(feed)
    profile.export(tmp_path / "trace.json")
    waits = [e["dur"] for e in lanes_of(tmp_path / "trace.json")["Steps"] if e["cat"] == "waiting"]
    assert len(waits) == 3
    assert min(waits) >= 10_000


@pytest.mark.parametrize(
    ("scheduler", "wanted"),
    [
        ((2, 5), [["2", "3", "4"]]),
        (profiler.make_scheduler(closed=1, ready=1, record=2), [["2", "3"], ["6", "7"]]),
        (
            profiler.make_scheduler(closed=0, ready=0, record=1, repeat=2, skip_first=4),
            [["4"], ["5"]],
        ),
    ],
)
def test_a_scheduler_chooses_the_steps(scheduler, wanted, tmp_path):
    seen = []

    def ready(profile):
        profile.export(tmp_path / "trace.json")
        seen.append([event["name"] for event in lanes_of(tmp_path / "trace.json")["Script"]])

    with profiler.Profiler(scheduler=scheduler, on_trace_ready=ready) as profile:
        for step in range(9):
            profiler.RecordEvent(str(step))(lambda: None)()
            profile.step(32)
    assert seen == wanted
    assert re.fullmatch(r" batch_cost: [\d.]+ s ips: [\d.]+ words/s", profile.step_info("words"))


def test_timer_only_writes_nothing_and_the_default_writes_to_profiler_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with profiler.Profiler(timer_only=True) as timer:
        timer.step()
    assert "steps/s" in timer.step_info()
    assert list(tmp_path.iterdir()) == []
    with profiler.Profiler(), pytest.raises(ValueError, match="another profiler"):
        quiet().start()
    assert len(list(tmp_path.glob("profiler_log/*.json"))) == 1
    with pytest.raises(NotImplementedError, match="profile_memory"):
        profiler.Profiler(profile_memory=True)


def test_fluids_profiler_prints_the_table_and_writes_the_trace(tmp_path, capsys):
    model()
    run = Run()
    with fluid.profiler.profiler("All", "calls", str(tmp_path / "profile")):
        run(FEED)
        fluid.profiler.reset_profiler()
        run(FEED)
        run(FEED)
    assert capsys.readouterr().out.startswith("2 step(s) in ")
    assert Counter(event["name"] for event in lanes_of(tmp_path / "profile")["Steps"]) == {
        "step": 2
    }
