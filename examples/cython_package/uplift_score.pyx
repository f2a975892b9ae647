# cython: cdivision=True
"""The criterion of uplift_tree.py, compiled, and with a bound."""

from libc.math cimport INFINITY

from arbor.kernels cimport BRANCH_SUMS, BRANCH_WEIGHT, wrap_bound, wrap_score


cdef enum:  # each arm has two channels: 1 for its own rows, and their outcome
    TREATED = BRANCH_SUMS
    CONTROL = BRANCH_SUMS + 2

cdef struct Parameters:
    double min_arm         # the fewest rows of either arm in a branch
    double overall_uplift


cdef double uplift_score(const double* branch, int n_channels, void* data) noexcept nogil:
    cdef const Parameters* given = <Parameters*>data
    if min(branch[TREATED], branch[CONTROL]) < given.min_arm:
        return -INFINITY
    cdef double excess = branch[TREATED + 1] / branch[TREATED] - branch[CONTROL + 1] / branch[CONTROL]
    excess -= given.overall_uplift
    return branch[BRANCH_WEIGHT] * excess * excess


cdef inline (double, double) range_of_mean(const double* low, const double* high, double min_arm) noexcept nogil:
    cdef double fewest = max(low[0], min_arm)
    return low[1] / (fewest if low[1] < 0 else high[0]), high[1] / (fewest if high[1] > 0 else high[0])


cdef double uplift_bound(const double* low, const double* high, int n_channels, void* data) noexcept nogil:
    """The most weight, times the square of the uplift that is farthest from the overall one."""
    cdef const Parameters* given = <Parameters*>data
    if min(high[TREATED], high[CONTROL]) < given.min_arm:
        return -INFINITY
    cdef (double, double) treated = range_of_mean(low + <int>TREATED, high + <int>TREATED, given.min_arm)
    cdef (double, double) control = range_of_mean(low + <int>CONTROL, high + <int>CONTROL, given.min_arm)
    cdef double excess = max(
        treated[1] - control[0] - given.overall_uplift, given.overall_uplift - (treated[0] - control[1])
    )
    return high[BRANCH_WEIGHT] * excess * excess


score = wrap_score(uplift_score)
bound = wrap_bound(uplift_bound)
