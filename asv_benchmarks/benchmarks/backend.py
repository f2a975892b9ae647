"""The backend: its example booster, and the cost of single calls."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np

from arbor.backend import CodedTable, Splitter, best_partition

from .common import PROFILE, Benchmark, load


def example(file: str, name: str) -> Any:
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / file))[name]


class Calls(Benchmark):
    params = (["numeric", "mixed"], PROFILE.sizes)
    param_names = ("table", "size")

    def setup(self, name: str, size: str) -> None:
        self.data = load(name, size)
        self.table = CodedTable(self.data.X)
        self.splitter = Splitter(self.table, self.data.y, "gini", max_depth=6)
        self.tree = self.splitter.grow()
        self.booster = example("gradient_boosting.py", "GradientBoosting")(n_estimators=10)

    def time_code(self, name: str, size: str) -> None:
        CodedTable(self.data.X)

    def time_grow(self, name: str, size: str) -> None:
        self.splitter.grow()

    def time_leaves(self, name: str, size: str) -> None:
        self.table.leaves(self.tree)

    def time_best_split_of_500_rows(self, name: str, size: str) -> None:
        self.splitter.best_split(np.arange(500))

    def time_boost(self, name: str, size: str) -> None:
        self.booster.fit(self.data.X, self.data.y)


class CountTable(Benchmark):
    params = ([12, 1000], [2, 5])
    param_names = ("levels", "classes")

    def setup(self, levels: int, classes: int) -> None:
        self.counts = np.random.default_rng(0).integers(100, size=(levels, classes))

    def time_best_partition(self, levels: int, classes: int) -> None:
        best_partition(self.counts)
