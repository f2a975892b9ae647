"""The two-way search of ordered inputs without a histogram, for nodes whose rows cost less than their bins would.

Each input's rows are put in order and swept once, unless a ceiling rules it out. The best cuts of the few inputs that
remain are then settled like those that survive the screen, so both ways give one rule.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from ..core.criteria cimport QUADRATIC, beats, reaches
from ..core.flags cimport count_flags, next_flagged
from ..core.impurities cimport AGREEMENT, traits_of
from ..core.memory cimport Mark, Scratch
from ..core.pacing cimport pace
from ..core.records cimport Addend, add_to_bin, addend_of, has_outputs, lane_t, record_at, record_size
from ..core.settings cimport IN_SEARCH, Limits
from ..core.types cimport TIE
from ..rows.gather cimport columns_pay, read_codes
from ..rows.histogram cimport Grid, axis_of, edge_after_all, grid_of
from ..rows.store cimport Rows, count_rows, joined
from .candidates cimport SCREENED, begin_listing, frame_of, limits_of, most_groups
from .cut_gains cimport MOST_LANES, Cuts, cut_channel, cut_classes, read_channel, read_classes
from .few_rows cimport FEW_ROWS, Ceiling, ceiling_of, round_rows
from .grouping cimport Bins, Grouping, group_ranges
from .ranking cimport gain_needed, note_worth, worth_of
from .row_order cimport key_at, put_in_order, take_order
from .row_reader cimport check_listing
from .verify cimport Listing, begin_value, value_at

cdef enum:  # the rows of a node that cost as much to sweep as its bins do to screen
    ONE_CHANNEL_ROWS = 56
    ROWS_PER_CLASS = 32

cdef double ROWS_PER_SQUARED_CLASS = 0.1  # bins grow with the root of the rows, so they lose ground as classes rise


cdef double most_rows_swept(const Settings* settings, const Layout* layout) noexcept nogil:
    """The size up to which a node is swept, or 0 if these settings need a histogram."""
    cdef const Limits* limits = &settings.limits
    cdef int k, n_classes = layout.n_classes
    if limits.max_branches > 2 or limits.quantile or limits.interval_bins or limits.arboretum_groups:
        return 0
    if limits.short_run == 1 or has_outputs(layout.form):  # the first asks to screen whatever can be
        return 0
    if limits.kernel == AGREEMENT or not traits_of(limits.kernel).has_ceiling:
        return 0
    if n_classes <= 2:
        return ONE_CHANNEL_ROWS if layout.n_lanes <= MOST_LANES else 0
    if limits.ordinal or limits.min_events:
        return 0
    if limits.min_weight:
        for k in range(n_classes):
            if settings.class_weights[k] != 1:  # rounding could then decide whether a branch is heavy enough
                return 0
    return n_classes * (ROWS_PER_CLASS + ROWS_PER_SQUARED_CLASS * n_classes)


cdef int take_swept(Swept* swept, Py_ssize_t n, Scratch scratch) except -1 nogil:
    swept.gains = <double*>scratch.take(n * sizeof(double))
    return take_order(&swept.order, n, scratch)


cdef int begin_sweep(Sweep* sweep, Search search) except -1 nogil:
    cdef const Rows* rows = search.question.rows
    cdef NodeRows* own = &sweep.rows
    own.form, own.view = search.question.layout.form, rows.packed
    if own.view == NULL:
        own.view = &search.reader.store.codes.view
    own.segment = rows.segments[0]
    if rows.n_segments > 1:
        own.segment = joined(search.scratch.take(count_rows(rows) * record_size(own.form)), rows, record_size(own.form))
    cdef const uint8_t* allowed = search.question.allowed
    own.by_column = own.view.by_column != NULL and allowed != NULL and columns_pay(
        own.view, own.segment, own.form, count_flags(allowed, own.view.n_inputs)
    )
    take_swept(&sweep.leading, own.segment.count, search.scratch)
    take_swept(&sweep.latest, own.segment.count, search.scratch)
    sweep.prospects = <Prospect*>search.scratch.take(own.view.n_inputs * sizeof(Prospect))
    sweep.leader.input, sweep.leader.most, sweep.few.n, sweep.n_swept = -1, 0, 0, 0
    if search.criterion.n_channels > 1:
        read_classes(&sweep.classes, own, &search.criterion, frame_of(search), search.scratch)
        return 0
    read_channel(&sweep.channel, own, &search.criterion, frame_of(search), search.scratch)
    if own.segment.count <= FEW_ROWS:
        round_rows(&sweep.few, sweep.channel.rows, own.segment.count, &search.criterion)
    return 0


cdef inline Choices choices_of(Search search, Py_ssize_t n_values, bint has_free) noexcept nogil:
    if not limits_of(search).tested:
        return Choices(2, True, False)
    return Choices(min(n_values, most_groups(&search.criterion)), False, has_free)


cdef inline double needed_of(Search search, Choices choices) noexcept nogil:
    return max(gain_needed(&search.ranking, &search.test, choices), search.criterion.floor)


cdef inline bint must_gain_more(const Sweep* sweep, Search search, const Prospect* prospect) noexcept nogil:
    """Whether only a higher gain than the leader's could earn it a place. Under a test, fewer choices might too."""
    cdef Choices own = prospect.choices, leading = sweep.leader.choices
    if sweep.leader.input < 0 or search.question.n_wanted > 1:
        return False
    return own.n_groups >= leading.n_groups and own.with_missing >= leading.with_missing


