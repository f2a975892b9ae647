"""Rows to leaves.

Several rows take the steps of steps.pyx side by side, so that none waits for another's memory. A matrix of floats
is read where it lies; any other table is staged, a block of rows at a time, as columns of doubles that stay in cache.
A row that halts above a leaf takes that node by `route`, and goes on. A sparse table is walked row by row.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ..core.columns cimport Columns, Run, chunk_around, holds_floats, load_float, load_integer, run_around
from ..core.interrupts cimport allow_interrupt
from ..core.memory cimport Buffer, allocate, allocate_zeros, release, reserve
from ..core.routing cimport UNSEEN, branch_by_rule
from ..core.types cimport (
    CACHE_LINE, FLOAT32, FLOAT64, INT32, INT64, INT8, MISSING_LEVEL, UNKNOWN_LEVEL, Chunk, Column, Rule, Storage,
    prefetch,
)
from .blending cimport Blender, add_whole_row, blend_rows, release_blender
from .steps cimport Router, Step, Steps, choose, router_of

import numpy as np


cdef enum:
    LANES = 16               # rows that walk side by side
    FEW_ROWS = 4             # fewer than this walk one at a time
    AHEAD = 48               # rows between one that is fetched and one that walks
    MAX_FETCHED_LINES = 8    # of one row of a matrix
    MAX_BLOCK = 2048         # rows
    STAGED_VALUES = 1 << 15  # in a block, to fit the second-level cache

# With this bit set, the position of a level reads as an ordinary double. A subnormal one would be slow to multiply.
cdef uint64_t LEVEL_TAG = <uint64_t>1 << 62


cdef struct Walk:
    Router router
    const Step* steps
    const int64_t* slots
    const uint8_t* tables
    bint has_tables
    bint fetches         # whether the rows are not yet in cache
    const char** values  # where each input's values start
    Py_ssize_t stride
    Py_ssize_t n_inputs
    Py_ssize_t n_stopped


# At one node, the rows from `start` up to `stop` are known to go to one child.
cdef struct Shortcut:
    int32_t start
    int32_t stop
    int32_t child


cdef inline void advance(
    const Walk* walk, const Step** lanes, const Py_ssize_t* offsets, int n_lanes, Storage storage, bint has_tables
) noexcept nogil:
    """Take steps until every lane has halted. The last three arguments are constants."""
    cdef const char** values = walk.values
    cdef const uint8_t* tables = walk.tables
    cdef const Step* step
    cdef const char* address
    cdef int32_t lane, moving = -1
    while moving < 0:
        moving = 0
        for lane in range(n_lanes):
            step = lanes[lane]
            address = values[step.input] + offsets[lane]
            lanes[lane] = step.next[step.sign * load_float(address, storage) >= step.cut] + (
                tables[step.table + ((<const uint64_t*>address)[0] & step.mask)] if has_tables else 0
            )
            # `halt` is -1 in a step that moves on, so the sign stays set while any lane does.
            moving |= lanes[lane].halt


cdef inline void fetch_ahead(const Walk* walk, const Py_ssize_t* offsets, bint staged) noexcept nogil:
    """Steps read in an order that the processor cannot foresee."""
    cdef Py_ssize_t j, line, ahead = AHEAD * walk.stride
    if staged:
        for j in range(walk.n_inputs):
            for line in range(LANES * <Py_ssize_t>sizeof(double) // CACHE_LINE):
                prefetch(walk.values[j] + offsets[0] + ahead + line * CACHE_LINE)
    else:
        for line in range(min((walk.stride - 1) // CACHE_LINE + 1, <Py_ssize_t>MAX_FETCHED_LINES)):
            for j in range(LANES):
                prefetch(walk.values[0] + offsets[j] + ahead + line * CACHE_LINE)


cdef inline void walk_rows(
    Walk* walk, const int32_t* rows, Py_ssize_t count, int32_t* positions,
    int n_lanes, Storage storage, bint staged, bint has_tables,
) noexcept nogil:
    """Find where each row stops. `rows` is padded to whole lanes, and the last four arguments are constants."""
    cdef const Step* lanes[LANES]
    cdef Py_ssize_t offsets[LANES]
    cdef Py_ssize_t lane, first = 0
    cdef int32_t position, branch
    cdef uint64_t waiting
    while first < count:
        for lane in range(n_lanes):
            lanes[lane] = walk.steps
            offsets[lane] = (first + lane if staged else rows[first + lane]) * walk.stride
        if n_lanes == LANES and walk.fetches:
            fetch_ahead(walk, offsets, staged)
        # A bit for each lane whose row has not stopped: 0b111 for three rows.
        waiting = (<uint64_t>1 << min(count - first, <Py_ssize_t>n_lanes)) - 1
        while waiting:
            advance(walk, lanes, offsets, n_lanes, storage, has_tables)
            for lane in range(n_lanes):
                if not waiting >> lane & 1:
                    continue
                position = lanes[lane].halt
                if walk.router.links[position].n_children:
                    branch = choose(&walk.router, position, rows[first + lane])
                    if branch >= 0:
                        lanes[lane] = walk.steps + walk.slots[walk.router.links[position].first_child + branch]
                        continue
                    position = ~position if branch == UNSEEN else position
                    walk.n_stopped += 1
                positions[first + lane] = position
                waiting ^= <uint64_t>1 << lane
        first += n_lanes


cdef inline void stage_as(
    const Column* column, const char* origin, const int32_t* rows, Py_ssize_t count, double* staged,
    Storage storage, Py_ssize_t dense_stride,
) noexcept nogil:
    """Copy values as steps read them. `dense_stride` is 0, or a constant if the rows are adjacent in memory."""
    cdef const char* start = origin + (rows[0] * dense_stride)
    cdef const int32_t* lookup = column.lookup
    cdef const char* address
    cdef Py_ssize_t i, stride = column.stride, n_lookup = column.n_lookup
    cdef int64_t code
    for i in range(count):
        address = start + (i * dense_stride if dense_stride else rows[i] * stride)
        if storage == FLOAT32 or storage == FLOAT64:
            staged[i] = load_float(address, storage)
        elif lookup == NULL:
            staged[i] = <double>load_integer(address, storage)
        else:
            code = load_integer(address, storage)
            code = lookup[code] if <uint64_t>code < <uint64_t>n_lookup else MISSING_LEVEL
            staged[i] = staged_level(max(code, <int64_t>UNKNOWN_LEVEL))


cdef inline double staged_level(int64_t position) noexcept nogil:
    cdef uint64_t bits = LEVEL_TAG | (position - UNKNOWN_LEVEL)
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline void stage_chunk(
    const Column* column, const char* origin, const int32_t* rows, Py_ssize_t count, Py_ssize_t stride, double* staged
) noexcept nogil:
    if column.storage == FLOAT32 and stride == 4:
        stage_as(column, origin, rows, count, staged, FLOAT32, 4)
    elif column.storage == FLOAT64 and stride == 8:
        stage_as(column, origin, rows, count, staged, FLOAT64, 8)
    elif column.storage == INT64 and stride == 8:
        stage_as(column, origin, rows, count, staged, INT64, 8)
    elif column.storage == INT32 and stride == 4:
        stage_as(column, origin, rows, count, staged, INT32, 4)
    elif column.storage == INT8 and stride == 1:
        stage_as(column, origin, rows, count, staged, INT8, 1)
    else:
        stage_as(column, origin, rows, count, staged, column.storage, 0)


cdef const char* stage(
    const Column* column, const int32_t* rows, Py_ssize_t count, bint in_order, double* staged
) noexcept nogil:
    """Where steps find a block of one input: in `staged`, unless the column holds whole lanes of plain doubles."""
    cdef Py_ssize_t i, stop, done = 0, stride = column.stride if in_order else 0
    cdef bint holds_plain_doubles = column.storage == FLOAT64 and stride == 8 and column.gaps == NULL
    cdef Chunk chunk
    while done < count:
        chunk = chunk_around(column, rows[done])
        if in_order or column.n_chunks == 0:
            stop = done + min(count - done, chunk.stop - rows[done])
        else:
            stop = done + 1
            while stop < count and chunk.start <= rows[stop] < chunk.stop:
                stop += 1
        if holds_plain_doubles and stop - done == count and count % LANES == 0:
            return chunk.origin + rows[0] * stride
        stage_chunk(column, chunk.origin, rows + done, stop - done, stride, staged + done)
        done = stop
    cdef double choices[2]
    if column.gaps != NULL:
        choices[1] = NAN if column.lookup == NULL else staged_level(MISSING_LEVEL)
        for i in range(count):
            # Indexing in place of an `if`, which scattered gaps would mispredict.
            choices[0] = staged[i]
            staged[i] = choices[column.gaps[rows[i]] != 0]
    return <const char*>staged


cdef bint is_float_matrix(const Column* columns, Py_ssize_t n_inputs) noexcept:
    """Whether the columns are floats of one width, stored row by row."""
    cdef Py_ssize_t j
    for j in range(n_inputs):
        if columns[j].storage != columns[0].storage or columns[j].stride != columns[0].stride or columns[j].gaps:
            return False
    return n_inputs > 0 and holds_floats(columns) and columns[0].stride > 8


cdef int32_t walk_sparse_row(Walk* walk, Shortcut* shortcuts, int32_t row) noexcept nogil:
    """Where a row stops. Each node notes the run of rows that share its value, which spares the next ones a search."""
    cdef const Router* router = &walk.router
    cdef const Rule* rule
    cdef int32_t branch, child, position = 0
    cdef Run run
    while True:
        while shortcuts[position].start <= row < shortcuts[position].stop:
            position = shortcuts[position].child
        if router.links[position].n_children == 0:
            return position
        branch = choose(router, position, row)
        if branch < 0:
            walk.n_stopped += 1
            return ~position if branch == UNSEEN else position
        child, rule = router.links[position].first_child + branch, router.rules + router.links[position].first_rule
        if branch_by_rule(router.columns, rule, router.entries, row) >= 0:  # no other input had a say
            run = run_around(router.columns + rule.input, row)
            shortcuts[position] = Shortcut(run.start, run.stop, child)
        position = child


cdef Walk walk_of(Steps steps, Router router) noexcept:
    return Walk(router, steps.steps, &steps.slots[0], &steps.tables[0], steps.has_tables, True, NULL, 0, 0, 0)


@cython.final
cdef class Block:
    """Some rows of a table at a time, as steps read them. Any number of trees may then walk them."""

    cdef Columns columns
    cdef const uint8_t* tested
    cdef bint staged
    cdef Py_ssize_t size, count
    cdef int32_t rows[MAX_BLOCK + LANES]
    cdef const char** values  # one pointer per input, then each input's staged values
    cdef Shortcut* shortcuts  # for a sparse table, one per node

    def __cinit__(self, Columns columns, const uint8_t[::1] tested, Py_ssize_t n_rows, Py_ssize_t n_nodes):
        cdef Py_ssize_t n_inputs = columns.n_inputs
        self.columns, self.tested = columns, &tested[0]
        self.staged = n_inputs and not columns.is_sparse and not is_float_matrix(columns.columns, n_inputs)
        self.size = min(n_rows, <Py_ssize_t>MAX_BLOCK, STAGED_VALUES // n_inputs if self.staged else n_rows)
        self.size += LANES - self.size % LANES
        self.values = <const char**>allocate_zeros(n_inputs * (1 + self.staged * self.size) * sizeof(double))
        if columns.is_sparse:
            self.shortcuts = <Shortcut*>allocate_zeros(n_nodes * sizeof(Shortcut))

    def __dealloc__(self):
        free(self.values)
        free(self.shortcuts)

    cdef void load(self, const int32_t* rows, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Take as many as fit of rows[first:stop], or of the table's own rows if `rows` is NULL."""
        cdef const Column* columns = self.columns.columns
        cdef double* copies = <double*>self.values + self.columns.n_inputs
        cdef Py_ssize_t i, j
        self.count = min(stop - first, self.size)
        for i in range(self.count):
            self.rows[i] = first + i if rows == NULL else rows[first + i]
        for i in range(self.count, self.size):
            self.rows[i] = self.rows[0]
        for j in range(self.columns.n_inputs):
            if not self.staged:
                self.values[j] = columns[j].values
            elif self.tested[j]:
                self.values[j] = stage(columns + j, self.rows, self.count, rows == NULL, copies + j * self.size)
            else:
                self.values[j] = <const char*>(copies + j * self.size)

    cdef void send(self, Walk* walk, Py_ssize_t first_node, int32_t* positions) noexcept nogil:
        """Find where each row stops in a tree. `first_node` counts the nodes of the trees before it."""
        cdef Py_ssize_t i, count = self.count
        cdef Storage storage = FLOAT64 if self.staged else self.columns.columns[0].storage
        walk.values, walk.n_inputs = self.values, self.columns.n_inputs
        walk.stride = sizeof(double) if self.staged else self.columns.columns[0].stride
        if walk.n_inputs == 0:
            memset(positions, 0, count * sizeof(int32_t))
        elif self.shortcuts != NULL:
            for i in range(count):
                positions[i] = walk_sparse_row(walk, self.shortcuts + first_node, self.rows[i])
        elif count < FEW_ROWS:
            walk_rows(walk, self.rows, count, positions, 1, storage, self.staged, walk.has_tables)
        elif walk.has_tables:
            walk_rows(walk, self.rows, count, positions, LANES, FLOAT64, True, True)
        elif self.staged:
            walk_rows(walk, self.rows, count, positions, LANES, FLOAT64, True, False)
        elif storage == FLOAT32:
            walk_rows(walk, self.rows, count, positions, LANES, FLOAT32, False, False)
        else:
            walk_rows(walk, self.rows, count, positions, LANES, FLOAT64, False, False)


