"""Many levels among many classes, multiway splits without signal, and distributed rows."""

import numpy as np

import arbor

from .common import PROFILE, Benchmark

ROWS = max(round(200_000 * PROFILE.scale), 1000)
PLAIN = {"subtree": "largest", "n_jobs": 1}


class NearUniqueLevels(Benchmark):
    params = (("gini", "entropy"), (2, 4))
    param_names = ("criterion", "max_branches")

    def setup(self, criterion: str, max_branches: int) -> None:
        rng = np.random.default_rng(0)
        levels = rng.integers(ROWS, size=ROWS)
        self.X = levels.astype(str)[:, None]
        self.y = np.where(rng.random(ROWS) < 0.5, levels % 1000, rng.integers(1000, size=ROWS))
        self.estimator = arbor.TreeClassifier(criterion=criterion, max_branches=max_branches, max_depth=4, **PLAIN)

    def time_fit(self, criterion: str, max_branches: int) -> None:
        self.estimator.fit(self.X, self.y)

    def peakmem_fit(self, criterion: str, max_branches: int) -> None:
        self.estimator.fit(self.X, self.y)


class MultiwayNoise(Benchmark):
    params = (5, 200)
    param_names = ("leaf_size",)

    def setup(self, leaf_size: int) -> None:
        rng = np.random.default_rng(0)
        self.X, self.y = rng.normal(size=(ROWS, 10)), rng.normal(size=ROWS)

    def time_fit(self, leaf_size: int) -> None:
        options = {"criterion": "squared_error", "max_branches": 4, "max_depth": 6, "min_samples_leaf": leaf_size}
        arbor.TreeRegressor(**options, **PLAIN).fit(self.X, self.y)


class DistributedRows(Benchmark):
    def setup(self) -> None:
        rng = np.random.default_rng(0)
        self.X = rng.normal(size=(ROWS, 10))
        self.y = self.X[:, 0] + self.X[:, 1] * self.X[:, 2] + rng.normal(size=ROWS)
        self.X[rng.random(self.X.shape) < 0.2] = np.nan
        self.estimator = arbor.TreeRegressor(
            criterion="squared_error", missing="distribute", min_samples_leaf=5, **PLAIN
        ).fit(self.X, self.y)

    def time_fit(self) -> None:
        self.estimator.fit(self.X, self.y)

    def time_predict(self) -> None:
        self.estimator.predict(self.X)
