"""The population stability index over a tree's leaves, and actual against expected."""

import os
from html import escape
from typing import Any

import numpy as np

from ..base.criteria import CRITERIA
from ..base.figures import Figures, ratio
from ..base.schema import Floats
from ..base.text import count_text
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT, reweighted
from ..model.views import descend
from ..pruning.intervals import node_intervals
from ..report.svg import svg
from ..table.columns import position_of
from ..table.frames import open_frame
from .chart import chart
from .tally import MISSING_PERIOD, Tally

MODERATE, LARGE = 0.1, 0.25
EMPTY_ROWS = 0.5


def contributions(training: Floats, now: Floats) -> Floats:
    """Each group's term of the index. An empty one counts as half a row, but as no more than its other share."""
    old, new = (ratio(part[:, WEIGHT], part[:, WEIGHT].sum()) for part in (training, now))
    p = np.where(old == 0, np.minimum(ratio(EMPTY_ROWS, training[:, ROWS].sum()), new), old)
    q = np.where(new == 0, np.minimum(ratio(EMPTY_ROWS, now[:, ROWS].sum()), old), new)
    return (q - p) * np.log(np.where(p == q, 1, ratio(q, p)))


class Stability:
    """`psi`, with the tables `leaves`, `splits`, `periods`, `new_levels`, `new_gaps` and `reversals`."""

    def __init__(self, tally: Tally) -> None:
        if not tally.sizes:
            raise ValueError("there are no rows to monitor")
        self.tree = tree = tally.tree
        nodes, leaf, now = tree.nodes, tree.nodes.is_leaf, tally.sizes[None]
        old, terms = nodes.summaries, contributions(nodes.summaries[leaf], now[leaf])
        self.psi, self.rows = float(terms.sum()), round(now[0, ROWS])
        self.leaves = Figures(node=nodes.ids[leaf], rows=now[leaf, ROWS], psi=terms)
        self.leaves.update(training_share=old[leaf, WEIGHT] / old[0, WEIGHT], share=now[leaf, WEIGHT] / now[0, WEIGHT])
        self.splits = _splits(tree, now)
        self.new_levels = _table("input level rows", [(*key, n) for key, n in tally.new_levels.most_common()])
        self.new_gaps = _table("input rows", tally.new_gaps.most_common())
        self.outcome: dict[str, float] = {}
        self.reversals = Figures()
        if tally.outcomes:
            self._compare(tally.outcomes[None])
        rows = []
        for period in sorted(tally.sizes.keys() - {None}, key=lambda p: (p == MISSING_PERIOD, isinstance(p, str), p)):
            sizes = tally.sizes[period]
            outcome = _outcomes(tree, tally.outcomes.get(period, 0 * tally.outcomes[None])) if self.outcome else {}
            psi = contributions(old[leaf], sizes[leaf]).sum()
            rows.append((str(period), round(sizes[0, ROWS]), psi, *(column[0] for column in outcome.values())))
        self.periods = _table(" ".join(["period rows psi", *self.outcome]), rows)

    def _compare(self, summaries: Floats) -> None:
        columns, leaves = _outcomes(self.tree, summaries), self.leaves
        self.outcome = {name: float(column[0]) for name, column in columns.items()}
        leaves.update({name: column[self.tree.nodes.is_leaf] for name, column in columns.items()})
        ids, expected = leaves["node"], leaves["expected"]
        pairs = [
            (ids[k], ids[j])
            for k, low in enumerate(leaves["low"])
            for j in np.flatnonzero((expected > expected[k]) & (leaves["high"] < low))
        ]
        self.reversals = _table("node now_above", pairs)

    @property
    def largest_psi(self) -> float:
        """Of all rows, or of any one period."""
        return float(np.nanmax([self.psi, *self.periods["psi"]]))

    @property
    def tables(self) -> dict[str, Figures]:
        names = ("periods", "splits", "new_levels", "new_gaps", "reversals", "leaves")
        return {name: getattr(self, name) for name in names}

    def to_svg(self, path: str | os.PathLike[str] | None = None) -> str:
        """A chart of the index by period, which is also written to `path` if that is given."""
        return svg(chart(self.periods, self.psi, (MODERATE, LARGE)), path)

    def _repr_html_(self) -> str:
        return f"<div>{self.to_svg()}<pre>{escape(repr(self))}</pre></div>"

    def __repr__(self) -> str:
        verdict = "Stable" if self.psi < MODERATE else "Moderate shift" if self.psi < LARGE else "Large shift"
        head = f"{verdict}: PSI {self.psi:.4f} on {count_text(self.rows, 'row')}"
        if self.largest_psi > self.psi:
            head += f", and up to {self.largest_psi:.4f} in one period"
        if self.outcome:
            head += "\nActual {actual:.4g} ({low:.4g} to {high:.4g}), expected {expected:.4g}".format(**self.outcome)
        filled = {name: table for name, table in self.tables.items() if any(map(len, table.values()))}
        return "\n\n".join([head, *(f"{name.replace('_', ' ').capitalize()}\n{t}" for name, t in filled.items())])


def stability(tree: Model, X: Any, y: Any, by: Any, sample_weight: Any, exposure: Any) -> Stability:
    if isinstance(by, str):
        frame = open_frame(X)
        by = frame.column(position_of(by, frame.names() or [], "by"))
    tally = Tally(tree)
    tally.add(X, y, by, sample_weight, exposure)
    return Stability(tally)


def _outcomes(tree: Model, summaries: Floats) -> dict[str, Floats]:
    """By node, the event's rate or the mean. Priors are taken out of the estimates, since rows come unweighted."""
    if CRITERIA[tree.criterion].pinball:
        raise ValueError("a tree of quantiles predicts no mean to compare with: leave the target out")
    values, leaf, weights = tree.nodes.values, tree.nodes.is_leaf, summaries[:, WEIGHT]
    if tree.class_weights is not None:
        values = reweighted(values, 1 / np.array(tree.class_weights))
    k = tree.target.classes.index(tree.event) if tree.target.classes else 0
    actual = ratio(summaries[:, CLASSES + k] if tree.target.classes else summaries[:, MEAN] * weights, weights)
    expected = values[:, k].copy()
    expected[0] = ratio((expected * weights)[leaf].sum(), weights[0])
    low, high = node_intervals(tree, summaries)
    return {"known": summaries[:, ROWS], "expected": expected, "actual": actual, "low": low[:, k], "high": high[:, k]}


def _splits(tree: Model, now: Floats) -> Figures:
    """Each split's index among the rows that reach it, ranked by that times their share, with its gaining branch."""
    old, rows = tree.nodes.summaries, []
    conditions = {position: condition for position, condition, _ in descend(tree)}
    for at in np.flatnonzero(tree.nodes.is_split & (now[:, WEIGHT] > 0)):
        link = tree.nodes.links[at]
        children = link["first_child"] + np.arange(link["n_children"])
        before, after = (ratio(part[children, WEIGHT], part[at, WEIGHT]) for part in (old, now))
        k, psi = np.argmax(after - before), contributions(old[children], now[children]).sum()
        branch = conditions[children[k]]
        assert branch is not None
        rows.append((tree.nodes.ids[at], branch.text(5), before[k], after[k], psi, now[at, WEIGHT] / now[0, WEIGHT]))
    return _table("node branch training_share share psi reach", sorted(rows, key=lambda row: -row[-1] * row[-2]))


def _table(names: str, rows: list[Any]) -> Figures:
    columns = {name: [row[j] for row in rows] for j, name in enumerate(names.split())}
    return Figures({k: np.array(v, object if any(isinstance(c, str) for c in v) else None) for k, v in columns.items()})
