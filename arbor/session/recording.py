"""What every step has in common: it is done whole or not at all, one at a time, and is logged and announced."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any, Self, TypeVar, cast

from ..arguments import decoded, encoded
from ..base.checks import check_option, whole
from ..base.quoting import quoted
from ..model.record import with_step
from ..tree import Tree
from .history import History
from .script import Opening, script_of
from .setup import with_promises
from .state import State, way_to
from .steps import VALIDATION, Log, Step, steps_in

Method = TypeVar("Method", bound=Callable[..., Any])
_ROWS = ("X", "y", "sample_weight", "exposure")


def recorded(*, undoable: bool = True) -> Callable[[Method], Method]:
    """Make a method a step. It runs on its arguments as the log has them, so that a script cannot differ from it."""

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)

        @wraps(method)
        def step(self: "Recording", *args: Any, **kwargs: Any) -> Any:
            with self.mutex:
                if self._is_in_step:
                    return method(self, *args, **kwargs)
                given = signature.bind(self, *args, **kwargs).arguments
                options, rows = given.pop("options", {}), {name: given.pop(name) for name in _ROWS if name in given}
                named = {name: value for name, value in given.items() if name != "self" and value is not None}
                defaults = {name: None for name, value in given.items() if value is None}
                # None is worth recording only where it is not the default.
                named |= {name: None for name in defaults if signature.parameters[name].default is not None}
                arguments = {name: encoded(value) for name, value in (named | options).items()}
                with self._recording(method.__name__, arguments, rows, undoable):
                    return method(self, **rows, **{name: decoded(value) for name, value in arguments.items()})

        step.is_step = True  # type: ignore[attr-defined]
        return cast(Method, step)

    return decorate


class Recording:
    """The part of a Session that keeps its history."""

    def _start(self, state: State, opening: Opening) -> None:
        #: Held during each step, so that threads take turns.
        self.mutex = threading.RLock()
        self._history, self._opening = History(state, way_to), opening
        self._first_id = self._next_id = int(state.tree.full.nodes.ids.max()) + 1
        self._n_in_opening = 0
        self._observers: list[Callable[[], Any]] = []
        self._is_in_step, self._depth = False, 0

    @property
    def tree(self) -> Tree:
        """The tree as it stands: the same kind of object as an estimator's `tree_`. Later steps leave it as it is."""
        return self._state.tree

    @property
    def next_id(self) -> int:
        """The id of the next new node. It only rises, undo included, unless you set it."""
        return self._next_id

    @next_id.setter
    def next_id(self, id: int) -> None:
        check_option("next_id", id, whole(int(self.tree.nodes.ids.max()) + 1))
        self._next_id = int(id)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that made the tree, without those that were undone or refused."""
        return steps_in(self._state.log)

    @property
    def can_undo(self) -> bool:
        return self._history.can_undo

    @property
    def can_redo(self) -> bool:
        return self._history.can_redo

    def script(self) -> str:
        """The Python that repeats the steps, and gives the same tree with the same ids."""
        return script_of(self._opening, self.steps[self._n_in_opening :])

    def open_script_with(self, source: str) -> None:
        """Have `script` begin with other lines, which make `session` as it is now. It must have no step to undo."""
        self._opening, self._n_in_opening = Opening(source), len(self.steps)

    def run(self, step: Step, validation: Mapping[str, Any] | None = None) -> Any:
        """Carry out one of the `steps` of a session. `validation` has the rows for an `assess` that was given some."""
        name, arguments, next_id = Step(*step)
        method = getattr(self, name, None)
        if not getattr(method, "is_step", False) or method is None:
            raise ValueError(f"{quoted(name, 60)} is not a step")
        arguments = {key: decoded(value) for key, value in arguments.items()}
        if arguments.pop(VALIDATION, False):
            if validation is None:
                raise ValueError("this step assessed the tree on validation rows: give them as validation=dict(X=, y=)")
            arguments |= validation
        with self._changing():
            self._next_id = max(self._next_id, next_id or 0)
            return method(**arguments)

    def undo(self) -> Self:
        with self._changing():
            self._history.undo()
        return self

    def redo(self) -> Self:
        with self._changing():
            self._history.redo()
        return self

    @contextmanager
    def step(self, *, undoable: bool = True) -> Iterator[None]:
        """Make a `with` block one step, which leaves no trace if it fails. If not `undoable`, it joins the last one."""
        with self._changing(), self._history.step(undoable):
            yield

    def observe(self, callback: Callable[[], Any]) -> Callable[[], None]:
        """Have a function called after each change, until the function that is returned is called."""
        self._observers.append(callback)
        return lambda: self._observers.remove(callback) if callback in self._observers else None

    @property
    def _state(self) -> State:
        return self._history.state

    def _commit(self, **changes: Any) -> None:
        self._history.amend(self._state._replace(**changes))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.mutex:
            before, next_id = self._state, self._next_id
            self._depth += 1
            try:
                yield
            except BaseException:
                self._next_id = next_id if self._state is before else self._next_id
                raise
            finally:
                self._depth -= 1
            if not self._depth and self._state is not before:
                for callback in list(self._observers):
                    callback()

    @contextmanager
    def _recording(self, name: str, arguments: dict[str, Any], rows: dict[str, Any], undoable: bool) -> Iterator[None]:
        with self._changing():
            before, first_id = self._state, self._next_id
            with self._history.aside():
                self._is_in_step = True
                try:
                    yield
                finally:
                    self._is_in_step = False
                after = self._state
            if after is before:
                return
            has_rows = any(value is not None for value in rows.values())
            expected = self._first_id if before.log is None else before.log.next_id
            skips = first_id != expected and self._next_id != first_id
            step = Step(name, arguments | ({VALIDATION: True} if has_rows else {}), first_id if skips else None)
            log = Log(step, before.log, expected if self._next_id == first_id else self._next_id)
            if undoable:
                record = with_step(before.tree.record, str(step))
                if after.training is not before.training:  # a split's `missing` is not the option of that name
                    record = with_promises(record, arguments)
                after = after._replace(tree=after.tree.replace(record=record))
            (self._history.push if undoable else self._history.amend)(after._replace(log=log))
