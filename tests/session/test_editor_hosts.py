"""The server, the queue of requests, cancelling, and the saved file."""

import http.client
import itertools
import json
import queue
import socket
import sys
import threading
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest
from editor_command import PATIENCE, ask, converse, next_with, wait_until

import arbor
from arbor.base.parallel import Cancelled, Workers, cancellable, stop_if_cancelled
from arbor.modelfile.write import to_json
from arbor.session.editor import server as server_module
from arbor.session.editor.autosave import Autosave
from arbor.session.editor.host import Host
from arbor.session.editor.server import Server


def new_session(n=400, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return arbor.Session(X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=n) > 1, **options)


class Calls:
    """A controller whose requests name its methods."""

    def __init__(self):
        self.session, self.started, self.proceed = new_session(), threading.Event(), threading.Event()

    def handle(self, request):
        return getattr(self, request["do"])()

    def split(self):
        return {"new": self.session.split(self.session.leaves[0], 0, cuts=[0])}

    def fail(self):
        raise KeyError("oops")

    def spin(self):
        self.started.set()
        wait_until(stop_if_cancelled)

    def split_and_linger(self):
        reply = self.split()
        self.started.set()
        assert self.proceed.wait(PATIENCE)
        stop_if_cancelled()
        return reply


@pytest.fixture
def calls():
    return Calls()


@pytest.fixture
def server(calls):
    with Server(calls, title="<script>alert(1)</script>") as server:
        yield server


def get(server, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    body = b"" if response.status == 101 else response.read()
    connection.close()
    return response.status, response.headers, body.decode()


def test_the_page_has_a_strict_policy_and_a_title_that_stays_text(server):
    status, headers, page = get(server, urlsplit(server.url).path)
    assert status == 200 and "<title>&lt;script&gt;" in page
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "script-src 'self';" in policy
    assert headers["Referrer-Policy"] == "no-referrer" and headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("name", ["", "editor.js", "socket"])
def test_every_path_needs_the_token_the_host_and_the_origin(server, name):
    token, own = urlsplit(server.url).path.strip("/"), f"http://127.0.0.1:{server.port}"
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec_WebSocket_Version": "13"}
    headers = {"Origin": own} | (upgrade | {"Sec_WebSocket_Key": "A" * 22 + "=="} if name == "socket" else {})
    assert get(server, f"/{token}/{name}", **headers)[0] == (101 if name == "socket" else 200)
    for path in (f"/{name}", f"/{token[:-1]}/{name}", f"/{token}x/{name}", f"/%C3%A9%FF/{name}"):
        status, _, body = get(server, path, **headers)
        assert status == 403 and token not in body
    for changes in (
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Host": "localhost.other.invalid:80", "Origin": "http://localhost.other.invalid:80"},
    ):
        assert get(server, f"/{token}/{name}", **headers | changes)[0] == 403
    del headers["Origin"]
    assert get(server, f"/{token}/{name}", **headers)[0] == (403 if name == "socket" else 200)


def test_only_the_editors_files_are_served(server):
    assert get(server, urlsplit(server.url).path + "../server.py")[0] in (403, 404)
    assert get(server, urlsplit(server.url).path + "server.py")[0] == 404


def test_it_listens_on_loopback_with_a_token_of_its_own(calls, monkeypatch):
    bound, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda address: bound.append(address) or create(address))
    with Server(calls) as one, Server(calls) as other:
        assert urlsplit(one.url).path != urlsplit(other.url).path
    assert bound == [("127.0.0.1", 0)] * 2


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"view": 1}', "[" * 5000, json.dumps({"view": "v" * 20_000, "cancel": True})], ids=len
)
def test_a_malformed_or_oversized_message_ends_only_its_connection(server, monkeypatch, text):
    monkeypatch.setattr(server_module, "MAX_REQUEST_BYTES", 10_000)

    async def talk(socket):
        await next_with("notice", socket)
        await socket.send_str(text)
        return (await socket.receive()).type

    assert converse(server.url, talk) != aiohttp.WSMsgType.TEXT
    assert ask(server.url, do="split") == {"new": [1, 2]}


def test_a_page_hears_who_changed_the_session(server, calls):
    async def talk(socket):
        await next_with("notice", socket)
        calls.split()
        by_python = await next_with("changed", socket)
        await socket.send_json({"view": "mine", "id": 1, "request": {"do": "split"}})
        return by_python, await next_with("changed", socket)

    assert converse(server.url, talk) == (None, "mine")


