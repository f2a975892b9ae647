"""arbor predict"""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext

import pyarrow as pa

from ..base.outputs import refuse_several
from ..base.text import count_text
from ..datafiles.cells import rows_in_a_batch
from ..datafiles.read import Batch, read_batches, resolve
from ..datafiles.write import times_as_text, with_columns, write_csv, write_table
from ..export.plan import probability_names
from ..tree import Tree, load
from .console import Console, json_text
from .data import naming, read_options
from .new_levels import NewLevels
from .source import as_fitted

# A probability is held in several copies on its way to a file.
CELLS_PER_CLASS = 4


def run(args: Namespace, console: Console) -> None:
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    refuse_several(tree.target, "arbor predict", "use the model from Python")
    options = read_options(as_fitted(tree, args.file, args, console, weighs=False))
    rows_on_screen = args.output is None and sys.stdout.isatty()
    notes: list[str] = []
    batches = read_batches(args.file, tree.used_inputs, options, notes=notes, unused=tree.unused_inputs)
    batches = _with_levels_checked(tree, batches, args, console)
    progress = nullcontext(lambda done: None) if rows_on_screen else console.progress("Scoring", "rows")
    with progress as advance, closing(_scored(tree, args.file, batches, args.keep, advance)) as tables:
        if args.output is not None:
            n_rows = write_table(tables, args.output)
        elif args.json:
            for table in tables:
                rows = pa.table(list(map(times_as_text, table.columns)), table.column_names).to_pylist()
                console.write("".join(json_text(row) + "\n" for row in rows))
        elif rows_on_screen:
            for i, table in enumerate(tables):
                write_csv(table, text := io.BytesIO(), header=i == 0)
                console.write(text.getvalue().decode())
        else:
            write_csv(tables, sys.stdout.buffer)
    for note in dict.fromkeys(notes):
        console.warn(f"{args.file}: " + note)
    if args.output is not None:
        console.saved(count_text(n_rows, "row"), args.output, rows=n_rows)


def _with_levels_checked(tree: Tree, batches: Iterator[Batch], args: Namespace, console: Console) -> Iterator[Batch]:
    """The last batch waits for the verdict, so that a refused file of one batch prints no rows."""
    levels = NewLevels(tree.used_inputs)
    held: list[Batch] = []
    for batch in batches:
        levels.count(batch.typed)
        yield from held
        held = [batch]
    levels.conclude(args.file, console, allowed="allow_new_levels" in args)
    yield from held


def _scored(
    tree: Tree, path: str, batches: Iterator[Batch], keep: list[str] | None, advance: Callable[[int], None]
) -> Generator[pa.Table, None, None]:
    n_done = 0
    with naming(path):
        for source, typed in batches:
            if keep is not None:
                source = source.select([resolve(name, source.column_names) for name in dict.fromkeys(keep)])
            X = typed if tree.used_inputs else source
            nodes, size = tree.apply(X), rows_in_a_batch(len(source) + 1, CELLS_PER_CLASS * len(tree.target.classes))
            for start in range(0, max(len(source), 1), size):
                part = slice(start, start + size)
                yield with_columns(source[part], {"node": nodes[part], **_results(tree, X[part])})
            advance(n_done := n_done + len(source))


def _results(tree: Tree, X: pa.Table) -> dict[str, pa.Array]:
    results = {"prediction": tree.predict(X)}
    if tree.target.classes:
        results |= zip(probability_names(tree), tree.predict_proba(X).T, strict=True)
    elif tree.actions is not None:
        results |= dict.fromkeys(probability_names(tree), tree.predict_estimate(X))
    return results
