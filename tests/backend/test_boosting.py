"""What boosters need: the gradient criterion, bins, each row's leaf, and targets on a few rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import arbor
from arbor.backend import CodedTable, GradientSplitter, Splitter, flatten


def random_round(seed, n):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), rng.integers(6, size=n), rng.integers(5, size=n)])
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    chances = 1 / (1 + np.exp(-rng.normal(0, 1 + seed % 3, n)))
    events = rng.random(n) < 0.3 + 0.3 * (X[:, 0] > 0) + 0.2 * (X[:, 2] % 2 == 1)
    return X, chances - events, chances * (1 - chances)


def two_way_splits(x, nominal, cuts=None):
    """Masks of the lower branch."""
    gaps, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if nominal:
        masks = [np.isin(x, subset) for k in range(len(values) + 1) for subset in itertools.combinations(values, k)]
    else:
        masks = [x < cut for cut in [*(values[1:] if cuts is None else cuts), np.inf]]
    return [mask | placed for mask in masks for placed in (False, gaps)]


def best_gain(masks, g, h, l2, min_hessian, lowest=-np.inf, highest=np.inf, direction=0):
    best = 0.0
    for mask in masks:
        G, H = (np.array([part[mask].sum(), part[~mask].sum()]) for part in (g, h))
        if mask.any() and not mask.all() and H.min() >= min_hessian:
            steps = -G / (H + l2)
            if lowest <= steps.min() and steps.max() <= highest and direction * (steps[1] - steps[0]) >= 0:
                best = max(best, (G**2 / (H + l2)).sum() - g.sum() ** 2 / (h.sum() + l2))
    return best


def rows_by_node(flat, leaves):
    inside = np.arange(len(flat.parent))[:, None] == leaves
    for node in range(len(flat.parent) - 1, 0, -1):
        inside[flat.parent[node]] |= inside[node]
    return inside


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("max_bins", [None, 16])
def test_every_split_and_step_matches_brute_force(seed, max_bins):
    X, g, h = random_round(seed, [60, 400, 1500][seed % 3])
    l2, min_hessian, h = [0, 0.3, 5, 50][seed % 4], [1e-3, 1.0][seed // 6], None if seed in (3, 10) else h
    table, leaves = CodedTable(X, categorical_features=[2], max_bins=max_bins), np.empty(len(X), np.int32)
    splitter = GradientSplitter(table, l2=l2, min_hessian=min_hessian, learning_rate=0.5, max_depth=4)
    flat, h = flatten(splitter.grow(g, h, leaves=leaves)), np.ones(len(g)) if h is None else h
    for node, rows in enumerate(rows_by_node(flat, leaves)):
        assert flat.values[node] == pytest.approx(-0.5 * g[rows].sum() / (h[rows].sum() + l2))
        if flat.depth[node] < 4:
            masks = [m for j in range(3) for m in two_way_splits(X[rows, j], j == 2, table.cut_points.get(f"x{j}"))]
            expected = best_gain(masks, g[rows], h[rows], l2, min_hessian)
            assert flat.gain[node] * flat.weight[node] == pytest.approx(expected, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_steps_keep_monotonic_constraints_and_splits_are_the_best_that_do(seed):
    rng, l2 = np.random.default_rng(seed), [0, 3][seed % 2]
    X, h = rng.normal(size=(800, 2)), rng.gamma(1, 0.1, 800)
    g = -h * (X[:, 0] - X[:, 1] + np.sin(3 * X[:, 0]) + seed) + rng.normal(0, 0.3, 800)
    table, directions = CodedTable(X, max_bins=[None, 32][seed // 4]), [1, -1]
    tree = GradientSplitter(table, l2=l2, max_depth=5, monotonic_cst=directions).grow(g, h)
    grid = tree.predict(np.array(list(itertools.product(np.linspace(-3, 3, 60), repeat=2)))).reshape(60, 60)
    assert (np.diff(grid, axis=0) >= 0).all() and (np.diff(grid, axis=1) <= 0).all()
    flat, bounds = flatten(tree), {0: (-np.inf, np.inf)}
    for node, rows in enumerate(rows_by_node(flat, table.leaves(tree))):
        if flat.depth[node] < 5:
            masks = [two_way_splits(X[rows, j], False, table.cut_points.get(f"x{j}")) for j in range(2)]
            gains = [best_gain(masks[j], g[rows], h[rows], l2, 1e-3, *bounds[node], directions[j]) for j in range(2)]
            assert flat.gain[node] * flat.weight[node] == pytest.approx(max(gains), rel=1e-7, abs=1e-9)
        if flat.n_children[node]:
            low, high = (flat.first_child[node] + np.arange(2))[:: directions[flat.column[node]]]
            middle = (flat.values[low] + flat.values[high]) / 2
            bounds[low], bounds[high] = (bounds[node][0], middle), (middle, bounds[node][1])


def test_rows_without_curvature_still_count_and_the_tree_can_be_saved(tmp_path):
    X, g, h = random_round(0, 500)
    h[::7] = 0
    tree = GradientSplitter(CodedTable(X[:, :1]), l2=1, max_depth=1).grow(g, h)
    flat = flatten(tree)
    assert flat.gain[0] * flat.weight[0] == pytest.approx(best_gain(two_way_splits(X[:, 0], False), g, h, 1, 1e-3))
    tree.save(tmp_path / "step.json")
    assert np.array_equal(arbor.load(tmp_path / "step.json").predict(X[:, :1]), tree.predict(X[:, :1]))


@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 9}, {"missing": "distribute", "max_depth": 5}, {"max_surrogates": 1}]
)
@pytest.mark.parametrize("n", [300, 300_000])
def test_the_leaves_of_growth_are_those_of_routing(options, n):
    X, g, h = random_round(1, n)
    table, leaves = CodedTable(np.tile(X, 3)), np.empty(n, np.int32)
    options = {"max_depth": 8} | options
    for rows in (None, np.random.default_rng(0).integers(n, size=n // 2)):
        tree = GradientSplitter(table, **options).grow(g, h, rows, leaves=leaves, n_jobs=2)
        assert np.array_equal(leaves, table.leaves(tree))
    tree = Splitter(table, g > 0, "gini", sample_weight=h > 0.1, **options).grow(leaves=leaves)
    assert np.array_equal(leaves, table.leaves(tree))


def test_a_target_on_some_rows_reads_no_others():
    X, g, h = random_round(2, 2000)
    table, rows = CodedTable(X), np.random.default_rng(0).integers(2000, size=300)
    known_g, known_h = (np.where(np.isin(np.arange(2000), rows), values, np.nan) for values in (g, h))
    whole = Splitter(table, g, "squared_error", sample_weight=h)
    part = Splitter(table, pd.Series(known_g), "squared_error", sample_weight=known_h, rows=rows)
    assert part.grow() == whole.grow(rows)
    assert part.best_splits(rows[:99]) == whole.best_splits(rows[:99])
    with pytest.raises(ValueError, match="among those"):
        part.grow(np.arange(2000))
    booster = GradientSplitter(table, l2=1, max_depth=3)
    alone = GradientSplitter(CodedTable(X[rows]), l2=1, max_depth=3).grow(g[rows], h[rows])
    assert booster.grow(known_g, known_h, rows).predict(X) == pytest.approx(alone.predict(X))


def test_bins_are_even_and_limit_cuts_as_cut_points_do():
    rng, n = np.random.default_rng(0), 120_000
    X = pd.DataFrame({"smooth": rng.lognormal(size=n).astype(np.float32), "few": rng.integers(5, size=n)})
    X["zeros"], X["coded"] = rng.exponential(size=n) * (rng.random(n) < 0.1), rng.choice([-99, *range(500)], n)
    X["day"], X["job"] = np.datetime64("2026-01-01") + rng.integers(900, size=n), rng.choice(list("abc"), n)
    X.loc[::50, "smooth"], X.loc[1::999, "smooth"] = np.nan, np.inf
    y = np.log1p(X.smooth.clip(0, 9).fillna(0)) + X.zeros + X.few % 2 + X.coded % 100 / 50 + rng.normal(size=n)
    special = {"special_codes": {"coded": [-99]}}
    table = CodedTable(X, max_bins=40, **special)
    cuts = table.cut_points
    assert list(cuts) == ["smooth", "few", "zeros", "coded"] and cuts["few"] == (0.5, 1.5, 2.5, 3.5)
    for name in ("smooth", "zeros", "coded"):
        sizes = np.bincount(np.digitize(X[name][(X[name] > 0) & (X[name] < np.inf)], cuts[name]))[1:]
        assert len(cuts[name]) == 39 and sizes.max() < 1.5 * sizes.min()
    tree = Splitter(table, y, "squared_error", max_depth=9).grow()
    assert tree == Splitter(CodedTable(X, **special), y, "squared_error", max_depth=9, cut_points=cuts).grow()
    flat = flatten(tree)
    assert set(flat.threshold[(flat.column == 0) & np.isfinite(flat.threshold)]) <= set(cuts["smooth"])


def test_a_sparse_table_takes_bins():
    X = sparse.random_array((3000, 5), density=0.2, random_state=0).tocsr()
    table, y = CodedTable(X, max_bins=8), X.toarray() @ np.arange(5.0)
    dense = Splitter(CodedTable(X.toarray()), y, "squared_error", max_depth=4, cut_points=table.cut_points).grow()
    assert Splitter(table, y, "squared_error", max_depth=4).grow().predict(X) == pytest.approx(dense.predict(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gradients": np.full(50, np.nan)}, "gradients must be finite"),
        ({"gradients": np.ones(49)}, "gradients needs one value for each"),
        ({"gradients": ["a"] * 50}, "array of numbers"),
        ({"gradients": np.full(50, 1e200)}, "rescale"),
        ({"hessians": -np.ones(50)}, "not negative"),
        ({"hessians": np.zeros(50)}, "at least one above zero"),
        ({"hessians": np.full(50, np.nan)}, "finite"),
        ({"rows": []}, "at least one row"),
        ({"leaves": np.empty(50)}, "np.int32"),
    ],
)
def test_bad_rounds_are_named(arguments, message):
    X, g, h = random_round(0, 50)
    with pytest.raises(ValueError, match=message):
        GradientSplitter(CodedTable(X)).grow(**{"gradients": g, "hessians": h} | arguments)


def test_bad_set_ups_are_named():
    table = CodedTable(np.eye(3))
    with pytest.raises(ValueError, match="max_bins"):
        CodedTable(np.eye(3), max_bins=1)
    with pytest.raises(ValueError, match="l2"):
        GradientSplitter(table, l2=-1)
    with pytest.raises(TypeError, match="no option 'max_branches'"):
        GradientSplitter(table, max_branches=3)
