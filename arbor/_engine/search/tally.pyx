"""A leaf's rows summed by bins that the caller names, for showing an input rather than searching it."""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t
from libc.string cimport memcpy

from ..core.allowed_cuts cimport is_restricted, searched_key
from ..core.columns cimport ORDINARY, read_key
from ..core.memory cimport Buffer, Scratch, append, release, take_zeros
from ..core.random cimport mix
from ..core.records cimport (
    COUNTS, MOMENTS, WEIGHTED_COUNTS, WEIGHTED_MOMENTS, Form, Record, Segment, has_classes, has_outputs, record_at,
    record_size, target_of, weight_of,
)
from ..core.types cimport CLASSES, INTERVAL, MEAN, ROWS, WEIGHT, Column
from ..rows.code_map cimport FIRST_CODE, LAST_CODE, CodeMap, code_of_key, code_t, only_key
from ..rows.coding cimport CodeView
from ..rows.gather cimport column_pays, read_codes
from ..rows.store cimport Rows
from .growing_tree cimport OpenLeaf
from .quantiles cimport measure_quantile

import numpy as np

cdef enum:
    UNSETTLED = -1  # in place of a bin: the row's value must be read
    BLOCK = 2048    # rows whose codes are read at once


# The free bins come first. Then each level has a bin, or each range below, between and above the edges.
cdef struct Bins:
    const Column* column
    const int64_t* edges
    Py_ssize_t n_edges
    const unsigned char* watched
    int n_free
    int64_t lowest  # keys outside this closed range are watched too
    int64_t highest


cdef const CodeView* codes_for(OpenLeaf leaf, Py_ssize_t j) except NULL:
    if leaf.tree.store.codes is None or leaf.node.rows.packed != NULL or has_outputs(leaf.tree.layout.form):
        raise ValueError("only a leaf with one output and its rows at hand can be tallied")
    if not 0 <= j < leaf.tree.store.coding.n_inputs:
        raise IndexError(j)
    return &leaf.tree.store.codes.view


cdef inline Py_ssize_t range_of(const Bins* bins, int64_t key) noexcept nogil:
    cdef Py_ssize_t half, count = 0, remaining = bins.n_edges
    while remaining > 1:
        half = remaining >> 1
        count += half if bins.edges[count + half] <= key else 0
        remaining -= half
    return count + (remaining > 0 and bins.edges[count] <= key)


cdef inline bint is_watched(const Bins* bins, Py_ssize_t place, int64_t key) noexcept nogil:
    return bins.watched[place] or not bins.lowest <= key <= bins.highest


cdef inline int32_t settled(const Bins* bins, Py_ssize_t place) noexcept nogil:
    return UNSETTLED if bins.watched[place] else bins.n_free + place


cdef inline int code_at(const Bins* bins, const CodeMap* code_map, int64_t key) noexcept nogil:
    return code_of_key(code_map, bins.column, searched_key(bins.column, key))


cdef void settle_lone_key(int32_t* by_code, const Bins* bins, const CodeMap* code_map, int code) noexcept nogil:
    """A code at an edge has one bin only if it stands for one value."""
    cdef int64_t key = 0
    by_code[code] = UNSETTLED
    if not is_restricted(bins.column) and only_key(code_map, code, code, &key):
        if not is_watched(bins, range_of(bins, key), key):
            by_code[code] = bins.n_free + range_of(bins, key)


cdef void map_codes(int32_t* by_code, const Bins* bins, const CodeMap* code_map) noexcept nogil:
    """The bin of each code, unless an edge may part its values."""
    cdef Py_ssize_t i, code, stop, start = FIRST_CODE
    for code in range(bins.n_free):
        by_code[code] = code
    if bins.column.kind != INTERVAL:
        for code in range(FIRST_CODE, code_map.last_code + 1):
            by_code[code] = UNSETTLED if code_map.dropped_bits else bins.n_free + code - FIRST_CODE
        return
    for i in range(bins.n_edges):
        stop = code_at(bins, code_map, bins.edges[i])
        for code in range(start, stop):
            by_code[code] = settled(bins, i)
        settle_lone_key(by_code, bins, code_map, stop)
        start = stop + 1
    for code in range(start, LAST_CODE + 1):
        by_code[code] = settled(bins, bins.n_edges)
    if bins.lowest > INT64_MIN:
        stop = code_at(bins, code_map, bins.lowest)
        for code in range(FIRST_CODE, stop):
            by_code[code] = UNSETTLED
        settle_lone_key(by_code, bins, code_map, stop)
    if bins.highest < INT64_MAX:
        start = code_at(bins, code_map, bins.highest)
        for code in range(start, LAST_CODE + 1):
            by_code[code] = UNSETTLED
        settle_lone_key(by_code, bins, code_map, start)


