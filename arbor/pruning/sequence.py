"""The sequence of subtrees of a fitted tree, their assessments, and selecting among them."""

from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from .._engine.walk.subtrees import best_splits
from ..base.checks import Check, check_option, is_whole
from ..base.figures import Figures, ratio
from ..base.notes import NOT_WORTH_ALPHA
from ..base.schema import Floats
from ..base.text import count_text, label_text
from ..measures import IN_FRACTIONS, LIFTS, REWEIGHTED, selection_measure
from ..model.choice import Pruning
from ..model.model import AnyModel
from ..model.nodes import ROWS
from .outputs import scorer_for
from .parsimony import best_place, parsimonious_place, place_under_a_limit, priced_rows
from .scorer import Scorer
from .subtree_paths import BestOfSize, CostComplexity, risks

SUBTREE = Check(
    lambda value: value in ("best", "largest") if isinstance(value, str) else is_whole(value) and value >= 1,
    "'best', 'largest', or a number of leaves of 1 or more",
)
# A held-out loss of this many times the training loss comes from a few rows on the wrong side of a huge step.
SWAMPED = 20
_JUDGES = {"training": "the training data", "validation": "the validation data", "cross_validation": "cross-validation"}


class SubtreeSequence(Generic[AnyModel]):
    """Subtrees of `tree.full`, the smallest first. A place is a position in that order.

    Everything is worked out on first use. `max_leaves` ends a best-of-size sequence early.
    """

    def __init__(self, tree: AnyModel, max_leaves: int | None = None) -> None:
        self.tree, self.full, self.max_leaves = tree, tree.full, max_leaves
        self.pruning = pruning = tree.pruning or Pruning()
        self.method, self.selection, self.shrinkage = pruning.method, pruning.selection, pruning.shrinkage
        self.measure = selection_measure(pruning.measure, tree.target, tree.criterion, tree.decisions)
        #: The data that says which subtree is best: "training", "validation" or "cross_validation".
        self.chosen_by = "training" if pruning.cross_validation is None else "cross_validation"
        if pruning.validation is not None:
            if len(pruning.validation) != self.full.n_nodes:
                raise ValueError("the validation figures are those of another tree: assess this one again")
            if pruning.prune_on_validation and pruning.cross_validation is None:
                self.chosen_by = "validation"

    def __len__(self) -> int:
        return len(self.leaves)

    def __repr__(self) -> str:
        heading = f"Subtrees by {self.measure.name}{self.terms()}"
        if self.selected == self.best:
            heading += f", chosen by {_JUDGES[self.chosen_by]}"
        else:
            heading += (
                f". The best by {_JUDGES[self.chosen_by]} has {count_text(self.leaves[self.best], 'leaf', 'leaves')}"
            )
        return f"{heading}\n{self.table()!r}"

    def terms(self) -> str:
        """What the figures depend on, to follow the name of their measure."""
        scorer, classes = self.scorer(self.full.nodes.summaries), self.full.target.classes
        subject = f" of {label_text(classes[scorer.event])}" if classes and self.measure.name == "lift" else ""
        notes = [REWEIGHTED] * (not np.allclose(scorer.class_weights, 1))
        if scorer.correction is not None and not np.allclose(scorer.correction, 1):
            notes.append("before priors, at the training mix")
        notes += [IN_FRACTIONS] * self.full.nodes.distributes
        return subject + f" ({', '.join(notes)})" * bool(notes)

    def up_to(self, max_leaves: int) -> "SubtreeSequence[AnyModel]":
        """The start of a best-of-size sequence, which costs only in proportion to `max_leaves`."""
        return SubtreeSequence(self.tree, max_leaves)

    @cached_property
    def path(self) -> Any:
        """A paths.CostComplexity or a paths.BestOfSize."""
        if self.method == "cost_complexity":
            return CostComplexity(self.full, self._locked)
        return BestOfSize(self.full, self._judged_losses, self.max_leaves, self._locked)

    @property
    def leaves(self) -> NDArray[np.int64]:
        return self.path.leaves

    @property
    def alpha(self) -> Floats:
        """The least `ccp_alpha` that gives each subtree; NaN in a best-of-size sequence."""
        return self.path.alphas if self.method == "cost_complexity" else np.full(len(self), np.nan)

    @property
    def cp(self) -> Floats:
        return self.alpha / (risks(self.full)[0] or 1)

    @cached_property
    def training(self) -> Floats:
        return self.scores(self.full.nodes.summaries)

    @cached_property
    def validation(self) -> Floats | None:
        return None if self.pruning.validation is None else self.scores(self.pruning.validation)

    @property
    def cross_validation(self) -> Floats | None:
        return None if self.pruning.cross_validation is None else self._cross_validated("scores")

    @property
    def assessment(self) -> Floats:
        """The measure on the data that chooses."""
        return getattr(self, self.chosen_by)

    @cached_property
    def standard_error(self) -> Floats:
        """That of the cross-validated or the validation figures; NaN if there is none."""
        if self.pruning.cross_validation is not None:
            return self._cross_validated("standard_errors")
        if (summaries := self.pruning.validation) is not None and self.validation is not None:
            scorer = self.scorer(summaries)
            with np.errstate(over="ignore", invalid="ignore"):
                if (squares := scorer.squared_losses(self.full.nodes.values, summaries)) is not None:
                    mean_squares = ratio(self.path.totals(squares), scorer.weight)
                    return scorer.standard_error(self.validation, mean_squares, scorer.n_rows)
        return np.full(len(self), np.nan)

    @cached_property
    def best(self) -> int:
        """The place that the selection rule picks."""
        losses = -self.assessment if self.measure.higher_is_better else self.assessment
        if self.selection != "auto" or self.chosen_by == "training" or self._is_plain_minimum:
            by_error = self.selection == "1se" and self.chosen_by != "training"
            return best_place(losses, self.standard_error if by_error else None)
        n_rows = self.full.nodes.summaries[0, ROWS]
        place = parsimonious_place(losses, self.leaves, priced_rows(self.full, self.measure), self.measure)
        if self.pruning.reached_limit:
            place = place_under_a_limit(place, losses, self.leaves, self.standard_error)
        if self.method != "cost_complexity" or not self.is_swamped(place, losses[place]):
            return place
        # The held-out figures cannot see smaller steps, so go on while the training rows leave no doubt of them.
        risk = self._risks
        is_clear = risk[1:] < risk[:-1] * n_rows ** (-4 * np.diff(self.leaves) / n_rows)
        return place + int(np.append(is_clear[place:], False).argmin())

    def is_swamped(self, place: int, held_out_loss: float) -> bool:
        """Whether a subtree's squared error on held-out rows is out of all proportion to that on its own."""
        return self.measure.name == "squared_error" and bool(held_out_loss > SWAMPED * self._risks[place])

    @cached_property
    def selected(self) -> int | None:
        """The place of the tree itself, or None if it was pruned to a subtree outside the sequence."""
        place = int(self.leaves.searchsorted(self.tree.n_leaves))
        own = self.tree.nodes.ids[self.tree.nodes.is_split]
        return place if place < len(self) and np.array_equal(self.full.nodes.ids[self.splits(place)], own) else None

    def splits(self, place: int) -> NDArray[np.bool_]:
        """Which nodes of `tree.full` the subtree at this place splits."""
        return self.path.splits(range(len(self))[place])

    def at(self, place: int) -> AnyModel:
        return self._subtree(self.splits(place), "the root alone was selected")

    def at_alpha(self, ccp_alpha: float) -> AnyModel:
        path = self.path if self.method == "cost_complexity" else CostComplexity(self.full, self._locked)
        place = int(path.places(ccp_alpha))
        return self._subtree(path.splits(place), NOT_WORTH_ALPHA)

    def at_cp(self, cp: float) -> AnyModel:
        return self.at_alpha(cp * risks(self.full)[0])

    def select(self, subtree: str | int) -> AnyModel:
        check_option("subtree", subtree, SUBTREE)
        if subtree == "largest":
            return self.full
        if not isinstance(subtree, str):
            path = BestOfSize(self.full, self._judged_losses, subtree, self._locked)
            if not len(path.leaves):
                raise ValueError(
                    f"the locked splits alone make more than {subtree} leaves: ask for more, or unlock some"
                )
            return self._subtree(path.splits(len(path.leaves) - 1), f"no split fits in subtree={subtree}")
        if self.measure.name == "lift" and np.isnan(self.assessment).all():
            raise ValueError(f"lift cannot choose a subtree, since {_JUDGES[self.chosen_by]} has no row of the event")
        note = f"by {_JUDGES[self.chosen_by]}, no split improves on the root's {self.measure.name}"
        if self._is_plain_minimum and self.measure.name not in LIFTS:
            losses = (
                self._judged_losses if self._locked is None else np.where(self._locked, np.inf, self._judged_losses)
            )
            return self._subtree(best_splits(self.full.nodes.links, losses), note)  # one pass, without the table
        return self._subtree(self.splits(self.best), note)

    def scorer(self, summaries: Floats) -> Scorer:
        return scorer_for(self.full, self.measure, summaries[0])

    def scores(self, summaries: Floats) -> Floats:
        """The measure for each subtree, on rows that have these summaries in the nodes of `tree.full`."""
        nodes = self.full.nodes
        return self.scorer(summaries).scores(self.path, nodes.links["parent"], nodes.values, summaries)

    def table(self) -> Figures:
        """A row for each subtree. The columns of figures that the tree does not have are left out."""
        table = Figures(leaves=self.leaves)
        if self.method == "cost_complexity":
            table.update(alpha=self.alpha, cp=self.cp)
        table.update({name: scores for name in _JUDGES if (scores := getattr(self, name)) is not None})
        if self.validation is not None or self.cross_validation is not None:
            table["standard_error"] = self.standard_error
        table["selected"] = np.arange(len(self)) == self.selected
        if self.selected != self.best and self.chosen_by != "training":
            table["best"] = np.arange(len(self)) == self.best
        return table

    def cp_table(self) -> Figures:
        """The table in rpart's terms: errors are relative to the root's on the training data."""
        root = abs(self.training[0])
        held_out = np.full(len(self), np.nan) if self.chosen_by == "training" else self.assessment
        return Figures(
            cp=self.cp,
            leaves=self.leaves,
            rel_error=ratio(self.training, root),
            xerror=ratio(held_out, root),
            xstd=ratio(self.standard_error, root),
        )

    @property
    def _is_plain_minimum(self) -> bool:
        """Whether the best subtree is simply the one with the least loss on the rows that judge it, as in ARBORETUM."""
        return self.method == "best_of_size" and self.selection != "1se" and self.chosen_by != "cross_validation"

    def _subtree(self, splits: NDArray[np.bool_], why_only_a_root: str) -> AnyModel:
        return self.full.pruned(~splits, note=why_only_a_root if self.full.n_nodes > 1 and not splits[0] else None)

    def _cross_validated(self, field: str) -> Floats:
        folds: Any = self.pruning.cross_validation
        return getattr(folds, field)[np.maximum(folds.leaves.searchsorted(self.leaves, "right") - 1, 0)]

    @cached_property
    def _risks(self) -> Floats:
        return self.path.totals(risks(self.full))

    @cached_property
    def _judged_losses(self) -> Floats:
        summaries: Any = self.pruning.validation if self.chosen_by == "validation" else self.full.nodes.summaries
        return self.scorer(summaries).losses(self.full.nodes.values, summaries)

    @cached_property
    def _locked(self) -> NDArray[np.bool_] | None:
        """The locked splits and their ancestors."""
        if not self.pruning.locked:
            return None
        nodes = self.full.nodes
        locked = np.isin(nodes.ids, self.pruning.locked) & (nodes.is_split)
        locked[nodes.ancestors(np.flatnonzero(locked).tolist())] = True
        return locked


def sequence_of(tree: AnyModel) -> SubtreeSequence[AnyModel]:
    return tree.derived(SubtreeSequence)
