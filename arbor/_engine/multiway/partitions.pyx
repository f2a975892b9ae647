"""The best partition of groups for each number of branches: enumerated within the cap, else merged and shuffled."""

from libc.math cimport INFINITY, cbrt, sqrt
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from ..._split cimport (
    best_cut, best_subset, canonical_order, count_orderings, gain_of, group_at, keep_if_better, ordering, shuffle,
)
from ..core.criteria cimport combine, score
from ..core.memory cimport Mark, take_zeros
from ..core.significance cimport Choices, count_partitions
from ..core.sorting cimport Ranked
from ..core.types cimport ENUMERATED, EXACT, HEURISTIC, ROWS
from .ranges cimport best_ranges, consolidate

cdef enum:
    N_POLISHES = 4        # rounds in which the cuts found on consolidated groups are moved
    MAX_PIECES = 100_000

cdef double CLOSE = 0.9  # a gain below this share of the needed one is past saving
cdef double MOST_MERGING = 6e8  # n runs take about n**3 / 6 trial merges, each as wide as a group


cdef struct Enumeration:
    const Criterion* criterion
    const Groups* groups
    int max_branches
    Partition partition
    double* work
    Visit visit
    void* context


cdef struct Keeper:
    Partition* by_size
    Py_ssize_t n_groups


cdef int assign_from(Enumeration* state, Py_ssize_t first, int n_used) except -1 nogil:
    """Put each group from `first` on in every branch that it may join or open."""
    cdef const Groups* groups = state.groups
    cdef uint8_t* branches = state.partition.branches
    cdef Py_ssize_t i
    cdef int b
    for i in range(first, groups.n):
        if n_used < state.max_branches:
            branches[i] = n_used
            assign_from(state, i + 1, n_used + 1)
        if i >= groups.n_ordered:  # an ordered group can only join its predecessor
            for b in range(n_used - 1):
                branches[i] = b
                assign_from(state, i + 1, n_used)
        branches[i] = n_used - 1
    if n_used > 1:
        state.partition.gain = gain_of(state.criterion, groups, branches, n_used, state.work)
        if state.partition.gain >= 0:
            state.visit(state.context, &state.partition, n_used)
    return 0


cdef int visit_partitions(
    const Criterion* criterion, const Groups* groups, int max_branches, Visit visit, void* context, Scratch scratch
) except -1 nogil:
    """Call `visit` once for every admissible partition."""
    cdef Enumeration state = Enumeration(
        criterion, groups, max_branches, Partition(0, ENUMERATED, <uint8_t*>take_zeros(scratch, groups.n)),
        <double*>scratch.take(max_branches * criterion.width * sizeof(double)), visit, context,
    )
    return assign_from(&state, 1, 1)


cdef int keep_multiway(void* context, Partition* partition, int n_branches) except -1 nogil:
    cdef Keeper* keeper = <Keeper*>context
    if n_branches > 2:
        keep_if_better(keeper.by_size + n_branches, partition.branches, keeper.n_groups, partition.gain)
    return 0


cdef int enumerate_partitions(
    const Criterion* criterion, const Groups* groups, int max_branches, Partition* by_size, Scratch scratch
) except -1 nogil:
    cdef Keeper keeper = Keeper(by_size, groups.n)
    cdef int size
    for size in range(3, max_branches + 1):
        by_size[size].method = ENUMERATED
    return visit_partitions(criterion, groups, max_branches, keep_multiway, &keeper, scratch)


cdef Partition* new_partitions(const Groups* groups, int max_branches, Scratch scratch) except NULL nogil:
    """Empty partitions, indexed by their number of branches."""
    cdef Partition* by_size = <Partition*>take_zeros(scratch, (max_branches + 1) * sizeof(Partition))
    cdef int size
    for size in range(2, min(max_branches, max(groups.n, 2)) + 1):
        by_size[size] = Partition(0, HEURISTIC, <uint8_t*>scratch.take(groups.n))
    return by_size


