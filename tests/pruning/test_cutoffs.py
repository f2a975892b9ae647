"""Cut-offs, the profit of gains, and the labels of the confusion matrix, against pandas."""

import base64
import pickle
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest

import arbor
from arbor.report.takeaway import takeaways

RNG, N = np.random.default_rng(0), 1500
X = pd.DataFrame({"a": RNG.random(N), "b": RNG.random(N)})
Y = RNG.random(N) < 0.03 + 0.4 * (X.a > 0.6) + 0.15 * (X.b > 0.5)
W = RNG.uniform(0.5, 2, N)
X.loc[::9, "a"] = np.nan
CREDIT = {True: {"decline": 0, "accept": -5}, False: {"decline": 0, "accept": 1}}
CAMPAIGN = {True: {"skip": 0, "mail": 4}, False: {"skip": 0, "mail": -1}}


def fitted(**options):
    return arbor.TreeClassifier(max_depth=3, subtree="largest", min_samples_leaf=60, **options).fit(X, Y).tree_


@pytest.mark.parametrize("missing", [{}, {"missing": "distribute"}])
@pytest.mark.parametrize(("profits", "action", "ascending"), [(CREDIT, "accept", True), (CAMPAIGN, "mail", False)])
def test_the_profits_set_the_order(profits, action, ascending, missing):
    tree = fitted(profits=profits, **missing)
    scores = tree.node_table().set_index("node").p_True[tree.apply(X)].to_numpy()
    rows = pd.DataFrame({"score": scores, "rows": 1, "weight": W, "events": W * Y})
    rows["profit"] = W * np.where(Y, profits[True][action], profits[False][action])
    can_stop = tree.node_table() if missing else tree.rule_table()
    expected = rows.groupby("score").sum().reindex(can_stop.p_True, fill_value=0).sort_index(ascending=ascending)
    total, cutoffs = expected.cumsum(), tree.assess(X, Y, W).cutoffs()
    assert cutoffs["score"] == pytest.approx(expected.index)
    for name in ("rows", "weight", "profit"):
        assert cutoffs[name] == pytest.approx(expected[name].to_numpy())
        assert cutoffs[f"cumulative_{name}"] == pytest.approx(total[name].to_numpy())
    assert cutoffs["rate"] == pytest.approx((expected.events / expected.weight).to_numpy(), nan_ok=True)
    assert cutoffs["cumulative_rate"] == pytest.approx((total.events / total.weight).to_numpy())
    assert np.flatnonzero(cutoffs["best"]).tolist() == [total.profit.argmax()]
    assert sorted(sum(cutoffs["nodes"], ())) == sorted(can_stop.node)
    earned = rows.profit[tree.assign(cutoffs.actions(True, False)).predict(X)].sum()
    assert earned == pytest.approx(total.profit.max())
    assert len(pd.DataFrame(cutoffs)) == len(pl.DataFrame(cutoffs)) == len(expected)


def test_profits_without_a_new_fit():
    tree = fitted()
    own = fitted(profits=CREDIT).training.cutoffs()["cumulative_profit"]
    for stakes in ({"profits": CREDIT}, {"profits": {True: -5, False: 1}}, {"costs": {True: 5, False: -1}}):
        cutoffs = tree.training.cutoffs(**stakes)
        assert cutoffs["cumulative_profit"] == pytest.approx(own)
    is_accepted = pd.Series(tree.apply(X)).map(cutoffs.actions(True, False))
    assert np.where(Y, -5, 1)[is_accepted].sum() == own.max()
    assert pd.Series(tree.apply(X)).map(cutoffs.actions(True, False, share=0.5)).mean() <= 0.5
    assert not tree.training.cutoffs(profits={True: -1, False: -2})["best"].any()
    assert tree.training.cutoffs(ascending=True)["score"].tolist() == tree.training.cutoffs()["score"][::-1].tolist()


def test_the_rows_that_are_left_count_too():
    tree = fitted(costs=[[0, 1], [4, 0]], shrinkage=0)
    cost = np.array([[0, 1], [4, 0]])[Y.astype(int), tree.predict(X).astype(int)].sum()
    for decision in (None, False):
        assert tree.training.cutoffs(decision=decision)["cumulative_profit"].max() == pytest.approx(-cost)


def test_priors_reweight_the_profit():
    cutoffs = fitted(profits=CAMPAIGN, priors={True: 0.1, False: 0.9}).assess(X, Y, priors=True).cutoffs()
    assert cutoffs["cumulative_rate"][-1] == pytest.approx(0.1)
    assert cutoffs["cumulative_profit"][-1] == pytest.approx(N * (0.1 * 4 - 0.9))


def test_gains_have_a_profit():
    gains = fitted(profits=CAMPAIGN).assess(X, Y, W).gains()
    assert gains["profit"] == pytest.approx(gains["weight"] * (5 * gains["response"] - 1))
    assert gains["cumulative_profit"][-1] == pytest.approx(W @ np.where(Y, 4, -1))


def test_refusals():
    assessment = fitted().training
    for options, message in [
        ({"profits": CREDIT, "costs": CREDIT}, "only one"),
        ({"profits": CREDIT, "decision": "mail"}, "not among the decisions"),
        ({"profits": {True: 1}}, "no row for class False"),
        ({"decision": "mail"}, "needs profits"),
    ]:
        with pytest.raises(ValueError, match=message):
            assessment.cutoffs(**options)


def test_the_confusion_matrix_is_an_array_with_labels():
    tree = fitted(profits=CREDIT)
    matrix, expected = pickle.loads(pickle.dumps(tree.training.confusion)), pd.crosstab(Y, tree.predict(X))
    assert matrix.tolist() == expected.reindex(matrix.actual, columns=matrix.predicted).to_numpy().tolist()
    assert str(matrix).split()[:5] == ["actual", "as", "decline", "as", "accept"]
    assert isinstance(matrix.sum(), float) and type(matrix / N) is np.ndarray
    assert "accept" not in str(matrix.T) + repr(matrix[0])


def test_fractions_of_rows_give_no_actions():
    tree = fitted(missing="distribute", profits=CREDIT)
    cutoffs = tree.training.cutoffs()
    assert "in fractions" in cutoffs.heading and "in fractions" in str(tree.sequence)
    assert cutoffs["weight"].all()
    with pytest.raises(ValueError, match=r"tree\.assess"):
        cutoffs.actions("accept", "decline")


def test_copied_rules_name_the_actions_of_shared_rows():
    tree = fitted(missing="distribute", profits=CREDIT)
    strategy = tree.assign(tree.assess(X, Y).cutoffs().actions("accept", "decline"))
    rules = zlib.decompress(base64.b64decode(takeaways(strategy)["rules"])).decode()
    stops = set(zip(strategy.apply(X), strategy.predict(X), strict=True))
    shared = [(id, action) for id, action in stops if not tree.node(id).is_leaf]
    assert shared
    for id, action in shared:
        assert f"At node {id}, a row that goes down every branch gets the action {action}" in rules
