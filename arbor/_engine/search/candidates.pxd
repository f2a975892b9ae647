# The state of one node's search, which its two stages share.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from ..core.criteria cimport Criterion, reaches
from ..core.memory cimport Buffer, Scratch
from ..core.records cimport Frame, Layout, lane_t, nothing_between
from ..core.settings cimport Limits, Settings
from ..core.significance cimport Choices, Test
from ..core.types cimport ROWS, Rule
from ..rows.code_map cimport CodeMap, only_key
from ..rows.histogram cimport Axis, Histogram, grid_of, low_code
from ..rows.store cimport Rows
from .grouping cimport Bins, Grouping, edge_of
from .ranking cimport Ranking, gain_needed
from .row_reader cimport Pieces, Reader
from .screen cimport Screen
from .verify cimport Listing

cdef enum:
    MAX_GROUPS = 101  # that a p-value adjustment counts for an ordered input


# What a search is asked: the best n_wanted rules for these rows.
cdef struct Question:
    const Settings* settings
    Layout layout
    Rows* rows
    const Histogram* histogram
    const double* summary
    const uint8_t* allowed  # per input, or NULL for all
    int n_wanted
    double log_depth_factor
    double lowest           # bounds on the branches' means that monotonic constraints above have set
    double highest


# How an input's best split is found once it proves promising.
cdef enum Strategy:
    FROM_BINS  # every level has a bin
    FROM_ROWS  # levels share bins, so all rows are read
    ROUGH      # a multiway split has been estimated on joined bins, and is owed a closer look
    SCREENED   # read the rows of the bins that survive the screen
    NEAR_CUTS  # read those near the cuts of a multiway split of the bins
    WHOLE      # read all rows


# One input on its way to a rule.
cdef struct Candidate:
    int input
    const Axis* axis
    const CodeMap* code_map
    Strategy strategy
    Bins bins
    const Test* test
    Choices fewest  # bounds on the choices, until the distinct values are counted
    Choices most
    double upper_bound  # no split gains more; for a multiway split this is an assumption
    double estimate     # of the best gain; the highest is settled first
    Screen screen
    double* ceilings
    uint8_t* verdicts
    Pieces pieces
    Grouping* grouping
    Rule rule           # n_branches is 0 until one is found
    double tying_worth  # the rule's worth if its gain were higher by a tie's width
    bint self_sufficient


@cython.final
cdef class Search:
    cdef Scratch scratch
    cdef Reader reader
    cdef Buffer values
    cdef Buffer entries
    cdef Buffer value_of_row  # for listings; only a search by quantiles allocates it
    cdef const Question* question
    cdef Criterion criterion
    cdef Test test
    cdef Ranking ranking
    cdef double best_estimate


cdef int begin_search(Search search, const Question* question) except -1 nogil
cdef int open_candidate(Search search, Candidate* candidate, int input) except -1 nogil
cdef int assess(Search search, Candidate* candidate, const Axis* axis) except -1 nogil
cdef int group_nominal(Search search, Candidate* candidate) except -1 nogil
cdef int look_closer(Search search, Candidate* candidate) except -1 nogil


cdef inline const Limits* limits_of(Search search) noexcept nogil:
    return &search.question.settings.limits


cdef inline const Frame* frame_of(Search search) noexcept nogil:
    return &grid_of(search.question.histogram).frame


cdef inline int most_groups(const Criterion* criterion) noexcept nogil:
    return <int>max(min(criterion.total[ROWS] / criterion.leaf_size, <double>MAX_GROUPS), 1.0)


cdef inline bint holds_one_key(const Candidate* candidate, Py_ssize_t bin, int64_t* key) noexcept nogil:
    return only_key(candidate.code_map, low_code(candidate.axis, bin), low_code(candidate.axis, bin + 1) - 1, key)


cdef inline bint is_empty(const Bins* bins, Py_ssize_t i) noexcept nogil:
    return nothing_between(edge_of(bins, i), edge_of(bins, i + 1), bins.criterion.layout.n_lanes)


cdef inline double needed_by(Search search, const Candidate* candidate) noexcept nogil:
    cdef double needed = gain_needed(&search.ranking, candidate.test, candidate.fewest)
    return max(needed, candidate.bins.criterion.floor, search.best_estimate)


cdef inline bint is_promising(Search search, const Candidate* candidate) noexcept nogil:
    return reaches(candidate.upper_bound, needed_by(search, candidate))


cdef inline int begin_listing(Search search, Listing* listing, const Bins* bins, Screen* screen) except -1 nogil:
    cdef size_t size = search.question.layout.n_lanes * sizeof(lane_t)
    search.values.size = 0
    listing[0] = Listing(
        &search.values, 0, <lane_t*>memcpy(search.scratch.take(size), bins.edges, size), &search.question.layout,
        frame_of(search), bins.column, screen, limits_of(search).short_run, False,
        <int32_t*>search.value_of_row.data,
    )
    return 0
