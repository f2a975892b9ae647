"""Scores of ranges of ordered groups."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..core.criteria cimport QUADRATIC, SUMS, admits, has_events, score
from ..core.memory cimport take_zeros
from ..core.types cimport ROWS, TIE, WEIGHT, vectorised

cdef enum:
    PIECES_PER_STRETCH = 200  # spikes are sought in each of two or more stretches of a line
    MAX_STRETCHES = 12
    LENGTH_GROWTH = 6         # each length that is tried passes the last by this part of it


cdef int make_line(Line* line, const Criterion* criterion, Py_ssize_t n, Scratch scratch) except -1 nogil:
    line.criterion, line.n, line.stride = criterion, n, n + 9  # loops run on to whole vectors
    line.places = <Py_ssize_t*>scratch.take((n + 2) * sizeof(Py_ssize_t))
    line.below = <double*>scratch.take(((criterion.width + 2) * line.stride + 2 * criterion.width) * sizeof(double))
    line.scores = line.below + criterion.width * line.stride
    line.work = line.scores + 2 * line.stride
    return 0


cdef inline double mean_of(const Line* line, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef const double* group = sum_range(line, start, stop, NULL)
    return group[SUMS] / group[WEIGHT]


cdef int lay_out(
    Line* line, const Criterion* criterion, const Groups* groups, int direction, Scratch scratch
) except -1 nogil:
    """With a direction, pool neighbours whose means run against it, so that any ranges of what is left obey it."""
    cdef Py_ssize_t i, k, n = 0, width = criterion.width
    cdef double total
    make_line(line, criterion, groups.n_ordered, scratch)
    for k in range(width):
        total = line.below[k * line.stride] = 0
        for i in range(line.n):
            total += groups.sums[i * width + k]
            line.below[k * line.stride + i + 1] = total
    line.places[0] = 0
    # The first n pieces are in order. For rising means 1 4 2 5, the 2 joins the 4, which leaves the places 0 1 3 4.
    for i in range(1, line.n + 1):
        while direction and n and direction * (mean_of(line, n, i) - mean_of(line, n - 1, n)) <= 0:
            n -= 1
        n += 1
        line.places[n] = i
        if n != i:
            for k in range(width):
                line.below[k * line.stride + n] = line.below[k * line.stride + i]
    line.n = n
    return 0


cdef int thin_out(Line* thinned, const Line* line, const unsigned char* chosen, Scratch scratch) except -1 nogil:
    """A line of the chosen places alone."""
    cdef Py_ssize_t i, k, place, count = 0
    for place in range(line.n + 1):
        count += chosen[place]
    make_line(thinned, line.criterion, count - 1, scratch)
    count = 0
    # Every place is written, and kept by moving on: chosen = 1 0 1 1 leaves the places 0 2 3.
    for place in range(line.n + 1):
        thinned.places[count] = place
        count += chosen[place]
    for i in range(count):
        for k in range(line.criterion.width):
            thinned.below[k * thinned.stride + i] = line.below[k * line.stride + thinned.places[i]]
        thinned.places[i] = line.places[thinned.places[i]]
    return 0


cdef vectorised score_one_channel(
    double* scores, const double* below, Py_ssize_t stride, Py_ssize_t count, const double* base, double sign,
    double min_rows, const Criterion* criterion,
) noexcept nogil:
    cdef double rows = base[ROWS], weight = base[WEIGHT], total = base[SUMS], own, deviation, result
    cdef double mean = criterion.share[0], scale = criterion.scale[0], min_weight = criterion.min_weight
    cdef Py_ssize_t i
    for i in range((count + 7) & ~7):  # rounded up to whole vectors of 8
        own = weight + sign * below[stride + i]
        deviation = total + sign * below[2 * stride + i] - own * mean
        result = scale * deviation * deviation / own
        scores[i] = result if min(rows + sign * below[i] - min_rows, own - min_weight) >= 0 else -INFINITY


cdef inline void score_sums(
    double* scores, const Line* line, const double* sums, Py_ssize_t count, const double* base, double sign,
    double min_rows,
) noexcept nogil:
    """Score base + sign * sums[i], or give -inf where that is not admissible. Writes up to 7 scores too many."""
    cdef const Criterion* criterion = line.criterion
    cdef Py_ssize_t i, k
    if criterion.family == QUADRATIC and criterion.n_channels == 1 and not (criterion.bounded or criterion.min_events):
        score_one_channel(scores, sums, line.stride, count, base, sign, min_rows, criterion)
        return
    for i in range(count):
        for k in range(criterion.width):
            line.work[k] = base[k] + sign * sums[k * line.stride + i]
        scores[i] = -INFINITY
        if line.work[ROWS] >= min_rows and admits(criterion, INFINITY, line.work[WEIGHT], line.work[SUMS]):
            scores[i] = score(criterion, line.work) if has_events(criterion, line.work) else -INFINITY


cdef void score_ranges(
    double* scores, const Line* line, Py_ssize_t first, Py_ssize_t count, Py_ssize_t fixed, bint fixed_is_stop,
    const double* joined, double min_rows,
) noexcept nogil:
    """Score the ranges between a fixed place and each of a run of others."""
    cdef double* base = line.work + line.criterion.width
    cdef double sign = -1 if fixed_is_stop else 1
    cdef Py_ssize_t k
    for k in range(line.criterion.width):
        base[k] = (0 if joined == NULL else joined[k]) - sign * line.below[k * line.stride + fixed]
    score_sums(scores, line, line.below + first, count, base, sign, min_rows)


cdef int choose_spikes(const Line* line, unsigned char* chosen, Scratch scratch) except -1 nogil:
    """Choose the ends of the best few ranges of each length on a geometric scale, which splitting in two misses."""
    cdef Py_ssize_t i, k, count, best, length = 1, width = line.criterion.width
    cdef Py_ssize_t n_stretches = min(2 + line.n // PIECES_PER_STRETCH, MAX_STRETCHES)
    cdef double* sums = <double*>scratch.take(width * line.stride * sizeof(double))
    cdef const double* base = <double*>take_zeros(scratch, width * sizeof(double))
    while 4 * length < line.n:
        count = line.n + 1 - length
        if 2 * length * line.below[line.n] >= line.criterion.leaf_size * line.n:
            for k in range(width):
                for i in range(k * line.stride, k * line.stride + count):
                    sums[i] = line.below[i + length] - line.below[i]
            score_sums(line.scores, line, sums, count, base, 1, line.criterion.leaf_size)
            for k in range(n_stretches):
                i = k * count // n_stretches
                best = first_highest(line.scores + i, line.scores + i, (k + 1) * count // n_stretches - i)
                if best >= 0:
                    chosen[i + best] = chosen[i + best + length] = True
        length += 1 + length // LENGTH_GROWTH
    return 0


cdef vectorised find_highest(Py_ssize_t* found, const double* first, const double* second, Py_ssize_t n) noexcept nogil:
    # Integer maxima make vector code, and doubles that are not negative order as their bits do.
    # Past the end, (n - 1 - i) >> 63 is all ones, which turns the padding into -1.
    cdef int64_t bits, highest = -1, earliest = n
    cdef double total, threshold
    cdef Py_ssize_t i
    for i in range((n + 7) & ~7):
        total = first[i] + second[i]
        memcpy(&bits, &total, 8)
        highest = max(highest, bits | (n - 1 - i) >> 63)
    memcpy(&threshold, &highest, 8)
    threshold *= 1 - TIE
    for i in range((n + 7) & ~7):
        earliest = min(earliest, i if first[i] + second[i] >= threshold else n)
    found[0] = earliest if highest >= 0 else -1


cdef Py_ssize_t first_highest(const double* first, const double* second, Py_ssize_t n) noexcept nogil:
    """The first place where the sum of two runs of scores ties for the highest, or -1 if it is always negative."""
    cdef Py_ssize_t found
    find_highest(&found, first, second, n)
    return found


cdef Boundary best_boundary(
    const Line* line, Py_ssize_t start, Py_ssize_t stop, double min_rows, const double* joins_left,
    const double* joins_right,
) noexcept nogil:
    """The best place to cut a stretch in two, and what that adds to its score."""
    cdef double* left = line.scores
    cdef double* right = line.scores + line.stride
    cdef Py_ssize_t count = stop - start - 1
    if count < 1 or (line.below[stop] - line.below[start] < 2 * min_rows and joins_left == NULL):
        return Boundary(0, 0)
    score_ranges(left, line, start + 1, count, start, False, joins_left, min_rows)
    score_ranges(right, line, start + 1, count, stop, True, joins_right, min_rows)
    cdef Py_ssize_t best = first_highest(left, right, count)
    if best < 0:
        return Boundary(0, 0)
    return Boundary(
        start + 1 + best, left[best] + right[best] - score(line.criterion, sum_range(line, start, stop, NULL))
    )


cdef Py_ssize_t place_at_rows(const Line* line, double rows) noexcept nogil:
    """The first place with at least this many rows below it, or the last place."""
    cdef Py_ssize_t half, place = 0, remaining = line.n + 1
    # A binary search without a branch to mispredict: the answer stays within `remaining` places from `place` on.
    while remaining > 1:
        half = remaining >> 1
        place += half * (line.below[place + half - 1] < rows)
        remaining -= half
    return place
