"""Setting a criterion up for a node, and bounding the gain of any cut inside a bin."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint32_t

from .custom cimport open_scorer
from .impurities cimport AGREEMENT, CUSTOM, Traits, curvature, deviance_unit, has_deviance, traits_of
from .types cimport CLASSES, DEVIANCE, MEAN, SSE

SUMMARY_COLUMNS = WEIGHT, CLASSES, MEAN, SSE, DEVIANCE

cdef double ROUNDING = 1e-14  # of a gain, as a share of the node's impurity
# Of a branch, as a share of the node's. A rate of zero would make any later event infinitely unlikely.
cdef double LEAST_MEAN = 1e-9
cdef double SUM_ROUNDING = 1e-13     # of a branch's sum, as a share of the size of the node's
cdef double CUSTOM_ROUNDING = 1e-13  # of a difference of the caller's scores, as a share of the node's
cdef double UNBOUNDED = 1e100, LEAST_GAIN = 1e-300  # in place of infinity and 0, which arithmetic treats apart


cdef inline double inverse(double value) noexcept nogil:
    return 1 / value if value > 0 else 0


cdef inline double inverse_variance(double share, int power, bint cumulative) noexcept nogil:
    """What a channel's squared deviation is multiplied by. A cumulative channel counts for both of its sides."""
    cdef double variance = 1
    if power == 0:
        return 1 + cumulative
    for _ in range(power):
        variance *= share * (1 - share) if cumulative else share
    return inverse(variance)


cdef void set_leeway(Criterion* criterion) noexcept nogil:
    cdef double weight = criterion.total[WEIGHT], mean = criterion.share[0]
    cdef double lowest = max(criterion.lowest, -UNBOUNDED), highest = min(criterion.highest, UNBOUNDED)
    cdef double spread = sqrt(criterion.impurity * inverse(criterion.quadratic_scale[0] * weight))
    cdef double margin = SUM_ROUNDING * ((weight + criterion.l2) * (fabs(mean) + spread) + fabs(criterion.l2_sum))
    if has_classes(criterion.layout.form):
        lowest, highest = max(lowest, 0.0), min(highest, 1.0)
    # A penalty's pseudo-row pulls the branch's value towards 0, which shifts the limits on its sum.
    criterion.above = Leeway(highest - mean, highest * criterion.l2 - criterion.l2_sum + margin)
    criterion.below = Leeway(mean - lowest, criterion.l2_sum - lowest * criterion.l2 + margin)


cdef int prepare_custom(Criterion* criterion, const Frame* frame, Scratch scratch) except -1 nogil:
    cdef double* room = <double*>scratch.take(3 * criterion.width * sizeof(double))
    open_scorer(&criterion.scorer, criterion.custom, frame, criterion.total, room)
    criterion.family, criterion.impurity = CALLED, INFINITY  # nothing limits its gain
    criterion.floor = max(CUSTOM_ROUNDING * fabs(criterion.scorer.of_node), LEAST_GAIN)
    return 0


