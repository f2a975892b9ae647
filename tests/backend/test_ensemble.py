"""An ensemble gives exactly what its trees give one by one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from arbor.backend import CodedTable, Ensemble, Splitter, read_rows


def mixed(n_rows, seed, levels="abcde"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({
        "x": rng.normal(size=n_rows), "n": rng.integers(-1, 9, n_rows), "job": rng.choice(list(levels), n_rows),
        "grade": pd.Categorical(rng.integers(4, size=n_rows), ordered=True),
    })  # fmt: skip
    X["twin"] = X["x"] + rng.normal(size=n_rows) / 3
    y = X["x"] + (X["n"] == -1) + X["job"].isin(["a", "d"]) + X["grade"].cat.codes / 2 + rng.normal(size=n_rows)
    return X.mask(rng.random(X.shape) < [0.1, 0, 0.1, 0.1, 0.1]), y.to_numpy()


def grown(table, y, criterion="squared_error", **options):
    splitter, rng = Splitter(table, y, criterion, max_depth=5, **options), np.random.default_rng(0)
    trees = [splitter.grow(rng.integers(table.n_rows, size=table.n_rows)) for _ in range(5)]
    return [splitter.grow([0]), *trees]


def check(trees, X):
    ensemble = Ensemble(trees)
    total = sum(tree.predict_proba(X) if tree.target.classes else tree.predict(X) for tree in trees)
    positions = np.column_stack([tree.positions(X) for tree in trees])
    for scorer, rows in ((ensemble, X), (pickle.loads(pickle.dumps(ensemble)), read_rows(X, trees[0]))):
        np.testing.assert_array_equal(scorer.sum(rows), total, strict=True)
        np.testing.assert_array_equal(scorer.positions(rows), positions, strict=True)


@pytest.mark.parametrize("criterion", ["squared_error", "gini"])
@pytest.mark.parametrize("options", [{}, {"missing": "distribute"}, {"max_surrogates": 2}, {"max_branches": 4}])
def test_it_agrees_with_each_tree(criterion, options):
    X, y = mixed(400, 0)
    y = np.digitize(y, [0, 1, 2]) if criterion == "gini" else y
    trees = grown(CodedTable(X, special_codes={"n": [-1]}), y, criterion, **options)
    new, _ = mixed(2500, 1, "abcdez")
    for n_rows in (0, 1, 3, 4, 17, 2500):
        check(trees, new[:n_rows])


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_matrices(convert):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 40)) * (rng.random((2500, 40)) < 0.5)
    X[::7, 3] = np.nan
    trees = grown(CodedTable(X[:300]), np.nansum(X[:300, 2:6], axis=1))
    for n_rows in (1, 2500):
        check(trees, convert(X[:n_rows]))
    check(trees[:1], convert(X))


def test_threads_change_nothing():
    X, y = mixed(9000, 0)
    trees = grown(CodedTable(X[:300]), y[:300], missing="distribute") * 40
    np.testing.assert_array_equal(Ensemble(trees).sum(X, n_jobs=3), sum(tree.predict(X) for tree in trees))


def test_a_refused_level_is_named():
    X, y = mixed(400, 0)
    trees = grown(CodedTable(X[["job"]]), y)
    ensemble = Ensemble([*trees, trees[1].replace(refuse_unseen=True)])
    for score in (ensemble.sum, ensemble.positions):
        with pytest.raises(ValueError, match="column 'job' has the level 'z' in row 1"):
            score({"job": ["a", "z"]})


def test_trees_that_do_not_belong_together():
    X, y = mixed(50, 0)
    tree = grown(CodedTable(X), y)[1]
    for trees, error, message in [
        ([], ValueError, "at least one"),
        (tree, TypeError, "list of arbor.Tree"),
        ([tree, None], TypeError, "expected an arbor.Tree"),
        ([tree, grown(CodedTable(X[["x"]]), y)[1]], ValueError, "tree 1 has other columns"),
        ([tree, grown(CodedTable(X), y > 0, "gini")[1]], ValueError, "tree 1 has other classes"),
    ]:
        with pytest.raises(error, match=message):
            Ensemble(trees)
    with pytest.raises(ValueError, match="does not hold the inputs"):
        Ensemble([tree]).sum(read_rows(X[["x"]], grown(CodedTable(X[["x"]]), y)[1]))
