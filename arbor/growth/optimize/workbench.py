"""What the search asks of the engine: to finish a tree greedily, to try a plan out, and to propose rules."""

import math
from copy import copy
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ..._engine.core.columns import Columns
from ..._engine.core.impurities import Kernel
from ..._engine.core.types import TIE
from ..._engine.rows.partition import branches_of_rows
from ..._engine.rows.store import LocalStore
from ..._engine.search.flattening import Grown, flatten
from ..._engine.search.grower import Grower
from ..._engine.search.growing_tree import GrowingTree
from ..._engine.walk.subtrees import Knapsack
from ...base.parallel import Workers
from ...base.schema import MAX_BRANCHES, Floats
from ..grow import ROOT, Start, grow_leaves
from ..options import UNLIMITED
from ..recipe import Recipe
from ..settings import DIRECTION, POLICY, Limits, Settings
from ..training import Training
from .objective import counts_errors, objective
from .plans import Packed, Plan, Site, one_rule, plan_of

# A greedy completion grows this many times the leaves that it may keep, so that pruning has some to choose from.
OVERGROWTH = 1.25
# Sizes and limits that rule no split out.
UNRESTRICTED: Limits = {"leaf_size": 1, "split_size": 2, "min_weight": 0, "min_events": 0, "min_cat_size": 1}


