"""Sums over all pairs of a few rows. With codes 7 3 9 3 and terms a b c d, the sums are a+b+d, b+d, a+b+c+d, b+d."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from ..core.types cimport WEIGHT, vectorised
from ..rows.code_map cimport FIRST_CODE

cdef enum:
    VECTOR = 16
    AT_ONCE = 8  # keys that are compared with all others in one pass
    COUNT_BITS = 8
    COUNT_MASK = (1 << COUNT_BITS) - 1
    ALL_DEVIATIONS = 1 << 22  # what their sizes add up to, which leaves room for the count and a sign
    ALL_WEIGHTS = 1 << 29
    ABOVE_CODES = 1 << 24     # added to a key
    PAST_ALL = 1 << 30        # the key of a place past the last row

cdef double FLOAT_MARGIN = 1 + 1e-5  # for rounding


cdef inline int whole_vectors(int n) noexcept nogil:
    return (n + VECTOR - 1) & ~(VECTOR - 1)


cdef void round_rows(FewRows* few, const ChannelRow* rows, int n, const Criterion* criterion) noexcept nogil:
    cdef double mass = 0, node = criterion.total[WEIGHT]
    cdef int i
    few.n, few.leaf_size, few.weighted, few.total_weight = n, <int>criterion.leaf_size, False, 0
    for i in range(n):
        mass += fabs(rows[i].deviation)
        few.weighted |= rows[i].weight != rows[0].weight
    cdef double per_deviation = ALL_DEVIATIONS / mass if mass > 0 else 0
    cdef double per_weight = ALL_WEIGHTS / node if few.weighted else 1 / rows[0].weight
    for i in range(whole_vectors(n) - VECTOR, whole_vectors(n)):
        few.terms[i] = few.masses[i] = few.weights[i] = 0
    few.lightest, few.heaviest = ALL_WEIGHTS, 0
    for i in range(n):
        few.terms[i] = <int32_t>(rows[i].deviation * per_deviation) * (1 << COUNT_BITS) + 1
        few.masses[i] = <int32_t>(fabs(rows[i].deviation) * per_deviation) * (1 << COUNT_BITS) + 1
        # Rounded down, which can only raise a ceiling.
        few.weights[i] = <int32_t>(rows[i].weight * per_weight) if few.weighted else 1
        few.total_weight += few.weights[i]
        few.lightest, few.heaviest = min(few.lightest, few.weights[i]), max(few.heaviest, few.weights[i])
    few.scale = criterion.quadratic_scale[0] * node * FLOAT_MARGIN * (mass / ALL_DEVIATIONS * per_weight) ** 2


cdef inline void sum_up_to(int32_t* sums, const int32_t* keys, const int32_t* terms, int n, bint equal) noexcept nogil:
    """For each key, the sum of the terms of all keys up to it, or only of those `equal` to it. NULL counts keys."""
    cdef int32_t some_keys[AT_ONCE]
    cdef int32_t some_terms[AT_ONCE]
    cdef int32_t total, kept = 0
    cdef Py_ssize_t block, i, k
    for block in range((n + AT_ONCE - 1) // AT_ONCE):
        for k in range(AT_ONCE):
            some_keys[k], some_terms[k] = keys[block * AT_ONCE + k], 1 if terms == NULL else terms[block * AT_ONCE + k]
        for i in range(whole_vectors(n)):
            total = sums[i] & kept
            for k in range(AT_ONCE):
                total += some_terms[k] if (some_keys[k] == keys[i] if equal else some_keys[k] <= keys[i]) else 0
            sums[i] = total
        kept = -1


cdef inline int32_t set_keys(int32_t* keys, const code_t* codes, int32_t n, bint all_apart) noexcept nogil:
    """Return the lowest code. The rows' places break the ties between free codes, or between all."""
    cdef int32_t i, code, lowest = PAST_ALL
    for i in range(whole_vectors(n)):
        code = codes[i]
        # A negative difference, shifted by 31, is a mask of all ones.
        keys[i] = code << COUNT_BITS | (i if all_apart else i & (code - FIRST_CODE) >> 31)
        keys[i] |= PAST_ALL & (n - 1 - i) >> 31
        lowest = min(lowest, keys[i])
    return lowest >> COUNT_BITS


cdef inline float product(int32_t left, int32_t total) noexcept nogil:
    return <float>left * <float>(total - left)


