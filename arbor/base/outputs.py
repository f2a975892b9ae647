"""A target with several outputs. Its encoded values, summaries and estimates hold those of each side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.types import CLASSES
from .schema import Floats, Target

ONE_AT_A_TIME = "take one at a time with tree.output(k)"


def joined(outputs: Sequence[Target]) -> Target:
    """The target that consists of these."""
    names, kinds = [output.name for output in outputs], {output.kind for output in outputs}
    if len(outputs) < 2 or kinds not in ({"interval"}, {"nominal"}) or any(output.outputs for output in outputs):
        raise ValueError("several outputs must be two or more columns, and all interval or all nominal")
    classes = tuple(label for output in outputs for label in output.classes)
    return Target(", ".join(names), outputs[0].kind, classes, outputs=tuple(outputs))


def outputs_of(target: Target) -> tuple[Target, ...]:
    return target.outputs or (target,)


def refuse_several(target: Target, what: str, remedy: str = ONE_AT_A_TIME) -> None:
    if target.outputs:
        raise ValueError(what + f" does not support several outputs, and there are {len(target.outputs)}: {remedy}")


def split_values(target: Target, values: Floats) -> list[Floats]:
    """Each output's columns of estimates."""
    if not target.outputs:
        return [values]
    return np.split(values, np.cumsum([len(output.classes) or 1 for output in target.outputs])[:-1], axis=-1)


def split_summaries(target: Target, summaries: Floats) -> list[Floats]:
    """Each output's summaries, which are those of an ordinary target."""
    if not (outputs := target.outputs):
        return [summaries]
    if not target.classes:
        return np.split(summaries, len(outputs), axis=-1)
    return np.split(summaries, np.cumsum([CLASSES + len(output.classes) for output in outputs])[:-1], axis=-1)


def split_rows(target: Target, y: NDArray[Any]) -> list[NDArray[Any]]:
    """Each output's encoded values, contiguous."""
    return list(np.ascontiguousarray(y.T)) if target.outputs else [y]
