"""A caller's own criterion, against brute force."""

import ctypes
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from custom_scores import assert_every_split_is_best, best_gain, figures, gain_of
from growing import assert_survives_saving
from scipy import LowLevelCallable, sparse

from arbor.backend import CodedTable, CustomCriterion, CustomSplitter, Splitter, flatten

DOUBLES = ctypes.POINTER(ctypes.c_double)
SCORE_TYPE = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, ctypes.c_int, DOUBLES)
BOUND_TYPE = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES, ctypes.c_int, DOUBLES)


def as_score(function):
    return lambda branch, _: function(branch)


def squares(branch):
    return branch[2] ** 2 / branch[1]


def squares_bound(low, high, _):
    return max(low[2] ** 2, high[2] ** 2) / low[1] if low[1] else math.inf


SQUARES = as_score(squares)
SCORES = {
    "convex": squares,
    "negative": lambda branch: squares(branch) - 1000 * branch[1] - 0.5,
    "wavy": lambda branch: math.sin(branch[2]) * math.sqrt(branch[1]) + math.cos(branch[0]),
    # It needs a row of the last channel, and refuses some sizes in between.
    "choosy": lambda branch: squares(branch) if branch[-1] != 0 and branch[0] % 7 != 3 else -math.inf,
}


def awkward_table(rng, n):
    def with_gaps(x):
        return np.where(rng.random(n) < rng.choice([0, 0.2]), np.nan, x)

    X = {
        "fine": with_gaps(rng.normal(size=n)), "coarse": with_gaps(rng.integers(5, size=n)),
        "coded": with_gaps(rng.choice([-9, -8, 0, 1, 2.5], n)), "level": with_gaps(rng.integers(6, size=n)),
    }  # fmt: skip
    hows = [{}, {}, {"special_codes": [-9, -8]}, {"nominal": True}]
    table = CodedTable(X, categorical_features=["level"], special_codes={"coded": [-9, -8]})
    return X, table, list(zip(X.values(), hows, strict=True))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", SCORES)
def test_every_split_is_the_best_one(name, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size = int(rng.integers(10, 70)), int(rng.choice([1, 4]))
    X, table, columns = awkward_table(rng, n)
    channels = np.column_stack([rng.normal(size=n), 1e9 * rng.normal(size=n), 0.1 * (rng.random(n) < 0.3)])
    channels = channels[:, : 1 + seed % 3]
    weights = rng.choice([0, 0.3, 1, 2.1], n) if seed % 2 else np.ones(n)
    criterion = CustomCriterion(as_score(SCORES[name]), bound=squares_bound if name == "convex" else None)
    splitter = CustomSplitter(
        table, channels, criterion, sample_weight=weights, max_depth=3, min_samples_leaf=leaf_size
    )
    columns = [(x, how | {"leaf_size": leaf_size}) for x, how in columns]
    assert_every_split_is_best(splitter.grow(), X, SCORES[name], channels, weights, columns, 3)
    found = {rule.input: rule.gain for rule in splitter.best_splits()}
    expected = [best_gain(SCORES[name], channels, weights, x, **how) for x, how in columns]
    assert [found.get(column, 0) for column in X] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_bound_saves_calls_and_finds_what_the_built_in_criterion_does(is_sparse):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3)) * (rng.random((6000, 3)) < 0.6)
    y, rows = np.sign(X[:, 0]) + X[:, 1] + rng.normal(size=6000), rng.integers(6000, size=5000)
    table, calls = CodedTable(sparse.csc_array(X) if is_sparse else X), []
    expected = Splitter(table, y, "squared_error", max_depth=2).grow(rows)
    score = as_score(lambda branch: calls.append(bound) or squares(branch))
    for bound in (None, squares_bound):
        tree = CustomSplitter(table, y, CustomCriterion(score, bound=bound), max_depth=2).grow(rows)
        assert tree.predict(X) == pytest.approx(expected.predict(X))
        assert flatten(tree).gain == pytest.approx(flatten(expected).gain)
    assert 2 * calls.count(squares_bound) < calls.count(None)


def test_whole_numbers_and_zeros_are_summed_exactly():
    rng = np.random.default_rng(0)
    x, seen = rng.permutation(300), []
    channels = np.column_stack([x % 3 == 0, 1e12 * rng.normal(size=300), np.where(x < 100, rng.random(300), 0)])
    score = as_score(lambda branch: seen.append(branch) or 0)
    assert CustomSplitter(CodedTable({"x": x}), channels, CustomCriterion(score)).best_split() is None
    seen = np.array(seen)
    assert np.array_equal(seen[:, :3], seen[:, :3].round())
    assert set(seen[seen[:, 4] == 0, 0]) == set(range(1, 201))


def test_rows_that_are_all_alike_can_still_gain():
    criterion = CustomCriterion(as_score(lambda branch: math.sqrt(branch[0])))
    tree = CustomSplitter(CodedTable({"x": np.arange(8)}), np.zeros(8), criterion, max_depth=2).grow()
    assert flatten(tree).n_rows.tolist() == [8, 4, 4, 2, 2, 2, 2]


def test_a_split_that_gains_nothing_is_not_tried():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5)
    tree = CustomSplitter(CodedTable(X), X[:, 0] ^ X[:, 1], CustomCriterion(SQUARES)).grow()
    assert tree.n_nodes == 1
    assert "gains anything" in tree.note


