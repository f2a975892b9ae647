"""The backend's Python API, against brute force."""

import linecache
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import brute_force
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import arbor
from arbor.backend import CodedTable, Splitter, best_partition, flatten, get_include, read_rows, with_leaf_values


def mixed(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "age": rng.choice([-99, *range(20, 30)], n),
            "job": rng.choice(list("abcde"), n),
            "band": pd.Categorical.from_codes(rng.integers(-1, 4, n), list("wxyz"), ordered=True),
        }
    )
    return X, X["size"].fillna(1).to_numpy() + X["job"].isin(["a", "d"]).to_numpy() + rng.normal(size=n)


def walk(flat, inputs, row):
    """The leaf of one row, from the flat arrays alone."""
    node = 0
    while flat.n_children[node]:
        described, value = inputs[flat.column[node]], row[flat.column[node]]
        entries = range(flat.first_entry[node], flat.first_entry[node + 1])
        ordinary = entries[len(described.special) :]
        if pd.isna(value):
            branch = flat.missing[node]
        elif value in described.special:
            branch = flat.entry_branch[entries[described.special.index(value)]]
        elif described.kind == "nominal":
            seen = {described.levels[flat.entry_key[e]]: flat.entry_branch[e] for e in ordinary}
            branch = seen.get(value, flat.unseen[node])
        elif described.kind == "ordinal":
            branch = flat.entry_branch[max(e for e in ordinary if flat.entry_key[e] <= described.levels.index(value))]
        else:
            branch = flat.entry_branch[max(e for e in ordinary if flat.entry_cut[e] <= value)]
            assert np.isnan(flat.threshold[node]) or branch == (value >= flat.threshold[node])
        node = flat.first_child[node] + branch
    return node


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_best_splits_of_any_rows_match_brute_force(criterion):
    rng = np.random.default_rng(0)
    X, y, weights = rng.integers(6, size=(200, 3)).astype(float), rng.integers(3, size=200), rng.random(200)
    X[rng.random(X.shape) < 0.1] = np.nan
    table = CodedTable(X, categorical_features=[2])
    splitter = Splitter(table, y, criterion, sample_weight=weights, min_samples_leaf=3)
    for _ in range(5):
        rows = rng.integers(200, size=40)
        node = brute_force.Node(y[rows], weights[rows], len(splitter.classes), criterion)
        gains = [brute_force.best_gain(node, X[rows, j], nominal=j == 2, leaf_size=3) for j in range(3)]
        assert [rule.gain for rule in splitter.best_splits(rows)] == pytest.approx(sorted(gains, reverse=True))
        assert splitter.best_split(rows, columns=["x1"]).gain == pytest.approx(gains[1])
        rule = splitter.best_split(rows)
        assert node.gain(table.branches(rule, rows)) == pytest.approx(max(gains))
        assert splitter.grow(rows).node(0).rule == rule


def test_repeated_rows_grow_the_tree_of_a_table_that_repeats_them():
    X, y = mixed()
    rows = np.random.default_rng(1).integers(len(y), size=900)
    grown = Splitter(CodedTable(X), y > 0, "gini", min_samples_leaf=4).grow(rows)
    assert grown.n_leaves > 20
    assert grown == Splitter(CodedTable(X.iloc[rows]), y[rows] > 0, "gini", min_samples_leaf=4).grow()


def test_the_criterion_decides_the_kind_of_target_and_absent_classes_keep_their_column():
    table = CodedTable(np.arange(6.0)[:, None])
    assert Splitter(table, [-0.5] * 3 + [0.5] * 3, "squared_error").classes == ()
    splitter = Splitter(table, list("aabbcc"), "gini")
    assert splitter.grow(np.arange(6) > 1).predict_proba([[2.0]]).tolist() == [[0, 1, 0]]
    assert splitter.best_split([0, 1]) is None
    assert splitter.best_splits([0, 1]) == []


def test_column_samples_follow_the_seed_and_differ_between_nodes():
    rng = np.random.default_rng(0)
    splitter = Splitter(CodedTable(rng.random((300, 6))), rng.random(300), "squared_error", max_features=1)
    assert splitter.grow(seed=1) == splitter.grow(seed=1) != splitter.grow(seed=2)
    assert set(flatten(splitter.grow(columns=[1, "x4"])).column) == {-1, 1, 4}
    roots = [splitter.best_split(seed=seed).input for seed in range(300)]
    assert all(30 <= roots.count(f"x{j}") <= 70 for j in range(6))


