"""From an input's listed values to the groups that are searched, and from a partition of those to a rule."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport INT64_MIN, uint8_t
from libc.string cimport memset

from ..._split cimport group_at, sum_branches
from ..core.allowed_cuts cimport allowed_between, is_restricted
from ..core.columns cimport MISSING, float_of_key, holds_floats
from ..core.criteria cimport SUMS, has_events_without, heaviest_class, unpack
from ..core.cuts cimport grid_cut, midway
from ..core.memory cimport extend, take_zeros
from ..core.records cimport nothing_between, rows_between
from ..core.routing cimport lowest_key
from ..core.settings cimport DISTRIBUTED, IN_SEARCH, SMALLEST_RESIDUAL
from ..core.short_cuts cimport short_cut
from ..core.types cimport DISTRIBUTE, GRID, HEURISTIC, INTERVAL, MAX_BRANCHES, NOMINAL, NO_BRANCH, ROWS, WEIGHT, Entry
from .verify cimport edge_below, value_at

cdef double HEAVIER = 1 + 1e-12  # branches closer in weight than this are equally large


cdef inline int add_group(Groups* groups, const Bins* bins, const lane_t* start, const lane_t* stop) noexcept nogil:
    """Return the new group's number, or -1 if it would be empty."""
    if nothing_between(start, stop, bins.criterion.layout.n_lanes):
        return -1
    unpack(bins.criterion, start, stop, group_at(groups, groups.n, bins.criterion))
    groups.n += 1
    return groups.n - 1


cdef int begin_grouping(Grouping* grouping, const Bins* bins, Py_ssize_t n_values, Scratch scratch) except -1 nogil:
    memset(grouping, 0, sizeof(Grouping))
    grouping.groups.sums = <double*>scratch.take((n_values + 1 + bins.n_free) * bins.criterion.width * sizeof(double))
    grouping.keys = <int64_t*>scratch.take(2 * (n_values + 1) * sizeof(int64_t))
    grouping.keys_before = grouping.keys + n_values + 1
    return 0


cdef int group_levels(
    Grouping* grouping, const Bins* bins, const Listing* listing, double min_cat_size, Scratch scratch
) except -1 nogil:
    """A group per level, and a last one that pools missing values with the levels under MINCATSIZE."""
    cdef const Criterion* criterion = bins.criterion
    cdef Py_ssize_t i, lane, n = listing.count, n_lanes = criterion.layout.n_lanes
    cdef lane_t* pool = <lane_t*>take_zeros(scratch, 2 * n_lanes * sizeof(lane_t))
    cdef const lane_t* start
    cdef const lane_t* stop
    begin_grouping(grouping, bins, n, scratch)
    grouping.n_values = n
    grouping.level_groups = <int32_t*>scratch.take(n * sizeof(int32_t))
    if bins.policy == IN_SEARCH:
        for lane in range(n_lanes):
            pool[n_lanes + lane] = edge_of(bins, 0)[lane] - edge_of(bins, -1)[lane]
    cdef bint any_missing = not nothing_between(pool, pool + n_lanes, n_lanes)
    for i in range(n):
        start = edge_below(value_at(listing, i))
        stop = edge_below(value_at(listing, i + 1)) if i + 1 < n else listing.edge
        grouping.keys[i], grouping.level_groups[i] = value_at(listing, i).key, -1
        if min_cat_size <= 1 or rows_between(start, stop, &criterion.layout) >= min_cat_size:
            grouping.level_groups[i] = add_group(&grouping.groups, bins, start, stop)
        else:
            for lane in range(n_lanes):
                pool[n_lanes + lane] += stop[lane] - start[lane]
    cdef int pooled = add_group(&grouping.groups, bins, pool, pool + n_lanes)
    for i in range(n):
        if grouping.level_groups[i] < 0:
            grouping.level_groups[i] = pooled
    grouping.pool, grouping.free_groups[MISSING] = pooled, pooled if any_missing else -1
    grouping.choices = Choices(grouping.groups.n, True, False)
    return 0


