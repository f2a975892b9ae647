"""One column in a form that no longer depends on the library that held it, and its NumPy reader."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.label_codes import first_rows, recoded
from ..base import times
from ..base.quoting import quoted
from ..base.schema import EXACT_WHOLE, MISSING_LEVEL, Label, Origin, ValueType
from .many_labels import numbered

# Integers below this serve as their own codes, which saves both a sort and a copy.
DIRECT_CODES = 1 << 16


class Values(NamedTuple):
    """Numbers or ticks, or, where there are labels, codes that are negative in missing rows."""

    value_type: ValueType
    data: NDArray[Any]
    gaps: NDArray[Any] | None = None
    labels: Sequence[Label] | None = None
    #: From code to position in `labels`; None if the code is that position.
    lookup: NDArray[Any] | None = None
    ordered: bool = False
    unit: str | None = None
    time_zone: str | None = None
    origin: Origin | None = None
    #: Whether the column's own type says that its values are categories.
    categorical: bool = False
    #: The lowest and the highest of integers without gaps, if they are known.
    span: tuple[int, int] | None = None

    def missing(self) -> NDArray[Any]:
        if self.labels is not None:
            return self.positions() < 0
        if self.data.dtype.kind == "f":
            return np.isnan(self.data) if self.gaps is None else np.isnan(self.data) | self.gaps
        return np.zeros(len(self.data), bool) if self.gaps is None else self.gaps

    def compose(self, by_label: NDArray[Any]) -> NDArray[Any]:
        """Turn an int32 table indexed by label into one indexed by code."""
        return by_label if self.lookup is None else take_or_missing(by_label, self.lookup)

    def positions(self) -> NDArray[Any]:
        """Each row's position in `labels`, negative if it is missing."""
        codes = self.data if self.gaps is None else np.where(self.gaps, np.int32(MISSING_LEVEL), self.data)
        return codes if self.lookup is None else take_or_missing(self.lookup, codes)


def take_or_missing(table: NDArray[Any], positions: NDArray[Any]) -> NDArray[Any]:
    """`table[positions]`, where position -1 gives MISSING_LEVEL."""
    return recoded(positions, np.ascontiguousarray(table, np.int32))


def gaps_or_none(mask: NDArray[Any]) -> NDArray[Any] | None:
    return np.ascontiguousarray(mask) if mask.any() else None


def all_missing(n_rows: int) -> Values:
    return Values("float", np.full(n_rows, np.nan, np.float32))


def unsupported(name: str, what: object) -> TypeError:
    # The last sentence has the wording that scikit-learn's estimator checks look for.
    return TypeError(
        f"column {name!r} holds {what}, which arbor cannot split on: drop or convert it. "
        "Each cell of the argument must be a string, a number, a boolean, a date or a time"
    )


def read_numpy(array: NDArray[Any], name: str) -> Values:
    kind = array.dtype.kind
    if kind in "OUT":
        return read_objects(array.tolist(), name)
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    if kind == "f":
        return Values("float", array if array.itemsize in (4, 8) else _resize_floats(array, name))
    if kind in "iu":
        return Values("integer", array)
    if kind == "b":
        return Values("boolean", array.view(np.uint8), labels=(False, True))
    if kind in "Mm":
        return _read_times(array, name)
    if kind == "S":
        return read_numpy(np.strings.decode(array, "utf-8"), name)
    if kind == "c":
        raise ValueError(f"Complex data not supported: split column {name!r} into its real and imaginary parts")
    raise unsupported(name, f"values of type {array.dtype}")


def _resize_floats(array: NDArray[Any], name: str) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        resized = array.astype(np.float32 if array.itemsize < 4 else np.float64)
    if not np.array_equal(resized, array, equal_nan=True):
        raise ValueError(f"column {name!r} has more precision than float64: round it with astype('float64')")
    return resized


def _read_times(array: NDArray[Any], name: str) -> Values:
    unit, _ = np.datetime_data(array.dtype)
    gaps = gaps_or_none(np.isnat(array))
    is_duration = array.dtype.kind == "m"
    if unit == "W" or (unit in ("Y", "M") and not is_duration):
        unit = "D"
    if unit not in times.NANOSECONDS:
        if gaps is not None and gaps.all():
            return all_missing(len(array))
        raise unsupported(name, f"times in the unit {unit!r}")
    ticks = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    return Values("duration" if is_duration else "date" if unit == "D" else "datetime", ticks, gaps, unit=unit)


_FAMILIES: tuple[tuple[Any, str], ...] = (
    (str, "text"),
    ((bool, np.bool_), "booleans"),
    ((dt.timedelta, dt.time, np.timedelta64), "durations"),
    ((Real, Decimal), "numbers"),
    ((dt.date, np.datetime64), "dates"),
)
_PANDAS_FAMILIES = {"Interval": "text", "Period": "dates"}
_ORIGINS: dict[str, Origin] = {"Interval": "band", "Period": "period", "time": "time_of_day"}
_NULL_TYPES = ("NoneType", "NAType", "NaTType")


def _family(cell_type: type, name: str) -> str:
    for members, family in _FAMILIES:
        if issubclass(cell_type, members):
            return family
    if cell_type.__name__ in _PANDAS_FAMILIES:
        return _PANDAS_FAMILIES[cell_type.__name__]
    if issubclass(cell_type, complex | np.complexfloating):
        raise ValueError(f"Complex data not supported in column {name!r}")
    raise unsupported(name, f"objects of type {cell_type.__name__}")


