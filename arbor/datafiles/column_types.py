"""The one step that gives each column of a file its type, and the account of it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import Message, joined, named
from ..base.schema import Kind
from ..table.text_numbers import count_numbers, why_not_levels
from .cells import (
    MISSING_WORDS,
    Cells,
    as_ordinal,
    cast_or_none,
    in_one_piece,
    is_text,
    keep,
    n_matching,
    n_nan,
    n_present,
    stored_type,
    tidy,
)
from .options import ReadOptions
from .text_column import TextColumn, Typed

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|guid|index|idx|row|rownames|obs|dataobs|no|nr|number|serial|seq|seqn)[\W_]*$)"
    r"|[a-z](I[Dd]|Key|No|Number)$|^(column1|Unnamed: 0|__index_level_0__|\.\.\.1|#)$"
    r"|(?i:^(order|parcel|record|[cefopsu]id|(row|rec|object|user|customer|cust|case|parcel)(id|no|num))$)"
)
_MIN_ROWS_TO_JUDGE = 20
# Distinct integers that all have the same number of digits, and at least this many, are seldom a measure.
_SERIAL_DIGITS = 8
_SERIAL_SAMPLE = 1000
_NA_SAMPLE = 10_000


class ColumnReport(NamedTuple):
    """How one column was typed."""

    name: str
    #: None if the column is of a type that no tree can use.
    kind: Kind | None
    reason: str
    n_missing: int
    n_levels: int | None
    warning: str | None = None
    #: Why Dataset.inputs leaves the column out, if it does.
    left_out: str | None = None
    #: Why Dataset.inputs refuses the column, unless it leaves it out.
    fault: str | None = None
    #: Whether spaces were taken off the ends of its text.
    trimmed: bool = False

    @property
    def facts(self) -> str:
        counts = [self.n_levels and f"{self.n_levels:,} levels", self.n_missing and f"{self.n_missing:,} missing"]
        return joined(", ", [self.reason, *(count for count in counts if count)])

    def __str__(self) -> str:
        remarks = [f"; {remark}" for remark in (self.left_out and f"left out: {self.left_out}", self.warning) if remark]
        return f"{self.name!r}: {self.kind or 'unusable'} ({self.facts}){''.join(remarks)}"


def without_views(values: Cells) -> Cells:
    return values.cast(pa.large_string()) if values.type == pa.string_view() else values


def without_codes(values: Cells, options: ReadOptions) -> Cells:
    """Apply `options.missing` to a typed column, where -99 also stands for -99.0."""
    dtype = stored_type(values)
    for word in options.missing:
        with suppress(pa.ArrowException):  # the word is no value of this type
            if not pa.types.is_boolean(dtype):
                values = keep(values, pc.not_equal(values, pa.scalar(word).cast(dtype)))
    return values


def type_column(
    name: str, raw: Cells, declared: str | Sequence[str] | None, options: ReadOptions, stored: bool
) -> tuple[Cells, ColumnReport]:
    """Type one column. `stored` says that the file has types of its own, which hold unless `declared` differs."""
    by_user = declared is not None
    raw = without_views(raw)
    if declared is not None and pa.types.is_dictionary(raw.type):
        if declared == "ordinal" and raw.type.ordered:
            declared = None
        else:
            raw = raw.cast(raw.type.value_type)
    if is_text(raw.type) and declared in ("interval", "date"):
        typed = TextColumn(name, raw, options).declared(str(declared))
    elif stored:
        typed = Typed(raw, f"stored as {'text' if is_text(raw.type) else raw.type}")
    elif not is_text(raw.type):
        typed = Typed(raw, "numbers")
    else:
        column = TextColumn(name, raw, options)
        try:
            typed = column.text("text") if declared == "text" else column.infer()
        except ValueError:
            if declared is None:
                raise
            typed = column.text("text")  # the user has asked for levels, which any cell can be
    values = _whole_as_integers(without_codes(typed.values, options))
    if declared == "interval" and pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    elif declared == "date" and not pa.types.is_temporal(values.type):
        raise ValueError(named("types") + f": column {name!r} is {typed.reason}, and only text can be read as dates")
    elif declared not in (None, "interval", "date") or is_text(values.type):
        values = _as_levels(name, values, declared)
    reason = typed.reason + ", by " + named("types") if by_user else typed.reason
    report = _report(name, typed._replace(values=values, reason=reason), by_user)
    if not by_user and is_text(raw.type) and is_text(stored_type(values)) and (fault := _numbers_as_text(name, values)):
        report = report._replace(fault=fault, left_out=report.left_out if _IDENTIFIER_NAME.search(name) else None)
    return values, report


def _numbers_as_text(name: str, levels: Cells) -> str | None:
    levels = in_one_piece(levels)
    labels = levels.dictionary.to_pylist()
    evidence = why_not_levels(labels, count_numbers(labels, levels.indices.fill_null(-1).to_numpy()))
    interval, nominal, ignore = (named("types", {name: kind}) for kind in ("interval", "nominal", "ignore"))
    return evidence and (
        f"column {name!r} {evidence}. As levels they would have no order: read them as numbers with "
        + Message(interval, ". If they are codes, give ", nominal, "; if they identify rows, ", ignore)
    )


def _whole_as_integers(values: Cells) -> Cells:
    """Programs write 12 as 12.0 when its column has gaps, and SAS has nothing but floats."""
    whole = cast_or_none(values, pa.int64()) if values.type == pa.float64() and n_present(values) else None
    return values if whole is None else whole


def _as_levels(name: str, values: Cells, declared: str | Sequence[str] | None) -> Cells:
    if declared in (None, "nominal", "text"):
        return values.dictionary_encode()
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_floating(values.type):
        values = keep(values, pc.invert(pc.is_nan(values)))
    levels = pc.unique(values).drop_null().sort()
    if not isinstance(declared, str):
        try:
            listed = pc.unique(pa.array(list(map(str, declared or ()))).cast(values.type))
        except pa.ArrowException as error:
            raise ValueError(
                named("types") + f": the levels listed for {name!r} do not suit its values ({error})"
            ) from error
        if absent := levels.filter(pc.invert(pc.is_in(levels, listed))).to_pylist():
            raise ValueError(
                named("types") + f": the levels listed for {name!r} leave out {absent[0]!r}: list them all"
            )
        levels = listed
    return as_ordinal(values, levels)


def _report(name: str, typed: Typed, declared: bool) -> ColumnReport:
    values, dtype = typed.values, typed.values.type
    kind: Kind | None = "interval"
    n_levels, left_out = None, None
    n_missing = values.null_count + n_nan(values)
    stored = stored_type(values)
    if not (pa.types.is_primitive(stored) or pa.types.is_decimal(stored) or is_text(stored)):
        kind, left_out = None, "a tree cannot split on this type"
    elif pa.types.is_dictionary(dtype) or pa.types.is_boolean(dtype):
        kind = "ordinal" if getattr(dtype, "ordered", False) else "nominal"
        n_levels = n_present(pc.unique(values))
    if not declared and _identifies_rows(name, values, n_levels):
        left_out = "it identifies rows; keep it with " + named("types", {name: kind})
    warning = typed.warning
    if not declared and not left_out and (evidence := _why_serial(values)):
        warning = f"{evidence}: if it only identifies rows, leave it out with " + named("types", {name: "ignore"})
    return ColumnReport(name, kind, typed.reason, n_missing, n_levels, warning, left_out, trimmed=typed.trimmed)


def _why_serial(values: Cells) -> str | None:
    """Under another name than an identifier's, such numbers may still be a measure, like the day of a trial."""
    if not pa.types.is_integer(values.type) or values.null_count or len(values) < _MIN_ROWS_TO_JUDGE:
        return None
    head = values[:_SERIAL_SAMPLE].to_numpy()
    if head[0] in (0, 1) and (np.diff(head) == 1).all() and values[-1].as_py() == int(head[0]) + len(values) - 1:
        return "it counts the rows"
    n_digits = len(str(head.max()))
    if head.min() > 0 and len(str(head.min())) == n_digits >= _SERIAL_DIGITS and len(np.unique(head)) == len(head):
        return f"it holds distinct numbers of {n_digits} digits"
    return None


