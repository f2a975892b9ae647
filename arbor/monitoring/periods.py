"""Which rows belong to each period."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..base.checks import check_option, one_of
from ..base.messages import named
from ..base.schema import Label
from ..base.times import convert
from ..table.columns import contents_of
from ..table.values import Values, factorize

LENGTHS = ("day", "week", "month", "quarter", "year")
MAX_PERIODS = 1000
_EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday


class Period(NamedTuple):
    """Periods sort by their fields: in a declared order if there is one, and with the rows that have none last."""

    is_missing: bool
    rank: int
    label: Label | None


def rows_by_period(values: Values, length: str | None) -> dict[Period, NDArray[np.intp]]:
    """Dates and times go by the calendar of their own time zone. Any other value is a period of its own."""
    if length is not None:
        check_option("period", length, one_of(*LENGTHS))
    if values.labels is None and values.value_type in ("date", "datetime"):
        values = _calendar_periods(values, length or "month")
    elif length is not None and not values.missing().all():
        raise ValueError(named("period") + " needs dates or times, but " + named("by") + f" has {contents_of(values)}")
    values = factorize(values)
    labels, codes = values.labels or (), values.positions()
    order = codes.astype(np.min_scalar_type(-len(labels) - 1)).argsort(kind="stable")  # a radix sort, if they are few
    starts = np.flatnonzero(np.diff(codes[order])) + 1
    refuse_too_many(len(starts) + 1)
    return {
        Period(True, 0, None) if (k := int(codes[rows[0]])) < 0 else Period(False, k * values.ordered, labels[k]): rows
        for rows in np.split(order, starts)
    }


def refuse_too_many(n_periods: int) -> None:
    if n_periods > MAX_PERIODS:
        raise ValueError(
            named("by")
            + f" gives more than {MAX_PERIODS:,} periods: use a coarser column, or a longer "
            + named("period")
        )


def _calendar_periods(values: Values, length: str) -> Values:
    assert values.unit is not None
    seconds: Any = convert(np.where(values.missing(), 0, values.data).astype(np.int64), values.unit, "s")
    if values.time_zone is not None:
        seconds = pc.local_timestamp(pa.array(seconds, pa.timestamp("s", values.time_zone))).cast(pa.int64()).to_numpy()
    distinct = pa.array(convert(seconds, "s", "D")).dictionary_encode()
    days, codes = distinct.dictionary.to_numpy().copy(), distinct.indices.to_numpy()
    if length == "week":
        days -= (days + _EPOCH_WEEKDAY) % 7
    names = days.astype("M8[D]").astype({"month": "M8[M]", "quarter": "M8[M]", "year": "M8[Y]"}.get(length, "M8[D]"))
    texts = [f"{text[:-3]}-Q{(int(text[-2:]) + 2) // 3}" if length == "quarter" else text for text in names.astype(str)]
    labels, lookup = np.unique(texts, return_inverse=True)
    return Values("text", codes, values.gaps, labels.tolist(), lookup.astype(np.int32))
