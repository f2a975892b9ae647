"""The drop-in beside scikit-learn's own trees, on one thread. As a command, it prints their times."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import product
from time import process_time
from timeit import repeat
from typing import Any

from sklearn.datasets import make_classification, make_regression

from .common import PROFILE_NAME, Benchmark

MAKERS = {"DecisionTreeClassifier": make_classification, "DecisionTreeRegressor": make_regression}
MODULES = ["arbor.cart", "sklearn.tree"]
#: Rows and max_depth.
CASES = {"100,000 rows, depth 8": (100_000, 8), "100,000 rows": (100_000, None), "100 rows": (100, None)}


def fit_of(module: str, estimator: str, case: str) -> Callable[[], Any]:
    n_rows, max_depth = CASES[case]
    model = getattr(import_module(module), estimator)(max_depth=max_depth, random_state=0)
    return partial(model.fit, *MAKERS[estimator](n_rows, 20, random_state=0))


class DropIn(Benchmark):
    params = (MODULES, list(MAKERS), ["100 rows"] if PROFILE_NAME == "tiny" else list(CASES))
    param_names = ("module", "estimator", "case")

    def setup(self, module: str, estimator: str, case: str) -> None:
        self.fit = fit_of(module, estimator, case)

    def time_fit(self, module: str, estimator: str, case: str) -> None:
        self.fit()


if __name__ == "__main__":
    print(f"{'CPU ms':48}", *[f"{module:>12}" for module in MODULES])
    for case, estimator in product(CASES, MAKERS):
        fits = [fit_of(module, estimator, case) for module in MODULES]
        seconds = [min(repeat(fit, timer=process_time, number=1, repeat=5)) for fit in fits]
        print(f"{case:24}{estimator:24}", *[f"{own * 1000:12.2f}" for own in seconds])
