import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import arbor
from arbor.monitoring import tally
from arbor.monitoring.stability import concluded

N = 4000


def psi_of(before, now):
    p, q = before / before.sum(), now / now.sum()
    return ((q - p) * np.log(q / p)).sum()


def sizes(tree, X, weights=1.0):
    return pd.Series(np.ones(len(X)) * weights).groupby(tree.apply(X)).sum()


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=N), "g": rng.choice(["u", "v"], N)})


@pytest.fixture(scope="module")
def y(X):
    return pd.Series(np.random.default_rng(1).random(N) < 0.1 + 0.4 * (X.a > 0) + 0.3 * (X.g == "u")).astype(float)


@pytest.fixture(scope="module")
def tree(X, y):
    return arbor.TreeClassifier(max_depth=2).fit(X, y).tree_


@pytest.fixture(scope="module")
def new(X):
    new = X.assign(a=X.a + 0.5, day=pd.date_range("2024-01-01", periods=N, freq="h"))
    new.loc[:4, "g"], new.loc[N - 3 :, "a"] = "w", np.nan
    return new


def test_figures_match_pandas(tree, X, y, new):
    later = (1 - y).where(y.index < 2900)
    found = tree.stability(new, later, "day")
    assert found.psi == pytest.approx(psi_of(sizes(tree, X), sizes(tree, new)))
    assert found.leaves["actual"] == pytest.approx(later.groupby(tree.apply(new)).mean().to_numpy())
    assert found.outcome["expected"] == pytest.approx(tree.predict_proba(new[:2900])[:, 1].mean())
    limits = stats.binomtest(int(later.sum()), 2900).proportion_ci(method="wilson")
    assert (found.outcome["low"], found.outcome["high"]) == pytest.approx(limits)
    assert repr(found).startswith("Moderate shift")
    assert found.splits["input"][0] == "a"
    for label, rows in new.groupby(new.day.dt.strftime("%Y-%m")):
        alone = tree.stability(rows, later[rows.index])
        assert repr(found.by_period[label]) == repr(alone)
        assert alone.psi == pytest.approx(psi_of(sizes(tree, X), sizes(tree, rows)))
    assert found.periods["new_levels"].tolist() == [5, 0, 0, 0, 0, 0]
    assert found.periods["new_gaps"].tolist() == [0, 0, 0, 0, 0, 3]
    assert found.periods["known"].tolist() == [744, 696, 744, 716, 0, 0]
    assert pd.DataFrame(found.new_levels).values.tolist() == [["g", "w", 5]]


def test_intervals_under_weights_are_those_of_an_assessment(tree, X, y):
    weights = np.random.default_rng(3).lognormal(size=N)
    nodes, leaves = tree.assess(X, y, weights).nodes, tree.stability(X, y, "g", sample_weight=weights).leaves
    assert leaves["low"] == pytest.approx(nodes["low_1.0"][nodes["is_leaf"]])


def test_reversals_are_the_leaves_that_clearly_changed_places(X, y):
    tree = arbor.TreeClassifier(max_depth=4, subtree="largest").fit(X, y).tree_
    assert not len(tree.stability(X, y).reversals["node"])
    found = tree.stability(X, np.where(X.g == "u", 1 - y, y))
    leaves = pd.DataFrame(found.leaves).set_index("node")
    overtaken = {
        node: leaves[(leaves.expected > own.expected) & (leaves.high < own.low)] for node, own in leaves.iterrows()
    }
    expected = {node: others.high.idxmin() for node, others in overtaken.items() if len(others)}
    assert expected
    assert dict(zip(found.reversals["node"], found.reversals["overtaken_node"], strict=True)) == expected


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("day", ["2023-12-31", "2024-01-01", "2024-04-01"]),
        ("week", ["2023-12-25", "2024-01-01", "2024-04-01"]),
        (None, ["2023-12", "2024-01", "2024-04"]),
        ("quarter", ["2023-Q4", "2024-Q1", "2024-Q2"]),
        ("year", ["2023", "2024"]),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/Denver"])
def test_times_go_by_their_own_calendar(tree, X, period, labels, zone):
    times = pd.Series(pd.to_datetime(["2024-04-01 00:10", None, "2023-12-31 23:50", "2024-01-01 00:10"]))
    assert list(tree.stability(X[:4], by=times.dt.tz_localize(zone), period=period).by_period) == [*labels, None]


