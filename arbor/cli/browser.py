"""Opening a secret address in the user's browser."""

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opening(url: str) -> Iterator[None]:
    """Other users can read a browser's arguments, so it gets a private file that leads on, and lasts for the block."""
    with tempfile.TemporaryDirectory(prefix="arbor-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<!DOCTYPE html><meta http-equiv="refresh" content="0;url={html.escape(url)}">', "utf-8")
        # With some browsers the call returns only when they end.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
