"""Decisions that were assigned to nodes by hand."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.quoting import quoted
from ..base.schema import Label
from .nodes import Nodes

#: In place of a position among the labels: the node has no single action.
NO_ACTION = -1


@dataclass(frozen=True, slots=True)
class Actions:
    """An action holds for its node, and for those below that have none of their own."""

    #: By node id, in the order given.
    given: Mapping[int, Label]
    #: Whether it is for a picture, in which a leaf may stand for several. `given` then has each node with an action.
    is_folded: bool = False

    def __post_init__(self) -> None:
        given = {_plain(id): _plain(action) for id, action in self.given.items()}
        for id, action in given.items():
            if type(id) is not int:
                raise TypeError(f"actions go by node id, which is a whole number: got {quoted(id, 60)}")
            if not (action.strip() if isinstance(action, str) else _is_number(action)):
                raise ValueError(f"the action of node {id} must be a name or a finite number: got {quoted(action, 60)}")
        kinds = set(map(type, given.values()))
        if kinds == {int, float}:
            given = {id: float(action) for id, action in given.items()}
        elif len(kinds) > 1:
            shown = quoted(list(given.values()), 200)
            raise ValueError(f"the actions must be all text, all numbers or all booleans: got {shown}")
        object.__setattr__(self, "given", given)

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(dict.fromkeys(self.given.values()))

    def choose(self, nodes: Nodes) -> NDArray[np.intp]:
        """For each node, the position of its action among the labels.

        A row takes the action of the node where it stops. Any other node has one only if all its rows get the same.
        """
        if self.is_folded:
            return self._spread(nodes)[0]
        if unknown := sorted(self.given.keys() - set(nodes.ids.tolist())):
            raise ValueError(f"there is an action for node {unknown[0]}, which the tree does not have")
        own, inherited, agreed = self._spread(nodes)
        if lacking := np.sort(nodes.ids[nodes.is_leaf & (inherited == NO_ACTION)]).tolist():
            raise ValueError(
                f"these leaves have no action: {_listed(lacking)}. Give each one, or give node 0 the default action"
            )
        distributes = nodes.distributing
        chosen = np.where(distributes & ((own != NO_ACTION) | (agreed == NO_ACTION)), inherited, agreed)
        if lacking := np.sort(nodes.ids[distributes & (chosen == NO_ACTION)]).tolist():
            raise ValueError(
                f"these nodes distribute some rows over leaves with different actions: {_listed(lacking)}. "
                "Give each the action for such rows, or give node 0 the default action"
            )
        return chosen

    def pruned(self, nodes: Nodes, subtree: Nodes) -> "Actions":
        """The actions that give each row the same in a subtree of `nodes`."""
        is_cut = nodes.is_split & np.isin(nodes.ids, subtree.leaf_ids)
        (_, inherited, agreed), labels = self._spread(nodes), self.labels
        if mixed := np.sort(nodes.ids[is_cut & (agreed == NO_ACTION)]).tolist():
            raise ValueError(
                f"pruning would merge leaves with different actions, in these nodes: {_listed(mixed)}. "
                "Remove the actions, prune, and assign them again"
            )
        kept = set(subtree.ids.tolist())
        given = {id: action for id, action in self.given.items() if id in kept}
        differs = is_cut & (agreed != inherited)
        given.update(zip(nodes.ids[differs].tolist(), [labels[k] for k in agreed[differs]], strict=True))
        return Actions(given)

    def _spread(self, nodes: Nodes) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """Each node's own action, the nearest at or above it, and the one that all its rows get."""
        places = {label: k for k, label in enumerate(self.labels)}
        own = [places[self.given[id]] if id in self.given else NO_ACTION for id in nodes.ids.tolist()]
        links, inherited = nodes.links[["parent", "first_child", "n_children"]].tolist(), own.copy()
        for position, (parent, _, _) in enumerate(links):
            if position and own[position] == NO_ACTION:
                inherited[position] = inherited[parent]
        agreed, distributes = inherited.copy(), nodes.distributing.tolist()
        for position in np.flatnonzero(nodes.is_split)[::-1].tolist():
            _, first, n_children = links[position]
            found = set(agreed[first : first + n_children])
            if distributes[position] and own[position] != NO_ACTION:
                found.add(own[position])
            agreed[position] = found.pop() if len(found) == 1 else NO_ACTION
        return np.array(own, np.intp), np.array(inherited, np.intp), np.array(agreed, np.intp)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    return abs(value) < 2**63 if type(value) in (int, bool) else type(value) is float and math.isfinite(value)


def _listed(ids: list[int]) -> str:
    return quoted(ids, 400).strip("[]")