def find_leaves(Steps steps, Columns columns, const int32_t[::1] rows, Py_ssize_t start, int32_t[::1] positions):
    """Fill `positions` with the leaves of rows[start:], or of the table's rows from `start` on if `rows` is None.

    A row that is distributed gets that node's position, and one that is refused gets its complement. Returns how many
    rows stopped in these ways.
    """
    cdef Walk walk = walk_of(steps, steps.router(columns))
    cdef Py_ssize_t done = 0, n_rows = len(positions)
    cdef Block block = Block(columns, steps.tested, n_rows, len(steps.links))
    with nogil:
        while done < n_rows:
            block.load(NULL if rows is None else &rows[0], start + done, start + n_rows)
            block.send(&walk, 0, &positions[done])
            done += block.count
    return walk.n_stopped


def blend(
    Steps steps, Columns columns, const int32_t[::1] rows, const double[::1] shares, const double[:, ::1] values
):
    """The mean of `values` over the leaves that each row reaches, and the node that refuses each row, or -1."""
    cdef Router router = steps.router(columns)
    result = np.zeros((len(rows), values.shape[1])), np.empty(len(rows), np.int32)
    cdef double[:, ::1] means = result[0]
    cdef int32_t[::1] refusing = result[1]
    cdef Py_ssize_t i, start = 0, n = rows.shape[0]
    cdef Buffer empty = Buffer(NULL, 0, 0)
    if n == 0:
        return result
    cdef Blender blender = Blender(
        router, &shares[0], &values[0, 0], values.shape[1], &means[0, 0], &refusing[0], empty, empty, empty
    )
    try:
        with nogil:
            while start < n:
                allow_interrupt()
                for i in range(start, min(start + MAX_BLOCK, n)):
                    add_whole_row(&blender, rows[i], i)
                blend_rows(&blender)
                start += MAX_BLOCK
    finally:
        release_blender(&blender)
    return result


