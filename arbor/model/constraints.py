"""The monotonic constraints that a model records."""

from collections.abc import Mapping

from ..arguments import decoded
from .model import Model


def recorded_constraints(tree: Model) -> dict[str, int]:
    """The direction of each constrained input, for the tree's present event. That may not be the one they named."""
    latest = tree.record.latest if tree.record else {}
    if (given := decoded(latest.get("monotonic_cst"))) is None:
        return {}
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
    classes, event = tree.target.classes, decoded(latest.get("event"))
    constrained = classes.index(event) if event in classes else len(classes) - 1
    sign = 1 if constrained == tree.target.event_position else -1
    return {key if isinstance(key, str) else tree.inputs[key].name: sign * int(way) for key, way in pairs if way}
