# The gain of a split, under any impurity of impurities.pxd. It is a sum of scores, one per branch and channel, so
# every search serves all impurities.
#
# channel  What is summed: the target, a class, or ("cumulative", for two classes and for ordinal targets) all classes
#          above a given one. Several outputs have the channels of all.
# group    Some rows, as an array of doubles: [ROWS, WEIGHT, the sum of channel 0, of channel 1, ...].
# edge     The running totals of a histogram at one boundary between bins. Two edges enclose a group.
# ceiling  A quadratic score that is never below the real one, and is cheap enough to rule bins out with.
#
# Gini on two classes: a node has 10 rows, 4 of them events, so share[0] is 0.4, and scale[0] is 2 since the channel
# stands for both classes. The group [5, 5, 4] has 4 events where 2 are expected, and scores 2 * (4 - 2)**2 / 5 = 1.6.
# So does the rest, [5, 5, 0]. The gain is 3.2, or 0.32 a row: the Gini index falls from 0.48 to 0.16.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from .custom cimport Custom, Scorer, score_branch
from .impurities cimport Kernel, degree, deviance_unit, half_deviance
from .memory cimport Scratch
from .records cimport (
    COUNTS, Frame, Layout, class_between, has_classes, has_outputs, has_weights, lane_t, rows_between,
)
from .types cimport ROWS, TIE, WEIGHT


cdef enum:
    SUMS = 2  # where a group's channels begin

cdef enum Family:  # what a branch scores in each channel
    QUADRATIC    # scale * (sum - expected)**2 / weight
    LOGARITHMIC  # scale * half_deviance(sum, expected)
    BERNOULLI    # the same, plus that of the rest of the weight
    RIDGE        # squared error under an L2 penalty on the branch's value: see ridge_score
    MAJORITY     # the weight of the heaviest class
    CALLED       # whatever the caller's function returns, which need not be convex or positive


# How far the sum of an admissible branch may lie to one side of its weight times the node's mean.
cdef struct Leeway:
    double per_weight
    double fixed


cdef struct Criterion:
    Layout layout
    Kernel kernel
    Custom* custom           # under the kernel CUSTOM
    bint cumulative          # whether channel k is all classes above k
    const double* class_weights
    double leaf_size         # the fewest rows of a branch
    double min_weight        # and its least weight, in the frame's units
    double min_events        # and its least events, in those units too
    int events_from          # a group's events are its number at this place,
    int events_less          # less that at this one unless it is 0
    double l2                # a penalty as so much weight, in those units,
    double l2_sum            # whose targets are all 0: this is their sum, which the frame's centre shifts
    # These follow from the fields above and from the rows; `prepare` sets them.
    Family family
    bint has_ceiling         # whether the quadratic score below bounds the real one; if not, no bin is ruled out by it
    int n_channels
    int width                # of a group
    int n_present            # classes with any weight, less one for each output after the first
    double* total            # the node, as a group
    double* share            # of each channel in the total weight: a proportion or a mean
    double* scale            # of each channel's score
    double* quadratic_scale  # of a quadratic score that is never below the real one
    double looseness         # how many times the real score that is, for a small deviation
    double impurity          # the most that this quadratic score can gain
    double floor             # a gain no larger than this is rounding error
    double least_weight      # of any admissible branch
    double spread_unit       # turns a bin's spread into a sum of squares
    bint bounded             # whether a branch's mean must lie between these two
    double lowest
    double highest
    bint constrained         # whether monotonic constraints set them, and not just a deviance's need of events
    Leeway above             # if so, the same bounds with room for rounding
    Leeway below
    Scorer scorer


cdef int prepare(
    Criterion* criterion, const lane_t* start, const lane_t* stop, const Frame* frame, double squares, Scratch scratch
) except -1 nogil
cdef double bound_between(
    const Criterion* criterion, const lane_t* origin, const lane_t* start, const lane_t* stop, double* work
) noexcept nogil
cdef double bound_by_leeway(
    const Criterion* criterion, const lane_t* origin, const lane_t* start, const lane_t* stop, int direction,
    double* work,
) noexcept nogil


cdef inline bint has_bounds(const Criterion* criterion) noexcept nogil:
    """Whether a screen can rule out any bin."""
    return criterion.custom.bound != NULL if criterion.family == CALLED else criterion.has_ceiling


cdef inline double leeway_at(Leeway leeway, double weight) noexcept nogil:
    return leeway.per_weight * weight + leeway.fixed


