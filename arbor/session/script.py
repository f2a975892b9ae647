"""The Python that repeats a session."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arguments import encoded, literal, modules_of
from .steps import VALIDATION, Step

_DATA = ("X", "y", "sample_weight", "exposure")
_WRITTEN = str | int | float | list | tuple | set | dict | np.generic | np.ndarray


class Opening(NamedTuple):
    """The lines that make `session`, and the modules that they need."""

    source: str
    modules: frozenset[str] = frozenset()


def opening_of(call: str, arguments: Mapping[str, Any]) -> Opening:
    """Data, and options given as objects of other libraries, become variables of the argument's name."""
    parts, variables, modules = [], [], set()
    for name, value in arguments.items():
        if value is None and name in (*_DATA, "n_jobs"):
            continue
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        is_written = isinstance(value, str) if name in _DATA else value is None or isinstance(value, _WRITTEN)
        if is_written:
            modules |= modules_of(value := encoded(value))
        else:
            variables.append(name)
        parts.append(f"{name}=" * (name not in ("model", "X", "y")) + (literal(value) if is_written else name))
    comment = f"# Set {', '.join(variables)} to what the session was given.\n" if variables else ""
    return Opening(f"{comment}session = arbor.{call}({', '.join(parts)})", frozenset(modules))


def script_of(opening: Opening, steps: Sequence[Step]) -> str:
    modules = opening.modules.union(*[modules_of(step.arguments) for step in steps]) - {"arbor"}
    lines = [*[f"import {module}" for module in sorted(modules)], *[""] * bool(modules), "import arbor", ""]
    lines.append(opening.source.rstrip("\n"))
    n_sets = 0
    for step in steps:
        n_sets += VALIDATION in step.arguments
        rows_name = VALIDATION if n_sets < 2 else f"{VALIDATION}_{n_sets}"
        if VALIDATION in step.arguments:
            lines.append(f"# Set {rows_name} to the rows that this was given, as dict(X=..., y=...).")
        if step.next_id is not None:
            lines.append(f"session.next_id = {step.next_id}  # undone steps had the ids before it")
        lines.append(step.source(rows_name))
    return "\n".join(lines) + "\n"
