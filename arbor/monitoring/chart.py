"""A row for each period or leaf: its shift and, if targets are known, actual against expected."""

from collections.abc import Callable, Sequence

import numpy as np

from ..base.figures import Figures
from ..base.text import printable
from ..report.drawing import MARGIN, Drawing
from ..report.shapes import INK, MUTED, PAPER, RULE, TRACK, Box, Group, Text, clipped, text_width
from ..report.style import BLUE, BLUES, GREY, ORANGES
from .shift import LARGE, MODERATE

MAX_LEAVES_SHOWN = 40
# A panel is a plot and a column of numbers. Its heading, key and scale lie above TOP.
PLOT, NUMBERS, MAX_LABEL, TOP, ROW, BAR = 300, 92, 160, 106, 22, 14
Shapes = list[Box | Text]
Key = Sequence[tuple[str, str]]


def chart_of_periods(periods: Figures, title: str, subject: str) -> Drawing:
    psi, chance = np.nan_to_num(periods["psi"]), np.nan_to_num(periods["chance"])
    place = _scale(0, max(1.1 * LARGE, psi.max()))
    key = [(BLUE, "stable"), (ORANGES[1], "moderate"), (ORANGES[3], "large"), (GREY, "within chance")]
    shapes = _frame(
        "Population stability index", key, [0, MODERATE, LARGE][:: 1 if psi.max() < 1 else 2], place, len(psi)
    )
    for i, value in enumerate(psi):
        band = int(value >= MODERATE) + int(value >= LARGE)
        colour = GREY if band and value <= chance[i] else key[band][0]
        shapes += [Box(0, _top(i), max(place(value), 1), BAR, colour), _number(i, f"{periods['psi'][i]:.3f}")]
    labels = ["no period" if label is None else printable(str(label)) for label in periods["period"].tolist()]
    return _drawing(title, labels, shapes, periods, subject)


def chart_of_leaves(leaves: Figures, title: str, subject: str) -> Drawing:
    shown = np.argsort(-leaves["psi"], kind="stable")[:MAX_LEAVES_SHOWN]
    heading = "Share of each leaf" if len(shown) == len(leaves["psi"]) else f"The {len(shown)} leaves that shifted most"
    leaves = Figures({name: column[shown] for name, column in leaves.items()})
    largest = max(leaves["share"].max(), leaves["training_share"].max())
    place = _scale(0, largest)
    shapes = _frame(heading, [(GREY, "training"), (BLUE, "now")], _ticks(0, largest), place, len(shown), "{:.3g}%", 100)
    for i, (old, new) in enumerate(zip(leaves["training_share"], leaves["share"], strict=True)):
        shapes += [Box(0, _top(i), place(old), BAR / 2, GREY), Box(0, _top(i) + BAR / 2, place(new), BAR / 2, BLUE)]
        shapes.append(_number(i, f"{new:.1%}"))
    return _drawing(title, [f"node {id}" for id in leaves["node"]], shapes, leaves, subject)


def _outcome_panel(table: Figures, subject: str) -> Shapes:
    figures = np.array([table[name] for name in ("expected", "actual", "low", "high")], float)
    # The scale follows the estimates, and cuts off the wide interval of a few rows.
    least, most = np.nanmin(figures[:2]), np.nanmax(figures[:2])
    room = (most - least) / 2 or abs(most) / 2 or 1
    start, stop = max(np.nanmin(figures), least - room), min(np.nanmax(figures), most + room)
    place, heading = _scale(start, stop), clipped(printable(subject[0].upper() + subject[1:]), PLOT + NUMBERS, 12, True)
    key = [(INK, "expected"), (BLUE, "actual"), (BLUES[0], "95% interval")]
    shapes = _frame(heading, key, _ticks(start, stop), place, figures.shape[1])
    for i, (expected, actual, low, high) in enumerate(figures.T):
        if np.isfinite([low, high]).all():
            shapes.append(Box(place(low), _top(i) + BAR / 4, place(high) - place(low), BAR / 2, BLUES[0]))
        if np.isfinite(expected):
            shapes.append(Box(place(expected) - 1, _top(i) - 1, 2, BAR + 2, INK))
        if np.isfinite(actual):
            shapes.append(Box(place(actual) - 4.5, _top(i) + BAR / 2 - 4.5, 9, 9, BLUE, PAPER, 4.5))
        shapes.append(_number(i, f"{actual:#.4g}" if np.isfinite(actual) else "unknown"))
    return shapes


def _drawing(title: str, labels: list[str], shift: Shapes, table: Figures, subject: str) -> Drawing:
    panels = [shift, _outcome_panel(table, subject)] if "actual" in table else [shift]
    left = MARGIN + min(max(map(text_width, labels)), MAX_LABEL) + 10
    words: Shapes = [Text(MARGIN, 28, title, 15, bold=True)]
    words += [Text(left - 10, _top(i) + 11, clipped(label, MAX_LABEL), anchor="end") for i, label in enumerate(labels)]
    groups = [Group(0, 0, words), *(Group(left + k * (PLOT + NUMBERS), 0, panel) for k, panel in enumerate(panels))]
    width = max(left + len(panels) * (PLOT + NUMBERS), text_width(title, 15, True) + 2 * MARGIN)
    return Drawing(title, width, _top(len(labels)) + MARGIN, [], groups)


def _frame(
    heading: str, key: Key, ticks: Sequence[float], place: Callable[[float], float], n_rows: int,
    form: str = "{:.4g}", factor: float = 1,
) -> Shapes:  # fmt: skip
    shapes: Shapes = [Text(0, 56, heading, bold=True)]
    x = 0.0
    for colour, word in key:
        shapes += [Box(x, 66, 9, 9, colour), Text(x + 13, 75, word, 11, MUTED)]
        x += text_width(word, 11) + 22
    for tick in ticks:
        text = form.format(tick * factor)
        shapes.append(Box(place(tick), TOP - 6, 1, ROW * n_rows + 4, RULE if tick == 0 else TRACK))
        shapes.append(Text(place(tick) - 0.45 * text_width(text, 11), TOP - 11, text, 11, MUTED))
    return shapes


def _scale(start: float, stop: float) -> Callable[[float], float]:
    return lambda value: float(np.clip((value - start) / (stop - start or 1), 0, 1)) * PLOT


def _ticks(start: float, stop: float) -> list[float]:
    """Two to five round numbers."""
    span = stop - start or 1
    unit = 10 ** np.floor(np.log10(span / 5))
    step = next(unit * multiple for multiple in (1, 2, 5, 10) if span < 5 * unit * multiple)
    return [k * step + 0.0 for k in range(int(np.ceil(start / step)), int(np.floor(stop / step)) + 1)]


def _top(row: int) -> float:
    return TOP + row * ROW


def _number(row: int, text: str) -> Text:
    return Text(PLOT + NUMBERS - 26, _top(row) + 11, text, anchor="end")
