# For a few rows, comparing each with every other is vector work that costs less than sorting them. It ranks them, and
# under a criterion with one channel it puts a ceiling on an input's gain with no ranks at all.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memchr

from ..core.criteria cimport Criterion
from ..rows.code_map cimport KNOTS, CodeMap, Knot, code_t, has_one_key_a_code

cdef enum:
    FEW_GAPS = 6
    FEW_ROWS = 240  # whole vectors, and a count of them fits a byte


cdef struct ChannelRow:
    double weight
    double deviation  # of its sum from what the node's mean would give


# A node's rows as small integers. Those past the last row are 0.
cdef struct FewRows:
    int n
    int leaf_size
    bint weighted
    int32_t total_weight
    int32_t lightest
    int32_t heaviest
    double scale                # turns deviation**2 / (left weight * right weight) into a gain
    int32_t terms[FEW_ROWS]     # 256 times the deviation from the node's mean, plus 1 to count the row
    int32_t masses[FEW_ROWS]    # the same with the deviation's size
    int32_t weights[FEW_ROWS]


cdef struct Ceiling:
    double gain
    int fewest_values
    bint has_free


cdef void round_rows(FewRows* few, const ChannelRow* rows, int n, const Criterion* criterion) noexcept nogil
cdef Ceiling ceiling_of(const FewRows* few, const code_t* codes, const CodeMap* code_map) noexcept nogil
cdef void rank_codes(int32_t* ranks, const code_t* codes, int n) noexcept nogil


cdef inline bint codes_tell_values(const CodeMap* code_map, const code_t* codes, Py_ssize_t n) noexcept nogil:
    """Whether it is quick to see that those of some rows that share a code have one value."""
    if code_map.kind != KNOTS:
        return has_one_key_a_code(code_map)
    cdef const uint8_t* gap = code_map.between
    cdef const Knot* knot
    cdef uint32_t n_inside
    cdef Py_ssize_t i
    # A code stands for several values only between two knots, where a discrete input has just a few stray rows.
    for _ in range(FEW_GAPS + 1):
        gap = <const uint8_t*>memchr(gap, True, code_map.between + code_map.n_knots - gap)
        if gap == NULL:
            return True
        knot, n_inside = code_map.knots + (gap - code_map.between), 0
        for i in range(n):
            n_inside += <code_t>(codes[i] - knot.after) <= knot.width
        if n_inside > 1:
            break
        gap += 1
    return False
