"""The example forest beside scikit-learn's, and the trees whose cost must follow their columns and classes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from arbor import TreeClassifier
from arbor.backend import CodedTable, Splitter

from .backend import example
from .common import PROFILE, Benchmark
from .generators import Data, numeric
from .workloads import FEWEST_SCALED_ROWS, predictor


def scaled(size: int, scale: float = PROFILE.scale) -> int:
    return max(round(size * scale), min(size, FEWEST_SCALED_ROWS))


def shuffled(load: Callable[..., Any], rng: np.random.Generator, rows: int) -> Data:
    X, y = load(return_X_y=True)
    order = rng.permutation(len(y))[:rows]
    return Data(X[order], y[order])


class Shape(NamedTuple):
    generate: Callable[[np.random.Generator, int], Data]
    rows: int
    n_trees: int

    def tables(self, scale: float = 1.0) -> tuple[Data, Data]:
        """The training rows, and up to a quarter as many to hold out."""
        rows = scaled(self.rows, scale)
        X, y, _ = self.generate(np.random.default_rng(0), rows + rows // 4)
        return Data(X[:rows], y[:rows]), Data(X[rows:], y[rows:])


SHAPES = {
    "iris": Shape(partial(shuffled, load_iris), 120, 100),
    "digits": Shape(partial(shuffled, load_digits), 1438, 100),
    "200x20000": Shape(partial(numeric, columns=20_000), 200, 100),
    "5000x500": Shape(partial(numeric, columns=500), 5000, 20),
    "100_classes": Shape(partial(numeric, columns=20, classes=100), 20_000, 10),
    "regression": Shape(partial(numeric, columns=20, classes=0), 100_000, 5),
    "500000x28": Shape(numeric, 500_000, 4),
}


def forest(library: str, data: Data, n_trees: int, n_jobs: int = 2, leaf_size: int = 1) -> Any:
    """Both draw a bootstrap sample for each tree and the square root of the columns for each node."""
    kind = RandomForestClassifier if data.n_classes else RandomForestRegressor
    return (example("random_forest.py", "RandomForest") if library == "arbor" else kind)(
        n_estimators=n_trees,
        criterion="gini" if data.n_classes else "squared_error",
        max_features="sqrt",
        min_samples_leaf=leaf_size,
        n_jobs=n_jobs,
        random_state=0,
    )


def held_out_loss(model: Any, data: Data) -> float:
    return data.loss((predictor(model) if data.n_classes else model.predict)(data.X))


class Forest(Benchmark):
    params = (list(SHAPES), ["arbor", "scikit-learn"])
    param_names = ("shape", "library")
    repeat, number, warmup_time = min(PROFILE.repeat, 2), 1, 0

    def setup(self, shape: str, library: str) -> None:
        self.training, self.held_out = SHAPES[shape].tables(PROFILE.scale)
        self.model = forest(library, self.training, SHAPES[shape].n_trees if PROFILE.scale else 2)

    def time_fit(self, shape: str, library: str) -> None:
        self.model.fit(self.training.X, self.training.y)

    def track_held_out_loss(self, shape: str, library: str) -> float:
        self.time_fit(shape, library)
        return held_out_loss(self.model, self.held_out)

    track_held_out_loss.unit = "squared error"  # type: ignore[attr-defined]


class SomeColumns(Benchmark):
    params = ([50, 500],)
    param_names = ("columns",)

    def setup(self, columns: int) -> None:
        X, y, _ = numeric(np.random.default_rng(0), scaled(100_000), columns=500)
        self.splitter = Splitter(CodedTable(X), y, "gini", max_depth=6)

    def time_grow(self, columns: int) -> None:
        self.splitter.grow(columns=range(0, 500, 500 // columns))


class ManyClasses(Benchmark):
    params = (["bands", "wide"],)
    param_names = ("table",)
    repeat, number, warmup_time = min(PROFILE.repeat, 2), 1, 0

    def setup(self, table: str) -> None:
        rows, columns = (scaled(20_000), 2) if table == "bands" else (2000, scaled(20_000) // 10)
        self.X = np.random.default_rng(0).normal(size=(rows, columns))
        self.y = self.X[:, 0].argsort().argsort() * min(rows // 4, 500) // rows

    def time_fit(self, table: str) -> None:
        TreeClassifier().fit(self.X, self.y)

    def peakmem_fit(self, table: str) -> None:
        self.time_fit(table)
