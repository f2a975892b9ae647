# Reading one value of a column as a key: an int64 that sorts as the values do.

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport INT32_MAX, INT64_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from .types cimport FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, MISSING_LEVEL, UINT8, UINT16, Chunk, Column, Storage


# What a value is: ORDINARY, or the number of a free bin, where special code i is 1 + i.
cdef enum:
    ORDINARY = -1
    MISSING = 0


# The rows from `start` up to `stop`, whose value lies at one place of a sparse column.
cdef struct Run:
    int32_t start
    int32_t stop
    int32_t place


# Some neighbouring values of a column, a stride apart.
cdef struct Stretch:
    const char* address
    Py_ssize_t count


cdef class Columns:
    cdef Column* columns
    cdef readonly Py_ssize_t n_inputs
    cdef readonly Py_ssize_t n_rows
    cdef readonly bint is_sparse
    cdef readonly object table
    cdef readonly dict allowed_cuts
    cdef list points


cdef inline bint holds_floats(const Column* column) noexcept nogil:
    return column.storage == FLOAT32 or column.storage == FLOAT64


cdef inline int64_t key_of_float(double value) noexcept nogil:
    cdef int64_t bits
    value += 0.0  # turns -0.0 into 0.0
    memcpy(&bits, &value, 8)
    # Doubles sort as their bits do, but the negative ones in reverse. `bits >> 63` is all ones for those, so all but
    # their sign is flipped: -1.0 = BFF0..0 becomes C00F..F, above -2.0 = C000..0, which becomes BFFF..F.
    return bits ^ ((bits >> 63) & INT64_MAX)


cdef inline double float_of_key(int64_t key) noexcept nogil:
    cdef double value
    # The flip of key_of_float is its own inverse.
    key ^= (key >> 63) & INT64_MAX
    memcpy(&value, &key, 8)
    return value


cdef inline double load_float(const char* address, Storage storage) noexcept nogil:
    return (<const float*>address)[0] if storage == FLOAT32 else (<const double*>address)[0]


cdef inline int64_t load_integer(const char* address, Storage storage) noexcept nogil:
    if storage == INT64:
        return (<const int64_t*>address)[0]
    if storage == INT8:
        return (<const int8_t*>address)[0]
    if storage == INT16:
        return (<const int16_t*>address)[0]
    if storage == INT32:
        return (<const int32_t*>address)[0]
    if storage == UINT8:
        return (<const uint8_t*>address)[0]
    if storage == UINT16:
        return (<const uint16_t*>address)[0]
    return (<const uint32_t*>address)[0]


cdef inline Chunk chunk_around(const Column* column, Py_ssize_t place) noexcept nogil:
    """A column in one piece is its own chunk. A place past the end gets the last."""
    if column.n_chunks == 0:
        return Chunk(column.values, 0, PY_SSIZE_T_MAX)
    cdef const Chunk* chunk = column.chunks
    cdef Py_ssize_t half, remaining = column.n_chunks
    while remaining > 1:
        half = remaining >> 1
        chunk += half if chunk[half].start <= place else 0
        remaining -= half
    return chunk[0]


cdef inline const char* address_of(const Column* column, Py_ssize_t place) noexcept nogil:
    return chunk_around(column, place).origin + place * column.stride


cdef inline Stretch stretch_of(const Column* column, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """As many of the values from `start` up to `stop` as lie in the chunk of the first."""
    cdef Chunk chunk = chunk_around(column, start)
    return Stretch(chunk.origin + start * column.stride, min(stop, chunk.stop) - start)


cdef inline Py_ssize_t listed_before(const Column* column, Py_ssize_t row) noexcept nogil:
    """How many of the rows that a sparse column lists come before this one."""
    cdef Py_ssize_t half, count = 0, remaining = column.n_listed
    while remaining > 1:
        half = remaining >> 1
        count += half if column.listed[count + half] < row else 0
        remaining -= half
    return count + (remaining > 0 and column.listed[count] < row)


cdef inline Run run_around(const Column* column, Py_ssize_t row) noexcept nogil:
    """A listed row alone, or all the rows between two listed ones."""
    cdef Py_ssize_t place = listed_before(column, row)
    cdef int32_t following = column.listed[place] if place < column.n_listed else INT32_MAX
    if following == row:
        return Run(row, row + 1, place)
    return Run(column.listed[place - 1] + 1 if place else 0, following, column.n_listed)


cdef inline int read_key(const Column* column, Py_ssize_t row, int64_t* key) noexcept nogil:
    """Return ORDINARY or the value's free bin. The key of a level is its position, negative if it is unknown."""
    return read_key_at(column, run_around(column, row).place if column.is_sparse else row, key)


cdef inline int read_key_at(const Column* column, Py_ssize_t place, int64_t* key) noexcept nogil:
    """As read_key, by place among the column's values."""
    cdef const char* address = address_of(column, place)
    cdef double value
    cdef int i
    if column.gaps != NULL and column.gaps[place]:
        return MISSING
    if holds_floats(column):
        value = load_float(address, column.storage)
        if value != value:
            return MISSING
        key[0] = key_of_float(value)
    else:
        key[0] = load_integer(address, column.storage)
        if column.lookup != NULL:
            if key[0] < 0 or key[0] >= column.n_lookup:
                return MISSING
            key[0] = column.lookup[key[0]]
            if key[0] == MISSING_LEVEL:
                return MISSING
    for i in range(column.n_special):
        if key[0] == column.special[i]:
            return 1 + i
    return ORDINARY