cdef int prepare(
    Criterion* criterion, const lane_t* start, const lane_t* stop, const Frame* frame, double squares, Scratch scratch
) except -1 nogil:
    """Take the rows between two edges as the node. `squares` is their sum of squares, for an interval target."""
    cdef const Layout* layout = &criterion.layout
    cdef Traits traits = traits_of(criterion.kernel)
    cdef int k, n = max(layout.n_classes - criterion.cumulative, layout.n_outputs)
    cdef double share, weight, unit, lightest = 1
    cdef double most_curvature = curvature(criterion.kernel, layout.power, LEAST_MEAN)
    criterion.n_channels, criterion.width = n, SUMS + n
    # One block holds the node's group, then three arrays with a number for each channel.
    criterion.total = <double*>scratch.take((SUMS + 4 * n) * sizeof(double))
    criterion.share = criterion.total + SUMS + n
    criterion.scale = criterion.share + n
    criterion.quadratic_scale = criterion.scale + n
    criterion.has_ceiling, criterion.constrained = traits.has_ceiling, criterion.bounded
    criterion.looseness = 2 * most_curvature if traits.logarithmic else 1
    if traits.logarithmic:
        criterion.family = BERNOULLI if criterion.cumulative else LOGARITHMIC
    else:
        criterion.family = MAJORITY if criterion.kernel == AGREEMENT else RIDGE if criterion.l2 else QUADRATIC
    unpack(criterion, start, stop, criterion.total)
    weight = criterion.total[WEIGHT]

    criterion.impurity, criterion.n_present = 0, 1 - layout.n_outputs
    for k in range(n):
        share = criterion.share[k] = criterion.total[SUMS + k] * inverse(weight)
        unit = traits.factor * deviance_unit(criterion.kernel, layout.power, share)
        criterion.quadratic_scale[k] = unit * most_curvature * inverse_variance(
            share, traits.variance_power, criterion.cumulative
        )
        criterion.scale[k] = unit if traits.logarithmic else criterion.quadratic_scale[k]
        criterion.impurity += criterion.quadratic_scale[k] * share * (1 - share) * weight
    for k in range(layout.n_classes):
        criterion.n_present += class_between(start, stop, k, layout.form) != 0
        lightest = min(lightest, criterion.class_weights[k])
    if not has_classes(layout.form):
        criterion.spread_unit = frame.value_scale / frame.spread_scale * frame.value_scale
        criterion.impurity = squares * frame.weight_scale * frame.value_scale * frame.value_scale
        criterion.impurity *= criterion.quadratic_scale[0]
        if has_deviance(criterion.kernel):
            criterion.bounded, criterion.lowest = True, max(criterion.lowest, LEAST_MEAN * criterion.share[0])
    criterion.floor = ROUNDING * criterion.impurity
    # Half of the lightest row is more than rounding leaves in an empty branch, and less than any other holds.
    criterion.min_weight = max(criterion.min_weight, lightest / 2)
    criterion.least_weight = max(criterion.min_weight, lightest * criterion.leaf_size)
    if criterion.constrained:
        set_leeway(criterion)
    return prepare_custom(criterion, frame, scratch) if criterion.kernel == CUSTOM else 0


cdef inline double corner(const Criterion* criterion, int k, double total, double weight) noexcept nogil:
    """Channel k's part of the gain when the left branch has this sum and this weight."""
    cdef double node = criterion.total[WEIGHT], deviation = total - weight * criterion.share[k]
    if weight <= 0 or weight >= node:
        return 0
    if criterion.family == QUADRATIC:
        return criterion.scale[k] * deviation * deviation * node / (weight * (node - weight))
    return log_term(criterion, k, total, weight) + log_term(
        criterion, k, criterion.total[SUMS + k] - total, node - weight
    )


cdef inline double highest_corner(
    const Criterion* criterion, int k, const double* before, const double* after, double own_weight
) noexcept nogil:
    """The most that channel k gains at a cut between two left branches. Its rows in the bin weigh `own_weight`."""
    # The gain is convex in the left branch's sum and weight. Inside a bin those stay in the parallelogram spanned by
    # the channel's own rows and by the others, so the gain peaks at one of its corners.
    cdef double low = before[SUMS + k], high = after[SUMS + k]
    return max(
        corner(criterion, k, low, before[WEIGHT]), corner(criterion, k, high, before[WEIGHT] + own_weight),
        corner(criterion, k, high, after[WEIGHT]), corner(criterion, k, low, after[WEIGHT] - own_weight),
    )


cdef inline double moment_bound(
    const Criterion* criterion, const double* before, const double* after, const double* inside, double spread
) noexcept nogil:
    """The most that the quadratic score of an interval target gains at a cut through the group `inside`."""
    # A cut strays from the chord between the bin's edges by at most sqrt(q * t * (m - t) / m), where q is the bin's
    # sum of squares, m its weight and t the part on the left (Cauchy-Schwarz). Along the chord the gain is convex.
    cdef double node = criterion.total[WEIGHT], m = inside[WEIGHT]
    cdef double squares = squares_within(criterion, inside, spread)
    cdef double at_start = before[WEIGHT] * (node - before[WEIGHT]), at_stop = after[WEIGHT] * (node - after[WEIGHT])
    cdef double edge = node * max(
        squared_deviation(criterion, before) * inverse(at_start), squared_deviation(criterion, after) * inverse(at_stop)
    )
    cdef double root = sqrt(before[WEIGHT] * (node - after[WEIGHT])) + sqrt(after[WEIGHT] * (node - before[WEIGHT]))
    root = sqrt(edge) + sqrt(criterion.quadratic_scale[0] * squares * m * node) / root
    return root * root


