"""The "pruning" field of a model file."""

import math
from typing import Any

import numpy as np

from ..base.outputs import outputs_of, split_summaries
from ..base.schema import Floats, Target
from ..measures import MEASURES, Measure, resolve_measure
from ..model.choice import SELECTIONS, SEQUENCES, TIES, CrossValidation, Pruning
from ..model.nodes import CLASSES, FOURTHS
from .fields import ARRAY, NUMBER, Fields, from_label, from_number, to_label, to_number


def from_pruning(pruning: Pruning) -> dict[str, Any]:
    measure = pruning.measure
    fields: dict[str, Any] = {
        "sequence": pruning.method,
        "selection": pruning.selection,
        "measure": measure.name,
        "event": from_label(measure.event),
        "proportion": measure.proportion,
        "priors": measure.priors,
        "shrinkage": from_number(float(pruning.shrinkage)),
        "locked": sorted(map(int, pruning.locked)) or None,
        "reached_limit": pruning.reached_limit or None,
        "ties": None if pruning.ties == TIES[0] else pruning.ties,
    }
    if (folds := pruning.cross_validation) is not None:
        fields["cross_validation"] = {
            "n_folds": folds.n_folds,
            "leaves": folds.leaves,
            "scores": folds.scores,
            "standard_errors": folds.standard_errors,
        }
    if pruning.validation is not None:
        fields["prune_on_validation"] = bool(pruning.prune_on_validation)
        fields["validation"] = pruning.validation
    return {key: value for key, value in fields.items() if value is not None}


def to_pruning(fields: Fields, arguments: dict[str, Any]) -> Pruning:
    """`arguments` are the other arguments of the Tree."""
    target, n_nodes = arguments["target"], len((arguments["full_nodes"] or arguments["nodes"]).ids)
    event = fields.take("event", (*NUMBER, str, bool), None)
    measure = Measure(
        fields.choice("measure", ("auto", *MEASURES)),
        None if event is None else to_label(event),
        fields.number("proportion"),
        fields.take("priors", bool, None),
    )
    resolve_measure(measure, target, arguments["criterion"], arguments["decisions"])
    folds, validation = fields.take("cross_validation", dict, None), fields.take("validation", ARRAY, None)
    pruning = Pruning(
        fields.choice("sequence", SEQUENCES),
        measure,
        fields.choice("selection", SELECTIONS),
        None if validation is None else _to_summaries(validation, n_nodes, target),
        fields.take("prune_on_validation", bool, True),
        None if folds is None else _to_cross_validation(Fields(folds, "the cross-validation")),
        fields.number("shrinkage"),
        tuple(fields.items("locked", int, ())),
        fields.take("reached_limit", bool, False),
        fields.choice("ties", TIES, TIES[0]),
    )
    fields.finish()
    if not 0 <= pruning.shrinkage < math.inf:
        raise ValueError("'shrinkage' must be a finite number, 0 or more")
    return pruning


def _to_summaries(items: Any, n_nodes: int, target: Target) -> Floats:
    width = sum(CLASSES + len(own.classes) if own.classes else FOURTHS + 1 for own in outputs_of(target))
    if type(items) is list and all(type(item) is list and len(item) == width for item in items):
        items = np.array([list(map(to_number, item)) for item in items])
    if type(items) is list or items.shape != (n_nodes, width):
        raise ValueError(f"'validation' must have {width} numbers for each node")
    summaries: Floats = items
    sizes = summaries if target.classes else np.array(split_summaries(target, summaries))[..., :CLASSES]
    if not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError("the rows, weight and counts in 'validation' must be finite, and 0 or more")
    return summaries


def _to_cross_validation(fields: Fields) -> CrossValidation:
    n_folds, leaves = fields.take("n_folds", int), fields.whole_numbers("leaves")
    scores, errors = fields.numbers("scores"), fields.numbers("standard_errors")
    fields.finish()
    if not 0 < len(leaves) == len(scores) == len(errors) or (leaves[1:] <= leaves[:-1]).any():
        raise ValueError("the cross-validation needs rising numbers of leaves, each with a score and a standard error")
    return CrossValidation(n_folds, leaves, scores, errors)
