# Sparse levels over the classes that their node holds. An absent class adds nothing to any score.

from libc.string cimport memcpy

from ..._split cimport MAX_ENUMERATED
from ..core.criteria cimport SUMS, Criterion
from ..core.groups cimport Cell, Groups, add_to_branch, count_cells
from ..core.memory cimport Scratch, take_zeros

cdef enum:
    SUMS_PER_CELL = 6  # whole groups are quicker up to this many sums for each cell


cdef inline int drop_absent_classes(Criterion* criterion, Groups* levels, Scratch scratch) except -1 nogil:
    """Point a copy of a criterion and of its levels at narrower arrays."""
    cdef Criterion wide = criterion[0]
    cdef const Cell* first = levels.cells[0]
    cdef Py_ssize_t i, k, n = 0, n_cells = count_cells(levels)
    cdef Py_ssize_t* places = <Py_ssize_t*>scratch.take(wide.width * sizeof(Py_ssize_t))
    criterion.total = <double*>memcpy(scratch.take(4 * wide.width * sizeof(double)), wide.total, SUMS * sizeof(double))
    criterion.share, criterion.scale = criterion.total + wide.width, criterion.total + 2 * wide.width
    criterion.quadratic_scale = criterion.total + 3 * wide.width
    for k in range(wide.n_channels):
        if wide.total[SUMS + k] > 0 or (wide.min_events and SUMS + k == wide.events_from):
            places[SUMS + k], criterion.total[SUMS + n] = SUMS + n, wide.total[SUMS + k]
            criterion.share[n], criterion.scale[n] = wide.share[k], wide.scale[k]
            criterion.quadratic_scale[n] = wide.quadratic_scale[k]
            n += 1
    criterion.n_channels, criterion.width = n, SUMS + n
    criterion.events_from = places[wide.events_from] if wide.min_events else 0
    cdef Cell* cells = <Cell*>scratch.take(n_cells * sizeof(Cell))
    cdef Cell** starts = <Cell**>scratch.take((levels.n + 1) * sizeof(Cell*))
    for i in range(n_cells):
        cells[i] = Cell(places[first[i].place], first[i].sum)
    for i in range(levels.n + 1):
        starts[i] = cells + (levels.cells[i] - first)
    levels.cells = starts
    return 0


cdef inline int fill_out_if_quicker(const Criterion* criterion, Groups* levels, Scratch scratch) except -1 nogil:
    """Make sparse levels whole if they are few, or hold most of the classes."""
    cdef Py_ssize_t i
    if levels.n > MAX_ENUMERATED and levels.n * criterion.width > SUMS_PER_CELL * count_cells(levels):
        return 0
    cdef double* sums = <double*>take_zeros(scratch, levels.n * criterion.width * sizeof(double))
    for i in range(levels.n):
        add_to_branch(sums + i * criterion.width, 1, levels, i, criterion)
    levels.sums, levels.cells = sums, NULL
    return 0