def test_periods_keep_their_declared_or_numeric_order(tree, X):
    months = pd.Categorical(["Feb", "Jan", "Apr"], ["Jan", "Feb", "Mar", "Apr"], ordered=True)
    assert list(tree.stability(X[:3], by=months).by_period) == ["Jan", "Feb", "Apr"]
    assert list(tree.stability(X[:3], by=[10, 9, 11]).by_period) == [9, 10, 11]


def test_an_unchanged_population_passes_chance_one_time_in_twenty(X, y):
    tree = arbor.TreeClassifier(max_depth=3, min_samples_leaf=300, subtree="largest").fit(X, y).tree_
    rows = X.sample(200 * 400, replace=True, random_state=0)
    found = tree.stability(rows, by=np.arange(len(rows)) // 200)
    assert 0.02 < len(found.shifted_periods) / 400 < 0.09
    assert repr(tree.stability(X[:10])).startswith("Too few rows to tell")


def test_a_shift_in_one_period_is_in_the_headline(tree, X):
    rows = X.assign(a=X.a + 2 * (X.index >= N - 200), part=np.where(X.index >= N - 200, "<b>", "early"))
    found = tree.stability(rows, by="part")
    assert repr(found).splitlines()[0].endswith(f"but {found.by_period['<b>'].psi:.4f} in period <b>")
    assert "<b>" not in found.to_svg() + found._repr_html_()


def test_an_empty_leaf_counts_as_half_a_row(X, y):
    tree = arbor.TreeClassifier(max_depth=1).fit(X, y).tree_
    p, rows = (sizes(tree, X) / N).to_numpy(), X[X.a < -1]
    q = np.array([1, 0.5 / len(rows)])
    assert tree.stability(rows).psi == pytest.approx(((q - p) * np.log(q / p)).sum())


def test_rates_go_by_exposure_or_without_it_by_rows(X):
    rng = np.random.default_rng(1)
    years = rng.uniform(0.1, 1, N) * np.where(X.a > 0, 0.5, 1)
    claims = rng.poisson(years * np.where(X.a > 0, 2, 0.5))
    tree = arbor.TreeRegressor(max_depth=1).fit(X, claims, exposure=years).tree_
    longer = years * np.where(X.a > 0, 2, 1)
    found = tree.stability(X, claims, exposure=longer)
    assert found.psi == pytest.approx(psi_of(sizes(tree, X, years), sizes(tree, X, longer)))
    assert found.outcome["actual"] == pytest.approx(claims.sum() / longer.sum())
    assert found.outcome["expected"] == pytest.approx(np.average(tree.predict(X), weights=longer))
    assert tree.stability(X).psi == 0
    with pytest.raises(ValueError, match="give exposure"):
        tree.stability(X, claims)


def test_priors_describe_the_new_rows_only_if_asked(X, y):
    tree = arbor.TreeClassifier(max_depth=2, priors={0: 0.9, 1: 0.1}, shrinkage=0).fit(X, y).tree_
    alike = tree.stability(X, y)
    assert alike.psi == 0
    assert alike.leaves["expected"] == pytest.approx(alike.leaves["actual"])
    population = tree.stability(X, y, sample_weight=np.where(y, 0.1 / y.sum(), 0.9 / (1 - y).sum()), priors=True)
    assert (population.psi, population.outcome["expected"], population.outcome["actual"]) == pytest.approx(
        (0, 0.1, 0.1)
    )


def test_a_quantile_is_judged_by_the_share_below_it(X):
    rng = np.random.default_rng(2)
    amounts, counts = X.a + rng.normal(size=N), rng.poisson(2 + (X.a > 0))
    tree = arbor.TreeRegressor(criterion="quantile", quantile=0.8, max_depth=2).fit(X, amounts).tree_
    assert tree.stability(X, amounts + 1).outcome["actual"] == pytest.approx(np.mean(amounts + 1 < tree.predict(X)))
    tree = arbor.TreeRegressor(criterion="absolute_error", max_depth=1).fit(X, counts).tree_
    assert tree.stability(X, counts).leaves["actual"].tolist() == [0.5, 0.5]


def test_any_class_can_be_the_event_of_a_tree_with_actions(X):
    classes = pd.cut(X.a, [-9, -1, 0, 9], labels=["p", "q", "r"]).astype(str)
    tree = arbor.TreeClassifier().fit(X, classes).tree_
    tree = tree.assign(dict.fromkeys(tree.apply(X).tolist(), "act"))
    assert tree.stability(X, classes, event="q").outcome["actual"] == pytest.approx(np.mean(classes == "q"))


@pytest.mark.parametrize("options", [{"unseen": "error"}, {"missing": "distribute"}, {"max_surrogates": 1}])
def test_every_row_is_counted_whatever_the_routing(X, y, new, options):
    found = arbor.TreeClassifier(max_depth=2, **options).fit(X, y).tree_.stability(new, y)
    assert (found.rows, found.leaves["share"].sum(), found.outcome["actual"]) == pytest.approx((N, 1, y.mean()))
    assert found.new_levels["rows"].tolist() == [5]


def test_arrays_and_sparse_matrices_agree(X, y):
    dense = np.column_stack([X.a.clip(0), X.g == "u"])
    tree = arbor.TreeClassifier(max_depth=2).fit(dense, y).tree_
    assert repr(tree.stability(sparse.csr_array(dense[:900]), y[:900])) == repr(tree.stability(dense[:900], y[:900]))


@pytest.mark.parametrize("estimator", [arbor.TreeClassifier, arbor.TreeRegressor])
def test_blocks_add_up_to_the_whole_even_without_weights_or_targets(X, y, new, estimator, monkeypatch):
    monkeypatch.setattr(tally, "MAX_NEW_LEVELS", 3)
    tree = estimator(max_depth=2).fit(X, y).tree_
    rows = new.assign(g=new.g.where(new.index % 400 > 0, "n" + new.index.astype(str)))
    rows = rows.assign(y=y.where(y.index >= 1000), w=(rows.index < 3000) * 2.0)
    counted = tally.Tally(tree)
    for start in range(0, N, 500):
        block = rows[start : start + 500]
        counted.add(block, block.y, block.day, block.w, None)
    whole = tree.stability(rows, rows.y, "day", sample_weight=rows.w)
    assert repr(concluded(counted, False)) == repr(whole)
    assert dict(zip(whole.new_levels["level"], whole.new_levels["rows"], strict=True)) == {
        None: 8,
        "w": 4,
        "n0": 1,
        "n400": 1,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": np.arange(N)}, "more than 1,000 periods"),
        ({"by": "g", "period": "week"}, "needs dates or times"),
        ({"by": "day", "period": "decade"}, "period must be"),
        ({"period": "week"}, "give by"),
        ({"by": "dya"}, "'day'"),
        ({"y": [0, 1]}, "y has 2 values"),
        ({"y": np.full(N, 7)}, "class 7"),
        ({"sample_weight": np.zeros(N)}, "no rows with a weight"),
    ],
)
def test_bad_input_is_named(tree, new, arguments, message):
    with pytest.raises(ValueError, match=message):
        tree.stability(new, **arguments)


