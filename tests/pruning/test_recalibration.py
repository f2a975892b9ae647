"""Recalibration, against pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest

from arbor import TreeClassifier, TreeRegressor


def rows(seed, n=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "idle": 1.0, "w": rng.random(n) + 0.5})
    return frame.assign(y=rng.gamma(2, 0.5 + 3 * frame.x + frame.z), bad=rng.random(n) < frame.x)


OLD, NEW, INPUTS = rows(0), rows(1, 900), ["x", "z", "idle"]


@pytest.mark.parametrize(
    "options",
    [{}, {"criterion": "poisson"}, {"criterion": "absolute_error"}, {"criterion": "quantile", "quantile": 0.8}],
)
@pytest.mark.parametrize("weights", [None, OLD.w])
def test_the_training_rows_give_the_fit_again(options, weights):
    tree = TreeRegressor(max_depth=3, subtree="largest", **options).fit(OLD[INPUTS], OLD.y, weights).tree_
    again = tree.recalibrate(OLD, OLD.y, weights, shrinkage=tree.sequence.shrinkage)
    np.testing.assert_allclose(again.nodes.values, tree.nodes.values)
    np.testing.assert_allclose(again.nodes.summaries, tree.nodes.summaries)


def test_rates_are_those_of_a_groupby():
    tree = TreeRegressor(criterion="poisson").fit(OLD[INPUTS], OLD.y, exposure=OLD.w).tree_.assign({0: "a"})
    new = pickle.loads(pickle.dumps(tree.recalibrate(NEW[["x", "z"]], NEW.y, exposure=NEW.w)))
    groups = NEW.groupby(tree.apply(NEW))
    np.testing.assert_allclose(new.predict_estimate(NEW), groups.y.transform("sum") / groups.w.transform("sum"))
    assert (new.full_nodes, new.validation, new.sequence.cross_validation) == (None, None, None)
    assert set(new.predict(NEW)) == {"a"}
    assert new.record.steps[-1].endswith("900 rows")


def test_priors_hold_unless_dropped():
    tree = TreeClassifier(priors={False: 0.9, True: 0.1}).fit(OLD[INPUTS], OLD.bad).tree_
    weights = np.where(NEW.bad, 0.1 / NEW.bad.mean(), 0.9 / (~NEW.bad).mean())
    groups = NEW.assign(w=weights, events=weights * NEW.bad).groupby(tree.apply(NEW))
    expected = groups.events.transform("sum") / groups.w.transform("sum")
    np.testing.assert_allclose(tree.recalibrate(NEW, NEW.bad).predict_proba(NEW)[:, 1], expected)
    plain = tree.recalibrate(NEW, NEW.bad, priors=False)
    np.testing.assert_allclose(plain.predict_proba(NEW)[:, 1], groups.bad.transform("mean"))


def test_a_leaf_without_rows_keeps_its_estimate():
    tree = TreeClassifier(max_depth=1).fit(OLD[INPUTS], OLD.bad).tree_
    accepted = NEW[tree.apply(NEW) == 1]
    with pytest.warns(UserWarning, match=r"\[2\] have no new rows"):
        new = pickle.loads(pickle.dumps(tree.recalibrate(accepted, accepted.bad)))
    assert (new.node(2).rows, new.node(2).probabilities) == (0, tree.node(2).probabilities)
    assert "[2]" in str(new.describe())


@pytest.mark.parametrize("constraint", [{"x": 1}, [1, 0, 0]])
def test_monotonic_constraints_hold(constraint):
    tree = TreeRegressor(monotonic_cst=constraint, max_depth=4, subtree="largest").fit(OLD[INPUTS], OLD.y).tree_
    y = np.sin(5 * NEW.x) + NEW.z
    with pytest.warns(UserWarning, match="monotonic"):
        new = tree.recalibrate(NEW, y)
    for z in np.linspace(0, 1, 21):
        assert (np.diff(new.predict(pd.DataFrame({"x": np.linspace(0, 1, 200), "z": z}))) >= 0).all()
    assert new.predict(NEW).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize(("event", "direction"), [(None, 1), (False, -1)])
def test_a_constraint_is_about_the_event_of_the_fit(event, direction):
    tree = TreeClassifier(monotonic_cst={"x": direction}, event=event).fit(OLD[["x"]], OLD.bad).tree_
    groups = NEW.groupby(tree.apply(NEW))
    np.testing.assert_allclose(tree.recalibrate(NEW, NEW.bad).predict_proba(NEW)[:, 1], groups.bad.transform("mean"))
    with pytest.warns(UserWarning, match="monotonic"):
        reversed_risk = tree.recalibrate(NEW, ~NEW.bad)
    np.testing.assert_allclose(reversed_risk.predict_proba(NEW)[:, 1], 1 - NEW.bad.mean())


def with_gaps(frame, share):
    return frame[["x", "z"]].mask(np.random.default_rng(0).random((len(frame), 2)) < share)


@pytest.mark.parametrize("weights", [None, OLD.w])
def test_distributed_rows_are_shared_as_growth_on_the_new_rows_would(weights):
    X = with_gaps(OLD, 0.3)
    tree = TreeRegressor(max_depth=4, subtree="largest", missing="distribute").fit(X, OLD.y, weights).tree_
    elsewhere = tree.recalibrate(with_gaps(NEW, 0.6) ** 2, NEW.y)
    assert elsewhere.stability(with_gaps(NEW, 0.6) ** 2).psi == pytest.approx(0, abs=1e-20)
    back = elsewhere.recalibrate(X, OLD.y, weights, shrinkage=tree.sequence.shrinkage)
    np.testing.assert_allclose(back.nodes.summaries, tree.nodes.summaries)
    np.testing.assert_allclose(back.nodes.values, tree.nodes.values)
