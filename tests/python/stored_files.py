"""Writes a small file of each of our formats, and what the state that they hold gives.

python tests/python/stored_files.py tests/stored/VERSION
"""

import json
import sys
from pathlib import Path

import numpy as np

import paddle_lite_core as paddle
from paddle_lite_core import _core, io, nn, optimizer, static
from worker_jobs import Job

# Stored results depend on all of this, so none of it may change.
SAMPLES = [(i % 7, i % 4) for i in range(10)]
PAIRS = [("一", "one"), ("一二", "one two"), ("一二三", "one two three")]
EVERY_ID = {"ids": np.arange(10)[:, None], "word": np.arange(10)[:, None] % 4}


def model():
    """Returns the inputs, the output and the schedule."""
    ids, word = static.data("ids", [None, 1], "int64"), static.data("word", [None, 1], "int64")
    entry = paddle.distributed.CountFilterEntry(2)
    rows = static.nn.sparse_embedding(ids, [10, 2], entry=entry, param_attr="table")
    words = paddle.flatten(nn.Embedding(4, 2, sparse=True, weight_attr="words")(word), 1)
    out = nn.Linear(4, 1, "weight", "bias")(paddle.concat([rows, words], 1))
    schedule = optimizer.lr.StepDecay(0.1, 1, 0.5)
    optimizer.Adam(schedule, epsilon=1e-3, lazy_mode=True).minimize(paddle.mean((out - 1) ** 2))
    return [ids, word], out, schedule


# An op keeps the name of the file that made it.
model.__code__ = model.__code__.replace(co_filename="stored_files.py")


def feed(*ids):
    return {"ids": np.array(ids)[:, None], "word": np.array(ids)[:, None] % 4}


def readers(variables, folder):
    (folder / "part").write_text("".join(f"1 {i} 1 {word}\n" for i, word in SAMPLES))
    dataset = paddle.distributed.InMemoryDataset()
    dataset.init(batch_size=3, use_var=variables)
    dataset.set_filelist([folder / "part"])
    dataset.load_into_memory()
    (folder / "part").unlink()
    loader = io.DataLoader(io.TensorDataset([np.arange(10)]), batch_size=3, shuffle=True)
    return {"dataset": dataset, "loader": loader}


def two_steps(step):
    """The first shows the weights. The second also shows the optimizer's state and the counts."""
    return [step(EVERY_ID)[0].ravel().tolist() for _ in range(2)]


def rest_of(reader, batches):
    return {
        "dataset": [np.array(batch[0]).ravel().tolist() for batch in iter(reader.next, None)],
        "loader": [np.array(batch[0]).tolist() for batch in batches],
    }


def write_corpus(folder):
    (folder / "pairs").write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS))
    paddle.corpus.prepare(folder / "pairs", out=folder / "corpus", vocabulary_size=300)
    (folder / "pairs").unlink()


def write(folder):
    write_corpus(folder)
    variables, out, schedule = model()
    main, exe = static.default_main_program(), static.Executor()
    exe.run(static.default_startup_program())
    for ids in ([0, 1, 2, 3], [0, 1, 2, 4]):
        exe.run(main, feed(*ids))
    static.save(main, folder / "save/state")
    static.save_inference_model(folder / "inference/model", variables, out, exe)
    expected = {"inference": exe.run(main.clone(True), EVERY_ID, [out])[0].ravel().tolist()}

    state = readers(variables, folder)
    state["dataset"].local_shuffle()
    with state["dataset"].reading() as reader:
        batches = iter(state["loader"])
        reader.next(), next(batches)
        schedule.step()
        static.Checkpointer(folder / "series", state=state).save(2, 1, {"text": "é", "best": 0.5})
        expected["rest"] = rest_of(reader, batches)
    schedule.step(0)
    expected["save"] = two_steps(lambda given: exe.run(main, given, [out]))

    job = Job(folder, servers=2, workers=1)
    worker, rule = job.first.worker, _core.ShrinkRule()
    rule.age_limit = 2
    for ids in ([0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 6]):
        job.step(feed(*ids))
    worker.shrink("table", rule)
    worker.save(b"sharded/base", _core.SaveMode.BASE)
    job.step(feed(0, 1, 6, 7))
    assert worker.shrink("table", rule) == 4
    worker.save(b"sharded/delta", _core.SaveMode.DELTA)
    expected["sharded"] = two_steps(lambda given: job.first.step(given, [out.name]))
    job.close()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    write(Path(sys.argv[1]).resolve())
