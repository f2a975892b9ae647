"""The record of a fit."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ..arguments import encoded
from ..base.declarations import declarations, values_of
from ..base.quoting import quoted
from ..model.record import Record
from .training import BaseTraining

_PLAIN = (bool, int, str, type(None))
# An option given as an object of another library is recorded by so many characters of its repr.
_DESCRIPTION_LENGTH = 200


def record_of(training: BaseTraining, *more: Any) -> Record:
    """`more` are dataclasses of declared options, besides those of growth."""
    options, defaults = dict[str, Any](), dict[str, Any]()
    if training.target.event is not None:
        options["event"] = encoded(training.target.event)
    if special_codes := {own.name: own.special for own in training.recipe.inputs if own.special}:
        options["special_codes"] = encoded(special_codes)
    for group in (training.options, *more):
        declaring: type = type(group)
        defaults |= _defaults(declaring)
        for name, value in values_of(group, declaring).items():
            if (recorded := _recorded(name, value)) != defaults[name]:
                options[name] = recorded
                del defaults[name]
    return Record(options, defaults, training.fingerprint)


@cache
def _defaults(group: type) -> dict[str, Any]:
    return {name: encoded(declared.default) for name, declared in declarations(group).items()}


def _recorded(name: str, value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if name == "cv" and not hasattr(value, "split") and not isinstance(value, np.integer):
        return "folds given by their rows"
    if hasattr(value, "to_dict"):  # a table of costs or profits by class, or a series of priors
        value = value.T.to_dict() if hasattr(value, "T") else value.to_dict(as_series=False)
    if isinstance(value, np.random.RandomState):  # its repr holds an address
        return "a RandomState"
    is_known = isinstance(value, Mapping | list | tuple | set | range | float | np.ndarray | np.generic)
    return encoded(value, describe=_description) if is_known else _description(value)


def _description(value: Any) -> str:
    return quoted(value, _DESCRIPTION_LENGTH)
