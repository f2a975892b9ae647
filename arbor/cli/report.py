"""arbor report"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..tree import load
from .console import Console
from .data import naming, read_for, stats_of
from .settings import with_given_event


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
            with naming(args.file):
                options["stats"] = stats_of(args, rows.X)
    tree.report(args.output, **options)
    console.saved("the report", args.output)
