"""The table of nodes or of rules that `arbor show` prints or writes, with figures from a file."""

from argparse import Namespace

import pyarrow as pa

from ..base.schema import Input
from ..datafiles.read import read_as
from ..tree import Tree
from .console import Console
from .data import column, naming, read_options, stat_columns, stats_of
from .new_levels import NewLevels
from .source import as_fitted


def table_for(tree: Tree, args: Namespace, console: Console) -> pa.Table:
    make = tree.rule_table if args.view == "rules" else tree.node_table
    if args.file is None:
        if args.stat:
            raise ValueError("--stat needs the rows that it is about: give a FILE after MODEL")
        return make("pyarrow")
    args = as_fitted(tree, args.file, args, console, weighs=True)
    weight, options = vars(args).get("sample_weight"), read_options(args)
    wanted = {described.name: described for described in [*([Input(weight)] if weight else []), *tree.used_inputs]}
    with naming(args.file), console.progress(f"Reading {args.file}"):
        others = stat_columns(args)
        data = read_as(args.file, list(wanted.values()), options, unused=tree.unused_inputs, others=others)
    for note in data.notes:
        console.warn(f"{args.file}: " + note)
    with naming(args.file):
        levels = NewLevels(tree.used_inputs)
        levels.count(data.table)
        levels.conclude(args.file, console, allowed="allow_new_levels" in args)
        return make(data.table, "pyarrow", stats=stats_of(args, data.table), sample_weight=column(data, weight))
