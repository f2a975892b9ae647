"""The figures of any column of a table, in each node that its rows reach."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.checks import check_option, one_of
from ..base.figures import Figures, ratio
from ..base.schema import Floats, Table
from ..model.model import Model
from ..model.prediction import Predictor
from ..table.columns import contents_of, position_of, scoring_table
from ..table.frames import open_frame
from ..table.many_labels import ascending_order
from ..table.series import read_series
from ..table.target import check_weights
from ..table.values import Values, decode

#: From a column's name, or its position, to the name of a figure or to several.
Stats = Mapping[Any, str | Sequence[str]]
# Distributed rows are followed into so many leaves at a time, which bounds the memory.
_LEAVES_AT_ONCE = 64
# Sums of weights this close, relatively, differ only by rounding.
_ROUNDING = 1e-12


class _Cells(NamedTuple):
    """The cells of one column in one node, without the missing ones."""

    #: Numbers, ticks of time, or the ranks of labels.
    keys: NDArray[Any]
    weights: Floats
    #: How much of each row is here: 1, unless it was distributed.
    parts: Floats
    n_missing: float


def _sum(cells: _Cells) -> float:
    return (cells.keys * cells.weights).sum()


def _mean(cells: _Cells) -> float:
    return ratio(_sum(cells), cells.weights.sum())


def _std(cells: _Cells) -> float:
    n = cells.parts.sum()
    if n <= 1 + _ROUNDING:
        return np.nan
    return np.sqrt(np.average((cells.keys - _mean(cells)) ** 2, weights=cells.weights) * n / (n - 1))


def _median(cells: _Cells) -> float:
    if not len(cells.keys):
        return np.nan
    order = cells.keys.argsort()
    reached = cells.weights[order].cumsum()
    middle = reached.searchsorted(reached[-1] / 2 * np.array([1 - _ROUNDING, 1 + _ROUNDING]))
    return cells.keys[order[middle]].mean(dtype=float)


def _mode(cells: _Cells) -> Any:
    distinct, codes = np.unique(cells.keys, return_inverse=True)
    return distinct[np.bincount(codes, cells.weights).argmax()]


_ARITHMETIC = {"sum": _sum, "mean": _mean, "median": _median, "std": _std}
#: These give one of the column's own values.
_PICKS: dict[str, Callable[[_Cells], Any]] = {
    "min": lambda cells: cells.keys.min(),
    "max": lambda cells: cells.keys.max(),
    "mode": _mode,
}
_COUNTS: dict[str, Callable[[_Cells], Any]] = {
    "count": lambda cells: cells.parts.sum(),
    "missing": lambda cells: cells.n_missing,
    "nunique": lambda cells: len(np.unique(cells.keys)),
}
STATISTICS = (*_ARITHMETIC, *_PICKS, *_COUNTS)


def column_stats(tree: Model, X: Any, stats: Stats | None = None, sample_weight: Any = None) -> Figures:
    """By position in `tree.nodes`: the `rows` and `weight` of X, then a column such as `balance_sum` for each figure.

    Figures are floats, NaN where a node has no value. The min, max and mode of text are objects, with None, and
    those of times are NumPy's times.
    """
    frame = open_frame(X)
    wanted = _wanted(stats, frame.names() or [described.name for described in tree.inputs])
    weights = check_weights(sample_weight, frame.shape[0])
    rows, parts, spans = _by_node(tree, scoring_table(X, tree.inputs, tree.predictor.used), weights)
    weights = parts if weights is None else parts * weights[rows]
    table = Figures(
        rows=np.array([parts[span].sum() for span in spans]), weight=np.array([weights[span].sum() for span in spans])
    )
    for position, name, statistics in wanted:
        values = read_series(frame.column(position), name)
        if (values.value_type == "text" or values.unit) and (refused := [s for s in statistics if s in _ARITHMETIC]):
            raise ValueError(
                f"column {name!r} holds {contents_of(values)}, so it has no {refused[0]}: "
                f"use one of {[*_PICKS, *_COUNTS]}"
            )
        keys, restore = _keys(values)
        is_known = ~values.missing()[rows]
        keys, known_weights, known_parts = keys[rows[is_known]], weights[is_known], parts[is_known]
        missing_parts, n_known = parts[~is_known], np.append(0, is_known.cumsum())
        found: dict[str, list[Any]] = {statistic: [] for statistic in statistics}
        for span in spans:
            own = slice(n_known[span.start], n_known[span.stop])
            n_missing = missing_parts[span.start - own.start : span.stop - own.stop].sum()
            cells = _Cells(keys[own], known_weights[own], known_parts[own], n_missing)
            for statistic, figures in found.items():
                is_blank = statistic in _PICKS and not len(cells.keys)
                figures.append(None if is_blank else (_ARITHMETIC | _PICKS | _COUNTS)[statistic](cells))
        for statistic, figures in found.items():
            table[f"{name}_{statistic}"] = restore(figures) if statistic in _PICKS else np.array(figures, float)
    return table


def _wanted(stats: Stats | None, names: list[str]) -> list[tuple[int, str, list[str]]]:
    if stats is not None and not isinstance(stats, Mapping):
        raise TypeError("stats must be a dict from column to figure, such as {'balance': 'sum'}")
    wanted = []
    for key, asked in (stats or {}).items():
        position = position_of(key, names, "stats")
        statistics: list[Any] = list(asked) if isinstance(asked, list | tuple) else [asked]
        for statistic in statistics:
            check_option(f"the figure for column {names[position]!r}", statistic, one_of(*STATISTICS))
        wanted.append((position, names[position], statistics))
    return wanted


def _keys(values: Values) -> tuple[NDArray[Any], Callable[[list[Any]], NDArray[Any]]]:
    """Numbers that sort as the values do, and the way back from some of them, among which may be None."""
    if values.value_type == "text":
        labels = list(values.labels or ())
        order = np.arange(len(labels)) if values.ordered else ascending_order(labels)
        ranks = np.append(np.argsort(order), -1)[values.positions().clip(-1)]
        return ranks, lambda keys: np.array([None if key is None else labels[order[key]] for key in keys], object)
    dtype = f"{'m' if values.value_type == 'duration' else 'M'}8[{values.unit}]" if values.unit else "float"
    return decode(values).data, lambda keys: np.array([key if key is None else key.item() for key in keys], dtype)


def _by_node(tree: Model, table: Table, weights: Floats | None) -> tuple[NDArray[np.intp], Floats, list[slice]]:
    """The rows that count and their parts, leaf after leaf as the tree prints, and each node's span of them."""
    rows, leaves, parts = _in_leaves(tree, table)
    if weights is not None:
        counts = weights[rows] > 0
        rows, leaves, parts = rows[counts], leaves[counts], parts[counts]
    parents, sizes = tree.nodes.links["parent"].tolist(), np.bincount(leaves, minlength=tree.n_nodes).tolist()
    for position in range(tree.n_nodes - 1, 0, -1):
        sizes[parents[position]] += sizes[position]
    starts = [0] * tree.n_nodes
    for position in range(1, tree.n_nodes):
        follows_sibling = parents[position - 1] == parents[position]
        starts[position] = starts[position - 1] + sizes[position - 1] if follows_sibling else starts[parents[position]]
    ranks = np.unique(starts, return_inverse=True)[1].astype(np.min_scalar_type(tree.n_nodes))
    order = ranks[leaves].argsort(kind="stable")  # a radix sort, if the nodes are few
    return rows[order], parts[order], [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]


