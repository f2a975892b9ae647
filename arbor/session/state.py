"""All that a step can change, and how an earlier state is kept as its difference from a later one."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.schema import Floats
from ..growth.training import Training
from ..model.choice import Pruning
from ..model.nodes import Nodes, spans
from ..model.splicing import pooled, positions_in
from ..tree import Tree
from .candidates import Candidates
from .history import Way
from .steps import Log
from .validation import Validation


class State(NamedTuple):
    tree: Tree
    training: Training | None
    validation: Validation | None = None
    candidates: Mapping[int, Candidates] = {}
    log: Log | None = None

    @property
    def pruning(self) -> Pruning:
        assert self.tree.pruning is not None
        return self.tree.pruning


def way_to(state: State, neighbour: State) -> Way[State]:
    """Keeps only the nodes, validation figures and candidates that the neighbour lacks."""
    tree, pruning = state.tree, state.pruning
    whole = _NodesPatch(tree.full.nodes, neighbour.tree.full.nodes)
    figures = _FiguresPatch(pruning.validation, neighbour.pruning.validation, whole.sources)
    selected = None if tree.full_nodes is None else _NodesPatch(tree.nodes, tree.full_nodes)
    own = {node: found for node, found in state.candidates.items() if neighbour.candidates.get(node) is not found}
    absent = neighbour.candidates.keys() - state.candidates.keys()
    hollow = tree.replace(nodes=None, full_nodes=None, pruning=replace(pruning, validation=None))
    return _Patch(
        state._replace(tree=hollow, candidates=own), weakref.ref(tree), whole, selected, figures, absent
    ).applied


class _Runs:
    """Positions that mostly follow one another: 7 8 9 3 4 is kept as the starts 7 3 and the lengths 3 2."""

    def __init__(self, positions: NDArray[np.int64]) -> None:
        firsts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
        self.starts, self.lengths = positions[firsts], np.diff(firsts, append=len(positions))

    def positions(self) -> NDArray[np.int64]:
        return spans(self.starts, self.lengths)


def _order(sources: NDArray[np.int64], is_shared: NDArray[np.bool_], n_in_base: int) -> _Runs:
    """Where each row is once the rows that are not shared are put after the base."""
    return _Runs(np.where(is_shared, sources, n_in_base + np.cumsum(~is_shared) - 1))


class _NodesPatch:
    def __init__(self, nodes: Nodes, base: Nodes) -> None:
        self.own: Nodes | None = None
        if nodes is base:
            self.order = _Runs(np.arange(len(nodes.ids)))
            return
        sources = positions_in(base, nodes.ids)
        is_shared = _are_same(nodes, base, sources)
        self.own, self.order = nodes.taken(np.flatnonzero(~is_shared)), _order(sources, is_shared, len(base.ids))

    @property
    def sources(self) -> NDArray[np.int64]:
        return self.order.positions()

    def applied(self, base: Nodes) -> Nodes:
        return base if self.own is None else pooled(base, self.own).taken(self.sources)


class _FiguresPatch:
    """For an array with a row for each node. `sources` say which row of the base may be the same."""

    def __init__(self, figures: Floats | None, base: Floats | None, sources: NDArray[np.int64]) -> None:
        self.own, self.order = figures, None
        if figures is not None and figures is base:
            self.own, self.order = figures[:0].copy(), _Runs(np.arange(len(figures)))
        elif figures is not None and base is not None and figures.shape[1] == base.shape[1]:
            is_shared = (sources < len(base)) & (figures == base.take(sources, axis=0, mode="clip")).all(axis=1)
            self.own, self.order = figures[~is_shared], _order(sources, is_shared, len(base))

    def applied(self, base: Any) -> Floats | None:
        if self.own is None or self.order is None:
            return self.own
        return np.vstack([base, self.own])[self.order.positions()]


class _Patch(NamedTuple):
    #: Its tree has no nodes, and it has only the candidates that the neighbour lacks.
    hollow: State
    #: The tree itself, for as long as anyone else holds it.
    held: Callable[[], Tree | None]
    whole: _NodesPatch
    selected: _NodesPatch | None
    figures: _FiguresPatch
    absent: set[int]

    def applied(self, neighbour: State) -> State:
        shared = {node: found for node, found in neighbour.candidates.items() if node not in self.absent}
        tree = self.held() or self._rebuilt(neighbour)
        return self.hollow._replace(tree=tree, candidates={**shared, **self.hollow.candidates})

    def _rebuilt(self, neighbour: State) -> Tree:
        tree, whole = self.hollow.tree, self.whole.applied(neighbour.tree.full.nodes)
        pruning = replace(self.hollow.pruning, validation=self.figures.applied(neighbour.pruning.validation))
        if self.selected is None:
            return tree.replace(nodes=whole, pruning=pruning)
        return tree.replace(nodes=self.selected.applied(whole), full_nodes=whole, pruning=pruning)


def _are_same(nodes: Nodes, base: Nodes, sources: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each node has the figures and the rules of its source in the base, if it has one there."""
    if nodes.summaries.shape[1] != base.summaries.shape[1]:
        return np.zeros(len(sources), bool)
    links = base.links.take(sources)
    same = (sources >= 0) & _agree(nodes.links, links, ("parent", "first_child", "first_rule"))
    same &= (nodes.summaries == base.summaries[sources]).all(axis=1) & (nodes.values == base.values[sources]).all(
        axis=1
    )

    n_rules = (1 + links["n_surrogates"] + links["n_competitors"]) * (same & nodes.is_split)
    owners = np.repeat(np.arange(len(same)), n_rules)
    rules = nodes.rules.take(spans(nodes.links["first_rule"], n_rules))
    others = base.rules.take(spans(links["first_rule"], n_rules))
    rules_agree = _agree(rules, others, ("first_entry",))

    n_entries = rules["n_entries"] * rules_agree
    entries = nodes.entries.take(spans(rules["first_entry"], n_entries))
    entries_agree = _agree(entries, base.entries.take(spans(others["first_entry"], n_entries)), ())
    same[owners[~rules_agree]] = same[np.repeat(owners, n_entries)[~entries_agree]] = False
    return same


def _agree(records: NDArray[np.void], others: NDArray[np.void], ignored: tuple[str, ...]) -> NDArray[np.bool_]:
    names = [name for name in records.dtype.names or () if name not in ignored]
    return np.logical_and.reduce([records[name] == others[name] for name in names])
