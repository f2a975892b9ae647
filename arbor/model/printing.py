"""A tree as indented text."""

import math
from collections.abc import Mapping

import numpy as np

from ..base.criteria import CRITERIA, criterion_named, impurity_for
from ..base.outputs import refuse_several
from ..base.schema import Floats, Label
from ..base.text import count_text, label_text, printable
from .model import Model
from .nodes import CLASSES, MEAN, METHODS, ROWS, WEIGHT
from .views import descend

# A deeper branch continues in a section of its own, back at the margin.
MAX_INDENT = 12
MAX_LEVELS_SHOWN = 20
MAX_CLASSES_SHOWN = 4
MAX_OUTPUTS_SHOWN = 4
DESCRIBED_LEAVES = 32
# Shrinkage moves nearly every estimate a little. A move of less than this share of their range is not worth a mention.
NOTABLE_MOVE = 0.02
SUBTREES_IN_PYTHON = "tree.sequence"


def shown_event(tree: Model, event: Label | None = None) -> Label | None:
    """The class that a view is about. Among more than two, only a named one stands out."""
    if event is not None:
        return event
    return tree.event if len(tree.target.classes) == 2 else tree.named_event


def event_text(tree: Model, event: Label | None = None) -> str:
    event = shown_event(tree, event)
    return "" if event is None else f", event {label_text(event)}"


def headline(tree: Model, event: Label | None = None) -> str:
    leaves = count_text(tree.n_leaves, "leaf", "leaves")
    pruned = "" if tree.full_nodes is None else f" (pruned from {tree.full.n_leaves:,})"
    return f"Tree for {printable(tree.target.name)}: {leaves}{pruned}, depth {tree.depth}{event_text(tree, event)}"


def note_text(tree: Model) -> str:
    """The notes of 0.1.0 models point at Python, wherever they are read."""
    return printable(tree.note).replace(f": see {SUBTREES_IN_PYTHON}", "") if tree.note else ""


def heading(tree: Model, subtrees_at: str = SUBTREES_IN_PYTHON) -> str:
    """`subtrees_at` is what lists the subtrees, in the reader's terms."""
    is_pruned_away = tree.note and tree.n_leaves == 1 and tree.full_nodes is not None
    pointer = f"For the larger subtrees, see {subtrees_at}" if is_pruned_away else ""
    return "\n".join(filter(None, [headline(tree), note_text(tree), pointer]))


def growth_text(tree: Model) -> str:
    """The choices that "auto" may have made."""
    criterion = printable(tree.criterion)
    if criterion_named(tree.criterion).is_open:
        criterion += f" ({impurity_for(tree.criterion, tree.target).name})"
    criterion += "".join(f" ({name} {value})" for name, value in tree.criterion_options.items())
    size = "" if tree.leaf_size is None else f", leaf size {tree.leaf_size:,}"
    return f"Criterion {criterion}{' with safeguards' * tree.safeguards}{size}{_optimized_text(tree)}"


def is_optimized(tree: Model) -> bool:
    return bool(_n_optimized(tree))


def _n_optimized(tree: Model) -> int:
    return int(np.count_nonzero(tree.nodes.primary_rules["method"] == METHODS.index("optimized")))


def _optimized_text(tree: Model) -> str:
    """Such a split need not be the best on its own, so a runner-up may gain more."""
    n_optimized, n_splits = _n_optimized(tree), len(tree.nodes.primary_rules)
    which = "The splits were" if n_optimized == n_splits else "Some splits were"
    return f". {which} optimized for the tree as a whole, not one by one" if n_optimized else ""


def outline(tree: Model, hidden: Mapping[int, int], first_id: int = 0) -> str:
    """A line for each node. `hidden` has the number of leaves folded away behind some positions."""
    ids, links, figures = (tree.nodes.ids + first_id).tolist(), tree.nodes.links.tolist(), node_figures(tree)
    for position, n_leaves in hidden.items():
        figures[position] += f", {n_leaves:,} leaves not shown"
    sections: list[list[str]] = [[]]
    margins: dict[int, tuple[list[str], str]] = {}  # of a split node: the section and the indent of its children
    for position, condition, _ in descend(tree):
        parent, _, n_children, depth, *_ = links[position]
        if condition is None:
            section, indent, branch, test = sections[0], "", "", "all rows"
        else:
            section, indent = margins[parent]
            is_last = position == links[parent][1] + links[parent][2] - 1
            branch, test = indent + ("└─ " if is_last else "├─ "), condition.text(MAX_LEVELS_SHOWN)
            indent += "   " if is_last else "│  "
        section.append(f"{branch}[{ids[position]}] {test}: {figures[position]}")
        if n_children and depth and depth % MAX_INDENT == 0:
            section[-1] += ", continued below"
            section, indent = [f"[{ids[position]}] continued from above, at depth {depth}"], ""
            sections.append(section)
        margins[position] = section, indent
    return "\n\n".join("\n".join(section) for section in sections)


