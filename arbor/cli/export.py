"""arbor export"""

import sys
from argparse import Namespace
from pathlib import Path

from ..base.files import write_bytes
from ..export import FORMATS, export
from ..tree import load
from .console import Console
from .endings import refuse_foreign_ending
from .picture import PICTURES, picture, refuse_idle_flags

_BY_ENDING = {ending: name for name, ending in FORMATS.items()} | {f".{name}": name for name in PICTURES}


def run(args: Namespace, console: Console) -> None:
    format = args.format or _BY_ENDING.get(Path(args.output or "").suffix.lower())
    options = {name: value for name in ("table", "dialect") if (value := getattr(args, name)) is not None}
    if format is None:
        raise ValueError(f"give --format, or -o with a name that ends in one of {', '.join(_BY_ENDING)}")
    refuse_foreign_ending(args.output, format)
    if format == "sql" and "table" not in options:
        raise ValueError("SQL needs the name of the table to score: give --table")
    if format != "sql" and options:
        raise ValueError(f"--table and --dialect are for SQL, not for {format}")
    refuse_idle_flags(args, format)
    tree = load(args.model)
    content = picture(tree, format, args, console) if format in PICTURES else export(tree, format, **options)
    if args.output is not None:
        write_bytes(args.output, content.encode() if isinstance(content, str) else content)
        console.saved(f"the tree as {format}", args.output, format=format)
    elif isinstance(content, str):
        console.result(lambda: content.removesuffix("\n"), lambda: {"format": format, "text": content})
    elif args.json or sys.stdout.isatty():
        raise ValueError(f"{format} is not text: name a file with -o")
    else:
        sys.stdout.buffer.write(content)
