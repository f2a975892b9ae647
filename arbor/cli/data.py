"""The files that commands read, with the file's name on whatever goes wrong."""

from argparse import Namespace
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, NamedTuple

from ..base.messages import named
from ..base.schema import Input, Target
from ..base.text import count_text
from ..datafiles.formats import format_of
from ..datafiles.options import ReadOptions
from ..datafiles.read import Dataset, read_as, resolve
from ..tree import Tree
from .console import Console
from .new_levels import NewLevels
from .source import as_fitted
from .values import items

_NUMBERS_IN_TEXT = "numbers in text, which a file with stored types has only under --type COLUMN=interval"
_APPLIES_TO = {
    "delimiter": "delimited text",
    "encoding": "delimited text and the files of statistics programs",
    "header_row": "delimited text and workbooks",
    "sheet": "workbooks",
    "decimal": _NUMBERS_IN_TEXT,
    "thousands": _NUMBERS_IN_TEXT,
}


class Labelled(NamedTuple):
    """Rows whose target is known, in the order of the arguments of Tree.assess."""

    X: Any
    y: Any
    sample_weight: Any
    exposure: Any


def given(args: Namespace, names: Container[str]) -> dict[str, Any]:
    """Those of these options that the command line has."""
    return {name: value for name, value in vars(args).items() if name in names}


def read_options(args: Namespace) -> ReadOptions:
    options = given(args, [field.name for field in fields(ReadOptions)])
    options.update(missing=vars(args).get("missing_cells", ()), types=dict(options.get("types", ())))
    _refuse_idle_options(args)
    return ReadOptions(**options)


def _refuse_idle_options(args: Namespace) -> None:
    """An option must apply to at least one of the command's files."""
    own = [name for name in given(args, list(_APPLIES_TO)) if name not in vars(args).get("carried", ())]
    if not own:
        return
    paths = [*given(args, ["file", "validation"]).values(), *(path for _, path in vars(args).get("data", ()))]
    paths = [path for path in paths if path and not path.lower().endswith(".json")]
    taken = {name for path in paths for name in format_of(path).layout_options}
    declares_numbers = any(kind == "interval" for _, kind in vars(args).get("types", ()))
    types_columns = "target" in args and not vars(args).get("model")
    if not types_columns or declares_numbers or not all(format_of(path).typed for path in paths):
        taken |= {"decimal", "thousands"}
    for name in own:
        if name not in taken:
            raise ValueError(
                named(name) + f" is for {_APPLIES_TO[name]}, so it does nothing for "
                f"{' or '.join(paths) or 'this command'}: leave it out"
            )


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: " + str(error)) from error


def with_known_target(data: Dataset, target: str, path: str, console: Console) -> Dataset:
    data, n_dropped = without_missing_target(data, target)
    warn_of_dropped(n_dropped, target, path, console)
    return data


def without_missing_target(data: Dataset, target: str) -> tuple[Dataset, int]:
    data, n_dropped = data.without_missing(target)
    if len(data.table) == 0:
        raise ValueError(f"the target {target!r} is missing in every row")
    return data, n_dropped


def warn_of_dropped(n_dropped: int, target: str, path: str, console: Console) -> None:
    if n_dropped:
        console.warn(f"{path}: dropped {count_text(n_dropped, 'row')} in which the target {target!r} is missing")


def column(data: Dataset, name: str | None) -> Any:
    return data.table.select([data.name(name)]) if name else None


def stat_columns(args: Namespace) -> list[str]:
    return [name for name, _ in vars(args).get("stat") or ()]


def stats_of(args: Namespace, table: Any) -> dict[str, list[Any]]:
    """The figures that --stat asks for, under the table's spelling of each column."""
    stats: dict[str, list[Any]] = {}
    for name, figures in args.stat:
        stats.setdefault(resolve(name, table.column_names), []).extend(items(figures))
    return stats


def read_for(tree: Tree, path: str, args: Namespace, console: Console) -> Labelled:
    """Read the rows that a saved tree is assessed on, as its own were read."""
    args = as_fitted(tree, path, args, console, weighs=True)
    return read_for_inputs(tree, tree.used_inputs, path, args, console)


def read_for_inputs(tree: Tree, inputs: Sequence[Input], path: str, args: Namespace, console: Console) -> Labelled:
    """Read some of a tree's inputs, and its target. `args` has passed through `as_fitted`."""
    if tree.target.has_exposure and not vars(args).get("exposure"):
        raise ValueError(f"the model predicts {tree.target.name!r} per unit of exposure: give --exposure COLUMN")
    rows = read_labelled(path, inputs, tree.target, args, console, tree.unused_inputs)
    with naming(path):
        levels = NewLevels(tree.used_inputs)
        levels.count(rows.X)
        levels.conclude(path, console, allowed="allow_new_levels" in args)
    return rows


def read_labelled(
    path: str, inputs: Sequence[Input], target: Target, args: Namespace, console: Console, unused: Sequence[str] = ()
) -> Labelled:
    """Read a file with a model's types, and the columns of weights that the command line names."""
    weights = [vars(args).get(name) for name in ("sample_weight", "exposure")]
    wanted = {described.name: described for described in [*map(Input, filter(None, weights)), *inputs]}
    options = read_options(args)
    with naming(path):
        with console.progress(f"Reading {path}"):
            data = read_as(path, [*wanted.values(), target], options, unused=unused, others=stat_columns(args))
        for note in data.notes:
            console.warn(f"{path}: " + note)
        data = with_known_target(data, target.name, path, console)
    return Labelled(data.table, column(data, target.name), *(column(data, name) for name in weights))
