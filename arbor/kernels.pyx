"""The split search on plain C arrays, for other Cython packages. kernels.pxd is its reference."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, isnan
from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from ._engine.core.criteria cimport Criterion, beats, gain_unit
from ._engine.core.cuts cimport float_midpoint
from ._engine.core.impurities cimport ENTROPY, GINI, POISSON, SQUARED_ERROR, Kernel
from ._engine.core.memory cimport Mark, Scratch, take_zeros
from ._engine.core.records cimport Frame, Layout, make_layout
from ._engine.core.settings cimport BINS_PER_BRANCH, Limits
from ._engine.core.sorting cimport Ranked, sort_ranked
from ._engine.core.summary cimport merge_summaries
from ._engine.core.types cimport CLASSES, DEVIANCE, HEURISTIC, MAX_BRANCHES, MAX_CLASSES, MAX_FREE, MEAN, ROWS, WEIGHT
from ._engine.multiway.group_table cimport load_summaries
from ._engine.multiway.partitions cimport Effort, best_partitions
from ._split cimport Groups, Partition

import numpy as np

# The public header spells the limit out, so that other packages compile none of the engine's headers.
assert <int>MOST_BRANCHES == <int>MAX_BRANCHES

cdef double MAX_EXHAUSTIVE = 1e8  # nothing can interrupt a call
cdef double SMALLEST = 1e-80, LARGEST = 1e80  # a weight times a squared target must fit a double

# The kernel of each Impurity, in order.
cdef Kernel[4] KERNELS = [GINI, ENTROPY, SQUARED_ERROR, POISSON]
_KERNELS = [<int>kernel for kernel in KERNELS]


# Summaries of groups of rows, as in Nodes.summaries. The first n_ordered can only be cut into ranges.
cdef struct Table:
    Layout layout
    double* summaries
    Py_ssize_t n
    Py_ssize_t n_ordered


cdef class Workspace:
    def __cinit__(self):
        self.memory = Scratch()


cdef int refuse(const char* message) except -1 with gil:
    raise ValueError(message.decode())


cdef inline void* take(Workspace workspace, size_t size) except NULL nogil:
    return take_zeros(<Scratch>workspace.memory, size)


cdef inline double* summary_at(const Table* table, Py_ssize_t i) noexcept nogil:
    return table.summaries + i * table.layout.summary_width


cdef int begin(
    Workspace workspace, const SplitLimits* limits, Py_ssize_t n, bint classes, int n_classes
) except -1 nogil:
    """Check what every call is given, and take back the last call's memory."""
    if workspace is None:
        refuse("the workspace is None")
    if not 0 <= n <= INT32_MAX:
        refuse("the number of rows or levels must be from 0 to 2**31 - 1")
    if classes and not (1 <= n_classes <= MAX_CLASSES):
        refuse("the number of classes must be from 1 to 1000")
    if classes and limits.impurity not in (GINI_INDEX, ENTROPY_BITS):
        refuse("classes need the Gini index or entropy")
    if not classes and limits.impurity not in (VARIANCE, POISSON_DEVIANCE):
        refuse("an interval target needs the variance or the Poisson deviance")
    if not 2 <= limits.max_branches <= MOST_BRANCHES:
        refuse("max_branches must be from 2 to 50")
    if not 0 <= limits.min_weight <= LARGEST:
        refuse("min_weight must be from 0 to 1e80")
    if not 0 <= limits.exhaustive <= MAX_EXHAUSTIVE:
        refuse("exhaustive must be from 0 to 100,000,000")
    (<Scratch>workspace.memory).mark = Mark(0, 0)
    return 0


cdef inline double checked_weight(double weight) except -1 nogil:
    if weight != 0 and not SMALLEST <= weight <= LARGEST:
        refuse("each count or weight must be 0, or a number from 1e-80 to 1e80")
    return weight


cdef inline int check_target(double value, const SplitLimits* limits) except -1 nogil:
    if not fabs(value) <= LARGEST:
        refuse("each target or mean must be a number from -1e80 to 1e80")
    if value < 0 and limits.impurity == POISSON_DEVIANCE:
        refuse("the Poisson deviance needs targets of 0 or more")
    return 0


cdef int open_table(Table* table, Workspace workspace, Py_ssize_t room, int n_classes) except -1 nogil:
    table.layout, table.n, table.n_ordered = make_layout(n_classes, True, SQUARED_ERROR), 0, 0
    table.summaries = <double*>take(workspace, (room + 1) * table.layout.summary_width * sizeof(double))
    return 0


cdef bint varies(const Table* table) noexcept nogil:
    """Whether there is anything to gain: means that differ only by rounding, as 0.3 / 3 and 0.1 do, are equal."""
    cdef Py_ssize_t i
    cdef double first = table.summaries[MEAN]
    for i in range(1, table.n):
        if table.layout.n_classes or fabs(summary_at(table, i)[MEAN] - first) > max(1e-15 * fabs(first), SMALLEST):
            return table.layout.n_classes != 1
    return False


