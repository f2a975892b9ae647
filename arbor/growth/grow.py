"""The growth loop: which leaf is split next, on which threads, and when to stop."""

import heapq
import itertools
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import NamedTuple

from .._engine.rows.store import LocalStore, Store
from .._engine.search.flattening import Grown, flatten
from .._engine.search.grower import Grower
from .._engine.search.growing_tree import GrowingTree, OpenLeaf
from ..base.parallel import Workers
from .settings import Settings

# Cells that one kernel call works through before it hands back its open leaves, so that threads can share them and
# Ctrl-C gets in. Leaves with fewer than SHARED_CELLS are not worth a second thread.
CELLS_PER_CALL = 3_000_000
SHARED_CELLS = 100_000
# A leaf gets a thread to itself once it has at most this many times a thread's share of the open rows.
IMBALANCE = 1.2


class Start(NamedTuple):
    """Where in a larger tree growth begins."""

    depth: int = 0
    #: The logarithm of the product of the ancestors' numbers of branches.
    log_depth_factor: float = 0.0
    #: Bounds on the predictions, from monotonic constraints above.
    lowest: float = -math.inf
    highest: float = math.inf


ROOT = Start()


def grow(store: Store, settings: Settings, workers: Workers, start: Start = ROOT) -> Grown:
    """Grow a tree on the store's rows."""
    if isinstance(store, LocalStore):
        store.share_among(workers)
    tree = GrowingTree(store, settings, start)
    grow_leaves(tree, [tree.root_leaf], settings.max_leaves, workers)
    return flatten(tree, workers.map, uses_up=True)


def grow_leaves(tree: GrowingTree, leaves: list[OpenLeaf], max_leaves: int | None, workers: Workers) -> None:
    """Grow some leaves of a tree, into at most `max_leaves` between them."""
    store = tree.store
    if max_leaves is not None:
        return _grow_best_first(tree, leaves, max_leaves, workers)
    n_threads = workers.n_threads if sum(leaf.n_rows for leaf in leaves) * store.coding.n_inputs >= SHARED_CELLS else 1
    if isinstance(store, LocalStore):
        leaves = _split_large(tree, store, leaves, workers) if n_threads > 1 else leaves
        store.share_among(None)
    if n_threads > 1:
        workers.map(_Queue(tree, leaves, workers).work, range(n_threads))
        return
    grower, leaves = Grower(tree), list(leaves)
    while leaves:
        workers.stop_if_abandoned()
        leaves += grower.grow(leaves.pop(), CELLS_PER_CALL)


def grow_in_turns(
    store: Store, settings: Settings, submit: Callable[..., Future[list[OpenLeaf]]], n_open: int
) -> Grown:
    """As `grow`, for a store that is slow to answer: up to `n_open` leaves are submitted at once, largest first."""
    if settings.max_leaves is not None:
        return grow(store, settings, Workers(1))
    tree = GrowingTree(store, settings, ROOT)
    leaves = [tree.root_leaf]
    idle: list[Grower] = []
    busy: dict[Future[list[OpenLeaf]], Grower] = {}
    finished: SimpleQueue[Future[list[OpenLeaf]]] = SimpleQueue()
    while leaves or busy:
        leaves.sort(key=lambda leaf: leaf.n_rows)
        while leaves and len(busy) < n_open:
            grower = idle.pop() if idle else Grower(tree)
            busy[children := submit(grower.grow, leaves.pop(), 0)] = grower
            children.add_done_callback(finished.put)
        idle.append(busy.pop(children := finished.get()))
        leaves += children.result()
    return flatten(tree, uses_up=True)


def _split_large(tree: GrowingTree, store: LocalStore, leaves: list[OpenLeaf], workers: Workers) -> list[OpenLeaf]:
    """Split the leaves that hold more than a thread's share of the open rows, all at once, until none is left."""
    growers: list[Grower] = []
    while True:
        open_rows = sum(leaf.n_rows for leaf in leaves)
        large = [
            leaf for leaf in leaves if leaf.is_divisible and leaf.n_rows * workers.n_threads > IMBALANCE * open_rows
        ]
        if not large:
            return leaves
        large.sort(key=lambda leaf: -leaf.n_rows)
        leaves = [leaf for leaf in leaves if leaf not in large]
        growers += [Grower(tree) for _ in range(len(growers), len(large))]
        store.share_among(workers, sum(leaf.n_rows for leaf in large))
        for children in workers.map(lambda pair: pair[0].grow(pair[1], 0), zip(growers, large, strict=False)):
            leaves += children


class _Queue:
    """Open leaves, which threads take largest first and grow depth first."""

    def __init__(self, tree: GrowingTree, leaves: list[OpenLeaf], workers: Workers) -> None:
        self.tree, self.leaves, self.workers = tree, leaves, workers
        self.changed = threading.Condition(threading.Lock())
        self.n_busy = 0
        self.failed = False

    def work(self, _thread: int) -> None:
        grower = Grower(self.tree)
        try:
            while leaf := self._take():
                self.workers.stop_if_abandoned()
                still_open = grower.grow(leaf, CELLS_PER_CALL)
                with self.changed:
                    self.leaves += still_open
                    self.n_busy -= 1
                    if self.leaves or self.n_busy:
                        self.changed.notify(len(still_open))
                    else:
                        self.changed.notify_all()
        except BaseException:
            with self.changed:
                self.failed = True
                self.changed.notify_all()
            raise

    def _take(self) -> OpenLeaf | None:
        with self.changed:
            while not self.leaves and self.n_busy and not self.failed:
                self.changed.wait()
            if self.failed or not self.leaves:
                return None
            self.n_busy += 1
            self.leaves.sort(key=lambda leaf: leaf.n_rows)
            return self.leaves.pop()


def _grow_best_first(tree: GrowingTree, leaves: list[OpenLeaf], max_leaves: int, workers: Workers) -> None:
    grower, arrival = Grower(tree), itertools.count()
    heap: list[tuple[float, int, OpenLeaf]] = []
    n_leaves = len(leaves)
    while n_leaves < max_leaves:
        workers.stop_if_abandoned()
        room = max_leaves - n_leaves + 1
        for leaf in leaves:
            if grower.search(leaf, room, may_gain_nothing=room > 2):
                heapq.heappush(heap, (-leaf.priority, next(arrival), leaf))
        if not heap:
            break
        best = heapq.heappop(heap)[-1]
        if best.n_branches > room:
            leaves = [best]  # search it again, for fewer branches
        else:
            n_leaves += best.n_branches - 1
            leaves = grower.branch(best)
