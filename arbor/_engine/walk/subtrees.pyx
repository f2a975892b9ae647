"""Passes over the nodes of a tree, for pruning and shrinkage. Children always come after their parent."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memmove

from ..core.types cimport TIE, Entry, Node, Rule

import numpy as np

from ..core.columns import ENTRY_DTYPE, NODE_DTYPE, RULE_DTYPE


# A weakest link: `n_leaves` leaves that go together, and the risk that they save. Links form leftist heaps.
cdef struct Link:
    double saving
    double n_leaves
    int32_t left
    int32_t right
    int32_t rank


cdef inline double strength(const Link* link) noexcept nogil:
    return link.saving / link.n_leaves


cdef inline int32_t rank_of(const Link* links, int32_t heap) noexcept nogil:
    return 0 if heap < 0 else links[heap].rank


cdef int32_t meld(Link* links, int32_t a, int32_t b) noexcept nogil:
    """Join two heaps, the strongest link on top. The recursion is only logarithmically deep."""
    if a < 0 or b < 0:
        return max(a, b)
    if strength(links + a) < strength(links + b):
        a, b = b, a
    links[a].right = meld(links, links[a].right, b)
    if rank_of(links, links[a].left) < rank_of(links, links[a].right):
        links[a].left, links[a].right = links[a].right, links[a].left
    links[a].rank = rank_of(links, links[a].right) + 1
    return a


def collapse_alphas(const Node[::1] nodes, const double[::1] savings):
    """The least alpha at which cost-complexity pruning undoes each split; 0 for a leaf.

    `savings` is the risk that each split saves by itself. A split absorbs the links below it that are stronger than
    it is, since they can only go together with it. Each link is absorbed once, so the whole takes n log n.
    """
    cdef Py_ssize_t position, child, n_nodes = len(nodes)
    result = np.zeros(n_nodes)
    cdef double[::1] alphas = result
    cdef uint8_t[::1] memory = np.empty(n_nodes * sizeof(Link), np.uint8)
    cdef Link* links = <Link*>&memory[0]
    cdef int32_t[::1] heaps = np.full(n_nodes, -1, np.int32)
    cdef const Node* node
    cdef int32_t heap
    with nogil:
        for position in range(n_nodes - 1, -1, -1):
            node, heap = &nodes[position], -1
            if node.n_children == 0:
                continue
            for child in range(node.first_child, node.first_child + node.n_children):
                heap = meld(links, heap, heaps[child])
            links[position] = Link(savings[position], node.n_children - 1, -1, -1, 1)
            while heap >= 0 and strength(links + heap) > strength(links + position):
                links[position].saving += links[heap].saving
                links[position].n_leaves += links[heap].n_leaves
                heap = meld(links, links[heap].left, links[heap].right)
            heaps[position] = meld(links, heap, position)
            alphas[position] = max(strength(links + position), DBL_MIN)  # alpha 0 keeps even a split that saves nothing
        for position in range(1, n_nodes):
            alphas[position] = min(alphas[position], alphas[nodes[position].parent])
    return result


def best_splits(const Node[::1] nodes, const double[::1] losses):
    """Whether each node, if it is reached, is split in the smallest subtree whose leaves have the least loss."""
    result = np.zeros(len(nodes), bool)
    cdef uint8_t[::1] is_split = result.view(np.uint8)
    cdef double[::1] least = np.array(losses)
    cdef Py_ssize_t position, child
    cdef double below
    for position in range(len(nodes) - 1, -1, -1):
        below = 0
        for child in range(nodes[position].first_child, nodes[position].first_child + nodes[position].n_children):
            below += least[child]
        if nodes[position].n_children and below + TIE * fabs(below) < least[position]:
            least[position], is_split[position] = below, True
    return result


# The best that a branch can do with some number of leaves.
cdef struct Cell:
    double loss
    double second


@cython.final
cdef class Runs:
    """A run of cells for each node, kept only until its parent has its own. Nodes come last first, so it is a queue.

    The runs that wait are of separate branches, so they never have more cells than the tree has leaves.
    """

    cdef const int64_t[::1] ends  # the run of a node ends here, and starts where that of the next position ends
    cdef Py_ssize_t dropped, capacity
    cdef double[::1] memory

    def __cinit__(self, const int64_t[::1] ends):
        self.ends, self.capacity = ends, min(ends[0], 2 * len(ends))
        self.memory = np.zeros(2 * self.capacity)

    cdef inline Cell* of(self, Py_ssize_t position) noexcept:
        return <Cell*>&self.memory[0] + self.ends[position + 1] - self.dropped

    cdef Cell* add(self, Py_ssize_t position, Py_ssize_t oldest) noexcept:
        """Make room for a node's run. Those of the nodes after `oldest` are no longer needed."""
        if self.ends[position] - self.dropped > self.capacity:
            memmove(&self.memory[0], self.of(oldest), (self.ends[position + 1] - self.ends[oldest + 1]) * sizeof(Cell))
            self.dropped = self.ends[oldest + 1]
        return self.of(position)


