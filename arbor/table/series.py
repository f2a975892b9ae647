"""Reading one column of any library, without a copy wherever its memory allows."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.label_codes import first_rows
from ..base import times
from ..base.schema import MISSING_LEVEL
from .values import Values, all_missing, coded, gaps_or_none, lookup_of, read_numpy, read_objects, unsupported

Result = TypeVar("Result")
_LONG = 64  # rows, beyond which a faster way pays for its set-up


class _Same:
    """A cache key that stands for one object, and keeps it alive so that its id is not reused."""

    __slots__ = ("item",)

    def __init__(self, item: Any) -> None:
        self.item = item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: Any) -> bool:
        return self.item is other.item


def cached_by_identity(function: Callable[..., Result], size: int = 512) -> Callable[..., Result]:
    """Remember results for recent immutable arguments that are too long to hash at every call."""
    cached = lru_cache(maxsize=size)(lambda *keys: function(*[key.item for key in keys]))
    return lambda *arguments: cached(*map(_Same, arguments))


def is_a(item: Any, library: str, *class_names: str) -> bool:
    """`isinstance` for a library that is only imported if the caller has done so."""
    module = sys.modules.get(library)
    return module is not None and isinstance(item, _classes(module, class_names))


@cache
def _classes(module: Any, names: tuple[str, ...]) -> tuple[type, ...]:
    return tuple(getattr(module, name) for name in names)


def read_series(column: Any, name: str, *, keep_order: bool = True) -> Values:
    """Read a list, array or series. Without `keep_order`, categories that no row has may be left out."""
    if type(column) is np.ndarray and column.ndim == 1:
        return read_numpy(column, name)
    if is_a(column, "pandas", "Series", "Index"):
        column = column.array
    if is_a(column, "pandas.api.extensions", "ExtensionArray"):
        return _read_pandas(column, name, keep_order)
    if is_a(column, "polars", "Series"):
        return _read_polars(column, name, keep_order)
    if is_a(column, "pyarrow", "Array", "ChunkedArray"):
        return _read_arrow(column, name, keep_order)
    if is_a(column, "narwhals", "Series"):
        return read_series(column.to_native(), name, keep_order=keep_order)
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return read_objects(column, name)
    array = np.asarray(column)
    if array.ndim != 1:
        raise ValueError(f"column {name!r} must have one dimension, but its shape is {array.shape}")
    if is_a(column, "numpy.ma", "MaskedArray") and np.ma.is_masked(column):
        if array.dtype.kind == "O":
            return read_objects(column.tolist(), name)
        values = read_numpy(array, name)
        return values._replace(gaps=values.missing() | np.ma.getmaskarray(column))
    return read_numpy(array, name)


def _read_pandas(array: Any, name: str, keep_order: bool) -> Values:
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _pandas_categories(dtype)._replace(data=array.codes)
    is_arrow_text = isinstance(dtype, pd.StringDtype) and dtype.storage != "python" and len(array) > _LONG
    if is_arrow_text or isinstance(dtype, pd.ArrowDtype):
        return _read_arrow(array.__arrow_array__(), name, keep_order)
    if isinstance(dtype, pd.StringDtype | pd.IntervalDtype) or (
        dtype.kind == "O" and pd.api.types.infer_dtype(np.asarray(array)) == "string"
    ):
        codes, labels = array.factorize()
        values = Values("text", _smallest(codes, len(labels)), labels=list(map(str, labels.tolist())))
        return values._replace(origin="band") if isinstance(dtype, pd.IntervalDtype) else values
    if isinstance(dtype, pd.PeriodDtype):
        return read_numpy(array.to_timestamp().to_numpy(), name)._replace(origin="period")
    if isinstance(dtype, pd.DatetimeTZDtype):
        return read_numpy(array.tz_convert(None).to_numpy(), name)._replace(time_zone=times.zone_name(dtype.tz))
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        # The public to_numpy would copy a column with gaps.
        return read_numpy(array._data, name)._replace(gaps=gaps_or_none(array.isna()))
    return read_numpy(np.asarray(array), name)


@cached_by_identity
def _pandas_categories(dtype: Any) -> Values:
    """A categorical column without rows. Slices of a frame share their dtype, so each is read once."""
    categories = dtype.categories
    try:
        read = read_series(categories, "categories")
    except TypeError:  # categories such as 1, 2, "3+" are names
        read = read_objects(list(map(str, categories)), "categories")._replace(origin="mixed")
    values = coded(np.empty(0, np.int8), None, read, bool(dtype.ordered))
    return values._replace(labels=tuple(values.labels or ()))


def _smallest(codes: Any, n_labels: int) -> Any:
    return codes.astype(np.min_scalar_type(-n_labels - 1), copy=False)


def _read_polars(series: Any, name: str, keep_order: bool) -> Values:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        if series.null_count() and len(series) > _LONG and series.n_chunks() == 1:  # to_numpy would copy it
            return _read_arrow(series.to_arrow(), name, keep_order)
        return read_numpy(series.to_numpy(), name)
    if dtype.is_nested() or dtype == pl.Binary:
        raise unsupported(name, f"values of type {dtype}")
    if dtype in (pl.Object, pl.Null) or (dtype == pl.String and len(series) <= _LONG):
        return read_objects(series.to_list(), name)
    if dtype.is_decimal() or dtype == pl.String:
        return _read_arrow(series.clone().to_arrow(), name, keep_order)  # to_arrow joins the chunks of its series
    if dtype in (pl.Categorical, pl.Enum):
        return _polars_levels(series, keep_order and dtype == pl.Enum)
    gaps = series.is_null().to_numpy() if series.null_count() else None
    physical = series.to_physical()
    physical = physical if gaps is None else physical.fill_null(False if dtype == pl.Boolean else 0)
    if str(dtype) in ("Int128", "UInt128"):
        return read_objects(physical.to_list(), name)._replace(gaps=gaps)
    data = physical.to_numpy()
    if dtype == pl.Date:
        return Values("date", data, gaps, unit="D")
    if dtype == pl.Datetime:
        return Values("datetime", data, gaps, unit=dtype.time_unit, time_zone=dtype.time_zone)
    if dtype == pl.Time:
        return Values("duration", data, gaps, unit="ns", origin="time_of_day")
    if dtype == pl.Duration:
        return Values("duration", data, gaps, unit=dtype.time_unit)
    return read_numpy(data, name)._replace(gaps=gaps)


def _polars_levels(series: Any, ordered: bool) -> Values:
    import polars as pl

    physical = series.to_physical()
    n_codes = (physical.max() or 0) + 1
    smallest = getattr(pl, f"Int{8 * np.min_scalar_type(-n_codes).itemsize}")
    codes = physical.cast(smallest, wrap_numerical=True).fill_null(MISSING_LEVEL).to_numpy()
    if ordered:
        return Values("text", codes, labels=series.dtype.categories.to_list(), ordered=True, categorical=True)
    first = first_rows(codes, n_codes, physical.min() or 0)  # the codes of a Categorical are shared with other columns
    (seen,) = (first >= 0).nonzero()
    return Values("text", codes, None, series.gather(first[seen]).to_list(), lookup_of(seen), categorical=True)


def _arrow_gaps(array: Any) -> NDArray[np.bool_] | None:
    if not array.null_count:
        return None
    first, skipped = divmod(array.offset, 8)
    validity = np.frombuffer(array.buffers()[0], np.uint8, (skipped + len(array) + 7) // 8, first)
    return np.unpackbits(~validity, bitorder="little")[skipped : skipped + len(array)].view(bool)


def _read_arrow(array: Any, name: str, keep_order: bool) -> Values:
    import pyarrow as pa

    types, dtype = pa.types, array.type
    if types.is_null(dtype) or len(array) == 0:
        return all_missing(len(array))
    is_text = dtype in (pa.string(), pa.large_string(), pa.string_view())
    if is_text:
        import pyarrow.compute as pc

        array = array.cast(pa.large_string()) if dtype == pa.string_view() else array
        array = pc.dictionary_encode(array, memory_pool=pa.system_memory_pool())  # Arrow's own keeps what threads free
    if isinstance(array, pa.ChunkedArray):
        if array.num_chunks > 1 and dtype in (pa.float32(), pa.float64()):  # the copy can hold its gaps as NaN
            return read_numpy(array.to_numpy(), name)
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if is_text or types.is_dictionary(dtype):
        ordered, dictionary = keep_order and array.type.ordered, array.dictionary
        if dictionary.type == pa.string_view():
            dictionary = dictionary.cast(pa.large_string())
        if not ordered and len(dictionary) > len(array):
            return _read_arrow(dictionary.take(array.indices).dictionary_encode(), name, keep_order)
        codes = _read_arrow(array.indices, name, keep_order)
        if is_text:
            return Values("text", _smallest(codes.data, len(dictionary)), codes.gaps, dictionary.to_pylist())
        return coded(codes.data, codes.gaps, _read_arrow(dictionary, name, keep_order), ordered)
    if types.is_decimal(dtype):
        if dtype.scale == 0:
            return read_objects(array.to_pylist(), name)
        return _read_arrow(array.cast(pa.string()).cast(pa.float64()), name, keep_order)  # rounds correctly
    if types.is_date64(dtype):
        return _read_arrow(array.cast(pa.date32(), safe=False), name, keep_order)
    if not types.is_primitive(dtype) or types.is_interval(dtype):
        raise unsupported(name, f"values of type {dtype}")
    gaps = _arrow_gaps(array)
    if types.is_boolean(dtype):
        return read_numpy(array.fill_null(False).to_numpy(zero_copy_only=False), name)._replace(gaps=gaps)
    letter = "f" if types.is_floating(dtype) else "u" if types.is_unsigned_integer(dtype) else "i"
    size = dtype.byte_width
    stored = read_numpy(np.frombuffer(array.buffers()[1], f"{letter}{size}", len(array), array.offset * size), name)
    if types.is_date(dtype):
        return Values("date", stored.data, gaps, unit="D")
    if types.is_timestamp(dtype):
        return Values("datetime", stored.data, gaps, unit=dtype.unit, time_zone=dtype.tz)
    if types.is_temporal(dtype):
        return Values(
            "duration", stored.data, gaps, unit=dtype.unit, origin="time_of_day" if types.is_time(dtype) else None
        )
    return stored._replace(gaps=gaps)
