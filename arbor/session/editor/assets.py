"""The front end's script and style, for a host to put in its page."""

from importlib.resources import files

_SCRIPTS = ("mount.js",)
_STYLES = ("editor.css",)


def script() -> str:
    """Defines `mount(root, transport)`, which puts the editor in `root` and returns a function that takes it out."""
    return _joined(_SCRIPTS)


def style() -> str:
    """For the page that holds `root`. Every rule is confined to the editor."""
    return _joined(_STYLES)


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join(files(__package__).joinpath(name).read_text(encoding="utf-8") for name in names)
