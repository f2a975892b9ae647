"""From the caller's table to the typed columns that kernels read, for training and for scoring."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import times
from ..base.collector import collector_paused
from ..base.messages import named
from ..base.parallel import Workers
from ..base.quoting import quoted
from ..base.schema import (
    MAX_ROWS,
    MAX_SPECIAL_CODES,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    Column,
    Input,
    Label,
    MatrixColumns,
    Table,
)
from ..base.text import nearest_word, suggestion
from .chunks import chained, chunks_of
from .frames import Frame, only_column, open_frame
from .frames import column_names as column_names
from .many_labels import ascending_order
from .series import cached_by_identity, read_series
from .sparse import is_sparse, sparse_columns
from .text_numbers import count_numbers, why_not_levels
from .values import Values, all_missing, decode, factorize, read_objects

# Among fewer rows, it may be chance that no level is known.
_TELLING_ROWS = 20
# A shorter column is read in less time than threads take to hand over the GIL.
_SHARED_ROWS = 50_000
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_FAMILIES = {
    "float": "numbers", "integer": "numbers", "boolean": "numbers", "text": "text",
    "date": "dates", "datetime": "dates", "duration": "durations",
}  # fmt: skip


def training_table(
    X: Any, *, categorical_features: Any = None, special_codes: Any = None, workers: Workers | None = None
) -> Table:
    """Describe each column of X as an input, and view its values. `workers` share the columns of a long table."""
    if categorical_features is None and special_codes is None and _is_float_matrix(X):
        inputs = _float_inputs(X.shape[1])
        return Table(inputs, MatrixColumns(X, np.arange(len(inputs)), inputs), len(X))
    table, counts = read_inputs(X, categorical_features, workers)
    for described, n_numbers in zip(table.inputs, counts, strict=True):
        refuse_numbers_as_text(described, n_numbers)
    return table if special_codes is None else replace(table, inputs=with_special_codes(table.inputs, special_codes))


def read_inputs(X: Any, categorical_features: Any, workers: Workers | None = None) -> tuple[Table, tuple[int, ...]]:
    """X, which may be part of a table, and how many cells of each column hold a number as undeclared text."""
    frame = open_frame(X)
    n_rows, n_columns = frame.shape
    if n_rows == 0 or n_columns == 0:
        what = "feature" if n_columns == 0 else "sample"
        raise ValueError(f"X is empty: found 0 {what}(s) (shape={frame.shape}) while a minimum of 1 is required.")
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows and the limit is {MAX_ROWS:,}: fit on a sample")
    names = frame.names() or list(map(_default_name, range(n_columns)))
    _refuse_duplicates(names, names)
    nominal = _nominal_positions(categorical_features, names)
    sparse = sparse_columns(X) if is_sparse(X) else None
    if sparse and not nominal and X.dtype in _FLOATS:
        return Table(_float_inputs(n_columns), tuple(map(Column, sparse.values)), n_rows, sparse.listed), (
            0,
        ) * n_columns

    series = sparse.values if sparse else list(map(frame.column, range(n_columns)))

    def read(j: int) -> tuple[Input, Column, int]:
        if _holds_floats(series[j]) and j not in nominal and not frame.metadata(j):
            return _float_input(names[j]), Column(series[j]), 0
        first, *later = [series[j]] if j in nominal else chunks_of(series[j])
        values = read_series(first, names[j])
        undeclared = values.value_type == "text" and not values.categorical and j not in nominal
        n_numbers = count_numbers(values.labels or (), values.positions()) if undeclared else 0
        described, column = _describe(names[j], values, j in nominal)
        if frame.metadata(j):
            described = replace(described, trimmed=frame.is_trimmed(j), label=frame.label(j))
        others = [_interval_column(read_series(chunk, names[j]), names[j]) for chunk in later]
        return described, chained([column, *others]), n_numbers

    map_columns: Any = workers.map if workers and n_rows >= _SHARED_ROWS and not sparse else map
    inputs, columns, counts = zip(*map_columns(read, range(n_columns)), strict=True)
    return Table(inputs, columns, n_rows, sparse.listed if sparse else None), counts


def refuse_numbers_as_text(described: Input, n_numbers: int) -> None:
    if evidence := why_not_levels(described.levels, n_numbers):
        raise ValueError(
            f"column {described.name!r} {evidence}. As levels they would have no order: convert the column, for "
            "example with pandas.to_numeric(column, errors='coerce'). If they are codes, list it in "
            "categorical_features; if they identify rows, drop it"
        )


def copied(table: Table, map_columns: Callable[..., Iterable[Column]] = map) -> Table:
    """The table in memory of its own, for an object that outlives the call that was given the data."""

    def copy(column: Column) -> Column:
        return Column(column.values.copy(), *[None if array is None else array.copy() for array in column[1:]])

    if isinstance(table.columns, MatrixColumns) and len(table.columns) == table.columns.matrix.shape[1]:
        return replace(table, columns=replace(table.columns, matrix=table.columns.matrix.copy("K")))
    return replace(table, columns=tuple(map_columns(copy, table.columns)))


def with_special_codes(inputs: Sequence[Input], special_codes: Any) -> tuple[Input, ...]:
    if special_codes is not None and not isinstance(special_codes, Mapping):
        raise TypeError(named("special_codes") + " must be a dict from column to values, such as {'income': [-99]}")
    inputs, names = list(inputs), [described.name for described in inputs]
    for key, codes in (special_codes or {}).items():
        j = position_of(key, names, named("special_codes"))
        inputs[j] = _with_special_codes(inputs[j], codes)
    return tuple(inputs)


class Selection:
    """Some inputs, or those at the positions `used`, with what reading them from any number of tables needs."""

    def __init__(self, inputs: tuple[Input, ...], used: Sequence[int] | None = None) -> None:
        self.inputs, self.used = inputs, used
        self.positions = range(len(inputs)) if used is None else used
        self.wanted = inputs if used is None else tuple([inputs[j] for j in used])
        self.places = np.array(self.positions, np.intp)
        self._are_numbers = all(map(_is_plain_number, self.wanted))
        self._fit_matrix = self._are_numbers and not any(described.special for described in self.wanted)

    def read(self, X: Any, *, joined: bool = False) -> Table:
        """View X as the wanted inputs. A Table that does not hold all the inputs is taken to hold just those.

        Columns may stay in Chunks, which suit kernels, unless they are to be `joined` into arrays.
        """
        wanted, used = self.wanted, self.used
        if isinstance(X, Table):
            if X.inputs is not self.inputs and X.inputs != self.inputs:
                return X
            if self._fit_matrix and isinstance(X.columns, MatrixColumns):
                return Table(wanted, MatrixColumns(X.columns.matrix, X.columns.places[self.places], wanted), X.n_rows)
            return X.select(self.positions)
        if self._fit_matrix and _is_float_matrix(X) and X.shape[1] == len(self.inputs):
            return Table(wanted, MatrixColumns(X, self.places, wanted), len(X))
        frame = open_frame(X)
        located = locate(frame, self.inputs, self.positions)
        sparse = sparse_columns(X, used) if is_sparse(X) else None
        if sparse and X.dtype in _FLOATS and self._are_numbers:
            return Table(wanted, tuple(map(Column, sparse.values)), frame.shape[0], sparse.listed)

        def read(series: Any, described: Input) -> Column:
            if _holds_floats(series) and _is_plain_number(described):
                return Column(series)
            chunks = [series] if joined or described.kind != "interval" else chunks_of(series)
            return chained([
                _conform(read_series(chunk, described.name, keep_order=False), described, used is not None)
                for chunk in chunks
            ])  # fmt: skip

        columns = tuple(map(read, sparse.values if sparse else map(frame.column, located), wanted))
        return Table(wanted, columns, frame.shape[0], sparse.listed if sparse else None)


def scoring_table(X: Any, inputs: tuple[Input, ...], used: Sequence[int] | None = None) -> Table:
    """View X as the given inputs, or as those at the positions `used`, in that order."""
    return Selection(inputs, used).read(X, joined=True)


def single_column(x: Any) -> dict[str, Any]:
    """A table whose only column is this list, array or series."""
    name, column = only_column(x, "x")
    return {name: column}


def position_of(key: Any, names: Sequence[str], option: str) -> int:
    """The position of the column that an option gives by name or by position."""
    if isinstance(key, str):
        if key not in names:
            raise ValueError(option + f": {no_such_column(key, names)}")
        return names.index(key)
    if isinstance(key, bool) or not isinstance(key, Integral) or not -len(names) <= int(key) < len(names):
        raise ValueError(option + f": {key!r} is neither a column name nor a position from 0 to {len(names) - 1}")
    return int(key) % len(names)


def no_such_column(name: str, names: Sequence[str], taken: Iterable[str] = ()) -> str:
    """A message for a missing column, with the nearest name that exists and is not `taken` by another."""
    spoken_for = {other.casefold() for other in taken if other != name}
    if hint := suggestion(name, [other for other in names if other.casefold() not in spoken_for]):
        return f"there is no column {name!r}{hint}"
    listed = ", ".join(f"{quoted(other, 60)}" for other in names[:10]) + (", ..." if len(names) > 10 else "")
    return f"there is no column {name!r}; the columns are {listed}"


def _holds_floats(X: Any, ndim: int = 1) -> bool:
    """Whether kernels can read it as it is."""
    return type(X) is np.ndarray and X.ndim == ndim and X.dtype in _FLOATS and X.flags.aligned


def _is_float_matrix(X: Any) -> bool:
    """Whether X needs no look at its columns one by one."""
    return _holds_floats(X, 2) and X.size > 0 and len(X) <= MAX_ROWS


def _is_plain_number(described: Input) -> bool:
    return described.kind == "interval" and described.unit is None


def _default_name(position: int) -> str:
    return f"x{position}"


def has_default_names(inputs: Sequence[Input]) -> bool:
    """Whether the inputs are named as an array's columns are, and so may be matched by position."""
    return all(described.name == _default_name(j) for j, described in enumerate(inputs))


