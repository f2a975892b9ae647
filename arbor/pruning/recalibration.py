"""The same rules, with the figures and the estimates of new rows."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Check, check_option, is_number
from ..base.criteria import CRITERIA
from ..base.outputs import refuse_several
from ..base.quoting import quoted
from ..base.schema import Floats
from ..base.text import count_text
from ..model.choice import Pruning
from ..model.constraints import recorded_constraints
from ..model.model import AnyModel, Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT, reweighted
from ..model.record import with_step
from ..model.splicing import descent
from ..model.views import Node
from .assessment import reweights
from .held_out import HeldOut
from .shrinkage import shrunk_values

_STRENGTH = Check(lambda value: is_number(value) and 0 <= value < np.inf, "a number of rows, 0 or more")
# In pooling, what a leaf without new rows weighs beside the root: next to nothing, so that it follows the others.
_EMPTY_SHARE = 1e-12


def recalibrated(tree: AnyModel, data: HeldOut, shrinkage: float, priors: bool) -> AnyModel:
    """The pruned nodes and the held-out figures go, since they belong to the old estimates."""
    refuse_several(tree.target, "recalibration")
    check_option("shrinkage", shrinkage, _STRENGTH)
    old, summaries = tree.nodes, _as_in_growth(tree, data)
    has_rows = summaries[:, WEIGHT] > 0
    if not has_rows[0]:
        raise ValueError("there are no rows with a weight to recalibrate on")
    if not tree.target.classes:  # as in growth, a node without rows shows its estimate as its mean
        summaries[~has_rows, MEAN] = old.values[~has_rows, 0]
    multipliers = _multipliers(tree, summaries[0]) if reweights(tree, priors) else None
    values, weights = old.values.copy(), summaries[:, WEIGHT]
    if tree.target.classes:
        counts = summaries[:, CLASSES:] * (1 if multipliers is None else multipliers)
        has_rows = (weights := counts.sum(axis=1)) > 0
        values[has_rows] = reweighted(counts[has_rows], 1)
    elif CRITERIA[tree.criterion].pinball:
        for position, quantile in _quantiles(tree, data):
            values[position] = quantile
    else:
        values[has_rows, 0] = summaries[has_rows, MEAN]

    pruning = tree.pruning or Pruning()
    locked = tuple(id for id in pruning.locked if id in old.ids[old.is_split])
    pruning = replace(pruning, validation=None, cross_validation=None, shrinkage=float(shrinkage), locked=locked)
    settings = f", shrinkage={float(shrinkage)!r}" * bool(shrinkage) + ", priors=False" * (not priors)
    step = f"tree.recalibrate(X, y{settings})  # {count_text(round(summaries[0, ROWS]), 'row')}"
    new = tree.replace(
        nodes=replace(old, summaries=summaries, values=values),
        full_nodes=None,
        pruning=pruning,
        note=None,
        class_weights=multipliers,
        record=with_step(tree.record, step),
    )
    values = np.where(has_rows[:, None], shrunk_values(new, shrinkage), values)
    _warn(old.ids[old.is_leaf & ~has_rows], "have no new rows, so they keep their old estimates")
    pooled = _keep_monotonic(new, values, np.maximum(weights, _EMPTY_SHARE * weights[0]))
    _warn(old.ids[pooled], "would break a monotonic constraint, so their estimates are pooled")
    new = new.replace(nodes=replace(new.nodes, values=values))
    if CRITERIA[tree.criterion].pinball:  # its losses are about the estimates
        new = new.replace(nodes=replace(new.nodes, summaries=_as_in_growth(new, data)))
    return new


def _as_in_growth(tree: Model, data: HeldOut) -> Floats:
    """The summaries that growth would give these rules on these rows."""
    nodes, width = tree.nodes, tree.nodes.summaries.shape[1]
    if not nodes.distributes:
        return data.summaries(tree)[:, :width].copy()
    weights, standing_in = np.ones(len(data.y)) if data.weights is None else data.weights, nodes.summaries.copy()
    standing_in[:, WEIGHT] = _new_shares(tree, data.X, weights)
    tree = tree.replace(nodes=replace(nodes, summaries=standing_in))
    summaries = data.summaries(tree)[:, :width].copy()
    summaries[:, ROWS] = tree.predictor.sizes(data.X, None, tree.n_jobs, weights, tree.nodes.row_shares())[:, ROWS]
    return summaries


def _new_shares(tree: Model, X: Any, weights: Floats) -> Floats:
    """Each branch's share of the rows that its parent does not distribute. Those depend on the shares above."""
    nodes, shares = tree.nodes, tree.nodes.shares()
    for depth in range(1, tree.depth + 1):
        is_level = nodes.links["depth"] == depth
        top, level = tree.replace(nodes=nodes.pruned(is_level), full_nodes=None, actions=None), np.flatnonzero(is_level)
        withheld = np.append(shares[: level[0]], np.zeros(len(level)))
        placed = top.predictor.sizes(X, None, tree.n_jobs, weights, withheld)[level, WEIGHT]
        parents = nodes.links["parent"][level]
        totals = np.bincount(parents, placed)[parents]
        shares[level] = np.divide(placed, totals, out=shares[level], where=totals > 0)
    return shares


