"""One description of each input, from partitions that disagree on their levels, types and units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base import times
from ..base.schema import Column, Input, Label, Table
from ..table.columns import contents_of, match_labels, refuse_numbers_as_text
from ..table.values import Values, take_or_missing


class Seen(NamedTuple):
    """An input as one partition has it."""

    described: Input
    dtype: np.dtype[Any]
    #: Without a value or a declared level, a column's type is only the guess of whatever read it.
    blank: bool
    #: The cells that hold a number as undeclared text.
    n_numbers: int = 0


def look_at(described: Input, column: Column, n_numbers: int = 0) -> Seen:
    if described.kind != "interval":
        return Seen(described, column.values.dtype, not described.levels, n_numbers)
    values, gaps, _ = column.arrays()
    head = Values(described.value_type, values[:1], None if gaps is None else gaps[:1])
    blank = head.missing().all() and Values(described.value_type, values, gaps).missing().all()
    return Seen(described, values.dtype, bool(blank))


def agree(views: Sequence[Seen]) -> tuple[Input, np.dtype[Any]]:
    """The input that the whole column would be, and the type that holds its values if it is an interval."""
    filled = [view for view in views if not view.blank] or [views[0]]
    versions = list(dict.fromkeys(view.described for view in filled))
    described = versions[0]
    for other in versions:
        if (other.kind, contents_of(other)) != (described.kind, contents_of(described)):
            raise TypeError(
                f"column {described.name!r} holds {described.kind} {contents_of(described)} in one partition and "
                f"{other.kind} {contents_of(other)} in another: convert it to one type with astype"
            )
    if described.value_type == "integer" and any(view.described.value_type == "float" for view in views):
        described = replace(described, value_type="float", levels=())
    if described.kind != "interval":
        levels = _all_levels(versions)
        levels = tuple(map(float, levels)) if described.value_type == "float" else levels
        described = replace(described, levels=levels)
        refuse_numbers_as_text(described, sum(view.n_numbers for view in views))
        return described, np.dtype(np.int8)
    if described.unit is not None:
        return min(versions, key=lambda version: times.NANOSECONDS[version.unit or ""]), np.dtype(np.int64)
    held = {view.described.numbers for view in filled}
    described = replace(described, numbers=None if None in held else "whole" if "whole" in held else "counts")
    if described.value_type != "float":
        return described, np.dtype(np.int64)
    return described, np.dtype(np.float32 if all(view.dtype == np.float32 for view in filled) else np.float64)


def _all_levels(versions: list[Input]) -> tuple[Label, ...]:
    if versions[0].kind == "nominal":
        return tuple(sorted(set().union(*[version.levels for version in versions])))
    longest = max((version.levels for version in versions), key=len)
    for version in versions:
        places = match_labels(version.levels, longest)
        if (places < 0).any() or (np.diff(places) < 0).any():
            raise ValueError(
                f"the partitions order the levels of column {version.name!r} in different ways: list them all in "
                "their order, with pandas.CategoricalDtype(levels, ordered=True) or --type COLUMN=ordinal:LOW,MID,HIGH"
            )
    return longest


def conform(column: Column, seen: Seen, described: Input, dtype: np.dtype[Any]) -> Column:
    """A partition's column in the terms that `agree` gave."""
    values, gaps, lookup = column.arrays()
    if seen.blank:
        no_levels = None if described.kind == "interval" else np.empty(0, np.int32)
        return Column(np.broadcast_to(dtype.type(0), len(values)), np.ones(len(values), bool), no_levels)
    if lookup is not None:
        return Column(values, gaps, take_or_missing(match_labels(seen.described.levels, described.levels), lookup))
    if described.unit is not None and seen.described.unit not in (None, described.unit):
        return Column(times.convert(values.astype(np.int64), seen.described.unit or "", described.unit), gaps)
    return Column(values.astype(dtype, copy=False), gaps) if dtype.kind == "f" else column


def take_sample(table: Table, rows: NDArray[np.int64]) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """The values and gaps of some rows."""
    return [
        (values[rows], np.zeros(len(rows), bool) if gaps is None else gaps[rows])
        for values, gaps, _ in map(Column.arrays, table.columns)
    ]


def join_samples(inputs: tuple[Input, ...], samples: Sequence[Any]) -> Table:
    """A table to fit a Coding to. That reads no levels, so they are left missing."""
    columns = []
    for described, parts in zip(inputs, zip(*samples, strict=True), strict=True):
        values, gaps = map(np.concatenate, zip(*parts, strict=True))
        columns.append(Column(values, gaps, None if described.kind == "interval" else np.empty(0, np.int32)))
    return Table(inputs, tuple(columns), len(columns[0].array))
