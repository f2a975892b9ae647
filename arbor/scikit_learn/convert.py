"""A tree as a fitted estimator of scikit-learn, which rounds inputs to float32 and sends a value on a cut left."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..base.criteria import CRITERIA, impurity_for
from ..base.schema import Floats, Input
from ..model.model import Model
from ..model.nodes import CLASSES, ROWS, WEIGHT, Nodes
from ..model.prediction import reordered
from ..pruning.subtree_paths import risks
from ..table.columns import has_default_names
from .internals import set_tree


class Cuts(NamedTuple):
    """The split nodes, in the order of their positions."""

    #: A value up to this one goes left.
    thresholds: Floats
    #: The branch that is the left one.
    left: NDArray[np.int32]
    missing_go_left: NDArray[np.bool_]


def to_sklearn(tree: Model) -> Any:
    _refuse_inexpressible(tree)
    outputs, name = tree.outputs, impurity_for(tree.criterion, tree.target).name
    if outputs[0].classes:  # a test has no impurity of its own
        estimator = DecisionTreeClassifier(criterion="gini" if CRITERIA[tree.criterion].is_test else name)
    else:
        estimator = DecisionTreeRegressor(criterion=name)
    estimator.n_features_in_ = estimator.max_features_ = len(tree.inputs)
    if not has_default_names(tree.inputs):
        estimator.feature_names_in_ = np.array([described.name for described in tree.inputs], object)
    cuts = cuts_of(tree.nodes)
    cuts = cuts._replace(thresholds=_thresholds_below(tree, cuts.thresholds))
    fill(estimator, tree, cuts, depth_first(tree.nodes, cuts))
    return estimator


def cuts_of(nodes: Nodes) -> Cuts:
    """With arbor's own cuts as thresholds. A rule that only sets missing values apart has an infinite one."""
    rules, entries = nodes.primary_rules, nodes.entries
    first = rules["first_entry"]
    last, left = first + rules["n_entries"] - 1, entries["branch"][first]
    return Cuts(np.where(entries["branch"][last] != left, entries["cut"][last], np.inf), left, rules["missing"] == left)


def depth_first(nodes: Nodes, cuts: Cuts) -> NDArray[np.intp]:
    """The number that scikit-learn gives each node: a parent, all that is on its left, then all on its right."""
    splits, left, right = _children(nodes, cuts)
    depths = nodes.links["depth"]
    edges = depths[splits].searchsorted(np.arange(depths[-1] + 1)).tolist()
    levels = [(splits[start:stop], left[start:stop], right[start:stop]) for start, stop in pairwise(edges)]
    sizes, numbers = np.ones(len(depths), np.intp), np.zeros(len(depths), np.intp)
    for parents, lefts, rights in reversed(levels):
        sizes[parents] = 1 + sizes[lefts] + sizes[rights]
    for parents, lefts, rights in levels:
        numbers[lefts] = following = numbers[parents] + 1
        numbers[rights] = following + sizes[lefts]
    return numbers


def fill(estimator: Any, tree: Model, cuts: Cuts, numbers: NDArray[np.intp], label_type: Any = None) -> None:
    """Set `tree_` and the attributes that describe the target."""
    nodes, outputs = tree.nodes, tree.outputs
    positions = np.empty_like(numbers)
    positions[numbers] = np.arange(len(numbers))
    widths = [len(output.classes) or 1 for output in outputs]
    values, classes, start = np.zeros((len(numbers), len(widths), max(widths))), [], 0
    for k, (output, width) in enumerate(zip(outputs, widths, strict=True)):
        own = nodes.values[positions, start : start + width]
        order = sorted(range(len(output.classes)), key=output.classes.__getitem__)
        values[:, k, :width] = own if order == sorted(order) else reordered(own, order)
        classes.append(np.array(sorted(output.classes), label_type))
        start += width
    estimator.n_outputs_ = len(outputs)
    if outputs[0].classes:
        counts = np.array(widths, np.intp)
        estimator.classes_, estimator.n_classes_ = (classes, counts) if len(outputs) > 1 else (classes[0], counts[0])

    weights = nodes.summaries[:, WEIGHT]
    if tree.class_weights and tree.priors_in_search:
        weights = (nodes.summaries[:, CLASSES:] * tree.class_weights).sum(axis=1)
    impurities = np.divide(risks(tree), weights / weights[0], out=np.zeros(len(weights)), where=weights > 0)
    of_nodes = {
        "impurity": impurities[positions],
        "n_node_samples": nodes.summaries[positions, ROWS],
        "weighted_n_node_samples": weights[positions],
    }
    splits, left, right = _children(nodes, cuts)
    of_splits = {
        "left_child": numbers[left],
        "right_child": numbers[right],
        "feature": nodes.primary_rules["input"],
        "threshold": cuts.thresholds,
        "missing_go_to_left": cuts.missing_go_left,
    }
    set_tree(estimator, of_nodes, numbers[splits], of_splits, values, widths, tree.depth)


def _children(nodes: Nodes, cuts: Cuts) -> tuple[NDArray[np.intp], ...]:
    """The positions of the split nodes, and of their left and right children."""
    splits = nodes.is_split.nonzero()[0]
    first = nodes.links["first_child"][splits].astype(np.intp)
    return splits, first + cuts.left, first + 1 - cuts.left


def _thresholds_below(tree: Model, cuts: Floats) -> Floats:
    """Thresholds that send every float32 where these cuts do."""
    inputs = [tree.inputs[j] for j in tree.nodes.primary_rules["input"].tolist()]
    thresholds = np.where(cuts < np.inf, np.nextafter(cuts, -np.inf), cuts)
    for i, (described, cut) in enumerate(zip(inputs, cuts.tolist(), strict=True)):
        if cut == np.inf:
            continue
        if described.kind != "interval":  # False and True
            thresholds[i] = 0.5
        elif abs(cut) > float(np.finfo(np.float32).max) or (
            described.value_type == "integer"
            and not float(np.float32(np.ceil(cut) - 1)) < cut <= float(np.float32(np.ceil(cut)))
        ):
            raise _refusal(f"the cut of {described.name!r} at {cut}, which float32 cannot hold", "rescale the column")
    return thresholds


def _refuse_inexpressible(tree: Model) -> None:
    nodes = tree.nodes
    if tree.actions is not None:
        raise _refusal("assigned actions", "convert tree.assign(None)")
    if tree.decisions is not None:
        raise _refusal("decisions by costs or profits", "convert tree.replace(decisions=None, pruning=None)")
    if nodes.links["n_children"].max() > 2:
        raise _refusal("a split into more than two branches", "fit with max_branches=2")
    if nodes.links["n_surrogates"][nodes.is_split].any():
        raise _refusal("surrogate rules", "fit with max_surrogates=0")
    if nodes.distributes:
        raise _refusal("missing='distribute'", "fit with another policy")
    for described in tree.used_inputs:
        if what := _beyond_numbers(described):
            raise _refusal(f"a split on {described.name!r}, which has {what}", "encode the column as plain numbers")
    if (nodes.primary_rules["n_entries"] > 2).any():
        raise _refusal("a split with several cuts", "give each split one cut")


def _beyond_numbers(described: Input) -> str | None:
    if described.special:
        return "special codes"
    if described.unit is not None:
        return "dates or durations"
    is_flag = described.value_type == "boolean" and described.levels == (False, True)
    return None if described.kind == "interval" or is_flag else f"{described.kind} levels"


def _refusal(what: str, remedy: str) -> ValueError:
    return ValueError(f"scikit-learn's trees cannot express {what}: {remedy}")
