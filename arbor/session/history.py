"""A state that changes in steps, which can be undone and redone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

State = TypeVar("State")
#: Makes a state from the one next to it.
Way = Callable[[State], State]


def kept_whole(state: State, neighbour: State) -> Way[State]:
    return lambda neighbour: state


class History(Generic[State]):
    """Only the present state is held. `way_to(state, neighbour)` gives what is kept of each of the others."""

    def __init__(self, state: State, way_to: Callable[[State, State], Way[State]] = kept_whole) -> None:
        self.state, self._way_to = state, way_to
        # Each step is the ways to follow, last first. It has several if the state beside it has been amended.
        self._done: list[list[Way[State]]] = []
        self._undone: list[list[Way[State]]] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def push(self, state: State) -> None:
        self._done.append([self._way_to(self.state, state)])
        self.state, self._undone = state, []

    def amend(self, state: State) -> None:
        """Replace the present state, as a part of the last step."""
        if neighbours := [steps[-1] for steps in (self._done, self._undone) if steps]:
            way_back = self._way_to(self.state, state)
            for ways in neighbours:
                ways.append(way_back)
        self.state = state

    def undo(self) -> None:
        self._move(self._done, self._undone, "undo")

    def redo(self) -> None:
        self._move(self._undone, self._done, "redo")

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Whatever happens in the block is forgotten."""
        before = self.state, self._done, self._undone
        self._done, self._undone = [], []
        try:
            yield
        finally:
            self.state, self._done, self._undone = before

    @contextmanager
    def step(self, undoable: bool = True) -> Iterator[None]:
        with self.aside():
            yield
            after = self.state
        (self.push if undoable else self.amend)(after)

    def _move(self, source: list[list[Way[State]]], destination: list[list[Way[State]]], verb: str) -> None:
        if not source:
            raise ValueError(f"there is no step to {verb}")
        state = self.state
        for way in reversed(source[-1]):
            state = way(state)
        destination.append([self._way_to(self.state, state)])
        self.state = state
        source.pop()
