# From a flag for each of a block of rows to the places of those that are set.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MOST_PICKED = 256  # flags at a time, so that a place fits a byte
    PICKING_ROOM = MOST_PICKED + 8


# Both arrays have PICKING_ROOM, and the flags past n are overwritten. Each flag is 0 or 1.
# Return how many places were written, in ascending order.
cdef Py_ssize_t pick_flagged(uint8_t* places, uint8_t* flags, Py_ssize_t n) noexcept nogil


cdef inline uint64_t bits_of_flags(const uint8_t* flags, int n_words) noexcept nogil:
    """Eight flags of 0 or 1 a word, as bits.

    Byte k of a little-endian word is worth 2**(8k) and the factor has a bit at 56 - 7k, so the product has the flag at
    bit 56 + k: 1 0 0 1 0 0 0 0 gives 0b1001.
    """
    cdef uint64_t word, bits = 0
    cdef int i
    for i in range(n_words):
        memcpy(&word, flags + 8 * i, 8)
        bits |= (word * 0x0102040810204080ULL) >> 56 << 8 * i
    return bits
