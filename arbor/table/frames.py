"""Taking a table of any library apart into named columns."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.quoting import quoted
from ..base.schema import LABEL, TRIMMED
from .series import is_a
from .sparse import dense_column, is_sparse

RESHAPE = (
    "Reshape your data with X.reshape(-1, 1) if it is one column or X.reshape(1, -1) if it is one row, "
    "or pass a data frame"
)


class Frame(NamedTuple):
    #: The caller's column names, of any type; None for an array.
    keys: list[Any] | None
    shape: tuple[int, int]
    column: Callable[[int], Any]
    #: What a file's reader noted about the column at this position.
    metadata: Callable[[int], Mapping[bytes, bytes]] = lambda j: {}

    def is_trimmed(self, j: int) -> bool:
        return TRIMMED in self.metadata(j)

    def label(self, j: int) -> str | None:
        return self.metadata(j).get(LABEL, b"").decode(errors="replace") or None

    def select(self, positions: Sequence[int]) -> "Frame":
        """The columns at these positions, of a frame with names. It serves wherever a caller's table does."""
        names, shape = self.names() or [], (self.shape[0], len(positions))
        return Frame(
            [names[j] for j in positions],
            shape,
            lambda i: self.column(positions[i]),
            lambda i: self.metadata(positions[i]),
        )

    def names(self) -> list[str] | None:
        """Names to match columns by. Columns that are numbered in order from 0 have none, like an array's."""
        if self.keys is None or all(type(key) is str for key in self.keys):
            return self.keys
        in_order = all(isinstance(key, Integral) and key == j for j, key in enumerate(self.keys))
        return None if in_order else list(map(str, self.keys))


def open_frame(X: Any) -> Frame:
    frame = None if type(X) is np.ndarray and X.dtype.names is None else _named_frame(X)
    if frame is not None:
        return frame
    matrix = X if is_sparse(X) else _as_matrix(X)
    if matrix.ndim != 2:
        raise ValueError(f"Expected a 2D table, got a {matrix.ndim}D array of shape {matrix.shape}. {RESHAPE}")
    return Frame(None, matrix.shape, partial(dense_column, X) if is_sparse(X) else matrix.T.__getitem__)


def column_names(X: Any) -> list[str] | None:
    """The column names of a frame whose names are all strings, else None."""
    frame = None if type(X) is np.ndarray else _named_frame(X)
    if frame is None or not frame.keys or not all(isinstance(key, str) for key in frame.keys):
        return None
    return frame.names()


def is_table(x: Any) -> bool:
    """Whether it has columns, rather than one value for each row."""
    first = x[0] if isinstance(x, list | tuple) and x else None
    return isinstance(first, list | tuple | np.ndarray) or isinstance(x, Mapping) or len(getattr(x, "shape", ())) > 1


def only_column(x: Any, default_name: str) -> tuple[str, Any]:
    """The name and values of a list, array or series, or of a table with one column."""
    if isinstance(x, str):
        raise ValueError(
            f"{default_name} is the text {quoted(x, 60)}, but it needs a value for each row: "
            f"pass the column itself, such as data[{quoted(x, 60)}]"
        )
    if is_sparse(x):
        raise TypeError(f"{default_name} is sparse, which only X may be: convert it with .toarray()")
    if is_table(x):
        frame = open_frame(x)
        if frame.shape[1] != 1:
            raise ValueError(f"{default_name} should be a 1d array or a single column, but its shape is {frame.shape}")
        return (frame.names() or [default_name])[0], frame.column(0)
    name = getattr(x, "name", None)
    return str(name) if isinstance(name, str) and name else default_name, x


def taken(column: Any, rows: NDArray[np.int64]) -> Any:
    """Some entries of a column, in its own type: an array would lose the order of categories, for one."""
    if isinstance(column, np.ndarray) or is_a(column, "polars", "Series"):
        return column[rows]
    if isinstance(column, Sequence):
        return [column[row] for row in rows.tolist()]
    return column.take(rows) if hasattr(column, "take") else np.asarray(column)[rows]


def _named_frame(X: Any) -> Frame | None:
    if isinstance(X, Frame):
        return X
    if is_a(X, "pandas", "DataFrame"):
        # Making a Series of each column would be most of the cost of scoring a few rows.
        return Frame(X.columns.tolist(), X.shape, getattr(X, "_get_column_array", lambda j: X.iloc[:, j]))
    if is_a(X, "polars", "DataFrame"):
        return Frame(X.columns, X.shape, X.to_series)
    if is_a(X, "pyarrow", "Table", "RecordBatch"):
        return Frame(X.schema.names, X.shape, X.column, lambda j: X.field(j).metadata or {})
    if is_sparse(X):  # one format is also a dict
        return None
    if isinstance(X, Mapping):
        return _frame_of_columns(X)
    if isinstance(X, np.ndarray):
        return None if X.dtype.names is None else _frame_of_columns({name: X[name] for name in X.dtype.names})
    if isinstance(X, Sequence):
        if not (X and all(isinstance(row, Mapping) for row in X)):
            return None
        keys = dict.fromkeys(key for row in X for key in row)
        return _frame_of_columns({key: [row.get(key) for row in X] for key in keys})
    return _other_frame(X)


def _frame_of_columns(columns: Mapping[Any, Any]) -> Frame:
    keys, values = list(columns), list(columns.values())
    lengths = [len(value) if hasattr(value, "__len__") and not isinstance(value, str) else None for value in values]
    if set(lengths) == {None}:
        return Frame(keys, (1, len(keys)), lambda j: [values[j]])
    for key, length in zip(keys, lengths, strict=True):
        if length is None:
            raise ValueError(f"column {key!r} is a single value, but the others are sequences: repeat it for each row")
        if length != lengths[0]:
            raise ValueError(f"columns differ in length: {keys[0]!r} has {lengths[0]} values and {key!r} has {length}")
    return Frame(keys, (len(values[0]) if values else 0, len(keys)), values.__getitem__)


def _other_frame(X: Any) -> Frame | None:
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"X is a lazy {type(X).__name__}: compute it first, so that its rows are in memory")
    if not isinstance(frame, nw.DataFrame):
        return None
    return _named_frame(frame.to_native() if frame is X else frame.to_arrow())


def _as_matrix(X: Any) -> NDArray[Any]:
    if isinstance(X, list | tuple):
        widths = {len(row) if hasattr(row, "__len__") and not isinstance(row, str) else 0 for row in X}
        if len(widths) > 1:
            raise ValueError(f"the rows of X differ in length, from {min(widths)} to {max(widths)} values")
        # As objects, a text column does not turn its neighbours into text, nor a float column into floats.
        matrix = np.array(X, None if X and isinstance(X[0], np.ndarray) else object)
    else:
        matrix = X if is_a(X, "numpy.ma", "MaskedArray") else np.asarray(X)
    if matrix.ndim == 0:
        raise TypeError(f"X must be a data frame, a dict of columns or a 2D array, not {type(X).__name__}")
    return matrix
