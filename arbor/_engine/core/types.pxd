# The limits, codes, tolerances and structs that the kernels share. types.pyx exports the constants to Python.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t


cdef extern from *:
    """
    /* Kernels specialise one loop by passing it constants, which only works if it really is inlined. */
    #if defined(__GNUC__)
      #undef CYTHON_INLINE
      #define CYTHON_INLINE inline __attribute__((always_inline))
      #define arbor_prefetch(address) __builtin_prefetch(address, 0, 2)
      #define arbor_lowest_bit(bits) __builtin_ctzll(bits)
    #else
      #include <intrin.h>
      #define arbor_prefetch(address) ((void) 0)
      static __inline int arbor_lowest_bit(unsigned __int64 bits) {
        unsigned long position; _BitScanForward64(&position, bits); return position;
      }
    #endif
    #ifndef ARBOR_CHECKED
      #define ARBOR_CHECKED 0
    #endif
    #define arbor_ensure(holds) do { if (ARBOR_CHECKED && !(holds)) Py_FatalError("index out of bounds"); } while (0)
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && !ARBOR_CHECKED
      #define arbor_vectorised __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #else
      #define arbor_vectorised void
    #endif
    """
    # Return type of a void function that is compiled once per instruction set and chosen at load time.
    ctypedef void vectorised "arbor_vectorised"
    void prefetch "arbor_prefetch"(const void* address) noexcept nogil
    int lowest_bit "arbor_lowest_bit"(uint64_t bits) noexcept nogil
    void ensure "arbor_ensure"(bint holds) noexcept nogil  # in a checked build
    const bint CHECKED "ARBOR_CHECKED"
    const double TIE "1e-10"              # gains or losses within this share of each other are equal
    const double LEAST_VARIANCE "1e-270"  # squares this small have lost their precision to underflow


cdef enum:
    MAX_BRANCHES = 50
    MAX_CLASSES = 1000
    MAX_FREE = 8  # values outside an input's order, free to take any branch: missing, and up to seven special codes
    CACHE_LINE = 64

# Columns of a summary of rows. A class target has the weight of each class from CLASSES on. An interval target has
# MEAN and SSE, and under a deviance DEVIANCE too. With an exposure, WEIGHT includes it and MEAN is the rate.
# Its held-out rows always have DEVIANCE, then the third and fourth powers about the mean, for standard errors.
cdef enum:
    ROWS = 0
    WEIGHT = 1
    CLASSES = 2
    MEAN = 2
    SSE = 3
    DEVIANCE = 4
    CUBES = 5
    FOURTHS = 6

cdef enum:  # in place of the position of a level
    MISSING_LEVEL = -1
    UNKNOWN_LEVEL = -2  # one that training never saw

cdef enum Storage:
    FLOAT32
    FLOAT64
    INT8
    INT16
    INT32
    INT64
    UINT8
    UINT16
    UINT32

cdef enum Kind:
    INTERVAL
    ORDINAL
    NOMINAL

cdef enum Method:
    EXACT       # no admissible split on this input gains more
    ENUMERATED  # exact, by trying every partition
    HEURISTIC
    GRID        # the best of the INTERVALBINS cuts
    MANUAL
    OPTIMIZED   # by the search over whole trees

cdef enum:
    DISTRIBUTE = -1  # in place of a branch: every branch, by its share
    NO_BRANCH = -2   # a surrogate has no opinion


# The only cuts that a search may make: some ascending points, or else the multiples of a fraction around zero.
cdef struct AllowedCuts:
    int64_t count  # 0 if any cut is allowed
    const double* points
    double numerator
    double denominator


# The places from `start` up to `stop` of a column, whose values lie in one piece of memory.
cdef struct Chunk:
    const char* origin  # where the value of place 0 would lie
    Py_ssize_t start
    Py_ssize_t stop


cdef struct Column:
    const char* values  # NULL if they lie in chunks
    const Chunk* chunks
    Py_ssize_t n_chunks
    Py_ssize_t stride
    const uint8_t* gaps
    const int32_t* lookup
    Py_ssize_t n_lookup
    Storage storage
    Kind kind
    int32_t n_levels
    int32_t n_special
    int64_t special[MAX_FREE]  # as keys
    int64_t day                # ticks in a day, or 1 if the values are not times
    bint holds_numbers         # and not levels or times
    AllowedCuts allowed
    # A sparse column has values for the rows that it lists, which ascend, then one for all the other rows.
    bint is_sparse
    const int32_t* listed
    Py_ssize_t n_listed


# A rule owns a run of entries: one per special code of its input, then
#   interval or ordinal: one per range, ascending, the first unbounded below;
#   nominal: one per level seen in the node, ascending.
cdef struct Entry:
    int64_t key     # the lowest integer of the range, or the position of the level
    double cut      # the lowest float of the range: 36.5 where the key is 37
    int32_t branch


cdef struct Rule:
    int64_t first_entry
    int32_t n_entries
    int32_t input
    int32_t n_branches
    int32_t missing   # branch of a missing value
    int32_t unseen    # branch of a level without an entry
    int8_t method
    double gain       # impurity of the node less the weighted mean impurity of its branches
    double worth      # what inputs are ranked by: the gain, a logworth, or a surrogate's agreement


# Children are consecutive. So are a node's rules: the primary, its surrogates, then its competitors.
cdef struct Node:
    int32_t parent       # -1 at the root
    int32_t first_child
    int32_t n_children   # 0 in a leaf, which has no rules
    int32_t depth
    int32_t first_rule
    int32_t n_surrogates
    int32_t n_competitors
