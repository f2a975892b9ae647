"""Reading a file whole, to fit on, or in batches with a model's types, to score."""

import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import joined, named
from ..base.parallel import Workers, resolve_threads
from ..base.quoting import quoted
from ..base.schema import TRIMMED, Input, Target, ValueType
from ..table.columns import no_such_column
from .cells import Cells, is_text
from .column_types import ColumnReport, columns_with_na_for_gaps, type_column, without_codes, without_views
from .formats import format_of, read_cells
from .labels import labelled_to_fit, labelled_to_score, with_variable_labels
from .layout import is_padding
from .options import ReadOptions
from .text_column import TextColumn

BATCH_ROWS = 250_000


@dataclass(frozen=True)
class Dataset:
    """A typed table. Nominal columns are dictionaries or booleans and ordinal ones ordered dictionaries."""

    table: pa.Table
    columns: tuple[ColumnReport, ...]
    #: What was skipped or assumed about the file as a whole.
    notes: tuple[str, ...] = ()

    def name(self, name: str) -> str:
        """The file's spelling of a column name."""
        with _mentioning(self.notes):
            return resolve(name, self.table.column_names)

    def inputs(self, *others: str) -> pa.Table:
        """The columns to split on: all but row identifiers and `others`, such as the target and the weights."""
        excluded = set(map(self.name, others))
        columns = [column for column in self.columns if not column.left_out and column.name not in excluded]
        for column in columns:
            if column.fault:
                raise ValueError(column.fault)
        return self.table.select([column.name for column in columns])

    def keeping(self, names: Sequence[str]) -> "Dataset":
        """Take these columns for no row identifiers, whatever they look like."""
        kept = set(map(self.name, names))
        columns = [c._replace(left_out=None) if c.kind and c.name in kept else c for c in self.columns]
        return replace(self, columns=tuple(columns))

    def without_missing(self, name: str) -> tuple["Dataset", int]:
        """Drop the rows that lack a value in this column, and count them."""
        missing = self.table[self.name(name)].is_null(nan_is_null=True)
        n_dropped = pc.sum(missing, min_count=0).as_py()
        return (replace(self, table=self.table.filter(pc.invert(missing))) if n_dropped else self), n_dropped


class Batch(NamedTuple):
    #: Every column as the file has it, to copy into an output.
    source: pa.Table
    #: The model's columns, under the model's names and with its types.
    typed: pa.Table


def resolve(name: str, names: Sequence[str], taken: Sequence[str] = ()) -> str:
    """The column of this name, or else the only one that differs from it just in letter case or padding."""
    matches = _matches(name, names)
    if not matches and len(names) == 1 and len(names[0].split()) > 1:
        remedy = ". If spaces separate the cells, give " + named("delimiter", " ")
        raise ValueError(no_such_column(name, names, taken) + remedy)
    if len(matches) != 1:
        raise ValueError(no_such_column(name, names, taken))
    return matches[0]


def _matches(name: str, names: Sequence[str]) -> list[str]:
    return [name] if name in names else [n for n in names if n.strip().casefold() == name.strip().casefold()]


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    *,
    columns: Sequence[str] | None = None,
) -> Dataset:
    """Read a file and type its columns, or only those in `columns`."""
    options = options or ReadOptions()
    return type_table(lambda: _read_whole(path, options), options, format_of(path).typed, columns)


def type_table(
    read: Callable[[], tuple[pa.Table, tuple[str, ...]]],
    options: ReadOptions,
    stored: bool,
    columns: Sequence[str] | None = None,
) -> Dataset:
    """Type the table that `read` gives with its notes. `stored` says that it has types of its own."""
    table, notes = read()
    with _mentioning(notes):
        names, exact = table.column_names, set(table.column_names)
        declared = {resolve(name, names): value for name, value in options.types.items()}
        names = names if columns is None else [name if name in exact else resolve(name, names) for name in columns]
    table, schema = labelled_to_fit(table, declared, options), table.schema
    pending = {name: table[name] for name in names if declared.get(name) != "ignore"}
    pending = {name: cells for name, cells in pending.items() if not is_padding(name, cells)}
    with_na = set() if stored else columns_with_na_for_gaps(table)
    del table  # so that the text of each column is freed as soon as it is typed

    def type_one(name: str) -> tuple[Cells, ColumnReport]:
        if name not in with_na or declared.get(name) == "text" or "NA" in options.missing:
            return type_column(name, pending.pop(name), declared.get(name), options, stored)
        own = replace(options, missing=[*options.missing, "NA"])
        values, report = type_column(name, pending.pop(name), declared.get(name), own, stored)
        if report.n_levels:
            report = report._replace(reason=f"{report.reason}, with NA for missing as among the file's numbers")
        return values, report

    with Workers(resolve_threads(options.n_jobs)) as workers:
        results = workers.map(type_one, list(pending))
    fields = [pa.field(r.name, values.type, metadata={TRIMMED: b""} if r.trimmed else None) for values, r in results]
    table = with_variable_labels(pa.table([values for values, _ in results], schema=pa.schema(fields)), schema)
    return Dataset(table, tuple(report for _, report in results), notes)


