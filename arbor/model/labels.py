"""Labels, which say what the columns of a model mean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from ..base.quoting import quoted
from ..base.schema import Input, Target
from ..table.columns import no_such_column
from .model import AnyModel

Described = TypeVar("Described", Input, Target)


def with_labels(tree: AnyModel, labels: Mapping[str, str | None]) -> AnyModel:
    if not isinstance(labels, Mapping):
        raise TypeError(f"labels must be a dict from column to text, not {quoted(labels, 60)}")
    names = [own.name for own in tree.inputs] + [own.name for own in tree.outputs]
    for name, label in labels.items():
        if name not in names:
            raise ValueError(f"labels: {no_such_column(str(name), names)}")
        if not isinstance(label, str | None):
            raise TypeError(f"the label of {name!r} must be text or None, not {quoted(label, 60)}")

    def labelled(own: Described) -> Described:
        return replace(own, label=labels[own.name] or None) if own.name in labels else own

    target = replace(labelled(tree.target), outputs=tuple(map(labelled, tree.target.outputs)))
    return tree.replace(inputs=tuple(map(labelled, tree.inputs)), target=target)
