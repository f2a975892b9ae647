"""Interactive training. Growth in steps must give the very tree that one fit gives."""

import re

import numpy as np
import pandas as pd
import pytest
from loan_table import RISK, X, Y, loans
from scipy import stats

import arbor
from arbor import Session
from arbor.model.nodes import WEIGHT

OPTIONS = [
    {"criterion": "gini"},
    {"criterion": "chi2", "max_branches": 3},
    {"criterion": "entropy", "max_surrogates": 2, "max_competitors": 2},
    {"criterion": "gini", "missing": "distribute"},
    {"criterion": "gini", "use_var_once": True, "priors": "equal"},
    {"criterion": "gini", "node_size": 200},
    {"criterion": "squared_error", "monotonic_cst": {"income": -1}},
    {"criterion": "f_test", "missing": "smallest_residual"},
]


def fitted(options):
    is_interval = options["criterion"] in ("squared_error", "f_test")
    estimator, y = (arbor.TreeRegressor, RISK) if is_interval else (arbor.TreeClassifier, Y)
    return estimator(subtree="largest", **{"max_depth": 4} | options).fit(X, y), y


def same_trees(one, other):
    """Up to ids and the rounding of worths, which depends on the histogram that a node inherits."""
    figures = [np.allclose(getattr(one.nodes, name), getattr(other.nodes, name)) for name in ("summaries", "values")]
    texts = [re.sub(r"\[\d+\]", "", str(tree)) for tree in (one, other)]
    return texts[0] == texts[1] and all(figures) and np.allclose(one.nodes.rules["worth"], other.nodes.rules["worth"])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_growth_in_steps_gives_the_tree_of_one_fit(options):
    model, y = fitted(options)
    assert Session(X, y, max_depth=4, **options).train().tree == model.tree_
    session = Session(X, y, max_depth=4, **options)
    session.split(0)
    session.search_leaves()
    session.branch()
    assert same_trees(session.train().tree, model.tree_)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_resuming_from_a_file_gives_the_tree_of_one_fit(options, tmp_path):
    model, y = fitted(options)
    fitted(options | {"max_depth": 2})[0].tree_.save(tmp_path / "model.json")
    session = Session.resume(tmp_path / "model.json", X[X.columns[::-1]], y, max_depth=4, **options)
    assert session.tree == arbor.load(tmp_path / "model.json")
    assert same_trees(session.train().tree, model.tree_)


def test_a_limit_spares_the_first_split_only_while_it_ends_growth():
    noise = np.random.default_rng(0).permutation(Y)
    session = Session(X, noise, max_depth=1).train()
    assert session.subtree("best").tree.n_leaves == 2
    assert session.train(max_depth=None).subtree("best").tree.n_leaves == 1


def test_resuming_keeps_an_estimators_options_and_a_models_decisions():
    model, _ = fitted({"criterion": "gini", "costs": [[0, 5], [1, 0]], "priors": [0.1, 0.9]})
    assert same_trees(Session.resume(model, X, Y).prune(0).train().tree, model.tree_)
    assert same_trees(Session.resume(model.tree_, X, Y).prune(0).train(max_depth=4).tree, model.tree_)


def test_resuming_on_other_rows_recounts_the_nodes():
    model, _ = fitted({"criterion": "gini"})
    tree = Session.resume(model, X[:40], Y[:40]).tree
    leaves = model.apply(X[:40])
    assert [leaf.rows for leaf in tree.rules()] == [np.sum(leaves == leaf.id) for leaf in tree.rules()]
    assert np.isfinite(tree.predict_proba(X)).all()


def test_search_ranks_each_inputs_best_split():
    session = Session(X.assign(y=Y), "y", criterion="gini", min_samples_leaf=1)
    found = session.search(0, n_rules=None)
    gains = sorted((arbor.best_split(X[name], Y).gain for name in X), reverse=True)
    assert [rule.gain for rule in found] == pytest.approx(gains)
    assert len(session.search(0, n_rules=2)) == 2
    assert session.tree.n_leaves == 1


def test_split_uses_the_stored_candidate_or_else_searches():
    session = Session(X, Y, criterion="gini")
    by_age = next(rule for rule in session.search(0) if rule.input == "age")
    session.train(max_new_depth=0, min_samples_leaf=250)
    assert session.split(0, "age") == [1, 2]
    assert session.tree.node(0).rule == by_age
    session.prune(0).split(0, "age")
    assert min(leaf.rows for leaf in session.tree.rules()) >= 250
    assert session.split(3) == session.split(3, "age") == []