def read_as(
    path: str | os.PathLike[str],
    wanted: Sequence[Input | Target],
    options: ReadOptions | None = None,
    *,
    unused: Sequence[str] = (),
    others: Sequence[str] = (),
) -> Dataset:
    """Read a whole file with a model's types. `unused` names its other inputs, which no hint should point to.

    `others` are more columns, for which the model knows no types, so they are typed as for a fit.
    """
    options, stored = options or ReadOptions(), format_of(path).typed
    source, notes = _read_whole(path, options)
    with _mentioning(notes):
        table = _typed_as(source, wanted, options, stored, unused)
        known = set(table.column_names)
        names = dict.fromkeys(resolve(name, source.column_names) for name in others if name not in known)
    if more := [name for name in names if name not in known]:
        typed = type_table(lambda: (source, notes), options, stored, more).table
        table = pa.table([*table.columns, *typed.columns], [*table.column_names, *typed.column_names])
    return Dataset(table, (), notes)


def read_batches(
    path: str | os.PathLike[str],
    wanted: Sequence[Input | Target],
    options: ReadOptions | None = None,
    *,
    batch_rows: int = BATCH_ROWS,
    notes: list[str] | None = None,
    unused: Sequence[str] = (),
    optional: Container[str] = (),
) -> Iterator[Batch]:
    """Stream a file with a model's types. A file without rows gives one empty batch.

    What was skipped or assumed is appended to `notes`. The file may lack, or ignore, the columns named in `optional`.
    """
    options, file_format = options or ReadOptions(), format_of(path)
    offset, notes = 0, [] if notes is None else notes
    with _mentioning(notes):
        for source in read_cells(path, options, batch_rows, notes):
            usable = [name for name in source.column_names if options.types.get(name) != "ignore"]
            present = [column for column in wanted if column.name not in optional or _matches(column.name, usable)]
            yield Batch(source, _typed_as(source, present, options, file_format.typed, unused, offset))
            offset += len(source)


@contextmanager
def _mentioning(notes: Sequence[str]) -> Iterator[None]:
    """What was assumed about a file, such as its sheet, may be the cause of an error."""
    try:
        yield
    except ValueError as error:
        if not notes:
            raise
        raise ValueError(str(error) + " (" + joined("; ", notes) + ")") from error


def _read_whole(path: str | os.PathLike[str], options: ReadOptions) -> tuple[pa.Table, tuple[str, ...]]:
    notes: list[str] = []
    table = pa.concat_tables(read_cells(path, options, None, notes), promote_options="permissive")
    if len(table) == 0:
        remedy = "" if format_of(path).typed else ". If these are not the column names, give " + named("header_row")
        with _mentioning(notes):
            raise ValueError(f"the file has no rows under {quoted(table.column_names, 100)}" + remedy)
    return table, tuple(dict.fromkeys(notes))


def _typed_as(
    source: pa.Table,
    wanted: Sequence[Input | Target],
    options: ReadOptions,
    stored: bool,
    unused: Sequence[str],
    offset: int = 0,
) -> pa.Table:
    names = source.column_names
    declared = {resolve(name, names): value for name, value in options.types.items()}
    lenient = {name for name, value in declared.items() if value in ("interval", "date")}
    typed, exact, taken = [], set(names), [*unused, *(column.name for column in wanted)]
    for column in wanted:
        described = column if isinstance(column, Input) else _as_input(column)
        name = described.name if described.name in exact else resolve(described.name, names, taken)
        _refuse_other_type(described, declared.get(name))
        values = without_views(labelled_to_score(source, name, described, options))
        if is_text(values.type) and not (stored and described.value_type == "text"):
            text = TextColumn(name, values, options, offset)
            values = text.as_input(described, lenient=name in lenient, is_target=isinstance(column, Target))
        typed.append(without_codes(values, options))
    return pa.table(typed, [column.name for column in wanted]) if typed else source.select([])


def _refuse_other_type(described: Input, declared: str | Sequence[str] | None) -> None:
    if declared is None:
        return
    kind = {"date": "interval", "text": "nominal"}.get(declared, declared) if isinstance(declared, str) else "ordinal"
    # Lenient numbers may serve as levels, and a target's levels may have been given an order.
    if (
        kind == "ignore"
        or (kind == "interval" and described.value_type == "text")
        or (kind != "interval" and described.kind == "interval")
    ):
        raise ValueError(
            named("types") + f" cannot make {described.name!r} {kind}, since the model reads it as {described.kind}: "
            "leave the option out, or fit again with it"
        )


def _as_input(target: Target) -> Input:
    value_types: dict[type, ValueType] = {str: "text", bool: "boolean"}
    value_type = value_types.get(type(target.classes[0]), "float") if target.classes else "float"
    return Input(target.name, target.kind, value_type, target.classes, complete="" in target.classes)
