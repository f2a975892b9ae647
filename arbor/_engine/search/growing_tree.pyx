"""A tree under construction, and its conversion to flat arrays."""

cimport cython
from libc.math cimport fabs
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..core.flags cimport count_flags
from ..core.impurities cimport CUSTOM, has_deviance
from ..core.memory cimport Scratch, allocate_zeros, append, extend, release, take_zeros
from ..core.records cimport (
    SQUARED, UNWEIGHTED, lane_t, make_layout, nothing_between, plain_width, with_outputs, with_parts,
)
from ..core.types cimport (
    CLASSES, LEAST_VARIANCE, MAX_BRANCHES, MEAN, ROWS, SSE, TIE, WEIGHT, Column, Entry, Node, prefetch,
)
from ..rows.gaps cimport find_complete
from ..rows.histogram cimport Axis, axes_of, grid_of
from ..core.settings cimport Limits
from ..rows.store cimport LOAD, Request, free_rows
from .quantiles cimport measure_quantile
from .stowed_entries cimport unstow_entries

from collections import namedtuple

import numpy as np

from ..core.columns import ENTRY_DTYPE, NODE_DTYPE, RULE_DTYPE

cdef enum:
    AHEAD = 8  # nodes

Grown = namedtuple("Grown", ["links", "rules", "entries", "summaries", "bounds", "complete"])


cdef GrowingNode* new_nodes(int n, const Layout* layout, Scratch arena) except NULL nogil:
    """Without an arena, they are the caller's to free."""
    cdef size_t size = sizeof(GrowingNode) + layout.summary_width * sizeof(double)
    cdef GrowingNode* nodes = <GrowingNode*>(allocate_zeros(n * size) if arena is None else take_zeros(arena, n * size))
    cdef int i
    for i in range(n):
        nodes[i].summary = <double*>(nodes + n) + i * layout.summary_width
    return nodes


cdef inline void release_own(Buffer* buffer) noexcept nogil:
    if buffer.capacity:
        release(buffer)


cdef void free_tree(GrowingNode* root) noexcept nogil:
    cdef GrowingNode* node = root
    while node != NULL:  # no recursion: trees can be very deep
        if node.n_children:
            node.n_children -= 1
            node = node.children + node.n_children
            continue
        release_own(&node.rules)
        release_own(&node.entries)
        release_own(&node.stowed)
        release_own(&node.histogram.grid)
        release_own(&node.histogram.edges)
        free_rows(&node.rows)
        node = node.parent
    free(root)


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


cdef inline void prefetch_queued(const Buffer* queue, Py_ssize_t position) noexcept nogil:
    """Breadth first, nodes lie far apart in memory. Fetch a later one, and what a nearer one points to."""
    cdef GrowingNode** nodes = <GrowingNode**>queue.data + position
    if (position + 2 * AHEAD) * sizeof(GrowingNode*) < queue.size:
        prefetch(nodes[2 * AHEAD])
        prefetch(&nodes[2 * AHEAD].summary)
        prefetch(&nodes[2 * AHEAD].on_trial)
        prefetch(nodes[AHEAD].summary)
        prefetch(nodes[AHEAD].rules.data)
        prefetch(nodes[AHEAD].entries.data)


cdef object array_of(const Buffer* buffer, dtype):
    return np.frombuffer(bytearray(buffer.data[:buffer.size]) if buffer.size else bytearray(), dtype)


cdef object join_entries(const Buffer* nodes, Py_ssize_t n_entries, const Column* columns):
    """The entries of all split nodes, written straight to their array: with many levels they are most of a tree."""
    entries = np.zeros(n_entries, ENTRY_DTYPE)
    cdef uint8_t[::1] raw = entries.view(np.uint8)
    cdef Entry* out = <Entry*>&raw[0] if n_entries else NULL
    cdef const GrowingNode* node
    cdef const Rule* rule
    cdef const char* stowed
    cdef size_t position, i
    for position in range(nodes.size // sizeof(GrowingNode*)):
        node = (<GrowingNode**>nodes.data)[position]
        stowed = node.stowed.data
        for i in range(1 + node.n_surrogates + node.n_competitors if node.n_children and not node.on_trial else 0):
            rule = <const Rule*>node.rules.data + i
            if stowed == NULL:
                memcpy(out, <const Entry*>node.entries.data + rule.first_entry, rule.n_entries * sizeof(Entry))
            else:
                stowed = unstow_entries(out, stowed, rule, columns)
            out += rule.n_entries
    return entries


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
        free_tree(self.root)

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

    def flatten(self):
        """The nodes as arrays, breadth first. Splits that are still on trial are left out.

        Under a quantile, a summary goes on with the node's loss, as its DEVIANCE, and then its quantile.
        """
        cdef Buffer queue, links, rules, summaries, bounds
        queue = links = rules = summaries = bounds = Buffer(NULL, 0, 0)
        cdef Py_ssize_t position = 0, i, n_entries = 0, n_children
        cdef GrowingNode* node = self.root
        cdef GrowingNode* child
        cdef Node* link
        cdef Rule* copied
        try:
            append(&queue, &node, sizeof(GrowingNode*))
            (<Node*>extend(&links, sizeof(Node))).parent = -1
            while position < <Py_ssize_t>(queue.size // sizeof(GrowingNode*)):
                node, link = (<GrowingNode**>queue.data)[position], <Node*>links.data + position
                prefetch_queued(&queue, position)
                n_children = 0 if node.on_trial else node.n_children
                link[0] = Node(
                    link.parent, 0, n_children, node.depth - self.root.depth, rules.size // sizeof(Rule), 0, 0
                )
                append(&summaries, node.summary, plain_width(&self.layout) * sizeof(double))
                if self.settings.limits.quantile:
                    append(&summaries, &node.loss, 2 * sizeof(double))
                append(&bounds, &node.lowest, 2 * sizeof(double))
                if n_children == 0:
                    self.store.mark_leaf(&node.rows, position)
                else:
                    link.first_child = queue.size // sizeof(GrowingNode*)
                    link.n_surrogates, link.n_competitors = node.n_surrogates, node.n_competitors
                    copied = <Rule*>append(&rules, node.rules.data, node.rules.size)
                    for i in range(1 + node.n_surrogates + node.n_competitors):
                        copied[i].first_entry, n_entries = n_entries, n_entries + copied[i].n_entries
                for i in range(n_children):
                    child = node.children + i
                    append(&queue, &child, sizeof(GrowingNode*))
                    (<Node*>extend(&links, sizeof(Node))).parent = position
                position += 1
            entries = join_entries(&queue, n_entries, self.store.coding.columns.columns)
            return Grown(
                array_of(&links, NODE_DTYPE), array_of(&rules, RULE_DTYPE), entries,
                array_of(&summaries, np.float64).reshape(position, -1), array_of(&bounds, np.float64).reshape(-1, 2),
                np.array(self.complete, bool),
            )
        finally:
            release(&queue)
            release(&links)
            release(&rules)
            release(&summaries)
            release(&bounds)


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
