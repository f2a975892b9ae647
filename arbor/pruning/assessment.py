"""A fitted tree on a set of rows with a known target: per node, overall, by class, by rank and by subtree."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.checks import Check, check_option, whole
from ..base.criteria import names_where
from ..base.figures import Figures, Headed, cell_text, distinct_names, ratio
from ..base.outputs import refuse_several, split_rows, split_summaries
from ..base.schema import Floats, Label
from ..base.text import label_text, printable
from ..measures import REWEIGHTED, Measure, resolve_measure, suitable_measures
from ..model.model import Model
from ..model.nodes import CLASSES, DEVIANCE, FOURTHS, MEAN, ROWS, SSE, WEIGHT
from ..model.summaries import summarise
from .actuarial import actual_and_expected
from .confusion import Confusion, labelled
from .cutoffs import Cutoffs, cutoff_table, stakes_for
from .held_out import HeldOut
from .importance import importance_table
from .intervals import interval_columns
from .kinds import kind_of
from .outputs import MeanScorer, scorer_for
from .scorer import Scorer
from .sequence import sequence_of

_PRIORS = Check(lambda value: isinstance(value, bool | np.bool_), "True, for the priors of the fit, or False")
_ASCENDING = Check(lambda value: value is None or isinstance(value, bool | np.bool_), "True, False or None")


class Assessment:
    """`summarise` gives HeldOut.summaries of the rows, for the tree or for `tree.full`.

    `scored` is the predictions and the summaries of groups of the rows, if those groups are not simply the leaves.
    `stops` then has the position of the node at which each group stops.
    `effective` has ids of nodes and their HeldOut.effective_rows, if the rows' weights are uneven.
    The figures are those of the rows as observed, unless `priors` is set.
    """

    def __init__(
        self,
        tree: Model,
        summarise: Callable[[Model], Floats],
        scored: tuple[Floats, Floats] | None = None,
        priors: bool = False,
        stops: NDArray[np.int32] | None = None,
        effective: tuple[NDArray[np.int64], Floats] | None = None,
    ) -> None:
        self.tree, self._summarise, self._stops, self._effective = tree, summarise, stops, effective
        #: Whether measures, gains and importance count each class by the share that the fit's weighting gave it.
        self.priors = reweights(tree, priors)
        #: A summary of the rows in each node of `tree.nodes`.
        self.summaries = summarise(tree)
        is_leaf = tree.nodes.is_leaf
        self._scored = scored or (tree.nodes.values[is_leaf], self.summaries[is_leaf])

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {cell_text(score)}" for name, score in self.overview.items())
        size = "" if kind_of(self.tree).is_actuarial else f" on {self.summaries[0, ROWS]:,.0f} rows"
        return f"<Assessment{size}{self.terms()}: {figures}>"

    @property
    def overview(self) -> dict[str, float]:
        """The figures to print: `measures`, or for rates and amounts the totals and the measures that suit them."""
        if not kind_of(self.tree).is_actuarial:
            return self.measures
        return self.totals | {name: self.measures[name] for name in ("deviance", "deviance_explained", "gini")}

    def terms(self) -> str:
        """What the figures depend on, to follow a heading."""
        event = self.tree.event
        return ("" if event is None else f", event {label_text(event)}") + f", {REWEIGHTED}" * self.priors

    def with_priors(self, priors: bool = True) -> "Assessment":
        """The same rows, counted by the fit's priors or class weights or, for False, as they were observed."""
        return Assessment(self.tree, self._summarise, self._scored, priors, self._stops, self._effective)

    def effective_rows(self, tree: Model) -> Floats | None:
        """The sample size of each node of a subtree of `tree.full`, for intervals. None stands for its rows."""
        if self._effective is None:
            return None
        ids, sizes = self._effective
        return sizes[np.isin(ids, tree.nodes.ids)]

    @property
    def measure(self) -> Measure:
        """The tree's own measure, with the event and the weighting of this assessment."""
        return sequence_of(self.tree).measure._replace(event=self.tree.event, priors=self.priors)

    def score(self, measure: Measure | str = "auto") -> float:
        """A measure's `event` and `priors` are this assessment's, unless it has its own."""
        return self._scorer(measure).score(*self._scored)

    @cached_property
    def measures(self) -> dict[str, float]:
        """Every measure that suits the target, for the tree's event and the proportion of its measure."""
        return self.measures_for(None)

    def measures_for(self, event: Label | None) -> dict[str, float]:
        tree, own = self.tree, self.measure
        names = suitable_measures(tree.target, tree.criterion, tree.decisions is not None)
        scores = {name: self.score(own._replace(name=name, event=event)) for name in names}
        if not tree.target.classes:  # lift is then no ratio, but the mean of the rows with the highest predictions
            top_mean = {"top_mean": scores.pop("lift")} if "lift" in scores else {}
            scores |= {"rmse": float(np.sqrt(scores["squared_error"])), "r2": self.r2} | top_mean
            if kind_of(tree).is_actuarial:
                scores |= {"deviance_explained": self.deviance_explained, "gini": self.gini}
                scores["actual_to_expected"] = self.totals["actual_to_expected"]
            return scores
        return scores | ({"auc": self.auc(event)} if len(tree.target.classes) == 2 and "lift" in scores else {})

    @property
    def r2(self) -> float:
        """The share of an interval target's variance in these rows that the tree explains. NaN if there is none."""
        if self.tree.target.classes:
            raise ValueError(f"target {self.tree.target.name!r} has classes, so it has no R²: see auc")
        root = self.summaries[0]
        if isinstance(scorer := self._scorer("squared_error"), MeanScorer):
            squares = np.array(split_summaries(self.tree.target, root))[:, SSE]
            return 1 - float(ratio(scorer.losses_by_output(*self._scored).sum(axis=1), squares).mean())
        return 1 - float(ratio(self.score("squared_error") * root[WEIGHT], root[SSE]))

    @property
    def totals(self) -> dict[str, float]:
        """Of a tree of rates or amounts: such as exposure and claims, then `expected` and `actual_to_expected`."""
        self._require_actuarial("totals")
        return {name: float(column[0]) for name, column in actual_and_expected(self.tree, self.summaries).items()}

    @property
    def deviance_explained(self) -> float:
        """The share of these rows' deviance about their own mean that the tree explains. NaN if there is none."""
        self._require_actuarial("deviance_explained")
        return 1 - float(ratio(self.score("deviance") * self.summaries[0, WEIGHT], self.summaries[0, DEVIANCE]))

    def lorenz(self) -> tuple[Floats, Floats]:
        """The shares of the weight and of the target's total, from 0 to 1, as rows come in by rising prediction."""
        self._require_actuarial("lorenz")
        gains = self.gains(None)
        return 1 - np.append(0, gains["share"])[::-1], 1 - np.append(0, gains["captured"])[::-1]

    @property
    def gini(self) -> float:
        """Twice the area between the diagonal and `lorenz`."""
        weights, totals = self.lorenz()
        return 1 - 2 * float(np.trapezoid(totals, weights))

    def _require_actuarial(self, what: str) -> None:
        if not kind_of(self.tree).is_actuarial:
            suitable = names_where(lambda criterion: criterion.has_deviance)
            raise ValueError(f"{what} needs a tree of criterion {suitable}, not {self.tree.criterion!r}: see measures")

    def roc(self, event: Label | None = None) -> tuple[Floats, Floats]:
        """The shares of the other rows and of the event's rows that each threshold takes in, from 0 to 1."""
        if not self.tree.target.classes:
            raise ValueError(f"target {self.tree.target.name!r} is an interval, so it has no ROC curve: see r2")
        gains = self.gains(None, event)
        others = np.cumsum(gains["weight"] * (1 - gains["response"]))
        return np.append(0, ratio(others, others[-1])), np.append(0, gains["captured"])

    def auc(self, event: Label | None = None) -> float:
        """The area under `roc`. NaN if the rows lack the event, or have nothing else."""
        false_alarms, hits = self.roc(event)
        return float(np.trapezoid(hits, false_alarms))

    @cached_property
    def nodes(self) -> Figures:
        """A row for each node: the figures of these rows, and those of the training rows as `training_...`."""
        tree = self.tree
        refuse_several(tree.target, "a table of the nodes")
        table = Figures(id=tree.nodes.ids, is_leaf=tree.nodes.is_leaf, prediction=tree.node_predictions)
        for prefix, summaries in (("", self.summaries), ("training_", tree.nodes.summaries)):
            weights = summaries[:, WEIGHT]
            table.update({f"{prefix}rows": summaries[:, ROWS], f"{prefix}weight": weights})
            if not tree.target.classes:
                table[f"{prefix}mean"] = np.where(weights > 0, summaries[:, MEAN], np.nan)
            for k, label in enumerate(distinct_names(tree.target.classes), CLASSES):
                table[f"{prefix}count_{label}"] = summaries[:, k]
                table[f"{prefix}rate_{label}"] = ratio(summaries[:, k], weights)
            if not prefix:
                table.update(interval_columns(tree, summaries, self.effective_rows(tree)))
                table.update(actual_and_expected(tree, summaries) if kind_of(tree).is_actuarial else {})
        return table

    @cached_property
    def confusion(self) -> Confusion:
        """The rows' weight by actual class (down) and by predicted class or decision (across)."""
        tree, (values, summaries) = self.tree, self._scored
        refuse_several(tree.target, "the confusion matrix")
        if not tree.target.classes:
            raise ValueError(f"target {tree.target.name!r} is an interval, so it has no confusion matrix: see gains")
        if tree.actions is None:
            predicted = values.argmax(axis=1) if tree.decisions is None else tree.decisions.choose(values)
        else:
            predicted = tree.node_choices[tree.nodes.is_leaf if self._stops is None else self._stops]
        matrix = np.zeros((len(tree.prediction_labels), values.shape[1]))
        np.add.at(matrix, predicted, summaries[:, CLASSES:])
        return labelled(matrix.T, tree.target.classes, tree.prediction_labels)

    def gains(
        self,
        n_bins: int | None = 10,
        event: Label | None = None,
        *,
        profits: Any = None,
        costs: Any = None,
        decision: Label | None = None,
    ) -> Headed:
        """The rows by falling prediction, in bins of equal weight or, for None, in one for each distinct prediction.

        The response is the event's rate or the target's mean. A leaf that spans two bins is shared between them.
        The other arguments are as in `cutoffs`.
        """
        refuse_several(self.tree.target, "a table of gains or a ROC curve")
        check_option("n_bins", n_bins, whole(1, 1_000_000, optional=True))
        scorer = self._scorer(Measure("lift", event))
        weights, responses = scorer.cumulative_gains(*self._scored)
        edges = np.unique(weights) if n_bins is None else np.linspace(0, weights[-1], n_bins + 1)
        reached, overall = np.interp(edges, weights, responses), ratio(responses[-1], weights[-1])
        response, cumulative = ratio(np.diff(reached), np.diff(edges)), ratio(reached[1:], edges[1:])
        gains = Headed(
            share=ratio(edges[1:], weights[-1]),
            weight=np.diff(edges),
            response=response,
            lift=ratio(response, overall),
            cumulative_response=cumulative,
            cumulative_lift=ratio(cumulative, overall),
            captured=ratio(reached[1:], responses[-1]),
        )
        stakes = stakes_for(self.tree, profits, costs, decision)
        if stakes is not None:
            start, added = stakes.earned(scorer, *self._scored)
            earned = np.interp(edges, weights, scorer.accumulated(*self._scored, added))
            gains.update(profit=np.diff(earned), cumulative_profit=start + earned[1:])
        counted = scorer.measure.event
        subject = printable(self.tree.target.name) if counted is None else label_text(counted)
        gains.heading = f"Gains for {subject}, by falling prediction" + f", {REWEIGHTED}" * self.priors
        gains.heading += "" if stakes is None else f", with the profit of {label_text(stakes.decision)}"
        return gains

    def cutoffs(
        self, *, profits: Any = None, costs: Any = None, decision: Label | None = None, ascending: bool | None = None
    ) -> Cutoffs:
        """A row for each distinct prediction, with the volume, the rate and the profit of taking the rows up to it.

        `profits` or `costs` stand in for the tree's own: a matrix as in the fit, or for each class what a taken row
        earns. The rows on which `decision` is expected to earn most come first, or without profits those with the
        highest prediction. `ascending` orders by prediction in any case.
        """
        refuse_several(self.tree.target, "a table of cut-offs")
        check_option("ascending", ascending, _ASCENDING)
        stakes = stakes_for(self.tree, profits, costs, decision)
        return cutoff_table(self.tree, self._scorer("lift"), self._scored, self._stops, stakes, ascending, self.terms())

    @cached_property
    def full_summaries(self) -> Floats:
        """A summary of the rows in each node of `tree.full`, whose inputs they must have."""
        return self.summaries if self.tree.full_nodes is None else self._summarise(self.tree.full)

    @cached_property
    def sequence(self) -> Figures:
        """The table of `tree.sequence`, with the measure on these rows as `assessed`."""
        sequence, nodes = sequence_of(self.tree), self.tree.full.nodes
        scorer = self._scorer(sequence.measure._replace(priors=self.priors))
        assessed = scorer.scores(sequence.path, nodes.links["parent"], nodes.values, self.full_summaries)
        return Figures(sequence.table(), assessed=assessed)

    def importance(self, *, surrogates: bool = True) -> Figures:
        return importance_table(self.tree, self.summaries, surrogates=surrogates, priors=self.priors)

    def _scorer(self, measure: Measure | str) -> Scorer:
        tree = self.tree
        measure = resolve_measure(measure, tree.target, tree.criterion, tree.decisions)
        event = tree.event if measure.event is None else measure.event
        priors = self.priors if measure.priors is None else measure.priors
        return scorer_for(tree, measure._replace(event=event, priors=priors), self.summaries[0])


