"""Under monotonic constraints the screen also drops inadmissible bins, and guesses thresholds. The tree is the same."""

import numpy as np
import pytest

from arbor.backend import CodedTable, GradientSplitter, Splitter, flatten


def tight_case(seed, n=6000):
    """Strong inputs, whose best cuts soon leave their children almost no leeway."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    score = X[:, 0] + 0.7 * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(size=n)
    X[:, 2] = X[:, 2].round(1)
    X[rng.random(X.shape) < rng.choice([0, 0.1])] = np.nan
    X[rng.random(n) < 0.05, 1] = -99
    return rng, X, score, [1, 1, *rng.choice([-1, 0, 1, 1], 3)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["squared_error", "f_test", "gini", "entropy", "poisson", "gamma"])
def test_screening_finds_what_a_full_sort_finds_in_deep_trees(criterion, seed):
    rng, X, score, directions = tight_case(seed)
    y = {"poisson": rng.poisson(np.exp(score / 3)), "gamma": np.exp(score / 2), "gini": score > 0, "entropy": score > 1}
    options = {
        "monotonic_cst": directions, "max_depth": 8, "min_samples_leaf": 3, "max_competitors": seed // 2,
        "sample_weight": rng.uniform(0.1, 2, len(X)) if seed % 2 else None,
        "missing": rng.choice(["search", "search", "largest_branch"]).item(),
    } | ({"p_adjust": "none", "alpha": 1} if criterion == "f_test" else {})  # fmt: skip
    table = CodedTable(X, special_codes={1: [-99]} if seed % 3 == 0 else None)
    # INTERVALBINS sorts every value, and then leaves inputs with fewer than SEARCHBINS of them alone.
    screened, listed = (
        Splitter(table, y.get(criterion, score), criterion, **options, **more).grow()
        for more in ({}, {"interval_bins": 1, "search_bins": 10_000})
    )
    assert np.array_equal(screened.nodes.rules["input"], listed.nodes.rules["input"])
    assert np.array_equal(screened.apply(X), listed.apply(X))


def best_penalised_gain(x, gradients, hessians, l2, direction, lowest, highest):
    order = np.argsort(x)
    sums, weights = -gradients[order].cumsum(), hessians[order].cumsum()
    total, weight, sums, weights = sums[-1], weights[-1], sums[:-1], weights[:-1]
    left, right = sums / (weights + l2), (total - sums) / (weight - weights + l2)
    allowed = (np.minimum(left, right) >= lowest - 1e-10) & (np.maximum(left, right) <= highest + 1e-10)
    allowed &= direction * (sums / weights - total / weight) <= 0
    gains = left * sums + right * (total - sums) - total**2 / (weight + l2)
    return gains[allowed].max(initial=0) / weight


@pytest.mark.parametrize("l2", [0, 0.1, 30])
def test_a_booster_finds_the_best_admissible_cut_in_every_node(l2):
    rng = np.random.default_rng(0)
    X, hessians = rng.normal(size=(5000, 3)), rng.uniform(0.05, 0.25, 5000)
    gradients = -hessians * (0.5 + X[:, 0] + 0.7 * X[:, 1] + rng.normal(size=5000))
    splitter = GradientSplitter(CodedTable(X), l2=l2, min_hessian=0, max_depth=6, monotonic_cst=[1, 1, 1])
    flat = flatten(splitter.grow(gradients, hessians))
    queue = [(0, np.arange(5000), -np.inf, np.inf)]
    for node, rows, lowest, highest in queue:
        if flat.depth[node] < 6 and len(rows) > 1:
            best = max(
                best_penalised_gain(x, gradients[rows], hessians[rows], l2, 1, lowest, highest) for x in X[rows].T
            )
            assert flat.gain[node] == pytest.approx(best, rel=1e-6, abs=1e-12)
        if (child := flat.first_child[node]) >= 0:
            middle, left = flat.values[child : child + 2].mean(), X[rows, flat.column[node]] < flat.threshold[node]
            queue += [(child, rows[left], lowest, middle), (child + 1, rows[~left], middle, highest)]
