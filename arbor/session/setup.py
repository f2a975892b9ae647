"""What a Session trains on: a new table, or the table of a saved model, under options that may change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import decoded, encoded, literal
from ..base.checks import PARAMETERS
from ..base.criteria import criterion_named
from ..base.outputs import refuse_several
from ..base.parallel import Workers
from ..base.schema import Table
from ..growth.grow import grow
from ..growth.options import Options
from ..growth.recording import record_of
from ..growth.replay import Replay, Trails
from ..growth.settings import has_safeguards
from ..growth.training import Training
from ..model.constraints import directions_by_name, recorded_constraints
from ..model.nodes import CLASSES, WEIGHT
from ..model.packing import NodeRecord, pack_nodes, unpack_nodes
from ..model.record import Record, with_step
from ..model.routes import Branch
from ..model.rule import Rule
from ..table.columns import position_of, scoring_table
from ..table.frames import open_frame
from ..table.levels import with_new_levels
from ..table.target import encode_known_target
from ..tree import Tree
from .recount import are_close, recounted

# The predictions of the nodes already made depend on these.
FIXED_OPTIONS = ("class_weight", "priors", "costs", "profits", "priors_in_search", "monotonic_cst", "quantile")
# What a model's users rely on, and so must hold for new splits too.
PROMISES = ("monotonic_cst", "cut_points", "round_cuts", "min_events_leaf", "missing", "max_surrogates")


def separate(X: Any, y: Any) -> tuple[Any, Any]:
    """The inputs and the target, where `y` may be the name of a column of X."""
    if not isinstance(y, str):
        return X, y
    frame = open_frame(X)
    names = frame.names() or []
    j = position_of(y, names, "y")
    if len(set(names)) < len(names):
        raise ValueError("some columns of X share a name: give each its own")
    return frame.select([i for i in range(len(names)) if i != j]), frame.select([j])


def retrained(training: Training, changes: dict[str, Any], workers: Workers) -> Training:
    """The same coded table under other options."""
    if not changes:
        return training
    options = training.options.changed(changes)
    if fixed := [name for name in FIXED_OPTIONS if name in changes]:
        raise ValueError(f"{fixed[0]} shapes the predictions of every node, so it can only be set in Session(...)")
    for name in (training.options.criterion, options.criterion):  # the nodes already made hold a deviance, or lack it
        record = criterion_named(name)
        if (record.has_deviance or record.pinball) and options.criterion != training.options.criterion:
            raise ValueError(f"a session cannot change to or from criterion {name!r}: start another")
    for option in PARAMETERS:
        if getattr(options, option) != getattr(training.options, option):
            raise ValueError(f"{option} shapes the figures of every node, so a session cannot change it: start another")
    return training.with_options(options, workers)


def root_of(training: Training, workers: Workers) -> Tree:
    """Growth with no input to search gives the root's figures, and notes which inputs have gaps."""
    settings = training.settings.searching(False)
    return training.tree_of(grow(training.store(workers), settings, workers)).replace(note=None)


def with_levels_of(tree: Tree, X: Any) -> tuple[Tree, Table]:
    """X in the terms of a tree, which takes in X's new levels. Its rules send those where they send unseen ones."""
    refuse_several(tree.target, "a session")
    if tree.actions is not None:
        raise ValueError(
            "the model has assigned actions, which other splits would make wrong: remove them first, "
            "with tree.assign(None) or arbor assign --remove, and assign them again afterwards"
        )
    table = scoring_table(X, tree.inputs)
    inputs = with_new_levels(X, table)
    if inputs == tree.inputs:
        return tree, table
    if tree.refuse_unseen:
        tree.apply(X)
    new_codes = {new.name: new.special[len(old.special) :] for old, new in zip(tree.inputs, inputs, strict=True)}

    def placed(rule: Rule, branch: Branch) -> Rule:
        return replace(rule, special=dict.fromkeys(new_codes[rule.input], branch) | dict(rule.special))

    def repacked(record: NodeRecord) -> NodeRecord:
        return record._replace(
            rule=record.rule and placed(record.rule, record.rule.unseen),
            surrogates=[placed(rule, None) for rule in record.surrogates],
            competitors=[placed(rule, rule.unseen) for rule in record.competitors],
        )

    full = pack_nodes(inputs, list(map(repacked, unpack_nodes(tree.inputs, tree.full.nodes))))
    whole = tree.full.replace(inputs=inputs, nodes=full)
    return whole.folded(np.isin(full.ids, tree.nodes.leaf_ids)).replace(note=tree.note), scoring_table(X, inputs)


