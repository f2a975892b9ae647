"""Delimited text in blocks of whole rows, quoted as RFC 4180 says.

Arrow's parser knows only that style and never complains of a quote, so an open one would swallow rows in silence.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from ..base.messages import named
from ..base.quoting import quoted

OTHER_ENCODING = "has another encoding: name it, such as " + named("encoding", "cp1252")
OTHER_ENCODING += " (Excel on Windows) or " + named("encoding", "utf-16")
BLOCK_CHARACTERS = 1 << 22
# What stands between a cell's quotes, if inner ones are doubled and if they follow a backslash.
_DOUBLED, _ESCAPED = r'[^"]*(?:""[^"]*)*', r'[^"\\]*(?:\\.[^"\\]*)*'


class Dialect(NamedTuple):
    delimiter: str
    #: Whether a run of spaces is one delimiter.
    aligned: bool = False


class Block(NamedTuple):
    content: bytes
    first_line: int


class _BadQuote(Exception):
    def __init__(self, position: int, is_open: bool) -> None:
        self.position, self.is_open = position, is_open


def read_block(file: TextIO) -> str:
    return file.read(BLOCK_CHARACTERS) + file.readline()


def blocks(text: str, file: TextIO, dialect: Dialect, line: int) -> Iterator[Block]:
    """The rows of `text`, which starts at this line, and of the rest of the file."""
    while text := text or read_block(file):
        try:
            content = text.encode()
        except UnicodeEncodeError as error:  # the bytes that did not decode are surrogates
            raise ValueError(f"line {line + n_lines(text[: error.start])} " + OTHER_ENCODING) from None
        try:
            if dialect.aligned or not _is_standard(content, dialect.delimiter):
                content = standardized(text, dialect).encode()
        except _BadQuote as fault:
            if fault.is_open and (more := _through_closing_quote(file)):
                text += more
                continue
            raise ValueError(
                f"line {line + n_lines(text[: fault.position])} has a quote that is not closed at the end of its "
                f"cell, at {quoted(text[fault.position :].splitlines()[0])}. Within a quoted cell, write a quote as "
                '"" or \\"'
            ) from None
        yield Block(content, line)
        line, text = line + n_lines(text), ""


def n_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _is_standard(content: bytes, delimiter: str) -> bool:
    if b'"' not in content:
        return True
    ends = rf"\x{{{ord(delimiter):x}}}\r\n"
    cell = rf'(?:"{_DOUBLED}"| *(?:[^" {ends}][^{ends}]*)?)' if delimiter != " " else rf'(?:"{_DOUBLED}"|[^"{ends}]*)'
    return pc.match_substring_regex(pa.scalar(content, pa.large_binary()), rf"^(?:{cell}[{ends}])*{cell}$").as_py()


def standardized(text: str, dialect: Dialect, *, strict: bool = True) -> str:
    """The same cells without padding around quotes, backslashes before them or, if aligned, runs of spaces."""
    if '"' not in text and not dialect.aligned:
        return text
    faults = []
    for inner in (_DOUBLED, _ESCAPED):
        try:
            return _requoted(text, dialect, inner, strict=True)
        except _BadQuote as fault:
            faults.append(fault)
    if not strict:
        return _requoted(text, dialect, _DOUBLED, strict=False)
    raise max(faults, key=lambda fault: fault.position)


def _requoted(text: str, dialect: Dialect, inner: str, *, strict: bool) -> str:
    ends, padding = re.escape(dialect.delimiter) + r"\r\n", " *" * (dialect.delimiter != " ")
    pattern = rf'(?<![^{ends}]){padding}"(?:(?P<cell>{inner})"{padding}(?![^{ends}])|(?P<open>{inner}\Z)|)'
    if dialect.aligned:
        pattern += r"|(?P<spaces>(?<![^\r\n]) +| +(?![^ \r\n]))"

    def rewrite(match: re.Match[str]) -> str:
        if match.lastgroup == "spaces":
            return ""
        if (cell := match["cell"]) is None:
            if strict:
                raise _BadQuote(match.start(), match["open"] is not None)
            return match[0]
        return '"' + (re.sub(r'\\(["\\])', r"\1", cell).replace('"', '""') if inner == _ESCAPED else cell) + '"'

    return re.sub(pattern, rewrite, text, flags=re.DOTALL)


def _through_closing_quote(file: TextIO) -> str:
    lines = []
    for line in file:
        lines.append(line)
        if line.count('"') % 2 or '\\"' in line:
            break
    return "".join(lines)
