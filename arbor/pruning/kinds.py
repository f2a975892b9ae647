"""What kind of quantity a tree predicts, and the words for it."""

from typing import Literal, NamedTuple

from ..base.criteria import CRITERIA
from ..model.model import Model


class TreeKind(NamedTuple):
    name: Literal["classes", "mean", "frequency", "severity", "premium"]
    #: What a node's value, its weight, and the total of its target are called.
    value: str
    weight: str
    total: str

    @property
    def is_actuarial(self) -> bool:
        """Whether it is judged by actual against expected, deviance explained and the Lorenz curve."""
        return self.name not in ("classes", "mean")


def kind_of(tree: Model) -> TreeKind:
    criterion = CRITERIA[tree.criterion]
    value, weight = criterion.value_noun, criterion.weight_noun
    if not criterion.has_deviance:
        return TreeKind("classes" if tree.target.classes else "mean", value, weight, "total")
    if criterion.counts_events:
        return TreeKind("frequency", value, weight, "claims")
    if criterion.domain and criterion.domain.check.accepts(0):
        return TreeKind("premium", value, weight, "amount")
    return TreeKind("severity", value, "claims", "amount")
