"""Sequences of subtrees take memory in proportion to the tree."""

import tracemalloc

import numpy as np
import pytest

import arbor
from arbor.model.nodes import leaves_under
from arbor.pruning.subtree_paths import BestOfSize, CostComplexity, risks


def least_losses(links, losses, position=0):
    """By number of leaves."""
    first, count = links[["first_child", "n_children"]][position]
    packed = {0: 0.0}
    for child in range(first, first + count):
        own, before, packed = least_losses(links, losses, child), packed, {}
        for size, loss in [(a + b, before[a] + own[b]) for a in before for b in own]:
            packed[size] = min(loss, packed.get(size, np.inf))
    return (packed if count else {}) | {1: losses[position]}


@pytest.mark.parametrize("max_leaves", [None, 40])
@pytest.mark.parametrize("max_branches", [2, 4])
def test_each_subtree_is_the_best_of_its_size_and_has_the_figures_of_its_leaves(max_branches, max_leaves):
    rng = np.random.default_rng(0)
    options = {"criterion": "squared_error", "min_samples_leaf": 1, "subtree": "largest", "max_depth": None}
    tree = (
        arbor.TreeRegressor(max_branches=max_branches, **options).fit(rng.random((300, 2)), rng.normal(size=300)).tree_
    )
    links, losses, figures = (
        tree.nodes.links,
        risks(tree) * rng.uniform(0.5, 1, tree.n_nodes),
        rng.normal(size=tree.n_nodes),
    )
    by_size, least = BestOfSize(tree, losses, max_leaves), least_losses(links, losses)
    assert by_size.leaves.tolist() == sorted(size for size in least if size <= (max_leaves or size))
    assert by_size.totals(losses) == pytest.approx([least[size] for size in by_size.leaves], abs=1e-9)
    for path in (by_size, CostComplexity(tree)):
        leaves = [leaves_under(path.splits(place), links["parent"]) for place in range(len(path.leaves))]
        assert list(map(len, leaves)) == path.leaves.tolist()
        assert path.totals(figures) == pytest.approx([figures[own].sum() for own in leaves])
        assert path.largest(figures).tolist() == [figures[own].max() for own in leaves]


def test_a_chain_takes_no_memory_for_each_pair_of_a_node_and_a_size():
    rows = np.arange(2000)
    tree = (
        arbor.TreeClassifier(criterion="gini", min_samples_leaf=1, subtree="largest").fit(rows[:, None], rows % 2).tree_
    )
    assert tree.depth > 1900
    tracemalloc.start()
    try:
        assert tree.subtree(1000).n_leaves == 1000
        assert tracemalloc.get_traced_memory()[1] < 500 * tree.n_nodes
    finally:
        tracemalloc.stop()
