"""What the report's scripts know about each node, as lists by position. Figures arrive as finished text."""

import math
from typing import Any

import numpy as np

from ..base.figures import Figures, ratio
from ..base.text import label_text, printable
from ..model.conditions import Condition
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT
from ..model.printing import prediction_text
from ..model.views import descend
from ..pruning.assessment import recorded
from ..pruning.intervals import CONFIDENCE, node_intervals
from ..pruning.kinds import kind_of
from .cards import Cards
from .panels import capital, ratio_text, total_text
from .rivals import Rivals
from .samples import Sample
from .style import amount
from .svg import markup

MAX_LEVELS_IN_FULL = 500


class _Observed:
    """One sample's figures in each node of a tree."""

    def __init__(self, tree: Model, sample: Sample) -> None:
        assessment = recorded(tree, sample.assessment.full_summaries)
        summaries, weights = assessment.summaries, assessment.summaries[:, [WEIGHT]]
        totals = summaries[:, CLASSES:] if tree.target.classes else weights * summaries[:, [MEAN]]
        self.values = ratio(totals, weights).tolist()
        self.rows, self.weights = summaries[:, [ROWS, WEIGHT]].T.tolist()
        self.totals, self.expected = totals[:, 0].tolist(), (weights[:, 0] * tree.nodes.values[:, 0]).tolist()
        self.against_expected = ratio(totals[:, 0], np.array(self.expected)).tolist()
        # An interval may pool the spread of the leaves, so the fitted tree's nodes get that tree's own.
        fitted = sample.assessment
        limits = np.array(node_intervals(tree, summaries, effective_rows=fitted.effective_rows(tree)))
        own = node_intervals(fitted.tree, fitted.summaries, effective_rows=fitted.effective_rows(fitted.tree))
        limits[:, np.isin(tree.nodes.ids, fitted.tree.nodes.ids)] = own
        self.low, self.high = limits.tolist()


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
    def __init__(self, tree: Model, cards: Cards, samples: list[Sample], stats: Figures) -> None:
        self.kind, self.stats = kind_of(tree), {printable(name): _stat_cells(own) for name, own in stats.items()}
        self.tree, self.cards, self.style, self.samples = tree, cards, cards.style, samples
        self.rivals = Rivals(tree, "\n", MAX_LEVELS_IN_FULL)
        self.observed = [_Observed(tree, sample) for sample in samples]
        self.is_weighted = any(not np.allclose(one.rows, one.weights) for one in self.observed)
        self.predictions = tree.node_predictions.tolist()

    def columns(self) -> dict[str, Any]:
        tree, positions = self.tree, range(self.tree.n_nodes)
        links, conditions = tree.nodes.links, {position: condition for position, condition, _ in descend(tree)}
        cards = [self.cards.card(position, conditions[position]) for position in positions]
        tests, bracketed = zip(*[self._tests(conditions[position]) for position in positions], strict=True)
        split_inputs = np.zeros(tree.n_nodes, int)
        parents = links["parent"][1:]
        split_inputs[1:] = tree.nodes.rules["input"].take(links["first_rule"].take(parents))
        return {
            **skeleton(tree, self.cards),
            "height": [card.height for card in cards],
            "card": [markup(card.shapes) for card in cards],
            "input": split_inputs.tolist(),
            "test": tests,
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
        is_actuarial, has_actions = self.kind.is_actuarial, self.tree.decides
        header += ["Action"] * has_actions
        for sample in self.samples:
            nouns = [self.kind.weight, self.kind.total] if is_actuarial else ["rows"]
            header += [f"{sample.name} {noun}" for noun in (*nouns, "rate" if style.names else style.observed_noun)]
        header += [
            f"{self.samples[-1].name} {CONFIDENCE:.0%} interval",
            *["Actual / expected"] * is_actuarial,
            *self.stats,
        ]
        keys, cells = [], []
        for position, (id, values) in enumerate(zip(self.cards.ids, self.cards.values, strict=True)):
            k = style.column(values)
            numbers, texts = (
                [id, values[k]],
                [str(id), style.estimate(values) if by_likeliest else style.number(values[k])],
            )
            more: list[tuple[Any, str]] = []
            if has_actions:
                more.append((action := label_text(self.predictions[position]), action))
            for one in self.observed:
                sizes = [one.weights, one.totals] if is_actuarial else [one.rows]
                more += [(size[position], total_text(size[position])) for size in sizes]
                more.append((one.values[position][k], style.number(one.values[position][k])))
            last = self.observed[-1]
            more.append((last.low[position][k], self._interval(last, position, k)))
            if is_actuarial:
                more.append((last.against_expected[position], ratio_text(last.against_expected[position])))
            more += [column[position] for column in self.stats.values()]
            numbers += [None if isinstance(key, float) and not math.isfinite(key) else key for key, _ in more]
            texts += [text for _, text in more]
            keys.append(numbers)
            cells.append(texts)
        return {
            "header": header,
            "keys": keys,
            "cells": cells,
            "sortedBy": 2 + has_actions if by_likeliest else 1,
            "note": "Columns after the interval are of the same rows. " * bool(is_actuarial or self.stats)
            + "The conditions describe what training held. The exact rules also place fractions, gaps and new levels.",
        }

    def _interval(self, one: _Observed, position: int, k: int) -> str:
        low, high = one.low[position][k], one.high[position][k]
        return "" if math.isnan(low + high) else f"{self.style.number(low)} to {self.style.number(high)}"

    def _tests(self, condition: Condition | None) -> tuple[str, int]:
        """The text, and whether it needs brackets beside others."""
        if condition is None:
            return "", False
        text = condition.text(MAX_LEVELS_IN_FULL)
        return text, int(" or " in text and condition.text(MAX_LEVELS_IN_FULL, bracketed=True) != text)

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
        if self.is_weighted or self.kind.is_actuarial:
            table.append([capital(self.kind.weight), *[amount(one.weights[position]) for one in observed]])
        if self.kind.is_actuarial:
            table.append([capital(self.kind.total), *[total_text(one.totals[position]) for one in observed]])
            table.append(["Expected at this estimate", *[amount(one.expected[position]) for one in observed]])
        values = self.cards.values[position]
        for k in sorted(range(len(values)), key=lambda k: (k != style.event, -values[k])):
            name = style.long_names[k] if style.names else style.observed_noun.capitalize()
            table.append([name, *[style.number(one.values[position][k]) for one in observed]])
            if k == style.column(values):
                table.append([f"{CONFIDENCE:.0%} interval", *[self._interval(one, position, k) for one in observed]])
        return table + [[name, *[""] * len(observed[1:]), own[position][1]] for name, own in self.stats.items()]


def _stat_cells(column: Any) -> list[tuple[Any, str]]:
    """What each figure sorts by, and its text."""
    if column.dtype.kind == "f":
        return [(figure, amount(figure)) for figure in column.tolist()]
    texts = ["" if figure is None else printable(str(figure)) for figure in column.tolist()]
    return [(text or None, text) for text in texts]
