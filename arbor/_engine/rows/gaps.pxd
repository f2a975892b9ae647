# Which inputs of a dense table have missing values, where no histogram has counted them.

from libc.stdint cimport uint8_t

from ..core.columns cimport MISSING
from ..core.memory cimport Scratch
from ..core.records cimport Form
from .code_map cimport code_t
from .coding cimport Codes, CodeView, codes_of
from .gather cimport read_codes
from .store cimport Rows

cdef enum:
    ROWS_AT_ONCE = 256    # their codes stay in cache from one input to the next
    FEW_OF_THE_ROWS = 16  # one in this many is not worth reading the table for


cdef inline bytes find_gapped(const CodeView* view):
    cdef bytearray found = bytearray(view.n_inputs)
    cdef uint8_t* gapped = found
    cdef const code_t* codes
    cdef Py_ssize_t block, j, row, n_missing
    with nogil:
        for block in range(view.n_rows // ROWS_AT_ONCE + 1):
            for j in range(view.n_inputs):
                codes, n_missing = codes_of(view, j), 0
                for row in range(block * ROWS_AT_ONCE, min((block + 1) * ROWS_AT_ONCE, view.n_rows)):
                    n_missing += codes[row * view.stride] == MISSING
                gapped[j] |= n_missing > 0
    return bytes(found)


cdef inline int find_complete(
    uint8_t* complete, Codes codes, const Rows* rows, Form form, Scratch scratch
) except -1 nogil:
    """Flag the inputs that all of some rows have. The table is read once, and after that only its gapped inputs."""
    cdef const CodeView* view = &codes.view if rows.packed == NULL else rows.packed
    cdef const uint8_t* gapped = NULL
    cdef Py_ssize_t i, j, s, n_rows = 0, longest = 0
    for s in range(rows.n_segments):
        n_rows, longest = n_rows + rows.segments[s].count, max(longest, rows.segments[s].count)
    cdef code_t* read = <code_t*>scratch.take(longest * sizeof(code_t))
    with gil:
        if codes.gapped is None and FEW_OF_THE_ROWS * n_rows >= codes.view.n_rows:
            found = find_gapped(&codes.view)
            codes.gapped = codes.gapped or found  # another thread may be reading its own by now
        if codes.gapped is not None:
            gapped = <bytes>codes.gapped
    for j in range(view.n_inputs):
        complete[j] = True
        for s in range(rows.n_segments):
            if complete[j] and (gapped == NULL or gapped[j]):
                read_codes(read, view, j, rows.segments[s], form, False)
                for i in range(rows.segments[s].count):
                    complete[j] &= read[i] != MISSING
    return 0
