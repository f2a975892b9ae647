"""A node's rows in the order of their targets, and their weighted quantile."""

from ..core.memory cimport Mark
from ..core.pacing cimport pace
from ..core.records cimport Record, record_at, round_up, target_of, weight_of
from ..core.sorting cimport Ranked, sort_ranked
from ..rows.coding cimport CodeView

cdef double ROUNDING = 1e-12  # a running weight this close to the level's share of the total is equal to it


cdef Ranked* sort_records(const Rows* rows, Form form, Py_ssize_t* count, Scratch scratch) except NULL nogil:
    """Each row's target, rising, with the address of its record as the index."""
    cdef Py_ssize_t s, i, n = 0
    cdef const Record* record
    count[0] = 0
    for s in range(rows.n_segments):
        count[0] += rows.segments[s].count
    cdef Ranked* order = <Ranked*>scratch.take(2 * count[0] * sizeof(Ranked))
    for s in range(rows.n_segments):
        for i in range(rows.segments[s].count):
            record = record_at(rows.segments[s].records, i, form)
            order[n] = Ranked(target_of(record, form), <Py_ssize_t>record)
            n += 1
    sort_ranked(order, order + n, n)
    return order


cdef int rank_targets(
    Targets* targets, const Rows* rows, Form form, double level, double weight_scale, Scratch scratch
) except -1 nogil:
    cdef const Ranked* order = sort_records(rows, form, &targets.n, scratch)
    cdef const CodeView* packed = rows.packed
    cdef const Record* record
    cdef Py_ssize_t rank, n = targets.n
    cdef double total = 0, below = 0
    targets.level, targets.origin = level, 0
    targets.residuals = <double*>scratch.take(2 * n * sizeof(double))
    targets.weights, targets.rows = targets.residuals + n, <uint32_t*>scratch.take(n * sizeof(uint32_t))
    for rank in range(n):
        pace(rank, 1)
        record = <const Record*>order[rank].index
        targets.rows[rank] = record.row if packed == NULL else packed.table_rows[record.row]
        targets.weights[rank] = round_up(weight_of(record, form) * weight_scale)
        total += targets.weights[rank]
    while below + targets.weights[targets.origin] < level * total:
        below += targets.weights[targets.origin]
        targets.origin += 1
    for rank in range(n):
        targets.residuals[rank] = order[rank].key - order[targets.origin].key
    return 0


cdef int measure_quantile(
    double* quantile, double* loss, const Rows* rows, Form form, double level, Scratch scratch
) except -1 nogil:
    """The rows' quantile, and their pinball loss about it. Where a range of values is as good, it is the middle."""
    cdef Mark mark = scratch.mark
    cdef Py_ssize_t i, n, low = 0, high = 0
    cdef const Ranked* order = sort_records(rows, form, &n, scratch)
    cdef double residual, total = 0, reached = 0
    quantile[0] = loss[0] = 0
    for i in range(n):
        pace(i, 1)
        total += weight_of(<const Record*>order[i].index, form)
    for i in range(n - 1):
        reached += weight_of(<const Record*>order[i].index, form)
        low += reached < level * total * (1 - ROUNDING)
        high += reached <= level * total * (1 + ROUNDING)
    if n:
        quantile[0] = (order[low].key + order[high].key) / 2
    for i in range(n):
        pace(i, 1)
        residual = order[i].key - quantile[0]
        loss[0] += weight_of(<const Record*>order[i].index, form) * max(level * residual, (level - 1) * residual)
    scratch.mark = mark
    return 0
