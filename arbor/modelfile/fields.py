"""Numbers and labels in strict JSON, and checked access to the fields of a parsed object."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.quoting import quoted
from ..base.schema import EXACT_WHOLE, Label

#: The types that a number can have in JSON. One that is not finite is an object such as {"float": "inf"}.
NUMBER = (float, int, dict)
#: A pickle has an array where a file has a long list.
ARRAY = (list, np.ndarray)

_NOT_FINITE = [{"float": name} for name in ("inf", "-inf", "nan")]
_REQUIRED: Any = object()


def from_label(label: Any) -> Any:
    """The JSON value that keeps a label's type: 1, 1.0, true and "1" all differ."""
    return {"float": repr(float(label))} if isinstance(label, float) and not math.isfinite(label) else label


def from_number(number: float) -> Any:
    """The JSON value of a float whose type is understood, so that counts can be written as integers."""
    return int(number) if number.is_integer() and abs(number) < EXACT_WHOLE else from_label(number)


def to_number(value: Any) -> float:
    if type(value) is float or type(value) is int:
        return float(value)
    if value not in _NOT_FINITE:
        raise ValueError(f"a number was expected in place of {_brief(value)}")
    return float(value["float"])


def to_label(value: Any) -> Label:
    if type(value) in (str, float, bool) or (type(value) is int and abs(value) < 2**64):
        return value
    if value not in _NOT_FINITE[:2]:
        raise ValueError(f"text, a number or a boolean was expected in place of {_brief(value)}")
    return float(value["float"])


def _brief(value: Any) -> str:
    return "a list" if type(value) is list else "an object" if type(value) is dict else f"{quoted(value)}"


class Fields:
    """A JSON object whose fields are taken one by one. Anything absent, mistyped or left over is a ValueError."""

    def __init__(self, fields: Any, where: str) -> None:
        if type(fields) is not dict:
            raise ValueError(f"{where} must be an object")
        self.left, self.where = fields, where

    def take(self, key: str, types: type | tuple[type, ...], default: Any = _REQUIRED) -> Any:
        if key in self.left:
            return self._checked(key, self.left.pop(key), types)
        if default is _REQUIRED:
            raise ValueError(f"{self.where} lacks {key!r}")
        return default

    def items(self, key: str, types: type | tuple[type, ...], default: Any = _REQUIRED) -> list[Any]:
        return [self._checked(key, item, types) for item in self.take(key, list, default)]

    def number(self, key: str) -> float:
        return to_number(self.take(key, NUMBER))

    def numbers(self, key: str) -> NDArray[np.float64]:
        items = self.take(key, ARRAY)
        return np.array(list(map(to_number, items))) if type(items) is list else items

    def whole_numbers(self, key: str) -> NDArray[np.int64]:
        items = self.take(key, ARRAY)
        return np.array([self._checked(key, item, int) for item in items], np.int64) if type(items) is list else items

    def choice(self, key: str, choices: Sequence[str], *default: str) -> Any:
        if (value := self.take(key, str, *default)) not in choices:
            raise ValueError(f"{key!r} in {self.where} must be one of {', '.join(choices)}")
        return value

    def labels(self, key: str) -> tuple[Label, ...]:
        """Distinct labels; none if the field is absent."""
        labels = tuple(map(to_label, self.take(key, list, ())))
        if len(set(labels)) < len(labels):
            raise ValueError(f"{key!r} in {self.where} lists a value twice")
        return labels

    def finish(self) -> None:
        if self.left:
            raise ValueError(f"{self.where} has the unknown field {quoted(next(iter(self.left)), 60)}")

    def _checked(self, key: str, value: Any, types: type | tuple[type, ...]) -> Any:
        if type(value) is types or (isinstance(types, tuple) and type(value) in types):
            return value
        raise ValueError(f"{key!r} in {self.where} cannot hold {_brief(value)}")
