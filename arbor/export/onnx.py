"""A tree as an ONNX graph.

ONNX's tree operators have no 64-bit integers, text or surrogates. So the graph turns its inputs into a matrix of
doubles, and a Loop takes all rows through a table of steps, each of which compares one column with one cut.
"""

import json
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.extras import require
from ..base.schema import MISSING_LEVEL, Input
from ..model.model import Model
from ..table.columns import scoring_table
from .plan import REFUSED, ExportPlan, Namer, prediction_labels
from .predicates import Predicate, Test

# A 64-bit integer is compared by its two halves, which doubles hold exactly.
_HALF = 2**32
# Regular expressions need a later operator set and file version, so only graphs with them ask for those.
_VERSIONS, _VERSIONS_WITH_PATTERNS = (17, 8), (20, 9)


def input_type(described: Input) -> type:
    """Only doubles mark their own gaps, as NaN. Any other input has a second one, which is true at its gaps."""
    return {"float": np.float64, "text": np.object_}.get(described.value_type, np.int64)


def _gap_names(tree: Model, namer: Namer) -> dict[str, str]:
    return {
        own.name: namer.fresh(f"{own.name}_missing") for own in _graph_inputs(tree) if input_type(own) is not np.float64
    }


def _graph_inputs(tree: Model) -> tuple[Input, ...]:
    """Even a root alone needs an input, to count the rows."""
    return tree.used_inputs or tree.inputs[:1]


def feeds(tree: Model, X: Any) -> dict[str, NDArray[Any]]:
    """The inputs of the tree's ONNX graph, from any table that `predict` takes."""
    inputs, gap_names = _graph_inputs(tree), _gap_names(tree, Namer(tree))
    table = scoring_table(X, tree.inputs, [tree.inputs.index(described) for described in inputs])
    arrays = {}
    for described, column in zip(inputs, table.columns, strict=True):
        values, gaps, lookup = column.arrays()
        missing = (values != values) | (False if gaps is None else gaps.astype(bool))
        kind = input_type(described)
        if lookup is not None:
            missing |= (values < 0) | (values >= len(lookup))
            positions = np.full(len(values), MISSING_LEVEL)
            positions[~missing] = lookup[values[~missing]]
            missing = positions == MISSING_LEVEL
            values = np.array([*described.levels, _new_level(described)], kind)[np.maximum(positions, -1)]
        if kind is np.float64:
            arrays[described.name] = np.where(missing, np.nan, values.astype(kind))
            continue
        if values.dtype.kind == "f":
            values = np.where(missing, 0, values)
            if ((values != np.floor(values)) | (np.abs(values) >= 2.0**63)).any():
                raise ValueError(f"the ONNX graph takes column {described.name!r} as 64-bit integers: round its values")
        arrays[described.name], arrays[gap_names[described.name]] = values.astype(kind), missing
    return arrays


def _new_level(described: Input) -> Any:
    """The table keeps no label for a level that is new to the tree, and any such level goes the same way."""
    known = set(described.levels)
    candidates = map(str if described.value_type == "text" else int, range(len(known) + 1))
    return next(level for level in candidates if level not in known)


