"""Rule out the bins that cannot hold the best cut: a cheap ceiling on all of them, then a tight bound on the rest.

An edge holds the integer sums of all rows below a bin boundary, so two edges give the rows between them. A cut that
leaves weight w of the node's W on the left, where the sum deviates by d from w times the mean, has the quadratic gain

    scale * d**2 * W / (w * (W - w))

A bin's ceiling puts in the largest d and the smallest w * (W - w) that a cut inside it could have. `rate_bins` does so
for every bin, in loops without branches that compile to vector code. `sift_bins` then compares with the threshold.

Monotonic constraints limit d too. A bin in which d cannot come within those limits has no admissible cut.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from ..core.criteria cimport (
    CALLED, MAJORITY, QUADRATIC, SUMS, Leeway, bound_between, bound_by_leeway, combine, leeway_at, reaches,
    squared_deviation, squares_within, unpack,
)
from ..core.records cimport (
    COUNTS, MOMENTS, OUTPUT_MOMENTS, WEIGHTED_COUNTS, WEIGHTED_MOMENTS, Form, has_classes, nothing_between,
)
from ..core.types cimport ROWS, WEIGHT, vectorised
from ..rows.code_map cimport only_key
from ..rows.histogram cimport low_code
from .custom_screen cimport rate_custom
from .screen_state cimport RUN, gain_at, note_gain

cdef enum:
    INDEX_BITS = 0xFFFF  # the low bits of a rating give way to its bin's number, so that a plain maximum finds it
    FEW = 2              # a run gets a tight bound if the ceilings of more than this many bins reach the threshold

cdef double SPREAD_MARGIN = 1 + 1e-6  # for rounding


# One channel at an edge. Over the rows below it: their weight, the sum of their deviations from the node's mean, and
# at least the sum of the absolute deviations.
cdef struct Edge:
    double rows
    double weight
    double deviation
    double mass


cdef struct Constants:
    double rows
    double weight
    double leaf_size
    double least_product  # of the two branches' weights, in any admissible split
    double scale
    double mean
    double up      # deviations count with these two signs, so that a direction can hide one of them
    double down
    Leeway above   # the criterion's
    Leeway below
    double most_up  # 0 if a direction forbids deviations of that sign, and else infinite
    double most_down
    double weight_0  # of the two classes
    double weight_1
    double per_spread  # an interval target's mass is bounded by a linear form in its spread, sum and weight
    double per_sum
    double per_weight
    double most_hidden  # 0 if no cut lies inside a bin, and else infinite
    double class_total  # of the second class


# The highest ceiling and the highest gain at an edge, as the bits of doubles. The latter ends in its bin's number.
cdef struct Peaks:
    int64_t ceiling
    int64_t edge


cdef inline double from_small(lane_t value) noexcept nogil:
    """An integer below 2**52 as a double, in steps that every vector instruction set has.

    0x433 followed by 52 zero bits is the double 2**52, whose last bit is worth 1. So the bits of 2**52 | n are the
    double 2**52 + n.
    """
    cdef double shifted
    value |= 0x4330000000000000ULL
    memcpy(&shifted, &value, 8)
    return shifted - 2.0 ** 52


cdef inline double from_signed(lane_t value) noexcept nogil:
    """A signed integer as a double: high half * 2**32 + low half.

    Flipping the sign bit adds 2**31 to the high half, which makes it unsigned: -1 = 0xFFFFFFFF becomes 2**31 - 1.
    """
    return (from_small((value >> 32) ^ 0x80000000ULL) - 2.0 ** 31) * 2.0 ** 32 + from_small(value & 0xFFFFFFFFULL)


cdef inline Edge read_edge(
    const lane_t* lanes, const lane_t* origin, const Constants* c, Form form, double mean
) noexcept nogil:
    """The rows from `origin` to an edge. Lane 0 holds two 32-bit halves: two class counts, or rows and spread."""
    cdef lane_t head = lanes[0] - origin[0]
    cdef double lower = from_small(head & 0xFFFFFFFFULL), upper = from_small(head >> 32)
    cdef double rows = lower, zeros, ones, total, weight
    if form == COUNTS:
        zeros, ones, rows = lower * c.weight_0, upper * c.weight_1, lower + upper
    elif form == WEIGHTED_COUNTS:
        zeros, ones = from_small(lanes[1] - origin[1]) * c.weight_0, from_small(lanes[2] - origin[2]) * c.weight_1
    else:
        total = from_signed(lanes[1] - origin[1])
        weight = from_small(lanes[2] - origin[2]) if form == WEIGHTED_MOMENTS else rows
        return Edge(
            rows, weight, total - weight * mean, upper * c.per_spread + total * c.per_sum + weight * c.per_weight
        )
    # A row of the second class deviates by 1 - mean, and one of the first by -mean.
    return Edge(rows, zeros + ones, ones * (1 - mean) - zeros * mean, ones * (1 - mean) + zeros * mean)


cdef inline double squared_extreme(double deviation, double mass, const Constants* c) noexcept nogil:
    """(|deviation| + mass)**2. Under a direction only deviations of one sign count, and the result may be negative."""
    cdef double extreme = max(deviation * c.up, deviation * c.down) + mass
    return extreme * fabs(extreme)


cdef inline double most_leeway(Leeway own, Leeway other, double least, double most, double node) noexcept nogil:
    """How far a left branch with a weight between two limits may deviate one way, so that the right does the other."""
    return min(
        max(leeway_at(own, least), leeway_at(own, most)),
        max(leeway_at(other, node - least), leeway_at(other, node - most)),
    )


cdef inline double squared_admissible(
    double low, double high, double least, double most, const Constants* c
) noexcept nogil:
    """The largest square of an admissible deviation from low to high, or 0, at a weight from least to most."""
    high = min(high, most_leeway(c.above, c.below, least, most, c.weight), c.most_up)
    low = max(low, -most_leeway(c.below, c.above, least, most, c.weight), -c.most_down)
    cdef double squares = max(high * high, low * low)
    cdef int64_t bits = bits_of(squares) & ~(bits_of(high - low) >> 63)  # 0 if high < low, as in note_bin
    memcpy(&squares, &bits, 8)
    return squares


cdef inline double per_product(double squares, double weight, double other_weight, const Constants* c) noexcept nogil:
    """Divide by the least w * (W - w) between two weights. It is concave, so that lies at one of them."""
    return squares / max(min(weight * (c.weight - weight), other_weight * (c.weight - other_weight)), c.least_product)


cdef inline double note_bin(
    Peaks* peaks, Py_ssize_t i, Py_ssize_t n_bins, const Edge* start, const Edge* stop, double ceiling, double edge,
    const Constants* c,
) noexcept nogil:
    """Update the peaks, and return the bin's ceiling, or 0 if no cut in it is admissible.

    Compilers make vector code of integer masks and maxima, but not of these conditions written with `if`:
    - Each condition is a difference, negative where it fails. The union a | b has the sign bit if either has.
    - x >> 63 is all ones for a negative x and else 0, so bits & ~(x >> 63) is 0.0 where a condition fails.
    - Doubles that are not negative order as their bits do, so the integer maximum is theirs too.
    """
    # Too few rows up to the bin's end; or no weight in it (0 - 1e-300 is negative); or it is only padding.
    cdef int64_t fails = bits_of(min(stop.rows - c.leaf_size, stop.weight - start.weight - 1e-300)) | (n_bins - 1 - i)
    # Or too few rows on the right: from the bin's start for a cut inside it, and from its end for the cut there.
    cdef int64_t bits = bits_of(ceiling) & ~((fails | bits_of(c.rows - start.rows - c.leaf_size)) >> 63)
    cdef int64_t edge_bits = bits_of(edge) & ~((fails | bits_of(c.rows - stop.rows - c.leaf_size)) >> 63)
    peaks.ceiling = max(peaks.ceiling, bits)
    # A gain of 0x4009_21FB_5444_2D18 at bin 5 competes as 0x4009_21FB_5444_0005.
    peaks.edge = max(peaks.edge, edge_bits & ~<int64_t>INDEX_BITS | i)
    memcpy(&ceiling, &bits, 8)
    return ceiling


cdef inline Peaks rate_one_channel(
    const lane_t* edges, const lane_t* origin_lanes, Py_ssize_t n_bins, Constants c, double* ceilings, Form form,
    int n_lanes, bint majority, bint constrained,
) noexcept nogil:
    # Inside a bin the deviation can rise by its positive parts and fall by its negative ones. Those differ by the
    # change over the bin and add up to its mass, so the deviation stays within (start + stop +- mass) / 2.
    cdef Peaks peaks = Peaks(0, 0)
    cdef lane_t origin[3]
    cdef Edge start, stop
    cdef double ceiling, edge, both, mass, mean = 0.5 if majority else c.mean
    cdef Py_ssize_t i
    for i in range(n_lanes):
        origin[i] = origin_lanes[i]
    for i in range(padded(n_bins)):
        start = read_edge(edges + i * n_lanes, origin, &c, form, mean)
        stop = read_edge(edges + (i + 1) * n_lanes, origin, &c, form, mean)
        both, mass = start.deviation + stop.deviation, stop.mass - start.mass
        mass = min(mass, fabs(stop.deviation - start.deviation) + c.most_hidden)
        if majority:
            # With mean 1/2, twice the deviation is the left branch's ones less its zeros. Calling the left branch 0
            # agrees with class_total - 2 * deviation of the weight, and calling it 1 with the rest.
            ceiling = max(c.class_total - both, c.weight - c.class_total + both) + mass
            edge = max(c.class_total - 2 * stop.deviation, c.weight - c.class_total + 2 * stop.deviation)
        elif constrained:
            ceiling = 4 * squared_admissible((both - mass) / 2, (both + mass) / 2, start.weight, stop.weight, &c)
            ceiling = per_product(ceiling * c.scale, start.weight, stop.weight, &c)
            edge = squared_admissible(stop.deviation, stop.deviation, stop.weight, stop.weight, &c)
            edge = per_product(edge, stop.weight, stop.weight, &c)
        else:
            ceiling = per_product(squared_extreme(both, mass, &c) * c.scale, start.weight, stop.weight, &c)
            edge = per_product(squared_extreme(stop.deviation, 0, &c), stop.weight, stop.weight, &c)
        ceilings[i] = note_bin(&peaks, i, n_bins, &start, &stop, ceiling, edge, &c)
    return peaks


cdef inline Peaks rate_form(
    const lane_t* edges, const lane_t* origin, Py_ssize_t n_bins, const Constants* c, double* ceilings, Form form,
    bint majority, bint constrained,
) noexcept nogil:
    """Constant arguments give each form a loop of its own. A majority is always of classes."""
    if form == MOMENTS and not majority:
        return rate_one_channel(edges, origin, n_bins, c[0], ceilings, MOMENTS, 2, False, constrained)
    if form == WEIGHTED_MOMENTS and not majority:
        return rate_one_channel(edges, origin, n_bins, c[0], ceilings, WEIGHTED_MOMENTS, 3, False, constrained)
    if form == COUNTS:
        return rate_one_channel(edges, origin, n_bins, c[0], ceilings, COUNTS, 1, majority, constrained)
    return rate_one_channel(edges, origin, n_bins, c[0], ceilings, WEIGHTED_COUNTS, 3, majority, constrained)


cdef inline double most_agreement(const Criterion* criterion, const double* before, const double* after) noexcept nogil:
    """At a cut between two edges, a branch has no more of any class than it would with all the rows between them."""
    cdef double left = 0, right = 0
    cdef int k
    for k in range(SUMS, criterion.width):
        left, right = max(left, after[k]), max(right, criterion.total[k] - before[k])
    return left + right


cdef inline Peaks rate_channels(
    const Criterion* criterion, const lane_t* edges, const lane_t* origin, Py_ssize_t n_bins, Constants c,
    double* ceilings, double* work,
) noexcept nogil:
    """As rate_one_channel, summed over three or more classes."""
    cdef Peaks peaks = Peaks(0, 0)
    cdef double* before = work
    cdef double* after = work + criterion.width
    cdef Edge start, stop
    cdef double ceiling, edge, share, own, deviation
    cdef Py_ssize_t i, k, n_lanes = criterion.layout.n_lanes
    unpack(criterion, origin, edges, after)
    for i in range(n_bins):
        ceilings[i] = 0
        if nothing_between(edges + i * n_lanes, edges + (i + 1) * n_lanes, n_lanes):
            continue
        before, after = after, before
        unpack(criterion, origin, edges + (i + 1) * n_lanes, after)
        start, stop = Edge(before[ROWS], before[WEIGHT], 0, 0), Edge(after[ROWS], after[WEIGHT], 0, 0)
        if criterion.family == MAJORITY:
            ceiling, edge = most_agreement(criterion, before, after), most_agreement(criterion, after, after)
            ceilings[i] = note_bin(&peaks, i, n_bins, &start, &stop, ceiling, edge, &c)
            continue
        ceiling = edge = 0
        for k in range(criterion.n_channels):
            share, own = criterion.share[k], after[SUMS + k] - before[SUMS + k]
            deviation = after[SUMS + k] - stop.weight * share
            edge += criterion.quadratic_scale[k] * deviation * deviation
            ceiling += criterion.quadratic_scale[k] * squared_extreme(
                deviation + before[SUMS + k] - start.weight * share,
                own * (1 - share) + (stop.weight - start.weight - own) * share, &c,
            )
        ceiling = per_product(ceiling * c.weight / 4, start.weight, stop.weight, &c)
        edge = per_product(edge, stop.weight, stop.weight, &c)
        ceilings[i] = note_bin(&peaks, i, n_bins, &start, &stop, ceiling, edge, &c)
    return peaks


cdef inline Peaks rate_outputs(
    const Criterion* criterion, const lane_t* edges, const lane_t* origin, Py_ssize_t n_bins, Constants c,
    double* ceilings, double* work,
) noexcept nogil:
    """As rate_one_channel, for the vector of the deviations of several interval outputs."""
    # Inside a bin of weight m and sum of squares q, it strays at most sqrt(q * m) / 2 from the chord between the edges.
    cdef Peaks peaks = Peaks(0, 0)
    cdef double* before = work
    cdef double* after = work + criterion.width
    cdef double* inside = after + criterion.width
    cdef const lane_t* lanes
    cdef Edge start, stop
    cdef double ceiling, squares, at_start, at_stop
    cdef Py_ssize_t i, n_lanes = criterion.layout.n_lanes
    unpack(criterion, origin, edges, after)
    at_stop = squared_deviation(criterion, after)
    for i in range(n_bins):
        ceilings[i], lanes = 0, edges + i * n_lanes
        if nothing_between(lanes, lanes + n_lanes, n_lanes):
            continue
        before, after = after, before
        unpack(criterion, lanes, lanes + n_lanes, inside)
        combine(after, before, 1, inside, criterion.width)
        start, stop = Edge(before[ROWS], before[WEIGHT], 0, 0), Edge(after[ROWS], after[WEIGHT], 0, 0)
        at_start, at_stop = at_stop, squared_deviation(criterion, after)
        squares = squares_within(criterion, inside, from_small((lanes[n_lanes] - lanes[0]) >> 32))
        ceiling = (sqrt(max(at_start, at_stop)) + sqrt(squares * inside[WEIGHT]) / 2) ** 2 * SPREAD_MARGIN
        ceiling = per_product(ceiling * c.weight, start.weight, stop.weight, &c)
        ceilings[i] = note_bin(
            &peaks, i, n_bins, &start, &stop, ceiling, per_product(at_stop, stop.weight, stop.weight, &c), &c
        )
    return peaks


cdef vectorised rate_placement(
    const Criterion* criterion, const lane_t* edges, const lane_t* origin, Py_ssize_t n_bins, const Constants* c,
    double* ceilings, double* work, Peaks* peaks,
) noexcept nogil:
    cdef Form form = criterion.layout.form
    if form == OUTPUT_MOMENTS:
        peaks[0] = rate_outputs(criterion, edges, origin, n_bins, c[0], ceilings, work)
    elif criterion.n_channels > 1:
        peaks[0] = rate_channels(criterion, edges, origin, n_bins, c[0], ceilings, work)
    elif criterion.family == MAJORITY:
        peaks[0] = rate_form(edges, origin, n_bins, c, ceilings, form, True, False)
    elif criterion.constrained:
        peaks[0] = rate_form(edges, origin, n_bins, c, ceilings, form, False, True)
    else:
        peaks[0] = rate_form(edges, origin, n_bins, c, ceilings, form, False, False)


cdef inline Constants constants_of(const Screen* screen) noexcept nogil:
    cdef const Criterion* criterion = screen.criterion
    cdef Constants c
    cdef double deviation, least = min(criterion.least_weight, criterion.total[WEIGHT] / 2)
    memset(&c, 0, sizeof(c))
    c.rows, c.weight, c.class_total = criterion.total[ROWS], criterion.total[WEIGHT], criterion.total[SUMS]
    c.leaf_size, c.least_product = criterion.leaf_size, least * (c.weight - least)
    c.scale, c.mean = criterion.quadratic_scale[0] * c.weight / 4, criterion.share[0]  # / 4: it squares twice d
    c.up, c.down, c.most_hidden = 1, -1, 0 if screen.only_edges else INFINITY
    if screen.direction:  # rising means leave the left branch below the node's mean
        c.up = c.down = -screen.direction
    if criterion.constrained:
        c.above, c.below = criterion.above, criterion.below
        c.most_up, c.most_down = 0 if screen.direction > 0 else INFINITY, 0 if screen.direction < 0 else INFINITY
    if has_classes(criterion.layout.form):
        c.weight_0, c.weight_1 = criterion.class_weights[0], criterion.class_weights[1]
    else:
        # |r| <= (r * r / s + s) / 2 for any s, which is tightest at the node's standard deviation.
        deviation = sqrt(criterion.impurity / criterion.quadratic_scale[0] / c.weight)
        c.per_spread = criterion.spread_unit / (2 * deviation) * SPREAD_MARGIN
        c.per_sum, c.per_weight = -c.mean / deviation, (c.mean * c.mean / deviation + deviation) / 2
    return c


cdef int open_screen(
    Screen* screen, const Criterion* criterion, const lane_t* edges, int first_free, int n_free, Scratch scratch
) except -1 nogil:
    """`edges` starts at the input's first ordinary bin. Its free bins from `first_free` on take part.

    Moving the origin back by a free bin's sums puts that bin in the left branch, since edge - (origin - m) is
    (edge - origin) + m. Each free bin with rows doubles the origins: [o], [o, o - m], [o, o - m, o - s, o - m - s].
    """
    cdef Py_ssize_t i, placement, lane, n = 1, n_lanes = criterion.layout.n_lanes
    cdef lane_t* origins = <lane_t*>scratch.take((n_lanes * sizeof(lane_t)) << (n_free - first_free))
    cdef const lane_t* free_bin
    for lane in range(n_lanes):
        origins[lane] = edges[lane]
    for i in range(first_free, n_free):
        free_bin = edges + (i - n_free) * n_lanes
        if not nothing_between(free_bin, free_bin + n_lanes, n_lanes):
            for placement in range(n):
                for lane in range(n_lanes):
                    origins[(n + placement) * n_lanes + lane] = (
                        origins[placement * n_lanes + lane] - (free_bin[n_lanes + lane] - free_bin[lane])
                    )
            n *= 2
    screen[0] = Screen(
        criterion=criterion, direction=0, n_placements=n, origins=origins, edges_count=True, only_edges=False,
        achieved=0, highest=0, threshold=criterion.floor,
        work=<double*>scratch.take(3 * criterion.width * sizeof(double)),
    )
    return 0


cdef double rate_bins(Screen* screen, const lane_t* edges, Py_ssize_t n_bins, double* ceilings) noexcept nogil:
    """Put a ceiling on the gain inside each bin, and return the highest. Raise the threshold to the best edge's gain.

    Without `has_ceiling`, the quadratic gain only suggests that edge, and every bin with rows has an infinite ceiling.
    """
    cdef Constants constants = constants_of(screen)
    cdef Py_ssize_t i, placement, n_lanes = screen.criterion.layout.n_lanes
    cdef const lane_t* origin
    cdef Peaks peaks
    cdef double ceiling, highest = 0
    for placement in range(screen.n_placements):
        origin = screen.origins + placement * n_lanes
        if screen.criterion.family == CALLED:
            highest = max(highest, rate_custom(screen, edges, origin, n_bins, ceilings + placement * padded(n_bins)))
            continue
        rate_placement(screen.criterion, edges, origin, n_bins, &constants, ceilings, screen.work, &peaks)
        memcpy(&ceiling, &peaks.ceiling, 8)
        if not screen.criterion.has_ceiling:
            ceiling = INFINITY
            for i in range(n_bins):
                ceilings[i] = 0 if nothing_between(edges + i * n_lanes, edges + (i + 1) * n_lanes, n_lanes) else ceiling
        ceilings += padded(n_bins)
        highest = max(highest, ceiling)
        if screen.edges_count and peaks.edge > INDEX_BITS and ceiling > screen.threshold:
            i = peaks.edge & INDEX_BITS  # the best edge ends this bin
            note_gain(screen, gain_at(screen, origin, edges + (i + 1) * n_lanes, screen.direction))
    screen.highest = max(screen.highest, highest)
    return highest


cdef inline bint may_reach(
    const Screen* screen, const lane_t* origin, const lane_t* start, const lane_t* stop
) noexcept nogil:
    """Whether the tight bounds allow a cut between two edges to reach the threshold."""
    cdef const Criterion* criterion = screen.criterion
    if criterion.constrained and not reaches(
        bound_by_leeway(criterion, origin, start, stop, screen.direction, screen.work), screen.threshold
    ):
        return False
    return reaches(bound_between(criterion, origin, start, stop, screen.work), screen.threshold)


cdef Py_ssize_t sift_bins(
    const Screen* screen, const lane_t* edges, Py_ssize_t n_bins, const double* ceilings, const CodeMap* code_map,
    const Axis* axis, uint8_t* verdicts,
) noexcept nogil:
    """Give each bin a verdict, and count the survivors. Without an axis no bin's value is known.

    Both neighbours of an edge that reaches the threshold survive, so the values on each side of the best cut are found.
    """
    cdef const Criterion* criterion = screen.criterion
    cdef Py_ssize_t placement, run, i, stop, count, n_survivors = 0, n_lanes = criterion.layout.n_lanes
    cdef const lane_t* origin
    cdef const lane_t* start
    cdef double threshold = screen.threshold
    cdef int64_t key
    cdef bint known
    memset(verdicts, DROPPED, n_bins)
    for placement in range(screen.n_placements):
        origin = screen.origins + placement * n_lanes
        stop = 0
        while stop < n_bins:
            run, stop, count = stop, min(stop + RUN, n_bins), 0
            for i in range(run, stop):
                count += reaches(ceilings[i], threshold)
            # Ceilings are loose for logarithmic criteria, where one bound often clears a whole run.
            if count == 0 or (count > FEW and criterion.family != QUADRATIC and not may_reach(
                screen, origin, edges + run * n_lanes, edges + stop * n_lanes
            )):
                continue
            for i in range(run, stop):
                if verdicts[i] != DROPPED or not reaches(ceilings[i], threshold):
                    continue
                start = edges + i * n_lanes
                if not may_reach(screen, origin, start, start + n_lanes):
                    continue
                known = axis != NULL and only_key(code_map, low_code(axis, i), low_code(axis, i + 1) - 1, &key)
                if known and not reaches(
                    max(gain_at(screen, origin, start, 0), gain_at(screen, origin, start + n_lanes, 0)), threshold
                ):
                    continue
                verdicts[i] = KNOWN if known else GATHERED
                n_survivors += 1
        ceilings += padded(n_bins)
    return n_survivors
