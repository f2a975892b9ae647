"""The engine for authors of forests, boosters and binning tools. docs/backend.md is its manual.

Every call uses one thread unless `n_jobs` says otherwise, and any number of threads may share the objects here.
"""

from pathlib import Path

from .building import Fork, build_tree
from .custom import CustomCriterion, CustomSplitter
from .ensemble import Ensemble
from .flat import FlatTree, flatten, with_leaf_values
from .gradients import GradientSplitter
from .partitions import Partition, best_partition
from .splitter import Splitter
from .table import CodedTable, read_rows

__all__ = [
    "CodedTable", "CustomCriterion", "CustomSplitter", "Ensemble", "FlatTree", "Fork", "GradientSplitter", "Partition",
    "Splitter", "best_partition", "build_tree", "flatten", "get_include", "read_rows", "with_leaf_values",
]  # fmt: skip


def get_include() -> str:
    """The folder to put on Cython's include path, so that `cimport arbor.kernels` works in any kind of install."""
    return str(Path(__file__).parents[2])