cdef int merge_and_shuffle(
    const Criterion* criterion, const Groups* levels, const Groups* line, const Ranked* order, const Ranked* canonical,
    Effort effort, Partition* by_size, Scratch scratch,
) except -1 nogil:
    """Start with a branch per consolidated run of `line`, and keep merging the two that lose least."""
    cdef Py_ssize_t i, a, b, kept = 0, gone = 0, width = criterion.width
    cdef double affordable = cbrt(<Py_ssize_t>(MOST_MERGING / width) + 0.5)  # libms round the root of a cube either way
    cdef Py_ssize_t n = <Py_ssize_t>min(effort.search_bins, max(affordable, effort.max_branches))
    cdef const Py_ssize_t* starts = consolidate(criterion, line, &n, scratch)
    cdef Py_ssize_t n_runs = n
    cdef Py_ssize_t* branch_of_run = <Py_ssize_t*>scratch.take(n * sizeof(Py_ssize_t))
    cdef double* sums = <double*>take_zeros(scratch, (n + 1) * width * sizeof(double))
    cdef double* merged = sums + n * width
    cdef double* scores = <double*>scratch.take(n * sizeof(double))
    cdef uint8_t* branches = <uint8_t*>scratch.take(levels.n)
    cdef double loss, least
    for a in range(n):
        branch_of_run[a] = a
        for i in range(starts[a], starts[a + 1]):
            combine(sums + a * width, sums + a * width, 1, group_at(line, i, criterion), width)
    while n > 2:
        if n <= effort.max_branches:
            for a in range(n_runs):
                for i in range(starts[a], starts[a + 1]):
                    branches[order[i].index] = branch_of_run[a]
            shuffle(criterion, levels, canonical, branches, n, by_size + n, scratch)
        least = INFINITY
        for b in range(n):
            scores[b] = score(criterion, sums + b * width)
            for a in range(b):
                combine(merged, sums + a * width, 1, sums + b * width, width)
                loss = scores[a] + scores[b] - score(criterion, merged)
                if loss < least:
                    least, kept, gone = loss, a, b
        # The last branch fills the gap. Of 0 1 2 3, merging 1 into 0 leaves the runs in branches 0 0 2 1.
        n -= 1
        combine(sums + kept * width, sums + kept * width, 1, sums + gone * width, width)
        if gone != n:
            memcpy(sums + gone * width, sums + n * width, width * sizeof(double))
        for a in range(n_runs):
            b = branch_of_run[a]
            branch_of_run[a] = kept if b == gone else gone if b == n else b
    return 0


