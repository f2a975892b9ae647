"""The hash of a table's rows, in a pass of its own. Coding works out the same on its way."""

from .types cimport vectorised
from .blocks cimport load_block

import numpy as np


cdef vectorised load_and_hash(
    uint64_t* hashes, const Column* column, Py_ssize_t j, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    cdef Block block
    cdef Py_ssize_t done = 0
    while done < n:
        load_block(&block, column, start + done, min(BLOCK, n - done))
        hash_block(hashes + done, &block, column, j, start + done, min(BLOCK, n - done))
        done += BLOCK


cdef void hash_values(
    uint64_t* hashes, const Column* column, Py_ssize_t j, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    load_and_hash(hashes, column, j, start, n)


cdef vectorised add_mixed(uint64_t* total, const uint64_t* hashes, Py_ssize_t n) noexcept nogil:
    cdef uint64_t sum = 0
    cdef Py_ssize_t i
    for i in range(n):
        sum += mix(hashes[i])
    total[0] = sum


cdef uint64_t sum_rows(uint64_t* hashes, Columns targets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Finish a range of rows, given the hashes of their inputs. `targets` are the columns numbered -1, -2 and so on."""
    cdef uint64_t total
    cdef Py_ssize_t j
    for j in range(targets.n_inputs):
        hash_values(hashes, targets.columns + j, -1 - j, start, stop - start)
    add_mixed(&total, hashes, stop - start)
    return total


cdef int hash_sparse(uint64_t[::1] hashes, Columns columns) except -1:
    """Every row gets the hash of the unlisted value, and the listed ones then the difference from that."""
    cdef const Column* column
    cdef uint64_t[::1] by_place
    cdef uint64_t unlisted = 0
    cdef Py_ssize_t i, j
    for j in range(columns.n_inputs):
        column = columns.columns + j
        by_place = np.zeros(column.n_listed + 1, np.uint64)
        hash_values(&by_place[0], column, j, 0, column.n_listed + 1)
        unlisted += by_place[column.n_listed]
        for i in range(column.n_listed):
            hashes[column.listed[i]] += by_place[i] - by_place[column.n_listed]
    for i in range(columns.n_rows):
        hashes[i] += unlisted
    return 0


def hash_rows(Columns columns not None, Columns targets not None):
    """The sum for all rows. Those of the parts of a table add up to that of the whole, modulo 2**64."""
    if targets.n_rows != columns.n_rows or targets.is_sparse:
        raise ValueError("the targets must be dense, with a value for each row")
    cdef uint64_t[::1] hashes = np.zeros(columns.n_rows + 1, np.uint64)
    cdef Py_ssize_t j
    if columns.is_sparse:
        hash_sparse(hashes, columns)
    else:
        with nogil:
            for j in range(columns.n_inputs):
                hash_values(&hashes[0], columns.columns + j, j, 0, columns.n_rows)
    return sum_rows(&hashes[0], targets, 0, columns.n_rows)
