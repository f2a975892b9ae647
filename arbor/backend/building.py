"""An ordinary tree from the caller's own rules and leaf values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.quoting import quoted
from ..base.schema import Floats, Target
from ..growth.training import check_size
from ..model.nodes import CLASSES, SSE, WEIGHT, Nodes
from ..model.packing import NodeRecord, pack_nodes
from ..model.rule import Rule
from ..model.summaries import summarise
from ..table.columns import training_table
from ..table.target import check_weights, encode_one_output
from ..tree import Tree
from .flat import floats_of, with_leaf_values
from .table import CodedTable


@dataclass(frozen=True, slots=True)
class Fork:
    """A rule, and for each of its branches either another Fork or the value of a leaf."""

    rule: Rule
    children: Any

    def __post_init__(self) -> None:
        if not isinstance(self.rule, Rule):
            raise TypeError(f"a Fork needs an arbor.Rule, such as Rule('age', cuts=[40]), not {quoted(self.rule, 60)}")
        if isinstance(self.children, str | Mapping | set) or not isinstance(self.children, Iterable):
            raise TypeError(f"children must be a list with an entry for each branch, not {quoted(self.children, 60)}")
        object.__setattr__(self, "children", children := tuple(self.children))
        if len(children) != self.rule.n_branches:
            raise self.rule.error(f"it has {self.rule.n_branches} branches, and its Fork {len(children)} children")


def build_tree(X: Any, root: Any, *, sample_weight: Any = None, classes: Any = None, name: str = "value") -> Tree:
    """The tree of a Fork, or of a lone value. A value is a number or, given `classes`, a probability for each.

    X is a CodedTable, or anything that the estimators take. It gives the columns and their levels, and its rows give
    each node its size. `name` is that of the prediction.
    """
    table = X._table if isinstance(X, CodedTable) else training_table(X)
    weights = check_weights(sample_weight, table.n_rows)
    if not isinstance(name, str):
        raise TypeError(f"name must be text, not {quoted(name, 60)}")
    target, order = (Target(name, "interval"), [0]) if classes is None else _class_target(name, classes)
    nodes = pack_nodes(table.inputs, _records(root, target, np.argsort(order)))
    tree = Tree(table.inputs, target, nodes, "gini" if target.classes else "squared_error")
    sizes = summarise(tree.positions(table), tree.n_nodes, np.zeros(table.n_rows), weights, 0)[:, :CLASSES]
    return with_figures(tree, sizes, nodes.values if target.classes else nodes.values[:, 0])


def with_figures(tree: Tree, sizes: Floats, values: Floats) -> Tree:
    """A tree whose figures are those of rows that have their leaf's value as their target.

    `sizes` has the number and the weight of the rows that stop at each node. `values` is as in with_leaf_values.
    """
    sizes = _with_descendants(tree.nodes, sizes)
    nodes = with_leaf_values(tree.replace(nodes=replace(tree.nodes, summaries=sizes)), values).nodes
    check_size("the leaves", np.abs(nodes.values).max())
    if tree.target.classes:
        figures = nodes.values * sizes[:, [WEIGHT]]
    else:
        means, parents = nodes.values[:, 0], nodes.links["parent"][1:]
        between = np.bincount(parents, sizes[1:, WEIGHT] * (means[1:] - means[parents]) ** 2, tree.n_nodes)
        figures = np.column_stack([means, _with_descendants(nodes, between)])
    return tree.replace(nodes=replace(nodes, summaries=np.hstack([sizes, figures])))


def _with_descendants(nodes: Nodes, own: NDArray[Any]) -> Floats:
    totals, depths = own.astype(float), nodes.links["depth"]
    for level in reversed(np.split(np.arange(len(depths)), np.flatnonzero(np.diff(depths)) + 1)[1:]):
        np.add.at(totals, nodes.links["parent"][level], totals[level])
    return totals


def _class_target(name: str, classes: Any) -> tuple[Target, Any]:
    """The target, and the position among its classes of each of the given ones."""
    target, order = encode_one_output(classes, "nominal", None, "build_tree")
    if not 2 <= len(order) == len(target.classes):
        raise ValueError(f"classes must list two or more labels, each once, not {quoted(classes, 60)}")
    return replace(target, name=name), order


def _records(root: Any, target: Target, columns: Any) -> list[NodeRecord]:
    """Breadth first. Their summaries, and the values of all but the leaves, are still to come."""
    summary, queue, records = np.ones(max(SSE + 1, CLASSES + len(target.classes))).tolist(), [(root, "the root")], []
    for id, (node, place) in enumerate(queue):
        if isinstance(node, Fork):
            children = range(len(queue), len(queue) + len(node.children))
            queue += [(child, f"branch {b} of a rule on {node.rule.input!r}") for b, child in enumerate(node.children)]
            records.append(NodeRecord(id, summary, [0] * len(columns), node.rule, children))
        else:
            records.append(NodeRecord(id, summary, _leaf_value(node, place, len(target.classes))[columns].tolist()))
    return records


def _leaf_value(given: Any, place: str, n_classes: int) -> Floats:
    wanted = f"a list of {n_classes} probabilities" if n_classes else "a finite number"
    error = ValueError(f"{place} must be a Fork or {wanted}, not {quoted(given, 60)}")
    try:
        value = floats_of(given, place)
    except ValueError:
        raise error from None
    if value.size != max(n_classes, 1) or not np.isfinite(value).all():
        raise error
    return value.ravel()
