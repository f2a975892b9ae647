"""Many trees, scored in one call. arbor.backend makes it public."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.walk.predict import Walks
from ..base.parallel import Workers, resolve_threads
from ..model.prediction import Predictor, checked_rows
from ..table.columns import Selection
from ..tree import Tree
from .flat import check_tree

# One task of a thread has about this many pairs of a row and a tree, but enough rows to reuse a tree while in cache.
PAIRS_IN_A_TASK = 1 << 19
LEAST_ROWS_IN_A_TASK = 1 << 11


class Ensemble:
    """Trees with the same inputs and classes, such as those of one coded table, which read each row once."""

    def __init__(self, trees: Iterable[Tree]) -> None:
        if not isinstance(trees, Iterable):
            raise TypeError(f"trees must be a list of arbor.Tree, not {type(trees).__name__}")
        self.trees = tuple(trees)
        if not self.trees:
            raise ValueError("an Ensemble needs at least one tree")
        first = self.trees[0]
        for t, tree in enumerate(self.trees):
            check_tree(tree)
            if tree.inputs is not first.inputs and tree.inputs != first.inputs:
                raise ValueError(f"tree {t} has other columns or levels than tree 0: grow them on one CodedTable")
            if tree.target.classes != first.target.classes:
                raise ValueError(f"tree {t} has other classes than tree 0, so their values cannot be added")
        nodes = [tree.nodes for tree in self.trees]
        used = np.unique(np.concatenate([each.used_inputs() for each in nodes]))
        self._selection = Selection(first.inputs, used.tolist())
        self._predictors = [
            Predictor(first.inputs, tree.nodes, tree.refuse_unseen, self._selection) for tree in self.trees
        ]
        self._walks = Walks(
            [predictor.steps for predictor in self._predictors],
            np.concatenate([each.shares() for each in nodes]),
            np.ascontiguousarray(np.concatenate([each.values for each in nodes])),
        )

    def sum(self, X: Any, n_jobs: int | None = 1) -> NDArray[np.float64]:
        """Each row's total of the trees' values or, for classes, of their probabilities, added in the trees' order."""
        columns, classes = self._columns(X), self.trees[0].target.classes
        totals = np.zeros((columns.n_rows, len(classes) or 1))
        self._send(X, columns, n_jobs, totals, None)
        return totals if classes else totals[:, 0]

    def positions(self, X: Any, n_jobs: int | None = 1) -> NDArray[np.int32]:
        """Rows by trees: what each tree's own `positions` gives."""
        columns = self._columns(X)
        positions = np.empty((columns.n_rows, len(self.trees)), np.int32)
        self._send(X, columns, n_jobs, None, positions)
        return positions

    def _columns(self, X: Any) -> Columns:
        columns = Columns(self._selection.read(X))
        checked_rows(None, columns.n_rows)
        return columns

    def _send(self, X: Any, columns: Columns, n_jobs: int | None, *results: Any) -> None:
        size, n_threads = max(PAIRS_IN_A_TASK // len(self.trees), LEAST_ROWS_IN_A_TASK), resolve_threads(n_jobs)

        def send(start: int) -> None:
            parts = [None if result is None else result[start : start + size] for result in results]
            if refused := self._walks.send(columns, start, *parts):
                t, row, position = refused
                raise self._predictors[t].refusal(X, columns.table, row, position)

        if columns.n_rows <= size:
            send(0)
        else:
            with Workers(n_threads) as workers:
                workers.map(send, range(0, columns.n_rows, size))

    def __getstate__(self) -> tuple[Tree, ...]:
        return self.trees

    def __setstate__(self, trees: tuple[Tree, ...]) -> None:
        Ensemble.__init__(self, trees)

    def __repr__(self) -> str:
        return f"<Ensemble of {len(self.trees):,} trees>"
