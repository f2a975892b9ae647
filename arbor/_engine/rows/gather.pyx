"""Collect the rows of the bins that screening could not rule out."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..core.columns cimport listed_before
from ..core.memory cimport extend, reserve
from ..core.picking cimport MOST_PICKED, PICKING_ROOM, bits_of_flags, pick_flagged
from ..core.records cimport RECORDS_AHEAD
from ..core.types cimport lowest_bit, vectorised
from .coding cimport TILE, table_row

cdef enum:
    BLOCK = MOST_PICKED  # rows whose codes stay in cache while every window looks at them
    MAX_LAYERS = 8
    FLAG_WORDS = TILE >> 3  # of a row, at a byte an input
    AHEAD = 128
    MAX_HITS = 2048      # that are put in order of their windows at once
    MAX_SIEVED = 512     # windows of one tile
    MIN_SIEVED = 3       # inputs


# The windows of one tile, laid out so that a few vector operations test a row against all of them. Layer k holds
# each input's k-th window. A code is inside if subtracting `low` leaves it below `size`.
cdef struct Sieve:
    const code_t* by_row
    Py_ssize_t stride
    const Window* windows
    int n_windows
    int n_layers
    uint16_t first_window[TILE]
    code_t low[MAX_LAYERS][TILE]
    code_t size[MAX_LAYERS][TILE]


# A row that lies in a window.
cdef struct Hit:
    uint32_t place  # in its segment
    code_t code
    uint16_t window


cdef void lay_sieve(Sieve* sieve, const CodeView* codes, const Window* windows, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t w, lane, layer = 0, first = windows[0].input - windows[0].input % codes.tile_width
    memset(sieve, 0, sizeof(Sieve))
    sieve.by_row, sieve.stride, sieve.windows, sieve.n_windows = codes_of(codes, first), codes.stride, windows, n
    for w in range(n):
        lane = windows[w].input - first
        layer = layer + 1 if w and windows[w].input == windows[w - 1].input else 0
        if layer == 0:
            sieve.first_window[lane] = w
        if layer < MAX_LAYERS:
            sieve.low[layer][lane], sieve.n_layers = windows[w].low, max(sieve.n_layers, layer + 1)
        layer = min(layer, MAX_LAYERS - 1)  # the last layer stretches over any further windows
        sieve.size[layer][lane] = windows[w].high + 1 - sieve.low[layer][lane]


cdef inline void flag_rows(
    uint8_t* flags, const Sieve* sieve, Segment segment, Py_ssize_t start, Py_ssize_t n, Py_ssize_t size, int n_layers
) noexcept nogil:
    """For each of n rows and each input of the tile, whether the code lies in one of the layers."""
    cdef code_t low[MAX_LAYERS][TILE]
    cdef code_t span[MAX_LAYERS][TILE]
    cdef code_t codes[TILE]
    cdef code_t inside[TILE]
    cdef const code_t* by_row = sieve.by_row
    cdef const code_t* row
    cdef Py_ssize_t i, layer, lane, stride = sieve.stride
    memcpy(low, sieve.low, n_layers * sizeof(low[0]))  # local copies can stay in registers
    memcpy(span, sieve.size, n_layers * sizeof(span[0]))
    for i in range(n):
        row = by_row + (<Record*>(segment.records + min(start + i + AHEAD, segment.count - 1) * size)).row * stride
        prefetch(segment.records + (start + i + AHEAD + RECORDS_AHEAD) * size)
        prefetch(row)
        prefetch(row + TILE - 1)
        memcpy(codes, by_row + (<Record*>(segment.records + (start + i) * size)).row * stride, sizeof(codes))
        for lane in range(TILE):
            inside[lane] = 0
        for layer in range(n_layers):
            for lane in range(TILE):
                # low <= code < low + span in one test: a code below `low` wraps around to a large number.
                inside[lane] |= <code_t>(codes[lane] - low[layer][lane]) < span[layer][lane]
        for lane in range(TILE):
            flags[i * TILE + lane] = <uint8_t>inside[lane]


cdef vectorised pass_sieve(
    uint8_t* passed, uint32_t* lanes, Py_ssize_t* n_passed, const Sieve* sieve, Segment segment, Py_ssize_t start,
    Py_ssize_t n, Py_ssize_t size,
) noexcept nogil:
    """List those of up to BLOCK rows that lie in some layer, each with a bit for every input on which it does."""
    cdef uint8_t flags[BLOCK * TILE]
    cdef uint64_t words[FLAG_WORDS]
    cdef uint8_t passes[PICKING_ROOM]
    cdef Py_ssize_t i, count
    if sieve.n_layers <= 2:
        flag_rows(flags, sieve, segment, start, n, size, 2)
    elif sieve.n_layers <= 4:
        flag_rows(flags, sieve, segment, start, n, size, 4)
    else:
        flag_rows(flags, sieve, segment, start, n, size, MAX_LAYERS)
    for i in range(n):
        memcpy(words, flags + i * TILE, TILE)
        passes[i] = (words[0] | words[1] | words[2] | words[3]) != 0
    count = pick_flagged(passed, passes, n)
    for i in range(count):
        lanes[i] = bits_of_flags(flags + passed[i] * TILE, FLAG_WORDS)
    n_passed[0] = count


cdef inline void set_item(Item* item, code_t code, const char* record, const CodeView* codes) noexcept nogil:
    item.key = code
    memcpy(&item.record, record, sizeof(Record))  # a short record brings its neighbour's bytes, which nothing reads
    item.record.row = table_row(codes, item.record.row)


cdef inline Item* add_parcel(Buffer* reply, Py_ssize_t window, Py_ssize_t count) except NULL nogil:
    cdef Parcel* parcel = <Parcel*>extend(reply, sizeof(Parcel) + count * sizeof(Item))
    parcel[0] = Parcel(window, count)
    return <Item*>(parcel + 1)


cdef int hand_over_hits(
    Buffer* reply, const Hit* hits, Py_ssize_t n, const Sieve* sieve, Py_ssize_t first, const char* records,
    Py_ssize_t size, const CodeView* codes, bint with_keys,
) except -1 nogil:
    """Make a parcel for each window that has hits. `first` is the number of the sieve's first window."""
    cdef uint16_t counts[MAX_SIEVED]
    cdef Item* ends[MAX_SIEVED]
    cdef Py_ssize_t i, w
    memset(counts, 0, sieve.n_windows * sizeof(uint16_t))
    for i in range(n):
        counts[hits[i].window] += 1
    reserve(reply, sieve.n_windows * sizeof(Parcel) + n * sizeof(Item))  # so that no parcel moves an earlier one
    for w in range(sieve.n_windows):
        if counts[w]:
            ends[w] = add_parcel(reply, first + w, counts[w])
    for i in range(n):
        set_item(ends[hits[i].window], hits[i].code, records + hits[i].place * size, codes)
        ends[hits[i].window] += 1
    for w in range(sieve.n_windows if with_keys else 0):
        if counts[w]:
            read_keys(ends[w] - counts[w], counts[w], codes.columns + sieve.windows[w].input)
    return 0