_float_input = lru_cache(maxsize=4096)(Input)


@lru_cache(maxsize=16)
def _float_inputs(n_columns: int) -> tuple[Input, ...]:
    with collector_paused():
        return tuple(Input(_default_name(j)) for j in range(n_columns))


def _refuse_duplicates(names: Sequence[str], wanted: Iterable[str]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in wanted:
            if counts[name] > 1:
                raise ValueError(f"{counts[name]} columns are named {name!r}: give each its own name")


def _nominal_positions(features: Any, names: Sequence[str]) -> set[int]:
    if features is None or (isinstance(features, str) and features == "from_dtype"):
        return set()
    keys = list(features) if isinstance(features, Iterable) and not isinstance(features, str) else [features]
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names):
            raise ValueError(f"categorical_features is a mask of {len(keys)} values, but X has {len(names)} columns")
        return {j for j, chosen in enumerate(keys) if chosen}
    return {position_of(key, names, "categorical_features") for key in keys}


def _describe(name: str, values: Values, nominal: bool) -> tuple[Input, Column]:
    if values.labels is None and not nominal:
        described = Input(
            name, "interval", values.value_type, unit=values.unit, time_zone=values.time_zone, origin=values.origin
        )
        return described, _interval_column(values, name)
    values = factorize(values)
    labels = values.labels or ()
    ordinal = values.ordered and not nominal
    order = np.arange(len(labels)) if ordinal else ascending_order(labels)
    ranks = np.empty(len(labels), np.int32)
    ranks[order] = np.arange(len(labels))
    described = Input(
        name,
        "ordinal" if ordinal else "nominal",
        values.value_type,
        tuple([labels[i] for i in order.tolist()]),
        origin=values.origin,
    )
    return described, Column(values.data, values.gaps, values.compose(ranks))