cdef int32_t read_bin(const Bins* bins, Py_ssize_t row, Buffer* seen) except -1 nogil:
    cdef int64_t key = 0
    cdef int free_bin = read_key(bins.column, row, &key)
    if free_bin != ORDINARY:
        return free_bin
    if bins.column.kind != INTERVAL:
        return bins.n_free + key
    cdef Py_ssize_t place = range_of(bins, key)
    if is_watched(bins, place, key):
        append(seen, &key, sizeof(key))
    return bins.n_free + place


cdef inline int add_block(
    double* sums, Py_ssize_t width, Segment block, const code_t* codes, const int32_t* by_code, const Bins* bins,
    Buffer* seen, int32_t* groups, Form form,
) except -1 nogil:
    cdef Py_ssize_t i
    cdef int32_t bin
    cdef const Record* record
    cdef double* own
    for i in range(block.count):
        record, bin = record_at(block.records, i, form), by_code[codes[i]]
        if bin == UNSETTLED:
            bin = read_bin(bins, record.row, seen)
        own = sums + bin * width
        if form != COUNTS:
            own[ROWS] += record.count
        if has_classes(form):
            own[CLASSES + record.label] += weight_of(record, form)
        else:
            own[WEIGHT] += weight_of(record, form)
            own[MEAN] += weight_of(record, form) * target_of(record, form)
            groups[i] = bin
    return 0


cdef int measure_groups(
    double[:, ::1] measured, const Rows* rows, const int32_t* groups, Form form, double level, Scratch scratch
) except -1 nogil:
    """The loss and the quantile of each group. `groups` runs on from one segment to the next."""
    cdef Py_ssize_t s, i, g, n = 0, size = record_size(form)
    cdef Segment* own = <Segment*>take_zeros(scratch, measured.shape[0] * sizeof(Segment))
    for s in range(rows.n_segments):
        n += rows.segments[s].count
    for i in range(n):
        own[groups[i]].count += 1
    for g in range(measured.shape[0]):
        own[g] = Segment(<char*>scratch.take(own[g].count * size), 0)
    for s in range(rows.n_segments):
        for i in range(rows.segments[s].count):
            g = groups[i]
            memcpy(own[g].records + own[g].count * size, rows.segments[s].records + i * size, size)
            own[g].count += 1
        groups += rows.segments[s].count
    cdef Rows group = Rows(NULL, 1, 0, NULL)
    for g in range(measured.shape[0]):
        group.segments = own + g
        measure_quantile(&measured[g, 1], &measured[g, 0], &group, form, level, scratch)
    return 0


def group_quantiles(
    const int32_t[::1] groups, Py_ssize_t n_groups, const double[::1] y, const double[::1] weights, double level
):
    """For each group of rows with positive weights, its pinball loss and the quantile that this is about."""
    cdef Py_ssize_t i, n = len(groups)
    if len(y) != n or len(weights) != n or (n and not 0 <= np.min(groups) <= np.max(groups) < n_groups):
        raise ValueError("each row needs a group, a target and a weight")
    cdef double[:, ::1] measured = np.zeros((n_groups, 2))
    cdef Scratch scratch = Scratch()
    cdef Segment segment = Segment(<char*>scratch.take(n * sizeof(Record)), n)
    cdef Rows rows = Rows(&segment, 1, 0, NULL)
    if n:
        with nogil:
            for i in range(n):
                (<Record*>segment.records)[i] = Record(i, 0, 1, weights[i], y[i])
            measure_groups(measured, &rows, &groups[0], WEIGHTED_MOMENTS, level, scratch)
    return np.asarray(measured)


