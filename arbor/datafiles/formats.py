"""The reader for each format, and the files of a pattern or folder as one run of tables."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from .cells import rows_in_a_batch
from .delimited import read_delimited
from .hive import partition_values, with_partition
from .labels import value_labels
from .options import ReadOptions
from .parquet import read_parquet
from .recognition import ACCEPTED, DELIMITED, PARQUET, WORKBOOK, format_name, signed_as
from .sources import data_files
from .statistical import PACKAGES, read_statistical
from .workbook import read_workbook


class Format(NamedTuple):
    #: Takes a path, options, the rows in a batch (None for any number) and a list for notes. Gives at least one table.
    read: Callable[[Path, ReadOptions, int | None, list[str]], Iterator[pa.Table]]
    #: Whether the file says which columns are text. If not, any text may turn out to be numbers or dates.
    typed: bool
    #: Those of LAYOUT_OPTIONS that it takes.
    layout_options: tuple[str, ...] = ()


def read_cells(
    path: str | os.PathLike[str], options: ReadOptions, batch_rows: int | None, notes: list[str]
) -> Iterator[pa.Table]:
    """The tables of a file, or of all files of a pattern or folder."""
    tables = _tables(path, options, batch_rows, notes)
    return tables if batch_rows is None else _in_batches(tables, batch_rows)


def format_of(path: str | os.PathLike[str]) -> Format:
    first = data_files(path)[0]
    with naming_file(first, path):
        return _format(format_name(first))


@contextmanager
def naming_file(file: Path, path: str | os.PathLike[str]) -> Iterator[None]:
    """Say which of the files of `path` is at fault."""
    try:
        yield
    except ValueError as error:
        if file == Path(path):
            raise
        raise ValueError(f"in {file}, " + str(error)) from error


def refuse_other_columns(schema: pa.Schema, first: pa.Schema, first_file: Path) -> None:
    if odd := set(first.names).symmetric_difference(schema.names):
        raise ValueError(f"its columns differ from those of {first_file} in {min(odd)!r}")
    for field in schema:
        if field.metadata and value_labels(field) != value_labels(first.field(field.name)):
            raise ValueError(f"the value labels of {field.name!r} differ from those in {first_file}")


def _format(name: str) -> Format:
    if name == PARQUET:
        return Format(read_parquet, typed=True)
    if name in PACKAGES:
        return Format(partial(read_statistical, name), typed=True, layout_options=("encoding",))
    if name == WORKBOOK:
        return Format(read_workbook, typed=False, layout_options=("sheet", "header_row"))
    if name != DELIMITED:
        raise ValueError(f"the file's format is {name}, which arbor does not read. Save the table as {ACCEPTED}")
    return Format(read_delimited, typed=False, layout_options=("delimiter", "encoding", "header_row"))


def _tables(
    path: str | os.PathLike[str], options: ReadOptions, batch_rows: int | None, notes: list[str]
) -> Iterator[pa.Table]:
    files, first = data_files(path), None
    name = format_name(files[0])
    partitions = partition_values(path, files) if name == PARQUET else [{}] * len(files)
    for file, partition in zip(files, partitions, strict=True):
        with naming_file(file, path):
            if (other := format_name(file)) != name:
                raise ValueError(f"the format is {other}, but that of {files[0]} is {name}: narrow the pattern")
            read = _format(name).read
            with _naming_true_format(file, name):
                for table in read(file, options, batch_rows, notes):
                    table = with_partition(table, partition)
                    first = table.schema if first is None else first
                    if not table.schema.equals(first, check_metadata=True):
                        refuse_other_columns(table.schema, first, files[0])
                        table = table.select(first.names)
                    yield table


@contextmanager
def _naming_true_format(file: Path, name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if (found := signed_as(file)) in (None, name) or (name == WORKBOOK and str(found).startswith("ZIP")):
            raise
        raise ValueError(f"despite its name, the file's format is {found}. arbor reads {ACCEPTED}") from error


def _in_batches(tables: Iterable[pa.Table], batch_rows: int) -> Iterator[pa.Table]:
    """Join the tables of small files, since a batch has a cost of its own to score and to write."""
    held: list[pa.Table] = []
    n_rows = 0
    for table in tables:
        batch_rows = rows_in_a_batch(batch_rows, table.num_columns)
        if held and (n_rows + len(table) > batch_rows or table.schema != held[0].schema):
            yield pa.concat_tables(held)
            held, n_rows = [], 0
        held.append(table)
        if (n_rows := n_rows + len(table)) >= batch_rows:
            yield pa.concat_tables(held)
            held, n_rows = [], 0
    if held:
        yield pa.concat_tables(held)