def _in_leaves(tree: Model, table: Table) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Each meeting of a row and a leaf: the row, the leaf's position, and the part of the row."""
    positions = tree.positions(table)
    has_arrived = tree.nodes.is_leaf[positions]
    found: list[tuple[Any, ...]] = [
        (np.flatnonzero(has_arrived), positions[has_arrived], np.ones(np.count_nonzero(has_arrived)))
    ]
    shared, leaves = np.flatnonzero(~has_arrived), np.flatnonzero(tree.nodes.is_leaf)
    for start in range(0, len(leaves) if len(shared) else 0, _LEAVES_AT_ONCE):
        # Prediction blends the values of the leaves that a row reaches, so values of 0 and 1 reveal its parts.
        some = leaves[start : start + _LEAVES_AT_ONCE]
        marks = (np.arange(tree.n_nodes)[:, None] == some).astype(float)
        predictor = Predictor(tree.inputs, replace(tree.nodes, values=marks), tree.refuse_unseen)
        parts = predictor.look_up(table, shared, tree.n_jobs, marks, np.asarray)
        row, leaf = parts.nonzero()
        found.append((shared[row], some[leaf], parts[row, leaf]))
    rows, positions, parts = map(np.concatenate, zip(*found, strict=True))
    return rows, positions.astype(np.intp), parts
