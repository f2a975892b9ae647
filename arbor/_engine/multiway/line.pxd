from ..._split cimport Groups
from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch


# Places where ordered groups may be cut, both ends included, laid out so that many ranges are scored at once.
cdef struct Line:
    const Criterion* criterion
    Py_ssize_t n        # pieces between the places
    Py_ssize_t stride
    Py_ssize_t* places  # how many groups lie below each
    double* below       # the sums of those groups: the rows at every place, then the weights, then each channel
    double* work        # room for two groups
    double* scores      # room for two scores a place


cdef struct Boundary:
    Py_ssize_t place  # 0 if there is none
    double gain


cdef int lay_out(
    Line* line, const Criterion* criterion, const Groups* groups, int direction, Scratch scratch
) except -1 nogil
cdef int thin_out(Line* thinned, const Line* line, const unsigned char* chosen, Scratch scratch) except -1 nogil
cdef void score_ranges(
    double* scores, const Line* line, Py_ssize_t first, Py_ssize_t count, Py_ssize_t fixed, bint fixed_is_stop,
    const double* joined, double min_rows,
) noexcept nogil
cdef int choose_spikes(const Line* line, unsigned char* chosen, Scratch scratch) except -1 nogil
cdef Boundary best_boundary(
    const Line* line, Py_ssize_t start, Py_ssize_t stop, double min_rows, const double* joins_left,
    const double* joins_right,
) noexcept nogil
cdef Py_ssize_t first_highest(const double* first, const double* second, Py_ssize_t n) noexcept nogil
cdef Py_ssize_t place_at_rows(const Line* line, double rows) noexcept nogil


cdef inline double* sum_range(const Line* line, Py_ssize_t start, Py_ssize_t stop, const double* joined) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(line.criterion.width):
        line.work[k] = line.below[k * line.stride + stop] - line.below[k * line.stride + start]
        line.work[k] += 0 if joined == NULL else joined[k]
    return line.work
