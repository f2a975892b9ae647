"""Actual against expected, for trees of rates and amounts."""

import numpy as np

from ..base.figures import Figures, ratio
from ..base.schema import Floats
from ..model.model import Model
from ..model.nodes import MEAN, WEIGHT
from .kinds import kind_of


def actual_and_expected(tree: Model, summaries: Floats) -> Figures:
    """By position: the weight and the target's total, in the tree's own nouns, and what its leaves expect."""
    kind, weights = kind_of(tree), summaries[:, WEIGHT]
    expected = np.where(tree.nodes.is_leaf, weights * tree.nodes.values[:, 0], 0)
    depths, parents = tree.nodes.links["depth"], tree.nodes.links["parent"]
    for depth in range(tree.depth, 0, -1):
        level = slice(*depths.searchsorted([depth, depth + 1]))
        np.add.at(expected, parents[level], expected[level].copy())
    actual = weights * summaries[:, MEAN]
    return Figures(
        {kind.weight: weights, kind.total: actual}, expected=expected, actual_to_expected=ratio(actual, expected)
    )
