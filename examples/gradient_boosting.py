"""Gradient boosting for two classes on arbor's backend, with Newton steps."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from arbor.backend import CodedTable, Ensemble, GradientSplitter


def sigmoid(scores: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-scores))


@dataclass
class GradientBoosting:
    """Minimises the log loss. X may hold text and missing values. Splits are exact unless `max_bins` is given."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int | None = 4
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 20
    min_level_share: float = 0.001  # levels with less of the rows are pooled: grouped freely, they would fit noise
    l2_regularization: float = 1.0
    monotonic_cst: Any = None
    max_bins: int | None = None
    n_jobs: int = 1

    def fit(self, X: Any, y: Any) -> Self:
        table = CodedTable(X, max_bins=self.max_bins, n_jobs=self.n_jobs)
        self.classes_, events = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2 or len(events) != table.n_rows:
            raise ValueError("y must have two classes, and one value for each row of X")
        self.start_ = math.log(events.mean() / (1 - events.mean()))
        splitter = GradientSplitter(
            table,
            l2=self.l2_regularization,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            min_cat_size=max(round(self.min_level_share * table.n_rows), 1),
            monotonic_cst=self.monotonic_cst,
        )
        self.trees_ = []
        events, scores, leaves = (
            events.astype(float),
            np.full(len(events), self.start_),
            np.empty(len(events), np.int32),
        )
        for _ in range(self.n_estimators):
            chances = sigmoid(scores)
            tree = splitter.grow(chances - events, chances * (1 - chances), n_jobs=self.n_jobs, leaves=leaves)
            self.trees_.append(tree)
            scores += tree.nodes.values[:, 0].take(leaves)
        self.ensemble_ = Ensemble(self.trees_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = sigmoid(self.start_ + self.ensemble_.sum(X, self.n_jobs))
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


if __name__ == "__main__":
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    model = GradientBoosting().fit(X[::2], y[::2])
    print(f"held-out accuracy {np.mean(model.predict(X[1::2]) == y[1::2]):.3f}")
