"""The best two-way split of one input in one node.

The rows arrive summed into groups: one for each level, or for each run of values between two candidate cuts. A group
is an array of `criterion.width` doubles (rows, weight, then a sum for each channel), so a branch is the sum of its
groups, and `combine(out, a, sign, b, width)` sets out = a + sign * b. A partition gives each group a branch number.

There are two ways in:

    best_cut     ordered groups: every cut is tried, with missing values and special codes on either side
    best_subset  levels, by the first of these that applies:
        scan_order         one channel (two classes, or a number): the best subset is a cut in the order of the means
        enumerate_subsets  few levels: every subset is tried
        search_orderings   many levels: cut a few promising orders, then move single levels while that gains

A split is admissible if its branches keep the leaf size, the least weight and any monotonic constraint.
"""

from libc.math cimport sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ._engine.core.criteria cimport (
    SUMS, admits_group, admits_split, beats, combine, reaches, score, split_gain, squared_deviation,
)
from ._engine.core.memory cimport Mark, take_zeros
from ._engine.core.sorting cimport sort_ranked
from ._engine.core.types cimport ENUMERATED, EXACT, HEURISTIC, MAX_BRANCHES, ROWS, TIE, WEIGHT, lowest_bit

cdef enum:
    MAX_ENUMERATED = 40       # levels, however high `exhaustive` is
    MAX_CLASS_ORDERINGS = 32  # classes by whose share the levels are ordered in turn
    POWER_ITERATIONS = 20
    MIN_PASSES = 2            # of `shuffle` over the levels
    MAX_PASSES = 50
    MAX_WORK = 20_000_000     # sums that one stage of a heuristic may touch, which keeps a huge node to about a second
    ROUNDING_MARGIN = 100     # a running sum may drift by this many times the rounding error of a fresh one
    PENALTY = 4               # for a branch that is not admissible, in node impurities: more than any split gains
    UNNUMBERED = 255

cdef double ROWS_IN_KEY = 1e-9, CHANNEL_OFFSET = 2.718281828  # see canonical_order


