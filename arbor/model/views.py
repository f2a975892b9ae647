"""Read-only views of a tree's nodes, and the merged rule of each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic

from ..base.outputs import refuse_several
from ..base.schema import Label
from ..base.text import count_text
from .conditions import Condition, path_text
from .model import AnyModel, Model
from .nodes import CLASSES, DEVIANCE, MEAN, ROWS, SSE, WEIGHT
from .packing import as_surrogates, unpack_rules
from .rule import Rule, branch_conditions


@dataclass(frozen=True, slots=True, eq=False)
class Node(Generic[AnyModel]):
    """One node. Its observed figures are those of its training rows; those that do not fit the target are None."""

    tree: AnyModel
    #: Where the node is in the arrays of `tree.nodes`.
    position: int

    @property
    def id(self) -> int:
        return int(self.tree.nodes.ids[self.position])

    @property
    def depth(self) -> int:
        return self._link("depth")

    @property
    def is_leaf(self) -> bool:
        return self._link("n_children") == 0

    @property
    def parent(self) -> "Node[AnyModel] | None":
        return Node(self.tree, self._link("parent")) if self.position else None

    @property
    def children(self) -> tuple["Node[AnyModel]", ...]:
        """One for each branch of the rule."""
        first = self._link("first_child")
        return tuple(Node(self.tree, first + branch) for branch in range(self._link("n_children")))

    @property
    def rule(self) -> Rule | None:
        return None if self.is_leaf else self._rules(0, 1)[0]

    @property
    def surrogates(self) -> tuple[Rule, ...]:
        """The rules tried in turn when the rule's own input is missing. Their worth is their agreement."""
        return as_surrogates(self._rules(1, self._link("n_surrogates")))

    @property
    def competitors(self) -> tuple[Rule, ...]:
        """The runners-up of the search, best first."""
        return tuple(self._rules(1 + self._link("n_surrogates"), self._link("n_competitors")))

    @property
    def rows(self) -> float:
        """A whole number, unless rows were distributed on their way here."""
        rows = float(self.tree.nodes.summaries[self.position, ROWS])
        return int(rows) if rows.is_integer() else rows

    @property
    def weight(self) -> float:
        return float(self.tree.nodes.summaries[self.position, WEIGHT])

    @property
    def counts(self) -> dict[Label, float] | None:
        """The observed weight of each class."""
        return self._by_class(self.tree.nodes.summaries[self.position, CLASSES:])

    @property
    def mean(self) -> float | None:
        return self._moment(MEAN)

    @property
    def sse(self) -> float | None:
        """The weighted sum of squares about the mean."""
        return self._moment(SSE)

    @property
    def deviance(self) -> float | None:
        return self._moment(DEVIANCE)

    @property
    def probabilities(self) -> dict[Label, float] | None:
        """What `predict_proba` gives here. Priors and shrinkage can move it from the observed shares."""
        return self._by_class(self.tree.nodes.values[self.position])

    @property
    def estimate(self) -> float | None:
        """What an interval target is estimated to be here. Shrinkage can move it from the mean."""
        refuse_several(self.tree.target, "a node's estimate")
        return float(self.tree.nodes.values[self.position, 0]) if self.tree.target.kind == "interval" else None

    @property
    def prediction(self) -> Any:
        """What `predict` gives here: a list for several outputs, and None above leaves with different actions."""
        return self.tree.node_predictions[self.position : self.position + 1].tolist()[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.tree is other.tree and self.position == other.position

    def __hash__(self) -> int:
        return self.position

    def __repr__(self) -> str:
        return f"<Node {self.id}: {self._figures()}>"

    def _figures(self) -> str:
        return f"{count_text(self.rows, 'row')}, predicts {self.prediction!r}"

    def _link(self, name: str) -> int:
        return int(self.tree.nodes.links[name][self.position])

    def _rules(self, offset: int, count: int) -> list[Rule]:
        nodes, first = self.tree.nodes, self._link("first_rule") + offset
        return unpack_rules(self.tree.inputs, nodes.rules[first : first + count], nodes.entries)

    def _by_class(self, row: Any) -> dict[Label, float] | None:
        target = self.tree.target
        refuse_several(target, "a node's counts or probabilities")
        return None if target.kind == "interval" else dict(zip(target.classes, row.tolist(), strict=True))

    def _moment(self, column: int) -> float | None:
        refuse_several(self.tree.target, "a node's mean, sse or deviance")
        summary = self.tree.nodes.summaries[self.position]
        return float(summary[column]) if self.tree.target.kind == "interval" and column < len(summary) else None


@dataclass(frozen=True, slots=True, eq=False)
class LeafRule(Node[AnyModel]):
    """A leaf and what it takes to get there."""

    #: One for each input tested on the way, in the order first tested.
    conditions: tuple[Condition, ...]

    def text(self, *, exact: bool = False) -> str:
        """With `exact`, the rule also covers what training never held: new levels, gaps and fractions."""
        return path_text(self.conditions, exact=exact)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Leaf {self.id}, {self}: {self._figures()}>"


def descend(tree: Model) -> Iterator[tuple[int, Condition | None, dict[str, Condition]]]:
    """Depth first: each node's position, the merged condition on the input just tested, and all those on its path."""
    nodes = tree.nodes
    links = nodes.links[["first_child", "n_children", "first_rule", "n_surrogates"]].tolist()
    stack: list[tuple[int, Condition | None, dict[str, Condition]]] = [(0, None, {})]
    while stack:
        position, _, path = top = stack.pop()
        yield top
        first_child, n_children, first_rule, n_surrogates = links[position]
        if n_children == 0:
            continue
        [rule] = unpack_rules(tree.inputs, nodes.rules[first_rule : first_rule + 1], nodes.entries)
        tests = branch_conditions(rule, has_surrogates=n_surrogates > 0, refuse_unseen=tree.refuse_unseen)
        for branch in reversed(range(n_children)):
            merged = path[rule.input] & tests[branch] if rule.input in path else tests[branch]
            stack.append((first_child + branch, merged, {**path, rule.input: merged}))


def leaf_rules(tree: AnyModel) -> list[LeafRule[AnyModel]]:
    is_split = tree.nodes.links["n_children"].tolist()
    return [
        LeafRule(tree, position, tuple(path.values())) for position, _, path in descend(tree) if not is_split[position]
    ]
