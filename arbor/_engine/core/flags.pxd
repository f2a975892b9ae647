# Sets of inputs, as a byte for each that is 0 or 1.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from .random cimport mix


cdef inline Py_ssize_t next_flagged(const uint8_t* flags, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """The first member from `start` on, or n. NULL is the set of all."""
    if flags == NULL or start == n or flags[start]:
        return start
    cdef const uint8_t* found = <const uint8_t*>memchr(flags + start, True, n - start)
    return n if found == NULL else found - flags


cdef inline Py_ssize_t count_flags(const uint8_t* flags, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j, count = 0
    cdef uint64_t word
    for j in range(n // 8):
        memcpy(&word, flags + 8 * j, 8)
        count += word * 0x0101010101010101ULL >> 56  # the top byte of the product is the sum of the eight
    for j in range(n // 8 * 8, n):
        count += flags[j]
    return count


cdef inline Py_ssize_t draw_flags(
    uint8_t* drawn, uint8_t* left, Py_ssize_t n, Py_ssize_t n_left, Py_ssize_t wanted, uint64_t seed
) noexcept nogil:
    """Move `wanted` of the n_left members of `left` to `drawn` at random, or all of them. Return how many moved."""
    cdef Py_ssize_t j, n_drawn = 0
    if wanted >= n_left:
        memcpy(drawn, left, n)
        memset(left, False, n)
        return n_left
    memset(drawn, False, n)
    while n_drawn < wanted:
        seed = mix(seed)
        j = (seed >> 32) * n >> 32  # a 32-bit fraction of n
        n_drawn, drawn[j], left[j] = n_drawn + left[j], drawn[j] | left[j], False
    return wanted
