"""arbor assign"""

from argparse import Namespace

from ..base.schema import Label
from ..tree import load
from .console import Console
from .show import conclude
from .values import scalar


def run(args: Namespace, console: Console) -> None:
    if bool(args.actions) == args.remove:
        raise ValueError("give either actions, such as 0=decline 15=accept, or --remove")
    texts: dict[int, str] = {}
    for [(node, action)] in args.actions:
        if not node.isdecimal():
            raise ValueError(f"expected a number that the printed tree has in brackets, not {node!r}")
        if texts.setdefault(int(node), action) != action:
            raise ValueError(f"node {int(node)} is given two actions: keep one")
    conclude(load(args.model).assign(None if args.remove else _typed(texts)), args.output, console)


def _typed(texts: dict[int, str]) -> dict[int, Label]:
    """Numbers if all are written as numbers print, so that a code such as 007 stays text."""
    values = {node: scalar(text) for node, text in texts.items()}
    are_numbers = all(isinstance(value, int | float) and str(value) == texts[node] for node, value in values.items())
    return values if are_numbers else dict(texts)