cdef inline bint is_outclassed(const Sweep* sweep, Search search, const Prospect* prospect) noexcept nogil:
    """Whether an earlier input does as well. In small nodes most inputs tie."""
    cdef bint is_later = sweep.leader.input < prospect.input
    return is_later and prospect.most <= sweep.leader.most * (1 + TIE / 2) and must_gain_more(sweep, search, prospect)


cdef bint is_contender(const Sweep* sweep, Search search, const Prospect* prospect) noexcept nogil:
    if prospect.most <= 0 or is_outclassed(sweep, search, prospect):
        return False
    return reaches(prospect.most, needed_of(search, prospect.choices))


cdef void place_free_rows(Cuts* cuts, uint32_t* places, const Order* order, Py_ssize_t n, int on_left) noexcept nogil:
    """Put the rows whose free code has its bit in `on_left` before the ordinary rows, and the others after them."""
    cdef Py_ssize_t i
    cuts.places, cuts.first, cuts.stop = places, 0, n
    for i in range(order.n_free):
        if on_left >> order.codes[order.places[i]] & 1:
            places[cuts.first], cuts.first = order.places[i], cuts.first + 1
        else:
            places[cuts.stop - 1], cuts.stop = order.places[i], cuts.stop - 1
    memcpy(places + cuts.first, order.places + order.n_free, (n - order.n_free) * sizeof(uint32_t))


cdef int sweep_input(Sweep* sweep, Search search, int input, double needed) except -1 nogil:
    """Make an input the latest. Cuts that gain less than `needed` may be left at 0."""
    cdef Mark mark = search.scratch.mark
    cdef Swept* swept = &sweep.latest
    cdef const Order* order = &swept.order
    cdef Py_ssize_t n = sweep.rows.segment.count
    put_in_order(&swept.order, &sweep.rows, input, search.scratch)
    cdef Cuts cuts = Cuts(order.places, 0, n, order.ends + order.n_free, swept.gains)
    cdef uint32_t* places = <uint32_t*>search.scratch.take(n * sizeof(uint32_t)) if order.n_free else NULL
    cdef int on_left = order.free_codes
    cdef int direction = search.question.settings.directions[input]
    cdef double gain
    swept.best = 0
    memset(swept.gains, 0, n * sizeof(double))
    while order.n_values + (order.n_free > 0) > 1:
        if order.n_free:
            place_free_rows(&cuts, places, order, n, on_left)
        if search.criterion.n_channels == 1:
            gain = cut_channel(&cuts, sweep.channel, n, &search.criterion, direction, needed)
        elif search.criterion.family == QUADRATIC:
            gain = cut_classes(&cuts, sweep.classes, n, &search.criterion, True)
        else:
            gain = cut_classes(&cuts, sweep.classes, n, &search.criterion, False)
        swept.best = max(swept.best, gain)
        if on_left == 0:
            break
        on_left = (on_left - 1) & order.free_codes  # the next subset: 101, 100, 001, 000
    swept.error = (sweep.classes.size + swept.best) * n * DBL_EPSILON if search.criterion.n_channels > 1 else 0
    search.scratch.mark = mark
    sweep.n_swept += 1
    return pace(sweep.n_swept, n)


