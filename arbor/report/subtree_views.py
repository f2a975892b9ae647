"""The figures of each subtree at which the report's slider stops. The page only chooses among them."""

from typing import Any

from ..base.schema import Label
from ..model.model import Model
from ..pruning.sequence import SubtreeSequence
from . import panels
from .samples import Sample
from .style import Style
from .takeaway import takeaways

# The slider stops at every subtree up to this size, and then wherever the size has grown by this factor. So all the
# stops together hold a few times the leaves of the largest.
EVERY_SIZE_UP_TO, GROWTH = 24, 2
MAX_CLASSES_OFFERED = 30


def stops(sequence: SubtreeSequence, n_places: int) -> list[int]:
    leaves, places = sequence.leaves[:n_places].tolist(), [0]
    for place, size in enumerate(leaves):
        if size <= EVERY_SIZE_UP_TO or size >= GROWTH * leaves[places[-1]]:
            places.append(place)
    return sorted({*places, min(sequence.best, n_places - 1), n_places - 1})


def offered_classes(tree: Model, style: Style) -> list[int]:
    """The classes whose gains can be chosen: the event, and then the commonest."""
    shares = tree.nodes.values[0].tolist()
    return sorted(range(len(style.names)), key=lambda k: (k != style.ranked, -shares[k]))[:MAX_CLASSES_OFFERED]


def view(tree: Model, style: Style, samples: list[Sample], cross_validated: tuple[str, str] | None) -> dict[str, Any]:
    events: list[Label] = [tree.target.classes[k] for k in offered_classes(tree, style)]
    return {
        "headline": panels.headline_figures(tree, style, samples, cross_validated),
        "importance": panels.importance_chart(tree, samples),
        "tables": panels.tables(tree, style, samples),
        "byClass": [
            {"gains": panels.gains_chart(tree, own, samples), "tables": panels.ranked_tables(tree, own, samples[-1])}
            for own in [Style(tree, event) for event in events] or [style]
        ],
        **takeaways(tree),
    }