def node_figures(tree: Model) -> list[str]:
    """The size and the prediction of each node, by position."""
    predictions, noun = _predictions(tree), "exposure" if tree.target.has_exposure else "weight"
    return [
        count_text(rows, "row") + ("" if math.isclose(rows, weight) else f" of {noun} {weight:,.6g}") + f", {predicted}"
        for (rows, weight), predicted in zip(tree.nodes.summaries[:, [ROWS, WEIGHT]].tolist(), predictions, strict=True)
    ]


def extra_digits(tree: Model) -> int:
    """Means that lie close together far from zero need more digits to tell apart."""
    lowest, highest = float(tree.nodes.values.min()), float(tree.nodes.values.max())
    size, spread = max(-lowest, highest), highest - lowest
    return min(int(math.log10(max(size / spread, 1))), 11) if 0 < spread < math.inf else 0


def observed_values(tree: Model) -> Floats:
    """Like `nodes.values`, but the class shares or the mean of the training rows, before priors and shrinkage."""
    refuse_several(tree.target, "a table or picture of the nodes")
    summaries = tree.nodes.summaries
    if CRITERIA[tree.criterion].pinball:  # a quantile is never shrunk
        return tree.nodes.values
    if tree.target.kind == "interval":
        return summaries[:, [MEAN]]
    totals = summaries[:, CLASSES:].sum(axis=1, keepdims=True)
    return np.divide(summaries[:, CLASSES:], totals, out=tree.nodes.values.copy(), where=totals > 0)


def notable_observations(tree: Model, scaled_to: Model) -> Floats:
    """The observed values of the nodes in which they differ notably from the estimates, and elsewhere the estimates."""
    observed, values = observed_values(tree), tree.nodes.values
    is_notable = np.abs(observed - values) > NOTABLE_MOVE * np.ptp(scaled_to.nodes.values, axis=0)
    return np.where(is_notable.any(axis=1, keepdims=True), observed, values)


def _predictions(tree: Model) -> list[str]:
    if not tree.target.outputs:
        return _means(tree) if tree.target.kind == "interval" else _classes(tree)
    columns = [
        [f"for {printable(output.name)} {text}" for text in _predictions(tree.output(k))]
        for k, output in enumerate(tree.outputs[:MAX_OUTPUTS_SHOWN])
    ]
    more = "; ..." if len(tree.outputs) > MAX_OUTPUTS_SHOWN else ""
    return ["; ".join(texts) + more for texts in zip(*columns, strict=True)]


def prediction_text(tree: Model, prediction: Label | None) -> str:
    """Of a node that predicts a class, a decision or an action."""
    if prediction is None:
        return "several actions"
    return f"{'decides' if tree.decides else 'predicts'} {label_text(prediction)}"


def _means(tree: Model) -> list[str]:
    values, digits = tree.nodes.values[:, 0].tolist(), 6 + extra_digits(tree)
    means, texts = notable_observations(tree, tree)[:, 0].tolist(), []
    for prediction, value, mean in zip(tree.node_predictions.tolist(), values, means, strict=True):
        estimate = f"{value:.{digits}g}"
        text = f"{prediction_text(tree, prediction)} (estimate {estimate})" if tree.decides else f"predicts {estimate}"
        texts.append(_beside(text, estimate, f"{mean:.{digits}g}"))
    return texts


def _classes(tree: Model) -> list[str]:
    names, values = [label_text(label) for label in tree.target.classes], tree.nodes.values
    observed = notable_observations(tree, tree)
    precedence = np.where([label == tree.named_event for label in tree.target.classes], np.inf, values)
    shown = np.sort(np.argsort(-precedence, axis=1, kind="stable")[:, :MAX_CLASSES_SHOWN], axis=1)
    more = ", ..." if len(names) > MAX_CLASSES_SHOWN else ""
    texts = []
    for prediction, classes, estimates, shares in zip(
        tree.node_predictions.tolist(),
        shown.tolist(),
        np.take_along_axis(values, shown, 1).tolist(),
        np.take_along_axis(observed, shown, 1).tolist(),
        strict=True,
    ):
        estimated = ", ".join([f"{names[k]}: {share:.1%}" for k, share in zip(classes, estimates, strict=True)])
        seen = ", ".join([f"{names[k]}: {share:.1%}" for k, share in zip(classes, shares, strict=True)])
        texts.append(_beside(f"{prediction_text(tree, prediction)} ({estimated}{more})", estimated, seen))
    return texts


def _beside(text: str, estimated: str, observed: str) -> str:
    return text if estimated == observed else f"{text}, observed {observed}"
