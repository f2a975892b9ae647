"""Which nodes a picture shows, and where: the root at the left, and subtrees packed as closely as they can be."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.checks import check_option, whole
from ..model.model import Model
from ..model.nodes import ROWS
from ..model.views import Node

GAP = 12  # the least space between two cards, one above the other


class Excerpt(NamedTuple):
    """Part of a tree. Positions are those of `tree`, in which the folded nodes are leaves and none has an action."""

    tree: Model
    root: int
    #: The number of leaves behind each folded node.
    hidden: dict[int, int]


def excerpt(tree: Model, max_leaves: int | None = None, max_depth: int | None = None, node: int = 0) -> Excerpt:
    """Unfold the branch below `node`, the splits with the most rows first, as far as the limits allow."""
    check_option("max_leaves", max_leaves, whole(1, optional=True))
    check_option("max_depth", max_depth, whole(0, optional=True))
    top, links = Node(tree, tree.position_of(node)), tree.nodes.links
    first_child, n_children, depth = (links[name].tolist() for name in ("first_child", "n_children", "depth"))
    rows = tree.nodes.summaries[:, ROWS].tolist()
    is_open = np.zeros(tree.n_nodes, bool)
    ancestor = top.parent
    while ancestor is not None:
        is_open[ancestor.position], ancestor = True, ancestor.parent
    heap, room = [(0.0, top.position)], (max_leaves or tree.n_nodes) - 1
    while heap:
        _, position = heapq.heappop(heap)
        if 0 < n_children[position] <= room + 1 and depth[position] - depth[top.position] != max_depth:
            is_open[position], room = True, room + 1 - n_children[position]
            for child in range(first_child[position], first_child[position] + n_children[position]):
                heapq.heappush(heap, (-rows[child], child))
    leaves = [1] * tree.n_nodes
    for position in reversed(np.flatnonzero(links["n_children"]).tolist()):
        leaves[position] = sum(leaves[first_child[position] : first_child[position] + n_children[position]])
    kept = np.flatnonzero(~tree.nodes.below(~is_open)).tolist()
    hidden = {new: leaves[old] for new, old in enumerate(kept) if n_children[old] and not is_open[old]}
    return Excerpt(tree.assign(None).pruned(~is_open), kept.index(top.position), hidden)


@dataclass(slots=True)
class _Outline:
    """The top and bottom of a subtree at each depth, deepest first. Adding `shift` gives the true values."""

    spans: list[tuple[float, float]]
    shift: float = 0.0

    def add_below(self, lower: "_Outline") -> float:
        """Take in a sibling, and return how far down it had to move. Costs only the shallower one's depth."""
        pairs = list(zip(reversed(self.spans), reversed(lower.spans), strict=False))
        move = max(above[1] - below[0] for above, below in pairs) + self.shift - lower.shift + GAP
        upper_shift, lower_shift = self.shift, lower.shift + move
        if len(lower.spans) > len(self.spans):
            self.spans, self.shift = lower.spans, lower_shift
        self.spans[-len(pairs) :] = [
            (above[0] + upper_shift - self.shift, below[1] + lower_shift - self.shift) for above, below in pairs[::-1]
        ]
        return move


def centres(children: Sequence[Sequence[int]], heights: Sequence[float]) -> list[float]:
    """The vertical centre of each card, with the highest edge at 0. Node 0 is the root, and parents come first."""
    offsets = [0.0] * len(heights)  # from the parent's centre
    outlines: dict[int, _Outline] = {}
    for node in reversed(range(len(heights))):
        outline = _Outline([])
        if below := children[node]:
            outline = outlines.pop(below[0])
            moves = [0.0, *[outline.add_below(outlines.pop(child)) for child in below[1:]]]
            outline.shift -= moves[-1] / 2
            for child, move in zip(below, moves, strict=True):
                offsets[child] = move - moves[-1] / 2
        outline.spans.append((-heights[node] / 2 - outline.shift, heights[node] / 2 - outline.shift))
        outlines[node] = outline
    offsets[0] = -min(top for top, _ in outlines[0].spans) - outlines[0].shift
    for node, below in enumerate(children):
        for child in below:
            offsets[child] += offsets[node]
    return offsets
