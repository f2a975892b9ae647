"""Threads for kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import numpy as np

from .._engine.core import interrupts
from .._engine.core.interrupts import Cancelled as Cancelled
from .._engine.core.interrupts import stop_if_cancelled as stop_if_cancelled
from .messages import named

Item = TypeVar("Item")
Result = TypeVar("Result")

# Comfortably more than the 46 KB that NumPy keeps for each thread.
THREAD_DATA_BYTES = 100_000


@contextmanager
def cancellable(should_stop: Callable[[], bool]) -> Iterator[None]:
    """The work of this block, on whichever Workers, raises Cancelled soon after `should_stop()` turns true."""
    before = interrupts.should_stop.set(should_stop)
    try:
        yield
    finally:
        interrupts.should_stop.reset(before)


def resolve_threads(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` asks for: None or -1 is every usable core, -2 all but one, and so on.

    OMP_NUM_THREADS limits the usable cores. It is how joblib and batch systems give each process its share.
    """
    if n_jobs is None:
        n_jobs = -1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            named("n_jobs") + f" must be a number of threads, or None or -1 for every core; got {n_jobs!r}"
        )
    if n_jobs > 0:
        return int(n_jobs)
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    cores = _usable_cores(affinity)
    return max(min(cores, _thread_limit() or cores) + 1 + int(n_jobs), 1)


def _thread_limit() -> int:
    """0 if there is none. A list has a number for each level of nesting, the outermost first."""
    try:
        return max(int(os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0]), 0)
    except ValueError:
        return 0


@cache
def _usable_cores(affinity: int | None) -> int:
    """Reading the container's quota is slow, so it is read again only when the affinity changes."""
    import joblib

    return joblib.cpu_count()


class _Job:
    """One call of Workers.map."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self.function, self.should_stop = function, interrupts.should_stop.get()
        self.pending = deque(enumerate(items))
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        # One held lock per helper at work. The caller never waits for a helper that has yet to wake.
        self.helpers: list[threading.Lock] = []

    def work(self, caught: type[BaseException]) -> None:
        while True:
            try:
                position, item = self.pending.popleft()
            except IndexError:
                return
            try:
                self.results[position] = self.function(item)
            except caught as error:
                self.errors[position] = error
                self.pending.clear()

    def help(self, is_abandoned: Callable[[], bool]) -> None:
        with (busy := threading.Lock()), cancellable(lambda: is_abandoned() or self.should_stop()):
            self.helpers.append(busy)
            self.work(BaseException)

    def wait(self) -> None:
        for busy in self.helpers:
            with busy:
                pass


def _claim_thread_data() -> None:
    """glibc allocates a library's thread-local data on first use and aborts if it cannot, so do it early."""
    bytearray(THREAD_DATA_BYTES)
    np.format_float_positional(1.0)


class Workers:
    """Threads that start when first needed and end with the `with` block, so that a later fork finds none."""

    def __init__(self, n_threads: int, within: "Workers | None" = None) -> None:
        """`within` is the pool whose thread leads this one."""
        self.n_threads = n_threads
        self._within, self._ending = within, False
        self._threads: list[threading.Thread] = []
        self._starting = threading.Lock()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._starting:
            self._ending = True
        for _thread in self._threads:
            self._jobs.put(None)
        while self._threads:
            self._threads.pop().join()
        self._ending = False

    def stop_if_abandoned(self) -> None:
        """For long work to call between its steps, since Ctrl-C reaches only the main thread."""
        stop_if_cancelled()
        if self._within is not None and self._within._ending:
            raise KeyboardInterrupt

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], *, borrows: bool = False) -> list[Result]:
        """`function` of each item, in order. After an error no item starts, and the earliest item's is raised.

        `function` may call `map` in turn, which idle threads help with. Ctrl-C does not wait for the items under way,
        unless the function `borrows` memory that ends with this call.
        """
        stop_if_cancelled()
        items = list(items)
        n_helpers = min(self.n_threads, len(items)) - 1
        if n_helpers <= 0:
            return [function(item) for item in items]
        self._start(n_helpers)
        job = _Job(function, items)
        try:
            for _ in self._threads[:n_helpers]:
                self._jobs.put(job)
            job.work(Exception)
            job.wait()
        finally:
            job.pending.clear()
            if borrows:
                job.wait()
        if job.errors:
            raise job.errors[min(job.errors)]
        return job.results

    def _start(self, n_helpers: int) -> None:
        with self._starting:
            while len(self._threads) < n_helpers and not self._ending:
                thread = threading.Thread(target=self._serve, name="arbor", daemon=True)
                try:
                    thread.start()
                except RuntimeError:  # no room for its stack, or a limit on threads: the others do the same work
                    break
                self._threads.append(thread)

    def _serve(self) -> None:
        try:
            _claim_thread_data()
        except MemoryError:  # the others do the same work
            return
        while job := self._jobs.get():
            job.help(lambda: self._ending)
            del job  # an idle thread must not keep the last results alive
