"""arbor monitor"""

from argparse import Namespace

from ..base.schema import Input, Target
from ..datafiles.read import read_batches
from ..monitoring.stability import Stability
from ..monitoring.tally import Tally
from ..tree import load
from .console import Console, records
from .data import naming, read_options
from .endings import refuse_foreign_ending
from .source import as_fitted

SHIFTED = 3


def run(args: Namespace, console: Console) -> int:
    if args.max_psi is not None and not args.max_psi >= 0:
        raise ValueError(f"--max-psi must be 0 or more, not {args.max_psi}")
    refuse_foreign_ending(args.output, "svg")
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    args, tally = as_fitted(tree, args.file, args, console, weighs=True), Tally(tree)
    weights = [vars(args).get(name) for name in ("sample_weight", "exposure")]
    wanted: list[Input | Target] = [*map(Input, filter(None, weights)), *[tree.target] * args.outcomes]
    if args.by:
        wanted.append(Input(args.by, "nominal", "text"))
    if args.by_month:
        wanted.append(Input(args.by_month, value_type="date", unit="D"))
    wanted = list({column.name: column for column in [*wanted, *tree.used_inputs]}.values())
    names = [tree.target.name if args.outcomes else None, args.by or args.by_month, *weights]
    notes: list[str] = []
    with naming(args.file):
        for source, typed in read_batches(args.file, wanted, read_options(args), notes=notes):
            tally.add(typed if wanted else source, *(typed[name] if name else None for name in names))
        found = Stability(tally)
    for note in dict.fromkeys(notes):
        console.warn(f"{args.file}: " + note)
    if args.output:
        found.to_svg(args.output)
    tables = {name: records(table) for name, table in found.tables.items()}
    console.result(lambda: found, lambda: {"psi": found.psi, "rows": found.rows, "outcome": found.outcome, **tables})
    if args.max_psi is not None and found.largest_psi > args.max_psi:
        console.warn(f"a PSI of {found.largest_psi:.4g} is above --max-psi {args.max_psi}")
        return SHIFTED
    return 0
