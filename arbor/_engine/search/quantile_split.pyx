"""The two-way partition of an input's groups that saves the most pinball loss."""

from libc.math cimport fabs, ldexp
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from ..._split cimport group_at
from ..core.criteria cimport SUMS, admits_split, beats, combine, reaches
from ..core.memory cimport Mark, take_zeros
from ..core.sorting cimport Ranked, sort_ranked
from ..core.types cimport ENUMERATED, EXACT, HEURISTIC, WEIGHT
from .quantile_sweep cimport Sweep, add_rank, begin_sweep, best_saving
from .quantiles cimport Mass, saving

cdef double ROUNDING = 1e-12  # of a gain, as a share of its largest term


cdef struct Problem:
    const Criterion* criterion  # says which branches are large enough
    const Groups* groups
    const Targets* targets
    uint32_t* ranks     # of each group's rows, rising, group after group
    Py_ssize_t* starts  # of the groups there
    Mass* running       # for free groups: `below` at each of a group's rows and after the last
    double unsplit      # what the searched rows save as one branch: 0 unless missing values are left out
    double reach        # of that saving, as in Sweep
    Partition* best


cdef int list_members(Problem* problem, const int32_t* group_of_rank, Scratch scratch) except -1 nogil:
    """A counting sort. Rows of group -1 take no part."""
    cdef Py_ssize_t rank, g, n = problem.targets.n
    cdef Py_ssize_t* ends = <Py_ssize_t*>take_zeros(scratch, (problem.groups.n + 2) * sizeof(Py_ssize_t))
    problem.ranks, problem.starts = <uint32_t*>scratch.take(n * sizeof(uint32_t)), ends
    for rank in range(n):
        ends[group_of_rank[rank] + 2] += group_of_rank[rank] >= 0
    for g in range(problem.groups.n):
        ends[g + 2] += ends[g + 1]
    for rank in range(n):
        if group_of_rank[rank] >= 0:
            problem.ranks[ends[group_of_rank[rank] + 1]] = rank
            ends[group_of_rank[rank] + 1] += 1
    return 0


cdef inline void add_group(Sweep* sweep, const Problem* problem, Py_ssize_t g) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(problem.starts[g], problem.starts[g + 1]):
        add_rank(sweep, problem.targets, problem.ranks[i])


cdef inline bint improves(const Problem* problem, double gain, double best, double reach) noexcept nogil:
    return beats(gain, best) and gain > ROUNDING * max(reach, problem.reach)


cdef int scan(
    Problem* problem, const Ranked* order, Py_ssize_t first, Py_ssize_t last, Scratch scratch
) except -1 nogil:
    """Try sending the leading `first` to `last` groups of an order left."""
    cdef Mark mark = scratch.mark
    cdef const Criterion* criterion = problem.criterion
    cdef Py_ssize_t k, cut = 0, n = problem.groups.n
    cdef double* left = <double*>take_zeros(scratch, criterion.width * sizeof(double))
    cdef double* gains = <double*>scratch.take(n * sizeof(double))
    cdef uint8_t* admitted = <uint8_t*>take_zeros(scratch, n)
    cdef Py_ssize_t* left_ranks = <Py_ssize_t*>scratch.take(n * sizeof(Py_ssize_t))  # of the left branch's quantile
    cdef Py_ssize_t all_ordered = first - 1 + problem.groups.n_ordered  # this cut only sets free groups apart
    cdef Mark empty = scratch.mark
    cdef Sweep sweep
    begin_sweep(&sweep, problem.targets, scratch)
    for k in range(1, last + 1):
        add_group(&sweep, problem, order[k - 1].index)
        combine(left, left, 1, group_at(problem.groups, order[k - 1].index, criterion), criterion.width)
        admitted[k] = k >= first and admits_split(criterion, left, 0)
        if admitted[k]:
            gains[k] = best_saving(&sweep, problem.targets) - problem.unsplit
            left_ranks[k] = sweep.finger
    cdef double reach = sweep.reach
    scratch.mark = empty
    begin_sweep(&sweep, problem.targets, scratch)
    for k in range(n - 1, first - 1, -1):
        add_group(&sweep, problem, order[k].index)
        if admitted[k]:
            gains[k] += best_saving(&sweep, problem.targets)
            # If a split gains, its branches share no best prediction, so any of those shows their order.
            admitted[k] = k >= all_ordered or problem.groups.direction * (sweep.finger - left_ranks[k]) >= 0
    for k in range(first, last + 1):
        if admitted[k] and improves(problem, gains[k], problem.best.gain, max(reach, sweep.reach)):
            problem.best.gain, cut = gains[k], k
    for k in range(n if cut else 0):
        problem.best.branches[order[k].index] = k >= cut
    scratch.mark = mark
    return 0


