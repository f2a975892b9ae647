"""Every node of multiway trees against dynamic programming over all values."""

import numpy as np
import pytest

import arbor


def best_gain(x, y, weights, max_branches, leaf_size):
    """Under squared error, for distinct values."""
    order, places = np.argsort(x), np.arange(len(x) + 1)
    weight = np.append(0, weights[order].cumsum())
    total = np.append(0, (weights * (y - np.average(y, weights=weights)))[order].cumsum())
    scores = np.full((len(places), len(places)), -np.inf)
    fits = places - places[:, None] >= leaf_size
    np.divide((total - total[:, None]) ** 2, weight - weight[:, None], out=scores, where=fits)
    best, gain = scores[0], 0
    for _ in range(max_branches - 1):
        best = (best[:, None] + scores).max(axis=0)
        gain = max(gain, best[-1])
    return gain / weight[-1]


@pytest.mark.parametrize(("leaf_size", "max_branches"), [(1, 3), (5, 4), (40, 4), (200, 4)])
@pytest.mark.parametrize("kind", ["noise", "outliers", "spikes", "rare events"])
def test_every_node_comes_close_to_its_best_split(kind, leaf_size, max_branches):
    rng = np.random.default_rng(leaf_size)
    X, weights = rng.normal(size=(900, 4)), rng.integers(1, 4, 900) * 1.0
    y = rng.standard_t(2, 900) if kind == "outliers" else rng.normal(size=900)
    if kind == "spikes":
        for x in X.T:
            y[np.argsort(x)[rng.integers(850) :][: rng.integers(2, 12)]] += 4
    if kind == "rare events":
        y = 1.0 * (y + X[:, 0] > 2)
    options = {"max_branches": max_branches, "min_samples_leaf": leaf_size, "max_depth": 3, "subtree": "largest"}
    tree = arbor.TreeRegressor(criterion="squared_error", **options).fit(X, y, weights).tree_
    reached = [(tree.node(0), np.arange(900))]
    for node, rows in reached:
        if node.rule is not None:
            best = max(best_gain(x, y[rows], weights[rows], max_branches, leaf_size) for x in X[rows].T)
            assert 0.95 * best <= node.rule.gain <= best * (1 + 1e-9)
            branches = np.searchsorted(node.rule.cuts, X[rows, int(node.rule.input[1:])], "right")
            reached += [(child, rows[branches == b]) for b, child in enumerate(node.children)]
    assert len(reached) > 1
