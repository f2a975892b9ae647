"""A fit on a cluster: the counterparts of Training and LocalRows, around the same growth and selection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import dask
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from distributed import Client, get_client
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.rows.shards import ShardedStore
from ..base.criteria import CRITERIA
from ..base.messages import named
from ..base.parallel import Workers, resolve_threads
from ..base.schema import MAX_ROWS, Floats, Target
from ..growth.coding import fit_coding
from ..growth.fit import Progress, grow_and_select
from ..growth.folds import check_cv, count_folds
from ..growth.grow import grow_in_turns
from ..growth.options import Options, SelectionOptions, check_selection
from ..growth.recipe import Recipe
from ..growth.recording import record_of
from ..growth.settings import check_options, has_safeguards
from ..growth.training import BaseTraining
from ..measures import resolve_measure
from ..model.fingerprint import fingerprint
from ..pruning.held_out import HeldOut, held_out, merged
from ..table.columns import match_labels, scoring_table, with_special_codes
from ..table.lazy import is_dask, without_rows
from ..table.target import encode_known_target, target_as_input
from ..tree import Tree
from .cluster import Cluster, in_row_order
from .exchange import Exchange
from .inputs import agree, join_samples
from .partitions import Partition, line_up
from .piece import Plan, Reading, weigh
from .turns import Turns

Result = TypeVar("Result")
Encoder = Callable[[Any], tuple[Target, NDArray[Any]]]

# Leaves that are searched at once. They mostly wait, so the number owes nothing to the cores.
OPEN_LEAVES = 128
# The most threads that the open leaves of all trees share.
SEARCH_THREADS = 8
# Up to this many rows, the trees of a few folds share their round trips. Each holds its own list of the rows.
SIDE_BY_SIDE_ROWS, SIDE_BY_SIDE_TREES = 2_000_000, 6


def fit_collections(
    data: Sequence[Any],
    validation: Sequence[Any],
    encode: Encoder,
    options: Options,
    selection: SelectionOptions,
    *,
    has_classes: bool,
    categorical_features: Any = None,
    special_codes: Any = None,
    groups: Any = None,
    progress: Progress | None = None,
) -> Tree:
    """Grow a tree on Dask collections, and select its subtree.

    `data` has the fields of a Partition, and so has `validation` unless it is empty. `encode` describes a target that
    is in memory.
    """
    refuse_what_cannot_travel(options, selection, groups)
    if len(getattr(data[1], "shape", ())) > 1 and data[1].shape[1] > 1:
        raise ValueError("fitting on Dask does not support several outputs: give one column as y, or fit in memory")
    reading = Reading(has_classes, options.criterion, categorical_features)
    with Cluster(_client(), line_up(Partition(*data)), reading) as cluster:
        _refuse_target_as_input(*data[:2])
        parts = cluster.load_all()
        target = encode(concat([pd.Series(part.first_targets, name=part.target_name) for part in parts]))[0]
        target = replace(target, has_exposure=Partition(*data).exposure is not None)
        return fit_tree(ClusterTraining(cluster, target, options, special_codes), selection, validation, progress)


def fit_tree(
    training: "ClusterTraining", selection: SelectionOptions, validation: Sequence[Any], progress: Progress | None
) -> Tree:
    resolve_measure(selection.measure, training.target, training.options.criterion, training.weighting.decisions)
    validate = _validator(Partition(*validation), training) if validation else None
    # The exchange ends first, which ends the leaves that still wait for it.
    with Turns(min(resolve_threads(None), SEARCH_THREADS)) as turns, Exchange(training.cluster) as exchange:
        tree = grow_and_select(ClusterRows(training, exchange, turns, selection.cv, validate), selection, progress)
    return tree.replace(record=record_of(training, selection))


def _refuse_target_as_input(X: Any, y: Any) -> None:
    name = getattr(y, "name", None)
    if is_dask(y) and name in list(getattr(X, "columns", ())) and X.npartitions == y.npartitions:
        pairs = zip(X[name].to_delayed(), y.to_delayed(), strict=True)
        if all(_client().compute([own.equals(other) for own, other in pairs], sync=True)):
            raise target_as_input(str(name))


def _client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "fitting on a Dask collection needs a cluster: connect to one with distributed.Client(address), start "
            "one with distributed.Client(), or compute the table and fit in memory"
        ) from None


def refuse_what_cannot_travel(options: Options, selection: SelectionOptions, groups: Any) -> None:
    check_selection(selection)
    check_cv(selection.cv)
    if selection.optimize:
        raise ValueError(named("optimize") + " cannot be distributed: fit it in memory, on a sample of the rows")
    if options.interval_bins is not None:
        raise ValueError(
            named("interval_bins") + " cannot be distributed, since every value would travel: leave it unset"
        )
    if groups is not None or not isinstance(selection.cv, Integral | str):
        name = "cv as a splitter or a list of rows" if groups is None else "groups"
        raise ValueError(
            f"{name} cannot be distributed: give cv a number of folds, or hold rows out as X_val and y_val"
        )


class ClusterTraining(BaseTraining):
    """The inputs, target and settings of the whole table, from the descriptions of its partitions."""

    def __init__(self, cluster: Cluster, target: Target, options: Options, special_codes: Any) -> None:
        self.cluster, self.target, self.options = cluster, target, options
        parts = list(cluster.descriptions.values())
        lengths = np.zeros(len(cluster.partitions) + 1, np.int64)
        lengths[[i + 1 for i in cluster.descriptions]] = [part.n_rows for part in parts]
        starts = lengths.cumsum()
        self.n_rows = int(starts[-1])
        if self.n_rows > MAX_ROWS:
            raise ValueError(f"X has {self.n_rows:,} rows and the limit is {MAX_ROWS:,}: fit on a sample")
        if len({tuple(view.described.name for view in part.inputs) for part in parts}) > 1:
            raise ValueError("the partitions of X differ in their columns: select the same ones, in the same order")
        inputs, dtypes = zip(*map(agree, zip(*[part.inputs for part in parts], strict=True)), strict=True)
        if not has_safeguards(options):
            inputs = tuple(replace(described, numbers=None) for described in inputs)
        self.inputs = with_special_codes(inputs, special_codes)
        check_options(options, target)
        if CRITERIA[options.criterion].pinball:
            raise ValueError(f"criterion {options.criterion!r} cannot be fitted on Dask: a quantile needs all its rows")

        #: A row for each partition and a column for each class, of the rows with a weight.
        self.counts = np.zeros((len(parts), max(len(target.classes), 1)), np.int64)
        totals = np.zeros(self.counts.shape[1])
        for counts, part in zip(self.counts, parts, strict=True):
            places = match_labels(part.classes, target.classes) if target.classes else [0]
            counts[places] = part.counts
            totals[places] += part.totals
        if totals.sum() == 0:
            raise ValueError("the weight is zero in every row: at least one weight must be above zero")
        self.largest_weight = max(part.largest_weight for part in parts)
        self._set_up(self.inputs, totals, max(part.largest_target for part in parts), self.largest_weight or None)
        self.plan = Plan(self.inputs, dtypes, target, self.kept, starts)

    def _keep_classes(self, kept: NDArray[np.bool_] | None) -> tuple[int, bool, bool]:
        self.kept = kept
        if kept is not None:
            self.counts *= kept
        whole = all(part.whole_weights for part in self.cluster.descriptions.values())
        return int(self.counts.sum()), self.largest_weight > 0 or kept is not None, whole

    def code(self) -> Any:
        """Have every piece coded as one machine would code it, and return the Coding."""
        cluster, n_rows = self.cluster, self.n_rows
        samples, hashes = zip(*in_row_order(cluster.prepare("settle", self.plan)), strict=True)
        sample, self.fingerprint = join_samples(self.inputs, samples), fingerprint(hashes, self.inputs, self.target)
        coding = fit_coding(Columns(sample, self.allowed_cuts), n_rows, Workers(1))
        for marks in cluster.prepare("code", sample, n_rows, self.allowed_cuts):
            coding.merge_marks(marks)
        cluster.prepare("merge_marks", coding.marks)
        return coding


def _validator(data: Partition, training: ClusterTraining) -> Callable[[Tree], Floats]:
    """A function that summarises the validation rows in a tree's nodes. They may be in memory, or on the cluster."""
    if data.X is None or data.y is None:
        raise ValueError("validation data needs both X_val and y_val")
    if not is_dask(data.X):
        return held_out(*data, training.target, training.options.criterion, training.inputs).summaries
    scoring_table(without_rows(data.X), training.inputs)  # refuses absent columns before anything is grown
    partitions = line_up(data, "_val")

    def summarise(tree: Tree) -> Floats:
        shipped = dask.delayed(tree.replace(n_jobs=1), traverse=False)
        tasks = [dask.delayed(_summarise_partition)(shipped, partition) for partition in partitions]
        parts = training.cluster.client.compute(tasks, sync=True)
        if not (parts := [part for part in parts if part is not None and part.any()]):
            raise ValueError("the validation data has no rows with a weight above zero")
        return merged(tree, parts)

    return summarise


