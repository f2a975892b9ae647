"""CSV and TSV files as a table of text. The first lines settle the delimiter and the header, and Arrow parses."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..base.messages import named
from ..base.parallel import resolve_threads
from ..base.quoting import quoted
from ..base.text import count_text
from .blocks import OTHER_ENCODING, Block, Dialect, blocks, n_lines, read_block, standardized
from .cells import rows_in_a_batch
from .layout import EDGE_ROWS, Uneven, find_header, table_rows
from .options import ReadOptions

_DELIMITERS = "\t;|,"  # a comma is the likeliest to be part of a cell, so it loses a tie
_SHORT_BLOCK_BYTES = 1 << 18
_LONGEST_CELL = 2**31 - 1


class _Head(NamedTuple):
    """The first rows, as one dialect splits them."""

    dialect: Dialect
    rows: list[list[str]]
    #: How many lines come before each row, and before the end.
    starts: list[int]
    #: The commonest number of cells, and the share of the rows that have it.
    width: int
    evenness: float


def read_delimited(path: Path, options: ReadOptions, batch_rows: int | None, notes: list[str]) -> Iterator[pa.Table]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=options.encoding or "utf-8", errors="surrogateescape", newline="") as file:
            for _ in islice(file, max((options.header_row or 0) - 1, 0)):
                pass
            text = read_block(file).removeprefix("\ufeff")
            lines = list(islice(io.StringIO(text, newline=""), EDGE_ROWS))
            _refuse_other_encoding("".join(lines))
            head = _split(lines, path, options)
            names, n_above = _header(head, options.header_row, notes)
            n_skipped = head.starts[n_above]
            first_line = (options.header_row or 1) + n_skipped
            body = blocks(text[sum(map(len, lines[:n_skipped])) :], file, head.dialect, first_line)
            uneven: list[Uneven] = []
            grids = _grids(body, names, head.dialect.delimiter, resolve_threads(options.n_jobs), uneven)
            yield from _cut_into_batches(table_rows(grids, names, notes, uneven), batch_rows)
    except UnicodeError as error:
        raise ValueError("the file " + OTHER_ENCODING) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the file cannot be read as gzip ({error}): fetch it again, or drop a false .gz") from error


def _refuse_other_encoding(text: str) -> None:
    if "\0" in text.partition("\n")[0].rstrip("\0\r") or text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise ValueError("the file is no delimited text, or it " + OTHER_ENCODING)
    if not text.isascii() and (undecoded := re.search("[\udc80-\udcff]", text)):
        raise ValueError(f"the file, at {quoted(text[: undecoded.start()][-20:])}, " + OTHER_ENCODING)


def _split(lines: list[str], path: Path, options: ReadOptions) -> _Head:
    """Of the dialects that the options leave open, the one under which the rows are most even."""
    text = "".join(lines)
    given = options.delimiter or "\t" * (".tsv" in path.name.lower() and "\t" in text)
    dialects = [Dialect(delimiter) for delimiter in given or _DELIMITERS if delimiter in text]
    if given == " " or (not given and "  " in text and re.search(r"\S  +\S", text)):
        dialects.insert(0 if given else len(dialects), Dialect(" ", aligned=True))
    heads = [head for dialect in dialects if (head := _head(text, dialect)).width > 1]
    heads = [head for head in heads if given or not head.dialect.aligned or head.evenness == 1]
    if heads:
        return max(heads, key=lambda head: head.evenness)
    alone = _head(text, Dialect(given or ","))
    if options.delimiter and given not in text and (others := [d for d in _DELIMITERS if d in "".join(lines[:1])]):
        raise ValueError(named("delimiter") + f" is {given!r}, but the file has none: its first line has {others[0]!r}")
    return alone


def _head(text: str, dialect: Dialect) -> _Head:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(io.StringIO(standardized(text, dialect, strict=False), newline=""), delimiter=dialect.delimiter)
    rows, starts = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)))
        starts.append(reader.line_num)
    widths = Counter(len(row) for row in rows if any(row))
    width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
    return _Head(dialect, rows, starts, width, widths[width] / max(widths.total(), 1))


def _header(head: _Head, header_row: int | None, notes: list[str]) -> tuple[list[str], int]:
    widest = max(map(len, head.rows), default=0)
    names, n_above = find_header([row + [""] * (widest - len(row)) for row in head.rows], header_row, notes)
    if header_row == 0:
        return names[: head.width], n_above
    # A delimiter may end just the header, or every row but the header.
    n_named = max(j + 1 for j, name in enumerate(names) if name != f"column{j + 1}" or j == 0)
    full = [row for row in head.rows[n_above:] if len(row) == head.width]
    is_named = head.width in map(len, head.rows[:n_above]) or not any(any(row[n_named:]) for row in full)
    width = max(n_named, head.width) if is_named else n_named
    return names[:width], n_above


def _grids(
    body: Iterable[Block], names: list[str], delimiter: str, n_threads: int, uneven: list[Uneven]
) -> Iterator[pa.Table]:
    """Parse blocks side by side, and list the rows that have another width than the header."""
    n_rows = 0
    pending: deque[Callable[[], tuple[pa.Table, list[Uneven]]]] = deque()
    body = iter(body)
    with ThreadPoolExecutor(n_threads) as pool:
        while True:
            for block in islice(body, n_threads + 1 - len(pending)):
                parse = partial(_parse, block, names, delimiter)
                # A short block is the last, and not worth a thread.
                pending.append(parse if len(block.content) < _SHORT_BLOCK_BYTES else pool.submit(parse).result)
            if not pending:
                return
            grid, found = pending.popleft()()
            uneven += [row._replace(position=n_rows + row.position) for row in found]
            n_rows += len(grid)
            yield grid


def _parse(block: Block, names: list[str], delimiter: str) -> tuple[pa.Table, list[Uneven]]:
    """An uneven row stays in its place, padded or cut, since it may be a note under the table."""
    odd: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    grid = pyarrow.csv.read_csv(
        pa.BufferReader(block.content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block.content) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    if not odd:
        return grid, []
    rows = {position: next(csv.reader([text], delimiter=delimiter)) for position, text in odd.items()}
    filled = (position for position, cells in rows.items() if "".join(cells).strip())
    uneven = [
        Uneven(position, _complaint(block, odd[position], len(rows[position]), len(names)))
        for position in islice(filled, EDGE_ROWS + 1)
    ]
    padded = pa.Table.from_pylist([dict(zip(names, cells, strict=False)) for cells in rows.values()], grid.schema)
    positions = np.append(np.delete(np.arange(len(grid) + len(rows)), list(rows)), list(rows))
    return pa.concat_tables([grid, padded]).take(np.argsort(positions)), uneven


def _complaint(block: Block, row: str, n_cells: int, width: int) -> str:
    text = block.content.decode()
    found = re.search(rf"{re.escape(row)}(?<![^\r\n].{{{len(row)}}})(?![^\r\n])", text, re.DOTALL)
    line = block.first_line + n_lines(text[: found.start() if found else 0])
    remedy = "Quote any cell that holds the delimiter" if n_cells > width else "Complete or delete the line"
    return (
        f"line {line} ({quoted(row, 100)}) has {count_text(n_cells, 'cell')}, but the header has {width}. "
        f"{remedy}, or give " + named("header_row") + " or " + named("delimiter") + " if the file was split wrongly"
    )


def _cut_into_batches(tables: Iterator[pa.Table], batch_rows: int | None) -> Iterator[pa.Table]:
    held = next(tables)
    batch_rows = batch_rows and rows_in_a_batch(batch_rows, held.num_columns)
    for table in tables:
        held = pa.concat_tables([held, table])
        while batch_rows and len(held) > batch_rows:
            yield held[:batch_rows]
            held = held[batch_rows:]
    step = batch_rows or len(held) + 1
    yield from (held[start : start + step] for start in range(0, max(len(held), 1), step))