def _interval_column(values: Values, name: str) -> Column:
    data = values.data
    if data.dtype == np.uint64:
        data = data.view(np.int64)
        if ((data < 0) & ~values.missing()).any():
            raise ValueError(
                f"column {name!r} has integers of 2**63 or more: convert it to floats, "
                "or list it in categorical_features if its values are codes"
            )
    return Column(data, values.gaps)


def _with_special_codes(described: Input, codes: Any) -> Input:
    where = named("special_codes") + f" for column {described.name!r}"
    if described.kind == "nominal":
        raise ValueError(where + ": the column is nominal, so each of its levels can already go to any branch")
    codes = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    if not codes:
        return described
    special = tuple(dict.fromkeys([*described.special, *as_special_codes(described, codes, where)]))
    if len(special) > MAX_SPECIAL_CODES:
        raise ValueError(where + f": {len(special)} codes were given and the limit is {MAX_SPECIAL_CODES}")
    return replace(described, special=special)


def as_special_codes(described: Input, codes: list[Any], where: str) -> list[Label]:
    """The user's values as Input.special holds them. `where` begins a message."""
    try:
        if described.value_type in ("date", "datetime"):
            codes = [datetime.fromisoformat(code) if isinstance(code, str) else code for code in codes]
        values = read_objects(codes, described.name)
        column = _conform(values, described)
    except (TypeError, ValueError) as error:
        raise ValueError(where + f": {codes} are not {contents_of(described)}, as its values are") from error
    if values.missing().any():
        raise ValueError(where + ": missing values are already placed freely, so leave them out")
    special = column.array.tolist()
    if column.lookup is not None:
        positions = column.lookup[column.array].tolist()
        if UNKNOWN_LEVEL in positions:
            raise ValueError(where + f": {codes[positions.index(UNKNOWN_LEVEL)]!r} is not one of its levels")
        special = [described.levels[position] for position in positions]
    return list(special)


