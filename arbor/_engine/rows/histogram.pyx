"""Class counts or moments of a node, per level or per range of codes, for all inputs at once."""

from libc.math cimport frexp, ldexp, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memmove

from ..core.custom cimport MAX_CHANNELS
from ..core.flags cimport next_flagged
from ..core.impurities cimport CUSTOM, has_deviance
from ..core.memory cimport extend, shrink
from ..core.records cimport (
    COUNTS, MOMENTS, MOMENTS_WIDTH, OUTPUT_COUNTS, OUTPUT_MOMENTS, WEIGHTED_COUNTS, WEIGHTED_MOMENTS, Addend, Form,
    Record, add_outputs, add_padded, add_to_bin, addend_of, has_classes, has_outputs, has_weights, nothing_between,
    outputs_of, record_at, start_of_output,
)
from ..core.summary cimport squared_distance
from ..core.types cimport CACHE_LINE, CHECKED, MEAN, NOMINAL, ROWS, SSE, WEIGHT, ensure, prefetch, vectorised
from .code_map cimport FIRST_CODE, CodeMap, code_t, has_one_key_a_code
from .coding cimport TILE, codes_of, next_cache_line
from .gather cimport columns_pay, read_codes

cdef enum:
    BUDGET = 1 << 26  # bytes of one histogram, unless the fewest bins already need more
    CACHED = 1 << 21  # bytes of a histogram that stays in cache
    SPARE = 1 << 18   # bytes worth giving back after a fold
    ONE_BIN = 16      # the shift that leaves nothing of a code
    MAX_ORDERED_BINS = 16384
    MIN_NOMINAL_BINS = 64
    FEW_VALUES = 2100
    BLOCK = 8  # rows whose bins are found before any is added to
    PADDED_LANES = 4
    MOST_PADDED = 1 << 14  # bins: more would crowd the cache
    ROWS_PER_PADDED = 16   # the fewest rows a bin that repay the copy
    VECTOR = TILE // 2
    RUN = 128   # rows whose codes stay in cache while one input after another is read
    AHEAD = 64  # rows between one that is prefetched and one that is read

cdef double MEAN_ROUNDING = 2.3e-16
cdef double UNCENTRED[(1 + 2 * MAX_CHANNELS) * MOMENTS_WIDTH]  # a summary whose means are all 0


cdef inline double power_below(double value) noexcept nogil:
    cdef int exponent
    frexp(min(value, 1e300), &exponent)
    return ldexp(0.5, exponent)


cdef inline double squared_rounding(const Layout* layout, const double* summary) noexcept nogil:
    """The mean is itself rounded, which matters when the values differ only in their last bits."""
    cdef const double* own
    cdef double squares = 0
    cdef int output
    if layout.form != OUTPUT_MOMENTS:
        return (MEAN_ROUNDING * summary[MEAN]) ** 2
    for output in range(layout.n_outputs):
        own = summary + start_of_output(output)
        if own[SSE] > 0:  # a constant has an exact mean, and however large must not coarsen the other outputs
            squares += (MEAN_ROUNDING * own[MEAN]) ** 2
    return squares


cdef Frame frame_for(const Layout* layout, const double* summary) noexcept nogil:
    cdef Frame frame = Frame(
        0, 1, 1, 1, summary[WEIGHT] / max(summary[ROWS], 1.0), layout.n_outputs, layout.n_lanes, NULL
    )
    cdef double squares, largest_sum = 2.0 ** 62
    if layout.form == OUTPUT_MOMENTS:
        frame.summary = summary
    if has_weights(layout.form):
        frame.weight_scale = power_below(2.0 ** 51 / summary[WEIGHT])
    if not has_classes(layout.form):
        # A deviance needs uncentred sums, which are zero exactly when there are no events.
        frame.centre = 0 if has_deviance(layout.kernel) else summary[MEAN]
        squares = summary[SSE] + summary[WEIGHT] * (summary[MEAN] - frame.centre) ** 2
        if layout.kernel == CUSTOM:  # custom.pxd says why
            frame.summary, largest_sum = UNCENTRED, 2.0 ** 52
            squares += summary[WEIGHT] * squared_distance(summary, UNCENTRED, layout)
        squares = (squares + summary[WEIGHT] * squared_rounding(layout, summary)) * frame.weight_scale
        # Cauchy-Schwarz: the weighted absolute residuals add up to at most sqrt(weight * squares).
        frame.value_scale = power_below(largest_sum / sqrt(summary[WEIGHT] * frame.weight_scale) / sqrt(squares))
        frame.spread_scale = power_below(2.0 ** 30 / squares)
    return frame


