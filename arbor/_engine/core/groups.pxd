# The rows of a node, summed by level or by range of an input.
#
# Among many classes a level holds few, so such groups are sparse: `sums` has only the rows and the weight of each,
# and `cells` the classes that it holds. A branch is always a whole array, as in criteria.pxd.
#
# The scores of all branches add up to their purities less the node's. A purity follows from the branch's weight and
# the sum of a term for each class, so a sparse group changes it at the cost of its own cells.

from .criteria cimport LOGARITHMIC, QUADRATIC, SUMS, Criterion, combine, score
from .elementary cimport log
from .records cimport COUNTS, WEIGHTED_COUNTS
from .types cimport WEIGHT

cdef enum:
    MANY_CLASSES = 16      # from which levels are sparse
    ROUNDING_MARGIN = 100  # a running sum may drift by this many times the rounding error of a fresh one


cdef struct Cell:
    Py_ssize_t place  # in a whole group
    double sum


# The first n_ordered groups can only be cut into ranges. The rest are free: levels, missing values, special codes.
cdef struct Groups:
    double* sums
    Py_ssize_t n
    Py_ssize_t n_ordered
    int direction  # 1 if the ranges' means must not fall, -1 if they must not rise
    Cell** cells   # NULL, or where the cells of each sparse group start, and where those of the last stop


cdef inline bint has_sparse_levels(const Criterion* criterion) noexcept nogil:
    return (
        criterion.n_channels >= MANY_CLASSES and not criterion.cumulative
        and criterion.layout.form in (COUNTS, WEIGHTED_COUNTS) and criterion.family in (QUADRATIC, LOGARITHMIC)
    )


cdef inline double* group_at(const Groups* groups, Py_ssize_t i, const Criterion* criterion) noexcept nogil:
    return groups.sums + i * (criterion.width if groups.cells == NULL else SUMS)


cdef inline Py_ssize_t count_cells(const Groups* groups) noexcept nogil:
    return groups.cells[groups.n] - groups.cells[0]


cdef inline void add_to_branch(
    double* branch, double sign, const Groups* groups, Py_ssize_t i, const Criterion* criterion
) noexcept nogil:
    if groups.cells == NULL:
        combine(branch, branch, sign, group_at(groups, i, criterion), criterion.width)
        return
    combine(branch, branch, sign, group_at(groups, i, criterion), SUMS)
    cdef const Cell* cell = groups.cells[i]
    while cell < groups.cells[i + 1]:
        branch[cell.place] += sign * cell.sum
        cell += 1


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


cdef inline double class_term(const Criterion* criterion, Py_ssize_t place, double weight) noexcept nogil:
    return criterion.scale[place - SUMS] * (weight * weight if criterion.family == QUADRATIC else x_log_x(weight))


cdef inline double terms_of(const Criterion* criterion, const double* branch) noexcept nogil:
    cdef double terms = 0
    cdef Py_ssize_t place
    for place in range(SUMS, criterion.width):
        terms += class_term(criterion, place, branch[place])
    return terms


cdef inline double change_in_terms(
    const double* branch, double sign, const Groups* groups, Py_ssize_t i, const Criterion* criterion
) noexcept nogil:
    """What add_to_branch would add to the terms of a branch."""
    cdef const Cell* cell = groups.cells[i]
    cdef double change = 0
    while cell < groups.cells[i + 1]:
        change += class_term(criterion, cell.place, branch[cell.place] + sign * cell.sum)
        change -= class_term(criterion, cell.place, branch[cell.place])
        cell += 1
    return change


cdef inline double purity(const Criterion* criterion, double terms, double weight) noexcept nogil:
    if criterion.family == QUADRATIC:
        return terms / weight if weight > 0 else 0
    return terms - criterion.scale[0] * x_log_x(weight)  # every class has that scale


cdef inline double purity_of_node(const Criterion* criterion) noexcept nogil:
    return purity(criterion, terms_of(criterion, criterion.total), criterion.total[WEIGHT])


cdef inline double score_apart(const Groups* groups, const Criterion* criterion) noexcept nogil:
    """The gain of a branch per group, which no partition of them beats."""
    cdef double terms, gain = 0
    cdef const Cell* cell
    cdef Py_ssize_t i
    if groups.cells == NULL:
        for i in range(groups.n):
            gain += score(criterion, group_at(groups, i, criterion))
        return gain
    for i in range(groups.n):
        terms, cell = 0, groups.cells[i]
        while cell < groups.cells[i + 1]:
            terms += class_term(criterion, cell.place, cell.sum)
            cell += 1
        gain += purity(criterion, terms, group_at(groups, i, criterion)[WEIGHT])
    return gain - purity_of_node(criterion) + ROUNDING_MARGIN * criterion.floor
