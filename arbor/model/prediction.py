"""Sending the rows of a table down a tree, on threads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.walk.held_out import summarise_nodes
from .._engine.walk.predict import blend, find_leaves
from .._engine.walk.steps import Steps
from ..base.messages import named
from ..base.parallel import Workers, resolve_threads
from ..base.quoting import quoted
from ..base.schema import MAX_ROWS, Input, Table
from ..table.columns import Selection, locate
from ..table.frames import open_frame
from ..table.target import check_same_length
from .nodes import Nodes

# Rows in one task of a thread, and the most values that it blends at once.
CHUNK = 1 << 15
BLENDED_VALUES = 1 << 21


class Predictor:
    """What a tree needs to score rows, worked out once. It reads only the inputs of primary and surrogate rules."""

    def __init__(
        self, inputs: tuple[Input, ...], nodes: Nodes, refuse_unseen: bool, selection: Selection | None = None
    ) -> None:
        """`selection` is for trees that read one table together, and must cover the inputs that this one uses."""
        self.inputs, self.nodes = inputs, nodes
        self.selection = selection or Selection(inputs, nodes.used_inputs().tolist())
        self.used, self.used_inputs = self.selection.positions, self.selection.wanted
        rules = nodes.rules.copy()
        rules["input"] = self.selection.places.searchsorted(rules["input"])
        links, entries = np.ascontiguousarray(nodes.links), np.ascontiguousarray(nodes.entries)
        self.steps = Steps(self.used_inputs, links, rules, entries, refuse_unseen)

    def look_up(
        self,
        X: Any,
        rows: Any,
        n_jobs: int | None,
        by_node: NDArray[Any],
        of_mean: Callable[[NDArray[np.float64]], NDArray[Any]] | None = None,
    ) -> NDArray[Any]:
        """For each row, the entry of `by_node` at the node where it stops.

        Given `of_mean`, a distributed row gets instead that function of the mean values of the leaves it reaches.
        """
        columns = Columns(self.selection.read(X))
        rows = checked_rows(rows, columns.n_rows)
        n_rows = columns.n_rows if rows is None else len(rows)
        result = np.empty((n_rows, *by_node.shape[1:]), by_node.dtype)

        chunk = CHUNK if of_mean is None else min(CHUNK, BLENDED_VALUES // self.nodes.values.shape[1])

        def score(start: int) -> None:
            part = result[start : start + chunk]
            positions = np.empty(len(part), np.int32)
            n_stopped = find_leaves(self.steps, columns, rows, start, positions)
            by_node.take(positions, axis=0, out=part, mode="clip")
            if n_stopped == 0:
                return
            places = np.flatnonzero((positions < 0) | (self.nodes.links["n_children"][positions] > 0))
            stopped = (start + places).astype(np.int32) if rows is None else rows[start + places]
            refusing = ~positions[places]
            if of_mean is not None:
                values = np.ascontiguousarray(self.nodes.values)
                means, refusing = blend(self.steps, columns, stopped, self._shares, values)
                part[places] = of_mean(means)
            if (refusing >= 0).any():
                first = np.argmax(refusing >= 0)
                raise self.refusal(X, columns.table, int(stopped[first]), int(refusing[first]))

        if n_rows <= chunk:
            score(0)
        else:
            with Workers(resolve_threads(n_jobs)) as workers:
                workers.map(score, range(0, n_rows, chunk))
        return result

    def summarise(
        self,
        X: Any,
        rows: Any,
        n_jobs: int | None,
        y: NDArray[Any],
        weights: Any,
        n_classes: int,
        kernel: int,
        power: float | None,
        shares: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        """A summary of the rows that reach each node. `y` and `weights` are encoded, and cover all of X.

        `shares` stand in for those of `Nodes.shares`.
        """
        columns = Columns(self.selection.read(X))
        for column in (y,) if weights is None else (y, weights):
            check_same_length(columns.n_rows, column)
        if n_classes and len(y) and y.view(np.uint32).max() >= n_classes:
            raise ValueError(f"classes must lie in 0 .. {n_classes - 1}")
        rows = checked_rows(rows, columns.n_rows)
        positions = self.look_up(X, rows, n_jobs, np.arange(len(self.nodes.ids), dtype=np.int32))
        shares = self._shares if shares is None else shares
        return summarise_nodes(self.steps, columns, rows, positions, y, weights, shares, n_classes, kernel, power)

    def sizes(
        self, X: Any, rows: Any, n_jobs: int | None, weights: NDArray[np.float64], shares: Any = None
    ) -> NDArray[np.float64]:
        """`summarise` without a target, for ROWS and WEIGHT."""
        return self.summarise(X, rows, n_jobs, np.zeros(len(weights), np.int32), weights, 1, 0, None, shares)

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        return self.nodes.shares()

    def refusal(self, X: Any, table: Table, row: int, position: int) -> ValueError:
        """The error for a row with a level that the node at this position refuses."""
        j = int(self.nodes.rules["input"][self.nodes.links["first_rule"][position]])
        described, (codes, _, lookup) = self.inputs[j], table.columns[self.used.index(j)].arrays()
        place = table.place_of(self.used.index(j), row)
        if lookup is not None and lookup[codes[place]] >= 0:
            level = f"the level {quoted(described.levels[lookup[codes[place]]], 100)}"
        elif isinstance(X, Table):
            level = "a level"
        else:  # the converted table keeps no label for a level that is new to the whole tree
            frame = open_frame(X)
            column = frame.column(locate(frame, self.inputs, [j])[0])
            level = f"the level {quoted(np.asarray(column, object)[row], 100)}"
        return ValueError(
            f"column {described.name!r} has {level} in row {row}, which node {self.nodes.ids[position]} never saw in "
            "training: correct the value, or fit without "
            + named("unseen")
            + "='error' to send such rows down a branch"
        )


def reordered(probabilities: Any, order: list[int]) -> Any:
    """The columns of an array or a frame in another order, with the argmax of each row still at the same class."""
    values = np.asarray(probabilities)[:, order]
    is_predicted = np.asarray(probabilities).argmax(axis=1)[:, None] == order
    loses_tie = is_predicted & (values.argmax(axis=1)[:, None] != np.arange(len(order)))
    return getattr(probabilities, "iloc", probabilities)[:, order] + np.spacing(values) * loses_tie


def checked_rows(rows: Any, n_rows: int, name: str = "rows") -> NDArray[np.int32] | None:
    """Positions, from positions or a mask. None stands for all rows."""
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows and the limit is {MAX_ROWS:,}: score it in parts")
    if rows is None:
        return None
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows)):
        raise ValueError(f"{name} must be a mask of {n_rows} booleans, or positions from 0 to {n_rows - 1}")
    return np.require(rows, np.int32, ["C", "ALIGNED"])
