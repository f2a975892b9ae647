"""Measures of how well nodes suit a set of rows, worked out from the rows' summaries."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._engine.core.impurities import degree_of
from .._engine.walk.subtrees import top_responses
from ..base.arithmetic import dot, interpolate, log
from ..base.criteria import impurity_for
from ..base.figures import ratio
from ..base.schema import Floats
from ..measures import LIFTS, PINBALLS, Measure
from ..model.model import Model
from ..model.nodes import CLASSES, CUBES, DEVIANCE, FOURTHS, MEAN, ROWS, SSE, WEIGHT, leaves_under, reweighted
from .moments import exponent_for, scaled, size_of

# The least probability or relative rate that a logarithm is taken of, so that one surprise does not cost infinitely.
LEAST_ESTIMATE = float(np.finfo(float).eps)


class Subtrees(Protocol):
    """Subtrees of one tree, the smallest first."""

    leaves: NDArray[np.int64]
    #: If each subtree contains the one before, the first place at which each node is split.
    first_split: Any

    def totals(self, figures: Floats) -> Floats:
        """For each subtree, the sum over its leaves of a figure that every node has."""

    def splits(self, place: int) -> NDArray[np.bool_]:
        """Which nodes one subtree splits."""


class Scorer:
    """A measure on one set of rows, whose summary is `total`.

    The methods take the `values` of some nodes and the `summaries` of those rows in the same nodes.
    """

    def __init__(self, tree: Model, measure: Measure, total: Floats) -> None:
        self.measure, self.decisions, self.classes = measure, tree.decisions, tree.target.classes
        self.criterion, self.target = tree.criterion, tree.target  # a record holds functions, which do not pickle
        self.power = tree.power
        self.least_rate = LEAST_ESTIMATE * abs(tree.nodes.summaries[0, MEAN])
        self.event = tree.target.event_position if measure.event is None else self.classes.index(measure.event)
        self.class_weights = np.ones(len(self.classes))
        #: What takes priors out of the probabilities again. Those are then judged as estimates for the training mix.
        self.correction = None
        if measure.priors is None and not tree.priors_in_search and measure.name in ("brier", "log_loss"):
            self.correction = 1 / np.array(tree.class_weights)
        if measure.priors is not False and tree.class_weights is not None:
            # Each class gets the share that it had in training, whatever its share of these rows.
            shares = tree.nodes.summaries[0, CLASSES:] * (tree.class_weights if self.correction is None else 1)
            self.class_weights = np.nan_to_num(ratio(shares / shares.sum() * total[WEIGHT], total[CLASSES:]))
        #: Squared losses are those of the target in units of 2**exponent.
        self.exponent = 0 if self.classes else exponent_for(max(size_of(tree.nodes.summaries[0]), size_of(total)))
        self.n_rows, self.weight = float(total[ROWS]), float(self.weights(total))

    def weights(self, summaries: Floats) -> Floats:
        return dot(summaries[..., CLASSES:], self.class_weights) if self.classes else summaries[..., WEIGHT]

    def responses(self, summaries: Floats) -> Floats:
        """The weight of the event's rows, or the target's total."""
        if not self.classes:
            return summaries[:, WEIGHT] * summaries[:, MEAN]
        return summaries[:, CLASSES:][:, self.event] * self.class_weights[self.event]

    def losses(self, values: Floats, summaries: Floats) -> Floats:
        """Each node's total loss as a leaf. Profit counts as a negative loss, and lift goes by squared error."""
        if self.classes:
            return dot(summaries[:, CLASSES:] * self._class_losses(values), self.class_weights)
        if self.measure.name in PINBALLS:  # summed about these very values, which are never shrunk
            return summaries[:, DEVIANCE].copy()
        mean, estimate = summaries[:, MEAN], values[:, 0]
        if self.measure.name != "deviance":
            return summaries[:, SSE] + summaries[:, WEIGHT] * (mean - estimate) ** 2
        half_deviance = impurity_for(self.criterion, self.target).half_deviance
        assert half_deviance is not None
        between = half_deviance(mean, np.maximum(estimate, self.least_rate), self.power)
        return summaries[:, DEVIANCE] + 2 * summaries[:, WEIGHT] * between

    def squared_losses(self, values: Floats, summaries: Floats) -> Floats | None:
        """Each node's total of its rows' squared losses, or None if the summaries cannot tell."""
        if self.measure.name in ("deviance", *PINBALLS, *LIFTS):
            return None
        if self.classes:
            return dot(summaries[:, CLASSES:] * self._class_losses(values) ** 2, self.class_weights)
        degree = degree_of(impurity_for(self.criterion, self.target).kernel, self.power)
        summaries = scaled(summaries, self.exponent, degree)
        bias = summaries[:, MEAN] - np.ldexp(values[:, 0], -self.exponent)
        inner = 4 * summaries[:, CUBES] + bias * (6 * summaries[:, SSE] + bias**2 * summaries[:, WEIGHT])
        return summaries[:, FOURTHS] + bias * inner

    def standard_error(self, means: Floats, mean_squares: Floats, n_rows: float) -> Floats:
        """That of mean losses, given the means of `squared_losses`."""
        return np.ldexp(standard_error(np.ldexp(means, -2 * self.exponent), mean_squares, n_rows), 2 * self.exponent)

    def score(self, values: Floats, summaries: Floats) -> float:
        """The measure, if these nodes are the leaves."""
        if self.measure.name not in LIFTS:
            return float(self.signed(ratio(self.losses(values, summaries).sum(), self.weight)))
        weights, responses = self.cumulative_gains(values, summaries)
        top = interpolate(self.measure.proportion * weights[-1], weights, responses)
        return float(self._lift(top, weights[-1], responses[-1]))

    def scores(self, subtrees: Subtrees, parents: NDArray[np.int32], values: Floats, summaries: Floats) -> Floats:
        """The measure for each subtree of a tree whose nodes have these parents."""
        if self.measure.name not in LIFTS:
            return self.signed(ratio(subtrees.totals(self.losses(values, summaries)), self.weight))
        if subtrees.first_split is not None:
            return self._nested_lifts(subtrees, parents, values, summaries)
        scores = np.empty(len(subtrees.leaves))
        for place in range(len(scores)):
            leaves = leaves_under(subtrees.splits(place), parents)
            scores[place] = self.score(values[leaves], summaries[leaves])
        return scores

    def signed(self, figures: Any) -> Any:
        """From losses to the measure, or back."""
        return 0.0 - figures if self.measure.higher_is_better else figures

    def cumulative_gains(self, values: Floats, summaries: Floats) -> tuple[Floats, Floats]:
        """Running totals of weight and of response (events, target or profit), from 0, by falling prediction."""
        ranks, weights, responses = self._ranked(values, summaries)
        return np.bincount(ranks, weights).cumsum(), np.bincount(ranks, responses).cumsum()

    def accumulated(self, values: Floats, summaries: Floats, figures: Floats) -> Floats:
        """Running totals of a figure that each node has, at the points of `cumulative_gains`."""
        return np.bincount(self._ranked(values, summaries)[0], figures).cumsum()

    def _lift(self, top: Any, weight: float, response: float) -> Any:
        # A mean or a profit may be zero or negative, so only an event's rate is divided by the overall one.
        return ratio(
            top / self.measure.proportion, response if self.classes and self.measure.name == "lift" else weight
        )

    def _nested_lifts(
        self, subtrees: Subtrees, parents: NDArray[np.int32], values: Floats, summaries: Floats
    ) -> Floats:
        """In one pass: a node joins the leaves when its parent is split, and goes when it is split itself."""
        ranks, weights, responses = self._ranked(values, summaries)
        joins, goes = np.where(parents < 0, 0, subtrees.first_split[parents]), subtrees.first_split
        places = np.concatenate([joins, goes])
        order = places.argsort(kind="stable")
        nodes, signs = order % len(ranks), np.where(order < len(ranks), 1, -1)
        ends = places[order].searchsorted(np.arange(len(subtrees.leaves)), "right")
        room = self.measure.proportion * weights[0]
        tops = top_responses(ends, ranks[nodes], signs * weights[nodes], signs * responses[nodes], room)
        # Only profit changes in total from one subtree to the next, and it is not divided by its total.
        return self._lift(tops, weights[0], responses[0])

    def _ranked(self, values: Floats, summaries: Floats) -> tuple[NDArray[np.int64], Floats, Floats]:
        """Each node's rank from 1 by falling prediction, shared on a tie, with its weight and its response."""
        if self.measure.name == "lift_profit":
            profits = self._profits(values)
            expected, responses = dot(values, profits), dot(summaries[:, CLASSES:] * profits, self.class_weights)
        else:
            expected, responses = values[:, self.event if self.classes else 0], self.responses(summaries)
        return np.unique(-expected, return_inverse=True)[1] + 1, self.weights(summaries), responses

    def _class_losses(self, values: Floats) -> Floats:
        """What a row of each class loses in each node."""
        if self.correction is not None:
            values = reweighted(values, self.correction)
        if self.measure.name == "log_loss":
            return -log(np.maximum(values, LEAST_ESTIMATE))
        if self.measure.name == "misclassification":
            return (self._predicted_classes(values)[:, None] != np.arange(len(self.classes))).astype(float)
        if self.measure.name in ("cost", "profit"):
            return -self._profits(values)
        return dot(values, values)[:, None] + (1 - 2 * values)

    def _predicted_classes(self, values: Floats) -> NDArray[np.intp]:
        if self.decisions is None or self.decisions.labels != self.classes:
            return values.argmax(axis=1)
        return self.decisions.choose(values)

    def _profits(self, values: Floats) -> Floats:
        assert self.decisions is not None
        return np.array(self.decisions.profit).T[self.decisions.choose(values)]


def standard_error(means: Floats, mean_squares: Floats, n_rows: float) -> Floats:
    return np.sqrt(np.maximum(mean_squares - means**2, 0) / n_rows)
