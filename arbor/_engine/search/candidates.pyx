"""The first stage of a node's search: what each input might gain, judged on its bins alone."""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.string cimport memset

from ..._split cimport Partition, score_apart
from ..core.criteria cimport SUMS, bound_between, gain_unit, prepare, score
from ..core.custom cimport Custom
from ..core.evidence cimport test_of_node
from ..core.impurities cimport AGREEMENT
from ..core.memory cimport Mark, release, take_zeros
from ..core.records cimport has_classes, rows_between
from ..core.settings cimport IN_SEARCH, Policy
from ..core.significance cimport count_partitions
from ..core.summary cimport squared_distance
from ..core.types cimport INTERVAL, NOMINAL, ROWS, SSE, TIE, WEIGHT
from ..multiway.partitions cimport new_partitions
from ..multiway.ranges cimport best_ranges
from ..rows.code_map cimport has_one_key_a_code
from ..rows.histogram cimport axis_of, edge_after_all
from ..rows.store cimport Store
from . cimport arboretum
from .grouping cimport first_searched, group_levels, group_ranges, searches_free_bins
from .ranking cimport Leader, note_worth, worth_of
from .screen cimport GATHERED, open_screen, rate_bins, take_ceilings
from .verify cimport list_known

cdef enum:
    ROUGH_PIECES = 10        # to which bins are consolidated for a first look at multiway splits
    PIECES_PER_LEAF = 7      # before that, bins are joined to this many per smallest leaf
    N_MAJOR = 20             # a node with more than this part of the table is major, and gets a thorough first look:
    MAJOR_PIECES = 3         # this many times the pieces per leaf,
    MAJOR_CELLS = 16         # and this many times WHOLE_CELLS
    WHOLE_CELLS = 16384      # a multiway search reads all rows of a node this small
    NEAR = 2                 # and in a larger one, this many pieces on each side of a rough cut
    SPIKE_BINS = 4           # where a leaf may be shorter than this many bins, a spike can hide in one
    SPIKE_NOISE = 20         # and gain this many times the noise more

cdef double GAIN_MARGIN = 1.005, NOISE_MARGIN = 0.2  # empirical: how far the root of a gain may pass that on bins
cdef double ROUNDING = 1e-12


@cython.final
cdef class Search:
    """One thread's searches."""

    def __cinit__(self, Store store not None, Scratch scratch not None):
        self.scratch, self.reader = scratch, Reader(store, scratch)

    def __dealloc__(self):
        release(&self.values)
        release(&self.entries)
        release(&self.value_of_row)


cdef void ask_for_events(Criterion* criterion, const Limits* limits, const Frame* frame) noexcept nogil:
    """Say where a group holds its events, and how many a branch needs."""
    cdef int n_classes = criterion.layout.n_classes
    criterion.min_events, criterion.events_from, criterion.events_less = 0, SUMS + limits.event, 0
    if limits.min_events == 0:
        return
    criterion.min_events = limits.min_events * frame.weight_scale
    criterion.min_events *= criterion.class_weights[limits.event] if n_classes else frame.value_scale
    if criterion.cumulative:  # the classes from the event on, less those above it. Before channel 0 comes the weight.
        criterion.events_from -= 1
        criterion.events_less = SUMS + limits.event if limits.event < n_classes - 1 else 0


cdef int set_up(
    Search search, Criterion* criterion, Test* test, const lane_t* start, const lane_t* stop, double squares
) except -1 nogil:
    """Prepare the criterion and the test for the rows between two edges."""
    cdef const Question* question = search.question
    cdef const Limits* limits = limits_of(search)
    cdef const Frame* frame = frame_of(search)
    criterion.layout, criterion.kernel = question.layout, limits.kernel
    criterion.custom = <Custom*>limits.custom
    criterion.cumulative = question.layout.n_classes == 2 or limits.ordinal
    criterion.class_weights, criterion.leaf_size = question.settings.class_weights, limits.leaf_size
    criterion.min_weight = limits.min_weight * frame.weight_scale
    criterion.l2 = limits.l2 * frame.weight_scale
    criterion.l2_sum = -criterion.l2 * frame.centre * frame.value_scale
    ask_for_events(criterion, limits, frame)
    criterion.bounded = isfinite(question.lowest) or isfinite(question.highest)
    # A mean that equals a bound is admissible however it rounds. Predictions are clipped to the bounds afterwards.
    cdef double margin = TIE * (1 if has_classes(question.layout.form) else sqrt(squares / question.summary[WEIGHT]))
    criterion.lowest = (question.lowest - frame.centre - margin) * frame.value_scale
    criterion.highest = (question.highest - frame.centre + margin) * frame.value_scale
    prepare(criterion, start, stop, frame, squares, search.scratch)
    if limits.kernel == AGREEMENT:
        # A surrogate must do better than sending every row to the largest branch.
        criterion.floor = score(&search.criterion, search.criterion.total) * (1 + ROUNDING)
    if limits.tested:
        test[0] = test_of_node(criterion, frame, limits, question.summary, question.log_depth_factor)
    return 0


