"""Eight flags at a time, by a table. A loop over single flags would wait for each count before it could store."""

from libc.string cimport memset

import numpy as np

cdef uint64_t EACH_BYTE = 0x0101010101010101ULL
cdef uint64_t PLACES[256]  # for the bits 0b1001, the bytes 0 and 3
cdef uint8_t COUNTS[256]

for pattern in range(256):
    COUNTS[pattern] = pattern.bit_count()
    PLACES[pattern] = int.from_bytes([bit for bit in range(8) if pattern >> bit & 1], "little")


cdef Py_ssize_t pick_flagged(uint8_t* places, uint8_t* flags, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t word, count = 0
    cdef uint64_t bits, found, offsets = 0
    memset(flags + n, False, 8)
    for word in range((n + 7) // 8):
        bits = bits_of_flags(flags + 8 * word, 1)
        found, offsets = PLACES[bits] + offsets, offsets + 8 * EACH_BYTE
        memcpy(places + count, &found, 8)
        count += COUNTS[bits]
    return count


def flagged_places(flags):
    """As np.flatnonzero, for tests."""
    if len(flags) > MOST_PICKED:
        raise ValueError(f"at most {MOST_PICKED} flags")
    cdef uint8_t[::1] own = np.append(np.asarray(flags, bool), np.ones(8, bool)).view(np.uint8)
    cdef uint8_t[::1] places = np.empty(PICKING_ROOM, np.uint8)
    return np.asarray(places[:pick_flagged(&places[0], &own[0], len(flags))])
