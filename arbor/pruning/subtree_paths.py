"""The two ways of lining up the subtrees of a tree: by cost and complexity, and the best of each size."""

import numpy as np
from numpy.typing import NDArray

from .._engine.core.types import TIE
from .._engine.walk.subtrees import Knapsack, collapse_alphas
from ..base.arithmetic import power
from ..base.criteria import impurity_for
from ..base.schema import Floats
from ..model.model import Model
from ..model.nodes import CLASSES, METHODS, ROWS, WEIGHT, has_logworth

LEAST_CREDIBILITY = 1e-3


def risks(tree: Model) -> Floats:
    """Each node's impurity under the tree's criterion, times its share of the training weight."""
    if tree.target.outputs:
        return np.mean([risks(tree.output(k)) for k in range(len(tree.outputs))], axis=0)
    summaries, risk = tree.nodes.summaries, impurity_for(tree.criterion, tree.target).risk
    if not tree.target.classes:
        return risk(summaries) / summaries[0, WEIGHT]
    counts = summaries[:, CLASSES:] * (tree.class_weights if tree.class_weights and tree.priors_in_search else 1)
    counts /= counts[0].sum()
    totals = counts.sum(axis=1, keepdims=True)
    if tree.target.kind == "ordinal":  # the sum of the impurities of "this class or a lower one"
        counts = np.hstack([counts[:, :-1].cumsum(axis=1), counts[:, :0:-1].cumsum(axis=1)])
    return risk(np.hstack([summaries[:, [ROWS]], totals, counts]))


def decreases(links: NDArray[np.void], figures: Floats) -> Floats:
    """Each split node's figure less the sum of its children's; 0 for a leaf."""
    below = np.bincount(links["parent"][1:], figures[1:], len(links))
    return np.where(links["n_children"] > 0, figures - below, 0)


def credibility(tree: Model) -> Floats:
    """The share of each split's saving that counts. Under safeguards, it is (1 - p)**2 for a split on a nominal input.

    Many levels can be grouped to fit any noise. Such a split would look like the strongest link of its branch, and
    could only be pruned together with the real splits above it.
    """
    shares = np.ones(tree.n_nodes)
    is_nominal = np.array([described.kind == "nominal" for described in tree.inputs])
    if tree.safeguards and is_nominal.any():
        splits, rules = np.flatnonzero(tree.nodes.is_split), tree.nodes.primary_rules
        tested = is_nominal[rules["input"]] & has_logworth(rules) & (rules["method"] != METHODS.index("manual"))
        shares[splits[tested]] = np.fmax(
            (1 - power(0.1, np.maximum(rules["worth"][tested], 0))) ** 2, LEAST_CREDIBILITY
        )
    return shares


class CostComplexity:
    """The nested subtrees that minimise risk + alpha * leaves. Each does so from its own alpha up to the one before."""

    def __init__(self, tree: Model, locked: NDArray[np.bool_] | None = None) -> None:
        self.links = links = tree.nodes.links
        savings = np.maximum(decreases(links, risks(tree)), 0) * credibility(tree)
        collapse = collapse_alphas(links, savings if locked is None else np.where(locked, np.inf, savings))
        alphas = np.unique(collapse[collapse < np.inf])
        self.alphas: Floats = alphas[np.append(True, alphas[1:] > alphas[:-1] * (1 + TIE))][::-1]
        #: The first place at which each node is split. A leaf of the whole tree has the place after the last.
        self.first_split = len(self.alphas) - self.alphas[::-1].searchsorted(collapse, "right") + 1
        self.first_split[collapse == np.inf] = 0
        added = np.bincount(self.first_split, links["n_children"] - 1)[: len(self.alphas)]
        self.leaves: NDArray[np.int64] = 1 + added.cumsum().astype(np.int64)

    def totals(self, figures: Floats) -> Floats:
        # Summed from the whole tree up, since the root's figure may be so large that it would swamp the others.
        steps = np.bincount(
            self.first_split, np.where(self.links["n_children"], decreases(self.links, figures), figures)
        )
        return steps[:0:-1].cumsum()[::-1]

    def largest(self, figures: Floats) -> Floats:
        """For each subtree, the largest figure among its leaves."""
        # A node is a leaf over a run of places, which two runs of a power of two cover. Those are then halved in turn.
        starts, stops = np.append(0, self.first_split[self.links["parent"][1:]]), self.first_split
        powers, result = np.frexp(stops - starts)[1] - 1, np.full(len(self.alphas), -np.inf)
        for k in range(powers.max(), -1, -1):
            result[1 << k :] = np.maximum(result[1 << k :], result[: -(1 << k)])
            own = powers == k
            with np.errstate(invalid="ignore"):
                np.maximum.at(result, np.append(starts[own], stops[own] - (1 << k)), np.tile(figures[own], 2))
        return result

    def splits(self, place: int) -> NDArray[np.bool_]:
        return self.first_split <= place

    def places(self, alphas: Floats | float) -> NDArray[np.intp]:
        """Where pruning at these alphas ends."""
        return len(self.alphas) - self.alphas[::-1].searchsorted(np.multiply(alphas, 1 + TIE / 2), "right")


class BestOfSize:
    """For each number of leaves up to a limit, the subtree with the least loss. They need not be nested."""

    first_split = None

    def __init__(
        self, tree: Model, losses: Floats, max_leaves: int | None = None, locked: NDArray[np.bool_] | None = None
    ) -> None:
        losses = losses if locked is None else np.where(locked, np.inf, losses)
        second = np.zeros(tree.n_nodes) if tree.pruning and tree.pruning.ties == "first_branch" else risks(tree)
        knapsack = Knapsack(tree.nodes.links, losses, second, min(max_leaves or tree.n_nodes, tree.n_nodes))
        self.leaves, self.totals, self.splits = knapsack.leaves, knapsack.totals, knapsack.splits

    def largest(self, figures: Floats) -> Floats:
        """For each subtree, the largest figure among its leaves."""
        return self.totals(figures, True)
