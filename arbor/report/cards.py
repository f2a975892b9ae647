"""The card of each node: its condition, its estimate, its size and a bar."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..base.figures import ratio
from ..base.schema import Floats
from ..base.text import count_text, label_text
from ..model.actions import NO_ACTION
from ..model.conditions import Condition
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, WEIGHT
from ..model.printing import notable_observations
from .samples import Sample
from .shapes import INK, MUTED, PAPER, TRACK, Box, Text, clipped, text_width, unbroken_size, wrapped
from .style import ACTION_COLOURS, BLUE, BLUES, GREY, ORANGE, ORANGES, Style

WIDTH, PADDING, LINE, BAR = 224, 9, 15, 7
INNER = WIDTH - 2 * PADDING
MAX_LINES = 3
SMALL = 10.5


class Card(NamedTuple):
    height: float
    shapes: list[Box | Text]


class Cards:
    """Makes the cards of `tree`. The bars of an interval target span the estimates of `scaled_to`.

    `samples` are sets of rows assessed by `scaled_to`. Each gets a line, and all but the first a mark on the bar.
    """

    def __init__(self, tree: Model, style: Style, scaled_to: Model, samples: Sequence[Sample] = ()) -> None:
        self.style, self.ids = style, tree.nodes.ids.tolist()
        self.rows = tree.nodes.summaries[:, ROWS].tolist()
        self.values, self.observed = tree.nodes.values.tolist(), notable_observations(tree, scaled_to).tolist()
        self.decisions = None if tree.decisions is None or scaled_to.actions else tree.node_predictions.tolist()
        #: The action and its colour, by the id of each node whose leaves all have the same one.
        self.actions: dict[int, tuple[str, str]] = {}
        if scaled_to.actions is not None:
            labels, choices = scaled_to.prediction_labels, scaled_to.node_choices.tolist()
            self.actions = {
                id: (label_text(labels[k]), ACTION_COLOURS[k % len(ACTION_COLOURS)])
                for id, k in zip(scaled_to.nodes.ids.tolist(), choices, strict=True)
                if k != NO_ACTION
            }
        self.summaries, self.samples = tree.nodes.summaries, samples
        places = [scaled_to.position_of(id) for id in self.ids] if samples else []
        self._sampled = [sample.assessment.summaries[places] for sample in samples]
        quoted = scaled_to.nodes.values[:, style.event or 0]
        if not style.names:  # the bar must have room for every mark
            quoted = np.concatenate([quoted, *[one[one[:, WEIGHT] > 0, MEAN] for one in self._sampled[1:]]])
        self.lowest, self.highest = float(quoted.min()), float(quoted.max())

    def card(self, position: int, condition: Condition | None) -> Card:
        style, values = self.style, self.values[position]
        number = str(self.ids[position])
        lines, size = _title(condition, INNER - text_width(number, 9) - 2)
        shapes: list[Box | Text] = [
            Text(PADDING, 2 + LINE * i, line, size, bold=True) for i, line in enumerate(lines, 1)
        ]
        shapes.append(Text(WIDTH - 5, 12, number, 9, MUTED, anchor="end"))
        y: float = 3 + LINE * len(lines)
        for left, right in self._figures(position):
            y += LINE
            shapes.append(left._replace(y=y))
            if right:
                if left.x + text_width(left.text, left.size) + 6 + text_width(right, SMALL) > WIDTH - PADDING:
                    y += LINE - 2
                shapes.append(Text(WIDTH - PADDING, y, right, SMALL, MUTED, anchor="end"))
        y += 6 + 2 * bool(self.samples)
        shapes += self._class_bar(values, y) if style.names else self._value_bar(values[0], y)
        for sample, summaries in zip(self.samples[1:], self._sampled[1:], strict=True):
            # The quoted class starts at the left edge only if it is the same in every card.
            if (style.event is not None or not style.names) and not math.isnan(rate := self._rate(summaries, position)):
                x = PADDING + INNER * rate if style.names else self._place(rate)
                shapes.append(Box(x - 2.5, y - 3, 5, BAR + 6, sample.colour, PAPER, 2))
        y += BAR
        if action := self.actions.get(self.ids[position]):
            badge, *words = _badge(*action, y + 7)
            shapes += [badge, *words]
            y = badge.y + badge.height
        return Card(y + 8, shapes)

    def _figures(self, position: int) -> Iterator[tuple[Text, str]]:
        """The lines between the condition and the bar: what stands at the left, and any size at the right."""
        style, values = self.style, self.values[position]
        k, sizes = style.column(values), style.sizes(self.summaries[position].tolist())
        is_short = len(sizes) == 1 and not self.samples
        name, _, number = style.estimate(values).rpartition(" ")
        yield _figure(name, number), sizes[0] if is_short else ""
        if self.decisions is not None:
            yield Text(PADDING, 0, clipped(f"decides {label_text(self.decisions[position])}", INNER)), ""
        for sample, summaries in zip(self.samples, self._sampled, strict=True):
            *others, last = style.sizes(summaries[position].tolist())
            name = sample.name if style.names or style.observed_noun == style.noun else f"{sample.name} mean"
            rate = style.number(self._rate(summaries, position)) or "n/a"
            yield _figure(name, rate, SMALL, MUTED if sample is self.samples[0] else INK), "" if others else last
            if others:
                yield Text(2 * PADDING, 0, others[0], SMALL, MUTED), last
        if not self.samples:
            if (observed := style.number(self.observed[position][k])) != style.number(values[k]):
                yield _figure("observed", observed, SMALL, MUTED), ""
            if not is_short:
                yield Text(PADDING, 0, sizes[0], SMALL, MUTED), sizes[1]

    def _rate(self, summaries: Floats, position: int) -> float:
        """The share of the quoted class, or the mean, among a sample's rows in a node. NaN if it has none there."""
        summary = summaries[position]
        if self.style.names:
            return float(ratio(summary[CLASSES + self.style.column(self.values[position])], summary[WEIGHT]))
        return float(summary[MEAN]) if summary[WEIGHT] else math.nan

    def colour(self, position: int) -> str:
        """What stands for the card when it is too small to read."""
        values, k = self.values[position], self.style.event or 0
        if len(values) > 2:
            return self.style.colours.get(values.index(max(values)), GREY)
        overall = self.values[0][k]
        shades, reach = (ORANGES, self.highest - overall) if values[k] > overall else (BLUES, self.lowest - overall)
        return shades[min(int(len(shades) * abs((values[k] - overall) / (reach or 1))), len(shades) - 1)]

    def key(self) -> list[tuple[str, str]]:
        """Each colour and its meaning."""
        style = self.style
        if not style.names:
            overall = f"the overall {style.estimate_noun} of {style.number(self.values[0][0])}"
            return [(BLUE, f"below {overall}"), (ORANGE, "above it")]
        n_others = len(style.names) - len(style.colours)
        others = [(GREY, count_text(n_others, "other class", "other classes"))] if n_others else []
        return [(colour, style.long_names[k]) for k, colour in style.colours.items()] + others

    def _class_bar(self, shares: Sequence[float], y: float) -> list[Box]:
        boxes, x = [], float(PADDING)
        # The quoted class starts at the left edge, where lengths are easiest to compare.
        for k, colour in sorted(self.style.colours.items(), key=lambda item: item[0] != self.style.event):
            if (length := shares[k] * INNER) >= 0.05:
                boxes.append(Box(x, y, length, BAR, colour))
                x += length
        rest = PADDING + INNER - x
        return [*boxes, Box(x, y, rest, BAR, GREY)] if rest > 0.5 else boxes

    def _place(self, value: float) -> float:
        share = (value - self.lowest) / (self.highest - self.lowest) if self.highest > self.lowest else 0.5
        return PADDING + INNER * min(max(share, 0), 1)

    def _value_bar(self, value: float, y: float) -> list[Box]:
        overall, own = self._place(self.values[0][0]), self._place(value)
        return [
            Box(PADDING, y, INNER, BAR, TRACK),
            Box(min(overall, own), y, abs(own - overall), BAR, ORANGE if own > overall else BLUE),
            Box(overall - 0.5, y - 1.5, 1, BAR + 3, INK),
        ]


