"""Trees that are built from the caller's own rules and leaf values."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from growing import assert_figures_match_routing, assert_survives_saving

import arbor
from arbor import Rule
from arbor.backend import CodedTable, Fork, Splitter, build_tree

X = pd.DataFrame({"age": [25, 39.5, 40, 70, np.nan, 55], "job": ["cook", "nurse", "cook", None, "clerk", "o'x"]})
BY_AGE = Rule("age", cuts=[40], missing=2)
BY_JOB = Rule("job", groups=[{"cook", "clerk"}, {"nurse", "o'x"}], missing=2, unseen=1)
ROOT = Fork(BY_AGE, [1.5, Fork(BY_JOB, [2, 3, 4]), -1])


def test_a_tree_made_by_hand_predicts_prints_saves_and_exports(tmp_path):
    weights = np.array([1, 2, 0.5, 1, 3, 1])
    tree = build_tree(X, ROOT, sample_weight=weights, name="price")
    new = pd.concat([X, pd.DataFrame({"age": [50], "job": ["pilot"]})], ignore_index=True)
    expected = [1.5, 1.5, 2, 4, -1, 3, 3]
    assert tree.predict(new).tolist() == expected
    assert_figures_match_routing(tree, X, expected[:6], weights)
    assert "age < 40" in str(tree)
    assert tree.describe() and tree.to_svg() and len(tree.rule_table()) == 5
    assert_survives_saving(tree, new)
    tree.save(tmp_path / "tree.json")
    assert arbor.load(tmp_path / "tree.json") == tree
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("people", database, index=False)
        scored = pd.read_sql(tree.to_sql(dialect="sqlite", table="people"), database)
    assert scored["prediction"].tolist() == expected


def test_the_rules_of_a_search_rebuild_its_tree():
    rng = np.random.default_rng(0)
    data = {"a": rng.normal(size=300), "b": rng.choice(list("pqrs"), 300)}
    y = data["a"] + (data["b"] == "q") + rng.normal(size=300)
    table = CodedTable(data)
    splitter = Splitter(table, y, "squared_error", max_depth=3, min_samples_leaf=5)

    def grown(rows, depth):
        if depth == 3 or (rule := splitter.best_split(rows)) is None:
            return y[rows].mean()
        return Fork(rule, [grown(rows[table.branches(rule, rows) == b], depth + 1) for b in range(2)])

    tree, expected = build_tree(table, grown(np.arange(300), 0)), splitter.grow()
    assert tree.nodes.values == pytest.approx(expected.nodes.values)
    assert np.array_equal(tree.apply(data), expected.apply(data))


def test_probabilities_follow_the_order_of_the_given_classes():
    tree = build_tree(X, Fork(BY_AGE, [[0.7, 0.2, 0.1], [0, 1, 0], [0, 0, 1]]), classes=["yes", "maybe", "no"])
    assert tree.predict(X).tolist() == ["yes", "yes", "maybe", "maybe", "no", "maybe"]
    assert dict(zip(tree.classes, tree.predict_proba(X)[0], strict=True)) == {"yes": 0.7, "maybe": 0.2, "no": 0.1}
    assert_survives_saving(tree, X)


@pytest.mark.parametrize(
    ("root", "expected"),
    [(7, [7] * 6), (Fork(Rule("age", cuts=[100]), [1, Fork(BY_JOB, [2, 3, 4])]), [1] * 6),
     (Fork(Rule("age", cuts=[40], missing="distribute"), [0, 10]), [0, 0, 10, 10, 6, 10])],
    ids=["a lone leaf", "nodes without rows", "distributed rows"],
)  # fmt: skip
def test_odd_trees(root, expected):
    tree = build_tree(X, root)
    assert tree.predict(X) == pytest.approx(expected)
    assert tree.node(0).rows == 6
    assert_survives_saving(tree, X)


def test_a_chain_may_be_deeper_than_python_recurses():
    root = 2000
    for cut in range(2000, 0, -1):
        root = Fork(Rule("x", cuts=[cut]), [cut - 1, root])
    x = np.array([0, 7, 1999, 2000])
    assert build_tree({"x": x}, root).predict({"x": x}).tolist() == x.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [(lambda: Fork("age < 40", [0, 1]), r"such as Rule\('age', cuts=\[40\]\)"),
     (lambda: Fork(BY_AGE, [0, 1]), "3 branches, and its Fork 2 children"),
     (lambda: Fork(BY_AGE, 1), "children must be a list"),
     (lambda: build_tree(X, Fork(BY_AGE, [0, np.nan, 1])), "branch 1 of a rule on 'age' must be a Fork or a finite"),
     (lambda: build_tree(X, Fork(BY_AGE, [0, BY_JOB, 1])), "must be a Fork or a finite number"),
     (lambda: build_tree(X, Fork(BY_AGE, [0, "high", 1])), "must be a Fork or a finite number"),
     (lambda: build_tree(X, 1e200), "rescale"),
     (lambda: build_tree(X, Fork(Rule("aeg", cuts=[1]), [0, 1])), "age"),
     (lambda: build_tree(X, Fork(Rule("job", cuts=[1]), [0, 1])), "nominal"),
     (lambda: build_tree(X, Fork(Rule("age", cuts=[2, 1]), [0, 1, 2])), "must increase"),
     (lambda: build_tree(X, Fork(Rule("age", cuts=[2], missing=None), [0, 1])), "missing values"),
     (lambda: build_tree(X, Fork(Rule("job", groups=[{"cook"}, {"pilot"}]), [0, 1])), "no level 'pilot'"),
     (lambda: build_tree(X, 0.5, classes=["a", "b"]), "a list of 2 probabilities"),
     (lambda: build_tree(X, [0.5, 0.6], classes=["a", "b"]), "add up to 1"),
     (lambda: build_tree(X, [0.5, 0.5], classes=["a", "a"]), "each once"),
     (lambda: build_tree(X, 1, name=2), "name must be text")],
)  # fmt: skip
def test_faults_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
