# A criterion that the caller brings: C functions of a branch's rows, weight and sums, in the caller's own units.
#
# Its sums are not centred, and the frame keeps them below 2**52. So doubles add and subtract them without rounding,
# and a branch whose rows are all 0 in some channel has a sum of exactly 0 there.

from .records cimport Frame

cdef enum:
    MAX_CHANNELS = 1000  # of the caller. A bound may need as many again, for absolute values

ctypedef double (*Score)(const double* branch, int n_channels, void* data) noexcept nogil
ctypedef double (*Bound)(const double* low, const double* high, int n_channels, void* data) noexcept nogil

cdef enum Fault:
    NO_FAULT
    BAD_SCORE  # NaN or +inf
    BAD_BOUND  # NaN
    LOW_BOUND  # below the score of a branch that it covers


# Shared by the threads of one call. The arrays have an entry for each figure of a group that the caller sees.
cdef struct Custom:
    Score score
    Bound bound           # may be NULL
    void* data
    int n_channels
    const double* units   # what the figures were divided by, so that one frame suits all
    const int* absolutes  # where a group holds the sum of that figure's absolute values
    Fault fault           # the first
    double* culprit       # the figures that it arose on


# For one node, on one thread.
cdef struct Scorer:
    Custom* custom
    int width        # of the caller's groups
    double* units    # from the frame's to the caller's
    double* low      # room for the arguments
    double* high
    double of_node   # the node's own score


cdef void open_scorer(
    Scorer* scorer, Custom* custom, const Frame* frame, const double* node, double* room
) noexcept nogil
cdef double score_branch(const Scorer* scorer, const double* group) noexcept nogil
cdef double bound_branch(const Scorer* scorer, const double* least, const double* optional) noexcept nogil
cdef void check_bound(const Scorer* scorer, const double* group, double score, double bound) noexcept nogil
