"""A small tree as nested tuples, which are cheap to take apart and to put together."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._engine.core.types import TIE
from ..._engine.search.flattening import Grown
from ...base.schema import Floats
from ..grow import Start

#: A rule as kernels take it: an array of one rule, and its entries.
Packed = tuple[NDArray[np.void], NDArray[np.void]]
Positions = NDArray[np.int64]


class Site(NamedTuple):
    """The rows of a node, and where in the tree it lies."""

    rows: Positions
    start: Start


class Plan(NamedTuple):
    """A node and all that lies below it."""

    loss: float
    summary: Floats
    #: On its predictions, from monotonic constraints above.
    bounds: Floats
    rule: Packed | None = None
    children: tuple["Plan", ...] = ()
    n_leaves: int = 1

    @property
    def to_beat(self) -> float:
        """A loss below this is really lower, and no matter of rounding."""
        return self.loss - TIE * abs(self.loss)

    def over(self, rule: Packed | None, children: Iterable["Plan"]) -> "Plan":
        """The same node, with a rule and children."""
        below = tuple(children)
        loss, n_leaves = sum(child.loss for child in below), sum(child.n_leaves for child in below)
        return Plan(loss, self.summary, self.bounds, rule, below, n_leaves)

    def rules(self) -> Iterator[Packed]:
        """Breadth first."""
        plans = [self]
        for plan in plans:
            if plan.rule is not None:
                yield plan.rule
                plans += plan.children


def one_rule(rules: NDArray[np.void], entries: NDArray[np.void], position: int) -> Packed:
    rule = rules[position : position + 1].copy()
    first = int(rule["first_entry"][0])
    rule["first_entry"] = 0
    return rule, entries[first : first + int(rule["n_entries"][0])]


def identity(rule: Packed) -> tuple[Any, ...]:
    """Equal for rules that route alike."""
    return rule[0][["input", "missing"]].item(), *rule[1].tolist()


def plan_of(grown: Grown, losses: Floats, splits: Any) -> Plan:
    """The subtree that splits the marked nodes. `losses` is what each node would lose as a leaf."""
    first_child, n_children, first_rule = (
        grown.links[field].tolist() for field in ("first_child", "n_children", "first_rule")
    )

    def plan_at(position: int) -> Plan:
        leaf = Plan(float(losses[position]), grown.summaries[position], grown.bounds[position])
        if not (n_children[position] and splits[position]):
            return leaf
        children = [plan_at(first_child[position] + branch) for branch in range(n_children[position])]
        return leaf.over(one_rule(grown.rules, grown.entries, first_rule[position]), children)

    return plan_at(0)
