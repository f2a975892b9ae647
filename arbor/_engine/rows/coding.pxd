cimport cython
from libc.stdint cimport int64_t, uint32_t

from ..core.columns cimport Columns
from ..core.types cimport CACHE_LINE, Column
from .code_map cimport CodeMap, code_t

cdef enum:
    CACHED_BYTES = 1 << 22  # codes that stay close to the processor
    TILE = 32               # most inputs whose codes lie side by side: one cache line a row


@cython.final
cdef class Coding:
    cdef CodeMap* maps
    cdef readonly Columns columns
    cdef readonly Py_ssize_t n_inputs
    cdef Py_ssize_t n_rows
    cdef Py_ssize_t sample_size
    cdef bint reused

    cdef bint fit_few_values(self, Py_ssize_t j, const int64_t* sample, Py_ssize_t n) except -1 nogil
    cdef int fit_sparse(self, Py_ssize_t j) except -1


cdef struct Cell:
    uint32_t input
    code_t code


# The codes of the cells that a sparse table lists, by row for histograms, and by column for reading one input.
cdef struct SparseCodes:
    int64_t* row_starts
    Cell* cells
    int64_t* column_starts
    code_t* by_column  # one for each of a column's values
    code_t* unlisted   # for each input, the code of the rows that it does not list


# The codes of a table's rows, or a copy of those of one node, packed to stay in cache.
cdef struct CodeView:
    const Column* columns
    const CodeMap* maps
    Py_ssize_t n_inputs
    Py_ssize_t n_rows
    Py_ssize_t tile_width
    Py_ssize_t stride           # codes from one row of a tile to the next
    code_t* by_row
    code_t* by_column           # or NULL
    const uint32_t* table_rows  # of a copy; NULL for the table itself
    const SparseCodes* sparse   # if set, it takes the place of by_row and by_column


@cython.final
cdef class Codes:
    cdef readonly Coding coding
    cdef readonly Columns columns
    cdef CodeView view
    cdef object memory
    cdef object gapped  # whether each input has a missing value in any row, once a tree has asked
    cdef SparseCodes sparse

    cdef int code_sparse(self) except -1 nogil


cdef inline code_t* codes_of(const CodeView* view, Py_ssize_t j) noexcept nogil:
    """The code of input j in the first row."""
    return view.by_row + (j // view.tile_width) * view.n_rows * view.stride + j % view.tile_width


cdef inline Py_ssize_t count_tiles(const CodeView* view) noexcept nogil:
    return (view.n_inputs + view.tile_width - 1) // view.tile_width


cdef inline uint32_t table_row(const CodeView* view, uint32_t row) noexcept nogil:
    return row if view.table_rows == NULL else view.table_rows[row]


cdef inline code_t* next_cache_line(const void* address) noexcept nogil:
    """The address rounded up to a whole cache line: 65 .. 128 become 128."""
    return <code_t*>((<size_t>address + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE)
