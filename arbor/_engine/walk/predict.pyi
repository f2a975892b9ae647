import numpy as np
from numpy.typing import NDArray

from ..core.columns import Columns
from .steps import Steps

def find_leaves(
    steps: Steps, columns: Columns, rows: NDArray[np.int32] | None, start: int, positions: NDArray[np.int32]
) -> int: ...
def blend(
    steps: Steps, columns: Columns, rows: NDArray[np.int32], shares: NDArray[np.float64], values: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.int32]]: ...

class Walks:
    def __init__(self, steps: list[Steps], shares: NDArray[np.float64], values: NDArray[np.float64]) -> None: ...
    def send(
        self, columns: Columns, start: int, totals: NDArray[np.float64] | None, positions: NDArray[np.int32] | None
    ) -> tuple[int, int, int] | None: ...
