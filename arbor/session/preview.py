"""The children that a rule would give a node, counted without making them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.multiway.group_table import GroupTable
from .._engine.search.tally import group_quantiles
from ..base.schema import Floats
from ..growth.replay import Replay
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT, Nodes
from ..model.packing import NodeRecord, pack_nodes, pack_rules
from ..model.prediction import Predictor
from ..model.printing import MAX_LEVELS_SHOWN
from ..model.rule import Rule, branch_conditions
from ..model.summaries import summarise
from ..pruning.held_out import HeldOut
from ..tree import Tree
from .looks import Branch, Observed, Preview, observed

#: Validation rows, the positions of those that reach a node, and the fraction of each that does unless all are whole.
Reaching = tuple[HeldOut, NDArray[Any], Floats | None]


def preview(
    replay: Replay,
    position: int,
    tree: Tree,
    rule: Rule,
    surrogates: Sequence[Rule],
    validation: Reaching | None = None,
) -> Preview:
    packed = pack_rules(replay.inputs, [rule, *surrogates])
    summaries = replay.try_rule(position, *packed)
    # A rule's own gain can leave out the rows that are placed after the search, and validation rows never do.
    if replay.settings.limits["quantile"]:
        gain, summaries[:, MEAN] = replay.grower.try_loss(replay.leaves[position], *packed)
    else:
        gain = _gain(replay, summaries) or 0.0
    held_out: Sequence[Observed | None] = [None] * rule.n_branches
    validation_gain = None
    if validation is not None:
        stump = _stump(tree, position, rule, surrogates, summaries)
        held_summaries, validation_gain = _validated(replay, tree, stump, validation)
        held_out = observed(tree, held_summaries)
    worded = replace(rule, described=next(own for own in tree.inputs if own.name == rule.input))
    conditions = branch_conditions(worded, has_surrogates=bool(surrogates), refuse_unseen=tree.refuse_unseen)
    texts = [condition.text(MAX_LEVELS_SHOWN) for condition in conditions]
    return Preview(rule, tuple(map(Branch, texts, observed(tree, summaries), held_out)), gain, validation_gain)


def _stump(tree: Tree, position: int, rule: Rule, surrogates: Sequence[Rule], summaries: Floats) -> Nodes:
    """The node and its children as a tree, which routes rows as the whole tree will."""
    children = [NodeRecord(b, summary, ()) for b, summary in enumerate(summaries.tolist(), 1)]
    root = NodeRecord(0, summaries.sum(axis=0).tolist(), (), rule, [child.id for child in children], surrogates)
    stump = pack_nodes(tree.inputs, [root, *children])
    stump.ids[0] = tree.nodes.ids[position]  # for the refusal of a new level
    return stump


def _validated(replay: Replay, tree: Tree, stump: Nodes, validation: Reaching) -> tuple[Floats, float | None]:
    """The summary of each branch's validation rows, and their gain."""
    (X, y, weights), rows, fractions = validation
    n_branches, limits = len(stump.ids) - 1, replay.settings.limits
    chosen = None if len(rows) == len(y) and fractions is None else rows  # all rows need no picking out
    by_node = np.arange(-1, n_branches, dtype=np.int32)
    branches = Predictor(tree.inputs, stump, tree.refuse_unseen).look_up(X, chosen, tree.n_jobs, by_node)
    if chosen is not None:
        y, weights = y[chosen], None if weights is None else weights[chosen]
    if (shared := branches < 0).any():  # these stopped at the root, and go down every branch
        places = np.concatenate([np.flatnonzero(~shared), np.tile(np.flatnonzero(shared), n_branches)])
        copies = np.repeat(by_node[1:], np.count_nonzero(shared))
        branches = np.concatenate([branches[~shared], copies])
        shares = np.concatenate([np.ones(len(places) - len(copies)), stump.shares()[1:][copies]])
        y, weights = y[places], None if weights is None else weights[places]
        fractions = shares if fractions is None else shares * fractions[places]
    if fractions is not None:
        counted = fractions if weights is None else fractions * (weights > 0)
        weights = fractions if weights is None else fractions * weights
    summaries = summarise(branches, n_branches, y, weights, limits["n_classes"])
    if fractions is not None:
        summaries[:, ROWS] = np.bincount(branches, counted, n_branches)
    if not summaries[:, WEIGHT].any():
        return summaries, None
    if not limits["quantile"]:
        return summaries, _gain(replay, summaries)
    weights = np.ones(len(y)) if weights is None else weights
    kept = weights > 0
    branches, y, weights = branches[kept], y[kept], weights[kept]
    losses, summaries[:, MEAN] = group_quantiles(branches, n_branches, y, weights, limits["quantile"]).T
    [[whole, _]] = group_quantiles(np.zeros_like(branches), 1, y, weights, limits["quantile"])
    return summaries, float(limits["pinball_factor"] * max(whole - losses.sum(), 0) / weights.sum())


def _gain(replay: Replay, summaries: Floats) -> float | None:
    if (searched := replay.training.weighting.search) is not None:  # a class of weight 0 does not count
        summaries = summaries.copy()
        summaries[:, CLASSES:] *= searched > 0
        summaries[:, WEIGHT] = summaries[:, CLASSES:].sum(axis=1)
    groups = summaries[summaries[:, WEIGHT] > 0]
    return GroupTable(groups, replay.settings).gain() if len(groups) else None