cdef CutGrid cut_grid_over(const Column* column, const Listing* listing, int64_t interval_bins) noexcept nogil:
    cdef Py_ssize_t first = 0, last = listing.count - 1
    if holds_floats(column) and last > 0:
        first += not isfinite(float_of_key(value_at(listing, first).key))
        last -= not isfinite(float_of_key(value_at(listing, last).key))
    if column.kind != INTERVAL or is_restricted(column) or first >= last:
        return CutGrid(0, 0, 0)
    return CutGrid(value_at(listing, first).key, value_at(listing, last).key, interval_bins)


cdef Entry grid_cut_above(const Column* column, const CutGrid* cut_grid, int64_t key) noexcept nogil:
    """The lowest cut of the grid above a key, or failing that the highest."""
    cdef int64_t middle, low = 1, high = cut_grid.n_cuts
    cdef Entry entry
    while low < high:
        middle = low + (high - low) // 2
        entry = grid_cut(column, cut_grid, middle)
        low, high = (low, middle) if lowest_key(column, &entry) > key else (middle + 1, high)
    return grid_cut(column, cut_grid, low)


cdef int group_ranges(
    Grouping* grouping, const Bins* bins, const Listing* listing, int64_t interval_bins, Scratch scratch
) except -1 nogil:
    """A group between each two candidate cuts, then one per free bin. Values that were not listed join a neighbour."""
    cdef Groups* groups = &grouping.groups
    cdef const lane_t* start = bins.edges
    cdef Py_ssize_t i
    cdef int64_t low, high, next_cut = INT64_MIN
    cdef Entry entry
    begin_grouping(grouping, bins, listing.count, scratch)
    if interval_bins:
        grouping.cut_grid = cut_grid_over(bins.column, listing, interval_bins)
    for i in range(1, listing.count):
        low, high = value_at(listing, i - 1).key, value_at(listing, i).key
        if grouping.cut_grid.n_cuts and next_cut <= low:
            entry = grid_cut_above(bins.column, &grouping.cut_grid, low)
            next_cut = lowest_key(bins.column, &entry)
        if value_at(listing, i).adjacent and (grouping.cut_grid.n_cuts == 0 or low < next_cut <= high):
            add_group(groups, bins, start, edge_below(value_at(listing, i)))
            start = edge_below(value_at(listing, i))
            grouping.keys_before[groups.n], grouping.keys[groups.n] = low, high
    add_group(groups, bins, start, edge_of(bins, bins.n_bins))
    grouping.n_values = groups.n_ordered = groups.n
    grouping.free_groups[MISSING] = -1
    for i in range(first_searched(bins), bins.n_free):
        grouping.free_groups[i] = add_group(
            groups, bins, edge_of(bins, i - bins.n_free), edge_of(bins, i + 1 - bins.n_free)
        )
    grouping.choices = Choices(listing.count, False, groups.n > groups.n_ordered)
    return 0


cdef int nearest_branch(const double* sums, int n_branches, const double* group, int width) noexcept nogil:
    """The branch whose mean leaves a group the smallest squared residual. An empty one is at no finite distance."""
    cdef double distance, least = INFINITY
    cdef int b, k, nearest = 0
    for b in range(n_branches):
        distance = 0
        for k in range(SUMS, width):
            distance += (sums[b * width + k] / sums[b * width + WEIGHT] - group[k] / group[WEIGHT]) ** 2
        if distance < least:
            nearest, least = b, distance
    return nearest


def nearest_mean(const double[:, ::1] branches not None, const double[::1] group not None):
    """nearest_branch, for a rule that the user names. Each branch and the group hold rows, weight, then sums."""
    if branches.shape[1] != group.shape[0]:
        raise ValueError("the branches and the group differ in width")
    return nearest_branch(&branches[0, 0], branches.shape[0], &group[0], group.shape[0])


cdef inline int add_entry(Rule* rule, Buffer* entries, Entry entry, int branch) except -1 nogil:
    cdef Entry* added = <Entry*>memset(extend(entries, sizeof(Entry)), 0, sizeof(Entry))  # padding too
    added.key, added.cut, added.branch = entry.key, entry.cut, branch
    rule.n_entries += 1
    return 0


