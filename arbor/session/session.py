"""The public Session: its steps, and the ways to show them."""

from typing import TYPE_CHECKING

from ..base.extras import require
from .steering import Steering

if TYPE_CHECKING:
    from .editor.widget import Editor


class Session(Steering):
    """A table and a tree under construction. docs/sessions.md describes each step.

    `y` is the target, or its name among the columns of X. `options` are the estimators' options of growth, which
    help(TreeClassifier) explains. A step that is refused raises ValueError and changes nothing. The session keeps its
    own copy of the data.
    """

    def editor(self, *, height: int = 780) -> "Editor":
        """A notebook widget, `height` pixels tall, in which to take this session's steps by hand."""
        require("anywidget", "editor")
        from .editor.widget import Editor

        return Editor(self, height)

    def __repr__(self) -> str:
        return "\n".join([str(self.tree), *self._remarks()])

    def _repr_html_(self) -> str:
        return "<div>" + self.tree._repr_html_() + "".join(f"<p>{remark}</p>" for remark in self._remarks()) + "</div>"

    def _remarks(self) -> list[str]:
        searched = [node for node, found in self.candidates.items() if found]
        lists = {"Locked nodes": list(self.locked), "Leaves with candidates": searched}
        return [f"{name}: {', '.join(map(str, sorted(ids)))}" for name, ids in lists.items() if ids]
