"""Explanations, data frames and descriptions."""

import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shown_trees
from handmade import AMOUNT, branch_by_rule, chain, make_tree, random_rows, random_tree, split
from shown_trees import HOSTILE_X, NAME, hostile_tree

from arbor import Rule, TreeClassifier
from arbor.base.schema import Input, Target

INPUTS = (Input("score", complete=True), Input("job", "nominal", "text", ("Mgr", "Sales")))


@pytest.fixture
def loans():
    by_job = split(Rule("job", groups=[["Mgr"], ["Sales"]], unseen=1, missing=1), (10, 10), (58, 2))
    return make_tree(INPUTS, split(Rule("score", [681.0], gain=0.25), (5, 15), by_job))


def test_an_explanation_reads_as_a_table(loans):
    assert str(loans.explain({"score": 700, "job": "Mgr"})).splitlines() == [
        "For bad, the tree predicts no, with P(yes) = 50.0%",
        "  node  step          value  rows  P(yes)  change",
        "     0  all rows              100   27.0%",
        "     2  score >= 681  700      80   15.0%  -12.0%",
        "     3  job = Mgr     Mgr      20   50.0%  +35.0%",
    ]
    explanation = loans.explain({"score": 700, "job": "Pilot"}, event="no")
    assert explanation.steps[1][:4] == (4, "job", "Pilot", "job has a level that is new here")
    assert explanation.contributions == pytest.approx({"score": 0.12, "job": 58 / 60 - 0.85})


FRAME = pd.DataFrame({"score": [700.0], "job": ["Mgr"]})
ROWS = [FRAME, FRAME.iloc[0], pl.from_pandas(FRAME), [700, "Mgr"], (700, "Mgr"), FRAME.to_numpy()[0], [[700, "Mgr"]],
        next(FRAME.itertuples()), FRAME.to_records()[0], {"job": ["Mgr"], "score": [700]}]  # fmt: skip


@pytest.mark.parametrize("row", ROWS)
def test_a_row_can_come_in_any_container(loans, row):
    assert [step.value for step in loans.explain(row).steps] == [700, "Mgr"]


def test_explain_refuses_what_it_cannot_follow(loans):
    with pytest.raises(ValueError, match="one row, but was given 2"):
        loans.explain(pd.concat([FRAME, FRAME]))
    with pytest.raises(ValueError, match="no column 'job'"):
        loans.explain({"score": 1})
    with pytest.raises(ValueError, match="is an interval"):
        make_tree(INPUTS, (4, 2.5), AMOUNT).explain(FRAME, event=1)


@pytest.mark.parametrize("seed", range(10))
def test_steps_add_up_to_the_prediction_and_name_the_surrogate_that_decided(seed):
    tree, (rows, frame) = random_tree(seed), random_rows(seed, 20)
    for i, row in enumerate(rows):
        explanation = tree.explain(one := frame.iloc[[i]])
        total = explanation.baseline + sum(step.change for step in explanation.steps)
        assert total == pytest.approx(explanation.estimate) == tree.predict_proba(one)[0, 1]
        assert (explanation.node, explanation.prediction) == (tree.apply(one)[0], tree.predict(one)[0])
        node = tree.node(0)
        for step in explanation.steps:
            assert (step.input, step.value is None) == (node.rule.input, row[step.input] is None)
            placing = [rule for rule in node.surrogates if isinstance(branch_by_rule(rule, row[rule.input]), int)]
            assert ("surrogate" in step.reason) == bool(step.value is None and placing)
            assert ("shared" in step.reason) == (step.node == node.id)
            node = tree.node(step.node)


def test_a_regression_and_a_root_are_explained():
    tree = make_tree(INPUTS, split(Rule("score", [681.0]), (1, 1000.0), (3, 2000.0)), AMOUNT)
    assert tree.explain(FRAME).contributions == {"score": 250}
    root = tree.pruned([0]).explain(FRAME)
    assert (root.steps, root.baseline, root.estimate, root.event) == ((), 1750, 1750, None)


