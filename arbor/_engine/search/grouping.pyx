"""From an input's listed values to the groups that are searched, and from a partition of those to a rule."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport INT64_MIN, uint8_t
from libc.string cimport memset

from ..._split cimport sum_branches
from ..core.allowed_cuts cimport allowed_between, is_restricted
from ..core.columns cimport MISSING, float_of_key, holds_floats
from ..core.criteria cimport SUMS, has_events_without, heaviest_class, unpack
from ..core.cuts cimport grid_cut, midway
from ..core.groups cimport Cell, group_at
from ..core.memory cimport extend, take_zeros
from ..core.records cimport class_between, nothing_between, rows_between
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


cdef inline const lane_t* edge_before(const Listing* listing, Py_ssize_t i) noexcept nogil:
    """The edge below value i, or above the last."""
    return edge_below(value_at(listing, i)) if i < listing.count else listing.edge


cdef int begin_grouping(
    Grouping* grouping, const Bins* bins, Py_ssize_t n_values, Py_ssize_t width, Scratch scratch
) except -1 nogil:
    memset(grouping, 0, sizeof(Grouping))
    grouping.groups.sums = <double*>scratch.take((n_values + 1 + bins.n_free) * width * sizeof(double))
    grouping.keys = <int64_t*>scratch.take(2 * (n_values + 1) * sizeof(int64_t))
    grouping.keys_before = grouping.keys + n_values + 1
    return 0


cdef inline int add_sparse_group(Groups* groups, double rows, double weight, Cell* stop) noexcept nogil:
    """Make a group of the cells since the last one, and return its number."""
    groups.sums[groups.n * SUMS + ROWS], groups.sums[groups.n * SUMS + WEIGHT] = rows, weight
    groups.n += 1
    groups.cells[groups.n] = stop
    return groups.n - 1


cdef void note_pool(Grouping* grouping, int pooled, bint any_missing) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(grouping.n_values):
        if grouping.level_groups[i] < 0:
            grouping.level_groups[i] = pooled
    grouping.pool, grouping.free_groups[MISSING] = pooled, pooled if any_missing else -1
    grouping.choices = Choices(grouping.groups.n, True, False)


cdef int group_levels(
    Grouping* grouping, const Bins* bins, const Listing* listing, double min_cat_size, Scratch scratch
) except -1 nogil:
    """A group per level, and a last one that pools missing values with the levels under MINCATSIZE."""
    cdef const Criterion* criterion = bins.criterion
    cdef Py_ssize_t i, lane, n = listing.count, n_lanes = criterion.layout.n_lanes
    cdef lane_t* pool = <lane_t*>take_zeros(scratch, 2 * n_lanes * sizeof(lane_t))
    cdef const lane_t* start
    cdef const lane_t* stop
    begin_grouping(grouping, bins, n, criterion.width, scratch)
    grouping.n_values = n
    grouping.level_groups = <int32_t*>scratch.take(n * sizeof(int32_t))
    if bins.policy == IN_SEARCH:
        for lane in range(n_lanes):
            pool[n_lanes + lane] = edge_of(bins, 0)[lane] - edge_of(bins, -1)[lane]
    cdef bint any_missing = not nothing_between(pool, pool + n_lanes, n_lanes)
    for i in range(n):
        start, stop = edge_before(listing, i), edge_before(listing, i + 1)
        grouping.keys[i], grouping.level_groups[i] = value_at(listing, i).key, -1
        if min_cat_size <= 1 or rows_between(start, stop, &criterion.layout) >= min_cat_size:
            grouping.level_groups[i] = add_group(&grouping.groups, bins, start, stop)
        else:
            for lane in range(n_lanes):
                pool[n_lanes + lane] += stop[lane] - start[lane]
    note_pool(grouping, add_group(&grouping.groups, bins, pool, pool + n_lanes), any_missing)
    return 0


cdef int group_pairs(
    Grouping* grouping, const Bins* bins, const Listing* pairs, double min_cat_size, Scratch scratch
) except -1 nogil:
    """As group_levels, but sparse."""
    cdef const Criterion* criterion = bins.criterion
    cdef Groups* groups = &grouping.groups
    cdef Py_ssize_t i, label, first, stop = 0
    cdef int64_t level
    cdef double rows, weight, own
    cdef double* pool = <double*>take_zeros(scratch, criterion.width * sizeof(double))
    cdef Cell* cell = <Cell*>scratch.take((pairs.count + criterion.n_channels) * sizeof(Cell))
    begin_grouping(grouping, bins, pairs.count, SUMS, scratch)
    grouping.level_groups = <int32_t*>scratch.take(pairs.count * sizeof(int32_t))
    groups.cells = <Cell**>scratch.take((pairs.count + 2) * sizeof(Cell*))
    groups.cells[0] = cell
    if bins.policy == IN_SEARCH:
        unpack(criterion, edge_of(bins, -1), edge_of(bins, 0), pool)
    cdef bint is_rare, any_missing = pool[ROWS] > 0 or pool[WEIGHT] > 0
    while stop < pairs.count:
        first, level, weight = stop, value_at(pairs, stop).key >> LABEL_BITS, 0
        while stop < pairs.count and value_at(pairs, stop).key >> LABEL_BITS == level:
            stop += 1
        rows = rows_between(edge_before(pairs, first), edge_before(pairs, stop), pairs.layout)
        is_rare = 1 < min_cat_size > rows
        for i in range(first, stop):
            label = value_at(pairs, i).key - key_of_pair(level, 0)
            own = <int64_t>class_between(edge_before(pairs, i), edge_before(pairs, i + 1), 0, pairs.layout.form)
            own *= criterion.class_weights[label]
            weight += own
            if is_rare:
                pool[SUMS + label] += own
            elif own > 0:
                cell[0] = Cell(SUMS + label, own)
                cell += 1
        if is_rare:
            pool[ROWS], pool[WEIGHT] = pool[ROWS] + rows, pool[WEIGHT] + weight
        grouping.keys[grouping.n_values] = level
        grouping.level_groups[grouping.n_values] = -1 if is_rare else add_sparse_group(groups, rows, weight, cell)
        grouping.n_values += 1
    for i in range(SUMS, criterion.width):
        if pool[i] > 0:
            cell[0] = Cell(i, pool[i])
            cell += 1
    cdef int pooled = add_sparse_group(groups, pool[ROWS], pool[WEIGHT], cell) if pool[ROWS] or pool[WEIGHT] else -1
    note_pool(grouping, pooled, any_missing)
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
    begin_grouping(grouping, bins, listing.count, bins.criterion.width, scratch)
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
