from libc.stdint cimport int32_t, int64_t

from ..core.allowed_cuts cimport searched_key
from ..core.columns cimport ORDINARY, Run, address_of, read_key, run_around
from ..core.memory cimport Buffer
from ..core.records cimport RECORDS_AHEAD, Form, Item, Record, Segment, record_at, record_size
from ..core.types cimport Column, ensure, prefetch
from .code_map cimport code_t
from .coding cimport CodeView, codes_of, count_tiles

cdef enum:
    VALUES_AHEAD = 16  # of the one that is read, to prefetch


# A closed range of one input's codes.
cdef struct Window:
    int32_t input
    int32_t low
    int32_t high


# Followed in memory by its windows, those of one input together.
cdef struct Gathering:
    int64_t n_windows
    int64_t row_limit  # stop after about this many rows
    int64_t n_keys     # if set, the asker only counts the distinct keys of one window, up to this many


# The reply is a series of parcels, each followed by its items.
cdef struct Parcel:
    int64_t window
    int64_t count


cdef int gather(
    Buffer* reply, const Segment* segments, Py_ssize_t n_segments, const Gathering* gathering, const CodeView* codes,
    Form form, bint with_keys,
) except -1 nogil
cdef int gather_sparse(
    Buffer* reply, const Segment* segments, Py_ssize_t n_segments, const Gathering* gathering, const CodeView* codes,
    Form form, bint rows_ascend,
) except -1 nogil
cdef void sort_parcels(Item* items, Py_ssize_t* starts, Py_ssize_t n_windows, const Buffer* reply) noexcept nogil


cdef inline Parcel* next_parcel(const Parcel* parcel) noexcept nogil:
    return <Parcel*>(<Item*>(parcel + 1) + parcel.count)


cdef inline Window* windows_of(const Gathering* gathering) noexcept nogil:
    return <Window*>(gathering + 1)


cdef inline bint column_pays(const CodeView* codes, Segment segment, Form form, Py_ssize_t n_inputs) noexcept nogil:
    """Whether the rows lie so close that reading these inputs' columns touches less memory than their rows would."""
    if codes.by_column == NULL or segment.count == 0:
        return False
    cdef double span = <double>record_at(segment.records, segment.count - 1, form).row - (<Record*>segment.records).row
    return span >= 0 and n_inputs * max(span / segment.count, 4.0) <= codes.stride


cdef inline bint columns_pay(const CodeView* codes, Segment segment, Form form, Py_ssize_t n_inputs) noexcept nogil:
    """As column_pays, for inputs that may be spread over all tiles."""
    return codes.by_column != NULL and column_pays(codes, segment, form, 1 + (n_inputs - 1) // count_tiles(codes))


cdef inline void read_sparse_codes(
    code_t* out, const CodeView* codes, Py_ssize_t j, Segment segment, Form form
) noexcept nogil:
    cdef const code_t* by_place = codes.sparse.by_column + codes.sparse.column_starts[j]
    cdef Py_ssize_t i, row
    cdef Run run = Run(0, 0, 0)
    for i in range(segment.count):
        row = record_at(segment.records, i, form).row
        if not run.start <= row < run.stop:
            run = run_around(codes.columns + j, row)
        out[i] = by_place[run.place]


cdef inline void read_codes(
    code_t* out, const CodeView* codes, Py_ssize_t j, Segment segment, Form form, bint by_column
) noexcept nogil:
    if codes.sparse != NULL:
        read_sparse_codes(out, codes, j, segment, form)
        return
    # Kept apart from any use of the codes, so that many cache misses are in flight at once.
    cdef const code_t* first = codes.by_column + j * codes.n_rows if by_column else codes_of(codes, j)
    cdef Py_ssize_t i, stride = 1 if by_column else codes.stride, size = record_size(form)
    for i in range(segment.count):
        ensure(record_at(segment.records, i, form).row < codes.n_rows)
        prefetch(segment.records + (i + RECORDS_AHEAD) * size)
        out[i] = first[(<const Record*>(segment.records + i * size)).row * stride]


cdef inline void prefetch_value(const Column* column, const Item* item) noexcept nogil:
    prefetch(address_of(column, item.record.row))


cdef inline void read_keys(Item* items, Py_ssize_t n, const Column* column) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(min(n, VALUES_AHEAD)):
        prefetch_value(column, items + i)
    for i in range(n):
        prefetch_value(column, items + min(i + VALUES_AHEAD, n - 1))
        if read_key(column, items[i].record.row, &items[i].key) == ORDINARY:
            items[i].key = searched_key(column, items[i].key)
