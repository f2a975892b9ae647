from libc.stdint cimport int32_t, int64_t

from ..._split cimport Groups, Partition
from ..core.criteria cimport Criterion
from ..core.cuts cimport CutGrid
from ..core.memory cimport Buffer, Scratch
from ..core.records cimport lane_t, nothing_between
from ..core.settings cimport IN_SEARCH, Limits, Policy
from ..core.significance cimport Choices
from ..core.types cimport MAX_FREE, Column, Rule
from .verify cimport Listing


# One input's part of a node's histogram.
cdef struct Bins:
    const Column* column
    const Criterion* criterion  # over the rows that take part in the search
    const lane_t* edges         # from the first ordinary bin on; the free bins come before it
    Py_ssize_t n_bins
    int n_free
    Policy policy


# The groups that a search partitions, and the values that they stand for.
cdef struct Grouping:
    Groups groups
    int free_groups[MAX_FREE]  # -1 for a free bin that is empty or left out
    Py_ssize_t n_values        # levels; or for an ordered input, groups
    int64_t* keys              # each level; or each group's first key
    int64_t* keys_before       # the last key before each ordered group
    int32_t* level_groups
    int pool                   # the group of missing values and rare levels, or -1
    CutGrid cut_grid
    Choices choices


cdef int group_levels(
    Grouping* grouping, const Bins* bins, const Listing* listing, double min_cat_size, Scratch scratch
) except -1 nogil
cdef int group_ranges(
    Grouping* grouping, const Bins* bins, const Listing* listing, int64_t interval_bins, Scratch scratch
) except -1 nogil
cdef CutGrid cut_grid_over(const Column* column, const Listing* listing, int64_t interval_bins) noexcept nogil
cdef int write_rule(
    Rule* rule, Buffer* entries, const Bins* bins, const Grouping* grouping, const Partition* partition,
    const Limits* limits, bint unlisted_pool, Scratch scratch,
) except -1 nogil


cdef inline const lane_t* edge_of(const Bins* bins, Py_ssize_t i) noexcept nogil:
    """The edge below bin i. Free bins count from -n_free, which holds the missing values."""
    return bins.edges + i * bins.criterion.layout.n_lanes


cdef inline int first_searched(const Bins* bins) noexcept nogil:
    """The first free bin that takes part in the search."""
    return 0 if bins.policy == IN_SEARCH else 1


cdef inline bint searches_free_bins(const Bins* bins) noexcept nogil:
    cdef const lane_t* start = edge_of(bins, first_searched(bins) - bins.n_free)
    return not nothing_between(start, bins.edges, bins.criterion.layout.n_lanes)
