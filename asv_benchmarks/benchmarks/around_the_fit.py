"""What comes before and after growth: files, frames, ensembles, pickles and long sequences of subtrees."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import arbor
from arbor.backend import CodedTable, Ensemble, Splitter
from arbor.cli import main
from arbor.datafiles.read import read_table

from .common import PROFILE, Benchmark, load


def scaled(full: int, least: int) -> int:
    return max(round(full * PROFILE.scale), least)


class ManyTrees(Benchmark):
    params = (["regression", "mixed"],)
    param_names = ("table",)

    def setup(self, name: str) -> None:
        small, self.rows = load(name, "small"), load(name).X[:100_000]
        splitter = Splitter(CodedTable(self.rows[:1000]), small.y, "squared_error", max_leaf_nodes=31, max_features=3)
        self.trees = [splitter.grow(seed=seed) for seed in range(200 if PROFILE.scale else 5)]
        self.ensemble, self.row = Ensemble(self.trees), self.rows[:1]

    def time_one_row(self, name: str) -> None:
        self.ensemble.sum(self.row)

    def time_many_rows(self, name: str) -> None:
        self.ensemble.sum(self.rows)

    def time_pickle(self, name: str) -> None:
        pickle.loads(pickle.dumps(self.trees))


class LargeTrees(Benchmark):
    def setup(self) -> None:
        rng, rows = np.random.default_rng(0), np.arange(scaled(10_000, 100))
        plain = {"min_samples_leaf": 1, "subtree": "largest"}
        self.chain = arbor.TreeClassifier(criterion="gini", **plain).fit(rows[:, None], rows % 2).tree_
        self.data = pd.DataFrame(rng.normal(size=(scaled(30_000, 100), 3)), columns=["a", "b", "y"])
        self.model = arbor.TreeRegressor(criterion="squared_error", **plain).fit(self.data[["a", "b"]], self.data["y"])

    def time_pickle(self) -> None:
        pickle.loads(pickle.dumps(self.model))

    def peakmem_subtree_of_a_chain(self) -> None:
        self.chain.subtree(self.chain.n_leaves // 2)

    def peakmem_save_sequence(self) -> None:
        step = "proc arboretum data=d criterion=variance leafsize=1 maxdepth=50; target y; input a b; save sequence=s;"
        arbor.run(f"{step} run;", {"d": self.data})


class Files(Benchmark):
    def setup(self) -> None:
        rng, self.folder = np.random.default_rng(0), TemporaryDirectory()
        self.path = Path(self.folder.name)
        wide = pd.DataFrame(rng.normal(size=(100, scaled(20_000, 20))).round(3)).add_prefix("c")
        wide.to_csv(self.path / "wide.csv", index=False)
        text = wide.iloc[:, :20].to_csv(index=False)
        for k in range(scaled(1000, 3)):
            (self.path / f"part-{k}.csv").write_text(text)
        X = pd.DataFrame({"x": rng.random(scaled(300_000, 3000))})
        X.to_parquet(self.path / "rows.parquet")
        classes = (X["x"][:3000] * (1000 if PROFILE.scale else 10)).astype(int).to_numpy()
        arbor.TreeClassifier(max_depth=2, subtree="largest").fit(X[:3000], classes).tree_.save(self.path / "model.json")

    def teardown(self) -> None:
        self.folder.cleanup()

    def time_wide_csv(self) -> None:
        read_table(self.path / "wide.csv")

    def time_small_files(self) -> None:
        read_table(self.path / "part-*.csv")

    def peakmem_predict_many_classes(self) -> None:
        model, rows, scored = (str(self.path / name) for name in ("model.json", "rows.parquet", "scored.parquet"))
        main(["predict", model, rows, "-o", scored, "--quiet"])
