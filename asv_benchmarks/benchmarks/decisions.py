"""What follows a fit: figures by node, cut-offs, stability and recalibration. Each should cost a few predictions."""

import numpy as np

from .common import PROFILE, Benchmark
from .workloads import TABLES


class Decisions(Benchmark):
    params = (["numeric", "mixed"],)
    param_names = ("table",)

    def setup(self, name: str) -> None:
        self.data = data = TABLES[name].load(PROFILE.scale)
        self.tree = TABLES[name].estimator(data, max_leaf_nodes=50).fit(data.X, data.y).tree_
        self.days = np.datetime64("2026-01-01") + np.arange(len(data.y)) % 365

    def time_predict(self, name: str) -> None:
        self.tree.predict(self.data.X)

    def time_cutoffs(self, name: str) -> None:
        self.tree.assess(self.data.X, self.data.y).cutoffs()

    def time_recalibrate(self, name: str) -> None:
        self.tree.recalibrate(self.data.X, self.data.y)

    def time_stability(self, name: str) -> None:
        str(self.tree.stability(self.data.X))

    def time_stability_by_month(self, name: str) -> None:
        str(self.tree.stability(self.data.X, self.data.y, self.days))