@cython.final
cdef class Knapsack:
    """For each number of leaves up to `max_leaves`, the subtree with the least loss, or on a tie the least second loss.

    If that ties too, the earlier branches get the leaves.
    Each node has a run of cells, one for each number of leaves that its branch can have. The children of a node are
    packed one after another, and each child records its share: how many of the leaves packed so far are its own.
    A share takes only the bits that tell its possible values apart, so the shares of a chain take none.
    """

    cdef const Node[::1] nodes
    cdef int64_t[::1] ends, first_word  # of a node's run of cells, and of a child's shares
    cdef int32_t[::1] n_cells, n_shares
    cdef uint8_t[::1] share_bits
    cdef uint64_t[::1] shares
    #: The numbers of leaves that a subtree can have.
    cdef readonly object leaves

    def __init__(self, const Node[::1] nodes, const double[::1] losses, const double[::1] second, int max_leaves):
        cdef Py_ssize_t position, child, size, bits, n_words = 0, n_nodes = len(nodes), oldest = n_nodes - 1
        self.nodes = nodes
        self.n_cells, self.n_shares = np.zeros((2, n_nodes), np.int32)
        self.ends, self.first_word = np.zeros((2, n_nodes + 1), np.int64)
        self.share_bits = np.zeros(n_nodes, np.uint8)
        for position in range(n_nodes - 1, -1, -1):
            size = 0
            for child in range(nodes[position].first_child, nodes[position].first_child + nodes[position].n_children):
                bits = 0
                while <int64_t>1 << bits < min(size, self.n_cells[child]):
                    bits = max(2 * bits, 1)  # a power of two, so that no share lies across two words
                size = self.n_shares[child] = min(size + self.n_cells[child], max_leaves)
                self.share_bits[child], self.first_word[child] = bits, n_words
                n_words += (size * bits + 63) // 64
            self.n_cells[position] = max(size, 1)
            self.ends[position] = self.ends[position + 1] + self.n_cells[position]
        self.shares = np.zeros(n_words + 1, np.uint64)
        cdef Runs runs = Runs(self.ends)
        cdef double[::1] packed = np.empty(2 * self.n_cells[0])
        cdef int32_t[::1] chosen = np.empty(self.n_cells[0], np.int32)
        cdef Cell* own
        for position in range(n_nodes - 1, -1, -1):
            own = runs.add(position, oldest)
            if nodes[position].n_children:
                PyErr_CheckSignals()
                self.pack(position, runs, <Cell*>&packed[0], &chosen[0])
                oldest = nodes[position].first_child - 1
            own[0] = Cell(losses[position], second[position])
        self.leaves = 1 + np.flatnonzero(np.isfinite(self.losses_at_root(runs)))

    cdef losses_at_root(self, Runs runs):
        return np.asarray(runs.memory)[2 * (self.ends[1] - runs.dropped):2 * (self.ends[0] - runs.dropped):2]

    cdef inline Py_ssize_t least_share(self, Py_ssize_t child, Py_ssize_t cell) noexcept:
        return max(cell + 1 - self.n_shares[child - 1], 1)

    cdef inline Py_ssize_t share(self, Py_ssize_t child, Py_ssize_t cell) noexcept:
        cdef uint64_t bits = self.share_bits[child], at = cell * bits
        cdef uint64_t word = self.shares[self.first_word[child] + at // 64]
        return self.least_share(child, cell) + <Py_ssize_t>(word >> at % 64 & ((<uint64_t>1 << bits) - 1))

    cdef void pack(self, Py_ssize_t position, Runs runs, Cell* packed, int32_t* chosen) noexcept:
        cdef Py_ssize_t child, i, j, n_shares, n_cells, first_child = self.nodes[position].first_child
        cdef Cell* own = runs.of(position)
        cdef const Cell* source = runs.of(first_child)
        cdef const Cell* added
        cdef double loss, second, margin
        cdef uint64_t bits
        for child in range(first_child + 1, first_child + self.nodes[position].n_children):
            added, n_shares, n_cells = runs.of(child), self.n_shares[child], self.n_cells[child]
            for i in range(n_shares):
                packed[i], chosen[i] = Cell(INFINITY, INFINITY), 0
            for i in range(self.n_shares[child - 1]):
                # Cell i is for i + 1 leaves, so i + 1 packed leaves and j + 1 of this child make cell i + j + 1.
                for j in range(min(n_cells, n_shares - i - 1)):
                    loss = source[i].loss + added[j].loss
                    margin = TIE * fabs(loss)
                    if not loss - margin <= packed[i + j + 1].loss:  # also skips the sizes that no subtree has
                        continue
                    second = source[i].second + added[j].second
                    if loss + margin < packed[i + j + 1].loss or second <= packed[i + j + 1].second:
                        packed[i + j + 1], chosen[i + j + 1] = Cell(loss, second), j + 1
            if bits := self.share_bits[child]:
                for i in range(n_shares):
                    self.shares[self.first_word[child] + i * bits // 64] |= (
                        <uint64_t>max(chosen[i] - self.least_share(child, i), 0) << i * bits % 64
                    )
            memmove(own, packed, n_shares * sizeof(Cell))
            source = own

    def totals(self, const double[::1] figures, bint largest=False):
        """For each subtree, the sum of a figure over its leaves, or else the largest."""
        cdef Runs runs = Runs(self.ends)
        cdef Py_ssize_t position, child, i, share, first_child, oldest = len(self.nodes) - 1
        cdef Cell* own
        cdef const Cell* source
        cdef const Cell* added
        cdef double before, more
        for position in range(len(self.nodes) - 1, -1, -1):
            own, first_child = runs.add(position, oldest), self.nodes[position].first_child
            if self.nodes[position].n_children:
                PyErr_CheckSignals()
                source, oldest = runs.of(first_child), first_child - 1
            for child in range(first_child + 1, first_child + self.nodes[position].n_children):
                added = runs.of(child)
                for i in range(self.n_shares[child] - 1, 0, -1):  # downward, since `source` may be `own`
                    share = self.share(child, i)
                    before, more = source[i - share].loss, added[share - 1].loss
                    own[i].loss = max(before, more) if largest else before + more
                source = own
            own[0].loss = figures[position]
        return self.losses_at_root(runs)[self.leaves - 1]

    def splits(self, Py_ssize_t place):
        """Which nodes are split in the subtree with `leaves[place]` leaves."""
        result = np.zeros(len(self.nodes), np.int32)
        cdef int32_t[::1] n_leaves = result
        cdef Py_ssize_t position, child, left, first_child
        n_leaves[0] = self.leaves[place]
        for position in range(len(self.nodes)):
            left, first_child = n_leaves[position], self.nodes[position].first_child
            if left > 1:
                for child in range(first_child + self.nodes[position].n_children - 1, first_child, -1):
                    n_leaves[child] = self.share(child, left - 1)
                    left -= n_leaves[child]
                n_leaves[first_child] = left
        return result > 1


def below(const Node[::1] nodes, const uint8_t[::1] marked):
    """Which nodes have a marked ancestor."""
    if len(marked) != len(nodes):
        raise ValueError("every node needs a mark")
    result = np.zeros(len(nodes), np.uint8)
    cdef uint8_t[::1] is_below = result
    cdef Py_ssize_t position
    for position in range(1, len(nodes)):
        is_below[position] = is_below[nodes[position].parent] or marked[nodes[position].parent]
    return result.view(bool)


def take_nodes(
    const Node[::1] nodes, const Rule[::1] rules, const Entry[::1] entries, const int64_t[::1] positions,
    const uint8_t[::1] as_leaves,
):
    """The links, rules and entries of some nodes. In breadth-first order, the numbers of children settle every link."""
    cdef Py_ssize_t i, k, child, n_placed = 1, n_rules = 0, n_entries = 0, n_nodes = len(positions)
    links = np.empty(n_nodes, NODE_DTYPE)
    cdef Node* taken = <Node*>address_of(links)
    cdef Node* node
    for i in range(n_nodes):
        if not 0 <= positions[i] < len(nodes):
            raise IndexError(f"there is no node at position {positions[i]}")
        node = taken + i
        node[0] = nodes[positions[i]]
        if node.n_children == 0 or (as_leaves is not None and as_leaves[i]):
            node.n_children = node.n_surrogates = node.n_competitors = 0
        n_rules += count_rules(node)
        for k in range(node.first_rule, node.first_rule + count_rules(node)):
            n_entries += rules[k].n_entries
    result = links, np.empty(n_rules, RULE_DTYPE), np.empty(n_entries, ENTRY_DTYPE)
    cdef Rule* own_rules = <Rule*>address_of(result[1])
    cdef Entry* own_entries = <Entry*>address_of(result[2])
    n_rules = n_entries = 0
    for i in range(n_nodes):
        node = taken + i
        for k in range(node.first_rule, node.first_rule + count_rules(node)):
            own_rules[n_rules] = rules[k]
            own_rules[n_rules].first_entry = n_entries
            for child in range(rules[k].n_entries):
                own_entries[n_entries + child] = entries[rules[k].first_entry + child]
            n_rules, n_entries = n_rules + 1, n_entries + rules[k].n_entries
        node.first_rule, node.first_child = n_rules - count_rules(node), n_placed if node.n_children else 0
        for child in range(n_placed, min(n_placed + node.n_children, n_nodes)):
            taken[child].parent = i
        n_placed += node.n_children
    if n_nodes:
        taken.parent = -1
    return result


cdef inline int32_t count_rules(const Node* node) noexcept:
    return (node.n_children > 0) + node.n_surrogates + node.n_competitors


cdef void* address_of(array) except? NULL:
    cdef uint8_t[::1] memory = array.view(np.uint8)
    return &memory[0] if len(memory) else NULL


cdef inline void draw_toward(double* values, const double* centres, Py_ssize_t n, double kept) noexcept nogil:
    cdef Py_ssize_t k
    cdef double centre, value
    for k in range(n):  # over plain pointers this is vector code
        centre, value = centres[k], values[k]
        values[k] = min(max(centre + kept * (value - centre), min(centre, value)), max(centre, value))


def shrink(const Node[::1] nodes, const double[:, ::1] values, const double[::1] kept):
    """Each node's values, drawn toward those of each ancestor in turn, which keeps the share `kept` of the distance.

    All descendants of a node pass through the same rounded, non-decreasing steps, so they keep their order exactly.
    """
    result = np.array(values)
    cdef double[:, ::1] shrunk = result
    cdef Py_ssize_t position, above
    with nogil:
        for position in range(1, nodes.shape[0]):
            above = nodes[position].parent
            while above >= 0:
                draw_toward(&shrunk[position, 0], &values[above, 0], values.shape[1], kept[above])
                above = nodes[above].parent
    return result


def top_responses(
    const int64_t[::1] ends, const int64_t[::1] ranks, const double[::1] weights, const double[::1] responses,
    double room,
):
    """The response in the first `room` of the weight by rank, after each run of changes. Ranks count from 1.

    A change adds weight and response to a rank, or takes them away. The running totals are a Fenwick tree.
    """
    cdef Py_ssize_t run, i, rank, step, size = 1 << int(np.max(ranks)).bit_length()
    result = np.zeros(len(ends))
    cdef double[::1] tops = result
    cdef double[:, ::1] totals = np.zeros((size, 2)), own = np.zeros((size + 1, 2))
    cdef double left
    with nogil:
        for run in range(ends.shape[0]):
            for i in range(ends[run - 1] if run else 0, ends[run]):
                rank = ranks[i]
                own[rank, 0] += weights[i]
                own[rank, 1] += responses[i]
                while rank < size:
                    totals[rank, 0] += weights[i]
                    totals[rank, 1] += responses[i]
                    rank += rank & -rank  # add its lowest bit, for the next total that covers it: 5, 6, 8, 16
            # Find the last rank that fits whole, a bit at a time from the top. The next rank fills what is left.
            rank, step, left = 0, size // 2, room
            while step:
                if totals[rank + step, 0] <= left:
                    rank += step
                    left -= totals[rank, 0]
                    tops[run] += totals[rank, 1]
                step //= 2
            if own[rank + 1, 0] > 0:
                tops[run] += own[rank + 1, 1] * min(left / own[rank + 1, 0], 1)
    return result
