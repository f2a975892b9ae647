"""The report: one HTML file with its data, style and scripts inside."""

import base64
import hashlib
import json
import os
from collections.abc import Callable
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ..base.collector import collector_paused
from ..base.figures import Figures
from ..base.files import write_bytes
from ..base.outputs import refuse_several
from ..base.schema import Label
from ..base.text import count_text, printable
from ..model.model import Model
from ..model.printing import event_text, growth_text, note_text
from ..pruning.assessment import Assessment, assess, recorded
from ..pruning.column_stats import Stats, column_stats
from ..pruning.held_out import held_out
from ..pruning.sequence import SubtreeSequence, sequence_of
from . import panels
from .cards import WIDTH, Cards
from .drawing import COLUMN, THICKEST_LINK
from .layout import GAP
from .node_data import NodeData
from .plain_words import in_plain_words
from .rivals import SURROGATE_HEADER
from .samples import Sample, samples_of
from .sign_off import sign_off
from .style import Style
from .subtree_views import offered_classes, stops, view

# The slider reaches subtrees of this size, or of the tree's own. A small tree pruned from a vast one gets a small file.
MAX_EXPLORED_LEAVES = 2000
SIZES = {"width": WIDTH, "column": COLUMN, "gap": GAP, "thickest": THICKEST_LINK}
SCRIPTS = ("elements.js", "charts.js", "layout.js", "canvas.js", "printing.js", "takeaway.js", "page.js")


def write_report(tree: Model, path: str | os.PathLike[str], X: Any = None, y: Any = None, **options: Any) -> None:
    write_bytes(path, report_html(tree, X, y, **options).encode())


@collector_paused()
def report_html(
    tree: Model,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    title: str | None = None,
    label: str | None = None,
    event: Label | None = None,
    priors: bool = False,
    stats: Stats | None = None,
) -> str:
    refuse_several(tree.target, "the report")
    if any(part is not None for part in (X, y, sample_weight, exposure)) and (X is None or y is None):
        raise ValueError("a report on other rows needs both X and y: give both, or neither")
    if stats and X is None:
        raise ValueError("stats needs the rows that it is about: give X and y")
    rows = None if X is None else held_out(X, y, sample_weight, exposure, tree.target, tree.criterion)
    given = None if rows is None else assess(tree, rows)
    samples, notice = samples_of(tree, given, label)
    samples = [sample._replace(assessment=sample.assessment.with_priors(priors)) for sample in samples]

    def samples_in(subtree: Model) -> list[Sample]:
        found: list[Assessment] = [recorded(subtree, sample.assessment.full_summaries) for sample in samples]
        if rows is not None and subtree.nodes.distributes:  # a shared row is scored as one
            found[-1] = assess(subtree, rows)
        return [one._replace(assessment=own.with_priors(priors)) for one, own in zip(samples, found, strict=True)]

    def stats_in(explored: Model) -> Figures:
        table = column_stats(explored, X, stats, sample_weight) if stats else {}
        return Figures({name: column for name, column in table.items() if name not in ("rows", "weight")})

    script = "\n".join(map(asset, SCRIPTS))
    content = _data(tree, samples, notice, event, samples_in, stats_in)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Template(asset("page.html")).substitute(
        title=escape(f"Decision tree for {printable(tree.target.name)}" if title is None else printable(title)),
        subtitle=escape(_subtitle(tree, event)),
        style=asset("shared.css") + asset("page.css"),
        # Only these two sequences can end or derail a script element.
        data=data.replace("</", "<\\/").replace("<!", "\\u003c!"),
        script=script,
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _subtitle(tree: Model, event: Label | None) -> str:
    classes = tree.target.classes
    kind = count_text(len(classes), "class", "classes") if classes else "a number"
    pruned = "" if tree.full_nodes is None else f", pruned from {tree.full.n_leaves:,} leaves"
    subject = f"{printable(tree.target.name)} ({kind}{event_text(tree, event)})"
    return f"Predicts {subject}. Fitted to depth {tree.depth:,}{pruned}. {growth_text(tree)}."


def _note(tree: Model) -> str:
    if not tree.note:
        return ""
    return "The tree is only a root: " * (tree.n_leaves == 1) + in_plain_words(note_text(tree)).removesuffix(".") + "."


def _weighting(tree: Model, priors: bool) -> str:
    if tree.class_weights is None:
        return ""
    weighted = "Estimates, scores, gains and deciles" if priors else "Estimates"
    observed = "Rates and counts" if priors else "Scores, gains, deciles, rates and counts"
    return f"{weighted} reflect the priors or class weights of the fit. {observed} are those of the rows as observed."


def _data(
    tree: Model,
    samples: list[Sample],
    notice: str,
    event: Label | None,
    samples_in: Callable[[Model], list[Sample]],
    stats_in: Callable[[Model], Figures],
) -> dict[str, Any]:
    style = Style(tree, event)
    most = max(MAX_EXPLORED_LEAVES, tree.n_leaves)
    sequence = sequence_of(tree).up_to(most)
    n_places = int(sequence.leaves.searchsorted(most, "right"))
    chart = panels.sequence_chart(sequence, n_places, samples)
    # Actions were given to the leaves of one tree, and say nothing of another.
    can_slide = tree.actions is None and bool(chart["curves"])
    chart["caption"] += " The size is fixed, since the leaves have actions." * (tree.actions is not None)
    views = {chart["place"]: view(tree, style, samples, panels.cross_validated(sequence, chart["place"]))}
    for place in stops(sequence, n_places) if can_slide else []:
        if place not in views:
            subtree = sequence.at(place)
            views[place] = view(subtree, style, samples_in(subtree), panels.cross_validated(sequence, place))
    switches = _switches(sequence, n_places * can_slide)
    is_split = np.isin(tree.full.nodes.ids, tree.nodes.ids[tree.nodes.is_split])
    explored = tree.full.folded(~is_split & np.array([not places for places in switches]))
    kept = np.flatnonzero(np.isin(tree.full.nodes.ids, explored.nodes.ids))

    cards = Cards(explored, style, tree)
    nodes = NodeData(explored, cards, samples, stats_in(explored))
    columns = nodes.columns() | {
        "isSplit": is_split[kept].astype(int).tolist(),
        "switches": [switches[i] for i in kept],
    }
    return {
        "sizes": SIZES,
        "nodes": columns,
        "samples": [sample.name for sample in samples],
        "splitHeader": nodes.rivals.header,
        "splitNote": nodes.rivals.note and "The fit recorded no runners-up.",
        "surrogateHeader": SURROGATE_HEADER,
        "key": cards.key(),
        "notice": " ".join(filter(None, [_note(tree), _weighting(tree, samples[0].assessment.priors), notice])),
        "leafTable": nodes.leaf_table(),
        "sequence": chart,
        "views": views,
        "classes": [style.long_names[k] for k in offered_classes(tree, style)],
        "labels": [printable(described.label) if described.label else "" for described in tree.inputs],
        "signOff": sign_off(tree),
    }


def _switches(sequence: SubtreeSequence, n_places: int) -> list[list[int]]:
    """For each node of the full tree, the places at which it becomes split or, in turn, a leaf again."""
    if sequence.method == "cost_complexity":
        return [[place] if place < n_places else [] for place in sequence.path.first_split.tolist()]
    switches: list[list[int]] = [[] for _ in range(sequence.full.n_nodes)]
    before = np.zeros(len(switches), bool)
    for place in range(n_places):
        splits = sequence.splits(place)
        for position in np.flatnonzero(splits != before):
            switches[position].append(place)
        before = splits
    return switches
