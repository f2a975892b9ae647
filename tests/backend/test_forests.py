"""What a forest asks of a splitter: a few of many columns, and other weights for each tree."""

import numpy as np
import pytest

import arbor
from arbor.backend import CodedTable, Splitter


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("entropy", 5), ("squared_error", 0)])
@pytest.mark.parametrize("options", [{}, {"max_branches": 3, "max_depth": 2}, {"max_leaf_nodes": 20}])
@pytest.mark.parametrize("weighted", [False, True])
def test_some_columns_give_the_tree_of_a_table_without_the_others(criterion, n_classes, options, weighted):
    rng = np.random.default_rng(0)
    X, columns = rng.normal(size=(1500, 70)).round(1 if "max_branches" in options else 3), [3, 31, 32, 69]
    score = X[:, columns].sum(axis=1) + rng.normal(size=len(X))
    X[rng.random(len(X)) < 0.1, 31:34] = np.nan
    y = score.argsort().argsort() * n_classes // len(X) if n_classes else score
    options = options | {"sample_weight": rng.integers(3, size=len(X)) if weighted else None}
    tree = Splitter(CodedTable(X), y, criterion, **options).grow(columns=columns)
    twin = Splitter(CodedTable(X[:, columns]), y, criterion, **options).grow()
    assert tree.n_leaves > 5
    np.testing.assert_array_equal(tree.positions(X), twin.positions(X[:, columns]))
    assert [j for j, described in enumerate(tree.inputs) if not described.complete] == [31, 32, 33]


def test_gaps_are_those_of_the_trees_own_rows():
    X = np.random.default_rng(0).normal(size=(600, 9))
    X[0, 4] = X[599, 7] = np.nan
    splitter = Splitter(CodedTable(X), X[:, 0], "squared_error", max_features=1, max_depth=1)
    for rows, gapped in ((np.arange(5), [4]), (np.arange(1, 600), [7]), (None, [4, 7])):
        assert [j for j, described in enumerate(splitter.grow(rows).inputs) if not described.complete] == gapped


def test_every_allowed_column_is_drawn_equally_often():
    X = np.random.default_rng(0).normal(size=(20, 12))
    splitter = Splitter(CodedTable(X), X.sum(axis=1), "squared_error", max_features=3)
    draws = [[rule.input for rule in splitter.best_splits(columns=range(2, 12), seed=seed)] for seed in range(500)]
    names, counts = np.unique(draws, return_counts=True)
    assert set(names) == {f"x{j}" for j in range(2, 12)} and all(len(set(drawn)) == 3 for drawn in draws)
    assert np.abs(counts - 150).max() < 40


@pytest.mark.parametrize("rows", [None, np.arange(0, 300, 2)])
@pytest.mark.parametrize("criterion", ["gini", "poisson"])
def test_other_weights_give_the_tree_of_a_new_splitter(criterion, rows):
    rng = np.random.default_rng(0)
    table, (first, second) = CodedTable(X := rng.normal(size=(300, 6))), rng.integers(4, size=(2, 300))
    options = {"class_weight": "balanced"} if criterion == "gini" else {"exposure": rng.random(300) + 0.5}
    options |= {"y": rng.poisson(1 + (X[:, 0] > 0)), "criterion": criterion, "rows": rows, "min_samples_leaf": 0.02}
    splitter = Splitter(table, sample_weight=first, **options)
    for own, weights in ((splitter.with_weights(second), second), (splitter, first)):
        twin = Splitter(table, sample_weight=weights, **options)
        np.testing.assert_array_equal(own.grow().nodes.values, twin.grow().nodes.values)
    with pytest.raises(ValueError, match="sample_weight"):
        splitter.with_weights(-second)


@pytest.mark.parametrize("shape", [(40_000, 6), (30_000, 90), (300, 9000)])
def test_a_table_coded_for_many_trees_gives_the_estimators_tree(shape):
    """Its inputs of few values have a code for each, and a wide one is read by column too."""
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) * np.resize([1, 3, 300, 1e6], shape[1])).round() + 0.0
    X[::11, 1], X[::13, 2], X[5, 0] = np.nan, np.inf, -np.inf
    y = np.sin(X[:, 0].clip(-9, 9)) + (X[:, 1] > 1) + X[:, 2].clip(-300, 300) / 300 + rng.normal(size=len(X))
    options = {"max_features": "sqrt", "random_state": 1, "max_depth": 9, "min_samples_leaf": 1}
    own = Splitter(CodedTable(X), y, "squared_error", **options).grow()
    fitted = arbor.TreeRegressor(criterion="squared_error", subtree="largest", **options).fit(X, y).tree_
    assert own.n_leaves > 20 and np.array_equal(own.apply(X), fitted.apply(X))
