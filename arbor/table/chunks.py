"""Reading the numbers and times of a Polars or Arrow column where its chunks lie, since joining them is a copy."""

from typing import Any

import numpy as np

from ..base.schema import Chunks, Column
from .series import is_a

# Shorter chunks, on average, are quicker to join than to look at one by one.
LEAST_CHUNK_ROWS = 4096


def chunks_of(series: Any) -> list[Any]:
    """The chunks of a series of numbers or times, if that pays, or else the series as its only one."""
    if is_a(series, "polars", "Series") and _pays(series, series.n_chunks()):
        dtype = series.dtype
        if (dtype.is_float() or dtype.is_integer() or dtype.is_temporal()) and not str(dtype).endswith("Int128"):
            return [chunk for chunk in series.get_chunks() if len(chunk)]
    elif is_a(series, "pyarrow", "ChunkedArray") and _pays(series, series.num_chunks):
        from pyarrow import types

        if types.is_floating(series.type) or types.is_integer(series.type) or types.is_temporal(series.type):
            return [chunk for chunk in series.chunks if len(chunk)]
    return [series]


def _pays(series: Any, n_chunks: int) -> bool:
    return 1 < n_chunks <= len(series) // LEAST_CHUNK_ROWS


def chained(columns: list[Column]) -> Column:
    """The chunks of one interval input as a column."""
    if len(columns) == 1:
        return columns[0]
    gaps = None
    if any(own.gaps is not None for own in columns):
        gaps = np.concatenate([np.zeros(len(own.array), bool) if own.gaps is None else own.gaps for own in columns])
    return Column(Chunks(tuple([own.array for own in columns])), gaps)
