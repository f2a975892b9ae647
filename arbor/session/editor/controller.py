"""Answers the front end's requests. A request names its action in "do"."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base.messages import Mention, Message
from ...base.quoting import quoted
from ...base.schema import Input
from ...base.text import count_text
from ...export import DIALECTS
from ...tree import Tree
from ..looks import Profile
from ..steering import Steering
from .drafts import arguments_of, cuts_of, draft_of, written
from .profile_data import ProfileData
from .takeaways import takeaway
from .tree_data import TreeData

Json = dict[str, Any]
_STALE = "the tree was changed elsewhere, so nothing was done. This is the tree as it stands now"
_OPTION_WORDS = {"min_samples_leaf": "the fewest rows in a leaf", "max_leaf_nodes": "the most leaves"}


class Controller:
    """`save` writes a tree and says where. Without it, saving hands the model file to the browser."""

    def __init__(self, session: Steering, save: Callable[[Tree], str] | None = None) -> None:
        self.session, self.save = session, save
        self._data: TreeData | None = None
        self._profiled: tuple[Any, Sequence[Profile]] = None, ()
        #: The selected node and input and any draft, as the front end last told them, for the next page that opens.
        self._place: Any = None

    def handle(self, request: Json) -> Json:
        """The reply has "error" if the request was refused or malformed, and then nothing has changed."""
        try:
            self._place = request.get("place") or self._place
            return self._answer(request)
        except (ValueError, OSError) as error:
            return {"error": _for_a_reader(error)}
        except (LookupError, TypeError, AttributeError, OverflowError):
            logging.getLogger(__name__).debug("a request of the editor was not understood", exc_info=True)
            return {"error": "The editor did not understand that request. Reload the page."}

    def _answer(self, request: Json) -> Json:
        match request["do"]:
            case "view":
                return {"view": self._view(), "place": self._place}
            case "cards":
                is_current = request["version"] == self._tree_data.version
                return {"cards": self._tree_data.cards(request["ids"]) if is_current else None}
            case "node":
                return self._node(request)
            case "input":
                return self._input(request)
            case "preview":
                return self._preview(request)
            case "take":
                return takeaway(self.session, request["kind"], request["dialect"], request["table"])
            case "save" if self.save:
                return {"message": self.save(self.session.tree)}
            case "save":
                model = takeaway(self.session, "model")
                return model | {"message": f"The model goes to your downloads, as {model['name']}."}
        if request["version"] != self._tree_data.version:
            return {"error": _for_a_reader(ValueError(_STALE)), "view": self._view()}
        return {"message": self._step(request), "view": self._view()}

    @property
    def _tree_data(self) -> TreeData:
        if self._data is None or self._data.tree is not self.session.tree:
            self._data = TreeData(self.session.tree)
        return self._data

    def _view(self) -> Json:
        session = self.session
        abilities = {"canUndo": session.can_undo, "canRedo": session.can_redo, "dialects": DIALECTS}
        # Where no file keeps the work, the page holds it too, in case Python ends without warning.
        script = takeaway(session, "script") if self.save is None and session.steps else None
        return self._tree_data.view(session.locked) | abilities | {"script": script}

    def _profiles(self, node: int) -> Sequence[Profile]:
        """A step at or below a node leaves its rows as they were, so it need not be ranked again."""
        key, above = list[Any]([node, repr(self.session.options)]), self.session.tree.node(node).parent
        while above is not None:
            key, above = [*key, above.rule, above.surrogates], above.parent
        if self._profiled[0] != key:
            self._profiled = key, self.session.profiles(node)
        return self._profiled[1]

    def _profile_data(self, request: Json) -> ProfileData:
        return ProfileData(self._tree_data.style, request.get("shownClass"))

    def _described(self, request: Json) -> Input:
        return self.session.tree.inputs[request["input"]]

    def _node(self, request: Json) -> Json:
        tree, node = self.session.tree, request["node"]
        about = self._tree_data.about(node)
        try:
            profiles = self._profiles(node)
        except ValueError as error:  # the node can still be pruned or locked
            profiles, about = (), about | {"why": _for_a_reader(error)}
        positions = {described.name: j for j, described in enumerate(tree.inputs)}
        return about | self._profile_data(request).ranking(profiles, positions, tree.node(node).rule)

    def _input(self, request: Json) -> Json:
        node, name = self.session.tree.node(request["node"]), self._described(request).name
        [profile] = [profile for profile in self._profiles(node.id) if profile.input.name == name]
        in_force = node.rule if node.rule and node.rule.input == name else None
        has_surrogates = bool(node.surrogates if in_force else self.session.options.max_surrogates)
        rule = in_force or profile.rule
        draft = draft_of(profile, rule, is_in_force=bool(in_force), has_surrogates=has_surrogates)
        origin = "Its best split" if profile.admissible else "The options allow no split here, but you can make one"
        if in_force:
            is_joined = len(set(in_force.branches)) < len(in_force.branches)
            origin = "The present split" + ". A change here parts its merged ranges again" * is_joined
        state = {"draft": draft, "origin": origin, "isInForce": bool(in_force), "isLeaf": node.is_leaf}
        return self._profile_data(request).chart(profile) | state

    def _preview(self, request: Json) -> Json:
        described, draft = self._described(request), request["draft"]
        preview = self.session.preview(request["node"], described.name, **arguments_of(draft, described))
        assert preview is not None  # a draft names its split, so nothing is searched for
        cuts = [written(cut, described) for cut in cuts_of(draft, described)]
        return self._profile_data(request).preview(preview) | {"cuts": cuts}

    def _step(self, request: Json) -> str:
        """Make the step, and say what came of it unless the tree shows that."""
        session, before = self.session, self.session.tree
        match request:
            case {"do": "split", "node": int(node), "draft": dict(draft)}:
                described = self._described(request)
                make = session.split if before.node(node).is_leaf else session.edit
                make(node, described.name, **arguments_of(draft, described))
            case {"do": "grow", "node": int(node), "levels": str(levels), "rows": str(rows)}:
                return self._grow(node, _count(levels, "the depth to add"), _count(rows, "the rows in a leaf"))
            case {"do": "optimize", "node": int(node), "leaves": str(leaves)}:
                return self._optimize(node, _count(leaves, "the most leaves"))
            case {"do": "merge", "nodes": list(nodes)}:
                session.merge(nodes)
            case {"do": "best"}:
                session.subtree("best")
                return f"The best subtree has {session.tree.n_leaves:,} of the {session.tree.full.n_leaves:,} leaves."
            case {"do": "prune" | "lock" | "unlock" as name, "node": int(node)}:
                getattr(session, name)(node)
            case {"do": "undo" | "redo" as name}:
                getattr(session, name)()
            case _:
                raise LookupError(request["do"])
        return ""

    def _leaves_below(self, node: int) -> list[int]:
        nodes = self.session.tree.nodes
        marked = np.arange(len(nodes.ids)) == self.session.tree.position_of(node)
        return nodes.ids[(marked | nodes.below(marked)) & nodes.is_leaf].tolist()

    def _size_below(self, node: int) -> str:
        return f"Node {node} now has {count_text(len(self._leaves_below(node)), 'leaf', 'leaves')} below it."

    def _grow(self, node: int, levels: int | None, rows: int | None) -> str:
        session, before = self.session, self.session.tree.n_leaves
        options: Json = {} if rows is None else {"min_samples_leaf": rows}
        with session.step():
            session.train(self._leaves_below(node), max_new_depth=levels, **options)
            if session.tree.n_leaves == before:
                raise ValueError(f"the options allow no further split below node {node}. You can still split by hand")
        return self._size_below(node)

    def _optimize(self, node: int, leaves: int | None) -> str:
        if leaves is None or leaves < 2:
            raise ValueError("give the most leaves below the node: 2 or more")
        session, limit = self.session, self.session.options.max_leaf_nodes
        elsewhere = session.tree.n_leaves - len(self._leaves_below(node))
        with session.step():
            session.optimize(node, max_leaf_nodes=elsewhere + leaves)
            session.train(max_new_depth=0, max_leaf_nodes=limit)  # or the limit would stop all later growth
        return self._size_below(node)


def _count(text: str, name: str) -> int | None:
    if not text.strip():
        return None
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text.strip()):
        raise ValueError(f"{name} must be a whole number from 1, not {quoted(text, 60)}")
    return int(text)


def _for_a_reader(error: Exception) -> str:
    def spell(mention: Mention) -> str:
        return _OPTION_WORDS.get(mention.option, str(mention))

    text = message.spelled(spell) if isinstance(message := str(error), Message) else message
    return text[:1].upper() + text[1:].removesuffix(".") + "."
