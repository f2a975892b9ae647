"""The rows of one machine as selection sees them: all of them, the folds of cross-validation, validation data."""

import math
import threading
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._engine.walk.held_out import deal_folds
from ..base.messages import named
from ..base.parallel import Workers
from ..base.quoting import quoted
from ..base.schema import Floats
from ..model.prediction import checked_rows
from ..pruning.held_out import HeldOut
from ..table.frames import only_column
from ..table.series import read_series
from ..table.values import factorize
from ..tree import Tree
from .optimize.search import optimized
from .recipe import Recipe
from .training import Training

Result = TypeVar("Result")
Positions = NDArray[np.int64]

AUTO_FOLDS, MAX_FOLDS = 5, 100_000
# The trees of a small table are grown one by one, those of a large one two at a time, and any others all at once.
SMALL_CELLS, LARGE_CELLS = 10_000, 5_000_000


def default_folds(
    y: NDArray[Any], n_classes: int, weights: Floats | None, n_folds: int, seed: int, n_before: Any = None
) -> NDArray[np.int32]:
    """Each row's fold, stratified by the classes of a single output, or -1 for a row without weight.

    For a part of a longer table, `n_before` counts the earlier rows of positive weight: in each class, or all together
    for an interval target.
    """
    n_dealt = np.zeros(max(n_classes, 1), np.int64)
    n_dealt += 0 if n_before is None else n_before
    return deal_folds(y if n_classes and y.ndim == 1 else None, weights, len(y), n_folds, seed, n_dealt)


def group_folds(groups: Any, n_rows: int, n_folds: int, seed: int) -> NDArray[np.int32]:
    """Each row's fold, with no group in two of them. Groups are dealt from the largest down, to even the folds out."""
    codes = factorize(read_series(only_column(groups, "groups")[1], "groups")).positions()
    if len(codes) != n_rows or codes.min() < 0:
        raise ValueError(named("groups") + f" needs a value, not a missing one, for each of the {n_rows:,} rows")
    _, first_rows, codes, sizes = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("groups has only one value, and cross-validation needs two or more")
    order = np.lexsort((np.random.default_rng(seed).random(n_rows)[first_rows], -sizes))
    return (np.argsort(order) % n_folds).astype(np.int32)[codes]


def check_cv(cv: Any) -> None:
    if isinstance(cv, str):
        valid = cv == "auto"
    elif isinstance(cv, Integral):
        valid = 2 <= int(cv) <= MAX_FOLDS
    else:
        valid = not isinstance(cv, bytes) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    if not valid:
        raise ValueError(
            named("cv")
            + f" must be 'auto', a number of folds from 2 to {MAX_FOLDS:,}, a scikit-learn splitter, or (train, test) "
            f"pairs of row positions, not {quoted(cv, 80)}; "
            + named("subtree")
            + "='largest' fits without cross-validation"
        )


def count_folds(cv: Any) -> int:
    return AUTO_FOLDS if isinstance(cv, str) else int(cv)


class LocalRows:
    """A tree_cache.Rows over a Training. `cv` is a number of folds, a splitter, or (train, test) pairs."""

    def __init__(
        self, training: Training, workers: Workers, cv: Any = 5, groups: Any = None, validation: HeldOut | None = None
    ) -> None:
        check_cv(cv)
        self.training, self.workers, self.cv, self.groups, self.validation = training, workers, cv, groups, validation
        self.recipe, self.has_validation = training.recipe, validation is not None
        self.fold_of_row: NDArray[np.int32] | None = None
        self.pairs: list[tuple[Positions, Positions]] = []
        self._team = threading.local()  # during `map`, the workers of each thread's tree

    def make_folds(self) -> list[int]:
        training, n_rows = self.training, self.training.table.n_rows
        if not isinstance(self.cv, Integral | str):
            split = (
                self.cv.split(np.empty((n_rows, 0)), training.y, self.groups) if hasattr(self.cv, "split") else self.cv
            )
            self.pairs = [(self._positions(train), self._positions(test)) for train, test in split]
            if usable := [fold for fold, (train, test) in enumerate(self.pairs) if len(train) and len(test)]:
                return usable
            raise ValueError("cv gives no fold with both training and test rows; a generator serves only one fit")
        n_folds, seed = count_folds(self.cv), training.settings.limits["seed"]
        if self.groups is None:
            self.fold_of_row = default_folds(training.y, len(training.target.classes), training.weights, n_folds, seed)
        else:
            self.fold_of_row = group_folds(self.groups, n_rows, n_folds, seed)
            if training.weights is not None:
                self.fold_of_row[training.weights == 0] = -1
        sizes = np.bincount(self.fold_of_row + 1)[1:]
        return np.flatnonzero((sizes > 0) & (sizes < training.n_rows)).tolist()

    def map(self, function: Callable[[int | None], Result], folds: list[int | None]) -> list[Result]:
        """Trees side by side wait for one another less than the threads of one tree do, but each takes memory."""
        table, n_threads = self.training.table, self.workers.n_threads
        n_cells = table.n_rows * len(table.inputs)
        if n_cells >= LARGE_CELLS:
            n_teams = math.gcd(2, n_threads, len(folds))
        else:
            n_teams = 1 if n_cells < SMALL_CELLS else min(n_threads, len(folds))
        self.training.codes(self.workers)
        if n_teams == 1:
            self._team.workers = self.workers
            return [function(fold) for fold in folds]

        def in_team(fold: int | None) -> Result:
            with Workers(n_threads // n_teams, leaders) as self._team.workers:
                return function(fold)

        with Workers(n_teams) as leaders:
            return leaders.map(in_team, folds)

    def grow(self, fold: int | None, recipe: Recipe) -> Tree:
        rows = None
        if fold is not None:
            rows = self.pairs[fold][0] if self.fold_of_row is None else np.flatnonzero(self.fold_of_row != fold)
        if recipe.aim.way is None:
            return self.training.grow(self._team.workers, rows, recipe)
        return optimized(self.training, recipe, self._team.workers, rows)

    def summarise(self, tree: Tree, fold: int | None) -> Floats:
        tree = tree.replace(n_jobs=self._team.workers.n_threads)
        if fold is None:
            assert self.validation is not None
            return self.validation.summaries(tree)
        rows = self.pairs[fold][1] if self.fold_of_row is None else np.flatnonzero(self.fold_of_row == fold)
        return HeldOut(self.training.table, self.training.y, self.training.weights).summaries(tree, rows)

    def _positions(self, given: Any) -> Positions:
        """The rows of one side of a fold, without those that have no weight."""
        checked: Any = checked_rows(np.asarray(given), self.training.table.n_rows, "each side of a fold of cv")
        rows, weights = np.sort(checked).astype(np.int64), self.training.weights
        return rows if weights is None else rows[weights[rows] > 0]
