"""The form of a tree that every export is written from. Nodes are known by their position in `tree.nodes`."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ..base.messages import named
from ..base.quoting import quoted
from ..base.schema import EXACT_WHOLE, Input
from ..model.model import Model
from ..model.packing import unpack_rules
from .predicates import ALWAYS, Predicate, has_time_levels, outcomes

#: In place of a position: the row has a level that the node never saw, and the tree has unseen="error".
REFUSED = -1


class Case(NamedTuple):
    when: Predicate
    #: A child, the node itself if it distributes the row, or REFUSED.
    to: int
    #: Whether the row's walk ends there.
    is_final: bool


class ExportPlan:
    def __init__(self, tree: Model) -> None:
        nodes = tree.nodes
        self.tree = tree
        self.ids: list[int] = nodes.ids.tolist()
        #: The cases of each split node, parents first. Exactly one of a node's cases holds for any row.
        self.splits: dict[int, list[Case]] = {}
        #: For each node that can distribute a row, the share of each child.
        self.shares: dict[int, dict[int, float]] = {}
        links = nodes.links[["first_child", "n_children", "n_surrogates"]].tolist()
        shares = nodes.shares().tolist()
        rules = iter(unpack_rules(tree.inputs, nodes.rules[nodes.rule_positions(competitors=False)], nodes.entries))
        for position, (first, n_children, n_surrogates) in enumerate(links):
            if n_children == 0:
                continue
            found = outcomes(next(rules), [next(rules) for _ in range(n_surrogates)], tree.refuse_unseen)
            children = range(first, first + n_children)
            places = {"distribute": position, "refuse": REFUSED} | dict(enumerate(children))
            self.splits[position] = [
                Case(when, places[outcome], isinstance(outcome, str) or not links[places[outcome]][1])
                for outcome, when in found.items()
            ]
            if "distribute" in found:
                self.shares[position] = {child: shares[child] for child in children if shares[child] > 0}
        self.leaves = [position for position in range(len(links)) if position not in self.splits]
        self._nesting: dict[int, int] = {}
        for position, cases in reversed(self.splits.items()):
            *others, deepest = sorted(map(self._nesting_of, cases))
            self._nesting[position] = max(deepest, 1 + max(others, default=0))

    def chain(self, position: int, ends: Collection[int] = ()) -> Iterator[Case]:
        """The subtree of a node as a list in which the first true case wins. The last is always true.

        The list runs on through each node's most deeply nested child, unless that is one of `ends`. So lists within
        lists go no deeper than log2(leaves), however deep the tree.
        """
        last = Case(ALWAYS, position, position not in self.splits)
        while not last.is_final and (last.to == position or last.to not in ends):
            cases = self.splits[last.to]
            last = max(cases, key=lambda case: (self._nesting_of(case), case.to))
            yield from (case for case in cases if case is not last)
        yield last._replace(when=ALWAYS)

    def _nesting_of(self, case: Case) -> int:
        return 0 if case.is_final else self._nesting[case.to]

    def require_whole_rows(self, format: str) -> None:
        if self.shares:
            raise ValueError(
                f"{format} cannot express "
                + named("missing")
                + f"='distribute', which node {self.ids[min(self.shares)]} uses: "
                "fit with another policy for missing values, or export to Python or SAS"
            )

    def require_plain_levels(self, format: str) -> None:
        for described in filter(has_time_levels, self.tree.used_inputs):
            remedy = "fit on the column as text or as an interval, or export to Python or ONNX"
            raise inexpressible(format, described, "the dates or times that are the levels", remedy)


def inexpressible(format: str, described: Input, what: str, remedy: str) -> ValueError:
    return ValueError(f"{format} cannot express {what} of input {quoted(described.name, 200)}: {remedy}")


def as_double(format: str, described: Input, value: float) -> float:
    """A cut or a level for a format that holds every number as a double."""
    if isinstance(value, int) and abs(value) > EXACT_WHOLE:
        remedy = "its numbers are doubles, so fit on the column as floats or as text"
        raise inexpressible(format, described, f"the 64-bit integer {value}", remedy)
    return float(value)


class Namer:
    """Hands out the names of outputs. None equals another, or an input or the target, even if case is ignored."""

    def __init__(self, tree: Model, max_bytes: int | None = None) -> None:
        self.taken = {tree.target.name.casefold(), *(described.name.casefold() for described in tree.inputs)}
        self.max_bytes = max_bytes

    def name(self, given: str | bool | None, default: str) -> list[str]:
        """The name that an option gives, the default if it is True, and none if it is False or None."""
        if not isinstance(given, str):
            return [self.fresh(default)] if given else []
        if not given or given.casefold() in self.taken or self._shortened(given, "") != given:
            limit = f" and have at most {self.max_bytes} bytes" if self.max_bytes else ""
            raise ValueError(
                f"an output cannot be named {quoted(given, 200)}: the name must differ from those of the inputs, "
                f"the target and the other outputs{limit}"
            )
        self.taken.add(given.casefold())
        return [given]

    def names(self, given: Iterable[str] | bool | None, defaults: list[str]) -> list[str]:
        """The names of the probabilities."""
        if given is None or isinstance(given, bool):
            return [name for default in defaults for name in self.name(given, default)]
        if isinstance(given, str) or len(given := list(given)) != len(defaults):
            raise ValueError(f"probabilities must be True, False or a list of {len(defaults)} names, one per class")
        return [name for own in given for name in self.name(own, "")]

    def fresh(self, wanted: str) -> str:
        name, number = self._shortened(wanted, ""), 1
        while name.casefold() in self.taken:
            number += 1
            name = self._shortened(wanted, f"_{number}")
        self.taken.add(name.casefold())
        return name

    def _shortened(self, name: str, suffix: str) -> str:
        return name.encode()[: self.max_bytes and self.max_bytes - len(suffix)].decode(errors="ignore") + suffix


def probability_names(tree: Model) -> list[str]:
    """The outputs that hold `nodes.values`. An interval target needs one only if its prediction is an action."""
    if tree.target.classes or tree.actions is None:
        return [f"probability_{label}" for label in tree.target.classes]
    return ["estimate"]


def prediction_labels(tree: Model, format: str) -> tuple[object, ...]:
    """Every class, decision or action that a tree can predict, for a format whose columns have one type."""
    labels = tree.prediction_labels
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(
            f"{format} cannot hold both text and numbers in one column: relabel {quoted(labels, 200)} as text"
        )
    return labels
