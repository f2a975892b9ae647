"""Which rows of a grid of text are the table, be the grid a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import median_low
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import joined, named
from ..base.quoting import quoted
from ..base.text import count_text
from .cells import MISSING_WORDS, n_true

#: The rows at each end of a grid among which the header, and notes under the table, may be.
EDGE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d+([.,;]\d*)?|\.\d+)([eE][-+]?\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")
_WORD = re.compile(r"[^\W\d_]")
_UNIT = re.compile(r"[$€£¥%]|[(\[]\D+[)\]]")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum):?")
_NOTE = re.compile(r"(?i)(notes?|sources?) ?:|[*#©]+ ?[^\W\d_]+ |\(?\d+ (rows?|records?)\b")

Rows = list[list[str]]


class Uneven(NamedTuple):
    """A row of a CSV file with another width than the header, which is a fault unless it is under the table."""

    position: int
    complaint: str


def under_header(grids: Iterable[pa.Table], header_row: int | None, notes: list[str]) -> Iterator[pa.Table]:
    """The rows below the header, under its names. If `header_row` is given, the grid starts there."""
    grids = iter(grids)
    first = next(grids, pa.table({}))
    names, n_above = find_header(_rows(first[:EDGE_ROWS]), header_row, notes)
    yield from table_rows((grid.rename_columns(names) for grid in chain([first[n_above:]], grids)), names, notes)


def find_header(head: Rows, header_row: int | None, notes: list[str]) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data."""
    if not any(map(any, head[:1] if header_row else head)):
        raise ValueError(
            named("header_row")
            + f" is {header_row}, but that row is empty: give the row of the column names, counted from 1"
            if header_row
            else "the file is empty: it needs a row of column names and rows of data"
        )
    i = _n_titles(head) if header_row is None else 0
    if titles := [cell for row in head[:i] for cell in row if cell]:
        notes.append(f"skipped the rows above the column names, which start with {quoted(titles[0], 60)}")
    given = [""] * len(head[0]) if header_row == 0 else head[i]
    n_above = i + (header_row != 0)
    if header_row != 0 and _is_second_header(head[n_above:]):
        second = quoted(head[n_above], 100)
        if header_row is None:
            raise ValueError(
                f"the table has two header rows, {quoted(given, 100)} and {second}. Choose the names with "
                + joined(" or ", [named("header_row", i + 1), named("header_row", i + 2)])
                + "; the other row is then skipped"
            )
        notes.append(f"skipped the second header row, {second}")
        n_above += 1
    names = [name or f"column{j + 1}" for j, name in enumerate(given)]
    refuse_duplicates(names)
    return names, n_above


def table_rows(
    grids: Iterable[pa.Table], names: list[str], notes: list[str], uneven: Sequence[Uneven] = ()
) -> Iterator[pa.Table]:
    """The grids without empty rows and what stands under the table. `uneven` may grow as they are read."""
    grids, n_done = iter(grids), 0
    held = next(grids, None)
    if held is None:
        held = pa.schema(dict.fromkeys(names, pa.string())).empty_table()

    def checked(table: pa.Table) -> pa.Table:
        if uneven and uneven[0].position < n_done + len(table):
            raise ValueError(uneven[0].complaint)
        return _without_empty_rows(table)

    for grid in grids:
        if len(grid) < EDGE_ROWS:
            held = pa.concat_tables([held, grid])
            continue
        yield checked(held)
        n_done, held = n_done + len(held), grid
    start = max(len(held) - 1, 0)
    tail = _rows(held[start:])
    if tail and _may_be_under(tail[0], any(row.position == n_done + start for row in uneven)):
        start = max(len(held) - EDGE_ROWS, 0)
        tail = _rows(held[start:])
    end = _end_of_table(tail, {row.position - n_done - start for row in uneven})
    if skipped := [next(filter(None, row)) for row in tail[end:] if any(row)]:
        notes.append(f"skipped {count_text(len(skipped), 'row')} under the table, from {quoted(skipped[0], 60)} on")
    yield checked(held[: start + end])


