"""Monotonic constraints on every input, and a caller's own criterion, each beside the plain fit."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from shutil import copytree

import numpy as np

from arbor.backend import CodedTable, Splitter

from .backend import example
from .common import PROFILE, Benchmark
from .workloads import FEWEST_SCALED_ROWS

ROWS, COLUMNS, SIGNALS = 1_000_000, 20, 7
DIRECTIONS = {
    "none": None,
    "agreeing": [1] * COLUMNS,
    "opposing": [-1] * COLUMNS,
    "on noise": [0] * SIGNALS + [1] * (COLUMNS - SIGNALS),
}


def rising_table(gaps: float = 0) -> tuple[CodedTable, np.ndarray, np.random.Generator]:
    """A table, a signal that mostly rises with its first columns, and a source of noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((max(round(ROWS * PROFILE.scale), FEWEST_SCALED_ROWS), COLUMNS), np.float32)
    signal = X[:, 0] + 0.7 * X[:, 1] + np.tanh(2 * X[:, 2]) + X[:, 3] * X[:, 4] / 2 + X[:, 5] / 3 + np.sin(2 * X[:, 6])
    X[rng.random(X.shape, np.float32) < gaps] = np.nan
    return CodedTable(X), signal, rng


class Monotonic(Benchmark):
    params = (["numbers", "classes", "weights", "missing"], list(DIRECTIONS))
    param_names = ("table", "constraints")

    def setup(self, kind: str, constraints: str) -> None:
        table, signal, rng = rising_table(0.1 * (kind == "missing"))
        y = signal + rng.normal(size=len(signal))
        self.splitter = Splitter(
            table,
            *((y > 0, "gini") if kind == "classes" else (y, "squared_error")),
            sample_weight=rng.uniform(0.1, 2, len(y)) if kind == "weights" else None,
            monotonic_cst=DIRECTIONS[constraints],
            max_depth=8,
            min_samples_leaf=5,
        )

    def time_grow(self, kind: str, constraints: str) -> None:
        self.splitter.grow()


class Uplift(Benchmark):
    """The built-in criterion gets the transformed outcome, whose mean is the uplift."""

    params = (["built in", "with a bound", "without a bound"],)
    param_names = ("criterion",)

    def setup_cache(self) -> str:
        folder = Path("cython_package").resolve()
        copytree(Path(__file__).parents[2] / "examples" / folder.name, folder, dirs_exist_ok=True)
        subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=folder, check=True)
        return str(folder)

    def setup(self, folder: str, criterion: str) -> None:
        sys.path.append(folder)
        compiled = import_module("uplift_score")
        table, signal, rng = rising_table()
        treated = rng.random(len(signal)) < 0.5
        y = rng.random(len(signal)) < 0.3 + 0.2 * treated * np.tanh(signal)
        if criterion == "built in":
            self.splitter = Splitter(table, y * (4.0 * treated - 2), "squared_error", max_depth=4, min_samples_leaf=200)
        else:
            bound = compiled.bound if criterion == "with a bound" else None
            make = example("uplift_tree.py", "uplift_splitter")
            self.splitter = make(table, treated, y, score=compiled.score, bound=bound, max_depth=4)

    def time_grow(self, folder: str, criterion: str) -> None:
        self.splitter.grow()
