"""The figures that the training rows give to splits that were made on other rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..growth.replay import Replay
from ..model.nodes import DEVIANCE, WEIGHT, Nodes
from ..model.splicing import children_of, twins
from ..pruning.shrinkage import shrunk


def recounted(replay: Replay, is_counted: NDArray[np.bool_], shrinkage: float, is_fresh: int | None = None) -> Nodes:
    """The replayed nodes, with new figures in those that are marked.

    A split whose branches get other rows has its gain worked out anew, and loses the competitors that were found on
    the old rows. The rules of the node at `is_fresh` were found on the new ones.
    """
    old, counted = replay.nodes, shrunk(replay.grown(), shrinkage).nodes
    own, other = twins(old, counted)
    own, other = own[is_counted[own]], other[is_counted[own]]
    nodes = replace(old, links=old.links.copy(), rules=old.rules.copy())
    nodes = replace(nodes, summaries=old.summaries.copy(), values=old.values.copy())
    nodes.summaries[own], nodes.values[own] = counted.summaries[other], counted.values[other]
    moved = own[~are_close(old.summaries[own], nodes.summaries[own])]
    for position in set(nodes.links["parent"][moved].tolist()) - {-1, is_fresh}:
        link = nodes.links[position]
        rule, link["n_competitors"] = nodes.rules[link["first_rule"]], 0
        rule["gain"], rule["worth"] = score(replay, nodes, position)
    return nodes.pruned(np.zeros(len(nodes.ids), bool))


def score(replay: Replay, nodes: Nodes, position: int) -> tuple[float, float]:
    """The gain and the worth of a split that a replay has counted."""
    if not replay.settings.limits["quantile"]:
        return replay.score(position, np.array(replay.counted[position]))
    node, branches = nodes.summaries[position], nodes.summaries[children_of(nodes, [position])]
    gain = max(node[DEVIANCE] - branches[:, DEVIANCE].sum(), 0.0) / (node[WEIGHT] or 1)
    return gain, gain


def are_close(old: NDArray[np.float64], new: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which summaries differ by no more than the order of their sums could explain."""
    return np.asarray(np.isclose(old, new, rtol=1e-9, atol=1e-12 * old[:, WEIGHT].max(initial=0)).all(axis=1))
