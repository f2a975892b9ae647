"""A short name for a set of training rows, which changes if any cell does."""

import hashlib
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.core.fingerprint import hash_rows
from ..base.schema import Column, Floats, Input, Table, Target
from ..table.columns import scoring_table
from ..table.target import check_exposure, check_same_length, encode_known_target, rates_and_weights
from .model import Model

_NUMBERS = Input("target")


def target_columns(y: NDArray[Any], weights: Floats | None) -> Columns:
    """The encoded target and any weights, as the kernels hash them."""
    columns = [*(y.T if y.ndim > 1 else [y]), *([] if weights is None else [weights])]
    return Columns(Table((_NUMBERS,) * len(columns), tuple(map(Column, columns)), len(y)))


def fingerprint(hashes: Iterable[int], inputs: tuple[Input, ...], target: Target) -> str:
    """`hashes` are those of the parts of the table. They know a level or a class only by its position."""
    words = [[own.name for own in inputs], [own.levels for own in inputs if own.levels], target.classes]
    return hashlib.sha256(ascii([sum(hashes) % 2**64, *words]).encode()).hexdigest()[:16]


def fingerprint_of(tree: Model, X: Any, y: Any, sample_weight: Any, exposure: Any) -> str:
    check_exposure(tree.target, exposure)
    table, encoded = scoring_table(X, tree.inputs), encode_known_target(y, tree.target)
    check_same_length(table.n_rows, encoded)
    targets = target_columns(*rates_and_weights(encoded, tree.criterion, sample_weight, exposure))
    return fingerprint([hash_rows(Columns(table), targets)], tree.inputs, tree.target)