def _figure(name: str, number: str, size: float = 12, colour: str = INK) -> Text:
    """The name gives way to the number."""
    return Text(PADDING, 0, f"{clipped(name, INNER - text_width(f' {number}', size), size)} {number}", size, colour)


def _badge(action: str, colour: str, y: float) -> tuple[Box, *tuple[Text, ...]]:
    room = INNER - 16
    size = unbroken_size(action, room, bold=True)
    lines = wrapped(action, room, MAX_LINES, size, bold=True)
    words = [Text(PADDING + 8, y + LINE * i - 1, line, size, PAPER, bold=True) for i, line in enumerate(lines, 1)]
    return Box(PADDING, y, INNER, LINE * len(lines) + 5, colour, radius=4), *words


def _title(condition: Condition | None, width: float) -> tuple[list[str], float]:
    """The lines and their size. A long list gives up levels rather than its end, which says how many more there are."""
    if condition is None:
        return ["All rows"], 12
    for max_levels in (9, 5, 2, 1):
        text = condition.text(max_levels)
        size = unbroken_size(text, width, bold=True)
        lines = wrapped(text, width, MAX_LINES, size, bold=True)
        if not lines[-1].endswith("…"):
            return lines, size
    # Cut short, a number would read as another, and a long name would leave no room for its level.
    return wrapped(text, width, len(text) if condition.ranges else 2 * MAX_LINES, size, bold=True), size
