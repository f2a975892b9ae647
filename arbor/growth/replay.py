"""Going on from an existing tree: its rules send the training rows to the leaves again, and growth resumes there."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from .._engine.multiway.group_table import GroupTable
from .._engine.search.flattening import flatten
from .._engine.search.grower import Grower
from .._engine.search.growing_tree import GrowingTree, OpenLeaf
from .._engine.search.snapshot import Snapshot, layout_of, summary_of
from ..base.arithmetic import log
from ..base.parallel import Workers
from ..base.schema import Floats
from ..model.nodes import MEAN, WEIGHT, Nodes
from ..model.packing import as_surrogates, pack_rules, unpack_rules
from ..model.rule import Rule
from ..model.splicing import graft
from ..pruning.shrinkage import shrunk
from ..tree import Tree
from .grow import ROOT, grow_leaves
from .options import UNLIMITED
from .settings import SEARCHED, Limits
from .training import Training
from .waypoints import Waypoint, routing_rules

#: The root's waypoint, for each layout in which the engine has held the rows.
Trails = dict[Hashable, Waypoint[Snapshot]]
_NO_ROWS = np.zeros(0, np.int64)


class Replay:
    """A growing tree that holds just the paths to some positions of `nodes`. Only `grow` has a depth limit.

    Walking the paths in the engine gives each leaf what growth from the root would have: the fractions of distributed
    rows, the depth adjustment, monotonic bounds and the inputs used above. `limits` override the training's.

    `trails` remember earlier replays of the same rows. The upper part of a path is then walked without rows, and its
    nodes get their figures from snapshots, so that the result is the same to the last bit.
    """

    def __init__(
        self,
        training: Training,
        nodes: Nodes,
        positions: Iterable[int],
        workers: Workers,
        rows: NDArray[np.int64] | None = None,
        trails: Trails | None = None,
        **limits: Unpack[Limits],
    ) -> None:
        self.training, self.nodes, self.workers, self.inputs = training, nodes, workers, training.table.inputs
        weighted = limits.get("weighted") or training.settings.limits["weighted"] or nodes.distributes
        settings = training.settings.changed(max_depth=UNLIMITED).changed(**limits).changed(weighted=weighted)
        self.settings = settings.searching(True)  # a copy, which `search` alters
        wanted = set(positions)
        splits = nodes.ancestors(wanted)
        self._plant(rows if trails is None else _NO_ROWS)
        layout = layout_of(self.growing.root_leaf)
        known = trails[layout].along(nodes, splits) if trails and layout in trails else {}
        with_rows = _needing_rows(nodes, wanted.difference(splits), known)
        if trails is not None and (0 in with_rows or not known):
            self._plant(rows)
            if not known:
                root = self.growing.root_leaf
                known[0] = trails[layout] = Waypoint(Snapshot(root, False), False, root.n_rows)
        elif known:
            known[0].record.restore(self.growing.root_leaf, False)
        #: By position, the leaves of the paths. Only those that were asked for are sure to have their rows.
        self.leaves = {0: self.growing.root_leaf}
        #: By position, the summaries of the branches of each split that the rows went through.
        self.counted: dict[int, list[Floats]] = {}
        for position in splits:
            self._follow(position, known, with_rows)

    def _plant(self, rows: NDArray[np.int64] | None) -> None:
        store = self.training.store(self.workers, rows)
        store.share_among(self.workers)
        self.growing = GrowingTree(store, self.settings, ROOT)
        self.grower = Grower(self.growing)

    def _follow(self, position: int, known: dict[int, Waypoint[Snapshot]], with_rows: set[int]) -> None:
        self.workers.stop_if_abandoned()
        first = int(self.nodes.links["first_child"][position])
        children = self.grower.impose(self.leaves.pop(position), *routing_rules(self.nodes, position), 0)
        self.leaves.update(enumerate(children, first))
        if position not in with_rows:
            for at, child in enumerate(children, first):
                known[at].record.restore(child, at in with_rows)
            return
        self.counted[position] = list(map(summary_of, children))
        if position in known and first not in known:
            sizes = [child.n_rows for child in children]
            known |= known[position].remember(self.nodes, position, sizes, lambda b, keep: Snapshot(children[b], keep))

    def search(self, position: int, only: int | None = None) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        """A leaf's best rules, one an input or only on one input, and the surrogates of the first."""
        self.settings.by_input[SEARCHED] = True if only is None else np.arange(len(self.inputs)) == only
        leaf = self.leaves[position]
        rules = unpack_rules(self.inputs, *leaf.rules) if self.grower.search(leaf) else []
        self.settings.by_input[SEARCHED] = True
        return (*rules[:1], *rules[1 + leaf.n_surrogates :]), as_surrogates(rules[1 : 1 + leaf.n_surrogates])

    def surrogates(self, position: int, rule: Rule) -> tuple[Rule, ...]:
        """None where missing values have a branch of their own, which surrogates would empty."""
        if not self.settings.limits["max_surrogates"] or rule.keeps_missing_apart:
            return ()
        self.grower.seek_surrogates(self.leaves[position], *pack_rules(self.inputs, [rule]))
        return as_surrogates(unpack_rules(self.inputs, *self.leaves[position].rules)[1:])

    def try_rule(self, position: int, rules: NDArray[np.void], entries: NDArray[np.void]) -> NDArray[np.float64]:
        """The summary of each branch that a packed rule would give a leaf."""
        return self.grower.try_rule(self.leaves[position], rules, entries)

    def score(self, position: int, branches: Floats) -> tuple[float, float]:
        """The gain and the worth of a rule that no search chose, from the summaries of its branches."""
        limits, filled = self.settings.limits, branches[branches[:, WEIGHT] > 0]
        if not len(filled):
            return 0.0, 0.0
        table = GroupTable(filled, self.settings)
        if not limits["tested"]:
            return table.gain(), table.gain()
        above = self.nodes.links["n_children"][self.nodes.ancestors([position])]
        return table.gain(), table.logworth(log(above).sum() * limits["depth_adjusted"])

    def split(
        self, position: int, rule: Rule, surrogates: Sequence[Rule], competitors: Sequence[Rule]
    ) -> list[OpenLeaf]:
        """Branch a leaf, and return its children."""
        packed = pack_rules(self.inputs, [rule, *surrogates, *competitors])
        return self.grower.impose(self.leaves.pop(position), *packed, len(competitors))

    def grow(self, leaves: list[OpenLeaf], max_depth: int) -> None:
        max_leaves = self.settings.max_leaves
        if max_leaves is not None:  # it counts the leaves of the whole tree
            max_leaves -= int(np.sum(graft(self.nodes, self.grown().nodes, 0).is_leaf)) - len(leaves)
        self.growing.limit_depth(max_depth)
        grow_leaves(self.growing, leaves, max_leaves, self.workers)

    def grown(self) -> Tree:
        """What has grown, as a tree. A node without rows predicts what its parent does."""
        arrays = flatten(self.growing)
        links, summaries = arrays.links, arrays.summaries
        empty = np.flatnonzero(~(summaries[:, WEIGHT] > 0))
        for position in empty:
            summaries[position] = summaries[links["parent"][position]]
        tree = self.training.tree_of(arrays)
        summaries = tree.nodes.summaries.copy()
        summaries[empty] *= 0 if tree.target.classes else np.arange(summaries.shape[1]) == MEAN
        return tree.replace(nodes=replace(tree.nodes, summaries=summaries))

    def grafted(self, tree: Tree, first_id: int) -> Tree:
        """The tree that was replayed, with the new growth, whose estimates are shrunk as its own were."""
        grown = shrunk(self.grown(), tree.pruning.shrinkage if tree.pruning else 0)
        nodes = graft(self.nodes, grown.nodes, first_id)
        note = grown.note if len(nodes.ids) == 1 else None
        options = {name: getattr(grown, name) for name in ("criterion", "refuse_unseen", "safeguards", "leaf_size")}
        return tree.replace(nodes=nodes, note=note, **options)


def _needing_rows(nodes: Nodes, wanted: set[int], known: dict[int, Waypoint[Snapshot]]) -> set[int]:
    """Each wanted position, and those above it up to the first that has kept its rows."""
    needing, parents = set(), nodes.links["parent"]
    for position in wanted:
        while position >= 0 and position not in needing:
            needing.add(position)
            position = -1 if position in known and known[position].has_rows else parents.item(position)
    return needing
