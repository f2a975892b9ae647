"""What the options mean for a target, and the settings that kernels read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from ..base.arithmetic import log
from ..base.checks import PARAMETERS, check_option, is_whole, one_of
from ..base.criteria import CRITERIA, FOR_EXPOSURE, criterion_named, impurity_for
from ..base.declarations import check_declared
from ..base.messages import named
from ..base.outputs import outputs_of
from ..base.schema import MAX_BRANCHES, Input, Target
from ..table.columns import position_of
from ..table.target import AskedKind
from .options import ADJUSTMENTS, DIRECTIONS, FEATURE_RULES, MISSING_POLICIES, UNLIMITED, Options
from .outputs import check_outputs

# Rows of Settings.by_input: the missing-value policy, the monotonic direction, and whether the input may be searched.
# A fourth says whether a constraint also bounds the two sides of a split of missing values from the rest.
POLICY, DIRECTION, SEARCHED, BOUNDS_MISSING = range(4)

# Under safeguards, levels with fewer rows than this, and than a leaf needs, are pooled: grouped, they can fit anything.
AUTO_CAT_SIZE = 5
# Events are summed from rounded weights and rates, so a branch with just enough may fall short by this share.
EVENT_ROUNDING = 1e-7


def check_options(options: Options, target: Target) -> None:
    """Refuse values that are out of range, and options that make no sense together."""
    criterion_named(options.criterion)
    check_declared(options)
    criterion, has_classes = options.criterion, target.kind != "interval"
    impurity_for(criterion, target)
    for name in PARAMETERS:
        if name != CRITERIA[criterion].parameter and getattr(options, name) != getattr(Options, name):
            users = " or ".join(repr(other) for other, record in CRITERIA.items() if record.parameter == name)
            raise ValueError(named(name) + f" applies to criterion {users}, not to {criterion!r}")
    check_outputs(options, target)
    for name in () if is_tested(options) else ("alpha", named("p_adjust")):
        if getattr(options, name) is not None:
            when = " beside " + named("min_worth") if has_safeguards(options) else ""
            raise ValueError(
                name
                + f" applies to p-values, and criterion {criterion!r} has none"
                + when
                + ": use "
                + named("min_worth")
                + " alone"
            )
    if CRITERIA[criterion].is_test and options.min_worth:
        raise ValueError(named("min_worth") + f" applies to impurity criteria, and {criterion!r} is a test: use alpha")
    for name in () if has_classes else ("class_weight", "priors", "costs", "profits"):
        if getattr(options, name) is not None:
            raise ValueError(named(name) + f" needs classes, but {target.name!r} is an interval target")
    if options.min_events_leaf and not (has_classes or CRITERIA[criterion].counts_events):
        raise ValueError(
            named("min_events_leaf") + f" needs classes, or counts under criterion 'poisson', but {target.name!r} is "
            f"an interval target under {criterion!r}"
        )
    if target.has_exposure and not isinstance(options.frequency_weights, str) and options.frequency_weights:
        raise ValueError(
            named("frequency_weights") + " cannot go with exposure: multiply the counts and exposures by the weights"
        )
    for first, second in ((named("class_weight"), "priors"), ("costs", "profits")):
        if getattr(options, first) is not None and getattr(options, second) is not None:
            raise ValueError(first + f" and {second} say the same thing in two ways: give only one")


class Limits(TypedDict, total=False):
    """The struct in _engine/core/settings.pxd. Settings have every key. Those without a comment are options."""

    kernel: int  # an impurities.Kernel
    last_kernel: int  # that of the splits just above max_depth
    custom: int  # under the kernel CUSTOM, the address of a custom.Binding
    finds_surrogates: bool
    power: float
    n_classes: int  # 0 for an interval target
    n_outputs: int  # several always have weights, and `n_classes` counts the classes of all
    ordinal: bool
    weighted: bool  # whether rows have weights, or may get them by being distributed
    leaf_size: int  # the fewest rows of a branch
    split_size: int  # and of a node that is split
    min_weight: float  # of a branch
    l2: float  # the penalty on the square of a leaf's value, in units of weight
    min_events: float  # of a branch, a hair under the option
    event: int  # the position of the class that those are of
    min_worth: float  # a gain, or if `tested` a logworth
    max_depth: int
    max_branches: int
    exhaustive: int
    interval_bins: int  # 0 for every cut
    short_cuts: bool  # whether a cut is a short number near the midpoint
    search_bins: int
    min_cat_size: int
    tested: bool  # whether splits are ranked by p-values
    kass: bool  # whether those are adjusted for the number of possible splits
    kass_before: bool  # and whether before an input's split is chosen
    gabriel: bool  # whether Gabriel's test caps that adjustment
    depth_adjusted: bool
    weights_are_frequencies: bool
    confirms: bool  # whether a split must also pass the second test in evidence.pyx
    arboretum_groups: bool
    max_competitors: int
    max_surrogates: int
    max_features: int  # 0 for no draw
    node_size: float
    use_var_once: bool
    unseen_as_missing: bool
    seed: int
    short_run: int  # this many rows are sorted rather than screened again
    quantile: float  # that leaves predict, or 0 if they predict means
    pinball_factor: float  # of the loss under a quantile


class Settings(NamedTuple):
    limits: Limits
    class_weights: NDArray[np.float64]  # then MAX_BRANCHES ones, for the branches that surrogates imitate
    by_input: NDArray[np.int8]  # the rows POLICY, DIRECTION, SEARCHED and BOUNDS_MISSING
    max_leaves: int | None

    def changed(self, **limits: Unpack[Limits]) -> "Settings":
        """A copy with some other limits."""
        return self._replace(limits=self.limits | limits)

    def searching(self, searched: bool | NDArray[np.bool_]) -> "Settings":
        """A copy in which only the marked inputs are searched."""
        by_input = self.by_input.copy()
        by_input[SEARCHED] = searched
        return self._replace(by_input=by_input)


def parameters_of(options: Options) -> dict[str, Any]:
    """The criterion's own option by its name, if it has one."""
    name = criterion_named(options.criterion).parameter
    return {} if name is None else {name: float(getattr(options, name))}