cdef bint frame_serves(const Frame* frame, const Layout* layout, const double* summary) noexcept nogil:
    """Whether a frame made for an ancestor still resolves this node's weights and residuals."""
    if 256 * summary[WEIGHT] < frame.mean_weight * summary[ROWS]:
        return False
    return has_classes(layout.form) or summary[SSE] * frame.weight_scale * frame.spread_scale >= 8 * summary[ROWS]


cdef inline MostBins most_bins(Coding coding, const Layout* layout, const Grid* grid, int min_bins) noexcept nogil:
    cdef double n_rows = grid.n_rows, most_per_root = 12 if grid.fine else 5
    cdef double cached = 2 * CACHED if grid.fine else CACHED
    cdef double affordable = BUDGET / (8.0 * layout.n_lanes * grid.n_axes)
    # A bin hides less than the noise does once there are about 2 * sqrt(rows) bins. More pay while they stay in cache.
    cdef double ordered = min(most_per_root * sqrt(n_rows / max(layout.n_classes - 1, 1)), affordable * cached / BUDGET)
    ordered = min(max(ordered, 2 * sqrt(n_rows)), affordable, <double>MAX_ORDERED_BINS)
    cdef int nominal = <int>min(8 * n_rows / layout.n_lanes, affordable)
    return MostBins(max(<int>ordered, min_bins), max(nominal, <int>MIN_NOMINAL_BINS))


cdef inline MostBins most_for(MostBins most, const CodeMap* code_map, double n_rows) noexcept nogil:
    """A bin for each of a few known values spares all gathering, which repays more bins than usual."""
    if has_one_key_a_code(code_map):
        most.ordered = max(most.ordered, <int>min(n_rows, <double>min(FEW_VALUES, most.nominal)))
    return most


cdef Axis fit_axis(int input, int low, int high, int shift, bint nominal, MostBins most) noexcept nogil:
    """The finest axis over a closed range of codes. Levels get a bin each or, if that is too many, share one."""
    if nominal:
        shift = shift if high - low < most.nominal else ONE_BIN
    else:
        while (high >> shift) - (low >> shift) >= most.ordered:
            shift += 1
    return Axis(0, (high >> shift) - (low >> shift) + 1, low >> shift, shift, input)


cdef int plan_grid(
    Histogram* histogram, const Grid* outer, Coding coding, const Layout* layout, const double* summary,
    const uint8_t* inputs, int min_bins,
) except -1 nogil:
    """Choose a node's frame, and bins for the flagged inputs within the ranges of codes that any `outer` covers."""
    cdef Py_ssize_t a, j = next_flagged(inputs, 0, coding.n_inputs), n_axes = 0
    histogram.grid.size = 0
    extend(&histogram.grid, sizeof(Grid))
    while j < coding.n_inputs:
        (<Axis*>extend(&histogram.grid, sizeof(Axis))).input = j
        j, n_axes = next_flagged(inputs, j + 1, coding.n_inputs), n_axes + 1
    cdef Grid* grid = grid_of(histogram)
    grid[0] = Grid(frame_for(layout, summary), n_axes == 0, summary[ROWS], outer != NULL and outer.fine, n_axes)
    if n_axes == 0:
        return 0
    cdef MostBins most = most_bins(coding, layout, grid, min_bins)
    cdef Axis* axes = axes_of(grid)
    cdef const Axis* around = NULL
    cdef MostBins own
    cdef int low, high, shift
    for a in range(n_axes):
        j = axes[a].input
        low, high = FIRST_CODE, coding.maps[j].last_code
        if outer != NULL:
            around = axes_of(outer) + j if outer.n_axes == coding.n_inputs else axis_of(outer, j)
        if around != NULL:
            low, high = max(low, low_code(around, 0)), min(high, low_code(around, around.n_bins) - 1)
        shift = ONE_BIN if coding.maps[j].dropped_bits else 0  # levels that share codes cannot have a bin each
        own = most_for(most, coding.maps + j, grid.n_rows)
        axes[a] = fit_axis(j, low, high, shift, coding.columns.columns[j].kind == NOMINAL, own)
        axes[a].first = grid.n_bins + coding.maps[j].n_free
        grid.n_bins = axes[a].first + axes[a].n_bins
    return 0


