"""arbor assess"""

from argparse import Namespace

import numpy as np

from ..base.figures import Figures, Headed, distinct_names
from ..base.outputs import refuse_several
from ..base.text import count_text
from ..pruning.assessment import Assessment
from ..pruning.intervals import CONFIDENCE
from ..pruning.kinds import kind_of
from ..tree import load
from .console import Console, records
from .data import naming, read_for
from .settings import given_stakes, with_given_event


def run(args: Namespace, console: Console) -> None:
    tree = load(args.model, n_jobs=vars(args).get("n_jobs"))
    refuse_several(tree.target, "arbor assess", "use the model from Python")
    tree = tree.replace(target=with_given_event(args, tree.target))
    X, y, weights, exposure = read_for(tree, args.file, args, console)
    with naming(args.file):
        assessed = tree.assess(X, y, weights, exposure=exposure, priors="with_priors" in args)
    training, is_actuarial = tree.training.with_priors(assessed.priors), kind_of(tree).is_actuarial
    stakes = given_stakes(args, tree.target)
    gains = assessed.gains(**stakes)
    cutoffs = assessed.cutoffs(**stakes, ascending=vars(args).get("ascending"))
    confusion = assessed.confusion if tree.target.classes else None

    def text() -> str:
        table = Figures(measure=np.array(list(assessed.overview), object))
        table.update(assessed=np.array([*assessed.overview.values()]), training=np.array([*training.overview.values()]))
        parts = [f"Assessed on {count_text(len(X), 'row')}{assessed.terms()}\n{table}"]
        if confusion is not None:
            parts.append(f"Confusion\n{confusion}")
        parts.append(f"Leaves, with {CONFIDENCE:.0%} intervals\n{_leaves(assessed)}")
        if is_actuarial:
            parts.append(f"Lorenz curve, by rising prediction\n{_lorenz(assessed)}")
        return "\n\n".join([*parts, str(gains), str(_narrowed(cutoffs))])

    def record() -> dict[str, object]:
        measures = {"assessed": assessed.measures, "training": training.measures}
        matrix = None
        if confusion is not None:
            matrix = {"actual": confusion.actual, "predicted": confusion.predicted, "weights": confusion}
        terms = {"event": tree.event, "priors": assessed.priors}
        tables = {"gains": records(gains), "cutoffs": records(cutoffs), "nodes": records(assessed.nodes)}
        actuarial = {"totals": assessed.totals, "lorenz": records(_lorenz(assessed))} if is_actuarial else {}
        return {"rows": len(X), "measures": measures, "confusion": matrix, **terms, **tables, **actuarial}

    console.result(text, record)


def _leaves(assessed: Assessment) -> Figures:
    tree, nodes = assessed.tree, assessed.nodes
    sizes = assessed.totals if kind_of(tree).is_actuarial else ["rows"]
    rates = ["mean", "low", "high", "training_mean"]
    if tree.target.classes:
        event = distinct_names(tree.target.classes)[tree.target.classes.index(tree.event)]
        rates = [f"{name}_{event}" for name in ("rate", "low", "high", "training_rate")]
    columns = {"node": nodes["id"]} | {name: nodes[name] for name in ["prediction", *sizes, *rates]}
    return Figures({name: column[nodes["is_leaf"]] for name, column in columns.items()})


def _lorenz(assessed: Assessment) -> Figures:
    kind = kind_of(assessed.tree)
    return Figures(zip((f"share_of_{kind.weight}", f"share_of_{kind.total}"), assessed.lorenz(), strict=True))


def _narrowed(cutoffs: Headed) -> Headed:
    """Without the columns that a reader can do without, to fit a screen."""
    left_out = {"share", "cumulative_weight", "captured"}
    left_out |= {"weight"} if np.allclose(cutoffs["rows"], cutoffs["weight"]) else {"cumulative_rows"}
    table = Headed({name: column for name, column in cutoffs.items() if name not in left_out})
    table.heading = cutoffs.heading
    return table
