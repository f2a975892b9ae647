"""Sums over blocks of rows, so that no more than one block need be in memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.criteria import CRITERIA
from ..base.messages import named
from ..base.outputs import refuse_several
from ..base.quoting import quoted
from ..base.schema import MISSING_LEVEL, UNKNOWN_LEVEL, Floats, Input, Label, Table
from ..model.model import Model
from ..model.nodes import CLASSES, WEIGHT
from ..pruning.held_out import HeldOut, merged
from ..table.columns import labelled, level_positions, locate, scoring_table
from ..table.frames import only_column, open_frame
from ..table.series import read_series
from ..table.target import check_exposure, encode_known_values, rates_and_weights, read_weights
from ..table.values import Values, take_or_missing
from .periods import Period, refuse_too_many, rows_by_period

#: Of one input. Rows with any further ones are counted together, so that a column of identifiers takes no memory.
MAX_NEW_LEVELS = 1000
#: Under a quantile, a row's target lies below its estimate, at it or above it. These are counted as classes.
BELOW, AT, ABOVE = SIDES = range(3)


@dataclass
class Counts:
    """What some rows add up to."""

    #: A summary for each node, of all the rows and of those whose target is known.
    sizes: Floats
    #: The sum of the squares of all the rows' weights.
    squared_weight: float
    outcomes: Floats | None = None
    #: Of the latter rows' weights by node, if they have a sample_weight.
    squares: Floats | None = None
    #: Rows, by input and level, and by input.
    new_levels: Counter[tuple[str, Label | None]] = field(default_factory=Counter)
    new_gaps: Counter[str] = field(default_factory=Counter)


def total(tree: Model, parts: Iterable[Counts]) -> Counts:
    parts = list(parts)
    whole = Counts(sum((part.sizes for part in parts[1:]), parts[0].sizes), sum(part.squared_weight for part in parts))
    if outcomes := [part.outcomes for part in parts if part.outcomes is not None]:
        whole.outcomes = sum(outcomes[1:], outcomes[0]) if CRITERIA[tree.criterion].pinball else merged(tree, outcomes)
    if squares := [part.squares for part in parts if part.squares is not None]:
        whole.squares = sum(squares[1:], squares[0])
    for part in parts:
        whole.new_levels.update(part.new_levels)
        whole.new_gaps.update(part.new_gaps)
    return whole


class Tally:
    """The counts of each period. Without periods, all rows are under None."""

    def __init__(self, tree: Model, period: str | None = None) -> None:
        refuse_several(tree.target, "monitoring")
        self.tree, self.length = tree.replace(refuse_unseen=False), period
        self.counts: dict[Period | None, Counts] = {}
        #: Whether a rate tree was given no exposure, so that only its training rows can be compared, and no weights.
        self.counts_rows = False
        self._named_levels: dict[str, set[Label]] = {described.name: set() for described in tree.used_inputs}

    def add(self, X: Any, y: Any, by: Any, sample_weight: Any, exposure: Any) -> None:
        tree, frame = self.tree, open_frame(X)
        if not (n_rows := frame.shape[0]):
            return
        table = scoring_table(X, tree.inputs, tree.predictor.used)
        sample_weight, exposure = read_weights(sample_weight, n_rows), read_weights(exposure, n_rows, "exposure")
        values = None if y is None else _read(y, "y", n_rows)
        sample_weight = _without_left_out_classes(tree, values, sample_weight)
        weights = (
            np.ones(n_rows) * (1 if sample_weight is None else sample_weight) * (1 if exposure is None else exposure)
        )
        self.counts_rows = tree.target.has_exposure and exposure is None
        weights = (weights > 0).astype(float) if self.counts_rows else weights
        periods, squares = self._periods(by, n_rows), weights**2
        block = {
            period: Counts(self._sizes(table, rows, weights), squares[rows].sum()) for period, rows in periods.items()
        }
        if values is not None and (known := ~values.missing() & (weights > 0)).any():
            data = self._known_rows(table, values, known, sample_weight, exposure)
            for period, rows in periods.items():
                if len(rows := rows[known[rows]]):
                    block[period].outcomes = self._outcomes(data, rows)
                    if sample_weight is not None:
                        block[period].squares = self._sizes(table, rows, squares)[:, WEIGHT]
        for described, j in zip(tree.used_inputs, locate(frame, tree.inputs, tree.predictor.used), strict=True):
            self._count_novelties(described, read_series(frame.column(j), described.name), periods, block)
        for period, counts in block.items():
            self.counts[period] = total(tree, [self.counts[period], counts]) if period in self.counts else counts
        refuse_too_many(len(self.counts))

    def _periods(self, by: Any, n_rows: int) -> dict[Any, NDArray[np.intp]]:
        if by is None and self.length is not None:
            raise ValueError(named("period") + " needs a column of dates: give " + named("by"))
        if by is None:
            return {None: np.arange(n_rows)}
        periods = rows_by_period(_read(by, "by", n_rows), self.length)
        if len({isinstance(p.label, str) for p in [*periods, *self.counts] if p and not p.is_missing}) > 1:
            raise ValueError(named("by") + " has numbers in some rows and text or dates in others: use one type")
        return periods

    def _sizes(self, table: Table, rows: NDArray[np.intp], weights: Floats) -> Floats:
        shares = self.tree.nodes.row_shares() if self.counts_rows else None
        return self.tree.predictor.sizes(table, rows, self.tree.n_jobs, weights, shares)

    def _known_rows(
        self, table: Table, values: Values, known: NDArray[np.bool_], sample_weight: Any, exposure: Any
    ) -> HeldOut:
        """Targets and weights for the whole table, with zeros where the target is unknown."""
        check_exposure(self.tree.target, exposure)
        codes = encode_known_values(values._replace(data=values.data[known], gaps=None), self.tree.target)
        factors = [None if column is None else column[known] for column in (sample_weight, exposure)]
        rates, weights = rates_and_weights(codes, self.tree.criterion, *factors)
        y, all_weights = np.zeros(len(known), rates.dtype), np.zeros(len(known))
        y[known], all_weights[known] = rates, 1 if weights is None else weights
        if CRITERIA[self.tree.criterion].pinball:
            estimates = self.tree.predictor.look_up(table, None, self.tree.n_jobs, self.tree.nodes.values[:, 0])
            y = (AT + np.sign(y - estimates)).astype(np.int32)
        return HeldOut(table, y, all_weights)

    def _outcomes(self, data: HeldOut, rows: NDArray[np.intp]) -> Floats:
        tree = self.tree
        if CRITERIA[tree.criterion].pinball:
            return tree.predictor.summarise(data.X, rows, tree.n_jobs, data.y, data.weights, len(SIDES), 0, None)
        return data.summaries(tree, rows)

    def _count_novelties(
        self, described: Input, values: Values, periods: dict[Any, NDArray[np.intp]], block: dict[Any, Counts]
    ) -> None:
        is_missing, name = values.missing(), described.name
        if described.kind != "interval":
            values = labelled(values, described)
            codes = values.positions()
            positions = take_or_missing(level_positions(values, described), codes)
            is_missing, is_new = positions == MISSING_LEVEL, positions == UNKNOWN_LEVEL
            if is_new.any():
                labels = self._names_of_levels(name, values, codes[is_new])
                for period, rows in periods.items():
                    for code, count in zip(*np.unique(codes[rows[is_new[rows]]], return_counts=True), strict=True):
                        block[period].new_levels[name, labels.get(code)] += int(count)
        if described.complete and is_missing.any():
            for period, rows in periods.items():
                block[period].new_gaps += Counter({name: int(np.count_nonzero(is_missing[rows]))})

    def _names_of_levels(self, name: str, values: Values, codes: NDArray[Any]) -> dict[int, Label]:
        """The labels of these codes, as far as they are among the input's first new levels."""
        kept, labels = self._named_levels[name], {}
        for code in codes[np.sort(np.unique(codes, return_index=True)[1])].tolist():
            if (label := (values.labels or ())[code]) in kept or len(kept) < MAX_NEW_LEVELS:
                kept.add(label)
                labels[code] = label
        return labels


def _without_left_out_classes(tree: Model, y: Values | None, weights: Floats | None) -> Floats | None:
    """The training rows of a class of weight 0 are in no figure of the model, so its new rows must not count either."""
    if tree.class_weights is None:
        return weights
    is_left_out = (np.array(tree.class_weights) == 0) & (tree.nodes.summaries[0, CLASSES:] == 0)
    if not is_left_out.any():
        return weights
    if y is None or y.missing().any():
        label = quoted(tree.target.classes[is_left_out.argmax()], 60)
        raise ValueError(
            f"the fit left out the class {label}, whose weight is 0, so new rows compare with its own only where their "
            "class is known: give the target of every row, or recalibrate the model on rows of all classes"
        )
    return ~is_left_out[encode_known_values(y, tree.target)] * (1.0 if weights is None else weights)


def _read(column: Any, name: str, n_rows: int) -> Values:
    values = read_series(only_column(column, name)[1], name)
    if len(values.data) != n_rows:
        raise ValueError(f"{name} has {len(values.data):,} values, but there are {n_rows:,} rows")
    return values
