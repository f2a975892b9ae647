# An input that may only be cut at certain numbers. The search sees each of its values as the allowed cut at or below
# it, so all rows between two such cuts share one key. Routing still reads the values themselves.

from libc.math cimport floor
from libc.stdint cimport int64_t

from .columns cimport float_of_key, holds_floats, key_of_float
from .cuts cimport float_cut
from .types cimport AllowedCuts, Column, Entry


cdef inline bint is_restricted(const Column* column) noexcept nogil:
    return column.allowed.count > 0


cdef inline double allowed_cut(const AllowedCuts* allowed, int64_t place) noexcept nogil:
    if allowed.points != NULL:
        return allowed.points[place]
    return (place - allowed.count // 2) * allowed.numerator / allowed.denominator  # 3 * 1 / 10 is 0.3; 3 * 0.1 is not


cdef inline int64_t cuts_up_to(const Column* column, int64_t key) noexcept nogil:
    """How many allowed cuts lie at or below a key."""
    cdef const AllowedCuts* allowed = &column.allowed
    cdef double estimate, value = float_of_key(key) if holds_floats(column) else <double>key
    cdef int64_t half, count = 0, remaining = allowed.count
    if allowed.points != NULL:
        while remaining > 1:
            half = remaining >> 1
            count += half * (allowed.points[count + half] <= value)
            remaining -= half
        return count + (allowed.points[count] <= value)
    estimate = floor(value * allowed.denominator / allowed.numerator) + allowed.count // 2 + 1
    count = <int64_t>min(max(estimate, 0.0), <double>allowed.count)
    while count < allowed.count and allowed_cut(allowed, count) <= value:
        count += 1
    while count and allowed_cut(allowed, count - 1) > value:
        count -= 1
    return count


cdef inline int64_t key_of_cut(const Column* column, double cut) noexcept nogil:
    """The lowest key at or above a cut."""
    return key_of_float(cut) if holds_floats(column) else float_cut(cut).key


cdef inline int64_t searched_key(const Column* column, int64_t key) noexcept nogil:
    """What the search takes an ordinary key for. Below the first allowed cut, that is the last key before it."""
    if not is_restricted(column):
        return key
    cdef int64_t count = cuts_up_to(column, key)
    return key_of_cut(column, allowed_cut(&column.allowed, count - (count > 0))) - (count == 0)


cdef inline Entry allowed_between(const Column* column, int64_t low, int64_t high) noexcept nogil:
    """The middle one of the allowed cuts that part two searched keys, or the lower of the middle two."""
    return float_cut(allowed_cut(&column.allowed, (cuts_up_to(column, low) + cuts_up_to(column, high) - 1) // 2))