def test_levels_beyond_the_cap_are_searched_by_a_heuristic_that_says_so():
    rng = np.random.default_rng(0)
    x, score = rng.integers(9, size=200), SCORES["choosy"]
    channels, weights = np.column_stack([x % 4 + rng.normal(size=200), x % 2]), np.ones(200)
    table, criterion = CodedTable({"x": x}, categorical_features=["x"]), CustomCriterion(as_score(score))
    best, rough = (CustomSplitter(table, channels, criterion, exhaustive=cap).best_split() for cap in (255, 254))
    assert (best.method, rough.method) == ("enumerated", "heuristic")
    assert best.gain == pytest.approx(best_gain(score, channels, weights, x / 1, nominal=True))
    assert rough.gain == pytest.approx(gain_of(score, channels, weights, weights > 0, table.branches(rough) == 0))
    assert 0 < rough.gain <= best.gain


def test_value_gets_the_figures_of_each_leaf():
    rng = np.random.default_rng(0)
    X, channels, weights = rng.normal(size=(60, 2)), rng.normal(size=(60, 2)) * [1, 1e6], rng.random(60)
    criterion = CustomCriterion(SQUARES, bound=squares_bound, value=lambda leaves: leaves @ [1, 2, 3, 4])
    leaves = np.empty(60, np.int32)
    tree = CustomSplitter(CodedTable(X), channels, criterion, sample_weight=weights, max_leaf_nodes=4).grow(
        leaves=leaves
    )
    assert tree.n_leaves == 4
    assert tree.predict(X) == pytest.approx([figures(channels, weights, leaves == at) @ [1, 2, 3, 4] for at in leaves])
    assert_survives_saving(tree, X)


def small_splitter(criterion, channels=(0, 0, 1, 5, 5, 6), **options):
    return CustomSplitter(CodedTable({"x": np.arange(6)}), channels, criterion, **options)


def test_every_kind_of_pointer_carries_its_parameters():
    def sized(branch, n_channels, data):
        return float(branch[0] == ctypes.cast(data, ctypes.POINTER(ctypes.c_double))[0])

    plain = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_int, ctypes.c_void_p)(sized)
    size = ctypes.c_double(3)
    with_data = LowLevelCallable(plain, ctypes.cast(ctypes.pointer(size), ctypes.c_void_p))
    kinds = plain, SCORE_TYPE(sized), LowLevelCallable(plain), SimpleNamespace(ctypes=plain)
    kinds += (lambda branch, parameters: branch[0] == parameters[0],)
    criteria = [CustomCriterion(kind, parameters=[3]) for kind in kinds] + [CustomCriterion(with_data)]
    assert [small_splitter(criterion).best_split().cuts for criterion in criteria] == [(2.5,)] * 6
    with pytest.raises(ValueError, match="its own user data"):
        CustomCriterion(with_data, parameters=[1])


@pytest.mark.parametrize(
    ("score", "bound", "message"),
    [(lambda branch: math.nan if branch[0] == 2 else 1, None, r"score is NaN.* 2 row\(s\), the weight 2 and the sums"),
     (lambda branch: math.inf, None, r"score is NaN or \+inf.* 6 row\(s\), the weight 6 and the sums \[17\]"),
     (squares, math.nan, "bound is NaN"), (squares, 1, "bound is below the score"),
     (squares, -math.inf, "bound is below the score")],
)  # fmt: skip
@pytest.mark.parametrize("call", ["grow", "best_split"])
def test_a_result_that_makes_no_sense_is_an_error(call, score, bound, message):
    criterion = CustomCriterion(as_score(score), bound=bound and (lambda *_: bound))
    with pytest.raises(ValueError, match=message):
        getattr(small_splitter(criterion), call)()


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_in_a_score_reaches_the_caller_and_spoils_no_other_call(error):
    def score(branch, _):
        if branch[0] == 5:
            raise error
        return squares(branch)

    splitter = small_splitter(CustomCriterion(score))
    with pytest.raises(error):
        splitter.grow()
    assert splitter.best_split([1, 2, 3, 4]).cuts == (2.5,)


@pytest.mark.parametrize(
    ("call", "message"),
    [(lambda: CustomCriterion(12345), "must be a Python function, or a C function"),
     (lambda: CustomCriterion(BOUND_TYPE(max)), "score must have the signature"),
     (lambda: CustomCriterion(SCORE_TYPE(max), bound=SCORE_TYPE(max)), "bound must have the signature"),
     (lambda: CustomCriterion(SCORE_TYPE(max), bound=squares_bound), "both be Python functions"),
     (lambda: small_splitter(CustomCriterion(lambda *_: None)).grow(), "must be real number"),
     (lambda: CustomCriterion(SCORE_TYPE()), "null pointer"),
     (lambda: CustomCriterion(SQUARES, parameters=["a"]), "parameters must be an array of numbers"),
     (lambda: CustomCriterion(SQUARES, value=1), "value must be a function"),
     (lambda: pickle.dumps(CustomCriterion(SQUARES)), "stays in its process"),
     (lambda: small_splitter(SQUARES), "must be a CustomCriterion"),
     (lambda: small_splitter(CustomCriterion(SQUARES), np.ones((5, 2))), "a row for each"),
     (lambda: small_splitter(CustomCriterion(SQUARES), np.ones((6, 0))), "from 1 to 1000 columns"),
     (lambda: small_splitter(CustomCriterion(SQUARES), [np.nan] * 6), "column 0 has NaN"),
     (lambda: small_splitter(CustomCriterion(SQUARES), [1e200] * 6), "channel 0 is 1e"),
     (lambda: small_splitter(CustomCriterion(SQUARES), max_branches=3), "no option 'max_branches'"),
     (lambda: small_splitter(CustomCriterion(SQUARES, value=lambda leaves: leaves)).grow(), "a finite number for")],
)  # fmt: skip
def test_bad_arguments_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
