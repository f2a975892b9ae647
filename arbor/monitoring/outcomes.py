"""What happened in each node against what the tree expected, and the leaves that have changed places."""

import numpy as np

from ..base.criteria import CRITERIA
from ..base.figures import Figures, ratio
from ..base.schema import Floats
from ..base.text import label_text
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT, reweighted
from ..pruning.held_out import kish_rows
from ..pruning.intervals import node_intervals, share_intervals
from ..pruning.kinds import kind_of
from .tally import ABOVE, BELOW

COLUMNS = ("known", "expected", "actual", "low", "high")


def subject(tree: Model) -> str:
    """What the outcomes are figures of."""
    if CRITERIA[tree.criterion].pinball:
        return f"share of {tree.target.name} below the estimate"
    if tree.event is not None:
        return f"rate of {tree.target.name} = {label_text(tree.event)}"
    return f"{kind_of(tree).value} of {tree.target.name}"


def outcomes(tree: Model, summaries: Floats, squares: Floats | None, priors: bool) -> Figures:
    """By position, for the leaves and the root. The root expects the mean of the leaves' estimates for these rows."""
    weights, rows = summaries[:, WEIGHT], summaries[:, ROWS] if squares is None else kish_rows(summaries, squares)
    if pinball := CRITERIA[tree.criterion].pinball:
        # Rows that equal the estimate may count on either side of it.
        level, lows = tree.quantile or pinball.level, share_intervals(summaries, rows)[0]
        below, above = (ratio(summaries[:, CLASSES + side], weights) for side in (BELOW, ABOVE))
        expected, actual = np.full(len(weights), level), np.minimum(np.maximum(level, below), 1 - above)
        low, high = lows[:, BELOW], 1 - lows[:, ABOVE]
    else:
        k, values = tree.target.classes.index(tree.event) if tree.target.classes else 0, tree.nodes.values
        if tree.class_weights is not None and not priors:
            values = reweighted(values, np.nan_to_num(ratio(1, np.array(tree.class_weights))))
        expected, (lows, highs) = values[:, k].copy(), node_intervals(tree, summaries, effective_rows=rows)
        expected[0] = ratio((expected * weights)[tree.nodes.is_leaf].sum(), weights[0])
        mean = ratio(summaries[:, CLASSES + k], weights) if tree.target.classes else summaries[:, MEAN]
        actual, low, high = np.where(weights > 0, mean, np.nan), lows[:, k], highs[:, k]
    return Figures(zip(COLUMNS, (summaries[:, ROWS], expected, actual, low, high), strict=True))


def reversals(leaves: Figures) -> Figures:
    """Each leaf whose interval lies wholly above that of one that was expected to be higher, with the lowest such."""
    expected, high = leaves["expected"], np.nan_to_num(leaves["high"], nan=np.inf, posinf=np.inf)
    order = np.argsort(-expected, kind="stable")
    # For each start of that order, the place of its lowest upper limit.
    is_lowest = high[order] == np.minimum.accumulate(high[order])
    lowest = order[np.maximum.accumulate(np.where(is_lowest, np.arange(len(order)), 0))]
    n_higher = np.searchsorted(-expected[order], -expected)
    other = lowest[n_higher - 1]
    own = np.flatnonzero((n_higher > 0) & (leaves["low"] > high[other]))
    names = ("node", "expected", "actual")
    table = Figures({name: leaves[name][own] for name in names})
    table.update({f"overtaken_{name}": leaves[name][other[own]] for name in names})
    return table
