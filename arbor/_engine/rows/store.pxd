from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..core.memory cimport Buffer, Scratch
from ..core.records cimport Form, Layout, Segment, lane_t
from .coding cimport Codes, CodeView, Coding
from .histogram cimport Grid, Histogram


cdef enum Operation:
    LOAD       # make the root's rows
    FILL       # reply with bins, which add up across shards; every other reply is concatenated
    GATHER     # reply with chunks of items
    PARTITION  # these three make new rows, and like LOAD reply with their summaries
    RELABEL
    SAMPLE
    TRIAL      # PARTITION, which uses up the rows, without doing so
    RELEASE


cdef struct Request:
    Operation operation
    Layout layout
    int n_children
    const void* payload
    size_t size


# The rows of a node: segments in this process, or the name that shards know them by.
cdef struct Rows:
    Segment* segments
    Py_ssize_t n_segments
    int64_t name
    const CodeView* packed  # if set, records count rows in this copy of their codes


cdef class Store:
    cdef readonly Coding coding
    cdef Codes codes               # None if the rows lie in shards
    cdef readonly bint gives_keys  # gathered items hold keys already, rather than codes

    cdef int ask(
        self, const Request* request, Rows* rows, Rows* children, Buffer* reply, Scratch scratch
    ) except -1 nogil
    cdef int discard(self, Rows* rows) except -1 nogil
    cdef int close(self, Rows* rows) except -1 nogil
    cdef void mark_leaf(self, const Rows* rows, int position) noexcept nogil
    cdef int pack(self, Rows* rows, Form form, Buffer* memory) except -1 nogil
    cdef int plan(
        self, Histogram* histogram, const Grid* outer, const Rows* rows, const Layout* layout, const double* summary,
        const uint8_t* inputs, int min_bins, Scratch scratch,
    ) except -1 nogil
    cdef int narrow(
        self, Histogram* histogram, Rows* rows, const Layout* layout, double n_rows, int min_bins, Scratch scratch
    ) except -1 nogil
    cdef int fill(self, Histogram* histogram, Rows* rows, Layout layout, Scratch scratch) except -1 nogil
    cdef int derive(
        self, const Request* request, Rows* rows, Rows* children, double* summaries, Scratch scratch
    ) except -1 nogil


cdef void unpack_rows(Rows* rows, Form form) noexcept nogil


cdef inline size_t size_of_bins(const Request* request) noexcept nogil:
    # One more than the bins, in front of them, makes room for the first edge.
    return ((<const Grid*>request.payload).n_bins + 1) * request.layout.n_lanes * sizeof(lane_t)


cdef inline Py_ssize_t count_rows(const Rows* rows) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(rows.n_segments):
        count += rows.segments[i].count
    return count


cdef inline Segment joined(void* records, const Rows* rows, Py_ssize_t size) noexcept nogil:
    """A copy of all the segments as one, in memory that has room for them."""
    cdef Py_ssize_t i, count = 0
    for i in range(rows.n_segments):
        memcpy(<char*>records + count * size, rows.segments[i].records, rows.segments[i].count * size)
        count += rows.segments[i].count
    return Segment(<char*>records, count)


cdef inline void free_rows(Rows* rows) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.n_segments):
        free(rows.segments[i].records)
    free(rows.segments)
    rows.segments, rows.n_segments = NULL, 0