cdef inline double share_of_ceiling(
    const Criterion* criterion, const double* before, const double* after
) noexcept nogil:
    """The most that a deviance gains of its quadratic ceiling, at a cut between two left branches."""
    # No target is negative, so neither branch has a mean below its least sum over its greatest weight. At r times the
    # node's mean, r <= 1, a deviance of power 2 or less is at most 1 / r times its limit for small deviations.
    cdef const double* total = criterion.total
    cdef double left = before[SUMS] / after[WEIGHT]
    cdef double right = (total[SUMS] - after[SUMS]) / (total[WEIGHT] - before[WEIGHT])
    return 1 / max(criterion.looseness * min(left, right) / criterion.share[0], 1.0)


cdef double bound_between(
    const Criterion* criterion, const lane_t* origin, const lane_t* start, const lane_t* stop, double* work
) noexcept nogil:
    """No cut from edge `start` to edge `stop` gains more. The left branch begins at `origin`; `work` holds 3 groups."""
    cdef double* before = work
    cdef double* after = work + criterion.width
    cdef double* inside = after + criterion.width
    cdef double bound = 0
    cdef int k
    if criterion.family == MAJORITY or not criterion.has_ceiling:
        return INFINITY
    unpack(criterion, origin, start, before)
    unpack(criterion, origin, stop, after)
    if has_classes(criterion.layout.form):
        for k in range(criterion.n_channels):
            bound += highest_corner(criterion, k, before, after, after[SUMS + k] - before[SUMS + k])
        return bound
    unpack(criterion, start, stop, inside)
    # A bin's first lane holds its rows in the low 32 bits, and its spread in the high ones.
    bound = moment_bound(criterion, before, after, inside, <uint32_t>((stop[0] - start[0]) >> 32))
    if criterion.family == LOGARITHMIC and 0 < before[WEIGHT] and after[WEIGHT] < criterion.total[WEIGHT]:
        bound *= share_of_ceiling(criterion, before, after)
        return min(bound, highest_corner(criterion, 0, before, after, 0))  # events may come with no weight at all
    return bound


cdef inline double bound_to_one_side(
    const Criterion* criterion, double least, double most, Leeway own, Leeway other, int sign, double* work
) noexcept nogil:
    """The most that a left branch gains whose weight is between two limits and whose deviation has this sign."""
    # The left branch has its own leeway, and the right one deviates as far the other way. So the limit follows one line
    # and then another, and the gain, being convex, peaks at an end or where they cross.
    cdef double node = criterion.total[WEIGHT], weight, bound = 0
    cdef double crossing = (leeway_at(other, node) - own.fixed) * inverse(own.per_weight + other.per_weight)
    cdef int i
    for i in range(3 if least < crossing < most else 2):
        work[WEIGHT] = weight = least if i == 0 else most if i == 1 else crossing
        work[SUMS] = weight * criterion.share[0] + sign * min(leeway_at(own, weight), leeway_at(other, node - weight))
        bound = max(bound, split_gain(criterion, work, work + criterion.width))
    return bound


cdef double bound_by_leeway(
    const Criterion* criterion, const lane_t* origin, const lane_t* start, const lane_t* stop, int direction,
    double* work,
) noexcept nogil:
    """As bound_between, from the bounds on the branches' means alone. The criterion must be `constrained`."""
    cdef double least, most, bound = 0
    unpack(criterion, origin, start, work)
    least = max(work[WEIGHT], criterion.min_weight)
    unpack(criterion, origin, stop, work)
    most = min(work[WEIGHT], criterion.total[WEIGHT] - criterion.min_weight)
    if direction <= 0:
        bound = bound_to_one_side(criterion, least, most, criterion.above, criterion.below, 1, work)
    if direction >= 0:
        bound = max(bound, bound_to_one_side(criterion, least, most, criterion.below, criterion.above, -1, work))
    return bound
