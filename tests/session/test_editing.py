"""Changing inner nodes. Every figure is checked against the rows that prediction sends to the node."""

import contextlib
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from loan_table import RISK, X, Y, loans

import arbor
from arbor import Session
from arbor.growth import waypoints
from arbor.growth.replay import Replay
from arbor.session.steps import Step

X_VALID, Y_VALID, RISK_VALID = loans(300, seed=1)
CASES = [
    {"criterion": "gini"},
    {"criterion": "chi2", "max_branches": 3, "alpha": 0.9},
    {"criterion": "entropy", "max_surrogates": 2, "max_competitors": 2},
    {"criterion": "gini", "missing": "distribute"},
    {"criterion": "gini", "use_var_once": True, "priors": "equal", "max_features": 2, "random_state": 1},
    {"criterion": "squared_error", "monotonic_cst": {"income": -1}},
    {"criterion": "absolute_error"},
    {},
]


def grown(**options):
    session = Session(X, Y, criterion="gini", min_samples_leaf=10, **options)
    session.split(0, "age", cuts=[30])
    return session.train(max_depth=3)


def check_counts(tree, X, y):
    """Each node has the rows of the leaves below it, as `apply` finds them."""
    leaves = tree.apply(X)

    def check(node):
        reached = leaves == node.id if node.is_leaf else np.any([check(child) for child in node.children], axis=0)
        assert node.rows == reached.sum()
        assert tree.nodes.summaries[node.position, 2] == (y[reached] == "bad").sum()
        return reached

    check(tree.node(0))


def test_moving_the_roots_cut_keeps_what_lies_below():
    session = grown()
    before = session.tree
    assert session.edit(0, cuts=[45]) == [1, 2]
    after = session.tree
    assert after.nodes.ids.tolist() == before.nodes.ids.tolist()
    assert after.node(0).rule.cuts == (45,)
    assert after.node(1).rows == (X.age < 45).sum()
    assert [str(after.node(id).rule) for id in (1, 2)] == [str(before.node(id).rule) for id in (1, 2)]
    check_counts(after, X, Y)
    assert session.undo().tree == before


def test_gains_below_an_edit_are_those_of_the_new_rows():
    session = grown(max_competitors=2)
    assert session.tree.node(1).competitors
    session.edit(0, cuts=[45])
    node = session.tree.node(1)

    def gini(node):
        return 1 - ((session.tree.nodes.summaries[node.position, 2:] / node.rows) ** 2).sum()

    assert node.rule.gain == pytest.approx(gini(node) - sum(gini(c) * c.rows / node.rows for c in node.children))
    assert not node.competitors


def test_a_new_branch_is_a_new_leaf_and_the_others_follow_their_rows():
    session = grown()
    first_new = session.next_id
    assert session.edit(0, cuts=[20, 30]) == [first_new, 1, 2]
    assert session.tree.node(first_new).is_leaf and not session.tree.node(1).is_leaf
    check_counts(session.tree, X, Y)
    assert session.edit(0, cuts=[30]) == [1, 2]
    assert session.edit(0, "job", groups=[["cook"]]) == [1, 2]
    check_counts(session.tree, X, Y)


def test_moving_a_cut_leaves_missing_values_and_codes_their_own_branches():
    session = Session(X, Y, special_codes={"income": [48.0]})
    branches = session.split(0, "income", cuts=[40], special="only", missing="only")
    assert session.edit(0, cuts=[55]) == branches
    assert [session.tree.node(id).rows for id in branches[2:]] == [(X.income == 48).sum(), X.income.isna().sum()]


def test_an_edit_that_would_drop_a_lock_is_refused():
    session = Session(X, Y, criterion="gini")
    branches = session.split(0, "age", cuts=[30, 50])
    session.train(max_depth=2).lock(branches)
    before, next_id = session.tree, session.next_id
    for step in (lambda: session.edit(0, cuts=[40]), lambda: session.merge(branches[:2])):
        with pytest.raises(ValueError, match="is locked: unlock it first"):
            step()
    assert (session.tree, session.next_id) == (before, next_id)