cdef inline double highest_gain(
    const FewRows* few, const int32_t* sums, const int32_t* weights, const int32_t* shared
) noexcept nogil:
    """Of the cuts after each key and, given the masses that `shared` it, of those between its rows."""
    cdef int32_t n = few.n, leaf_size = few.leaf_size, total = few.total_weight
    cdef int32_t lightest = few.lightest, heaviest = few.heaviest
    cdef int32_t most_others = total // heaviest + 1 if shared != NULL else 0  # more would overflow
    cdef int32_t i, rows, left, size, bits, others = 0, highest = 0
    cdef float gain, least
    for i in range(whole_vectors(n)):
        rows = sums[i] & COUNT_MASK
        left = rows if weights == NULL else weights[i]
        size = max(sums[i] >> COUNT_BITS, -(sums[i] >> COUNT_BITS)) + 2 * rows  # each row was rounded
        least = product(left, total)
        if shared != NULL:  # a cut among them leaves out up to all the others; the product is least at either extreme
            others = max((shared[i] & COUNT_MASK) - 1, 0)
            size += shared[i] >> COUNT_BITS & -others >> 31
            least = min(
                product(min(left, total - lightest), total),
                product(max(left - min(others, most_others) * heaviest, lightest), total),
            )
        gain = <float>size * <float>size / least
        memcpy(&bits, &gain, 4)  # as in the screen, masks and integer maxima make vector code
        highest = max(highest, bits & ~(((rows - leaf_size) | (n - rows + others - leaf_size)) >> 31))
    memcpy(&gain, &highest, 4)
    return gain * few.scale


cdef inline void raise_ceiling(
    Ceiling* ceiling, const FewRows* few, const int32_t* keys, bint ties_hide_cuts, bint weighted
) noexcept nogil:
    cdef int32_t sums[FEW_ROWS]
    cdef int32_t by_weight[FEW_ROWS]
    cdef int32_t shared[FEW_ROWS]
    cdef const int32_t* weights = &by_weight[0] if weighted else NULL
    cdef int32_t i, n = few.n
    # Distinct keys count 1, 2 ... n rows, each tie of two rows one more, and each place past the rows counts all.
    cdef int32_t n_ties = -(n * (n + 1) // 2 + n * (whole_vectors(n) - n))
    sum_up_to(sums, keys, few.terms, n, False)
    if weighted:
        sum_up_to(by_weight, keys, few.weights, n, False)
    for i in range(whole_vectors(n)):
        n_ties += sums[i] & COUNT_MASK
    ceiling.fewest_values = max(n - n_ties, 1)
    if n_ties == 0 or not ties_hide_cuts:
        ceiling.gain = max(ceiling.gain, highest_gain(few, sums, weights, NULL))
    else:
        sum_up_to(shared, keys, few.masses, n, True)
        ceiling.gain = max(ceiling.gain, highest_gain(few, sums, weights, shared))


cdef vectorised find_ceiling(
    Ceiling* ceiling, const FewRows* few, const code_t* codes, const CodeMap* code_map
) noexcept nogil:
    cdef int32_t keys[FEW_ROWS]
    cdef int32_t i, side
    ceiling[0] = Ceiling(0, 1, set_keys(keys, codes, few.n, False) < FIRST_CODE)
    if ceiling.has_free and code_map.n_free > 1:  # special codes have more placements than two
        ceiling.gain = INFINITY
        return
    cdef bint ties_hide_cuts = not codes_tell_values(code_map, codes, few.n)
    for side in range(1 + ceiling.has_free):
        if side:
            for i in range(whole_vectors(few.n)):
                keys[i] |= ABOVE_CODES & (keys[i] - (FIRST_CODE << COUNT_BITS)) >> 31
        if few.weighted:
            raise_ceiling(ceiling, few, keys, ties_hide_cuts, True)
        else:
            raise_ceiling(ceiling, few, keys, ties_hide_cuts, False)
    if ceiling.has_free:  # each of those rows was counted as a value
        ceiling.fewest_values = 1


cdef Ceiling ceiling_of(const FewRows* few, const code_t* codes, const CodeMap* code_map) noexcept nogil:
    cdef Ceiling ceiling
    find_ceiling(&ceiling, few, codes, code_map)
    return ceiling


cdef vectorised count_ranks(int32_t* ranks, const code_t* codes, int n) noexcept nogil:
    cdef int32_t keys[FEW_ROWS]
    set_keys(keys, codes, n, True)
    sum_up_to(ranks, keys, NULL, n, False)


cdef void rank_codes(int32_t* ranks, const code_t* codes, int n) noexcept nogil:
    """Ranks from 1, with equal codes in their own order."""
    count_ranks(ranks, codes, n)
