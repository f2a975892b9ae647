"""A Parquet file's columns as they are stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.parallel import resolve_threads
from .cells import rows_in_a_batch
from .faults import reading
from .layout import refuse_duplicates
from .options import ReadOptions
from .recognition import PARQUET


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with pa.OSFile(str(path)) as source, reading(PARQUET, pa.ArrowException, OSError):
        # As nanoseconds, INT96 times would wrap around outside the years 1677 to 2262.
        file = pq.ParquetFile(source, pre_buffer=False, coerce_int96_timestamp_unit="us")
        refuse_duplicates(file.schema_arrow.names)
        yield file


def read_parquet(path: Path, options: ReadOptions, batch_rows: int | None, notes: list[str]) -> Iterator[pa.Table]:
    with open_parquet(path) as file:
        use_threads = resolve_threads(options.n_jobs) > 1  # pyarrow's one pool follows OMP_NUM_THREADS by itself
        if batch_rows is None or file.metadata.num_rows == 0:
            yield file.read(use_threads=use_threads)
        else:
            batch_rows = rows_in_a_batch(batch_rows, file.metadata.num_columns)
            yield from map(pa.table, file.iter_batches(batch_rows, use_threads=use_threads))