cdef int perturb(
    const Criterion* criterion, const Groups* levels, const Ranked* canonical, int size, Py_ssize_t n_tries,
    Partition* best, Scratch scratch,
) except -1 nogil:
    """Leave a local optimum: force one level into another branch, and shuffle all the others before it."""
    cdef Py_ssize_t step, first, n = levels.n
    cdef Ranked* twice = <Ranked*>scratch.take(2 * n * sizeof(Ranked))
    cdef uint8_t* start = <uint8_t*>scratch.take(n)
    cdef uint8_t* branches = <uint8_t*>scratch.take(n)
    cdef Mark mark = scratch.mark
    # In A B C A B C, the n levels after any one are all the others and then itself: after B come C A B.
    memcpy(twice, canonical, n * sizeof(Ranked))
    memcpy(twice + n, canonical, n * sizeof(Ranked))
    for first in range(min(n_tries // (size - 1), n)):
        memcpy(start, best.branches, n)  # every branch is tried from one start, so their numbering cannot matter
        for step in range(1, size):
            memcpy(branches, start, n)
            branches[twice[first].index] = (start[twice[first].index] + step) % size
            shuffle(criterion, levels, twice + first + 1, branches, size, best, scratch)
            scratch.mark = mark
    return 0


cdef int search_orderings(
    const Criterion* criterion, const Groups* levels, Effort effort, Py_ssize_t n_pieces, double needed,
    Partition* by_size, Scratch scratch,
) except -1 nogil:
    """Cut each ordering of the levels into ranges, and shuffle the results."""
    cdef const Ranked* canonical = canonical_order(criterion, levels, scratch)
    cdef Py_ssize_t i, n_tries, n = levels.n, width = criterion.width
    cdef Groups line = Groups(<double*>scratch.take(n * width * sizeof(double)), n, n, 0)
    cdef uint8_t* branches = <uint8_t*>scratch.take(n)
    cdef Mark mark = scratch.mark
    cdef const Ranked* order
    cdef Partition* ranges
    cdef int which, size
    for which in range(count_orderings(criterion, n, effort.max_branches)):
        order = ordering(criterion, levels, canonical, which, scratch)
        for i in range(n):
            memcpy(group_at(&line, i, criterion), group_at(levels, order[i].index, criterion), width * sizeof(double))
        ranges = new_partitions(&line, effort.max_branches, scratch)
        best_ranges(criterion, &line, effort.max_branches, n_pieces, N_POLISHES, ranges, scratch)
        for size in range(3, effort.max_branches + 1):
            if ranges[size].gain > 0:
                for i in range(n):
                    branches[order[i].index] = ranges[size].branches[i]
                shuffle(criterion, levels, canonical, branches, size, by_size + size, scratch)
        if which == 0 and (criterion.n_channels > 1 or ranges[effort.max_branches].gain == 0):
            merge_and_shuffle(criterion, levels, &line, order, canonical, effort, by_size, scratch)
        scratch.mark = mark
    for size in range(3, effort.max_branches + 1):
        if by_size[size].gain > CLOSE * needed:  # perturbing gets about the work that enumeration may take
            n_tries = <Py_ssize_t>(effort.exhaustive / (4.0 * n * size * (effort.max_branches - 2)))
            perturb(criterion, levels, canonical, size, n_tries, by_size + size, scratch)
    return 0


cdef Partition* best_partitions(
    const Criterion* criterion, const Groups* groups, Effort effort, double needed, Scratch scratch
) except NULL nogil:
    """The best partitions into 2 .. effort.max_branches branches. Those that gain less than `needed` may be missed."""
    cdef Partition* by_size = new_partitions(groups, effort.max_branches, scratch)
    cdef Mark mark = scratch.mark
    cdef bint nominal = groups.n_ordered == 0
    effort.max_branches = min(effort.max_branches, groups.n, <Py_ssize_t>(criterion.total[ROWS] / criterion.leaf_size))
    if nominal:
        best_subset(
            criterion, groups, effort.exhaustive, needed if effort.max_branches == 2 else 0, by_size + 2, scratch
        )
    else:
        best_cut(criterion, groups, by_size + 2, scratch)
    if effort.max_branches <= 2:
        return by_size

    # Dynamic programming over n groups scores about n * n / 2 ranges, which count against the cap as partitions do.
    cdef Py_ssize_t n_pieces = <Py_ssize_t>min(sqrt(2 * effort.exhaustive) + 1, <double>MAX_PIECES)
    cdef Choices choices = choices_among(groups)
    cdef bint within_cap = count_partitions(choices, effort.max_branches) <= effort.exhaustive
    cdef Partition binary = by_size[2]
    n_pieces = max(effort.search_bins, n_pieces if choices.n_groups <= n_pieces else 0)
    if not nominal:
        by_size[2] = Partition(0, EXACT, <uint8_t*>scratch.take(groups.n))
        best_ranges(criterion, groups, effort.max_branches, n_pieces, N_POLISHES, by_size, scratch)
        by_size[2] = binary
        if by_size[3].method == HEURISTIC and within_cap:
            enumerate_partitions(criterion, groups, effort.max_branches, by_size, scratch)
    elif within_cap:
        enumerate_partitions(criterion, groups, effort.max_branches, by_size, scratch)
    else:
        search_orderings(criterion, groups, effort, n_pieces, needed, by_size, scratch)
    scratch.mark = mark
    return by_size
