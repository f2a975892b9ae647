"""`arbor edit` as a process of its own, and a client that speaks to it as its page does."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import aiohttp

PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def editing(*words, **settings):
    """Give the process, with its `url` and what it `said` until then."""
    command = [sys.executable, "-m", "arbor", "edit", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings) as process:
        try:
            process.said = ""
            while not (found := re.search(r"http://\S+", process.said)):
                line = process.stderr.readline()
                assert line, process.said
                process.said += line
            process.url = found[0]
            yield process
        finally:
            process.kill()


def converse(url, talk):
    """Run `await talk(socket)` on a connection like the page's."""

    async def run():
        origin = re.match(r"http://[^/]+", url)[0]
        async with aiohttp.ClientSession() as client, client.ws_connect(url + "socket", origin=origin) as socket:
            return await asyncio.wait_for(talk(socket), PATIENCE)

    return asyncio.run(run())


async def next_with(key, socket):
    while key not in (message := await socket.receive_json()):
        pass
    return message[key]


def ask(url, **request):
    async def talk(socket):
        await socket.send_json({"view": "test", "id": 1, "request": request})
        return await next_with("reply", socket)

    return converse(url, talk)
