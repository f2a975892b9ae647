"""What a search asks of a node's rows beyond their histogram."""

cimport cython
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy, memset

from ..core.columns cimport MISSING
from ..core.groups cimport has_sparse_levels
from ..core.interrupts cimport allow_interrupt
from ..core.memory cimport Mark, extend, release, reserve, take_zeros
from ..core.random cimport mix
from ..core.records cimport (
    Addend, Segment, accumulate, add_to_bin, addend_of, lane_t, nothing_between, record_size, rows_between,
)
from ..core.summary cimport summarise
from ..core.types cimport INTERVAL, ROWS
from ..rows.code_map cimport FIRST_CODE, LAST_CODE, code_of_key, only_key
from ..rows.gather cimport Parcel, Gathering, next_parcel, read_keys, sort_parcels
from ..rows.histogram cimport low_code
from ..rows.store cimport GATHER, Request
from .grouping cimport LABEL_BITS, edge_of, key_of_pair
from .screen cimport DROPPED, KNOWN
from .verify cimport list_items, list_known, value_at

cdef enum:
    ITEM_COST = 64  # of gathering a row, where testing one against a window costs 1
    SPARE_ROWS = 16  # read beyond twice the cap, in a first attempt to count distinct values
    N_SLOTS = 512    # of a hash set that holds at most 101 keys
    LEVEL_ROWS = 1 << 17  # that are gathered at a time, if the levels are about equally frequent
    MAX_LEVEL_ROUNDS = 16


cdef struct OneWindow:
    Gathering gathering
    Window window


cdef inline Gathering* gathering_of(Reader reader) noexcept nogil:
    return <Gathering*>reader.request.data


cdef Window* add_window(Reader reader, int input, int low, int high) except NULL nogil:
    cdef Window* window = <Window*>extend(&reader.request, sizeof(Window))
    window[0] = Window(input, low, high)
    gathering_of(reader).n_windows += 1
    return window


cdef inline Item* spare_items(Reader reader, Py_ssize_t n) except NULL nogil:
    """A reply has been copied out, so its memory can serve a sort."""
    reader.reply.size = 0
    return <Item*>reserve(&reader.reply, n * sizeof(Item))


cdef int count_keys(const Item* items, Py_ssize_t n, int cap) noexcept nogil:
    cdef int64_t keys[N_SLOTS]
    cdef uint8_t taken[N_SLOTS]
    cdef Py_ssize_t i, slot
    cdef int count = 0
    memset(taken, False, N_SLOTS)
    for i in range(n):
        slot = mix(items[i].key) % N_SLOTS
        while taken[slot] and keys[slot] != items[i].key:
            slot = (slot + 1) % N_SLOTS
        count += not taken[slot]
        taken[slot], keys[slot] = True, items[i].key
        if count == cap:
            break
    return count


cdef int check_listing(const Listing* listing, int label_bits) except -1 nogil:
    """Raw values are the caller's memory. Rules may only be made of keys that ascend and, for levels, exist."""
    cdef Py_ssize_t i, n = listing.count
    cdef bint sound = n == 0 or listing.column.kind == INTERVAL or (
        value_at(listing, 0).key >= 0 and value_at(listing, n - 1).key >> label_bits < listing.column.n_levels
    )
    for i in range(1, n):
        sound &= value_at(listing, i - 1).key < value_at(listing, i).key
    if not sound:
        with gil:
            raise ValueError("X changed during the fit: leave it alone until the fit ends, or pass a copy")
    return 0


