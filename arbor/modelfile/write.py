"""Writing the saved form of a tree, as docs/model-format.md describes it."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.collector import collector_paused
from ..base.files import write_bytes
from ..base.outputs import split_summaries, split_values
from ..base.schema import Input, Target
from ..model.conditions import sorted_labels
from ..model.decisions import Decisions
from ..model.model import Model
from ..model.nodes import CLASSES, ROWS, WEIGHT, Nodes
from ..model.packing import NodeRecord, unpack_nodes
from ..model.rule import Rule
from .fields import from_label, from_number
from .pruning import from_pruning
from .record import from_record

FORMAT = "arbor-tree"
VERSION = 2
MAX_FILE_BYTES = 1 << 30

MOMENTS = ("mean", "sse", "deviance")


def _listed(array: NDArray[Any]) -> list[Any]:
    if array.ndim > 1:
        return list(map(_listed, array))
    return list(map(from_number, array.tolist())) if array.dtype.kind == "f" else array.tolist()


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, default=_listed).encode


def write(tree: Model, path: str | os.PathLike[str]) -> None:
    content = to_json(tree)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"the model takes {len(content):,} bytes and the limit is {MAX_FILE_BYTES:,}: limit its depth")
    write_bytes(path, content)


@collector_paused()
def to_json(tree: Model) -> bytes:
    """The file's content: a line for each setting, input and node."""
    full, target = tree.full_nodes or tree.nodes, tree.target
    settings = {"format": FORMAT, "version": VERSION, **settings_of(tree)}
    lists = {
        "inputs": map(from_input, tree.inputs),
        "nodes": (_from_node(record, target) for record in unpack_nodes(tree.inputs, full)),
    }
    lines = [f'"{key}": {_encode(value)}' for key, value in settings.items()]
    lines += [f'"{key}": [\n  ' + ",\n  ".join(map(_encode, items)) + "\n ]" for key, items in lists.items()]
    # A lone surrogate has no UTF-8 form, and its backslash form is JSON's own escape.
    return ("{\n " + ",\n ".join(lines) + "\n}\n").encode("utf-8", "backslashreplace")


def settings_of(tree: Model) -> dict[str, Any]:
    """The fields other than inputs and nodes. What grows with the tree is left as arrays."""
    full, target, decisions = tree.full_nodes, tree.target, tree.decisions
    return {
        "criterion": tree.criterion,
        "target": _from_target(target),
        **_present(
            power=tree.power,
            quantile=tree.quantile,
            safeguards=bool(tree.safeguards) or None,
            leaf_size=tree.leaf_size,
            refuse_unseen=bool(tree.refuse_unseen) or None,
            class_weights=tree.class_weights,
            priors_in_search=None if tree.priors_in_search else False,
            decisions=decisions and _from_decisions(decisions),
            actions=tree.actions and [{"node": id, "action": own} for id, own in tree.actions.given.items()],
            note=tree.note,
            source={name: value for name, value in tree.source._asdict().items() if value not in (None, ())} or None,
            record=tree.record and from_record(tree.record),
            pruning=tree.pruning and from_pruning(tree.pruning),
            pruned_at=None if full is None else _pruned_at(tree.nodes, full),
        ),
    }


def _pruned_at(nodes: Nodes, full: Nodes) -> NDArray[np.int64] | None:
    ids = np.intersect1d(nodes.leaf_ids, full.ids[full.is_split], assume_unique=True)
    return ids if len(ids) else None


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None and (type(value) is not list or value)}


def _from_target(target: Target) -> dict[str, Any]:
    if target.outputs:
        return {"outputs": list(map(_from_target, target.outputs))}
    return _present(
        name=target.name,
        label=target.label,
        kind=target.kind,
        classes=list(map(from_label, target.classes)),
        has_exposure=target.has_exposure or None,
        event=from_label(target.event),
    )


def _from_decisions(decisions: Decisions) -> dict[str, Any]:
    return {
        "labels": list(map(from_label, decisions.labels)),
        "profit": [list(map(from_number, row)) for row in decisions.profit],
        "given_as_costs": bool(decisions.given_as_costs),
    }


def from_input(described: Input) -> dict[str, Any]:
    return _present(
        name=described.name,
        label=described.label,
        kind=described.kind,
        value_type=described.value_type,
        unit=described.unit,
        time_zone=described.time_zone,
        origin=described.origin,
        levels=list(map(from_label, described.levels)),
        special=list(map(from_label, described.special)),
        complete=described.complete or None,
        trimmed=described.trimmed or None,
        numbers=described.numbers,
    )


def _from_figures(summary: Sequence[float], values: Sequence[float], target: Target) -> dict[str, Any]:
    if target.outputs:
        parts = split_summaries(target, np.array(summary)), split_values(target, np.array(values)), target.outputs
        return {"outputs": [_from_figures(a.tolist(), b.tolist(), output) for a, b, output in zip(*parts, strict=True)]}
    figures, estimates = list(map(from_number, summary[CLASSES:])), list(map(from_number, values))
    if target.kind == "interval":
        return dict(zip(MOMENTS, figures, strict=False), prediction=estimates[0])
    return {"counts": figures, "probabilities": estimates}


def _from_node(record: NodeRecord, target: Target) -> dict[str, Any]:
    node = {"id": record.id, "rows": from_number(record.summary[ROWS]), "weight": from_number(record.summary[WEIGHT])}
    node.update(_from_figures(record.summary, record.values, target))
    if record.rule is not None:
        node.update(children=record.children, rule=_from_rule(record.rule))
    if record.surrogates:
        node["surrogates"] = [_from_rule(rule, is_surrogate=True) for rule in record.surrogates]
    if record.competitors:
        node["competitors"] = list(map(_from_rule, record.competitors))
    return node


def _from_rule(rule: Rule, is_surrogate: bool = False) -> dict[str, Any]:
    fields: dict[str, Any] = {"input": rule.input, "n_branches": rule.n_branches}
    if rule.branches:
        fields.update(cuts=list(map(_from_cut, rule.cuts)), branches=rule.branches)
    else:
        fields["groups"] = [list(map(from_label, sorted_labels(group))) for group in rule.groups]
    if rule.special:
        fields["special"] = [{"value": from_label(code), "branch": branch} for code, branch in rule.special.items()]
    if not is_surrogate:
        fields.update(_present(missing=rule.missing, unseen=rule.unseen))
    fields.update(gain=from_number(rule.gain), worth=from_number(rule.worth), method=rule.method)
    return fields


def _from_cut(cut: Any) -> Any:
    if isinstance(cut, np.datetime64):
        return str(np.datetime_as_string(cut, unit="auto"))
    return int(cut.astype(np.int64)) if isinstance(cut, np.timedelta64) else from_label(cut)
