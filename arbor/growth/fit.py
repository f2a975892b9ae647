"""Growing a tree and selecting its subtree: the whole of a fit, wherever the rows are."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.criteria import CRITERIA
from ..base.notes import KEEP_EVERY_SPLIT
from ..base.parallel import Workers
from ..base.schema import Floats, Target
from ..measures import Measure, selection_measure
from ..model.choice import Pruning
from ..model.nodes import CLASSES, ROWS, SSE, WEIGHT
from ..pruning.held_out import HeldOut, held_out
from ..pruning.shrinkage import STRENGTHS, shrunk
from ..pruning.trials import cross_validated, validated
from ..tree import Tree
from .folds import LocalRows
from .optimize.aims import aim_of
from .options import UNLIMITED, Options, SelectionOptions, check_selection
from .recipe import Recipe
from .recording import record_of
from .scouting import best_recipe, can_vary
from .settings import has_safeguards
from .training import Training
from .tree_cache import Rows, TreeCache

# Under cv="auto": held-out rows that are enough to compare leaf sizes, and enough for one fold to stand for all five.
SCOUTING_ROWS, HOLDOUT_ROWS = 10_000, 100_000
# Rows look like totals of cases if they are fewer than this, and their mean weight is at least this.
AGGREGATED_ROWS, AGGREGATED_WEIGHT = 1000, 2

#: Called with the number of trees grown so far and the number known to be needed, possibly from another thread.
Progress = Callable[[float, int], None]


def validation_data(training: Training, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> HeldOut:
    """Check validation data before anything is grown."""
    if X is None or y is None:
        raise ValueError("validation data needs both X_val and y_val")
    try:
        return held_out(
            X, y, sample_weight, exposure, training.target, training.options.criterion, training.table.inputs
        )
    except (TypeError, ValueError) as error:
        raise type(error)("in the validation data, " + str(error)) from None


def fit_tree(
    training: Training,
    options: SelectionOptions,
    workers: Workers,
    *,
    validation: HeldOut | None = None,
    groups: Any = None,
    progress: Progress | None = None,
) -> Tree:
    """Grow a tree on a table in memory, and select its subtree."""
    rows = LocalRows(training, workers, options.cv, groups, validation)
    tree = grow_and_select(rows, options, progress)
    return tree.replace(record=record_of(training, options))


_COUNTS_NOTE = (
    "Leaf sizes and folds count rows, not weights: if a row stands for many cases, repeat it that often, "
    f"or {KEEP_EVERY_SPLIT}"
)


def grow_and_select(rows: Rows, options: SelectionOptions, progress: Progress | None = None) -> Tree:
    check_selection(options)
    recipe, by_size = rows.recipe, not isinstance(options.subtree, str)
    chooses = options.subtree == "best" and options.ccp_alpha is None and options.cp is None
    # A fit of a given size tunes as one of the best size does, so that it equals that fit's subtree of this size.
    tunes = (has_safeguards(recipe.options) or options.optimize) and options.subtree != "largest"
    measure = _measure(options.measure, recipe)
    method = "best_of_size" if by_size and not tunes else options.sequence
    if not isinstance(options.shrinkage, str):
        strengths: tuple[float, ...] = (float(options.shrinkage),)
    else:
        shrinks = tunes and method == "cost_complexity" and not CRITERIA[recipe.options.criterion].pinball
        strengths = STRENGTHS if shrinks else (0.0,)
    pruning = Pruning(method, measure, options.selection, shrinkage=strengths[0])
    cache = TreeCache(rows, pruning, strengths, progress or (lambda done, total: None))
    if options.optimize:
        recipe = replace(recipe, aim=aim_of(recipe, options, measure, cache.report_part))
        if by_size:  # the best large tree need not hold a good small one
            recipe = recipe.varied(max_leaf_nodes=min(int(options.subtree), recipe.options.max_leaf_nodes or UNLIMITED))
    if rows.has_validation:
        tree, pruning = _by_validation(cache, recipe, tunes)
    elif folds := rows.make_folds() if chooses or tunes else []:
        tree, pruning = _by_folds(cache, recipe, folds, tunes, isinstance(options.cv, str))
    else:
        (tree,) = cache.trees(recipe, [None])
    pruning = replace(pruning, reached_limit=reaches_a_limit(tree, recipe.options))
    tree = subtree_for(shrunk(tree, pruning.shrinkage).replace(pruning=pruning), options)
    return tree.replace(note=f"{tree.note}. {_COUNTS_NOTE}") if tree.note and _seems_aggregated(tree) else tree


def _measure(given: Measure | str, recipe: Recipe) -> Measure:
    decisions, options = recipe.weighting.decisions, recipe.options
    return selection_measure(given, recipe.target, options.criterion, decisions, options.costs_in_search)


def _by_validation(cache: TreeCache, recipe: Recipe, tunes: bool) -> tuple[Tree, Pruning]:
    if tunes and can_vary(recipe):
        recipe = best_recipe(recipe, lambda tried: cache.trials(tried, [None]))
    (tree,), (trial,) = cache.trees(recipe, [None]), cache.trials(recipe, [None])
    pruning = replace(cache.pruning, validation=trial.held_out, shrinkage=cache.strengths[0])
    return tree, validated(trial, pruning) if len(cache.strengths) > 1 else pruning


def _by_folds(
    cache: TreeCache, recipe: Recipe, folds: list[int], tunes: bool, may_skip_folds: bool
) -> tuple[Tree, Pruning]:
    scouted = folds
    if may_skip_folds and recipe.sizes.n_rows >= len(folds) * SCOUTING_ROWS:
        evidence = _telling_rows(cache.trials(recipe, folds[:1])[0].held_out[0], recipe.target)
        scouted = folds[: math.ceil(SCOUTING_ROWS / max(evidence, 1))]
        folds = folds[:1] if evidence >= HOLDOUT_ROWS else folds
    if tunes and can_vary(recipe):
        recipe = best_recipe(recipe, lambda tried: cache.trials(tried, scouted))
    tree = cache.trees(recipe, [None, *folds])[0]
    return tree, cross_validated(tree, cache.pruning, cache.trials(recipe, folds))


def _telling_rows(summary: Floats, target: Target) -> float:
    """The rows of a summary, or fewer if they are nearly all of one class: as many as a balanced table would need."""
    if not target.classes or target.outputs:
        return float(summary[ROWS])
    minority = 1 - summary[CLASSES:].max() / summary[WEIGHT]  # a half, where two classes are balanced
    return float(summary[ROWS] * min(2 * minority, 1))


def reaches_a_limit(tree: Tree, options: Options) -> bool:
    return tree.n_nodes > 1 and bool(tree.depth == options.max_depth or tree.n_leaves == options.max_leaf_nodes)


def _seems_aggregated(tree: Tree) -> bool:
    """Whether the rows are few, differ in their target, and have weights that could be counts of cases."""
    root = tree.nodes.summaries[0]
    varies = np.count_nonzero(root[CLASSES:]) > 1 if tree.target.classes else root[SSE] > 0
    are_counts = root[WEIGHT] >= AGGREGATED_WEIGHT * root[ROWS] and root[WEIGHT] % 1 == 0
    return bool(varies and are_counts and root[ROWS] < AGGREGATED_ROWS and not CRITERIA[tree.criterion].takes_exposure)


def subtree_for(tree: Tree, options: SelectionOptions) -> Tree:
    """The subtree that ccp_alpha, cp or subtree asks for."""
    if options.ccp_alpha is not None:
        return tree.sequence.at_alpha(options.ccp_alpha)
    if options.cp is not None:
        return tree.sequence.at_cp(options.cp)
    return tree.full if options.subtree == "largest" else tree.subtree(options.subtree)