cdef int begin_search(Search search, const Question* question) except -1 nogil:
    cdef const Limits* limits = &question.settings.limits
    cdef const lane_t* edges = <const lane_t*>question.histogram.edges.data
    search.question, search.reader.rows, search.reader.layout = question, question.rows, question.layout
    search.entries.size, search.best_estimate = 0, 0
    set_up(
        search, &search.criterion, &search.test, edges,
        edge_after_all(question.histogram, question.layout.n_lanes),
        0 if has_classes(question.layout.form) else question.summary[SSE],
    )
    memset(&search.ranking, 0, sizeof(Ranking))
    search.ranking.limits, search.ranking.n_places = limits, question.n_wanted
    search.ranking.threshold = limits.min_worth
    search.ranking.leaders = <Leader*>search.scratch.take(question.n_wanted * sizeof(Leader))
    search.ranking.to_gain = gain_unit(&search.criterion, frame_of(search))
    return 0


cdef int leave_out_missing(Search search, Candidate* candidate) except -1 nogil:
    """Give an input a criterion and a test over the rows that have a value."""
    cdef Criterion* criterion = <Criterion*>search.scratch.take(sizeof(Criterion))
    cdef Test* test = <Test*>search.scratch.take(sizeof(Test))
    cdef const double* node = search.question.summary
    cdef double* missing = <double*>search.scratch.take(search.question.layout.summary_width * sizeof(double))
    cdef double distance
    cdef double squares = 0 if has_classes(search.question.layout.form) else node[SSE]
    if squares and limits_of(search).tested:
        search.reader.summarise_missing(candidate.input, missing)
        # Squares of the whole = those of both parts + (missing mean - node mean)**2 * w * W / (W - w).
        distance = squared_distance(missing, node, &search.question.layout)
        squares -= missing[SSE] + distance * missing[WEIGHT] * node[WEIGHT] / (
            node[WEIGHT] - missing[WEIGHT]
        )
        squares = squares if squares > ROUNDING * node[SSE] else 0
    set_up(
        search, criterion, test, edge_of(&candidate.bins, 1 - candidate.bins.n_free),
        edge_of(&candidate.bins, candidate.bins.n_bins), squares,
    )
    candidate.bins.criterion, candidate.test = criterion, test
    return 0


cdef int list_bins(
    Search search, Listing* listing, const Bins* bins, int64_t first_key, Py_ssize_t step
) except -1 nogil:
    """List each run of `step` bins that holds rows as one value."""
    cdef Py_ssize_t start, stop = 0
    begin_listing(search, listing, bins, NULL)
    while stop < bins.n_bins:
        start, stop = stop, min(stop + step, bins.n_bins)
        if not nothing_between(edge_of(bins, start), edge_of(bins, stop), listing.layout.n_lanes):
            list_known(listing, first_key + start, edge_of(bins, start), edge_of(bins, stop))
    return 0


cdef int count_filled(const Bins* bins, int cap) noexcept nogil:
    cdef Py_ssize_t i
    cdef int count = 0
    for i in range(bins.n_bins):
        count += not is_empty(bins, i)
        if count == cap:
            break
    return count


cdef int assess_levels(Search search, Candidate* candidate) except -1 nogil:
    cdef Listing listing
    cdef int64_t first_key = 0
    if not holds_one_key(candidate, 0, &first_key):
        candidate.strategy, candidate.upper_bound = WHOLE, INFINITY
        return 0
    candidate.strategy, candidate.grouping = FROM_BINS, <Grouping*>search.scratch.take(sizeof(Grouping))
    list_bins(search, &listing, &candidate.bins, first_key, 1)
    group_levels(candidate.grouping, &candidate.bins, &listing, limits_of(search).min_cat_size, search.scratch)
    candidate.fewest = candidate.most = candidate.grouping.choices
    candidate.estimate = candidate.upper_bound = score_apart(&candidate.grouping.groups, candidate.bins.criterion)
    return 0


