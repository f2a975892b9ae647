"""The forest, the booster and the binner in examples/."""

import pickle
import re
import runpy
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from places import EXAMPLES
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


def held_out_loss(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 6))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=8000) > 0
    with threadpool_limits(1):
        return brier_score_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1])


def loans(n=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 70, n) / 1, "job": rng.choice(list("abcdef"), n), "one": 1})
    X.loc[rng.random(n) < 0.1, "age"] = np.nan
    risk = 0.02 + 0.5 * (X["age"] < 30) + 0.45 * X["job"].isin(["b", "e"])
    return X, np.where(rng.random(n) < risk, "bad", "good")


def test_the_forest_predicts_as_well_as_scikit_learns(example):
    own = held_out_loss(example("random_forest").RandomForest(40))
    assert own == pytest.approx(held_out_loss(RandomForestClassifier(40, random_state=0)), rel=0.03)
    assert own == held_out_loss(example("random_forest").RandomForest(40, n_jobs=3))


def test_the_forest_regresses_as_well_as_scikit_learns(example):
    X, y = make_friedman1(2000, noise=1, random_state=0)
    own = example("random_forest").RandomForest(30, criterion="squared_error")
    peer = RandomForestRegressor(30, max_features="sqrt", random_state=0)
    errors = [np.mean((model.fit(X[::2], y[::2]).predict(X[1::2]) - y[1::2]) ** 2) for model in (own, peer)]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)


def test_the_booster_predicts_as_well_as_scikit_learns(example):
    peer = HistGradientBoostingClassifier(max_depth=4, l2_regularization=1, early_stopping=False)
    assert held_out_loss(example("gradient_boosting").GradientBoosting()) == pytest.approx(
        held_out_loss(peer), rel=0.03
    )


@pytest.mark.parametrize(
    ("file", "name"), [("random_forest", "RandomForest"), ("gradient_boosting", "GradientBoosting")]
)
def test_ensembles_take_text_and_gaps_and_can_be_pickled(example, file, name):
    X, y = loans()
    model = getattr(example(file), name)(30, min_samples_leaf=20).fit(X, y)
    new = pd.DataFrame({"age": [20, 50], "job": ["e", "a"], "one": 1})
    assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == ["bad", "good"]


def test_the_binner_finds_the_bins_and_works_in_a_pipeline(example):
    X, y = loans()
    binner = example("supervised_binning").SupervisedBinner(max_bins=2).set_output(transform="pandas")
    bins = binner.fit_transform(X, y)
    assert binner.rules_[0].cuts == (29.5,) and {"b", "e"} in binner.rules_[1].groups and binner.rules_[2] is None
    assert bins.to_dict("list") == {
        "age": list(~(X["age"] < 30)),
        "job": list(X["job"].isin(["b", "e"])),
        "one": [0] * len(X),
    }
    assert binner.transform(X[:1].assign(job="new"))["job"].tolist() == [0]
    pipeline = make_pipeline(binner.set_params(max_bins=4), OneHotEncoder(), LogisticRegression())
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").min() > 0.8


@pytest.mark.parametrize(
    ("file", "printed"),
    [
        ("random_forest", r"accuracy 0\.9"),
        ("gradient_boosting", r"accuracy 0\.9"),
        ("supervised_binning", "age < 24.5"),
    ],
)
def test_examples_run_on_the_public_api_alone(file, printed, capsys):
    path = EXAMPLES / f"{file}.py"
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(printed, capsys.readouterr().out)
    assert set(re.findall(r"from (arbor\S*) import", path.read_text())) <= {"arbor", "arbor.backend"}


def test_the_binner_passes_scikit_learns_checks(example):
    check_estimator(example("supervised_binning").SupervisedBinner(), on_skip=None)