def _rows(grid: pa.Table) -> Rows:
    columns = [column.to_pylist() for column in grid.columns]
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def _n_titles(head: Rows) -> int:
    """A spreadsheet pads titles to the width of the table, but they stay shorter or emptier than its rows."""
    # For each row that is not empty: how many cells are filled, and the last of those.
    filled = {i: (len(row) - row.count(""), _last_filled(row)) for i, row in enumerate(head) if any(row)}
    later = list(filled.values())[len(filled) // 2 :]
    extent = median_low([last for count, last in later if count > 1] or [last for _, last in later])
    enough = median_low(count for count, _ in filled.values()) / 2
    wide = [i for i, (_, last) in filled.items() if last >= extent]
    i = next((i for i in wide if filled[i][0] >= enough), wide[0])
    if _is_data(head[i], head[i + 1 :], has_titles=i > min(filled)):
        above = f" The row above it, {quoted(list(filter(None, head[i - 1])), 100)}, is too short." if i else ""
        remedies = [
            named("header_row", 0) + " if there are no names",
            named("header_row", i + 1) + " if these are the names",
            "or " + named("delimiter") + " if the cells are split wrongly",
        ]
        raise ValueError(
            f"the row that should hold the column names looks like data: {quoted(head[i], 150)}.{above} Give "
            + joined(", ", remedies)
        )
    return i


def _last_filled(row: list[str]) -> int:
    return next(j for j in reversed(range(len(row))) if row[j])


def _n_repeated(row: list[str], below: Rows) -> int:
    """How many of a row's filled cells come again in their columns."""
    cells = set(filter(None, row))
    alike = [other for other in below if not cells.isdisjoint(other)]
    return sum(bool(cell) and any(other[j] == cell for other in alike) for j, cell in enumerate(row)) if alike else 0


def _is_data(row: list[str], below: Rows, *, has_titles: bool) -> bool:
    """Numbers are names only if they count the columns, are years, or stand beside a word that heads numbers."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    counts = len(numbers) > 1 and numbers in ([str(k + first) for k in range(len(numbers))] for first in (0, 1))
    years = len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers)) and numbers == sorted(set(numbers))
    if numbers and not counts and not years:
        mostly_fractions = 2 * len(numbers) > sum(map(bool, row)) and not all(map(str.isdigit, numbers))
        if has_titles or mostly_fractions:
            return True
    elif 2 * _n_repeated(row, below) <= len(row):
        return False
    return next(_words_over_numbers(row, below), None) is None


def _is_second_header(rows: Rows) -> bool:
    if not rows or any(map(_NUMBER.fullmatch, rows[0])):
        return False
    has_unit = any(_UNIT.fullmatch(cell) and _holds_numbers(rows[1:], j) for j, cell in enumerate(rows[0]))
    return (has_unit and len(rows[0]) > 1) or len(set(_words_over_numbers(rows[0], rows[1:]))) > 1


def _words_over_numbers(row: list[str], below: Rows) -> Iterator[str]:
    for j, cell in enumerate(row):
        if _is_word(cell) and _holds_numbers(below, j):
            yield cell


def _is_word(cell: str) -> bool:
    return bool(_WORD.search(cell)) and cell not in MISSING_WORDS and not _NUMBER.fullmatch(cell)


def _holds_numbers(rows: Rows, j: int) -> bool:
    """Whether nine in ten of a column's values are numbers."""
    cells = [row[j] for row in rows if row[j] and row[j] not in MISSING_WORDS]
    return 10 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= 9 * len(cells) > 0


def _may_be_under(row: list[str], is_uneven: bool) -> bool:
    """Whether a row could be something other than data, judged by itself."""
    filled = list(filter(None, row))
    if not filled or _TOTAL.fullmatch(filled[0]) or _NOTE.match(filled[0]):
        return True
    return _is_word(filled[0]) and (is_uneven or len(filled) == 1)


def _end_of_table(tail: Rows, uneven: set[int]) -> int:
    """Where totals and notes begin. A row that may be data with gaps stays, unless something sets it apart."""
    end = len(tail)
    for i in range(len(tail) - 1, 0, -1):
        row = tail[i]
        filled = [j for j, cell in enumerate(row) if cell]
        if not filled:
            continue
        j, has_gaps = filled[0], i in uneven or len(filled) < len(row)
        is_apart = not any(tail[i - 1]) or _holds_numbers(tail[:i], j)
        if len(row) == 1 or any(other[j] == row[j] for other in tail[:i]):
            break
        if (_TOTAL.fullmatch(row[j]) and (has_gaps or is_apart)) or (_NOTE.match(row[j]) and has_gaps):
            end = i
        elif not (_is_word(row[j]) and (i in uneven or len(filled) == 1)):
            break
        elif is_apart and (" " in row[j] or ":" in row[j]):
            end = i
    return end


def refuse_duplicates(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(
                f"{count} columns are named {name!r}: rename them, or point " + named("header_row") + " at the names"
            )


def _without_empty_rows(table: pa.Table) -> pa.Table:
    """In a table of one column, an empty row is a missing value, and stays."""
    if table.num_columns == 1:
        return table
    empty = pa.scalar(True)
    for column in table.itercolumns():
        empty = pc.and_(empty, pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
        if not n_true(empty):
            return table
    return table.filter(pc.invert(empty))


def is_padding(name: str, cells: pa.ChunkedArray) -> bool:
    """A column without a name or a value, such as a separator at the end of each row makes."""
    return cells.null_count == len(cells) and bool(re.fullmatch(r"column\d+", name))
