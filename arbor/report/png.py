"""A drawing as PNG."""

import math
import os
from io import BytesIO

from ..base.checks import Check, check_option, is_number
from ..base.extras import require
from ..base.files import write_bytes
from ..base.messages import named
from .drawing import Drawing

SCALE = 2  # sharp in print and on dense screens
# Pillow warns of a larger image, and older matplotlib draws no longer side.
MAX_PIXELS, MAX_SIDE = 89_000_000, 2**16 - 1
_SCALE = Check(lambda value: is_number(value) and 0.25 <= value <= 100, "a number from 0.25 to 100")


def png(drawing: Drawing, path: str | os.PathLike[str] | None = None, scale: float = SCALE) -> bytes:
    """`scale` is the number of pixels to each of the drawing's. It needs no display, and leaves pyplot alone."""
    check_option("scale", scale, _SCALE)
    width, height = math.ceil(drawing.width * scale), math.ceil(drawing.height * scale)
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"the picture would be {width:,} by {height:,} pixels, which is too large for a PNG: write SVG, lower "
            + named("scale")
            + ", or draw less, as with "
            + named("max_leaves")
        )
    require("matplotlib", "plot")
    from matplotlib import style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from .plot import PIXELS_PER_INCH, plot

    dpi, file = PIXELS_PER_INCH * scale, BytesIO()
    with style.context(["default", {"text.hinting": "no_hinting"}]):  # hinting would change the widths of text
        # The canvas rounds its size down.
        figure = Figure(((width + 0.01) / dpi, (height + 0.01) / dpi), dpi)
        plot(drawing, figure.add_axes((0, 0, 1, 1)))
        FigureCanvasAgg(figure).print_png(file, metadata={"Title": drawing.title, "Software": None})
    if path is not None:
        write_bytes(path, file.getvalue())
    return file.getvalue()