cdef void sum_branches(
    const Criterion* criterion, const Groups* groups, const uint8_t* branches, int n_branches, double* sums
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double* branch
    memset(sums, 0, n_branches * criterion.width * sizeof(double))
    for i in range(groups.n):
        branch = sums + branches[i] * criterion.width
        combine(branch, branch, 1, group_at(groups, i, criterion), criterion.width)


cdef double gain_of(
    const Criterion* criterion, const Groups* groups, const uint8_t* branches, int n_branches, double* work
) noexcept nogil:
    """The gain of a partition, or -1 if it is not admissible. `work` receives the branches' sums."""
    # Ranges take the first branches in order, so the last ordered group is in the last range.
    cdef int b, n_ranges = branches[groups.n_ordered - 1] + 1 if groups.n_ordered else 0
    cdef double gain = 0, mean, previous = 0
    cdef const double* branch
    sum_branches(criterion, groups, branches, n_branches, work)
    for b in range(n_branches):
        branch = work + b * criterion.width
        if not admits_group(criterion, branch):
            return -1
        if groups.direction and b < n_ranges:
            mean = groups.direction * branch[SUMS] / branch[WEIGHT]
            if b and mean < previous:
                return -1
            previous = mean
        gain += score(criterion, branch)
    return gain if gain > criterion.floor else 0


cdef double* sum_subsets(const Criterion* criterion, const Groups* groups, Scratch scratch) except NULL nogil:
    """The sums of every subset of the free groups, indexed by bit mask.

    Each group doubles the table: [0] becomes [0, a], then [0, a, b, a + b], so that entry 0b10 holds b alone.
    """
    cdef Py_ssize_t i, mask, width = criterion.width, n_free = groups.n - groups.n_ordered
    cdef double* sums = <double*>take_zeros(scratch, (width * sizeof(double)) << n_free)
    for i in range(n_free):
        for mask in range(1 << i):
            combine(
                sums + (mask + (1 << i)) * width, sums + mask * width, 1,
                group_at(groups, groups.n_ordered + i, criterion), width,
            )
    return sums


cdef int best_cut(const Criterion* criterion, const Groups* groups, Partition* best, Scratch scratch) except -1 nogil:
    """Try every cut with every placement of the free groups, and the free groups against all the others.

    The left branch takes the first `cut` ordered groups, and the free groups whose bit is set in `mask`. With ordered
    groups A B C and free groups m s, cut 2 and mask 0b01 give A B m | C s, and cut 3 and mask 0 give A B C | m s.
    """
    cdef Mark mark = scratch.mark
    cdef Py_ssize_t i, cut, mask, flip, best_position = 0, best_mask = 0, width = criterion.width
    cdef Py_ssize_t n_ordered = groups.n_ordered, all_free = (1 << (groups.n - n_ordered)) - 1
    cdef const double* free_sums = sum_subsets(criterion, groups, scratch)
    cdef double* below = <double*>take_zeros(scratch, 3 * width * sizeof(double))  # the ordered groups left of the cut
    cdef double* left = below + width
    cdef double gain, best_gain = criterion.floor
    cdef double half = (criterion.total[WEIGHT] - free_sums[all_free * width + WEIGHT]) / 2
    for cut in range(1 if n_ordered else 0, n_ordered + 1):
        if cut:
            combine(below, below, 1, group_at(groups, cut - 1, criterion), width)
        # The first of tied placements wins, so start with all free groups in the heavier branch. As i ^ all_free is
        # all_free - i, the masks run 3, 2, 1, 0 if that is the left one, and 0, 1, 2, 3 if not.
        flip = all_free if below[WEIGHT] >= half else 0
        for i in range(all_free + 1):
            mask = i ^ flip
            combine(left, below, 1, free_sums + mask * width, width)
            if admits_split(criterion, left, groups.direction if cut < n_ordered else 0):
                gain = split_gain(criterion, left, left + width)
                if beats(gain, best_gain):
                    best.gain = best_gain = gain
                    best_position, best_mask = cut, mask
    best.method = EXACT
    for i in range(n_ordered):
        best.branches[i] = i >= best_position
    for i in range(groups.n - n_ordered):
        best.branches[n_ordered + i] = 0 if best_mask & (1 << i) else 1
    scratch.mark = mark
    return 0


cdef bint comes_first(const uint8_t* branches, const uint8_t* other, Py_ssize_t n) noexcept nogil:
    """Whether the levels of the first branch, as a sorted list, precede those in the other partition.

    Branches 0 0 1 list levels [0, 1], which come before [0, 2] of 0 1 0 and after [0] of 0 1 1.
    """
    cdef Py_ssize_t i = 0, j = 0
    while True:
        while i < n and branches[i]:
            i += 1
        while j < n and other[j]:
            j += 1
        if i == n or j == n or i != j:
            return j < n and (i == n or i < j)
        i, j = i + 1, j + 1


cdef void keep_if_better(Partition* best, uint8_t* branches, Py_ssize_t n, double gain) noexcept nogil:
    """Keep a partition of levels if it is better, or as good and first.

    Its branches are renumbered in order of appearance, 2 0 2 1 to 0 1 0 2, so that equal partitions look alike.
    """
    cdef uint8_t numbers[MAX_BRANCHES]
    cdef Py_ssize_t i
    cdef int used = 0
    if gain <= 0 or beats(best.gain, gain):
        return
    memset(numbers, UNNUMBERED, MAX_BRANCHES)
    for i in range(n):
        if numbers[branches[i]] == UNNUMBERED:
            numbers[branches[i]] = used
            used += 1
        branches[i] = numbers[branches[i]]
    if beats(gain, best.gain) or comes_first(branches, best.branches, n):
        best.gain = gain
        memcpy(best.branches, branches, n)


cdef int enumerate_subsets(
    const Criterion* criterion, const Groups* groups, Partition* best, Scratch scratch
) except -1 nogil:
    """Visit every partition in Gray-code order, so that each step moves one level. The first level stays put.

    Step s moves the level after s's lowest set bit. With levels A B C D:

        step          001  010  011  100  101  110  111
        moves         B    C    B    D    B    C    B
        right branch  B    BC   C    CD   BCD  BD   D
    """
    cdef Py_ssize_t level, width = criterion.width, n = groups.n
    cdef uint8_t* branches = <uint8_t*>take_zeros(scratch, n)
    cdef double* right = <double*>take_zeros(scratch, 3 * width * sizeof(double))
    cdef double* work = right + width
    cdef double gain, threshold = criterion.floor
    cdef uint64_t step
    best.method = ENUMERATED
    for step in range(1, <uint64_t>1 << (n - 1)):
        level = 1 + lowest_bit(step)
        branches[level] = 1 - branches[level]
        combine(right, right, 1 if branches[level] else -1, group_at(groups, level, criterion), width)
        gain = split_gain(criterion, right, work)
        if gain > threshold and admits_split(criterion, right, 0):
            # `right` drifts as levels come and go, so a contender is summed afresh.
            keep_if_better(best, branches, n, gain_of(criterion, groups, branches, 2, work))
            threshold = max(threshold, best.gain * (1 - ROUNDING_MARGIN * TIE))
    return 0


cdef double scan_order(
    const Criterion* criterion, const Groups* groups, const Ranked* order, Partition* best, Scratch scratch
) except -1 nogil:
    """Keep the best admissible cut of the levels in this order. Return the best gain of any cut, admissible or not."""
    cdef Py_ssize_t i, cut, n = groups.n, width = criterion.width
    cdef double* left = <double*>take_zeros(scratch, 2 * width * sizeof(double))
    cdef double* gains = <double*>scratch.take(n * sizeof(double))
    cdef uint8_t* branches = <uint8_t*>scratch.take(n)
    cdef double highest = 0, highest_admissible = 0
    for cut in range(1, n):
        combine(left, left, 1, group_at(groups, order[cut - 1].index, criterion), width)
        gains[cut] = split_gain(criterion, left, left + width)
        highest = max(highest, gains[cut])
        if gains[cut] <= criterion.floor or not admits_split(criterion, left, 0):
            gains[cut] = 0
        highest_admissible = max(highest_admissible, gains[cut])
    for cut in range(1, n):
        if gains[cut] > 0 and not beats(highest_admissible, gains[cut]):
            # Back from places in the order to levels: order C A B and cut 1 give A, B, C the branches 1, 1, 0.
            for i in range(n):
                branches[order[i].index] = i >= cut
            keep_if_better(best, branches, n, gains[cut])
            if best.method == HEURISTIC:
                break  # settling this tie by label would let labels steer the search
    return highest


cdef Ranked* canonical_order(const Criterion* criterion, const Groups* groups, Scratch scratch) except NULL nogil:
    """The levels in an order that their counts alone decide, so that no heuristic depends on names or codes.

    The key is a fingerprint: the weight, nudged by the rows, plus each channel's sum times a factor of its own. The
    factors 1 / sqrt(k + CHANNEL_OFFSET) stand in no simple ratio, so counts (3, 1) and (1, 3) get different keys.
    """
    cdef Ranked* order = <Ranked*>scratch.take(2 * groups.n * sizeof(Ranked))
    cdef const double* group
    cdef Py_ssize_t i, k
    for i in range(groups.n):
        group = group_at(groups, i, criterion)
        order[i] = Ranked(group[WEIGHT] * (1 + ROWS_IN_KEY * group[ROWS]), i)
        for k in range(criterion.n_channels):
            order[i].key += group[SUMS + k] / sqrt(k + CHANNEL_OFFSET)
    sort_ranked(order, order + groups.n, groups.n)
    return order


cdef inline double project(const Criterion* criterion, const double* group, const double* axis) noexcept nogil:
    """How far along an axis a group's channel means lie from the node's."""
    cdef double position = 0
    cdef int k
    for k in range(criterion.n_channels):
        position += axis[k] * (group[SUMS + k] / group[WEIGHT] - criterion.share[k])
    return position


cdef void find_principal_axis(
    const Criterion* criterion, const Groups* groups, const Ranked* canonical, double* axis, double* work
) noexcept nogil:
    """The first principal component of the levels' class shares, by power iteration from the most telling level.

    With d a level's shares less the node's and w its weight, each round takes the axis to the sum of w * (d . axis) * d
    over the levels. That multiplies it by their covariance matrix, which is never formed.
    """
    cdef const double* group
    cdef const double* start = groups.sums
    cdef double position, length, most = -1
    cdef Py_ssize_t i, k
    for i in range(groups.n):
        group = group_at(groups, canonical[i].index, criterion)
        position = squared_deviation(criterion, group) / group[WEIGHT]
        if position > most:
            start, most = group, position
    for k in range(criterion.n_channels):
        work[k] = start[SUMS + k] - start[WEIGHT] * criterion.share[k]
    for _ in range(POWER_ITERATIONS):
        length = 0
        for k in range(criterion.n_channels):
            length += work[k] * work[k]
        for k in range(criterion.n_channels):
            axis[k] = criterion.quadratic_scale[k] * work[k] / (sqrt(length) or 1)
            work[k] = 0
        for i in range(groups.n):
            group = group_at(groups, canonical[i].index, criterion)
            position = project(criterion, group, axis)
            for k in range(criterion.n_channels):
                work[k] += position * (group[SUMS + k] - group[WEIGHT] * criterion.share[k])


cdef inline Py_ssize_t affordable_passes(const Criterion* criterion, Py_ssize_t n, int n_branches) noexcept nogil:
    return MAX_WORK // (n * n_branches * criterion.width)


cdef int count_orderings(const Criterion* criterion, Py_ssize_t n, int max_branches) noexcept nogil:
    cdef Py_ssize_t affordable = affordable_passes(criterion, n, max_branches) // max_branches
    return 1 if criterion.n_channels == 1 else 1 + min(criterion.n_channels, MAX_CLASS_ORDERINGS, affordable)


cdef Ranked* ordering(
    const Criterion* criterion, const Groups* groups, const Ranked* canonical, int which, Scratch scratch
) except NULL nogil:
    """The levels by their mean or principal component (ordering 0), or by the share of one of the heaviest classes."""
    cdef Py_ssize_t i, index, n = groups.n, n_channels = criterion.n_channels
    cdef Ranked* order = <Ranked*>scratch.take(2 * max(n, n_channels) * sizeof(Ranked))
    cdef double* axis = <double*>take_zeros(scratch, 2 * n_channels * sizeof(double))
    if which == 0 and n_channels > 1:
        find_principal_axis(criterion, groups, canonical, axis, axis + n_channels)
    else:
        # `order` first ranks the classes, heaviest first. With shares 0.2, 0.5, 0.3, ordering 1 has the axis (0, 1, 0)
        # and ordering 2 has (0, 0, 1). A lone channel is its own axis.
        for i in range(n_channels):
            order[i] = Ranked(-criterion.share[i], i)
        sort_ranked(order, order + n_channels, n_channels)
        axis[order[max(which - 1, 0)].index] = 1
    for i in range(n):
        index = i if canonical == NULL else canonical[i].index
        order[i] = Ranked(project(criterion, group_at(groups, index, criterion), axis), index)
    sort_ranked(order, order + n, n)
    return order


cdef inline double penalised_score(const Criterion* criterion, const double* branch) noexcept nogil:
    return score(criterion, branch) if admits_group(criterion, branch) else -PENALTY * criterion.impurity


cdef int shuffle(
    const Criterion* criterion, const Groups* groups, const Ranked* canonical, uint8_t* branches, int n_branches,
    Partition* best, Scratch scratch,
) except -1 nogil:
    """Move single levels between branches while the gain improves, then keep the result if it is the best so far."""
    cdef Py_ssize_t i, level, width = criterion.width
    cdef double* sums = <double*>scratch.take((n_branches + 1) * width * sizeof(double))
    cdef double* trial = sums + n_branches * width
    cdef double scores[MAX_BRANCHES]
    cdef const double* group
    cdef double loss, change, best_change
    cdef int b, source, target
    cdef bint moved
    memset(sums, 0, n_branches * width * sizeof(double))
    for i in range(groups.n):
        level = canonical[i].index
        b = branches[level]
        combine(sums + b * width, sums + b * width, 1, group_at(groups, level, criterion), width)
    for b in range(n_branches):
        scores[b] = penalised_score(criterion, sums + b * width)
    for _ in range(min(MIN_PASSES + affordable_passes(criterion, groups.n, n_branches), MAX_PASSES)):
        moved = False
        for i in range(groups.n):
            level = canonical[i].index
            group, source = group_at(groups, level, criterion), branches[level]
            combine(trial, sums + source * width, -1, group, width)
            loss = scores[source] - penalised_score(criterion, trial)
            target, best_change = source, ROUNDING_MARGIN * criterion.floor
            for b in range(n_branches):
                if b != source:
                    combine(trial, sums + b * width, 1, group, width)
                    change = penalised_score(criterion, trial) - scores[b] - loss
                    if change > best_change:
                        target, best_change = b, change
            if target != source:
                combine(sums + source * width, sums + source * width, -1, group, width)
                combine(sums + target * width, sums + target * width, 1, group, width)
                scores[source] = penalised_score(criterion, sums + source * width)
                scores[target] = penalised_score(criterion, sums + target * width)
                branches[level], moved = target, True
        if not moved:
            break
    keep_if_better(best, branches, groups.n, gain_of(criterion, groups, branches, n_branches, sums))
    return 0


cdef int search_orderings(
    const Criterion* criterion, const Groups* groups, Partition* best, Scratch scratch
) except -1 nogil:
    """The heuristic: the best cut of each ordering is a start for `shuffle`."""
    cdef const Ranked* canonical = canonical_order(criterion, groups, scratch)
    cdef Partition start = Partition(0, HEURISTIC, <uint8_t*>scratch.take(groups.n))
    cdef Mark mark = scratch.mark
    cdef int which, n_orderings = count_orderings(criterion, groups.n, 2)
    best.gain, best.method = 0, HEURISTIC
    for which in range(n_orderings + 1):
        start.gain = 0
        if which < n_orderings:
            scan_order(criterion, groups, ordering(criterion, groups, canonical, which, scratch), &start, scratch)
        elif best.gain == 0:
            scan_order(criterion, groups, canonical, &start, scratch)  # by size, if the leaf size allowed no other
        if start.gain > 0:
            shuffle(criterion, groups, canonical, start.branches, 2, best, scratch)
        scratch.mark = mark
    return 0


cdef int best_subset(
    const Criterion* criterion, const Groups* groups, double exhaustive, double needed, Partition* best, Scratch scratch
) except -1 nogil:
    """The best two sets of levels. The search may give up once it is sure to gain less than `needed`."""
    cdef Mark mark = scratch.mark
    cdef double highest
    cdef bint settled = groups.n < 2
    best.method = EXACT
    if criterion.n_channels == 1 and not settled:
        # With one channel the best subset is a cut in the order of the means, unless a limit rules that cut out.
        highest = scan_order(criterion, groups, ordering(criterion, groups, NULL, 0, scratch), best, scratch)
        settled = not beats(highest, max(best.gain, criterion.floor)) or not reaches(highest, needed)
    if not settled:
        # n levels can be split in 2**(n - 1) - 1 ways.
        if groups.n <= MAX_ENUMERATED and (<uint64_t>1 << (groups.n - 1)) - 1 <= exhaustive:
            enumerate_subsets(criterion, groups, best, scratch)
        else:
            search_orderings(criterion, groups, best, scratch)
    scratch.mark = mark
    return 0
