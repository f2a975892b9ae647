"""A decision tree written by arbor. It needs only Python's standard library.

Call `apply`, `predict` or `predict_proba` with one row: a mapping from input names to values. None and NaN are missing.
"""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from math import inf, nan  # noqa: F401
from numbers import Number
from typing import Any

Row = Mapping[str, Any]

# The tree, which is given below.
# ruff: noqa: F821
INPUTS: dict[str, tuple[str, int]]  # what each holds and, for a time, the nanoseconds in one step of its cuts
CLASSES: tuple[Any, ...]
DECISIONS: dict[Any, tuple[float, ...]]  # the profit for each class
TIE_TOLERANCE: float
ACTIONS: dict[int, Any]  # of each node at which a row can stop, if any were assigned
VALUES: dict[int, tuple[float, ...]]  # of each leaf
SHARES: dict[int, dict[int, float]]  # of the children of each node that can distribute a row
WALKS: dict[int, Callable[[Row], int]]  # from a node to the next at which a row can stop


def apply(row: Row) -> int:
    """The id of the row's leaf, or of the node that distributes it over its branches."""
    return _stop(0, _read(row))


def predict(row: Row) -> Any:
    """The row's action if the tree has actions, and otherwise its estimate."""
    return ACTIONS[apply(row)] if ACTIONS else predict_estimate(row)


def predict_estimate(row: Row) -> Any:
    """The row's mean, likeliest class or most profitable decision."""
    values = _blend(_read(row))
    if not DECISIONS:
        return CLASSES[values.index(max(values))] if CLASSES else values[0]
    terms = {label: [p * x for p, x in zip(values, own)] for label, own in DECISIONS.items()}  # noqa: B905
    slack = {label: TIE_TOLERANCE * sum(map(abs, own)) for label, own in terms.items()}
    best = max(sum(terms[label]) - slack[label] for label in terms)
    return next(label for label in terms if sum(terms[label]) + slack[label] >= best)


def predict_proba(row: Row) -> list[float]:
    """The probability of each of CLASSES."""
    if not CLASSES:
        raise ValueError("the target is an interval, so it has no probabilities: use predict")
    return _blend(_read(row))


def _stop(node: int, row: Row) -> int:
    while node in WALKS:
        node = WALKS[node](row)
        if node < 0:
            return ~node  # it distributes the row
    return node


def _blend(row: Row) -> list[float]:
    mean, pending = [0.0] * (len(CLASSES) or 1), [(0, 1.0)]
    while pending:
        start, share = pending.pop()
        node = _stop(start, row)
        pending += [(child, share * part) for child, part in SHARES.get(node, {}).items()]
        for k, value in enumerate(VALUES.get(node, ())):
            mean[k] += share * value
    return mean


def _read(row: Row) -> Row:
    return {name: _value(name, row[name], *held) for name, held in INPUTS.items()}


def band_name(band: Any) -> str:
    """pandas turns whole limits into floats when a column has gaps."""
    return str(band).replace(".0,", ",").replace(".0]", "]").replace(".0)", ")")


def _value(name: str, value: Any, holds: str, step: int) -> Any:
    """Every gap becomes NaN, which fails all comparisons, and every time a count of steps from 1970 in UTC."""
    if value is None or type(value).__name__ == "NAType" or value != value:
        return nan
    if holds in ("names", "bands"):
        return band_name(value) if holds == "bands" else str(value)
    value = getattr(value, "start_time", value)  # a pandas Period
    if isinstance(value, time):
        value = datetime.combine(date.min, value, None) - datetime.min
    if hasattr(value, "to_numpy") and getattr(value, "tzinfo", None) is None:
        value = value.to_numpy()  # pandas
    kind = getattr(getattr(value, "dtype", None), "kind", None)  # NumPy
    if (kind, holds) in (("M", "times without a zone"), ("m", "durations")):
        whole = value.astype(f"{kind}8[s]")
        return (int(whole.astype("i8")) * 10**9 + int((value - whole).astype("m8[ns]").astype("i8"))) // step
    if kind not in (None, "M", "m"):
        value = value.item()  # a float32 would round the cut to its own precision
    extra = getattr(value, "nanosecond", 0)
    if isinstance(value, date):
        value = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        if holds == ("times with a zone" if value.tzinfo else "times without a zone"):
            span = value - datetime(1970, 1, 1, tzinfo=value.tzinfo and timezone.utc)  # noqa: UP017
            return (span // timedelta(microseconds=1) * 1000 + extra) // step
    elif isinstance(value, timedelta) and holds == "durations":
        return value // timedelta(microseconds=1) * 1000 // step
    elif isinstance(value, str) and holds == "trimmed text or blanks":
        return value.strip(" ") or nan
    elif isinstance(value, str) and holds in ("text", "trimmed text"):
        return value if holds == "text" else value.strip(" ")
    elif isinstance(value, Number) and holds == "numbers" and kind != "m":
        return value if isinstance(value, int) else float(value)  # type: ignore[arg-type]
    raise TypeError(f"input {name!r} is {value!r}, but the tree was fitted on {holds}")