class _Steps:
    """Step k leads to nexts[k][0] below its cut, [1] from it upwards, and [2] for a gap.

    The first steps are the tree's nodes, and one for a refused row. A row that reaches one of them stays there.
    """

    def __init__(self, plan: ExportPlan, first_columns: dict[str, int]) -> None:
        self.first_columns = first_columns
        self.n_ends = len(plan.ids) + 1
        self.columns, self.cuts = [0] * self.n_ends, [0.0] * self.n_ends
        self.nexts = [(end, end, end) for end in range(self.n_ends)]
        self.positions = {own.name: {level: k for k, level in enumerate(own.levels)} for own in plan.tree.used_inputs}
        entries = {leaf: leaf for leaf in plan.leaves} | {REFUSED: self.n_ends - 1}
        for position, cases in reversed(plan.splits.items()):
            *others, last = sorted(cases, key=lambda case: not isinstance(case.when, Test))
            step = entries[last.to]
            for case in others:
                step = self._predicate(case.when, entries[case.to], step)
            entries[position] = step
        self.start = entries[0]

    def _predicate(self, predicate: Predicate, yes: int, no: int) -> int:
        if isinstance(predicate, Test):
            return self._test(predicate, yes, no)
        is_and = predicate.operator == "and"
        step = yes if is_and else no
        for part in reversed(predicate.parts):
            step = self._predicate(part, step, no) if is_and else self._predicate(part, yes, step)
        return step

    def _test(self, test: Test, yes: int, no: int) -> int:
        described, operator, values = test
        if not values:
            present, gap = (no, yes) if operator == "missing" else (yes, no)
            return self._add(self.first_columns[described.name], 0.0, present, present, gap)
        edges = list(values)
        if operator in ("in", "not in"):
            if described.value_type == "text":
                values = tuple(self.positions[described.name][level] for level in values)
            elif input_type(described) is np.int64:
                values = tuple(int(value) for value in values if value % 1 == 0)
            is_float = input_type(described) is np.float64
            above = {math.nextafter(value, math.inf) if is_float else value + 1 for value in values if value < math.inf}
            edges = sorted(above.symmetric_difference(values))
        return self._search(described, edges, (yes, no) if operator in ("<", "not in") else (no, yes), no)

    def _search(self, described: Input, edges: list[Any], sides: tuple[int, int], gap: int) -> int:
        """A value below the first edge goes to sides[0], and each edge that it passes switches sides."""
        if not edges:
            return sides[0] if sides[0] == gap else self._test(Test(described, "present"), sides[0], gap)
        half = len(edges) // 2
        upper_sides = sides if half % 2 else sides[::-1]
        below = self._search(described, edges[:half], sides, gap) if half else sides[0]
        above = self._search(described, edges[half + 1 :], upper_sides, gap) if edges[half + 1 :] else upper_sides[0]
        column, cut = self.first_columns[described.name], edges[half]
        if input_type(described) is not np.int64 or math.isinf(cut):
            return self._add(column, cut, below, above, gap)
        high, low = divmod(math.ceil(cut), _HALF)
        level = self._add(column + 1, low, below, above, gap)
        return self._add(column, high + 1, self._add(column, high, below, level, gap), above, gap)

    def _add(self, column: int, cut: float, below: int, above: int, gap: int) -> int:
        self.columns.append(column)
        self.cuts.append(float(cut))
        self.nexts.append((below, above, gap))
        return len(self.nexts) - 1


