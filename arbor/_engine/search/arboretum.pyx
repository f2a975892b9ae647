"""The steps that a search takes only to match ARBORETUM. arboretum.pxd says when."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memmove, memset

from ..._split cimport gain_of, group_at, sum_branches
from ..core.impurities cimport CHI2
from ..core.columns cimport float_of_key, holds_floats
from ..core.criteria cimport SUMS, beats, combine, score
from ..core.cuts cimport CutGrid
from ..core.memory cimport take_zeros
from ..core.records cimport rows_between
from ..core.types cimport INTERVAL, MAX_FREE, TIE, WEIGHT
from ..multiway.line cimport Boundary, Line, best_boundary, lay_out, sum_range
from ..multiway.partitions cimport best_partitions
from .grouping cimport cut_grid_over
from .verify cimport edge_below, value_at

cdef enum:
    INTERVAL_BINS = 100  # ARBORETUM's default


cdef int keep_best_cut(Grouping* grouping, const Criterion* criterion, Scratch scratch) except -1 nogil:
    """Join the ranges on each side of the cut that is best without the free bins, which ARBORETUM places afterwards."""
    cdef Groups* groups = &grouping.groups
    cdef size_t size = criterion.width * sizeof(double)
    cdef Line line
    if groups.n_ordered < 2:
        return 0
    lay_out(&line, criterion, groups, groups.direction, scratch)
    cdef Py_ssize_t i, place = best_boundary(&line, 0, line.n, criterion.leaf_size, NULL, NULL).place
    cdef Py_ssize_t n_kept = 1 + (place > 0), n_joined = groups.n_ordered - n_kept
    memcpy(groups.sums, sum_range(&line, 0, place or line.n, NULL), size)
    if place:
        memcpy(group_at(groups, 1, criterion), sum_range(&line, place, line.n, NULL), size)
        i = line.places[place]
        grouping.keys[1], grouping.keys_before[1] = grouping.keys[i], grouping.keys_before[i]
    # The free groups close up: A B C D m s, cut after C, becomes ABC D m s.
    groups.n -= n_joined
    memmove(
        group_at(groups, n_kept, criterion), group_at(groups, groups.n_ordered, criterion), (groups.n - n_kept) * size
    )
    grouping.n_values = groups.n_ordered = n_kept
    for i in range(MAX_FREE):
        if grouping.free_groups[i] > 0:
            grouping.free_groups[i] -= n_joined
    return 0


cdef inline double class_weight(const Criterion* criterion, const double* group, int k) noexcept nogil:
    if not criterion.cumulative:
        return group[SUMS + k]
    return (group[SUMS + k - 1] if k else group[WEIGHT]) - (group[SUMS + k] if k < criterion.n_channels else 0)


cdef double contrast(const Criterion* criterion, const double* one, const double* other, double* both) noexcept nogil:
    """The criterion on these two groups alone. `both` has room for a group."""
    cdef double weight, expected, statistic = 0
    cdef int k
    combine(both, one, 1, other, criterion.width)
    if criterion.kernel != CHI2:
        return max(score(criterion, one) + score(criterion, other) - score(criterion, both), 0.0)
    for k in range(criterion.layout.n_classes):  # a score would use the node's class shares, not the pair's
        weight = class_weight(criterion, both, k)
        if weight > TIE * both[WEIGHT]:
            expected = weight * one[WEIGHT] / both[WEIGHT]
            statistic += (class_weight(criterion, one, k) - expected) ** 2 / expected
    return statistic * both[WEIGHT] / other[WEIGHT]


cdef int place_missing(
    const Criterion* criterion, const Groups* groups, Partition* by_size, int max_branches, Scratch scratch
) except -1 nogil:
    """Add the last group to partitions of the ranges before it, as ARBORETUM adds missing values to multiway splits.

    It joins the branch that it differs least from, unless it gains more as a branch of its own beside one range fewer.
    """
    cdef Py_ssize_t n = groups.n_ordered, width = criterion.width
    cdef Groups ranges = Groups(groups.sums, n, n, groups.direction)
    cdef double* sums = <double*>scratch.take(2 * max_branches * width * sizeof(double))
    cdef double* work = sums + max_branches * width
    cdef uint8_t* apart = <uint8_t*>scratch.take(n + 1)
    cdef Partition* partition
    cdef double gain, distance, least
    cdef int b, size, nearest
    for size in range(min(max_branches, n + 1), 1, -1):
        partition = by_size + size
        if partition.gain > 0:
            sum_branches(criterion, &ranges, partition.branches, size, sums)
            partition.gain, least, nearest = 0, INFINITY, 0
            for b in range(size):
                partition.branches[n] = b
                gain = gain_of(criterion, groups, partition.branches, size, work)
                distance = contrast(criterion, sums + b * width, group_at(groups, n, criterion), work)
                if gain >= 0 and beats(least, distance):
                    partition.gain, least, nearest = gain, distance, b
            partition.branches[n] = nearest
        if size == 2:
            memset(apart, 0, n)
        elif by_size[size - 1].gain > 0:
            memcpy(apart, by_size[size - 1].branches, n)
        else:
            continue
        apart[n] = size - 1
        gain = gain_of(criterion, groups, apart, size, work)
        if beats(gain, partition.gain):
            partition.gain = gain
            memcpy(partition.branches, apart, n + 1)
    return 0


cdef Partition* cut_then_place(
    const Criterion* criterion, const Groups* groups, Effort effort, Scratch scratch
) except NULL nogil:
    """For each number of branches, the best ranges without the last group, which is then placed."""
    cdef Groups ranges = Groups(groups.sums, groups.n_ordered, groups.n_ordered, groups.direction)
    cdef Partition* by_size = <Partition*>take_zeros(scratch, (effort.max_branches + 1) * sizeof(Partition))
    cdef Partition* found
    cdef Line line
    cdef Boundary boundary
    cdef Py_ssize_t size, cut
    for size in range(2, effort.max_branches + 1):
        by_size[size].branches = <uint8_t*>take_zeros(scratch, groups.n)
    if ranges.n > 1:
        found = best_partitions(criterion, &ranges, effort, 0, scratch)
        for size in range(3, effort.max_branches + 1):
            if found[size].gain > 0:
                by_size[size].gain = found[size].gain
                memcpy(by_size[size].branches, found[size].branches, ranges.n)
        # The two-way search takes one side from the node's total, which holds the missing values.
        lay_out(&line, criterion, &ranges, ranges.direction, scratch)
        boundary = best_boundary(&line, 0, line.n, criterion.leaf_size, NULL, NULL)
        if boundary.place:
            by_size[2].gain, cut = boundary.gain, line.places[boundary.place]
            memset(by_size[2].branches + cut, 1, ranges.n - cut)
    place_missing(criterion, groups, by_size, effort.max_branches, scratch)
    return by_size


cdef inline double number_at(const Bins* bins, const Listing* listing, Py_ssize_t i) noexcept nogil:
    cdef int64_t key = value_at(listing, i).key
    return float_of_key(key) if holds_floats(bins.column) else <double>key


cdef int count_groups(const Bins* bins, const Listing* listing, const Limits* limits) noexcept nogil:
    """An approximation of the number of groups that ARBORETUM's Kass multiplier counts, from all of an input's values.

    A gap counts if enough rows have passed since the last one, and the values have moved on by INTERVALBINS' width.
    """
    if bins.column.kind != INTERVAL or listing.count < 2:
        return listing.count
    cdef const Criterion* criterion = bins.criterion
    cdef CutGrid cut_grid = cut_grid_over(bins.column, listing, limits.interval_bins or INTERVAL_BINS)
    cdef double width = 0, anchor = 0, below, counted_at = 0
    cdef double total = rows_between(bins.edges, listing.edge, &criterion.layout)
    cdef bint anchored = False
    cdef int count = 1
    cdef Py_ssize_t i
    if listing.count >= limits.search_bins and cut_grid.n_cuts:
        width = <double>cut_grid.high - <double>cut_grid.low
        if holds_floats(bins.column):
            width = float_of_key(cut_grid.high) - float_of_key(cut_grid.low)
        width /= cut_grid.n_cuts + 1
    for i in range(1, listing.count):
        below = rows_between(bins.edges, edge_below(value_at(listing, i)), &criterion.layout)
        if below - counted_at < limits.leaf_size - 1 or min(below, total - below) < limits.leaf_size:
            continue
        if not anchored:
            anchor, anchored = number_at(bins, listing, i - 1), True
        if number_at(bins, listing, i) > anchor + width:
            count, counted_at, anchored = count + 1, below, False
    return count