def test_a_forced_cut_is_exact_though_it_gains_nothing_and_a_lock_keeps_it():
    session = Session({"x": [10, 20, 30, 40]}, [0, 1, 0, 1], criterion="gini", min_samples_leaf=1)
    session.split(0, "x", cuts=[22.5], lock=True)
    assert (session.tree.node(0).rule.cuts, session.tree.node(0).rule.gain) == ((22.5,), 0)
    assert session.tree.apply({"x": [22.4, 22.5]}).tolist() == [1, 2]
    assert session.train().tree.n_leaves == 4
    session.assess({"x": [10, 20, 30, 40]}, [1, 0, 1, 0])
    assert session.subtree("best").leaves == [1, 2]
    session.subtree("largest")
    assert session.prune(0).leaves == [1, 2]
    with pytest.raises(ValueError, match="node 0 is locked"):
        session.prune(0)
    assert session.train().tree.node(0).rule.cuts == (22.5,)
    assert session.unlock(0).prune(0).leaves == [0]


def test_a_lock_also_keeps_the_splits_above_it():
    session = Session(X, Y, criterion="gini", max_depth=3).train().lock(3).prune(0)
    assert [node for node in session.tree.nodes.ids if node not in session.leaves] == [0, 1, 3]


@pytest.mark.parametrize(
    ("missing", "branch", "n_branches"), [(0, 0, 3), (9, 2, 3), ("only", 3, 4), ("distribute", "distribute", 3)]
)
def test_missing_values_go_where_they_are_told(missing, branch, n_branches):
    session = Session(X, Y, max_surrogates=1)
    session.split(0, "income", cuts=[40, 60], missing=missing)
    root = session.tree.node(0)
    assert (root.rule.missing, root.rule.n_branches, root.surrogates) == (branch, n_branches, ())
    counts = np.histogram(X.income.dropna(), [-np.inf, 40, 60, np.inf, np.inf][: n_branches + 1])[0].astype(float)
    counts += X.income.isna().sum() * (counts / counts.sum() if missing == "distribute" else np.eye(n_branches)[branch])
    assert [child.weight for child in root.children] == pytest.approx(counts)
    leaves = session.train(max_depth=3).tree.nodes
    assert leaves.summaries[leaves.links["n_children"] == 0, WEIGHT].sum() == pytest.approx(len(X))


@pytest.mark.parametrize(("policy", "branch"), [("search", 2), ("largest_branch", 1), ("distribute", "distribute")])
def test_without_a_choice_the_inputs_policy_places_missing_values(policy, branch):
    session = Session({"x": [1, 2, 2, 2, 3, None]}, [0.0, 5, 5, 5, 9, 8], missing=policy)
    session.split(0, "x", cuts=[2, 3])
    assert session.tree.node(0).rule.missing == branch


@pytest.mark.parametrize("name", ["income", "job"])
def test_missing_only_without_values_splits_off_the_gaps(name):
    session = Session(X, Y)
    session.split(0, name, missing="only")
    assert (session.tree.apply(X) == 1 + X[name].isna()).all()


def test_groups_ordinal_cuts_dates_and_special_codes():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(X.age, "D")
    session = Session(X.assign(day=days), Y, special_codes={"age": [18, 19]})
    for arguments, upper in [
        ({"input": "job", "groups": [["cook"]], "missing": 0}, X.job.notna() & (X.job != "cook")),
        ({"input": "job", "groups": [{"cook"}, {"clerk", "nurse", "pilot"}], "missing": 1}, X.job != "cook"),
        ({"input": "grade", "cuts": "B"}, X.grade >= "B"),
        ({"input": "day", "cuts": ["2024-02-01"]}, days >= "2024-02-01"),
        ({"input": "age", "cuts": 30, "special": {18: 0, 19: 1}}, (X.age >= 30) | (X.age == 19)),
    ]:  # fmt: skip
        left, right = session.split(0, **arguments)
        assert (session.tree.apply(session._training.table) == left + upper).all()
        assert session.tree.node(right).rows == upper.sum()
        session.undo()


