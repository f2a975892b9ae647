# arbor's split search for other Cython packages. docs/extending.md shows how to build against it.
#
# Every search runs without the GIL and keeps no pointer. It checks the limits and the values that it is given and
# raises ValueError for bad ones, but it must trust that the arrays are as long as stated.

from libc.stdint cimport int32_t, uint8_t


cdef enum:
    MOST_BRANCHES = 50

cdef enum Impurity:
    GINI_INDEX        # these two are for classes
    ENTROPY_BITS
    VARIANCE          # and these for an interval target
    POISSON_DEVIANCE


cdef struct SplitLimits:
    Impurity impurity
    int max_branches   # from 2 to MOST_BRANCHES
    double min_weight  # of a branch; where every weight is 1, the leaf size
    double exhaustive  # up to this many partitions are tried one by one, and more are searched by a heuristic


cdef struct Split:
    int n_branches     # 1 if no admissible split gains anything
    bint exact         # whether it is certain that no admissible split gains more
    double gain        # the impurity of all rows, less the weighted mean impurity of the branches


# Ranges take the first branches, in order. A value equal to a cut belongs to the range above it.
cdef struct Cuts:
    int n_cuts
    int missing        # the branch of NaN, which is n_cuts + 1 if it has one to itself
    double cuts[MOST_BRANCHES]


cdef class Workspace:
    # Working memory. Make one for each thread while you hold the GIL, and use it for any number of calls.
    cdef object memory


cdef inline SplitLimits default_limits(Impurity impurity) noexcept nogil:
    return SplitLimits(impurity, 2, 0, 5000)


# Partition levels by their class counts or weights: `counts` holds n_classes values for one level after another.
# The first n_ordered levels can only be cut into ranges, and up to 8 free ones may follow them; with n_ordered = 0
# all levels are free. `branches` receives each level's branch. A level without weight goes with the ordered level
# before it or, if it is free, to the heaviest branch.
cdef int partition_counts(
    Workspace workspace, const SplitLimits* limits, const double* counts, Py_ssize_t n_levels, int n_classes,
    Py_ssize_t n_ordered, Split* split, uint8_t* branches,
) except -1 nogil

# The same for an interval target, from each level's weight and weighted sum of the target.
cdef int partition_sums(
    Workspace workspace, const SplitLimits* limits, const double* weights, const double* sums, Py_ssize_t n_levels,
    Py_ssize_t n_ordered, Split* split, uint8_t* branches,
) except -1 nogil

# Cut the values `x` of some rows, in any order, by their classes from 0 to n_classes - 1. `weights` may be NULL.
cdef int cut_by_classes(
    Workspace workspace, const SplitLimits* limits, const double* x, const int32_t* classes, const double* weights,
    Py_ssize_t n_rows, int n_classes, Split* split, Cuts* cuts,
) except -1 nogil

# The same for an interval target.
cdef int cut_by_targets(
    Workspace workspace, const SplitLimits* limits, const double* x, const double* targets, const double* weights,
    Py_ssize_t n_rows, Split* split, Cuts* cuts,
) except -1 nogil


# A criterion of your own, for arbor.backend.CustomCriterion. A branch is an array: its rows, its weight, and from
# BRANCH_SUMS on the weighted sum of each channel. Several threads may call these at once.
cdef enum:
    BRANCH_ROWS = 0
    BRANCH_WEIGHT = 1
    BRANCH_SUMS = 2

# Higher is better, and -INFINITY says that the branch is not admissible.
ctypedef double (*BranchScore)(const double* branch, int n_channels, void* data) noexcept nogil
# At least the score of every branch whose figures each lie between those of `low` and `high`.
ctypedef double (*BranchBound)(const double* low, const double* high, int n_channels, void* data) noexcept nogil

# The objects to hand to CustomCriterion. These two need the GIL.
cdef object wrap_score(BranchScore score)
cdef object wrap_bound(BranchBound bound)