def is_tested(options: Options) -> bool:
    """Whether splits are ranked by adjusted p-values rather than by their gains."""
    return criterion_named(options.criterion).is_test or (has_safeguards(options) and not options.min_worth)


def has_safeguards(options: Options) -> bool:
    """Whether the fit guards against noise: by adjusted p-values, pooled levels, wary pruning and shrinkage."""
    given = options.safeguards
    return criterion_named(options.criterion).has_safeguards if isinstance(given, str) else bool(given)


def implied_by_exposure(options: Options, exposure: Any) -> Options:
    """Counts over an exposure call for the Poisson criterion, unless another was named."""
    is_implied = exposure is not None and criterion_named(options.criterion).is_open
    return options.changed({"criterion": FOR_EXPOSURE}) if is_implied else options


def kind_for(criterion: Any, target_order: Any = None) -> AskedKind | None:
    """The kind of target that the options imply, or None if its values decide."""
    if target_order is not None:
        return "ordinal"
    if not isinstance(criterion, str) or criterion not in CRITERIA:  # check_options refuses it
        return None
    kinds = CRITERIA[criterion].kinds
    return kinds[0] if len(kinds) == 1 else None if "interval" in kinds else "classes"


def are_whole(weights: NDArray[np.float64] | None) -> bool:
    return weights is None or np.array_equal(weights, np.rint(weights))


def seed_of(random_state: Any) -> int:
    if is_whole(random_state):
        return int(random_state) % 2**64
    return int((random_state or np.random).randint(UNLIMITED))


