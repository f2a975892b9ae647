"""A tree as a Python module: the text of python_runtime.py, and then the tree."""

from collections.abc import Collection, Iterator
from importlib.resources import files
from typing import Any

from ..base.schema import Input
from ..base.times import NANOSECONDS
from ..model.decisions import TIE_TOLERANCE
from ..model.model import Model
from .plan import REFUSED, ExportPlan
from .predicates import ALWAYS, Test, as_held, infix, on_times
from .python_runtime import band_name


def to_python(tree: Model) -> str:
    plan, values = ExportPlan(tree), tree.nodes.values.tolist()
    ids, decisions = plan.ids, tree.decisions
    profits = {} if decisions is None else dict(zip(decisions.labels, zip(*decisions.profit, strict=True), strict=True))
    starts = {0}.union(*plan.shares.values()) & plan.splits.keys()
    lines = [files(__package__).joinpath("python_runtime.py").read_text(encoding="utf-8")]
    for start in sorted(starts):
        lines += ["", f"def _from_{ids[start]}(row):", *_block(plan, start, starts, "    "), ""]
    stops = [] if tree.actions is None else sorted([*plan.leaves, *plan.shares])
    tables: dict[str, dict[Any, str]] = {
        "INPUTS": {
            own.name: repr((_holds(own), NANOSECONDS.get(own.unit or "", 0))) for own in map(as_held, tree.used_inputs)
        },
        "DECISIONS": {label: repr(profit) for label, profit in profits.items()},
        "ACTIONS": {ids[at]: repr(tree.node_predictions.item(at)) for at in stops},
        "VALUES": {ids[leaf]: repr(tuple(values[leaf])) for leaf in plan.leaves},
        "SHARES": {ids[at]: repr({ids[k]: part for k, part in own.items()}) for at, own in plan.shares.items()},
        "WALKS": {ids[start]: f"_from_{ids[start]}" for start in sorted(starts)},
    }
    lines += ["", f"CLASSES = {tree.target.classes!r}", f"TIE_TOLERANCE = {TIE_TOLERANCE!r}"]
    for name, table in tables.items():
        lines += [f"{name} = {{", *[f"    {key!r}: {text}," for key, text in table.items()], "}"]
    return "\n".join(lines) + "\n"


def _block(plan: ExportPlan, position: int, starts: Collection[int], indent: str) -> Iterator[str]:
    for when, to, is_final in plan.chain(position, starts):
        inner = indent
        if when != ALWAYS:
            yield f"{indent}if {infix(when, _test)}:"
            inner += "    "
        if to == REFUSED:
            assert isinstance(when, Test)
            message = f"input {when.input.name!r} has a level that its node never saw in training"
            yield f"{inner}raise ValueError({message!r})"
        elif is_final or to in starts:
            yield f"{inner}return {'~' if is_final and to in plan.shares else ''}{plan.ids[to]}"
        else:
            yield from _block(plan, to, starts, inner)


def _test(test: Test) -> str:
    test = on_times(test)
    if test.input.origin == "band":
        test = test._replace(values=tuple(map(band_name, test.values)))
    value = f"row[{test.input.name!r}]"
    if test.operator in ("<", ">="):
        return f"{value} {test.operator} {test.values[0]!r}"
    if not test.values:
        return f"{value} {'is' if test.operator == 'missing' else 'is not'} nan"
    membership = f"{value} {test.operator} {{{', '.join(map(repr, test.values))}}}"
    return membership if test.operator == "in" else f"{value} is not nan and {membership}"


def _holds(described: Input) -> str:
    if described.origin in ("band", "mixed"):
        return "bands" if described.origin == "band" else "names"
    if described.trimmed and described.value_type == "text":
        return "trimmed text or blanks" if described.blank_is_missing else "trimmed text"
    if described.value_type in ("date", "datetime"):
        return "times with a zone" if described.time_zone else "times without a zone"
    return {"duration": "durations", "text": "text"}.get(described.value_type, "numbers")
