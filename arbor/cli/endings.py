"""What the ending of a name says about a file, so that no output takes the place of a file of another kind."""

import os
from pathlib import Path

from ..export import FORMATS

# By kind, with the usual ending first.
_ENDINGS = {name: [ending] for name, ending in FORMATS.items()} | {
    "model": [".json"],
    "report": [".html", ".htm"],
    "pmml": [".pmml", ".xml"],
    "dot": [".dot", ".gv"],
    "svg": [".svg"],
    "png": [".png"],
    "data": [
        ".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz", ".zip", ".jsonl", ".parquet", ".pq", ".arrow",
        ".feather", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".sas7bdat", ".xpt", ".db", ".sqlite", ".duckdb", ".pkl",
        ".sav", ".zsav", ".por", ".dta", ".xport", ".parq",
    ],
    "other": [".jpg", ".jpeg", ".pdf", ".md", ".ipynb"],
}  # fmt: skip


def refuse_foreign_ending(output: str | None, kind: str) -> None:
    """`kind` is "model", "report" or a format of export. An ending that nothing is known by is the user's to choose."""
    for name in () if output is None else (output, os.path.realpath(output)):
        ending = Path(name).suffix.lower()
        if ending not in _ENDINGS[kind] and any(ending in endings for endings in _ENDINGS.values()):
            raise ValueError(
                f"cannot write {kind} output to {name!r}, since {ending} is another kind of file: "
                f"give a name that ends in {_ENDINGS[kind][0]}"
            )
