"""What subtrees can be assessed by."""

from typing import Any, NamedTuple

from .base.checks import Check, check_option, is_number, one_of
from .base.criteria import criterion_named, impurity_for, names_where
from .base.outputs import refuse_several
from .base.quoting import quoted
from .base.schema import Label, Target

LIFTS = ("lift", "lift_profit")
PINBALLS = ("absolute_error", "pinball")
MEASURES = ("squared_error", "brier", "log_loss", "misclassification", "deviance", *PINBALLS, "cost", "profit", *LIFTS)
# These have no natural zero: adding a constant to a matrix or to a target changes no choice.
SIGNED_MEASURES = ("cost", "profit", *LIFTS)
REWEIGHTED = "classes reweighted"
IN_FRACTIONS = "distributed rows in fractions"


class Measure(NamedTuple):
    """What subtrees are assessed by. Its name alone serves wherever a Measure does."""

    name: str = "auto"
    #: The class that lift and gains count; the tree's own if None.
    event: Label | None = None
    #: The share of the rows, best first, that lift looks at.
    proportion: float = 0.25
    #: Whether priors or class_weight count, as they do in the predictions. If None, an assessment leaves them out,
    #: and selection counts them unless that would let priors choose the splits: see Scorer.
    priors: bool | None = None

    @property
    def higher_is_better(self) -> bool:
        return self.name in ("profit", *LIFTS)


def suitable_measures(target: Target, criterion: str, has_decisions: bool) -> tuple[str, ...]:
    if target.outputs:  # rows have no one order, which lift would need
        return tuple(name for name in suitable_measures(target.outputs[0], criterion, False) if name not in LIFTS)
    if criterion_named(criterion).pinball:
        return (impurity_for(criterion, target).measure, "squared_error", "lift")
    if not target.classes:
        return ("squared_error", *(["deviance"] * criterion_named(criterion).has_deviance), "lift")
    return ("brier", "log_loss", "misclassification", "lift", *(["cost", "profit", "lift_profit"] * has_decisions))


_NAME = one_of("auto", *MEASURES)
_PROPORTION = Check(lambda p: is_number(p) and 0 < p <= 1, "above 0 and at most 1")


def resolve_measure(given: Measure | str, target: Target, criterion: str, decisions: Any) -> Measure:
    """Check a measure, and replace "auto" by the name that it stands for."""
    measure = given if isinstance(given, Measure) else Measure(given)
    name = measure.name
    check_option("measure", name, _NAME)
    if name == "auto" and decisions is not None:
        name = "cost" if decisions.given_as_costs else "profit"
    elif name == "auto":
        name = impurity_for(criterion, target).measure
    elif name == "squared_error" and target.classes:
        name = "brier"
    if name not in (suitable := suitable_measures(target, criterion, decisions is not None)):
        refuse_several(target, f"measure {name!r}", f"use one of {list(suitable)}")
        needs = "costs or profits" if target.classes else "classes"
        if name == "deviance":
            needs = f"criterion {names_where(lambda other: other.has_deviance)}"
        if name in PINBALLS:
            needs = f"criterion {names_where(lambda other: getattr(other.impurity, 'measure', None) == name)}"
        raise ValueError(f"measure {name!r} needs {needs}: for target {target.name!r}, use one of {list(suitable)}")
    check_option("proportion", measure.proportion, _PROPORTION)
    if measure.event is not None and measure.event not in target.classes:
        raise ValueError(f"event {measure.event!r} is not among the classes {quoted(list(target.classes), 200)}")
    event = None if measure.event is None else target.classes[target.classes.index(measure.event)]
    return Measure(name, event, float(measure.proportion), None if measure.priors is None else bool(measure.priors))


def selection_measure(
    given: Measure | str, target: Target, criterion: str, decisions: Any, by_decisions: bool = False
) -> Measure:
    """As `resolve_measure`, but "auto" goes by the probabilities unless the decisions are to shape the tree.

    Cost cannot see a split whose branches lead to the same decision, so a lopsided matrix would prune to the root.
    """
    measure = given if isinstance(given, Measure) else Measure(given)
    is_plain = isinstance(measure.name, str) and measure.name == "auto" and not by_decisions
    return resolve_measure(measure, target, criterion, None if is_plain else decisions)
