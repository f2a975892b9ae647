"""arbor monitor"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..base.schema import Input, Target
from ..datafiles.column_types import type_column
from ..datafiles.formats import format_of
from ..datafiles.options import ReadOptions
from ..datafiles.read import read_batches, resolve
from ..monitoring.stability import Stability, concluded
from ..monitoring.tally import Tally
from ..tree import load
from .console import Console, records
from .data import naming, read_options
from .endings import refuse_foreign_ending
from .settings import with_given_event
from .source import as_fitted

SHIFTED = 3


def run(args: Namespace, console: Console) -> int:
    if args.max_psi is not None and not args.max_psi >= 0:
        raise ValueError(f"--max-psi must be 0 or more, not {args.max_psi}")
    is_png = Path(args.output or "").suffix.lower() == ".png"
    refuse_foreign_ending(args.output, "png" if is_png else "svg")
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    tally = Tally(tree.replace(target=with_given_event(args, tree.target)), args.period)
    _count_rows(tally, as_fitted(tree, args.file, args, console, weighs=True), console)
    with naming(args.file):
        found = concluded(tally, "with_priors" in args)
    if args.output:
        (found.to_png if is_png else found.to_svg)(args.output)
    console.result(lambda: found, lambda: _record(found))
    worst = max([found.psi, *found.shifted_periods.values()])
    if args.max_psi is not None and worst > args.max_psi:
        console.warn(f"a PSI of {worst:.4g} is above --max-psi {args.max_psi}")
        return SHIFTED
    return 0


def _count_rows(tally: Tally, args: Namespace, console: Console) -> None:
    """New rows often lack the target, and the weights of the fit. Weights that the command line names must be there."""
    tree, options = tally.tree, read_options(args)
    weights = {option: vars(args).get(option) for option in ("sample_weight", "exposure")}
    wanted: list[Input | Target] = [tree.target, *map(Input, filter(None, weights.values())), *tree.used_inputs]
    optional = {tree.target.name, *(name for option, name in weights.items() if name and option in args.carried)}
    optional -= {described.name for described in tree.used_inputs}
    wanted = list({column.name: column for column in wanted}.values())
    notes: list[str] = []
    n_done = 0
    with naming(args.file), console.progress("Reading", "rows") as advance:
        for source, typed in read_batches(args.file, wanted, options, notes=notes, optional=optional):
            y, *factors = (
                typed[name] if name in typed.column_names else None for name in (tree.target.name, *weights.values())
            )
            tally.add(typed if tree.used_inputs else source, y, _periods(source, args, options), *factors)
            advance(n_done := n_done + len(source))
    absent = [name for name in weights.values() if name and name not in typed.column_names]
    for note in [*dict.fromkeys(notes), *(f"it has no column {name!r}, so its rows count alike" for name in absent)]:
        console.warn(f"{args.file}: " + note)


def _periods(source: pa.Table, args: Namespace, options: ReadOptions) -> Any:
    """The column of --by, typed as `arbor fit` would type it."""
    if args.by is None:
        return None
    name = resolve(args.by, source.column_names)
    declared = {resolve(given, source.column_names): kind for given, kind in options.types.items()}.get(name)
    return type_column(name, source[name], declared, options, format_of(args.file).typed)[0] if len(source) else None


def _record(found: Stability) -> dict[str, Any]:
    record = {"rows": found.rows, "psi": found.psi, "chance": found.chance, "outcome": found.outcome or None}
    record |= {name: records(table) for name, table in found.tables.items()}
    record["by_period"] = [{"period": label, **_record(own)} for label, own in found.by_period.items()]
    return record
