"""Writing output tables: whole or not at all, never over an input, and safe to open in a spreadsheet."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..base.files import replacing, spare_inputs
from .cells import Cells
from .labels import with_variable_labels
from .layout import refuse_duplicates
from .sources import data_files

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"(?s)^([\t\r\n]|\s*[-+=@].)"  # a sign alone is text
_SIGNED_NUMBER = r"^ *[-+][\d.,]*([eE][-+]?\d+)? *$"


def write_table(tables: Any, path: str | os.PathLike[str], *, sources: Iterable[str | os.PathLike[str]] = ()) -> int:
    """Write a table, or an iterable of tables with the same columns, and count the rows.

    A table is an Arrow table or a dict of columns. `sources` are the files that must not be overwritten.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (*_DELIMITERS, ".parquet"):
        raise ValueError(f"cannot write {os.fspath(path)!r}: its name must end in .csv, .tsv or .parquet")
    spare_inputs(path, chain.from_iterable(data_files(name) if os.path.isdir(name) else [name] for name in sources))
    with replacing(path) as draft, draft.open("wb") as file:
        return _write_parquet(tables, file) if suffix == ".parquet" else write_csv(tables, file, _DELIMITERS[suffix])


def write_csv(tables: Any, file: BinaryIO, delimiter: str = ",", *, header: bool = True) -> int:
    """Write UTF-8 to an open binary file, such as standard output, and count the rows."""
    n_rows = 0
    for i, table in enumerate(_each(tables)):
        names = _defuse(pa.array(table.column_names, pa.string())).to_pylist()
        safe = pa.table([_csv_column(name, table[name]) for name in table.column_names], names)
        pyarrow.csv.write_csv(
            safe, file, pyarrow.csv.WriteOptions(include_header=header and i == 0, delimiter=delimiter)
        )
        n_rows += len(table)
    return n_rows


def with_columns(source: pa.Table, columns: dict[str, Any]) -> pa.Table:
    """Append results to a batch. A name that the source already has gets the prefix "arbor_"."""
    taken = {name.casefold() for name in source.column_names}
    added = {}
    for name, values in columns.items():
        while name.casefold() in taken:
            name = f"arbor_{name}"
        taken.add(name.casefold())
        added[name] = values
    results = pa.table(added)
    schema = pa.schema([*source.schema, *results.schema], source.schema.metadata)
    return pa.table([*source.columns, *results.columns], schema=schema)


def times_as_text(values: Cells) -> Cells:
    """Spell out a column of times as arbor reads them. Arrow would write a duration as a bare count of ticks."""
    if not pa.types.is_duration(values.type):
        return values.cast(pa.string()) if pa.types.is_temporal(values.type) else values
    spans = values.cast(pa.duration("us"), safe=False).to_pylist()
    return pa.array([None if span is None else str(span) for span in spans], pa.string())


def _each(tables: Any) -> Iterator[pa.Table]:
    for table in [tables] if isinstance(tables, pa.Table | dict) else tables:
        table = table if isinstance(table, pa.Table) else pa.table(table)
        refuse_duplicates(table.column_names)
        yield table


def _write_parquet(tables: Any, file: BinaryIO) -> int:
    import pyarrow.parquet as pq

    tables, n_rows = _each(tables), 0
    first = next(tables, pa.table({}))
    schema = with_variable_labels(first, first.schema).schema.with_metadata(first.schema.metadata or {})
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))
            n_rows += len(table)
    return n_rows


def _csv_column(name: str, values: Cells) -> Cells:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_duration(values.type):
        values = times_as_text(values)
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        return values
    try:
        return _defuse(values.cast(pa.large_string()))
    except pa.ArrowException as error:
        raise ValueError(f"column {name!r} holds {values.type}, which CSV cannot: write a .parquet file") from error


def _defuse(text: Cells) -> Cells:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
