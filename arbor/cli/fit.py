"""arbor fit"""

from argparse import Namespace

from ..base.extras import require
from ..base.parallel import Workers, resolve_threads
from ..datafiles.read import Dataset
from ..growth.fit import fit_tree, validation_data
from ..growth.options import SelectionOptions
from ..growth.training import Training
from ..table.columns import training_table
from . import settings
from .console import Console
from .data import column, naming, read_labelled
from .fitting import encoded_target, finish, inputs_of, read_to_fit, role_of, target_text


def run(args: Namespace, console: Console) -> None:
    if "scheduler" in args:
        require("distributed", "dask")
        from . import fit_on_cluster

        return fit_on_cluster.run(args, console)
    data, roles = read_to_fit(args, console)
    training = _training(args, data, roles)
    console.say(target_text(training.target, training.options))
    selection = settings.selection_options(args, SelectionOptions())
    validation = None
    if "validation" in args:
        rows = read_labelled(args.validation, training.table.inputs, training.target, args, console)
        with naming(args.validation):
            validation = validation_data(training, *rows)
    groups = column(data, vars(args).get("groups"))
    n_jobs = vars(args).get("n_jobs")
    with Workers(resolve_threads(n_jobs)) as workers, console.progress("Growing", "trees") as advance:
        tree = fit_tree(training, selection, workers, validation=validation, groups=groups, progress=advance)
    columns = [{**report._asdict(), "role": role_of(report, roles)} for report in data.columns]
    finish(tree, args, console, rows=len(data.table), columns=columns)


def _training(args: Namespace, data: Dataset, roles: dict[str, str]) -> Training:
    X = inputs_of(data, roles)
    target, encoded = encoded_target(args, column(data, args.target), data.table.column_names)
    return Training(
        training_table(X, special_codes=settings.special_codes(args, X)),
        target,
        encoded,
        settings.growth_options(args, X.column_names, target),
        *(column(data, vars(args).get(name)) for name in ("sample_weight", "exposure")),
    )
