"""The best grouping of levels, from their totals alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Check, check_option, is_number, one_of, whole
from ..base.criteria import CRITERIA
from ..base.schema import MAX_BRANCHES
from ..kernels import _KERNELS, _partition
from .flat import floats_of

# The impurities that kernels.pxd offers, each with its value there.
_IMPURITIES = {
    impurity.name: _KERNELS.index(impurity.kernel)
    for criterion in CRITERIA.values()
    if (impurity := criterion.impurity) and impurity.kernel in _KERNELS
}


class Partition(NamedTuple):
    """The best way to group the levels of a table of counts."""

    #: The branch of each level.
    branches: NDArray[np.intp]
    n_branches: int
    #: The impurity of the whole table, less the weighted mean impurity of the branches.
    gain: float
    #: Whether it is certain that no admissible partition gains more.
    exact: bool


def best_partition(
    counts: Any,
    sums: Any = None,
    *,
    criterion: str | None = None,
    max_branches: int = 2,
    min_weight: float = 0,
    n_ordered: int = 0,
    exhaustive: int = 5000,
) -> Partition | None:
    """The best partition of levels from their totals alone, or None if none gains anything.

    `counts` has a row for each level and a column for each class. For an interval target it has one count a level,
    and `sums` has the target's sum. Counts may be weights. `min_weight` is the least count of a branch. The first
    `n_ordered` levels can only be cut into ranges.
    """
    counts, suitable = (
        floats_of(counts, "counts"),
        [name for name in _IMPURITIES if CRITERIA[name].serves(sums is None)],
    )
    sums = None if sums is None else floats_of(sums, "sums")
    if counts.size == 0 or (counts.ndim != 2 if sums is None else counts.ndim != 1 or sums.shape != counts.shape):
        raise ValueError(
            "best_partition needs a table of counts, levels by classes, or else counts and sums with one value a "
            f"level; got counts of shape {counts.shape}" + ("" if sums is None else f" and sums of shape {sums.shape}")
        )
    criterion = suitable[0] if criterion is None else criterion
    check_option("criterion", criterion, one_of(*suitable))
    check_option("max_branches", max_branches, whole(2, MAX_BRANCHES))
    check_option("min_weight", min_weight, Check(is_number, "a number"))
    check_option("n_ordered", n_ordered, whole(0, len(counts)))
    check_option("exhaustive", exhaustive, whole(0, 10**8))
    limits = {"max_branches": max_branches, "min_weight": min_weight, "exhaustive": exhaustive}
    limits["impurity"] = _IMPURITIES[criterion]
    found = Partition(*_partition(counts.reshape(len(counts), -1), sums, n_ordered, limits))
    return found if found.n_branches > 1 else None
