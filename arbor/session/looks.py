"""What a look at a node returns: the figures of some rows, a rule's branches, and an input's profile."""

from dataclasses import dataclass
from typing import Any, Literal

from ..base.figures import ratio
from ..base.schema import Floats, Input
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT
from ..model.printing import shown_event
from ..model.rule import Rule


@dataclass(frozen=True, slots=True)
class Observed:
    """What some rows showed, under their sample weights alone: before priors and shrinkage."""

    #: A whole number, unless rows were distributed.
    rows: float
    #: With an exposure, it is in the weight.
    weight: float
    #: The mean, the rate per exposure, the criterion's quantile, or the event's share. None if there are no rows, or
    #: more than two classes and no named event.
    rate: float | None
    #: The share of each class, in the order of `tree.target.classes`. Empty for an interval target or no rows.
    shares: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Branch:
    """One child that a rule would make."""

    condition: str
    training: Observed
    validation: Observed | None = None


@dataclass(frozen=True, slots=True)
class Preview:
    """A rule at a node, before it is applied."""

    rule: Rule
    branches: tuple[Branch, ...]
    #: That of these branches. The rule's own leaves out what surrogates or a missing policy do after the search.
    gain: float
    #: The gain on the node's validation rows, in the same impurity. None if it has none.
    validation_gain: float | None = None


@dataclass(frozen=True, slots=True)
class Bin:
    """A range of values, one value or level, a special code, or the missing values."""

    kind: Literal["range", "level", "special", "missing"]
    label: str
    observed: Observed
    #: A range holds `low <= value < high`. Each is as `cuts` takes it: a number, or text for a time. The first range's
    #: `low` is at or below its least value, and the last one's `high` above its greatest, infinities aside. If each
    #: value has a bin of its own, `low` is that value and `high` is None.
    low: Any = None
    high: Any = None
    #: A level or a special code, as `groups` and `special` take it.
    value: Any = None


@dataclass(frozen=True, slots=True)
class Profile:
    """The target over one input's values, among a node's training rows."""

    input: Input
    #: The input's best rule, or None if it has none.
    rule: Rule | None
    #: Whether the options allow that rule. If not, it is only a draft to start from.
    admissible: bool
    #: The ranges in ascending order, or the node's levels in the order of `input.levels`.
    bins: tuple[Bin, ...]
    #: Each special code of the input, whether or not the node has rows of it.
    special: tuple[Bin, ...]
    missing: Bin


def observed(tree: Model, summaries: Floats) -> list[Observed]:
    """The figures of each summary. Under a quantile, MEAN must hold that."""
    classes, event = tree.target.classes, shown_event(tree)
    if classes:
        values = ratio(summaries[:, CLASSES : CLASSES + len(classes)], summaries[:, [WEIGHT]])
        quoted = None if event is None else classes.index(event)
    else:
        values, quoted = summaries[:, [MEAN]], 0
    figures = []
    for (rows, weight), own in zip(summaries[:, [ROWS, WEIGHT]].tolist(), values.tolist(), strict=True):
        rate = own[quoted] if weight > 0 and quoted is not None else None
        shares = tuple(own) if weight > 0 and classes else ()
        figures.append(Observed(int(rows) if rows.is_integer() else rows, weight, rate, shares))
    return figures
