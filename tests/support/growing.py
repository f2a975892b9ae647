"""Short ways to grow a tree as a user would, and what must hold for every grown tree."""

import pickle

import brute_force
import numpy as np
import pandas as pd
import pytest

import arbor
from arbor.modelfile.read import from_json
from arbor.modelfile.write import to_json

INTERVAL_CRITERIA = ("squared_error", "f_test", "poisson", "gamma", "tweedie")


def estimator(criterion="gini", **options):
    """Unpruned and at leaf size 1, unless `options` say otherwise."""
    kind = arbor.TreeRegressor if criterion in INTERVAL_CRITERIA else arbor.TreeClassifier
    return kind(**{"criterion": criterion, "min_samples_leaf": 1, "subtree": "largest"} | options)


def fit(X, y, criterion="gini", weights=None, **options):
    """The tree. A lone column is called x."""
    X = X if isinstance(X, dict) or np.ndim(X) == 2 else {"x": X}
    return estimator(criterion, **options).fit(X, y, sample_weight=weights).tree_


def from_counts(counts):
    """Rows (x, y) from the count of each class for each value."""
    x, y, repeats = zip(*[(x, y, n) for x, row in counts.items() for y, n in enumerate(row)], strict=True)
    return np.repeat(x, repeats), np.repeat(y, repeats)


def mixed_table(rng, n, gaps=0.1):
    """A frame of every kind of input, and a noisy score that depends on all of them."""
    a, b, noise = rng.normal(size=(3, n))
    level, grade = rng.integers(0, 9, n), rng.integers(0, 5, n)
    X = pd.DataFrame({
        "a": a,
        "near_a": (rng.normal(0, 0.4, n) - a).astype(np.float32),
        "count": np.where(rng.random(n) < 0.05, -99, (4 * b).round()),
        "level": pd.Categorical.from_codes(level, list("qwertyuio")),
        "grade": pd.Categorical.from_codes(grade, list("EDCBA"), ordered=True),
    })  # fmt: skip
    return X.mask(rng.random(X.shape) < gaps), np.sin(2 * a) + a / 2 + b * (level % 3 - 0.7) + grade % 3 / 2 + noise


def target_for(criterion, score, n_classes=2):
    if criterion in ("gamma", "tweedie"):
        return np.exp(score / 2) * ((score > 0) | (criterion == "gamma"))
    if criterion in INTERVAL_CRITERIA:
        return np.exp(np.tanh(score)).round() if criterion == "poisson" else score
    return np.digitize(score, np.quantile(score, np.arange(1, n_classes) / (n_classes + 1)))


def nodes_of(tree):
    return [tree.node(id) for id in tree.nodes.ids.tolist()]


def assert_figures_match_routing(tree, X, y, weights=None):
    """Each node's stored figures are those of the rows that scoring sends there."""
    y, weights = np.asarray(y), np.ones(len(y)) if weights is None else weights
    for node, rows in brute_force.rows_by_node(tree, X):
        assert node.rows == np.count_nonzero(weights[rows])
        if node.counts is None:
            assert node.mean == pytest.approx(np.average(y[rows], weights=weights[rows]), abs=1e-12 * abs(y).max())
        else:
            assert node.counts == pytest.approx({label: weights[rows & (y == label)].sum() for label in node.counts})


def assert_survives_saving(tree, X):
    loaded = pickle.loads(pickle.dumps(tree))
    assert to_json(arbor.Tree(**from_json(to_json(tree), "the file"))) == to_json(loaded)
    assert loaded == tree
    assert np.array_equal(loaded.predict(X), tree.predict(X))
    assert np.array_equal(loaded.apply(X), tree.apply(X))
    assert str(loaded) == str(tree)
