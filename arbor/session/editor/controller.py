"""Answers the front end's requests."""

from collections.abc import Callable
from typing import Any

from ...tree import Tree
from ..steering import Steering


class Controller:
    def __init__(self, session: Steering, save: Callable[[Tree], str] | None = None) -> None:
        self.session, self.save = session, save

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        """Requests: {"do": "view"}, {"do": "grow", "node": 0}, {"do": "undo"}, {"do": "save"} and more."""
        try:
            if request.get("do") == "grow":
                self.session.train(request["node"])
            if request.get("do") == "undo":
                self.session.undo()
            if request.get("do") == "save" and self.save:
                return {"message": self.save(self.session.tree)}
            return {"leaves": self.session.tree.n_leaves}
        except ValueError as error:
            return {"error": str(error)}
