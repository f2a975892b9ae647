from typing import Any

import numpy as np
from numpy.typing import NDArray

def flagged_places(flags: Any) -> NDArray[np.uint8]: ...
