"""Admission tables in a running program, against values worked out by hand."""

import numpy as np
import pytest

import paddle_lite_core as paddle
from paddle_lite_core import static
from paddle_lite_core.distributed import CountFilterEntry, ProbabilityEntry, ShowClickEntry
from paddle_lite_core.errors import UnsupportedError
from running import Run, assert_close, column


def embed(ids="ids", entry=None, name="table", width=1, lod_level=0, **options):
    """A lookup in a table whose rows start as 1."""
    attr = paddle.ParamAttr(name, initializer=paddle.nn.initializer.Constant(1))
    ids = static.data(ids, [None, 1], "int64", lod_level)
    return static.nn.sparse_embedding(ids, [10, width], entry=entry, param_attr=attr, **options)


def descend(*rows):
    """Each occurrence of an id lowers its row by 1/8."""
    paddle.optimizer.SGD(0.125).minimize(paddle.add_n([paddle.sum(r) for r in rows]))


def read(run, rows, *ids):
    return run({"ids": column(*ids)}, [rows])[0].ravel().tolist()


def test_an_id_reads_as_zeros_and_learns_nothing_until_its_third_pull():
    rows = embed(entry=CountFilterEntry(3))
    descend(rows)
    run = Run()
    assert [read(run, rows, 7) for _ in range(4)] == [[0], [0], [1], [0.875]]


def test_repeats_within_a_step_count_from_the_next_step():
    rows = embed(entry=CountFilterEntry(3))
    descend(rows)
    run = Run()
    assert read(run, rows, 7, 7, 7, 8) == [0, 0, 0, 0]
    assert read(run, rows, 7, 7, 8) == [1, 1, 0]
    assert read(run, rows, 7, 8) == [0.75, 1]


def test_lookups_that_are_merged_or_unused_still_count():
    entry = CountFilterEntry(4)
    rows, twin, _ = embed(entry=entry), embed(entry=entry), embed(entry=entry)
    descend(rows, twin)
    run = Run()
    assert [read(run, rows, 7) for _ in range(3)] == [[0], [1], [0.75]]


def test_any_64_bit_id_has_a_row_of_its_own():
    rows = embed()
    descend(rows)
    run = Run()
    ids = np.array([0, 2**64 - 1, 2**63, 2**63 - 1, 2**32, 2**64 - 1], np.uint64)[:, None]
    run({"ids": ids})
    assert run({"ids": ids}, [rows])[0].ravel().tolist() == [0.875, 0.75, 0.875, 0.875, 0.875, 0.75]


def test_the_padding_id_is_never_counted():
    rows = embed(padding_idx=0)
    descend(rows)
    run = Run()
    assert read(run, rows, 0, 1) == [0, 1]
    assert run.state()["table counts"].tolist() == [1, 0]


def test_a_probability_admits_that_share_of_the_waiting_ids_in_each_step():
    rows = embed(entry=ProbabilityEntry(0.2))
    descend(rows)
    run = Run()
    shares = [np.count_nonzero(read(run, rows, *range(20_000))) / 20_000 for _ in range(2)]
    assert shares == pytest.approx([0.2, 0.36], abs=0.012)


@pytest.mark.parametrize("replicas", [None, 2])
def test_clicks_admit_the_ids_of_their_own_samples(replicas):
    static.data("show", [None, 1]), static.data("click", [None, 1], "int64")
    rows = embed(entry=ShowClickEntry("show", "click"), lod_level=1)
    descend(static.nn.sequence_pool(rows, "sum") * (replicas or 1))  # Replicas take the mean.
    ids = paddle.create_lod_tensor(column(1, 2, 3, 1), [[2, 2]])
    feed = {"ids": ids, "show": np.float32([[5], [20]]), "click": column(5, 0)}
    run = Run(replicas=replicas)
    for step in range(7):  # Each step adds 7 to the score of id 1, 5 to id 2's and 2 to id 3's.
        run(feed)
        expected = [
            1 - occurrences * (step + 1 - admitted) / 8 if step >= admitted else 0
            for occurrences, admitted in [(2, 2), (1, 2), (1, 5)]
        ]
        assert run.scope.table_rows("table", [1, 2, 3]).ravel().tolist() == expected


def test_two_tables_follow_their_own_widths_and_policies():
    wide, narrow = embed(name="wide", width=3), embed(entry=CountFilterEntry(2), name="narrow")
    descend(wide, narrow)
    run = Run()
    assert_close(run({"ids": column(4)}, [wide, narrow]), [[[1] * 3], [[0]]], 0)
    assert_close(run({"ids": column(4)}, [wide, narrow]), [[[0.875] * 3], [[1]]], 0)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: paddle.optimizer.Adagrad(0.1, initial_accumulator_value=0.5),
        lambda: paddle.optimizer.Adam(0.1, lazy_mode=True),
        lambda: paddle.optimizer.Momentum(0.1),
    ],
)
def test_a_table_trains_as_a_dense_embedding_does(optimizer):
    rows = embed(width=5)
    attr = paddle.ParamAttr("dense", initializer=paddle.nn.initializer.Constant(1))
    dense = paddle.nn.Embedding(3, 5, sparse=True, weight_attr=attr)(
        static.data("ids", [None, 1], "int64")
    )
    optimizer().minimize(paddle.sum(rows**3) + paddle.sum(dense**3))
    run = Run()
    for ids in [0, 1, 2, 2], [2, 0, 1, 0], [1, 2, 0]:
        run({"ids": column(*ids)})
    assert_close([run.scope.table_rows("table", [0, 1, 2])], [run.get("dense")])


def test_one_table_cannot_have_two_policies():
    with pytest.raises(ValueError, match="count_filter_entry:3"):
        descend(embed(entry=CountFilterEntry(2)), embed(entry=CountFilterEntry(3)))
        Run()({"ids": column(1)})


def test_one_table_cannot_have_two_optimizers_in_a_step():
    _, gradients = paddle.optimizer.Adam().minimize(paddle.sum(embed()))
    with pytest.raises(UnsupportedError, match="updating a sparse table twice"):
        paddle.optimizer.SGD().apply_gradients(gradients)
        Run()({"ids": column(1)})
