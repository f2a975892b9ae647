from ..._split cimport Groups, Partition
from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch


cdef Py_ssize_t* consolidate(
    const Criterion* criterion, const Groups* groups, Py_ssize_t* n_pieces, Scratch scratch
) except NULL nogil
cdef int best_ranges(
    const Criterion* criterion, const Groups* groups, int max_branches, Py_ssize_t n_pieces, int n_polishes,
    Partition* by_size, Scratch scratch,
) except -1 nogil
