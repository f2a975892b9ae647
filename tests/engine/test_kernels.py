"""Each stage of the search against its twin: codes, histograms, bounds, sorting and partitions of groups."""

import brute_force
import numpy as np
import pytest
from random_cases import CRITERIA, N_EXAMPLES, examples, random_column, random_target, random_weights, seeds

from arbor._engine.core.picking import flagged_places
from arbor._engine.multiway.group_table import GroupTable
from arbor._engine.rows.newton import newton_steps, value_range
from arbor._engine.search.growing_tree import GrowingTree
from arbor._engine.search.probe import probe
from arbor.base.parallel import Workers
from arbor.growth.coding import code_table
from arbor.growth.grow import ROOT
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.model.summaries import summarise
from arbor.table import training_table
from arbor.table.target import encode_target

FIRST_CODE = 8


def training_and_twin(rng, x, criterion, **options):
    y, weights = random_target(rng, x[:, None], criterion), random_weights(rng, len(x))
    kind = "interval"
    if criterion in ("gini", "entropy", "chi2"):
        kind, y[:2] = rng.choice(["nominal", "nominal" if criterion == "chi2" else "ordinal"]), (0, 1)
    target, y = encode_target(y, kind)
    training = Training(
        training_table(x[:, None]), target, y, Options(criterion=criterion, min_samples_leaf=1, **options), weights
    )
    weights = np.ones(len(y)) if weights is None else weights
    return training, brute_force.Node(y, weights, len(target.classes), criterion, kind == "ordinal")


def probed(rng, x, criterion):
    """The twin, what the kernels see, and the bin of each row: -1 if its value is missing."""
    training, twin = training_and_twin(rng, x, criterion)
    seen = probe(GrowingTree(training.store(Workers(1)), training.settings, ROOT), 0, rng.choice([np.inf, 30, 2]))
    codes = training.codes(Workers(1)).column(0)
    return twin, seen, np.where(np.isnan(x), -1, np.searchsorted(seen["first_codes"], codes, "right") - 1)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_criterion_without_a_ceiling_has_every_bin_verified(criterion, gaps):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    target, y = encode_target(
        1 * (x + rng.normal(size=3000) > 0), "nominal" if criterion in ("gini", "entropy") else "interval"
    )
    x[rng.random(3000) < gaps] = np.nan
    training = Training(training_table(x[:, None]), target, y, Options(criterion=criterion, min_samples_leaf=1))
    tree = GrowingTree(training.store(Workers(1)), training.settings, ROOT)
    usual, without = probe(tree, 0), probe(tree, 0, has_ceiling=False)
    filled = usual["rows"] > 0
    assert np.isfinite(usual["ceilings"]).all()
    assert np.isposinf(without["ceilings"][:, filled]).all()
    assert usual["survives"].sum() < filled.sum()
    assert without["survives"].tolist() == filled.tolist()


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "int16"])
@examples(N_EXAMPLES)
@seeds
def test_codes_keep_the_order_of_values(dtype, seed):
    rng = np.random.default_rng(seed)
    x = random_column(rng, rng.integers(1, 20_000))
    if dtype.startswith("int"):
        limits = np.iinfo(dtype)
        x = np.append(
            np.nan_to_num(x * 100).clip(limits.min / 2, limits.max / 2).astype(dtype), [limits.min, limits.max]
        )
    x = x.astype(dtype)
    codes = code_table(training_table(x[:, None]), Workers(1)).column(0)
    assert (codes[np.isnan(x)] == 0).all()
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    steps = np.diff(codes[order].astype(int))
    assert (codes[order] >= FIRST_CODE).all()
    assert (steps >= 0).all()
    assert (steps[x[order][1:] == x[order][:-1]] == 0).all()


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
@examples(N_EXAMPLES)
@seeds
def test_remembered_codes_of_whole_numbers_keep_their_order_among_other_values(dtype, seed):
    rng = np.random.default_rng(seed)
    x = (rng.geometric(0.05, 20_000) - rng.integers(40)).astype(dtype)
    rare = [-5000, 10**9] + ([] if dtype == "int32" else [1e-20, -1e-20, -0.0, 0.5, 7.25, np.inf, -np.inf, np.nan])
    x[rng.integers(len(x), size=len(rare))] = rare
    codes = code_table(training_table(x[:, None]), Workers(1)).column(0).astype(int)
    assert ((codes == 0) == np.isnan(x)).all()
    order = np.argsort(x)[: np.count_nonzero(codes)]
    steps, are_equal = np.diff(codes[order]), x[order][1:] == x[order][:-1]
    assert (steps >= 0).all() and (steps[are_equal] == 0).all()
    values, counts = np.unique(x, return_counts=True)
    for common in values[counts > 500]:
        assert (x[codes == codes[x == common][0]] == common).all()


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_picking_lists_the_flagged_places(share):
    rng = np.random.default_rng(0)
    for n in range(257):
        flags = rng.random(n) < share
        assert flagged_places(flags).tolist() == np.flatnonzero(flags).tolist()


