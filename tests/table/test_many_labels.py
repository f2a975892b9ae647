"""Labels that are numbered and sorted in batches, against one call of `dict` and of `sorted`."""

import numpy as np
import pytest

from arbor.table import many_labels, training_table


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(many_labels, "BATCH", 8)


def words(n, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("ab é😀"), rng.integers(4))) for _ in range(n)]


@pytest.mark.parametrize("n", [0, 1, 7, 8, 9, 16, 17, 500])
def test_batches_number_cells_as_one_pass_does(n):
    cells = words(n)
    codes, labels = many_labels.numbered(cells)
    assert labels == list(dict.fromkeys(cells))
    assert [labels[code] for code in codes] == cells


@pytest.mark.parametrize("n", [0, 1, 8, 9, 17, 100])
@pytest.mark.parametrize("arrange", [list, tuple, sorted, lambda labels: sorted(labels, reverse=True)])
def test_batches_sort_labels_as_one_call_does(n, arrange):
    labels = arrange(list(dict.fromkeys(words(1000)))[:n])
    assert [labels[i] for i in many_labels.ascending_order(labels)] == sorted(labels)


def test_a_column_read_in_batches_keeps_its_cells():
    cells = words(500)
    table = training_table({"word": cells})
    levels, (codes, _, lookup) = table.inputs[0].levels, table.columns[0]
    assert list(levels) == sorted(set(cells))
    assert [levels[position] for position in lookup[codes]] == cells
