"""How new rows compare with the training rows, as a whole and by period."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from html import escape
from typing import Any

import numpy as np

from ..base.figures import Figures, ratio, table_of
from ..base.schema import Label
from ..base.text import count_text, printable
from ..model.model import Model
from ..model.nodes import CLASSES, ROWS, WEIGHT
from ..pruning.assessment import reweights
from ..pruning.held_out import kish_rows
from ..report.drawing import Drawing
from ..report.png import SCALE, png
from ..report.svg import svg
from ..table.columns import position_of
from ..table.frames import open_frame
from ..table.target import with_event
from .chart import chart_of_leaves, chart_of_periods
from .outcomes import COLUMNS, outcomes, reversals, subject
from .shift import LARGE, MODERATE, Sizes, by_chance, shifted_splits, terms
from .tally import Counts, Tally, total

_N_SPLITS_SHOWN, _N_ROWS_SHOWN = 5, 40


class Stability:
    """New rows against those of training. docs/monitoring.md describes the figures and the tables."""

    def __init__(
        self, tree: Model, before: Sizes, counts: Counts, priors: bool, periods: Mapping[Label | None, "Stability"]
    ) -> None:
        self.tree, self._before, self._counts, is_leaf = tree, before, counts, tree.nodes.is_leaf
        rows, weights = counts.sizes[:, ROWS], counts.sizes[:, WEIGHT]
        effective_rows = kish_rows(counts.sizes[:1], np.array([counts.squared_weight]))[0]
        self._now = now = Sizes(rows, weights, float(ratio(rows[0], effective_rows)))
        self.by_period = dict(periods)
        self._terms = terms(before, now, is_leaf)
        self.rows, self.psi = round(now.rows[0]), float(self._terms.sum())
        self.chance = by_chance(before, now, tree.n_leaves)
        self._outcomes = (
            Figures() if counts.outcomes is None else outcomes(tree, counts.outcomes, counts.squares, priors)
        )
        self.outcome = {name: float(column[0]) for name, column in self._outcomes.items()}

    @cached_property
    def leaves(self) -> Figures:
        nodes, before, now = self.tree.nodes, self._before, self._now
        table = Figures(node=nodes.ids, rows=now.rows, training_share=before.weights / before.weights[0])
        table.update(share=now.weights / (now.weights[0] or np.nan), psi=np.zeros(len(nodes.ids)), **self._outcomes)
        return Figures({name: column[nodes.is_leaf] for name, column in table.items()} | {"psi": self._terms})

    @cached_property
    def splits(self) -> Figures:
        return shifted_splits(self.tree, self._before, self._now)

    @cached_property
    def new_levels(self) -> Figures:
        return table_of(("input", "level", "rows"), [(*key, n) for key, n in self._counts.new_levels.most_common()])

    @cached_property
    def new_gaps(self) -> Figures:
        return table_of(("input", "rows"), self._counts.new_gaps.most_common())

    @cached_property
    def reversals(self) -> Figures:
        return reversals(self.leaves) if self.outcome else Figures()

    @cached_property
    def periods(self) -> Figures:
        names = ["period", "rows", "psi", "chance", "new_levels", "new_gaps"]
        rows = [
            [label, own.rows, own.psi, own.chance, own._counts.new_levels.total(), own._counts.new_gaps.total()]
            for label, own in self.by_period.items()
        ]
        if self.outcome:
            names += [*COLUMNS, "reversals"]
            for row, own in zip(rows, self.by_period.values(), strict=True):
                outcome = dict.fromkeys(COLUMNS, np.nan) | {"known": 0} | own.outcome
                row += [*outcome.values(), len(own.reversals.get("node", ()))]
        return table_of(names, rows)

    @property
    def tables(self) -> dict[str, Figures]:
        names = ("periods", "splits", "new_levels", "new_gaps", "reversals", "leaves")
        return {name: getattr(self, name) for name in names}

    @property
    def shifted_periods(self) -> dict[Label | None, float]:
        """The index of each period in which it is more than chance explains, the largest first."""
        found = {label: own.psi for label, own in self.by_period.items() if own.psi > own.chance}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def to_svg(self, path: str | os.PathLike[str] | None = None) -> str:
        """A chart by period, or else by leaf, which is also written to `path` if that is given."""
        return svg(self._chart(), path)

    def to_png(self, path: str | os.PathLike[str] | None = None, *, scale: float = SCALE) -> bytes:
        """The chart of `to_svg` as PNG. It needs matplotlib."""
        return png(self._chart(), path, scale)

    def _chart(self) -> Drawing:
        chart = chart_of_periods if self.by_period else chart_of_leaves
        return chart(self.periods if self.by_period else self.leaves, self._headline(), subject(self.tree))

    def _headline(self) -> str:
        verdict = "Stable" if self.psi < MODERATE else "Moderate shift" if self.psi < LARGE else "Large shift"
        if MODERATE <= self.psi <= self.chance or np.isnan(self.psi):
            verdict = "Too few rows to tell"
        figure = f"PSI {self.psi:.4f} on {count_text(self.rows, 'row')}"
        label, worst = next(iter(self.shifted_periods.items()), (None, 0.0))
        if worst < MODERATE or worst <= self.psi:
            return f"{verdict}: {figure}"
        where = "the rows without a period" if label is None else f"period {printable(str(label))}"
        return f"{verdict} as a whole: {figure}, but {worst:.4f} in {where}"

    def _paragraphs(self) -> Iterator[str]:
        head = self._headline()
        if self.outcome:
            figures = "{actual:.4g} ({low:.4g} to {high:.4g}), expected {expected:.4g}".format(**self.outcome)
            head += f"\nActual {printable(subject(self.tree))}: {figures}"
        yield head
        tables = self.tables
        tables["splits"] = Figures({name: column[:_N_SPLITS_SHOWN] for name, column in self.splits.items()})
        headings = {"splits": "Splits that have shifted most", "reversals": "Leaves whose order has reversed"}
        for name, table in tables.items():
            if any(map(len, table.values())):
                text = _rounded(table).text(None if name == "periods" else _N_ROWS_SHOWN)
                yield f"{headings.get(name, name.replace('_', ' ').capitalize())}\n{text}"

    def __repr__(self) -> str:
        return "\n\n".join(self._paragraphs())

    def _repr_html_(self) -> str:
        return f"<div>{self.to_svg()}<pre>{escape(repr(self))}</pre></div>"


def _rounded(table: Figures) -> Figures:
    """Shares and indexes to four decimals, to fit a screen."""
    short = {"training_share", "share", "psi", "chance", "reach"}
    return Figures({name: column.round(4) if name in short else column for name, column in table.items()})


def concluded(tally: Tally, priors: bool) -> Stability:
    tree, counts = tally.tree, tally.counts
    if not counts or not (whole := total(tree, counts.values())).sizes[0, WEIGHT] > 0:
        raise ValueError("there are no rows with a weight to monitor" if counts else "there are no rows to monitor")
    training = tree.nodes.summaries
    before = Sizes(training[:, ROWS], training[:, ROWS if tally.counts_rows else WEIGHT])
    if priors := reweights(tree, priors):
        multipliers, mix = np.array(tree.class_weights), training[0, CLASSES:] / training[0, WEIGHT]
        unevenness = (mix * multipliers**2).sum() / (mix * multipliers).sum() ** 2
        before = Sizes(before.rows, (training[:, CLASSES:] * multipliers).sum(axis=1), unevenness)
    periods = {p.label: Stability(tree, before, counts[p], priors, {}) for p in sorted(filter(None, counts))}
    return Stability(tree, before, whole, priors, periods)


def stability(
    tree: Model,
    X: Any,
    y: Any,
    by: Any,
    period: str | None,
    event: Any,
    sample_weight: Any,
    exposure: Any,
    priors: bool,
) -> Stability:
    if isinstance(by, str):
        frame = open_frame(X)
        by = frame.column(position_of(by, frame.names() or [], "by"))
    tally = Tally(tree.replace(target=with_event(tree.target, event)), period)
    tally.add(X, y, by, sample_weight, exposure)
    return concluded(tally, priors)