cdef inline bint is_distributed(const Blender* blender, int32_t stop) noexcept nogil:
    return stop >= 0 and blender.router.links[stop].n_children


cdef int blend_stopped(Blender* blender, Buffer* means, const int32_t* rows, int32_t* stops, int n) except -1 nogil:
    """Give the distributed ones among some rows their means. The stop of one that is refused becomes a complement."""
    cdef size_t size = n * blender.width * sizeof(double)
    cdef int i
    blender.means = <double*>memset(reserve(means, size), 0, size)
    for i in range(n):
        if is_distributed(blender, stops[i]):
            add_whole_row(blender, rows[i], i)
    blend_rows(blender)
    for i in range(n):
        if is_distributed(blender, stops[i]) and blender.refusing[i] >= 0:
            stops[i] = ~blender.refusing[i]
    return 0


cdef void add_values(
    double* totals, const Blender* blender, const int32_t* stops, Py_ssize_t n, bint any_stopped
) noexcept nogil:
    cdef Py_ssize_t i, k, width = blender.width
    cdef const double* values = blender.values
    cdef const double* added
    if width == 1 and not any_stopped:
        for i in range(n):
            totals[i] += values[stops[i]]
        return
    for i in range(n):
        added = values + stops[i] * width
        if any_stopped and is_distributed(blender, stops[i]):
            added = blender.means + i * width
        for k in range(width):
            totals[i * width + k] += added[k]


