"""What the steps of a session are made of: finding nodes, opening them, and taking in a changed tree."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..base.parallel import Workers, resolve_threads
from ..base.schema import Floats
from ..growth.fit import reaches_a_limit
from ..growth.options import UNLIMITED, Options
from ..growth.replay import Replay, Trails
from ..growth.training import Training
from ..growth.waypoints import FEW_ROWS
from ..model.choice import Pruning
from ..model.nodes import ROWS, Nodes
from ..model.rule import Rule
from ..model.splicing import descent, positions_in
from ..model.views import Node
from ..pruning.held_out import HeldOut
from ..table.columns import position_of
from ..tree import Tree
from .candidates import Candidates
from .editing import carried_over, with_levels_seen, with_rule
from .named_split import Manual
from .recording import Recording
from .recount import recounted, score
from .setup import retrained
from .signatures import NodeIds, listed_ids


class Workings(Recording):
    n_jobs: int | None
    _trails: Trails

    @property
    def options(self) -> Options:
        return replace(self._training.options)

    @property
    def leaves(self) -> list[int]:
        return self.tree.nodes.leaf_ids.tolist()

    @property
    def locked(self) -> frozenset[int]:
        """The nodes whose splits no pruning removes."""
        return frozenset(self._pruning.locked)

    @property
    def candidates(self) -> dict[int, Candidates]:
        """The rules that `search` and `set_rule` have stored in leaves."""
        return dict(self._state.candidates)

    @property
    def validation_rows(self) -> int | None:
        """How many there are, if `assess` has been given any."""
        return None if self._state.validation is None else self._state.validation.n_rows

    @property
    def _pruning(self) -> Pruning:
        return self._state.pruning

    @property
    def _training(self) -> Training:
        if self._state.training is None:
            raise ValueError("this step needs the training data: give X and y to Session.resume")
        return self._state.training

    def _set_options(self, options: dict[str, Any]) -> None:
        with Workers(resolve_threads(self.n_jobs)) as workers:
            self._commit(training=retrained(self._training, options, workers))

    def _commit_tree(self, tree: Tree, changed: Iterable[int] | None = None, locks: Iterable[int] = ()) -> None:
        """Make a tree the whole tree. It differs from the present one below the ids `changed`, or else by pruning."""
        tree, validation, summaries = tree.replace(full_nodes=None, pruning=None), self._state.validation, None
        locked = tuple(sorted(self.locked.union(locks)))
        pruning, is_altered = replace(self._pruning, cross_validation=None, locked=locked), np.zeros(tree.n_nodes, bool)
        if changed is not None:
            is_altered[tops := positions_in(tree.nodes, np.array(list(changed), np.int64))] = True
            is_altered = tree.nodes.below(is_altered)
            summaries = None if validation is None else validation.renewed(tree, self.tree, tops.tolist())
            pruning = replace(pruning, reached_limit=reaches_a_limit(tree, self.options))
            self._leave_trail(tree.nodes, is_altered)
        elif pruning.validation is not None:
            summaries = pruning.validation[np.isin(self.tree.full.nodes.ids, tree.nodes.ids)]
        candidates = self._state.candidates
        if candidates:
            undisturbed = set(tree.nodes.ids[tree.nodes.is_leaf & ~is_altered].tolist()).intersection(self.leaves)
            candidates = {node: found for node, found in candidates.items() if node in undisturbed}
        self._commit(tree=tree.replace(pruning=replace(pruning, validation=summaries)), candidates=candidates)
        self._next_id = max(self._next_id, int(tree.nodes.ids.max()) + 1)

    def _leave_trail(self, nodes: Nodes, is_new: NDArray[np.bool_]) -> None:
        """Send the rows through the large new splits now, so that a later step at a small node finds them near."""
        positions = np.flatnonzero(is_new & (nodes.summaries[nodes.links["parent"], ROWS] > FEW_ROWS))
        if len(positions):
            with self._replay(dict(enumerate(positions.tolist())), nodes):
                pass

    def _asked(self, position: int, input: str | int | None, manual: Manual) -> tuple[str | int | None, Manual]:
        """The arguments of `edit`, with what they leave to the node's present rule."""
        node, names = Node(self.tree, position), [described.name for described in self.tree.inputs]
        if (rule := node.rule) is None or not manual.is_given:
            return input, manual
        if input is not None and names[position_of(input, names, "input")] != rule.input:
            return input, manual
        return rule.input, carried_over(rule, manual, has_surrogates=bool(node.surrogates))

    def _change_rule(
        self, position: int, rules: list[Rule], n_surrogates: int, children: list[int], locks: list[int],
        is_scored: bool = True,
    ) -> None:  # fmt: skip
        """`children` are positions, or NEW. `is_scored` says that the first rule has its gain."""
        nodes = with_rule(self.tree, position, rules, n_surrogates, children, self._next_id)
        if lost := self.locked.intersection(self.tree.nodes.ids.tolist()).difference(nodes.ids.tolist()):
            raise ValueError(f"that would leave no branch for node {min(lost)}, which is locked: unlock it first")
        below = descent(nodes, position)[1:]
        is_below = np.isin(np.arange(len(nodes.ids)), below)
        with self._replay(dict(enumerate(below.tolist())), nodes) as replay:
            nodes = recounted(replay, is_below, self._pruning.shrinkage, position)
            if not is_scored:
                rule = nodes.rules[nodes.links["first_rule"][position]]
                rule["gain"], rule["worth"] = score(replay, nodes, position)
        tree = self.tree.replace(nodes=nodes)
        if tree.refuse_unseen:  # levels that have come to a node are no longer unseen there
            for at in below[nodes.is_split[below]].tolist():
                if tree.inputs[nodes.rules["input"][nodes.links["first_rule"][at]]].kind == "nominal":
                    with self._replay({at: at}, nodes) as replay:
                        tree = with_levels_seen(tree, replay, at)
        self._commit_tree(tree, [int(nodes.ids[position])], locks)

    def _validation_at(self, position: int) -> tuple[HeldOut, NDArray[np.int64], Floats | None] | None:
        """The validation rows, the positions of those at a node, and their fractions if some are distributed."""
        validation = self._state.validation
        return None if validation is None else (validation.data, *validation.at(self.tree.nodes, position))

    def _kept(self) -> NDArray[np.bool_]:
        """By position, the locked splits and those that lead to them."""
        kept = np.isin(self.tree.nodes.ids, self._pruning.locked)
        kept[self.tree.nodes.ancestors(np.flatnonzero(kept).tolist())] = True
        return kept

    def _without(self, splits: NDArray[np.bool_]) -> Tree:
        return self.tree.replace(nodes=self.tree.nodes.pruned(splits), note=None)

    def _set_locks(self, locked: frozenset[int]) -> Self:
        self._commit(tree=self.tree.replace(pruning=replace(self._pruning, locked=tuple(sorted(locked)))))
        return self

    def _positions(self, nodes: NodeIds) -> dict[int, int]:
        """By id, in breadth-first order."""
        ids = listed_ids(nodes)
        positions = positions_in(self.tree.nodes, np.array([min(max(id, -1), 2**62) for id in ids], np.int64)).tolist()
        if -1 in positions:
            self.tree.position_of(ids[positions.index(-1)])  # says why
        return {id: position for position, id in sorted(zip(positions, ids, strict=True))}

    def _leaves(self, nodes: NodeIds | None) -> dict[int, int]:
        """The position of each by id. None stands for all leaves."""
        positions, is_split = self._positions(self.leaves if nodes is None else nodes), self.tree.nodes.is_split
        if split := [node for node, at in positions.items() if is_split[at]]:
            raise ValueError(f"node {min(split)} is not a leaf: edit its rule, or prune it first")
        return positions

    def _distributes(self, missing: Any = None) -> bool:
        stored = (rule.missing for found in self._state.candidates.values() for rule in found)
        return any(isinstance(branch, str) and branch == "distribute" for branch in (missing, *stored))

    @contextmanager
    def _replay(self, wanted: dict[int, int], nodes: Nodes | None = None, **limits: Any) -> Iterator[Replay]:
        """Opens the nodes at the positions that are the values of `wanted`, in the present tree unless one is given."""
        with self.mutex, Workers(resolve_threads(self.n_jobs)) as workers:
            limits = {"weighted": self._distributes()} | limits
            yield Replay(
                self._training, nodes or self.tree.nodes, wanted.values(), workers, None, self._trails, **limits
            )

    def _grow(self, leaves: dict[int, int], max_new_depth: int) -> None:
        # One new generation is always granted, so that a tree can be taken past max_depth a step at a time.
        deepest = UNLIMITED if max_new_depth == 1 else self._training.settings.limits["max_depth"]
        depths = self.tree.nodes.links["depth"].tolist()
        by_limit: dict[int, dict[int, int]] = {}
        for node, at in leaves.items():
            if depths[at] < (limit := min(depths[at] + max_new_depth, deepest)):
                by_limit.setdefault(limit, {})[node] = at
        with self._replay(leaves) as replay:
            for limit, group in by_limit.items():
                open_leaves: list[Any] = []
                for node, at in group.items():
                    found = self._state.candidates.get(node, Candidates())
                    open_leaves += found.impose(replay, at) if found.chosen else [replay.leaves[at]]
                replay.grow(open_leaves, limit)
            self._commit_tree(replay.grafted(self.tree, self._next_id), leaves)

    def _branch(self, replay: Replay, found: dict[int, Candidates], locks: list[int]) -> list[int]:
        if not any(found.values()):
            return []
        for at in filter(found.get, found):
            found[at].impose(replay, at)
        first_id, ids = self._next_id, self.tree.nodes.ids[list(filter(found.get, found))].tolist()
        self._commit_tree(replay.grafted(self.tree, first_id), ids, locks)
        return list(range(first_id, self._next_id))
