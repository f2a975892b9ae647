"""Multiway splits of ordered groups: dynamic programming, after consolidation if there are too many groups."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from ..._split cimport gain_of, group_at, sum_subsets
from ..core.criteria cimport beats, combine
from ..core.memory cimport Mark, take_zeros
from ..core.types cimport EXACT, HEURISTIC, ROWS
from .line cimport (
    Boundary, Line, best_boundary, choose_spikes, first_highest, lay_out, place_at_rows, score_ranges, thin_out,
)

cdef enum:
    PIECES_PER_LEAF = 8  # consolidation leaves no piece below this part of the smallest leaf
    SPIKE_LEAVES = 8     # spikes are sought in nodes of more than this many smallest leaves


cdef struct Step:
    int32_t start
    int32_t subset


cdef uint8_t* choose_places(const Line* line, Py_ssize_t n_pieces, Scratch scratch) except NULL nogil:
    """Flag the places that matter most: split the line, the most rewarding piece first, into n_pieces."""
    cdef uint8_t* chosen = <uint8_t*>memset(scratch.take(line.n + 1), line.n <= n_pieces, line.n + 1)
    if line.n <= n_pieces:
        return chosen
    cdef Py_ssize_t* starts = <Py_ssize_t*>scratch.take(2 * n_pieces * sizeof(Py_ssize_t))
    cdef Py_ssize_t* stops = starts + n_pieces
    cdef Boundary* splits = <Boundary*>scratch.take(n_pieces * sizeof(Boundary))
    cdef double min_rows = max(line.criterion.leaf_size / PIECES_PER_LEAF, 1.0)
    cdef Py_ssize_t i, count, best
    chosen[0] = chosen[line.n] = True
    starts[0], stops[0], splits[0] = 0, line.n, best_boundary(line, 0, line.n, min_rows, NULL, NULL)
    for count in range(1, n_pieces):
        best = -1
        for i in range(count):
            if splits[i].place and (best < 0 or splits[i].gain > splits[best].gain):
                best = i
        if best < 0:
            break
        chosen[splits[best].place] = True
        starts[count], stops[count], stops[best] = splits[best].place, stops[best], splits[best].place
        splits[best] = best_boundary(line, starts[best], stops[best], min_rows, NULL, NULL)
        splits[count] = best_boundary(line, starts[count], stops[count], min_rows, NULL, NULL)
    return chosen


cdef Py_ssize_t* consolidate(
    const Criterion* criterion, const Groups* groups, Py_ssize_t* n_pieces, Scratch scratch
) except NULL nogil:
    """Where each of at most n_pieces runs of similar groups starts, and where the last one stops."""
    cdef Line line, thinned
    lay_out(&line, criterion, groups, 0, scratch)
    thin_out(&thinned, &line, choose_places(&line, n_pieces[0], scratch), scratch)
    n_pieces[0] = thinned.n
    return thinned.places


cdef int solve(
    const Line* line, const Groups* groups, int max_branches, Partition* by_size, Scratch scratch
) except -1 nogil:
    """Improve the partition of each size by the best ranges on a line. Return whether any ran against the direction.

    totals[b, mask, stop] is the best score of b branches over the line up to `stop` and the free groups in `mask`.
    """
    cdef const Criterion* criterion = line.criterion
    cdef Py_ssize_t i, b, start, stop, subset, mask, state, n_starts, n = line.n, stride = line.stride
    cdef Py_ssize_t n_masks = 1 << (groups.n - groups.n_ordered), layer = n_masks * stride
    cdef const double* placed = sum_subsets(criterion, groups, scratch)
    cdef double* totals = <double*>scratch.take((max_branches + 2) * layer * sizeof(double))
    cdef double* scores = totals + (max_branches + 1) * layer
    cdef Step* steps = <Step*>scratch.take((max_branches + 1) * layer * sizeof(Step))
    cdef double* work = <double*>scratch.take(max_branches * criterion.width * sizeof(double))
    cdef uint8_t* branches = <uint8_t*>scratch.take(groups.n)
    cdef const double* earlier
    cdef const double* last
    cdef double rows, gain
    cdef bint dropped = False
    cdef int size
    for state in range((max_branches + 1) * layer):
        totals[state] = -INFINITY
    totals[0] = 0
    for stop in range(n + 1):
        n_starts = stop + (stop == n)  # after the last range come branches of free groups alone
        rows = line.below[stop] + placed[(n_masks - 1) * criterion.width]
        if stop < n and min(rows, criterion.total[ROWS] - line.below[stop]) < criterion.leaf_size:
            continue
        for subset in range(n_masks):
            score_ranges(
                scores + subset * stride, line, 0, n_starts, stop, True, placed + subset * criterion.width,
                criterion.leaf_size,
            )
        for b in range(1, min(max_branches - (stop < n), <Py_ssize_t>(rows / criterion.leaf_size)) + 1):
            for mask in range(n_masks):
                state, subset = b * layer + mask * stride + stop, mask
                while True:
                    # The last branch takes the free groups in `subset`, and the earlier ones the rest, mask ^ subset.
                    earlier, last = totals + (b - 1) * layer + (mask ^ subset) * stride, scores + subset * stride
                    start = first_highest(earlier, last, n_starts) if b > 1 else min(n_starts, 1) - 1
                    if start >= 0 and beats(earlier[start] + last[start], totals[state]):
                        totals[state], steps[state] = earlier[start] + last[start], Step(start, subset)
                    if subset == 0:
                        break
                    # The next smaller subset of the mask: 0b101 gives 0b101, 0b100, 0b001, 0.
                    subset = (subset - 1) & mask

    for size in range(2, max_branches + 1):
        mask, stop = n_masks - 1, n
        gain = totals[size * layer + mask * stride + n]
        if not beats(gain, max(by_size[size].gain, criterion.floor)):
            continue
        # Walk back from the last branch: each step says where it starts and which free groups it took.
        for b in range(size, 0, -1):
            state = b * layer + mask * stride + stop
            start, subset = steps[state].start, steps[state].subset
            memset(branches + line.places[start], b - 1, line.places[stop] - line.places[start])
            for i in range(groups.n - groups.n_ordered):
                if (subset >> i) & 1:
                    branches[groups.n_ordered + i] = b - 1
            mask, stop = mask ^ subset, start
        if groups.direction and gain_of(criterion, groups, branches, size, work) < 0:
            dropped = True
        else:
            by_size[size].gain = gain
            memcpy(by_size[size].branches, branches, groups.n)
    return dropped


cdef int solve_on(
    const Line* line, uint8_t* chosen, const Groups* groups, int max_branches, Partition* by_size, Scratch scratch
) except -1 nogil:
    """Solve on the chosen places and on those a smallest leaf away, where cuts end up if the leaf size binds."""
    cdef Mark mark = scratch.mark
    cdef double leaf_size = line.criterion.leaf_size
    cdef Line thinned
    cdef Py_ssize_t i
    chosen[0] = chosen[line.n] = True
    thin_out(&thinned, line, chosen, scratch)
    if leaf_size > 1:
        for i in range(thinned.n + 1):
            chosen[place_at_rows(line, thinned.below[i] + leaf_size)] = True
            chosen[max(place_at_rows(line, thinned.below[i] - leaf_size + 1) - 1, 0)] = True
        thin_out(&thinned, line, chosen, scratch)
    solve(&thinned, groups, max_branches, by_size, scratch)
    scratch.mark = mark
    return 0


cdef int choose_better_cuts(
    const Line* line, const Groups* groups, const Partition* partition, int size, uint8_t* chosen, Scratch scratch
) except -1 nogil:
    """Choose a partition's cuts, the best place for each between its neighbours, and the best new cut in each range."""
    cdef const Criterion* criterion = line.criterion
    cdef Py_ssize_t i, b, n_ranges = 0, width = criterion.width
    cdef Py_ssize_t* starts = <Py_ssize_t*>scratch.take((size + 1) * sizeof(Py_ssize_t))
    cdef double* joined = <double*>take_zeros(scratch, size * width * sizeof(double))
    for i in range(line.n):
        if partition.branches[line.places[i]] == n_ranges:
            starts[n_ranges], chosen[i] = i, True
            n_ranges += 1
    starts[n_ranges] = line.n
    for i in range(groups.n_ordered, groups.n):
        b = partition.branches[i]
        combine(joined + b * width, joined + b * width, 1, group_at(groups, i, criterion), width)
    for b in range(n_ranges):
        chosen[best_boundary(line, starts[b], starts[b + 1], criterion.leaf_size, NULL, NULL).place] = True
        if b:
            chosen[best_boundary(
                line, starts[b - 1], starts[b + 1], criterion.leaf_size, joined + (b - 1) * width, joined + b * width
            ).place] = True
    return 0


