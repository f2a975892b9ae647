"""Inputs with very many levels, or with levels among many classes."""

import subprocess
import sys
import threading

import brute_force
import numpy as np
import pandas as pd
import pytest

import arbor
from arbor._engine.multiway.group_table import GroupTable
from arbor.base.parallel import Cancelled, cancellable
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.table import training_table
from arbor.table.target import encode_target


def levels_and_classes(rng, n_rows, n_levels, n_classes):
    x = rng.integers(n_levels, size=n_rows)
    y = np.where(rng.random(n_rows) < 0.5, x % n_classes, rng.integers(n_classes, size=n_rows))
    return x, np.unique(y, return_inverse=True)[1]


def branches_of(rule, x):
    by_level = {level: branch for branch, group in enumerate(rule.groups) for level in group}
    return np.array([by_level.get(level, rule.missing) for level in x])


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("max_branches", [2, 3])
@pytest.mark.parametrize(("n_rows", "n_levels"), [(30, 7), (200, 60), (600, 300)])
@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_levels_are_split_as_well_as_whole_ones(criterion, max_branches, n_rows, n_levels, weighted):
    rng = np.random.default_rng(n_rows)
    x, y = levels_and_classes(rng, n_rows, n_levels, 100)
    weights = rng.uniform(0.5, 2, n_rows) if weighted else np.ones(n_rows)
    options = {"criterion": criterion, "max_branches": max_branches, "min_samples_leaf": 4}
    labels = np.where(x == 0, None, x.astype(str))
    rule = arbor.best_split(labels, y, sample_weight=weights if weighted else None, **options)
    branches = branches_of(rule, labels)
    assert np.bincount(branches).min() >= 4
    assert rule.gain == pytest.approx(brute_force.Node(y, weights, y.max() + 1, criterion).gain(branches))

    target, y = encode_target(y, "nominal")
    training = Training(training_table(x[:, None]), target, y, Options(**options), weights)
    summaries = np.zeros((n_levels, 2 + len(target.classes)))
    for column, added in (0, 1), (1, weights), (2 + y, weights):
        np.add.at(summaries, (x, column), added)
    whole = GroupTable(summaries[summaries[:, 0] > 0], training.settings).partitions()
    assert rule.gain >= max(gain for gain, _, _ in whole.values()) * (0.97 if rule.method == "heuristic" else 1 - 1e-9)


@pytest.mark.parametrize("n_levels", [50, 500])
def test_sparse_levels_keep_class_weights_and_pool_the_rare(n_levels):
    rng = np.random.default_rng(0)
    x, y = levels_and_classes(rng, 3 * n_levels, n_levels, 60)
    class_weights = rng.uniform(0.2, 3, y.max() + 1)
    rule = arbor.best_split(
        x, y, categorical=True, criterion="entropy", min_cat_size=3, class_weight=dict(enumerate(class_weights))
    )
    branches = branches_of(rule, x)
    assert len(set(branches[np.bincount(x)[x] < 3])) == 1
    assert rule.gain == pytest.approx(brute_force.Node(y, class_weights[y], y.max() + 1, "entropy").gain(branches))


NEAR_UNIQUE = """
import resource, numpy as np, arbor
rng = np.random.default_rng(0)
x, y = rng.integers(60_000, size=60_000), rng.integers(1000, size=60_000)
arbor.best_split(x[:9], y[:9], categorical=True)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert arbor.best_split(x, y, categorical=True, criterion="gini", n_jobs=1).gain > 0
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


@pytest.mark.native("a measure of resident memory")
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's unit of resident memory")
def test_memory_follows_the_pairs_of_levels_and_classes():
    kilobytes = int(subprocess.run([sys.executable, "-c", NEAR_UNIQUE], capture_output=True, check=True).stdout)
    assert kilobytes < 150_000  # one sum for each level and class would take twice that


def test_more_levels_than_codes_are_split_exactly_and_kept_whole():
    rng = np.random.default_rng(0)
    x, other = rng.integers(70_000, size=280_000), rng.normal(size=280_000)
    y = rng.normal(size=70_000)[x] + other
    X = pd.DataFrame({"x": pd.Categorical.from_codes(x, np.arange(70_000)), "other": other})
    options = {"max_depth": 1, "subtree": "largest", "max_competitors": 1, "max_surrogates": 1}
    tree = arbor.TreeRegressor(criterion="squared_error", min_samples_leaf=1, **options).fit(X, y).tree_
    _, levels, rows = np.unique(x, return_inverse=True, return_counts=True)
    sums = np.bincount(levels, y - y.mean())
    order = np.argsort(sums / rows)
    left, deviation = rows[order].cumsum()[:-1], sums[order].cumsum()[:-1]
    root = tree.node(0)
    assert root.rule.gain == pytest.approx((deviation**2 / (left * (len(y) - left))).max())
    assert np.unique(tree.apply(X), return_counts=True)[1].tolist() == [child.rows for child in root.children]
    assert root.competitors[0].cuts == arbor.best_split(other, y).cuts


@pytest.mark.parametrize(
    ("n_levels", "n_classes", "options"),
    [
        (39, 3, {"criterion": "gini"}),
        (17, 3, {"criterion": "gini", "max_branches": 50}),
        (39, 0, {"criterion": "absolute_error", "min_samples_leaf": 49_990}),
        (0, 0, {"max_branches": 50}),
    ],
)
def test_endless_searches_can_be_stopped(n_levels, n_classes, options):
    rng = np.random.default_rng(0)
    x = rng.integers(n_levels, size=100_000).astype(str) if n_levels else rng.normal(size=100_000)
    y = rng.integers(n_classes, size=len(x)) if n_classes else rng.normal(size=len(x))
    stop = threading.Event()
    threading.Timer(0.3, stop.set).start()
    with pytest.raises(Cancelled), cancellable(stop.is_set):
        arbor.best_split(x, y, exhaustive=2**40, n_jobs=1, **options)
