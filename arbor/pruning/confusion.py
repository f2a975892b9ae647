"""The confusion matrix: an array that knows its labels."""

from typing import Any

import numpy as np

from ..base.figures import Figures, distinct_names
from ..base.schema import Floats, Label


class Confusion(np.ndarray):
    """Weight by `actual` class (down) and by `predicted` class or decision (across).

    Whatever is computed from it has no labels, since it may be in another order.
    """

    actual: tuple[Label, ...] = ()
    predicted: tuple[Label, ...] = ()

    def table(self) -> Figures:
        """The matrix with its labels, as pandas and Polars take it."""
        columns = zip(distinct_names(self.predicted), np.asarray(self).T, strict=True)
        return Figures({"actual": np.array(self.actual, object)} | {f"as {name}": column for name, column in columns})

    def __repr__(self) -> str:
        return repr(self.table() if self.actual else np.asarray(self))

    def __str__(self) -> str:
        return str(self.table() if self.actual else np.asarray(self))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return labelled, (np.asarray(self), self.actual, self.predicted)


def labelled(weights: Floats, actual: tuple[Label, ...], predicted: tuple[Label, ...]) -> Confusion:
    matrix = weights.view(Confusion)
    matrix.actual, matrix.predicted = actual, predicted
    return matrix
