from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch
from ..core.records cimport lane_t
from ..rows.code_map cimport CodeMap
from ..rows.histogram cimport Axis
from .screen_state cimport Screen


cdef enum Verdict:
    DROPPED
    GATHERED
    KNOWN  # survives, and holds one known value, so its rows are not needed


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
