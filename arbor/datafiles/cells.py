"""Parsers from a column of text to numbers, booleans and times. A cell that does not parse becomes null."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import named
from ..base.times import NANOSECONDS
from .options import ReadOptions

#: Missing values among numbers, booleans and times. Among text they are levels.
MISSING_WORDS = [
    "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "None", ".", r"\N",
]  # fmt: skip
BATCH_CELLS = 1 << 24
#: Up to this many cells, the number of Arrow's calls matters more than what they do.
FEW_CELLS = 1000
_TRIAL_SIZES = (2, 100)
_BLANKS = " \t\r\n\0\xa0\u202f\u3000"
_LEADING_ZERO = r"^0[\dxX]"
_SPACES = r"[ \x{a0}\x{202f}]"
_DIGITS = r"[-+\x{2212}]?[\d.,' \x{a0}\x{202f}]*\d"
_WITH_UNIT = rf"^(?P<sign>-?)(?P<before>\p{{Sc}} ?)?(?P<number>{_DIGITS})(?P<after>{_SPACES}?[%\p{{Sc}}]| \pL+)?$"

_TIMES_OF_DAY = ["", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S"]
# Two-digit years come first, since %Y would read 24 as the year 24.
_PLAIN_DATES = [
    "%d-%b-%y", "%d%b%y", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%b %d, %Y",
]  # fmt: skip
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
_MONTHS = ["%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b-%Y", "%B-%Y", "%b %Y", "%B %Y", "%b%Y", "%Y-%b", "%Y %b"]
DAY_FIRST = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"]
MONTH_FIRST = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"]
_ISO_TYPES = [pa.date32(), *(pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns"))]

Cells = Any  # a pyarrow Array or ChunkedArray


def is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def stored_type(cells: Cells) -> pa.DataType:
    """The type of the values, even if the column holds codes for them."""
    return cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type


def in_one_piece(cells: Cells) -> pa.Array:
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def as_ordinal(cells: Cells, levels: pa.Array) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(in_one_piece(pc.index_in(cells, levels)), levels, ordered=True)


def rows_in_a_batch(most: int, n_columns: int) -> int:
    """A wide table has fewer rows in a batch, so that memory does not follow its width."""
    return min(most, max(BATCH_CELLS // max(n_columns, 1), 1))


def n_present(cells: Cells) -> int:
    return len(cells) - cells.null_count


def n_matching(cells: Cells, pattern: str) -> int:
    return n_true(pc.match_substring_regex(cells, pattern))


def n_true(mask: Cells) -> int:
    return sum(chunk.true_count for chunk in mask.chunks) if isinstance(mask, pa.ChunkedArray) else mask.true_count


def n_nan(values: Cells) -> int:
    return n_true(pc.is_nan(values)) if pa.types.is_floating(values.type) else 0


def cast_or_none(cells: Cells, dtype: pa.DataType) -> Cells | None:
    """A cast goes on after a bad cell, and slowly, so it is tried on ever more of them."""
    options = _cast_to(dtype)
    try:
        for size in _TRIAL_SIZES:
            if len(cells) > size:
                pc.call_function("cast", [cells.slice(0, size)], options)
        return pc.call_function("cast", [cells], options)
    except pa.ArrowInvalid:
        return None


_cast_to = cache(pc.CastOptions.safe)


def keep(cells: Cells, mask: Cells) -> Cells:
    if pa.types.is_dictionary(cells.type) and cells.type.ordered:  # if_else would put the levels in another order
        return cells.take(keep(pa.array(np.arange(len(cells))), mask))
    return pc.if_else(mask, cells, pa.scalar(None, cells.type))


def tidy(cells: Cells, missing: list[str]) -> Cells:
    """Cells without padding, and null where they are empty or one of the words for missing."""
    cells = pc.utf8_trim(cells, _BLANKS)
    gaps = pc.is_in(cells, pa.array(["", *missing], cells.type))
    return keep(cells, pc.invert(gaps)) if n_true(gaps) else cells


def has_leading_zeros(cells: Cells) -> bool:
    """As in 007, and in 0x1F, which Arrow would read as a number."""
    if len(cells) <= FEW_CELLS:
        return n_matching(cells, _LEADING_ZERO) > 0
    suspects = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    if not pc.any(suspects).as_py():
        return False
    suspects = pc.and_not(suspects, pc.starts_with(cells, "0."))
    return n_matching(pc.unique(cells.filter(suspects)), _LEADING_ZERO) > 0


def plain_numbers(cells: Cells) -> Cells | None:
    """The quick way, for a column that holds nothing but numbers as programs write them."""
    return _first_cast(cells, (pa.int64(), pa.float64()))


def _first_cast(cells: Cells, dtypes: Iterable[pa.DataType]) -> Cells | None:
    return next((values for dtype in dtypes if (values := cast_or_none(cells, dtype)) is not None), None)


def parse_numbers(cells: Cells, decimal: str, thousands: str | None) -> Cells:
    if decimal == "." and thousands is None and (numbers := plain_numbers(cells)) is not None:
        return numbers
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    whole, separator = r"\d+", _SPACES if thousands == " " else f"[{thousands}]"
    if thousands:
        whole += rf"|[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}"
    pattern = rf"(?i)^[-+]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    cells = pc.utf8_ltrim(keep(cells, pc.match_substring_regex(cells, pattern)), "+")
    if thousands:
        cells = pc.replace_substring_regex(cells, separator, "")
    return plain_numbers(pc.replace_substring(cells, decimal, "."))


def without_unit(cells: Cells) -> tuple[Cells, str]:
    """Take off a currency sign, percent sign or unit that is the same on every number, and say which it was."""
    if not n_matching(cells.drop_null()[:100], r"[%\p{Sc}]| [^\d ]+$"):
        return cells, ""
    parts = pc.extract_regex(cells, _WITH_UNIT)
    sign, before, number, after = (pc.struct_field(parts, i) for i in range(4))
    nothing = pa.scalar("", cells.type)
    units = pc.unique(pc.binary_join_element_wise(before, after, nothing)).drop_null().to_pylist()
    if len(units) != 1 or not units[0]:
        return cells, ""
    return pc.coalesce(pc.binary_join_element_wise(sign, number, nothing), cells), units[0].strip()


def parse_booleans(cells: Cells, *, digits: bool = False) -> Cells:
    words = ["false", "true", *(["0", "1", "0.0", "1.0"] if digits else [])]
    return pc.equal(pc.bit_wise_and(pc.index_in(pc.ascii_lower(cells), pa.array(words, cells.type)), 1), 1)


def iso_times(cells: Cells) -> Cells | None:
    if n_matching(cells[:100], " UTC$"):  # as BigQuery exports them
        cells = pc.replace_substring(cells, " UTC", "Z")
    return _first_cast(cells, _ISO_TYPES)


def parse_dates(cells: Cells, options: ReadOptions, ambiguous_formats: list[str]) -> Cells:
    """Dates with or without a time of day, in the user's format, in these, or in one that can be read only one way."""
    formats = _with_times([options.date_format] if options.date_format else ambiguous_formats)
    others = [*_with_times(_PLAIN_DATES + _YEAR_FIRST), "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f", *_MONTHS]
    return _strptime(cells, formats, others)


