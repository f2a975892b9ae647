"""The first stage of a node's search: what each input might gain, judged on its bins alone."""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt
from libc.string cimport memset

from ..._split cimport Partition, gain_of
from ..core.criteria cimport SUMS, bound_between, gain_unit, prepare, score, squared_deviation, squares_within
from ..core.custom cimport Custom
from ..core.evidence cimport test_of_node
from ..core.groups cimport group_at, has_sparse_levels, score_apart
from ..core.impurities cimport AGREEMENT
from ..core.memory cimport Mark, release, take_zeros
from ..core.pacing cimport pace
from ..core.records cimport class_between, has_classes, has_weights, make_layout, rows_between
from ..core.settings cimport IN_SEARCH, Policy
from ..core.significance cimport count_partitions
from ..core.summary cimport squared_distance
from ..core.types cimport INTERVAL, NOMINAL, ROWS, SSE, TIE, WEIGHT
from ..multiway.partitions cimport new_partitions
from ..multiway.ranges cimport best_ranges
from ..rows.code_map cimport LAST_CODE, has_one_key_a_code
from ..rows.histogram cimport MostBins, axis_of, edge_after_all, fit_axis
from ..rows.store cimport Store
from . cimport arboretum
from .grouping cimport first_searched, group_levels, group_pairs, group_ranges, key_of_pair, searches_free_bins
from .ranking cimport Leader, note_worth, worth_of
from .screen cimport GATHERED, open_screen, rate_bins, take_ceilings
from .verify cimport begin_value, list_known

cdef enum:
    ROUGH_PIECES = 10        # to which bins are consolidated for a first look at multiway splits
    ROUGH_PER_LEAF = 7       # before that, bins are joined to this many pieces per smallest leaf,
    CLOSE_PER_LEAF = 21      # and to this many for a closer look
    FINEST_ROWS = 4          # bins of fewer rows cost about as much as sorting does
    NEAR = 4                 # pieces whose rows are read on each side of a cut on bins

# Empirical. A cut inside a piece may add to the gain on pieces, by these multiples of a piece's part of a leaf:
cdef double SLIP = 0.3   # of the gain itself, and
cdef double NOISE = 0.9  # to its root, of the noise.
cdef double ROUGH_NOISE = 0.3  # a rough search may miss this much more of that root
cdef double NEARLY = 1.2       # with no more than this to hope for, only the rows near the cuts are read
cdef double WORTHWHILE = 0.98  # an input is pursued if this much of its hope would earn a place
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


cdef int list_bins(Listing* listing, const Bins* bins, int64_t first_key, Py_ssize_t step) except -1 nogil:
    """List each run of `step` bins that holds rows as one value."""
    cdef Py_ssize_t start, stop = 0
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


cdef int list_pairs(Listing* pairs, const Bins* bins, int64_t first_key) except -1 nogil:
    """List the classes of each bin. With weights, a bin's rows are not known by class, and all go to its first."""
    cdef const Layout* layout = &bins.criterion.layout
    cdef Py_ssize_t i, rows
    cdef lane_t amount
    cdef int k
    for i in range(bins.n_bins):
        pace(i, layout.n_classes)
        if is_empty(bins, i):
            continue
        rows = rows_between(edge_of(bins, i), edge_of(bins, i + 1), layout) if has_weights(layout.form) else 0
        for k in range(layout.n_classes):
            amount = class_between(edge_of(bins, i), edge_of(bins, i + 1), k, layout.form)
            if amount:
                begin_value(pairs, key_of_pair(first_key + i, k))
                pairs.edge[0] += rows
                pairs.edge[pairs.layout.n_lanes - 1] += amount
                rows = 0
    return 0


cdef int group_nominal(Search search, Candidate* candidate) except -1 nogil:
    """Group an input's levels, from its bins or else from its rows."""
    cdef const Bins* bins = &candidate.bins
    cdef const Layout* layout = &search.question.layout
    cdef Layout one_class = make_layout(1, has_weights(layout.form), layout.kernel)
    cdef bint by_pair = has_sparse_levels(bins.criterion)
    cdef int64_t first_key = 0
    cdef Listing listing
    candidate.grouping = <Grouping*>search.scratch.take(sizeof(Grouping))
    holds_one_key(candidate, 0, &first_key)
    begin_listing(search, &listing, bins, NULL)
    if by_pair:
        listing.layout = &one_class
        memset(listing.edge, 0, one_class.n_lanes * sizeof(lane_t))
    if candidate.strategy != FROM_BINS:
        search.reader.list_levels(&listing, candidate.input, bins, candidate.axis)
    elif by_pair:
        list_pairs(&listing, bins, first_key)
    else:
        list_bins(&listing, bins, first_key, 1)
    if by_pair:
        group_pairs(candidate.grouping, bins, &listing, limits_of(search).min_cat_size, search.scratch)
    else:
        group_levels(candidate.grouping, bins, &listing, limits_of(search).min_cat_size, search.scratch)
    candidate.fewest = candidate.most = candidate.grouping.choices
    return 0


