# The gain of every cut of rows that are in order, at a cost for each row that does not grow with the classes.

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from ..core.criteria cimport QUADRATIC, SUMS, Criterion, admits_split, reaches, split_gain, unpack
from ..core.elementary cimport log
from ..core.memory cimport Scratch, take_zeros
from ..core.records cimport (
    Addend, Form, Frame, Record, add_to_bin, addend_of, has_classes, has_weights, lane_t, record_at,
)
from ..core.types cimport WEIGHT
from .few_rows cimport ChannelRow
from .row_order cimport NodeRows

cdef enum:
    MOST_LANES = 4


# The rows in the order of one placement: some with free codes, the ordinary ones, then the other free ones.
cdef struct Cuts:
    const uint32_t* places
    Py_ssize_t first      # of the ordinary rows
    Py_ssize_t stop
    const uint8_t* ends   # whether a cut may follow each of those,
    double* gains         # and the most that it has gained under any placement


cdef struct Lanes:
    lane_t lanes[MOST_LANES]


# A node under a criterion with one channel.
cdef struct Channel:
    ChannelRow* rows
    Lanes* lanes         # what each row adds to an edge
    ChannelRow rounding  # of their running sums, at most
    Lanes* edges         # work
    double* ceilings     # work


cdef struct ClassRow:
    double weight
    int32_t label  # among the classes present
    int32_t count


cdef struct Branch:
    double weight
    double terms
    int64_t n_rows
    int64_t cut  # among the ordinary rows, the last of a left branch


# A node of three or more classes. A branch with the weights c, which add up to w, scores sum(scale * c**2) / w, or
# under entropy scale * (sum(c log c) - w log w). A row changes one term. A cut gains its branches' scores less `base`.
cdef struct Classes:
    ClassRow* rows
    int n_present
    double* scales
    double* sums    # work: for each branch c, then c log c
    Branch* lefts   # work: of each cut, from the first on
    Branch* rights  # work: from the last back
    double base
    double size     # no sum is much larger than this and the gain together


cdef inline int read_channel(
    Channel* channel, const NodeRows* rows, const Criterion* criterion, const Frame* frame, Scratch scratch
) except -1 nogil:
    cdef Py_ssize_t i, n = rows.segment.count
    cdef Form form = rows.form
    cdef const Record* record
    cdef double weight, total, size = 0
    cdef Addend addend
    channel.lanes = <Lanes*>scratch.take(n * (2 * sizeof(Lanes) + sizeof(ChannelRow) + sizeof(double)))
    channel.edges = channel.lanes + n
    channel.rows = <ChannelRow*>(channel.edges + n)
    channel.ceilings = <double*>(channel.rows + n)
    memset(channel.lanes, 0, n * sizeof(Lanes))
    for i in range(n):
        record = record_at(rows.segment.records, i, form)
        addend = addend_of(record, frame, form)
        add_to_bin(channel.lanes[i].lanes, &addend, form)
        weight, total = <int64_t>addend.weight if has_weights(form) else 1, <int64_t>addend.value
        if has_classes(form):
            weight *= criterion.class_weights[record.label]
            total = weight * record.label
        channel.rows[i] = ChannelRow(weight, total - weight * criterion.share[0])
        size += fabs(total)
    channel.rounding = ChannelRow(2 * n * DBL_EPSILON * criterion.total[WEIGHT], 2 * n * DBL_EPSILON * size)
    return 0


cdef inline double try_cut(
    const Cuts* cuts, const Channel* channel, const Criterion* criterion, int direction, Py_ssize_t i
) noexcept nogil:
    cdef Lanes origin
    cdef double groups[2 * (SUMS + 1)]
    memset(&origin, 0, sizeof(Lanes))
    unpack(criterion, origin.lanes, channel.edges[i].lanes, groups)
    if not admits_split(criterion, groups, direction if i + 1 < cuts.stop else 0):
        return 0
    cdef double gain = split_gain(criterion, groups, groups + SUMS + 1)
    cuts.gains[i - cuts.first] = max(cuts.gains[i - cuts.first], gain)
    return gain


cdef inline double cut_channel(
    const Cuts* given, Channel channel, Py_ssize_t n, const Criterion* criterion, int direction, double needed
) noexcept nogil:
    """Return the best gain. Cuts whose quadratic ceiling falls short of `needed`, or of another, are skipped."""
    cdef Cuts cuts = given[0]
    cdef Py_ssize_t i, lane, peak = 0, leaf_size = <Py_ssize_t>criterion.leaf_size
    cdef Py_ssize_t start = max(cuts.first, leaf_size - 1), stop = min(cuts.stop, n - leaf_size)
    cdef double scale = criterion.quadratic_scale[0] * criterion.total[WEIGHT], weight = 0, deviation = 0
    cdef double ceiling, highest = 0, node = criterion.total[WEIGHT] - channel.rounding.weight
    cdef Lanes edge
    memset(&edge, 0, sizeof(Lanes))
    for i in range(stop):
        weight += channel.rows[cuts.places[i]].weight
        deviation += channel.rows[cuts.places[i]].deviation
        for lane in range(MOST_LANES):
            edge.lanes[lane] += channel.lanes[cuts.places[i]].lanes[lane]
            channel.edges[i].lanes[lane] = edge.lanes[lane]
        if i >= start:
            ceiling = fabs(deviation) + channel.rounding.deviation
            ceiling = ceiling * ceiling * scale * cuts.ends[i - cuts.first] / (weight * max(node - weight, DBL_EPSILON))
            channel.ceilings[i], highest, peak = ceiling, max(highest, ceiling), i if ceiling > highest else peak
    if highest == 0 or not reaches(highest, needed):
        return 0
    cdef double best = try_cut(&cuts, &channel, criterion, direction, peak)
    channel.ceilings[peak] = 0
    for i in range(start, stop):
        if reaches(channel.ceilings[i], max(needed, best)) and channel.ceilings[i] > 0:
            best = max(best, try_cut(&cuts, &channel, criterion, direction, i))
    return best


