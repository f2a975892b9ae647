"""Where to stop, when rows are taken in the order of their scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.arithmetic import dot
from ..base.figures import Headed, ratio
from ..base.messages import named
from ..base.quoting import quoted
from ..base.schema import Floats, Label
from ..base.text import label_text
from ..measures import IN_FRACTIONS
from ..model.decisions import Decisions
from ..model.matrices import decisions_from
from ..model.model import Model
from ..model.nodes import CLASSES, ROWS
from .scorer import Scorer

_TAKE, _LEAVE = "take", "leave"


class Stakes(NamedTuple):
    """What a row of each class earns if it is taken, and under each decision that is open for the other rows."""

    decision: Label
    taken: Floats
    others: Decisions

    def if_left(self, values: Floats) -> Floats:
        """For rows with these probabilities, by class: what the best of the other decisions earns."""
        return np.array(self.others.profit).T[self.others.choose(values)]

    def earned(self, scorer: Scorer, values: Floats, summaries: Floats) -> tuple[float, Floats]:
        """The profit if no row is taken, and what taking each group adds to it."""
        counts, left = summaries[:, CLASSES:] * scorer.class_weights, self.if_left(values)
        return float((counts * left).sum()), dot(counts, self.taken - left)


def stakes_for(tree: Model, profits: Any, costs: Any, decision: Label | None) -> Stakes | None:
    """From the caller's matrix, or else the tree's. None if there is neither."""
    decisions = tree.decisions if profits is None and costs is None else _given(tree, profits, costs)
    if decisions is None:
        if decision is not None:
            raise ValueError(named("decision") + " needs profits or costs, and the tree has none: give them too")
        return None
    labels, profit = decisions.labels, np.array(decisions.profit)
    if decision is not None and decision not in labels:
        raise ValueError(f"decision {quoted(decision, 60)} is not among the decisions {quoted(list(labels), 200)}")
    if decision is None:
        # A decision that earns the same whatever the class, as declining or not mailing does, is no way to take a row.
        risky = [label for label, spread in zip(labels, np.ptp(profit, axis=0), strict=True) if spread] or list(labels)
        decision = tree.event if tree.event in risky else risky[0]
    assert decision is not None
    k = labels.index(decision)
    if len(labels) == 1:
        return Stakes(decision, profit[:, k], Decisions((_LEAVE,), ((0,),) * len(profit)))
    return Stakes(decision, profit[:, k], Decisions(labels[:k] + labels[k + 1 :], np.delete(profit, k, 1).tolist()))


def _given(tree: Model, profits: Any, costs: Any) -> Decisions:
    if profits is not None and costs is not None:
        raise ValueError(named("profits") + " and " + named("costs") + " exclude each other: give only one")
    if not tree.target.classes:
        raise ValueError(f"profits and costs need classes, but {tree.target.name!r} is an interval target")
    matrix = costs if profits is None else profits
    if isinstance(matrix, Mapping):
        matrix = {label: {_TAKE: row} if np.isscalar(row) else row for label, row in matrix.items()}
    return decisions_from(matrix, tree.target, as_costs=profits is None)


class Cutoffs(Headed):
    """A row for each cut-off. It takes the rows of its own `nodes` and of those above it."""

    #: Whether it counts the fractions of distributed rows in the leaves, though such a row can get only one action.
    in_fractions = False

    def actions(self, taken: Label, others: Label, *, share: float | None = None) -> dict[int, Label]:
        """An action for each node, at the best cut-off or else at the last that takes at most a `share` of the rows."""
        if self.in_fractions:
            raise ValueError(
                "these figures count distributed rows in fractions, which no actions can follow: "
                "take the cut-offs of tree.assess(X, y)"
            )
        if share is None and "best" not in self:
            raise ValueError("without profits no cut-off is the best: give profits to cutoffs, or a share here")
        is_within = self["best"] if share is None else self["cumulative_share"] <= share
        last = np.flatnonzero(is_within).max(initial=-1)
        return {id: taken if row <= last else others for row, ids in enumerate(self["nodes"]) for id in ids}


def cutoff_table(
    tree: Model,
    scorer: Scorer,
    scored: tuple[Floats, Floats],
    stops: NDArray[np.int32] | None,
    stakes: Stakes | None,
    ascending: bool | None,
    terms: str,
) -> Cutoffs:
    """`scored` and `stops` are as in Assessment. `terms` ends the heading."""
    # Any node where rows can stop has its place in a strategy, even if none of these do.
    can_stop, estimates = tree.nodes.is_leaf, scored[0]
    if stops is not None:  # an action goes by the node that shares a row, and not by the row's blend
        can_stop, estimates = can_stop | tree.nodes.distributing, tree.nodes.values[stops]
    ids = tree.nodes.ids[can_stop].tolist()
    values = np.vstack([tree.nodes.values[can_stop], estimates])
    summaries = np.vstack([np.zeros((len(ids), scored[1].shape[1])), scored[1]])
    scores = values[:, scorer.event if scorer.classes else 0]
    keys, order = [scores if ascending else -scores], "rising prediction" if ascending else "falling prediction"
    if stakes is not None and ascending is None:
        keys, order = [dot(values, stakes.if_left(values) - stakes.taken), *keys], "falling expected profit"
    _, firsts, groups = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
    groups = groups.ravel()
    nodes = np.empty(len(firsts), object)
    nodes.fill(())
    for group, id in zip(groups[: len(ids)].tolist(), ids, strict=True):
        nodes[group] += (id,)
    figures = summaries[:, ROWS], scorer.weights(summaries), scorer.responses(summaries)
    rows, weights, responses = (np.bincount(groups, figure) for figure in figures)
    table = Cutoffs(
        score=scores[firsts],
        nodes=nodes,
        rows=rows,
        weight=weights,
        share=ratio(weights, weights.sum()),
        rate=ratio(responses, weights),
        cumulative_rows=rows.cumsum(),
        cumulative_weight=weights.cumsum(),
        cumulative_share=ratio(weights.cumsum(), weights.cumsum()[-1]),
        cumulative_rate=ratio(responses.cumsum(), weights.cumsum()),
        captured=ratio(responses.cumsum(), responses.sum()),
    )
    table.in_fractions = stops is None and bool(tree.nodes.distributing.any())
    table.heading = f"Cut-offs by {order}{terms}" + f", {IN_FRACTIONS}" * table.in_fractions
    if stakes is not None:
        start, added = stakes.earned(scorer, values, summaries)
        _add_profits(table, start, np.bincount(groups, added), stakes.decision)
    return table


def _add_profits(table: Cutoffs, start: float, added: Any, decision: Label) -> None:
    totals = start + np.append(0, added).cumsum()
    best = int(totals.argmax())
    table.update(profit=added, cumulative_profit=totals[1:], best=np.arange(1, len(totals)) == best)
    share = f"the first {table['cumulative_share'][best - 1]:.1%}" if best else "none"
    table.heading += f"\nBest: {label_text(decision)} for {share} of the rows, for a profit of {totals[best]:,.8g}"
