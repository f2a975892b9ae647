"""Starting a session, and the steps that it offers."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..base.checks import check_option, one_of, whole
from ..base.declarations import declarations
from ..base.parallel import Workers, resolve_threads
from ..base.quoting import quoted
from ..base.schema import Kind
from ..growth.options import UNLIMITED, Options, SelectionOptions
from ..growth.recording import record_of
from ..growth.replay import Trails
from ..growth.settings import implied_by_exposure, kind_for
from ..growth.training import Training
from ..measures import Measure, resolve_measure
from ..model.choice import SELECTIONS, SEQUENCES, TIES, Pruning
from ..model.nodes import WEIGHT
from ..model.splicing import children_of
from ..model.views import Node
from ..pruning.held_out import held_out
from ..pruning.sequence import SubtreeSequence
from ..table.columns import copied, training_table
from ..table.target import encode_one_output, refuse_target_as_input, with_event
from ..tree import Tree, load
from .candidates import Candidates, choose, with_branches
from .editing import common_parent, heirs, joined
from .folds import with_folds
from .looks import Preview, Profile
from .named_split import Manual, SpecialBranches
from .optimizing import optimize_leaves
from .preview import preview
from .profiles import profiles
from .recording import recorded
from .script import Opening, opening_of
from .setup import refreshed, resumed, resumed_record, root_of, separate, with_levels_of
from .signatures import NodeIds, Resume, Start, Train, takes
from .state import State
from .validation import Validation
from .workings import Workings


def _owning(training: Training) -> Training:
    """A training that is not yet coded, cut loose from the caller's arrays, which may be edited between steps."""
    training.table = copied(training.table)
    return training


class Steering(Workings):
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
            root = root_of(training, workers)
        self._begin(training, root.replace(record=record_of(training)), n_jobs, {}, opening)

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
        opening, changed = opening_of("Session.resume", data | options), options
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
                tree = refreshed(tree, training, workers, trails).replace(
                    record=resumed_record(tree, training, changed)
                )
        session._begin(training, tree, n_jobs, trails, opening)
        return session

    def _begin(
        self, training: Training | None, tree: Tree, n_jobs: int | None, trails: Trails, opening: Opening
    ) -> None:
        self.n_jobs, self._trails = n_jobs, trails
        pruning = tree.pruning or Pruning(measure=tree.sequence.measure, selection=SelectionOptions().selection)
        self._start(State(tree.replace(n_jobs=n_jobs, pruning=pruning), training), opening)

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
            found = {node: with_branches(replay, at, self.tree, choose(replay, at)) for node, at in nodes.items()}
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