def test_a_fault_is_answered(server):
    assert "oops" in ask(server.url, do="fail")["error"]


def test_the_servers_end_cancels_a_step(calls):
    async def talk(socket):
        await socket.send_json({"view": "a", "id": 1, "request": {"do": "spin"}})
        assert calls.started.wait(PATIENCE)

    with Server(calls) as server:
        converse(server.url, talk)
        assert not calls.session.mutex.acquire(blocking=False)
    assert calls.session.mutex.acquire(blocking=False)


@pytest.fixture
def tell(calls):
    """Deliver a message to a host. `tell.reply()` waits for the next reply."""
    host, replies = Host(calls, lambda text: None), queue.SimpleQueue()

    def tell(view, do):
        message = {"cancel": True} if do == "cancel" else {"id": 1, "request": {"do": do}}
        host.receive(json.dumps({"view": view, **message}), replies.put)

    tell.reply = lambda: json.loads(replies.get(timeout=PATIENCE))["reply"]
    yield tell
    host.close()


def test_a_view_cancels_its_own_requests_whether_running_or_waiting(calls, tell):
    for view, do in (("a", "spin"), ("a", "split"), ("b", "split")):
        tell(view, do)
    assert calls.started.wait(PATIENCE)
    tell("a", "cancel")
    tell("a", "split")
    assert [next(iter(tell.reply())) for _ in range(4)] == ["error", "error", "new", "new"]
    assert calls.session.tree.n_leaves == 3


def test_a_step_that_was_made_is_not_reported_as_cancelled(calls, tell):
    tell("a", "split_and_linger")
    assert calls.started.wait(PATIENCE)
    tell("a", "cancel")
    calls.proceed.set()
    assert tell.reply() == {"new": [1, 2]}


def test_a_request_waits_for_a_step_in_python(calls, tell):
    with calls.session.step():
        tell("a", "spin")
        assert not calls.started.wait(0.1)
    assert calls.started.wait(PATIENCE)


def test_cancelling_reaches_the_helper_threads():
    both = threading.Barrier(2, timeout=PATIENCE)
    wanted, stopped = threading.Event(), []

    def work(_):
        both.wait()
        wanted.set()
        with pytest.raises(Cancelled):
            stop_if_cancelled()
        stopped.append(threading.get_ident())

    with cancellable(wanted.is_set), Workers(2) as workers:
        workers.map(work, range(2))
    assert len(set(stopped)) == 2
    stop_if_cancelled()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("step", ["train", "optimize", "subtree"])
def test_a_step_cancelled_at_any_point_leaves_no_trace(step, n_jobs):
    session, twin = (new_session(40_000, n_jobs=n_jobs, max_depth=3) for _ in range(2))
    if step == "subtree":
        session.train(), twin.train()
    before, steps, n_cancelled = session.tree, session.steps, 0
    for patience in (2**power - 1 for power in itertools.count()):
        checks = itertools.count()
        try:
            with cancellable(lambda: next(checks) >= patience):  # noqa: B023
                getattr(session, step)()
            break
        except Cancelled:
            n_cancelled += 1
            assert session.tree is before and session.steps == steps
    assert n_cancelled > 1
    assert to_json(session.tree) == to_json(getattr(twin, step)().tree)


def test_each_step_is_saved_and_nothing_before(tmp_path):
    session, path = new_session(), tmp_path / "model.json"
    with Autosave(session, str(path), None):
        pass
    assert not path.exists()
    with Autosave(session, str(path), None):
        session.split(0)
        wait_until(path.exists)
        assert arbor.load(path).n_leaves == 2
        session.train().undo().undo().redo().redo()
    assert str(arbor.load(path)) == str(session.tree) and list(tmp_path.iterdir()) == [path]


def test_another_programs_model_is_not_replaced(tmp_path):
    session, path, failures = new_session(), tmp_path / "model.json", []
    with Autosave(session, str(path), None) as autosave:
        autosave.on_failure = failures.append
        path.write_text("theirs")
        session.split(0)
        wait_until(lambda: failures)
        with pytest.raises(ValueError, match="another program has changed it"):
            autosave.save(session.tree)
        assert path.read_text() == "theirs"
        path.unlink()
    assert arbor.load(path).n_leaves == 2 and failures[1:] == [""]


def test_without_the_extra_the_widget_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match=r"\.\[editor\]"):
        new_session().editor()