cdef bint could_be_finer(const Grid* grid, Coding coding, const Layout* layout, int min_bins) noexcept nogil:
    """Whether cuts have left some input far fewer bins than a new grid would give it."""
    cdef int wanted = most_bins(coding, layout, grid, min_bins).ordered
    cdef Py_ssize_t j
    for j in range(grid.n_axes):
        if 0 < axes_of(grid)[j].shift < ONE_BIN and 8 * axes_of(grid)[j].n_bins <= wanted:
            return True
    return False


cdef vectorised find_bins(
    int32_t* places, const code_t* codes, Py_ssize_t n, Axis axis, int32_t n_free, int32_t n_lanes
) noexcept nogil:
    cdef int32_t code, bin
    cdef Py_ssize_t i
    for i in range(n):
        code = codes[i]
        bin = code - n_free if code < FIRST_CODE else (code >> axis.shift) - axis.base
        ensure(-n_free <= bin < axis.n_bins)
        places[i] = (axis.first + bin) * n_lanes


cdef inline void fill_by_input(
    lane_t* bins, const Grid* grid, const CodeView* codes, Segment segment, Form form, Py_ssize_t n_lanes
) noexcept nogil:
    cdef Addend addends[RUN]
    cdef code_t read[RUN]
    cdef int32_t places[RUN]
    cdef Segment run
    cdef Axis axis
    cdef size_t offsets[RUN]  # of the codes of the next run
    cdef const code_t* later
    cdef bint by_column = columns_pay(codes, segment, form, grid.n_axes)
    cdef Py_ssize_t a, i, done = 0, stride = 1 if by_column else codes.stride
    while done < segment.count:
        run = Segment(<char*>record_at(segment.records, done, form), min(RUN, segment.count - done))
        for i in range(run.count):
            addends[i] = addend_of(record_at(run.records, i, form), &grid.frame, form)
            offsets[i] = record_at(segment.records, min(done + RUN + i, segment.count - 1), form).row * stride
            if grid.n_axes == 0:
                add_to_bin(bins, addends + i, form)
        for a in range(grid.n_axes):
            axis = axes_of(grid)[a]
            read_codes(read, codes, axis.input, run, form, by_column)
            find_bins(places, read, run.count, axis, codes.maps[axis.input].n_free, n_lanes)
            later = codes.by_column + axis.input * codes.n_rows if by_column else codes_of(codes, axis.input)
            for i in range(run.count):
                prefetch(later + offsets[i])
                add_to_bin(bins + places[i], addends + i, form)
        done += run.count


cdef void fill_some_axes(
    lane_t* bins, const Grid* grid, const CodeView* codes, const Layout* layout, const Segment* segments,
    Py_ssize_t n_segments,
) noexcept nogil:
    """For a grid that leaves inputs out, at a cost that follows the others."""
    cdef Py_ssize_t s
    for s in range(n_segments):
        if layout.form == COUNTS:
            fill_by_input(bins, grid, codes, segments[s], COUNTS, layout.n_lanes)
        elif layout.form == WEIGHTED_COUNTS:
            fill_by_input(bins, grid, codes, segments[s], WEIGHTED_COUNTS, layout.n_lanes)
        elif layout.form == MOMENTS:
            fill_by_input(bins, grid, codes, segments[s], MOMENTS, 2)
        elif layout.form == WEIGHTED_MOMENTS:
            fill_by_input(bins, grid, codes, segments[s], WEIGHTED_MOMENTS, 3)
        else:
            fill_by_input(bins, grid, codes, segments[s], layout.form, layout.n_lanes)


