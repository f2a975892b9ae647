"""Tables of figures: a dict of equally long NumPy columns that prints as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .schema import EXACT_WHOLE
from .text import printable
from .text_table import aligned

MAX_ROWS_SHOWN = 60
_DIGITS = 6


class Figures(dict[str, NDArray[Any]]):
    """`pandas.DataFrame(figures)` and `polars.DataFrame(figures)` take it as it is."""

    def __repr__(self) -> str:
        return self.text(MAX_ROWS_SHOWN)

    def text(self, max_rows: int | None = None) -> str:
        """All rows, or so many from both ends."""
        columns = [[printable(name), *_cells(column, max_rows)] for name, column in self.items()]
        of_words = [j for j, column in enumerate(self.values()) if column.dtype == object]
        return "\n".join(aligned(list(zip(*columns, strict=True)), of_words))


class Headed(Figures):
    """It prints under a heading that says what it counts."""

    heading = ""

    def text(self, max_rows: int | None = None) -> str:
        return f"{self.heading}\n{super().text(max_rows)}"


def table_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Figures:
    columns = {name: [row[j] for row in rows] for j, name in enumerate(names)}
    of_words = {name for name, cells in columns.items() if any(cell is None or isinstance(cell, str) for cell in cells)}
    return Figures({name: np.array(cells, object if name in of_words else None) for name, cells in columns.items()})


def _cells(column: NDArray[Any], max_rows: int | None = None) -> list[str]:
    if max_rows is not None and len(column) > max_rows:
        return [*_cells(column[: max_rows // 2]), "...", *_cells(column[-max_rows // 2 :])]
    return list(map(cell_text, column.tolist()))


def cell_text(cell: Any) -> str:
    if isinstance(cell, tuple):
        return ", ".join(map(cell_text, cell))
    if isinstance(cell, float):  # a total of money or of rows reads better in full than as 1.2e+06
        return f"{cell:.0f}" if 10**_DIGITS <= abs(cell) < EXACT_WHOLE else f"{cell:.{_DIGITS}g}"
    return "" if cell is None else printable(str(cell))


def distinct_names(labels: Sequence[Any]) -> list[str]:
    """For the names of columns, even if labels such as 1 and "1" are among them."""
    names = list(map(str, labels))
    return names if len(set(names)) == len(names) else list(map(repr, labels))


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator != 0, denominator, np.nan)
