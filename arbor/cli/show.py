"""arbor show, and the account of a tree with which fit and prune end."""

import shlex
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from ..base.figures import Figures
from ..base.notes import as_message
from ..base.outputs import refuse_several
from ..base.text import count_text, label_text
from ..datafiles.write import write_table
from ..model.printing import DESCRIBED_LEAVES, heading, is_optimized, note_text, outline
from ..pruning.kinds import kind_of
from ..report.description import Description, rules_text
from ..report.layout import excerpt
from ..tree import Tree, load
from .console import Console, records
from .flags import spelled
from .node_stats import table_for

_SUBTREES_AT = "arbor show MODEL --subtrees"


def run(args: Namespace, console: Console) -> None:
    tree = load(args.model)
    refuse_several(tree.target, "arbor show", "use the model from Python")
    if args.view == "nodes" or args.file or args.stat or args.output:
        _tabulate(tree, args, console)
    elif args.view == "rules":
        console.result(lambda: rules_text(tree), lambda: tree.rule_table("pyarrow").to_pylist())
    elif args.view == "subtrees":
        console.result(lambda: tree.sequence, lambda: records(tree.sequence.table()))
    elif args.view == "importance":
        console.result(tree.importance, lambda: records(tree.importance()))
    elif args.view == "describe":
        tables = {"subtrees": tree.sequence.table, "importance": tree.importance}
        console.result(
            lambda: Description(_with_flags_in_note(tree), DESCRIBED_LEAVES, _SUBTREES_AT),
            lambda: _record(tree) | {name: records(get()) for name, get in tables.items()},
        )
    else:
        conclude(tree, None, console)


def _tabulate(tree: Tree, args: Namespace, console: Console) -> None:
    if args.view not in (None, "nodes", "rules"):
        raise ValueError(f"FILE, --stat and -o go with --nodes or --rules, not with --{args.view}")
    table = table_for(tree, args, console)
    if args.output:
        write_table(table, args.output)
        console.saved(count_text(len(table), "node"), args.output)
        return
    names = table.column_names
    if args.file:  # the file's figures, since a screen has no room for those of training too
        names = ["node", "prediction", *names[names.index("given_rows") :], "rule" if "rule" in names else "condition"]
    figures = Figures({name: table[name].to_numpy() for name in names})
    console.result(figures.text, table.to_pylist)


def conclude(tree: Tree, output: str | None, console: Console, max_leaves: int | None = None, **facts: Any) -> None:
    """Save the tree if that is wanted, and print it. Saving comes first, since a reader may close the pipe."""
    if output is not None:
        tree.save(output)
    console.result(lambda: _tree_text(tree, max_leaves, output), lambda: facts | _record(tree))
    if output is not None:
        console.say(f"Wrote the model to {output}")


def _with_flags_in_note(tree: Tree) -> Tree:
    return tree.replace(note=spelled(as_message(note_text(tree)))) if tree.note else tree


def _tree_text(tree: Tree, max_leaves: int | None, saved_at: str | None) -> str:
    shown, _, hidden = excerpt(tree, max_leaves) if max_leaves else (tree, 0, {})
    parts = [f"{heading(_with_flags_in_note(tree), _SUBTREES_AT)}\n{outline(shown, hidden)}", _scores_text(tree)]
    return "\n\n".join([*parts, _folding_text(tree, saved_at)] if hidden else parts)


def _folding_text(tree: Tree, saved_at: str | None) -> str:
    how = "add -o MODEL, then run arbor show MODEL" if saved_at is None else f"run arbor show {shlex.quote(saved_at)}"
    way = "--max-leaf-nodes N" if is_optimized(tree) else "--optimize, --max-leaf-nodes N or both"
    return f"This is the top of the tree. To see all {tree.n_leaves:,} leaves, {how}\nFor a small tree, fit with {way}"


def _scores(tree: Tree) -> dict[str, dict[str, float]]:
    """The measures on each kind of rows that the tree has figures for."""
    scores, sequence = {"training": tree.training.measures}, tree.sequence
    if tree.validation is not None:
        scores["validation"] = tree.validation.measures
    if sequence.cross_validation is not None and sequence.selected is not None:
        name = sequence.measure.name if sequence.measure.name in scores["training"] else "top_mean"
        scores["cross_validation"] = {name: sequence.cross_validation[sequence.selected]}
    return scores


def _scores_text(tree: Tree) -> str:
    own = tree.sequence.measure.name
    fit = ("deviance_explained", "gini") if kind_of(tree).is_actuarial else ("r2",)
    shown = (own, "misclassification", *fit, "auc", *["top_mean"] * (own == "lift"))
    lines = []
    for rows, scores in _scores(tree).items():
        terms = {"lift": f" of {label_text(tree.event)}"} if tree.event is not None else {}
        if rows == "cross_validation":
            terms = {own: tree.sequence.terms()}
        figures = ", ".join(f"{name}{terms.get(name, '')} {x:.4g}" for name, x in scores.items() if name in shown)
        lines.append(f"{rows.replace('_', '-').capitalize()}: {figures}")
    return "\n".join(lines)


def _record(tree: Tree) -> dict[str, Any]:
    return {
        "target": {key: value for key, value in asdict(tree.target).items() if key != "outputs"}
        | {"event": tree.event},
        "criterion": tree.criterion,
        **tree.criterion_options,
        "safeguards": tree.safeguards,
        "leaf_size": tree.leaf_size,
        "n_leaves": tree.n_leaves,
        "depth": tree.depth,
        "note": _with_flags_in_note(tree).note,
        "measures": _scores(tree),
        "nodes": tree.node_table("pyarrow").to_pylist(),
    }
