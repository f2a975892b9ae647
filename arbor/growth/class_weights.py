"""Priors, class_weight and cost or profit matrices, as multipliers of the classes' weights and as decisions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.arithmetic import dot
from ..base.checks import is_number
from ..base.messages import named
from ..base.schema import Target
from ..model.decisions import Decisions
from ..model.matrices import by_label, decisions_from
from .options import Options

# The lightest class's share of the heaviest's multiplier. Below it, sums of the two would lose the lighter one.
LEAST_RATIO = 1e-9


class Weighting(NamedTuple):
    #: Multipliers for the probabilities and for the search, or None for all ones. A zero leaves a class's rows out.
    probabilities: NDArray[np.float64] | None = None
    search: NDArray[np.float64] | None = None
    decisions: Decisions | None = None


def is_weighted(options: Options) -> bool:
    return not (options.class_weight is options.priors is options.costs is options.profits is None)


def weigh_classes(
    options: Options, target: Target, totals: NDArray[np.float64]
) -> tuple[Weighting, NDArray[np.float64] | None, NDArray[np.bool_] | None, float]:
    """The weighting, its multipliers for the search, the classes to keep unless all are, and the total weight."""
    weighting = _weighting_for(options, target, totals) if target.classes and is_weighted(options) else Weighting()
    if (search := weighting.search) is None:
        return weighting, None, None, totals.sum()
    return weighting, np.where(search > 0, search, 1), None if search.all() else search > 0, float(dot(totals, search))


def without_classes(y: NDArray[Any], weights: NDArray[np.float64] | None, kept: NDArray[np.bool_] | None) -> Any:
    """The weights, with zeros for the classes that are not kept."""
    return weights if kept is None else kept[y] * (1.0 if weights is None else weights)


def _weighting_for(options: Options, target: Target, totals: NDArray[np.float64]) -> Weighting:
    """`totals` is the training weight of each class."""
    present = np.where(totals > 0, totals, totals.sum())
    probabilities = search = None
    if options.priors is not None:
        priors = _per_class(options.priors, target, "priors", "equal")
        if not (priors > 0).all():
            raise ValueError(named("priors") + " must all be above 0: to leave a class out, drop its rows")
        probabilities = priors / priors[totals > 0].sum() * totals.sum() / present
    elif isinstance(options.class_weight, str) and options.class_weight == "balanced":
        probabilities = totals.sum() / np.count_nonzero(totals) / present
    elif options.class_weight is not None:
        probabilities = _per_class(options.class_weight, target, "class_weight", "balanced", default=1)
    if options.priors is None or options.priors_in_search:
        search = probabilities

    decisions = None
    if options.costs is not None or options.profits is not None:
        as_costs = options.costs is not None
        decisions = decisions_from(options.costs if as_costs else options.profits, target, as_costs=as_costs)
        profit = np.array(decisions.profit)
        # A class matters to the search as much as the wrong decisions about it lose (Breiman's altered priors).
        regret = (profit.max(axis=1, keepdims=True) - profit).sum(axis=1)
        if options.costs_in_search and regret.any():
            search = np.maximum(regret / regret.max(), 1e-6) * (1 if search is None else search)
    if search is not None:
        if not search @ totals > 0:
            raise ValueError(named("class_weight") + " gives every training row a weight of zero")
        search = np.where(search > 0, np.maximum(search / search.max(), LEAST_RATIO), 0)
    return Weighting(probabilities, search, decisions)


def _per_class(given: Any, target: Target, option: str, keyword: str, default: float | None = None) -> NDArray[Any]:
    if isinstance(given, str):
        if given != keyword:
            raise ValueError(named(option) + f" must be {keyword!r} or a number for each class, not {given!r}")
        return np.ones(len(target.classes))
    numbers = [default if number is None else number for number in by_label(given, target, option)]
    for label, number in zip(target.classes, numbers, strict=True):
        if not (is_number(number) and 0 <= number < np.inf):  # type: ignore[operator]
            raise ValueError(
                named(option) + f" for class {label!r} must be a finite number of 0 or more, not {number!r}"
            )
    return np.array(numbers, float)
