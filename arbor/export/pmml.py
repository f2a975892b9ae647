"""A tree as a PMML 4.4 TreeModel."""

import math
import re
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..base.quoting import quoted
from ..base.schema import Input
from ..base.text import number_text, time_of
from ..base.times import NANOSECONDS
from ..model.model import Model
from ..model.nodes import WEIGHT
from .plan import REFUSED, Case, ExportPlan, Namer, as_double, inexpressible, prediction_labels, probability_names
from .predicates import ALWAYS, Predicate, Test, all_of, any_of, rewritten

# XML parsers limit nesting, so below this depth a node's descendants are listed side by side.
MAX_NESTED_DEPTH = 40

_OPERATORS = {
    "<": "lessThan", ">=": "greaterOrEqual", "in": "equal", "not in": "notEqual",
    "missing": "isMissing", "present": "isNotMissing",
}  # fmt: skip
_TYPES = {"text": "string", "boolean": "boolean", "date": "date", "datetime": "dateTime"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Evaluators differ on how an Array spells any other text.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')
# The function trimBlanks would take off tabs and line ends too.
_WITHIN_SPACES = r"(?s)\A *(.*?) *\z"


def to_pmml(
    tree: Model, *, node: str | bool = True, prediction: str | bool = True, probabilities: Sequence[str] | bool = True
) -> str:
    """Each output is a name, True for its default name, or False to leave it out."""
    assigned, tree = tree, tree.replace(actions=None)  # the model estimates, and an output looks the action up
    plan, namer = ExportPlan(tree), Namer(tree)
    plan.require_plain_levels("PMML")
    plan.require_whole_rows("PMML")
    labels = prediction_labels(tree, "PMML")
    input_names = {described.name for described in tree.used_inputs}
    target = namer.fresh(tree.target.name) if tree.target.name in input_names else tree.target.name
    typed = {"optype": "categorical" if labels else "continuous", "dataType": _type_of(labels)}

    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    _add(_add(root, "Header"), "Application", name="arbor")
    dictionary = _add(root, "DataDictionary")
    function = "classification" if labels else "regression"
    model = _add(root, "TreeModel", functionName=function, splitCharacteristic="multiSplit")
    schema = _add(model, "MiningSchema")
    for described in tree.used_inputs:
        _add_input(dictionary, described)
        _add(schema, "MiningField", name=described.name)
    field = _add(dictionary, "DataField", name=target, **typed)
    for label in dict.fromkeys((*tree.target.classes, *labels)):
        _add(field, "Value", value=label)
    _add(schema, "MiningField", name=target, usageType="target")

    node_id = {"feature": "entityId", "optype": "categorical", "dataType": "string"}
    probability = {"feature": "probability", "optype": "continuous", "dataType": "double"}
    fields = [{"name": name, **node_id} for name in namer.name(node, "node")]
    predicted = {"feature": "predictedValue", **typed}
    action = {"feature": "transformedValue", "optype": "categorical", "dataType": _type_of(assigned.prediction_labels)}
    for name in namer.name(prediction, "prediction"):
        if assigned.actions is not None and not fields:
            fields.append({"name": namer.fresh("arbor_node"), **node_id, "isFinalResult": "false"})
        fields.append({"name": name, **(predicted if assigned.actions is None else action)})
    names = namer.names(probabilities, probability_names(assigned))
    if not tree.target.classes:
        fields += [{"name": name, **predicted} for name in names]
    for name, label in zip(names, tree.target.classes, strict=False):
        fields.append({"name": name, **probability, "value": _text(label)})
    if fields:
        output = _add(model, "Output")
        for attributes in fields:
            field = _add(output, "OutputField", **attributes)
            if attributes["feature"] == action["feature"]:
                _add_actions(field, assigned, fields[0]["name"])
    trimmed = {
        own.name: namer.fresh(f"{own.name}_trimmed")
        for own in tree.used_inputs
        if own.trimmed and own.value_type == "text"
    }
    if trimmed:
        _add_trimming(_add(model, "LocalTransformations"), trimmed, tree.used_inputs)
    _add_node(model, plan, Case(ALWAYS, 0, 0 not in plan.splits), 0)
    for test in model.iterfind("Node//*[@field]"):
        test.set("field", trimmed.get(test.attrib["field"], test.attrib["field"]))
    indent(root, " ")
    text = tostring(root, encoding="unicode").replace("\r", "&#13;")  # a parser would read a bare one as a line feed
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + text + "\n"


def _add_actions(field: Element, tree: Model, node: str) -> None:
    lookup = _add(field, "MapValues", outputColumn="action", dataType=field.attrib["dataType"])
    _add(lookup, "FieldColumnPair", field=node, column="node")
    table = _add(lookup, "InlineTable")
    for id, action in zip(tree.nodes.leaf_ids.tolist(), tree.node_predictions[tree.nodes.is_leaf], strict=True):
        row = _add(table, "row")
        _add(row, "node").text, _add(row, "action").text = str(id), _text(action)


def _add_trimming(transformations: Element, trimmed: dict[str, str], inputs: Sequence[Input]) -> None:
    blank_is_missing = {own.name for own in inputs if own.blank_is_missing}
    for source, name in trimmed.items():
        field = _add(transformations, "DerivedField", name=name, optype="categorical", dataType="string")
        if_present = _add(field, "Apply", function="if")
        _add(_add(if_present, "Apply", function="isNotMissing"), "FieldRef", field=source)
        if source in blank_is_missing:  # an "if" without an else is missing
            if_present = _add(if_present, "Apply", function="if")
            has_text = _add(if_present, "Apply", function="matches")
            _add(has_text, "FieldRef", field=source)
            _add(has_text, "Constant", dataType="string").text = "[^ ]"
        call = _add(if_present, "Apply", function="replace")
        _add(call, "FieldRef", field=source)
        for argument in (_WITHIN_SPACES, "$1"):
            _add(call, "Constant", dataType="string").text = argument


def _add_input(dictionary: Element, described: Input) -> None:
    optype = "continuous" if described.kind == "interval" else "categorical"
    data_type = "time" if described.origin == "time_of_day" else _TYPES.get(described.value_type, "double")
    field = _add(dictionary, "DataField", name=described.name, optype=optype, dataType=data_type)
    if data_type == "double":
        _add(field, "Value", value="NaN", property="missing")


def _add_node(parent: Element, plan: ExportPlan, case: Case, depth: int) -> None:
    tree, (when, position, is_final) = plan.tree, case
    element = _add(parent, "Node")
    _add_predicate(element, rewritten(when, _without_awkward_sets))
    if position == REFUSED:  # a node without a true child gives no prediction
        _add(_add(element, "Node"), "False")
        return
    weight = tree.nodes.summaries[position, WEIGHT].item()
    score = tree.node_predictions.item(position)
    element.attrib = {"id": str(plan.ids[position]), "score": _text(score), "recordCount": _text(weight)}
    for label, share in zip(tree.target.classes, tree.nodes.values[position].tolist(), strict=False):
        _add(element, "ScoreDistribution", value=label, recordCount=weight * share, probability=share)
    if not is_final:
        for child in plan.splits[position] if depth < MAX_NESTED_DEPTH else plan.chain(position):
            _add_node(element, plan, child, depth + 1)


def _without_awkward_sets(test: Test) -> Predicate:
    if test.input.value_type == "text" and all(map(_FITS_AN_ARRAY.fullmatch, test.values)):
        return test
    if len(test.values) < 2 or test.input.value_type == "integer":
        return test
    return (any_of if test.operator == "in" else all_of)(*[test._replace(values=(value,)) for value in test.values])


def _add_predicate(parent: Element, predicate: Predicate) -> None:
    if not isinstance(predicate, Test):
        if not predicate.parts:
            _add(parent, str(predicate == ALWAYS))
            return
        compound = _add(parent, "CompoundPredicate", booleanOperator=predicate.operator)
        for part in predicate.parts:
            _add_predicate(compound, part)
        return
    described, operator, values = predicate
    texts = [_value(described, value) for value in values]
    if len(texts) < 2:
        value = {"value": texts[0]} if texts else {}
        _add(parent, "SimplePredicate", field=described.name, operator=_OPERATORS[operator], **value)
        return
    verb, is_text = "isIn" if operator == "in" else "isNotIn", described.value_type == "text"
    membership = _add(parent, "SimpleSetPredicate", field=described.name, booleanOperator=verb)
    array = _add(membership, "Array", n=len(texts), type="string" if is_text else "real")
    array.text = " ".join(f'"{text}"' if is_text else text for text in texts)


def _value(described: Input, value: Any) -> str:
    if described.origin == "time_of_day":
        nanoseconds = value * NANOSECONDS[described.unit or "ns"]
        if not 0 <= nanoseconds < NANOSECONDS["D"]:
            raise inexpressible("PMML", described, "a time outside the day", "fit on the column as seconds")
        return str(np.datetime64(nanoseconds, "ns")).partition("T")[2].rstrip("0").removesuffix(".")
    if described.value_type in ("date", "datetime"):
        text = str(np.datetime_as_string(time_of(value, described), unit="D" if described.unit == "D" else None))
        if not re.match(r"\d{4}-", text):
            raise inexpressible("PMML", described, f"the time {text}", "make times outside the years 1 to 9999 missing")
        return text if described.value_type == "date" else text + "0000-00-00T00:00:00"[len(text) :]
    return _text(value if isinstance(value, str | bool) else as_double("PMML", described, value))


def _type_of(labels: Sequence[Any]) -> str:
    types = set(map(type, labels))
    if types == {int}:
        return "integer" if max(map(abs, labels)) < 2**31 else "string"
    return "string" if str in types else "boolean" if types == {bool} else "double"


def _add(parent: Element, tag: str, /, **attributes: Any) -> Element:
    return SubElement(parent, tag, {key: _text(value) for key, value in attributes.items()})


def _text(value: Any) -> str:
    if isinstance(value, str):
        if _NOT_IN_XML.search(value):
            raise ValueError(
                f"PMML cannot express the control character in {quoted(value, 200)}: remove it before fitting"
            )
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return number_text(value) if math.isfinite(value) else "INF" if value > 0 else "-INF"