@cython.final
cdef class Reader:
    """Call `begin`, `plan` for any number of inputs, `fetch`, then `list_pieces` for each of them."""

    def __cinit__(self, Store store not None, Scratch scratch not None):
        self.store, self.scratch = store, scratch

    def __dealloc__(self):
        release(&self.request)
        release(&self.reply)

    cdef int begin(self) except -1 nogil:
        self.request.size = self.n_planned = 0
        memset(extend(&self.request, sizeof(Gathering)), 0, sizeof(Gathering))
        return 0

    cdef int plan(
        self, Pieces* pieces, int input, const Bins* bins, const Axis* axis, const uint8_t* verdicts
    ) except -1 nogil:
        """Cover the surviving bins with pieces. Two windows become one where the rows between them cost less."""
        cdef Py_ssize_t i, n = 0, last_piece = -1, last_stop = 0, between
        cdef Window* window = NULL
        cdef int low, high
        cdef int64_t key = 0
        pieces.pieces = <Piece*>self.scratch.take(bins.n_bins * sizeof(Piece))
        for i in range(bins.n_bins):
            if verdicts[i] == DROPPED:
                continue
            low, high = max(low_code(axis, i), <int>FIRST_CODE), min(low_code(axis, i + 1) - 1, <int>LAST_CODE)
            if verdicts[i] == KNOWN:
                only_key(self.store.coding.maps + input, low, high, &key)
                pieces.pieces[n] = Piece(i, -1, key)
                n += 1
                continue
            between = rows_between(edge_of(bins, last_stop), edge_of(bins, i), &self.layout)
            if window != NULL and between * ITEM_COST <= bins.criterion.total[ROWS]:
                window.high, n = high, last_piece + 1
            else:
                between = 0
                pieces.pieces[n] = Piece(i, gathering_of(self).n_windows, 0)
                window, last_piece, n = add_window(self, input, low, high), n, n + 1
            last_stop = i + 1
            between += rows_between(edge_of(bins, i), edge_of(bins, last_stop), &self.layout)
            self.n_planned += between
        pieces.n = n
        return 0

    cdef int fetch(self, int64_t row_limit) except -1 nogil:
        cdef Py_ssize_t n_windows = gathering_of(self).n_windows
        if n_windows == 0:
            return 0
        cdef Request request = Request(GATHER, self.layout, 0, self.request.data, self.request.size)
        gathering_of(self).row_limit = row_limit
        self.store.ask(&request, self.rows, NULL, &self.reply, self.scratch)
        self.items = <Item*>self.scratch.take(self.reply.size)
        self.starts = <Py_ssize_t*>self.scratch.take((n_windows + 2) * sizeof(Py_ssize_t))
        sort_parcels(self.items, self.starts, n_windows, &self.reply)
        return 0

    cdef int list_pieces(self, Listing* listing, const Bins* bins, Pieces pieces) except -1 nogil:
        cdef Py_ssize_t i, start, n
        cdef Piece piece
        for i in range(pieces.n):
            piece = pieces.pieces[i]
            if piece.window < 0:
                list_known(listing, piece.key, edge_of(bins, piece.first_bin), edge_of(bins, piece.first_bin + 1))
                continue
            start, n = self.starts[piece.window], self.starts[piece.window + 1] - self.starts[piece.window]
            list_items(
                listing, self.items + start, spare_items(self, n), n,
                edge_of(bins, piece.first_bin), self.store.gives_keys, self.scratch,
            )
        return check_listing(listing, 0)

    cdef int list_levels(self, Listing* listing, int input, const Bins* bins, const Axis* axis) except -1 nogil:
        """List the levels of all rows, or their pairs if they are sparse. Each round gathers one range of codes."""
        cdef Mark mark = self.scratch.mark
        cdef Py_ssize_t i, part, n = rows_between(bins.edges, edge_of(bins, bins.n_bins), &self.layout)
        cdef Py_ssize_t low = max(low_code(axis, 0), <int>FIRST_CODE)
        cdef Py_ssize_t span = min(low_code(axis, bins.n_bins), self.store.coding.maps[input].last_code + 1) - low
        cdef Py_ssize_t n_rounds = min(1 + n // LEVEL_ROWS, MAX_LEVEL_ROUNDS, span)
        cdef bint by_pair = has_sparse_levels(bins.criterion)
        cdef Item* item
        for part in range(n_rounds):
            allow_interrupt()
            self.begin()
            add_window(self, input, low + part * span // n_rounds, low + (part + 1) * span // n_rounds - 1)
            self.fetch(INT64_MAX)
            n = self.starts[1]
            if not self.store.gives_keys:
                read_keys(self.items, n, bins.column)
            for i in range(n if by_pair else 0):
                item = self.items + i
                item.key, item.record.label = key_of_pair(item.key, item.record.label), 0
            if n:
                list_items(listing, self.items, spare_items(self, n), n, NULL, True, self.scratch)
            self.scratch.mark = mark
        return check_listing(listing, LABEL_BITS if by_pair else 0)

    cdef int count_again(self, Bins* bins, const Axis* axis, const Frame* frame) except -1 nogil:
        """Give an input the bins of another axis over the same codes. Windows that are planned stay so."""
        cdef Py_ssize_t i, code, n_lanes = self.layout.n_lanes, n_before = (bins.n_free + 1) * n_lanes
        cdef const CodeMap* code_map = self.store.coding.maps + axis.input
        cdef OneWindow asked = OneWindow(Gathering(1, INT64_MAX, 0), Window(axis.input, FIRST_CODE, LAST_CODE, 1))
        cdef Request request = Request(GATHER, self.layout, 0, &asked, sizeof(OneWindow))
        cdef lane_t* edges = <lane_t*>take_zeros(self.scratch, (n_before + axis.n_bins * n_lanes) * sizeof(lane_t))
        cdef const Item* items
        cdef Addend addend
        self.store.ask(&request, self.rows, NULL, &self.reply, self.scratch)
        memcpy(edges, edge_of(bins, -bins.n_free), n_before * sizeof(lane_t))
        edges += bins.n_free * n_lanes
        cdef const Parcel* parcel = <const Parcel*>self.reply.data
        while <const char*>parcel < self.reply.data + self.reply.size:
            items = <const Item*>(parcel + 1)
            for i in range(parcel.count):
                code = code_of_key(code_map, bins.column, items[i].key) if self.store.gives_keys else items[i].key
                code = min(max((code >> axis.shift) - axis.base, 0), axis.n_bins - 1)  # in case X has changed
                addend = addend_of(&items[i].record, frame, self.layout.form)
                add_to_bin(edges + (code + 1) * n_lanes, &addend, self.layout.form)
            parcel = next_parcel(parcel)
        accumulate(edges, axis.n_bins, n_lanes)
        bins.edges, bins.n_bins = edges, axis.n_bins
        return 0

    cdef int count_distinct(self, int input, const Bins* bins, const Axis* axis, int cap) except -1 nogil:
        """The number of distinct ordinary values, up to a cap of at most 101."""
        cdef Mark mark = self.scratch.mark
        cdef Py_ssize_t i
        cdef int64_t key
        cdef int count = 0
        for i in range(bins.n_bins):
            if not nothing_between(edge_of(bins, i), edge_of(bins, i + 1), self.layout.n_lanes):
                if not only_key(self.store.coding.maps + input, low_code(axis, i), low_code(axis, i + 1) - 1, &key):
                    break
                count += 1
        else:
            return min(count, cap)
        # Other inputs may still be waiting for their items.
        cdef Item* items = self.items
        cdef Py_ssize_t* starts = self.starts
        # The codes of the first rows nearly always reach the cap.
        self.begin()
        add_window(self, input, FIRST_CODE, LAST_CODE)
        gathering_of(self).n_keys = cap
        self.fetch(2 * cap + SPARE_ROWS)
        count = count_keys(self.items, self.starts[1], cap)
        if count < cap:
            self.fetch(INT64_MAX)
            if not self.store.gives_keys:
                read_keys(self.items, self.starts[1], self.store.coding.columns.columns + input)
            count = count_keys(self.items, self.starts[1], cap)
        self.scratch.mark, self.items, self.starts = mark, items, starts
        return count

    cdef int summarise_missing(self, int input, double* summary) except -1 nogil:
        cdef Mark mark = self.scratch.mark
        cdef Py_ssize_t i, size = record_size(self.layout.form)
        self.begin()
        add_window(self, input, MISSING, MISSING)
        self.fetch(INT64_MAX)
        for i in range(self.starts[1]):
            memcpy(self.reply.data + i * size, &self.items[i].record, size)
        summarise(summary, Segment(self.reply.data, self.starts[1]), &self.layout)
        self.scratch.mark = mark
        return 0

    cdef int fetch_free(self, int input, int n_free) except -1 nogil:
        """Gather the rows of an input's free bins, each as the window of its own number."""
        cdef int code
        self.begin()
        for code in range(n_free):
            add_window(self, input, code, code)
        return self.fetch(INT64_MAX)
