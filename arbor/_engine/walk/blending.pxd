# The leaves of distributed rows. Such a row reaches many, so a block of rows goes through the tree together, and
# each node is read once for all the fractions that reach it.

from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy

from ..core.columns cimport address_of, holds_floats, load_float
from ..core.memory cimport Buffer, append, release, reserve
from ..core.routing cimport UNSEEN
from ..core.types cimport DISTRIBUTE, Column, Node, Rule
from .steps cimport Router, choose


cdef struct Fraction:
    int32_t row
    int32_t place  # among the results
    double size


# A node that some fractions have reached. Those of the last visit lie last.
cdef struct Visit:
    int32_t node
    int32_t count


cdef struct Blender:
    Router router
    const double* shares
    const double* values
    Py_ssize_t width
    double* means
    int32_t* refusing
    Buffer visits
    Buffer fractions
    Buffer here  # the fractions at the node in hand, then their branches


cdef inline void choose_all(
    int8_t* branches, const Router* router, int32_t position, const Fraction* fractions, Py_ssize_t n
) noexcept nogil:
    """As `choose`, which a lone cut on plain floats can do without."""
    cdef const Rule* rule = router.rules + router.links[position].first_rule
    cdef const Column* column = router.columns + rule.input
    cdef Py_ssize_t i
    if not holds_floats(column) or column.is_sparse or column.gaps or column.n_special or (
        rule.n_entries != 2 or router.links[position].n_surrogates
    ):
        for i in range(n):
            branches[i] = choose(router, position, fractions[i].row)
        return
    cdef double value, cut = router.entries[rule.first_entry + 1].cut
    cdef int8_t[3] by_case = [
        router.entries[rule.first_entry].branch, router.entries[rule.first_entry + 1].branch, rule.missing
    ]
    for i in range(n):
        value = load_float(address_of(column, fractions[i].row), column.storage)
        branches[i] = by_case[(value >= cut) + 2 * (value != value)]


cdef inline int pass_down(Blender* blender, Visit visit) except -1 nogil:
    """Replace the last fractions by those of the node's children."""
    cdef const Node* node = blender.router.links + visit.node
    cdef Py_ssize_t i, count, size = visit.count * sizeof(Fraction)
    cdef Fraction* here = <Fraction*>reserve(&blender.here, size + visit.count)
    cdef int8_t* branches = <int8_t*>(here + visit.count)
    cdef Fraction* out
    cdef double factors[2]
    cdef Visit child
    cdef int b
    memcpy(here, blender.fractions.data + blender.fractions.size, size)
    choose_all(branches, &blender.router, visit.node, here, visit.count)
    for i in range(visit.count if blender.router.refuse_unseen else 0):
        if branches[i] == UNSEEN and blender.refusing[here[i].place] < 0:
            blender.refusing[here[i].place] = visit.node
    for b in range(node.n_children):
        out, count = <Fraction*>reserve(&blender.fractions, size), 0
        factors[0], factors[1] = 1, blender.shares[node.first_child + b]
        for i in range(visit.count):  # always copied, and kept by moving on: an `if` would mispredict
            out[count] = Fraction(here[i].row, here[i].place, here[i].size * factors[branches[i] == DISTRIBUTE])
            count += (branches[i] == b) | (branches[i] == DISTRIBUTE) & (factors[1] > 0)
        if count:
            child = Visit(node.first_child + b, count)
            blender.fractions.size += count * sizeof(Fraction)
            append(&blender.visits, &child, sizeof(Visit))
    return 0


cdef inline int add_whole_row(Blender* blender, int32_t row, int32_t place) except -1 nogil:
    cdef Fraction whole = Fraction(row, place, 1.0)
    append(&blender.fractions, &whole, sizeof(Fraction))
    blender.refusing[place] = -1
    return 0


cdef inline void release_blender(Blender* blender) noexcept nogil:
    release(&blender.visits)
    release(&blender.fractions)
    release(&blender.here)


cdef inline int blend_rows(Blender* blender) except -1 nogil:
    """For the rows added since the last call, add to `means`, and note any node that refuses one."""
    cdef Visit visit = Visit(0, blender.fractions.size // sizeof(Fraction))
    cdef const Fraction* reached
    cdef const double* values
    cdef Py_ssize_t i, k, width = blender.width
    if visit.count == 0:
        return 0
    append(&blender.visits, &visit, sizeof(Visit))
    while blender.visits.size:
        blender.visits.size -= sizeof(Visit)
        visit = (<Visit*>(blender.visits.data + blender.visits.size))[0]
        blender.fractions.size -= visit.count * sizeof(Fraction)
        if blender.router.links[visit.node].n_children:
            pass_down(blender, visit)
            continue
        reached = <const Fraction*>(blender.fractions.data + blender.fractions.size)
        values = blender.values + visit.node * width
        for i in range(visit.count):
            for k in range(width):
                blender.means[reached[i].place * width + k] += reached[i].size * values[k]
    return 0