cdef int rate(Sweep* sweep, Search search, Prospect* prospect) except -1 nogil:
    cdef const Swept* swept = &sweep.latest
    cdef const Order* order = &swept.order
    sweep_input(sweep, search, prospect.input, needed_of(search, prospect.choices))
    prospect.is_rated, prospect.choices = True, choices_of(search, order.n_values, order.n_free > 0)
    if order.n_values == 0:  # two free codes or more may still be parted from each other
        prospect.most = INFINITY if order.free_codes & (order.free_codes - 1) else 0
        return 0
    prospect.most = swept.best + swept.error if swept.best > 0 else 0
    cdef double least = swept.best - swept.error
    if not (least > 2 * search.criterion.floor and is_contender(sweep, search, prospect)):
        return 0
    cdef bint leads = beats(least, sweep.leader.most) or (
        prospect.input < sweep.leader.input and reaches(least, sweep.leader.most)
    )
    if leads or not must_gain_more(sweep, search, prospect):
        note_worth(&search.ranking, prospect.input, worth_of(&search.ranking, &search.test, least, 2, prospect.choices))
    if leads:
        sweep.leader = Prospect(prospect.input, True, prospect.choices, least)
        sweep.leading, sweep.latest = sweep.latest, sweep.leading
    return 0


cdef inline void put_ceiling(Sweep* sweep, Search search, Prospect* prospect) noexcept nogil:
    cdef const NodeRows* rows = &sweep.rows
    sweep.latest.order.input = -1
    read_codes(sweep.latest.order.codes, rows.view, prospect.input, rows.segment, rows.form, rows.by_column)
    cdef Ceiling ceiling = ceiling_of(&sweep.few, sweep.latest.order.codes, rows.view.maps + prospect.input)
    prospect.most = min(prospect.most, ceiling.gain)
    prospect.choices = choices_of(search, ceiling.fewest_values, ceiling.has_free)


cdef int sweep_inputs(Sweep* sweep, Search search) except -1 nogil:
    """Rate the allowed inputs that the histogram has no axis for. Those that may earn a place are contenders."""
    cdef const Grid* grid = grid_of(search.question.histogram)
    cdef const uint8_t* allowed = search.question.allowed
    cdef Py_ssize_t i, j = -1, n_inputs = search.reader.store.coding.n_inputs
    cdef Prospect* prospect
    cdef Prospect* highest = NULL
    cdef bint has_begun = False
    sweep.n_prospects = 0
    if grid.n_axes == n_inputs or search.reader.store.coding.columns.is_sparse:
        return 0
    while True:
        j = next_flagged(allowed, j + 1, n_inputs)
        if j == n_inputs:
            break
        if axis_of(grid, j) != NULL:
            continue
        if not has_begun:
            has_begun = True
            begin_sweep(sweep, search)
        prospect = sweep.prospects + sweep.n_prospects
        prospect[0] = Prospect(j, False, choices_of(search, 1, False), search.criterion.impurity * (1 + TIE / 4))
        if is_outclassed(sweep, search, prospect):  # by a perfect split, and so are all later inputs
            break
        if sweep.few.n:
            put_ceiling(sweep, search, prospect)
        if prospect.most >= search.criterion.impurity and not is_outclassed(sweep, search, prospect):
            rate(sweep, search, prospect)
        elif highest == NULL or prospect.most > highest.most:
            highest = prospect
        sweep.n_prospects += 1
    if highest != NULL and is_contender(sweep, search, highest):  # it most likely rules out the others
        rate(sweep, search, highest)
    for i in range(sweep.n_prospects):
        if not sweep.prospects[i].is_rated and is_contender(sweep, search, sweep.prospects + i):
            rate(sweep, search, sweep.prospects + i)
    return 0


