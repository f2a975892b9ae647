"""A table with its target, weights and options: checked and coded once, then grown on as often as needed."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.coding import Codes
from .._engine.rows.store import LocalStore
from .._engine.search.flattening import Grown
from .._engine.search.grower import Grower
from .._engine.search.growing_tree import GrowingTree
from ..base.criteria import CRITERIA
from ..base.messages import named
from ..base.parallel import Workers
from ..base.schema import MAX_BRANCHES, Floats, Input, Table, Target
from ..model.fingerprint import fingerprint, target_columns
from ..model.packing import unpack_rules
from ..model.rule import Rule
from ..table.target import check_exposure, check_same_length, rates_and_weights
from ..tree import Tree
from .class_weights import is_weighted, weigh_classes, without_classes
from .coding import code_and_hash, code_table, with_numbers
from .grow import ROOT, grow
from .options import Options
from .outputs import for_kernels
from .recipe import Recipe, Sizes
from .settings import Settings, are_whole, check_options, has_safeguards, is_tested

# Targets and weights beyond these sizes have squares and products that a double cannot hold.
LARGEST_SIZE, SMALLEST_SIZE = 1e100, 1e-100
# P-values need the sum of the squares of weight times target.
LARGEST_PRODUCT, SMALLEST_PRODUCT = 1e140, 1e-140


class BaseTraining(ABC):
    """The set-up of a fit, wherever its rows are."""

    target: Target
    options: Options
    #: That of the rows, once they are coded here.
    fingerprint: str | None = None

    def _set_up(self, inputs: tuple[Input, ...], totals: Floats, top_target: float, top_weight: float | None) -> None:
        """`totals` is the weight of each class, or of all rows. The other two are the largest sizes in any row."""
        _check_sizes(self.target, self.options, top_target, top_weight)
        self.weighting, search, kept, total_weight = weigh_classes(self.options, self.target, totals)
        sizes = Sizes(*self._keep_classes(kept), total_weight)
        self.recipe = Recipe(inputs, self.target, self.options, self.weighting, search, sizes)
        self.settings, self.allowed_cuts = self.recipe.settings, self.recipe.allowed_cuts

    @abstractmethod
    def _keep_classes(self, kept: NDArray[np.bool_] | None) -> tuple[int, bool, bool]:
        """Drop the rows of classes without weight, and return the first three Sizes of the rest."""


class Training(BaseTraining):
    """`y` is what target.encode_target gives. Under "poisson", `y` and `weights` become rates and exposed weights.

    `codes` bring their own allowed cuts. Given `table_rows`, the target and the weights are of just those rows, and
    positions count among them.
    """

    def __init__(
        self,
        table: Table,
        target: Target,
        y: NDArray[Any],
        options: Options,
        sample_weight: Any = None,
        exposure: Any = None,
        codes: Codes | None = None,
        table_rows: NDArray[np.int64] | None = None,
    ) -> None:
        check_same_length(table.n_rows if table_rows is None else len(table_rows), y)
        self.table_rows, self._own_cuts = table_rows, {} if codes is None else codes.columns.allowed_cuts
        check_exposure(target, exposure)
        if target.has_exposure != (exposure is not None):
            target = replace(target, has_exposure=exposure is not None)
        check_options(options, target)
        if codes is None and has_safeguards(options):  # a plain tree prints its midpoints, and is spared the pass
            table = with_numbers(table)
        self.table, self.target, self.options, self._codes = table, target, options, codes
        self.y, self.weights = rates_and_weights(y, options.criterion, sample_weight, exposure)
        self._given_weights = self.weights
        self._weigh_rows()

    def with_options(self, options: Options, workers: Workers) -> "Training":
        """The same rows, coded again only for other cuts. The options must agree on class weights and on rates."""
        check_options(options, replace(self.target, has_exposure=False))  # it is in `y` and the weights by now
        self.codes(workers)
        changed = copy(self)
        changed.options = options
        changed._weigh_rows()
        return changed

    def with_weights(self, y: NDArray[Any], sample_weight: Any, exposure: Any) -> "Training":
        """The same rows and codes under other weights. `y` and `exposure` are those that this one was made from."""
        changed = copy(self)
        changed.y, changed.weights = rates_and_weights(y, self.options.criterion, sample_weight, exposure)
        changed._given_weights = changed.weights
        changed._weigh_rows()
        return changed

    def _weigh_rows(self) -> None:
        y, weights, target, options = self.y, self.weights, self.target, self.options
        totals = np.zeros(1)  # a pass over the rows, which most fits can do without
        if target.classes and not target.outputs and (is_weighted(options) or options.min_weight_fraction_leaf):
            totals = np.bincount(y, weights, len(target.classes)).astype(float)
        elif options.min_weight_fraction_leaf:
            totals[0] = len(y) if weights is None else weights.sum()
        largest_target = 0 if target.classes else max(y.max(), -y.min())
        self._set_up(self.table.inputs, totals, largest_target, None if weights is None else weights.max())

    def _keep_classes(self, kept: NDArray[np.bool_] | None) -> tuple[int, bool, bool]:
        self.weights = weights = without_classes(self.y, self.weights, kept)
        self.n_rows = len(self.y) if weights is None else int(np.count_nonzero(weights))
        return self.n_rows, weights is not None, CRITERIA[self.options.criterion].is_test and are_whole(weights)

    def weighted_rows(self) -> NDArray[np.int64]:
        """The positions of the rows that count."""
        return np.arange(len(self.y)) if self.weights is None else np.flatnonzero(self.weights)

    def codes(self, workers: Workers) -> Codes:
        if self._codes is None:
            targets = target_columns(self.y, self._given_weights)
            self._codes, hashes = code_and_hash(self.table, targets, workers, allowed_cuts=self.allowed_cuts)
            self.fingerprint = fingerprint(hashes, self.table.inputs, self.target)
        elif self._codes.columns.allowed_cuts != (cuts := self._own_cuts | self.allowed_cuts):
            self._codes = code_table(self.table, workers, allowed_cuts=cuts)
        return self._codes

    def store(self, workers: Workers, rows: NDArray[np.int64] | None = None) -> LocalStore:
        y, weights, aligned = for_kernels(self.target, self.y), self.weights, self.table_rows is not None
        if self.table_rows is not None:
            places = slice(None) if rows is None else rows
            y, weights, rows = y[places], None if weights is None else weights[places], self.table_rows[places]
        return LocalStore(self.codes(workers), y, len(self.target.classes), weights, rows, aligned=aligned)

    def grow(self, workers: Workers, rows: NDArray[np.int64] | None = None, recipe: Recipe | None = None) -> Tree:
        """The whole tree, on all rows or on those at some positions."""
        recipe = recipe or self.recipe
        return recipe.tree_of(grow(self.store(workers, rows), recipe.settings, workers))

    def search(self, workers: Workers, settings: Settings, rows: NDArray[np.int64] | None = None) -> list[Rule]:
        """The rule that growth under these settings would put at the root, then its competitors."""
        settings = settings.changed(max_surrogates=0)
        store = self.store(workers, rows)
        store.share_among(workers)
        growing = GrowingTree(store, settings, ROOT)
        found = Grower(growing).search(growing.root_leaf, min(settings.max_leaves or MAX_BRANCHES, MAX_BRANCHES))
        return unpack_rules(self.table.inputs, *growing.root_leaf.rules) if found else []

    def tree_of(self, grown: Grown) -> Tree:
        return self.recipe.tree_of(grown)


def _check_sizes(target: Target, options: Options, largest_target: float, largest_weight: float | None) -> None:
    if (domain := CRITERIA[options.criterion].domain) and largest_target == 0:
        raise ValueError(f"criterion {options.criterion!r} needs a target of {domain.noun} that are not all zero")
    if largest_weight == 0:
        raise ValueError("no row has both a " + named("sample_weight") + " and an exposure above zero")
    check_size(f"target {target.name!r}", largest_target)
    check_size(named("sample_weight"), largest_weight or 0)
    if is_tested(options) and not target.classes:
        product = largest_target * (largest_weight or 1)
        check_size(
            f"target {target.name!r} times " + named("sample_weight"), product, SMALLEST_PRODUCT, LARGEST_PRODUCT
        )


def check_size(name: str, largest: float, low: float = SMALLEST_SIZE, high: float = LARGEST_SIZE) -> None:
    if largest and not low <= largest <= high:
        raise ValueError("the largest value of " + name + f" is {largest:.3g}: rescale it to between {low} and {high}")
