"""Priors and class weights move the estimates. The figures of an assessment stay those of the rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import cross_val_score

import arbor
from arbor.cli import main

WEIGHTINGS = [
    {"class_weight": "balanced"},
    {"priors": "equal"},
    {"priors": "equal", "measure": arbor.Measure(priors=True)},
]


def mailing(seed, scale=1, n=6000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"loyal": rng.random(n) < 0.2, "urban": rng.random(n) < 0.5})
    return X, (rng.random(n) < scale * (0.01 + 0.15 * X.loyal + 0.04 * X.urban)).astype(int).rename("bought")


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("scale", [1, 2])
def test_figures_are_those_observed(weighting, scale):
    (X, y), (X_new, y_new) = mailing(0), mailing(1, scale)
    tree = arbor.TreeClassifier(**weighting).fit(X, y, X_val=X_new, y_val=y_new).tree_
    for assessment, rows, bought in (
        (tree.assess(X_new, y_new), X_new, y_new),
        (tree.validation, X_new, y_new),
        (tree.training, X, y),
    ):
        estimates = tree.predict_proba(rows)[:, 1]
        rates = bought.groupby(-estimates).mean()
        assert assessment.gains(None)["response"] == pytest.approx(rates.to_numpy())
        assert assessment.measures["misclassification"] == pytest.approx((tree.predict(rows) != bought).mean())
        assert assessment.measures["auc"] == pytest.approx(metrics.roc_auc_score(bought, estimates))
        brier = 2 * np.mean((bought - estimates) ** 2)
        assert assessment.score() == pytest.approx(brier)
        assert assessment.sequence["assessed"][tree.sequence.selected] == pytest.approx(brier)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_weighting_does_not_change_the_importance_of_the_same_splits(weighting):
    options = {"criterion": "gini", "subtree": "largest"}
    plain, weighted = (arbor.TreeClassifier(**options, **more).fit(*mailing(0)).tree_ for more in ({}, weighting))
    for column in ("importance", "validation_importance"):
        assert weighted.importance(*mailing(1))[column] == pytest.approx(plain.importance(*mailing(1))[column])
    assert weighted.importance(priors=True)["importance"][1] != pytest.approx(plain.importance()["importance"][1])


def test_priors_count_on_request_and_the_headings_say_so(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = mailing(1)
    tree = arbor.TreeClassifier(priors="equal").fit(*mailing(0)).tree_
    assessment = tree.assess(X, y, priors=True)
    assert assessment.gains(1)["response"] == pytest.approx([0.5])
    assert "reweighted" in str(assessment) and "reweighted" in str(assessment.gains())
    with pytest.raises(ValueError, match="priors must be True"):
        tree.assess(X, y, priors={0: 0.9, 1: 0.1})
    tree.save("m.json")
    X.assign(bought=y).to_parquet("new.parquet")
    for flag, rate in (([], y.mean()), (["--with-priors"], 0.5)):
        assert main(["assess", "m.json", "new.parquet", "--json", *flag]) == 0
        assert json.loads(capsys.readouterr().out)["gains"][-1]["cumulative_response"] == pytest.approx(rate)
        assert main(["report", "m.json", "new.parquet", "-o", "r.html", *flag]) == 0
        assert f'"{rate:.1%}","1.00"]' in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_score_is_the_accuracy_of_the_likeliest_class_where_decisions_are_not_classes():
    X, y = mailing(0, scale=4)
    model = arbor.TreeClassifier(profits={0: {"mail": -1, "skip": 0}, 1: {"mail": 5, "skip": 0}}).fit(X, y)
    weights = 1.0 + X.urban
    assert set(model.predict(X)) == {"mail", "skip"}
    assert model.score(X, y, weights) == pytest.approx(
        np.average(model.predict_proba(X).argmax(1) == y, weights=weights)
    )
    for scoring in (None, "roc_auc"):
        assert cross_val_score(model, X, y, cv=2, scoring=scoring, error_score="raise").min() > 0.7


@pytest.mark.parametrize("order", [["low", "high"], ["high", "low"]])
def test_a_tied_ordinal_leaf_has_one_prediction(order):
    X, y = pd.DataFrame({"x": [0.0] * 10 + [1.0] * 10}), ["low", "high"] * 5 + ["low"] * 10
    model = arbor.TreeClassifier(criterion="gini", subtree="largest", target_order=order).fit(X, y)
    expected, module = [order[0]] * 10 + ["low"] * 10, {}
    exec(model.tree_.to_python(), module)
    assert model.predict(X).tolist() == model.tree_.predict(X).tolist() == expected
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == expected
    assert model.predict_proba(X)[0] == pytest.approx([0.5, 0.5], abs=1e-15)
    assert module["predict"]({"x": 0.0}) == order[0]
    dask_frames = pytest.importorskip("dask.dataframe")
    frame = dask_frames.from_pandas(X, 2)
    for lazy in (frame, frame.to_dask_array(lengths=True)):
        found = np.asarray(model.predict_proba(lazy).compute(scheduler="sync"))
        assert np.array_equal(found, model.predict_proba(X))


def test_a_loss_of_the_probabilities_before_priors_says_so():
    x = np.arange(200)
    plain, corrected = (
        arbor.TreeClassifier(priors=own).fit({"x": x}, x % 7 < x / 30).tree_ for own in (None, [0.9, 0.1])
    )
    assert corrected.sequence.cross_validation == pytest.approx(plain.sequence.cross_validation)
    assert "brier (before priors," in str(corrected.sequence) and "priors" not in str(plain.sequence)
