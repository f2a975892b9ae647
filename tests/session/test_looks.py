"""Profiles, previews and the branches of a search, against pandas and against the children that a split makes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from arbor import Rule, Session
from arbor.model.nodes import CLASSES, MEAN, ROWS, WEIGHT
from arbor.model.printing import observed_values
from arbor.session.named_split import split_arguments

SPECIAL = {"income": [-99, -98], "grade": ["x"]}


def table(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, n)
    X = pd.DataFrame({
        "age": age,
        "near_age": (age + rng.normal(0, 5, n)).astype(np.float32),
        "income": np.where(rng.random(n) < 0.1, rng.choice([-99, -98], n), rng.lognormal(10, 1.5, n)),
        "children": rng.poisson(1.2, n).astype(float),
        "job": rng.choice(list("abcdef"), n),
        "grade": pd.Categorical(rng.choice(list("ABCDx"), n), list("ABCDx"), ordered=True),
        "opened": pd.Timestamp("2015-03-04", tz="Europe/Oslo") + pd.to_timedelta(rng.integers(0, 2e8, n), "s"),
        "wait": pd.to_timedelta(rng.integers(0, 9000, n), "s"),
        "constant": 1.0,
    })  # fmt: skip
    risk = (age - 50) / 20 + (X.job < "c") + (X.income < 0) + X.children / 3
    for name in ("near_age", "income", "children", "job", "grade", "opened"):
        X[name] = X[name].mask(rng.random(n) < 0.1)
    amount = risk.to_numpy() + rng.normal(0, 1, n)
    targets = {
        "binary": (amount > 1).astype(int),
        "classes": np.array(list("uvw"))[np.digitize(amount, [0, 2])],
        "amount": amount,
        "count": rng.poisson(np.exp(risk.to_numpy() / 2)),
    }
    return X, targets, rng.choice([0, 0.5, 1, 3.25], n)


CASES = {
    "plain": ("binary", {}),
    "classes": ("classes", {"criterion": "entropy", "max_branches": 3}),
    "weights": ("binary", {"criterion": "gini", "sample_weight": True}),
    "priors": ("classes", {"criterion": "gini", "priors": "equal"}),
    "surrogates": ("binary", {"criterion": "gini", "max_surrogates": 2}),
    "distribute": ("amount", {"criterion": "squared_error", "missing": "distribute", "max_surrogates": 1}),
    "mean": ("amount", {"alpha": 0.01}),
    "exposure": ("count", {"exposure": True}),
    "quantile": ("amount", {"criterion": "quantile", "quantile": 0.8, "sample_weight": True}),
    "round cuts": ("amount", {"cut_points": {"near_age": [30, 52.5]}}),
}
SPLITS = [
    {},
    {"input": "job"},
    {"input": "near_age"},
    {"input": "near_age", "cuts": [40, 60.5]},
    {"input": "near_age", "cuts": [40, 500], "missing": "only"},
    {"input": "income", "cuts": [20000], "special": {-99: "only"}, "missing": 0},
    {"input": "income", "cuts": [20000], "missing": "distribute"},
    {"input": "job", "groups": [["a", "f"]]},
    {"input": "grade", "cuts": ["C"]},
    {"input": "opened", "cuts": ["2018-01-01"]},
    {"input": "wait", "cuts": ["3600 s"]},
]


def start(case, validation_seed=None):
    """A session, its rows, and their targets and weights as a node sums them."""
    target, options = CASES[case]

    def rows(seed):
        X, targets, weights = table(seed=seed)
        given = {"sample_weight": weights, "exposure": weights + 1}
        return X, targets[target], {name: given[name] for name in given if name in options}

    X, y, extra = rows(0)
    session = Session(X, y, special_codes=SPECIAL, **options | extra)
    if validation_seed is not None:
        held_X, held_y, held_extra = rows(validation_seed)
        session.assess(held_X, held_y, **held_extra)
    weights = next(iter(extra.values()), np.ones(len(y)))
    return session, X, y / weights if "exposure" in extra else y, weights


def rates_of(figures):
    return figures.shares or (figures.rate,)


def quantile_of(y, weights, level):
    """The middle of the values with the least loss."""
    losses = np.array([weights @ np.maximum(level * (y - at), (level - 1) * (y - at)) for at in y])
    best = y[losses <= losses.min() * (1 + 1e-12)]
    return (best.min() + best.max()) / 2


def members(column, own, special):
    if own.kind == "missing":
        return column.isna()
    if own.kind != "range":
        return column == own.value
    read = {"M": lambda text: pd.Timestamp(text, tz=column.dt.tz and "UTC"), "m": pd.Timedelta}.get(column.dtype.kind)
    low, high = (end if read is None or end is None else read(end) for end in (own.low, own.high))
    column = column.astype(float) if column.dtype == np.float32 else column
    return (column == low if high is None else (column >= low) & (column < high)) & ~column.isin(special)


def check_profile(profile, column, y, weights, classes=(), level=None):
    n_counted = 0
    for own in (*profile.bins, *profile.special, profile.missing):
        inside = members(column, own, [code.value for code in profile.special]).to_numpy() & (weights > 0)
        n_counted += inside.sum()
        assert (own.observed.rows, own.observed.weight) == (inside.sum(), pytest.approx(weights[inside].sum())), own
        if not inside.any():
            assert (own.observed.rate, own.observed.shares) == (None, ())
        elif level:
            assert own.observed.rate == pytest.approx(quantile_of(y[inside], weights[inside], level))
        else:
            columns = [y == label for label in classes] or [y]
            expected = [np.average(values[inside], weights=weights[inside]) for values in columns]
            assert rates_of(own.observed) == pytest.approx(expected)
    assert n_counted == np.count_nonzero(weights)


@pytest.mark.parametrize("case", CASES)
def test_profiles_count_as_pandas_does(case):
    session, X, y, weights = start(case)
    _, older = session.split(0, "age", cuts=[30])
    before = session.tree, session.candidates
    found = session.profiles(older)
    assert (session.tree, session.candidates) == before
    assert sorted(profile.input.name for profile in found) == sorted(X)
    for profile in found:
        own = weights * (X.age >= 30).to_numpy()
        level = CASES[case][1].get("quantile")
        check_profile(profile, X[profile.input.name], y, own, session.tree.target.classes, level)
        shown = session.preview(older, profile.input.name)
        assert profile.admissible == (shown is not None)
        assert not shown or (str(shown.rule), shown.rule.gain) == (str(profile.rule), pytest.approx(profile.rule.gain))
    searched = session.search(older, n_rules=None)
    assert found[0].rule == searched[0]
    assert [profile.admissible for profile in found] == sorted((own.admissible for own in found), reverse=True)
    assert (found[-1].input.name, found[-1].rule) == ("constant", None)


def test_inputs_that_the_options_bar_come_with_a_draft():
    X, targets, _ = table()
    for options in ({"alpha": 1e-9}, {"min_samples_leaf": 2000}):
        *varied, _ = Session(X, targets["binary"], **options).profiles()
        assert all(profile.rule for profile in varied) and not varied[-1].admissible


def columns(n=40000):
    rng = np.random.default_rng(1)
    normal = rng.normal(size=n)
    return {
        "normal": normal,
        "skewed": np.exp(3 * normal),
        "mostly zero": np.where(rng.random(n) < 0.9, 0, np.abs(normal)),
        "nearly all zero": np.where(np.arange(n) < 60, normal, 0),
        "rare value": np.where(np.arange(n) == 77, 2.5, rng.integers(0, 5, n)),
        "nearly all missing": np.where(np.arange(n) < 3, normal, np.nan),
        "all missing": np.full(n, np.nan),
        "tiny": normal * 1e-300,
        "huge": normal * 1e307,
        "neighbours": 1 + rng.integers(0, 100, n) * 2.0**-52,
        "long integers": 2**62 + rng.integers(0, 1000, n),
        "bytes": rng.integers(0, 256, n).astype(np.uint8),
        "flag": normal > 0,
        "days": np.datetime64("1950-01-01", "s") + rng.integers(0, 30000, n).astype("m8[D]"),
        "moments": np.datetime64("2020-01-01", "ns") + rng.integers(0, 10**7, n).astype("m8[ns]"),
        "levels": pd.Categorical(rng.integers(0, 300, n)),
    }


@pytest.mark.parametrize("name", columns(1))
def test_awkward_columns_are_counted_exactly(name):
    column = pd.Series(columns()[name])
    y = np.arange(len(column)) % 3 == 0
    [profile] = Session(pd.DataFrame({"x": column}), y).profiles()
    check_profile(profile, column, y, np.ones(len(y)), (False, True))
    assert len(profile.bins) <= 41 or name == "levels"
    json.dumps([(own.low, own.high, own.value) for own in profile.bins], allow_nan=False)


def test_edges_are_round():
    made = columns()
    X = pd.DataFrame({name: made[name] for name in ("normal", "skewed", "mostly zero", "days", "rare value")})
    edges = {own.input.name: [bin.low for bin in own.bins] for own in Session(X, X.normal > 0.1).profiles()}
    assert edges.pop("rare value") == [0, 1, 2, 2.5, 3, 4]
    assert all(20 <= len(own) <= 41 for own in edges.values())
    assert all(re.fullmatch(r"\d{4}-01-01", edge) for edge in edges.pop("days"))
    assert all(float(f"{edge:.3g}") == edge for own in edges.values() for edge in own)


def test_infinities_fall_in_the_outer_bins():
    x = np.concatenate([[-np.inf, np.inf], np.arange(5.0)])
    for values in (x[:2], x[:3], x, np.append(x, np.arange(100.0))):
        [profile] = Session({"x": values}, values > 2).profiles()
        assert sum(own.observed.rows for own in profile.bins) == len(values)
        json.dumps([(own.low, own.high) for own in profile.bins], allow_nan=False)


def test_a_sparse_table_and_more_levels_than_codes():
    dense = np.random.default_rng(2).normal(size=(500, 2)).clip(0.5) - 0.5
    y = dense[:, 0] > 0.3
    for profile in Session(scipy.sparse.csr_array(dense), y).profiles():
        check_profile(profile, pd.Series(dense[:, int(profile.input.name[1:])]), y, np.ones(500), (False, True))
    codes = np.arange(100000) % 70000
    [profile] = Session(pd.DataFrame({"x": pd.Categorical(codes)}), codes % 2).profiles()
    assert [(own.observed.rows, own.observed.rate) for own in profile.bins] == [
        (1 + (level < 30000), level % 2) for level in range(70000)
    ]


@pytest.mark.parametrize("asked", SPLITS, ids=str)
@pytest.mark.parametrize("case", CASES)
def test_a_preview_shows_the_children_that_the_split_makes(case, asked):
    session, *_ = start(case, validation_seed=1)
    _, node = session.split(0, "children", cuts=[1])
    if case == "quantile" and asked.get("missing") == "distribute":
        with pytest.raises(ValueError, match="cannot go with"):
            session.preview(node, **asked)
        return
    before = session.tree
    shown = session.preview(node, **asked)
    assert session.tree is before
    children = session.split(node, **asked)
    tree = session.tree
    assert shown.rule == tree.node(node).rule
    if not (tree.node(node).surrogates or shown.rule.missing == "distribute"):
        assert shown.gain == pytest.approx(shown.rule.gain)
    conditions = tree.node_table().set_index("node").condition
    for branch, child in zip(shown.branches, map(tree.node, children), strict=True):
        assert (branch.training.rows, branch.training.weight) == (child.rows, child.weight)
        assert not child.weight or rates_of(branch.training) == pytest.approx(observed_values(tree)[child.position])
        assert branch.condition == conditions[child.id]
        held = tree.pruning.validation[child.position]
        assert (branch.validation.rows, branch.validation.weight) == pytest.approx(held[[ROWS, WEIGHT]])
        if held[WEIGHT] and case != "quantile":
            expected = held[CLASSES:] / held[WEIGHT] if tree.target.classes else [held[MEAN]]
            assert rates_of(branch.validation) == pytest.approx(expected)


@pytest.mark.parametrize("case", CASES)
def test_an_inner_node_is_looked_at_as_a_leaf_is(case):
    session, *_ = start(case, validation_seed=1)
    _, node = session.split(0, "children", cuts=[1])
    as_leaf = session.profiles(node), session.preview(node, "near_age", cuts=[45])
    session.split(node, "near_age", cuts=[70])
    session.train(max_depth=4)
    shown = session.preview(node, cuts=[45])
    assert (session.profiles(node), shown) == as_leaf
    children = session.edit(node, **split_arguments(shown.rule) | {"missing": None})
    assert session.tree.node(node).rule == shown.rule
    assert [own.training.weight for own in shown.branches] == [session.tree.node(id).weight for id in children]


@pytest.mark.parametrize("case", CASES)
def test_the_training_rows_as_validation_rows_gain_the_same(case):
    session, *_ = start(case, validation_seed=0)
    for asked in ({"input": "age"}, {"input": "job", "groups": [["a", "f"], list("bcde")], "missing": "only"}):
        shown = session.preview(0, **asked)
        assert shown.validation_gain == pytest.approx(shown.gain)
        for branch in shown.branches:
            assert rates_of(branch.validation) == pytest.approx(rates_of(branch.training))


def test_a_preview_is_refused_as_the_split_is():
    X, targets, _ = table()
    session = Session(X, targets["binary"], unseen="error")
    assert session.preview(0, "constant") is None
    session.assess(X.replace({"job": {"a": "new"}}), targets["binary"])
    for asked in ({"cuts": [3]}, {"input": "age", "cuts": [5, 3]}, {"input": "nothing"}, {"input": "job"}):
        with pytest.raises(ValueError) as refusal:
            session.split(0, **asked)
        with pytest.raises(ValueError, match=re.escape(str(refusal.value))):
            session.preview(0, **asked)


@pytest.mark.parametrize("case", ["plain", "classes", "distribute", "quantile"])
def test_a_rule_gives_the_arguments_that_repeat_it(case):
    session, *_ = start(case)
    named = [session.preview(0, **asked).rule for asked in SPLITS if asked.get("missing") != "distribute"]
    for rule in [*named, *session.search(0, n_rules=None)]:
        again = session.preview(0, **json.loads(json.dumps(split_arguments(rule)))).rule
        assert (again.cuts, again.groups, again.missing, again.special) == (
            rule.cuts, rule.groups, rule.missing, rule.special,
        )  # fmt: skip
    with pytest.raises(ValueError, match="cannot name it"):
        split_arguments(Rule("age", cuts=[30, 50], branches=[0, 1, 0]))


def test_special_dates_and_durations_pass_through_json():
    days = np.array([0, 0, 5, 6, 7, 8] * 5)
    X = pd.DataFrame(
        {"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), "wait": pd.to_timedelta(days, "s")}
    )
    session = Session(X, days == 0, special_codes={name: [X[name][0]] for name in X})
    for profile in session.profiles():
        arguments = json.loads(json.dumps(split_arguments(profile.rule)))
        assert arguments["special"][0][0] == profile.special[0].value
        assert session.preview(0, **arguments).rule.special == profile.rule.special


@pytest.mark.parametrize("case", CASES)
def test_a_search_has_the_branches_of_each_candidate(case):
    session, *_ = start(case)
    found = session.search(0)
    for rule, shown in zip(found, found.previews, strict=True):
        children = session.split(0, rule.input)
        assert [own.training.weight for own in shown.branches] == [session.tree.node(id).weight for id in children]
        session.undo()
    assert len(repr(found).splitlines()) == 1 + sum(rule.n_branches for rule in found)


def test_a_search_prints_rows_and_rates():
    found = Session({"x": ["<a>", "b"] * 10}, ["yes", "no"] * 9 + ["no"] * 2, criterion="gini").search()
    assert repr(found).splitlines() == [
        "rank  input  worth  gain   branches   rows    yes",
        "1     x      0.405  0.405  x = '<a>'    10  90.0%",
        "                           x = b        10   0.0%",
    ]
    assert "&lt;a&gt;" in found._repr_html_() and "90.0%" in found._repr_html_()