def test_a_manual_rule_has_a_gain_a_logworth_and_surrogates():
    session = Session(X, Y, criterion="chi2", max_surrogates=1)
    session.split(0, "income", cuts=[45])
    assert session.tree.node(0).surrogates[0].input == "twin"
    session.split(1, "age", cuts=[30, 50])
    node = session.tree.node(1)
    table = [list(child.counts.values()) for child in node.children]
    assert node.rule.worth == pytest.approx(-np.log10(2 * stats.chi2_contingency(table).pvalue))
    session = Session(X, RISK, criterion="squared_error")
    session.split(0, "income", cuts=[45], missing=1)
    assert session.tree.node(0).rule.gain == pytest.approx(
        arbor.score_split(X.income, RISK, cuts=[45], missing_branch=1)
    )


@pytest.mark.parametrize("y", [Y, RISK])
def test_an_empty_branch_predicts_as_its_parent(y, tmp_path):
    session = Session(X, y)
    session.split(0, "income", cuts=[45, 1000], missing="distribute")
    session.train(max_depth=2).tree.save(tmp_path / "model.json")
    tree = arbor.load(tmp_path / "model.json")
    assert (tree.node(3).rows, tree.node(3).prediction) == (0, tree.node(0).prediction)


def test_groups_of_an_ordinal_input_need_not_be_ranges():
    session = Session(X, Y)
    session.split(0, "grade", groups=[["A", "C"], ["D"], ["B"]])
    session.train(max_depth=2)
    assert [session.tree.node(id).rows for id in (1, 2, 3)] == [X.grade.isin(list(g)).sum() for g in ("AC", "D", "B")]


def test_fifty_branches():
    session = Session(X, Y)
    assert len(session.split(0, "age", cuts=range(20, 69))) == 50
    assert [leaf.rows for leaf in session.tree.rules()] == np.histogram(X.age, [0, *range(20, 69), 99])[0].tolist()
    assert session.tree.node(0).rule.gain > 0


def test_options_persist_but_not_the_nodes_or_the_new_depth():
    session = Session(X, Y, criterion="gini").train(max_new_depth=1, min_samples_leaf=30, max_depth=3)
    session.train(2, max_new_depth=1)
    assert session.leaves == [1, 3, 4]
    session.train()
    assert session.tree.depth == 3 and not session.tree.node(1).is_leaf
    assert min(leaf.rows for leaf in session.tree.rules()) >= 30
    assert session.train(max_new_depth=1).tree.depth == 4


def test_new_depth_counts_from_each_leaf_and_the_leaf_limit_from_the_root():
    session = Session(X, Y, criterion="gini").train(max_new_depth=1).train(2, max_new_depth=1).train(max_new_depth=2)
    below_one = [leaf.depth for leaf in session.tree.rules() if leaf.conditions[0].ranges[0][0] is None]
    assert session.tree.depth == 4 and min(below_one) <= 3
    assert session.undo().train(max_leaf_nodes=6).tree.n_leaves == 6


def test_train_uses_a_rule_that_was_set_and_branch_can_pick_the_best_leaf():
    session = Session(X, Y, criterion="gini")
    session.set_rule(0, "income", cuts=[33], missing="distribute")
    assert session.leaves == [0]
    assert session.train(max_depth=2).tree.node(0).rule.cuts == (33,)
    worths = {node: found[0].worth for node, found in session.search_leaves().items() if found}
    [child, _] = session.branch(one=True)
    assert session.tree.node(child).parent.id == max(worths, key=worths.get)


@pytest.mark.parametrize("sequence", ["cost_complexity", "best_of_size"])
def test_validation_data_holds_through_growth_and_selects_as_in_a_fit(sequence):
    X_val, y_val, _ = loans(seed=1)
    model = arbor.TreeClassifier(criterion="gini", sequence=sequence).fit(X, Y, X_val=X_val, y_val=y_val)
    session = Session(X, Y, criterion="gini")
    assert len(session.assess(X_val, y_val, sequence=sequence)) == 1
    assert session.train().subtree("best").tree == model.tree_
    assert session.subtree(3).tree.n_leaves == 3
    assert session.prune(2).tree.validation.nodes["rows"][0] == len(X_val)
    assert session.tree.full.n_leaves <= 3
    assert session.forget_validation().assess().chosen_by == "training"