cdef inline double gain_unit(const Criterion* criterion, const Frame* frame) noexcept nogil:
    """What turns a gain in the frame's units into a reduction in mean impurity, over the rows and the outputs."""
    if criterion.family == CALLED:  # its scores are in the caller's units
        return frame.weight_scale / criterion.total[WEIGHT]
    cdef double unit = 1 / criterion.total[WEIGHT] / criterion.layout.n_outputs
    for _ in range(degree(criterion.kernel)):
        unit /= frame.value_scale
    return unit / deviance_unit(criterion.kernel, criterion.layout.power, frame.value_scale)


cdef inline void unpack(
    const Criterion* criterion, const lane_t* start, const lane_t* stop, double* group
) noexcept nogil:
    """The group of the rows between two edges."""
    cdef const Layout* layout = &criterion.layout
    cdef double weight = 0, part
    cdef int k
    group[ROWS] = rows_between(start, stop, layout)
    if layout.form == COUNTS and layout.n_classes == 2:  # the common case, without a loop
        group[SUMS] = <int64_t>class_between(start, stop, 1, COUNTS) * criterion.class_weights[1]
        group[WEIGHT] = group[SUMS] + <int64_t>class_between(start, stop, 0, COUNTS) * criterion.class_weights[0]
        return
    if has_outputs(layout.form):
        for k in range(criterion.n_channels):
            group[SUMS + k] = <int64_t>(stop[1 + k] - start[1 + k])
        group[WEIGHT] = <int64_t>(stop[layout.n_lanes - 1] - start[layout.n_lanes - 1])
        return
    if not has_classes(layout.form):
        group[WEIGHT] = <int64_t>(stop[2] - start[2]) if has_weights(layout.form) else group[ROWS]
        group[SUMS] = <int64_t>(stop[1] - start[1])
        return
    # From the last class down, so that `weight` is that of class k and all above it.
    for k in range(layout.n_classes - 1, -1, -1):
        part = <int64_t>class_between(start, stop, k, layout.form) * criterion.class_weights[k]
        weight += part
        if not criterion.cumulative:
            group[SUMS + k] = part
        elif k:
            group[SUMS + k - 1] = weight
    group[WEIGHT] = weight


cdef inline void combine(double* out, const double* group, double sign, const double* other, int width) noexcept nogil:
    """out = group + sign * other"""
    cdef int i
    if width == SUMS + 1:  # one channel, without a loop
        out[0], out[1], out[2] = group[0] + sign * other[0], group[1] + sign * other[1], group[2] + sign * other[2]
    else:
        for i in range(width):
            out[i] = group[i] + sign * other[i]


cdef inline double log_term(const Criterion* criterion, int k, double total, double weight) noexcept nogil:
    """Channel k's logarithmic score, for a branch with this sum and this weight."""
    cdef double expected = weight * criterion.share[k]
    cdef double loss = half_deviance(criterion.kernel, criterion.layout.power, total, expected, weight)
    if criterion.family == BERNOULLI:
        loss += half_deviance(criterion.kernel, criterion.layout.power, weight - total, weight - expected, weight)
    return criterion.scale[k] * loss


cdef inline double squared_deviation(const Criterion* criterion, const double* group) noexcept nogil:
    """The quadratic score of a group, times its weight."""
    cdef double deviation, squares = 0
    cdef int k
    for k in range(criterion.n_channels):
        deviation = group[SUMS + k] - group[WEIGHT] * criterion.share[k]
        squares += criterion.quadratic_scale[k] * deviation * deviation
    return squares


cdef inline double squares_within(const Criterion* criterion, const double* group, double spread) noexcept nogil:
    """At least the sum of squares of a group about its own means, given the spread of its bins."""
    cdef double squares = (spread + 1) * criterion.spread_unit
    cdef int k
    for k in range(criterion.n_channels):
        squares -= group[SUMS + k] * (group[SUMS + k] / group[WEIGHT])
    return max(squares, 0.0)


cdef inline int heaviest_class(const Criterion* criterion, const double* group) noexcept nogil:
    cdef int k, heaviest = 0
    if criterion.cumulative:
        return 2 * group[SUMS] > group[WEIGHT]
    for k in range(criterion.n_channels):
        if group[SUMS + k] > group[SUMS + heaviest]:
            heaviest = k
    return heaviest


