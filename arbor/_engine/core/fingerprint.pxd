# A hash of a table that does not depend on the order of its rows, or on how its numbers are stored.
#
# A row's hash is the sum of its cells' hashes, and the table's is the sum of its rows' hashes once each is mixed.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from .columns cimport Columns, holds_floats
from .random cimport mix
from .types cimport INTERVAL, MISSING_LEVEL, Column
from .blocks cimport BLOCK, Block


cdef void hash_values(
    uint64_t* hashes, const Column* column, Py_ssize_t j, Py_ssize_t start, Py_ssize_t n
) noexcept nogil
cdef uint64_t sum_rows(uint64_t* hashes, Columns targets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil


cdef inline void hash_block(
    uint64_t* hashes, const Block* block, const Column* column, Py_ssize_t j, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Add to the hashes of some rows those of their cells in column j."""
    cdef uint64_t cells[BLOCK]
    cdef uint64_t bits, salt = mix(j), missing = <uint64_t><int64_t>MISSING_LEVEL, low_half = 0xFFFFFFFFULL
    cdef double value
    cdef Py_ssize_t i
    if column.kind != INTERVAL:
        for i in range(n):
            cells[i] = <int64_t>block.levels[i]
    else:
        for i in range(n):
            value = block.values[i] + 0.0  # turns -0.0 into 0.0
            memcpy(&bits, &value, 8)
            cells[i] = bits if value == value else missing
        if not holds_floats(column):
            for i in range(n):  # beyond 2**53, the double has lost up to eleven low bits
                cells[i] += block.keys[i] & 0x7FF if <uint64_t>block.keys[i] + (1ULL << 53) > 1ULL << 54 else 0
    if column.gaps != NULL:
        for i in range(n):
            cells[i] = missing if column.gaps[start + i] else cells[i]
    for i in range(n):
        # The NH hash of UMAC (Black and others, 1999): the product of the two halves, each plus a random number.
        hashes[i] += (cells[i] + salt & low_half) * ((cells[i] >> 32) + (salt >> 32) & low_half)
