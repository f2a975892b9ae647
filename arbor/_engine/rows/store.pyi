from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .coding import Codes, Coding

class _Workers(Protocol):
    n_threads: int
    def map(self, function: Callable[[Any], Any], items: Iterable[Any], *, borrows: bool) -> list[Any]: ...

class Store:
    coding: Coding
    gives_keys: bool

class LocalStore(Store):
    def __init__(
        self,
        codes: Codes,
        target: NDArray[Any],
        n_classes: int,
        weights: NDArray[np.float64] | None = None,
        rows: NDArray[np.int64] | None = None,
        first_row: int = 0,
        aligned: bool = False,
    ) -> None: ...
    def note_leaves(self, leaves: NDArray[np.int32]) -> None: ...
    def share_among(self, workers: _Workers | None, open_rows: float = 0) -> None: ...