cdef int assess_levels(Search search, Candidate* candidate) except -1 nogil:
    cdef int64_t key
    if not holds_one_key(candidate, 0, &key):
        candidate.strategy, candidate.upper_bound = FROM_ROWS, INFINITY
        return 0
    candidate.strategy = FROM_BINS
    group_nominal(search, candidate)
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


# The most that one piece of an input conceals.
cdef struct Concealed:
    double rows
    double squares  # what its rows would gain as a branch each, by the quadratic score for small deviations


cdef inline double squares_of_rows(const Criterion* criterion, const double* group, double spread) noexcept nogil:
    cdef double share, squares = 0
    cdef int k
    if not has_classes(criterion.layout.form):
        squares = criterion.quadratic_scale[0] * squares_within(criterion, group, spread)
        return squares + squared_deviation(criterion, group) / group[WEIGHT]
    for k in range(criterion.n_channels):
        share = criterion.share[k]
        squares += criterion.quadratic_scale[k] * (group[SUMS + k] * (1 - 2 * share) + group[WEIGHT] * share * share)
    return squares


cdef Concealed concealed_in(const Candidate* candidate, const Grouping* pieces, Py_ssize_t step) noexcept nogil:
    """Over pieces of `step` bins. A bin of one value conceals nothing."""
    cdef const Bins* bins = &candidate.bins
    cdef const double* piece
    cdef Concealed most = Concealed(0, 0)
    cdef Py_ssize_t i, start, stop
    cdef double squares
    cdef int64_t key
    for i in range(pieces.n_values):
        piece = group_at(&pieces.groups, i, bins.criterion)
        start, stop = pieces.keys[i] if i else 0, pieces.keys[i + 1] if i + 1 < pieces.n_values else bins.n_bins
        squares = squares_of_rows(bins.criterion, piece, (edge_of(bins, stop)[0] - edge_of(bins, start)[0]) >> 32)
        if squares > most.squares or piece[ROWS] > most.rows:
            if step > 1 or not holds_one_key(candidate, start, &key):
                most = Concealed(max(most.rows, piece[ROWS]), max(most.squares, squares))
    most.squares = most.squares / bins.criterion.looseness if bins.criterion.has_ceiling else INFINITY
    return most


cdef inline double optimistic_gain(
    double gain, Concealed most, int max_branches, bint is_rough, const Criterion* criterion
) noexcept nogil:
    """What a multiway split is assumed to gain at best, given its gain on pieces."""
    cdef double leaf_size = criterion.leaf_size
    cdef double root = sqrt(gain * (1 + SLIP * most.rows / leaf_size)) + NOISE * sqrt(most.squares / leaf_size)
    gain = min(root * root, gain + (max_branches - 1) * most.squares)
    if is_rough:
        gain = (sqrt(gain) + ROUGH_NOISE * sqrt(criterion.impurity / criterion.looseness / criterion.total[ROWS])) ** 2
    return gain


cdef inline bint is_tight(double rows, double leaf_size, int max_branches, double piece_rows) noexcept nogil:
    """Whether the most branches that some rows can fill may find no places for their cuts between pieces."""
    cdef int n_branches = <int>min(rows / leaf_size, <double>max_branches)
    return n_branches > 1 and rows < n_branches * (leaf_size + piece_rows)


cdef Criterion loosened(const Bins* bins, int max_branches, double piece_rows, bint always) noexcept nogil:
    """The criterion, with branches that may be a piece smaller: always, or only if they hardly fit."""
    cdef Criterion criterion = bins.criterion[0]
    cdef double rows = criterion.total[ROWS]
    cdef double ordered = rows_between(bins.edges, edge_of(bins, bins.n_bins), &criterion.layout)
    cdef double least = max(criterion.leaf_size, rows * criterion.min_weight / criterion.total[WEIGHT])
    if always or is_tight(rows, least, max_branches, piece_rows) or (
        is_tight(ordered, least, max_branches - 1, piece_rows)
    ):
        criterion.leaf_size = max(criterion.leaf_size - piece_rows, 1.0)
        criterion.min_weight *= max(least - piece_rows, 1.0) / least
    return criterion


