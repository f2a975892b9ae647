"""A tree as flat arrays: what growth writes, and what prediction reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.types import CLASSES, CUBES, DEVIANCE, DISTRIBUTE, FOURTHS, MEAN, METHODS, ROWS, SSE, WEIGHT  # noqa: F401
from .._engine.walk.subtrees import below, take_nodes


@dataclass(frozen=True, slots=True)
class Nodes:
    """Nodes in breadth-first order, the root first. core/types.pxd describes the arrays' fields and columns."""

    #: The id that users see. It survives pruning, so it need not be the node's position.
    ids: NDArray[np.int64]
    links: NDArray[np.void]
    rules: NDArray[np.void]
    entries: NDArray[np.void]
    #: What the training rows of each node showed, under their sample weights alone.
    summaries: NDArray[np.float64]
    #: What each node predicts: a probability per class, or one column for an interval target.
    values: NDArray[np.float64]

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return self.links["n_children"] == 0

    @property
    def is_split(self) -> NDArray[np.bool_]:
        return self.links["n_children"] > 0

    @property
    def leaf_ids(self) -> NDArray[np.int64]:
        return self.ids[self.is_leaf]

    @property
    def distributes(self) -> bool:
        """Whether some rule can share a row among its branches."""
        named = self.rules["missing"], self.rules["unseen"], self.entries["branch"]
        return any(DISTRIBUTE in branches for branches in named)

    @property
    def distributing(self) -> NDArray[np.bool_]:
        """Which nodes can share a row among their branches."""
        rules, marked = self.primary_rules, np.zeros(len(self.ids), bool)
        before = np.append(0, np.cumsum(self.entries["branch"] == DISTRIBUTE))
        by_entry = before[rules["first_entry"] + rules["n_entries"]] > before[rules["first_entry"]]
        marked[self.is_split] = by_entry | (rules["missing"] == DISTRIBUTE) | (rules["unseen"] == DISTRIBUTE)
        return marked

    @property
    def primary_rules(self) -> NDArray[np.void]:
        """The rule that each split node branches on."""
        split = self.links[self.is_split]
        return self.rules.take(split["first_rule"])

    def rule_positions(self, *, competitors: bool = True) -> NDArray[np.int64]:
        """Where in `rules` the rules of each split node are, node after node."""
        links = self.links[self.is_split]
        return spans(links["first_rule"], 1 + links["n_surrogates"] + competitors * links["n_competitors"])

    def used_inputs(self) -> NDArray[np.int32]:
        """The inputs of primary and surrogate rules, ascending."""
        return np.unique(self.rules["input"][self.rule_positions(competitors=False)])

    def shares(self) -> NDArray[np.float64]:
        """Each node's share of its own and its siblings' weight, or an equal one if they have none."""
        families, weights = self.links["parent"] + 1, self.summaries[:, WEIGHT]
        totals = np.bincount(families, weights)[families]
        return np.divide(weights, totals, out=1 / np.bincount(families)[families], where=totals > 0)

    def row_shares(self) -> NDArray[np.float64]:
        """1 for the first heaviest among siblings, and else 0: in ROWS, a distributed row counts whole there."""
        families, shares = self.links["parent"], np.zeros(len(self.ids))
        by_family = np.lexsort((-self.summaries[:, WEIGHT], families))
        shares[by_family[np.unique(families[by_family], return_index=True)[1]]] = 1
        return shares

    def ancestors(self, positions: Iterable[int]) -> list[int]:
        """The positions above any of these, parents first."""
        parents, found = self.links["parent"], set()
        for position in positions:
            while (position := parents.item(position)) >= 0 and position not in found:
                found.add(position)
        return sorted(found)

    def below(self, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which nodes have a marked ancestor."""
        return below(self.links, np.ascontiguousarray(marked))

    def pruned(self, leaves: NDArray[np.bool_]) -> "Nodes":
        """The subtree in which the marked nodes are leaves, with its arrays compacted."""
        (kept,) = (~self.below(leaves)).nonzero()
        return self.taken(kept, leaves[kept])

    def taken(self, positions: NDArray[np.int64], as_leaves: NDArray[np.bool_] | None = None) -> "Nodes":
        """Copies of some nodes, with just their own rules. They are linked aright if they are a tree, breadth first."""
        arrays = take_nodes(self.links, self.rules, self.entries, positions, as_leaves)
        return Nodes(self.ids[positions], *arrays, self.summaries.take(positions, 0), self.values.take(positions, 0))


def reweighted(probabilities: NDArray[np.float64], multipliers: Any) -> NDArray[np.float64]:
    """Rows of probabilities or counts, as shares once each class is multiplied."""
    weights = np.multiply(probabilities, multipliers, dtype=float)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def leaves_under(is_split: NDArray[np.bool_], parents: NDArray[np.int32]) -> NDArray[np.intp]:
    """The positions of the leaves of the subtree that splits these nodes."""
    return np.flatnonzero(~is_split & (is_split[parents] | (parents < 0)))


def spans(starts: NDArray[np.integer], counts: NDArray[np.integer]) -> NDArray[np.int64]:
    """The ranges from each start, one after another."""
    return np.repeat(starts + counts - np.cumsum(counts), counts) + np.arange(counts.sum())


def has_logworth(rules: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which primary rules were ranked by a p-value. A model file keeps no flag: any other has its gain as its worth."""
    return np.not_equal(rules["worth"], rules["gain"])
