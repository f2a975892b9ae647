"""The slow twin of the search under a caller's own score: every two-way split, scored in NumPy."""

import brute_force
import numpy as np
import pytest


def figures(channels, weights, rows):
    rows = rows & (weights > 0)
    return np.array([rows.sum(), weights[rows].sum(), *(weights[rows] @ channels[rows])])


def gain_of(score, channels, weights, rows, left):
    """For a unit of weight, as Rule.gain is. It is -inf unless the node and both branches are admissible."""
    node, *branches = (figures(channels, weights, rows & side) for side in (True, left, ~left))
    scores = [score(part) for part in (node, *branches)]
    return (scores[1] + scores[2] - scores[0]) / node[1] if np.isfinite(scores).all() else -np.inf


def best_gain(score, channels, weights, x, *, nominal=False, special_codes=(), leaf_size=1):
    x, channels, weights = x[weights > 0], channels[weights > 0], weights[weights > 0]
    groups, n_ordered, n_free = brute_force.groups_of(x, nominal, special_codes)
    lefts = (branches[groups] == 0 for branches in brute_force.partitions(n_ordered, n_free, 2))
    rows, large = np.ones(len(x), bool), (left for left in lefts if leaf_size <= left.sum() <= len(x) - leaf_size)
    return max([0, *(gain_of(score, channels, weights, rows, left) for left in large)])


def assert_every_split_is_best(tree, X, score, channels, weights, columns, max_depth):
    """`columns` has, for each input, its values as floats and the keywords of best_gain."""
    masks = [mask for _, mask in brute_force.rows_by_node(tree, X)]
    for position, (rows, link) in enumerate(zip(masks, tree.nodes.links, strict=True)):
        if link["depth"] < max_depth:
            best = max(best_gain(score, channels, weights * rows, x, **how) for x, how in columns)
            if link["n_children"] == 0:
                assert best == pytest.approx(0, abs=1e-10)
                continue
            assert tree.nodes.rules["gain"][link["first_rule"]] == pytest.approx(best, rel=1e-8, abs=1e-10), position
            attained = gain_of(score, channels, weights, rows, masks[link["first_child"]])
            assert attained == pytest.approx(best, rel=1e-8, abs=1e-10)
