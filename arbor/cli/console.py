"""Where a command's words go: results to standard output, and all else to standard error."""

import json
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..base.files import spare_inputs, writable
from ..datafiles.sources import data_files
from .flags import spelled

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Work that ends sooner gets no progress bar.
SECONDS_BEFORE_BAR = 1.0


@dataclass(frozen=True)
class Console:
    as_json: bool = False
    quiet: bool = False

    def result(self, text: Callable[[], object], record: Callable[[], Any]) -> None:
        """Print the text or, under --json, the record. Only the one that is printed is worked out."""
        self.write((json_text(record(), indent=1) if self.as_json else str(text())) + "\n")

    def write(self, text: str) -> None:
        sys.stdout.write(_harmless(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()

    def saved(self, what: str, path: str, **facts: Any) -> None:
        """Conclude a command whose whole result is a file."""
        self.say(f"Wrote {what} to {path}")
        if self.as_json:
            self.write(json_text({"output": path, **facts}, indent=1) + "\n")

    def say(self, message: str) -> None:
        if not self.quiet:
            _to_stderr(message)

    def announce(self, message: str) -> None:
        """Say what the user cannot do without, even under --quiet."""
        _to_stderr(message)

    def warn(self, message: str) -> None:
        _to_stderr("arbor: warning: " + message)

    def error(self, message: str) -> None:
        _to_stderr("arbor: error: " + message)

    @contextmanager
    def progress(self, activity: str, unit: str = "") -> Iterator[Callable[..., None]]:
        """Give a function that takes the units done, and their total if known. At a terminal, it moves a bar."""
        state: dict[str, float | None] = {"n": 0, "total": None}
        finished = threading.Event()

        def draw() -> None:
            if finished.wait(SECONDS_BEFORE_BAR):
                return
            from tqdm import tqdm

            with tqdm(desc=_harmless(activity), unit=unit, leave=False, bar_format="{desc}") as bar:
                while not finished.wait(0.1):
                    bar.n, bar.total = state["n"], state["total"]
                    count = "{bar} {n:,}/{total:,} {unit}" if bar.total else "{n:,} {unit}" * bool(unit)
                    bar.bar_format = "{desc} " + count + " [{elapsed}]"
                    bar.refresh()

        painter = threading.Thread(target=draw, daemon=True)
        if sys.stderr.isatty() and not self.quiet:
            painter.start()
        try:
            yield lambda done, total=None: state.update(n=round(done, 1), total=total)
        finally:
            finished.set()
            if painter.is_alive():
                painter.join()


def json_text(record: Any, indent: int | None = None) -> str:
    return json.dumps(_plain(record), indent=indent, allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    """JSON has no NaN, which becomes null, and no infinity, which becomes text."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return spelled(value) if isinstance(value, str) else value


def records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """A table of columns as a list of rows."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def refuse_overwriting(output: str | None, inputs: Iterable[str | None]) -> None:
    """Stop before any work if the output cannot be written, or if it or standard output is one of the inputs."""
    files = [file for given in inputs if given is not None for file in data_files(given)]
    if output is not None:
        writable(output)
        spare_inputs(output, files)
    for path in (os.fspath(file) for file in files if file.is_file()):
        with suppress(OSError):  # standard output need not be a file
            if os.path.samestat(os.fstat(sys.stdout.fileno()), os.stat(path)):
                raise ValueError(f"standard output leads to {path!r}, which is an input: send it elsewhere")


def _to_stderr(message: str) -> None:
    print(_harmless(spelled(message)), file=sys.stderr)


def _harmless(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
