"""What is remembered of the rows on their way down a tree, so that no step has to begin at the root."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..model.nodes import Nodes

# A node keeps its rows once they are this many times fewer than those kept above it. So any node's rows lie among at
# most this many times as many, and two million rows are held three times over.
THINNING = 8
# Sending this few rows down again costs less than remembering where they went.
FEW_ROWS = 4096

Record = TypeVar("Record")


class Waypoint(Generic[Record]):
    """One node. Its children are those of the rule that it was last split by, so an edit makes them lapse."""

    def __init__(self, record: Record, has_rows: bool, n_kept: float) -> None:
        self.record, self.has_rows = record, has_rows
        #: The rows that it keeps or, if it keeps none, that its nearest ancestor does.
        self.n_kept = n_kept
        self.routing: tuple[bytes, ...] = ()
        self.children: list[Waypoint[Record]] = []

    def along(self, nodes: Nodes, splits: Iterable[int]) -> dict[int, "Waypoint[Record]"]:
        """By position, this root and the remembered children of some splits, which come parents first."""
        known = {0: self}
        for at in splits:
            if at in known and known[at].children and known[at].routing == _routing(nodes, at):
                known.update(enumerate(known[at].children, int(nodes.links["first_child"][at])))
        return known

    def remember(
        self, nodes: Nodes, position: int, sizes: Sequence[float], record: Callable[[int, bool], Record]
    ) -> dict[int, "Waypoint[Record]"]:
        """Note this node's children, and return them by position. `record` takes a branch, and whether to keep rows."""
        if self.n_kept <= FEW_ROWS:
            return {}
        keeps = [size * THINNING <= self.n_kept for size in sizes]
        children = [
            Waypoint(record(branch, keep), keep, sizes[branch] if keep else self.n_kept)
            for branch, keep in enumerate(keeps)
        ]
        self.routing, self.children = _routing(nodes, position), children
        return dict(enumerate(children, int(nodes.links["first_child"][position])))


def routing_rules(nodes: Nodes, position: int) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """A node's primary rule and surrogates, with only their own entries."""
    link = nodes.links[position]
    rules = nodes.rules[link["first_rule"] : link["first_rule"] + 1 + link["n_surrogates"]].copy()
    start, stop = rules["first_entry"].min(), (rules["first_entry"] + rules["n_entries"]).max()
    rules["first_entry"] -= start
    return rules, nodes.entries[start:stop]


def _routing(nodes: Nodes, position: int) -> tuple[bytes, ...]:
    """All that decides which branch a row takes at a node."""
    rules, entries = routing_rules(nodes, position)
    fields = [rules[name] for name in ("input", "n_entries", "n_branches", "missing", "unseen")]
    return tuple(field.tobytes() for field in (*fields, entries["key"], entries["cut"], entries["branch"]))
