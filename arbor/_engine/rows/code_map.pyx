"""Values to 16-bit codes that keep their order. A map that spreads rows badly costs time, never correctness."""

from libc.math cimport INFINITY, fabs, floor, isfinite, sqrt
from libc.stdint cimport INT32_MAX, INT64_MAX, INT64_MIN, int32_t, uint16_t, uint64_t
from libc.stdlib cimport abs, free
from libc.string cimport memcpy, memset

from ..core.allowed_cuts cimport is_restricted, key_of_cut, searched_key
from ..core.columns cimport MISSING, ORDINARY, float_of_key, holds_floats, key_of_float, read_key_at
from ..core.elementary cimport exp
from ..core.memory cimport allocate, allocate_zeros
from ..core.picking cimport PICKING_ROOM, pick_flagged
from ..core.types cimport FLOAT64, INT64, INTERVAL, vectorised
from ..core.blocks cimport BLOCK, Block, load_block, look_up
from ..core.fingerprint cimport hash_block, hash_values

cdef enum:
    N_CODES = LAST_CODE - FIRST_CODE
    CELL_BITS = 20                # eight cells an octave
    N_CELLS = 512                 # 32 octaves on each side of the median
    MIDDLE = 1 << 28
    SMALLEST = (127 - 32) << 23   # the bits of the float32 2**-32
    GUIDE_SIZE = 4096
    COARSE_ROWS = 2048            # up to here, the sample is too small to fit every cell
    COARSE_STEP = 4               # cells that are then fitted as one
    TAIL_SPREADS = 12             # beyond this many, an exponential tail holds no row
    MOST_REMEMBERED = 1 << 16
    ROWS_PER_PLACE = 8
    FEW_KNOTS = 8                 # this many get consecutive codes


cdef inline double share_of_codes(double rank) noexcept nogil:
    # A bin of m rows with a before it and b after it hides a gain of order m * m / (a * b), so bins should thin
    # out toward both ends. This is close to the arcsine law, which makes all of them hide the same.
    return (sqrt(rank) - sqrt(1 - rank) + 1) / 2


cdef inline double number_of_key(const Column* column, int64_t key) noexcept nogil:
    return float_of_key(key) if holds_floats(column) else <double>key


cdef inline int32_t position_of(double value, double centre, double scale) noexcept nogil:
    """A monotone map to 0 .. 2 * MIDDLE, logarithmic in the distance from the centre."""
    cdef float distance = <float>((value - centre) * scale)
    cdef float size = (-distance if distance < 0 else distance) + <float>(2.0 ** -32)
    cdef int32_t bits
    memcpy(&bits, &size, 4)
    # The bits of a positive float32 are close to 2**23 * (127 + log2(size)), so each doubling adds 2**23.
    bits = min((bits & 0x7FFFFFFF) - SMALLEST, MIDDLE - 1)
    return MIDDLE - bits if distance < 0 else MIDDLE + bits


cdef inline void smooth_codes(const CodeMap* code_map, const double* values, Py_ssize_t n, code_t* out) noexcept nogil:
    cdef uint16_t fractions[BLOCK]
    cdef uint32_t cells[BLOCK]
    cdef double centre = code_map.centre, scale = code_map.scale
    cdef uint32_t position
    cdef Py_ssize_t i
    for i in range(n):
        position = position_of(values[i], centre, scale)
        cells[i], fractions[i] = position >> CELL_BITS, position >> (CELL_BITS - 16)
    look_up(cells, code_map.cells, n)
    for i in range(n):
        # A cell is first << 16 | width, so this is first + width * fraction / 2**16. A cell of 40 codes from 1000,
        # a quarter of the way through, gives 1010.
        out[i] = (cells[i] + (cells[i] & 0xFFFF) * fractions[i]) >> 16


cdef inline int guide_slot(const CodeMap* code_map, double value, int64_t key, bint by_key) noexcept nogil:
    if by_key:
        return min((<uint64_t>max(key, code_map.keys[1]) - code_map.keys[1]) >> code_map.guide_shift, GUIDE_SIZE - 1)
    cdef double slot = (value - code_map.centre) * code_map.scale
    slot = slot if slot > 0 else 0
    return <int>min(slot, <double>GUIDE_SIZE - 1)