cdef int write_rule(
    Rule* rule, Buffer* entries, const Bins* bins, const Grouping* grouping, const Partition* partition,
    const Limits* limits, bint unlisted_pool, Scratch scratch,
) except -1 nogil:
    """Complete a rule whose n_branches is set. Return whether its branches are large enough without missing rows.

    With `unlisted_pool`, the pooled levels get no entries, and missing values take their branch.
    """
    cdef const Criterion* criterion = bins.criterion
    cdef const uint8_t* branches = partition.branches
    cdef Py_ssize_t i, width = criterion.width
    cdef double* sums = <double*>scratch.take((rule.n_branches + 1) * width * sizeof(double))
    cdef double* missing = sums + rule.n_branches * width
    cdef int b, group, largest = 0
    cdef int targets[MAX_BRANCHES]  # a surrogate's branches stand for those of the primary rule
    cdef bint surrogate = limits.finds_surrogates
    cdef Entry entry
    sum_branches(criterion, &grouping.groups, branches, rule.n_branches, sums)
    unpack(criterion, edge_of(bins, -bins.n_free), edge_of(bins, 1 - bins.n_free), missing)
    for b in range(rule.n_branches):
        targets[b] = heaviest_class(criterion, sums + b * width) if surrogate else b
        largest = b if sums[b * width + WEIGHT] > sums[largest * width + WEIGHT] * HEAVIER else largest

    rule.missing = DISTRIBUTE if bins.policy == DISTRIBUTED else largest
    cdef bint self_sufficient = True
    if grouping.free_groups[MISSING] >= 0 or unlisted_pool:
        rule.missing = branches[grouping.pool if unlisted_pool else grouping.free_groups[MISSING]]
        self_sufficient = (
            sums[rule.missing * width + ROWS] - missing[ROWS] >= criterion.leaf_size
            and sums[rule.missing * width + WEIGHT] - missing[WEIGHT] >= criterion.min_weight
            and has_events_without(criterion, sums + rule.missing * width, missing)
        )
    elif bins.policy == SMALLEST_RESIDUAL and missing[WEIGHT] > 0:
        b = rule.missing = nearest_branch(sums, rule.n_branches, missing, width)
        largest = b if sums[b * width + WEIGHT] + missing[WEIGHT] > sums[largest * width + WEIGHT] else largest
    rule.unseen = rule.missing if limits.unseen_as_missing else largest
    if surrogate:
        rule.missing = rule.unseen = largest = NO_BRANCH
        rule.n_branches = criterion.layout.n_classes
    rule.method = GRID if grouping.cut_grid.n_cuts and partition.method != HEURISTIC else partition.method
    rule.first_entry, rule.n_entries = entries.size // sizeof(Entry), 0

    for i in range(1, bins.n_free):
        group = grouping.free_groups[i]
        add_entry(rule, entries, Entry(0, 0, 0), largest if group < 0 else targets[branches[group]])
    if bins.column.kind == NOMINAL:
        for i in range(grouping.n_values):
            group = grouping.level_groups[i]
            if not (unlisted_pool and group == grouping.pool):
                add_entry(rule, entries, Entry(grouping.keys[i], 0, 0), targets[branches[group]])
        return self_sufficient
    add_entry(rule, entries, Entry(INT64_MIN, -INFINITY, 0), targets[0] if grouping.n_values else largest)
    for i in range(1, grouping.n_values):
        if targets[branches[i]] != targets[branches[i - 1]]:
            if grouping.cut_grid.n_cuts:
                entry = grid_cut_above(bins.column, &grouping.cut_grid, grouping.keys_before[i])
            elif is_restricted(bins.column):
                entry = allowed_between(bins.column, grouping.keys_before[i], grouping.keys[i])
            elif limits.short_cuts:
                entry = short_cut(bins.column, grouping.keys_before[i], grouping.keys[i])
            else:
                entry = midway(bins.column, grouping.keys_before[i], grouping.keys[i])
            add_entry(rule, entries, entry, targets[branches[i]])
    return self_sufficient
