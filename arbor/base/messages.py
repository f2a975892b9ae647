"""Messages that keep the options they name as data, so that each way in can spell them in its own terms.

Build one with `+`, as in `"give " + named("sheet")`, and raise it in any error: `str(error)` gives it back whole.
An f-string or `str.join` would leave only its text.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple, Self


class Mention(NamedTuple):
    #: The name in Python. Its class goes in front, as in ReadOptions.missing, if an estimator has the name too.
    option: str
    #: A value that the message proposes, if any.
    value: Any = None

    def __str__(self) -> str:
        return self.option.rpartition(".")[2] + ("" if self.value is None else f"={self.value!r}")


class Message(str):
    """As a str, it spells options as Python does."""

    parts: tuple[str | Mention, ...]

    def __new__(cls, *pieces: str | Mention) -> Self:
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.parts = sum((piece.parts if isinstance(piece, Message) else (piece,) for piece in pieces), ())
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def __str__(self) -> str:
        return self

    def spelled(self, spell: Callable[[Mention], str]) -> str:
        return "".join(spell(part) if isinstance(part, Mention) else part for part in self.parts)


def named(option: str, value: Any = None) -> Message:
    return _named(option) if value is None else Message(Mention(option, value))


@cache  # checks name their options before they know of any fault
def _named(option: str) -> Message:
    return Message(Mention(option))


def joined(separator: str, texts: Iterable[str]) -> Message:
    return Message(*[piece for text in texts for piece in (separator, text)][1:])
