"""At every node, no admissible split beats the one chosen. ARBOR_EXAMPLES sets how many random tables are tried."""

import brute_force
import numpy as np
import pytest
from hypothesis import example
from random_cases import CRITERIA, N_EXAMPLES, examples, random_column, random_target, random_weights, seeds

from arbor.base.parallel import Workers
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.table import training_table
from arbor.table.target import encode_target


def grown(rng, X, y, weights, options, ordinal=False, **typing):
    """The tree and the twin of its root. Short runs force even the smallest bins to be screened again."""
    has_classes = options.criterion in ("gini", "entropy", "chi2")
    target, y = encode_target(y, "interval" if not has_classes else "ordinal" if ordinal else "nominal")
    training = Training(training_table(X, **typing), target, y, options, weights)
    training.settings.limits["short_run"] = int(rng.choice([1, 12]))
    weights = np.ones(len(y)) if weights is None else weights
    return training.grow(Workers(1)), brute_force.Node(y, weights, len(target.classes), options.criterion, ordinal)


def assert_chosen_is_best(tree, root, X, max_depth, best_gain):
    for node, rows in brute_force.rows_by_node(tree, X):
        twin = root.take(rows)
        assert node.rows == rows.sum()
        assert node.weight == pytest.approx(twin.weights.sum(), rel=1e-12)
        if node.depth < max_depth:
            tolerance = 1e-9 * (1 if root.criterion == "chi2" else twin.impurity()) + 1e-13  # the twin's rounding
            assert (node.rule.gain if node.rule else 0) == pytest.approx(
                best_gain(twin, X[rows]), rel=1e-7, abs=tolerance
            )