class _Graph:
    """Each call of `op` adds an operator, and returns the name of its result."""

    def __init__(self, namer: Namer) -> None:
        self.onnx, self.namer = require("onnx", "onnx"), namer
        self.nodes: list[Any] = []

    def op(self, kind: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        names = [own if isinstance(own, str) else self.constant(own) for own in inputs]
        name = name or self.namer.fresh(f"{kind}.{len(self.namer.taken)}")
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        return self.op("Constant", value=self.onnx.numpy_helper.from_array(np.asarray(values)))

    def info(self, name: str, dtype: Any, shape: Any = ("rows",)) -> Any:
        helper = self.onnx.helper
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    def as_doubles(self, described: Input, gaps: str | None) -> list[str]:
        name = described.name
        if gaps is None:
            return [name]
        if described.value_type == "text" and described.trimmed and described.levels:
            parts = [self.position_within_spaces(described)]
            if described.blank_is_missing:
                gaps = self.op("Or", gaps, self.op("RegexFullMatch", name, pattern=" *"))
        elif described.value_type == "text":
            levels = list(described.levels) or [""]
            table: dict[str, Any] = {"keys_strings": levels, "values_int64s": range(len(levels))}
            parts = [self.op("LabelEncoder", name, domain="ai.onnx.ml", default_int64=-1, **table)]
        else:
            low = self.op("Mod", name, _HALF)
            parts = [self.op("Div", self.op("Sub", name, low), _HALF), low]
        return [self.op("Where", gaps, np.nan, self.op("Cast", own, to=self.onnx.TensorProto.DOUBLE)) for own in parts]

    def position_within_spaces(self, described: Input) -> str:
        """No operator trims text, so a pattern finds each bit of the level's number. They count from 1."""
        patterns = [
            re.sub(r"[^\w\x80-\U0010ffff]", lambda sign: f"\\x{ord(sign[0]):02x}", str(level))
            for level in described.levels
        ]
        position = self.constant(-1)
        for bit in (1 << k for k in range(len(patterns).bit_length())):
            choices = "|".join(pattern for number, pattern in enumerate(patterns, 1) if number & bit)
            matches = self.op("RegexFullMatch", described.name, pattern=f" *(?:{choices}) *")
            position = self.op("Add", position, self.op("Where", matches, bit, 0))
        return position

    def walk(self, matrix: str, steps: _Steps) -> str:
        """The step at which each row of the matrix stays, as a column."""
        tables = (np.array(steps.columns), np.array(steps.cuts), np.array(steps.nexts).ravel())
        columns, cuts, nexts = map(self.constant, tables)
        body, integer = _Graph(self.namer), self.onnx.TensorProto.INT64
        count, going, step = (self.namer.fresh(f"Loop.{name}") for name in ("count", "going", "step"))
        value = body.op("GatherElements", matrix, body.op("Gather", columns, step), axis=1)
        side = body.op("Cast", body.op("GreaterOrEqual", value, body.op("Gather", cuts, step)), to=integer)
        side = body.op("Where", body.op("IsNaN", value), 2, side)
        after = body.op("Gather", nexts, body.op("Add", body.op("Mul", step, 3), side))
        more = body.op("GreaterOrEqual", body.op("ReduceMax", after, keepdims=0), steps.n_ends)
        column = ("rows", 1)
        takes = [self.info(count, np.int64, ()), self.info(going, bool, ()), self.info(step, np.int64, column)]
        gives = [self.info(more, bool, ()), self.info(after, np.int64, column)]
        first = self.op("Expand", [steps.start], self.op("Concat", self.op("Shape", matrix, end=1), [1], axis=0))
        has_rows = self.op("Greater", self.op("Size", first), 0)
        loop = self.onnx.helper.make_graph(body.nodes, "step", takes, gives)
        return self.op("Loop", len(steps.nexts), has_rows, first, body=loop)


def to_onnx(tree: Model) -> bytes:
    plan, namer = ExportPlan(tree), Namer(tree)
    plan.require_whole_rows("ONNX")
    gap_names, graph = _gap_names(tree, namer), _Graph(namer)
    values, predictions = tree.nodes.values, tree.row_predictions
    labels = prediction_labels(tree, "ONNX")
    if labels and not isinstance(labels[0], str):
        predictions = np.array(predictions.tolist(), np.array(labels).dtype)
    blank = {"O": "", "f": np.nan}.get(predictions.dtype.kind, 0)
    outputs = {
        namer.fresh("node"): np.append(tree.nodes.ids, REFUSED),
        namer.fresh("prediction"): np.append(predictions, np.array([blank], predictions.dtype)),
    }
    if tree.target.classes:
        outputs[namer.fresh("probabilities")] = np.vstack([values, np.full(values.shape[1], np.nan)])
    elif labels:
        outputs[namer.fresh("estimate")] = np.append(values, np.nan)

    columns: list[str] = []
    takes, first_columns = [], {}
    for described in _graph_inputs(tree):
        if not described.name:
            raise ValueError("ONNX cannot express an input whose name is empty: rename the column")
        gaps = gap_names.get(described.name)
        takes += [graph.info(described.name, input_type(described)), *([graph.info(gaps, bool)] if gaps else [])]
        first_columns[described.name] = len(columns)
        columns += [graph.op("Unsqueeze", column, [1]) for column in graph.as_doubles(described, gaps)]
    ends = graph.op("Squeeze", graph.walk(graph.op("Concat", *columns, axis=1), _Steps(plan, first_columns)), [1])
    gives = [
        graph.info(graph.op("Gather", table, ends, name=name), table.dtype, ("rows", *table.shape[1:]))
        for name, table in outputs.items()
    ]
    helper = graph.onnx.helper
    has_patterns = any(node.op_type == "RegexFullMatch" for node in graph.nodes)
    opset, ir_version = _VERSIONS_WITH_PATTERNS if has_patterns else _VERSIONS
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 3)]
    whole = helper.make_graph(graph.nodes, "tree", takes, gives)
    model = helper.make_model(whole, opset_imports=opsets, ir_version=ir_version, producer_name="arbor")
    helper.set_model_props(model, {"classes": json.dumps(tree.target.classes)})
    return model.SerializeToString()
