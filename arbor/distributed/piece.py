"""One partition on its worker: read once, described to the client, then coded and grown on."""

import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.core.fingerprint import hash_rows
from .._engine.rows.shards import Shard
from .._engine.rows.store import LocalStore
from ..base.schema import Column, Input, Label, Table, Target
from ..growth.class_weights import without_classes
from ..growth.coding import with_numbers
from ..growth.settings import are_whole
from ..model.fingerprint import target_columns
from ..pruning.held_out import HeldOut
from ..table.columns import match_labels, read_inputs
from ..table.frames import only_column
from ..table.target import encode_target, rates_and_weights
from ..tree import Tree
from .inputs import Seen, conform, look_at
from .partitions import Partition
from .scratch import Scratch


class Reading(NamedTuple):
    """What a worker must know to read a partition."""

    has_classes: bool
    criterion: str
    categorical_features: Any


class Description(NamedTuple):
    """All that the client learns of a partition's rows before growth."""

    n_rows: int
    inputs: list[Seen]
    target_name: str
    #: The target as the caller has it, in the first row of each class; or in the first row, if it is an interval.
    first_targets: Any
    classes: tuple[Label, ...]
    #: For each class, or for all rows of an interval target: the rows with a weight above zero, and their weight.
    counts: NDArray[np.int64]
    totals: NDArray[np.float64]
    largest_target: float
    largest_weight: float
    whole_weights: bool
    #: Of the target, to tell whether a partition that is computed again still has the same rows.
    checksum: int


class Plan(NamedTuple):
    """What all partitions agree on."""

    inputs: tuple[Input, ...]
    dtypes: tuple[np.dtype[Any], ...]
    target: Target
    #: False for each class that class_weight leaves out, or None.
    kept_classes: NDArray[np.bool_] | None
    #: The position of each partition's first row in the whole table, and then the number of rows.
    starts: NDArray[np.int64]


def weigh(y: NDArray[Any], criterion: str, partition: Partition) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    """As target.rates_and_weights, except that a partition may have no weight at all."""

    def all_zero(given: Any) -> bool:
        return given is not None and bool(np.all(np.asarray(given) == 0))

    if all_zero(partition.sample_weight) or (all_zero(partition.exposure) and not y.any()):
        return y, np.zeros(len(y))
    return rates_and_weights(y, criterion, partition.sample_weight, partition.exposure)


def _sizes(y: NDArray[Any], weights: NDArray[np.float64] | None, n_classes: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The `counts` and `totals` of a Description."""
    if n_classes:
        counts = np.bincount(y if weights is None else y[weights > 0], minlength=n_classes)
        return counts, counts if weights is None else np.bincount(y, weights, n_classes)
    counts = np.array([len(y) if weights is None else np.count_nonzero(weights)])
    return counts, counts if weights is None else weights.sum(keepdims=True)


class Piece:
    """A partition with rows. `settle` puts its table and its target in the terms of the whole."""

    def __init__(self, partition: Partition, reading: Reading, scratch: Scratch) -> None:
        table, n_numbers = read_inputs(partition.X, reading.categorical_features)
        if table.listed is not None:
            raise TypeError("sparse input is not supported on Dask: fit on one SciPy matrix in memory")
        # A partition of several files has chunks, and Scratch keeps whole arrays.
        table = with_numbers(replace(table, columns=tuple([Column(*column.arrays()) for column in table.columns])))
        # Any values may be ordinal classes. The client applies the rules of the real kind to the classes of all pieces.
        target, y = encode_target(partition.y, "ordinal" if reading.has_classes else "interval")
        y, weights = weigh(y, reading.criterion, partition)
        name, column = only_column(partition.y, "y")
        first_rows = pd.Series(y if target.classes else y[:1], copy=False).drop_duplicates().index.to_numpy()
        counts, totals = _sizes(y, weights, len(target.classes))
        self.description = Description(
            len(y),
            list(map(look_at, table.inputs, table.columns, n_numbers)),
            name,
            column.take(first_rows),
            target.classes,
            counts,
            totals.astype(float),
            0.0 if target.classes else float(max(y.max(), -y.min())),
            0.0 if weights is None else float(weights.max()),
            are_whole(weights),
            zlib.crc32(y.data),
        )
        self.scratch, self.first_row = scratch, -1
        self.codes: Any = None
        self.fold_of_row: Any = None
        self.shards: dict[int | None, Shard] = {}
        values_and_gaps = [array for column in table.columns for array in (column.array, column.gaps)]
        self.y, self.weights, *arrays = scratch.keep([y, weights, *values_and_gaps])
        lookups = [column.lookup for column in table.columns]
        self.table = Table(table.inputs, tuple(map(Column, arrays[::2], arrays[1::2], lookups)), len(y))

    def settle(self, plan: Plan, first_row: int) -> None:
        columns = list(map(conform, self.table.columns, self.description.inputs, plan.inputs, plan.dtypes))
        y, weights = self.y, self.weights
        if plan.target.classes != self.description.classes:
            y = match_labels(self.description.classes, plan.target.classes)[y]
        self.hash = hash_rows(Columns(Table(plan.inputs, tuple(columns), len(y))), target_columns(y, weights))
        weights = without_classes(y, weights, plan.kept_classes)
        old = [self.y, self.weights, *[column.array for column in self.table.columns]]
        new = [y, weights, *[column.array for column in columns]]
        kept = self.scratch.keep([None if array is before else array for array, before in zip(new, old, strict=True)])
        self.y, self.weights, *values = [a if b is None else b for a, b in zip(new, kept, strict=True)]
        columns = [column._replace(values=data) for column, data in zip(columns, values, strict=True)]
        self.table = Table(plan.inputs, tuple(columns), len(y))
        self.first_row, self.n_classes = first_row, len(plan.target.classes)

    def shard(self, fold: int | None) -> Shard:
        """The rows of the tree that leaves this fold out."""
        if fold not in self.shards:
            rows = None if fold is None else np.flatnonzero(self.fold_of_row != fold)
            rows = self.scratch.keep([rows])[0]
            self.shards[fold] = Shard(
                LocalStore(self.codes, self.y, self.n_classes, self.weights, rows, self.first_row)
            )
        return self.shards[fold]

    def summarise(self, tree: Tree, fold: int) -> NDArray[np.float64]:
        return HeldOut(self.table, self.y, self.weights).summaries(tree, np.flatnonzero(self.fold_of_row == fold))