cdef void bound_choices(Search search, Candidate* candidate) noexcept nogil:
    """An ordered input has at least as many values as bins with rows."""
    cdef const Limits* limits = limits_of(search)
    cdef const Bins* bins = &candidate.bins
    cdef int cap = most_groups(bins.criterion)
    cdef bint any_free = searches_free_bins(bins)
    candidate.fewest = Choices(0 if arboretum.counts_own_groups(limits) else count_filled(bins, cap), False, any_free)
    candidate.most = Choices(cap, False, any_free)


cdef bint listed_rows_fall_short(Search search, Candidate* candidate) noexcept nogil:
    """Whether two bounds rule out a sparse input: one for the cuts below its zeros, and one for those above."""
    cdef const Bins* bins = &candidate.bins
    cdef const lane_t* origin = bins.edges
    cdef int code = search.reader.store.codes.view.sparse.unlisted[candidate.input]
    cdef Py_ssize_t side, zeros = (code >> candidate.axis.shift) - candidate.axis.base
    cdef int64_t key
    if candidate.screen.n_placements > 1 or not 0 <= zeros < bins.n_bins or candidate.axis.shift:
        return False
    cdef double needed = needed_by(search, candidate)
    cdef const lane_t* start
    cdef const lane_t* stop
    for side in range(2):
        start, stop = edge_of(bins, zeros + 1 if side else 0), edge_of(bins, bins.n_bins if side else zeros)
        if not nothing_between(start, stop, bins.criterion.layout.n_lanes):
            if reaches(bound_between(bins.criterion, origin, start, stop, candidate.screen.work), needed):
                return False
    return holds_one_key(candidate, zeros, &key)


cdef int assess_cuts(Search search, Candidate* candidate) except -1 nogil:
    cdef const Limits* limits = limits_of(search)
    cdef const Bins* bins = &candidate.bins
    cdef Screen* screen = &candidate.screen
    cdef bint all_values = (
        (limits.interval_bins and bins.column.kind == INTERVAL) or arboretum.needs_all_values(limits, bins)
    )
    open_screen(screen, bins.criterion, bins.edges, first_searched(bins), bins.n_free, search.scratch)
    screen.direction, screen.edges_count = search.question.settings.directions[candidate.input], not all_values
    screen.only_edges = candidate.axis.shift == 0 and has_one_key_a_code(candidate.code_map)
    if not limits.tested:
        screen.threshold = needed_by(search, candidate)
    candidate.strategy = WHOLE if all_values else SCREENED
    if bins.column.is_sparse and listed_rows_fall_short(search, candidate):
        candidate.upper_bound = -INFINITY
        return 0
    candidate.ceilings = take_ceilings(screen, bins.n_bins, search.scratch)
    candidate.upper_bound = rate_bins(screen, bins.edges, bins.n_bins, candidate.ceilings)
    candidate.estimate = candidate.upper_bound if all_values else screen.achieved
    if screen.n_placements > 2:
        candidate.upper_bound = INFINITY  # free bins may split among themselves
    cdef Ranking* ranking = &search.ranking
    if screen.achieved > max(bins.criterion.floor, gain_needed(ranking, candidate.test, candidate.most)):
        note_worth(ranking, candidate.input, worth_of(ranking, candidate.test, screen.achieved, 2, candidate.most))
    return 0


cdef inline double optimistic_gain(double rough_gain, const Bins* bins) noexcept nogil:
    """What a multiway split is assumed to gain at best, given its gain on bins: a fraction of the noise more."""
    cdef double rows = bins.criterion.total[ROWS], noise = bins.criterion.impurity / rows
    cdef double spike = SPIKE_NOISE * noise if bins.criterion.leaf_size * bins.n_bins < SPIKE_BINS * rows else 0
    return (GAIN_MARGIN * sqrt(rough_gain) + NOISE_MARGIN * sqrt(noise)) ** 2 + spike