def test_node_and_rule_tables(loans):
    nodes = loans.node_table()
    assert nodes[["node", "parent", "is_leaf", "condition", "rows", "prediction"]].to_numpy().tolist() == [
        [0, -1, False, "all rows", 100, "no"],
        [1, 0, True, "score < 681", 20, "yes"],
        [2, 0, False, "score >= 681", 80, "no"],
        [3, 2, True, "job = Mgr", 20, "no"],
        [4, 2, True, "job = Sales or missing", 60, "no"],
    ]
    assert (nodes.split_input[0], nodes.gain[0], nodes.p_yes[1], nodes.observed_no[1]) == ("score", 0.25, 0.75, 0.25)
    assert loans.rule_table().rule.tolist() == list(map(str, loans.rules()))
    assert loans.rule_table("polars", exact=True)["rule"][0] == "score < 681 or missing"
    assert loans.pruned([0]).node_table("pyarrow").num_rows == 1
    assert make_tree(INPUTS, (4, 2.5), AMOUNT).rule_table().iloc[0, :6].tolist() == [0, "all rows", 4, 4, 2.5, 2.5]


def test_classes_that_print_alike_get_columns_of_their_own():
    table = make_tree(INPUTS, (1, 3), Target("y", "nominal", (1, "1"))).node_table()
    assert (table["p_1"][0], table["p_'1'"][0]) == (0.25, 0.75)


def test_missing_pandas_is_named(loans, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"needs pandas.*\[pandas\]"):
        loans.node_table()


def test_a_very_deep_tree_is_explained_and_tabulated():
    tree = chain(1199)
    assert len(tree.explain(np.array([1199.0])).steps) == len(tree.rule_table()) - 1 == 1199
    assert tree.node_table().depth.max() == 1199


def test_users_text_stays_text_in_explanations():
    tree = hostile_tree()
    for level in HOSTILE_X[NAME][:12]:
        explanation = tree.explain({NAME: level, "<b>copy</b>": level})
        assert all(line.isprintable() for line in str(explanation).split("\n"))
        assert not any(tag in explanation._repr_html_() for tag in ("<script", "<img", "<i>", "<u>", "<!--"))


def test_a_description_has_the_tree_its_rivals_its_subtrees_and_importance():
    X, y = shown_trees.loans(0, 2000)
    tree = TreeClassifier(max_competitors=1, max_surrogates=1).fit(X | {"flat": [1] * 2000}, y).tree_
    outline, growth, splits, subtrees, importance = str(tree.describe()).split("\n\n")
    assert growth.startswith(f"Criterion {tree.criterion}") and growth.endswith(f"leaf size {tree.leaf_size}")
    assert outline == str(tree)
    assert splits.splitlines()[3].split()[:4:3] == ["runner-up", tree.node(0).competitors[0].input]
    assert subtrees.startswith("Subtrees by Brier score, judged on cross-validation")
    [chosen] = [line for line in subtrees.splitlines() if line.endswith("this tree, best")]
    assert chosen.split()[0] == str(tree.n_leaves)
    assert importance.splitlines()[2].split()[::3] == ["score", "1.000"] and importance.endswith("Not used: flat.")


def test_a_description_folds_a_large_tree():
    tree = chain(1199)
    assert "1,169 leaves not shown" in str(tree.describe())
    assert str(tree.describe(max_leaves=None)).startswith(str(tree))
    assert "+1,189" in tree._repr_html_()


def test_users_text_stays_text_in_descriptions():
    tree = hostile_tree()
    assert all(line.isprintable() for line in str(tree.describe()).split("\n"))
    for html in (tree.describe()._repr_html_(), tree._repr_html_()):
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(f"<div>{html}</div>").iter()}
        assert "svg" in tags and tags.isdisjoint({"script", "img", "b", "i", "u", "s"})
