"""A tree as statements for a SAS DATA step."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ..base.quoting import quoted
from ..base.schema import EXACT_WHOLE, Input
from ..base.text import number_text
from ..base.times import NANOSECONDS, SAS_EPOCH_DAY
from ..model.decisions import TIE_TOLERANCE
from ..model.model import Model
from .plan import REFUSED, ExportPlan, Namer, as_double, inexpressible, prediction_labels, probability_names
from .predicates import ALWAYS, Predicate, Test, infix, rewritten, without_infinities

MAX_NAME_BYTES = 32
# SAS may cut a line at 256 bytes. Quoting can double a text, and a word that passes the width has a line to itself.
_LINE_BYTES, _PIECE_BYTES, _LABEL_BYTES = 120, 64, 110
_WORD = re.compile(r"(?:'[^']*'|/\*.*?\*/|input\(.*?\)|[^ '])+")
_OPERATORS = frozenset({"and", "or", "not", "in", "eq", "ne", "lt", "le", "gt", "ge", "min", "max"})


def to_sas(
    tree: Model,
    *,
    node: str | bool = True,
    prediction: str | bool = True,
    probabilities: Sequence[str] | bool = True,
    first_node: int = 0,
    columns: Mapping[str, Sequence[Any]] | None = None,
    class_columns: Mapping[str, Sequence[Any]] | None = None,
    upper_case: bool = False,
) -> str:
    """Statements to put after SET. Each output is a name, True for its default name, or False to leave it out.

    `first_node` is added to node ids. `columns` are more outputs, with a value for each node by position, and
    `class_columns` have a value for each class, of which a row gets that of its likeliest. None is a missing value.
    With `upper_case`, text inputs are matched without regard to case or leading blanks.
    """
    plan, namer = ExportPlan(tree), Namer(tree, MAX_NAME_BYTES)
    plan.require_plain_levels("SAS")
    writer = _Writer(plan, namer, upper_case)
    for name in namer.name(node, "node"):
        writer.by_node[sas_name(name)] = [id + first_node for id in plan.ids]
    for given, size, kept in (
        (columns, tree.n_nodes, writer.by_node),
        (class_columns, len(tree.target.classes), writer.by_class),
    ):
        for name, values in (given or {}).items():
            if len(values) != size or not size:
                raise ValueError(f"the output {name!r} has {len(values)} values, and the tree needs {size}")
            kept[sas_name(*namer.name(name, ""))] = list(values)
    predicted = [sas_name(name) for name in namer.name(prediction, "prediction")]
    defaults = [re.sub(r"\W", "_", name, flags=re.ASCII) for name in probability_names(tree)]
    writer.means = [sas_name(name) for name in namer.names(probabilities, defaults)]
    labels = dict(zip(writer.means, probability_names(tree), strict=True)) if probabilities is True else {}
    if tree.actions is not None:
        writer.by_node |= {name: tree.node_predictions.tolist() for name in predicted}
    elif tree.target.kind == "interval":
        writer.means = predicted
    elif predicted:
        kept = writer.by_class if tree.decisions is None else writer.by_decision
        kept[predicted[0]] = list(prediction_labels(tree, "SAS"))
    return sas_text([*writer.statements(), *label_statements(labels)])


def sas_text(statements: Iterable[str]) -> str:
    """Short lines, broken only between words."""
    lines = []
    for statement in statements:
        indent = " " * (len(statement) - len(statement.lstrip(" ")))
        first, *others = _WORD.findall(statement)
        lines.append(indent + first)
        for word in others:
            if len(f"{lines[-1]} {word}".encode()) > _LINE_BYTES:
                lines.append(indent + " ")
            lines[-1] += f" {word}"
    return "".join(f"{line}\n" for line in lines)


def label_statements(wanted: Mapping[str, str]) -> Iterator[str]:
    """Label each variable that could not have the name it wanted. A label is one constant, so a long one is cut."""
    for name, text in wanted.items():
        if name != text:
            start, *rest = _pieces("".join(own if own.isprintable() else " " for own in text), _LABEL_BYTES)
            yield f"label {name} = {_quoted(start + '...' * bool(rest))};"


class _Writer:
    def __init__(self, plan: ExportPlan, namer: Namer, upper_case: bool) -> None:
        self.plan, self.tree, self.namer, self.upper_case = plan, plan.tree, namer, upper_case
        self.by_node: dict[str, list[Any]] = {}
        self.by_class: dict[str, list[Any]] = {}
        self.by_decision: dict[str, list[Any]] = {}
        self.means: list[str] = []
        self.values = self.tree.nodes.values.tolist()
        folded: set[str] = set()
        for described in self.tree.used_inputs:
            name = described.name
            if name.upper() in folded or not name.isprintable() or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
                remedy = f"rename it in at most {MAX_NAME_BYTES} printable bytes that differ from others beyond case"
                raise inexpressible("SAS", described, "the name", remedy)
            folded.add(name.upper())
            self._check_levels(described)

    def statements(self) -> Iterator[str]:
        yield "/* A decision tree written by arbor. Include it in a DATA step, after SET. */"
        outputs = self.by_node | self.by_class | self.by_decision
        for name, values in outputs.items():
            if widths := [len(value.encode()) for value in values if isinstance(value, str)]:
                yield f"length {name} $ {max(*widths, 1)};"
        if outputs or self.means:
            yield f"call missing({', '.join([*outputs, *self.means])});"
        if self.plan.shares:
            yield from self._sweep()
            return
        nodes, decisions = self.tree.nodes, self.tree.decisions
        by_node = self.by_node | dict(zip(self.means, nodes.values.T.tolist(), strict=False))
        likeliest = nodes.values.argmax(axis=1)
        chosen = likeliest if decisions is None else decisions.choose(nodes.values)
        for labelled, choices in ((self.by_class, likeliest), (self.by_decision, chosen)):
            by_node |= {name: [labels[k] for k in choices.tolist()] for name, labels in labelled.items()}
        yield from self._select(0, by_node, "")

    def _select(self, position: int, by_node: dict[str, list[Any]], indent: str) -> Iterator[str]:
        cases = list(self.plan.chain(position))
        if len(cases) == 1:
            yield indent + _assignments(by_node, cases[0].to)
            return
        yield f"{indent}select;"
        for when, to, is_final in cases:
            opening = f"{indent}  " + ("otherwise do;" if when is ALWAYS else f"when ({self._condition(when)}) do;")
            if is_final:
                yield from (opening, f"{indent}    {_assignments(by_node, to)}")
            else:
                yield from (opening, *self._select(to, by_node, indent + "    "))
            yield f"{indent}  end;"
        yield f"{indent}end;"

    def _sweep(self) -> Iterator[str]:
        """Visit the nodes in order, passing on the share of the row that reaches each."""
        plan, n_nodes, n_means = self.plan, self.tree.n_nodes, len(self.values[0])
        share, mean, i, stopped, refused, best = (
            self.namer.fresh(f"_arbor_{name}") for name in ("share", "mean", "i", "stopped", "refused", "best")
        )
        for array, size in ((share, n_nodes), (mean, n_means)):
            yield f"array {array}[{size}] _temporary_;"
            yield f"do {i} = 1 to {size}; {array}[{i}] = 0; end;"
        yield f"drop {i} {stopped} {refused} {best};"
        yield f"{share}[1] = 1; {stopped} = 0; {refused} = 0; {best} = .;"
        for position in range(n_nodes):
            own = f"{share}[{position + 1}]"
            stop = f"if {stopped} = 0 then do; {stopped} = 1; {_assignments(self.by_node, position)} end;"
            yield f"if {own} > 0 then do;"
            if position not in plan.splits:
                yield f"  {stop}"
                for k, value in enumerate(self.values[position], 1):
                    yield f"  {mean}[{k}] = {mean}[{k}] + {own} * {sas_literal(value)};"
            for when, to, _ in plan.splits.get(position, ()):
                yield f"  if {self._condition(when)} then do;"
                if to == position:
                    yield f"    {stop}"
                    yield from (f"    {share}[{k + 1}] = {own} * {part!r};" for k, part in plan.shares[to].items())
                else:
                    yield f"    {refused} = 1; _error_ = 1;" if to == REFUSED else f"    {share}[{to + 1}] = {own};"
                yield "  end;"
            yield "end;"
        means = [f"{mean}[{k + 1}]" for k in range(n_means)]
        yield f"if {refused} = 0 then do;"
        yield from (f"  {name} = {value};" for name, value in zip(self.means, means, strict=False))
        yield from _choose(self.by_class, best, [(value, "0") for value in means])
        if self.tree.decisions is not None:
            profits = list(zip(*self.tree.decisions.profit, strict=True))
            sums = [(_dot(means, row), _dot(means, [TIE_TOLERANCE * abs(x) for x in row])) for row in profits]
            yield from _choose(self.by_decision, best, sums)
        yield "end;"
        if self.by_node:
            yield f"if {refused} = 1 then do; call missing({', '.join(self.by_node)}); end;"

    def _condition(self, when: Predicate) -> str:
        return infix(rewritten(when, without_infinities), self._test)

    def _test(self, test: Test) -> str:
        described, operator, values = test
        name = sas_name(described.name)
        present = f"not missing({name})"
        if not values:
            return present if operator == "present" else f"missing({name})"
        if described.kind == "interval" or described.value_type == "float":
            comparison = _one_by_one(name, operator, [_exact(_number(described, value)) for value in values])
        elif described.value_type != "text":
            comparison = f"{name} {operator} ({', '.join(sas_literal(_number(described, x)) for x in values)})"
        else:
            subject = f"upcase(left({name}))" if self.upper_case else f"left({name})" if described.trimmed else name
            levels = [self._as_matched(level) for level in values]
            texts = list(map(sas_literal, levels))
            if any(len(level.encode()) > _PIECE_BYTES for level in levels):  # a list takes no joined pieces
                comparison = _one_by_one(subject, operator, texts)
            else:
                comparison = f"{subject} {operator} ({', '.join(texts)})"
        # SAS sorts missing values below all others.
        return f"{present} and {comparison}" if operator in ("<", "not in") else comparison

    def _as_matched(self, level: str) -> str:
        return level.strip(" ").upper() if self.upper_case else level.rstrip(" ")

    def _check_levels(self, described: Input) -> None:
        seen = {"": "a missing value"}
        for level in described.levels:
            if isinstance(level, str):
                if (matched := self._as_matched(level)) in seen:
                    remedy = f"it cannot tell it from {seen[matched]}, so recode the level"
                    raise inexpressible("SAS", described, f"the level {quoted(level, 60)}", remedy)
                seen[matched] = f"{quoted(level, 60)}"


def _one_by_one(subject: str, operator: str, values: list[str]) -> str:
    if operator == "in":
        return "(" + " or ".join(f"{subject} = {value}" for value in values) + ")"
    return " and ".join(f"{subject} {operator.replace('not in', 'ne')} {value}" for value in values)


def _choose(outputs: dict[str, list[Any]], best: str, scores: list[tuple[str, str]]) -> Iterator[str]:
    """Assign the first of the choices whose score is the highest, give or take its rounding error."""
    if outputs:
        yield f"  {best} = .;"
        yield from (f"  {best} = max({best}, ({score}) - ({error}));" for score, error in scores)
        for k, (score, error) in reversed(list(enumerate(scores))):
            yield f"  if ({score}) + ({error}) >= {best} then do; {_assignments(outputs, k)} end;"


def _dot(names: list[str], factors: Sequence[float]) -> str:
    return " + ".join(f"{name} * {factor!r}" for name, factor in zip(names, factors, strict=True))


def _assignments(outputs: dict[str, list[Any]], index: int) -> str:
    if index == REFUSED:
        return "_error_ = 1;"
    return " ".join(f"{name} = {sas_literal(own[index])};" for name, own in outputs.items() if own[index] is not None)


def _number(described: Input, value: Any) -> float:
    """SAS counts dates in days, and times and durations in seconds. Its epoch is 1960."""
    if described.unit is None:
        return as_double("SAS", described, value)
    shift = 0 if described.value_type == "duration" else -SAS_EPOCH_DAY * NANOSECONDS["D"]
    size = NANOSECONDS["D" if described.value_type == "date" else "s"]
    return (value * NANOSECONDS[described.unit] + shift) / size


def _exact(number: float) -> str:
    """SAS may read a decimal as a neighbouring double, so a cut that would need rounding is given by its bits."""
    text = number_text(number)
    if len(text) <= 15 and Decimal(text) == Decimal(number):
        return text
    return f"input('{struct.pack('>d', number).hex().upper()}', hex16.) /* {text} */"


def _pieces(text: str, n_bytes: int) -> Iterator[str]:
    while text:
        yield (piece := text[:n_bytes].encode()[:n_bytes].decode(errors="ignore"))
        text = text[len(piece) :]


def _quoted(text: str) -> str:
    # Single quotes keep the macro processor away from & and %.
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else f"'{text.encode().hex()}'x"


def sas_literal(value: Any) -> str:
    if isinstance(value, str):
        return " || ".join(map(_quoted, _pieces(value or " ", _PIECE_BYTES)))
    if isinstance(value, int) and abs(value) > EXACT_WHOLE:
        raise ValueError(f"SAS cannot hold the 64-bit integer {value} as an output: relabel it as text")
    return "." if value != value else number_text(float(value))


def sas_name(name: str) -> str:
    if not name.isprintable():
        raise ValueError(f"SAS cannot express the name {name!r}: choose a printable one")
    is_plain = name.isascii() and name.isidentifier() and name.lower() not in _OPERATORS
    return name if is_plain else _quoted(name) + "n"
