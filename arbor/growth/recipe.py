"""All that a tree is grown from except the rows, and the tree that comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.core.types import LEAST_VARIANCE
from .._engine.search.flattening import Grown
from ..base.criteria import CRITERIA, impurity_for
from ..base.notes import GAINS_MIN_WORTH, LOWER_SIZES, NO_DEPTH
from ..base.schema import Input, Target
from ..measures import Measure
from ..model.nodes import CLASSES, ROWS, SSE, WEIGHT, Nodes, reweighted
from ..tree import Tree
from .allowed_cuts import AllowedCuts, allowed_cuts
from .class_weights import Weighting
from .completeness import marked
from .options import Options
from .outputs import from_kernels
from .settings import DIRECTION, Settings, has_safeguards, make_settings, parameters_of


class Sizes(NamedTuple):
    """What the settings need to know of the rows that have a weight."""

    n_rows: int
    weighted: bool
    #: Whether every weight is a whole number. Only the named tests ask.
    whole_weights: bool
    total_weight: float


class Aim(NamedTuple):
    """What a search over whole trees is for."""

    #: None to grow without one. "greedy" only prunes to the size asked for, and "taught" searches a smoother target.
    way: Literal["greedy", "searched", "taught"] | None = None
    #: Whether the training loss is the goal, and not a guide to the loss on new rows.
    fits_training_rows: bool = False
    #: None for the criterion's own loss.
    measure: Measure | None = None
    #: Takes the share of one tree's search that is done.
    report: Callable[[float], None] = lambda done: None


@dataclass(frozen=True, eq=False)
class Recipe:
    inputs: tuple[Input, ...]
    target: Target
    options: Options
    weighting: Weighting
    #: The classes' multipliers in the search, none of them 0.
    class_weights: NDArray[np.float64] | None
    sizes: Sizes
    aim: Aim = Aim()  # noqa: RUF009 (a tuple)

    @cached_property
    def settings(self) -> Settings:
        sizes = self.sizes._asdict()
        return make_settings(self.options, self.inputs, self.target, class_weights=self.class_weights, **sizes)

    @cached_property
    def allowed_cuts(self) -> dict[int, AllowedCuts]:
        return allowed_cuts(self.options, self.inputs)

    @property
    def leaf_size(self) -> int:
        return self.settings.limits["leaf_size"]

    def takes_any_cut(self, j: int) -> bool:
        return not self.options.interval_bins and j not in self.allowed_cuts

    def varied(self, **changes: Any) -> "Recipe":
        """The same rows and weights under other options."""
        return replace(self, options=replace(self.options, **changes))

    def tree_of(self, grown: Grown, values_of: Callable[[Grown], NDArray[np.float64]] | None = None) -> Tree:
        """Give the arrays that growth returned their predictions: the criterion's, or those of `values_of`."""
        target, options, settings, weighting = self.target, self.options, self.settings, self.weighting
        links, rules, entries, summaries, bounds, complete = grown
        constrained = options.monotonic_cst is not None
        note = _why_only_a_root(summaries[0], target, settings) if len(links) == 1 else None
        leaf_value = impurity_for(options.criterion, target).leaf_value
        values = leaf_value(summaries)
        if CRITERIA[options.criterion].pinball:
            summaries = np.ascontiguousarray(summaries[:, :-1])
        if values_of is not None:
            values = values_of(grown)
        elif target.outputs:
            parts = from_kernels(target, summaries)
            summaries = np.hstack(parts)
            values = np.hstack([reweighted(own, 1) if target.classes else own for own in map(leaf_value, parts)])
        elif not target.classes:
            values = np.clip(values, bounds[:, :1], bounds[:, 1:]) if constrained else values
        else:
            if constrained and len(target.classes) == 2:  # the bounds are on probabilities as the search weighs them
                searched = settings.class_weights[:2]
                second = np.clip(reweighted(values, searched)[:, 1], *bounds.T)
                values = np.column_stack([1 - second, second]) / searched
            values = reweighted(values, 1 if weighting.probabilities is None else weighting.probabilities)
        return Tree(
            marked(self.inputs, complete),
            target,
            Nodes(np.arange(len(links)), links, rules, entries, summaries, values),
            CRITERIA[options.criterion].recorded_as or options.criterion,
            **parameters_of(options),
            safeguards=has_safeguards(options),
            leaf_size=settings.limits["leaf_size"],
            priors_in_search=options.priors is None or bool(options.priors_in_search),
            refuse_unseen=options.unseen == "error",
            decisions=weighting.decisions,
            class_weights=None if weighting.probabilities is None else weighting.probabilities.tolist(),
            note=note,
        )


def _why_only_a_root(root: NDArray[np.float64], target: Target, settings: Settings) -> str:
    limits = settings.limits
    n_present = np.count_nonzero(root[CLASSES:])
    if n_present <= limits["n_outputs"] if target.classes else root[SSE] <= LEAST_VARIANCE * root[WEIGHT]:
        return "the target has only one value"
    if limits["max_depth"] == 0:
        return NO_DEPTH
    if root[ROWS] < limits["split_size"]:
        return f"a split needs {limits['split_size']} rows: {LOWER_SIZES}"
    allowed = "no split that the limits " + "and the monotonic constraints " * bool(settings.by_input[DIRECTION].any())
    if limits["tested"] and limits["min_worth"] > 0:
        return f"{allowed}allow is significant at this alpha"
    return f"{allowed}allow " + (GAINS_MIN_WORTH if limits["min_worth"] > 0 else "gains anything")
