from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..core.types cimport MAX_FREE, Column

ctypedef uint16_t code_t

cdef enum:
    FIRST_CODE = MAX_FREE  # the codes below it are the free bins: missing, then the special codes
    LAST_CODE = 65535

cdef enum MapKind:
    LEVELS  # the level's position
    SMOOTH  # a table on the leading bits of the distance from the median
    RANGES  # the number of allowed cuts, or of all the column's values, at or below the value
    KNOTS   # a search among sampled values, which get codes of their own


cdef struct Knot:
    double slope    # codes per key, from this knot to the next
    code_t at       # the code of the knot itself
    code_t after    # the first code of the values between this knot and the next
    code_t width


cdef struct CodeMap:
    MapKind kind
    int n_free
    int last_code
    int dropped_bits  # LEVELS: more levels than codes share them
    double centre     # SMOOTH: the median; KNOTS: where the guide starts
    double scale
    uint32_t* cells   # SMOOTH: first code and width of each cell; KNOTS: the guide to where a search starts
    int n_knots
    int first_step
    int guide_shift   # KNOTS: if above 0, the guide divides the keys evenly, and not the values
    int commonest     # KNOTS: a knot that holds most rows, or 0
    int n_remembered  # KNOTS: whole numbers from `lowest` on, whose codes are kept once they are known
    int lowest
    uint32_t* remembered  # 0 until then, and in one more place for all other values
    int64_t* keys
    Knot* knots
    uint8_t* between  # whether any row lies between a knot and the next


cdef int fit_map(
    CodeMap* code_map, const Column* column, const int64_t* sample, Py_ssize_t n, Py_ssize_t n_rows
) except -1 nogil
cdef int fit_values(CodeMap* code_map, const Column* column, const int64_t* keys, Py_ssize_t n) except -1 nogil
cdef int fit_sparse_map(CodeMap* code_map, const Column* column, const int64_t* keys, Py_ssize_t n) except -1 nogil
cdef void code_block(
    const CodeMap* code_map, const Column* column, Py_ssize_t start, Py_ssize_t n, code_t* out, uint64_t* hashes,
    Py_ssize_t j,
) noexcept nogil
cdef code_t code_of_key(const CodeMap* code_map, const Column* column, int64_t key) noexcept nogil
cdef bint only_key(const CodeMap* code_map, int low_code, int high_code, int64_t* key) noexcept nogil


cdef inline bint has_one_key_a_code(const CodeMap* code_map) noexcept nogil:
    return code_map.kind == RANGES or (code_map.kind == LEVELS and code_map.dropped_bits == 0)
