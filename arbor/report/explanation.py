"""Why one row gets its prediction."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..base.schema import MISSING_LEVEL, Column, Input, Label
from ..base.text import label_text, printable, time_of, value_text
from ..base.text_table import Grid
from ..model.model import Model
from ..model.printing import MAX_LEVELS_SHOWN
from ..model.rule import Rule, branch_conditions, routes_of
from ..model.views import Node
from ..table.columns import locate, scoring_table
from ..table.frames import open_frame
from ..table.series import is_a
from .style import Style, amount


class Step(NamedTuple):
    """One split on the row's path."""

    #: The id of the node that the step leads to. A step that distributes the row stays at its own node.
    node: int
    input: str
    #: The row's value, or None if it is missing.
    value: Any
    #: Why the row went this way.
    reason: str
    #: The probability or estimate after the step, and what the step added to it.
    estimate: float
    change: float


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    """`baseline` and the changes of the steps add up to `estimate`."""

    #: What `predict` and `apply` give for the row.
    prediction: Any
    node: int
    #: The class whose probability is followed; None for an interval target.
    event: Label | None
    baseline: float
    estimate: float
    steps: tuple[Step, ...]
    _grid: Grid

    @property
    def contributions(self) -> dict[str, float]:
        """The changes added up by input, the largest in size first."""
        totals: dict[str, float] = {}
        for step in self.steps:
            totals[step.input] = totals.get(step.input, 0.0) + step.change
        return dict(sorted(totals.items(), key=lambda item: -abs(item[1])))

    def __repr__(self) -> str:
        return self._grid.text()

    def _repr_html_(self) -> str:
        return self._grid.html()


def explain(tree: Model, row: Any, event: Label | None = None) -> Explanation:
    style, X = Style(tree, event), _as_table(row)
    if (n_rows := open_frame(X).shape[0]) != 1:
        raise ValueError(f"explain takes one row, but was given {n_rows:,}: pass one, such as X.iloc[[0]] or X[:1]")
    path = [Node(tree, int(tree.positions(X)[0]))]
    while (parent := path[-1].parent) is not None:
        path.append(parent)
    path.reverse()
    final = (tree.predict_proba(X)[0] if style.names else tree.estimates(X)[0]).tolist()
    k, cells = style.column(final), _cells(tree, X)
    estimates = [float(tree.nodes.values[node.position, k]) for node in path]
    if not path[-1].is_leaf:
        path, estimates = [*path, path[-1]], [*estimates, final[k]]

    steps, lines = [], [["0", "all rows", "", amount(path[0].rows), style.number(estimates[0]), ""]]
    for (node, child), (before, after) in zip(pairwise(path), pairwise(estimates), strict=True):
        rule = node.rule
        assert rule is not None and rule.described is not None
        value, reason = cells[rule.input], _reason(rule, node, child, cells)
        steps.append(Step(child.id, rule.input, value, reason, after, after - before))
        shown = "missing" if value is None else value_text(value, rule.described)
        numbers = amount(child.rows), style.number(after), style.number(after - before, "+")
        lines.append([str(child.id), reason, shown, *numbers])
    prediction = tree.predict(X).item(0)
    followed_name = f"P({style.names[k]})" if style.names else style.estimate_noun
    header = ["node", "step", "value", "rows", followed_name, "change"]
    verb = "decides" if tree.decides else "predicts"
    outcome = f"{label_text(prediction)}, with {followed_name} = " if style.names or tree.decides else ""
    title = f"For {style.target}, the tree {verb} {outcome}{style.number(final[k])}"
    followed = tree.target.classes[k] if style.names else None
    grid = Grid(title, header, lines, (1, 2))
    return Explanation(prediction, path[-1].id, followed, estimates[0], final[k], tuple(steps), grid)


def _as_table(row: Any) -> Any:
    if is_a(row, "pandas", "Series"):
        return row.to_dict()
    if isinstance(row, np.void) or (isinstance(row, np.ndarray) and row.ndim == 1 and row.dtype.names is None):
        return np.asarray(row)[None]
    if isinstance(row, list | tuple) and row and not isinstance(row[0], list | tuple | dict | np.ndarray):
        return row._asdict() if hasattr(row, "_asdict") else [row]
    return row


def _cells(tree: Model, X: Any) -> dict[str, Any]:
    """The row's value of each input that the tree reads, as the tree reads it."""
    places = {described.name: j for j, described in enumerate(tree.inputs)}
    used = [places[described.name] for described in tree.used_inputs]
    table = scoring_table(X, tree.inputs, used)
    frame, cells = open_frame(X), {}
    for described, column, j in zip(table.inputs, table.columns, locate(frame, tree.inputs, used), strict=True):
        cells[described.name] = _cell(described, column, frame.column(j))
    return cells


def _cell(described: Input, column: Column, given: Any) -> Any:
    value = column.array[0].item()
    if value != value or (column.gaps is not None and column.gaps[0]):
        return None
    if column.lookup is None:
        return value if described.unit is None else time_of(value, described)
    if not 0 <= value < len(column.lookup) or (level := column.lookup[value]) == MISSING_LEVEL:
        return None
    return described.levels[level] if level >= 0 else np.asarray(given, object)[0]


def _reason(rule: Rule, node: Node, child: Node, cells: dict[str, Any]) -> str:
    name, value = printable(rule.input), cells[rule.input]
    branch = routes_of(rule).branch_of(value)
    if isinstance(branch, int) and child != node:
        return _branch_text(rule, node.children.index(child), value)
    if branch == "unseen":
        cause = f"{name} has a level that is new here"
    else:
        cause = f"{name} is missing" if value is None else f"{name} is treated as missing"
        for surrogate in node.surrogates:
            if child != node and isinstance(routes_of(surrogate).branch_of(cells[surrogate.input]), int):
                text = _branch_text(surrogate, node.children.index(child), cells[surrogate.input])
                return f"{cause}, and surrogate {text}"
    return f"{cause}, so the row is shared among the branches" if child == node else cause


def _branch_text(rule: Rule, branch: int, value: Any) -> str:
    """The text is true of the value, even of a fraction or a negative number where training had none."""
    condition = branch_conditions(rule)[branch].without_gaps()
    if (numbers := condition.input.numbers) and (value % 1 or (numbers == "counts" and value < 0)):
        condition = condition.with_fractions()
    return condition.text(MAX_LEVELS_SHOWN)
