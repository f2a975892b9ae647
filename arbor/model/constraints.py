"""The monotonic constraints that a model records."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..arguments import decoded
from ..base.schema import Input
from .model import Model


def directions_by_name(monotonic_cst: Any, inputs: Sequence[Input]) -> dict[str, int]:
    """The constrained inputs of a valid option, in whichever form it was given."""
    if monotonic_cst is None:
        return {}
    pairs = monotonic_cst.items() if isinstance(monotonic_cst, Mapping) else enumerate(monotonic_cst)
    return {key if isinstance(key, str) else inputs[key].name: int(way) for key, way in pairs if way}


def recorded_constraints(tree: Model) -> dict[str, int]:
    """The direction of each constrained input, for the tree's present event. That may not be the one they named."""
    latest = tree.record.latest if tree.record else {}
    directions = directions_by_name(decoded(latest.get("monotonic_cst")), tree.inputs)
    classes, event = tree.target.classes, decoded(latest.get("event"))
    constrained = classes.index(event) if event in classes else len(classes) - 1
    sign = 1 if constrained == tree.target.event_position else -1
    return {name: sign * way for name, way in directions.items()}
