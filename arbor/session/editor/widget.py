"""The editor in a notebook."""

import anywidget
import traitlets

from ..steering import Steering
from . import assets
from .controller import Controller
from .host import Host, host_script


class Editor(anywidget.AnyWidget):
    """A live view of a session. `close()` ends it, and leaves the session as it stands."""

    _esm = host_script("widget.js")
    _css = assets.style()
    height = traitlets.Int(min=1).tag(sync=True)
    _host: Host | None = None

    def __init__(self, session: Steering, height: int) -> None:
        super().__init__(height=height)
        self._host = host = Host(Controller(session), self.send)
        self.on_msg(lambda _widget, text, _buffers: host.receive(text, self.send))

    def close(self) -> None:
        if self._host is not None:
            self._host.close(wait=False)  # the caller may hold the session's mutex
            self._host = None
        super().close()

    def __repr__(self) -> str:
        return "arbor's editor, which needs a notebook with a running kernel"