def read_objects(cells: Sequence[Any], name: str) -> Values:
    """Type a column of Python objects by what is in it. None, NaN, NaT and pandas.NA are missing."""
    types = set(map(type, cells))
    if types == {float}:
        return Values("float", np.array(cells))
    if types <= {str, int, bool} and types:
        return _read_present(cells, types, name)
    nulls = {cell_type for cell_type in types if cell_type.__name__ in _NULL_TYPES}
    for cell_type in types - nulls:
        _family(cell_type, name)
    gaps = np.array([type(cell) in nulls or cell != cell for cell in cells], bool)
    if gaps.all():
        return all_missing(len(cells))
    filler = cells[int(gaps.argmin())]
    filled = [filler if gap else cell for cell, gap in zip(cells, gaps.tolist(), strict=True)]
    return _read_present(filled, set(map(type, filled)), name)._replace(gaps=gaps_or_none(gaps))


def _read_present(cells: Sequence[Any], types: set[type], name: str) -> Values:
    families = {_family(cell_type, name) for cell_type in types}
    origin = _ORIGINS.get(type(cells[0]).__name__)
    if families == {"text"}:
        cells = cells if types == {str} else list(map(str, cells))
        codes, labels = numbered(cells)
        return Values("text", codes, labels=labels, origin=origin)
    if families == {"booleans"}:
        return read_numpy(np.array(cells, bool), name)
    if families <= {"numbers", "booleans"}:
        return _read_numbers(cells, types, name)
    if len(families) == 1:
        array, time_zone = times.from_objects(cells, name)
        return read_numpy(array, name)._replace(time_zone=time_zone, origin=origin)
    examples = {_family(type(cell), name): cell for cell in reversed(cells)}
    mix = " and ".join(f"{family} ({quoted(cell)})" for family, cell in sorted(examples.items()))
    raise TypeError(f"column {name!r} mixes {mix}: convert it to one type, with None where a value is missing")


def _read_numbers(cells: Sequence[Any], types: set[type], name: str) -> Values:
    whole = all(issubclass(cell_type, Integral) for cell_type in types)
    if whole or (types == {Decimal} and all(cell.as_tuple().exponent == 0 for cell in cells)):
        integers = cells if types == {int} else list(map(int, cells))
        try:
            return Values("integer", np.array(integers, np.uint64 if max(integers) >= 2**63 else np.int64))
        except OverflowError:
            raise ValueError(f"column {name!r} has integers past 64 bits: convert it to floats or text") from None
    floats = np.array(cells, np.float64)
    for row in np.flatnonzero(np.abs(floats) >= EXACT_WHOLE).tolist():
        if isinstance(cells[row], Integral) and int(cells[row]) != float(floats[row]):
            raise ValueError(f"column {name!r} mixes floats with {cells[row]}, which no float holds: use one type")
    return Values("float", floats)


def factorize(values: Values) -> Values:
    """The same column with labels. Those of numbers and times are the distinct values, in ascending order."""
    if values.labels is not None:
        return values
    data = values.data
    missing = None if data.dtype.kind != "f" and values.gaps is None else gaps_or_none(values.missing())
    present = data if missing is None else data[~missing]
    low, high = (
        (-1, -1) if data.dtype.kind == "f" or not len(present) else values.span or (present.min(), present.max())
    )
    if low >= 0 and high < DIRECT_CODES:
        codes = _signed(data)
        (distinct,) = (first_rows(_signed(present), int(high) + 1, int(low)) >= 0).nonzero()
        lookup = None if len(distinct) > high and missing is None else lookup_of(distinct)
    else:
        distinct = np.unique(present) + data.dtype.type(0)  # adding 0 turns -0.0 into 0.0
        codes, lookup = np.searchsorted(distinct, data).astype(np.int32), None
    if values.unit is None:
        return Values(values.value_type, codes, missing, distinct.tolist(), lookup)
    origin: Any = values.origin or ("zoned_datetime" if values.time_zone else values.value_type)
    labels = times.as_labels(distinct, values.value_type, values.unit)
    return Values("text", codes, missing, labels, lookup, origin=origin)


def _signed(codes: NDArray[Any]) -> NDArray[Any]:
    return codes.view(np.int64) if codes.dtype == np.uint64 else codes


def lookup_of(codes: NDArray[Any]) -> NDArray[Any]:
    """From each of these distinct codes to its position among them."""
    lookup = np.full(int(codes.max(initial=0)) + 1, MISSING_LEVEL, np.int32)
    lookup[codes] = np.arange(len(codes))
    return lookup


def decode(values: Values) -> Values:
    """The numbers behind a column whose labels are numbers or booleans."""
    if values.labels is None:
        return values
    positions = values.positions()
    numbers = np.array([*values.labels, False], np.float64 if values.value_type == "float" else np.int64)
    return Values(values.value_type, numbers[positions], gaps_or_none(positions < 0))


def coded(codes: NDArray[Any], gaps: NDArray[Any] | None, categories: Values, ordered: bool = False) -> Values:
    """A column of codes into `categories`, which may repeat a value or hold a missing one."""
    categories = factorize(categories)
    assert categories.labels is not None
    lookup = categories.positions().astype(np.int32)
    labels = categories.labels
    if ordered:
        declared = list(dict.fromkeys(lookup[lookup >= 0].tolist()))
        labels = [labels[position] for position in declared]
        lookup = take_or_missing(lookup_of(np.array(declared, np.intp)), lookup)
    return Values(
        categories.value_type, _signed(codes), gaps, labels, lookup, ordered, origin=categories.origin, categorical=True
    )
