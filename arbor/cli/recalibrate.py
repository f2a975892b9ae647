"""arbor recalibrate"""

from argparse import Namespace

from ..base.outputs import refuse_several
from ..tree import load
from .console import Console
from .data import naming, read_for
from .show import conclude


def run(args: Namespace, console: Console) -> None:
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    refuse_several(tree.target, "arbor recalibrate", "fit a tree for each output")
    X, y, weights, exposure = read_for(tree, args.file, args, console)
    with naming(args.file):
        tree = tree.recalibrate(X, y, weights, exposure=exposure, shrinkage=args.shrinkage, priors=not args.no_priors)
    conclude(tree, args.output, console)
