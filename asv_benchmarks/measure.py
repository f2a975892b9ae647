"""Timing and peak memory, with one library kept from disturbing the next."""

import pickle
import re
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

from .benchmarks.generators import Data

SHORTEST_SERIES, LONGEST_SERIES = 0.3, 30.0  # seconds


def wait_for_idle_threads() -> None:
    """OpenMP workers spin for a while after their last task, and would take cores from whatever is timed next."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.05)
        if time.process_time() - before < 0.005:
            return
    raise RuntimeError("Threads are still busy 5 seconds after their work. Unset OMP_WAIT_POLICY and GOMP_SPINCOUNT.")


def best_seconds(run: Callable[[], float], repeats: int) -> float:
    """The least of the times that `run` returns. Very quick runs are repeated more often, very slow ones less."""
    wait_for_idle_threads()
    start, times = time.perf_counter(), [run()]
    while time.perf_counter() - start < (LONGEST_SERIES if len(times) < repeats else SHORTEST_SERIES):
        times.append(run())
    return min(times)


def serial_seconds(estimator: Any, data: Data) -> float:
    """The CPU time that a fit's own thread spends outside shared work. It needs no idle cores.

    Large nodes are split side by side, the largest by this thread. Of that, only the requests that it shares count.
    """
    from arbor.base.parallel import Workers

    shared, original, own_thread = 0.0, Workers.map, threading.current_thread()

    def timed_map(workers: Workers, function: Callable[[Any], Any], items: Any, **options: Any) -> list[Any]:
        nonlocal shared
        items, start, before = list(items), time.thread_time(), shared
        results = original(workers, function, items, **options)
        if threading.current_thread() is own_thread and len(items) > 1 and shared == before:
            shared += time.thread_time() - start
        return results

    with patch.object(Workers, "map", timed_map):
        start = time.thread_time()
        estimator.fit(data.X, data.y, sample_weight=data.weight)
        return time.thread_time() - start - shared


def peak_bytes(estimator: Any, data: Data) -> int:
    """How far a fit raises resident memory above the loaded table. Linux only.

    A fresh process reads the table from a file, so that the fit cannot reuse memory freed by earlier work.
    """
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        path = Path(folder, "table.pickle")
        with path.open("wb") as file:
            pickle.dump(data, file, protocol=5)
        return pool.submit(_fit_and_measure, estimator, path).result()


def _fit_and_measure(estimator: Any, path: Path) -> int:
    with path.open("rb") as file:
        X, y, weight = pickle.load(file)
    estimator.fit(X[:100], y[:100])  # loads the libraries that a first fit imports
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    before = _resident_peak()
    estimator.fit(X, y, sample_weight=weight)
    return _resident_peak() - before


def _resident_peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
