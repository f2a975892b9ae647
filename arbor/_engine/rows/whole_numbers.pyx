"""Which columns hold only whole numbers, and which of those no negative one."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t

from ..core.columns cimport Columns, Stretch, holds_floats, load_float, load_integer, stretch_of
from ..core.types cimport FLOAT32, FLOAT64, INT64, INTERVAL, Column, vectorised

import numpy as np

cdef enum:
    NEGATIVE = 1
    FRACTION = 2
    CACHED_CELLS = 1 << 15  # a block of a table stored by row stays in cache while each column is read
    FEWEST_ROWS = 64

ctypedef fused number:
    float
    double
    int64_t


cdef inline int64_t flags_of(double value) noexcept nogil:
    """NaN sets no flag. A number too large to have a fraction is not known to be whole."""
    cdef double size = fabs(value), fractionless = 4503599627370496.0  # 2**52, so adding it rounds
    cdef bint is_doubtful = (fabs(size + fractionless - fractionless - size) > 0) | (size >= fractionless)
    return NEGATIVE * <int64_t>(value < 0) | FRACTION * <int64_t>is_doubtful


cdef inline int64_t flags_of_run(const number* values, Py_ssize_t stride, Py_ssize_t n) noexcept nogil:
    cdef int64_t flags = 0
    cdef Py_ssize_t i
    if stride == sizeof(number):
        for i in range(n):
            flags |= flags_of(<double>values[i])
    else:
        for i in range(n):
            flags |= flags_of(<double>(<const number*>(<const char*>values + i * stride))[0])
    return flags


cdef inline int64_t flags_of_stretch(const Column* column, Py_ssize_t start, Stretch stretch) noexcept nogil:
    cdef const char* address = stretch.address
    cdef int64_t flags = 0
    cdef Py_ssize_t i, n = stretch.count
    if column.gaps == NULL and column.storage == FLOAT32:
        flags = flags_of_run(<const float*>address, column.stride, n)
    elif column.gaps == NULL and column.storage == FLOAT64:
        flags = flags_of_run(<const double*>address, column.stride, n)
    elif column.gaps == NULL and column.storage == INT64:
        flags = flags_of_run(<const int64_t*>address, column.stride, n)
    else:
        for i in range(start, start + n):
            if column.gaps == NULL or not column.gaps[i]:
                flags |= flags_of(
                    load_float(address, column.storage) if holds_floats(column)
                    else <double>load_integer(address, column.storage)
                )
            address += column.stride
    return flags


cdef vectorised mark(const Column* column, Py_ssize_t start, Py_ssize_t stop, uint8_t* out) noexcept nogil:
    cdef Stretch stretch
    while start < stop:
        stretch = stretch_of(column, start, stop)
        out[0] |= flags_of_stretch(column, start, stretch)
        start += stretch.count


def whole_numbers(Columns columns not None):
    """What Input.numbers should be for each column. A column is read only up to its first fraction."""
    cdef uint8_t[::1] flags = np.array([FRACTION * bool(own.unit) for own in columns.table.inputs], np.uint8)
    cdef Py_ssize_t j, n_values, n_open = 1, start = 0, step = FEWEST_ROWS
    cdef const Column* column
    with nogil:
        while n_open:
            n_open = 0
            for j in range(columns.n_inputs):
                column = columns.columns + j
                n_values = column.n_listed + 1 if column.is_sparse else columns.n_rows
                if column.kind != INTERVAL:
                    flags[j] = FRACTION
                elif start < n_values and not flags[j] & FRACTION:
                    mark(column, start, min(start + step, n_values), &flags[j])
                    n_open += 1
            start += step
            step = max(CACHED_CELLS // columns.n_inputs, FEWEST_ROWS)
    return [None if own & FRACTION else "whole" if own & NEGATIVE else "counts" for own in flags]