cdef const uint8_t* search(
    Workspace workspace, const SplitLimits* given, const Table* table, Split* split
) except NULL nogil:
    """The branch of each group in the partition that gains most, with the fewest branches that do so."""
    cdef const uint8_t* branches = <uint8_t*>take(workspace, table.n + 1)
    split[0] = Split(1, True, 0)
    if not varies(table):
        return branches
    cdef Limits limits
    cdef Criterion criterion
    cdef Frame frame
    cdef int k, n_classes = table.layout.n_classes
    cdef double* class_weights = <double*>take(workspace, n_classes * sizeof(double))
    for k in range(n_classes):
        class_weights[k] = 1
    memset(&limits, 0, sizeof(limits))
    memset(&criterion, 0, sizeof(criterion))
    limits.n_classes, limits.leaf_size, limits.min_weight = n_classes, 1, given.min_weight
    limits.kernel = KERNELS[<int>given.impurity]
    cdef Groups groups = Groups(NULL, table.n, table.n_ordered, 0)
    groups.sums = load_summaries(
        &criterion, &frame, table.summaries, table.n, table.layout.summary_width, &limits, class_weights,
        <Scratch>workspace.memory,
    )
    if criterion.n_present == 1 or not criterion.impurity > 0:
        return branches
    cdef Effort effort = Effort(given.max_branches, given.exhaustive, BINS_PER_BRANCH * given.max_branches)
    cdef const Partition* by_size = best_partitions(&criterion, &groups, effort, 0, <Scratch>workspace.memory)
    for k in range(2, given.max_branches + 1):
        split.exact &= by_size[k].method != HEURISTIC
        if beats(by_size[k].gain, split.gain):
            split.n_branches, split.gain, branches = k, by_size[k].gain, by_size[k].branches
    split.gain *= gain_unit(&criterion, &frame)
    return branches


cdef int heaviest_branch(const Table* table, const uint8_t* branches) noexcept nogil:
    cdef double weights[MOST_BRANCHES]
    cdef Py_ssize_t i
    cdef int heaviest = 0
    memset(weights, 0, sizeof(weights))
    for i in range(table.n):
        weights[branches[i]] += summary_at(table, i)[WEIGHT]
    for i in range(MOST_BRANCHES):
        heaviest = i if beats(weights[i], weights[heaviest]) else heaviest
    return heaviest


cdef int partition_levels(
    Workspace workspace, const SplitLimits* limits, const double* counts, const double* sums, Py_ssize_t n_levels,
    int n_classes, Py_ssize_t n_ordered, Split* split, uint8_t* branches,
) except -1 nogil:
    cdef Table table
    cdef Py_ssize_t i, k, group = 0
    cdef double* summary
    if n_ordered and not (0 < n_ordered <= n_levels <= n_ordered + MAX_FREE):
        refuse("n_ordered must be 0, or leave from 0 to 8 free levels after the ordered ones")
    open_table(&table, workspace, n_levels, n_classes)
    cdef uint8_t* present = <uint8_t*>take(workspace, n_levels)
    for i in range(n_levels):
        summary = summary_at(&table, table.n)
        for k in range(n_classes):
            summary[CLASSES + k] = checked_weight(counts[i * n_classes + k])
            summary[WEIGHT] += summary[CLASSES + k]
        if n_classes == 0:
            summary[WEIGHT] = checked_weight(counts[i])
            if summary[WEIGHT] == 0 and sums[i] != 0:
                refuse("a level whose count is 0 must have a sum of 0")
            summary[MEAN] = sums[i] / (summary[WEIGHT] or 1)
            check_target(summary[MEAN], limits)
        # The limit is on weight, so that counts need not be whole or fit 32 bits. A level stands for one row.
        present[i] = summary[WEIGHT] > 0
        summary[ROWS] = present[i]
        table.n += present[i]
        table.n_ordered += present[i] * (i < n_ordered)
    cdef const uint8_t* found = search(workspace, limits, &table, split)
    cdef int heaviest = heaviest_branch(&table, found)
    for i in range(n_levels):
        group += present[i]
        branches[i] = found[max(group - 1, 0)] if present[i] != 0 or i < n_ordered else heaviest
    return 0