def locate(frame: Frame, inputs: tuple[Input, ...], positions: Sequence[int]) -> Sequence[int]:
    """Where in the frame the inputs at these positions are."""
    names = frame.names()
    if names is None and frame.keys and inputs and inputs[0].name.isdigit():
        numbers = list(map(str, frame.keys))
        names = numbers if {described.name for described in inputs} <= set(numbers) else None
    if names is not None:
        places = dict(zip(names, range(len(names)), strict=True))
        required = [inputs[j].name for j in positions]
        if inputs and len(names) == len(inputs) and has_default_names(inputs):
            # The tree may come from an array. Then a frame's x1 is only the tree's x1 if all the names agree.
            required = [described.name for described in inputs]
            if set(frame.keys or ()) == set(range(len(inputs))):  # an array's columns, in another order
                return [(frame.keys or []).index(j) for j in positions]
            if places.keys().isdisjoint(required):
                return positions
        if absent := [name for name in required if name not in places]:
            others = f" ({len(absent) - 1} more of its inputs are absent too)" if len(absent) > 1 else ""
            fault = no_such_column(absent[0], names, [described.name for described in inputs])
            raise ValueError(f"the tree needs an input that X lacks{others}: {fault}")
        _refuse_duplicates(names, required)
        return [places[inputs[j].name] for j in positions]
    if frame.shape[1] != len(inputs):
        raise ValueError(f"X has {frame.shape[1]} features, but arbor is expecting {len(inputs)} features as input")
    return positions


def _conform(values: Values, described: Input, is_scored: bool = False) -> Column:
    """The column that holds these values in the terms of an input."""
    if not _fits(values, described):
        if not values.missing().all():
            raise TypeError(
                f"column {described.name!r} holds {contents_of(values)}, but the tree was fitted on "
                f"{contents_of(described)} there: convert the column"
            )
        values = all_missing(len(values.data))
    if described.kind != "interval":
        values = labelled(values, described)
        known = level_positions(values, described)
        if is_scored and len(values.data) >= _TELLING_ROWS and len(known) and known[0] < 0 and known.max() < 0:
            _warn_of_new_levels(values, described)
        return Column(values.data, values.gaps, values.compose(known))
    if values.unit is None or described.unit is None or values.unit == described.unit:
        return _interval_column(decode(values), described.name)
    return Column(times.convert(values.data.astype(np.int64, copy=False), values.unit, described.unit), values.gaps)


def labelled(values: Values, described: Input) -> Values:
    """The values with labels, written as the input's levels are."""
    values = factorize(values)
    if described.trimmed and values.value_type == "text":
        return values._replace(labels=[str(label).strip(" ") for label in values.labels or ()])
    return values


def level_positions(values: Values, described: Input) -> NDArray[Any]:
    """For each label of `labelled` values, its position among the input's levels, UNKNOWN_LEVEL or MISSING_LEVEL."""
    match = _match_lasting_labels if type(values.labels) is tuple else match_labels
    known = match(values.labels, described.levels)
    if described.blank_is_missing and "" in (values.labels or ()):
        known = np.where(np.array(values.labels, object) == "", np.int32(MISSING_LEVEL), known)
    return known


def _warn_of_new_levels(values: Values, described: Input) -> None:
    position = int(values.positions().max())
    if position < 0 or not described.levels:
        return
    label, levels = (values.labels or ())[position], {str(level): level for level in described.levels[:1000]}
    nearest = levels[nearest_word(str(label), levels, cutoff=0) or str(described.levels[0])]
    warnings.warn(
        f"no value of column {described.name!r} is a level that the tree was fitted on: it has {quoted(label, 60)}, "
        f"and the nearest level is {quoted(nearest, 60)}",
        stacklevel=2,
    )


def _fits(values: Values, described: Input) -> bool:
    if described.kind != "interval" and not described.levels:
        return True
    if described.kind != "interval" and values.unit is not None:  # times that serve as levels are named by text
        return _are_time_labels(described.levels, values.value_type)
    same_clock = (values.time_zone is None) == (described.time_zone is None)
    return same_clock and _FAMILIES[values.value_type] == _FAMILIES[described.value_type]


def contents_of(column: Values | Input) -> str:
    if column.value_type == "datetime":
        return f"times {'without' if column.time_zone is None else 'with'} a time zone"
    return "booleans" if column.value_type == "boolean" else _FAMILIES[column.value_type]


@cached_by_identity
def _level_positions(levels: Sequence[Label]) -> dict[Label, int]:
    return {level: position for position, level in enumerate(levels)}


def match_labels(labels: Any, levels: Sequence[Label]) -> NDArray[Any]:
    """The position of each label among the levels, or UNKNOWN_LEVEL. Equal numbers match whatever their type."""
    return np.fromiter(map(_level_positions(levels).get, labels, repeat(UNKNOWN_LEVEL)), np.int32, len(labels))


# Readers give labels as a tuple only if they will hand over that same tuple again.
_match_lasting_labels = cached_by_identity(match_labels)
_are_time_labels = cached_by_identity(times.are_labels)
