cimport cython
from libc.stdint cimport int64_t, uint8_t

from ..core.memory cimport Buffer, Scratch
from ..core.records cimport Frame, Item, Layout
from ..rows.code_map cimport CodeMap
from ..rows.gather cimport Window
from ..rows.histogram cimport Axis
from ..rows.store cimport Rows, Store
from .grouping cimport Bins
from .verify cimport Listing


# A run of surviving bins: a window that is gathered, or one bin whose value is known.
cdef struct Piece:
    Py_ssize_t first_bin
    Py_ssize_t window  # -1 if the value is known
    int64_t key


cdef struct Pieces:
    Piece* pieces
    Py_ssize_t n


cdef int check_listing(const Listing* listing, int label_bits) except -1 nogil


@cython.final
cdef class Reader:
    cdef Store store
    cdef Scratch scratch
    cdef Rows* rows
    cdef Layout layout
    cdef Buffer request
    cdef Buffer reply
    cdef Py_ssize_t n_planned  # rows in the windows of the request
    cdef Item* items
    cdef Py_ssize_t* starts

    cdef int begin(self) except -1 nogil
    cdef int plan(
        self, Pieces* pieces, int input, const Bins* bins, const Axis* axis, const uint8_t* verdicts
    ) except -1 nogil
    cdef int fetch(self, int64_t row_limit) except -1 nogil
    cdef int list_pieces(self, Listing* listing, const Bins* bins, Pieces pieces) except -1 nogil
    cdef int list_levels(self, Listing* listing, int input, const Bins* bins, const Axis* axis) except -1 nogil
    cdef int count_again(self, Bins* bins, const Axis* axis, const Frame* frame) except -1 nogil
    cdef int count_distinct(self, int input, const Bins* bins, const Axis* axis, int cap) except -1 nogil
    cdef int summarise_missing(self, int input, double* summary) except -1 nogil
    cdef int fetch_free(self, int input, int n_free) except -1 nogil
