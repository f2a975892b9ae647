"""Threads, shards and forks change no tree, and a fit can be interrupted."""

import _thread
import multiprocessing
import os
import threading

import numpy as np
import pytest
from growing import INTERVAL_CRITERIA, estimator, fit, mixed_table, target_for

from arbor._engine.core.columns import Columns
from arbor._engine.rows.shards import Shard, ShardedStore
from arbor._engine.rows.store import LocalStore
from arbor.base.parallel import Workers
from arbor.base.schema import Table
from arbor.growth import grow
from arbor.growth.coding import code_table, fit_coding
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.table import training_table
from arbor.table.target import encode_target

CASES = [
    ("gini", {}),
    ("squared_error", {"max_surrogates": 2, "max_competitors": 2}),
    ("entropy", {"missing": "distribute", "class_weight": "balanced"}),
    ("f_test", {"missing": {"a": "distribute", "level": "smallest_residual"}, "max_surrogates": 1}),
    ("chi2", {"node_size": 900, "max_branches": 3, "min_cat_size": 20}),
    ("poisson", {"monotonic_cst": {"a": 1}, "node_size": 700, "max_features": 3}),
    ("squared_error", {"max_branches": 4, "max_leaf_nodes": 30}),
    ("gini", {"interval_bins": 20, "use_var_once": True, "missing": "largest_branch"}),
]


@pytest.fixture(scope="module")
def large():
    return mixed_table(np.random.default_rng(0), 140_000)


@pytest.mark.parametrize(("criterion", "options"), CASES)
def test_threads_change_no_byte(large, criterion, options):
    X, score = large
    weights = np.random.default_rng(1).random(len(X)) if options else None
    options = {"min_samples_leaf": 150, "max_depth": 7, "special_codes": {"count": [-99]}} | options
    y = target_for(criterion, score, 3)
    one, two, seven = (fit(X, y, criterion, weights, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 7))
    assert one.n_leaves > 20
    assert one == two == seven


@pytest.mark.parametrize(("criterion", "options"), CASES)
def test_where_kernels_pause_changes_no_byte(monkeypatch, criterion, options):
    X, score = mixed_table(np.random.default_rng(0), 6000)
    arguments, trees = (X, target_for(criterion, score, 3), criterion, np.random.default_rng(1).random(len(X))), []
    for cells in (1, 5000, 10**9):
        monkeypatch.setattr(grow, "CELLS_PER_CALL", cells)
        trees.append(fit(*arguments, min_samples_leaf=20, **options))
    assert trees[0] == trees[1] == trees[2]


@pytest.mark.parametrize("criterion", ["gini", "entropy", "chi2", "squared_error", "f_test"])
def test_the_first_of_identical_columns_wins(criterion):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = target_for(criterion, np.sin(3 * x) + rng.normal(size=3000))
    tree = fit(np.column_stack([x, x, x, -x, np.exp(x)]), y, criterion, rng.random(3000), min_samples_leaf=5)
    assert [described.name for described in tree.used_inputs] == ["x0"]


def sharded_store(tables, targets, n_classes, workers, weights, sample):
    """One store over tables with the same inputs, which only exchange messages. Codes fit `sample`, or the first."""
    coding = fit_coding(Columns(sample or tables[0]), sum(table.n_rows for table in tables), workers)
    shards, first_row = [], 0
    for table, target, weight in zip(tables, targets, weights or [None] * len(tables), strict=True):
        shards.append(Shard(LocalStore(code_table(table, workers, coding), target, n_classes, weight, None, first_row)))
        first_row += table.n_rows
    return ShardedStore(coding, lambda message: [shard.answer(message) for shard in shards])


def rows_of(table, rows):
    columns = [
        column._replace(values=column.values[rows], gaps=None if column.gaps is None else column.gaps[rows])
        for column in table.columns
    ]
    return Table(table.inputs, tuple(columns), rows.stop - rows.start)


@pytest.mark.parametrize("ends", [[1500], [0, 2900], [1, 1], [1000, 4000]])
@pytest.mark.parametrize(("criterion", "given"), CASES)
def test_shards_grow_the_same_tree(criterion, given, ends):
    rng = np.random.default_rng(ends)
    X, score = mixed_table(rng, 4000)
    X, score = X.iloc[np.argsort(score)], np.sort(score)  # so that shards are unlike each other
    table, options = (
        training_table(X, special_codes={"count": [-99]}),
        Options(criterion=criterion, max_depth=5, min_samples_leaf=10, **given),
    )
    target, y = encode_target(target_for(criterion, score, 3), "interval" if criterion in INTERVAL_CRITERIA else None)
    if criterion not in INTERVAL_CRITERIA:
        target, y = encode_target(y, "nominal")
    whole = Training(table, target, y, options, rng.random(4000) if len(ends) > 1 else None)
    parts = [slice(start, stop) for start, stop in zip([0, *ends], [*ends, 4000], strict=True)]
    with Workers(2) as workers:
        store = sharded_store(
            [rows_of(table, part) for part in parts], [y[part] for part in parts], len(target.classes), workers,
            None if whole.weights is None else [whole.weights[part] for part in parts],
            table if "max_branches" in given else None,  # heuristics start from the bins, so they need the same ones
        )  # fmt: skip
        grown = grow.grow(store, whole.settings, workers)
        sharded, single = (
            whole.tree_of(grown),
            whole.grow(workers),
        )
    assert np.array_equal(sharded.nodes.links, single.nodes.links)
    assert np.array_equal(sharded.nodes.entries, single.nodes.entries)
    assert sharded.nodes.rules["worth"] == pytest.approx(single.nodes.rules["worth"], rel=1e-7)
    assert sharded.nodes.summaries == pytest.approx(single.nodes.summaries)
    assert sharded.nodes.values == pytest.approx(single.nodes.values)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit_again():
    X = np.random.default_rng(0).normal(size=(70_000, 4))
    model = estimator(max_depth=3, n_jobs=3)
    tree = model.fit(X, X[:, 0] > X[:, 1]).tree_
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.fit, (X, X[:, 0] > X[:, 1])).get(timeout=60).tree_ == tree


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_ctrl_c_ends_a_fit_and_its_threads(large, monkeypatch, n_jobs):
    X, score = large
    check, calls = Workers.stop_if_abandoned, []

    def interrupting(workers):
        calls.append(None)
        if len(calls) == 2:
            _thread.interrupt_main()
        return check(workers)

    monkeypatch.setattr(Workers, "stop_if_abandoned", interrupting)
    model = estimator("squared_error", n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, score)
    assert not hasattr(model, "tree_")
    assert "arbor" not in [thread.name for thread in threading.enumerate()]
