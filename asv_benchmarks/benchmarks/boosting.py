"""The example booster beside LightGBM, and the cost of a new target."""

from typing import Any

import numpy as np

from arbor.backend import CodedTable, GradientSplitter, Splitter

from .backend import example
from .common import PROFILE, Benchmark
from .forests import Shape, scaled
from .generators import Data, numeric

BOOSTER_ROWS = 200_000
SHAPES = {"31 leaves": {"max_depth": None, "max_leaf_nodes": 31}, "depth 6": {"max_depth": 6, "max_leaf_nodes": None}}


def booster(library: str, shape: str, n_trees: int, n_jobs: int) -> Any:
    """`library` is "exact", "255 bins" or "LightGBM". All have the rate 0.1, an L2 of 1 and leaves of 20 rows."""
    limits = SHAPES[shape]
    if library == "LightGBM":
        from lightgbm import LGBMClassifier

        sizes = {
            "max_depth": limits["max_depth"] or -1,
            "num_leaves": limits["max_leaf_nodes"] or 2 ** limits["max_depth"],
        }
        return LGBMClassifier(n_estimators=n_trees, reg_lambda=1, n_jobs=n_jobs, verbose=-1, **sizes)
    max_bins = None if library == "exact" else 255
    return example("gradient_boosting.py", "GradientBoosting")(n_trees, max_bins=max_bins, n_jobs=n_jobs, **limits)


def log_loss(model: Any, held_out: Data) -> float:
    return float(-np.log(model.predict_proba(held_out.X)[np.arange(len(held_out.y)), held_out.y]).mean())


class Booster(Benchmark):
    params = (["exact", "255 bins"], list(SHAPES))
    param_names = ("cuts", "shape")
    repeat, number, warmup_time = min(PROFILE.repeat, 2), 1, 0

    def setup(self, cuts: str, shape: str) -> None:
        self.training, self.held_out = Shape(numeric, BOOSTER_ROWS, 200).tables(PROFILE.scale)
        self.model = booster(cuts, shape, 200 if PROFILE.scale else 5, 1)

    def time_fit(self, cuts: str, shape: str) -> None:
        self.model.fit(self.training.X, self.training.y)

    def track_held_out_loss(self, cuts: str, shape: str) -> float:
        self.time_fit(cuts, shape)
        return log_loss(self.model, self.held_out)

    track_held_out_loss.unit = "log loss"  # type: ignore[attr-defined]


class NewTarget(Benchmark):
    """On 200 rows of a large table."""

    def setup(self) -> None:
        rng, n_rows = np.random.default_rng(0), scaled(3_000_000)
        self.table, self.y = CodedTable(rng.standard_normal((n_rows, 4), np.float32)), rng.standard_normal(n_rows)
        self.rows, self.gradients = rng.integers(n_rows, size=200), GradientSplitter(self.table, max_depth=1)

    def time_splitter(self) -> None:
        Splitter(self.table, self.y, "squared_error", rows=self.rows).best_split()

    def time_gradients(self) -> None:
        self.gradients.grow(self.y, rows=self.rows)
