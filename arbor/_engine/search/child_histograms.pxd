from ..core.memory cimport Scratch
from ..core.records cimport Layout
from ..core.settings cimport Limits, Settings
from ..rows.store cimport Store
from .growing_tree cimport GrowingNode


cdef int hand_down_histogram(
    GrowingNode* node, const Settings* settings, const Layout* layout, double most_uncounted, Store store,
    Scratch scratch,
) except -1 nogil


cdef inline int fewest_bins(const Limits* limits) noexcept nogil:
    # Three-way searches are owed an exact answer up to 100 values, so their bins must be able to show more.
    return 256 if limits.max_branches == 3 else 64 if limits.max_branches > 3 else 16
