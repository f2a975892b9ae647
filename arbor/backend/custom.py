"""A criterion that the caller brings, and the searches under it. docs/extending.md is the manual."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._engine.core.custom import MOST_CHANNELS, Binding
from .._engine.core.impurities import Kernel
from ..base.outputs import joined
from ..base.schema import Floats, Target
from ..growth.settings import Settings
from ..growth.training import Training, check_size
from ..model.nodes import CLASSES, WEIGHT
from ..model.rule import Rule
from ..table.target import check_weights
from ..tree import Tree
from .building import with_figures
from .calls import plain_options, refuse_other_options
from .flat import floats_of
from .pointers import pointer_of
from .splitter import Splitter
from .table import CodedTable, check_table

OPTIONS = (
    "max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split", "min_weight_fraction_leaf", "min_worth",
    "max_features", "random_state", "exhaustive", "min_cat_size", "use_var_once", "unseen", "cut_points", "round_cuts",
)  # fmt: skip
# Any least worth rules out the splits on trial, which gain nothing and so are never shown to the score.
_LEAST_WORTH = 1e-300


class CustomCriterion:
    """A score of one branch. A split gains the scores of its two branches, less that of the node.

    A branch is a list of numbers: its rows, its weight, then the weighted sum of each channel.

    - `score(branch, parameters)` returns -inf for a branch that is not admissible.
    - `bound(low, high, parameters)` is at least the score of every branch between those two. It only saves time.
    - Both may be C functions, which are far quicker. In place of `parameters` those take the number of channels, and
      a pointer to the parameters as doubles or else to the user data of a scipy.LowLevelCallable.
    - `value(branches)`, in Python, takes a row for each leaf and returns their predictions. By default those are the
      means of the first channel.
    """

    def __init__(
        self, score: Any, *, bound: Any = None, parameters: Any = None, value: Callable[[Floats], Any] | None = None
    ) -> None:
        c_score = pointer_of(score, "score", "double (double *, int, void *)")
        c_bound = None if bound is None else pointer_of(bound, "bound", "double (double *, double *, int, void *)")
        numbers = floats_of(() if parameters is None else parameters, "parameters").ravel()
        if bound is not None and (c_score is None) != (c_bound is None):
            raise TypeError("score and bound must both be Python functions, or both C functions")
        if c_score and c_score.data and parameters is not None:
            raise ValueError("score brings its own user data, so parameters cannot be given too")
        if c_score and c_bound and c_bound.data not in (0, c_score.data):
            raise ValueError("bound gets the same data as score, so it cannot bring other user data")
        self._kept_alive = score, bound, numbers
        self._functions: tuple[Any, Any, Any] = score, bound, tuple(numbers.tolist())
        if c_score:
            self._functions = c_score.address, c_bound and c_bound.address, c_score.data or numbers.ctypes.data
        self._has_bound = bound is not None
        if not (value is None or callable(value)):
            raise TypeError(f"value must be a function of an array of branches, not {type(value).__name__}")
        self._value = value or (lambda branches: branches[:, CLASSES] / branches[:, WEIGHT])

    def __reduce__(self) -> Any:
        raise TypeError("a CustomCriterion may hold addresses, so it stays in its process: make one in each")


class CustomSplitter(Splitter):
    """A Splitter for a CustomCriterion. `channels` has a row for each row of the table, and a column for each channel.

    Splits are two-way, and missing values take the branch that gains more. Leaves predict what the criterion's
    `value` gives. The options are those in OPTIONS.
    """

    def __init__(
        self, table: CodedTable, channels: Any, criterion: CustomCriterion, *, sample_weight: Any = None, **options: Any
    ) -> None:
        check_table(table)
        if not isinstance(criterion, CustomCriterion):
            raise TypeError(f"criterion must be a CustomCriterion, not {type(criterion).__name__}")
        refuse_other_options("CustomSplitter", options, OPTIONS)
        weights = check_weights(sample_weight, table.n_rows)
        scaled, units = _scaled(_checked_channels(channels, table.n_rows), weights)
        outputs, self._absolutes = _with_absolutes(scaled, criterion._has_bound)
        target = joined([Target(f"channel {k}", "interval") for k in range(outputs.shape[1])])
        chosen = plain_options("squared_error", options)
        self._table, self._criterion, self._units = table, criterion, np.concatenate([np.ones(CLASSES), units])
        self._training = Training(table._table, target, outputs, chosen, weights, None, table._codes)

    def with_weights(self, sample_weight: Any) -> NoReturn:
        raise TypeError("a CustomSplitter scales its channels by its weights: make a new one for other weights")

    def _grow(self, rows: Any, settings: Settings, n_jobs: int | None, leaves: NDArray[np.int32] | None) -> Tree:
        with self._calling(settings) as settings:
            tree = super()._grow(rows, settings, n_jobs, leaves)
        return self._with_values(tree)

    def _search(self, rows: Any, settings: Settings, n_jobs: int | None) -> list[Rule]:
        with self._calling(settings) as settings:
            return super()._search(rows, settings, n_jobs)

    @contextmanager
    def _calling(self, settings: Settings) -> Iterator[Settings]:
        """Settings that are good for one call. A fault of the criterion comes before any error that it led to."""
        binding, kernel = Binding(*self._criterion._functions, self._units, self._absolutes), int(Kernel["CUSTOM"])
        min_worth = max(settings.limits["min_worth"], _LEAST_WORTH)
        try:
            yield settings.changed(kernel=kernel, last_kernel=kernel, custom=binding.address, min_worth=min_worth)
        finally:
            binding.raise_fault()

    def _with_values(self, tree: Tree) -> Tree:
        """From the tree that predicts the means of the channels."""
        nodes, means = tree.nodes, tree.nodes.values[:, : len(self._units) - CLASSES]
        sizes = nodes.summaries[:, :CLASSES] * nodes.is_leaf[:, None]
        branches = (np.hstack([sizes, means * sizes[:, [WEIGHT]]]) * self._units)[nodes.is_leaf]
        given, values = floats_of(self._criterion._value(branches), "the result of value"), np.zeros(tree.n_nodes)
        if given.shape != (len(branches),) or not np.isfinite(given).all():
            raise ValueError(f"value must return a finite number for each of the {len(branches)} leaves, not {given}")
        values[nodes.is_leaf] = given
        note = tree.note and "no split that the limits and the criterion allow gains anything"
        return with_figures(tree.replace(target=Target("value", "interval"), note=note), sizes, values)


def _checked_channels(channels: Any, n_rows: int) -> Floats:
    matrix = floats_of(channels, "channels")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != n_rows or not 1 <= matrix.shape[1] <= MOST_CHANNELS:
        raise ValueError(
            f"channels needs a row for each of the table's {n_rows:,} rows and from 1 to {MOST_CHANNELS} columns, but "
            f"its shape is {matrix.shape}"
        )
    return matrix


def _scaled(channels: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each channel over its unit, a power of two near its root mean square, since all share one frame; and those."""
    units, shares = np.empty(channels.shape[1]), None if weights is None else weights / weights.max()
    for k, channel in enumerate(channels.T):
        if not np.isfinite(largest := np.abs(channel).max()):
            raise ValueError(f"channels must be finite, but column {k} has NaN or infinite values")
        check_size(f"channel {k}", largest)
        units[k] = np.ldexp(1.0, np.frexp(np.sqrt(np.average(channel * channel, weights=shares)))[1])
    return channels / units, units


def _with_absolutes(channels: Floats, has_bound: bool) -> tuple[Floats, NDArray[np.intc]]:
    """The outputs to sum, and the place in a group of each figure's absolute sum, which only a bound needs."""
    n = channels.shape[1]
    signed = [k for k in range(n) if has_bound and channels[:, k].min() < 0]
    places = np.arange(CLASSES + n, dtype=np.intc)
    places[CLASSES:][signed] = CLASSES + n + np.arange(len(signed))
    extra = signed or [0] * (n == 1)  # a lone output would be summed in another form, and its levels merely sorted
    return np.hstack([channels, np.abs(channels[:, extra])]) if extra else channels, places