def test_a_model_file_keeps_its_locks_and_is_pruned_without_data(tmp_path):
    Session(X, Y, max_depth=3).train().lock(1).tree.save(tmp_path / "model.json")
    session = Session.resume(tmp_path / "model.json")
    assert session.prune(0).leaves == [2, 3, 4]
    with pytest.raises(ValueError, match="needs the training data"):
        session.split(2)


def test_new_nodes_are_shrunk_as_the_models_own():
    whole, part = (arbor.TreeRegressor(subtree="largest", shrinkage=30, max_depth=d).fit(X, RISK) for d in (4, 2))
    assert same_trees(Session.resume(part, X, RISK).train(max_depth=4).tree, whole.tree_)


def test_undo_and_redo_restore_trees_options_and_locks():
    session = Session(X, Y)
    states = [(session.tree, session.options, session.locked)]
    for step in (lambda: session.split(0), lambda: session.train(max_depth=3), lambda: session.lock(1)):
        step()
        states.append((session.tree, session.options, session.locked))
    for state in states[-2::-1]:
        assert (session.undo().tree, session.options, session.locked) == state
    with pytest.raises(ValueError, match="no step to undo"):
        session.undo()
    assert session.redo().redo().tree is states[2][0]
    session.prune(1)
    with pytest.raises(ValueError, match="no step to redo"):
        session.redo()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s: s.split(0), "node 0 is not a leaf"),
        (lambda s: s.split(9), "no node 9"),
        (lambda s: s.split("1"), "whole number"),
        (lambda s: s.split(1, "incom"), "did you mean 'income'"),
        (lambda s: s.split(1, "age", cuts=[50, 30]), "must increase"),
        (lambda s: s.split(1, "age", cuts=[30, 30]), "must increase"),
        (lambda s: s.split(1, "age", cuts=[np.nan]), "no value is below"),
        (lambda s: s.split(1, "age", cuts=[]), "at least one cut"),
        (lambda s: s.split(1, "age", cuts=range(60)), "50"),
        (lambda s: s.split(1, "age", groups=[[20], [30]]), "give cuts"),
        (lambda s: s.split(1, "job", cuts=["cook"]), "give groups"),
        (lambda s: s.split(1, "job", groups=[["cook"], ["cook", "clerk"]]), "'cook' is listed twice"),
        (lambda s: s.split(1, "job", groups=[["cook"], ["clerk"]]), "place {nurse, pilot}"),
        (lambda s: s.split(1, "job", groups=[["chef"]]), "no level 'chef'"),
        (lambda s: s.split(1, "job", groups=[[], ["cook"]]), "each group needs a level"),
        (lambda s: s.split(1, "age", cuts=[30], missing="olny"), "did you mean 'only'"),
        (lambda s: s.split(1, "age", missing=1), "need cuts or groups"),
        (lambda s: s.split(1, cuts=[1]), "need the input"),
        (lambda s: s.train([0, 1], max_depth=5), "not a leaf"),
        (lambda s: s.train(max_depth=5, max_branches=1), "max_branches"),
        (lambda s: s.train(max_dept=5), "did you mean 'max_depth'"),
        (lambda s: s.train(priors="equal"), "only be set in Session"),
        (lambda s: s.lock(1), "no split to lock"),
    ],
)
def test_a_refused_step_says_why_and_changes_nothing(step, message):
    session = Session(X, Y, max_depth=1).train().train(max_new_depth=1).undo()
    before = session.tree, session.options
    with pytest.raises((ValueError, TypeError), match=message):
        step(session)
    assert (session.tree, session.options) == before
    assert session.redo().tree.depth == 2


def test_candidates_line_up_and_are_no_formula():
    found = Session({"収入": ["$1", "$2"] * 10, "x": [0, 1] * 10}, [0, 1] * 10, criterion="gini").search()
    assert repr(found).splitlines()[:2] == [
        "rank  input  worth  gain  branches   rows   y = 1",
        "1     収入   0.5    0.5   収入 = $1    10    0.0%",
    ]
    assert "mathjax_ignore" in found._repr_html_()


def test_text_stays_text_in_a_notebook():
    session = Session({"<b>": ["<script>", "b"] * 10}, [0, 1] * 10)
    shown = session.search()._repr_html_() + session.train().lock(0)._repr_html_()
    assert "&lt;script&gt;" in shown and "<b>" not in shown and "<script>" not in shown
    assert "Locked nodes: 0" in repr(session)
