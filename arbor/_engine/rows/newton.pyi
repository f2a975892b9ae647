import numpy as np
from numpy.typing import NDArray

def value_range(values: NDArray[np.float64]) -> tuple[float, float]: ...
def newton_steps(
    gradients: NDArray[np.float64], hessians: NDArray[np.float64], least: float
) -> tuple[NDArray[np.float64], NDArray[np.float64], float]: ...