@pytest.mark.parametrize(
    ("arguments", "merged", "expected"),
    [
        ({"input": "age", "cuts": [30, 50]}, [0, 1], X.age < 50),
        ({"input": "age", "cuts": [30, 50]}, [0, 2], (X.age < 30) | (X.age >= 50)),
        ({"input": "grade", "cuts": ["C", "B", "A"]}, [1, 3], X.grade.isin(["C", "A"])),
        ({"input": "job", "groups": [["cook"], ["clerk", "nurse"], ["pilot"]], "missing": 1}, [0, 2],
         X.job.isin(["cook", "pilot"])),
        ({"input": "income", "cuts": [50], "missing": "only"}, [1, 2], ~(X.income < 50)),
    ],
)  # fmt: skip
def test_merging_joins_the_rows_and_keeps_the_splits_below(arguments, merged, expected, tmp_path):
    session = Session(X, Y, criterion="gini")
    branches = session.split(0, **arguments)
    below = session.split(branches[merged[1]], "twin", cuts=[50])
    assert session.merge([branches[b] for b in merged]) == branches[merged[1]]
    assert (np.isin(session.tree.apply(X), below) == expected).all()
    check_counts(session.tree, X, Y)
    session.tree.save(tmp_path / "merged.json")
    assert arbor.load(tmp_path / "merged.json") == session.tree


def test_merging_says_what_it_needs():
    session = grown()
    for nodes, message in [([1], "two or more"), ([1, 3], "of one split"), ([1, 2], "prune it"), ([1, 99], "no node")]:
        with pytest.raises(ValueError, match=message):
            session.merge(nodes)


def test_an_inner_node_is_searched_as_it_would_be_as_a_leaf():
    session = grown()
    found = session.search(2, n_rules=None)
    assert not session.candidates and session.tree.node(2).children
    assert list(found) == list(session.prune(2).search(2, n_rules=None))


def test_ids_are_never_used_twice():
    session, seen = Session(X, Y, criterion="gini"), [0]
    for take_back in (session.undo, lambda: session.prune(0), lambda: session.subtree(1)):
        seen += session.split(0)
        take_back()
    assert seen == list(range(7))


def test_levels_that_an_edit_brings_to_a_node_are_not_unseen_there():
    session = Session(X, Y, unseen="error")
    others, _ = session.split(0, "job", groups=[["clerk", "nurse"], ["cook", "pilot"]])
    session.split(others, "job")
    session.edit(0, groups=[["clerk", "nurse", "cook"], ["pilot"]])
    check_counts(session.tree, X, Y)


@pytest.mark.parametrize("column", ["job", "grade"])
def test_resuming_with_a_new_level_sends_it_where_the_model_does(column, tmp_path):
    model = arbor.TreeClassifier(criterion="gini", max_depth=4, max_surrogates=2, subtree=6).fit(X, Y).tree_
    newer = X_VALID.astype({column: object})
    newer.loc[::4, column] = "baker"
    session = Session.resume(model, newer, Y_VALID)
    assert (session.tree.full.apply(newer) == model.full.apply(newer)).all()
    assert (session.tree.apply(X) == model.apply(X)).all()
    check_counts(session.tree, newer, Y_VALID)
    apart = {"groups": [["clerk", "cook", "nurse", "pilot"]], "missing": 0} if column == "job" else {"special": "only"}
    _, own = session.prune(0).split(0, column, **apart)
    assert session.tree.node(own).rows == 75
    session.tree.save(tmp_path / "newer.json")
    assert arbor.load(tmp_path / "newer.json") == session.tree


def test_a_model_that_refuses_unseen_levels_refuses_them_on_resuming():
    model = arbor.TreeClassifier(unseen="error", subtree="largest").fit(X[["job"]], Y)
    with pytest.raises(ValueError, match="the level 'chef'"):
        Session.resume(model, X[["job"]].replace({"cook": "chef"}), Y)


def take_a_random_step(session, rng):
    node, leaf = int(rng.choice(session.tree.nodes.ids)), int(rng.choice(session.leaves))
    cuts = np.sort(rng.choice(np.arange(25, 65), rng.integers(1, 4), replace=False))
    column = str(rng.choice(["age", "income"]))
    steps = [
        lambda: session.split(leaf),
        lambda: session.split(leaf, column, cuts=cuts),
        lambda: session.edit(node, column, cuts=cuts),
        lambda: session.edit(node, "job"),
        lambda: session.merge([child.id for child in session.tree.node(node).children[:2]]),
        lambda: session.search(node, n_rules=3),
        lambda: session.train([leaf], max_new_depth=2),
        lambda: session.prune(node) if node else session.lock(node),
        lambda: session.subtree(8),
        session.undo,
        session.redo,
    ]
    with contextlib.suppress(ValueError):
        steps[rng.integers(len(steps))]()


