"""The cuts that part each column of numbers into bins of about equally many rows."""

import numpy as np
from numpy.typing import NDArray

from ..base.parallel import Workers
from ..base.schema import EXACT_WHOLE, Floats, Table
from ..growth.allowed_cuts import AllowedCuts

MAX_BINS = 65_000
SAMPLE_ROWS = 100_000


def bin_cuts(table: Table, max_bins: int, workers: Workers) -> dict[int, AllowedCuts]:
    """By position. Levels, times, numbers beyond 2**53 and columns that a sample finds constant keep every cut."""
    sample = _sampled(table.n_rows)

    def cuts_of(j: int) -> tuple[float, ...]:
        described, (values, gaps, _) = table.inputs[j], table.columns[j].arrays()
        if described.kind != "interval" or described.unit is not None:
            return ()
        places = sample if table.listed is None else _sampled(len(values))
        values = values[places] if gaps is None else values[places][~gaps[places]]
        values = values[np.isfinite(values) & ~np.isin(values, np.array(described.special, values.dtype))]
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) < 2 or max(-float(distinct[0]), float(distinct[-1])) >= EXACT_WHOLE:
            return ()
        starts = _bin_starts(counts, max_bins)
        return tuple(_between(distinct[starts - 1].astype(float), distinct[starts].astype(float)).tolist())

    found = workers.map(cuts_of, range(len(table.inputs)))
    return {j: AllowedCuts(points=points) for j, points in enumerate(found) if points}


def _sampled(n_rows: int) -> NDArray[np.int64] | slice:
    """One at random from each of SAMPLE_ROWS equal runs."""
    if n_rows <= SAMPLE_ROWS:
        return slice(None)
    offsets = np.random.RandomState(0).randint(n_rows // SAMPLE_ROWS, size=SAMPLE_ROWS)  # its stream is frozen
    return np.arange(SAMPLE_ROWS, dtype=np.int64) * n_rows // SAMPLE_ROWS + offsets


def _bin_starts(counts: NDArray[np.intp], max_bins: int) -> NDArray[np.intp]:
    """The place of the first value of each bin but the first. A value with a bin's worth of rows uses up one bin."""
    if len(counts) <= max_bins:
        return np.arange(1, len(counts))
    size = counts.sum() / max_bins
    while (smaller := counts[counts < size].sum() / (max_bins - np.count_nonzero(counts >= size))) < size:
        size = smaller
    shares = np.minimum(counts / size, 1)
    return np.flatnonzero(np.diff(np.floor(shares.cumsum() - shares / 2))) + 1


def _between(low: Floats, high: Floats) -> Floats:
    middle = (low + high) / 2
    return np.where(middle > low, middle, high) + 0.0
