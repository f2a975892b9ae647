"""The best rules of a node: assess every input, then settle those that might earn a place, best first."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..core.criteria cimport Criterion, admits_split
from ..core.groups cimport Groups, add_to_branch
from ..core.memory cimport Mark, append, reserve, take_zeros
from ..core.pacing cimport pace
from ..core.records cimport nothing_between
from ..core.settings cimport Limits
from ..core.sorting cimport Ranked, sort_ranked
from ..core.types cimport EXACT, HEURISTIC, NOMINAL, ROWS, TIE, WEIGHT, Entry, Rule
from ..multiway.partitions cimport Effort, best_partitions
from ..rows.histogram cimport Axis, axes_of, grid_of
from . cimport arboretum
from .candidates cimport (
    FROM_ROWS, NEAR_CUTS, SCREENED, WHOLE, assess, begin_listing, begin_search, frame_of, group_nominal, holds_one_key,
    is_empty, is_promising, limits_of, look_closer, needed_by, open_candidate,
)
from .grouping cimport Bins, Grouping, edge_of, group_ranges, write_rule
from .guesses cimport FIRST_PART, WIDENING, make_guess, withdraw_guess
from .quantile_split cimport best_quantile_split
from .quantiles cimport Targets, rank_targets
from .ranking cimport Ranking, best_size, note_worth, tie_margin, worth_of
from .screen cimport DROPPED, GATHERED, KNOWN, sift_bins
from .sweep cimport Prospect, Sweep, group_best_cuts, is_contender, sweep_inputs
from .verify cimport Listing, Value, value_size

cdef enum:
    N_ROUNDS = 8       # a round gathers this part of the node's rows,
    MIN_ROUND = 65536  # or this many if that is more
    TIE_WIDTHS = 10    # a rule this close below the threshold is still written, as it may tie

cdef double LOGWORTH_MARGIN = 1e-6


cdef inline int pace_over(Search search, Py_ssize_t step, Py_ssize_t n_edges) except -1 nogil:
    return pace(step, n_edges * search.criterion.width)


cdef int plan(Search search, Candidate* candidate) except -1 nogil:
    """Ask for the rows that settling an input needs. Return whether it is still promising."""
    cdef const Bins* bins = &candidate.bins
    cdef Py_ssize_t i
    cdef int64_t key
    cdef bint sums_suffice = not limits_of(search).quantile
    if candidate.strategy != NEAR_CUTS:
        candidate.verdicts = <uint8_t*>search.scratch.take(bins.n_bins)
    if candidate.strategy == SCREENED:
        candidate.screen.threshold = max(candidate.screen.threshold, needed_by(search, candidate))
        if not sift_bins(
            &candidate.screen, bins.edges, bins.n_bins, candidate.ceilings, candidate.code_map, candidate.axis,
            candidate.verdicts,
        ):
            if candidate.upper_bound < INFINITY:
                return False
    else:
        for i in range(bins.n_bins):
            if is_empty(bins, i):
                candidate.verdicts[i] = DROPPED
            elif candidate.strategy == WHOLE or candidate.verdicts[i] != DROPPED:
                candidate.verdicts[i] = KNOWN if sums_suffice and holds_one_key(candidate, i, &key) else GATHERED
    search.reader.plan(&candidate.pieces, candidate.input, bins, candidate.axis, candidate.verdicts)
    return True


cdef int group(Search search, Candidate* candidate) except -1 nogil:
    """Turn an input's gathered rows into groups."""
    cdef const Limits* limits = limits_of(search)
    cdef Listing listing
    candidate.grouping = <Grouping*>search.scratch.take(sizeof(Grouping))
    if candidate.strategy == SCREENED:
        candidate.screen.threshold = max(candidate.screen.threshold, needed_by(search, candidate))
    begin_listing(search, &listing, &candidate.bins, &candidate.screen if candidate.strategy == SCREENED else NULL)
    search.reader.list_pieces(&listing, &candidate.bins, candidate.pieces)
    cdef int64_t interval_bins = limits.interval_bins if listing.count >= limits.search_bins else 0
    group_ranges(candidate.grouping, &candidate.bins, &listing, interval_bins, search.scratch)
    candidate.grouping.groups.direction = search.question.settings.directions[candidate.input]
    if arboretum.cuts_before_placing(limits, candidate.grouping) and limits.max_branches == 2:
        arboretum.keep_best_cut(candidate.grouping, candidate.bins.criterion, search.scratch)
    if arboretum.counts_own_groups(limits):
        candidate.fewest.n_groups = candidate.most.n_groups = arboretum.count_groups(&candidate.bins, &listing, limits)
    elif candidate.strategy == WHOLE:
        candidate.fewest.n_groups = candidate.most.n_groups = min(listing.count, candidate.most.n_groups)
    return 0