cdef inline void find_knots(
    const CodeMap* code_map, const double* values, const int64_t* keys, Py_ssize_t n, int32_t* found
) noexcept nogil:
    """The last knot at or below each key."""
    cdef int step = code_map.first_step, last = code_map.n_knots - 1
    cdef const int64_t* sorted_keys = code_map.keys
    cdef Py_ssize_t i
    if code_map.n_knots <= FEW_KNOTS:
        memset(found, 0, n * sizeof(int32_t))
        for step in range(1, code_map.n_knots):
            for i in range(n):
                found[i] += sorted_keys[step] <= keys[i]
        return
    if code_map.guide_shift:
        for i in range(n):
            found[i] = guide_slot(code_map, 0, keys[i], True)
    else:
        for i in range(n):
            found[i] = guide_slot(code_map, values[i], 0, False)
    look_up(<uint32_t*>found, code_map.cells, n)
    while step:  # every search takes the same steps, so they overlap and none of them branches
        for i in range(n):
            # Move on by `step` if the knot there is not above the key: -True is a mask of all ones.
            found[i] = min(found[i] + (step & -<int>(sorted_keys[found[i] + step] <= keys[i])), last)
        step >>= 1


cdef inline bint are_all_knots(const CodeMap* code_map, const int64_t* keys, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, knot, n_equal = 0
    for knot in range(1, code_map.n_knots):
        for i in range(n):
            n_equal += code_map.keys[knot] == keys[i]
    return n_equal == n


cdef inline void knot_codes(
    const CodeMap* code_map, const double* values, const int64_t* keys, Py_ssize_t n, code_t* out, bint mark
) noexcept nogil:
    cdef int32_t found[BLOCK]
    cdef uint8_t is_stray[PICKING_ROOM]  # no knot itself
    cdef uint8_t strays[PICKING_ROOM]
    cdef Py_ssize_t i, stray
    cdef const Knot* knots = code_map.knots
    cdef const int64_t* sorted_keys = code_map.keys
    cdef const Knot* knot
    cdef uint64_t distance
    find_knots(code_map, values, keys, n, found)
    if code_map.kind == RANGES:
        for i in range(n):
            out[i] = FIRST_CODE + found[i]
        return
    if code_map.n_knots <= FEW_KNOTS and are_all_knots(code_map, keys, n):
        for i in range(n):
            # Knots and the gaps around them take turns: gap, knot 1, gap, knot 2.
            out[i] = FIRST_CODE + 2 * found[i] - 1
        return
    for i in range(n):
        out[i], is_stray[i] = knots[found[i]].at, (keys[i] != sorted_keys[found[i]]) | (found[i] == 0)
    for stray in range(pick_flagged(strays, is_stray, n)):
        i = strays[stray]
        distance, knot = <uint64_t>keys[i] - <uint64_t>sorted_keys[found[i]], knots + found[i]
        out[i] = knot.after + <int>min(<double>distance * knot.slope, <double>knot.width)
        if mark and not code_map.between[found[i]]:
            code_map.between[found[i]] = True


cdef inline int32_t place_in_memory(const CodeMap* code_map, double value) noexcept nogil:
    cdef double lowest = code_map.lowest, distance = value - lowest, last = code_map.n_remembered
    distance = distance if distance > 0 else 0
    cdef int32_t place = <int32_t>(distance if distance < last else last)
    return place if place + lowest == value else code_map.n_remembered


cdef inline void quick_codes(
    const CodeMap* code_map, const Block* block, bint are_floats, Py_ssize_t n, code_t* out, uint8_t* is_open
) noexcept nogil:
    """Code the values that need no search, and flag the others: whole numbers met before, or else the commonest."""
    cdef CodeMap own = code_map[0]
    cdef uint32_t places[BLOCK]
    cdef int64_t key = own.keys[own.commonest]
    cdef double value = float_of_key(key)
    cdef code_t code = own.knots[own.commonest].at if own.commonest else 0
    cdef Py_ssize_t i
    if own.n_remembered:
        for i in range(n):
            places[i] = place_in_memory(&own, block.values[i])
        look_up(places, own.remembered, n)
        for i in range(n):
            out[i], is_open[i] = places[i], (places[i] == 0) & (block.values[i] == block.values[i])
    elif are_floats:
        for i in range(n):
            out[i], is_open[i] = code, (block.values[i] < value) | (block.values[i] > value)
    else:
        for i in range(n):
            out[i], is_open[i] = code, block.keys[i] != key


cdef inline void searched_codes(
    const CodeMap* code_map, Block* block, bint are_floats, Py_ssize_t n, code_t* out
) noexcept nogil:
    """As knot_codes, for a block. What is NaN gets any code."""
    cdef uint8_t is_open[PICKING_ROOM]
    cdef uint8_t places[PICKING_ROOM]
    cdef code_t codes[BLOCK]
    cdef Block others
    cdef Py_ssize_t i
    cdef int64_t filler = code_map.keys[1]  # a knot marks no gap as filled
    cdef int32_t place
    cdef bint has_quick = code_map.n_remembered or code_map.commonest
    if has_quick:
        quick_codes(code_map, block, are_floats, n, out, is_open)
        n = pick_flagged(places, is_open, n)
        for i in range(n):
            others.values[i], others.keys[i] = block.values[places[i]], 0 if are_floats else block.keys[places[i]]
        block = &others
    if are_floats:
        for i in range(n):
            block.keys[i] = key_of_float(block.values[i]) if block.values[i] == block.values[i] else filler
    knot_codes(code_map, block.values, block.keys, n, &codes[0] if has_quick else out, True)
    for i in range(n if has_quick else 0):
        out[places[i]] = codes[i]
    for i in range(n if code_map.n_remembered else 0):
        place = place_in_memory(code_map, block.values[i])
        if place < code_map.n_remembered:
            code_map.remembered[place] = codes[i]  # any thread would write the same


cdef code_t code_of_key(const CodeMap* code_map, const Column* column, int64_t key) noexcept nogil:
    cdef double value = number_of_key(column, key)
    cdef code_t code = 0
    if code_map.kind == LEVELS:
        return FIRST_CODE + (key >> code_map.dropped_bits)
    if code_map.kind == SMOOTH:
        smooth_codes(code_map, &value, 1, &code)
    else:
        knot_codes(code_map, &value, &key, 1, &code, False)
    return code


cdef bint only_key(const CodeMap* code_map, int low_code, int high_code, int64_t* key) noexcept nogil:
    """Whether all rows with codes in this closed range are known to have one key, and which."""
    cdef int half, i = 0, remaining = code_map.n_knots
    if code_map.kind != KNOTS:
        key[0] = low_code - FIRST_CODE
        if code_map.kind == RANGES and 0 <= key[0] < code_map.n_knots:  # as searched_key gives it
            key[0] = code_map.keys[key[0]] if key[0] else code_map.keys[1] - 1
        return has_one_key_a_code(code_map) and low_code == high_code
    if low_code == high_code and code_map.last_code == FIRST_CODE + 2 * (code_map.n_knots - 1):
        # Consecutive codes need no search: gap, knot 1, gap, knot 2.
        if FIRST_CODE < low_code < code_map.last_code and (low_code - FIRST_CODE) % 2:
            key[0] = code_map.keys[(low_code - FIRST_CODE + 1) // 2]
            return True
    while remaining > 1:
        half = remaining >> 1
        i += half if code_map.knots[i + half].at <= high_code else 0
        remaining -= half
    key[0] = code_map.keys[i]
    if i == 0 or code_map.knots[i].at < low_code or code_map.knots[i - 1].at >= low_code:
        return False
    if code_map.between[i] and code_map.knots[i].after <= high_code:
        return False
    return not (code_map.between[i - 1] and code_map.knots[i - 1].after + code_map.knots[i - 1].width >= low_code)


cdef inline double distance_at(int32_t position) noexcept nogil:
    """The inverse of position_of, in units of its scale."""
    cdef int32_t bits = abs(position - MIDDLE) + SMALLEST
    cdef float size
    memcpy(&size, &bits, 4)
    return (<double>size - 2.0 ** -32) * (1 if position > MIDDLE else -1)


cdef inline double distance_of(const CodeMap* code_map, const Column* column, int64_t key) noexcept nogil:
    return min(max((number_of_key(column, key) - code_map.centre) * code_map.scale, -1.0), 1.0)


cdef int fit_smooth(
    CodeMap* code_map, const Column* column, const int64_t* sample, Py_ssize_t n, Py_ssize_t n_rows
) except -1 nogil:
    """Share the codes among the cells by a smoothed distribution of the sample, with exponential tails."""
    cdef Py_ssize_t i, cell = 0, below = 0, above = 0, tail = min(8, n - 1)
    cdef double value, rank, low, high, idle_until, reach = 0
    cdef int stop, width, start = FIRST_CODE, step = COARSE_STEP if n_rows <= COARSE_ROWS else 1
    code_map.kind, code_map.last_code = SMOOTH, LAST_CODE
    value = number_of_key(column, sample[n // 2])
    code_map.centre = value if isfinite(value) else 0
    for i in range(n):
        value = fabs(number_of_key(column, sample[i]) - code_map.centre)
        reach = value if reach < value < INFINITY else reach
    code_map.scale = 0.125 / reach if reach > 1e-300 else 1
    code_map.cells = <uint32_t*>allocate(N_CELLS * sizeof(uint32_t))
    low = high = distance_of(code_map, column, sample[0])
    cdef double lower_spread = (distance_of(code_map, column, sample[tail]) - low) / 2 + 1e-12
    idle_until = low - lower_spread * TAIL_SPREADS
    while cell < N_CELLS:
        stop = position_of(idle_until, 0, 1) >> CELL_BITS if idle_until < 1 else N_CELLS
        for i in range(cell, stop):
            code_map.cells[i] = <uint32_t>start << 16
        cell = max(cell, stop)
        if cell == N_CELLS:
            break
        step = min(step, N_CELLS - cell)
        value = distance_at((cell + step) << CELL_BITS)
        while high <= value and above < n - 1:
            below, above = above, above + min(1 + min(above, n - 1 - above) // 4, 32)
            low, high = high, distance_of(code_map, column, sample[above])
        if value < low:
            rank = exp((value - low) / lower_spread)
        elif value < high:
            rank = 1 + below + (above - below) * (value - low) / (high - low)
            # Most cells are slivers next to the median. Those that would hold under two rows get no codes.
            idle_until = min(value + 2.0 * n / n_rows * (high - low) / (above - below), high)
        else:
            value = 2 * (value - high) / (high - distance_of(code_map, column, sample[n - 1 - tail]) + 1e-12)
            rank, idle_until = n + 1 - exp(-value), INFINITY if value > TAIL_SPREADS else high
        stop = max(FIRST_CODE + <int>(share_of_codes(min(rank / (n + 1), 1.0)) * (N_CODES - 1)), start)
        width = (stop - start) // step
        for i in range(step):
            code_map.cells[cell + i] = <uint32_t>(start + i * width) << 16 | width
        start, cell = start + step * width, cell + step
    return 0


cdef Py_ssize_t longest_run(
    const CodeMap* code_map, const Column* column, const int64_t* sample, Py_ssize_t n
) noexcept nogil:
    """Of equal codes in the sample, under a smooth map."""
    cdef double values[BLOCK]
    cdef code_t codes[BLOCK]
    cdef Py_ssize_t i, size, done = 0, run = 0, longest = 0
    cdef int previous = -1
    while done < n:
        size = min(BLOCK, n - done)
        for i in range(size):
            values[i] = number_of_key(column, sample[done + i])
        smooth_codes(code_map, values, size, codes)
        for i in range(size):
            run = run + 1 if codes[i] == previous else 1
            longest, previous = max(longest, run), codes[i]
        done += size
    return longest


cdef int fill_guide(CodeMap* code_map, const Column* column, int shift) noexcept nogil:
    """Give each division its first knot, and return the first step of a search that covers any of them."""
    cdef int slot, i, filled = 0, most = 0, n = code_map.n_knots
    code_map.guide_shift, code_map.first_step = shift, 1
    for i in range(1, n + 1):
        slot = GUIDE_SIZE - 1
        if i < n:
            slot = guide_slot(code_map, number_of_key(column, code_map.keys[i]), code_map.keys[i], shift > 0)
        while filled <= slot:
            code_map.cells[filled] = i - 1
            filled += 1
        most = max(most, min(i, n - 1) - <int>code_map.cells[slot])
    while 2 * code_map.first_step <= most:
        code_map.first_step *= 2
    return code_map.first_step


cdef int fit_guide(CodeMap* code_map, const Column* column) except -1 nogil:
    """Divide the knots' range evenly, so that a search need only cover the knots of one division.

    The keys of floats grow with their logarithms, so for skewed values it is better to divide those.
    """
    cdef int shift = 1, n = code_map.n_knots
    cdef double width = number_of_key(column, code_map.keys[n - 1]) - number_of_key(column, code_map.keys[1])
    if n <= FEW_KNOTS:
        return 0
    code_map.centre = number_of_key(column, code_map.keys[1])
    code_map.scale = (GUIDE_SIZE - 1) / width if 1e-300 < width < INFINITY else 0
    free(code_map.cells)
    code_map.cells = NULL
    code_map.cells = <uint32_t*>allocate(GUIDE_SIZE * sizeof(uint32_t))
    cdef int by_value = fill_guide(code_map, column, 0)
    while (<uint64_t>code_map.keys[n - 1] - code_map.keys[1]) >> shift >= GUIDE_SIZE:
        shift += 1
    if by_value > 1 and holds_floats(column) and fill_guide(code_map, column, shift) >= by_value:
        fill_guide(code_map, column, 0)
    return 0


cdef int make_memory(CodeMap* code_map, const Column* column, Py_ssize_t n_rows) except -1 nogil:
    """Where the knots are whole numbers that lie close together, so that a table repays the first search for each."""
    cdef Py_ssize_t i, last = code_map.n_knots - 1
    cdef double value, lowest = number_of_key(column, code_map.keys[1])
    cdef double span = number_of_key(column, code_map.keys[last]) - lowest + 1
    if last < FEW_KNOTS or not (fabs(lowest) < INT32_MAX and span <= min(n_rows // ROWS_PER_PLACE, MOST_REMEMBERED)):
        return 0
    for i in range(1, last + 1):
        value = number_of_key(column, code_map.keys[i])
        if value != floor(value):
            return 0
    code_map.remembered = <uint32_t*>allocate_zeros((<size_t>span + 1) * sizeof(uint32_t))
    code_map.lowest, code_map.n_remembered = <int>lowest, <int>span
    return 0


cdef int fit_knots(CodeMap* code_map, const Column* column, const int64_t* sample, Py_ssize_t n) except -1 nogil:
    """A knot at every repeated value and at every sixteenth other. Heavy values get empty codes on both sides."""
    cdef Py_ssize_t i, start = 0, stop
    cdef int count = 1, spare, lowest
    cdef Knot* knot
    cdef Knot* previous
    code_map.kind = KNOTS
    code_map.keys = <int64_t*>allocate(3 * (n + 1) * sizeof(int64_t))
    code_map.knots = <Knot*>allocate_zeros((n + 1) * sizeof(Knot))
    code_map.between = <uint8_t*>allocate_zeros(n + 1)
    code_map.keys[0] = INT64_MIN
    while start < n:
        stop = start + 1
        while stop < n and sample[stop] == sample[start]:
            stop += 1
        if stop - start > 1 or start % 16 == 0 or stop == n:
            code_map.keys[count] = sample[start]
            code_map.knots[count] = Knot(0, start, stop, 0)  # ranks for now
            count += 1
        start = stop
    for i in range(count, 3 * (n + 1)):
        code_map.keys[i] = INT64_MAX
    code_map.n_knots = count
    spare = 0 if count <= FEW_KNOTS else N_CODES - 2 * count
    code_map.knots[0] = Knot(0, FIRST_CODE, FIRST_CODE, 0)
    for i in range(1, count):
        previous, knot = code_map.knots + i - 1, code_map.knots + i
        start, stop = knot.at, knot.after
        lowest = FIRST_CODE + 2 * i - 1
        if 2 * (stop - start) > n and count > FEW_KNOTS:
            code_map.commonest = i
        if i > 1:
            previous.width = lowest + <int>(spare * share_of_codes(<double>start / n)) - 1 - previous.after
            previous.slope = (previous.width + 1) / <double>(
                <uint64_t>code_map.keys[i] - <uint64_t>code_map.keys[i - 1]
            )
        knot.at = lowest + <int>(spare * share_of_codes((start + stop) / (2.0 * n)))
        knot.after = lowest + 1 + <int>(spare * share_of_codes(<double>stop / n))
    code_map.last_code = code_map.knots[count - 1].after
    return fit_guide(code_map, column)


cdef int64_t* open_ranges(CodeMap* code_map, const Column* column, Py_ssize_t n) except NULL nogil:
    """Room for the n keys at which ranges start. A search may look past the last one, by less than their number."""
    cdef Py_ssize_t i
    code_map.kind, code_map.n_knots, code_map.last_code = RANGES, n + 1, FIRST_CODE + n
    code_map.n_free = 1 + column.n_special
    code_map.keys = <int64_t*>allocate(2 * (n + 1) * sizeof(int64_t))
    code_map.keys[0] = INT64_MIN
    for i in range(n + 1, 2 * (n + 1)):
        code_map.keys[i] = INT64_MAX
    return code_map.keys + 1


cdef int fit_allowed_cuts(CodeMap* code_map, const Column* column) except -1 nogil:
    cdef int64_t* starts = open_ranges(code_map, column, column.allowed.count)
    cdef Py_ssize_t i
    for i in range(column.allowed.count):
        starts[i] = key_of_cut(column, column.allowed.points[i])
    return fit_guide(code_map, column)


cdef int fit_values(CodeMap* code_map, const Column* column, const int64_t* keys, Py_ssize_t n) except -1 nogil:
    """A code for each of these ascending keys, which are all that the column has."""
    memcpy(open_ranges(code_map, column, n), keys, n * sizeof(int64_t))
    return fit_guide(code_map, column)


cdef vectorised code_values(
    const CodeMap* code_map, const Column* column, Py_ssize_t start, Py_ssize_t n, code_t* out, uint64_t* hashes,
    Py_ssize_t j,
) noexcept nogil:
    cdef Block block
    cdef code_t codes[BLOCK]
    cdef Py_ssize_t i
    cdef int64_t key = 0
    cdef int free_bin, dropped_bits = code_map.dropped_bits

    load_block(&block, column, start, n)
    if hashes != NULL:
        hash_block(hashes, &block, column, j, start, n)
    if code_map.kind == LEVELS:
        for i in range(n):
            codes[i] = FIRST_CODE + (block.levels[i] >> dropped_bits) if block.levels[i] >= 0 else MISSING
    else:
        if code_map.kind == SMOOTH:
            smooth_codes(code_map, block.values, n, codes)
        else:
            searched_codes(code_map, &block, holds_floats(column), n, codes)
        for i in range(n):
            codes[i] = codes[i] if block.values[i] == block.values[i] else MISSING
    if column.gaps != NULL:
        for i in range(n):
            codes[i] = MISSING if column.gaps[start + i] else codes[i]
    if column.n_special:
        for i in range(n):
            free_bin = read_key_at(column, start + i, &key)
            codes[i] = codes[i] if free_bin == ORDINARY else free_bin
    memcpy(out, codes, n * sizeof(code_t))


cdef int fit_map(
    CodeMap* code_map, const Column* column, const int64_t* sample, Py_ssize_t n, Py_ssize_t n_rows
) except -1 nogil:
    cdef int64_t zero = 0
    if column.kind != INTERVAL:
        while column.n_levels >> code_map.dropped_bits >= N_CODES:
            code_map.dropped_bits += 1
        code_map.last_code = FIRST_CODE + (max(column.n_levels - 1, 0) >> code_map.dropped_bits)
    elif column.allowed.points != NULL and column.allowed.count < N_CODES:
        fit_allowed_cuts(code_map, column)
    else:
        if n == 0:
            sample, n = &zero, 1
        fit_smooth(code_map, column, sample, n, n_rows)
        # One code that holds more rows than a bin of the root should is a heavy value or a tight cluster.
        if longest_run(code_map, column, sample, n) > 3 + n / sqrt(n_rows + 1.0):
            fit_knots(code_map, column, sample, n)
            make_memory(code_map, column, n_rows)
    code_map.n_free = 1 + column.n_special
    return 0


cdef int fit_sparse_map(CodeMap* code_map, const Column* column, const int64_t* keys, Py_ssize_t n) except -1 nogil:
    """A small map from the sorted keys of all of a sparse column's values, with consecutive codes.

    The unlisted rows' value is a knot, so that it has a bin to itself. The other knots lie 0, 2, 8, 18 ... values from
    either end, since a bin hides most where few rows lie beyond it.
    """
    if column.kind != INTERVAL:
        return fit_map(code_map, column, keys, n, n)
    cdef Py_ssize_t i, depth, step, middle = 0
    cdef int count = 1, most = min(6 + 2 * <int>sqrt(n / 2.0), N_CODES // 2)
    cdef int64_t unlisted = 0
    if read_key_at(column, column.n_listed, &unlisted) != ORDINARY:
        unlisted = 0
    unlisted = searched_key(column, unlisted)
    while middle < n - 1 and keys[middle] < unlisted:
        middle += 1
    code_map.keys = <int64_t*>allocate(2 * (most + 1) * sizeof(int64_t))
    code_map.keys[0] = INT64_MIN
    for i in range(n):
        if count == most:
            break
        depth = i if i < middle else n - 1 - i
        step = <Py_ssize_t>sqrt(depth / 2.0)
        if (-1 <= i - middle <= 1 or depth == 2 * step * step) and keys[i] > code_map.keys[count - 1]:
            code_map.keys[count] = keys[i]
            count += 1
    for i in range(count, 2 * (most + 1)):
        code_map.keys[i] = INT64_MAX
    code_map.kind, code_map.n_knots, code_map.last_code = KNOTS, count, FIRST_CODE + 2 * (count - 1)
    code_map.knots = <Knot*>allocate(count * sizeof(Knot))
    code_map.between = <uint8_t*>allocate_zeros(count)
    for i in range(count):
        code_map.knots[i] = Knot(0, FIRST_CODE + max(2 * i - 1, 0), FIRST_CODE + 2 * i, 0)
    if count > FEW_KNOTS:  # a guide of one division, where every search starts at the first knot
        code_map.cells = <uint32_t*>allocate_zeros(sizeof(uint32_t))
        code_map.first_step = 1
        while 2 * code_map.first_step < count:
            code_map.first_step *= 2
    code_map.n_free = 1 + column.n_special
    return 0


cdef void code_by_allowed_cuts(
    const CodeMap* code_map, const Column* column, Py_ssize_t start, Py_ssize_t n, code_t* out
) noexcept nogil:
    """Code the values as the search sees them, through a plain column of those."""
    cdef int64_t keys[BLOCK]
    cdef double values[BLOCK]
    cdef int free_bins[BLOCK]
    cdef int64_t key = 0, filler = code_map.keys[1] if code_map.n_knots > 1 else 0  # a knot marks no gap as filled
    cdef Column plain = column[0]
    cdef Py_ssize_t i
    for i in range(n):
        free_bins[i] = read_key_at(column, start + i, &key)
        keys[i] = searched_key(column, key) if free_bins[i] == ORDINARY else filler
        values[i] = number_of_key(column, keys[i])
    plain.values = <const char*>values if holds_floats(column) else <const char*>keys
    plain.storage = FLOAT64 if holds_floats(column) else INT64
    plain.stride, plain.gaps, plain.n_special, plain.n_chunks = sizeof(int64_t), NULL, 0, 0
    code_values(code_map, &plain, 0, n, out, NULL, 0)
    for i in range(n):
        out[i] = out[i] if free_bins[i] == ORDINARY else free_bins[i]


cdef void code_block(
    const CodeMap* code_map, const Column* column, Py_ssize_t start, Py_ssize_t n, code_t* out, uint64_t* hashes,
    Py_ssize_t j,
) noexcept nogil:
    """Code up to BLOCK values of column j and, while they are at hand, add them to any `hashes` of their rows."""
    if not is_restricted(column) or code_map.kind == RANGES:
        code_values(code_map, column, start, n, out, hashes, j)
        return
    code_by_allowed_cuts(code_map, column, start, n, out)
    if hashes != NULL:
        hash_values(hashes, column, j, start, n)
