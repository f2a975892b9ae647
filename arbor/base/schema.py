"""What a tree knows about its inputs and its target, and the arrays that hold their values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.core.types import MAX_BRANCHES, MAX_CLASSES, MAX_SPECIAL_CODES, MISSING_LEVEL, UNKNOWN_LEVEL  # noqa: F401

Floats = NDArray[np.float64]
Kind = Literal["interval", "ordinal", "nominal"]
ValueType = Literal["float", "integer", "boolean", "text", "date", "datetime", "duration"]
#: What a column held, where its value type does not say: times, bands or categories of several types that are
#: named by text levels; times of day, which are durations from midnight; periods, which are their first moments.
Origin = Literal["date", "datetime", "zoned_datetime", "duration", "time_of_day", "period", "band", "mixed"]
#: What a column of numbers held: only whole ones, or only those from 0 up.
Numbers = Literal["whole", "counts"]
Label = str | int | float | bool

MAX_ROWS = 2**31 - 1
# Up to here a double holds every whole number.
EXACT_WHOLE = 2**53

#: A key in the metadata of an Arrow field, which says that reading trimmed the column's text.
TRIMMED = b"arbor.trimmed"
#: Another, whose value says what the column means.
LABEL = b"label"


@dataclass(frozen=True, slots=True)
class Input:
    """One input column, as the tree saw it in training."""

    name: str
    kind: Kind = "interval"
    value_type: ValueType = "float"
    #: Nominal levels in sorted order, ordinal levels in their own. Kernels know a level by its position here.
    levels: tuple[Label, ...] = ()
    #: Values of an interval or ordinal input that stand outside its order and may go to any branch.
    special: tuple[Label, ...] = ()
    #: Dates, times and durations are integer ticks of this NumPy unit, counted from the epoch in UTC.
    unit: str | None = None
    time_zone: str | None = None
    #: Whether training is known to have had no gaps here. It shortens printed conditions, and settles
    #: what an empty cell or NA means in a text file.
    complete: bool = field(default=False, compare=False, repr=False)
    #: It moves no row either, but an export must compare the column as what it is.
    origin: Origin | None = field(default=None, compare=False, repr=False)
    #: Whether reading took spaces off the ends of its text, which scoring and every export must then do too.
    trimmed: bool = field(default=False, compare=False, repr=False)
    #: It only words printed conditions.
    numbers: Numbers | None = field(default=None, compare=False, repr=False)
    #: What it means, for readers. Rules and exports go by its name.
    label: str | None = field(default=None, compare=False, repr=False)

    @property
    def blank_is_missing(self) -> bool:
        """Whether text of nothing but spaces is missing, as it was when the file was read."""
        return self.trimmed and self.value_type == "text" and "" not in self.levels


@dataclass(frozen=True, slots=True)
class Target:
    """The column that the tree predicts."""

    name: str
    kind: Kind
    #: Classes in the order of the probability columns; empty for an interval target.
    classes: tuple[Label, ...] = ()
    #: Whether it held counts over an exposure, so that the tree's rates say nothing about bare counts.
    has_exposure: bool = False
    #: The class that the caller named as the one of interest.
    event: Label | None = None
    #: If there are several, each output. `classes` then has those of all, one output after another.
    outputs: tuple["Target", ...] = field(default=(), repr=False)
    #: As in Input.
    label: str | None = field(default=None, compare=False, repr=False)

    @property
    def event_position(self) -> int:
        """Where among the classes the event is. Unless one was named, it is the last."""
        return len(self.classes) - 1 if self.event is None else self.classes.index(self.event)


class Source(NamedTuple):
    """What `arbor fit` was told about its file, so that later commands read theirs alike."""

    #: Names of columns.
    sample_weight: str | None = None
    exposure: str | None = None
    #: As in ReadOptions.
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Chunks:
    """Contiguous arrays of one type, which kernels read as one without joining them."""

    parts: tuple[NDArray[Any], ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.parts[0].dtype

    def copy(self) -> NDArray[Any]:
        """The values in one new array."""
        return np.concatenate(self.parts)

    def take(self, rows: NDArray[np.integer]) -> NDArray[Any]:
        """The values at these positions, none of which is negative."""
        starts = np.cumsum([0, *map(len, self.parts)])
        order, taken = rows.argsort(kind="stable"), np.empty(len(rows), self.dtype)
        by_part = np.split(order, rows.searchsorted(starts[1:-1], sorter=order))
        for part, start, places in zip(self.parts, starts, by_part, strict=False):
            taken[places] = part[rows[places] - start]
        return taken


class Column(NamedTuple):
    """The values of one input: a view of the caller's memory wherever that is possible."""

    #: One dimension, any stride, native byte order: float32, float64, int8 to int64, or uint8 to uint32.
    #: NaN is missing. A nominal or ordinal input holds integer codes, and a negative code is missing.
    #: An interval input that was read for training or by a Selection may have Chunks in place of the array.
    values: NDArray[Any] | Chunks
    #: Contiguous booleans, true where the row is missing whatever `values` holds there.
    gaps: NDArray[Any] | None = None
    #: Contiguous int32, from code to position in Input.levels. Every nominal and ordinal column has one.
    lookup: NDArray[Any] | None = None

    @property
    def array(self) -> NDArray[Any]:
        """The values as one array, which for Chunks is a copy."""
        return self.values.copy() if isinstance(self.values, Chunks) else self.values

    def arrays(self) -> tuple[NDArray[Any], NDArray[Any] | None, NDArray[Any] | None]:
        return self.array, self.gaps, self.lookup

    def values_at(self, rows: NDArray[np.integer]) -> NDArray[Any]:
        return self.values.take(rows) if isinstance(self.values, Chunks) else self.values[rows]


@dataclass(frozen=True, slots=True, eq=False)
class MatrixColumns(Sequence[Column]):
    """Some columns of a matrix of floats. Kernels read them without an object being made for each."""

    matrix: NDArray[Any]
    places: NDArray[np.intp]
    #: What they are known to hold: numbers without special codes. Under other inputs they are read one by one.
    inputs: tuple[Input, ...]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, j: Any) -> Any:
        return Column(self.matrix[:, self.places.item(j)])


@dataclass(frozen=True, slots=True)
class Table:
    """Inputs and their columns, in the same order."""

    inputs: tuple[Input, ...]
    columns: Sequence[Column]
    n_rows: int
    #: Set in a sparse table: for each column, contiguous int32 rows in ascending order. The column's arrays then hold
    #: a place for each of those rows, and a last place that stands for all the other rows.
    listed: tuple[NDArray[np.int32], ...] | None = None

    def select(self, positions: Sequence[int]) -> "Table":
        """The table of the columns at these positions."""
        return Table(
            tuple([self.inputs[j] for j in positions]),
            tuple([self.columns[j] for j in positions]),
            self.n_rows,
            None if self.listed is None else tuple([self.listed[j] for j in positions]),
        )

    def place_of(self, position: int, row: int) -> int:
        """Where the arrays of the column at this position hold a row."""
        if self.listed is None:
            return row
        places = np.flatnonzero(self.listed[position] == row)
        return int(places[0]) if len(places) else -1
