"""The cuts of an ordered input in three forms: as a session takes them, as text, and as places on a chart's axis."""

import math
import re
from contextlib import suppress
from datetime import time
from fractions import Fraction
from typing import Any

import numpy as np

from ...base.quoting import quoted
from ...base.schema import EXACT_WHOLE, Input
from ...base.text import label_text
from ...base.times import NANOSECONDS, from_objects

_DURATION = re.compile(r"(-?\d+(?:\.\d+)?) ?(d|h|min|s|ms|us|ns)")
_UNITS = {"d": "D", "min": "m"}
_ROUND_SECONDS = (86_400, 21_600, 3600, 900, 60, 15, 1, 0.1, 0.01, 0.001, 0.000_001)


def place_of(cut: Any, described: Input) -> float:
    """A level's position, a time in seconds, or the number itself."""
    if described.kind == "ordinal":
        return described.levels.index(cut)
    if described.unit is None:
        largest = float(np.finfo(float).max)  # JSON has no infinity
        place = min(max(float(cut), -largest), largest)
        return float(math.ceil(place)) if described.numbers else place
    moment = parsed(cut, described) if isinstance(cut, str) else cut
    origin = np.timedelta64(0, "s") if described.value_type == "duration" else np.datetime64(0, "s")
    return float((moment - origin) / np.timedelta64(1, "s"))


def cut_at(place: float, described: Input) -> Any:
    if described.kind == "ordinal":
        return described.levels[int(place)]
    if described.unit is None:
        return int(place) if float(place).is_integer() and abs(place) < EXACT_WHOLE else place
    scalar: Any = np.timedelta64 if described.value_type == "duration" else np.datetime64
    return scalar(round(place * 10**6), "us")


def round_steps(described: Input) -> list[float] | None:
    """What a dragged time is rounded to, the coarsest first."""
    if described.unit is None or described.kind == "ordinal":
        return None
    tick = NANOSECONDS["D" if described.value_type == "date" else described.unit] / 10**9
    return [step for step in _ROUND_SECONDS if step >= tick]


def parsed(text: str, described: Input) -> Any:
    """The cut that someone typed."""
    if described.kind == "ordinal":
        for level in described.levels:
            if text in (str(level), label_text(level)):
                return level
        raise ValueError(f"{quoted(text, 60)} is not a level: type the lowest level of the upper branch")
    read, example = (
        (_number, "a number, such as 1250.5") if described.unit is None
        else (_moment, "a date, such as 2024-03-31 or 2024-03-31T14:30") if described.value_type != "duration"
        else (_duration, "a time, such as 14:30" if described.origin == "time_of_day" else "a duration, such as 36 h")
    )  # fmt: skip
    with suppress(ValueError, OverflowError):
        return read(text.strip())
    raise ValueError(f"the cut {quoted(text, 60)} is not {example}" if text.strip() else f"type {example}")


def _number(text: str) -> float:
    with suppress(ValueError):
        return int(text)
    if math.isnan(number := float(text)):
        raise ValueError(text)
    return number


def _moment(text: str) -> np.datetime64:
    if not re.fullmatch(r"\d{4}(-\d\d){0,2}([T ][\d:.]+)?Z?", text):
        raise ValueError(text)
    moment = np.datetime64(text.removesuffix("Z"))
    return moment + np.timedelta64(0, "D")  # a year or a month stands for its first day


def _duration(text: str) -> Any:
    if match := _DURATION.fullmatch(text):
        nanoseconds = math.ceil(Fraction(match[1]) * NANOSECONDS[_UNITS.get(match[2], match[2])])
        return np.timedelta64(nanoseconds, "ns")
    return from_objects([time.fromisoformat(text).replace(tzinfo=None)], "")[0][0]