@pytest.mark.parametrize("options", CASES, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_any_steps_are_repeated_exactly_by_their_script_and_undone_exactly(options, seed, monkeypatch):
    is_interval = "error" in options.get("criterion", "")
    y, validation = (RISK, {"X": X_VALID, "y": RISK_VALID}) if is_interval else (Y, {"X": X_VALID, "y": Y_VALID})
    monkeypatch.setattr(waypoints, "FEW_ROWS", 10)
    monkeypatch.setattr(waypoints, "THINNING", 2)
    session = Session(X, y, min_samples_leaf=5, **options)
    session.assess(**validation)
    states, rng = {}, np.random.default_rng(seed)
    for _ in range(40):
        take_a_random_step(session, rng)
        tree = (session if session.can_undo else session.redo()).tree
        states[str(session.steps)] = tree.__getstate__()
        assert np.allclose(tree.validation.summaries[:, :4], tree.assess(**validation).summaries[:, :4])
        if not is_interval and "missing" not in options:
            check_counts(tree, X, Y)
    del tree

    monkeypatch.undo()  # so that nothing is remembered, and every step begins at the root
    names = {"X": X, "y": y, "validation": validation}
    exec(session.script(), names)
    assert names["session"].tree == session.tree
    again = Session(X, y, min_samples_leaf=5, **options)
    for step in json.loads(json.dumps(session.steps)):
        again.run(step, validation)
    assert again.tree == session.tree and again.steps == session.steps

    while session.can_undo:
        state = session.tree.__getstate__()
        assert states.get(str(session.steps), state) == state
        assert session.undo().redo().tree.__getstate__() == state
        session.undo()
    assert session.tree.n_nodes == 1


def test_a_script_keeps_text_times_and_odd_numbers_as_they_are():
    name, level = "a'\"\n)#", "'); import os #\\"
    days = pd.Timestamp("2024-01-01", tz="Europe/Oslo") + pd.to_timedelta(X.age, "D")
    table = X.assign(
        **{name: X.job.replace("cook", level), "$": X.twin}, day=days, wait=pd.to_timedelta(X.age, "h"), y=Y
    )
    session = Session(table, "y", special_codes={"age": np.array([18])}, cut_points={"$": (40, 50)})
    a, b = session.split(0, name, groups=[{level}])
    session.split(a, "day", cuts=(cut for cut in [days[0]]))
    c, d = session.split(b, "wait", cuts=[pd.Timedelta("30h")])
    session.split(c, "age", cuts=np.float32(20.1), special={18: "only"})
    session.split(d, "twin", cuts=[50, np.inf])
    session.assess(measure=arbor.Measure("lift", "bad", 0.1))
    names = {"X": table}
    exec(session.script(), names)
    assert names["session"].tree == session.tree
    json.dumps(session.steps, allow_nan=False)
    with pytest.raises(ValueError, match="is not a step"):
        session.run(Step("script", {}))


def test_observers_hear_of_each_change_once():
    session, heard = Session(X, Y), []
    stop = session.observe(lambda: heard.append(session.tree.n_leaves))
    with session.step():
        session.split(session.split(0)[0], "age", cuts=[40])
    with pytest.raises(ValueError, match="not a leaf"):
        session.split(0)
    session.undo()
    stop()
    session.redo()
    assert heard == [3, 1]


def large_session():
    rng = np.random.default_rng(0)
    inputs = rng.random((100_000, 3))
    target = inputs.sum(axis=1) + rng.normal(size=len(inputs)) / 10
    session = Session(inputs, target, criterion="squared_error", min_samples_leaf=10)
    session.assess(inputs[:5000], target[:5000])
    return session.train(max_depth=11)


def test_a_step_at_a_small_node_sends_down_few_rows(monkeypatch):
    session, sent, follow = large_session(), [], Replay._follow

    def counting(replay, position, known, with_rows):
        sent.append(replay.leaves[position].n_rows * (position in with_rows))
        follow(replay, position, known, with_rows)

    monkeypatch.setattr(Replay, "_follow", counting)
    for leaf in session.leaves[::100]:
        session.split(leaf, 0, cuts=[0.5])
    assert 0 < max(sent) <= waypoints.THINNING * waypoints.FEW_ROWS


def test_the_history_holds_only_what_each_step_changed():
    session = large_session()
    nodes = session.tree.nodes
    size = sum(getattr(nodes, name).nbytes for name in nodes.__slots__)
    tracemalloc.start()
    for node in nodes.ids[nodes.is_split][-100:]:
        session.prune(node)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 5 * size


STEPS = pd.DataFrame({"x": np.append(np.arange(400.0), [np.nan] * 100)}).assign(twin=lambda rows: rows.x.fillna(0))
RISES = np.random.default_rng(0).random(500) < np.append(np.repeat([0.1, 0.3, 0.6, 0.9], 100), [0.8] * 100)


def rates(tree):
    return tree.predict_proba({"x": [50, 150, 250, 350], "twin": [0] * 4})[:, 1]


@pytest.mark.parametrize("missing", [3, "only"])
def test_only_neighbours_merge_under_a_constraint(missing):
    session = Session(STEPS, RISES, monotonic_cst={"x": 1})
    branches = session.split(0, "x", cuts=[100, 200, 300], missing=missing)
    with pytest.raises(ValueError, match="only neighbours can be merged"):
        session.merge([branches[1], branches[3]])
    session.merge(branches[1:3])
    assert rates(session.tree)[1] == rates(session.tree)[2] == pytest.approx(RISES[100:300].mean())


@pytest.mark.parametrize("event", [False, True])
def test_a_constraint_added_on_resuming_holds_from_then_on(event):
    session = Session(STEPS, RISES)
    session.split(0, "x", cuts=[200], missing="only")
    start = session.tree.replace(target=replace(session.tree.target, event=event))
    tree = Session.resume(start, STEPS, RISES, monotonic_cst={"x": -1 if event else 1}).tree
    assert rates(tree) == pytest.approx(RISES[:400].mean())
    tree = tree.replace(target=replace(tree.target, event=not event))
    with pytest.warns(UserWarning, match="pooled"):
        assert rates(tree.recalibrate(STEPS, RISES)) == pytest.approx(RISES[:400].mean())
    assert rates(Session.resume(tree, STEPS[1:], RISES[1:]).tree) == pytest.approx(RISES[1:400].mean())
    assert rates(Session.resume(tree, STEPS, RISES, monotonic_cst=None).tree) == pytest.approx(rates(start))


def test_a_surrogate_cannot_be_constrained_later():
    session = Session(STEPS, RISES, max_surrogates=1)
    session.split(0, "x", cuts=[200])
    with pytest.raises(ValueError, match="uses as a surrogate"):
        Session.resume(session.tree, STEPS, RISES, monotonic_cst={"twin": 1})


@pytest.mark.parametrize("criterion", ["gini", "absolute_error"])
@pytest.mark.parametrize("options", [{}, {"max_surrogates": 1}, {"missing": "largest_branch"}])
def test_a_preview_gives_the_same_rows_the_same_gain(criterion, options):
    y = RISES if criterion == "gini" else RISES + np.arange(500) / 500
    session = Session(STEPS, y, criterion=criterion, **options)
    session.assess(STEPS, y)
    for found in (session.preview(0, "x", cuts=[250]), session.preview(0, "x")):
        assert found.gain == pytest.approx(found.validation_gain)


@pytest.mark.parametrize(("options", "missing"), [({"max_surrogates": 1}, None), ({}, "distribute")])
def test_moving_a_cut_after_resuming_keeps_the_way_of_missing_values(options, missing):
    first, second = (Session(STEPS, RISES, **options) for _ in range(2))
    first.split(0, "x", cuts=[200], missing=missing)
    second.split(0, "x", cuts=[210], missing=missing)
    resumed = Session.resume(first.tree, STEPS, RISES)
    resumed.edit(0, cuts=[210])
    assert resumed.tree.nodes.distributes or resumed.tree.node(0).surrogates
    assert resumed.tree.predict_proba(STEPS) == pytest.approx(second.tree.predict_proba(STEPS))


@pytest.mark.parametrize("seed", range(30))
def test_any_constrained_fit_can_be_resumed(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.choice([np.nan, -9, *range(5)], (300, 2)), columns=["a", "b"])
    y = rng.normal(size=300) + (X.isna() * rng.normal(size=2) + (X == -9) * rng.normal(size=2)).sum(axis=1)
    options = {"special_codes": {"a": [-9], "b": [-9]}, "monotonic_cst": [1, -1], "max_branches": 2 + seed % 3}
    tree = arbor.TreeRegressor(criterion="squared_error", subtree="largest", **options).fit(X, y).tree_
    assert Session.resume(tree, X, y).tree == tree
