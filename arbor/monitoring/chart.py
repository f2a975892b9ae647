"""The stability index of each period, as bars."""

import numpy as np

from ..base.figures import Figures
from ..base.text import printable
from ..report.drawing import Drawing
from ..report.shapes import MUTED, RULE, Box, Group, Text, clipped
from ..report.style import BLUE, ORANGES

LEFT, TOP, ROW, BARS = 120, 64, 22, 400


def chart(periods: Figures, overall: float, marks: tuple[float, float]) -> Drawing:
    """`marks` are the indexes from which a shift is moderate and large."""
    bars = list(zip(periods["period"], np.nan_to_num(periods["psi"]), strict=True)) or [("all rows", overall)]
    scale, title = BARS / max(*marks, *(psi for _, psi in bars)), "Population stability index against training"
    shapes: list[Box | Text] = [Text(16, 26, title, 14, bold=True)]
    for mark in marks:
        shapes.append(Box(LEFT + mark * scale, TOP - 6, 1, ROW * len(bars) + 6, RULE))
        shapes.append(Text(LEFT + mark * scale - 8, TOP - 12, f"{mark:g}", 11, MUTED))
    for i, (period, psi) in enumerate(bars):
        y, colour = TOP + i * ROW, (BLUE, ORANGES[1], ORANGES[3])[sum(psi >= mark for mark in marks)]
        shapes.append(Text(LEFT - 8, y + 12, clipped(printable(period), LEFT - 16), anchor="end"))
        shapes.append(Box(LEFT, y, max(psi * scale, 1), 15, colour))
        shapes.append(Text(LEFT + BARS + 56, y + 12, f"{psi:.3f}", anchor="end"))
    return Drawing(title, LEFT + BARS + 72, TOP + ROW * len(bars) + 12, [], [Group(0, 0, shapes)])