cdef int gather_sieved(
    Buffer* reply, Segment segment, const Sieve* sieve, Py_ssize_t first, const CodeView* codes, Form form,
    bint with_keys,
) except -1 nogil:
    """Serve all windows of a tile in one read of each row."""
    cdef Hit hits[MAX_HITS + TILE]
    cdef uint8_t passed[PICKING_ROOM]
    cdef uint32_t lanes[BLOCK]
    cdef const code_t* row
    cdef code_t code
    cdef Py_ssize_t i, w, block, place, n_passed, n_hits = 0, size = record_size(form)
    for block in range((segment.count + BLOCK - 1) // BLOCK):
        place = block * BLOCK
        pass_sieve(passed, lanes, &n_passed, sieve, segment, place, min(BLOCK, segment.count - place), size)
        for i in range(n_passed):
            place = block * BLOCK + passed[i]
            row = sieve.by_row + (<Record*>(segment.records + place * size)).row * sieve.stride
            while lanes[i]:
                code, w = row[lowest_bit(lanes[i])], sieve.first_window[lowest_bit(lanes[i])]
                while code > sieve.windows[w].high:
                    w += 1
                hits[n_hits] = Hit(place, code, w)
                n_hits += code >= sieve.windows[w].low  # the last layer also covers the gaps between its windows
                lanes[i] &= lanes[i] - 1
            if n_hits >= MAX_HITS:
                hand_over_hits(reply, hits, n_hits, sieve, first, segment.records, size, codes, with_keys)
                n_hits = 0
    return hand_over_hits(reply, hits, n_hits, sieve, first, segment.records, size, codes, with_keys)


cdef vectorised choose_rows(
    uint8_t* chosen, Py_ssize_t* n_chosen, const code_t* row_codes, Py_ssize_t n, Window window
) noexcept nogil:
    """List the rows whose codes lie in a window."""
    cdef uint8_t inside[PICKING_ROOM]
    cdef uint8_t any_inside = False
    cdef code_t low = window.low, span = window.high - window.low
    cdef Py_ssize_t i
    for i in range(n):
        inside[i] = <code_t>(row_codes[i] - low) <= span
        any_inside |= inside[i]
    n_chosen[0] = pick_flagged(chosen, inside, n) if any_inside else 0


cdef int gather_block(
    Buffer* reply, Segment block, const Window* windows, Py_ssize_t first, Py_ssize_t stop, const CodeView* codes,
    Form form, bint by_column, bint with_keys,
) except -1 nogil:
    cdef code_t row_codes[BLOCK]
    cdef uint8_t chosen[PICKING_ROOM]
    cdef Py_ssize_t i, w, count, size = record_size(form)
    cdef Item* items
    for w in range(first, stop):
        if w == first or windows[w].input != windows[w - 1].input:
            read_codes(row_codes, codes, windows[w].input, block, form, by_column)
        choose_rows(chosen, &count, row_codes, block.count, windows[w])
        if count == 0:
            continue
        items = add_parcel(reply, w, count)
        for i in range(count):
            set_item(items + i, row_codes[chosen[i]], block.records + chosen[i] * size, codes)
        if with_keys:
            read_keys(items, count, codes.columns + windows[w].input)
    return 0


cdef int gather_blocks(
    Buffer* reply, Segment segment, const Window* windows, Py_ssize_t first, Py_ssize_t stop, const CodeView* codes,
    Form form, bint by_column, bint with_keys,
) except -1 nogil:
    cdef Py_ssize_t done = 0
    cdef Segment block
    while done < segment.count:
        block = Segment(<char*>record_at(segment.records, done, form), min(BLOCK, segment.count - done))
        done += block.count
        gather_block(reply, block, windows, first, stop, codes, form, by_column, with_keys)
    return 0


cdef int gather_tile(
    Buffer* reply, const Segment* segments, Py_ssize_t n_segments, const Gathering* gathering, Py_ssize_t first,
    Py_ssize_t stop, const CodeView* codes, Form form, bint with_keys,
) except -1 nogil:
    """Serve a run of windows on inputs of one tile."""
    cdef const Window* windows = windows_of(gathering)
    cdef Sieve sieve
    cdef Segment segment
    cdef Py_ssize_t i, n_inputs = 0, remaining = gathering.row_limit
    cdef bint by_column
    for i in range(first, stop):
        n_inputs += i == first or windows[i].input != windows[i - 1].input
    cdef bint sieving = n_inputs >= MIN_SIEVED and stop - first <= MAX_SIEVED
    if sieving:
        lay_sieve(&sieve, codes, windows + first, stop - first)
    for i in range(n_segments):
        segment = Segment(segments[i].records, min(segments[i].count, remaining))
        by_column = column_pays(codes, segment, form, n_inputs)
        remaining -= segment.count
        if sieving and not by_column:
            gather_sieved(reply, segment, &sieve, first, codes, form, with_keys)
        else:
            gather_blocks(reply, segment, windows, first, stop, codes, form, by_column, with_keys)
    return 0


cdef int gather(
    Buffer* reply, const Segment* segments, Py_ssize_t n_segments, const Gathering* gathering, const CodeView* codes,
    Form form, bint with_keys,
) except -1 nogil:
    cdef const Window* windows = windows_of(gathering)
    cdef Py_ssize_t w, first = 0
    for w in range(1, gathering.n_windows + 1):
        if w == gathering.n_windows or windows[w].input // codes.tile_width != windows[first].input // codes.tile_width:
            gather_tile(reply, segments, n_segments, gathering, first, w, codes, form, with_keys)
            first = w
    return 0


cdef inline Py_ssize_t records_before(Segment segment, Py_ssize_t row, Form form) noexcept nogil:
    """How many records, of one or more whose rows ascend, have a lower row."""
    cdef Py_ssize_t half, count = 0, remaining = segment.count
    while remaining > 1:
        half = remaining >> 1
        count += half if record_at(segment.records, count + half, form).row < row else 0
        remaining -= half
    return count + (record_at(segment.records, count, form).row < row)


cdef inline bint in_windows(code_t code, const Window* windows, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t w
    for w in range(first, stop):
        if windows[w].low <= code <= windows[w].high:
            return True
    return False


cdef int gather_listed(
    Buffer* reply, Segment segment, const Window* windows, Py_ssize_t first, Py_ssize_t stop, const CodeView* codes,
    Form form,
) except -1 nogil:
    """Serve windows on one sparse input by looking for its listed rows among the records, whose rows ascend."""
    cdef const Column* column = codes.columns + windows[first].input
    cdef const code_t* by_place = codes.sparse.by_column + codes.sparse.column_starts[windows[first].input]
    cdef Py_ssize_t i, place, last_row = record_at(segment.records, segment.count - 1, form).row
    for place in range(listed_before(column, (<Record*>segment.records).row), column.n_listed):
        if column.listed[place] > last_row:
            break
        if not in_windows(by_place[place], windows, first, stop):
            continue
        i = records_before(segment, column.listed[place], form)
        # A row that was drawn several times has as many records.
        while i < segment.count and record_at(segment.records, i, form).row == <uint32_t>column.listed[place]:
            gather_block(
                reply, Segment(<char*>record_at(segment.records, i, form), 1), windows, first, stop, codes, form, False,
                False,
            )
            i += 1
    return 0


cdef int gather_sparse(
    Buffer* reply, const Segment* segments, Py_ssize_t n_segments, const Gathering* gathering, const CodeView* codes,
    Form form, bint rows_ascend,
) except -1 nogil:
    """As `gather`. For each input it goes through the node's rows or the listed ones, whichever are fewer."""
    cdef const Window* windows = windows_of(gathering)
    cdef Py_ssize_t i, j, remaining, first, stop = 0
    cdef Segment segment
    cdef bint only_listed
    while stop < gathering.n_windows:
        first, j, remaining = stop, windows[stop].input, gathering.row_limit
        while stop < gathering.n_windows and windows[stop].input == j:
            stop += 1
        only_listed = rows_ascend and not in_windows(codes.sparse.unlisted[j], windows, first, stop)
        for i in range(n_segments):
            segment = Segment(segments[i].records, min(segments[i].count, remaining))
            remaining -= segment.count
            if only_listed and codes.columns[j].n_listed < segment.count * n_segments:
                gather_listed(reply, segment, windows, first, stop, codes, form)
            else:
                gather_blocks(reply, segment, windows, first, stop, codes, form, False, False)
    return 0


cdef void sort_parcels(Item* items, Py_ssize_t* starts, Py_ssize_t n_windows, const Buffer* reply) noexcept nogil:
    """Put the items of window w at starts[w] .. starts[w + 1]. `starts` needs n_windows + 2 places."""
    cdef const Parcel* end = <const Parcel*>(reply.data + reply.size)
    cdef const Parcel* parcel = <const Parcel*>reply.data
    cdef Py_ssize_t w
    # Windows of 2 and 3 items: `starts` is 0 0 2 3 once counted, 0 0 2 5 once summed, and 0 2 5 once they are placed.
    memset(starts, 0, (n_windows + 2) * sizeof(Py_ssize_t))
    while parcel < end:
        starts[parcel.window + 2] += parcel.count
        parcel = next_parcel(parcel)
    for w in range(n_windows):
        starts[w + 2] += starts[w + 1]
    parcel = <const Parcel*>reply.data
    while parcel < end:
        memcpy(items + starts[parcel.window + 1], parcel + 1, parcel.count * sizeof(Item))
        starts[parcel.window + 1] += parcel.count
        parcel = next_parcel(parcel)