cdef int group_whole(Search search, Candidate* candidate) except -1 nogil:
    """Group all of an input's values, with no screen."""
    candidate.strategy = WHOLE
    if candidate.bins.column.kind == NOMINAL:
        return group_nominal(search, candidate)
    search.reader.begin()
    plan(search, candidate)
    search.reader.fetch(INT64_MAX)
    return group(search, candidate)


cdef int adopt(Search search, Candidate* candidate, const Partition* partition, int size, double worth) except -1 nogil:
    """Make a partition into `size` branches the candidate's rule."""
    cdef Mark mark = search.scratch.mark
    memset(&candidate.rule, 0, sizeof(Rule))
    candidate.rule.input, candidate.rule.n_branches = candidate.input, size
    candidate.rule.gain, candidate.rule.worth = partition.gain * search.ranking.to_gain, worth
    candidate.self_sufficient = write_rule(
        &candidate.rule, &search.entries, &candidate.bins, candidate.grouping, partition, limits_of(search),
        arboretum.hides_rare_levels(limits_of(search), &candidate.bins, candidate.grouping), search.scratch,
    )
    search.scratch.mark = mark
    return 0


cdef inline bint falls_short(const Ranking* ranking, double tying_worth) noexcept nogil:
    return tying_worth < ranking.threshold - TIE_WIDTHS * tie_margin(ranking, tying_worth)


cdef int settle(Search search, Candidate* candidate) except -1 nogil:
    """Find a grouped input's best partition, and write its rule if it earns a place for now."""
    cdef const Limits* limits = limits_of(search)
    cdef Ranking* ranking = &search.ranking
    cdef Effort effort = Effort(limits.max_branches, limits.exhaustive, limits.search_bins)
    cdef const Groups* groups = &candidate.grouping.groups
    cdef const Criterion* criterion = candidate.bins.criterion
    cdef Partition* by_size
    if arboretum.cuts_before_placing(limits, candidate.grouping) and limits.max_branches > 2:
        by_size = arboretum.cut_then_place(criterion, groups, effort, search.scratch)
    else:
        by_size = best_partitions(criterion, groups, effort, needed_by(search, candidate), search.scratch)
    cdef int size = best_size(ranking, candidate.test, by_size, candidate.fewest)
    if size == 0:
        return 0
    # The logworth of a nearly perfect split magnifies rounding, so ties are measured on the gain.
    candidate.tying_worth = worth_of(ranking, candidate.test, by_size[size].gain * (1 + TIE), size, candidate.fewest)
    # Counting distinct values costs a read, so it waits until the most favourable count could earn a place.
    cdef bint uncounted = limits.tested and candidate.fewest.n_groups < candidate.most.n_groups
    if uncounted and candidate.tying_worth >= ranking.threshold - LOGWORTH_MARGIN:
        candidate.most.n_groups = search.reader.count_distinct(
            candidate.input, &candidate.bins, candidate.axis, candidate.most.n_groups
        )
        size = best_size(ranking, candidate.test, by_size, candidate.most)
        candidate.fewest.n_groups = candidate.most.n_groups
        candidate.tying_worth = worth_of(ranking, candidate.test, by_size[size].gain * (1 + TIE), size, candidate.most)
    if falls_short(ranking, candidate.tying_worth):
        return 0
    cdef double worth = worth_of(ranking, candidate.test, by_size[size].gain, size, candidate.fewest)
    note_worth(ranking, candidate.input, worth)
    if candidate.strategy == NEAR_CUTS or arboretum.cuts_before_placing(limits, candidate.grouping):
        by_size[size].method = HEURISTIC
    return adopt(search, candidate, by_size + size, size, worth)