@pytest.mark.parametrize("weight_of", [lambda u: 1 + 0 * u, lambda u: np.where(u < 0.1, 10, 1), lambda u: u**2])
def test_an_unchanged_population_exceeds_chance_one_time_in_twenty(weight_of):
    rng, n_periods, n_each = np.random.default_rng(0), 600, 400
    session = arbor.Session({"x": np.arange(80_000) % 8}, rng.random(80_000))
    session.split(0, "x", cuts=list(range(1, 8)))
    n_rows = n_periods * n_each
    new, weights = {"x": rng.integers(8, size=n_rows)}, weight_of(rng.random(n_rows))
    periods = session.tree.stability(new, by=np.arange(n_rows) // n_each, sample_weight=weights).periods
    assert 0.025 < np.mean(periods["psi"] > periods["chance"]) < 0.09


@pytest.mark.parametrize("options", [{}, {"missing": "distribute"}])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_rate_tree_without_exposure_sees_no_shift_in_its_own_rows(X, y, options, is_weighted):
    rng = np.random.default_rng(2)
    gappy, years = X.mask(rng.random(X.shape) < 0.3), rng.uniform(0.1, 1, N) * (1 + (X.a > 0))
    weights = np.where(X.g == "u", 5, 1) if is_weighted else None
    tree = arbor.TreeRegressor(max_depth=3, subtree="largest", **options).fit(gappy, y, weights, exposure=years).tree_
    assert tree.n_leaves > 2
    for own in (tree, tree.recalibrate(gappy, y, weights, exposure=years)):
        assert own.stability(gappy, sample_weight=weights).psi == 0


def test_a_class_that_the_fit_left_out_is_left_out_of_new_rows(X):
    bands = np.digitize(X.a + np.random.default_rng(3).normal(0, 0.5, N), [-0.5, 0.5])
    tree = arbor.TreeClassifier(class_weight={0: 0}).fit(X, bands).tree_
    found = tree.stability(X, bands)
    assert (found.psi, found.rows) == (0, np.count_nonzero(bands))
    with pytest.raises(ValueError, match="left out the class 0"):
        tree.stability(X)
    assert tree.recalibrate(X, bands).stability(X).psi == 0