class Workbench:
    """Inputs are compared by their gains here, never by p-values. `searched` marks those that may be used."""

    def __init__(
        self, training: Training, recipe: Recipe, workers: Workers, searched: NDArray[np.bool_] | bool = True
    ) -> None:
        self.training, self.recipe, self.workers, self.searched = training, recipe, workers, searched
        self._columns, self._alone = Columns(training.table), Workers(1)
        settings = recipe.settings.searching(searched)
        kernel = Kernel["GINI"] if settings.limits["kernel"] == Kernel["CHI2"] else settings.limits["kernel"]
        self.settings = settings.changed(tested=False, confirms=False, min_worth=0, max_competitors=0, kernel=kernel)
        self.max_depth = self.settings.limits["max_depth"]
        self.root = root = recipe.tree_of(flatten(GrowingTree(training.store(workers), self.settings, ROOT)))
        self._losses, self.counts_errors = objective(recipe, root), counts_errors(recipe, root)
        #: What each leaf adds to a plan's loss.
        self.price = 0.0
        # Errors give no direction to the splits above the last, but are exactly what the last should minimise.
        self.settings = self.settings.changed(last_kernel=Kernel["AGREEMENT"] if self.counts_errors else kernel)

    def losses(self, grown: Grown) -> Floats:
        return self._losses(grown) + self.price

    def changed(self, **limits: Unpack[Limits]) -> "Workbench":
        changed = copy(self)
        changed.settings = self.settings.changed(**limits)
        return changed

    def open(self, site: Site, settings: Settings | None = None) -> tuple[GrowingTree, Grower]:
        self.workers.stop_if_abandoned()
        store = self.training.store(self.workers, site.rows)
        store.share_among(self.workers)
        tree = GrowingTree(store, settings or self.settings, site.start)
        return tree, Grower(tree)

    def most_leaves(self, site: Site, n_leaves: int) -> int:
        """A budget, less what the depth that is left cannot hold."""
        depth = min(self.max_depth - site.start.depth, n_leaves.bit_length())
        return min(n_leaves, self.settings.limits["max_branches"] ** depth)

    def completed(self, site: Site, rule: Packed | None, n_leaves: int, to_beat: float = math.inf) -> Plan | None:
        """The best of at most `n_leaves` that greedy growth finds below a rule, if its loss is below `to_beat`."""
        is_stump = rule is None and n_leaves == 2
        settings = self.settings.changed(max_depth=site.start.depth + 1, max_branches=2) if is_stump else None
        tree, grower = self.open(site, settings)
        leaves = [tree.root_leaf] if rule is None else grower.impose(tree.root_leaf, *rule, 0)
        if rule is not None and not all(leaf.is_admissible for leaf in leaves):
            return None
        if is_stump or self.most_leaves(site, 2 * n_leaves + 1) <= 2 * n_leaves:  # the depth is limit enough
            while leaves:
                leaves += grower.grow(leaves.pop(), math.inf)
        else:
            grow_leaves(tree, leaves, math.ceil(OVERGROWTH * n_leaves), self._alone)
        return self.best_subtree(flatten(tree), n_leaves, to_beat)

    def greedy_by_size(self, site: Site, n_leaves: int) -> list[Plan]:
        """The best greedy plan of each size, up to `n_leaves`."""
        tree, _ = self.open(site)
        grow_leaves(tree, [tree.root_leaf], math.ceil(OVERGROWTH * n_leaves), self._alone)
        losses = self.losses(grown := flatten(tree))
        knapsack = Knapsack(grown.links, losses, losses, n_leaves)
        return [plan_of(grown, losses, knapsack.splits(place)) for place in range(len(knapsack.leaves))]

    def best_subtree(self, grown: Grown, n_leaves: int, to_beat: float = math.inf) -> Plan | None:
        """The smallest with the least loss."""
        losses = self.losses(grown)
        cannot_rise = self.recipe.aim.measure is None or self.counts_errors  # by a split, so pruning cannot help
        if cannot_rise and not (losses[grown.links["n_children"] == 0] - self.price).sum() < to_beat:
            return None
        knapsack = Knapsack(grown.links, losses, losses, n_leaves)
        totals = knapsack.totals(losses)
        place = int(np.argmax(totals <= totals.min() + TIE * abs(totals.min())))
        return plan_of(grown, losses, knapsack.splits(place)) if totals[place] < to_beat else None

    def tried(self, site: Site, plan: Plan) -> Plan | None:
        """A plan with the figures that these rows give it, or None if the limits do not allow it."""
        tree, grower = self.open(site)
        waiting = [(tree.root_leaf, plan)]
        for leaf, node in waiting:
            if node.rule is not None:
                if leaf.n_rows < self.settings.limits["split_size"]:
                    return None
                children = grower.impose(leaf, *node.rule, 0)
                if not all(child.is_admissible for child in children):
                    return None
                waiting += zip(children, node.children, strict=True)
        grown = flatten(tree)
        return plan_of(grown, self.losses(grown), grown.links["n_children"])

    def branches(self, rule: Packed, rows: NDArray[np.int64]) -> NDArray[np.int8]:
        return branches_of_rows(self._columns, *rule, rows)

    def children(self, site: Site, plan: Plan, branches: NDArray[np.int8] | None = None) -> list[Site]:
        """`branches` are those of the site's rows, if they are known."""
        assert plan.rule is not None
        branches = self.branches(plan.rule, site.rows) if branches is None else branches
        return [
            Site(site.rows[branches == branch], Start(site.start.depth + 1, 0.0, *child.bounds))
            for branch, child in enumerate(plan.children)
        ]

    def best_rules(self, site: Site, n_rules: int, **limits: Unpack[Limits]) -> list[Packed]:
        """The best of each input, for the best few inputs."""
        n_competitors = min(n_rules, len(self.recipe.inputs)) - 1
        settings = self.settings.changed(max_competitors=n_competitors, max_depth=UNLIMITED).changed(**limits)
        return _found(*self.open(site, settings))

    def imitations(
        self,
        rows: NDArray[np.int64],
        branches: NDArray[np.integer] | NDArray[np.bool_],
        weights: Floats | None = None,
        only: int | None = None,
    ) -> list[Packed]:
        """The rule that best sends rows to given branches: with weights, any that does; without, one on one input."""
        n_rows, n_branches = self.training.table.n_rows, max(int(branches.max()) + 1, 2)
        labels, all_weights = np.zeros(n_rows, np.int32), None if weights is None else np.zeros(n_rows)
        labels[rows] = branches
        if all_weights is not None:
            all_weights[rows] = weights
        kernel = Kernel["GINI" if weights is None else "AGREEMENT"]
        settings = self.unrestricted()._replace(class_weights=np.ones(n_branches + MAX_BRANCHES))
        settings = settings.changed(
            kernel=kernel, last_kernel=kernel, n_classes=n_branches, ordinal=False, weighted=weights is not None,
            max_branches=n_branches, max_depth=UNLIMITED, n_outputs=1, quantile=0,
        )  # fmt: skip
        if only is not None:
            settings = settings.searching(np.arange(len(self.recipe.inputs)) == only)
            settings.by_input[POLICY] = 0  # the missing values already have their branch
        store = LocalStore(self.training.codes(self.workers), labels, n_branches, all_weights, rows)
        store.share_among(self.workers)
        tree = GrowingTree(store, settings, ROOT)
        return _found(tree, Grower(tree))

    def unrestricted(self) -> Settings:
        """Without limits on sizes, and without constraints."""
        settings = self.settings.changed(**UNRESTRICTED)._replace(by_input=self.settings.by_input.copy())
        settings.by_input[DIRECTION] = 0
        return settings


def _found(tree: GrowingTree, grower: Grower) -> list[Packed]:
    if not grower.search(tree.root_leaf):
        return []
    rules, entries = tree.root_leaf.rules
    return [one_rule(rules, entries, position) for position in range(len(rules))]
