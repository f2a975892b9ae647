"""A column that is read where its chunks lie gives what the joined column gives."""

import itertools

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import arbor
from arbor._engine.core.columns import Columns
from arbor.backend import CodedTable, Ensemble, Splitter
from arbor.base.schema import Chunks, Column, Input, Table
from arbor.table import chunks, training_table

N_ROWS = 1500
# Chunks that are empty, of one row, shorter than a block of the kernels, and longer.
EDGES = [0, 0, 1, 70, 70, 326, 327, 1200, N_ROWS]


@pytest.fixture(autouse=True)
def any_chunks_pay(monkeypatch):
    monkeypatch.setattr(chunks, "LEAST_CHUNK_ROWS", 1)


def whole_table():
    rng = np.random.default_rng(0)
    x, n = rng.normal(size=(3, N_ROWS)), rng.integers(100, size=(5, N_ROWS))
    late, scattered = np.arange(N_ROWS) >= 1200, rng.random(N_ROWS) < 0.1
    table = pa.table(
        {
            "double": x[0],
            "single": pa.array(x[1].astype(np.float32), mask=scattered),
            "late_fraction": np.where(late, x[2], n[0]),
            "long": pa.array(n[1] + 2**60, mask=late),
            "byte": n[2].astype(np.int8),
            "unsigned": n[2][::-1].astype(np.uint64),
            "day": pa.array(n[3].astype("M8[D]"), mask=scattered[::-1]),
            "moment": n[4].astype("M8[ms]"),
            "text": rng.choice(list("abc"), N_ROWS),
        }
    )
    return table, x.sum(axis=0) + n.sum(axis=0) / 30


def in_chunks(table, library):
    """Each chunk is a copy, so that reading past its end would not find the next."""
    parts = [table.take(np.arange(start, stop)) for start, stop in itertools.pairwise(EDGES)]
    if library == "arrow":
        return pa.concat_tables(parts)
    return pl.concat([pl.from_arrow(part) for part in parts], rechunk=False)


LIBRARIES = pytest.mark.parametrize("library", ["arrow", "polars"])


@LIBRARIES
def test_numbers_and_times_stay_in_their_chunks(library):
    whole = whole_table()[0]
    table, rows = training_table(in_chunks(whole, library)), np.random.default_rng(0).permutation(N_ROWS)
    assert [isinstance(column.values, Chunks) for column in table.columns] == [True] * 8 + [False]
    for own, joined in zip(table.columns[:8], training_table(whole).columns, strict=False):
        present = rows if joined.gaps is None else rows[~joined.gaps[rows]]
        np.testing.assert_array_equal(own.values_at(present), joined.values[present])


@LIBRARIES
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subtree": "largest", "min_samples_leaf": 1, "max_surrogates": 2},
        {"missing": "distribute", "max_depth": 5},
        {"max_branches": 3, "special_codes": {"byte": [7]}, "categorical_features": ["unsigned"], "max_depth": 3},
        {"cut_points": {"double": [-1, 0, 1]}, "round_cuts": {"single": 0.5}},
        {"optimize": True, "max_depth": 2, "subtree": "largest"},
        {"criterion": "absolute_error", "max_depth": 3},
    ],
    ids=str,
)
def test_chunks_give_the_same_model_and_predictions(library, options):
    whole, y = whole_table()
    X = in_chunks(whole, library)
    tree, expected = (arbor.TreeRegressor(**options).fit(own, y).tree_ for own in (X, whole))
    assert tree == expected and tree.record == expected.record
    assert [own.numbers for own in tree.inputs] == [own.numbers for own in expected.inputs]
    np.testing.assert_array_equal(tree.full.predict(X), expected.full.predict(whole))


@LIBRARIES
def test_the_backend_reads_chunks_in_any_order_of_rows(library):
    whole, y = whole_table()
    X, rows = in_chunks(whole, library), np.random.default_rng(0).integers(N_ROWS, size=700)
    tree = Splitter(CodedTable(X, max_bins=50), y, "squared_error").grow()
    assert tree == Splitter(CodedTable(whole, max_bins=50), y, "squared_error").grow()
    np.testing.assert_array_equal(tree.positions(X, rows), tree.positions(whole)[rows])
    np.testing.assert_array_equal(Ensemble([tree]).sum(X), tree.predict(whole))


def test_a_series_of_text_keeps_its_chunks():
    text = pl.concat([pl.Series("text", ["a", "b"] * 5000)] * 3, rechunk=False)
    assert training_table({"text": text}).inputs[0].levels == ("a", "b")
    assert text.n_chunks() == 3


def test_a_fault_in_a_later_chunk_is_named():
    X = pa.table({"id": pa.chunked_array([[1, 2], [3, 2**63]], pa.uint64())})
    with pytest.raises(ValueError, match=r"column 'id' has integers of 2\*\*63 or more"):
        training_table(X)


@pytest.mark.parametrize("parts", [[np.zeros(2), np.zeros(2)], [np.zeros(2), np.zeros(3, np.float32)]])
def test_kernels_refuse_chunks_that_do_not_make_up_the_column(parts):
    with pytest.raises(ValueError, match="expected"):
        Columns(Table((Input("x"),), (Column(Chunks(tuple(parts))),), 5))