cdef double settle_all(Search search, Candidate* candidates, Py_ssize_t n) except -1 nogil:
    """Settle the promising inputs in rounds that bound the rows held at once. Return how many rows were gathered."""
    cdef Ranked* order = <Ranked*>search.scratch.take(2 * n * sizeof(Ranked))
    cdef Candidate** planned = <Candidate**>search.scratch.take(n * sizeof(Candidate*))
    cdef Mark mark = search.scratch.mark, round_mark
    cdef double n_gathered = 0, round_size = max(search.question.summary[ROWS] / N_ROUNDS, <double>MIN_ROUND)
    cdef Py_ssize_t i, n_planned, n_left = 0, done = 0
    cdef Candidate* candidate
    for i in range(n):
        if is_promising(search, candidates + i):
            order[n_left] = Ranked(-candidates[i].estimate, i)
            n_left += 1
    sort_ranked(order, order + n_left, n_left)
    for i in range(n_left):
        candidate = candidates + order[i].index
        if candidate.bins.column.kind == NOMINAL and is_promising(search, candidate):
            pace_over(search, i, candidate.bins.n_bins)
            if candidate.strategy == FROM_ROWS:
                group_nominal(search, candidate)
            settle(search, candidate)
            search.scratch.mark = mark
    while done < n_left:
        search.reader.begin()
        n_planned = 0
        while done < n_left and search.reader.n_planned < round_size:
            candidate = planned[n_planned] = candidates + order[done].index
            done += 1
            if candidate.bins.column.kind != NOMINAL and is_promising(search, candidate):
                pace_over(search, done, candidate.bins.n_bins)
                n_planned += look_closer(search, candidate) and plan(search, candidate)
        n_gathered += search.reader.n_planned
        search.reader.fetch(INT64_MAX)
        round_mark = search.scratch.mark
        for i in range(n_planned):
            if is_promising(search, planned[i]):
                pace_over(search, i, planned[i].bins.n_bins)
                group(search, planned[i])
                settle(search, planned[i])
                search.scratch.mark = round_mark
        search.scratch.mark = mark
    return n_gathered


cdef double settle_by_guesses(Search search, Candidate* candidates, Py_ssize_t n) except -1 nogil:
    """As settle_all, first under the guesses of guesses.pxd if monotonic constraints call for them."""
    cdef double guess, n_gathered = 0, n_rows = search.question.summary[ROWS] / FIRST_PART
    while True:
        guess = make_guess(search, candidates, n, n_rows)
        n_gathered += settle_all(search, candidates, n)
        if guess == 0:
            return n_gathered
        withdraw_guess(search, candidates, n, guess)
        n_rows *= WIDENING


cdef Py_ssize_t settle_swept(Search search, Sweep* sweep, Candidate* candidates) except -1 nogil:
    """Settle the contenders of a sweep as these candidates, and return how many that takes."""
    cdef Mark mark = search.scratch.mark
    cdef const Prospect* prospect
    cdef double worth
    cdef Py_ssize_t i, n = 0
    for i in range(sweep.n_prospects):
        prospect = sweep.prospects + i
        if not is_contender(sweep, search, prospect):
            continue
        # The gain that a test needs is only known roughly.
        if limits_of(search).tested and prospect.input != sweep.leader.input and prospect.most < search.test.impurity:
            worth = worth_of(&search.ranking, &search.test, prospect.most * (1 + TIE), 2, prospect.choices)
            if falls_short(&search.ranking, worth):
                continue
        pace(n, sweep.rows.segment.count)
        group_best_cuts(sweep, search, candidates + n, prospect)
        settle(search, candidates + n)
        search.scratch.mark, n = mark, n + 1
    return n


