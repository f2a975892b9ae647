"""What the calls of every kind of splitter share: their options, columns, seed, threads and leaves."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.store import LocalStore
from .._engine.search.flattening import Grown
from ..base.checks import check_option, whole
from ..base.parallel import Workers
from ..base.quoting import quoted
from ..growth.grow import grow
from ..growth.options import MISSING_POLICIES, CriterionName, Options
from ..growth.settings import POLICY, Settings
from ..table.columns import position_of
from ..tree import Tree
from .table import CodedTable

_UNKNOWN = -1


def plain_options(criterion: CriterionName, given: dict[str, Any]) -> Options:
    """The backend's defaults, with the caller's changes."""
    return Options(criterion=criterion, safeguards=False, min_samples_leaf=1).changed(given)


def refuse_other_options(owner: str, given: dict[str, Any], offered: Collection[str]) -> None:
    if foreign := [name for name in given if name not in offered]:
        raise TypeError(f"{owner} has no option {foreign[0]!r}: it takes {', '.join(offered)}")


def narrowed(settings: Settings, table: CodedTable, columns: Any, seed: int | None) -> Settings:
    if seed is not None:
        check_option("seed", seed, whole(0, 2**64 - 1))
        settings = settings.changed(seed=int(seed))
    if columns is not None:
        settings = settings.searching(_column_mask(columns, [described.name for described in table.inputs]))
    return settings


def grow_tree(
    table: CodedTable,
    store: LocalStore,
    settings: Settings,
    tree_of: Callable[[Grown], Tree],
    workers: Workers,
    leaves: NDArray[np.int32] | None,
) -> Tree:
    """Growth knows the leaves of its own rows, unless it splits them into fractions. Only the others are routed."""
    if leaves is not None:
        _check_leaves(leaves, table.n_rows)
        leaves.fill(_UNKNOWN)
        if MISSING_POLICIES.index("distribute") not in settings.by_input[POLICY]:
            store.note_leaves(leaves)
    tree = tree_of(grow(store, settings, workers))
    tree.n_jobs = workers.n_threads
    if leaves is not None and leaves.min() == _UNKNOWN:
        others = np.flatnonzero(leaves == _UNKNOWN)
        leaves[others] = tree.positions(table._table, others)
    return tree


def _check_leaves(leaves: Any, n_rows: int) -> None:
    is_int32 = isinstance(leaves, np.ndarray) and leaves.dtype == np.int32
    if not (is_int32 and leaves.shape == (n_rows,) and leaves.flags.carray):
        raise ValueError(f"leaves must be an array to write to, such as np.empty({n_rows}, np.int32)")


def _column_mask(columns: Any, names: list[str]) -> NDArray[np.bool_]:
    if isinstance(columns, str) or not isinstance(columns, Collection):
        raise TypeError(f"columns must be a list of names or positions, not {quoted(columns, 60)}")
    mask = np.zeros(len(names), bool)
    for key in columns:
        mask[position_of(key, names, "columns")] = True
    return mask
