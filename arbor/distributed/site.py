"""What one worker holds of one fit, and the calls that the client makes on it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker
from distributed.core import error_message
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.rows.coding import sampled_rows
from .._engine.rows.wire import pack
from ..base.parallel import Workers
from ..base.schema import Table
from ..growth.allowed_cuts import AllowedCuts
from ..growth.coding import code_table, fit_coding
from ..growth.folds import default_folds
from ..tree import Tree
from .inputs import take_sample
from .partitions import Partition
from .piece import Description, Piece, Plan, Reading
from .scratch import Scratch

#: The fold that a tree leaves out, and a message about its rows; or None in place of that, once the tree is grown.
Letter = tuple[int | None, Any]
SECONDS_BETWEEN_CHECKS = 2

# By fit and worker, since several workers may share a process.
_sites: dict[tuple[str, str], "Site"] = {}


class Reply(NamedTuple):
    """Tells a call that failed on its worker from one that never came back."""

    result: Any = None
    #: As Dask packs an exception: with its traceback, and as text if it cannot be pickled.
    error: Any = None


class Site:
    """The client may repeat any call but `serve`. Those that give a dict give it by the number of the partition."""

    def __init__(self, worker: Any) -> None:
        self.scratch = Scratch(worker.local_directory, worker.memory_manager.memory_limit)
        self.address, self.n_threads = worker.address, worker.state.nthreads
        #: By the key of the task that read each. Dask may run a task twice, so not all of them need be in use.
        self.loaded: dict[bytes, Piece] = {}
        self.pieces: dict[int, Piece] = {}
        self.coding: Any = None

    def assign(self, keys: dict[int, bytes], homes: dict[int, str]) -> None:
        """Take on the pieces whose home this is, and forget the rows of every tree."""
        self.pieces = {i: self.loaded[keys[i]] for i, home in homes.items() if home == self.address}
        self.loaded = {keys[i]: piece for i, piece in self.pieces.items()}
        for piece in self.pieces.values():
            piece.shards.clear()

    def settle(self, plan: Plan) -> dict[int, Any]:
        """Give each piece's part of the sample that one machine would fit its coding to, and the hash of its rows."""
        sampled = sampled_rows(plan.starts[-1])

        def settle_one(i: int, piece: Piece) -> Any:
            if piece.first_row < 0:
                piece.settle(plan, int(plan.starts[i]))
            start, stop = sampled.searchsorted(plan.starts[i : i + 2])
            return take_sample(piece.table, sampled[start:stop] - piece.first_row), piece.hash

        return self._each(settle_one)

    def code(self, sample: Table, n_rows: int, allowed_cuts: dict[int, AllowedCuts]) -> bytes:
        self.coding = self.coding or fit_coding(Columns(sample, allowed_cuts), n_rows, Workers(1))

        def code_one(_: int, piece: Piece) -> None:
            piece.codes = piece.codes or code_table(piece.table, Workers(1), self.coding, self.scratch.for_codes)

        self._each(code_one)
        return bytes(self.coding.marks)

    def merge_marks(self, marks: bytes) -> None:
        self.coding.merge_marks(marks)

    def deal(self, n_folds: int, seed: int, n_before: dict[int, NDArray[np.int64]]) -> dict[int, NDArray[np.int64]]:
        """Deal the rows into folds, and count those of each."""

        def deal_one(i: int, piece: Piece) -> NDArray[np.int64]:
            folds = default_folds(piece.y, piece.n_classes, piece.weights, n_folds, seed, n_before[i])
            piece.fold_of_row = self.scratch.keep([folds.astype(np.min_scalar_type(-n_folds))])[0]
            return np.bincount(folds + 1, minlength=n_folds + 1)[1:]

        return self._each(deal_one)

    def summarise(self, tree: Tree, fold: int) -> dict[int, NDArray[np.float64]]:
        return self._each(lambda _, piece: piece.summarise(tree, fold))

    def serve(self, letters: Sequence[Letter]) -> tuple[dict[int, bytes], dict[int, bytes]]:
        """The packed sum of the pieces' bins, by the place of each FILL; and each piece's other answers, packed."""
        sizes = {place: letter[1].n_lanes for place, letter in enumerate(letters) if letter[1] and letter[1].n_lanes}
        answers = {}

        def serve_some(numbers: list[int]) -> dict[int, NDArray[np.uint64]]:
            bins = {place: np.zeros(size, np.uint64) for place, size in sizes.items()}
            for i in numbers:  # a piece at a time, so that one in a file is read once
                answers[i] = _serve_piece(self.pieces[i], letters, bins)
                self.scratch.trim()
            return bins

        numbers, n_threads = list(self.pieces), max(min(self.n_threads, len(self.pieces)), 1)
        with Workers(n_threads) as workers:
            first, *others = workers.map(serve_some, [numbers[start::n_threads] for start in range(n_threads)])
        return {place: pack(sum((bins[place] for bins in others), first[place])) for place in sizes}, answers

    def _each(self, function: Callable[[int, Piece], Any]) -> dict[int, Any]:
        def visit(i: int) -> Any:
            result = function(i, self.pieces[i])
            self.scratch.trim()
            return result

        with Workers(self.n_threads) as workers:
            return dict(zip(self.pieces, workers.map(visit, self.pieces), strict=True))


def _serve_piece(piece: Piece, letters: Sequence[Letter], bins: dict[int, NDArray[np.uint64]]) -> bytes:
    """The answers in one string of words, after the size of each in bytes."""
    answers = [b""] * len(letters)
    for place, (fold, message) in enumerate(letters):
        if message is None:
            piece.shards.pop(fold, None)
        elif message.n_lanes:
            piece.shard(fold).add_bins(message, bins[place])
        else:
            answers[place] = piece.shard(fold).answer(message)
    sizes = np.fromiter(map(len, answers), np.uint64, len(answers))
    return pack(np.frombuffer(b"".join([sizes.tobytes(), *answers]), np.uint64))


def load(fit: str, key: bytes, reading: Reading, partition: Partition) -> tuple[str, Description] | None:
    """A Dask task, which leaves a partition with its worker and says where that is. An empty one stays nowhere."""
    if len(partition.X) == 0:
        return None
    worker, place = get_worker(), (fit, get_worker().address)
    site = _sites.setdefault(place, new := Site(worker))
    if site is new:
        worker.loop.add_callback(_close_when_abandoned, fit, worker)
    piece = site.loaded[key] = Piece(partition, reading, site.scratch)
    return worker.address, piece.description


async def _close_when_abandoned(fit: str, worker: Any) -> None:
    """Dask forgets the tasks of a client that has died. Their keys begin with the name of the fit."""
    while any(isinstance(key, str) and key.startswith(fit) for key in worker.state.tasks):
        await asyncio.sleep(SECONDS_BETWEEN_CHECKS)
    close(fit, worker)


def close(fit: str, dask_worker: Any) -> None:
    _sites.pop((fit, dask_worker.address), None)


async def call(fit: str, method: str, arguments: tuple[Any, ...], dask_worker: Any) -> Reply | None:
    """Run a method of the worker's Site, if it has one, on a thread that leaves the worker free to report."""
    if (site := _sites.get((fit, dask_worker.address))) is None:
        return None
    try:
        return Reply(await asyncio.to_thread(getattr(site, method), *arguments))
    except Exception as error:
        return Reply(error={part: getattr(packed, "data", packed) for part, packed in error_message(error).items()})
