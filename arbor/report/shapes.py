"""What pictures are made of, in pixels from the top left, and how much room text takes."""

import math
import re
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

INK, MUTED, RULE, TRACK, PAPER = "#1c2733", "#5d6b7a", "#c3ccd6", "#e6eaef", "#ffffff"

# Widths in ems, rounded up from DejaVu Sans, which is the widest font that readers are likely to be given.
_WIDTHS = {
    character: width
    for characters, width in {
        " 'ijl": 0.32, ",./I\\|:;": 0.35, "-f!()[]tr": 0.44, '"*_`?szcJ': 0.54, "Lkvxyaeo": 0.61,
        "$0123456789FTbdghnpqu{}": 0.64, "ABCEKPRSVXYZ": 0.7, "UHN&DGOQ": 0.79, "#+<=>^w~": 0.84,
        "Mm%@W…южшщ": 0.99, "œŒæÆЮЖШЩ": 1.12,
    }.items()
    for character in characters
}  # fmt: skip
_BOLD = 1.12
# Where a name may be broken: after a separator, or before a capital in camel case. Never inside a number.
_JOINT = re.compile(r"(?<=[_/])(?=[^\W_])|(?<=[^\W\d][.-])(?=\w)|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
SMALLEST = 8.5


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    stroke: str = "none"
    radius: float = 0


class Text(NamedTuple):
    x: float
    #: The baseline.
    y: float
    text: str
    size: float = 12
    colour: str = INK
    bold: bool = False
    anchor: Literal["start", "end"] = "start"


class Link(NamedTuple):
    """An S-shaped curve that leaves and arrives level."""

    x0: float
    y0: float
    x1: float
    y1: float
    width: float


class Group(NamedTuple):
    """Shapes that are placed relative to one point."""

    x: float
    y: float
    shapes: list[Box | Text]
    tooltip: str = ""


@lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    return sum([_WIDTHS.get(c) or (1 if east_asian_width(c) in "WF" else 0.8 if c.isupper() else 0.68) for c in text])


def text_width(text: str, size: float = 12, bold: bool = False) -> float:
    """An estimate, since the font is the reader's."""
    ems = sum(map(_ems, text.split(" "))) + text.count(" ") * _WIDTHS[" "]  # words recur, so the cache serves them
    return ems * size * (_BOLD if bold else 1)


def clipped(text: str, width: float, size: float = 12, bold: bool = False) -> str:
    """The text, or as much of it as fits before an ellipsis."""
    if text_width(text, size, bold) <= width:
        return text
    return text[: _n_fitting(text, width - size, size, bold)].rstrip() + "…"


def unbroken_size(text: str, width: float, size: float = 12, bold: bool = False) -> float:
    """The size at which `wrapped` need not break inside a word, or `size` if that would be too small to read."""
    widest = max(text_width(part, 1, bold) for word in text.split(" ") for part in _JOINT.split(word))
    fitting = math.floor(2 * width / (widest or 1)) / 2
    return fitting if SMALLEST <= fitting < size else size


def wrapped(text: str, width: float, max_lines: int, size: float = 12, bold: bool = False) -> list[str]:
    lines: list[str] = []
    while text_width(text, size, bold) > width:
        if len(lines) == max_lines - 1:
            return [*lines, clipped(text, width, size, bold)]
        stop = _line_end(text, width, size, bold)
        lines.append(text[:stop])
        text = text[stop:].removeprefix(" ")
    return [*lines, text]


def _line_end(text: str, width: float, size: float, bold: bool) -> int:
    """Break before `or`, between words or at a joint of a long name, and keep a comparison with its number."""
    n_fitting = max(_n_fitting(text, width, size, bold), 1)
    if (before_or := text.rfind(" or ", 0, n_fitting + 4)) > n_fitting // 2:
        return before_or
    space = text.rfind(" ", 0, n_fitting + 1)
    word = text[space + 1 :].partition(" ")[0]
    if space <= 0 or text_width(word, size, bold) > width:
        joints = [space + 1 + joint.start() for joint in _JOINT.finditer(word)]
        if fitting := [joint for joint in joints if joint <= n_fitting]:
            return fitting[-1]
        if space <= 0 or text_width(_JOINT.split(word)[0], size, bold) > width:
            return n_fitting
    start, _, last_word = text[:space].rpartition(" ")
    return len(start) if start and last_word in ("<", "<=", "=", ">=", "in") else space


def _n_fitting(text: str, width: float, size: float, bold: bool) -> int:
    room = width / size / (_BOLD if bold else 1)
    for count, character in enumerate(text):
        if (room := room - _ems(character)) < 0:
            return count
    return len(text)