# The axes of the inputs whose codes lie side by side in a row, as arrays for vector code.
cdef struct Tile:
    const code_t* codes
    Py_ssize_t stride
    Py_ssize_t width
    uint32_t free_start[TILE]
    uint32_t start[TILE]
    uint32_t stop[TILE]
    uint32_t shift[TILE]


cdef inline void find_places(
    uint32_t* places, const code_t* row, const Tile* tile, Py_ssize_t first, uint32_t n_lanes, int n
) noexcept nogil:
    """Where the bins of n inputs lie. Masks in place of a condition let compilers make vector code of it."""
    cdef uint32_t code, is_free
    cdef Py_ssize_t j
    for j in range(n):
        code = (row + first)[j]
        # bin = free_start + code if code < FIRST_CODE else start + (code >> shift)
        # The difference is negative for a free code, and shifting its sign down makes a mask of all ones.
        is_free = <int32_t>(code - FIRST_CODE) >> 31
        (places + first)[j] = n_lanes * (
            ((tile.free_start + first)[j] + code) & is_free
            | ((tile.start + first)[j] + (code >> (tile.shift + first)[j])) & ~is_free
        )


cdef inline void prefetch_row(const Tile* tile, const Record* record, Form form) noexcept nogil:
    prefetch(tile.codes + record.row * tile.stride)
    prefetch(tile.codes + record.row * tile.stride + max(tile.width, VECTOR) - 1)
    if has_outputs(form):
        prefetch(outputs_of(record))


cdef inline void add_row(lane_t* bin, const Addend* addend, Form form, uint32_t n_lanes) noexcept nogil:
    if form == WEIGHTED_MOMENTS and n_lanes == PADDED_LANES:
        add_padded(bin, addend.head, addend.value, addend.weight)
    else:
        add_to_bin(bin, addend, form)


cdef inline void fill_tile(
    lane_t* bins, const Tile* given, Frame frame, Segment segment, Form form, uint32_t n_lanes
) noexcept nogil:
    cdef uint32_t places[BLOCK][TILE]
    cdef Tile tile = given[0]  # a copy, which no store to a bin can change, stays in registers
    cdef Py_ssize_t i, j, n, done = 0, stride = tile.stride, width = tile.width
    cdef const code_t* first_row = tile.codes
    cdef const code_t* row
    cdef Addend addend
    for i in range(min(AHEAD, segment.count)):
        prefetch_row(&tile, record_at(segment.records, i, form), form)
    while done < segment.count:
        n = min(BLOCK, segment.count - done)
        # Finding a row's bins is vector work; only adding to them is not.
        for i in range(n):
            prefetch_row(&tile, record_at(segment.records, min(done + i + AHEAD, segment.count - 1), form), form)
            row = first_row + record_at(segment.records, done + i, form).row * stride
            if stride == TILE:
                find_places(places[i], row, &tile, 0, n_lanes, TILE)
                continue
            find_places(places[i], row, &tile, 0, n_lanes, VECTOR)
            if width > VECTOR:  # it overlaps the first vector, so as not to read past the row
                find_places(places[i], row, &tile, width - VECTOR, n_lanes, VECTOR)
        for i in range(n):
            addend = addend_of(record_at(segment.records, done + i, form), &frame, form)
            if form == COUNTS and n_lanes == 1:
                addend.lane = 0
            if CHECKED:
                for j in range(width):
                    ensure(places[i][j] < n_lanes * tile.stop[j])
            if has_outputs(form):
                add_outputs(bins, places[i], width, &addend, form)
                continue
            j = 0
            while j + 4 <= width:
                add_row(bins + places[i][j], &addend, form, n_lanes)
                add_row(bins + places[i][j + 1], &addend, form, n_lanes)
                add_row(bins + places[i][j + 2], &addend, form, n_lanes)
                add_row(bins + places[i][j + 3], &addend, form, n_lanes)
                j += 4
            while j < width:
                add_row(bins + places[i][j], &addend, form, n_lanes)
                j += 1
        done += n


