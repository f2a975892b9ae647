"""Every input of a node, ranked by its best rule, with the rows and the target over its values."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.search.growing_tree import OpenLeaf
from .._engine.search.tally import sample_keys, tally
from ..base.schema import Floats, Input
from ..base.text import label_text, value_text
from ..growth.replay import Replay
from ..model.nodes import WEIGHT
from ..model.rule import Rule
from ..tree import Tree
from .looks import Bin, Observed, Profile, observed
from .named_split import as_argument, in_own_type
from .round_edges import MAX_BINS, round_edges, round_ends

# Rows that the edges are chosen from. All rows are counted.
SAMPLE_SIZE = 4096
_LARGEST_KEY = np.iinfo(np.int64).max
_RANKING: dict[str, Any] = {"max_surrogates": 0, "max_features": 0}
_ANY_WORTH: dict[str, Any] = {"min_worth": -math.inf, "confirms": False, "use_var_once": False}
_ANY_SIZE: dict[str, Any] = {"leaf_size": 1, "split_size": 2, "min_weight": 0.0, "min_events": 0.0, "min_cat_size": 1}


class _Chart(NamedTuple):
    bins: tuple[Bin, ...]
    special: tuple[Bin, ...]
    missing: Bin

    @property
    def varies(self) -> bool:
        return sum(own.observed.weight > 0 for own in (*self.bins, *self.special, self.missing)) > 1


def profiles(replay_with: Callable[..., AbstractContextManager[Replay]], position: int, tree: Tree) -> list[Profile]:
    """Best first. `replay_with` opens the node at `position` under some other limits."""
    inputs = {described.name: described for described in tree.inputs}
    limits = _RANKING | {"max_competitors": len(inputs) - 1}
    with replay_with(**limits) as replay:
        rules = _admissible_rules(replay, position)
        drawn = replay.workers.map(partial(_chart, replay, position, tree), range(len(inputs)))
    charts = dict(zip(inputs, drawn, strict=True))
    admissible = set(rules)
    for relaxed in (_ANY_WORTH, _ANY_WORTH | _ANY_SIZE):
        if left := [j for j, name in enumerate(inputs) if name not in rules and charts[name].varies]:
            with replay_with(**limits, **relaxed) as replay:
                found = replay.search(position, left[0] if len(left) == 1 else None)[0]
            rules |= {rule.input: rule for rule in found if rule.input not in rules}
    return [
        Profile(inputs[name], rules.get(name), name in admissible, *charts[name])
        for name in dict.fromkeys([*rules, *inputs])
    ]


def _admissible_rules(replay: Replay, position: int) -> dict[str, Rule]:
    """By input, best first: the rules that `split` would use, were it given that input."""
    rules = {rule.input: rule for rule in replay.search(position)[0]}
    if not replay.settings.limits["confirms"]:
        return rules
    # A search puts only its winner to the second test.
    confirmed = {rule.input: rule for j in range(len(replay.inputs)) for rule in replay.search(position, j)[0]}
    ranked = [*rules, *sorted(confirmed, key=lambda name: -confirmed[name].worth)]
    return {name: confirmed[name] for name in ranked if name in confirmed}


def _chart(replay: Replay, position: int, tree: Tree, j: int) -> _Chart:
    described, leaf = replay.inputs[j], replay.leaves[position]
    n_free = 1 + len(described.special)
    if described.kind == "interval":
        storage = replay.training.table.columns[j].values.dtype
        summaries, lows, highs = _Ranges(leaf, j, described, storage.kind == "f").counted()
        figures = observed(tree, summaries)
        bins = [
            _range_bin(described, storage, low, high, own)
            for low, high, own in zip(lows, highs, figures[n_free:], strict=True)
        ]
    else:
        summaries, _ = tally(leaf, j, np.empty(0, np.int64), _unwatched(0))
        present = np.flatnonzero(summaries[n_free:, WEIGHT] > 0)
        figures = observed(tree, np.vstack([summaries[:n_free], summaries[n_free + present]]))
        levels = [described.levels[k] for k in present.tolist()]
        bins = [
            Bin("level", label_text(level), own, value=level)
            for level, own in zip(levels, figures[n_free:], strict=True)
        ]
    codes = [in_own_type(code, described) for code in described.special]
    special = [
        Bin("special", value_text(code, described), own, value=as_argument(code, described))
        for code, own in zip(codes, figures[1:n_free], strict=True)
    ]
    return _Chart(tuple(bins), tuple(special), Bin("missing", "missing", figures[0]))


def _range_bin(described: Input, storage: np.dtype[Any], low: Any, high: Any, figures: Observed) -> Bin:
    def text(value: Any) -> str:
        # A single-precision 0.1 is no double's 0.1, but that is what the user's table shows.
        is_single = (
            storage == np.float32 and abs(value) <= np.finfo(storage).max and float(storage.type(value)) == value
        )
        return value_text(float(str(storage.type(value))) if is_single else in_own_type(value, described), described)

    def typed(value: Any) -> Any:
        return as_argument(in_own_type(value, described), described)

    if high is None:
        return Bin("range", text(low), figures, typed(low))
    return Bin("range", f"{text(low)} to < {text(high)}", figures, typed(low), typed(high))


class _Ranges(NamedTuple):
    """An interval input in a leaf. A sample suggests the bins, and counting all rows shows what that overlooked."""

    leaf: OpenLeaf
    j: int
    described: Input
    holds_floats: bool

    def counted(self) -> tuple[Floats, list[Any], list[Any]]:
        """The summaries of the free bins and of the others, and the ends of those."""
        n_free = 1 + len(self.described.special)
        keys = np.sort(sample_keys(self.leaf, self.j, SAMPLE_SIZE))
        while len(distinct := np.unique(keys)) <= MAX_BINS and np.isfinite(self._values(distinct)).all():
            around = np.union1d(distinct, distinct[distinct < _LARGEST_KEY] + 1)
            is_value = np.concatenate([[False], np.isin(around, distinct)])
            summaries, overlooked = tally(self.leaf, self.j, around, (~is_value).view(np.uint8))
            if not len(overlooked):
                kept = np.concatenate([np.ones(n_free, bool), is_value])
                return summaries[kept], self._values(distinct).tolist(), [None] * len(distinct)
            keys = np.sort(np.concatenate([keys, overlooked]))
        values = self._values(keys)
        edges = round_edges(values[np.isfinite(values)], self.described)
        summaries, beyond = tally(self.leaf, self.j, self._keys(edges), _unwatched(len(edges)), keys[0], keys[-1])
        values = self._values(np.concatenate([keys, beyond]))
        finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        low, high = round_ends(finite.min().item(), finite.max().item(), edges, self.described)
        return summaries, [low, *edges], [*edges, high]

    def _values(self, keys: NDArray[np.int64]) -> NDArray[Any]:
        return _flipped(keys).view(np.float64) if self.holds_floats else keys

    def _keys(self, values: list[Any]) -> NDArray[np.int64]:
        return (
            _flipped(np.array(values, np.float64).view(np.int64)) if self.holds_floats else np.array(values, np.int64)
        )


def _unwatched(n_edges: int) -> NDArray[np.uint8]:
    return np.zeros(n_edges + 1, np.uint8)


def _flipped(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """From a double's bits to its key, and back, as in core/columns.pxd."""
    return bits ^ ((bits >> 63) & _LARGEST_KEY)
