"""The pictures of arbor export."""

from argparse import Namespace

from ..report.drawing import draw
from ..report.png import SCALE, png
from ..report.svg import svg
from ..tree import Tree
from . import flags
from .console import Console
from .data import given, read_for
from .settings import with_given_event

PICTURES = ("svg", "png")


def refuse_idle_flags(args: Namespace, format: str) -> None:
    for flag in flags.PICTURE:
        formats = ("png",) if flag.name == "scale" else PICTURES
        if flag.name in args and format not in formats:
            raise ValueError(f"{flag.flag} is for {' and '.join(formats)}, not for {format}")
    if args.file is not None and format not in PICTURES:
        raise ValueError(f"holdout rows are for svg and png, not for {format}. To write to {args.file!r}, give -o")
    for flag in (*flags.WEIGHTS, *flags.SCORING):
        if flag.name in args and args.file is None:
            raise ValueError(f"{flag.flag} is for a FILE of holdout rows: give one, or leave it out")


def picture(tree: Tree, format: str, args: Namespace, console: Console) -> str | bytes:
    view = given(args, ["max_leaves", "max_depth", "node"])
    if "with_validation" in args and tree.validation is None:
        raise ValueError("the model was fitted without validation rows: give a FILE in place of --with-validation")
    if args.file is not None:  # the whole tree tells a holdout from the training rows
        view |= read_for(tree.full, args.file, args, console)._asdict()
    drawing = draw(tree, event=with_given_event(args, tree.target).event, validation="with_validation" in args, **view)
    return svg(drawing) if format == "svg" else png(drawing, scale=vars(args).get("scale", SCALE))
