"""Steps as data."""

from typing import Any, NamedTuple

from ..arguments import literal

#: In the arguments of `assess`, this stands for the rows that it was given.
VALIDATION = "validation"


class Step(NamedTuple):
    """A call of one of a session's methods. `str` gives it as Python."""

    name: str
    arguments: dict[str, Any]
    #: The id of the next new node, if undone steps had used up some since the step before.
    next_id: int | None = None

    def __str__(self) -> str:
        return self.source(VALIDATION)

    def source(self, rows_name: str) -> str:
        leading = [literal(self.arguments[name]) for name in ("node", "nodes") if name in self.arguments]
        leading += [literal(self.arguments["input"])] if "input" in self.arguments else []
        named = [
            f"**{rows_name}" if name == VALIDATION else f"{name}={literal(value)}"
            for name, value in self.arguments.items()
            if name not in ("node", "nodes", "input")
        ]
        return f"session.{self.name}({', '.join(leading + named)})"


class Log:
    """The steps that led to a state, the last one first. States share their earlier steps."""

    __slots__ = ("earlier", "next_id", "step")

    def __init__(self, step: Step, earlier: "Log | None", next_id: int) -> None:
        self.step, self.earlier, self.next_id = step, earlier, next_id


def steps_in(log: Log | None) -> tuple[Step, ...]:
    steps = []
    while log is not None:
        steps.append(log.step)
        log = log.earlier
    return tuple(reversed(steps))
