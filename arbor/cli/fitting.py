"""The steps of `arbor fit` that its run on a cluster and `arbor edit` share."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from ..base.schema import Target
from ..base.text import count_text, label_text, labels_text, printable
from ..datafiles.column_types import ColumnReport
from ..datafiles.options import ReadOptions
from ..datafiles.read import Dataset, read_table, resolve
from ..datafiles.text_column import BY_DATE_FORMAT
from ..growth.options import Options
from ..growth.settings import kind_for
from ..table.target import encode_target
from ..tree import Tree
from . import settings
from .console import Console
from .data import given, naming, read_options, with_known_target
from .show import conclude
from .source import source_of

# A larger tree is printed in part, to fit a screen.
FITTED_LEAVES = 20
# The options that give a column a part other than that of an input.
_ROLES = {"target": "target", "sample_weight": "weight", "exposure": "exposure", "groups": "groups"}


def finish(tree: Tree, args: Namespace, console: Console, **facts: Any) -> None:
    console.say("")
    conclude(as_told(tree, args), args.output, console, FITTED_LEAVES, **facts)


def as_told(tree: Tree, args: Namespace) -> Tree:
    """The tree with what the command line says about its file and its columns."""
    names = [described.name for described in tree.inputs] + [tree.target.name]
    labels = {resolve(name, names): text for name, text in vars(args).get("column_label", ())}
    return tree.with_labels(labels).replace(source=source_of(args))


def read_to_fit(args: Namespace, console: Console) -> tuple[Dataset, dict[str, str]]:
    """The rows whose target is known, and the parts of the columns that are no inputs."""
    options, wanted = columns_to_read(args)
    with naming(args.file):
        with console.progress(f"Reading {args.file}"):
            data = read_table(args.file, options, columns=wanted)
        data, roles = assign_roles(args, data)
        introduce(f"Read {count_text(len(data.table), 'row')} from {args.file}", args.file, data, roles, console)
        data = with_known_target(data, data.name(args.target), args.file, console)
    return data, roles


def columns_to_read(args: Namespace) -> tuple[ReadOptions, list[str] | None]:
    """How to read the file, and which of its columns if not all."""
    options, ignored = read_options(args), dict.fromkeys(vars(args).get("ignore", ()), "ignore")
    named = list(given(args, list(_ROLES)).values())
    if len(set(named)) < len(named) or not set(ignored).isdisjoint(named):
        raise ValueError("a column can be only one of the target, the weight, the exposure, the groups and ignored")
    return replace(options, types={**options.types, **ignored}), [*args.inputs, *named] if "inputs" in args else None


def assign_roles(args: Namespace, data: Dataset) -> tuple[Dataset, dict[str, str]]:
    if "date_format" in args and not any(report.reason.startswith(BY_DATE_FORMAT) for report in data.columns):
        raise ValueError(
            f"--date-format {args.date_format!r} fits no column: correct it or leave it out. Text that the file "
            "stores as such, or with few dates among it, also needs --type COLUMN=date"
        )
    for name, _ in vars(args).get("column_label", ()):  # a slip should not wait for the end of the fit
        data.name(name)
    roles = {data.name(name): _ROLES[option] for option, name in given(args, list(_ROLES)).items()}
    # A column that the user chose, or gave a part, is used even if it looks like an identifier.
    return data.keeping([*roles, *vars(args).get("inputs", ())]), roles


def inputs_of(data: Dataset, roles: dict[str, str]) -> Any:
    if (X := data.inputs(*roles)).num_columns == 0:
        raise ValueError("no column is left to split on")
    return X


def encoded_target(args: Namespace, y: Any, names: list[str]) -> tuple[Target, Any]:
    """`y` is a table of one column, and `names` lists all that were read."""
    order = settings.target_order(args, y)
    declared = [kind for name, kind in vars(args).get("types", ()) if _is_column(name, y.column_names[0], names)]
    kind = "interval" if declared[-1:] == ["interval"] else kind_for(settings.criterion(args), order)
    target, encoded = encode_target(y, kind, order=order)
    return settings.with_given_event(args, target), encoded


def _is_column(name: str, column_name: str, names: list[str]) -> bool:
    try:
        return resolve(name, names) == column_name
    except ValueError:  # a column that was not read
        return False


def role_of(report: ColumnReport, roles: dict[str, str]) -> str:
    return roles.get(report.name, "left out" if report.left_out else "input")


def introduce(heading: str, path: str, data: Dataset, roles: dict[str, str], console: Console) -> None:
    """Say how each column was typed."""
    console.say(heading)
    width = min(max(len(printable(report.name)) for report in data.columns), 32)
    for report in data.columns:
        name, kind = printable(report.name), report.kind or "unusable"
        part = kind if role_of(report, roles) == "input" else role_of(report, roles)
        console.say(f"  {name:{width}}  {part:8}  " + report.facts)
    for note in data.notes:
        console.warn(f"{path}: " + note)
    for report in data.columns:
        if report.left_out:
            console.warn(f"column {report.name!r} is left out: " + report.left_out)
        elif report.warning:
            console.warn(f"column {report.name!r}: " + report.warning)


def target_text(target: Target, options: Options) -> str:
    """How the target was understood, and which way each constraint therefore runs."""
    if target.classes:
        event = label_text(target.classes[target.event_position])
        lines = [f"The target is {target.kind}, with the classes {labels_text(target.classes, 10)}"]
        if target.event is None and len(target.classes) == 2:
            lines.append(f"The event is {event}, the last class: --event names another")
        subject = f"probability of {event}"
    else:
        as_classes = f"{target.name}=nominal"
        lines = [f"The target is interval. If its numbers stand for classes, give --type {as_classes!r}"]
        subject = f"prediction of {printable(target.name)}"
    for name, direction in (options.monotonic_cst or {}).items():
        if way := {1: "rise", -1: "fall"}.get(direction):
            lines.append(f"As {printable(name)} rises, the {subject} can only {way}")
    return "\n".join(lines)
