"""What the report's scripts know about each node, as lists by position. Figures arrive as finished text."""

import math
from typing import Any

import numpy as np

from ..model.conditions import Condition
from ..model.model import Model
from ..model.nodes import ROWS, WEIGHT
from ..model.printing import MAX_LEVELS_SHOWN, prediction_text
from ..model.views import descend
from ..pruning.assessment import recorded
from .cards import Cards
from .rivals import Rivals
from .samples import Sample
from .style import Style, amount
from .svg import markup

MAX_LEVELS_IN_FULL = 500
MAX_CLASSES_LISTED = 6


class _Observed:
    """One sample's figures in each node of a tree."""

    def __init__(self, tree: Model, sample: Sample) -> None:
        assessment = recorded(tree, sample.assessment.full_summaries)
        keys = [f"rate_{label}" for label in tree.target.classes] or ["mean"]
        self.values = np.column_stack([assessment.nodes[key] for key in keys]).tolist()
        self.rows, self.weights = assessment.summaries[:, [ROWS, WEIGHT]].T.tolist()


def skeleton(tree: Model, cards: Cards) -> dict[str, Any]:
    """What the canvas needs of every node, even of those whose cards it does not draw."""
    links = tree.nodes.links
    return {
        "id": cards.ids,
        "parent": links["parent"].tolist(),
        "depth": links["depth"].tolist(),
        "firstChild": links["first_child"].tolist(),
        "nChildren": links["n_children"].tolist(),
        "rows": cards.rows,
        "colour": list(map(cards.colour, range(tree.n_nodes))),
    }


class NodeData:
    def __init__(self, tree: Model, cards: Cards, samples: list[Sample]) -> None:
        self.tree, self.cards, self.style, self.samples = tree, cards, cards.style, samples
        self.rivals = Rivals(tree, "\n")
        self.observed = [_Observed(tree, sample) for sample in samples]
        self.is_weighted = any(not np.allclose(one.rows, one.weights) for one in self.observed)
        self.predictions = tree.node_predictions.tolist()

    def columns(self) -> dict[str, Any]:
        tree, positions = self.tree, range(self.tree.n_nodes)
        links, conditions = tree.nodes.links, {position: condition for position, condition, _ in descend(tree)}
        cards = [self.cards.card(position, conditions[position]) for position in positions]
        tests, full_tests, bracketed = zip(*[self._tests(conditions[position]) for position in positions], strict=True)
        split_inputs = np.zeros(tree.n_nodes, int)
        parents = links["parent"][1:]
        split_inputs[1:] = tree.nodes.rules["input"].take(links["first_rule"].take(parents))
        return {
            **skeleton(tree, self.cards),
            "height": [card.height for card in cards],
            "card": [markup(card.shapes) for card in cards],
            "input": split_inputs.tolist(),
            "test": tests,
            "fullTest": full_tests,
            "needsBrackets": bracketed,
            "outcome": list(map(self._outcome, positions)),
            "figures": list(map(self._figures, positions)),
            "split": [self.rivals.of(position) if n else None for position, n in enumerate(links["n_children"])],
        }

    def leaf_table(self) -> dict[str, Any]:
        """The cells of each node, should it be a leaf, and the numbers that they sort by."""
        style = self.style
        by_likeliest = bool(style.names) and style.event is None
        header = ["Node", "Estimate" if style.event is None else f"Estimate of {style.long_names[style.event]}"]
        for sample in self.samples:
            header += [f"{sample.name} rows", f"{sample.name} {'rate' if style.names else style.observed_noun}"]
        keys, cells = [], []
        for position, (id, values) in enumerate(zip(self.cards.ids, self.cards.values, strict=True)):
            k = style.column(values)
            numbers, texts = (
                [id, values[k]],
                [str(id), style.estimate(values) if by_likeliest else style.number(values[k])],
            )
            for one in self.observed:
                rows, value = one.rows[position], one.values[position][k]
                numbers += [rows, None if math.isnan(value) else value]
                texts += [amount(rows), style.number(value)]
            keys.append(numbers)
            cells.append(texts)
        return {
            "header": header,
            "keys": keys,
            "cells": cells,
            "sortedBy": 2 if by_likeliest else 1,
        }

    def _tests(self, condition: Condition | None) -> tuple[str, str | None, int]:
        """The short text, the full one if it differs, and whether it needs brackets beside others."""
        if condition is None:
            return "", None, False
        text = condition.text(MAX_LEVELS_SHOWN)
        is_whole = len(condition.input.levels) <= MAX_LEVELS_SHOWN
        needs_brackets = " or " in text and condition.text(MAX_LEVELS_SHOWN, bracketed=True) != text
        return text, None if is_whole else condition.text(MAX_LEVELS_IN_FULL), int(needs_brackets)

    def _outcome(self, position: int) -> str:
        style, values = self.style, self.cards.values[position]
        if not self.tree.prediction_labels:
            return f"Predicts {style.number(values[0])}."
        text, k = prediction_text(self.tree, self.predictions[position]), style.column(values)
        estimate = f"Estimated probability of {style.long_names[k]}" if style.names else "Estimate"
        return f"{text[0].upper()}{text[1:]}. {estimate}: {style.number(values[k])}."

    def _figures(self, position: int) -> list[list[str]]:
        style, observed = self.style, self.observed
        table = [
            ["Rows", *[amount(one.rows[position]) for one in observed]],
            ["Share of rows", *[f"{one.rows[position] / (one.rows[0] or 1):.1%}" for one in observed]],
        ]
        if self.is_weighted:
            table.append([style.weight_noun.capitalize(), *[amount(one.weights[position]) for one in observed]])
        for k in _listed_columns(style, self.cards.values[position]):
            name = style.long_names[k] if style.names else style.observed_noun.capitalize()
            table.append([name, *[style.number(one.values[position][k]) for one in observed]])
        return table


def _listed_columns(style: Style, values: list[float]) -> Any:
    if len(values) <= MAX_CLASSES_LISTED:
        return range(len(values))
    return sorted(range(len(values)), key=lambda k: (k != style.event, -values[k]))[:MAX_CLASSES_LISTED]