def test_a_node_draws_more_columns_until_one_splits():
    tree = Splitter(CodedTable(np.eye(40)), np.arange(40), "squared_error", max_features=1).grow()
    assert tree.predict(np.eye(40)).tolist() == list(range(40))


@pytest.mark.parametrize("max_branches", [2, 4])
def test_the_flat_arrays_route_rows_as_the_tree_does(max_branches):
    X, y = mixed()
    table = CodedTable(X, special_codes={"age": [-99]})
    tree = Splitter(table, y, "squared_error", min_samples_leaf=5, max_branches=max_branches).grow()
    flat, leaves, new = flatten(tree), table.leaves(tree), mixed(seed=1)[0]
    assert np.array_equal(np.bincount(leaves), flat.n_rows * (flat.n_children == 0))
    assert np.array_equal(table.leaves(tree, [5, 5, 0]), leaves[[5, 5, 0]])
    walked = [walk(flat, tree.inputs, row) for row in new.itertuples(index=False)]
    assert np.array_equal(flat.values[walked], tree.predict(read_rows(new, tree)))
    for array in flat:
        array[...] = 7
    assert np.array_equal(tree.positions(new), walked)


def test_leaf_values_are_predicted_saved_and_averaged_upwards(tmp_path):
    X, y = mixed()
    table = CodedTable(X)
    tree = Splitter(table, y, "squared_error", max_depth=4, max_branches=3).grow()
    before, leaves = tree.predict(X), table.leaves(tree)
    values = np.where(flatten(tree).n_children, np.nan, np.arange(tree.n_nodes))
    changed = with_leaf_values(tree, values)
    changed.save(tmp_path / "tree.json")
    assert np.array_equal(arbor.load(tmp_path / "tree.json").predict(X), leaves)
    assert flatten(changed).values[0] == pytest.approx(leaves.mean())
    assert np.array_equal(tree.predict(X), before)


def test_a_class_tree_takes_probabilities_and_a_root_is_a_leaf():
    X, y = mixed()
    tree = Splitter(CodedTable(X), y > 0, "gini", max_depth=0).grow()
    assert flatten(tree).first_entry.tolist() == [0, 0]
    assert with_leaf_values(tree, [[0.25, 0.75]]).predict_proba(X[:1]).tolist() == [[0.25, 0.75]]
    with pytest.raises(ValueError, match="add up to 1"):
        with_leaf_values(tree, [[3, 4]])


@pytest.mark.parametrize("seed", range(120))
def test_best_partition_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    criterion = ["gini", "entropy", "squared_error", "poisson"][seed % 4]
    n_classes = int(rng.integers(2, 5)) if seed % 4 < 2 else 0
    levels, y, weights = rng.integers(6, size=25), rng.integers(n_classes or 4, size=25), rng.integers(1, 4, 25)
    ordered, limits = seed % 3 == 0, {"max_branches": rng.integers(2, 5), "min_weight": rng.choice([0, 8, 15])}
    totals = [np.bincount(levels, weights, 7), np.bincount(levels, weights * y, 7)]
    if n_classes:
        totals = [np.bincount(levels * n_classes + y, weights, 7 * n_classes).reshape(7, -1)]
    found = best_partition(*totals, criterion=criterion, n_ordered=7 * ordered, **limits)
    node = brute_force.Node(y, weights, n_classes, criterion)
    best = brute_force.best_gain(node, levels.astype(float), nominal=not ordered, **limits)
    assert (found.gain if found else 0) == pytest.approx(best, abs=1e-12)
    if found:
        assert found.exact and node.gain(found.branches[levels]) == pytest.approx(best)
        assert set(found.branches) == set(range(found.n_branches))


def test_best_partition_on_tables_that_databases_return():
    counts = np.array([[9, 1], [2, 8], [0, 0], [8, 2], [1, 19]])
    found = best_partition(counts)
    assert found.branches.tolist() == [0, 1, 1, 0, 1]
    for scale in (10**12, 1e-9):
        assert best_partition(counts * scale).gain == pytest.approx(found.gain)
    assert best_partition([[Decimal(int(n)) for n in row] for row in counts]).gain == found.gain
    assert best_partition([[9, 1], [0, 0], [1, 9], [10, 0]], n_ordered=3).branches.tolist() == [0, 0, 1, 0]
    assert best_partition([[1, 2], [2, 4]]) is best_partition([3, 1], [0.3, 0.1]) is best_partition([[0, 0]]) is None
    assert not best_partition(np.random.default_rng(0).integers(50, size=(30, 4))).exact


