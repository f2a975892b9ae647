# Where monotonic constraints leave a node little leeway, hardly any edge is an admissible cut, so the screen has no
# threshold to drop bins by. The search then guesses one, which only a few rows' bins reach. If the best cut that it
# finds falls short of the guess, it goes again with a lower one. So guesses change the time, and never the result.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..core.records cimport rows_between
from ..core.types cimport ROWS
from .candidates cimport SCREENED, Candidate, Search, is_promising, needed_by
from .grouping cimport Bins, edge_of
from .screen cimport bits_of, padded

cdef enum:
    FEWEST_ROWS = 2048  # in a smaller node, going through the inputs again costs more than the rows that it spares
    FIRST_PART = 8      # the first guess lets this part of the node's rows through,
    WIDENING = 8        # and each further one this many times more
    DOUBTFUL = 2        # a ceiling this many times the threshold shows that the threshold may be far too low
    STEP_BITS = 50      # dropping so many bits of a double leaves four steps to each power of two
    N_STEPS = 128


cdef inline bint is_screened(Search search, const Candidate* candidate) noexcept nogil:
    return candidate.strategy == SCREENED and is_promising(search, candidate)


cdef inline double count_doubtful(Search search, const Candidate* candidate, int64_t top, double* rows) noexcept nogil:
    """Add the rows of each doubtful bin to `rows`, by how many steps its ceiling is below `top`. Return their total."""
    cdef double own, total = 0, least = DOUBTFUL * max(candidate.screen.threshold, needed_by(search, candidate))
    cdef const Bins* bins = &candidate.bins
    cdef const double* ceilings = candidate.ceilings
    cdef Py_ssize_t i
    for _ in range(candidate.screen.n_placements):
        for i in range(bins.n_bins):
            if ceilings[i] > least:
                own = rows_between(edge_of(bins, i), edge_of(bins, i + 1), &search.criterion.layout)
                rows[min(max(top - (bits_of(ceilings[i]) >> STEP_BITS), 0), N_STEPS - 1)] += own
                total += own
        ceilings += padded(bins.n_bins)
    return total


cdef inline double make_guess(Search search, Candidate* candidates, Py_ssize_t n, double n_rows) noexcept nogil:
    """Raise the screens' thresholds to a gain that the bins of about n_rows reach, and return it; or 0 for no guess."""
    cdef double rows[N_STEPS]
    cdef double guess, total = 0, highest = 0
    cdef Py_ssize_t i, step = 0
    if not search.criterion.constrained or search.question.summary[ROWS] < FEWEST_ROWS:
        return 0
    for i in range(n):
        if is_screened(search, candidates + i):
            highest = max(highest, candidates[i].screen.highest)
    cdef int64_t bits = bits_of(highest) >> STEP_BITS
    memset(rows, 0, sizeof(rows))
    for i in range(n):
        if is_screened(search, candidates + i):
            total += count_doubtful(search, candidates + i, bits, rows)
    while step < N_STEPS - 1 and rows[step] <= n_rows:
        n_rows, total, step = n_rows - rows[step], total - rows[step], step + 1
    if step == N_STEPS - 1 or total == rows[step] or bits <= step:
        return 0
    bits = (bits - step) << STEP_BITS
    memcpy(&guess, &bits, sizeof(guess))
    guess /= search.criterion.looseness
    for i in range(n):
        if candidates[i].strategy == SCREENED:
            candidates[i].screen.threshold = max(candidates[i].screen.threshold, guess)
    return guess


cdef inline void withdraw_guess(Search search, Candidate* candidates, Py_ssize_t n, double guess) noexcept nogil:
    """After a search under a guess, leave only those inputs promising whose best cut it may have hidden."""
    cdef Candidate* candidate
    cdef Py_ssize_t i
    for i in range(n):
        candidate = candidates + i
        if candidate.strategy != SCREENED or max(candidate.screen.achieved, needed_by(search, candidate)) >= guess:
            candidate.upper_bound = -INFINITY
        else:
            candidate.screen.threshold = max(candidate.screen.achieved, candidate.bins.criterion.floor)
