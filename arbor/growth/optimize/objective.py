"""The loss that the search minimises."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._engine.search.flattening import Grown
from ...base.arithmetic import dot
from ...base.criteria import CRITERIA
from ...base.schema import Floats
from ...model.nodes import CLASSES, WEIGHT
from ...pruning.scorer import Scorer
from ...pruning.subtree_paths import risks
from ...tree import Tree
from ..outputs import from_kernels
from ..recipe import Recipe


def counts_errors(recipe: Recipe, root: Tree) -> bool:
    """Whether the loss is the weight outside each leaf's heaviest class, which the engine can search for directly."""
    measure = recipe.aim.measure
    is_plain = root.decisions is None and root.priors_in_search and root.target.kind == "nominal"
    is_plain = is_plain and not root.target.outputs
    return measure is not None and measure.name == "misclassification" and measure.priors is not False and is_plain


def objective(recipe: Recipe, root: Tree) -> Callable[[Grown], Floats]:
    """What each node of a tree would lose as a leaf: a sum over its rows, so that trees on other rows add up."""
    if recipe.aim.measure is None:
        return lambda grown: impurities(root, grown.summaries)
    if counts_errors(recipe, root):
        class_weights = np.array(root.class_weights or 1.0)

        def errors(grown: Grown) -> Floats:
            weights = grown.summaries[:, CLASSES:] * class_weights
            return weights.sum(axis=1) - weights.max(axis=1)

        return errors
    scorer = Scorer(root, recipe.aim.measure, root.nodes.summaries[0])

    def measured(grown: Grown) -> Floats:
        nodes = recipe.tree_of(grown).nodes
        return scorer.losses(nodes.values, nodes.summaries)

    return measured


def impurities(root: Tree, summaries: Floats) -> Floats:
    """Each node's impurity times its weight. The first node holds the rows of all."""
    own = np.hstack(from_kernels(root.target, summaries)) if root.target.outputs else summaries
    return risks(root.replace(nodes=replace(root.nodes, summaries=own))) * _weight(root, own[0])


def gain_of(root: Tree, summaries: Floats) -> float:
    """A rule's gain, from the summaries of its node and then of its branches."""
    node, *branches = impurities(root, summaries)
    factor = 2 if CRITERIA[root.criterion].has_deviance else 1  # pruning counts half the deviance, as scikit-learn does
    return factor * max(node - sum(branches), 0) / _weight(root, from_kernels(root.target, summaries[:1])[0][0])


def _weight(root: Tree, summary: Floats) -> float:
    is_reweighted = root.class_weights and root.priors_in_search
    return float(dot(summary[CLASSES:], np.array(root.class_weights)) if is_reweighted else summary[WEIGHT])
