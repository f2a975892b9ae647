"""Options in the library's terms. Those that name columns or classes can be settled only once the file is read."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ..base.declarations import declarations
from ..base.messages import named
from ..base.quoting import quoted
from ..base.schema import Label, Target
from ..datafiles.cells import is_text, stored_type
from ..datafiles.read import resolve
from ..growth.options import Options, SelectionOptions
from ..growth.settings import implied_by_exposure
from ..measures import Measure
from ..table.target import ORDERS, with_event
from .data import given
from .values import items, label, scalar

Pairs = list[tuple[str, Any]]


def growth_options(args: Namespace, inputs: Sequence[str], target: Target) -> Options:
    options = given(args, declarations(Options))
    for name, value in options.items():
        if name == "missing":
            everywhere = {column: policy for key, policy in value if not key for column in inputs}
            options[name] = everywhere | {resolve(key, inputs): policy for key, policy in value if key}
        elif name == "cut_points":
            options[name] = {}
            for key, listed in value:
                options[name].setdefault(resolve(key, inputs), []).extend(map(scalar, items(listed)))
        elif name in ("monotonic_cst", "round_cuts"):
            options[name] = _keyed(name, value, lambda key: resolve(key, inputs))
        elif name in ("class_weight", "priors"):
            is_keyword = len(value) == 1 and not value[0][0] and isinstance(value[0][1], str)
            options[name] = value[0][1] if is_keyword else _keyed(name, value, lambda key: label(key, target.classes))
        elif name in ("costs", "profits"):
            options[name] = _matrix(name, value, target.classes)
    return Options().changed(options | {"criterion": criterion(args)})


def criterion(args: Namespace) -> str:
    return implied_by_exposure(Options(**given(args, ["criterion"])), vars(args).get("exposure") or None).criterion


def selection_options(args: Namespace, before: SelectionOptions) -> SelectionOptions:
    """`before`, with the changes that the command line asks for."""
    changes = given(args, ["proportion"])
    if "measure" in args:
        changes["name"] = args.measure
    if "event" in args:
        changes["event"] = None  # the target's
    if len(weighting := given(args, ["with_priors", "ignore_priors"])) > 1:
        raise ValueError("--with-priors and --ignore-priors exclude each other: give only one")
    if weighting:
        changes["priors"] = "with_priors" in weighting
    measure = before.measure if isinstance(before.measure, Measure) else Measure(before.measure)
    chosen = given(args, declarations(SelectionOptions))
    chosen["measure"] = measure._replace(**changes)
    return replace(before, **chosen)


def with_given_event(args: Namespace, target: Target) -> Target:
    return with_event(target, label(args.event, target.classes)) if "event" in args else target


def given_stakes(args: Namespace, target: Target) -> dict[str, Any]:
    """The arguments that gains and cut-offs share. Items without a decision say what a taken row earns."""
    stakes = {"decision": label(args.decision, target.classes)} if "decision" in args else {}
    for name, value in given(args, ["profits", "costs"]).items():
        by_class = {label(key, target.classes): number for key, number in value}
        stakes[name] = by_class if set(by_class) <= set(target.classes) else _matrix(name, value, target.classes)
    return stakes


def target_order(args: Namespace, y: pa.Table) -> Any:
    if "target_order" not in args:
        return None
    first, *others = args.target_order
    return first if first in ORDERS and not others else _cells(args.target_order, y.column(0))


def special_codes(args: Namespace, X: pa.Table) -> dict[str, list[Any]]:
    codes: dict[str, list[Any]] = {}
    for key, listed in vars(args).get("special_codes", ()):
        name = resolve(key, X.column_names)
        codes.setdefault(name, []).extend(_cells(items(listed), X[name]))
    return codes


def _cells(texts: list[str], column: pa.ChunkedArray) -> list[Any]:
    """Texts as values of the column."""
    stored = stored_type(column)
    if pa.types.is_boolean(stored):
        return [label(text, (False, True)) for text in texts]
    return texts if is_text(stored) else list(map(scalar, texts))


def _keyed(option: str, pairs: Pairs, meaning: Callable[[str], Any]) -> dict[Any, Any]:
    for key, value in pairs:
        if not key:
            raise ValueError(named(option) + f" needs items of the form NAME=NUMBER, not {value!r}")
    return {meaning(key): value for key, value in pairs}


def _matrix(option: str, pairs: Pairs, classes: Sequence[Label]) -> dict[Label, dict[Label, Any]]:
    matrix: dict[Label, dict[Label, Any]] = {actual: {} for actual in classes}
    for key, value in pairs if classes else ():
        # A class may have a colon of its own.
        readings = [(label(key[:i], classes), key[i + 1 :]) for i, character in enumerate(key) if character == ":"]
        if not (fitting := [(actual, decision) for actual, decision in readings if actual in classes and decision]):
            raise ValueError(
                named(option) + f" needs items of the form CLASS:DECISION=NUMBER, not {key or value!r}: "
                f"the classes are {quoted(list(classes), 200)}"
            )
        actual, decision = fitting[0]
        matrix[actual][label(decision, classes)] = value
    return matrix
