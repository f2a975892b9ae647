"""The front end's script and style, for a host to put in its page."""

import json
from importlib.resources import files

from ...report.page import asset

_SHARED_SCRIPTS = ("elements.js", "charts.js", "layout.js", "canvas.js")
_SCRIPTS = (
    "link.js", "controls.js", "tree_view.js", "profile_chart.js", "cuts.js", "groups.js", "designer.js", "ranking.js",
    "sheets.js", "editor.js", "mount.js",
)  # fmt: skip


def script() -> str:
    """Defines `mount(root, transport)`, which puts the editor in `root` and returns a function that takes it out."""
    inner_style = f"const STYLE = {json.dumps(asset('shared.css') + own('editor.css'))};"
    return "\n".join([inner_style, *map(asset, _SHARED_SCRIPTS), *map(own, _SCRIPTS)])


def style() -> str:
    """For the page that holds `root`. The editor fills `root`, which needs a height."""
    return ".arbor-editor { width: 100%; height: 100%; min-height: 480px; }\n"


def own(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
