from libc.stdint cimport int32_t

from ..._split cimport Groups, Partition
from ..core.criteria cimport Criterion
from ..core.memory cimport Scratch
from .quantiles cimport Targets


cdef int best_quantile_split(
    Partition* best, const Criterion* criterion, const Groups* groups, const Targets* targets,
    const int32_t* group_of_rank, double exhaustive, double needed, Scratch scratch,
) except -1 nogil
