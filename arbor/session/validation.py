"""A session's validation rows: which of them reach a node, and their figures once the tree has changed below it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.rows.partition import branches_of_rows
from ..base.schema import Floats
from ..growth.waypoints import THINNING, Waypoint, routing_rules
from ..model.nodes import DISTRIBUTE, ROWS, WEIGHT, Nodes
from ..model.splicing import children_of, positions_in
from ..pruning.held_out import HeldOut
from ..tree import Tree


class Reached(NamedTuple):
    """The rows at a node, in ascending order."""

    rows: NDArray[np.int64]
    #: The part of each that gets there, if a rule above has distributed some.
    fractions: Floats | None = None

    def taking(self, branches: NDArray[np.int8], branch: int, share: float) -> "Reached":
        is_distributed = branches == DISTRIBUTE
        taken = np.flatnonzero((branches == branch) | is_distributed)
        if self.fractions is None and not is_distributed.any():
            return Reached(self.rows[taken])
        earlier = 1.0 if self.fractions is None else self.fractions[taken]
        return Reached(self.rows[taken], np.where(is_distributed[taken], share, 1.0) * earlier)


class Validation:
    """`data.X` is a Table of all the tree's inputs."""

    def __init__(self, data: HeldOut) -> None:
        self.data, self.n_rows, self._columns = data, len(data.y), Columns(data.X)
        self._root: Waypoint[Reached | None] = Waypoint(Reached(np.arange(self.n_rows)), True, self.n_rows)

    def at(self, nodes: Nodes, position: int) -> Reached:
        path = [*nodes.ancestors([position]), position]
        known = self._root.along(nodes, path[:-1])
        start = max(depth for depth, at in enumerate(path) if at in known and known[at].has_rows)
        reached = known[path[start]].record
        assert reached is not None
        for at, child in zip(path[start:], path[start + 1 :], strict=False):
            branches, children = (
                branches_of_rows(self._columns, *routing_rules(nodes, at), reached.rows),
                children_of(nodes, [at]),
            )
            weights = nodes.summaries[children, WEIGHT]
            shares = weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
            parts = [reached.taking(branches, branch, share) for branch, share in enumerate(shares)]
            if at in known and child not in known:
                known |= known[at].remember(nodes, at, [len(part.rows) for part in parts], partial(_if_kept, parts))
            reached = parts[child - children[0]]
        return reached

    def renewed(self, tree: Tree, before: Tree, changed: Sequence[int]) -> Floats:
        """The summaries in the nodes of a tree that differs from another only below some positions."""
        nodes, earlier = tree.nodes, None if before.pruning is None else before.pruning.validation
        if earlier is None:
            return self.data.summaries(tree)
        matters = np.zeros(tree.n_nodes, bool)
        matters[list(changed)] = True
        is_new = nodes.below(matters)
        matters[nodes.ancestors(changed)] = True
        matters |= is_new
        rows = None
        if nodes.summaries[list(changed), ROWS].sum() * THINNING < nodes.summaries[0, ROWS]:
            rows = np.unique(np.concatenate([self.at(nodes, position).rows for position in changed]))
        part = tree.replace(nodes=nodes.pruned(~matters))
        summaries = earlier[positions_in(before.full.nodes, nodes.ids)]
        summaries[is_new] = self.data.summaries(part, rows)[is_new[~nodes.below(~matters)]]
        return summaries


def _if_kept(parts: list[Reached], branch: int, keep: bool) -> Reached | None:
    return parts[branch] if keep else None
