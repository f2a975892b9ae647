"""Edges of bins that a reader could type as cuts: round numbers, or round dates and times."""

import math
import sys
from bisect import bisect_left
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.schema import Input
from ..base.times import NANOSECONDS

MAX_BINS = 40
# Even bins span the values between these tails, each of which the bin at its end takes in.
TAIL = 0.005
# If more than this share of the other rows crowd into one even bin, bins follow the rows instead.
CROWDED = 0.25
N_QUANTILES = 32

# Edges are rounded to doubles, and months differ in length, so a width may lie a little above its step.
_SLACK = Fraction(9, 10)
_LARGEST_FLOAT, _LARGEST_INTEGER = Fraction(sys.float_info.max), Fraction(np.iinfo(np.int64).max)
_MULTIPLES = (Fraction(1), Fraction(2), Fraction(5, 2), Fraction(4), Fraction(5))
_CLOCK = {"s": (1, 2, 5, 10, 15, 30), "m": (1, 2, 5, 10, 15, 30), "h": (1, 2, 3, 6, 12), "D": (1, 2, 4, 7, 14)}
_CLOCK_STEPS = [count * NANOSECONDS[unit] for unit, counts in _CLOCK.items() for count in counts]
_MONTHS = (1, 2, 3, 4, 6, 12)
_MONTH = Fraction(146097, 4800) * NANOSECONDS["D"]  # on average
_EPOCH_MONTH = 1970 * 12


class _Step(NamedTuple):
    """The multiples of a size or, given a unit of ticks, the first moments of every so many months."""

    size: Fraction
    month_unit: str | None = None

    def floor(self, value: Any) -> int:
        """The index of the last multiple at or below a value."""
        if self.month_unit:
            value = int(np.array(value, f"M8[{self.month_unit}]").astype("M8[M]").astype(np.int64)) + _EPOCH_MONTH
        return math.floor(Fraction(value) / self.size)

    def at(self, index: int) -> Fraction:
        if not self.month_unit:
            return index * self.size
        day = np.datetime64(int(index * self.size) - _EPOCH_MONTH, "M").astype("M8[D]").astype(np.int64)
        return Fraction(int(day) * NANOSECONDS["D"], NANOSECONDS[self.month_unit])


def round_edges(values: NDArray[Any], described: Input) -> list[Any]:
    """Ascending edges between bins, for a sorted sample of finite numbers or ticks. Each lies within its range."""
    if not len(values) or values[0] == values[-1]:
        return []
    is_float = values.dtype.kind == "f"
    whole = not is_float or bool((values == np.rint(values)).all())
    lowest, highest = values[0].item(), values[-1].item()

    def settled(edges: list[Fraction]) -> list[Any]:
        inside = {float(edge) if is_float else int(edge) for edge in edges if lowest < edge <= highest}
        return sorted(edge for edge in inside if edge > lowest)

    commonest = _commonest(values)
    others = values[values != commonest]  # no choice of edges can spread the rows of one value
    n_tail = int(TAIL * len(values))
    low, high = values[n_tail].item(), values[-1 - n_tail].item()
    if low < high:
        step = _step_from((Fraction(high) - Fraction(low)) / (MAX_BINS - 1), described, whole)
        edges = settled([step.at(index) for index in range(step.floor(low) + 1, step.floor(high) + 1)])
        if edges and np.bincount(np.searchsorted(edges, others, "right")).max() <= CROWDED * len(others):
            return edges
    quantiles = np.union1d(others[np.linspace(0, len(others) - 1, N_QUANTILES + 1).astype(int)[:-1]], [commonest])
    rounded = []
    for below, above in pairwise(quantiles.tolist()):
        step = _step_from((Fraction(above) - Fraction(below)) / 2, described, whole)
        rounded.append(step.at(step.floor(above)))
    return settled(rounded)


def round_ends(lowest: Any, highest: Any, edges: list[Any], described: Input) -> tuple[Any, Any]:
    """Round values at or below the lowest value and above the highest, about as fine as the edges next to them."""
    is_float = isinstance(lowest, float)
    first = last = Fraction(highest) - Fraction(lowest) or Fraction(1)
    if len(edges) > 1:
        first, last = Fraction(edges[1]) - Fraction(edges[0]), Fraction(edges[-1]) - Fraction(edges[-2])
    lower, upper = (_step_from(width * _SLACK, described, not is_float) for width in (first, last))
    low, high = lower.at(lower.floor(lowest)), upper.at(upper.floor(highest) + 1)
    if is_float:
        return float(max(low, -_LARGEST_FLOAT)), max(
            float(min(high, _LARGEST_FLOAT)), math.nextafter(highest, math.inf)
        )
    return int(max(low, -_LARGEST_INTEGER)), int(min(high, _LARGEST_INTEGER))


def _commonest(values: NDArray[Any]) -> Any:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _step_from(least: Fraction, described: Input, whole: bool) -> _Step:
    """The finest round step of at least this size."""
    if described.unit is None:
        return _Step(_round_number(least, whole))
    tick = NANOSECONDS[described.unit]
    wanted = max(least, Fraction(1)) * tick
    if wanted < NANOSECONDS["s"]:
        return _Step(_round_number(least, whole))
    if wanted <= _CLOCK_STEPS[-1]:
        return _Step(Fraction(_CLOCK_STEPS[bisect_left(_CLOCK_STEPS, wanted)], tick))
    if described.value_type == "duration":
        return _Step(_round_number(wanted / NANOSECONDS["D"], whole) * NANOSECONDS["D"] / tick)
    months = wanted / _MONTH
    size = _MONTHS[bisect_left(_MONTHS, months)] if months <= _MONTHS[-1] else 12 * _round_number(months / 12, whole)
    return _Step(Fraction(size), described.unit)


def _round_number(least: Fraction, whole: bool) -> Fraction:
    least = max(least, Fraction(1)) if whole else least
    power = Fraction(10) ** (len(str(least.numerator)) - len(str(least.denominator)) - 1)  # at most `least`
    while True:
        for multiple in _MULTIPLES:
            if (size := multiple * power) >= least and not (whole and size.denominator > 1):
                return size
        power *= 10
