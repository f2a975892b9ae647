from ..._split cimport Groups, Partition
from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch
from ..core.significance cimport Choices


cdef struct Effort:
    int max_branches
    double exhaustive
    Py_ssize_t search_bins


ctypedef int (*Visit)(void* context, Partition* partition, int n_branches) except -1 nogil


cdef int visit_partitions(
    const Criterion* criterion, const Groups* groups, int max_branches, Visit visit, void* context, Scratch scratch
) except -1 nogil
cdef Partition* new_partitions(const Groups* groups, int max_branches, Scratch scratch) except NULL nogil
cdef Partition* best_partitions(
    const Criterion* criterion, const Groups* groups, Effort effort, double needed, Scratch scratch
) except NULL nogil


cdef inline Choices choices_among(const Groups* groups) noexcept nogil:
    return Choices(groups.n_ordered or groups.n, groups.n_ordered == 0, 0 < groups.n_ordered < groups.n)
