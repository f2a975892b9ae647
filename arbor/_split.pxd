from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from ._engine.core.criteria cimport CALLED, RIDGE, Criterion, score, squared_deviation
from ._engine.core.memory cimport Scratch
from ._engine.core.sorting cimport Ranked
from ._engine.core.types cimport WEIGHT, Method


# The first n_ordered groups can only be cut into ranges. The rest are free: levels, missing values, special codes.
cdef struct Groups:
    double* sums
    Py_ssize_t n
    Py_ssize_t n_ordered
    int direction  # 1 if the ranges' means must not fall, -1 if they must not rise


# Ranges take the first branches, in order. Other branches are numbered by their first group.
cdef struct Partition:
    double gain  # 0 until a split is found
    Method method
    uint8_t* branches  # one for each group


cdef int best_cut(const Criterion* criterion, const Groups* groups, Partition* best, Scratch scratch) except -1 nogil
cdef int best_subset(
    const Criterion* criterion, const Groups* groups, double exhaustive, double needed, Partition* best, Scratch scratch
) except -1 nogil

# Parts that the multiway searches share.
cdef void sum_branches(
    const Criterion* criterion, const Groups* groups, const uint8_t* branches, int n_branches, double* sums
) noexcept nogil
cdef double gain_of(
    const Criterion* criterion, const Groups* groups, const uint8_t* branches, int n_branches, double* work
) noexcept nogil
cdef double* sum_subsets(const Criterion* criterion, const Groups* groups, Scratch scratch) except NULL nogil
cdef void keep_if_better(Partition* best, uint8_t* branches, Py_ssize_t n, double gain) noexcept nogil
cdef Ranked* canonical_order(const Criterion* criterion, const Groups* groups, Scratch scratch) except NULL nogil
cdef int count_orderings(const Criterion* criterion, Py_ssize_t n, int max_branches) noexcept nogil
cdef Ranked* ordering(
    const Criterion* criterion, const Groups* groups, const Ranked* canonical, int which, Scratch scratch
) except NULL nogil
cdef int shuffle(
    const Criterion* criterion, const Groups* groups, const Ranked* canonical, uint8_t* branches, int n_branches,
    Partition* best, Scratch scratch,
) except -1 nogil


cdef inline double* group_at(const Groups* groups, Py_ssize_t i, const Criterion* criterion) noexcept nogil:
    return groups.sums + i * criterion.width


cdef inline double score_apart(const Groups* groups, const Criterion* criterion) noexcept nogil:
    """The gain of a branch per group, which no partition of them beats."""
    cdef double gain = 0
    cdef const double* group
    cdef Py_ssize_t i
    if criterion.family == CALLED:  # the caller's score may well prefer groups together
        return INFINITY
    for i in range(groups.n):
        group = group_at(groups, i, criterion)
        if criterion.family == RIDGE:  # each branch pays the penalty, so only squared error gives a bound
            gain += squared_deviation(criterion, group) / group[WEIGHT]
        else:
            gain += score(criterion, group)
    return gain
