"""A growing tree as arrays: one pass numbers the nodes breadth first, and then threads copy them out."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport memcpy

from ..core.memory cimport Buffer, append, extend, release
from ..core.records cimport plain_width
from ..core.types cimport CACHE_LINE, Entry, Node, Rule, prefetch
from .growing_tree cimport GrowingNode, GrowingTree, array_of, free_below, primary_of, release_node
from .stowed_entries cimport unstow_entries

from collections import namedtuple

import numpy as np

from ..core.columns import ENTRY_DTYPE, NODE_DTYPE, RULE_DTYPE

cdef enum:
    AHEAD = 8  # nodes
    BYTES_PER_TASK = 1 << 20

Grown = namedtuple("Grown", ["links", "rules", "entries", "summaries", "bounds", "complete"])


# The nodes from a position up to that of the next task.
cdef struct Task:
    Py_ssize_t position
    Py_ssize_t first_entry


cdef void* start_of(array) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    PyBuffer_Release(&view)
    return view.buf


cdef inline int count_rules(const Node* link) noexcept nogil:
    return 1 + link.n_surrogates + link.n_competitors if link.n_children else 0


@cython.final
cdef class Flattening:
    cdef GrowingTree tree
    cdef bint uses_up
    cdef Buffer queue
    cdef Buffer links
    cdef Buffer tasks
    cdef Py_ssize_t n_nodes
    cdef Py_ssize_t n_rules
    cdef Py_ssize_t n_entries
    cdef Py_ssize_t width  # of a summary
    cdef object grown  # the arrays that the next four point into
    cdef Rule* rules
    cdef Entry* entries
    cdef double* summaries
    cdef double* bounds

    def __dealloc__(self):
        release(&self.queue)
        release(&self.links)
        release(&self.tasks)

    cdef inline GrowingNode* visit(self, Py_ssize_t position, Py_ssize_t stop, bint whole) noexcept nogil:
        """Breadth first, nodes lie far apart in memory. Fetch a later one, and what a nearer one points to."""
        cdef GrowingNode** nodes = <GrowingNode**>self.queue.data + position
        cdef size_t line
        if position + 2 * AHEAD < stop:
            for line in range(sizeof(GrowingNode) // CACHE_LINE + 1 if whole else 2):
                prefetch(<char*>nodes[2 * AHEAD] + line * CACHE_LINE)
            prefetch(nodes[AHEAD].rules.data)
            if whole:
                prefetch(nodes[AHEAD].summary)
                prefetch(nodes[AHEAD].entries.data)
        return nodes[0]

    cdef int enqueue(self, GrowingNode* node, int parent) except -1 nogil:
        append(&self.queue, &node, sizeof(GrowingNode*))
        (<Node*>extend(&self.links, sizeof(Node))).parent = parent
        self.n_nodes += 1
        return 0

    cdef int number_nodes(self) except -1 nogil:
        cdef Py_ssize_t i, n_children, position = 0, n_bytes = BYTES_PER_TASK
        cdef GrowingNode* node
        cdef Node* link
        self.enqueue(self.tree.root, -1)
        while position < self.n_nodes:
            if n_bytes >= BYTES_PER_TASK:
                (<Task*>extend(&self.tasks, sizeof(Task)))[0], n_bytes = Task(position, self.n_entries), 0
            node, link = self.visit(position, self.n_nodes, False), <Node*>self.links.data + position
            link[0] = Node(link.parent, 0, 0, node.depth - self.tree.root.depth, self.n_rules, 0, 0)
            if node.n_children and not node.on_trial:
                link.first_child, link.n_children = self.n_nodes, node.n_children
                link.n_surrogates, link.n_competitors = node.n_surrogates, node.n_competitors
            for i in range(count_rules(link)):
                self.n_entries += primary_of(node)[i].n_entries
                n_bytes += primary_of(node)[i].n_entries * sizeof(Entry)
            self.n_rules += count_rules(link)
            n_bytes += sizeof(GrowingNode) + self.width * sizeof(double)
            n_children = link.n_children  # enqueuing may move the link
            for i in range(n_children):
                self.enqueue(node.children + i, position)
            position += 1
        (<Task*>extend(&self.tasks, sizeof(Task)))[0] = Task(position, self.n_entries)
        return 0

    cdef Py_ssize_t copy_rules(self, const GrowingNode* node, const Node* link, Py_ssize_t first_entry) noexcept nogil:
        """Return where the next node's entries go."""
        cdef const char* stowed = node.stowed.data
        cdef Entry* entries
        cdef Rule* rule
        cdef int i
        for i in range(count_rules(link)):
            rule = <Rule*>memcpy(self.rules + link.first_rule + i, primary_of(node) + i, sizeof(Rule))
            entries = self.entries + first_entry
            if stowed == NULL:
                memcpy(entries, <const Entry*>node.entries.data + rule.first_entry, rule.n_entries * sizeof(Entry))
            else:
                stowed = unstow_entries(entries, stowed, rule, self.tree.store.coding.columns.columns)
            rule.first_entry, first_entry = first_entry, first_entry + rule.n_entries
        return first_entry

    def copy_nodes(self, Py_ssize_t task):
        cdef const Task* own = <const Task*>self.tasks.data + task
        cdef Py_ssize_t position, first_entry = own.first_entry, n_sums = plain_width(&self.tree.layout)
        cdef GrowingNode* node
        cdef const Node* link
        cdef double* summary
        with nogil:
            for position in range(own.position, own[1].position):
                node, link = self.visit(position, own[1].position, True), <const Node*>self.links.data + position
                summary = <double*>memcpy(self.summaries + position * self.width, node.summary, n_sums * sizeof(double))
                if self.width > n_sums:
                    summary[n_sums], summary[n_sums + 1] = node.loss, node.quantile
                self.bounds[2 * position], self.bounds[2 * position + 1] = node.lowest, node.highest
                first_entry = self.copy_rules(node, link, first_entry)
                if link.n_children == 0:
                    self.tree.store.mark_leaf(&node.rows, position)
                if self.uses_up:
                    release_node(node)
                    if link.n_children == 0:
                        free_below(node)


def flatten(GrowingTree tree not None, map_tasks=map, bint uses_up=False):
    """The nodes as arrays, breadth first. Splits that are still on trial are left out.

    Under a quantile, a summary goes on with the node's loss, as its DEVIANCE, and then its quantile.
    If this `uses_up` the tree, it frees what each node holds while that is in cache.
    """
    if tree.is_used_up:
        raise ValueError("this tree was used up by an earlier flattening")
    tree.is_used_up = uses_up
    cdef Flattening own = Flattening()
    own.tree, own.uses_up = tree, uses_up
    own.width = plain_width(&tree.layout) + (2 if tree.settings.limits.quantile else 0)
    with nogil:
        own.number_nodes()
    own.grown = grown = Grown(
        array_of(&own.links, NODE_DTYPE), np.empty(own.n_rules, RULE_DTYPE), np.zeros(own.n_entries, ENTRY_DTYPE),
        np.empty((own.n_nodes, own.width)), np.empty((own.n_nodes, 2)), np.array(tree.complete, bool),
    )
    own.rules, own.entries = <Rule*>start_of(grown.rules), <Entry*>start_of(grown.entries)
    own.summaries, own.bounds = <double*>start_of(grown.summaries), <double*>start_of(grown.bounds)
    list(map_tasks(own.copy_nodes, range(own.tasks.size // sizeof(Task) - 1)))
    if uses_up:
        tree.root.n_children = 0  # nothing below it is left to free
    return grown
