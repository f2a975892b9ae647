"""Numbering and sorting labels in batches, since Ctrl-C cannot get into one call of `dict` or `sorted`."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Sorting so many takes about a twentieth of a second.
BATCH = 1 << 17


def numbered(cells: Sequence[str]) -> tuple[NDArray[np.int32], list[str]]:
    """Each cell's position among the distinct ones, and those in the order of their first cells."""
    positions = defaultdict[str, int](count().__next__)
    codes, remaining = np.empty(len(cells), np.int32), map(positions.__getitem__, cells)
    for start in range(0, len(cells), BATCH):
        codes[start : start + BATCH] = np.fromiter(remaining, np.int32, min(BATCH, len(cells) - start))
    return codes, list(positions)


def ascending_order(labels: Sequence[Any]) -> NDArray[np.intp]:
    """The positions of distinct labels, from the lowest label up. A sample of them parts the rest into batches."""
    batches: list[Any] = [range(len(labels))]
    if edges := sorted(labels[BATCH::BATCH]):
        batches = [[] for _ in range(len(edges) + 1)]
        for position, label in enumerate(labels):
            batches[bisect(edges, label)].append(position)
    return np.concatenate([np.array(sorted(batch, key=labels.__getitem__), np.intp) for batch in batches])
