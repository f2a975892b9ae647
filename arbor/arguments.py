"""Arguments as JSON can hold them, and the Python that they stand for."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from .base import times
from .measures import Measure

#: What JSON has no type for is a dict of this key alone, whose value lists a constructor's name and its arguments.
CALL = "$"
_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    "dict": dict, "float": float, "numpy.datetime64": np.datetime64, "numpy.timedelta64": np.timedelta64,
    "datetime.datetime.fromisoformat": dt.datetime.fromisoformat, "arbor.Measure": Measure,
}  # fmt: skip


def encoded(value: Any, describe: Callable[[Any], Any] = lambda other: other) -> Any:
    """An argument as JSON can hold it. Any other object goes to `describe`, or is left for its receiver to refuse."""
    part = partial(encoded, describe=describe)
    if isinstance(value, dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64):
        return _encoded_time(value)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return part(value.item())
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        number = int(value) if isinstance(value, Integral) else float(value)
        return number if isinstance(number, int) or math.isfinite(number) else {CALL: ["float", str(number)]}
    if isinstance(value, Measure):
        return {CALL: ["arbor.Measure", *map(part, value)]}
    if isinstance(value, Mapping):
        if all(type(key) is str and key != CALL for key in value):
            return {key: part(item) for key, item in value.items()}
        return {CALL: ["dict", [[part(key), part(item)] for key, item in value.items()]]}
    if isinstance(value, Set):
        return sorted(map(part, value), key=lambda item: (0, item) if isinstance(item, Real) else (1, repr(item)))
    return list(map(part, value)) if isinstance(value, Iterable) and not isinstance(value, bytes) else describe(value)


def _encoded_time(value: Any) -> dict[str, list[Any]]:
    if isinstance(value, dt.datetime) and value.tzinfo is not None and not getattr(value, "nanosecond", 0):
        return {CALL: ["datetime.datetime.fromisoformat", value.isoformat()]}
    [time] = times.from_objects([value], "")[0]
    if isinstance(time, np.datetime64):
        return {CALL: ["numpy.datetime64", str(time)]}
    return {CALL: ["numpy.timedelta64", int(time.astype(np.int64)), np.datetime_data(time.dtype)[0]]}


def decoded(value: Any) -> Any:
    if isinstance(value, dict) and CALL in value:
        name, *arguments = value[CALL]
        if name not in _CONSTRUCTORS:
            raise ValueError(f"no argument is made by {name!r}")
        return _CONSTRUCTORS[name](*map(decoded, arguments))
    if isinstance(value, dict):
        return {key: decoded(item) for key, item in value.items()}
    return list(map(decoded, value)) if isinstance(value, list) else value


def literal(value: Any) -> str:
    """The Python for an encoded argument. Text is only ever written by `repr`."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if not isinstance(value, dict):
        return repr(value)
    name, *arguments = value.get(CALL, ["dict", value.items()])
    if name == "dict":
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in arguments[0]) + "}"
    return f"{name}({', '.join(map(literal, arguments))})"


def modules_of(value: Any) -> set[str]:
    """Those that its literal needs."""
    if isinstance(value, dict):
        module, dot, _ = value[CALL][0].partition(".") if CALL in value else ("", "", "")
        return modules_of(list(value.values())) | ({module} if dot else set())
    return set().union(*map(modules_of, value)) if isinstance(value, list) else set()
