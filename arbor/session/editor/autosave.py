"""Keeping a model file current while its tree is edited."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from ...tree import Tree
from ..steering import Steering


def version_of(path: str) -> tuple[int, int, int] | None:
    """What tells one state of a file from another. None if there is no file."""
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


class Autosave:
    """Within a `with` block, each step's tree is saved in the background. The block ends once the last is tried.

    `version` is that of the file when the session was made from it. If another program writes the file, its work stays.
    """

    def __init__(self, session: Steering, path: str, version: tuple[int, int, int] | None) -> None:
        self._session, self.path, self._version = session, path, version
        self._saved = session.tree
        self._writing = threading.RLock()
        #: Why the last attempt failed, or "".
        self.failure = ""
        #: Told whenever `failure` changes.
        self.on_failure: Callable[[str], None] = lambda failure: None

    def __enter__(self) -> Self:
        self._latest = self._session.tree
        self._writer = ThreadPoolExecutor(1, "arbor-autosave")
        self._stop_observing = self._session.observe(self._changed)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_observing()
        self._writer.shutdown()
        self._latest = self._session.tree
        self._catch_up()

    def save(self, tree: Tree) -> str:
        """Save now. Raises ValueError if that fails."""
        with self._writing:
            try:
                if version_of(self.path) not in (self._version, None):
                    raise ValueError("another program has changed it. Move it away to save here again")
                tree.save(self.path)
            except (OSError, ValueError, MemoryError) as error:
                self._report(f"The model is not saved to {self.path}: {str(error) or 'there is not enough memory'}")
                raise ValueError(self.failure) from error
            self._saved, self._version = tree, version_of(self.path)
            self._report("")
        return f"Saved to {self.path}"

    def _changed(self) -> None:
        self._latest = self._session.tree
        self._writer.submit(self._catch_up)

    def _catch_up(self) -> None:
        with self._writing, suppress(ValueError):  # it has been reported
            if self._latest is not self._saved or self.failure:
                self.save(self._latest)

    def _report(self, failure: str) -> None:
        if failure != self.failure:
            self.failure = failure
            self.on_failure(failure)
