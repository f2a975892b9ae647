"""What a pickle holds of a tree: the model file's settings as JSON, and its arrays as bytes."""

import json
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import ENTRY_DTYPE, NODE_DTYPE, RULE_DTYPE
from .._engine.walk.soundness import masked_bytes, outline
from ..base.schema import Input
from ..model.model import Model
from ..model.nodes import Nodes
from ..table.series import cached_by_identity
from .fields import Fields
from .read import check_names, check_nodes, to_arguments, to_input, to_target
from .write import from_input, settings_of

#: That of the form below. A change to it, or to the structs of a tree, needs a new one and a reader for the old.
VERSION = 1

_TYPES: dict[str, np.dtype[Any]] = {
    "links": NODE_DTYPE,
    "rules": RULE_DTYPE,
    "entries": ENTRY_DTYPE,
    **dict.fromkeys(("summaries", "values", "validation", "scores", "standard_errors"), np.dtype(np.float64)),
    **dict.fromkeys(("ids", "pruned_at", "leaves"), np.dtype(np.int64)),
}
_OF_NODES = ("ids", "links", "rules", "entries", "summaries", "values")
# The trees of a forest share their inputs, so a pickle holds those once, and they are written and read once.
_REMEMBERED_INPUTS = 4
_after_name = attrgetter(*list(Input.__dataclass_fields__)[1:])
_encode = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode

State = tuple[int, str, str, dict[str, bytes]]


def to_state(tree: Model) -> State:
    settings, full = settings_of(tree), tree.full_nodes or tree.nodes
    arrays = {name: getattr(full, name) for name in _OF_NODES}
    for holder in _holders(settings):
        for name in [name for name in holder if name in _TYPES]:
            arrays[name], holder[name] = holder[name], None
    stored = {name: _bytes_of(name, array) for name, array in arrays.items()}
    return VERSION, _encode(settings), _from_inputs(tree.inputs), stored


def from_state(state: State) -> dict[str, Any]:
    """The arguments of the Tree, checked as those of a model file are. Its arrays are read-only views of the bytes."""
    if type(state[0]) is int and state[0] > VERSION:
        raise ValueError(f"the pickled tree has version {state[0]} and this arbor reads {VERSION}: upgrade arbor-trees")
    try:
        version, text, described, stored = state
        if version != VERSION:
            raise ValueError("it has no valid version")
        settings, (inputs, outlined) = json.loads(text), _to_inputs(described)
        arrays = {name: np.frombuffer(stored[name], _TYPES[name]) for name in stored}
        for name in arrays.keys() & ("summaries", "values", "validation"):
            arrays[name] = arrays[name].reshape(len(arrays["ids"]), -1)
        for holder in _holders(settings):
            holder.update({name: arrays[name] for name in holder if name in _TYPES})
        fields = Fields(settings, "the model")
        target, full = to_target(fields), Nodes(*[arrays[name] for name in _OF_NODES])
        check_nodes(full, outlined, target)
        return to_arguments(fields, inputs, target, full)
    except (ValueError, OverflowError, TypeError, LookupError, AttributeError) as error:
        raise ValueError(f"the pickled tree is damaged: {error}") from None


def _mask_of(dtype: np.dtype[Any]) -> NDArray[np.uint64]:
    """Ones where a record has a field, and zeros where it has padding."""
    mask = np.zeros(dtype.itemsize, np.uint8)
    for field, offset, *_ in (dtype.fields or {}).values():
        mask[offset : offset + field.itemsize] = 0xFF
    return mask.view(np.uint64)


_MASKS = {name: _mask_of(_TYPES[name]) for name in ("rules", "entries")}


def _bytes_of(name: str, array: NDArray[Any]) -> bytes:
    array = np.ascontiguousarray(array, _TYPES[name])
    return masked_bytes(array.view(np.uint64), _MASKS[name]) if name in _MASKS else array.tobytes()


def _holders(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The objects among the settings that may hold arrays."""
    pruning = settings.get("pruning", {})
    return [settings, pruning, pruning.get("cross_validation", {})]


@partial(cached_by_identity, size=_REMEMBERED_INPUTS)
def _from_inputs(inputs: tuple[Input, ...]) -> str:
    """The names, the distinct forms that inputs have apart from their names, and which form each has."""
    places: dict[Any, int] = {}
    forms, form_of = list[Any](), []
    for j, described in enumerate(inputs):
        # Labels that are equal, such as 1 and True, may differ in type.
        form_of.append(
            places.setdefault(j if described.levels or described.special else _after_name(described), len(forms))
        )
        if form_of[-1] == len(forms):
            forms.append(from_input(described))
    return _encode({"names": [described.name for described in inputs], "forms": forms, "form_of": form_of})


@lru_cache(maxsize=_REMEMBERED_INPUTS)
def _to_inputs(text: str) -> tuple[tuple[Input, ...], NDArray[np.int32]]:
    fields = Fields(json.loads(text), "the inputs")
    names, form_of = fields.items("names", str), fields.items("form_of", int)
    forms = list(map(to_input, fields.items("forms", dict)))
    fields.finish()
    check_names(names)
    rests = list(map(_after_name, forms))
    return tuple([Input(name, *rests[k]) for name, k in zip(names, form_of, strict=True)]), outline(forms)[form_of]
