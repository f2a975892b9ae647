"""Sort gathered rows by a radix sort that screens its buckets, and so only finishes those that matter."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..core.criteria cimport has_bounds
from ..core.memory cimport Mark, take_zeros
from ..core.records cimport COUNTS, Addend, Form, accumulate, add_to_bin, addend_of, has_outputs, outputs_of
from ..core.types cimport lowest_bit, prefetch
from ..rows.gather cimport read_keys
from .screen cimport DROPPED, GATHERED, padded, rate_bins, sift_bins, take_ceilings

cdef enum:
    MAX_BUCKETS = 2048
    MIN_BUCKETS = 4
    ITEMS_PER_BUCKET = 2  # twice as many where buckets are screened
    KEYS_PER_ITEM = 256   # keys are dense if they span less than this for each item,
    MAX_DENSE = 1 << 22   # and than this in all
    AHEAD = 16            # items between one whose outputs are prefetched and one that is read


cdef inline void prefetch_outputs(const Item* items, Py_ssize_t i, Py_ssize_t n, Form form) noexcept nogil:
    if has_outputs(form):
        prefetch(outputs_of(&items[min(i, n - 1)].record))


cdef int list_sorted(Listing* listing, const Item* items, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t i
    cdef Form form = listing.layout.form
    cdef Addend addend
    for i in range(n):
        if i == 0 or items[i].key != items[i - 1].key:
            begin_value(listing, items[i].key)
        prefetch_outputs(items, i + AHEAD, n, form)
        addend = addend_of(&items[i].record, listing.frame, form)
        add_to_bin(listing.edge, &addend, form)
        if listing.value_of_row != NULL:
            listing.value_of_row[items[i].record.row] = listing.count - 1
    return 0


cdef inline void sort_short(Item* out, const Item* items, Py_ssize_t n) noexcept nogil:
    # Counting the smaller keys does more comparisons than inserting would, but never mispredicts.
    # Equal keys keep their order: 7 3 7 get the ranks 1 0 2.
    cdef Py_ssize_t i, j, rank
    for i in range(n):
        rank = 0
        for j in range(n):
            rank += (items[j].key < items[i].key) | (items[j].key == items[i].key) & (j < i)
        out[rank] = items[i]


cdef inline uint64_t bucket_of(int64_t key, int64_t low, int shift) noexcept nogil:
    """(key - low) // 2**shift. The difference is unsigned, since it may pass 2**63."""
    return (<uint64_t>key - <uint64_t>low) >> shift