cdef vectorised fill_any(
    lane_t* bins, const Tile* tile, const Frame* frame, Segment segment, const Layout* layout
) noexcept nogil:
    if layout.form == COUNTS and layout.n_lanes == 1:
        fill_tile(bins, tile, frame[0], segment, COUNTS, 1)
    elif layout.form == COUNTS:
        fill_tile(bins, tile, frame[0], segment, COUNTS, layout.n_lanes)
    elif layout.form == WEIGHTED_COUNTS:
        fill_tile(bins, tile, frame[0], segment, WEIGHTED_COUNTS, layout.n_lanes)
    elif layout.form == MOMENTS:
        fill_tile(bins, tile, frame[0], segment, MOMENTS, 2)
    elif layout.form == OUTPUT_COUNTS:
        fill_tile(bins, tile, frame[0], segment, OUTPUT_COUNTS, layout.n_lanes)
    elif layout.form == OUTPUT_MOMENTS:
        fill_tile(bins, tile, frame[0], segment, OUTPUT_MOMENTS, layout.n_lanes)
    elif layout.n_lanes == PADDED_LANES:
        fill_tile(bins, tile, frame[0], segment, WEIGHTED_MOMENTS, PADDED_LANES)
    else:
        fill_tile(bins, tile, frame[0], segment, WEIGHTED_MOMENTS, 3)


cdef void fill_tiles(
    lane_t* bins, const Grid* grid, const CodeView* codes, const Layout* layout, const Segment* segments,
    Py_ssize_t n_segments,
) noexcept nogil:
    cdef Tile tile
    cdef const Axis* axis
    cdef Py_ssize_t j, first = 0
    tile.stride = codes.stride
    while first < codes.n_inputs:
        tile.codes = codes_of(codes, first)
        tile.width = min(codes.tile_width, codes.n_inputs - first)
        for j in range(TILE):
            axis = axes_of(grid) + first + min(j, tile.width - 1)
            tile.free_start[j] = axis.first - codes.maps[first + min(j, tile.width - 1)].n_free
            tile.start[j], tile.stop[j] = axis.first - axis.base, axis.first + axis.n_bins
            tile.shift[j] = axis.shift
        for j in range(n_segments):
            fill_any(bins, &tile, &grid.frame, segments[j], layout)
        first += tile.width


