"""Coding a table, or one part of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.core.fingerprint import hash_rows
from .._engine.rows.coding import Codes, Coding
from .._engine.rows.whole_numbers import whole_numbers
from ..base.parallel import Workers
from ..base.schema import Table
from .allowed_cuts import AllowedCuts

INPUTS_PER_TASK = 16
CELLS_PER_TASK = 1 << 19


def with_numbers(table: Table) -> Table:
    """The table with inputs that say whether they hold only whole numbers."""
    found = zip(table.inputs, whole_numbers(Columns(table)), strict=True)
    inputs = tuple([own if own.numbers == numbers else replace(own, numbers=numbers) for own, numbers in found])
    return replace(table, inputs=inputs)


def fit_coding(sample: Columns, n_rows: int, workers: Workers, *, reused: bool = False) -> Coding:
    """Maps from values to codes for a table of n_rows, fitted to all of it or to a sample."""
    coding, n_inputs = Coding(sample, n_rows, reused), sample.n_inputs
    step = n_inputs if n_rows * n_inputs < CELLS_PER_TASK else min(INPUTS_PER_TASK, -(-n_inputs // workers.n_threads))
    if sample.is_sparse:  # its maps are fitted under the GIL
        step = n_inputs
    workers.map(lambda first: coding.fit(first, min(first + step, n_inputs)), range(0, n_inputs, step))
    return coding


def code_table(
    table: Table,
    workers: Workers,
    coding: Coding | None = None,
    empty: Callable[[int, Any], NDArray[Any]] = np.empty,
    allowed_cuts: dict[int, AllowedCuts] | None = None,
) -> Codes:
    """`empty` gives the array that the codes are kept in. A `coding` brings its own allowed cuts."""
    return code_and_hash(table, None, workers, coding, empty, allowed_cuts)[0]


def code_and_hash(
    table: Table,
    targets: Columns | None,
    workers: Workers,
    coding: Coding | None = None,
    empty: Callable[[int, Any], NDArray[Any]] = np.empty,
    allowed_cuts: dict[int, AllowedCuts] | None = None,
) -> tuple[Codes, list[int]]:
    """The codes and, given the targets, the hashes of the rows for a fingerprint, in one pass over the table."""
    columns, n_rows = Columns(table, coding.columns.allowed_cuts if coding else allowed_cuts), table.n_rows
    codes = Codes(coding or fit_coding(columns, n_rows, workers), columns, empty)
    if columns.is_sparse:
        return codes, [] if targets is None else [hash_rows(columns, targets)]
    # Tasks of a few million bytes let each thread touch whole huge pages first.
    step = max(
        min(n_rows // (2 * workers.n_threads), 8 * CELLS_PER_TASK // codes.tile_width),
        CELLS_PER_TASK // columns.n_inputs,
        1,
    )
    return codes, workers.map(
        lambda start: codes.fill(start, min(start + step, n_rows), targets), range(0, n_rows, step)
    )