def resumed(tree: Tree, table: Table, y: Any, sample_weight: Any, exposure: Any, changes: dict[str, Any]) -> Training:
    """The training of a tree on a table, under the options that the tree records, then `changes`."""
    recorded: dict[str, Any] = {
        "criterion": tree.criterion,
        **tree.criterion_options,
        "unseen": "error" if tree.refuse_unseen else "largest_branch",
    }
    given = tree.record.latest if tree.record else {}
    recorded |= {name: decoded(given[name]) for name in PROMISES if name in given}
    recorded["monotonic_cst"] = recorded_constraints(tree) or None
    if tree.safeguards != has_safeguards(Options().changed({"criterion": tree.criterion})):
        recorded["safeguards"] = tree.safeguards
    if tree.quantile is not None:
        recorded["quantile"] = tree.quantile
    if tree.leaf_size is not None:
        recorded["min_samples_leaf"] = tree.leaf_size
    if tree.class_weights is not None and not {"priors", "class_weight"} & set(changes):
        if tree.priors_in_search:
            recorded["class_weight"] = tree.class_weights
        else:  # the reverse of how priors become multipliers
            counts = tree.nodes.summaries[0]
            recorded["priors"] = tree.class_weights * np.where(counts[CLASSES:] > 0, counts[CLASSES:], counts[WEIGHT])
    # The fit has already settled what was left on "auto".
    changes = {name: value for name, value in changes.items() if not (name in recorded and _is_auto(value))}
    if (decisions := tree.decisions) is not None and not {"costs", "profits"} & set(changes):
        sign = -1 if decisions.given_as_costs else 1
        rows = [dict(zip(decisions.labels, [sign * value for value in row], strict=True)) for row in decisions.profit]
        recorded["costs" if decisions.given_as_costs else "profits"] = rows
    options = Options(**recorded).changed(changes)
    return Training(table, tree.target, encode_known_target(y, tree.target), options, sample_weight, exposure)


def resumed_record(tree: Tree, training: Training, changes: dict[str, Any]) -> Record | None:
    """Other rows or other options are a step of their own."""
    record = tree.record or Record(version=None)
    if record.fingerprint == training.fingerprint and not changes:
        return tree.record
    options = record_of(training)
    values = {**options.defaults, **options.options}
    arguments = "".join(f", {name}={literal(values[name])}" for name in changes if name in values)
    remark = (
        "" if record.fingerprint in (None, training.fingerprint) else f"  # on other rows than {record.fingerprint}"
    )
    step = f"session = arbor.Session.resume(tree, X, y{arguments}){remark}"
    record = replace(with_step(record, step), fingerprint=training.fingerprint)
    if changes.get("monotonic_cst") is not None and tree.target.classes:
        record = replace(record, amended={**record.amended, "event": encoded(tree.event)})
    return with_promises(record, {name: values[name] for name in changes if name in values})


def with_promises(record: Record, arguments: Mapping[str, Any]) -> Record:
    """The record, amended by the promises among a step's encoded arguments."""
    promised = {name: arguments[name] for name in PROMISES if name in arguments}
    return replace(record, amended={**record.amended, **promised})


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def refreshed(tree: Tree, training: Training, workers: Workers, trails: Trails) -> Tree:
    """The tree itself if the rows give its figures. Otherwise its rules, with the figures that the rows give."""
    full, weighting = tree.full.nodes, training.weighting
    replay = Replay(training, full, range(len(full.ids)), workers, trails=trails)
    counted = replay.grown().nodes.summaries
    weights = None if weighting.probabilities is None else weighting.probabilities.tolist()
    is_weighted_alike = np.allclose(weights or 1, tree.class_weights or 1)
    is_constrained_alike = directions_by_name(training.options.monotonic_cst, tree.inputs) == recorded_constraints(tree)
    if counted.shape != full.summaries.shape:
        full = replay.nodes = replace(full, summaries=np.zeros_like(counted))
    elif are_close(full.summaries, counted).all() and is_weighted_alike and is_constrained_alike:
        return tree.replace(decisions=weighting.decisions)
    pruning = replace(tree.sequence.pruning, cross_validation=None)
    if criterion_named(tree.criterion).pinball:  # those losses were about the old predictions
        pruning = replace(pruning, validation=None)
    nodes = recounted(replay, np.ones(len(full.ids), bool), pruning.shrinkage)
    whole = root_of(training, workers).replace(nodes=nodes, pruning=pruning, source=tree.source)
    return whole.pruned(np.isin(full.ids, tree.nodes.leaf_ids))
