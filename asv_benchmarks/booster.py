"""Fitting time and held-out loss of the example booster, with exact cuts and with bins, and of LightGBM."""

import argparse
import time

import numpy as np

from .benchmarks.boosting import BOOSTER_ROWS, SHAPES, booster, log_loss
from .benchmarks.generators import Data
from .benchmarks.workloads import TABLES
from .measure import wait_for_idle_threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--table", choices=["numeric", "mixed", "flights"], default="numeric")
    parser.add_argument("--rows", type=int, default=BOOSTER_ROWS, help="training rows; a quarter as many are held out")
    parser.add_argument("--trees", type=int, default=200, help="trees in each booster")
    parser.add_argument("--threads", type=int, default=1, help="threads for each booster")
    given = parser.parse_args()
    X, y, _ = TABLES[given.table].load(1.25 * given.rows / TABLES[given.table].rows)
    is_held_out = (np.arange(len(y)) % 5) == 0
    training, held_out = (Data(X[rows], y[rows]) for rows in (~is_held_out, is_held_out))
    print(f"{given.table}, {len(training.y):,} rows, {given.trees} trees, {given.threads} threads")
    print(f"{'':22}{'seconds':>9}{'LightGBM over this':>20}{'held-out log loss':>19}")
    for shape in SHAPES:
        seconds = {}
        for library in ("LightGBM", "exact", "255 bins"):
            model = booster(library, shape, given.trees, given.threads)
            wait_for_idle_threads()
            start = time.perf_counter()
            model.fit(training.X, training.y)
            seconds[library] = own = time.perf_counter() - start
            ratio, loss = seconds["LightGBM"] / own, log_loss(model, held_out)
            print(f"{shape:11}{library:11}{own:9.2f}{ratio:20.2f}{loss:19.5f}", flush=True)


if __name__ == "__main__":
    main()
