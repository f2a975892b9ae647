"""Interactive training: a table, and a tree that grows on it step by step."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..base.checks import check_option, one_of, whole
from ..base.declarations import declarations
from ..base.parallel import Workers, resolve_threads
from ..base.quoting import quoted
from ..base.schema import Floats, Kind
from ..growth.fit import reaches_a_limit
from ..growth.options import UNLIMITED, Options, SelectionOptions
from ..growth.replay import Replay, Trails
from ..growth.settings import implied_by_exposure, kind_for
from ..growth.training import Training
from ..growth.waypoints import FEW_ROWS
from ..measures import Measure, resolve_measure
from ..model.choice import SELECTIONS, SEQUENCES, TIES, Pruning
from ..model.nodes import ROWS, WEIGHT, Nodes
from ..model.rule import Rule
from ..model.splicing import children_of, descent, positions_in
from ..model.views import Node
from ..pruning.held_out import HeldOut, held_out
from ..pruning.sequence import SubtreeSequence
from ..table.columns import copied, position_of, training_table
from ..table.target import encode_one_output, refuse_target_as_input, with_event
from ..tree import Tree, load
from .candidates import Candidates, choose
from .editing import carried_over, common_parent, heirs, joined, with_levels_seen, with_rule
from .folds import with_folds
from .looks import Preview, Profile
from .named_split import Manual, SpecialBranches
from .optimizing import optimize_leaves
from .preview import preview
from .profiles import profiles
from .recording import Recording, recorded
from .recount import recounted, score
from .script import Opening, opening_of
from .setup import refreshed, resumed, retrained, root_of, separate, with_levels_of
from .signatures import NodeIds, Resume, Start, Train, listed_ids, takes
from .state import State
from .validation import Validation


def _owning(training: Training) -> Training:
    """A training that is not yet coded, cut loose from the caller's arrays, which may be edited between steps."""
    training.table = copied(training.table)
    return training