def reweights(tree: Model, priors: bool) -> bool:
    """Whether priors were asked for, and the tree has any."""
    check_option("priors", priors, _PRIORS)
    return bool(priors) and tree.class_weights is not None


def assess(tree: Model, data: HeldOut) -> Assessment:
    """Overall figures are those of `predict`, so a row that is distributed over several leaves is scored as one."""
    summaries = data.summaries(tree)
    # Read now, since the caller may edit X. Rows that suit only the subtree fail when the whole tree is asked about.
    in_full: Floats | Exception
    try:
        in_full = summaries if tree.full_nodes is None else data.summaries(tree.full)
    except (TypeError, ValueError) as error:
        in_full = error

    def summaries_in(other: Model) -> Floats:
        if other is tree:
            return summaries
        if isinstance(in_full, Exception):
            raise in_full
        return in_full

    largest = tree if isinstance(in_full, Exception) else tree.full
    sizes = data.effective_rows(largest, summaries_in(largest))
    effective = None if sizes is None else (largest.nodes.ids, sizes)
    if not tree.nodes.distributes:
        return Assessment(tree, summaries_in, effective=effective)
    values, by_row = tree.estimates(data.X), []
    for output, y in zip(tree.outputs, split_rows(tree.target, data.y), strict=True):
        own = summarise(np.arange(len(values)), len(values), y, data.weights, len(output.classes))
        by_row.append(own if output.classes else np.pad(own, ((0, 0), (0, FOURTHS + 1 - own.shape[1]))))
    return Assessment(
        tree, summaries_in, (values, np.hstack(by_row)), stops=tree.positions(data.X), effective=effective
    )


def on_training(tree: Model) -> Assessment:
    return recorded(tree, tree.full.nodes.summaries)


def on_validation(tree: Model) -> Assessment | None:
    summaries = sequence_of(tree).pruning.validation
    return None if summaries is None else recorded(tree, summaries)


def recorded(tree: Model, summaries: Floats) -> Assessment:
    """The assessment of rows that have these summaries in the nodes of `tree.full`."""
    ids = tree.full.nodes.ids
    return Assessment(tree, lambda subtree: summaries[np.isin(ids, subtree.nodes.ids)])
