"""How the model was made, as tables for whoever signs it off."""

from ..arguments import literal
from ..base.schema import Input, Target
from ..base.text import printable
from ..base.text_table import Grid
from ..base.version import __version__
from ..model.model import Model
from ..model.record import Record

UNKNOWN = "not recorded"


def sign_off(tree: Model) -> list[Grid]:
    record = tree.record or Record(version=None)
    options, defaults = (
        ", ".join(f"{name}={literal(value)}" for name, value in own.items())
        for own in (record.options, record.defaults)
    )
    rows = [
        ["Grown by", f"arbor {record.version}" if record.version else UNKNOWN],
        ["Report by", f"arbor {__version__}"],
        ["Data fingerprint", record.fingerprint or UNKNOWN],
        ["Options set", options or ("none" if defaults else UNKNOWN)],
        ["Defaults", defaults or UNKNOWN],
        *[[f"Manual step {number}", step] for number, step in enumerate(record.steps, 1)],
    ]
    if not record.steps:
        rows.append(["Manual steps", "none" if tree.record else UNKNOWN])
    columns: list[Target | Input] = [tree.target, *tree.inputs]
    labels = [[column.name, column.label] for column in columns if column.label]
    return [
        Grid(title, [], [list(map(printable, row)) for row in own], (0, 1))
        for title, own in (("Sign-off", rows), ("Labels", labels))
        if own
    ]