@cython.final
cdef class Walks:
    """Trees whose steps read the same inputs. `shares` and `values` cover their nodes, one tree after another."""

    cdef list steps
    cdef Walk* walks
    cdef Py_ssize_t n_trees
    cdef int64_t[::1] first_node
    cdef const uint8_t[::1] tested
    cdef const double[::1] shares
    cdef const double[:, ::1] values

    def __cinit__(self, steps, const double[::1] shares, const double[:, ::1] values):
        cdef Steps tree
        cdef Py_ssize_t t
        self.steps, self.n_trees, self.shares, self.values = list(steps), len(steps), shares, values
        self.first_node = np.zeros(self.n_trees + 1, np.int64)
        self.walks = <Walk*>allocate(self.n_trees * sizeof(Walk))
        inputs = self.steps[0].inputs
        tested = np.zeros(len(inputs) + 1, np.uint8)
        for t, tree in enumerate(self.steps):
            if tree.inputs is not inputs:
                raise ValueError("the trees must share their inputs")
            self.walks[t] = walk_of(tree, router_of(tree, NULL))
            self.walks[t].fetches = t == 0
            self.first_node[t + 1] = self.first_node[t] + len(tree.links)
            tested |= tree.tested
        if not len(shares) == len(values) == self.first_node[self.n_trees]:
            raise ValueError("every node needs a share and values")
        self.tested = tested

    def __dealloc__(self):
        free(self.walks)

    def send(self, Columns columns, Py_ssize_t start, double[:, ::1] totals, int32_t[:, ::1] positions):
        """For the rows from `start` on, add each tree's values to `totals` or, if that is None, fill `positions`.

        Returns None, or the first refusal that it meets: a tree, a row and a node.
        """
        cdef const Column* table = (<Steps>self.steps[0]).router(columns).columns
        cdef Py_ssize_t i, t, done = 0, n_rows = len(positions) if totals is None else len(totals)
        cdef Block block = Block(columns, self.tested, n_rows, len(self.shares))
        cdef int32_t stops[MAX_BLOCK + LANES]
        cdef int32_t refusing[MAX_BLOCK + LANES]
        cdef Walk walk
        cdef Buffer means = Buffer(NULL, 0, 0)
        cdef Blender blender
        memset(&blender, 0, sizeof(Blender))
        blender.width, blender.refusing = self.values.shape[1], refusing
        try:
            with nogil:
                while done < n_rows:
                    block.load(NULL, start + done, start + n_rows)
                    for t in range(self.n_trees):
                        walk = self.walks[t]
                        walk.router.columns = table
                        block.send(&walk, self.first_node[t], stops)
                        blender.router, blender.shares = walk.router, &self.shares[self.first_node[t]]
                        blender.values = &self.values[self.first_node[t], 0]
                        if walk.n_stopped and totals is not None:
                            blend_stopped(&blender, &means, block.rows, stops, block.count)
                        for i in range(block.count if walk.n_stopped else 0):
                            if stops[i] < 0:
                                with gil:
                                    return t, block.rows[i], ~stops[i]
                        if totals is not None:
                            add_values(&totals[done, 0], &blender, stops, block.count, walk.n_stopped > 0)
                        for i in range(block.count if totals is None else 0):
                            positions[done + i, t] = stops[i]
                    done += block.count
        finally:
            release_blender(&blender)
            release(&means)