cdef inline void add_rows(
    lane_t* edge, const Sweep* sweep, Search search, const Order* order, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const NodeRows* rows = &sweep.rows
    cdef Addend addend
    cdef Py_ssize_t i
    for i in range(start, stop):
        addend = addend_of(record_at(rows.segment.records, order.places[i], rows.form), frame_of(search), rows.form)
        add_to_bin(edge, &addend, rows.form)


cdef int count_bins(Bins* bins, const Sweep* sweep, Search search, const Order* order) except -1 nogil:
    """Give an input its free bins, and one for all its ordinary rows."""
    cdef Py_ssize_t code, start = 0, stop = 0, n_lanes = search.question.layout.n_lanes
    cdef int n_free = sweep.rows.view.maps[order.input].n_free
    cdef size_t size = n_lanes * sizeof(lane_t)
    cdef lane_t* edge = <lane_t*>memset(search.scratch.take((n_free + 2) * size), 0, size)
    for code in range(n_free):
        while stop < order.n_free and order.codes[order.places[stop]] == code:
            stop += 1
        edge = <lane_t*>memcpy(edge + n_lanes, edge, size)
        add_rows(edge, sweep, search, order, start, stop)
        start = stop
    memcpy(edge + n_lanes, edge_after_all(search.question.histogram, n_lanes), size)
    bins[0] = Bins(sweep.rows.view.columns + order.input, &search.criterion, edge, 1, n_free, IN_SEARCH)
    return 0


cdef int group_best_cuts(Sweep* sweep, Search search, Candidate* candidate, const Prospect* prospect) except -1 nogil:
    """Open a candidate whose groups lie between the cuts that may be an input's first best one."""
    cdef const Swept* swept = &sweep.leading
    if swept.order.input != prospect.input:
        swept = &sweep.latest
        sweep_input(sweep, search, prospect.input, needed_of(search, prospect.choices))
    cdef const Order* order = &swept.order
    cdef Listing listing
    cdef Py_ssize_t i, done = order.n_free
    cdef double gain, listed = 0
    cdef int64_t key
    candidate.input, candidate.strategy, candidate.test = prospect.input, SCREENED, &search.test
    candidate.fewest = candidate.most = prospect.choices
    candidate.rule.n_branches = 0
    count_bins(&candidate.bins, sweep, search, order)
    begin_listing(search, &listing, &candidate.bins, NULL)
    for i in range(order.n_free + 1, sweep.rows.segment.count):
        gain = swept.gains[i - 1 - order.n_free]
        if gain <= 0 or not reaches(gain + 2 * swept.error, swept.best):
            continue
        if gain + 2 * swept.error <= listed * (1 + TIE / 2):  # the first of equal cuts wins
            continue
        key = key_at(&sweep.rows, order.input, order.places[i - 1])
        if listing.count == 0 or value_at(&listing, listing.count - 1).key != key:
            listing.skipped = True
            begin_value(&listing, key)
        add_rows(listing.edge, sweep, search, order, done, i)
        begin_value(&listing, key_at(&sweep.rows, order.input, order.places[i]))
        done, listed = i, max(listed, gain)
    check_listing(&listing, 0)
    candidate.grouping = <Grouping*>search.scratch.take(sizeof(Grouping))
    group_ranges(candidate.grouping, &candidate.bins, &listing, 0, search.scratch)
    candidate.grouping.groups.direction = search.question.settings.directions[prospect.input]
    return 0
