# The rows of a node in the order of one input's values. Codes give nearly all of it, and raw values the rest.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memset

from ..core.allowed_cuts cimport searched_key
from ..core.columns cimport read_key
from ..core.memory cimport Mark, Scratch
from ..core.records cimport Form, Segment, record_at
from ..core.sorting cimport Ranked, sort_ranked
from ..core.types cimport ensure
from ..rows.code_map cimport FIRST_CODE, code_t, only_key
from ..rows.coding cimport CodeView, table_row
from ..rows.gather cimport read_codes
from .few_rows cimport codes_tell_values, rank_codes

cdef enum:
    MOST_RANKED = 128  # more rows are sorted by the two bytes of their codes
    N_DIGITS = 256


cdef struct NodeRows:
    Segment segment
    Form form
    const CodeView* view
    bint by_column


cdef struct Order:
    int input
    code_t* codes      # by place in the node
    uint32_t* places   # in order, after those of the rows with free codes
    uint8_t* ends      # whether each of those is the last with its value
    Py_ssize_t n_free  # rows with free codes
    Py_ssize_t n_values
    int free_codes     # a bit for each that some row has


cdef inline int take_order(Order* order, Py_ssize_t n, Scratch scratch) except -1 nogil:
    order.input = -1
    order.places = <uint32_t*>scratch.take(n * (sizeof(uint32_t) + sizeof(uint8_t)))
    order.ends = <uint8_t*>(order.places + n)
    order.codes = <code_t*>scratch.take(n * sizeof(code_t))
    return 0


cdef inline int64_t key_at(const NodeRows* rows, int input, Py_ssize_t place) noexcept nogil:
    cdef const CodeView* view = rows.view
    cdef int64_t key = 0
    read_key(view.columns + input, table_row(view, record_at(rows.segment.records, place, rows.form).row), &key)
    return searched_key(view.columns + input, key)


cdef inline void sort_by_byte(
    uint32_t* places, const uint32_t* given, const code_t* codes, Py_ssize_t n, int shift, int n_digits
) noexcept nogil:
    """A stable counting sort of the `given` places, or with NULL of 0, 1, 2 and so on."""
    cdef uint32_t starts[N_DIGITS]
    cdef uint32_t place, total = 0
    cdef uint8_t digit
    cdef Py_ssize_t i
    memset(starts, 0, n_digits * sizeof(uint32_t))
    for i in range(n):
        digit = codes[i] >> shift
        ensure(digit < n_digits)
        starts[digit] += 1
    for i in range(n_digits):  # from counts to starts
        starts[i], total = total, total + starts[i]
    for i in range(n):
        place = i if given == NULL else given[i]
        digit = codes[place] >> shift
        places[starts[digit]] = place
        starts[digit] += 1


cdef inline int sort_by_keys(
    Order* order, const NodeRows* rows, Py_ssize_t start, Py_ssize_t n, Scratch scratch
) except -1 nogil:
    """Put a run of rows that share a code in order."""
    cdef Mark mark = scratch.mark
    cdef uint32_t* places = order.places + start
    cdef int64_t* keys = <int64_t*>scratch.take(n * (sizeof(int64_t) + 2 * sizeof(Ranked)))
    cdef Ranked* ranked = <Ranked*>(keys + n)
    cdef Py_ssize_t i
    cdef bint ascends = True
    for i in range(n):
        keys[i] = key_at(rows, order.input, places[i])
        ranked[i] = Ranked(<uint32_t>keys[i], i)
        ascends &= i == 0 or keys[i - 1] <= keys[i]
    if n == 2:
        ranked[0].index, ranked[1].index = not ascends, ascends
    elif not ascends:  # a double holds only half of a key, so sort by the low halves and then by the high ones
        sort_ranked(ranked, ranked + n, n)
        for i in range(n):
            ranked[i].key = keys[ranked[i].index] >> 32
        sort_ranked(ranked, ranked + n, n)
    for i in range(n):
        ranked[n + i].index = places[ranked[i].index]
    for i in range(n):
        places[i] = ranked[n + i].index
    for i in range(n - 1):
        order.ends[start + i] = keys[ranked[i].index] != keys[ranked[i + 1].index]
        order.n_values += order.ends[start + i]
    scratch.mark = mark
    return 0


cdef inline int part_shared_codes(Order* order, const NodeRows* rows, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t start, stop = order.n_free, n = rows.segment.count
    cdef const uint8_t* shared = <const uint8_t*>memchr(order.ends + stop, False, n - stop)
    cdef int64_t key
    cdef code_t code
    while shared != NULL:
        start = stop = shared - order.ends
        while not order.ends[stop]:
            stop += 1
        stop, code = stop + 1, order.codes[order.places[start]]
        if not only_key(rows.view.maps + order.input, code, code, &key):
            sort_by_keys(order, rows, start, stop - start, scratch)
        shared = <const uint8_t*>memchr(order.ends + stop, False, n - stop)
    return 0


cdef inline int put_in_order(Order* order, const NodeRows* rows, int input, Scratch scratch) except -1 nogil:
    cdef Mark mark = scratch.mark
    cdef Py_ssize_t i, n = rows.segment.count, n_free = 0, n_values = 1
    cdef Py_ssize_t n_codes = rows.view.maps[input].last_code + 1
    cdef int32_t* spare = <int32_t*>scratch.take(n * sizeof(int32_t))
    cdef uint32_t* places = order.places
    cdef uint8_t* ends = order.ends
    cdef code_t* codes = order.codes
    cdef code_t code, following
    read_codes(codes, rows.view, input, rows.segment, rows.form, rows.by_column)
    if n_codes <= min(<Py_ssize_t>N_DIGITS, n):
        sort_by_byte(places, NULL, codes, n, 0, n_codes)
    elif n <= MOST_RANKED:
        rank_codes(spare, codes, n)
        for i in range(n):
            places[spare[i] - 1] = i
    else:
        sort_by_byte(<uint32_t*>spare, NULL, codes, n, 0, N_DIGITS)
        sort_by_byte(places, <uint32_t*>spare, codes, n, 8, N_DIGITS)
    scratch.mark = mark
    order.input, order.free_codes = input, 0
    while n_free < n and codes[places[n_free]] < FIRST_CODE:
        order.free_codes |= 1 << codes[places[n_free]]
        n_free += 1
    order.n_free, order.n_values = n_free, 0
    if n_free == n:
        return 0
    code, ends[n - 1] = codes[places[n_free]], True
    for i in range(n_free, n - 1):
        following = codes[places[i + 1]]
        ends[i], n_values, code = code != following, n_values + (code != following), following
    order.n_values = n_values
    if n_values < n - n_free and not codes_tell_values(rows.view.maps + input, codes, n):
        part_shared_codes(order, rows, scratch)
    return 0
