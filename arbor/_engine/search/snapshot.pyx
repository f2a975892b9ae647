"""A copy of an open leaf, from which a later tree can go on without sending the rows down again."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..core.memory cimport allocate, allocate_zeros
from ..core.records cimport Form, Layout, Segment, record_at, record_size
from ..rows.store cimport Rows, free_rows
from .growing_tree cimport GrowingNode, OpenLeaf, new_nodes

import numpy as np


cdef int copy_rows(Rows* copy, const Rows* rows, Form form) except -1 nogil:
    """The segments stay as they are, since the rounding of sums depends on them."""
    cdef Py_ssize_t i, size
    free_rows(copy)
    copy.segments = <Segment*>allocate_zeros(rows.n_segments * sizeof(Segment))
    copy.n_segments = rows.n_segments
    for i in range(rows.n_segments):
        size = rows.segments[i].count * record_size(form)
        copy.segments[i] = Segment(<char*>allocate(size), rows.segments[i].count)
        memcpy(copy.segments[i].records, rows.segments[i].records, size)
    return 0


cdef int copy_node(GrowingNode* copy, const GrowingNode* node, const Layout* layout, bint with_rows) except -1 nogil:
    """All that a node has from its rows. Its depth and seed follow from its place."""
    memcpy(copy.summary, node.summary, layout.summary_width * sizeof(double))
    copy.lowest, copy.highest, copy.loss, copy.quantile = node.lowest, node.highest, node.loss, node.quantile
    return copy_rows(&copy.rows, &node.rows, layout.form) if with_rows else 0


cdef const Rows* local_rows(OpenLeaf leaf) except NULL:
    if leaf.node.rows.n_segments == 0:
        raise ValueError("the leaf has no rows in this process")
    return &leaf.node.rows


def layout_of(OpenLeaf leaf not None):
    """A snapshot fits the leaves for which this is the same."""
    return leaf.tree.layout.form, leaf.tree.layout.summary_width


def summary_of(OpenLeaf leaf not None):
    """With all its parts, as Grower.try_rule gives those of branches."""
    return np.array(<double[:leaf.tree.layout.summary_width]>leaf.node.summary)


def rows_of(OpenLeaf leaf not None):
    """The positions in the table of the rows that reach a leaf, wholly or in part."""
    cdef const Rows* rows = local_rows(leaf)
    cdef Py_ssize_t s, i, done = 0
    cdef int64_t[::1] found = np.empty(sum([rows.segments[s].count for s in range(rows.n_segments)]), np.int64)
    for s in range(rows.n_segments):
        for i in range(rows.segments[s].count):
            found[done + i] = record_at(rows.segments[s].records, i, leaf.tree.layout.form).row
        done += rows.segments[s].count
    return np.asarray(found)


@cython.final
cdef class Snapshot:
    """The figures of a leaf and, if asked for, its rows."""

    cdef GrowingNode* node
    cdef object layout

    def __cinit__(self, OpenLeaf leaf not None, bint with_rows):
        local_rows(leaf)
        self.node, self.layout = new_nodes(1, &leaf.tree.layout, None), layout_of(leaf)
        copy_node(self.node, leaf.node, &leaf.tree.layout, with_rows)

    def __dealloc__(self):
        if self.node != NULL:
            free_rows(&self.node.rows)
        free(self.node)

    def restore(self, OpenLeaf leaf not None, bint with_rows):
        """Put them in the place of those of an unsearched leaf, whose tree must be on the same table."""
        local_rows(leaf)
        if layout_of(leaf) != self.layout or (with_rows and self.node.rows.n_segments == 0):
            raise ValueError("the snapshot does not fit this leaf")
        copy_node(leaf.node, self.node, &leaf.tree.layout, with_rows)
