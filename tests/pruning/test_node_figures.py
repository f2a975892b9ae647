"""Figures of columns, intervals, and actual against expected, against pandas, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics

import arbor
from arbor.pruning.intervals import node_intervals

RNG, N = np.random.default_rng(0), 2000
X = pd.DataFrame({"a": RNG.random(N), "b": RNG.random(N)})
RISK = (0.1 + 0.4 * (X.a > 0.5) + 0.2 * (X.b > 0.5)).to_numpy()
Y, YEARS, W = RNG.random(N) < RISK, RNG.uniform(0.2, 1, N), RNG.integers(0, 4, N)
DATA = X.assign(balance=RNG.integers(0, 500, N) * np.where(RNG.random(N) < 0.1, np.nan, 1))
DATA["town"] = RNG.choice(np.array(["Oslo", "Bern", "Rome", None]), N)
DATA["day"] = pd.date_range("2020", periods=N)
SMALL = {"max_depth": 2, "subtree": "largest", "min_samples_leaf": 100}
TREE = arbor.TreeClassifier(**SMALL).fit(X, Y).tree_


def reaching(tree, id):
    node = tree.node(id)
    return np.any([reaching(tree, child.id) for child in node.children] or [tree.apply(X) == id], axis=0)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, dict])
def test_column_figures(convert):
    asked = {"balance": ["sum", "mean", "median", "std", "min", "max", "count", "nunique"]}
    asked |= {"town": ["min", "count", "nunique"], "day": ["max"]}
    for row in TREE.node_table(convert(DATA), stats=asked).to_dict("records"):
        own = DATA[reaching(TREE, row["node"])]
        for name, figures in asked.items():
            for figure, expected in own[name].dropna().agg(figures).items():
                assert row[f"{name}_{figure}"] == (pytest.approx(expected) if name == "balance" else expected)


def test_whole_weights_repeat_rows():
    asked = {"balance": ["sum", "mean", "median", "mode"], "town": "mode"}
    for row in TREE.rule_table(DATA, "polars", stats=asked, sample_weight=W).to_dicts():
        own = DATA.loc[DATA.index.repeat(W * reaching(TREE, row["node"]))]
        for figure in ("sum", "mean", "median"):
            assert row[f"balance_{figure}"] == pytest.approx(own.balance.agg(figure))
        assert (row["balance_mode"], row["town_mode"]) == (own.balance.mode()[0], own.town.mode()[0])


def test_distributed_rows_are_shared_as_in_an_assessment():
    gappy = X.mask(RNG.random(X.shape) < 0.2)
    tree = arbor.TreeRegressor(missing="distribute", subtree="largest", max_leaf_nodes=80).fit(gappy, YEARS).tree_
    table = tree.node_table(gappy.assign(y=YEARS), stats={"y": ["mean", "count"]}).sort_values("node")
    nodes = pd.DataFrame(tree.assess(gappy, YEARS).nodes).sort_values("id")
    assert table[["y_mean", "y_count"]].to_numpy() == pytest.approx(nodes[["mean", "rows"]].to_numpy())


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_nodes_without_rows(library):
    table = TREE.rule_table(DATA[:1], library, stats={"a": ["sum", "std", "median"], "town": "max", "day": "min"})
    empty = pa.table(table).to_pandas().query("given_rows == 0")
    assert len(empty) == 3 and (empty.a_sum == 0).all()
    assert empty[["a_std", "a_median", "town_max", "day_min"]].isna().all(axis=None)


def test_refusals():
    for asked, message in [({"town": "sum"}, "holds text"), ({"balanse": "sum"}, "balance"), ({"a": "avg"}, "mean")]:
        with pytest.raises(ValueError, match=message):
            TREE.node_table(DATA, stats=asked)
    with pytest.raises(ValueError, match="give X"):
        TREE.node_table(stats={"a": "sum"})


def test_intervals_are_the_textbook_ones():
    for row in TREE.node_table().itertuples():
        expected = stats.binomtest(Y[reaching(TREE, row.node)].sum(), row.rows).proportion_ci(method="wilson")
        assert (row.low_True, row.high_True) == pytest.approx(expected)
    tree = arbor.TreeRegressor(**SMALL).fit(X, YEARS).tree_
    for row in tree.rule_table().itertuples():
        expected = stats.ttest_1samp(YEARS[reaching(tree, row.node)], 0).confidence_interval()
        assert (row.low, row.high) == pytest.approx(expected)
    tree = arbor.TreeRegressor(**SMALL).fit(X, np.random.default_rng(1).poisson(RISK * YEARS), exposure=YEARS).tree_
    for row in tree.rule_table().itertuples():
        expected = stats.chi2.ppf([0.025, 0.975], [2 * row.claims, 2 * row.claims + 2]) / 2 / row.exposure
        assert (row.low, row.high) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1, 1e-90, 1e90])
def test_uneven_weights_count_as_their_effective_number(unit):
    weights, regression = W**4.0, arbor.TreeRegressor(**SMALL).fit(X, RISK).tree_
    for tree, y, names in ((TREE, Y, ["low_True", "high_True"]), (regression, YEARS, ["low", "high"])):
        tree = tree.pruned([1])
        nodes = pd.DataFrame(tree.assess(X, y, unit * weights).nodes).set_index("id")
        for id, limits in nodes[names].iterrows():
            own = weights * reaching(tree, id)
            n, mean = own.sum() ** 2 / (own**2).sum(), np.average(y, weights=own)
            if tree.target.classes:  # the shares that the score test just accepts
                pull = stats.norm.ppf(0.975) ** 2 / n
                expected = sorted(np.roots([1 + pull, -2 * mean - pull, mean**2]))
            else:
                expected = stats.t.interval(
                    0.95, n - 1, mean, np.sqrt(np.average((y - mean) ** 2, weights=own) / (n - 1))
                )
            assert limits.tolist() == pytest.approx(expected)


def test_coverage_under_sampling_weights():
    rng, leaves, covered = np.random.default_rng(4), TREE.nodes.is_leaf, []
    weights = rng.choice([1, 20], N, p=[0.9, 0.1])
    truth = np.array([np.average(RISK, weights=weights * reaching(TREE, id)) for id in TREE.nodes.ids[leaves]])
    for _ in range(200):
        nodes = TREE.assess(X, rng.random(N) < RISK, weights).nodes
        covered.append((nodes["low_True"][leaves] <= truth) & (truth <= nodes["high_True"][leaves]))
    assert 0.925 < np.mean(covered) < 0.98


DRAWS = {
    "counts": ("poisson", lambda rng: rng.poisson(RISK * YEARS)),
    "clustered counts": ("poisson", lambda rng: 3 * rng.poisson(RISK * YEARS / 3)),
    "severity": ("gamma", lambda rng: rng.gamma(YEARS, RISK)),
    "premium": ("tweedie", lambda rng: rng.gamma(rng.poisson(YEARS * RISK**0.5), RISK**0.5)),
}


@pytest.mark.parametrize("weight", [1, 1000])
@pytest.mark.parametrize(("criterion", "draw"), DRAWS.values(), ids=DRAWS)
def test_coverage(criterion, draw, weight):
    tree = arbor.TreeRegressor(criterion=criterion, **SMALL).fit(X, RISK * YEARS, exposure=YEARS).tree_
    rng, leaves, covered = np.random.default_rng(2), tree.nodes.is_leaf, []
    truth = tree.nodes.values[leaves]
    for _ in range(200):
        low, high = node_intervals(tree, tree.assess(X, draw(rng), weight, exposure=YEARS).summaries)
        covered.append((low[leaves] <= truth) & (truth <= high[leaves]))
    assert 0.925 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("kind", "power"), [("counts", 1), ("severity", 2), ("premium", 1.5)])
def test_actual_against_expected(kind, power):
    (criterion, draw), rng = DRAWS[kind], np.random.default_rng(3)
    tree = arbor.TreeRegressor(criterion=criterion, **SMALL).fit(X, draw(rng), exposure=YEARS).tree_
    y, predicted = draw(rng), tree.predict(X)
    assessment, expected = tree.assess(X, y, exposure=YEARS), predicted * YEARS
    assert [*assessment.totals.values()] == pytest.approx(
        [YEARS.sum(), y.sum(), expected.sum(), y.sum() / expected.sum()]
    )
    by_node = [expected[reaching(tree, id)].sum() for id in assessment.nodes["id"]]
    assert assessment.nodes["expected"] == pytest.approx(by_node)
    explained = metrics.d2_tweedie_score(y / YEARS, predicted, sample_weight=YEARS, power=power)
    assert assessment.measures["deviance_explained"] == pytest.approx(explained)
    curve = pd.DataFrame({"years": YEARS, "y": y}).groupby(predicted).sum().cumsum().to_numpy()
    curve = np.vstack([[0, 0], curve / curve[-1]]).T
    assert np.array(assessment.lorenz()) == pytest.approx(curve)
    assert assessment.gini == pytest.approx(1 - 2 * metrics.auc(*curve))
    assert "gini" in repr(assessment) and "r2" not in repr(assessment)
    assert "Actual against expected" in repr(tree.describe())


def test_a_leaf_without_claims_may_still_have_some():
    tree = arbor.TreeRegressor(criterion="tweedie", **SMALL).fit(X, RISK).tree_
    nodes = pd.DataFrame(tree.assess(X, 100 * RNG.poisson(X.a > 0.5)).nodes).query("mean == 0")
    assert len(nodes) and (nodes.low == 0).all()
    assert (nodes.high * nodes.exposure / 100).tolist() == pytest.approx([-np.log(0.025)] * len(nodes), rel=0.2)
