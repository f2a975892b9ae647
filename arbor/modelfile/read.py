"""Reading the saved form of a tree, trusting nothing in it."""

import json
import math
import os
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from .._engine.walk.soundness import check_figures, check_tree, outline
from ..base.checks import PARAMETERS, check_option
from ..base.collector import collector_paused
from ..base.criteria import CRITERIA, impurity_for
from ..base.outputs import joined, outputs_of, split_summaries, split_values
from ..base.quoting import quoted
from ..base.schema import (
    MAX_CLASSES,
    MAX_ROWS,
    MAX_SPECIAL_CODES,
    Input,
    Kind,
    Numbers,
    Origin,
    Source,
    Target,
    ValueType,
)
from ..base.text import time_of
from ..base.times import NANOSECONDS
from ..model.actions import Actions
from ..model.decisions import Decisions
from ..model.nodes import CLASSES, Nodes
from ..model.packing import NodeRecord, pack_nodes
from ..model.rule import Rule
from ..model.splicing import positions_in
from ..table.target import with_event
from .fields import NUMBER, Fields, to_label, to_number
from .pruning import to_pruning
from .record import to_record
from .write import FORMAT, MAX_FILE_BYTES, MOMENTS, VERSION

_BRANCH = (int, str, type(None))


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of the Tree that a file holds."""
    source = repr(os.fspath(path))
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        content = file.read(size or MAX_FILE_BYTES + 1) if size <= MAX_FILE_BYTES else b""
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise ValueError(f"{source} is no arbor model: it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return from_json(content, source)


@collector_paused()
def from_json(content: bytes, source: str) -> dict[str, Any]:
    try:
        document = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        fault = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"{source} is damaged or is no arbor model, since it is not valid JSON: {fault}") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ValueError(f"{source} is no arbor model: give the JSON file that a fit saved, as `arbor fit -o` does")
    version = document.pop("version", None)
    if type(version) is int and version > VERSION:
        raise ValueError(f"{source} has format version {version} and this arbor reads {VERSION}: upgrade arbor-trees")
    try:
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid format version")
        if version == 1:  # its fields are a subset of today's, and "auto" alone had safeguards
            document["safeguards"] = document.get("criterion") == "auto"
        return _from_file(Fields(document, "the model"))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{source} is damaged: {error}") from None


def _refuse_constant(token: str) -> None:
    raise ValueError(f"it holds the token {token}")


def _from_file(fields: Fields) -> dict[str, Any]:
    target, inputs = to_target(fields), tuple(map(to_input, fields.items("inputs", dict)))
    check_names([described.name for described in inputs])
    by_name = {described.name: described for described in inputs}
    records = [_to_node(Fields(item, "a node"), target, by_name) for item in fields.items("nodes", dict)]
    if len({len(record.summary) for record in records}) > 1:
        raise ValueError("its nodes do not all have the same figures")
    full = pack_nodes(inputs, records)
    check_nodes(full, outline(inputs), target)
    return to_arguments(fields, inputs, target, full)


def check_names(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError("two inputs have the same name")


def check_nodes(nodes: Nodes, outlined: NDArray[np.int32], target: Target) -> None:
    """`outlined` is the outline of the inputs. Nodes that pass are safe to walk."""
    check_tree(nodes.ids, nodes.links, nodes.rules, nodes.entries, outlined)
    outputs, width = outputs_of(target), nodes.summaries.shape[1]
    n_figures = len(target.classes) or (len(MOMENTS) - 1) * len(outputs)
    has_deviance = not (target.classes or target.outputs) and width == CLASSES + len(MOMENTS)
    n_values = len(target.classes) or len(outputs)
    if width != CLASSES * len(outputs) + n_figures + has_deviance or nodes.values.shape[1] != n_values:
        raise ValueError("the figures of its nodes do not fit its target")
    for own in zip(split_summaries(target, nodes.summaries), split_values(target, nodes.values), strict=True):
        check_figures(*own, bool(target.classes))


def _pruned(full: Nodes, pruned_at: NDArray[np.int64]) -> Nodes:
    positions = positions_in(full, pruned_at)
    if not ((positions >= 0) & (full.links["n_children"][positions] > 0)).all():
        raise ValueError("'pruned_at' must list nodes that have children")
    leaves = np.zeros(len(full.ids), bool)
    leaves[positions] = True
    return full.pruned(leaves) if len(pruned_at) else full


def to_arguments(fields: Fields, inputs: tuple[Input, ...], target: Target, full: Nodes) -> dict[str, Any]:
    """Those of the Tree, from the rest of its fields."""
    nodes = _pruned(full, fields.whole_numbers("pruned_at")) if "pruned_at" in fields.left else full
    weights = [to_number(weight) for weight in fields.items("class_weights", NUMBER, ())]
    if weights and (len(weights) != len(target.classes) or not all(0 <= weight < math.inf for weight in weights)):
        raise ValueError("'class_weights' must have a finite number, 0 or more, for each class")
    decisions = fields.take("decisions", dict, None)
    if target.outputs and (weights or decisions is not None):
        raise ValueError("several outputs can have neither 'class_weights' nor 'decisions'")
    arguments = {
        "inputs": inputs,
        "target": target,
        "nodes": nodes,
        "full_nodes": None if nodes is full else full,
        "criterion": fields.take("criterion", str),
        "safeguards": fields.take("safeguards", bool, False),
        "leaf_size": fields.take("leaf_size", int, None),
        "priors_in_search": fields.take("priors_in_search", bool, True),
        "refuse_unseen": fields.take("refuse_unseen", bool, False),
        "class_weights": weights or None,
        "decisions": None if decisions is None else _to_decisions(Fields(decisions, "the decisions"), target),
        "note": fields.take("note", str, None),
        "source": _to_source(Fields(fields.take("source", dict), "the source")) if "source" in fields.left else None,
    }
    impurity_for(arguments["criterion"], target)  # refuses one that is unknown or unsuitable
    if parameter := CRITERIA[arguments["criterion"]].parameter:
        arguments[parameter] = fields.number(parameter)
        check_option(parameter, arguments[parameter], PARAMETERS[parameter])
    if arguments["leaf_size"] is not None and not 1 <= arguments["leaf_size"] <= MAX_ROWS:
        raise ValueError("'leaf_size' must be a number of rows of 1 or more")
    if (record := fields.take("record", dict, None)) is not None:
        arguments["record"] = to_record(Fields(record, "the record"))
    if "actions" in fields.left:
        arguments["actions"] = _to_actions(fields.items("actions", dict), arguments["nodes"], target)
    if (pruning := fields.take("pruning", dict, None)) is not None:
        arguments["pruning"] = to_pruning(Fields(pruning, "the pruning"), arguments)
    fields.finish()
    return arguments


def to_target(model: Fields) -> Target:
    fields = Fields(model.take("target", dict), "the target")
    if "outputs" not in fields.left:
        return _to_output(fields)
    outputs = [_to_output(Fields(item, "an output")) for item in fields.items("outputs", dict)]
    fields.finish()
    return joined(outputs)


def _to_output(fields: Fields) -> Target:
    name, kind = fields.take("name", str), fields.choice("kind", get_args(Kind))
    has_exposure, label = fields.take("has_exposure", bool, False), fields.take("label", str, None)
    target = Target(name, kind, fields.labels("classes"), has_exposure, label=label)
    event = fields.take("event", (*NUMBER, str, bool), None)
    fields.finish()
    if (target.kind == "interval") != (not target.classes) or len(target.classes) > MAX_CLASSES:
        raise ValueError(f"the target is {target.kind}, and cannot have {len(target.classes)} classes")
    return with_event(target, None if event is None else to_label(event))


def _to_source(fields: Fields) -> Source:
    missing = tuple(fields.items("missing", str, ()))
    given = {
        name: fields.take(name, int if name == "header_row" else str, None)
        for name in Source._fields
        if name != "missing"
    }
    fields.finish()
    return Source(missing=missing, **given)


def _to_decisions(fields: Fields, target: Target) -> Decisions:
    profit = tuple(tuple(map(to_number, row)) for row in fields.items("profit", list))
    decisions = Decisions(fields.labels("labels"), profit, fields.take("given_as_costs", bool))
    fields.finish()
    if len(profit) != len(target.classes):
        raise ValueError("'profit' must have a row for each class")
    return decisions


def _to_actions(items: list[Any], nodes: Nodes, target: Target) -> Actions:
    given = {}
    for item in items:
        fields = Fields(item, "an action")
        given[fields.take("node", int)] = fields.take("action", (*NUMBER, str, bool))
        fields.finish()
    if len(given) < len(items) or target.outputs:
        raise ValueError("'actions' must name each node at most once, and cannot go with several outputs")
    actions = Actions(given)
    actions.choose(nodes)  # refuses unknown nodes, and leaves without an action
    return actions


def to_input(item: Any) -> Input:
    fields = Fields(item, "an input")
    name, kind = fields.take("name", str), fields.choice("kind", get_args(Kind))
    value_type = fields.choice("value_type", get_args(ValueType))
    levels, special = fields.labels("levels"), fields.labels("special")
    unit, time_zone = fields.take("unit", str, None), fields.take("time_zone", str, None)
    complete, trimmed = fields.take("complete", bool, False), fields.take("trimmed", bool, False)
    origin = fields.choice("origin", get_args(Origin)) if "origin" in fields.left else None
    numbers = fields.choice("numbers", get_args(Numbers)) if "numbers" in fields.left else None
    label = fields.take("label", str, None)
    fields.finish()
    if kind != "interval":
        fits = unit is None and set(special) <= set(levels if kind == "ordinal" else ())
    elif value_type in ("date", "datetime", "duration"):
        fits = unit in NANOSECONDS and not levels and all(type(code) is int and abs(code) < 2**63 for code in special)
    else:
        fits = value_type != "text" and unit is None and not levels and str not in map(type, special)
    if not fits or len(special) > MAX_SPECIAL_CODES:
        raise ValueError(f"the levels, special codes or unit of input {quoted(name, 200)} do not fit its kind")
    return Input(name, kind, value_type, levels, special, unit, time_zone, complete, origin, trimmed, numbers, label)


def _to_figures(fields: Fields, sizes: list[float], target: Target) -> tuple[list[float], list[float]]:
    """A node's summary, which begins with `sizes`, and its estimates."""
    if target.outputs:
        items = [Fields(item, fields.where) for item in fields.items("outputs", dict)]
        if len(items) != len(target.outputs) or any("deviance" in item.left for item in items):
            raise ValueError(f"{fields.where} needs the figures of each output, without a deviance")
        parts = [_to_figures(item, sizes, output) for item, output in zip(items, target.outputs, strict=True)]
        for item in items:
            item.finish()
        return [x for summary, _ in parts for x in summary], [x for _, values in parts for x in values]
    if target.kind == "interval":
        moments = map(fields.number, MOMENTS if "deviance" in fields.left else MOMENTS[:2])
        return [*sizes, *moments], [fields.number("prediction")]
    counts, values = (list(map(to_number, fields.take(key, list))) for key in ("counts", "probabilities"))
    if not len(counts) == len(values) == len(target.classes):
        raise ValueError(f"{fields.where} needs a count and a probability for each class")
    return sizes + counts, values


