"""The flags that commands share: one for each declared option, and the command line's own."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..base.declarations import declarations
from ..base.messages import Mention, Message
from ..growth import options
from .values import column_type, items, pair, pairs, scalar, single, yes_no

# Every other flag is its Python name, with hyphens.
_RENAMED = {"sample_weight": "--weight", "missing": "--missing-policy", "missing_cells": "--missing", "types": "--type"}
# How a declared option is parsed, by its metavar. Any other is pairs if it has an equals sign, and else a scalar.
_PARSERS: dict[str | None, Callable[[str], Any]] = {
    **dict.fromkeys(("NAME", "POLICY", "CLASS", "auto|min|1se"), str),
    **dict.fromkeys(("A,B,...", "ORDER"), items),
    "auto|yes|no": yes_no,
    "COLUMN=A,B,...": pair,
}


class Flag(NamedTuple):
    #: The name in Python. An option that is not given is not passed on, so the library's default holds.
    name: str
    #: None for a switch.
    metavar: str | None
    help: str
    parse: Callable[[str], Any] = scalar

    @property
    def flag(self) -> str:
        return _RENAMED.get(self.name, "--" + self.name.replace("_", "-"))

    @property
    def repeats(self) -> bool:
        return self.parse in (column_type, items, pair, pairs, single)


def _declared(group: type, **followers: tuple[Flag, ...]) -> dict[str, Flag]:
    """A flag for each option of a group. Some are followed by flags of the command line's own."""
    found = []
    for name, (default, _, metavar, text, shows_none) in declarations(group).items():
        if metavar and (default is not None or shows_none):
            text += f" (default: {str(default).lower().removesuffix('.0')})"
        parse = _PARSERS.get(metavar, pairs if "=" in (metavar or "") else scalar)
        found += [Flag(name, metavar, text, parse), *followers.get(name, ())]
    return {flag.name: flag for flag in found}


# fmt: off
WEIGHTS = (
    Flag("sample_weight", "COLUMN", "each row's weight; '' for none, if the model names one", str),
    Flag("exposure", "COLUMN", "the time, volume or claims behind each row; turns criterion auto to poisson", str),
)
COLUMNS = (
    Flag("inputs", "A,B,...", "split on these columns only", items),
    Flag("ignore", "A,B,...", "leave these columns out", items),
    *WEIGHTS,
    Flag("column_label", "COLUMN=TEXT", "what an input or the target means, for reports", pair),
    _declared(options.TargetOptions)["target_order"],
    _declared(options.TableOptions)["special_codes"],
)
EVENT = Flag("event", "CLASS", "the class that lift, gains and pictures are about; the model's unless given", str)
PICTURE = (
    Flag("max_leaves", "N", "fold the tree to this many ends"),
    Flag("max_depth", "N", "fold what lies deeper"),
    Flag("node", "ID", "draw only the branch below this node"),
    EVENT,
    Flag("with_validation", None, "show the rates of the fit's validation rows too"),
    Flag("scale", "N", "for PNG: pixels to each of the SVG's (default: 2)"),
)
WITH_PRIORS = Flag("with_priors", None, "measure with each class at the share that priors or class weights give it")
SUBTREE = _declared(
    options.SubtreeOptions,
    cp=(Flag("validation", "FILE", "choose the subtree on these rows", str),),
    measure=(
        Flag("proportion", "SHARE", "the share of the rows, best first, that lift looks at (default: 0.25)"),
        WITH_PRIORS,
        Flag("ignore_priors", None, "measure the rows as they are, without priors or class weights"),
    ),
).values()
GROUPS = Flag("groups", "COLUMN", "keep rows that share this column's value in one fold", str)
READING = (
    Flag("types", "COLUMN=TYPE", "interval, nominal, text, date, ordinal, ordinal:LOW,MID,HIGH or ignore; "
         "for the target too", column_type),
    Flag("missing_cells", "CELL", "a cell that means missing, such as ? or -99", single),
    Flag("delimiter", "CHAR", "what separates cells: a character, or tab", str),
    Flag("encoding", "NAME", "such as cp1252 or utf-16, if it is not UTF-8", str),
    Flag("header_row", "N", "the row of column names, from 1; 0 if there is none", int),
    Flag("sheet", "SHEET", "the name or position of a workbook's sheet; the first unless given", str),
    Flag("decimal", "CHAR", "the decimal separator, a point unless given", str),
    Flag("thousands", "CHAR", "the thousands separator", str),
    Flag("date_format", "FORMAT", "such as %d/%m/%Y", str),
    *_declared(options.ThreadOptions).values(),
)
SCORING = (
    *READING,
    Flag("allow_new_levels", None, "accept a column in which no value is a level that the model knows"),
)
CLUSTER = (
    Flag("scheduler", "ADDRESS", "fit on Parquet files with the Dask cluster at this address, or with local, start "
         "one on this machine", str),
)
# fmt: on

FIT: dict[str, Iterable[Flag]] = {
    "columns": COLUMNS,
    "limits on growth": _declared(options.SizeOptions).values(),
    "the search for splits": _declared(options.SearchOptions).values(),
    "missing values and new levels": _declared(options.GapOptions).values(),
    "classes": (_declared(options.TargetOptions)["event"], *_declared(options.ClassOptions).values()),
    "pruning": (*SUBTREE, *_declared(options.FoldOptions, cv=(GROUPS,)).values()),
    "reading files": READING,
    "tables beyond one machine": CLUSTER,
}
# A subtree is chosen in the editor, so only the flags that say how subtrees are judged apply.
EDIT: dict[str, Iterable[Flag]] = {
    **{title: group for title, group in FIT.items() if group is not CLUSTER},
    "pruning": [flag for flag in SUBTREE if flag.name not in ("subtree", "ccp_alpha", "cp")],
    "reading files": SCORING,
}
RANK: dict[str, Iterable[Flag]] = {
    title: FIT[title] for title in FIT if title != "pruning" and FIT[title] is not CLUSTER
}
STAKES = (
    Flag("profits", "CLASS=N,...", "what a taken row of each class earns, or CLASS:DECISION=N as in fit", pairs),
    Flag("costs", "CLASS=N,...", "the same, as costs; the model's profits or costs unless either is given", pairs),
    Flag("decision", "NAME", "the decision that the rows up to a cut-off get", str),
    Flag("ascending", None, "take the lowest predictions first, whatever the profits"),
)
#: Flags by the names that messages use: those of `arbor run`, and all.
PROGRAM_FLAGS = {flag.name: flag.flag for flag in READING} | {"ReadOptions.missing": "--missing"}
FLAGS = PROGRAM_FLAGS | {flag.name: flag.flag for group in (*FIT.values(), STAKES, PICTURE) for flag in group}
# How a value that a message proposes is typed in a shell, if not as it is.
_TYPED: dict[str, Callable[[Any], str]] = {
    "--delimiter": repr,
    "--decimal": repr,
    "--thousands": '"{}"'.format,
    "--missing": shlex.join,
    "--type": lambda types: " ".join(repr(f"{column}={kind}") for column, kind in types.items()),
}


def spelled(text: str, flags: Mapping[str, str] = FLAGS) -> str:
    """The text, with flags for the options that it carries as data."""

    def spell(mention: Mention) -> str:
        if (flag := flags.get(mention.option)) is None:
            return str(mention)
        return flag if mention.value is None else f"{flag} {_TYPED.get(flag, str)(mention.value)}"

    return text.spelled(spell) if isinstance(text, Message) else text
