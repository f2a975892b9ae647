from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from ..core.criteria cimport Criterion, admits_split, split_gain, unpack
from ..core.memory cimport Scratch
from ..core.records cimport lane_t
from ..rows.code_map cimport CodeMap
from ..rows.histogram cimport Axis

cdef enum:
    RUN = 8  # bins that one tight bound may rule out together

cdef enum Verdict:
    DROPPED
    GATHERED
    KNOWN  # survives, and holds one known value, so its rows are not needed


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


cdef int open_screen(
    Screen* screen, const Criterion* criterion, const lane_t* edges, int first_free, int n_free, Scratch scratch
) except -1 nogil
cdef double rate_bins(Screen* screen, const lane_t* edges, Py_ssize_t n_bins, double* ceilings) noexcept nogil
cdef Py_ssize_t sift_bins(
    const Screen* screen, const lane_t* edges, Py_ssize_t n_bins, const double* ceilings, const CodeMap* code_map,
    const Axis* axis, uint8_t* verdicts,
) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t n_bins) noexcept nogil:
    """Rounded up to whole vectors of 8, by clearing the low three bits: 1 to 8 give 8, and 9 gives 16."""
    return (n_bins + 7) & ~7


cdef inline double* take_ceilings(const Screen* screen, Py_ssize_t n_bins, Scratch scratch) except NULL nogil:
    return <double*>scratch.take(screen.n_placements * padded(n_bins) * sizeof(double))


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double gain_at(
    const Screen* screen, const lane_t* origin, const lane_t* edge, int direction
) noexcept nogil:
    unpack(screen.criterion, origin, edge, screen.work)
    if not admits_split(screen.criterion, screen.work, direction):
        return 0
    return split_gain(screen.criterion, screen.work, screen.work + screen.criterion.width)


cdef inline void note_gain(Screen* screen, double gain) noexcept nogil:
    screen.achieved, screen.threshold = max(screen.achieved, gain), max(screen.threshold, gain)
