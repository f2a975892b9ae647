# Where a search departs from its own way to match SAS's ARBORETUM. Nothing else reads `limits.arboretum_groups`.

from ..._split cimport Groups, Partition
from ..core.columns cimport MISSING
from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch
from ..core.settings cimport IN_SEARCH, Limits
from ..core.types cimport NOMINAL
from ..multiway.partitions cimport Effort
from .grouping cimport Bins, Grouping, searches_free_bins
from .verify cimport Listing


cdef int count_groups(const Bins* bins, const Listing* listing, const Limits* limits) noexcept nogil
cdef int keep_best_cut(Grouping* grouping, const Criterion* criterion, Scratch scratch) except -1 nogil
cdef Partition* cut_then_place(
    const Criterion* criterion, const Groups* groups, Effort effort, Scratch scratch
) except NULL nogil


cdef inline bint counts_own_groups(const Limits* limits) noexcept nogil:
    """Its p-values are adjusted for `count_groups` groups, not for the distinct values."""
    return limits.arboretum_groups and limits.tested


cdef inline bint cuts_before_placing(const Limits* limits, const Grouping* grouping) noexcept nogil:
    """It picks its cuts without the missing values, and so may miss the best split with them."""
    return limits.arboretum_groups and grouping.choices.with_missing and (
        limits.max_branches == 2 or grouping.free_groups[MISSING] == grouping.groups.n - 1
    )


cdef inline bint needs_all_values(const Limits* limits, const Bins* bins) noexcept nogil:
    """A search on bins foresees neither of the two above."""
    return limits.arboretum_groups and (limits.tested or searches_free_bins(bins))


cdef inline bint hides_rare_levels(const Limits* limits, const Bins* bins, const Grouping* grouping) noexcept nogil:
    """Its rules do not list rare levels: they count as missing values, even in a node that has none."""
    cdef bint has_pool = bins.column.kind == NOMINAL and bins.policy == IN_SEARCH and grouping.pool >= 0
    return limits.arboretum_groups and limits.unseen_as_missing and has_pool


cdef inline bint stops_without_gain(const Limits* limits) noexcept nogil:
    """It makes no trial splits."""
    return limits.arboretum_groups