cdef int cut_ranges(Problem* problem, Scratch scratch) except -1 nogil:
    """Scan the ordered groups once for each placement of the free ones."""
    cdef Py_ssize_t g, n_left, n_right, n = problem.groups.n, n_ordered = problem.groups.n_ordered
    cdef Ranked* order = <Ranked*>scratch.take(n * sizeof(Ranked))
    cdef int placement
    for placement in range(1 << (n - n_ordered)):
        n_left = n_right = 0
        for g in range(n_ordered, n):
            if placement >> (g - n_ordered) & 1:
                order[n_left].index = g
                n_left += 1
            else:
                n_right += 1
                order[n - n_right].index = g
        for g in range(n_ordered):
            order[n_left + g].index = g
        scan(problem, order, n_left + 1, min(n_left + n_ordered, n - 1), scratch)
    return 0


cdef inline Mass* running_of(const Problem* problem, Py_ssize_t g) noexcept nogil:
    return problem.running + problem.starts[g] + g


cdef inline Py_ssize_t count_below(const Problem* problem, Py_ssize_t g, Py_ssize_t rank) noexcept nogil:
    cdef const uint32_t* ranks = problem.ranks + problem.starts[g]
    cdef Py_ssize_t half, low = 0, size = problem.starts[g + 1] - problem.starts[g]
    while size > 1:
        half = size // 2
        low, size = low + half * (ranks[low + half - 1] < rank), size - half
    return low + (ranks[low] < rank)  # no group is empty


cdef int accumulate_groups(Problem* problem, Scratch scratch) except -1 nogil:
    cdef const Targets* targets = problem.targets
    cdef const uint32_t* ranks
    cdef Mass* running
    cdef Py_ssize_t g, i, size, origin
    problem.running = <Mass*>take_zeros(scratch, (targets.n + problem.groups.n) * sizeof(Mass))
    for g in range(problem.groups.n):
        ranks, running = problem.ranks + problem.starts[g], running_of(problem, g)
        size, origin = problem.starts[g + 1] - problem.starts[g], count_below(problem, g, targets.origin)
        for i in range(size):
            running[i + 1].weight = running[i].weight + targets.weights[ranks[i]]
        for i in range(origin, size):
            running[i + 1].moment = running[i].moment + targets.weights[ranks[i]] * targets.residuals[ranks[i]]
        for i in range(origin - 1, -1, -1):
            running[i].moment = running[i + 1].moment - targets.weights[ranks[i]] * targets.residuals[ranks[i]]
    return 0


# Some free groups as one branch.
cdef struct Branch:
    Py_ssize_t* groups
    Py_ssize_t n
    double weight
    Py_ssize_t rank  # of its quantile
    double saving


cdef inline Mass mass_below(const Problem* problem, const Branch* branch, Py_ssize_t rank) noexcept nogil:
    cdef Mass own, below = Mass(0, 0)
    cdef Py_ssize_t i
    for i in range(branch.n):
        own = running_of(problem, branch.groups[i])[count_below(problem, branch.groups[i], rank)]
        below = Mass(below.weight + own.weight, below.moment + own.moment)
    return below


cdef Branch joined(
    const Problem* problem, Branch branch, Py_ssize_t g, Py_ssize_t low, Py_ssize_t high
) noexcept nogil:
    """The branch with one more group, given the ranks between which its quantile then lies."""
    cdef Py_ssize_t middle
    branch.groups[branch.n] = g
    branch.n += 1
    branch.weight += running_of(problem, g)[problem.starts[g + 1] - problem.starts[g]].weight
    while low < high:
        middle = (low + high) // 2
        if mass_below(problem, &branch, middle + 1).weight < problem.targets.level * branch.weight:
            low = middle + 1
        else:
            high = middle
    branch.rank, branch.saving = low, saving(problem.targets, low, branch.weight, mass_below(problem, &branch, low))
    return branch


cdef struct Enumeration:
    const Branch* alone  # each group as a branch
    const Ranked* order  # in which groups are placed
    double* to_come      # what the groups from each place on save alone; together they save no more
    double* left         # room for a group
    double needed


cdef inline Branch grown_by(const Problem* problem, Branch branch, const Branch* group) noexcept nogil:
    cdef Py_ssize_t rank = branch.rank if branch.n else group.rank
    return joined(problem, branch, group.groups[0], min(rank, group.rank), max(rank, group.rank))


