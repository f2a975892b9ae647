"""The whole story of a tree, for the terminal and for notebooks."""

from html import escape

import numpy as np

from ..base.figures import cell_text
from ..base.outputs import refuse_several
from ..base.text import count_text, printable
from ..base.text_table import NO_MATH, Grid
from ..model.model import Model
from ..model.printing import SUBTREES_IN_PYTHON, growth_text, heading, node_figures, outline
from ..model.views import descend, leaf_rules
from ..pruning.assessment import on_training, on_validation
from ..pruning.importance import importance_table
from ..pruning.kinds import kind_of
from ..pruning.sequence import sequence_of
from .drawing import draw
from .layout import excerpt
from .rivals import Rivals
from .style import DATA_NAMES, MEASURE_NAMES, rounded
from .svg import svg

MAX_LISTED = 20
NOTEBOOK_LEAVES = 12


class Description:
    """Print it, or leave it as the last value of a notebook cell."""

    def __init__(self, tree: Model, max_leaves: int | None, subtrees_at: str = SUBTREES_IN_PYTHON) -> None:
        refuse_several(tree.target, "describe")
        self.tree, self.max_leaves, self.subtrees_at = tree, max_leaves, subtrees_at
        self.shown = excerpt(tree, max_leaves)
        grids = [
            *_experience(tree, self.shown.tree),
            _splits(self.shown.tree),
            _subtrees(tree, subtrees_at),
            _importance(tree),
        ]
        self.grids = [grid for grid in grids if grid.rows]

    def __repr__(self) -> str:
        tree_text = f"{heading(self.tree, self.subtrees_at)}\n{outline(self.shown.tree, self.shown.hidden)}"
        return "\n\n".join([tree_text, growth_text(self.tree), *[grid.text() for grid in self.grids]])

    def _repr_html_(self) -> str:
        growth = f"<p>{escape(growth_text(self.tree))}</p>"
        return picture_html(self.tree, self.max_leaves) + growth + "".join([grid.html() for grid in self.grids])


def rules_text(tree: Model) -> str:
    figures = node_figures(tree)
    return "\n".join(f"[{rule.id}] {rule}: {figures[rule.position]}" for rule in leaf_rules(tree))


def picture_html(tree: Model, max_leaves: int | None = NOTEBOOK_LEAVES) -> str:
    return f'<div {NO_MATH} style="overflow:auto;max-height:800px">{svg(draw(tree, max_leaves))}</div>'


def _experience(tree: Model, shown: Model) -> list[Grid]:
    """For a tree of rates or amounts: overall, and in the leaves of `shown` by rising prediction."""
    kind = kind_of(tree)
    if not kind.is_actuarial:
        return []
    training = tree.derived(on_training)
    samples = {"training": training, "validation": tree.derived(on_validation)}
    overall = [[name, *map(cell_text, own.overview.values())] for name, own in samples.items() if own]
    positions = np.flatnonzero(np.isin(tree.nodes.ids, shown.nodes.leaf_ids))
    positions = positions[tree.nodes.values[positions, 0].argsort(kind="stable")]
    names = ["id", *training.totals, "prediction", "mean", "low", "high"]
    by_leaf = [[cell_text(training.nodes[name].item(position)) for name in names] for position in positions]
    headings = {"id": "node", "mean": f"observed {kind.value}"}
    return [
        Grid("Actual against expected", ["", *[name.replace("_", " ") for name in training.overview]], overall),
        Grid("By node, in training", [headings.get(name, name.replace("_", " ")) for name in names], by_leaf),
    ]


def _splits(tree: Model) -> Grid:
    """The rule comes last, so that a long one pushes no figure off the screen."""
    rivals, rows = Rivals(tree, " | "), []
    header = ["node", "role", *map(str.lower, rivals.header[1:]), "rule"]
    for position, _, _ in descend(tree):
        if tree.nodes.links["n_children"][position]:
            ((rule, *figures), *competitors), surrogates, _ = rivals.of(position)
            rows.append([str(tree.nodes.ids[position]), "split", *figures, rule])
            rows += [["", "runner-up", *figures, rule] for rule, *figures in competitors]
            rows += [
                ["", "surrogate", *[""] * len(figures), f"{rule}; agrees on {share}"] for rule, share in surrogates
            ]
    return Grid("Splits", header, rows, (1, len(header) - 1), rivals.note)


def _subtrees(tree: Model, subtrees_at: str) -> Grid:
    sequence = sequence_of(tree)
    table = dict(sequence.table())
    leaves, is_selected = table.pop("leaves"), table.pop("selected")
    # A long sequence is thinned, most at its large end.
    places = set(np.geomspace(1, len(leaves), MAX_LISTED).round().astype(int) - 1)
    places = set(range(len(leaves))) if len(leaves) <= MAX_LISTED else places | {sequence.best, sequence.selected or 0}
    rows = [
        [
            f"{leaves[place]:,}",
            *[rounded(column[place]) for column in table.values()],
            ", ".join(["this tree"] * int(is_selected[place]) + ["best"] * int(place == sequence.best)),
        ]
        for place in sorted(places)
    ]
    measure = MEASURE_NAMES[sequence.measure.name] + sequence_of(tree).terms()
    title = f"Subtrees by {measure}, judged on {DATA_NAMES[sequence.chosen_by]}"
    note = f"{len(rows)} of {len(leaves):,} subtrees: {subtrees_at} has them all." * (len(rows) < len(leaves))
    header = ["leaves", *[name.replace("_", " ") for name in table], ""]
    return Grid(title, header, rows if len(leaves) > 1 else [], (len(header) - 1,), note)


def _importance(tree: Model) -> Grid:
    validation = tree.derived(on_validation)
    table = importance_table(tree, validation.summaries if validation else None, surrogates=True, priors=False)
    names = {"n_rules": "splits", "n_surrogates": "surrogates", "importance": "training"}
    names |= {"validation_importance": "validation"} if "validation_importance" in table else {}
    used = np.flatnonzero(table["n_rules"] + table["n_surrogates"])
    rows = [
        [printable(table["input"][j]), *[f"{table[key][j]:{',' if key[:2] == 'n_' else '.3f'}}" for key in names]]
        for j in used[:MAX_LISTED]
    ]
    more = f"And {count_text(len(used) - MAX_LISTED, 'more input')}. " if len(used) > MAX_LISTED else ""
    return Grid("Importance", ["input", *names.values()], rows, note=(more + unused_text(tree)).strip())


def unused_text(tree: Model) -> str:
    names = tree.unused_inputs
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return f"Not used: {', '.join(map(printable, names[:MAX_LISTED]))}{more}." if names else ""