cdef int32_t* group_ranks(Search search, const Candidate* candidate, const Targets* targets) except NULL nogil:
    """The group of each rank, or -1 for a row that is left out, on an input that has just been grouped."""
    cdef const Grouping* grouping = candidate.grouping
    cdef Py_ssize_t size = value_size(&search.question.layout), n_values = search.values.size // size
    cdef Py_ssize_t i, free, g = 0, n_free = candidate.bins.n_free
    cdef int32_t* value_of_row = <int32_t*>search.value_of_row.data
    cdef int32_t* group_of_value = <int32_t*>search.scratch.take((n_values + n_free) * sizeof(int32_t))
    cdef int32_t* groups = <int32_t*>search.scratch.take(targets.n * sizeof(int32_t))
    for i in range(n_values):
        if candidate.bins.column.kind == NOMINAL:
            g = grouping.level_groups[i]
        elif g + 1 < grouping.n_values:
            g += (<Value*>(search.values.data + i * size)).key >= grouping.keys[g + 1]
        group_of_value[i] = g
    if not nothing_between(edge_of(&candidate.bins, -n_free), candidate.bins.edges, search.question.layout.n_lanes):
        search.reader.fetch_free(candidate.input, n_free)
        for free in range(n_free):  # each counts as one more value
            group_of_value[n_values + free] = grouping.free_groups[free]
            for i in range(search.reader.starts[free], search.reader.starts[free + 1]):
                value_of_row[search.reader.items[i].record.row] = n_values + free
    for i in range(targets.n):
        groups[i] = group_of_value[value_of_row[targets.rows[i]]]
    return groups


cdef int settle_by_quantiles(Search search, Candidate* candidates, Py_ssize_t n) except -1 nogil:
    """As settle_all, under a loss that no sums of bins can bound: every input's rows are read and sorted."""
    cdef const Question* question = search.question
    cdef const Limits* limits = limits_of(search)
    cdef Ranking* ranking = &search.ranking
    cdef Candidate* candidate
    cdef Targets targets
    cdef Partition best
    cdef Py_ssize_t i
    if n == 0:
        return 0
    reserve(&search.value_of_row, search.reader.store.coding.columns.n_rows * sizeof(int32_t))
    rank_targets(
        &targets, question.rows, question.layout.form, limits.quantile, frame_of(search).weight_scale, search.scratch
    )
    ranking.to_gain = limits.pinball_factor / search.criterion.total[WEIGHT]
    cdef Mark mark = search.scratch.mark
    for i in range(2 * n):  # ordered inputs first, since a high threshold shortens an enumeration of levels
        candidate = candidates + i % n
        if (candidate.bins.column.kind == NOMINAL) != (i >= n):
            continue
        search.scratch.mark = mark
        pace_over(search, i, targets.n)
        group_whole(search, candidate)
        if candidate.grouping.groups.n < 2:
            continue
        best_quantile_split(
            &best, candidate.bins.criterion, &candidate.grouping.groups, &targets,
            group_ranks(search, candidate, &targets), limits.exhaustive, ranking.threshold / ranking.to_gain,
            search.scratch,
        )
        candidate.tying_worth = best.gain * ranking.to_gain * (1 + TIE)
        if best.gain > 0 and candidate.tying_worth >= ranking.threshold * (1 - TIE_WIDTHS * TIE):
            note_worth(ranking, candidate.input, best.gain * ranking.to_gain)
            adopt(search, candidate, &best, 2, best.gain * ranking.to_gain)
    return 0


cdef Candidate* first_of_the_best(Search search, Candidate* candidates, Py_ssize_t n) noexcept nogil:
    cdef Candidate* first = NULL
    cdef double best = -INFINITY
    cdef Py_ssize_t i
    for i in range(n):
        if candidates[i].rule.n_branches:
            best = max(best, candidates[i].rule.worth)
    cdef double margin = tie_margin(&search.ranking, best)
    for i in range(n):
        if candidates[i].rule.n_branches and max(candidates[i].tying_worth, candidates[i].rule.worth + margin) >= best:
            if first == NULL or candidates[i].input < first.input:
                first = candidates + i
    return first


