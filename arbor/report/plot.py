"""A drawing on matplotlib axes. Import this module only once matplotlib is known to be there."""

import os
from typing import Any

from matplotlib.collections import PatchCollection
from matplotlib.font_manager import fontManager, get_font
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text as Label

from .drawing import Drawing
from .shapes import RULE, Box, Link, Text

PIXELS_PER_INCH = 96
MAX_INCHES = 60
FONT = "DejaVu Sans"  # it comes with matplotlib
PLACEHOLDERS = "Last Resort"  # a font with a box for every character


def plot(drawing: Drawing, ax: Any = None) -> Any:
    if ax is None:
        from matplotlib import pyplot

        per_inch = max(PIXELS_PER_INCH, drawing.width / MAX_INCHES, drawing.height / MAX_INCHES)
        size = max(drawing.width / per_inch, 1), max(drawing.height / per_inch, 1)
        ax = pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, drawing.width), ylim=(drawing.height, 0), aspect="equal")
    ax.set_axis_off()
    patches = list(map(_link, drawing.links))
    texts = [shape.text for group in drawing.groups for shape in group.shapes if isinstance(shape, Text)]
    families = _families(set("".join(texts)))
    for group in drawing.groups:
        for shape in group.shapes:
            if isinstance(shape, Box):
                patches.append(_box(shape, group.x, group.y))
            else:
                ax.add_artist(_ScaledText(shape, group.x, group.y, families))
    ax.add_collection(_ScaledPatches(patches), autolim=False)
    return ax


def _families(characters: set[str]) -> list[str]:
    """FONT, and installed fonts for the characters that it lacks. matplotlib warns of any that none has."""
    families, lacking = [], set(map(ord, characters))
    upright = [font for font in fontManager.ttflist if font.style == "normal" and os.path.exists(font.fname)]
    for font in sorted(upright, key=lambda font: (font.name != FONT, "Sans" not in font.name, font.name, font.fname)):
        if not lacking:
            break
        if not font.name.startswith(PLACEHOLDERS) and (found := lacking & get_font(font.fname).get_charmap().keys()):
            families.append(font.name)
            lacking -= found
    return list(dict.fromkeys(families))


def _points_per_pixel(artist: Any) -> float:
    (left, _), (right, _) = artist.axes.transData.transform([(0, 0), (1, 0)])
    return float(abs(right - left) * 72 / artist.figure.dpi)


class _ScaledText(Label):
    """Text that keeps its size relative to its card when the axes are resized or zoomed."""

    def __init__(self, text: Text, x: float, y: float, families: list[str]) -> None:
        super().__init__(
            x + text.x, y + text.y, text.text, color=text.colour, fontweight="bold" if text.bold else "normal",
            horizontalalignment="left" if text.anchor == "start" else "right", parse_math=False, usetex=False,
            clip_on=True, in_layout=False, fontfamily=families,
        )  # fmt: skip
        self.pixels = text.size

    def draw(self, renderer: Any) -> None:
        points = self.pixels * _points_per_pixel(self)
        if points >= 1:  # FreeType draws nothing smaller
            self.set_fontsize(points)
            super().draw(renderer)


class _ScaledPatches(PatchCollection):
    def __init__(self, patches: list[Any]) -> None:
        super().__init__(patches, match_original=True, capstyle="butt")
        self.pixels = [patch.get_linewidth() for patch in patches]

    def draw(self, renderer: Any) -> None:
        scale = _points_per_pixel(self)
        self.set_linewidth([width * scale for width in self.pixels])
        super().draw(renderer)


def _link(link: Link) -> Any:
    bend = (link.x0 + link.x1) / 2
    points = [(link.x0, link.y0), (bend, link.y0), (bend, link.y1), (link.x1, link.y1)]
    return PathPatch(Path(points, [Path.MOVETO, *[Path.CURVE4] * 3]), fill=False, edgecolor=RULE, linewidth=link.width)


def _box(box: Box, x: float, y: float) -> Any:
    style = f"round,pad=0,rounding_size={box.radius}"
    corner = x + box.x, y + box.y
    return FancyBboxPatch(corner, box.width, box.height, style, facecolor=box.fill, edgecolor=box.stroke, linewidth=1)
