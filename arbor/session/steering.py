"""Interactive training: a table, and a tree that grows on it step by step."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..base.checks import check_option, is_whole, one_of, whole
from ..base.declarations import declarations
from ..base.parallel import Workers, resolve_threads
from ..base.quoting import quoted
from ..base.schema import Kind
from ..growth.fit import reaches_a_limit
from ..growth.options import UNLIMITED, Options, SelectionOptions
from ..growth.replay import Replay
from ..growth.settings import implied_by_exposure, kind_for
from ..growth.training import Training
from ..measures import Measure, resolve_measure
from ..model.choice import SELECTIONS, SEQUENCES, TIES, Pruning
from ..pruning.held_out import HeldOut, held_out
from ..pruning.sequence import SubtreeSequence
from ..table.columns import copied, training_table
from ..table.target import encode_one_output, refuse_target_as_input, with_event
from ..tree import Tree, load
from .candidates import Candidates, choose
from .folds import with_folds
from .history import History
from .looks import Preview, Profile
from .named_split import Manual, SpecialBranches
from .optimizing import optimized_below
from .preview import preview
from .profiles import profiles
from .setup import refreshed, resumed, retrained, root_of, separate
from .signatures import NodeIds, Resume, Start, Train, takes


class _State(NamedTuple):
    """All that a step can change."""

    tree: Tree
    training: Training | None
    validation: HeldOut | None = None
    candidates: Mapping[int, Candidates] = {}


def _owning(training: Training) -> Training:
    """A training that is not yet coded, cut loose from the caller's arrays, which may be edited between steps."""
    training.table = copied(training.table)
    return training


