# What a screen knows of one input, whichever way its ceilings are found.

from ..core.criteria cimport Criterion, admits_split, split_gain, unpack
from ..core.records cimport lane_t

cdef enum:
    RUN = 8  # bins that one tight bound may rule out together


# The two-way search of one ordered input in one node.
cdef struct Screen:
    const Criterion* criterion
    int direction
    int n_placements       # of the free bins on either side
    const lane_t* origins  # for each placement, the edge that the left branch is counted from
    bint edges_count       # whether a bin edge is an admissible cut
    bint only_edges        # whether each bin holds one value, so that no cut lies inside it
    double achieved        # the best gain at any edge so far
    double highest         # and the highest ceiling
    double threshold             # a cut that gains less is of no interest
    double* work


cdef inline double gain_at(
    const Screen* screen, const lane_t* origin, const lane_t* edge, int direction
) noexcept nogil:
    unpack(screen.criterion, origin, edge, screen.work)
    if not admits_split(screen.criterion, screen.work, direction):
        return 0
    return split_gain(screen.criterion, screen.work, screen.work + screen.criterion.width)


cdef inline void note_gain(Screen* screen, double gain) noexcept nogil:
    screen.achieved, screen.threshold = max(screen.achieved, gain), max(screen.threshold, gain)