def _to_node(fields: Fields, target: Target, inputs: dict[str, Input]) -> NodeRecord:
    node_id = fields.take("id", int)
    fields.where = f"node {node_id}"
    if not 0 <= node_id < 2**63:
        raise ValueError("a node id must be from 0 to 2**63 - 1")
    summary, values = _to_figures(fields, [fields.number("rows"), fields.number("weight")], target)
    if not fields.left:
        return NodeRecord(node_id, summary, values)
    children = fields.items("children", int)
    where = f"a rule of node {node_id}"
    rule = _to_rule(Fields(fields.take("rule", dict), where), inputs)
    surrogates = [_to_rule(Fields(item, where), inputs) for item in fields.take("surrogates", list, ())]
    competitors = [_to_rule(Fields(item, where), inputs) for item in fields.take("competitors", list, ())]
    fields.finish()
    return NodeRecord(node_id, summary, values, rule, children, surrogates, competitors)


def _to_rule(fields: Fields, inputs: dict[str, Input]) -> Rule:
    name = fields.take("input", str)
    if name not in inputs:
        raise ValueError(f"{fields.where} is on {quoted(name, 200)}, which is not an input")
    special = {}
    for item in fields.take("special", list, ()):
        placement = Fields(item, fields.where)
        special[to_label(placement.take("value", (*NUMBER, str, bool)))] = placement.take("branch", _BRANCH)
        placement.finish()
    rule = Rule(
        name,
        cuts=tuple([_to_cut(cut, inputs[name]) for cut in fields.take("cuts", list, ())]),
        groups=tuple([list(map(to_label, group)) for group in fields.items("groups", list, ())]),  # type: ignore[misc]
        branches=tuple(fields.items("branches", _BRANCH, ())),
        missing=fields.take("missing", _BRANCH, None),
        unseen=fields.take("unseen", _BRANCH, None),
        special=special,
        n_branches=fields.take("n_branches", int),
        gain=fields.number("gain"),
        worth=fields.number("worth"),
        method=fields.take("method", str),
    )
    fields.finish()
    return rule


def _to_cut(cut: Any, described: Input) -> Any:
    return time_of(cut, described) if described.value_type == "duration" and type(cut) is int else to_label(cut)
