"""The editor in a browser, for this machine's user alone."""

import asyncio
import html
import json
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from string import Template
from typing import Self

from aiohttp import WSCloseCode, WSMsgType, web

from . import assets
from .controller import Controller
from .host import Host, host_script

LOOPBACK = "127.0.0.1"
# The largest request names every level of one input.
MAX_REQUEST_BYTES = 16 * 2**20
# How long a page that does not answer may hold up the server's end.
CLOSING_SECONDS = 1.0
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Server:
    """Serves at `url` from a thread of its own, for the length of a `with` block. Port 0 is any free one."""

    def __init__(self, controller: Controller, *, port: int = 0, title: str = "arbor") -> None:
        self._controller, self.port, self._token = controller, port, secrets.token_urlsafe(32)
        self._files = {
            "": (Template(assets.own("page.html")).substitute(title=html.escape(title)), "text/html"),
            "editor.js": (host_script("page.js"), "text/javascript"),
            "editor.css": (assets.style() + "\n" + assets.own("page.css"), "text/css"),
        }
        self._outboxes: dict[web.WebSocketResponse, asyncio.Queue[str]] = {}
        self._notice = json.dumps({"notice": ""})
        #: Set once a page has connected.
        self.visited = threading.Event()

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self._token}/"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(socket.create_server((LOOPBACK, self.port)))
            self.port = listener.getsockname()[1]
            self._loop, self._ending = asyncio.new_event_loop(), asyncio.Event()
            stack.callback(self._loop.close)
            self._host = Host(self._controller, self._broadcast)
            stack.callback(self._host.close)
            thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve(listener)], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._ending.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def show_notice(self, text: str) -> None:
        """Put a line above the editor in every page, until another or "" replaces it."""
        self._notice = json.dumps({"notice": text})
        self._broadcast(self._notice)

    def _broadcast(self, text: str) -> None:
        for outbox in list(self._outboxes.values()):
            self._loop.call_soon_threadsafe(outbox.put_nowait, text)

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/{token}/socket", self._converse)
        app.router.add_get("/{token}/{name:.*}", self._file)
        app.on_response_prepare.append(_add_headers)
        app.on_shutdown.append(self._hang_up)
        # A log of requests would hold the token.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=CLOSING_SECONDS)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await self._ending.wait()
        await runner.cleanup()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Another site can point a name of its own at this machine, or have the browser send requests here."""
        host = request.headers.get("Host", "")
        # Any port, since a tunnel's may differ from the server's.
        if host.rsplit(":", 1)[0] not in (LOOPBACK, "localhost"):
            raise web.HTTPForbidden(text=f"The editor answers only as {LOOPBACK} or localhost.")
        origin = request.headers.get("Origin")
        if origin != f"http://{host}" and (origin is not None or "Upgrade" in request.headers):
            raise web.HTTPForbidden(text="The editor answers only its own page.")
        if not secrets.compare_digest(
            request.match_info.get("token", "").encode(errors="replace"), self._token.encode()
        ):
            raise web.HTTPForbidden(text="Open the whole address that arbor edit printed. Each run has a new one.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        if request.match_info["name"] not in self._files:
            raise web.HTTPNotFound
        text, content_type = self._files[request.match_info["name"]]
        return web.Response(body=text.encode(errors="replace"), content_type=content_type, charset="utf-8")

    async def _converse(self, request: web.Request) -> web.WebSocketResponse:
        page = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False, timeout=CLOSING_SECONDS)
        await page.prepare(request)
        outbox = self._outboxes[page] = asyncio.Queue()
        outbox.put_nowait(self._notice)
        self.visited.set()

        def send(text: str) -> None:
            self._loop.call_soon_threadsafe(outbox.put_nowait, text)

        delivery = asyncio.create_task(_deliver(outbox, page))
        try:
            async for message in page:
                if message.type != WSMsgType.TEXT:
                    break
                self._host.receive(message.data, send)
        except (ValueError, RecursionError):
            await page.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            del self._outboxes[page]
            delivery.cancel()
        return page

    async def _hang_up(self, _app: web.Application) -> None:
        await asyncio.gather(*(page.close(code=WSCloseCode.GOING_AWAY, drain=False) for page in self._outboxes))


async def _deliver(outbox: asyncio.Queue[str], page: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while True:
            await page.send_str(await outbox.get())


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
