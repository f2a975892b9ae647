"""A tree under construction."""

cimport cython
from libc.math cimport fabs
from libc.stdlib cimport free
from libc.string cimport memset

from ..core.flags cimport count_flags
from ..core.impurities cimport CUSTOM, has_deviance
from ..core.memory cimport Scratch, allocate, release
from ..core.records cimport SQUARED, UNWEIGHTED, lane_t, make_layout, nothing_between, with_outputs, with_parts
from ..core.types cimport CLASSES, LEAST_VARIANCE, MAX_BRANCHES, MEAN, ROWS, SSE, TIE, WEIGHT
from ..rows.gaps cimport find_complete
from ..rows.histogram cimport Axis, axes_of, grid_of
from ..core.settings cimport Limits
from ..rows.store cimport LOAD, Request, free_rows
from .quantiles cimport measure_quantile

import numpy as np

from ..core.columns import ENTRY_DTYPE, RULE_DTYPE


cdef GrowingNode* new_nodes(int n, const Layout* layout, Scratch arena) except NULL nogil:
    """Without an arena, they are the caller's to free."""
    cdef size_t size = sizeof(GrowingNode) + layout.summary_width * sizeof(double)
    cdef GrowingNode* nodes = <GrowingNode*>(allocate(n * size) if arena is None else arena.take_exactly(n * size))
    cdef int i
    memset(nodes, 0, n * size)
    for i in range(n):
        nodes[i].summary = <double*>(nodes + n) + i * layout.summary_width
    return nodes


cdef inline void release_own(Buffer* buffer) noexcept nogil:
    if buffer.capacity:
        release(buffer)


cdef void release_node(GrowingNode* node) noexcept nogil:
    """Free what a node holds outside the arenas."""
    release_own(&node.rules)
    release_own(&node.entries)
    release_own(&node.stowed)
    release_own(&node.histogram.grid)
    release_own(&node.histogram.edges)
    free_rows(&node.rows)


cdef void free_below(GrowingNode* top) noexcept nogil:
    cdef GrowingNode* node = top
    while node != top or node.n_children:  # no recursion: trees can be very deep
        if node.n_children:
            node.n_children -= 1
            node = node.children + node.n_children
        else:
            release_node(node)
            node = node.parent


cdef double weighted_total(const GrowingNode* node, const Settings* settings) noexcept nogil:
    """The node's weight as the criterion sees it."""
    cdef double total = 0 if settings.limits.n_classes else node.summary[WEIGHT]
    cdef int k
    for k in range(settings.limits.n_classes):
        total += node.summary[CLASSES + k] * settings.class_weights[k]
    return total


cdef bint can_split(const double* summary, int depth, const Settings* settings) noexcept nogil:
    cdef int k, n_present = 0
    if depth >= settings.limits.max_depth or summary[ROWS] < settings.limits.split_size:
        return False
    for k in range(settings.limits.n_classes):
        n_present += summary[CLASSES + k] > 0
    if settings.limits.n_classes:
        return n_present > settings.limits.n_outputs
    return summary[SSE] > LEAST_VARIANCE * summary[WEIGHT] or settings.limits.kernel == CUSTOM


cdef object array_of(const Buffer* buffer, dtype):
    return np.frombuffer(bytearray(buffer.data[:buffer.size]) if buffer.size else bytearray(), dtype)


@cython.final
@cython.no_gc
cdef class Arenas:
    """Hidden from the garbage collector, which would empty the list while the tree's nodes are still to be freed."""

    def __cinit__(self):
        self.each = []


