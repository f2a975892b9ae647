from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..rows.store import Store

class _Settings(Protocol):
    @property
    def limits(self) -> Any: ...
    @property
    def class_weights(self) -> NDArray[np.float64]: ...
    @property
    def by_input(self) -> NDArray[np.int8]: ...

class _Start(Protocol):
    @property
    def depth(self) -> int: ...
    @property
    def log_depth_factor(self) -> float: ...
    @property
    def lowest(self) -> float: ...
    @property
    def highest(self) -> float: ...

class OpenLeaf:
    n_rows: float
    is_divisible: bool
    is_admissible: bool
    weight: float
    rules: tuple[NDArray[np.void], NDArray[np.void]]
    n_surrogates: int
    n_branches: int
    priority: float

class GrowingTree:
    store: Store
    root_leaf: OpenLeaf
    def __init__(self, store: Store, settings: _Settings, start: _Start) -> None: ...
    def limit_depth(self, max_depth: int) -> None: ...
