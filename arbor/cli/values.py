"""From the text of an option to its value. The library judges the value, as it does one given in Python."""

import csv
import re
from argparse import ArgumentTypeError
from collections.abc import Sequence
from contextlib import suppress
from typing import Any


def scalar(text: str) -> Any:
    """A whole number, a fraction, None for "none", or else the text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return None if text.lower() == "none" else text


def yes_no(text: str) -> bool | str:
    if text not in ("auto", "yes", "no"):
        raise ArgumentTypeError(f"expected auto, yes or no, not {text!r}")
    return text if text == "auto" else text == "yes"


def items(text: str) -> list[str]:
    """A list with commas between its items. An item that has a comma of its own goes in double quotes."""
    if not text:
        raise ArgumentTypeError("expected a list of the form a,b,c, not an empty one")
    try:
        return next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ArgumentTypeError(f"{text!r} is no list of the form a,b,c ({error})") from error


def node_ids(text: str) -> list[int]:
    if not all(map(str.isdecimal, items(text))):
        raise ArgumentTypeError(f"expected the numbers that the printed tree has in brackets, not {text!r}")
    return list(map(int, items(text)))


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise ArgumentTypeError(f"expected a port, from 0 to 65535, not {text!r}")
    return int(text)


def single(text: str) -> list[str]:
    return [text]


def pair(text: str) -> list[tuple[str, str]]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return [(name, value)]


def pairs(text: str) -> list[tuple[str, Any]]:
    """Such as a=1,b=2. A value that stands alone has the name ""."""
    return [(name, scalar(value)) for name, _, value in (item.rpartition("=") for item in items(text))]


def column_type(text: str) -> list[tuple[str, str | list[str]]]:
    if not (match := re.fullmatch(r"(.+?)=(?:ordinal:(.+)|(\w+))", text, re.DOTALL)):
        raise ArgumentTypeError(f"expected COLUMN=TYPE or COLUMN=ordinal:LEVEL,LEVEL,..., not {text!r}")
    return [(match[1], match[3] or items(match[2]))]


def label(text: str, labels: Sequence[Any]) -> Any:
    """The class or level that this text spells, or else the text."""
    meant = {"true": True, "false": False}.get(text.lower(), scalar(text))
    return text if text in labels else next((known for known in labels if known == meant), text)