def leaf_size(options: Options, n_rows: int) -> int:
    if isinstance(options.min_samples_leaf, str):
        return min(max(n_rows // 1000, 5), 5000)
    return _rows(options.min_samples_leaf, n_rows)


def _rows(size: float, n_rows: int) -> int:
    return min(int(size), UNLIMITED) if size >= 1 else math.ceil(size * n_rows)


def _n_drawn(max_features: float | str | None, n_inputs: int) -> int:
    """The inputs to draw for each node, or 0 for no draw."""
    if max_features is None or is_whole(max_features):
        return min(int(max_features or 0), n_inputs)
    wanted = FEATURE_RULES[max_features](n_inputs) if isinstance(max_features, str) else max_features * n_inputs
    return max(int(wanted), 1)


def make_settings(
    options: Options,
    inputs: Sequence[Input],
    target: Target,
    n_rows: int,
    *,
    weighted: bool = False,
    whole_weights: bool = True,
    class_weights: Sequence[float] | NDArray[np.float64] | None = None,
    total_weight: float = 0.0,
) -> Settings:
    """Settings for `n_rows` rows of positive weight. `total_weight` is only needed for min_weight_fraction_leaf."""
    n_classes, n_inputs = len(target.classes), len(inputs)
    named_test = criterion_named(options.criterion).is_test
    tested = is_tested(options)
    adjustments = _adjustments(options.p_adjust, named_test)
    alpha = options.alpha or (0.2 if named_test else 1)
    size, guarded = leaf_size(options, n_rows), has_safeguards(options)
    frequencies = options.frequency_weights
    frequencies = named_test and whole_weights if isinstance(frequencies, str) else bool(frequencies)
    uneven = (weighted and not frequencies) or (class_weights is not None and np.ptp(class_weights) > 0)
    split_size = max(2 * size, _rows(options.min_samples_split, n_rows))
    if options.node_size and options.node_size < split_size:
        raise ValueError(
            named("node_size")
            + f" is {options.node_size}, but a split needs {split_size} rows: raise it, or lower "
            + named("min_samples_leaf")
            + " and "
            + named("min_samples_split")
            + ", which count the rows of the sample"
        )
    by_input = _by_input(options, inputs, target)
    if pinball := criterion_named(options.criterion).pinball:
        _check_for_quantiles(options, by_input)
    has_weights = weighted or MISSING_POLICIES.index("distribute") in by_input[POLICY].tolist()
    limits: Limits = {
        "kernel": (kernel := int(impurity_for(options.criterion, target).kernel)),
        "last_kernel": kernel,
        "custom": 0,
        "finds_surrogates": False,
        "power": options.power,
        "n_classes": n_classes,
        "n_outputs": len(outputs_of(target)),
        "ordinal": target.kind == "ordinal",
        "weighted": has_weights or bool(target.outputs),
        "leaf_size": size,
        "split_size": split_size,
        "min_weight": options.min_weight_fraction_leaf * total_weight,
        "l2": 0.0,
        "min_events": options.min_events_leaf * (1 - EVENT_ROUNDING),
        "event": target.event_position if n_classes else 0,
        "min_worth": (-float(log(alpha) / log(10)) if alpha < 1 else -math.inf) if tested else options.min_worth,
        "max_depth": UNLIMITED if options.max_depth is None else min(options.max_depth, UNLIMITED),
        "max_branches": options.max_branches,
        "exhaustive": min(options.exhaustive, 2**40),
        "interval_bins": options.interval_bins or 0,
        "short_cuts": guarded,
        "search_bins": options.search_bins or min(15 * options.max_branches, max(n_rows, 2)),
        "min_cat_size": options.min_cat_size or (min(size, AUTO_CAT_SIZE) if guarded else 1),
        "tested": tested,
        "kass": "kass" in adjustments or "kass_after" in adjustments,
        "kass_before": "kass_after" not in adjustments,
        "gabriel": "gabriel" in adjustments,
        "depth_adjusted": tested and "depth" in adjustments,
        "weights_are_frequencies": frequencies or (bool(target.outputs) and not has_weights),
        "confirms": tested and alpha < 1 and (guarded or bool(uneven)) and not options.arboretum_groups,
        "arboretum_groups": options.arboretum_groups,
        "max_competitors": min(options.max_competitors, n_inputs - 1),
        "max_surrogates": min(options.max_surrogates, n_inputs - 1),
        "max_features": _n_drawn(options.max_features, n_inputs),
        "node_size": min(options.node_size, UNLIMITED) if options.node_size else math.inf,
        "use_var_once": options.use_var_once,
        "unseen_as_missing": options.unseen == "missing",
        "seed": seed_of(options.random_state),
        "short_run": 12,
        "quantile": parameters_of(options).get("quantile", pinball.level) if pinball else 0.0,
        "pinball_factor": pinball.factor if pinball else 0.0,
    }
    all_weights = np.ones(n_classes + MAX_BRANCHES)
    if class_weights is not None:
        all_weights[:n_classes] = class_weights
    return Settings(limits, all_weights, by_input, options.max_leaf_nodes and min(options.max_leaf_nodes, UNLIMITED))


def with_missing_bounded(settings: Settings) -> Settings:
    """Constraints then also bound the two sides of a split of missing values from the rest, as scikit-learn's do."""
    by_input = settings.by_input.copy()
    by_input[BOUNDS_MISSING] = True
    return settings._replace(by_input=by_input)


def _check_for_quantiles(options: Options, by_input: NDArray[np.int8]) -> None:
    """Refuse what rests on sums of the target."""
    for asked, name in (
        (options.max_branches > 2, named("max_branches") + " above 2"),
        (has_safeguards(options), named("safeguards")),
        (options.arboretum_groups, named("arboretum_groups")),
        (MISSING_POLICIES.index("distribute") in by_input[POLICY].tolist(), named("missing") + "='distribute'"),
    ):
        if asked:
            raise ValueError(name + f" cannot go with criterion {options.criterion!r}")


def _adjustments(p_adjust: Any, named_test: bool) -> Sequence[str]:
    if p_adjust is None:
        return ("kass", "gabriel", "depth") if named_test else ("kass", "gabriel")
    chosen = list(p_adjust) if isinstance(p_adjust, list | tuple | set) else [p_adjust]
    for adjustment in chosen:
        check_option("p_adjust", adjustment, one_of(*ADJUSTMENTS, "none"))
    if {"kass", "kass_after"} <= set(chosen) or ("none" in chosen and len(chosen) > 1):
        raise ValueError(named("p_adjust") + f" lists adjustments that exclude each other: {chosen}")
    if "gabriel" in chosen and not {"kass", "kass_after"} & set(chosen):
        raise ValueError(
            named("p_adjust") + ": 'gabriel' caps the Kass adjustment, so it needs 'kass' or 'kass_after' too"
        )
    return chosen


def _by_input(options: Options, inputs: Sequence[Input], target: Target) -> NDArray[np.int8]:
    by_input = np.zeros((4, len(inputs)), np.int8)
    by_input[SEARCHED] = True
    if not isinstance(options.missing, str) or options.missing != "search":
        given = options.missing if isinstance(options.missing, Mapping) else [options.missing] * len(inputs)
        for j, policy in _per_input(given, inputs, "missing"):
            check_option("missing", policy, one_of(*MISSING_POLICIES))
            by_input[POLICY, j] = MISSING_POLICIES.index(policy)
    if options.monotonic_cst is None:
        return by_input
    for j, direction in _per_input(options.monotonic_cst, inputs, named("monotonic_cst")):
        check_option("monotonic_cst", direction, DIRECTIONS)
        if direction and inputs[j].kind == "nominal":
            raise ValueError(
                named("monotonic_cst")
                + f": column {inputs[j].name!r} is nominal, so its levels have no order to follow"
            )
        if direction and len(target.classes) > 2:
            raise ValueError(
                named("monotonic_cst") + f" needs two classes or an interval target, and {target.name!r} has more"
            )
        # Kernels follow the probability of the second class.
        by_input[DIRECTION, j] = -direction if target.classes and target.event_position == 0 else direction
    return by_input


def _per_input(given: Any, inputs: Sequence[Input], option: str) -> list[tuple[int, Any]]:
    if isinstance(given, Mapping):
        names = [described.name for described in inputs]
        return [(position_of(key, names, option), value) for key, value in given.items()]
    if np.ndim(np.array(given, object)) != 1 or len(given) != len(inputs):
        raise ValueError(named(option) + f" needs a dict by column, or one value for each of the {len(inputs)} columns")
    return list(enumerate(given))
