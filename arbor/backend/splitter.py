"""A target on a coded table, and the searches for it."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..base.checks import check_option, one_of
from ..base.criteria import CRITERIA
from ..base.schema import Label
from ..growth.options import Options
from ..growth.settings import Settings, implied_by_exposure, kind_for
from ..growth.training import Training
from ..model.rule import Rule
from ..table.target import encode_one_output
from ..tree import Tree
from .calls import grow_tree, narrowed, plain_options
from .table import CodedTable, check_table, workers_for

_CRITERIA = [name for name, criterion in CRITERIA.items() if not criterion.is_open]


class Splitter:
    """A target on a coded table, with its weights and the options of the search.

    The criterion says whether `y` holds classes or numbers, and must be named unless `exposure` implies "poisson".
    Options are those of the estimators that concern growth, with a leaf size of 1 by default. Sizes given as shares,
    and class weights, refer to all rows of the table. Given `rows`, only those entries of `y` and the weights are
    read, and those rows take the place of the table's.
    """

    def __init__(
        self,
        table: CodedTable,
        y: Any,
        criterion: str = "auto",
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        target_order: Any = None,
        rows: Any = None,
        **options: Any,
    ) -> None:
        check_table(table)
        if (rows := table._positions(rows)) is not None:
            given = {"y": y, "sample_weight": sample_weight, "exposure": exposure}
            y, sample_weight, exposure = (table._at(rows, values, name) for name, values in given.items())
        criterion = implied_by_exposure(Options().changed({"criterion": criterion}), exposure).criterion
        check_option("criterion", criterion, one_of(*_CRITERIA))
        chosen = plain_options(criterion, options)
        if isinstance(y, np.ndarray) and y.ndim != 1:
            raise ValueError(f"y must have one dimension, but its shape is {y.shape}")
        target, encoded = encode_one_output(y, kind_for(criterion, target_order), target_order, "arbor.backend")
        self._table, self._encoded, self._exposure = table, encoded, copy(exposure)
        self._training = Training(table._table, target, encoded, chosen, sample_weight, exposure, table._codes, rows)

    def with_weights(self, sample_weight: Any) -> Self:
        """A splitter with other weights, such as a bootstrap sample's, for less than it costs to make a new one."""
        if (rows := self._training.table_rows) is not None:
            sample_weight = self._table._at(rows, sample_weight, "sample_weight")
        changed = copy(self)
        changed._training = self._training.with_weights(self._encoded, sample_weight, self._exposure)
        return changed

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes of all rows, in the order of every tree's probabilities. Empty for an interval target."""
        return self._training.target.classes

    def grow(
        self,
        rows: Any = None,
        *,
        columns: Any = None,
        seed: int | None = None,
        n_jobs: int | None = 1,
        leaves: NDArray[np.int32] | None = None,
    ) -> Tree:
        """An unpruned tree on some rows, which may repeat, and some columns.

        `seed` replaces the option `random_state` in drawing each node's `max_features` columns. `leaves` receives what
        `table.leaves(tree)` would give.
        """
        return self._grow(rows, self._settings(columns, seed), n_jobs, leaves)

    def best_split(
        self, rows: Any = None, *, columns: Any = None, seed: int | None = None, n_jobs: int | None = 1
    ) -> Rule | None:
        """The rule that `grow` would put at the root, or None if it would make none."""
        return next(iter(self._search(rows, self._settings(columns, seed).changed(max_competitors=0), n_jobs)), None)

    def best_splits(
        self, rows: Any = None, *, columns: Any = None, seed: int | None = None, n_jobs: int | None = 1
    ) -> list[Rule]:
        """The best rule of each column that has one, best first."""
        settings = self._settings(columns, seed).changed(max_competitors=len(self._table.inputs) - 1)
        return self._search(rows, settings, n_jobs)

    def _grow(self, rows: Any, settings: Settings, n_jobs: int | None, leaves: NDArray[np.int32] | None) -> Tree:
        with workers_for(n_jobs) as workers:
            store = self._training.store(workers, self._places(rows))
            return grow_tree(self._table, store, settings, self._training.tree_of, workers, leaves)

    def _search(self, rows: Any, settings: Settings, n_jobs: int | None) -> list[Rule]:
        with workers_for(n_jobs) as workers:
            return self._training.search(workers, settings, self._places(rows))

    def _places(self, rows: Any) -> NDArray[np.int64] | None:
        """Where the target has these rows of the table."""
        places, weights, known = self._table._positions(rows), self._training.weights, self._training.table_rows
        if places is not None and known is not None:
            order, positions = known.argsort(), places
            places = order.take(known.searchsorted(positions, sorter=order), mode="clip")
            if (known[places] != positions).any():
                raise ValueError("rows must be among those that the splitter was made for")
        if places is not None and (len(places) == 0 or (weights is not None and not weights[places].any())):
            raise ValueError("rows must include at least one row whose weight is above zero")
        return places

    def _settings(self, columns: Any, seed: int | None) -> Settings:
        return narrowed(self._training.settings, self._table, columns, seed)