def test_threads_share_a_table_and_never_change_a_tree():
    X, y = mixed(40_000)
    table = CodedTable(X, n_jobs=2)
    splitter = Splitter(table, y, "squared_error", max_features=2, max_depth=5)
    alone = [splitter.grow(seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: splitter.grow(seed=seed, n_jobs=1 + seed % 3), range(8))) == alone
        assert all(np.array_equal(leaves, alone[0].positions(X)) for leaves in pool.map(table.leaves, alone[:1] * 4))


def test_no_thread_starts_unless_asked(monkeypatch):
    X = np.random.default_rng(0).random((100_000, 8))
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    table = CodedTable(X)
    splitter = Splitter(table, X[:, 0], "squared_error", max_depth=3)
    tree = with_leaf_values(splitter.grow(), np.zeros(15))
    splitter.best_split(), table.leaves(tree), tree.predict(X)
    assert not started
    splitter.grow(n_jobs=2)
    assert len(started) == 1


@pytest.mark.parametrize("caller", ["grow_leaves", "search", "branches", "best_partition"])
def test_other_threads_run_during_a_kernel(caller):
    X, y = mixed(20_000)
    table = CodedTable(X)
    splitter = Splitter(table, y, "squared_error")
    rule, counts = splitter.best_split(), np.random.default_rng(0).random((14, 3))
    call, kernel = {
        "grow_leaves": (splitter.grow, "grower.grow("),
        "search": (splitter.best_split, ".search("),
        "branches": (lambda: table.branches(rule), "branches_of_rows("),
        "best_partition": (lambda: best_partition(counts, exhaustive=10**4), "_partition("),
    }[caller]
    main, seen, done = threading.get_ident(), threading.Event(), threading.Event()

    def watch():
        while not done.wait(1e-4):
            frame = sys._current_frames()[main]
            if frame.f_code.co_name == caller and kernel in linecache.getline(frame.f_code.co_filename, frame.f_lineno):
                seen.set()

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1000)  # the watcher now runs only when the GIL is given up
    try:
        watcher.start()
        assert any(call() is not None and seen.is_set() for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        done.set()
        watcher.join()


def test_using_the_backend_imports_only_numpy():
    program = """
import sys
import numpy as np
before = set(sys.modules)
from arbor.backend import *
X = np.arange(200_000).reshape(-1, 2) % 7
for X, y, criterion in (X, X[:, 0].astype(str), "gini"), (X / 2, X[:, 0], "squared_error"):
    table = CodedTable(X, categorical_features=[1], n_jobs=2)
    splitter = Splitter(table, y, criterion, sample_weight=X[:, 0])
    tree = splitter.grow()
    with_leaf_values(tree, flatten(tree).values).predict(read_rows(X, tree))
    table.leaves(tree), table.branches(splitter.best_split()), best_partition([[1, 2], [2, 1]])
files = {name.split(".")[0] for name in set(sys.modules) - before if hasattr(sys.modules[name], "__file__")}
print(*sorted(files - sys.stdlib_module_names - {"numpy"}))
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=get_include(), capture_output=True, text=True)
    assert run.stdout.split() == ["arbor"], run.stderr


@pytest.mark.parametrize(
    "typed",
    [
        lambda y: pd.Categorical(y, ["good", "bad"], ordered=True),
        lambda y: pd.Series(pd.Categorical(y, ["good", "bad"], ordered=True), index=np.arange(100)[::-1], name="risk"),
        lambda y: pl.Series("risk", y, pl.Enum(["good", "bad"])),
        lambda y: pa.chunked_array([pa.array(pd.Categorical(y, ["good", "bad"], ordered=True))]),
        lambda y: pd.Series(y == "bad").astype("Int64"),
        list,
    ],
)
def test_a_target_on_some_rows_keeps_its_type(typed):
    x = np.arange(100)
    table, y = CodedTable({"x": x}), typed(np.where(x < 50, "good", "bad"))
    part, whole = (Splitter(table, y, "gini", rows=rows, monotonic_cst={"x": 1}) for rows in (x[::3], None))
    assert part.grow().target == whole.grow().target
    assert part.grow() == whole.grow(x[::3])


def test_a_table_says_why_it_cannot_be_pickled():
    with pytest.raises(TypeError, match="code X in each process"):
        pickle.dumps(Splitter(CodedTable({"x": [1, 2]}), [1.0, 2.0], "squared_error"))
