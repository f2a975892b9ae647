from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ..core.columns cimport Columns
from ..core.routing cimport UNSEEN, route
from ..core.types cimport DISTRIBUTE, Column, Entry, Node, Rule


# A tree and a table: what `route` needs to take a row through any node.
cdef struct Router:
    const Column* columns
    const Node* links
    const Rule* rules
    const Entry* entries
    bint refuse_unseen


# The fraction of a row that has reached a node.
cdef struct Share:
    int32_t node
    double fraction


# A row moves on to next[sign * value >= cut] + tables[table + (bits of the value & mask)].
# A step on an interval input has table and mask 0, where the tables hold 0. One on levels has a cut that is NaN.
cdef struct Step:
    double sign
    double cut
    const Step* next[2]
    int32_t input
    uint32_t table
    uint32_t mask
    int32_t halt  # -1, or the position of a node where rows wait: a leaf, or one that needs `route`


cdef class Steps:
    cdef const Node[::1] links
    cdef const Rule[::1] rules
    cdef const Entry[::1] entries
    cdef readonly tuple inputs
    cdef bint refuse_unseen
    cdef Step* steps
    cdef int64_t[::1] slots    # the first step of each node
    cdef uint8_t[::1] tables
    cdef uint8_t[::1] tested   # whether any step reads each input
    cdef bint has_tables

    cdef Router router(self, Columns columns) except *
    cdef int form_of(self, Py_ssize_t position, Py_ssize_t table) except -1
    cdef void halt(self, Step* step, Py_ssize_t position) noexcept
    cdef void compile_cuts(self, Py_ssize_t position) noexcept
    cdef Py_ssize_t compile_levels(self, Py_ssize_t position, Py_ssize_t table) except -1


cdef inline Router router_of(Steps steps, const Column* columns) noexcept:
    cdef Router router = Router(columns, &steps.links[0], NULL, NULL, steps.refuse_unseen)
    if steps.entries.shape[0]:  # a root alone has none
        router.entries = &steps.entries[0]
    if steps.rules.shape[0]:
        router.rules = &steps.rules[0]
    return router


cdef inline int choose(const Router* router, int32_t position, Py_ssize_t row) noexcept nogil:
    """The branch of a row at a node, DISTRIBUTE, or UNSEEN if the row is refused."""
    cdef const Node* node = router.links + position
    cdef const Rule* rule = router.rules + node.first_rule
    cdef int branch = route(router.columns, rule, node.n_surrogates, router.entries, row)
    return rule.unseen if branch == UNSEEN and not router.refuse_unseen else branch


cdef inline Share next_stop(
    const Router* router, const double* shares, Py_ssize_t row, Share* stack, Py_ssize_t* size
) noexcept nogil:
    """Follow the fractions of a row on a stack to the next leaf, or node that refuses it; node -1 once none is left.

    Where the row is distributed, each child gets its share of the fraction. The stack needs a place for each node.
    """
    cdef const Node* node
    cdef Share at
    cdef int branch, child
    while size[0]:
        size[0] -= 1
        at = stack[size[0]]
        node = router.links + at.node
        if node.n_children == 0:
            return at
        branch = choose(router, at.node, row)
        if branch == UNSEEN:
            return at
        if branch != DISTRIBUTE:
            stack[size[0]].node = node.first_child + branch
            size[0] += 1
            continue
        for child in range(node.first_child, node.first_child + node.n_children):
            if shares[child] > 0:
                stack[size[0]] = Share(child, at.fraction * shares[child])
                size[0] += 1
    return Share(-1, 0)
