"""The commands and their arguments. It imports nothing heavy, so that --help is quick."""

import argparse
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from ..base.version import __version__
from ..export import DIALECTS, FORMATS
from . import flags
from .flags import Flag
from .values import items, node_ids, pair, port

_FILE = "a CSV, TSV, Parquet, Excel, SAS, SPSS or Stata file, a folder, or a quoted pattern such as 'data/*.csv'"
_MODEL = "a model that arbor fit -o saved"
_LABELLED = {"columns": flags.WEIGHTS, "reading files": flags.SCORING}
_ASSESSING = {"figures": [flags.EVENT, flags.WITH_PRIORS], **_LABELLED}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"arbor: error: {message}\nSee {self.prog} --help\n")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        choices = list(action.choices or ())
        if value not in choices and (nearest := get_close_matches(str(value), choices, n=1)):
            self.error(f"{value!r} is not one of {', '.join(choices)}; did you mean {nearest[0]}?")
        super()._check_value(action, value)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse unknown words here, where the options of the subcommand are at hand to suggest one."""
        known, unknown = super().parse_known_args(args, namespace)
        if unknown and os.path.isfile(unknown[0]):
            self.error(f"{unknown[0]!r} is a file too many. To read several, quote their pattern: 'data/*.csv'")
        if unknown:
            nearest = get_close_matches(unknown[0].partition("=")[0], self._option_string_actions, n=1)
            self.error(f"unknown argument {unknown[0]!r}" + (f"; did you mean {nearest[0]}?" if nearest else ""))
        return known, unknown


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="arbor",
        description="Exact decision trees that you can read, steer and run in SQL.",
        epilog="Start with: arbor fit FILE --target COLUMN -o model.json\nEach command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"arbor {__version__}", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", prog="arbor")
    for add in (
        _fit,
        _rank,
        _edit,
        _predict,
        _show,
        _assess,
        _monitor,
        _prune,
        _assign,
        _recalibrate,
        _export,
        _report,
        _run,
    ):
        add(commands)
    words = list(sys.argv[1:] if argv is None else argv)
    args = parser.parse_args(words, argparse.Namespace(words=words))
    if args.command is None:
        parser.exit(2, parser.format_help())
    if args.command in ("prune", "report", "show") and not (vars(args).get("file") or "validation" in args):
        for option in flags.SCORING:
            if option.name in args and option.name != "n_jobs":
                parser.error(f"{option.flag} says how to read a file of rows, and none is given: leave it out")
    return args


def _command(commands: Any, usage: str, summary: str, example: str, groups: Mapping[str, Iterable[Flag]]) -> _Parser:
    name = usage.split()[0]
    parser = commands.add_parser(
        name,
        help=summary,
        usage=f"arbor {usage} [options]",
        description=f"{summary[0].upper()}{summary[1:]}. For example:\n\n  arbor {name} {example}",
    )
    parser.set_defaults(output=None)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress, and no messages but warnings")
    for title, options in groups.items():
        group = parser.add_argument_group(title)
        for option in options:
            takes = {"action": "extend" if option.repeats else "store", "type": option.parse, "metavar": option.metavar}
            how = takes if option.metavar else {"action": "store_true"}
            help_text = flags.spelled(option.help).replace("%", "%%")
            group.add_argument(option.flag, dest=option.name, default=argparse.SUPPRESS, help=help_text, **how)
    return parser


def _fit(commands: Any) -> None:
    example = "loans.csv --target bad --ignore name --max-depth 4 -o model.json"
    parser = _command(commands, "fit FILE --target COLUMN", "grow, prune and print a tree", example, flags.FIT)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-t", "--target", metavar="COLUMN", required=True, help="the column to predict")
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the model as JSON")


def _rank(commands: Any) -> None:
    summary, example = "rank every input by its best split", "loans.csv --target bad"
    parser = _command(commands, "rank FILE --target COLUMN", summary, example, flags.RANK)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-t", "--target", metavar="COLUMN", required=True, help="the column to predict")
    parser.set_defaults(model=None)


def _edit(commands: Any) -> None:
    summary, example = "build or change a tree by hand, in a browser", "loans.csv --target bad -o model.json"
    parser = _command(commands, "edit FILE --target COLUMN", summary, example, flags.EDIT)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-t", "--target", metavar="COLUMN", required=True, help="the column to predict")
    parser.add_argument("--model", metavar="MODEL", help="start from this model, which stays as it is")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="save the model after each step; if it exists, go on from it"
    )
    parser.add_argument("--port", metavar="N", type=port, default=0, help="on 127.0.0.1; any free one unless given")
    parser.add_argument("--no-browser", action="store_true", help="only print the editor's address")


def _predict(commands: Any) -> None:
    summary, example = "add each row's node and prediction to a file", "model.json new.csv -o scored.csv"
    parser = _command(commands, "predict MODEL FILE", summary, example, {"reading files": flags.SCORING})
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-o", "--output", metavar="OUT", help="a .csv, .tsv or .parquet file, else standard output")
    parser.add_argument("--keep", metavar="A,B,...", type=items, action="extend", help="copy only these columns")


def _show(commands: Any) -> None:
    groups = {"columns": flags.WEIGHTS[:1], "reading files": flags.SCORING}
    parser = _command(commands, "show MODEL [FILE]", "print a saved tree", "model.json --rules", groups)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", nargs="?", help="rows to count in each node")
    _add_stat(parser)
    parser.add_argument("-o", "--output", metavar="OUT", help="write the nodes or rules as .csv, .tsv or .parquet")
    views = parser.add_argument_group("what to print in place of the tree").add_mutually_exclusive_group()
    for view, text in {
        "nodes": "a table of the nodes",
        "rules": "one merged rule for each leaf",
        "subtrees": "the pruning table",
        "importance": "how much each input does",
        "describe": "the tree, each node's figures and runners-up, the pruning table and importance",
    }.items():
        views.add_argument(f"--{view}", dest="view", action="store_const", const=view, help=text)


def _assess(commands: Any) -> None:
    summary, example = "measure a tree on rows whose target is known", "model.json holdout.csv"
    parser = _command(commands, "assess MODEL FILE", summary, example, {"cut-offs": flags.STAKES, **_ASSESSING})
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", help=_FILE)


def _monitor(commands: Any) -> None:
    summary, example = "measure how far new rows have shifted", "model.json new.csv --by-month opened --max-psi 0.25"
    parser = _command(commands, "monitor MODEL FILE", summary, example, _LABELLED)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-o", "--output", metavar="CHART", help="save a chart of the index as SVG")
    parser.add_argument("--outcomes", action="store_true", help="compare the file's target with what was expected")
    periods = parser.add_mutually_exclusive_group()
    periods.add_argument("--by", metavar="COLUMN", help="a period for each value")
    periods.add_argument("--by-month", metavar="COLUMN", help="a period for each month of these dates")
    parser.add_argument("--max-psi", metavar="X", type=float, help="exit with 3 if the file or a period is above this")


def _prune(commands: Any) -> None:
    summary, example = "choose another subtree, smaller or larger", "model.json --subtree 8 -o small.json"
    groups = {"pruning": [*flags.SUBTREE, flags.EVENT], **_LABELLED}
    parser = _command(commands, "prune MODEL", summary, example, groups)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("-o", "--output", metavar="NEW", help="save the subtree as a model")
    parser.add_argument(
        "--nodes", metavar="ID,...", type=node_ids, action="extend", help="turn these nodes into leaves"
    )


def _assign(commands: Any) -> None:
    summary, example = "make a tree predict actions", "model.json 0=decline 15=accept 8=refer -o strategy.json"
    parser = _command(commands, "assign MODEL NODE=ACTION ...", summary, example, {})
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument(
        "actions", metavar="NODE=ACTION", type=pair, nargs="*", help="it covers the leaves below that have none"
    )
    parser.add_argument("-o", "--output", metavar="NEW", help="save the tree with its actions as a model")
    parser.add_argument("--remove", action="store_true", help="take the actions away")


def _recalibrate(commands: Any) -> None:
    summary, example = "keep the rules, and estimate the nodes from new rows", "model.json recent.csv -o new.json"
    parser = _command(commands, "recalibrate MODEL FILE", summary, example, _LABELLED)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("-o", "--output", metavar="NEW", help="save the recalibrated model")
    parser.add_argument(
        "--shrinkage", metavar="ROWS", type=float, default=0.0, help="draw each estimate toward its parent's"
    )
    parser.add_argument("--no-priors", action="store_true", help="drop the fit's priors or class weights")


def _export(commands: Any) -> None:
    summary = "write a tree as SQL, code, PMML, ONNX or a picture"
    example, groups = "model.json --format sql --table loans --dialect postgres", {"pictures": flags.PICTURE}
    parser = _command(commands, "export MODEL [FILE]", summary, example, groups | _LABELLED)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", nargs="?", help="for a picture: holdout rows, whose rates it shows")
    parser.add_argument("-o", "--output", metavar="OUT", help="a file, else standard output")
    parser.add_argument("-f", "--format", choices=[*FORMATS, "svg", "png"], help="by the ending of OUT unless given")
    parser.add_argument("--table", metavar="NAME", help="for SQL: the table to score")
    parser.add_argument("--dialect", choices=DIALECTS, help="for SQL")


def _report(commands: Any) -> None:
    summary, example = "write one HTML page to explore a tree, offline", "model.json holdout.csv -o report.html"
    parser = _command(commands, "report MODEL [FILE] -o OUT", summary, example, _ASSESSING)
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("file", metavar="FILE", nargs="?", help="holdout rows, to show beside the training rows")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="the HTML file")
    parser.add_argument("--title", help="the page's heading")
    _add_stat(parser)


def _add_stat(parser: _Parser) -> None:
    figures = "of FILE in each node: sum, mean, median, std, min, max, mode, count, missing or nunique"
    parser.add_argument("--stat", metavar="COLUMN=FIGURE,...", type=pair, action="extend", default=[], help=figures)


def _run(commands: Any) -> None:
    usage, example = "run PROGRAM --data NAME=FILE --out FOLDER", "tree.sas --data train=loans.csv --out results"
    parser = _command(commands, usage, "run a PROC ARBORETUM program", example, {"reading files": flags.READING})
    parser.add_argument("program", metavar="PROGRAM", help="a .sas file")
    parser.add_argument(
        "--data", metavar="NAME=FILE", type=pair, action="extend", default=[], help="a data set or model that it reads"
    )
    parser.add_argument("--let", metavar="NAME=TEXT", type=pair, action="extend", default=[], help="a macro variable")
    parser.add_argument("--out", metavar="FOLDER", required=True, help="where it writes data sets, models and code")
