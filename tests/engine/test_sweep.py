"""Sweeping a node's rows gives the rules that screening its histogram gives."""

import numpy as np
import pandas as pd
import pytest

from arbor.base.parallel import Cancelled, Workers, cancellable
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.table import training_table
from arbor.table.target import encode_target

TARGETS = [
    ("gini", 2),
    ("entropy", 2),
    ("gini", 7),
    ("entropy", 5),
    ("chi2", 4),
    ("gini", 90),
    ("squared_error", 0),
    ("poisson", 0),
]
OPTIONS = {
    "plain": {},
    "leaf size": {"min_samples_leaf": 4},
    "tested": {"safeguards": True, "min_samples_leaf": 2},
    "competitors": {"max_competitors": 3, "max_surrogates": 1},
    "least weight": {"min_weight_fraction_leaf": 0.01},
    "drawn": {"max_features": 2},
    "left out": {"missing": {"gaps": "largest_branch", "special": "distribute"}},
    "round": {"round_cuts": {"plain": 0.25}},
}


def table_of(rng, n):
    """Columns whose codes tell all, tie, hide distinct values, or are free."""
    plain = rng.normal(size=n)
    X = pd.DataFrame(
        {
            "few": rng.integers(4, size=n),
            "plain": plain,
            "mirror": -plain,
            "tied": rng.normal(size=n).round(1),
            "close": rng.integers(n // 3, size=n) + 1e-9 * rng.integers(-2, 3, size=n),
            "gaps": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
            "special": rng.choice([np.nan, -9, -8, 1, 2, 3], n),
            "level": rng.choice(list("abcd"), n),
        }
    )
    return X, plain + X["few"].to_numpy() / 2 + X["gaps"].isna().to_numpy() + rng.normal(size=n)


def training_of(X, y, weights, criterion, has_classes, options, **typing):
    target, y = encode_target(y, "nominal" if has_classes else "interval")
    plain = Options(criterion=criterion, safeguards=False, min_samples_leaf=1, max_depth=None)
    return Training(training_table(X, **typing), target, y, plain.changed(options), weights)


def assert_sweep_equals_screen(training):
    swept = training.grow(Workers(1))
    training.settings.limits["short_run"] = 1
    screened = training.grow(Workers(1))
    assert swept.n_leaves > 3 and swept.inputs == screened.inputs
    for part in ("links", "entries", "summaries"):
        np.testing.assert_array_equal(getattr(swept.nodes, part), getattr(screened.nodes, part))
    for field in swept.nodes.rules.dtype.names:
        np.testing.assert_allclose(swept.nodes.rules[field], screened.nodes.rules[field], rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("criterion", "n_classes"), TARGETS)
def test_a_swept_tree_is_the_screened_one(criterion, n_classes, options, weighted):
    rng = np.random.default_rng([n_classes, len(options), weighted])
    X, score = table_of(rng, n := 400)
    y = score.argsort().argsort() * n_classes // n if n_classes else np.exp(score / 2).round(1)
    weights = rng.integers(1, 4, n) if weighted else None
    special = {"special": [-9, -8]}
    assert_sweep_equals_screen(
        training_of(X, y, weights, criterion, n_classes, OPTIONS[options], special_codes=special)
    )


@pytest.mark.parametrize(
    ("criterion", "options"),
    [
        ("gini", {"monotonic_cst": {"plain": 1, "mirror": 1, "gaps": -1}}),
        ("gini", {"min_events_leaf": 2}),
        ("entropy", {"class_weight": {0: 1, 1: 3.7}}),
        ("squared_error", {"monotonic_cst": {"plain": 1, "few": 1, "gaps": 1}}),
        ("squared_error", {"use_var_once": True, "max_features": 1}),
    ],
)
def test_a_sweep_keeps_the_limits_on_a_branch(criterion, options):
    rng = np.random.default_rng(0)
    X, score = table_of(rng, 400)
    y = 1e9 + 1e-3 * score if criterion == "squared_error" and "use_var_once" in options else (score > 1).astype(int)
    assert_sweep_equals_screen(
        training_of(X, y, rng.lognormal(0, 2, 400), criterion, criterion != "squared_error", options)
    )


def test_bands_of_equal_classes_tie_and_the_first_cut_wins():
    x = np.random.default_rng(0).permutation(600)
    training = training_of(np.column_stack([x, -x]).astype(float), x // 10, None, "gini", True, {})
    assert training.grow(Workers(1)).nodes.links["depth"].max() == 59
    assert_sweep_equals_screen(training)


def test_a_long_search_of_one_node_can_be_cancelled():
    rng = np.random.default_rng(0)
    training = training_of(rng.normal(size=(1000, 1000)), np.arange(1000) // 4, None, "entropy", True, {})
    training.codes(workers := Workers(1))
    # Without threads, nothing outside the kernel asks.
    with cancellable(lambda: True), pytest.raises(Cancelled):
        for _ in range(100):
            training.search(workers, training.settings)