cdef void place_rest(Problem* problem, const Enumeration* plan, Branch left, Branch right) noexcept nogil:
    """Try every placement of the remaining groups, except where a bound shows that none can win."""
    cdef const Criterion* criterion = problem.criterion
    cdef const double* residuals = problem.targets.residuals
    cdef Py_ssize_t i, place = left.n + right.n
    cdef double gain = left.saving + right.saving + plan.to_come[place] - problem.unsplit
    if not (reaches(gain, plan.needed) and beats(gain, problem.best.gain)):
        return
    if place < problem.groups.n:
        place_rest(problem, plan, grown_by(problem, left, plan.alone + plan.order[place].index), right)
        if place:  # the mirror images are the same splits
            place_rest(problem, plan, left, grown_by(problem, right, plan.alone + plan.order[place].index))
        return
    memset(plan.left, 0, criterion.width * sizeof(double))
    for i in range(left.n):
        combine(plan.left, plan.left, 1, group_at(problem.groups, left.groups[i], criterion), criterion.width)
    cdef double reach = max(fabs(residuals[left.rank]) * left.weight, fabs(residuals[right.rank]) * right.weight)
    if right.n and admits_split(criterion, plan.left, 0) and improves(problem, gain, problem.best.gain, reach):
        problem.best.gain = gain
        memset(problem.best.branches, 1, problem.groups.n)
        for i in range(left.n):
            problem.best.branches[left.groups[i]] = 0


cdef int group_freely(Problem* problem, double exhaustive, double needed, Scratch scratch) except -1 nogil:
    """No order of the levels need hold the best split. So two likely ones are scanned, and few levels enumerated."""
    cdef Py_ssize_t g, n = problem.groups.n
    cdef Py_ssize_t* members = <Py_ssize_t*>scratch.take(3 * n * sizeof(Py_ssize_t))
    cdef Branch* alone = <Branch*>scratch.take(n * sizeof(Branch))
    cdef Ranked* order = <Ranked*>scratch.take(2 * n * sizeof(Ranked))
    cdef double* to_come = <double*>take_zeros(scratch, (n + 1) * sizeof(double))
    cdef const double* sums
    accumulate_groups(problem, scratch)
    for g in range(n):
        alone[g] = joined(problem, Branch(members + g, 0, 0, 0, 0), g, 0, problem.targets.n - 1)
        sums = group_at(problem.groups, g, problem.criterion)
        order[g] = Ranked(sums[SUMS] / sums[WEIGHT], g)
    sort_ranked(order, order + n, n)
    scan(problem, order, 1, n - 1, scratch)
    if n == 2:
        return 0
    for g in range(n):  # the sort is stable, so levels with equal quantiles stay in the order of their means
        order[g].key = problem.targets.residuals[alone[order[g].index].rank]
    sort_ranked(order, order + n, n)
    scan(problem, order, 1, n - 1, scratch)
    problem.best.method = HEURISTIC
    if ldexp(1, n - 1) - 1 > exhaustive:
        return 0
    problem.best.method = ENUMERATED
    for g in range(n):
        order[g] = Ranked(-alone[g].saving, g)
    sort_ranked(order, order + n, n)
    for g in range(n - 1, -1, -1):
        to_come[g] = to_come[g + 1] + alone[order[g].index].saving
    cdef double* left = <double*>scratch.take(problem.criterion.width * sizeof(double))
    cdef Enumeration plan = Enumeration(alone, order, to_come, left, needed)
    place_rest(problem, &plan, Branch(members + n, 0, 0, 0, 0), Branch(members + 2 * n, 0, 0, 0, 0))
    return 0


cdef int best_quantile_split(
    Partition* best, const Criterion* criterion, const Groups* groups, const Targets* targets,
    const int32_t* group_of_rank, double exhaustive, double needed, Scratch scratch,
) except -1 nogil:
    """The gain is in the units of the targets' weights. One below `needed` need not be the best."""
    cdef Criterion sizes_only = criterion[0]
    sizes_only.bounded = False  # it would test means; quantiles are clipped to their bounds afterwards
    cdef Problem problem = Problem(&sizes_only, groups, targets, NULL, NULL, NULL, 0, 0, best)
    cdef Py_ssize_t g
    cdef Sweep sweep
    best[0] = Partition(0, EXACT, <uint8_t*>take_zeros(scratch, groups.n))
    list_members(&problem, group_of_rank, scratch)
    if problem.starts[groups.n] < targets.n:
        begin_sweep(&sweep, targets, scratch)
        for g in range(groups.n):
            add_group(&sweep, &problem, g)
        problem.unsplit = best_saving(&sweep, targets)
        problem.reach = sweep.reach
    if groups.n_ordered:
        return cut_ranges(&problem, scratch)
    group_freely(&problem, exhaustive, needed, scratch)
    for g in range(groups.n - 1, -1, -1):  # the first group's branch is the first
        best.branches[g] ^= best.branches[0]
    return 0