class Steering(Recording):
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
        described = dict(
            target_kind=target_kind, target_order=target_order, event=event, categorical_features=categorical_features,
            special_codes=special_codes,
        )  # fmt: skip
        data = dict(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        opening = opening_of("Session", data | {k: v for k, v in described.items() if v is not None} | options)
        X, y = separate(X, y)
        chosen = implied_by_exposure(Options().changed(options), exposure)
        table = training_table(X, categorical_features=categorical_features, special_codes=special_codes)
        target, encoded = encode_one_output(
            y, target_kind or kind_for(chosen.criterion, target_order), target_order, "a session"
        )
        refuse_target_as_input(X, table, target, encoded)
        training = _owning(Training(table, with_event(target, event), encoded, chosen, sample_weight, exposure))
        with Workers(resolve_threads(n_jobs)) as workers:
            self._begin(training, root_of(training, workers), n_jobs, {}, opening)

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
        data = dict(model=model, X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        opening = opening_of("Session.resume", data | options)
        if hasattr(model, "tree_"):
            own = {name: value for name, value in model.get_params().items() if name in declarations(Options)}
            model, options = model.tree_, own | options
        tree = load(model) if isinstance(model, str | os.PathLike) else model
        if not isinstance(tree, Tree):
            raise TypeError(f"model must be a model file, a Tree or a fitted estimator, not {quoted(model, 60)}")
        session, training, trails = cls.__new__(cls), None, Trails()
        if X is not None or y is not None:
            X, y = separate(X, y)
            tree, table = with_levels_of(tree, X)
            training = _owning(resumed(tree, table, y, sample_weight, exposure, options))
            with Workers(resolve_threads(n_jobs)) as workers:
                tree = refreshed(tree, training, workers, trails)
        session._begin(training, tree, n_jobs, trails, opening)
        return session

    def _begin(
        self, training: Training | None, tree: Tree, n_jobs: int | None, trails: Trails, opening: Opening
    ) -> None:
        self.n_jobs, self._trails = n_jobs, trails
        pruning = tree.pruning or Pruning(measure=tree.sequence.measure, selection=SelectionOptions().selection)
        self._start(State(tree.replace(n_jobs=n_jobs, pruning=pruning), training), opening)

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

    @recorded(undoable=False)
    def search(self, node: int = 0, *, n_rules: int | None = 5) -> Candidates:
        """Rank a node's best rules, one an input. A leaf stores them. With n_rules=None, every input is ranked."""
        return self._search(self._positions([node]), n_rules)[node]

    @recorded(undoable=False)
    def search_leaves(self, nodes: NodeIds | None = None, *, n_rules: int | None = 5) -> dict[int, Candidates]:
        """`search` in several leaves, by default all."""
        return self._search(self._leaves(nodes), n_rules)

    def _search(self, nodes: dict[int, int], n_rules: int | None) -> dict[int, Candidates]:
        check_option("n_rules", n_rules, whole(1, optional=True))
        n_inputs, n_children = len(self.tree.inputs), self.tree.nodes.links["n_children"]
        with self._replay(nodes, max_competitors=min(n_rules or n_inputs, n_inputs) - 1) as replay:
            found = {node: choose(replay, at) for node, at in nodes.items()}
        if stored := {node: found[node] for node, at in nodes.items() if not n_children[at]}:
            self._commit(candidates={**self._state.candidates, **stored})
        return found

    @recorded()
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
            found = choose(replay, leaves[node], self._state.candidates.get(node), input, manual)
        if found:
            self._commit(candidates={**self._state.candidates, node: found.led_by(found[0], found.surrogates)})
        return found

    @recorded()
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
            found = choose(replay, leaves[node], self._state.candidates.get(node), input, manual)
            return self._branch(replay, {leaves[node]: found}, [int(node)] if lock else [])

    @recorded()
    def edit(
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
        """Replace a node's rule by the one that `split` would make. What lies below stays, and is counted afresh.

        Without `input`, cuts and groups apply to the present one. With as many branches as before, each keeps its
        place; otherwise each goes to the new branch that takes most of its rows. Returns the ids of the branches.
        """
        (position,) = (nodes := self._positions([node])).values()
        if self.tree.nodes.is_leaf[position]:
            return self.split(node, input, cuts=cuts, groups=groups, missing=missing, special=special, lock=lock)
        input, manual = self._asked(position, input, Manual(cuts, groups, missing, special))
        with self._replay(nodes, weighted=self._distributes(missing)) as replay:
            if not (found := choose(replay, position, None, input, manual)):
                raise ValueError(f"no split of node {node} that the options allow is worth enough: give cuts or groups")
            routing = [found[0], *found.surrogates]
            children = heirs(replay, position, routing, self._kept())
        rules = [*routing, *found.rules[1 : 1 + self.options.max_competitors]]
        self._change_rule(position, rules, len(found.surrogates), children, [node] if lock else [])
        return self.tree.nodes.ids[children_of(self.tree.nodes, [position])].tolist()

    @recorded()
    def merge(self, nodes: NodeIds) -> int:
        """Join some branches of one split, and return the id of the joined one.

        That is the largest of those that have splits below them, which stay and are counted afresh.
        """
        tree, positions = self.tree, list(self._positions(nodes).values())
        parent = common_parent(tree.nodes, positions)
        kept, node = self._kept(), Node(tree, parent)
        heir = max(positions, key=lambda at: (kept[at], tree.nodes.is_split[at], tree.nodes.summaries[at, WEIGHT]))
        before = [heir if at in positions else at for at in children_of(tree.nodes, [parent]).tolist()]
        children = list(dict.fromkeys(before))
        assert node.rule is not None
        rule, *surrogates = (joined(rule, list(map(children.index, before))) for rule in (node.rule, *node.surrogates))
        rules = [replace(rule, method="manual"), *surrogates, *node.competitors]
        self._change_rule(parent, rules, len(surrogates), children, [], is_scored=False)
        return int(tree.nodes.ids[heir])

    @recorded()
    def branch(self, nodes: NodeIds | None = None, *, one: bool = False) -> list[int]:
        """Split several leaves, by default all, or with `one` only that whose rule is worth most."""
        with self._replay(leaves := self._leaves(nodes)) as replay:
            found = {at: choose(replay, at, self._state.candidates.get(node)) for node, at in leaves.items()}
            if one and any(found.values()):
                best = max(filter(found.get, found), key=lambda at: found[at][0].worth)
                found = {best: found[best]}
            return self._branch(replay, found, [])

    @takes(Train)
    @recorded()
    def train(self, nodes: NodeIds | None = None, *, max_new_depth: int | None = None, **options: Any) -> Self:
        """Grow some leaves, by default all, by at most `max_new_depth` generations. `options` hold from now on."""
        check_option("max_new_depth", max_new_depth, whole(0, optional=True))
        leaves = self._leaves(nodes)
        self._set_options(options)
        if max_new_depth != 0:
            self._grow(leaves, max_new_depth or UNLIMITED)
        return self

    @recorded()
    def optimize(self, node: int = 0, **options: Any) -> Self:
        """Replace the splits below a node, except the locked ones, by those that leave the least training loss.

        The whole tree gets at most `max_leaf_nodes` within `max_depth`, or 16 leaves if neither is set. `options` hold
        from now on.
        """
        (position,) = self._positions([node]).values()
        below = np.arange(self.tree.n_nodes) == position
        below |= self.tree.nodes.below(below)
        self._set_options(options)
        ids = self.tree.nodes.ids[below]
        self._commit_tree(self._without(below & ~self._kept()))
        leaves = self._leaves(np.intersect1d(self.tree.nodes.leaf_ids, ids).tolist())
        with self._replay(leaves) as replay:
            optimize_leaves(replay, self.tree, list(leaves.values()))
            self._commit_tree(replay.grafted(self.tree, self._next_id), leaves)
        return self

    @recorded()
    def prune(self, nodes: NodeIds) -> Self:
        """Delete what lies below some nodes, except for locked splits and the splits that lead to them."""
        tree, marked = self.tree, np.zeros(self.tree.n_nodes, bool)
        marked[list(self._positions(nodes).values())] = True
        marked |= tree.nodes.below(marked)
        kept = self._kept()
        if (marked & kept).any() and not (marked & ~kept & (tree.nodes.is_split)).any():
            lock = min(self.locked.intersection(tree.nodes.ids[marked].tolist()))
            raise ValueError(f"nothing can be pruned while node {lock} is locked: unlock it first")
        self._commit_tree(self._without(marked & ~kept))
        return self

    @recorded()
    def lock(self, nodes: NodeIds) -> Self:
        """Keep the splits of some nodes through `prune` and `subtree`."""
        positions = self._positions(nodes)
        if leaves := sorted(set(positions).intersection(self.leaves)):
            raise ValueError(f"node {leaves[0]} is a leaf, so it has no split to lock")
        return self._set_locks(self.locked.union(positions))

    @recorded()
    def unlock(self, nodes: NodeIds) -> Self:
        return self._set_locks(self.locked.difference(self._positions(nodes)))

    @recorded()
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
            validation = Validation(given._replace(X=copied(given.X)))
            changes["validation"] = validation.data.summaries(tree.full)
        if changes.keys() - {"selection"}:  # the figures of an estimator's folds answer another question
            changes["cross_validation"] = None
        if changes:
            self._commit(tree=tree.replace(pruning=replace(self._pruning, **changes)), validation=validation)
        return self.tree.sequence

    @recorded()
    def forget_validation(self) -> Self:
        """Assess on the training data from now on."""
        self._commit(tree=self.tree.replace(pruning=replace(self._pruning, validation=None)), validation=None)
        return self

    @recorded()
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
        rule, names = Node(self.tree, position).rule, [described.name for described in self.tree.inputs]
        if rule is None or not manual.is_given:
            return input, manual
        if input is not None and names[position_of(input, names, "input")] != rule.input:
            return input, manual
        return rule.input, carried_over(rule, manual)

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

    def profiles(self, node: int = 0) -> list[Profile]:
        """Every input, ranked by its best rule at a node, with its rows and the target over its values."""
        with self.mutex:
            (position,) = (nodes := self._positions([node])).values()
            return profiles(partial(self._replay, nodes), position, self.tree)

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
        """The rule that `split` or `edit` would use and the figures of its branches, or None if there is none."""
        with self.mutex:
            (position,) = (nodes := self._positions([node])).values()
            input, manual = self._asked(position, input, Manual(cuts, groups, missing, special))
            with self._replay(nodes, weighted=self._distributes(missing)) as replay:
                if not (found := choose(replay, position, self._state.candidates.get(node), input, manual)):
                    return None
                return preview(replay, position, self.tree, found[0], found.surrogates, self._validation_at(position))
