"""arbor edit"""

import os
import time
from argparse import Namespace
from contextlib import ExitStack, nullcontext, suppress
from typing import NoReturn

from ..base.extras import require
from ..session.editor.autosave import Autosave, version_of
from ..session.editor.controller import Controller
from ..session.session import Session
from ..tree import load
from .browser import opening
from .console import Console
from .fitting import FITTED_LEAVES
from .sessions import opened, opening_text
from .show import conclude

# On Windows, Ctrl-C ends a sleep but no other wait.
POLL_SECONDS = 0.2


def run(args: Namespace, console: Console) -> None:
    require("aiohttp", "editor")
    version = version_of(args.output) if args.output else None
    earlier = load(args.output) if version else None
    session = opened(args, console, earlier).session
    session.open_script_with(opening_text(args, earlier))
    autosave = Autosave(session, args.output, version) if args.output else None
    if earlier is not None:
        console.warn(f"going on from {args.output}, which each step replaces. To start anew, give -o another name")
    elif autosave is None:
        console.warn("no file keeps this work: add -o MODEL. Without it, the steps are printed when you stop")
    first = session.tree
    with suppress(KeyboardInterrupt):  # the usual way to end
        _serve(session, autosave, args, console)
    if autosave is not None and not autosave.failure:
        conclude(session.tree, None, console, FITTED_LEAVES)
        console.say(f"The model is in {args.output}" if version_of(args.output) else "No step, so nothing to save")
    elif session.tree is not first:
        console.say("This script repeats your steps:")
        console.result(session.script, lambda: {"script": session.script()})
    if autosave is not None and autosave.failure:
        raise ValueError(autosave.failure)


def _serve(session: Session, autosave: Autosave | None, args: Namespace, console: Console) -> NoReturn:
    from ..session.editor.server import Server

    controller = Controller(session, autosave.save if autosave else None)
    server = Server(controller, port=args.port, title=f"{args.target} in {os.path.basename(args.file)} - arbor")

    def report(failure: str) -> None:
        server.show_notice(failure)
        if failure:
            console.warn(failure)

    with autosave or nullcontext(), ExitStack() as stack:
        try:
            stack.enter_context(server)
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise ValueError(f"cannot listen on port {args.port} ({reason}): give another --port, or none") from error
        if autosave is not None:
            autosave.on_failure = report
        console.announce(f"The editor is at {server.url}")
        console.say(f"Each step is saved to {args.output}. " * bool(autosave) + "Press Ctrl-C to stop")
        with nullcontext() if args.no_browser else opening(server.url):
            while not server.visited.is_set():
                time.sleep(POLL_SECONDS)
        while True:
            time.sleep(POLL_SECONDS)
