"""How a tree's estimates are named, rounded and coloured, the same way in every picture and table."""

import math
from collections.abc import Sequence

from ..base.criteria import criterion_named
from ..base.messages import named
from ..base.outputs import refuse_several
from ..base.quoting import quoted
from ..base.schema import Label
from ..base.text import count_text, label_text, labels_text, printable
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT
from ..model.printing import extra_digits, shown_event
from ..pruning.kinds import kind_of

# Neighbours differ in lightness too, for colour-blind readers and grey printers.
BLUE, ORANGE, GREY = "#4a86b8", "#e07b28", "#9aa5b1"
# Darker is further from the overall estimate.
BLUES, ORANGES = ("#b5d0e6", "#7fabd1", BLUE, "#24578a"), ("#f6cfa5", "#eea35e", ORANGE, "#9c4310")
PALETTE = (BLUE, ORANGE, "#2a8a68", "#c9a3d6", "#a83c4b", "#e8c64b", "#31456e", "#86cfd6", "#8a6244")
# Dark enough for white text. None is red or green, since arbor cannot know which action is the good one.
ACTION_COLOURS = ("#22344f", "#8a4f9e", "#8a6a1f", "#66737f", "#0f6674", "#4d4bb5")

MEASURE_NAMES = {
    "squared_error": "mean squared error", "brier": "Brier score", "log_loss": "log loss", "deviance": "mean deviance",
    "misclassification": "misclassification", "cost": "mean cost", "profit": "mean profit", "lift": "lift",
    "lift_profit": "mean profit of the best rows", "absolute_error": "mean absolute error",
    "pinball": "mean pinball loss",
}  # fmt: skip
DATA_NAMES = {
    "training": "the training rows",
    "validation": "the validation rows",
    "cross_validation": "cross-validation",
}


class Style:
    """`event` is the class whose rate is quoted: by default the named one, the second of two, or the likeliest."""

    def __init__(self, tree: Model, event: Label | None = None) -> None:
        refuse_several(tree.target, "a picture or an explanation")
        classes = tree.target.classes
        event = shown_event(tree, event)
        self.target = printable(tree.target.name)
        self.names = [label_text(label) for label in classes]
        #: A bare 1 or True says nothing beside a percentage.
        self.long_names = [
            name if isinstance(label, str) else f"{self.target} = {name}"
            for label, name in zip(classes, self.names, strict=True)
        ]
        if event is not None and event not in classes:
            raise ValueError(
                named("event")
                + f" must be a class of the target, one of {labels_text(classes, 10)}, not {quoted(event, 60)}"
                if classes
                else f"target {tree.target.name!r} is an interval, so it has no event class: leave event out"
            )
        self.event = None if event is None else classes.index(event)
        criterion = criterion_named(tree.criterion)
        self.noun, self.weight_noun = criterion.value_noun, criterion.weight_noun
        #: What a sample shows in a node. Of held-out rows, no quantile is kept.
        self.observed_noun = "mean" if criterion.pinball else self.noun
        #: What the tree predicts in a node. Shrinkage may have moved it, so it is no mean.
        self.estimate_noun = (
            self.noun if criterion.pinball else "estimate" if self.noun == "mean" else f"estimated {self.noun}"
        )
        kind, root = kind_of(tree), tree.nodes.summaries[0]
        # Where every row counts once, nothing says that the target has to do with claims.
        is_exposed = tree.target.has_exposure or not math.isclose(root[ROWS], root[WEIGHT])
        self._kind = kind if kind.is_actuarial and is_exposed else None
        self.digits = 4 + extra_digits(tree)
        counts = tree.nodes.summaries[0, CLASSES:].tolist()
        #: The class that gains and lift count.
        self.ranked = tree.target.event_position if self.event is None else self.event
        rate = 0.0 if self.event is None else float(tree.nodes.values[0, self.event])
        #: Percentages of a rare event need more places.
        self.places = min(max(math.ceil(-math.log10(rate)) - 1, 1), 6) if rate else 1
        commonest = sorted(sorted(range(len(classes)), key=lambda k: (k != self.event, -counts[k]))[: len(PALETTE)])
        if len(classes) == 2 and self.event == 0:
            commonest.reverse()
        #: The classes that have a colour of their own. The rest share grey.
        self.colours = dict(zip(commonest, PALETTE, strict=False))

    def column(self, values: Sequence[float]) -> int:
        """Which of a node's values is quoted."""
        return values.index(max(values)) if self.event is None else self.event

    def number(self, value: float, sign: str = "") -> str:
        """A probability or a value of the target."""
        return (
            f"{value:{sign}.{self.places}%}"
            if self.names and not math.isnan(value)
            else rounded(value, self.digits, sign)
        )

    def estimate(self, values: Sequence[float]) -> str:
        """Such as `yes: 62.3%` or `estimate 4,207`."""
        k = self.column(values)
        text = self.number(values[k])
        return f"{self.long_names[k]}: {text}" if self.names else f"{self.estimate_noun} {text}"

    def sizes(self, summary: Sequence[float]) -> list[str]:
        """How much a node holds: its rows or, in a tree of rates or severities, its exposure and claims."""
        if (kind := self._kind) is None:
            return [count_text(summary[ROWS], "row")]
        weight = summary[WEIGHT]
        total = float(f"{weight * summary[MEAN]:.12g}") if weight else 0  # a whole count comes back whole
        return [f"{kind.weight} {amount(weight)}", f"{kind.total} {amount(total)}"]


def rounded(value: float, digits: int = 4, sign: str = "") -> str:
    """Significant digits, without an exponent where a reader would not expect one."""
    if not 1e-4 <= abs(value) < 1e15:
        return "" if math.isnan(value) else f"{value:{sign}.{digits}g}"
    return f"{value:{sign},.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def amount(count: float) -> str:
    """Rows or weight, which are usually whole."""
    return f"{count:,.0f}" if float(count).is_integer() else rounded(count)
