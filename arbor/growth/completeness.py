"""Inputs that say whether a tree's rows had gaps in them."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.collector import collector_paused
from ..base.schema import Input, Numbers
from ..table.series import cached_by_identity

_REMEMBERED_TABLES = 8


def marked(inputs: tuple[Input, ...], complete: NDArray[Any]) -> tuple[Input, ...]:
    """Only the inputs that differ from those of the table's last tree are made anew, so that trees share theirs."""
    latest, marks = _latest(inputs), complete.astype(bool, copy=False).tobytes()
    earlier, earlier_marks = latest[0]
    if marks == earlier_marks:
        return earlier
    changed = list(earlier)
    with collector_paused():
        for j in np.flatnonzero(np.frombuffer(marks, bool) != np.frombuffer(earlier_marks, bool)).tolist():
            changed[j] = _marked(inputs[j], bool(marks[j]))
    latest[0] = (result := tuple(changed)), marks
    return result


@partial(cached_by_identity, size=_REMEMBERED_TABLES)
def _latest(inputs: tuple[Input, ...]) -> list[tuple[tuple[Input, ...], bytes]]:
    """A place for inputs and their marks, which threads read and replace as one."""
    return [(inputs, bytes([described.complete for described in inputs]))]


def _marked(described: Input, complete: bool) -> Input:
    if described.value_type == "float" and described.kind == "interval" and not (described.special or described.label):
        return _float_input(described.name, complete, described.numbers)
    return replace(described, complete=complete)


@lru_cache(maxsize=4096)  # making these anew is a tenth of the fit of a small frame
def _float_input(name: str, complete: bool, numbers: Numbers | None) -> Input:
    return Input(name, complete=complete, numbers=numbers)