def sample_keys(OpenLeaf leaf not None, Py_ssize_t j, Py_ssize_t size):
    """The keys of the ordinary values in about `size` of a leaf's rows: one drawn from each run of equally many."""
    cdef const Column* column = codes_for(leaf, j).columns + j
    cdef const Rows* rows = &leaf.node.rows
    cdef Py_ssize_t s, place, n = 0, start = 0, total = sum([rows.segments[s].count for s in range(rows.n_segments)])
    cdef Py_ssize_t i, run = max(total // max(size, 1), 1)
    cdef int64_t[::1] keys = np.empty(total // run + 1, np.int64)
    s = 0
    with nogil:
        for i in range(total // run):
            place = i * run + mix(i) % run
            while place - start >= rows.segments[s].count:
                start, s = start + rows.segments[s].count, s + 1
            place = record_at(rows.segments[s].records, place - start, leaf.tree.layout.form).row
            n += read_key(column, place, &keys[n]) == ORDINARY
    return np.asarray(keys[:n])


def tally(
    OpenLeaf leaf not None, Py_ssize_t j, const int64_t[::1] edges, const unsigned char[::1] watched,
    int64_t lowest=INT64_MIN, int64_t highest=INT64_MAX,
):
    """A summary of the leaf's rows in each bin of input j, and the keys in `watched` ranges or beyond the bounds.

    The bins are the missing values, each special code, and then each level, or each range that the ascending keys in
    `edges` make. A summary has ROWS, WEIGHT, and the classes' weights or in MEAN the mean or the criterion's quantile.
    """
    cdef const CodeView* codes = codes_for(leaf, j)
    if len(watched) != len(edges) + 1 or not np.array_equal(edges, np.unique(edges)):
        raise ValueError("the edges must ascend, and each range needs a flag")
    cdef const Rows* rows = &leaf.node.rows
    cdef Form form = leaf.tree.layout.form
    cdef Bins bins = Bins(codes.columns + j, NULL, len(edges), &watched[0], codes.maps[j].n_free, lowest, highest)
    if len(edges):
        bins.edges = &edges[0]
    cdef Py_ssize_t n_bins = bins.n_free + (len(watched) if bins.column.kind == INTERVAL else bins.column.n_levels)
    cdef Py_ssize_t s, b, width = CLASSES + max(leaf.tree.layout.n_classes, 1)
    cdef double level = leaf.tree.settings.limits.quantile
    result = np.zeros((n_bins, width))
    cdef double[:, ::1] summaries = result, measured = np.zeros((n_bins, 2))
    cdef double* sums = &summaries[0, 0]
    cdef Scratch scratch = Scratch()
    cdef int32_t* by_code = <int32_t*>scratch.take((LAST_CODE + 1) * sizeof(int32_t))
    cdef Py_ssize_t n_kept = sum([rows.segments[s].count for s in range(rows.n_segments)]) if level else BLOCK
    cdef int32_t* all_groups = <int32_t*>scratch.take(n_kept * sizeof(int32_t))
    cdef int32_t* groups = all_groups
    cdef code_t block_codes[BLOCK]
    cdef Segment block
    cdef Buffer seen = Buffer(NULL, 0, 0)
    try:
        with nogil:
            map_codes(by_code, &bins, codes.maps + j)
            for s in range(rows.n_segments):
                for b in range((rows.segments[s].count + BLOCK - 1) // BLOCK):
                    block.records = <char*>record_at(rows.segments[s].records, b * BLOCK, form)
                    block.count = min(rows.segments[s].count - b * BLOCK, <Py_ssize_t>BLOCK)
                    read_codes(block_codes, codes, j, block, form, column_pays(codes, block, form, 1))
                    if form == COUNTS:  # a constant form makes a loop of its own
                        add_block(sums, width, block, block_codes, by_code, &bins, &seen, groups, COUNTS)
                    elif form == WEIGHTED_COUNTS:
                        add_block(sums, width, block, block_codes, by_code, &bins, &seen, groups, WEIGHTED_COUNTS)
                    elif form == MOMENTS:
                        add_block(sums, width, block, block_codes, by_code, &bins, &seen, groups, MOMENTS)
                    else:
                        add_block(sums, width, block, block_codes, by_code, &bins, &seen, groups, WEIGHTED_MOMENTS)
                    groups += block.count if level else 0
            if level:
                measure_groups(measured, rows, all_groups, form, level, scratch)
        keys = np.frombuffer(seen.data[:seen.size] if seen.size else b"", np.int64)
    finally:
        release(&seen)
    if has_classes(form):
        result[:, WEIGHT] = result[:, CLASSES:].sum(axis=1)
        if form == COUNTS:
            result[:, ROWS] = result[:, WEIGHT]
    elif level:
        result[:, MEAN] = measured[:, 1]
    else:
        result[:, MEAN] /= np.where(result[:, WEIGHT] > 0, result[:, WEIGHT], 1)
    return result, keys
