"""A table that is coded once."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.rows.partition import branches_of_rows
from ..base.checks import check_option, whole
from ..base.parallel import Workers, resolve_threads
from ..base.schema import MAX_ROWS, Input, Table
from ..growth.coding import code_table, fit_coding
from ..model.packing import pack_rules
from ..model.prediction import checked_rows
from ..model.rule import Rule
from ..table.columns import copied, scoring_table, training_table
from ..table.frames import taken
from ..tree import Tree
from .bins import MAX_BINS, bin_cuts
from .flat import check_tree

MAX_THREADS = 256


class CodedTable:
    """A table that is read and coded once, for any number of trees. X is anything that the estimators take.

    The exact search reads raw values as well as codes, so the table keeps its own copy of X.
    `max_bins` gives up exactness: each column of numbers can then only be cut at fewer than so many of its quantiles.
    """

    def __init__(
        self,
        X: Any,
        *,
        categorical_features: Any = None,
        special_codes: Any = None,
        max_bins: int | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        check_option("max_bins", max_bins, whole(2, MAX_BINS, optional=True))
        is_matrix = type(X) is np.ndarray  # which is quicker to copy whole than by column
        with workers_for(n_jobs) as workers:
            table = training_table(
                X.copy("K") if is_matrix else X,
                categorical_features=categorical_features,
                special_codes=special_codes,
                workers=workers,
            )
            if not is_matrix:
                table = copied(table, workers.map)
            cuts = None if max_bins is None else bin_cuts(table, int(max_bins), workers)
            coding = fit_coding(Columns(table, cuts), table.n_rows, workers, reused=True)
            self._table, self._codes = table, code_table(table, workers, coding)

    @property
    def n_rows(self) -> int:
        return self._table.n_rows

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The name, kind and levels of each column."""
        return self._table.inputs

    @property
    def cut_points(self) -> dict[str, tuple[float, ...]]:
        """The cuts that `max_bins` allows, as the option `cut_points` takes them."""
        return {self.inputs[j].name: own.points for j, own in self._codes.columns.allowed_cuts.items()}

    def leaves(self, tree: Tree, rows: Any = None) -> NDArray[np.int32]:
        """The leaf of each row, as a position in the arrays of `flatten(tree)`."""
        check_tree(tree)
        if tree.inputs != self.inputs:
            raise ValueError("the tree was grown on other columns or levels than this table's: use tree.positions(X)")
        return tree.positions(self._table, self._positions(rows))

    def branches(self, rule: Rule, rows: Any = None) -> NDArray[np.int8]:
        """The branch that a rule gives each row, or -1 where it distributes the row."""
        if not isinstance(rule, Rule):
            raise TypeError(f"expected an arbor.Rule, not {type(rule).__name__}")
        return branches_of_rows(Columns(self._table), *pack_rules(self.inputs, [rule]), self._positions(rows))

    def _positions(self, rows: Any) -> NDArray[np.int64] | None:
        if rows is None:
            return None
        if np.size(rows) > MAX_ROWS:
            raise ValueError(f"rows has {np.size(rows):,} entries and the limit is {MAX_ROWS:,}")
        # What is checked is a copy, which no other thread can change.
        return np.asarray(checked_rows(np.array(rows), self.n_rows), np.int64)

    def _at(self, rows: NDArray[np.int64] | None, values: Any, name: str) -> Any:
        """Some rows' entries of a column for the whole table, or for None all of them."""
        if values is None or isinstance(values, int | float | np.number):
            return values
        if (shape := np.shape(values)) != (self.n_rows,):
            raise ValueError(f"{name} needs one value for each of the table's {self.n_rows:,} rows, not {shape}")
        return values if rows is None else taken(values, rows)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a CodedTable and its splitters cannot be pickled: use threads, or code X in each process")


def read_rows(X: Any, tree: Tree) -> Table:
    """A copy of X, converted once for the `predict` or `positions` of every tree from this one's coded table."""
    check_tree(tree)
    return copied(scoring_table(X, tree.inputs))


def workers_for(n_jobs: int | None) -> Workers:
    return Workers(min(resolve_threads(n_jobs), MAX_THREADS))


def check_table(table: Any) -> None:
    if not isinstance(table, CodedTable):
        raise TypeError(f"table must be a CodedTable, not {type(table).__name__}: pass CodedTable(X)")
