"""Trees of Newton steps, for boosters."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.newton import newton_steps, value_range
from .._engine.rows.store import LocalStore
from .._engine.search.flattening import Grown
from ..base.checks import Check, check_option, is_number
from ..base.schema import Floats, Target
from ..growth.class_weights import weigh_classes
from ..growth.recipe import Recipe, Sizes
from ..growth.settings import check_options
from ..growth.training import check_size
from ..model.nodes import MEAN, WEIGHT
from ..tree import Tree
from .calls import grow_tree, narrowed, plain_options, refuse_other_options
from .table import CodedTable, check_table, workers_for

#: A hessian counts as at least this share of the largest, so that every row has a finite step of its own.
LEAST_HESSIAN = 1e-9
OPTIONS = (
    "max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split", "max_features", "monotonic_cst", "missing",
    "unseen", "min_cat_size", "exhaustive", "max_surrogates", "use_var_once", "random_state",
)  # fmt: skip
_TARGET = Target("step", "interval")
_NOT_NEGATIVE = Check(lambda value: is_number(value) and 0 <= value <= 1e100, "a number from 0 to 1e100")
_RATE = Check(lambda value: is_number(value) and 0 < value <= 1e100, "a number above 0")


class GradientSplitter:
    """Grows a tree for each round of boosting. With G and H the sums of the gradients and the hessians of a node's
    rows, its value is -learning_rate * G / (H + l2), and a split gains the rise in the sum of G**2 / (H + l2).

    `min_hessian` is the least H of a leaf. Monotonic constraints hold for the values. The options are those in OPTIONS.
    """

    def __init__(
        self,
        table: CodedTable,
        *,
        l2: float = 0.0,
        min_hessian: float = 1e-3,
        learning_rate: float = 1.0,
        **options: Any,
    ) -> None:
        check_table(table)
        check_option("l2", l2, _NOT_NEGATIVE)
        check_option("min_hessian", min_hessian, _NOT_NEGATIVE)
        check_option("learning_rate", learning_rate, _RATE)
        refuse_other_options("GradientSplitter", options, OPTIONS)
        chosen = plain_options("squared_error", options)
        check_options(chosen, _TARGET)
        weighting = weigh_classes(chosen, _TARGET, np.zeros(1))[0]
        self._table = table
        self._recipe = Recipe(table.inputs, _TARGET, chosen, weighting, None, Sizes(table.n_rows, False, False, 0))
        self._settings = self._recipe.settings.changed(l2=float(l2), min_weight=float(min_hessian))
        self._tree_of = partial(self._recipe.tree_of, values_of=_steps(float(l2), float(learning_rate)))

    def grow(
        self,
        gradients: Any,
        hessians: Any = None,
        rows: Any = None,
        *,
        columns: Any = None,
        seed: int | None = None,
        n_jobs: int | None = 1,
        leaves: NDArray[np.int32] | None = None,
    ) -> Tree:
        """As Splitter.grow. Both arrays have a value for each row of the table, and only those of `rows` are read.

        Without `hessians` all are 1, which is quicker. Multiply both arrays by any weights of the rows.
        """
        table, settings = self._table, narrowed(self._settings, self._table, columns, seed)
        if (rows := table._positions(rows)) is not None and not len(rows):
            raise ValueError("rows must include at least one row")
        # This is least squares on each row's own step, weighted by its hessian.
        gradients = self._numbers(gradients, rows, "gradients")
        if hessians is None:
            targets, weights = -gradients, None
            largest = np.abs(value_range(targets)).max()
        else:
            hessians = self._numbers(hessians, rows, "hessians")
            targets, weights, largest = newton_steps(gradients, hessians, LEAST_HESSIAN * _largest_hessian(hessians))
            settings = settings.changed(weighted=True)
        if not np.isfinite(largest):
            raise ValueError("gradients must be finite")
        check_size("gradients / hessians", largest)
        with workers_for(n_jobs) as workers:
            store = LocalStore(table._codes, targets, 0, weights, rows, aligned=True)
            return grow_tree(table, store, settings, self._tree_of, workers, leaves)

    def _numbers(self, values: Any, rows: Any, name: str) -> Floats:
        numbers = self._table._at(rows, np.asanyarray(values), name)
        if type(numbers) is not np.ndarray or numbers.dtype.kind not in "fiu":
            raise ValueError(f"{name} must be an array of numbers, one for each row of the table")
        return np.require(numbers, float, ["C", "ALIGNED"])


def _largest_hessian(hessians: Floats) -> float:
    lowest, largest = value_range(hessians)
    if not (lowest >= 0 and 0 < largest < np.inf):
        raise ValueError("hessians must be finite and not negative, with at least one above zero")
    check_size("hessians", largest)
    return largest


def _steps(l2: float, learning_rate: float) -> Callable[[Grown], Floats]:
    def steps(grown: Grown) -> Floats:
        weights = grown.summaries[:, WEIGHT]
        values = grown.summaries[:, MEAN] * (weights / (weights + l2))
        return (learning_rate * values.clip(*grown.bounds.T))[:, None]

    return steps