class Steering:
    """The part of a Session that the editor works with: its state and its steps."""

    @takes(Start)
    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        target_kind: Kind | None = None,
        target_order: Any = None,
        event: Any = None,
        categorical_features: Any = None,
        special_codes: Any = None,
        n_jobs: int | None = None,
        **options: Any,
    ) -> None:
        X, y = separate(X, y)
        chosen = implied_by_exposure(Options().changed(options), exposure)
        table = training_table(X, categorical_features=categorical_features, special_codes=special_codes)
        target, encoded = encode_one_output(
            y, target_kind or kind_for(chosen.criterion, target_order), target_order, "a session"
        )
        refuse_target_as_input(X, table, target, encoded)
        training = _owning(Training(table, with_event(target, event), encoded, chosen, sample_weight, exposure))
        with Workers(resolve_threads(n_jobs)) as workers:
            self._begin(training, root_of(training, workers), n_jobs)

    @classmethod
    @takes(Resume)
    def resume(
        cls,
        model: Any,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        n_jobs: int | None = None,
        **options: Any,
    ) -> Self:
        """Go on from a model file, a Tree or a fitted estimator, with the data that it was trained on.

        Without data, the tree can be pruned and assessed, but not grown.
        """
        if hasattr(model, "tree_"):
            own = {name: value for name, value in model.get_params().items() if name in declarations(Options)}
            model, options = model.tree_, own | options
        tree = load(model) if isinstance(model, str | os.PathLike) else model
        if not isinstance(tree, Tree):
            raise TypeError(f"model must be a model file, a Tree or a fitted estimator, not {quoted(model, 60)}")
        training = None
        if X is not None or y is not None:
            training = _owning(resumed(tree, *separate(X, y), sample_weight, exposure, options))
        session = cls.__new__(cls)
        with Workers(resolve_threads(n_jobs)) as workers:
            session._begin(training, tree if training is None else refreshed(tree, training, workers), n_jobs)
        return session

    def _begin(self, training: Training | None, tree: Tree, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs
        pruning = tree.pruning or Pruning(measure=tree.sequence.measure, selection=SelectionOptions().selection)
        self._history = History(_State(tree.replace(n_jobs=n_jobs, pruning=pruning), training))

    @property
    def tree(self) -> Tree:
        """The tree as it stands: the same kind of object as an estimator's `tree_`. Later steps leave it as it is."""
        return self._state.tree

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

    def search(self, node: int = 0, *, n_rules: int | None = 5) -> Candidates:
        """Rank a leaf's best rules, one an input, and store them in it. With n_rules=None, every input is ranked."""
        return self.search_leaves([node], n_rules=n_rules)[node]

    def search_leaves(self, nodes: NodeIds | None = None, *, n_rules: int | None = 5) -> dict[int, Candidates]:
        """`search` in several leaves, by default all."""
        check_option("n_rules", n_rules, whole(1, optional=True))
        leaves, n_inputs = self._leaves(nodes), len(self.tree.inputs)
        with self._replay(leaves, max_competitors=min(n_rules or n_inputs, n_inputs) - 1) as replay:
            found = {node: choose(replay, at) for node, at in leaves.items()}
        self._history.state = self._state._replace(candidates={**self._state.candidates, **found})
        return found

    def set_rule(
        self,
        node: int,
        input: str | int | None = None,
        *,
        cuts: Any = None,
        groups: Any = None,
        missing: int | str | None = None,
        special: SpecialBranches | None = None,
    ) -> Candidates:
        """Make the rule that `split` would use the leaf's first candidate, without branching."""
        manual = Manual(cuts, groups, missing, special)
        with self._replay(leaves := self._leaves([node])) as replay:
            found = choose(replay, leaves[node], self.candidates.get(node), input, manual)
        if found:
            self._commit(candidates={**self._state.candidates, node: found.led_by(found[0], found.surrogates)})
        return found

    def split(
        self,
        node: int,
        input: str | int | None = None,
        *,
        cuts: Any = None,
        groups: Any = None,
        missing: int | str | None = None,
        special: SpecialBranches | None = None,
        lock: bool = False,
    ) -> list[int]:
        """Split a leaf by its best rule, by its best on one input, or by cuts or groups of levels that you name.

        `missing` is a branch counted from 0, "distribute", or "only" for a last branch of their own. `special` gives
        special codes a branch or "only", as in {-99: "only"}; special="only" is one branch for them all. Returns the
        ids of the new leaves, of which there are none if no rule was found.
        """
        manual = Manual(cuts, groups, missing, special)
        with self._replay(leaves := self._leaves([node]), weighted=self._distributes(missing)) as replay:
            found = choose(replay, leaves[node], self.candidates.get(node), input, manual)
            return self._branch(replay, {leaves[node]: found}, [int(node)] if lock else [])

    def branch(self, nodes: NodeIds | None = None, *, one: bool = False) -> list[int]:
        """Split several leaves, by default all, or with `one` only that whose rule is worth most."""
        with self._replay(leaves := self._leaves(nodes)) as replay:
            found = {at: choose(replay, at, self._state.candidates.get(node)) for node, at in leaves.items()}
            if one and any(found.values()):
                best = max(filter(found.get, found), key=lambda at: found[at][0].worth)
                found = {best: found[best]}
            return self._branch(replay, found, [])

    @takes(Train)
    def train(self, nodes: NodeIds | None = None, *, max_new_depth: int | None = None, **options: Any) -> Self:
        """Grow some leaves, by default all, by at most `max_new_depth` generations. `options` hold from now on."""
        check_option("max_new_depth", max_new_depth, whole(0, optional=True))
        leaves = self._leaves(nodes)
        with self.step():
            with Workers(resolve_threads(self.n_jobs)) as workers:
                self._commit(training=retrained(self._training, options, workers))
            if max_new_depth != 0:
                self._grow(leaves, max_new_depth or UNLIMITED)
        return self

    def optimize(self, node: int = 0, **options: Any) -> Self:
        """Replace the splits below a node, except the locked ones, by those that leave the least training loss.

        The whole tree gets at most `max_leaf_nodes` within `max_depth`, or 16 leaves if neither is set. `options` hold
        from now on.
        """
        (position,) = self._positions([node]).values()
        below = np.arange(self.tree.n_nodes) == position
        below |= self.tree.nodes.below(below)
        with self.step(), Workers(resolve_threads(self.n_jobs)) as workers:
            self._commit(training=retrained(self._training, options, workers))
            ids = self.tree.nodes.ids[below]
            self._commit_tree(self._without(below & ~self._kept()), grew=False)
            open_leaves = np.flatnonzero(self.tree.nodes.is_leaf & np.isin(self.tree.nodes.ids, ids)).tolist()
            self._commit_tree(optimized_below(self.tree, open_leaves, self._training, workers))
        return self

    def prune(self, nodes: NodeIds) -> Self:
        """Delete what lies below some nodes, except for locked splits and the splits that lead to them."""
        tree, marked = self.tree, np.zeros(self.tree.n_nodes, bool)
        marked[list(self._positions(nodes).values())] = True
        marked |= tree.nodes.below(marked)
        kept = self._kept()
        if (marked & kept).any() and not (marked & ~kept & (tree.nodes.is_split)).any():
            lock = min(self.locked.intersection(tree.nodes.ids[marked].tolist()))
            raise ValueError(f"nothing can be pruned while node {lock} is locked: unlock it first")
        self._commit_tree(self._without(marked & ~kept), grew=False)
        return self

    def lock(self, nodes: NodeIds) -> Self:
        """Keep the splits of some nodes through `prune` and `subtree`."""
        positions = self._positions(nodes)
        if leaves := sorted(set(positions).intersection(self.leaves)):
            raise ValueError(f"node {leaves[0]} is a leaf, so it has no split to lock")
        return self._set_locks(self.locked.union(positions))

    def unlock(self, nodes: NodeIds) -> Self:
        return self._set_locks(self.locked.difference(self._positions(nodes)))

    def assess(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        measure: Measure | str | None = None,
        sequence: str | None = None,
        selection: str | None = None,
        ties: str | None = None,
        prune_on_validation: bool | None = None,
    ) -> SubtreeSequence:
        """The subtrees to select from, with their assessments. Validation data and options hold from now on."""
        tree, validation, changes = self.tree, self._state.validation, dict[str, Any]()
        if measure is not None:
            changes["measure"] = resolve_measure(measure, tree.target, tree.criterion, tree.decisions)
        for option, field, value, choices in (
            ("sequence", "method", sequence, SEQUENCES),
            ("selection", "selection", selection, SELECTIONS),
            ("ties", "ties", ties, TIES),
        ):
            if value is not None:
                check_option(option, value, one_of(*choices))
                changes[field] = value
        if prune_on_validation is not None:
            changes["prune_on_validation"] = bool(prune_on_validation)
        if X is not None or y is not None:
            given = held_out(*separate(X, y), sample_weight, exposure, tree.target, tree.criterion, tree.inputs)
            validation = given._replace(X=copied(given.X))
            changes["validation"] = validation.summaries(tree.full)
        if changes.keys() - {"selection"}:  # the figures of an estimator's folds answer another question
            changes["cross_validation"] = None
        if changes:
            self._commit(tree=tree.replace(pruning=replace(self._pruning, **changes)), validation=validation)
        return self.tree.sequence

    def forget_validation(self) -> Self:
        """Assess on the training data from now on."""
        self._commit(tree=self.tree.replace(pruning=replace(self._pruning, validation=None)), validation=None)
        return self

    def subtree(self, subtree: str | int = "best") -> Self:
        """Select the "best" subtree, the "largest", or one of at most so many leaves. Training goes on there."""
        tree, pruning = self.tree, self._pruning
        unjudged = pruning.validation is None and pruning.cross_validation is None and tree.full.n_nodes > 1
        if subtree == "best" and unjudged and pruning.method == "cost_complexity":
            if self._state.training is None:
                raise ValueError(
                    "subtree('best') needs rows to judge the subtrees: give X and y to Session.resume, give "
                    "validation rows to assess(X, y), or ask for a number of leaves"
                )
            with Workers(resolve_threads(self.n_jobs)) as workers:
                tree = tree.replace(pruning=with_folds(tree.full, self._training, workers))
        self._commit(tree=tree.subtree(subtree))
        return self

    def undo(self) -> Self:
        self._history.undo()
        return self

    def redo(self) -> Self:
        self._history.redo()
        return self

    def step(self, *, undoable: bool = True) -> AbstractContextManager[None]:
        """Make a `with` block one step, which leaves no trace if it fails. If not `undoable`, it joins the last one."""
        return self._history.step(undoable)

    @property
    def _state(self) -> _State:
        return self._history.state

    @property
    def _pruning(self) -> Pruning:
        return self.tree.sequence.pruning

    @property
    def _training(self) -> Training:
        if self._state.training is None:
            raise ValueError("this step needs the training data: give X and y to Session.resume")
        return self._state.training

    def _commit(self, **changes: Any) -> None:
        self._history.push(self._state._replace(**changes))

    def _commit_tree(self, tree: Tree, *, grew: bool = True, locks: Iterable[int] = ()) -> None:
        """Make a tree the whole tree, and bring what is known about its nodes up to date."""
        tree, validation, summaries = tree.replace(full_nodes=None, pruning=None), self._state.validation, None
        if not grew and self._pruning.validation is not None:
            summaries = self._pruning.validation[np.isin(self.tree.full.nodes.ids, tree.nodes.ids)]
        elif validation is not None:
            summaries = validation.summaries(tree)
        locked = tuple(sorted(self.locked.union(locks)))
        pruning = replace(self._pruning, validation=summaries, cross_validation=None, locked=locked)
        if grew:
            pruning = replace(pruning, reached_limit=reaches_a_limit(tree, self.options))
        leaves = set(tree.nodes.leaf_ids.tolist()).intersection(self.leaves)
        candidates = {node: found for node, found in self._state.candidates.items() if node in leaves}
        self._commit(tree=tree.replace(pruning=pruning), candidates=candidates)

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
        listed = list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
        for node in listed:
            if not is_whole(node):
                raise ValueError(f"a node is given by its id, a whole number, not by {quoted(node, 60)}")
        found = [self.tree.node(int(node)) for node in listed]
        return {node.id: node.position for node in sorted(found, key=lambda node: node.position)}

    def _leaves(self, nodes: NodeIds | None) -> dict[int, int]:
        """The position of each by id. None stands for all leaves."""
        positions = self._positions(self.leaves if nodes is None else nodes)
        if split := sorted(set(positions).difference(self.leaves)):
            raise ValueError(f"node {split[0]} is not a leaf: prune it first")
        return positions

    def _distributes(self, missing: Any = None) -> bool:
        stored = (rule.missing for found in self._state.candidates.values() for rule in found)
        return any(isinstance(branch, str) and branch == "distribute" for branch in (missing, *stored))

    @contextmanager
    def _replay(self, leaves: dict[int, int], **limits: Any) -> Iterator[Replay]:
        with Workers(resolve_threads(self.n_jobs)) as workers:
            limits = {"weighted": self._distributes()} | limits
            yield Replay(self._training, self.tree.nodes, leaves.values(), workers, **limits)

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
            self._commit_tree(replay.grafted(self.tree))

    def _branch(self, replay: Replay, found: dict[int, Candidates], locks: list[int]) -> list[int]:
        if not any(found.values()):
            return []
        for at in filter(found.get, found):
            found[at].impose(replay, at)
        highest = self.tree.nodes.ids.max()
        self._commit_tree(replay.grafted(self.tree), locks=locks)
        return [node for node in self.leaves if node > highest]

    def profiles(self, node: int = 0) -> list[Profile]:
        """Every input, ranked by its best rule at a node, with its rows and the target over its values."""
        opened = self._positions([node])
        return profiles(partial(self._replay, opened), opened[node], self.tree)

    def preview(
        self,
        node: int,
        input: str | int | None = None,
        *,
        cuts: Any = None,
        groups: Any = None,
        missing: int | str | None = None,
        special: SpecialBranches | None = None,
    ) -> Preview | None:
        """The rule that `split` would use and the figures of its branches, or None if it would find no rule."""
        opened, manual = self._positions([node]), Manual(cuts, groups, missing, special)
        with self._replay(opened, weighted=self._distributes(missing)) as replay:
            found = choose(replay, opened[node], self._state.candidates.get(node), input, manual)
            if not found:
                return None
            return preview(
                replay, opened[node], self.tree, found[0], found.surrogates, self._validation_at(opened[node])
            )

    def _validation_at(self, position: int) -> Any:
        if (held := self._state.validation) is None:
            return None
        reached = self.tree.nodes.below(own := np.arange(self.tree.n_nodes) == position) | own
        rows = np.flatnonzero(self.tree.predictor.look_up(held.X, None, self.n_jobs, reached)) if position else None
        return held, np.arange(len(held.y)) if rows is None else rows, None