cdef inline void fill_buckets(
    lane_t* bins, const Item* items, Py_ssize_t n, int64_t low, int shift, Frame frame, Form form, int n_lanes
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Addend addend
    for i in range(n):
        prefetch_outputs(items, i + AHEAD, n, form)
        addend = addend_of(&items[i].record, &frame, form)
        add_to_bin(bins + bucket_of(items[i].key, low, shift) * n_lanes, &addend, form)


cdef lane_t* screen_buckets(
    Listing* listing, const Item* items, Py_ssize_t n, int64_t low, int shift, Py_ssize_t n_buckets, uint8_t* verdicts,
    Scratch scratch,
) except NULL nogil:
    """Return the buckets' edges."""
    cdef Form form = listing.layout.form
    cdef int n_lanes = listing.layout.n_lanes
    cdef lane_t* edges = <lane_t*>take_zeros(scratch, (padded(n_buckets) + 1) * n_lanes * sizeof(lane_t))
    cdef double* ceilings = take_ceilings(listing.screen, n_buckets, scratch)
    memcpy(edges, listing.edge, n_lanes * sizeof(lane_t))
    if form == COUNTS:
        fill_buckets(edges + n_lanes, items, n, low, shift, listing.frame[0], COUNTS, n_lanes)
    else:
        fill_buckets(edges + n_lanes, items, n, low, shift, listing.frame[0], form, n_lanes)
    accumulate(edges, n_buckets, n_lanes)
    rate_bins(listing.screen, edges, n_buckets, ceilings)
    sift_bins(listing.screen, edges, n_buckets, ceilings, NULL, NULL, verdicts)
    return edges


cdef int list_dense(
    Listing* listing, const Item* items, Py_ssize_t n, int64_t low, Py_ssize_t span, Scratch scratch
) except -1 nogil:
    """List keys that lie close together, such as levels, without sorting: a bit for each key puts them in order."""
    cdef Mark mark = scratch.mark
    cdef Form form = listing.layout.form
    cdef Py_ssize_t i, word, n_keys = 0, n_lanes = listing.layout.n_lanes
    cdef uint64_t* present = <uint64_t*>take_zeros(scratch, (span // 64 + 1) * sizeof(uint64_t))
    cdef uint32_t* ranks = <uint32_t*>scratch.take((span + 1) * sizeof(uint32_t))
    cdef uint32_t* offsets = <uint32_t*>scratch.take(n * sizeof(uint32_t))
    cdef Addend addend
    # Key low + 70 is bit 6 of word 1. Below, x & (x - 1) clears the lowest set bit, 0b10100 to 0b10000, so the keys
    # come out in ascending order.
    for i in range(n):
        present[(items[i].key - low) >> 6] |= <uint64_t>1 << ((items[i].key - low) & 63)
    for word in range(span // 64 + 1):
        while present[word]:
            offsets[n_keys] = 64 * word + lowest_bit(present[word])
            ranks[offsets[n_keys]] = n_keys
            present[word] &= present[word] - 1
            n_keys += 1
    cdef lane_t* edges = <lane_t*>take_zeros(scratch, (n_keys + 1) * n_lanes * sizeof(lane_t))
    memcpy(edges, listing.edge, n_lanes * sizeof(lane_t))
    for i in range(n):
        prefetch_outputs(items, i + AHEAD, n, form)
        addend = addend_of(&items[i].record, listing.frame, form)
        add_to_bin(edges + (ranks[items[i].key - low] + 1) * n_lanes, &addend, form)
    if listing.value_of_row != NULL:
        for i in range(n):
            listing.value_of_row[items[i].record.row] = listing.count + ranks[items[i].key - low]
    accumulate(edges, n_keys, n_lanes)
    for i in range(n_keys):
        list_known(listing, low + offsets[i], edges + i * n_lanes, edges + (i + 1) * n_lanes)
    scratch.mark = mark
    return 0


cdef int list_items(
    Listing* listing, Item* items, Item* spare, Py_ssize_t n, const lane_t* start, bint have_keys, Scratch scratch
) except -1 nogil:
    """List the values of items that begin at edge `start`, or right after the last value if that is NULL.

    Until `have_keys`, items hold codes: screening those further spares reading most raw values.
    """
    cdef Py_ssize_t i, j, bucket, n_buckets
    cdef int64_t low = items[0].key, high = low
    cdef int shift = 0
    if start != NULL:
        move_to(listing, start, True)
    if listing.screen != NULL and not has_bounds(listing.screen.criterion):
        listing.screen = NULL
    for i in range(n):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if not have_keys and (n <= listing.short_run or low == high or listing.screen == NULL):
        read_keys(items, n, listing.column)
        return list_items(listing, items, spare, n, NULL, True, scratch)
    if low == high:
        return list_sorted(listing, items, n)
    if n <= listing.short_run:
        sort_short(spare, items, n)
        return list_sorted(listing, spare, n)
    if listing.screen == NULL and <uint64_t>high - <uint64_t>low < <uint64_t>min(KEYS_PER_ITEM * n, MAX_DENSE):
        return list_dense(listing, items, n, low, high - low, scratch)

    n_buckets = n // (ITEMS_PER_BUCKET if listing.screen == NULL else 2 * ITEMS_PER_BUCKET)
    n_buckets = min(max(n_buckets, MIN_BUCKETS), MAX_BUCKETS)
    while bucket_of(high, low, shift) >= <uint64_t>n_buckets:
        shift += 1
    n_buckets = bucket_of(high, low, shift) + 1
    cdef Mark mark = scratch.mark
    cdef uint8_t* verdicts = <uint8_t*>memset(scratch.take(n_buckets), GATHERED, n_buckets)
    cdef Py_ssize_t* ends = <Py_ssize_t*>take_zeros(scratch, (n_buckets + 1) * sizeof(Py_ssize_t))
    cdef const lane_t* edges = NULL
    cdef Py_ssize_t kept = n
    if listing.screen != NULL:
        edges = screen_buckets(listing, items, n, low, shift, n_buckets, verdicts, scratch)
        kept = 0
        for i in range(n):
            items[kept] = items[i]  # always copied, and kept by moving on: an `if` would mispredict
            kept += verdicts[bucket_of(items[i].key, low, shift)] != DROPPED
    # A counting sort. Buckets of 2, 0 and 3 items give ends = 0 2 0 3, then the starts 0 2 2 5. Placing the items moves
    # each start on to its bucket's end: 2 2 5.
    for i in range(kept):
        ends[bucket_of(items[i].key, low, shift) + 1] += 1
    for bucket in range(n_buckets):
        ends[bucket + 1] += ends[bucket]
    for i in range(kept):
        bucket = bucket_of(items[i].key, low, shift)
        spare[ends[bucket]] = items[i]
        ends[bucket] += 1
    i = 0
    for bucket in range(n_buckets):
        if ends[bucket] > i:
            if has_outputs(listing.layout.form):
                for j in range(i, min(ends[bucket], i + AHEAD)):
                    prefetch_outputs(spare, j + AHEAD, kept, listing.layout.form)
            start = edges
            if edges != NULL:
                start += bucket * listing.layout.n_lanes
            list_items(listing, spare + i, items + i, ends[bucket] - i, start, have_keys, scratch)
            i = ends[bucket]
    scratch.mark = mark
    return 0
