from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

NODE_DTYPE: np.dtype[np.void]
RULE_DTYPE: np.dtype[np.void]
ENTRY_DTYPE: np.dtype[np.void]

class _Table(Protocol):
    @property
    def inputs(self) -> tuple[Any, ...]: ...
    @property
    def columns(self) -> Sequence[Any]: ...

class Columns:
    n_inputs: int
    n_rows: int
    is_sparse: bool
    table: Any
    allowed_cuts: dict[int, Any]
    def __init__(self, table: _Table, allowed_cuts: dict[int, Any] | None = None) -> None: ...
