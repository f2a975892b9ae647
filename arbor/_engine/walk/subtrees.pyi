import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def collapse_alphas(nodes: NDArray[np.void], savings: _Floats) -> _Floats: ...
def best_splits(nodes: NDArray[np.void], losses: _Floats) -> NDArray[np.bool_]: ...
def below(nodes: NDArray[np.void], marked: NDArray[np.bool_]) -> NDArray[np.bool_]: ...
def take_nodes(
    nodes: NDArray[np.void],
    rules: NDArray[np.void],
    entries: NDArray[np.void],
    positions: NDArray[np.int64],
    as_leaves: NDArray[np.bool_] | None,
) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.void]]: ...
def shrink(nodes: NDArray[np.void], values: _Floats, kept: _Floats) -> _Floats: ...

class Knapsack:
    leaves: NDArray[np.int64]
    def __init__(self, nodes: NDArray[np.void], losses: _Floats, second: _Floats, max_leaves: int) -> None: ...
    def totals(self, figures: _Floats, largest: bool = False) -> _Floats: ...
    def splits(self, place: int) -> NDArray[np.bool_]: ...

def top_responses(
    ends: NDArray[np.int64],
    ranks: NDArray[np.int64],
    weights: NDArray[np.float64],
    responses: NDArray[np.float64],
    room: float,
) -> NDArray[np.float64]: ...
