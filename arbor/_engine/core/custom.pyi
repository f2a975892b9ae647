import numpy as np
from numpy.typing import NDArray

MOST_CHANNELS: int

class Binding:
    def __init__(
        self, score: object, bound: object, data: object, units: NDArray[np.float64], absolutes: NDArray[np.intc]
    ) -> None: ...
    @property
    def address(self) -> int: ...
    def raise_fault(self) -> None: ...

def open_capsule(capsule: object) -> tuple[str, int, int]: ...