cdef int estimate_ranges(Search search, Candidate* candidate, bint is_rough) except -1 nogil:
    """Cut an input's bins into ranges, and judge from that what it may gain and which rows must be read."""
    cdef const Limits* limits = limits_of(search)
    cdef const Bins* bins = &candidate.bins
    cdef Listing listing
    cdef Grouping grouping
    cdef double gain = 0, attained = 0, bins_per_leaf = bins.n_bins * limits.leaf_size / bins.criterion.total[ROWS]
    cdef Py_ssize_t i, start, stop
    cdef Py_ssize_t step = max(<Py_ssize_t>(bins_per_leaf / (ROUGH_PER_LEAF if is_rough else CLOSE_PER_LEAF)), 1)
    cdef int size
    begin_listing(search, &listing, bins, NULL)
    list_bins(&listing, bins, 0, step)
    group_ranges(&grouping, bins, &listing, 0, search.scratch)
    cdef Concealed most = concealed_in(candidate, &grouping, step)
    candidate.strategy = ROUGH if is_rough else WHOLE
    candidate.upper_bound = optimistic_gain(
        score_apart(&grouping.groups, bins.criterion), most, limits.max_branches, False, bins.criterion
    )
    if not is_promising(search, candidate):
        return 0

    grouping.groups.direction = search.question.settings.directions[candidate.input]
    cdef Partition* by_size = new_partitions(&grouping.groups, limits.max_branches, search.scratch)
    cdef int max_branches = min(limits.max_branches, grouping.groups.n)
    cdef Py_ssize_t n_pieces = ROUGH_PIECES + max_branches if is_rough else limits.search_bins
    cdef Criterion loose = loosened(bins, limits.max_branches, most.rows, not is_rough)
    cdef double* work = <double*>search.scratch.take(max_branches * loose.width * sizeof(double))
    best_ranges(&loose, &grouping.groups, max_branches, n_pieces, not is_rough, by_size, search.scratch)
    for size in range(2, max_branches + 1):
        gain = max(gain, by_size[size].gain)
        if by_size[size].gain <= 0:
            continue
        attained = max(attained, gain_of(bins.criterion, &grouping.groups, by_size[size].branches, size, work))
        for i in range(1, grouping.n_values):
            if by_size[size].branches[i] != by_size[size].branches[i - 1]:
                # A piece's key is its first bin. For a cut before piece 5, gather the bins of pieces 3 to 6.
                start = grouping.keys[i - NEAR] if i > NEAR else 0
                stop = grouping.keys[i + NEAR] if i + NEAR < grouping.n_values else bins.n_bins
                memset(candidate.verdicts + start, GATHERED, stop - start)
    candidate.estimate = max(candidate.estimate, attained)
    gain = max(gain, candidate.estimate)
    if gain <= 0:
        return 0
    candidate.upper_bound = optimistic_gain(gain, most, limits.max_branches, is_rough, bins.criterion)
    if not (arboretum.needs_all_values(limits, bins) or limits.interval_bins):
        if not is_rough and candidate.upper_bound <= NEARLY * candidate.estimate:
            candidate.strategy = NEAR_CUTS
        if not limits.tested and search.question.n_wanted == 1:
            search.best_estimate = max(search.best_estimate, candidate.estimate)
    candidate.upper_bound = max(candidate.estimate, WORTHWHILE * candidate.upper_bound)
    return 0


cdef int refine_bins(Search search, Candidate* candidate) except -1 nogil:
    """Count an input on bins well below the leaf size, if its own are not and that is cheaper than sorting."""
    cdef const Axis* old = candidate.axis
    cdef const Criterion* criterion = candidate.bins.criterion
    cdef double wanted = criterion.total[ROWS] / max(criterion.leaf_size / CLOSE_PER_LEAF, <double>FINEST_ROWS)
    if wanted < 2 * old.n_bins or old.shift == 0 or criterion.leaf_size < ROUGH_PER_LEAF * FINEST_ROWS:
        return 0
    cdef Axis* axis = <Axis*>search.scratch.take(sizeof(Axis))
    cdef int most = <int>min(wanted * sqrt(2), <double>LAST_CODE)
    axis[0] = fit_axis(old.input, low_code(old, 0), low_code(old, old.n_bins) - 1, 0, False, MostBins(most, 0))
    search.reader.count_again(&candidate.bins, axis, frame_of(search))
    candidate.axis, candidate.verdicts = axis, <uint8_t*>take_zeros(search.scratch, axis.n_bins)
    return 0


cdef int look_closer(Search search, Candidate* candidate) except -1 nogil:
    """Return whether a candidate is still promising after the closer look that it may be owed."""
    if candidate.strategy != ROUGH:
        return True
    cdef Mark unrefined = search.scratch.mark
    if candidate.upper_bound > NEARLY * candidate.estimate:
        refine_bins(search, candidate)
    cdef Mark refined = search.scratch.mark
    estimate_ranges(search, candidate, False)
    search.scratch.mark = refined if is_promising(search, candidate) else unrefined
    return is_promising(search, candidate)


cdef int assess_ranges(Search search, Candidate* candidate) except -1 nogil:
    """Estimate a multiway split on bins, unless the input has so few values that it is owed an exact search."""
    cdef const Limits* limits = limits_of(search)
    candidate.strategy, candidate.upper_bound = WHOLE, INFINITY
    candidate.verdicts = <uint8_t*>take_zeros(search.scratch, candidate.bins.n_bins)
    cdef Mark mark = search.scratch.mark
    cdef Choices choices = Choices(count_filled(&candidate.bins, MAX_GROUPS + 1), False, False)
    if choices.n_groups >= 2 and count_partitions(choices, limits.max_branches) > limits.exhaustive:
        estimate_ranges(search, candidate, True)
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
