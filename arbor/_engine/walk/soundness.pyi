from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def outline(inputs: Sequence[object]) -> NDArray[np.int32]: ...
def masked_bytes(words: NDArray[np.uint64], mask: NDArray[np.uint64]) -> bytes: ...
def check_tree(
    ids: NDArray[np.int64],
    links: NDArray[np.void],
    rules: NDArray[np.void],
    entries: NDArray[np.void],
    inputs: NDArray[np.int32],
) -> None: ...
def check_figures(summaries: NDArray[np.float64], values: NDArray[np.float64], has_classes: bool) -> None: ...
