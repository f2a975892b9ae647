from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .growing_tree import GrowingTree

class Grown(NamedTuple):
    links: NDArray[np.void]
    rules: NDArray[np.void]
    entries: NDArray[np.void]
    summaries: NDArray[np.float64]
    bounds: NDArray[np.float64]  # on each node's prediction
    complete: NDArray[np.bool_]  # for each input, whether it is known to have no gaps

def flatten(tree: GrowingTree, map_tasks: Callable[..., Iterable[Any]] = ..., uses_up: bool = False) -> Grown: ...