def columns_with_na_for_gaps(table: pa.Table) -> set[str]:
    """R writes NA for every gap. If the file's numbers show that habit, it holds in columns without an empty cell."""
    na = {dtype: pc.IndexOptions(pa.scalar("NA", dtype)) for dtype in set(table.schema.types) if is_text(dtype)}
    with_na = {
        name: cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if cells.type in na and pc.call_function("index", [cells], na[cells.type]).as_py() >= 0
    }

    def holds_numbers(cells: Cells) -> bool:
        others = tidy(pc.unique(cells[:_NA_SAMPLE]), MISSING_WORDS).drop_null()
        return 0 < len(others) == n_matching(others, r"^[-+]?([\d.,]+([eE][-+]?\d+)?|Inf)$")

    if not any(map(holds_numbers, with_na.values())):
        return set()
    return {name for name, cells in with_na.items() if not cells.null_count}


def _identifies_rows(name: str, values: Cells, n_levels: int | None) -> bool:
    """Distinct text does. Distinct integers may well be a measure, so they also need the name of an identifier."""
    n_values = n_present(values)
    if n_levels is not None and n_values >= _MIN_ROWS_TO_JUDGE:
        return n_levels >= 0.95 * n_values
    if n_values < 3 or not _IDENTIFIER_NAME.search(name):
        return False
    return n_values == (pc.count_distinct(values).as_py() if pa.types.is_integer(values.type) else n_levels)
