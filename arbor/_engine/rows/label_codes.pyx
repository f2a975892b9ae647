"""Passes over a column of integers that stand for labels. NumPy would widen them all to index with them."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, int32_t, int64_t, uint64_t

from ..core.columns cimport load_integer
from ..core.types cimport INT8, INT16, INT32, INT64, MISSING_LEVEL, UINT8, UINT16, UINT32, Storage, vectorised

import numpy as np

cdef dict STORAGES = {
    np.dtype(name): storage
    for name, storage in dict(i1=INT8, i2=INT16, i4=INT32, i8=INT64, u1=UINT8, u2=UINT16, u4=UINT32).items()
}


cdef struct Integers:
    const char* start
    Py_ssize_t stride
    Py_ssize_t count
    Storage storage


cdef Integers integers_of(array) except *:
    cdef Py_buffer view
    if array.ndim != 1 or array.dtype not in STORAGES:
        raise TypeError(f"expected a column of integers, not {array.dtype} in shape {array.shape}")
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef Integers integers = Integers(<const char*>view.buf, view.strides[0], view.shape[0], STORAGES[array.dtype])
    PyBuffer_Release(&view)
    return integers


cdef inline int64_t at(const Integers* integers, Py_ssize_t row) noexcept nogil:
    return load_integer(integers.start + row * integers.stride, integers.storage)


cdef inline void narrow_as(Integers integers, int32_t* copy, int64_t* span) noexcept nogil:
    cdef int64_t value, low = INT64_MAX, high = INT64_MIN
    cdef Py_ssize_t row
    for row in range(integers.count):
        value = at(&integers, row)
        copy[row], low, high = <int32_t>value, min(low, value), max(high, value)
    span[0], span[1] = low, high


cdef vectorised narrow(Integers integers, int32_t* copy, int64_t* span) noexcept nogil:
    if integers.storage == INT64 and integers.stride == 8:
        narrow_as(Integers(integers.start, 8, integers.count, INT64), copy, span)
    elif integers.storage == INT32 and integers.stride == 4:
        narrow_as(Integers(integers.start, 4, integers.count, INT32), copy, span)
    elif integers.storage == INT8 and integers.stride == 1:
        narrow_as(Integers(integers.start, 1, integers.count, INT8), copy, span)
    else:
        narrow_as(integers, copy, span)


def narrowed(array):
    """An int32 copy with its lowest and highest value, or None if it is empty or some value does not fit."""
    if array.dtype not in STORAGES or len(array) == 0:
        return None
    cdef Integers integers = integers_of(array)
    cdef int64_t span[2]
    result = np.empty(integers.count, np.int32)
    cdef int32_t[::1] copy = result
    with nogil:
        narrow(integers, &copy[0], span)
    return (result, span[0], span[1]) if INT32_MIN <= span[0] and span[1] <= INT32_MAX else None


def first_rows(array, Py_ssize_t n_codes, Py_ssize_t lowest=0):
    """The first row with each code below `n_codes`, or -1. It stops once it has all from `lowest` up."""
    cdef Integers integers = integers_of(array)
    result = np.empty(n_codes, np.int64)
    cdef int64_t[::1] first = result
    cdef Py_ssize_t row, n_unseen = n_codes - lowest
    cdef int64_t code
    first[:] = -1
    with nogil:
        for row in range(integers.count):
            code = at(&integers, row)
            if <uint64_t>code < <uint64_t>n_codes and first[code] < 0:
                first[code], n_unseen = row, n_unseen - (code >= lowest)
                if n_unseen == 0:
                    break
    return result


def recoded(array, const int32_t[::1] table):
    """What the table has for each code, or MISSING_LEVEL for one outside it."""
    cdef Integers integers = integers_of(array)
    result = np.empty(integers.count, np.int32)
    cdef int32_t[::1] codes = result
    cdef Py_ssize_t row
    cdef int64_t code
    with nogil:
        for row in range(integers.count):
            code = at(&integers, row)
            codes[row] = table[code] if <uint64_t>code < <uint64_t>table.shape[0] else MISSING_LEVEL
    return result