cdef int cut_rows(
    Workspace workspace, const SplitLimits* limits, const double* x, const int32_t* classes, const double* targets,
    const double* weights, Py_ssize_t n_rows, int n_classes, Split* split, Cuts* cuts,
) except -1 nogil:
    cdef Ranked* order = <Ranked*>take(workspace, 2 * n_rows * sizeof(Ranked))
    cdef Ranked* gaps = order + n_rows
    cdef Py_ssize_t i, row, n_values = 0, n_gaps = 0, n_distinct = 0
    for row in range(n_rows):
        if weights == NULL or checked_weight(weights[row]) > 0:
            if isnan(x[row]):
                gaps[n_gaps], n_gaps = Ranked(x[row], row), n_gaps + 1
            else:
                order[n_values], n_values = Ranked(x[row], row), n_values + 1
    for i in range(n_gaps):
        order[n_values + i] = gaps[i]
    sort_ranked(order, order + n_rows, n_values)
    for i in range(n_values):
        n_distinct += i == 0 or order[i].key != order[i - 1].key

    cdef Table table
    cdef double* values = <double*>take(workspace, (n_distinct + 1) * sizeof(double))
    cdef double* summary
    cdef double own[2 * (DEVIANCE + 1)]  # the widest summary of an interval target
    memset(own, 0, sizeof(own))
    open_table(&table, workspace, n_distinct + 1, n_classes)
    table.n_ordered = n_distinct
    for i in range(n_values + n_gaps):
        if i == 0 or i == n_values or (i < n_values and order[i].key != order[i - 1].key):
            values[table.n], table.n = order[i].key, table.n + 1
        row, summary = order[i].index, summary_at(&table, table.n - 1)
        own[ROWS], own[WEIGHT] = 1, 1 if weights == NULL else weights[row]
        if n_classes == 0:
            own[MEAN] = targets[row]
            check_target(own[MEAN], limits)
            merge_summaries(summary, own, &table.layout)
        elif 0 <= classes[row] < n_classes:
            summary[CLASSES + classes[row]] += own[WEIGHT]
            summary[WEIGHT] += own[WEIGHT]
            summary[ROWS] += 1
        else:
            refuse("each class must be from 0 to n_classes - 1")

    cdef const uint8_t* found = search(workspace, limits, &table, split)
    cuts.n_cuts, cuts.missing = 0, found[n_distinct] if n_gaps else heaviest_branch(&table, found)
    for i in range(1, n_distinct):
        if found[i] != found[i - 1]:
            cuts.cuts[cuts.n_cuts] = float_midpoint(values[i - 1], values[i])
            cuts.n_cuts += 1
    return 0


cdef int partition_counts(
    Workspace workspace, const SplitLimits* limits, const double* counts, Py_ssize_t n_levels, int n_classes,
    Py_ssize_t n_ordered, Split* split, uint8_t* branches,
) except -1 nogil:
    begin(workspace, limits, n_levels, True, n_classes)
    return partition_levels(workspace, limits, counts, NULL, n_levels, n_classes, n_ordered, split, branches)


cdef int partition_sums(
    Workspace workspace, const SplitLimits* limits, const double* weights, const double* sums, Py_ssize_t n_levels,
    Py_ssize_t n_ordered, Split* split, uint8_t* branches,
) except -1 nogil:
    begin(workspace, limits, n_levels, False, 0)
    return partition_levels(workspace, limits, weights, sums, n_levels, 0, n_ordered, split, branches)


cdef int cut_by_classes(
    Workspace workspace, const SplitLimits* limits, const double* x, const int32_t* classes, const double* weights,
    Py_ssize_t n_rows, int n_classes, Split* split, Cuts* cuts,
) except -1 nogil:
    begin(workspace, limits, n_rows, True, n_classes)
    return cut_rows(workspace, limits, x, classes, NULL, weights, n_rows, n_classes, split, cuts)


cdef int cut_by_targets(
    Workspace workspace, const SplitLimits* limits, const double* x, const double* targets, const double* weights,
    Py_ssize_t n_rows, Split* split, Cuts* cuts,
) except -1 nogil:
    begin(workspace, limits, n_rows, False, 0)
    return cut_rows(workspace, limits, x, NULL, targets, weights, n_rows, 0, split, cuts)


cdef object wrap_score(BranchScore score):
    return PyCapsule_New(<void*>score, "double (double *, int, void *)", NULL)


cdef object wrap_bound(BranchBound bound):
    return PyCapsule_New(<void*>bound, "double (double *, double *, int, void *)", NULL)


def _partition(const double[:, ::1] counts not None, const double[::1] sums, Py_ssize_t n_ordered, SplitLimits limits):
    """The kernel of backend.best_partition. With `sums`, `counts` has one column."""
    cdef Py_ssize_t n = counts.shape[0]
    cdef int n_classes = min(counts.shape[1], INT32_MAX)
    if n == 0 or n_classes == 0 or (sums is not None and (sums.shape[0] != n or n_classes != 1)):
        raise ValueError("expected a row of counts for each level, or a count and a sum, and at least one level")
    cdef Workspace workspace = Workspace()
    cdef uint8_t[::1] branches = np.empty(n, np.uint8)
    cdef Split split
    with nogil:
        if sums is None:
            partition_counts(workspace, &limits, &counts[0, 0], n, n_classes, n_ordered, &split, &branches[0])
        else:
            partition_sums(workspace, &limits, &counts[0, 0], &sums[0], n, n_ordered, &split, &branches[0])
    return np.asarray(branches, np.intp), split.n_branches, split.gain, split.exact