@pytest.mark.parametrize("max_branches", [2, 3, 4])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@examples(N_EXAMPLES / 3)
@seeds
def test_small_tables_against_every_partition(criterion, max_branches, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size = rng.integers(2, 60), int(rng.choice([1, 1, 2, 5]))
    nominal = rng.random(3) < 0.4
    X = np.column_stack(
        [random_column(rng, n, 5 if is_nominal else [None, 7, 5][max_branches - 2]) for is_nominal in nominal]
    )
    X[:, nominal] = np.where(np.isinf(X[:, nominal]), 7, X[:, nominal])
    special = {j: [-99.0] for j in range(3) if not nominal[j] and rng.random() < 0.3}
    for j in special:
        X[rng.random(n) < 0.2, j] = -99
    weights, fraction = random_weights(rng, n), rng.choice([0, 0, 0.123])
    options = Options(
        criterion=criterion,
        max_depth=2,
        min_samples_leaf=leaf_size,
        max_branches=max_branches,
        min_weight_fraction_leaf=fraction,
        safeguards=False,
    )
    ordinal = criterion in ("gini", "entropy") and rng.random() < 0.3
    y = random_target(rng, X, criterion)
    tree, root = grown(rng, X, y, weights, options, ordinal, categorical_features=nominal, special_codes=special)
    limits = {"leaf_size": leaf_size, "max_branches": max_branches, "min_weight": fraction * root.weights.sum()}

    def best_gain(node, X):
        return max(
            brute_force.best_gain(node, X[:, j], nominal=nominal[j], special_codes=special.get(j, ()), **limits)
            for j in range(3)
        )

    assert_chosen_is_best(tree, root, X, 2, best_gain)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@examples(N_EXAMPLES)
@seeds
def test_screened_tables_against_every_cut(criterion, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size = rng.integers(100, 3000), int(rng.choice([1, 5, 40]))
    X = np.column_stack([random_column(rng, n) for _ in range(rng.integers(1, 5))])
    tree, root = grown(
        rng,
        X,
        random_target(rng, X, criterion),
        random_weights(rng, n),
        Options(criterion=criterion, max_depth=5, min_samples_leaf=leaf_size),
    )
    assert_chosen_is_best(
        tree, root, X, 5, lambda node, X: max(brute_force.best_cut_gain(node, x, leaf_size) for x in X.T)
    )


@pytest.mark.parametrize("criterion", CRITERIA)
@examples(N_EXAMPLES / 2)
@example(seed=6640)  # under f_test, a branch's mean equals a monotonic bound
@example(seed=3_904_692_730)  # under f_test, two inputs make the same nearly perfect split
@example(seed=94_806_650)  # under f_test, a gain is 3e-14 of its node's variance
@seeds
def test_screening_finds_what_a_full_sort_finds(criterion, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(100, 9000)
    X = np.column_stack([random_column(rng, n) for _ in range(4)])
    y, weights = random_target(rng, X, criterion), random_weights(rng, n)
    extras = {"p_adjust": "none", "alpha": 1} if criterion in ("chi2", "f_test") else {}
    if len(np.unique(y)) == 2 or criterion not in ("gini", "entropy", "chi2"):
        extras["monotonic_cst"] = rng.choice([0, 0, 1, -1], 4)
    missing = str(rng.choice(["search", "search", "largest_branch", "smallest_residual"]))
    options = Options(
        criterion=criterion,
        max_depth=4,
        min_samples_leaf=int(rng.choice([1, 20])),
        max_competitors=rng.integers(3),
        missing=missing,
        **extras,
    )
    ordinal = criterion in ("gini", "entropy") and rng.random() < 0.3
    screened, _ = grown(rng, X, y, weights, options, ordinal)
    # INTERVALBINS sorts every value, and then leaves inputs with fewer than SEARCHBINS of them alone.
    listed, _ = grown(rng, X, y, weights, options.changed(dict(interval_bins=1, search_bins=10_000)), ordinal)
    assert np.array_equal(screened.nodes.rules["input"], listed.nodes.rules["input"])
    # The root of a gain is a difference of means, whose rounding follows the size of the means.
    roots, expected = (np.sqrt(tree.nodes.rules["gain"]) for tree in (screened, listed))
    assert roots == pytest.approx(expected, rel=5e-8, abs=1e-13 * expected.max(initial=0))
    assert np.array_equal(screened.apply(X), listed.apply(X))


@pytest.mark.parametrize("max_branches", [2, 3, 4])
@pytest.mark.parametrize("criterion", ["chi2", "f_test"])
@examples(N_EXAMPLES / 3)
@seeds
def test_inputs_are_ranked_by_adjusted_p_value(criterion, max_branches, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size, nominal = rng.integers(8, 200), int(rng.choice([1, 3, 10])), rng.random(4) < 0.4
    X = np.column_stack(
        [random_column(rng, n, 5 if is_nominal else [None, 7, 5][max_branches - 2]) for is_nominal in nominal]
    )
    X[:, nominal] = np.where(np.isinf(X[:, nominal]), 7, X[:, nominal])
    alpha, n_rules = rng.choice([0.2, 1]), rng.integers(1, 4)
    options = Options(
        criterion=criterion,
        max_depth=1,
        min_samples_leaf=leaf_size,
        max_branches=max_branches,
        alpha=alpha,
        max_competitors=n_rules - 1,
    )
    y = random_target(rng, X, criterion)
    tree, root = grown(
        rng, X, y % 1000, [None, rng.integers(1, 3, n)][rng.integers(2)], options, categorical_features=nominal
    )
    worths = []
    for x, is_nominal in zip(X.T, nominal, strict=True):
        found = {}
        for gain, branches in brute_force.splits(
            root, x, nominal=is_nominal, leaf_size=leaf_size, max_branches=max_branches
        ):
            if gain > 1e-12:
                found[branches.max() + 1] = max(gain, found.get(branches.max() + 1, 0))
        by_size = [
            brute_force.logworth(root, x, gain, size, nominal=is_nominal, leaf_size=leaf_size)
            for size, gain in found.items()
        ]
        worths += [max(by_size)] if by_size and (alpha == 1 or max(by_size) >= -np.log10(alpha)) else []
    assert tree.nodes.rules["worth"] == pytest.approx(sorted(worths, reverse=True)[:n_rules], rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("max_branches", [2, 3])
@examples(N_EXAMPLES)
@seeds
def test_constrained_splits_against_every_partition(max_branches, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size, direction = rng.integers(5, 60), int(rng.choice([1, 4])), int(rng.choice([-1, 1]))
    X = random_column(rng, n, None if max_branches == 2 else 9)[:, None]
    options = Options(
        criterion="squared_error",
        max_depth=1,
        min_samples_leaf=leaf_size,
        max_branches=max_branches,
        monotonic_cst=[direction],
    )
    tree, root = grown(rng, X, random_target(rng, X, "squared_error"), random_weights(rng, n), options)
    limits = {"leaf_size": leaf_size, "max_branches": max_branches, "direction": direction}
    assert_chosen_is_best(tree, root, X, 1, lambda node, X: brute_force.best_gain(node, X[:, 0], **limits))


GUARDED = [
    ("auto", "nominal"), ("auto", "ordinal"), ("auto", "interval"),
    ("entropy", "nominal"), ("entropy", "ordinal"), ("poisson", "interval"),
]  # fmt: skip


def guarded_case(rng, X, criterion, kind, weighted, **options):
    """A function that grows a stump under safeguards, the twin of its root, and the sample weights."""
    measure = criterion if criterion != "auto" else "squared_error" if kind == "interval" else "gini"
    y = random_target(rng, X, measure)
    target, y = encode_target(y % 1000, kind)
    n_classes = len(target.classes)
    given = rng.lognormal(0, rng.choice([0.3, 1.2]), len(y)) if weighted else None
    weights = sample_weights = np.ones(len(y)) if given is None else given
    if n_classes and rng.random() < 0.5:
        factors = rng.lognormal(0, 1, n_classes)
        options["class_weight"], weights = dict(zip(target.classes, factors, strict=True)), weights * factors[y]

    def stump(nominal, **more):
        chosen = Options(
            criterion=criterion, max_depth=1, safeguards="auto" if criterion != "entropy" else True, **options, **more
        )
        return Training(training_table(X, categorical_features=nominal), target, y, chosen, given).grow(Workers(1))

    root = brute_force.GuardedNode(
        y, weights, n_classes, measure, kind == "ordinal", options.get("max_branches", 2), weighted
    )
    return stump, root, sample_weights


def random_levels(rng, n):
    """Six levels, of which some are rare enough to be pooled."""
    x = rng.choice(6, n, p=[0.4, 0.3, 0.2, 0.05, 0.03, 0.02]).astype(float)
    return np.where(rng.random(n) < rng.choice([0, 0.1]), np.nan, x)


def best_guarded_split(root, x, nominal, leaf_size):
    """(logworth, gain, branches, x as pooled) of an input's best split, or None."""
    x, limits = brute_force.pooled(x, min(leaf_size, 5)) if nominal else x, {"nominal": nominal, "leaf_size": leaf_size}
    by_size = {}
    for gain, branches in brute_force.splits(root, x, max_branches=root.max_branches, **limits):
        if gain > by_size.get(branches.max() + 1, (1e-12,))[0]:
            by_size[branches.max() + 1] = gain, branches
    found = [
        (brute_force.logworth(root, x, gain, size, **limits), gain, branches, x)
        for size, (gain, branches) in by_size.items()
    ]
    return max(found, key=lambda split: split[0], default=None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("criterion", "kind"), GUARDED)
@examples(N_EXAMPLES / 2)
@seeds
def test_safeguards_rank_inputs_by_the_adjusted_p_value_of_an_effective_sample(criterion, kind, weighted, seed):
    rng = np.random.default_rng(seed)
    n, leaf_size, nominal = rng.integers(20, 150), int(rng.choice([1, 3, 8])), rng.random(3) < 0.5
    max_branches, n_rules = int(rng.choice([2, 2, 3])), int(rng.integers(1, 4))
    n_values = None if max_branches == 2 else 7
    X = np.column_stack([random_levels(rng, n) if levels else random_column(rng, n, n_values) for levels in nominal])
    stump, root, _ = guarded_case(
        rng, X, criterion, kind, weighted, min_samples_leaf=leaf_size, max_branches=max_branches
    )
    found = [best_guarded_split(root, x, levels, leaf_size) for x, levels in zip(X.T, nominal, strict=True)]
    worths = sorted((split[0] for split in found if split), reverse=True)[:n_rules]
    assert stump(nominal, max_competitors=n_rules - 1).nodes.rules["worth"] == pytest.approx(worths, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("criterion", "kind"), GUARDED)
def test_a_split_stands_just_up_to_the_alpha_that_both_tests_allow(criterion, kind, weighted):
    n_decided_by_second = 0
    for seed in range(N_EXAMPLES // 2):
        rng = np.random.default_rng(seed)
        n, nominal = rng.integers(60, 200), bool(seed % 2)
        x = random_levels(rng, n) if nominal else rng.integers(8, size=n).astype(float)
        X = np.column_stack([x, np.zeros(n)])  # the second test is also adjusted for the number of inputs
        stump, root, sample_weights = guarded_case(rng, X, criterion, kind, weighted, min_samples_leaf=5)
        first, gain, branches, x = best_guarded_split(root, x, nominal, 5)
        test = brute_force.SecondTest(root, branches, sample_weights)
        second = brute_force.logworth(test, x, gain, 2, nominal=nominal, leaf_size=5) - np.log10(2)
        worth = min(first, second)
        if worth > 1e-3:
            n_decided_by_second += second < first
            assert stump([nominal, False], alpha=10 ** -(worth - 1e-5)).n_leaves == 2
        assert stump([nominal, False], alpha=10 ** -(max(worth, 0) + 1e-5)).n_leaves == 1
    assert n_decided_by_second