@pytest.mark.parametrize("n", [1, 7, 8, 100])
def test_newton_steps_are_those_of_numpy(n):
    rng = np.random.default_rng(n)
    gradients, hessians = rng.normal(size=n), rng.random(n)
    steps, weights, largest = newton_steps(gradients, hessians, 0.3)
    assert weights.tolist() == np.maximum(hessians, 0.3).tolist() and steps.tolist() == (-gradients / weights).tolist()
    assert largest == abs(steps).max() and value_range(gradients) == (gradients.min(), gradients.max())
    for gradients[-1] in (np.nan, -np.nan):
        assert np.isnan(value_range(gradients)).any() and np.isnan(newton_steps(gradients, hessians, 0.3)[2])


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.lognormal(0, 3, n),
        lambda rng, n: 1.7e18 + 3e16 * rng.random(n),
        lambda rng, n: rng.choice([0, 1e6, 1e12], n) + rng.random(n),
    ],
)
def test_codes_spread_rows_about_evenly(make):
    codes = code_table(training_table(make(np.random.default_rng(0), 200_000)[:, None]), Workers(1)).column(0)
    assert np.bincount(codes >> 8).max() < 8 * 200_000 / 256


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@examples(N_EXAMPLES)
@seeds
def test_histograms_hold_each_bins_rows_and_sorting_lists_each_value(criterion, seed):
    rng = np.random.default_rng(seed)
    x = random_column(rng, rng.integers(20, 3000))
    twin, seen, bins = probed(rng, x, criterion)
    for i in range(len(seen["rows"])):
        assert seen["rows"][i] == np.count_nonzero(bins == i)
        if seen["rows"][i]:
            inside = twin.take(bins == i)
            assert seen["weights"][i] == pytest.approx(inside.weights.sum(), rel=1e-9)
            assert seen["means"][i, -1] == pytest.approx(inside.mean, abs=1e-9 * max(abs(twin.y).max(), 1))
    keys = seen["keys"]
    assert np.array_equal(np.where(keys < 0, keys ^ (2**63 - 1), keys).view(float), np.unique(x[~np.isnan(x)]))


@pytest.mark.parametrize("criterion", CRITERIA)
@examples(N_EXAMPLES)
@seeds
def test_no_cut_inside_a_bin_beats_its_ceiling_or_its_bound(criterion, seed):
    rng = np.random.default_rng(seed)
    x = random_column(rng, rng.integers(5, 150))
    twin, seen, bins = probed(rng, x, criterion)
    slack = 1e-9 * (1 if criterion == "chi2" else twin.impurity())
    for cut in np.unique(x[bins >= 0])[1:]:
        beside = [bins[(x < cut)].max(), bins[x >= cut].min()]
        for placement in range(len(seen["bounds"])):  # missing values go up, then down
            gain = twin.gain(np.where(bins < 0, placement == 0, x >= cut))
            assert gain <= seen["ceilings"][placement, beside].min() + slack
            assert gain <= seen["bounds"][placement, beside].min() + slack


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("ordered", [False, True])
@examples(N_EXAMPLES / 4)
@seeds
def test_partitions_of_groups_are_the_best_of_each_size(criterion, ordered, seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(0, 6, 80), return_inverse=True)[1]
    training, twin = training_and_twin(rng, groups.astype(float), criterion, max_branches=4)
    summaries = summarise(groups, groups.max() + 1, training.y, training.weights, twin.n_classes)
    found = GroupTable(summaries, training.settings).partitions(len(summaries) * ordered)
    splits = list(brute_force.splits(twin, groups.astype(float), nominal=not ordered, max_branches=4))
    for size in {branches.max() + 1 for _, branches in splits}:
        best = max(gain for gain, branches in splits if branches.max() + 1 == size)
        gain, _, branches = found[size]
        assert gain == pytest.approx(best, rel=1e-8)
        assert twin.gain(branches[groups]) == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize(("n_levels", "max_branches"), [(12, 2), (9, 3), (8, 4)])
def test_heuristics_come_close_to_enumeration(n_levels, max_branches):
    rng = np.random.default_rng(0)
    reached = []
    for _ in range(30):
        groups = np.unique(rng.integers(0, n_levels, 400), return_inverse=True)[1]
        target, y = encode_target((rng.integers(0, 3, 400) + groups * rng.integers(0, 2, 400)) % 5, "nominal")
        gains = []
        for exhaustive in (0, 10**6):
            options = Options(criterion="gini", min_samples_leaf=20, max_branches=max_branches, exhaustive=exhaustive)
            settings = Training(training_table(groups[:, None]), target, y, options).settings
            gains.append(GroupTable(summarise(groups, n_levels, y, None, 5), settings).partitions()[max_branches][0])
        reached.append(gains[0] / gains[1])
    assert max(reached) <= 1 + 1e-9
    assert min(reached) > 0.97
    assert np.mean(reached) > 0.998