def _summarise_partition(tree: Tree, partition: Partition) -> Floats | None:
    if len(partition.X) == 0:
        return None
    y = encode_known_target(partition.y, tree.target)
    return HeldOut(partition.X, *weigh(y, tree.criterion, partition)).summaries(tree)


class ClusterRows:
    """A selection.Rows over the pieces on a cluster."""

    def __init__(
        self,
        training: ClusterTraining,
        exchange: Exchange,
        turns: Turns,
        cv: int | str,
        validate: Callable[[Tree], Floats] | None,
    ) -> None:
        self.training, self.exchange, self.n_folds, self.validate = training, exchange, count_folds(cv), validate
        self.turns, self.has_validation = turns, validate is not None
        self.cluster, self.recipe, self.coding = training.cluster, training.recipe, training.code()

    def make_folds(self) -> list[int]:
        counts, seed = self.training.counts, self.training.settings.limits["seed"]
        n_before = dict(zip(self.cluster.descriptions, counts.cumsum(axis=0) - counts, strict=True))
        sizes = np.sum(in_row_order(self.cluster.prepare("deal", self.n_folds, seed, n_before)), axis=0)
        return np.flatnonzero((sizes > 0) & (sizes < counts.sum())).tolist()

    def map(self, function: Callable[[int | None], Result], folds: list[int | None]) -> list[Result]:
        n_threads = SIDE_BY_SIDE_TREES if self.training.counts.sum() <= SIDE_BY_SIDE_ROWS else 1
        with Workers(n_threads) as workers, self.exchange.failing_together():
            return workers.map(function, folds)

    def grow(self, fold: int | None, recipe: Recipe) -> Tree:
        store = ShardedStore(self.coding, partial(self.exchange.broadcast, fold))
        with self.exchange.failing_together():
            grown = grow_in_turns(store, recipe.settings, self.turns.submit, OPEN_LEAVES)
        self.exchange.broadcast(fold, None)
        return recipe.tree_of(grown)

    def summarise(self, tree: Tree, fold: int | None) -> Floats:
        if fold is None:
            assert self.validate is not None
            return self.validate(tree)
        return merged(tree, in_row_order(self.cluster.call("summarise", tree.replace(n_jobs=1), fold)))
