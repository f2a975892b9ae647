"""Making the nodes of one tree from those of others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .nodes import Nodes, spans

Positions = NDArray[np.int64]


def pooled(first: Nodes, second: Nodes) -> Nodes:
    """Both sets of nodes side by side, each linked only to its own."""
    ids, links, rules, entries, summaries, values = (
        np.concatenate([getattr(first, name), getattr(second, name)], dtype=getattr(first, name).dtype)  # with padding
        for name in ("ids", "links", "rules", "entries", "summaries", "values")
    )
    links["first_child"][len(first.ids) :] += len(first.ids)
    links["first_rule"][len(first.ids) :] += len(first.rules)
    rules["first_entry"][len(first.rules) :] += len(first.entries)
    return Nodes(ids, links, rules, entries, summaries, values)


def children_of(nodes: Nodes, positions: Any) -> Positions:
    """Those of one node after those of another."""
    return spans(nodes.links["first_child"][positions], nodes.links["n_children"][positions])


def descent(nodes: Nodes, position: int = 0) -> Positions:
    """A node and all below it, breadth first."""
    generations = [np.array([position])]
    while len(generations[-1]):
        generations.append(children_of(nodes, generations[-1]))
    return np.concatenate(generations)


def twins(old: Nodes, new: Nodes) -> tuple[Positions, Positions]:
    """The positions in two trees of the nodes that the same branches lead to."""
    pairs = [(np.array([0]), np.array([0]))]
    while len(pairs[-1][0]):
        own, other = pairs[-1]
        both_split = (old.links["n_children"][own] > 0) & (new.links["n_children"][other] > 0)
        pairs.append((children_of(old, own[both_split]), children_of(new, other[both_split])))
    return np.concatenate([own for own, _ in pairs]), np.concatenate([other for _, other in pairs])


def graft(old: Nodes, new: Nodes, first_id: int) -> Nodes:
    """`old`, with what a replay of it grew below its leaves. The new nodes are numbered breadth first."""
    pool, (own, other) = pooled(old, new), twins(old, new)
    grew = old.is_leaf[own]
    pool.links[own[grew]] = pool.links[len(old.ids) + other[grew]]
    order = descent(pool)
    nodes, is_new = pool.taken(order), order >= len(old.ids)
    nodes.ids[is_new] = first_id + np.arange(np.count_nonzero(is_new))
    return nodes


def positions_in(nodes: Nodes, ids: NDArray[np.int64]) -> Positions:
    """Where the nodes with these ids are, or -1."""
    order = nodes.ids.argsort(kind="stable")
    found = order[np.minimum(nodes.ids.searchsorted(ids, sorter=order), len(order) - 1)]
    return np.where(nodes.ids[found] == ids, found, -1)
