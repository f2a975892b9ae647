"""Sums over blocks of rows, so that no more than one block need be in memory."""

from collections import Counter
from typing import Any

import numpy as np

from ..base.outputs import refuse_several
from ..base.schema import Floats
from ..model.model import Model
from ..pruning.held_out import held_out, merged
from ..table.columns import labelled, locate, match_labels
from ..table.frames import only_column, open_frame
from ..table.series import read_series
from ..table.target import check_weights
from ..table.values import Values, decode, factorize

MISSING_PERIOD = "missing"


class Tally:
    """Summaries by node: of all rows in each period, and of the rows whose target is known."""

    def __init__(self, tree: Model) -> None:
        refuse_several(tree.target, "monitoring")
        self.tree = tree.replace(refuse_unseen=False)
        self.sizes: dict[Any, Floats] = {}
        self.outcomes: dict[Any, Floats] = {}
        self.new_levels: Counter[tuple[str, Any]] = Counter()
        self.new_gaps: Counter[str] = Counter()

    def add(self, X: Any, y: Any, by: Any, sample_weight: Any, exposure: Any) -> None:
        tree, frame = self.tree, open_frame(X)
        if not (n_rows := frame.shape[0]):
            return
        if tree.target.has_exposure and exposure is None:
            raise ValueError(f"the tree predicts {tree.target.name!r} per unit of exposure: give exposure")
        weights = np.ones(n_rows)
        for name, given in (("sample_weight", sample_weight), ("exposure", exposure)):
            if (factors := check_weights(given, n_rows, name)) is not None:
                weights = weights * factors
        periods = {None: np.arange(n_rows)} | ({} if by is None else _periods(_read(by, "by", n_rows)))
        one_class = np.zeros(n_rows, np.int32)
        for period, rows in periods.items():
            sizes = tree.predictor.summarise(X, rows, tree.n_jobs, one_class, weights, 1, 0, None)
            self.sizes[period] = self.sizes.get(period, 0) + sizes
        if y is not None and (known := ~(values := _read(y, "y", n_rows)).missing()).any():
            cells = decode(values).data if values.labels is None else np.array(values.labels)[values.positions()]
            cells = np.where(known, cells, cells[known.argmax()])  # the stand-ins are in no summary
            if (exposure := check_weights(exposure, n_rows, "exposure")) is not None:
                exposure = np.where(known, exposure, 1)
            data = held_out(X, cells, sample_weight, exposure, tree.target, tree.criterion)
            for period, rows in periods.items():
                part, earlier = data.summaries(tree, rows[known[rows]]), self.outcomes.get(period)
                self.outcomes[period] = part if earlier is None else merged(tree, [earlier, part])
        for described, j in zip(tree.used_inputs, locate(frame, tree.inputs, tree.predictor.used), strict=True):
            values = read_series(frame.column(j), described.name)
            if described.complete and (n_missing := int(values.missing().sum())):
                self.new_gaps[described.name] += n_missing
            if described.kind != "interval":
                values = labelled(values, described)
                labels = values.labels or ()
                for k, count in zip(*np.unique(values.positions(), return_counts=True), strict=True):
                    if k >= 0 and match_labels([labels[k]], described.levels)[0] < 0:
                        self.new_levels[described.name, labels[k]] += int(count)


def _read(column: Any, name: str, n_rows: int) -> Values:
    values = read_series(only_column(column, name)[1], name)
    if len(values.data) != n_rows:
        raise ValueError(f"{name} has {len(values.data):,} values, but there are {n_rows:,} rows")
    return values


def _periods(values: Values) -> dict[Any, Any]:
    """The rows of each period. Dates and times go by calendar month, in UTC if they have a zone."""
    if values.labels is None and values.value_type in ("date", "datetime"):
        months, codes = np.unique(values.data.astype(f"M8[{values.unit}]").astype("M8[M]"), return_inverse=True)
        values = Values("text", codes, values.gaps, months.astype(str).tolist())
    values = factorize(values)
    labels, codes = values.labels or (), values.positions()
    return {labels[k] if k >= 0 else MISSING_PERIOD: np.flatnonzero(codes == k) for k in np.unique(codes)}
