# The screen's ceilings under the caller's own criterion. They come from its bound, and without one are infinite.

from libc.math cimport INFINITY, isfinite

from ..core.criteria cimport Criterion, combine, reaches, unpack
from ..core.custom cimport Scorer, bound_branch, check_bound, score_branch
from ..core.records cimport lane_t, nothing_between
from .screen_state cimport RUN, Screen, gain_at, note_gain


cdef inline double bound_side(const Scorer* scorer, const double* least, const double* inside) noexcept nogil:
    cdef double bound = bound_branch(scorer, least, inside)
    check_bound(scorer, least, score_branch(scorer, least), bound)
    return bound


cdef inline double custom_ceiling(
    const Screen* screen, const lane_t* origin, const lane_t* start, const lane_t* stop
) noexcept nogil:
    """No cut from edge `start` to edge `stop` gains more."""
    cdef const Criterion* criterion = screen.criterion
    cdef double* side = screen.work
    cdef double* inside = side + criterion.width
    if nothing_between(start, stop, criterion.layout.n_lanes) or criterion.scorer.of_node == -INFINITY:
        return 0
    if criterion.custom.bound == NULL:
        return INFINITY
    unpack(criterion, origin, start, side)
    unpack(criterion, start, stop, inside)
    cdef double left = bound_side(&criterion.scorer, side, inside)
    combine(side, side, 1, inside, criterion.width)
    combine(side, criterion.total, -1, side, criterion.width)
    cdef double right = bound_side(&criterion.scorer, side, inside)
    return 0 if min(left, right) == -INFINITY else left + right - criterion.scorer.of_node + criterion.floor


cdef inline double rate_custom(
    Screen* screen, const lane_t* edges, const lane_t* origin, Py_ssize_t n_bins, double* ceilings
) noexcept nogil:
    """As rate_bins, for one placement. Calls are dear, so a run of bins shares a ceiling that is too low to matter."""
    cdef Py_ssize_t i, start, stop = 0, n_lanes = screen.criterion.layout.n_lanes
    cdef const lane_t* edge
    cdef double shared, highest = 0
    while stop < n_bins:
        stop = min(stop + RUN, n_bins)
        note_gain(screen, gain_at(screen, origin, edges + stop * n_lanes, 0))
    stop = 0
    while stop < n_bins:
        start, stop = stop, min(stop + RUN, n_bins)
        shared = custom_ceiling(screen, origin, edges + start * n_lanes, edges + stop * n_lanes)
        for i in range(start, stop):
            ceilings[i], edge = shared, edges + i * n_lanes
            if reaches(shared, screen.threshold):
                ceilings[i] = custom_ceiling(screen, origin, edge, edge + n_lanes)
            if isfinite(ceilings[i]) and reaches(ceilings[i], screen.threshold):
                note_gain(screen, gain_at(screen, origin, edge + n_lanes, 0))
            highest = max(highest, ceilings[i])
    return highest