cdef int assess_ranges(Search search, Candidate* candidate) except -1 nogil:
    """Estimate a multiway split on bins, unless the input has so few values that it is owed an exact search."""
    cdef const Limits* limits = limits_of(search)
    cdef const Bins* bins = &candidate.bins
    cdef Listing listing
    cdef Grouping grouping
    cdef Py_ssize_t i, start, stop, n_inputs = search.reader.store.coding.n_inputs
    cdef int size
    candidate.strategy, candidate.upper_bound = WHOLE, INFINITY
    candidate.verdicts = <uint8_t*>take_zeros(search.scratch, bins.n_bins)
    cdef Mark mark = search.scratch.mark
    cdef Choices choices = Choices(count_filled(bins, MAX_GROUPS + 1), False, False)
    if choices.n_groups < 2 or count_partitions(choices, limits.max_branches) <= limits.exhaustive:
        return 0
    cdef double bins_per_leaf = bins.n_bins * limits.leaf_size / bins.criterion.total[ROWS]
    cdef bint is_major = N_MAJOR * bins.criterion.total[ROWS] > search.reader.store.coding.n_rows
    cdef double bins_per_piece = bins_per_leaf / PIECES_PER_LEAF / (MAJOR_PIECES if is_major else 1)
    list_bins(search, &listing, bins, 0, max(<Py_ssize_t>bins_per_piece, 1))
    group_ranges(&grouping, bins, &listing, 0, search.scratch)
    candidate.upper_bound = optimistic_gain(score_apart(&grouping.groups, bins.criterion), bins)
    if candidate.upper_bound < needed_by(search, candidate):
        search.scratch.mark = mark
        return 0

    grouping.groups.direction = search.question.settings.directions[candidate.input]
    cdef Partition* by_size = new_partitions(&grouping.groups, limits.max_branches, search.scratch)
    cdef int max_branches = min(limits.max_branches, grouping.groups.n)
    cdef Py_ssize_t n_pieces = limits.search_bins if is_major else ROUGH_PIECES + max_branches
    best_ranges(bins.criterion, &grouping.groups, max_branches, n_pieces, is_major, by_size, search.scratch)
    for size in range(2, max_branches + 1):
        candidate.estimate = max(candidate.estimate, by_size[size].gain)
        if by_size[size].gain <= 0:
            continue
        for i in range(1, grouping.n_values):
            if by_size[size].branches[i] != by_size[size].branches[i - 1]:
                # A piece's key is its first bin. For a cut before piece 5, gather the bins of pieces 3 to 6.
                start = grouping.keys[i - NEAR] if i > NEAR else 0
                stop = grouping.keys[i + NEAR] if i + NEAR < grouping.n_values else bins.n_bins
                memset(candidate.verdicts + start, GATHERED, stop - start)
    if candidate.estimate > 0:
        candidate.upper_bound = optimistic_gain(candidate.estimate, bins)
        if not (arboretum.needs_all_values(limits, bins) or limits.interval_bins):
            if bins.criterion.total[ROWS] * n_inputs > WHOLE_CELLS * (MAJOR_CELLS if is_major else 1):
                candidate.strategy = NEAR_CUTS
            if not limits.tested and search.question.n_wanted == 1:
                search.best_estimate = max(search.best_estimate, candidate.estimate)
    search.scratch.mark = mark
    return 0


cdef int open_candidate(Search search, Candidate* candidate, int input) except -1 nogil:
    """Find an input's bins, and return whether the rows that take part could be split."""
    cdef const Axis* axis = axis_of(grid_of(search.question.histogram), input)
    return axis != NULL and open_axis(search, candidate, axis)


cdef int open_axis(Search search, Candidate* candidate, const Axis* axis) except -1 nogil:
    cdef const Limits* limits = limits_of(search)
    cdef int input = axis.input
    cdef const Layout* layout = &search.question.layout
    cdef Bins* bins = &candidate.bins
    candidate.input, candidate.test, candidate.upper_bound, candidate.estimate = input, &search.test, 0, 0
    candidate.fewest = candidate.most = Choices(2, True, False)
    candidate.axis, candidate.code_map, candidate.rule.n_branches = axis, search.reader.store.coding.maps + input, 0
    bins[0] = Bins(
        search.reader.store.coding.columns.columns + input, &search.criterion,
        <const lane_t*>search.question.histogram.edges.data + axis.first * layout.n_lanes, axis.n_bins,
        candidate.code_map.n_free, <Policy>search.question.settings.policies[input],
    )
    if bins.policy != IN_SEARCH and not is_empty(bins, -bins.n_free):
        if rows_between(edge_of(bins, 1 - bins.n_free), edge_of(bins, bins.n_bins), layout) < 2 * limits.leaf_size:
            return False
        leave_out_missing(search, candidate)
        if not (bins.criterion.impurity > 0 and bins.criterion.n_present != 1) and limits.kernel != AGREEMENT:
            return False
    if limits.tested and bins.column.kind != NOMINAL:
        bound_choices(search, candidate)
    return True


cdef int assess(Search search, Candidate* candidate, const Axis* axis) except -1 nogil:
    """Return whether the input might earn a place."""
    cdef const Limits* limits = limits_of(search)
    if not open_axis(search, candidate, axis):
        return False
    if candidate.bins.column.kind == NOMINAL:
        assess_levels(search, candidate)
    elif limits.max_branches > 2:
        assess_ranges(search, candidate)
    else:
        assess_cuts(search, candidate)
    return limits.tested or reaches(candidate.upper_bound, needed_by(search, candidate))