cdef int append_rule(Search search, Candidate* candidate, Buffer* rules, Buffer* entries) except -1 nogil:
    cdef const Entry* found = <const Entry*>search.entries.data + candidate.rule.first_entry
    candidate.rule.first_entry = entries.size // sizeof(Entry)
    append(entries, found, candidate.rule.n_entries * sizeof(Entry))
    append(rules, &candidate.rule, sizeof(Rule))
    return 0


cdef int find_rules(
    Search search, const Question* question, Answer* answer, Buffer* rules, Buffer* entries
) except -1 nogil:
    """Append the best rules, one an input and best first, and their entries."""
    cdef Mark assessed, mark = search.scratch.mark
    cdef Py_ssize_t j, n, n_axes = grid_of(question.histogram).n_axes
    cdef const Axis* axes = axes_of(grid_of(question.histogram))
    cdef Candidate* best
    cdef bint by_quantiles = question.settings.limits.quantile > 0
    cdef Sweep sweep
    begin_search(search, question)
    sweep_inputs(&sweep, search)
    cdef Candidate* candidates = <Candidate*>search.scratch.take((n_axes + sweep.n_prospects) * sizeof(Candidate))
    cdef Py_ssize_t n_swept = settle_swept(search, &sweep, candidates)
    n = n_swept
    for j in range(n_axes):
        pace_over(search, j, axes[j].n_bins)
        assessed = search.scratch.mark
        if (question.allowed == NULL or question.allowed[axes[j].input]) and (
            open_candidate(search, candidates + n, axes[j].input) if by_quantiles
            else assess(search, candidates + n, axes + j)
        ):
            n += 1
        else:
            search.scratch.mark = assessed
    answer.n_rules, answer.self_sufficient, answer.n_gathered = 0, True, 0
    if by_quantiles:
        settle_by_quantiles(search, candidates, n)
    elif n > n_swept:
        answer.n_gathered = settle_by_guesses(search, candidates + n_swept, n - n_swept)
    while answer.n_rules < question.n_wanted:
        best = first_of_the_best(search, candidates, n)
        if best == NULL:
            break
        append_rule(search, best, rules, entries)
        if answer.n_rules == 0:
            answer.self_sufficient, answer.test, answer.choices = best.self_sufficient, best.test[0], best.fewest
            answer.gain = best.rule.gain / search.ranking.to_gain
        answer.n_rules += 1
        best.rule.n_branches = 0
    search.scratch.mark = mark
    return 0


cdef Py_ssize_t most_even_cut(const Criterion* criterion, const Groups* groups, double* left) noexcept nogil:
    """How many leading groups come closest to half the rows in an admissible split, or 0. `left` starts as zeros."""
    cdef Py_ssize_t i, best = 0
    cdef double imbalance, least = INFINITY
    for i in range(groups.n - 1):
        add_to_branch(left, 1, groups, i, criterion)
        imbalance = fabs(2 * left[ROWS] - criterion.total[ROWS])
        if imbalance < least and admits_split(criterion, left, 0):
            best, least = i + 1, imbalance
    return best


cdef int find_even_rule(
    Search search, const Question* question, int input, Buffer* rules, Buffer* entries
) except -1 nogil:
    """In a node where no split gains, append the most even one on an input. Return whether it has any."""
    cdef Mark mark = search.scratch.mark
    cdef Candidate candidate
    cdef Partition partition = Partition(0, EXACT, NULL)
    cdef const Groups* groups
    cdef double* left
    cdef Py_ssize_t cut = 0
    begin_search(search, question)
    if open_candidate(search, &candidate, input):
        group_whole(search, &candidate)
        groups = &candidate.grouping.groups
        left = <double*>take_zeros(search.scratch, search.criterion.width * sizeof(double))
        cut = most_even_cut(candidate.bins.criterion, groups, left)
        if cut:
            partition.branches = <uint8_t*>take_zeros(search.scratch, groups.n)
            memset(partition.branches + cut, 1, groups.n - cut)
            adopt(search, &candidate, &partition, 2, 0)
            append_rule(search, &candidate, rules, entries)
    search.scratch.mark = mark
    return cut > 0
