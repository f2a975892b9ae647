"""The whole search for one tree: where it starts, how hard it tries, and on which rows."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..._engine.search.flattening import Grown, flatten
from ...base.parallel import Workers
from ...model.nodes import has_logworth
from ...tree import Tree
from ..grow import ROOT, grow
from ..options import UNLIMITED
from ..recipe import Recipe
from ..training import Training
from .depth_two import best_of_two_levels
from .finishing import impose
from .lookahead import Effort, Lookahead
from .plans import Plan, Positions, Site
from .teacher import taught
from .workbench import Workbench

DEFAULT_LEAVES = 16
# For the training loss itself, and for new rows, where trying harder mostly fits noise.
THOROUGH, QUICK = Effort(at_root=48, below=9, n_followed=6), Effort(at_root=18, below=12, n_followed=1)
# A larger table is searched on a sample of this many rows. All rows then judge the result and set its last cuts.
SAMPLE_ROWS = 30_000
# The greedy start is the best part of a tree with this many times the leaves.
GREEDY_OVERGROWTH = 2
# For new rows, a leaf costs this many times a row's mean loss. If leaves were free, patches would hide a poor split.
LEAF_PRICE = 4
# For new rows, an input with more levels than this is used only if a greedy tree has a split on it with this logworth.
MANY_LEVELS, CREDIBLE_LOGWORTH = 10, 2


def leaf_budget(recipe: Recipe) -> int:
    options = recipe.options
    return options.max_leaf_nodes or (DEFAULT_LEAVES if options.max_depth is None else UNLIMITED)


def optimized(training: Training, recipe: Recipe, workers: Workers, rows: Positions | None) -> Tree:
    """The best tree that the search finds, on all rows or on those at some positions."""
    rows = training.weighted_rows() if rows is None else rows
    site, bench = Site(rows, ROOT), Workbench(training, recipe, workers)
    n_leaves = min(bench.most_leaves(site, leaf_budget(recipe)), len(rows))
    settings = recipe.settings.changed(max_competitors=0)
    # Only the whole greedy tree is sure to hold the best greedy subtree. For new rows, a start near it will do.
    settings = settings._replace(max_leaves=None if recipe.aim.fits_training_rows else GREEDY_OVERGROWTH * n_leaves)
    greedy = grow(training.store(workers, rows), settings, workers)
    plan = bench.best_subtree(greedy, n_leaves)
    assert plan is not None
    if recipe.aim.way != "greedy":
        if not recipe.aim.fits_training_rows:
            bench = Workbench(training, recipe, workers, _credible_inputs(recipe, greedy))
            bench.price = LEAF_PRICE * plan.loss / len(rows)
            plan = bench.best_subtree(greedy, n_leaves) or plan
        plan = searched(bench, site, plan, n_leaves)
    tree, grower = bench.open(site)
    impose(bench, grower, tree.root_leaf, site, plan)
    return recipe.tree_of(flatten(tree)._replace(complete=greedy.complete))


def searched(bench: Workbench, site: Site, start: Plan, n_leaves: int) -> Plan:
    """The best plan found for a site. Unless a teacher guides it, it loses no more than `start`."""
    aim = bench.recipe.aim
    effort = THOROUGH if aim.fits_training_rows else QUICK
    if aim.way == "taught":
        student = taught(bench.training, bench.recipe, site.rows, bench.workers)
        own = Workbench(student, replace(student.recipe, aim=aim), bench.workers, bench.searched)
        own.price = bench.price * _root_loss(own, site) / (_root_loss(bench, site) or 1)
        if plan := bench.tried(site, _from_greedy(own, site, n_leaves, effort)):
            return plan
    if len(site.rows) <= SAMPLE_ROWS:
        start = bench.completed(site, None, n_leaves, start.to_beat) or start
        plan = Lookahead(bench, effort).best(site, start, n_leaves, aim.report)
    else:
        plan = bench.tried(site, _on_a_sample(bench, site, n_leaves, effort)) or start
        plan = plan if plan.loss < start.loss else start
    has_two_levels = bench.max_depth == site.start.depth + 2 and bench.settings.limits["max_branches"] == 2
    if aim.fits_training_rows and has_two_levels and n_leaves > 2:
        return best_of_two_levels(bench, site, plan, n_leaves, aim.report)
    return plan


def _root_loss(bench: Workbench, site: Site) -> float:
    return float(bench.losses(flatten(bench.open(site)[0]))[0]) - bench.price


def _from_greedy(bench: Workbench, site: Site, n_leaves: int, effort: Effort) -> Plan:
    start = bench.completed(site, None, n_leaves)
    assert start is not None
    return Lookahead(bench, effort).best(site, start, n_leaves, bench.recipe.aim.report)


def _on_a_sample(bench: Workbench, site: Site, n_leaves: int, effort: Effort) -> Plan:
    limits, share = bench.settings.limits, SAMPLE_ROWS / len(site.rows)
    drawn = np.random.default_rng(limits["seed"]).choice(len(site.rows), SAMPLE_ROWS, replace=False, shuffle=False)
    leaf_size = math.ceil(_floor_in_sample(limits["leaf_size"], share))
    split_size = max(2 * leaf_size, math.ceil(limits["split_size"] * share))
    smaller = bench.changed(leaf_size=leaf_size, split_size=split_size, min_weight=limits["min_weight"] * share)
    smaller = smaller.changed(min_events=_floor_in_sample(limits["min_events"], share))
    return _from_greedy(smaller, site._replace(rows=site.rows[np.sort(drawn)]), n_leaves, effort)


def _floor_in_sample(count: float, share: float) -> float:
    """A branch that only just passes in the sample would often fail on all rows, so leave two standard deviations."""
    return count * share + 2 * math.sqrt(count * share)


def _credible_inputs(recipe: Recipe, greedy: Grown) -> NDArray[np.bool_]:
    """Many levels can be grouped to fit any noise, and a search that goes by gains would take every such offer."""
    credible = np.array([own.kind != "nominal" or len(own.levels) <= MANY_LEVELS for own in recipe.inputs])
    rules = greedy.rules
    credible[rules["input"][~has_logworth(rules) | (rules["worth"] >= CREDIBLE_LOGWORTH)]] = True
    return credible
