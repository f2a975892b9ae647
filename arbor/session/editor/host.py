"""What the server and the widget share: one queue of requests from any number of views, and news of changes.

A view sends {"view": name, "id": n, "request": {...}} or {"view": name, "cancel": true}. It gets
{"view": name, "id": n, "reply": {...}}, and {"changed": name}, which names the view that made the change, if any did.
channel.js is the other end.
"""

import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ...base.parallel import Cancelled, cancellable, stop_if_cancelled
from . import assets
from .controller import Controller

#: Takes a message as JSON text, from any thread.
Send = Callable[[str], None]


def host_script(name: str) -> str:
    """The front end, then the script that joins it to one host."""
    return "\n".join([assets.script(), assets.own("channel.js"), assets.own(name)])


@dataclass(eq=False)
class _Job:
    view: str
    id: int
    request: dict[str, Any]
    is_cancelled: bool = False
    has_changed_session: bool = False

    def should_stop(self) -> bool:
        """Once the step is made it is too late, since "cancelled" says that nothing changed."""
        return self.is_cancelled and not self.has_changed_session


class Host:
    """Requests run in turn on a thread of their own, so that whoever delivers them is free to deliver a cancel."""

    def __init__(self, controller: Controller, broadcast: Send) -> None:
        self._controller, self._broadcast = controller, broadcast
        self._worker = ThreadPoolExecutor(1, "arbor-editor")
        self._unanswered: set[_Job] = set()
        self._running = threading.local()
        self._stop_observing = controller.session.observe(self._announce)

    def receive(self, text: str, send: Send) -> None:
        """Raises ValueError for anything but a view's message."""
        match json.loads(text):
            case {"view": str(view), "id": int(id), "request": dict(request)}:
                self._unanswered.add(job := _Job(view, id, request))
                self._worker.submit(self._answer, job, send)
            case {"view": str(view), "cancel": True}:
                for job in self._unanswered.copy():
                    job.is_cancelled |= job.view == view
            case _:
                raise ValueError("this is no message of the editor")

    def close(self, *, wait: bool = True) -> None:
        """Cancel what is under way, and take no more."""
        self._stop_observing()
        for job in self._unanswered.copy():
            job.is_cancelled = True
        self._worker.shutdown(wait)

    def _answer(self, job: _Job, send: Send) -> None:
        def message(reply: dict[str, Any]) -> str:
            return json.dumps({"view": job.view, "id": job.id, "reply": reply}, allow_nan=False)

        self._running.job = job
        try:
            with self._controller.session.mutex, cancellable(job.should_stop):
                stop_if_cancelled()
                text = message(self._controller.handle(job.request))
        except Cancelled:
            text = message({"error": "Cancelled. Nothing was changed."})
        except Exception as error:  # the view must not wait for ever
            logging.getLogger(__name__).exception("the editor failed to answer a request")
            text = message({"error": f"arbor failed with {error!r}"})
        self._unanswered.discard(job)
        send(text)

    def _announce(self) -> None:
        if job := getattr(self._running, "job", None):
            job.has_changed_session = True
        self._broadcast(json.dumps({"changed": job and job.view}))