@cython.final
@cython.no_gc_clear  # the arenas must outlive the walk that frees what their nodes hold
cdef class GrowingTree:
    """A root over the store's rows. `start` says where in a larger tree it sits."""

    def __cinit__(self, Store store not None, settings, start):
        cdef const double[::1] class_weights = settings.class_weights
        cdef const int8_t[:, ::1] by_input = settings.by_input
        self.store, self.arrays = store, settings
        self.settings.limits = settings.limits
        shapes = (by_input.shape[0], by_input.shape[1], class_weights.shape[0])
        if shapes != (4, store.coding.n_inputs, MAX_BRANCHES + self.settings.limits.n_classes):
            raise ValueError("the settings were made for another table")
        self.settings.class_weights = &class_weights[0]
        self.settings.policies, self.settings.directions = &by_input[0, 0], &by_input[1, 0]
        self.allowed = <const uint8_t*>&by_input[2, 0]
        self.layout = make_layout(
            self.settings.limits.n_classes, self.settings.limits.weighted, self.settings.limits.kernel
        )
        self.layout.power = self.settings.limits.power
        self.layout = with_outputs(self.layout, self.settings.limits.n_outputs)
        if self.settings.limits.tested and self.settings.limits.weighted:
            if not self.settings.limits.weights_are_frequencies:
                # Only the second test of a split needs the classes' rows.
                needs_rows = self.settings.limits.confirms and self.layout.n_classes > 0
                self.layout = with_parts(self.layout, 1 + (UNWEIGHTED if needs_rows else SQUARED))
        self.complete = np.zeros(store.coding.n_inputs, np.uint8)
        self.survey_inputs()
        self.root, self.arenas = new_nodes(1, &self.layout, None), Arenas()
        self.root.depth, self.root.log_depth_factor = start.depth, start.log_depth_factor
        self.root.lowest, self.root.highest, self.root.seed = start.lowest, start.highest, self.settings.limits.seed
        cdef Request request = Request(LOAD, self.layout, 1, NULL, 0)
        cdef Scratch scratch = Scratch()
        with nogil:
            store.derive(&request, NULL, &self.root.rows, self.root.summary, scratch)
            self.measure(self.root, scratch)

    def __dealloc__(self):
        if self.root != NULL:
            free_below(self.root)
            release_node(self.root)
        free(self.root)

    cdef void survey_inputs(self) noexcept:
        cdef Py_ssize_t j
        self.n_allowed = count_flags(self.allowed, self.store.coding.n_inputs)
        if self.store.codes is None or self.store.coding.columns.is_sparse:
            return
        for j in range(self.store.coding.n_inputs):
            if self.allowed[j] and not needs_bins(self, j):
                self.can_sweep = True
                return

    cdef int measure(self, GrowingNode* node, Scratch scratch) except -1 nogil:
        """Give a new node the figures that cannot be merged from summaries, while it has its rows."""
        cdef const Limits* limits = &self.settings.limits
        if limits.quantile:
            measure_quantile(&node.quantile, &node.loss, &node.rows, self.layout.form, limits.quantile, scratch)
            node.loss *= limits.pinball_factor
        return 0

    cdef int note_gaps(self, Scratch scratch) except -1 nogil:
        """Read each input's bin of missing values in the root's histogram, or its codes if that leaves inputs out."""
        cdef const lane_t* edge
        cdef Py_ssize_t j, missing_bin, n_lanes = self.layout.n_lanes
        cdef const Axis* axis
        if not self.store.coding.columns.is_sparse and (
            self.root.histogram.edges.size == 0 or grid_of(&self.root.histogram).n_axes < self.store.coding.n_inputs
        ):
            return find_complete(&self.complete[0], self.store.codes, &self.root.rows, self.layout.form, scratch)
        self.complete[:] = True
        for j in range(grid_of(&self.root.histogram).n_axes):
            axis = axes_of(grid_of(&self.root.histogram)) + j
            missing_bin = axis.first - self.store.coding.maps[axis.input].n_free
            edge = <const lane_t*>self.root.histogram.edges.data + missing_bin * n_lanes
            self.complete[axis.input] = nothing_between(edge, edge + n_lanes, n_lanes)
        return 0

    @property
    def root_leaf(self):
        return leaf_of(self, self.root)

    def limit_depth(self, int max_depth):
        """Change the depth limit for Growers made from now on."""
        self.settings.limits.max_depth = max_depth


@cython.final
cdef class OpenLeaf:
    """A leaf of a GrowingTree that still has its rows, so that it can be searched and split."""

    def __init__(self):
        raise TypeError("open leaves come from a GrowingTree or a Grower")

    @property
    def n_rows(self):
        return self.node.summary[ROWS]

    @property
    def is_divisible(self):
        """Whether several threads could share the work on its rows."""
        return self.node.rows.n_segments > 1

    @property
    def weight(self):
        return weighted_total(self.node, &self.tree.settings)

    @property
    def is_admissible(self):
        """Whether a search could have made this leaf, as it may not have if its parent's rule was imposed."""
        cdef const Settings* settings = &self.tree.settings
        cdef const double* summary = self.node.summary
        cdef double weight = weighted_total(self.node, settings), mean = summary[MEAN]
        if summary[ROWS] < settings.limits.leaf_size or weight < settings.limits.min_weight:
            return False
        if settings.limits.min_events and settings.limits.min_events > (
            summary[CLASSES + settings.limits.event] if settings.limits.n_classes else summary[WEIGHT] * mean
        ):
            return False
        if settings.limits.n_classes > 1:
            mean = summary[CLASSES + 1] * settings.class_weights[1] / weight
        elif has_deviance(settings.limits.kernel) and not mean > 0:
            return False
        return self.node.lowest - TIE * fabs(mean) <= mean <= self.node.highest + TIE * fabs(mean)

    @property
    def rules(self):
        """The packed rules that a search has found, primary first, and their entries."""
        return array_of(&self.node.rules, RULE_DTYPE), array_of(&self.node.entries, ENTRY_DTYPE)

    @property
    def n_surrogates(self):
        return self.node.n_surrogates

    @property
    def n_branches(self):
        return primary_of(self.node).n_branches if self.node.rules.size else 0

    @property
    def priority(self):
        """What the primary rule does for the whole tree: its logworth, or its gain times the node's weight."""
        if self.node.rules.size == 0:
            return 0.0
        return primary_of(self.node).worth * (1 if self.tree.settings.limits.tested else self.weight)


cdef OpenLeaf leaf_of(GrowingTree tree, GrowingNode* node):
    cdef OpenLeaf leaf = OpenLeaf.__new__(OpenLeaf)
    leaf.tree, leaf.node = tree, node
    return leaf
