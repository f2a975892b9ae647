"""The share of the optimal gain that the heuristics reach beyond the `exhaustive` cap, on seeded random tables."""

import argparse
from collections.abc import Iterator

import numpy as np

import arbor

from .benchmarks.generators import numeric

NO_CAP = 10**9


def class_levels(rng: np.random.Generator, n_levels: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    x = rng.choice(n_levels, 50 * n_levels, p=rng.dirichlet(np.full(n_levels, 3)))
    shares = rng.dirichlet(np.full(n_classes, rng.choice([0.5, 2, 20])), n_levels)
    return x.astype(str), (rng.random((len(x), 1)) > shares.cumsum(axis=1)[x]).sum(axis=1).astype(str)


def curve(rng: np.random.Generator, n_rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    x = rng.normal(size=n_rows)
    y = rng.choice([0, 0.3, 2]) * np.sin(rng.uniform(0.5, 6) * x) + rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)).astype(str)
    return np.where(rng.random(n_rows) < rng.choice([0, 0.1]), np.nan, x), y


def shares(case: str, max_branches: int, n_tables: int) -> Iterator[float]:
    rng = np.random.default_rng(max_branches)
    for _ in range(n_tables):
        if case == "nominal":
            x, y = class_levels(rng, {2: 16, 3: 11, 4: 10}[max_branches], rng.integers(2, 10))
        else:
            x, y = curve(rng, rng.integers(300, 3000), rng.choice([0, 2, 4]))
        criterion = "squared_error" if y.dtype.kind == "f" else rng.choice(["gini", "entropy"])
        options = {"criterion": criterion, "max_branches": max_branches, "min_samples_leaf": rng.choice([1, 5, 50])}
        found, best = (arbor.best_split(x, y, exhaustive=cap, **options) for cap in (5000, NO_CAP))
        yield found.gain / best.gain


def root_shares(max_branches: int, n_tables: int) -> Iterator[float]:
    """Among ten inputs, often with little or no signal, where the search also guesses which inputs to pursue."""
    rng = np.random.default_rng(max_branches)
    for _ in range(n_tables):
        X, y, _ = numeric(rng, rng.choice([2000, 6000]), columns=10, strength=rng.choice([0, 0.2, 1]))
        options = {"criterion": "gini", "max_branches": max_branches, "min_samples_leaf": rng.choice([50, 200])}
        root = arbor.TreeClassifier(max_depth=1, subtree="largest", **options).fit(X, y).tree_.node(0)
        yield root.rule.gain / max(arbor.best_split(x, y, exhaustive=NO_CAP, **options).gain for x in X.T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    n_tables = parser.parse_args().tables
    print("input     branches     mean    worst  optimal")
    cases = [("nominal", 2), ("nominal", 3), ("nominal", 4), ("interval", 3), ("interval", 4), ("table", 4)]
    for case, max_branches in cases:
        tried = root_shares(max_branches, n_tables // 5) if case == "table" else shares(case, max_branches, n_tables)
        found = np.array(list(tried))
        print(f"{case:9} {max_branches:8} {found.mean():8.3%} {found.min():8.2%} {np.mean(found > 1 - 1e-9):8.0%}")


if __name__ == "__main__":
    main()
