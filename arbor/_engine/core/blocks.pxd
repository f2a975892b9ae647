# A run of one column's values, widened to one type so that the loops over them can be vector code.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .columns cimport Stretch, holds_floats, load_float, load_integer, stretch_of
from .picking cimport MOST_PICKED
from .types cimport FLOAT32, FLOAT64, INT8, INT64, INTERVAL, Column, Storage

cdef enum:
    BLOCK = MOST_PICKED

ctypedef volatile uint32_t volatile_cell


# The column's gaps are not in it.
cdef struct Block:
    double values[BLOCK]   # of an interval column
    int64_t keys[BLOCK]    # of one that holds integers
    int32_t levels[BLOCK]  # of any other column: positions, which are negative for no known level


cdef inline void look_up(uint32_t* places, const uint32_t* table, Py_ssize_t n) noexcept nogil:
    """A loop of its own, kept scalar by `volatile`: gathering is slow, and would slow the vector work around it."""
    cdef Py_ssize_t i, k
    for i in range(n // 4):
        for k in range(4):
            places[4 * i + k] = (<volatile_cell*>table)[places[4 * i + k]]
    for i in range(n // 4 * 4, n):
        places[i] = (<volatile_cell*>table)[places[i]]


cdef inline void load_numbers(
    const char* address, Py_ssize_t stride, Storage storage, Py_ssize_t n, double* values
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = load_float(address + i * stride, storage)


cdef inline void load_integers(
    const char* address, Py_ssize_t stride, Storage storage, Py_ssize_t n, int64_t* keys
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        keys[i] = load_integer(address + i * stride, storage)


cdef inline void find_levels(Block* block, const Column* column, Py_ssize_t n) noexcept nogil:
    cdef uint64_t n_lookup = column.n_lookup
    cdef Py_ssize_t i
    for i in range(n):
        block.levels[i] = block.keys[i] if <uint64_t>block.keys[i] < n_lookup else 0
    if n_lookup:
        look_up(<uint32_t*>block.levels, <const uint32_t*>column.lookup, n)
    for i in range(n):
        # -1 if the key is outside the lookup. As an unsigned number, a negative key is too.
        block.levels[i] |= -<int32_t>(<uint64_t>block.keys[i] >= n_lookup)


cdef inline void load_stretch(const Column* column, Stretch stretch, double* values, int64_t* keys) noexcept nogil:
    if column.stride == 4 and column.storage == FLOAT32:  # a constant stride makes vector loads
        load_numbers(stretch.address, 4, FLOAT32, stretch.count, values)
    elif column.stride == 8 and column.storage == FLOAT64:
        load_numbers(stretch.address, 8, FLOAT64, stretch.count, values)
    elif holds_floats(column):
        load_numbers(stretch.address, column.stride, column.storage, stretch.count, values)
    elif column.stride == 1 and column.storage == INT8:
        load_integers(stretch.address, 1, INT8, stretch.count, keys)
    elif column.stride == 8 and column.storage == INT64:
        load_integers(stretch.address, 8, INT64, stretch.count, keys)
    else:
        load_integers(stretch.address, column.stride, column.storage, stretch.count, keys)


cdef inline void load_block(Block* block, const Column* column, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """Up to BLOCK values, by their places in the column."""
    cdef Stretch stretch
    cdef Py_ssize_t i, done = 0
    while done < n:
        stretch = stretch_of(column, start + done, start + n)
        load_stretch(column, stretch, block.values + done, block.keys + done)
        done += stretch.count
    if column.kind != INTERVAL:
        find_levels(block, column, n)
    elif not holds_floats(column):
        for i in range(n):
            block.values[i] = block.keys[i]