cdef inline double ridge_score(const Criterion* criterion, const double* group) noexcept nogil:
    """A branch's part of sum(G**2 / (H + l2)) less the node's G**2 / (H + l2). It never gains more than squared error.

    The penalty is a pseudo-row in the node and in each branch, so this is the squared deviation of the branch with its
    pseudo-row, less its share of what the extra pseudo-rows deviate by themselves.
    """
    cdef double l2 = criterion.l2, weight = group[WEIGHT] + l2
    cdef double value = (criterion.total[SUMS] + criterion.l2_sum) / (criterion.total[WEIGHT] + l2)
    cdef double deviation = group[SUMS] + criterion.l2_sum - weight * value, own = criterion.l2_sum - l2 * value
    return deviation * (deviation / weight) - own * (own / l2) * (1 - group[WEIGHT] / criterion.total[WEIGHT])


cdef inline double custom_score(const Criterion* criterion, const double* group) noexcept nogil:
    """Less the branch's share of the node's own score. It is -inf unless both are admissible."""
    if criterion.scorer.of_node == -INFINITY:
        return -INFINITY
    return score_branch(&criterion.scorer, group) - criterion.scorer.of_node * (group[WEIGHT] / criterion.total[WEIGHT])


cdef inline double score(const Criterion* criterion, const double* group) noexcept nogil:
    """What a branch adds to the gain of a split."""
    cdef double result = 0
    cdef int k
    if group[WEIGHT] <= 0:
        return 0
    if criterion.family == QUADRATIC:
        return squared_deviation(criterion, group) / group[WEIGHT]
    if criterion.family == RIDGE:
        return ridge_score(criterion, group)
    if criterion.family == MAJORITY:
        if criterion.cumulative:
            return max(group[SUMS], group[WEIGHT] - group[SUMS])
        return group[SUMS + heaviest_class(criterion, group)]
    if criterion.family == CALLED:
        return custom_score(criterion, group)
    for k in range(criterion.n_channels):
        result += log_term(criterion, k, group[SUMS + k], group[WEIGHT])
    return max(result, 0.0)


cdef inline bint admits(const Criterion* criterion, double rows, double weight, double first_sum) noexcept nogil:
    """Whether a branch is large enough, and has its mean within bounds."""
    if rows < criterion.leaf_size or weight < criterion.min_weight:
        return False
    if not criterion.bounded:
        return True
    weight += criterion.l2
    return criterion.lowest * weight <= first_sum + criterion.l2_sum <= criterion.highest * weight


cdef inline double events_of(const Criterion* criterion, const double* group) noexcept nogil:
    return group[criterion.events_from] - (group[criterion.events_less] if criterion.events_less else 0)


cdef inline bint has_events(const Criterion* criterion, const double* group) noexcept nogil:
    return criterion.min_events == 0 or events_of(criterion, group) >= criterion.min_events


cdef inline bint has_events_without(const Criterion* criterion, const double* group, const double* part) noexcept nogil:
    return criterion.min_events == 0 or events_of(criterion, group) - events_of(criterion, part) >= criterion.min_events


cdef inline bint admits_group(const Criterion* criterion, const double* group) noexcept nogil:
    return admits(criterion, group[ROWS], group[WEIGHT], group[SUMS]) and has_events(criterion, group)


cdef inline bint admits_split(const Criterion* criterion, const double* left, int direction) noexcept nogil:
    """`direction` is 1 if the mean must not fall from left to right, -1 if it must not rise."""
    cdef const double* total = criterion.total
    return (
        admits_group(criterion, left)
        and admits(criterion, total[ROWS] - left[ROWS], total[WEIGHT] - left[WEIGHT], total[SUMS] - left[SUMS])
        and has_events_without(criterion, total, left)
        and direction * (left[SUMS] - left[WEIGHT] * criterion.share[0]) <= 0
    )


cdef inline double split_gain(const Criterion* criterion, const double* left, double* work) noexcept nogil:
    """The gain of sending `left` one way and the rest the other. `work` has room for a group."""
    cdef double weight = criterion.total[WEIGHT], rest = weight - left[WEIGHT]
    if criterion.family == QUADRATIC:
        # The two branches deviate from their expected sums by opposite amounts: d**2 / l + d**2 / r.
        return squared_deviation(criterion, left) * weight / (left[WEIGHT] * rest) if rest > 0 else 0
    combine(work, criterion.total, -1, left, criterion.width)
    return score(criterion, left) + score(criterion, work)


cdef inline bint beats(double gain, double best) noexcept nogil:
    return gain > best * (1 + TIE)


cdef inline bint reaches(double bound, double bar) noexcept nogil:
    """Whether a gain up to `bound` might beat or tie with `bar`, with room for the bound's own rounding."""
    return bound >= bar * (1 - 100 * TIE)
