"""Which levels some rows have, and inputs that take in the levels of a newer table."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.schema import MAX_SPECIAL_CODES, UNKNOWN_LEVEL, Input, Label, Table
from ..base.text import labels_text
from .columns import labelled, locate
from .frames import open_frame
from .series import read_series
from .sparse import is_sparse, sparse_columns


def levels_in(table: Table, j: int, rows: NDArray[np.int64] | None = None) -> list[int]:
    """The positions of the levels that some rows have in a column, UNKNOWN_LEVEL among them, ascending."""
    codes, gaps, lookup = table.columns[j].arrays()
    assert lookup is not None
    places: Any = slice(None) if rows is None else rows
    if rows is not None and table.listed is not None:
        places = np.where(np.isin(rows, table.listed[j]), table.listed[j].searchsorted(rows), -1)
    present = codes[places] if gaps is None else codes[places][~gaps[places]]
    found = np.unique(lookup[np.flatnonzero(np.bincount(present[present >= 0]))])
    return found[(found >= 0) | (found == UNKNOWN_LEVEL)].tolist()


def with_new_levels(X: Any, table: Table) -> tuple[Input, ...]:
    """The inputs of `table`, which is X in a model's terms, with the levels that only X has.

    A new level of an ordinal input has no place in the model's order, so it becomes a special code.
    """
    inputs = list(table.inputs)
    for j, (described, column) in enumerate(zip(table.inputs, table.columns, strict=True)):
        if column.lookup is None or UNKNOWN_LEVEL not in column.lookup or UNKNOWN_LEVEL not in levels_in(table, j):
            continue
        frame = open_frame(X)
        series = sparse_columns(X, [j]).values[0] if is_sparse(X) else frame.column(*locate(frame, table.inputs, [j]))
        values = labelled(read_series(series, described.name, keep_order=False), described)
        present = {(values.labels or ())[position] for position in np.unique(values.positions()) if position >= 0}
        new = sorted(present.difference(described.levels, [""] * described.blank_is_missing))
        inputs[j] = _extended(described if described.levels else replace(described, value_type=values.value_type), new)
    return tuple(inputs)


def _extended(described: Input, new: list[Any]) -> Input:
    if described.value_type in ("integer", "boolean") and all(float(level).is_integer() for level in new):
        new = list(map(int, new))  # a gap in a column of whole numbers makes them floats
    if described.kind == "nominal":
        levels: list[Label] = sorted([*described.levels, *new])
        return replace(described, levels=tuple(levels))
    if len(described.special) + len(new) > MAX_SPECIAL_CODES:
        raise ValueError(
            f"ordinal column {described.name!r} has new levels, {labels_text(new, 10)}, and at most "
            f"{MAX_SPECIAL_CODES} can stand outside its order: map them to levels that the model has, or fit anew"
        )
    return replace(described, levels=(*described.levels, *new), special=(*described.special, *new))
