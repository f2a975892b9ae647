"""Rows to leaves.

Several rows take the steps of steps.pyx side by side, so that none waits for another's memory. A matrix of floats
is read where it lies; any other table is staged, a block of rows at a time, as columns of doubles that stay in cache.
A row that halts above a leaf takes that node by `route`, and goes on. A sparse table is walked row by row.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..core.columns cimport Columns, Run, holds_floats, load_float, load_integer, run_around
from ..core.interrupts cimport allow_interrupt
from ..core.memory cimport Buffer, allocate_zeros, release
from ..core.routing cimport UNSEEN, branch_by_rule
from ..core.types cimport (
    CACHE_LINE, FLOAT32, FLOAT64, INT32, INT64, INT8, MISSING_LEVEL, UNKNOWN_LEVEL, Column, Rule, Storage, prefetch,
)
from .blending cimport Blender, blend_block
from .steps cimport Router, Step, Steps, choose

import numpy as np


cdef enum:
    LANES = 16               # rows that walk side by side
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
    const Walk* walk, const Step** lanes, const Py_ssize_t* offsets, Storage storage, bint has_tables
) noexcept nogil:
    """Take steps until every lane has halted. The last two arguments are constants."""
    cdef const char** values = walk.values
    cdef const uint8_t* tables = walk.tables
    cdef const Step* step
    cdef const char* address
    cdef int32_t lane, moving = -1
    while moving < 0:
        moving = 0
        for lane in range(LANES):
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
    Walk* walk, const int32_t* rows, Py_ssize_t count, int32_t* positions, Storage storage, bint staged, bint has_tables
) noexcept nogil:
    """Find where each row stops. `rows` is padded to whole lanes, and the last three arguments are constants."""
    cdef const Step* lanes[LANES]
    cdef Py_ssize_t offsets[LANES]
    cdef Py_ssize_t lane, first = 0
    cdef int32_t position, branch
    cdef uint64_t waiting
    while first < count:
        for lane in range(LANES):
            lanes[lane] = walk.steps
            offsets[lane] = (first + lane if staged else rows[first + lane]) * walk.stride
        fetch_ahead(walk, offsets, staged)
        # A bit for each lane whose row has not stopped: 0b111 for three rows.
        waiting = (<uint64_t>1 << min(count - first, <Py_ssize_t>LANES)) - 1
        while waiting:
            advance(walk, lanes, offsets, storage, has_tables)
            for lane in range(LANES):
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
        first += LANES


cdef inline void stage_as(
    const Column* column, const int32_t* rows, Py_ssize_t count, double* staged,
    Storage storage, Py_ssize_t dense_stride,
) noexcept nogil:
    """Copy values as steps read them. `dense_stride` is 0, or a constant if the rows are adjacent in memory."""
    cdef const char* start = column.values + (rows[0] * dense_stride)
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


cdef const char* stage(
    const Column* column, const int32_t* rows, Py_ssize_t count, bint in_order, double* staged
) noexcept nogil:
    """Where steps find a block of one input: in `staged`, unless the column holds whole lanes of plain doubles."""
    cdef Py_ssize_t i, stride = column.stride if in_order else 0
    if column.storage == FLOAT64 and stride == 8 and column.gaps == NULL and count % LANES == 0:
        return column.values + rows[0] * stride
    if column.storage == FLOAT32 and stride == 4:
        stage_as(column, rows, count, staged, FLOAT32, 4)
    elif column.storage == INT64 and stride == 8:
        stage_as(column, rows, count, staged, INT64, 8)
    elif column.storage == INT32 and stride == 4:
        stage_as(column, rows, count, staged, INT32, 4)
    elif column.storage == INT8 and stride == 1:
        stage_as(column, rows, count, staged, INT8, 1)
    else:
        stage_as(column, rows, count, staged, column.storage, 0)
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


def find_leaves(Steps steps, Columns columns, const int32_t[::1] rows, Py_ssize_t start, int32_t[::1] positions):
    """Fill `positions` with the leaves of rows[start:], or of the table's rows from `start` on if `rows` is None.

    A row that is distributed gets that node's position, and one that is refused gets its complement. Returns how many
    rows stopped in these ways.
    """
    cdef Walk walk = Walk(
        steps.router(columns), steps.steps, &steps.slots[0], &steps.tables[0], NULL, 0, columns.n_inputs, 0
    )
    cdef Py_ssize_t i, j, count, done = 0, n_rows = len(positions), n_inputs = columns.n_inputs
    if n_inputs == 0:
        positions[:] = 0
        return 0
    cdef Shortcut* shortcuts
    if columns.is_sparse:
        shortcuts = <Shortcut*>allocate_zeros(len(steps.links) * sizeof(Shortcut))
        with nogil:
            for i in range(n_rows):
                positions[i] = walk_sparse_row(&walk, shortcuts, start + i if rows is None else rows[start + i])
        free(shortcuts)
        return walk.n_stopped
    cdef bint staged = not is_float_matrix(columns.columns, n_inputs), has_tables = steps.has_tables
    cdef const uint8_t* tested = &steps.tested[0]
    cdef Py_ssize_t block = min(n_rows, <Py_ssize_t>MAX_BLOCK, STAGED_VALUES // n_inputs if staged else n_rows)
    block += LANES - block % LANES
    cdef int32_t block_rows[MAX_BLOCK + LANES]
    # One pointer per input, then each input's staged values.
    cdef double* scratch = <double*>allocate_zeros(n_inputs * (1 + block if staged else 1) * sizeof(double))
    cdef double* copies = scratch + n_inputs
    walk.values, walk.stride = <const char**>scratch, sizeof(double) if staged else columns.columns[0].stride
    with nogil:
        while done < n_rows:
            count = min(n_rows - done, block)
            for i in range(count):
                block_rows[i] = start + done + i if rows is None else rows[start + done + i]
            for i in range(count, block):
                block_rows[i] = block_rows[0]
            for j in range(n_inputs):
                if not staged:
                    walk.values[j] = columns.columns[j].values
                elif tested[j]:
                    walk.values[j] = stage(columns.columns + j, block_rows, count, rows is None, copies + j * block)
                else:
                    walk.values[j] = <const char*>(copies + j * block)
            if has_tables:
                walk_rows(&walk, block_rows, count, &positions[done], FLOAT64, True, True)
            elif staged:
                walk_rows(&walk, block_rows, count, &positions[done], FLOAT64, True, False)
            elif columns.columns[0].storage == FLOAT32:
                walk_rows(&walk, block_rows, count, &positions[done], FLOAT32, False, False)
            else:
                walk_rows(&walk, block_rows, count, &positions[done], FLOAT64, False, False)
            done += count
    free(scratch)
    return walk.n_stopped


def blend(
    Steps steps, Columns columns, const int32_t[::1] rows, const double[::1] shares, const double[:, ::1] values
):
    """The mean of `values` over the leaves that each row reaches, and the node that refuses each row, or -1."""
    cdef Router router = steps.router(columns)
    result = np.zeros((len(rows), values.shape[1])), np.full(len(rows), -1, np.int32)
    cdef double[:, ::1] means = result[0]
    cdef int32_t[::1] refusing = result[1]
    cdef Py_ssize_t start = 0, n = rows.shape[0]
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
                blend_block(&blender, &rows[0], start, min(start + MAX_BLOCK, n))
                start += MAX_BLOCK
    finally:
        release(&blender.visits)
        release(&blender.fractions)
        release(&blender.here)
    return result
