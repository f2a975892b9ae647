"""The share of the optimal gain that the heuristics reach beyond the `exhaustive` cap, on seeded random tables."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import arbor

from .benchmarks.generators import Data

NO_CAP = 10**9
KINDS = ("signal", "noise", "spikes", "outliers", "weights", "small leaves", "classes", "missing")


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


def whole_table(rng: np.random.Generator, kind: str, n_rows: int, n_inputs: int = 6) -> Data:
    """Interval inputs of several shapes, and a target with the trait that `kind` names."""
    X = rng.normal(size=(n_rows, n_inputs))
    X[:, 1], X[:, 2] = np.exp(X[:, 1]), np.round(X[:, 2] * 60)
    X[:, 3] *= rng.random(n_rows) < 0.5
    y = rng.standard_t(2, n_rows) if kind == "outliers" else rng.normal(size=n_rows)
    if kind != "noise":
        y += rng.choice([0.2, 1]) * (X[:, 0] + np.sin(3 * X[:, 4]) + (X[:, 1] > 1) * X[:, 5])
    for x in X.T if kind == "spikes" else ():
        start = rng.integers(n_rows)
        y[np.argsort(x)[start : start + rng.choice([3, 10, 40, 150])]] += rng.choice([-6, -2, 2, 6])
    if kind == "missing":
        X[rng.random(X.shape) < 0.15] = np.nan
    cuts = [[0.2, 0.4, 0.6, 0.8]] if kind == "classes" else [[], [], [0.5], [0.95]]
    if levels := cuts[rng.integers(len(cuts))]:
        y = np.digitize(y, np.quantile(y, levels))
    return Data(X, y, rng.lognormal(size=n_rows) if kind == "weights" else None)


def best_gain(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, options: dict[str, Any]) -> float:
    """By dynamic programming over all values of every input."""
    rules = (arbor.best_split(x, y, sample_weight=weights, exhaustive=NO_CAP, **options) for x in X.T)
    return max(rule.gain for rule in rules if rule is not None)


def node_shares(kind: str, n_tables: int, sizes: Sequence[int] = (1500, 4000, 10_000)) -> Iterator[float]:
    """In every node of whole trees, where the search also guesses which inputs to pursue."""
    for seed in range(n_tables):
        rng = np.random.default_rng([seed, KINDS.index(kind)])
        X, y, weights = whole_table(rng, kind, rng.choice(sizes))
        options = {
            "criterion": "squared_error" if y.dtype.kind == "f" else rng.choice(["gini", "gini", "entropy"]),
            "max_branches": rng.choice([3, 4, 4, 6]),
            "min_samples_leaf": rng.choice([1, 2, 5] if kind == "small leaves" else [1, 5, 20, 50, 200]),
        }
        estimator = arbor.TreeRegressor if y.dtype.kind == "f" else arbor.TreeClassifier
        tree = estimator(max_depth=4, subtree="largest", n_jobs=1, **options).fit(X, y, weights).tree_
        leaves, nodes = tree.apply(X), [tree.node(0)]
        for node in nodes:
            nodes += node.children
            if node.rule is not None and node.rule.gain > 0:
                rows = np.isin(leaves, leaves_under(node))
                yield node.rule.gain / best_gain(X[rows], y[rows], None if weights is None else weights[rows], options)


def leaves_under(node: Any) -> list[int]:
    return [leaf for child in node.children for leaf in leaves_under(child)] or [node.id]


def show(case: str, tried: Iterator[float]) -> None:
    found = np.array(list(tried))
    print(f"{case:24} {len(found):6} {found.mean():8.3%} {found.min():8.2%} {np.mean(found > 1 - 1e-9):8.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    n_tables = parser.parse_args().tables
    print("search                    nodes     mean    worst  optimal")
    for case, max_branches in [("nominal", 2), ("nominal", 3), ("nominal", 4), ("interval", 3), ("interval", 4)]:
        show(f"{case}, {max_branches} branches", shares(case, max_branches, n_tables))
    for kind in KINDS:
        show(f"trees: {kind}", node_shares(kind, max(n_tables // 20, 1)))


if __name__ == "__main__":
    main()
