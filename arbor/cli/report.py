"""arbor report"""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..datafiles.read import read_as, read_table
from ..tree import Tree, load
from .console import Console
from .data import naming, read_for, read_options, without_missing_target
from .settings import with_given_event
from .source import as_fitted
from .values import items


def run(args: Namespace, console: Console) -> None:
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    event = with_given_event(args, tree.target).event
    options: dict[str, Any] = {"title": args.title, "event": event, "priors": "with_priors" in args}
    if args.stat and args.file is None:
        raise ValueError("--stat needs the rows that it is about: give a FILE after MODEL")
    if args.file is not None:  # the page's slider reaches every subtree, so the whole tree's inputs are needed
        rows = read_for(tree.full, args.file, args, console)
        options |= rows._asdict() | {"label": Path(args.file).name}
        if args.stat:
            options |= _with_stats(tree, rows.X, args)
    tree.report(args.output, **options)
    console.saved("the report", args.output)


def _with_stats(tree: Tree, table: Any, args: Namespace) -> dict[str, Any]:
    """The rows with the columns that --stat names, and the figures that it asks for."""
    X = dict(zip(table.column_names, table.columns, strict=True))
    stats: dict[str, list[Any]] = {}
    options = read_options(as_fitted(tree.full, args.file, args, Console(as_json=False, quiet=True), weighs=True))
    with naming(args.file):
        for name, figures in args.stat:
            if name not in X:
                extra = read_table(args.file, options, columns=[name])
                targets = read_as(args.file, [tree.target], options)
                name = extra.name(name)
                joined = replace(targets, table=targets.table.append_column(name, extra.table[name]))
                X[name] = without_missing_target(joined, tree.target.name)[0].table[name]
            stats.setdefault(name, []).extend(items(figures))
    return {"X": X, "stats": stats}
