"""Frames that are read on threads, or that come in chunks, give the same tree."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import arbor
from arbor.table import columns


@pytest.mark.parametrize("n_chunks", [1, 3])
def test_every_library_gives_the_same_tree(n_chunks, monkeypatch):
    monkeypatch.setattr(columns, "_SHARED_ROWS", 1)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=903), "text": rng.choice(list("abc"), 903)})
    X["code"], X["n"] = (
        pd.Categorical(rng.integers(200, size=903).astype(str)),
        pd.array(rng.integers(9, size=903), "Int64"),
    )
    y = (X["x"] + (X["text"] == "a") + X["code"].cat.codes % 2 + X["n"].astype(int) / 4).to_numpy()[3:]
    X = X.mask(rng.random(X.shape) < 0.1)
    whole, size = pa.Table.from_pandas(X), 900 // n_chunks
    chunked = pa.concat_tables([whole[start : start + size] for start in range(3, 903, size)])
    expected = arbor.TreeRegressor(n_jobs=1).fit(X[3:], y).tree_
    for frame in (X[3:], chunked, pl.from_arrow(chunked, rechunk=False)):
        tree = arbor.TreeRegressor(n_jobs=3).fit(frame, y).tree_
        assert str(tree.full) == str(expected.full)
        np.testing.assert_array_equal(tree.full.predict(frame), expected.full.predict(X[3:]))
