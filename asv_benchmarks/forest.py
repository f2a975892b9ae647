"""Fitting time and held-out loss of the example forest and of scikit-learn's, on the same tables and threads."""

import argparse
import time

from .benchmarks.forests import SHAPES, forest, held_out_loss
from .measure import wait_for_idle_threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="tables to fit")
    parser.add_argument("--scale", type=float, default=1.0, help="share of each large table's rows")
    parser.add_argument("--trees", type=int, help="trees in each forest, in place of the shape's own number")
    parser.add_argument("--threads", type=int, default=2, help="threads for each forest")
    parser.add_argument("--leaf-size", type=int, default=1, help="fewest rows in a leaf")
    given = parser.parse_args()
    print(f"leaf size {given.leaf_size}, {given.threads} threads; each pair is arbor, then scikit-learn")
    print(f"{'':12}{'trees':>6}{'seconds':>16}{'CPU seconds':>16}{'held-out loss':>18}{'times as fast':>15}")
    for name in given.shapes:
        training, held_out = SHAPES[name].tables(given.scale)
        n_trees, seconds, cpu, losses = given.trees or SHAPES[name].n_trees, [], [], []
        for library in ("arbor", "scikit-learn"):
            model = forest(library, training, n_trees, given.threads, given.leaf_size)
            wait_for_idle_threads()
            start, cpu_start = time.perf_counter(), time.process_time()
            model.fit(training.X, training.y)
            seconds.append(time.perf_counter() - start)
            cpu.append(time.process_time() - cpu_start)
            losses.append(held_out_loss(model, held_out))
        figures = "".join(f"{each:8.3f}" for each in seconds + cpu) + "".join(f"{loss:9.4f}" for loss in losses)
        print(f"{name:12}{n_trees:6}{figures}{seconds[1] / seconds[0]:15.1f}", flush=True)


if __name__ == "__main__":
    main()