def n_in_format(cells: Cells, date_format: str) -> int:
    return n_present(_strptime(cells, _with_times([date_format]), [date_format]))


def _with_times(dates: list[str]) -> list[str]:
    return [date + time for date in dates for time in (_TIMES_OF_DAY[:1] if "%M" in date else _TIMES_OF_DAY)]


def _strptime(cells: Cells, formats: list[str], others: list[str]) -> Cells:
    parse = "coalesce(try_strptime(cell, $formats), try_strptime(cell, $others))::TIMESTAMP"
    try:
        times = _evaluate(f"CASE WHEN year({parse}) >= 1000 THEN {parse} END", cells, formats=formats, others=others)
    except ValueError as error:
        raise ValueError(
            named("date_format") + f" {formats[0]!r} is not a strptime format such as %d/%m/%Y: {error}"
        ) from error
    at_midnight = pc.all(pc.equal(pc.floor_temporal(times, unit="day"), times), min_count=0).as_py()
    return times.cast(pa.date32()) if at_midnight else times


def parse_durations(cells: Cells) -> Cells:
    """Clock times such as 10:30, and spans such as "2 days 01:00:00"."""
    cells = keep(cells, pc.match_substring_regex(cells, r":|\pL"))
    clock = "try_strptime(upper(replace(cell, ' ', '')), ['%I:%M%p', '%I:%M:%S%p'])::TIME"
    span = "try_cast(replace(cell, ',', '') AS INTERVAL)"
    return _evaluate(f"coalesce(epoch_us({clock}), epoch_us({span}))", cells).cast(pa.duration("us"))


def parse_clock_times(cells: Cells) -> Cells:
    """Times of day, or durations if any of them is not within a day."""
    spans = parse_durations(cells)
    ticks = spans.cast(pa.int64())
    within = pc.and_(pc.greater_equal(ticks, 0), pc.less(ticks, NANOSECONDS["D"] // NANOSECONDS["us"]))
    return ticks.cast(pa.time64("us")) if pc.all(within, min_count=0).as_py() else spans


def _evaluate(expression: str, cells: Cells, **parameters: Any) -> Cells:
    """Apply an SQL expression to each distinct cell. Arrow's own strptime would accept 31 February."""
    import duckdb

    distinct = pc.unique(cells)
    # Columns are already typed side by side, on as many threads as n_jobs allows.
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        database.register("cells", pa.table({"cell": distinct}))
        try:
            parsed = database.sql(f"SELECT {expression} FROM cells", params=parameters).to_arrow_table().column(0)
        except duckdb.InvalidInputException as error:
            raise ValueError(str(error)) from error
    return parsed.take(pc.index_in(cells, distinct))