cdef int best_ranges(
    const Criterion* criterion, const Groups* groups, int max_branches, Py_ssize_t n_pieces, int n_polishes,
    Partition* by_size, Scratch scratch,
) except -1 nogil:
    """Improve by_size[2 .. max_branches]. The result is exact if there are at most n_pieces groups."""
    cdef Mark mark = scratch.mark
    cdef Line line
    cdef uint8_t* chosen
    cdef double before, after
    cdef int size
    lay_out(&line, criterion, groups, 0, scratch)
    cdef bint exact = line.n <= n_pieces and not solve(&line, groups, max_branches, by_size, scratch)
    if not exact:
        if groups.direction:
            lay_out(&line, criterion, groups, groups.direction, scratch)
        chosen = choose_places(&line, n_pieces, scratch)
        if n_polishes and SPIKE_LEAVES * criterion.leaf_size < criterion.total[ROWS]:
            choose_spikes(&line, chosen, scratch)
        solve_on(&line, chosen, groups, max_branches, by_size, scratch)
        for _ in range(n_polishes):
            before = after = 0
            memset(chosen, False, line.n + 1)
            for size in range(2, max_branches + 1):
                before += by_size[size].gain
                if by_size[size].gain > 0:
                    choose_better_cuts(&line, groups, by_size + size, size, chosen, scratch)
            solve_on(&line, chosen, groups, max_branches, by_size, scratch)
            for size in range(2, max_branches + 1):
                after += by_size[size].gain
            if after == before:
                break
    for size in range(2, max_branches + 1):
        by_size[size].method = EXACT if exact else HEURISTIC
    scratch.mark = mark
    return 0
