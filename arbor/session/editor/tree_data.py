"""What the front end knows about one state of the tree. Cards are made only for the nodes that it asks about."""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...base.text import count_text, printable
from ...model.conditions import Condition
from ...model.nodes import ROWS
from ...model.printing import MAX_LEVELS_SHOWN
from ...model.views import descend
from ...report.cards import Cards
from ...report.node_data import skeleton
from ...report.page import SIZES
from ...report.panels import capital, fit_figures, size_figures
from ...report.samples import samples_of
from ...report.style import Style, amount
from ...report.svg import markup
from ...tree import Tree

# The nodes nearest the root come with their cards, so that a small tree is laid out once.
_FIRST_CARDS = 128


class TreeData:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.style = tree, Style(tree)
        self._cards = Cards(tree, self.style, tree)
        #: Names this state. A count would repeat itself in a server that was started again.
        self.version = secrets.token_hex(8)

    def view(self, locked: Iterable[int]) -> dict[str, Any]:
        tree, ids = self.tree, self.tree.nodes.ids
        return {
            "version": self.version,
            "title": printable(tree.target.name),
            "sizes": SIZES,
            "key": self._cards.key(),
            "headline": size_figures(tree),
            "scores": self._scores(),
            "nodes": skeleton(tree, self._cards) | {"locked": np.flatnonzero(np.isin(ids, list(locked))).tolist()},
            "cards": self.cards(ids[:_FIRST_CARDS].tolist()),
        }

    def cards(self, ids: list[int]) -> list[tuple[int, float, str]]:
        conditions = self._conditions(ids)
        cards = {id: self._cards.card(self.tree.position_of(id), conditions[id][0]) for id in ids}
        return [(id, card.height, markup(card.shapes)) for id, card in cards.items()]

    def about(self, id: int) -> dict[str, Any]:
        node, conditions = self.tree.node(id), self._conditions([id])
        share = node.rows / (self.tree.node(0).rows or 1)
        others = [other.id for other in node.parent.children if other.id != id] if node.parent else []
        return {
            "summary": count_text(node.rows, "row") + f", {share:.1%} of all" * bool(node.position),
            "path": [test.text(MAX_LEVELS_SHOWN) for test in conditions[id][1].values()] or ["all rows"],
            "siblings": [
                (other, f"{other}: {test.text(MAX_LEVELS_SHOWN)}") for other in others if (test := conditions[other][0])
            ],
        }

    def _conditions(self, ids: list[int]) -> dict[int, tuple[Condition | None, dict[str, Condition]]]:
        """Those of these nodes, their ancestors and the siblings of both."""
        is_cut = np.ones(self.tree.n_nodes, bool)
        is_cut[self.tree.nodes.ancestors(map(self.tree.position_of, ids))] = False
        paths = self.tree.folded(is_cut)
        return {int(paths.nodes.ids[position]): (last, path) for position, last, path in descend(paths)}

    def _scores(self) -> list[list[str]]:
        """A header, and a row for the training rows and for any validation rows."""
        rows = []
        for sample in samples_of(self.tree, None, None)[0]:
            figures = fit_figures(self.tree, self.style, sample)
            rows.append([sample.name, amount(sample.assessment.summaries[0, ROWS]), *[text for _, text in figures]])
        return [["", "Rows", *[capital(title) for title, _ in figures]], *rows]
