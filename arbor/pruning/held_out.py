"""Rows with a known target that a tree is assessed on, and their summaries in its nodes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.core.impurities import degree_of
from .._engine.walk.held_out import merge_into
from ..base.criteria import CRITERIA, impurity_for
from ..base.figures import ratio
from ..base.outputs import split_rows
from ..base.schema import Floats, Input, Table, Target
from ..model.model import Model
from ..model.nodes import DEVIANCE, ROWS, WEIGHT
from ..table.columns import scoring_table
from ..table.target import check_exposure, check_same_length, encode_known_target, rates_and_weights
from .moments import exponent_for, scaled, size_of, unscaled
from .pinball import node_losses


class HeldOut(NamedTuple):
    X: Any  # anything that Tree.predict takes
    y: NDArray[Any]  # class codes, values or rates
    weights: Floats | None = None

    def summaries(self, tree: Model, rows: Any = None) -> Floats:
        """For each node, a summary as in Nodes.summaries. Those of an interval target have two more moments."""
        columns = zip(tree.outputs, split_rows(tree.target, self.y), strict=True)
        return np.hstack([self._of_output(tree, output, y, rows) for output, y in columns])

    def effective_rows(self, tree: Model, summaries: Floats) -> Floats | None:
        """Kish's, for the nodes that have these summaries. None if weights are all alike, or part of a deviance."""
        if self.weights is None or CRITERIA[tree.criterion].has_deviance or np.all(self.weights == self.weights[:1]):
            return None
        unit = self.weights.max()
        squares = self._replace(weights=(self.weights / unit) ** 2).summaries(tree)[:, WEIGHT]
        return kish_rows(summaries, squares, unit)

    def _of_output(self, tree: Model, output: Target, y: NDArray[Any], rows: Any) -> Floats:
        n_classes, kernel = len(output.classes), impurity_for(tree.criterion, tree.target).kernel
        weights, exponent = self.weights, 0
        if not n_classes and (exponent := exponent_for(max(y.max(initial=0), -y.min(initial=0)))):
            y = y if weights is None else np.where(weights > 0, y, 0)  # a row that does not count sets no scale
            exponent = exponent_for(np.abs(y).max())
            y = np.ldexp(y, -exponent)
        summaries = tree.predictor.summarise(self.X, rows, tree.n_jobs, y, weights, n_classes, kernel, tree.power)
        summaries = summaries if n_classes else unscaled(summaries, exponent, degree_of(kernel, tree.power))
        if CRITERIA[tree.criterion].pinball:
            summaries[:, DEVIANCE] = node_losses(tree, self.X, rows, self.y, self.weights)
        return summaries


def kish_rows(summaries: Floats, squares: Floats, unit: float = 1.0) -> Floats:
    """The effective rows of each node, from the sums of the squares of its weights in some unit."""
    sizes = ratio((summaries[:, WEIGHT] / unit) ** 2, squares)
    return np.fmin(sizes, summaries[:, ROWS])  # rounding must not make more of one row


def held_out(
    X: Any, y: Any, sample_weight: Any, exposure: Any, target: Target, criterion: str, inputs: tuple[Input, ...] = ()
) -> HeldOut:
    """Check and encode the caller's data. Given `inputs`, X must have them all, and is converted once."""
    check_exposure(target, exposure)
    if inputs and not isinstance(X, Table):
        X = scoring_table(X, inputs)
    y = encode_known_target(y, target)
    if isinstance(X, Table):
        check_same_length(X.n_rows, y)
    return HeldOut(X, *rates_and_weights(y, criterion, sample_weight, exposure))


def merged(tree: Model, parts: Iterable[Floats]) -> Floats:
    """The summaries of several sets of rows as those of one."""
    parts = [np.require(part, requirements="A") for part in parts]  # one from a worker may lie at any address
    n_classes, exponent = len(tree.target.classes), 0
    kernel = impurity_for(tree.criterion, tree.target).kernel
    if not n_classes:
        exponent = exponent_for(max(size_of(part[0]) for part in parts))
        parts = [scaled(part, exponent, degree_of(kernel, tree.power)) for part in parts]
    total = np.array(parts[0])
    for part in parts[1:]:
        merge_into(total, part, n_classes, kernel, tree.power)
    if CRITERIA[tree.criterion].pinball:  # losses about the same predictions simply add up
        total[:, DEVIANCE] = sum(part[:, DEVIANCE] for part in parts)
    return total if n_classes else unscaled(total, exponent, degree_of(kernel, tree.power))
