"""What a caller gives by class: one item for each, or a matrix of costs or profits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.checks import is_number
from ..base.messages import named
from ..base.quoting import quoted
from ..base.schema import Label, Target
from .decisions import Decisions


def by_label(given: Any, target: Target, option: str) -> list[Any]:
    """One item per class, None where a mapping or a labelled series or frame has none."""
    if hasattr(given, "to_dict") and hasattr(given, "index"):
        given = given.to_dict("index") if hasattr(given, "columns") else given.to_dict()
    if isinstance(given, Mapping):
        items = [given.get(label) for label in target.classes]
        # A fold may lack a class that class_weight names, but a misspelt one also leaves a class without a weight.
        is_forgiven = option == "class_weight" and all(item is not None for item in items)
        if not is_forgiven and (unknown := [label for label in given if label not in target.classes]):
            raise ValueError(
                named(option) + f" names {unknown[0]!r}, which is not among the classes {quoted(target.classes, 200)}"
            )
        return items
    if not hasattr(given, "__len__") or len(given) != len(target.classes):
        raise ValueError(
            named(option) + f" needs a dict by class, or one item for each of the classes {quoted(target.classes, 200)}"
        )
    return list(given)


def decisions_from(matrix: Any, target: Target, *, as_costs: bool) -> Decisions:
    """A matrix has a row per actual class and a column per decision. An entry that a dict leaves out is 0."""
    option = "costs" if as_costs else "profits"
    rows = by_label(matrix, target, option)
    labelled: list[Mapping[Label, Any]] = []
    for label, row in zip(target.classes, rows, strict=True):
        if row is None:
            raise ValueError(f"{option} has no row for class {label!r}")
        if not isinstance(row, Mapping):
            row = dict(zip(target.classes, by_label(row, target, f"each row of {option}"), strict=True))
        if not all(is_number(number) and np.isfinite(number) for number in row.values()):
            raise ValueError(named(option) + f" for class {label!r} must be finite numbers, not {quoted(row, 200)}")
        labelled.append(row)
    labels = tuple(dict.fromkeys(decision for row in labelled for decision in row))
    if set(labels) <= set(target.classes):
        labels = target.classes
    sign = -1 if as_costs else 1
    return Decisions(labels, tuple(tuple(sign * row.get(label, 0) for label in labels) for row in labelled), as_costs)
