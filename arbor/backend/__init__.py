"""The engine for authors of forests, boosters and binning tools. docs/backend.md is its manual.

Every call uses one thread unless `n_jobs` says otherwise, and any number of threads may share the objects here.
"""

from .ensemble import Ensemble
from .flat import FlatTree, flatten, with_leaf_values
from .splitter import CodedTable, Partition, Splitter, best_partition, get_include, read_rows

__all__ = [
    "CodedTable", "Ensemble", "FlatTree", "Partition", "Splitter", "best_partition", "flatten", "get_include",
    "read_rows", "with_leaf_values",
]  # fmt: skip
