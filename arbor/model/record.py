"""How a model was made, for whoever has to sign it off."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..base.version import __version__


@dataclass(frozen=True, slots=True)
class Record:
    """It moves no row, and has no part in comparing trees. Options are encoded as by arguments.py."""

    #: The options that were given other values than their defaults.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: All the others.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    #: Of the training rows, in any order: 16 hexadecimal digits, or None if they are not known.
    fingerprint: str | None = None
    #: What was done by hand, each step as a line of Python.
    steps: tuple[str, ...] = ()
    #: That of the arbor that grew the tree, if it is known.
    version: str | None = __version__
    #: What steps last set of the options that a resumed session keeps, and the event that constraints then followed.
    amended: Mapping[str, Any] = field(default_factory=dict)

    @property
    def latest(self) -> dict[str, Any]:
        return {**self.options, **self.amended}


def with_step(record: Record | None, step: str) -> Record:
    record = record or Record(version=None)
    return replace(record, steps=(*record.steps, step))
