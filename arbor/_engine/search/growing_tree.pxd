cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t

from ..core.memory cimport Buffer, Scratch
from ..core.records cimport Layout
from ..core.settings cimport IN_SEARCH, Settings
from ..core.types cimport NOMINAL, Rule
from ..rows.histogram cimport Histogram, release_histogram
from ..rows.store cimport Rows, Store


# A node of a tree that is still growing. Threads may work on different subtrees at once.
cdef struct GrowingNode:
    GrowingNode* parent
    GrowingNode* children   # followed in memory by their summaries
    int n_children
    int depth
    int n_surrogates
    int n_competitors
    bint on_trial    # its split gains nothing, and nor does any below it so far
    Buffer rules     # empty until a search has found one; without a capacity once it lies in an arena
    Buffer entries
    Buffer stowed  # takes their place once the node is split, if they are many
    double* summary
    double log_depth_factor
    double lowest    # bounds on the prediction, from monotonic constraints above
    double highest
    double loss      # under a quantile: that of its rows about the next field
    double quantile
    double n_gathered
    uint64_t seed
    Rows rows
    Histogram histogram  # may hold just the parent's grid, which then bounds the codes


@cython.final
cdef class Arenas:
    cdef list each  # a Scratch for each Grower


@cython.final
cdef class GrowingTree:
    cdef GrowingNode* root
    cdef Settings settings
    cdef Layout layout
    cdef readonly Store store
    cdef const uint8_t* allowed
    cdef Py_ssize_t n_allowed
    cdef bint can_sweep  # any of the allowed inputs
    cdef bint is_used_up
    cdef object arrays
    cdef Arenas arenas  # the memory of all nodes but the root, and of their final rules
    cdef uint8_t[::1] complete  # for each input, whether the root is known to have no gaps

    cdef void survey_inputs(self) noexcept
    cdef int measure(self, GrowingNode* node, Scratch scratch) except -1 nogil
    cdef int note_gaps(self, Scratch scratch) except -1 nogil


@cython.final
cdef class OpenLeaf:
    cdef GrowingTree tree
    cdef GrowingNode* node


cdef GrowingNode* new_nodes(int n, const Layout* layout, Scratch arena) except NULL nogil
cdef void release_node(GrowingNode* node) noexcept nogil
cdef void free_below(GrowingNode* top) noexcept nogil
cdef object array_of(const Buffer* buffer, dtype)
cdef OpenLeaf leaf_of(GrowingTree tree, GrowingNode* node)
cdef double weighted_total(const GrowingNode* node, const Settings* settings) noexcept nogil
cdef bint can_split(const double* summary, int depth, const Settings* settings) noexcept nogil


cdef inline Rule* primary_of(const GrowingNode* node) noexcept nogil:
    return <Rule*>node.rules.data


cdef inline bint is_open(const GrowingNode* node, const Settings* settings) noexcept nogil:
    return can_split(node.summary, node.depth, settings)


cdef inline bint needs_bins(GrowingTree tree, Py_ssize_t j) noexcept nogil:
    """Whether no sweep can search an input."""
    return tree.settings.policies[j] != IN_SEARCH or tree.store.coding.columns.columns[j].kind == NOMINAL


cdef inline int close_node(GrowingNode* node, Store store) except -1 nogil:
    release_histogram(&node.histogram)
    return store.close(&node.rows)