cdef inline double times_log(double weight) noexcept nogil:
    return weight * log(weight)


cdef inline int read_classes(
    Classes* classes, const NodeRows* rows, const Criterion* criterion, const Frame* frame, Scratch scratch
) except -1 nogil:
    cdef Py_ssize_t i, n = rows.segment.count, most = min(n, criterion.n_channels)
    cdef int32_t* numbers = <int32_t*>take_zeros(scratch, criterion.n_channels * sizeof(int32_t))  # from 1
    cdef double own, node = criterion.total[WEIGHT]
    cdef const Record* record
    cdef int k
    classes.rows = <ClassRow*>scratch.take(n * sizeof(ClassRow))
    classes.scales = <double*>scratch.take(5 * most * sizeof(double))
    classes.lefts = <Branch*>scratch.take(2 * n * sizeof(Branch))
    classes.sums, classes.rights = classes.scales + most, classes.lefts + n
    classes.n_present, classes.base = 0, 0
    for i in range(n):
        record = record_at(rows.segment.records, i, rows.form)
        k = record.label
        if numbers[k] == 0:
            classes.scales[classes.n_present], own = criterion.scale[k], criterion.total[SUMS + k]
            classes.base += criterion.scale[k] * (own * own / node if criterion.family == QUADRATIC else times_log(own))
            classes.n_present = numbers[k] = classes.n_present + 1
        own = <int64_t>addend_of(record, frame, rows.form).weight if has_weights(rows.form) else 1
        classes.rows[i] = ClassRow(own * criterion.class_weights[k], numbers[k] - 1, record.count)
    classes.size = classes.base
    if criterion.family != QUADRATIC:
        classes.base -= classes.scales[0] * times_log(node)
        classes.size = classes.scales[0] * node * (fabs(log(node)) + log(classes.n_present) + 1)
    return 0


cdef inline void add_row(
    Branch* branch, double* sums, const Classes* classes, uint32_t place, bint quadratic
) noexcept nogil:
    cdef ClassRow row = classes.rows[place]
    cdef double term, before = sums[row.label], after = before + row.weight
    sums[row.label] = after
    branch.weight += row.weight
    branch.n_rows += row.count
    if quadratic:
        branch.terms += classes.scales[row.label] * row.weight * (before + after)
    else:
        term = times_log(after)
        branch.terms += term - sums[classes.n_present + row.label]
        sums[classes.n_present + row.label] = term


cdef inline double score_of(const Branch* branch, const Classes* classes, bint quadratic) noexcept nogil:
    return branch.terms / branch.weight if quadratic else classes.scales[0] * (branch.terms - times_log(branch.weight))


cdef inline double cut_classes(
    const Cuts* given, Classes classes, Py_ssize_t n, const Criterion* criterion, bint quadratic
) noexcept nogil:
    """Return the best gain. Each branch is summed from its own end, so that none is the difference of larger ones."""
    cdef Cuts cuts = given[0]
    cdef Py_ssize_t i, n_lefts = 0, n_rights = 0, last = cuts.stop - cuts.first - 1
    cdef Py_ssize_t width = (1 if quadratic else 2) * classes.n_present, leaf_size = <Py_ssize_t>criterion.leaf_size
    cdef double gain, best = 0, min_weight = criterion.min_weight
    cdef double* left_sums = <double*>memset(classes.sums, 0, 2 * width * sizeof(double))
    cdef double* right_sums = left_sums + width
    cdef Branch left = Branch(0, 0, 0, 0), right = left
    for i in range(cuts.first):
        add_row(&left, left_sums, &classes, cuts.places[i], quadratic)
    for i in range(n - 1, cuts.stop - 1, -1):
        add_row(&right, right_sums, &classes, cuts.places[i], quadratic)
    # Where no cut may follow a row, the next row overwrites its branch. An `if` would often be mispredicted.
    for i in range(last + 1):
        add_row(&left, left_sums, &classes, cuts.places[cuts.first + i], quadratic)
        classes.lefts[n_lefts] = Branch(left.weight, left.terms, left.n_rows, i)
        classes.rights[n_rights] = right
        add_row(&right, right_sums, &classes, cuts.places[cuts.first + last - i], quadratic)
        n_lefts, n_rights = n_lefts + cuts.ends[i], n_rights + cuts.ends[last - i]
    for i in range(n_lefts):
        left, right = classes.lefts[i], classes.rights[n_lefts - 1 - i]
        if min(left.n_rows, right.n_rows) >= leaf_size and min(left.weight, right.weight) >= min_weight:
            gain = score_of(&left, &classes, quadratic) + (score_of(&right, &classes, quadratic) - classes.base)
            cuts.gains[left.cut], best = max(cuts.gains[left.cut], gain), max(best, gain)
    return best
