"""Many columns or many classes make batches shorter, and change no result."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import arbor
from arbor.cli import main
from arbor.datafiles import cells
from arbor.datafiles.read import read_batches


@pytest.fixture
def rows(monkeypatch, tmp_path):
    monkeypatch.setattr(cells, "BATCH_CELLS", 400)
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(np.random.default_rng(0).integers(99, size=(95, 10))).add_prefix("c")
    rows.to_csv("rows.csv", index=False)
    rows.to_parquet("rows.parquet")
    return rows


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_a_batch_has_a_limited_number_of_cells(rows, name):
    assert [len(batch.source) for batch in read_batches(name, [])] == [40, 40, 15]


def test_probabilities_are_written_in_parts(rows):
    tree = arbor.TreeClassifier(subtree="largest").fit(rows, rows["c0"].to_numpy() // 10).tree_
    tree.save("model.json")
    assert not main(["predict", "model.json", "rows.csv", "-o", "scored.parquet"])
    scored = pd.read_parquet("scored.parquet")
    assert pq.ParquetFile("scored.parquet").num_row_groups == 10
    assert scored.iloc[:, :10].astype(int).equals(rows)
    assert scored["node"].tolist() == tree.apply(rows).tolist()
    np.testing.assert_array_equal(scored.iloc[:, 12:], tree.predict_proba(rows))
