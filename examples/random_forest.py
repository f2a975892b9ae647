"""A random forest on arbor's backend: one coded table, which the threads that grow the trees share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from arbor import Tree
from arbor.backend import CodedTable, Ensemble, Splitter


@dataclass
class RandomForest:
    """A classifier with scikit-learn's defaults, or under "squared_error" a regressor. X may hold text and gaps."""

    n_estimators: int = 100
    min_samples_leaf: int = 1
    max_depth: int | None = None
    n_jobs: int = 1
    random_state: int = 0
    criterion: str = "gini"
    max_features: float | str | None = "sqrt"

    def fit(self, X: Any, y: Any) -> Self:
        table = CodedTable(X, n_jobs=self.n_jobs)
        self.classes_, target = (None, y) if self.criterion == "squared_error" else np.unique(y, return_inverse=True)
        splitter = Splitter(
            table,
            target,
            self.criterion,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
        )

        def grow(rng: np.random.Generator) -> Tree:
            # As weights, a bootstrap sample has a third fewer rows to read than it has as a list with repeats.
            draws = np.bincount(rng.integers(table.n_rows, size=table.n_rows), minlength=table.n_rows)
            return splitter.with_weights(draws).grow(seed=rng.integers(2**63))

        # Each tree has its own random source, so the forest does not depend on the threads.
        with ThreadPoolExecutor(self.n_jobs) as pool:
            sources = np.random.default_rng(self.random_state).spawn(self.n_estimators)
            self.trees_ = list(pool.map(grow, sources) if self.n_jobs > 1 else map(grow, sources))
        vars(self).pop("ensemble_", None)  # that of an earlier fit
        return self

    @cached_property
    def ensemble_(self) -> Ensemble:
        return Ensemble(self.trees_)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.ensemble_.sum(X, self.n_jobs) / self.n_estimators

    def predict(self, X: Any) -> np.ndarray:
        means = self.predict_proba(X)
        return means if self.classes_ is None else self.classes_[means.argmax(axis=1)]


if __name__ == "__main__":
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    forest = RandomForest(n_jobs=2).fit(X[::2], y[::2])
    print(f"held-out accuracy {np.mean(forest.predict(X[1::2]) == y[1::2]):.3f}")