def _warn(ids: NDArray[np.int64], what: str) -> None:
    if len(ids):
        warnings.warn(f"the leaves {quoted(sorted(ids.tolist()), 200)} {what}", stacklevel=4)


def _multipliers(tree: Model, root: Floats) -> Floats:
    """Class weights stay as they are. Priors and "balanced" fix each class's share, whatever the new rows hold."""
    multipliers, options = np.array(tree.class_weights), tree.record.options if tree.record else {}
    if tree.priors_in_search and "priors" not in options and options.get("class_weight") != "balanced":
        return multipliers
    shares, counts = reweighted(tree.nodes.summaries[:1, CLASSES:], multipliers)[0], root[CLASSES:]
    if (lacking := (shares > 0) & (counts == 0)).any():
        label = tree.target.classes[lacking.argmax()]
        raise ValueError(f"no new row has the class {label!r}, so it cannot keep its prior: add some, or drop priors")
    return np.divide(shares * root[WEIGHT], counts, out=multipliers, where=shares > 0)


def _quantiles(tree: Model, data: HeldOut) -> Iterator[tuple[int, float]]:
    """That of each node with rows. Where a whole range of values would do, it is the middle of the range."""
    pinball = CRITERIA[tree.criterion].pinball
    assert pinball is not None
    level, weights = tree.quantile or pinball.level, np.ones(len(data.y)) if data.weights is None else data.weights
    rows, positions = np.flatnonzero(weights > 0), tree.positions(data.X)
    rows = rows[np.argsort(data.y[rows], kind="stable")]
    for depth in range(tree.depth, -1, -1):
        here = rows[tree.nodes.links["depth"][positions[rows]] == depth]
        here = here[np.argsort(positions[here], kind="stable")]
        for own in filter(len, np.split(here, np.flatnonzero(np.diff(positions[here])) + 1)):
            reached = np.cumsum(weights[own])
            ends = [min(reached.searchsorted(level * reached[-1], side), len(own) - 1) for side in ("left", "right")]
            yield positions[own[0]], float((data.y[own[ends]] / 2).sum())
        positions[here] = tree.nodes.links["parent"][positions[here]]


def _keep_monotonic(tree: Model, values: Floats, weights: Floats) -> NDArray[np.bool_]:
    """Pool the leaves that are out of order, the worst pair of a split first, and say which they were."""
    orders, blocks = list(_ordered_leaves(tree)), np.arange(tree.n_nodes)
    estimates, is_settled = values[:, tree.target.event_position], False
    while not is_settled:
        is_settled = True
        for lower, upper in orders:
            while (
                estimates[high := lower[estimates[lower].argmax()]] > estimates[low := upper[estimates[upper].argmin()]]
            ):
                members = (blocks == blocks[high]) | (blocks == blocks[low])
                values[members] = np.average(values[members], axis=0, weights=weights[members])
                blocks[members], is_settled = blocks[high], False
    return np.bincount(blocks)[blocks] > 1


def _ordered_leaves(tree: Model) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Pairs of sets of leaves, of which no estimate in the first may exceed one in the second. Lower splits first."""
    if not (directions := recorded_constraints(tree)):
        return
    nodes = tree.nodes
    for position in np.flatnonzero(nodes.is_split)[::-1].tolist():
        node = Node(tree, position)
        if (rule := node.rule) is not None and (direction := directions.get(rule.input)):
            below = [descent(nodes, node.children[k].position) for k in rule.branches if isinstance(k, int)]
            leaves = [own[nodes.is_leaf[own]] for own in below][::direction]
            yield from ((lower, upper) for lower, upper in pairwise(leaves) if lower[0] != upper[0])