cdef bint fill_padded(
    lane_t* bins, const Grid* grid, const CodeView* codes, Layout layout, const Segment* segments, Py_ssize_t n_segments
) noexcept nogil:
    """Where that pays, count in a copy whose bins of three lanes are each one aligned vector. Return whether it did."""
    cdef Py_ssize_t i, lane, n_rows = 0
    for i in range(n_segments):
        n_rows += segments[i].count
    if layout.form != WEIGHTED_MOMENTS or grid.n_bins > min(MOST_PADDED, n_rows * grid.n_axes // ROWS_PER_PADDED):
        return False
    cdef void* memory = calloc(grid.n_bins * PADDED_LANES * sizeof(lane_t) + CACHE_LINE, 1)
    if memory == NULL:
        return False
    cdef lane_t* padded = <lane_t*>next_cache_line(memory)
    layout.n_lanes = PADDED_LANES
    fill_tiles(padded, grid, codes, &layout, segments, n_segments)
    for i in range(grid.n_bins):
        for lane in range(3):
            bins[3 * i + lane] += padded[PADDED_LANES * i + lane]
    free(memory)
    return True


cdef void fill_bins(
    lane_t* bins, const Grid* grid, const CodeView* codes, const Layout* layout, const Segment* segments,
    Py_ssize_t n_segments,
) noexcept nogil:
    """Add rows to bins that are not cumulative yet."""
    if grid.n_axes < codes.n_inputs:
        fill_some_axes(bins, grid, codes, layout, segments, n_segments)
    elif not fill_padded(bins, grid, codes, layout[0], segments, n_segments):
        fill_tiles(bins, grid, codes, layout, segments, n_segments)


cdef vectorised add_or_subtract(lane_t* total, const lane_t* part, Py_ssize_t n, bint subtract) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        total[i] += -part[i] if subtract else part[i]


cdef void add_lanes(lane_t* total, const lane_t* part, Py_ssize_t n, bint subtract) noexcept nogil:
    add_or_subtract(total, part, n, subtract)


cdef inline void copy_edges(
    lane_t* out, const lane_t* edges, Py_ssize_t count, Py_ssize_t step, int n_lanes
) noexcept nogil:
    cdef Py_ssize_t i, lane
    for i in range(count):
        for lane in range(n_lanes):
            out[i * n_lanes + lane] = edges[i * step * n_lanes + lane]


cdef void fold(
    Histogram* histogram, Coding coding, const Layout* layout, double n_rows, int min_bins
) noexcept nogil:
    """Drop the empty bins at both ends of each axis, and merge the rest to suit a node of n_rows, in place.

    Edges are cumulative, so merging bins only drops the edges between them. With base 0 and a step of 2:

        old bins     0   3   1   4   2   0
        old edges  0   0   3   4   8  10  10
        new edges  0       3       8      10
    """
    cdef Grid* grid = grid_of(histogram)
    grid.n_bins, grid.n_rows = 0, n_rows
    cdef MostBins most = most_bins(coding, layout, grid, min_bins)
    cdef lane_t* edges = <lane_t*>histogram.edges.data
    cdef lane_t* old_edges
    cdef lane_t* out
    cdef Py_ssize_t a, j, low, high, n_free, step, n_lanes = layout.n_lanes
    cdef Axis old, new
    for a in range(grid.n_axes):
        old = axes_of(grid)[a]
        j, n_free = old.input, coding.maps[old.input].n_free
        old_edges = edges + old.first * n_lanes
        low, high = 0, old.n_bins
        while high > 1 and nothing_between(old_edges + (high - 1) * n_lanes, old_edges + high * n_lanes, n_lanes):
            high -= 1
        while low < high - 1 and nothing_between(old_edges, old_edges + (low + 1) * n_lanes, n_lanes):
            low += 1
        new = fit_axis(
            j, low_code(&old, low), low_code(&old, high) - 1, old.shift, coding.columns.columns[j].kind == NOMINAL,
            most_for(most, coding.maps + j, n_rows),
        )
        new.first = grid.n_bins + n_free
        out = edges + new.first * n_lanes
        # The edges that end the free bins, then the inner edges, then the last.
        copy_edges(out - (n_free - 1) * n_lanes, old_edges - (n_free - 1) * n_lanes, n_free, 1, n_lanes)
        step = 1 << (new.shift - old.shift)
        low = (new.base + 1) * step - old.base  # the old edge that ends the first new bin
        if step == 1:
            memmove(out + n_lanes, old_edges + low * n_lanes, (new.n_bins - 1) * n_lanes * sizeof(lane_t))
        elif n_lanes == 1:
            copy_edges(out + 1, old_edges + low, new.n_bins - 1, step, 1)
        elif n_lanes == 2:
            copy_edges(out + 2, old_edges + low * 2, new.n_bins - 1, step, 2)
        else:
            copy_edges(out + n_lanes, old_edges + low * n_lanes, new.n_bins - 1, step, n_lanes)
        copy_edges(out + new.n_bins * n_lanes, old_edges + high * n_lanes, 1, 1, n_lanes)
        axes_of(grid)[a] = new
        grid.n_bins = new.first + new.n_bins
    histogram.edges.size = (grid.n_bins + 1) * n_lanes * sizeof(lane_t)
    if histogram.edges.capacity > histogram.edges.size + SPARE:
        shrink(&histogram.edges)
