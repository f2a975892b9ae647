# Training rows, and the integer sums that histograms keep of them.
#
# Integer sums are associative, so threads, shards and subtraction cannot change them. Real weights and targets
# are scaled by a frame to fill 51 and 62 bits, which keeps more precision than adding them up as doubles would.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .impurities cimport Kernel, has_deviance
from .types cimport CACHE_LINE, CLASSES, MEAN, SSE, prefetch

ctypedef uint64_t lane_t  # one 64-bit word of a bin

cdef extern from *:
    """
    #if defined(__GNUC__)
      typedef uint64_t arbor_pair __attribute__((vector_size(16), aligned(8)));
      typedef uint64_t arbor_quad __attribute__((vector_size(32), aligned(8)));
      #define arbor_add_pair(lanes, first, second) (*(arbor_pair*) (lanes) += (arbor_pair) {first, second})
      #define arbor_add_padded(lanes, a, b, c) (*(arbor_quad*) (lanes) += (arbor_quad) {a, b, c, 0})
    #else
      #define arbor_add_pair(lanes, first, second) ((lanes)[0] += (first), (lanes)[1] += (second))
      #define arbor_add_padded(lanes, a, b, c) (arbor_add_pair(lanes, a, b), (lanes)[2] += (c))
    #endif
    """
    void add_pair "arbor_add_pair"(lane_t* lanes, lane_t first, lane_t second) noexcept nogil  # as one vector
    void add_padded "arbor_add_padded"(lane_t* lanes, lane_t a, lane_t b, lane_t c) noexcept nogil  # to 3 of 4 lanes

# The lanes of one bin. "Spread" is the sum of squares, rounded up; only bounds use it.
cdef enum Form:
    COUNTS            # two 32-bit class counts a lane
    WEIGHTED_COUNTS   # rows, then a weight per class
    MOMENTS           # rows and spread, sum
    WEIGHTED_MOMENTS  # rows and spread, sum, weight
    OUTPUT_COUNTS     # rows, a weight per class of every output, weight
    OUTPUT_MOMENTS    # rows and the spread of all outputs, a sum per output, weight

# A summary of several interval outputs begins with one of all together, which has their total SSE and no MEAN. Then
# comes that of each. Several class outputs are summarised as one target that has the classes of all.
cdef enum:
    MOMENTS_WIDTH = SSE + 1

cdef enum:
    UNROLLED = 8         # records that a loop takes in one step
    RECORDS_AHEAD = 256  # between one that is read and one that is prefetched

cdef enum Part:
    WEIGHTED
    SQUARED
    UNWEIGHTED


cdef struct Layout:
    Form form
    int n_classes
    int n_lanes
    int summary_width
    Kernel kernel
    int n_parts  # of a summary, each of the same rows: under their weights, the squares of those, and no weights
    double power  # of a Tweedie kernel
    int n_outputs


# Stored cut short after the last field that its form uses.
cdef struct Record:
    uint32_t row
    uint16_t label
    uint16_t count  # 0 for the lesser fractions of a distributed row, so that each row counts once
    double first    # the weight if there are weights, else the target
    double second   # the target if there are weights, or the bits of a pointer to the row's several outputs


cdef struct Segment:
    char* records
    Py_ssize_t count


# A record with the code of one input, which gives way to its key once that is needed.
cdef struct Item:
    int64_t key
    Record record


# The origin and units in which a histogram's integers count weights and targets.
cdef struct Frame:
    double centre
    double weight_scale
    double value_scale
    double spread_scale
    double mean_weight  # of the rows that the frame was made for
    int n_outputs
    int n_lanes
    # The centres of several interval outputs are the means in this summary, which must outlive the frame.
    const double* summary


# What one row adds to a bin: `head` to the lane of counts, and for a class, which lane is its own.
cdef struct Addend:
    lane_t head
    lane_t value
    lane_t weight
    Py_ssize_t lane
    # Several outputs add to too many lanes to list, so those are worked out from these two.
    const Record* record
    const Frame* frame


cdef inline bint has_weights(Form form) noexcept nogil:
    return form != COUNTS and form != MOMENTS


cdef inline bint has_classes(Form form) noexcept nogil:
    return form == COUNTS or form == WEIGHTED_COUNTS or form == OUTPUT_COUNTS


cdef inline bint has_outputs(Form form) noexcept nogil:
    return form == OUTPUT_COUNTS or form == OUTPUT_MOMENTS


cdef inline Layout make_layout(int n_classes, bint weighted, Kernel kernel) noexcept nogil:
    if n_classes == 0:
        return Layout(
            WEIGHTED_MOMENTS if weighted else MOMENTS, 0, 2 + weighted, 4 + has_deviance(kernel), kernel, 1, 0, 1
        )
    if weighted:
        return Layout(WEIGHTED_COUNTS, n_classes, 1 + n_classes, CLASSES + n_classes, kernel, 1, 0, 1)
    return Layout(COUNTS, n_classes, (n_classes + 1) // 2, CLASSES + n_classes, kernel, 1, 0, 1)


cdef inline Layout with_outputs(Layout layout, int n_outputs) noexcept nogil:
    """`layout` has weights, and the classes of all outputs."""
    if n_outputs == 1:
        return layout
    layout.n_outputs, layout.n_lanes = n_outputs, 2 + (layout.n_classes or n_outputs)
    layout.form = OUTPUT_COUNTS if layout.n_classes else OUTPUT_MOMENTS
    if layout.form == OUTPUT_MOMENTS:
        layout.summary_width = start_of_output(n_outputs)
    return layout


cdef inline int start_of_output(int output) noexcept nogil:
    """Where in a summary that of one interval output begins."""
    return (1 + output) * MOMENTS_WIDTH


cdef inline Layout with_parts(Layout layout, int n_parts) noexcept nogil:
    layout.n_parts, layout.summary_width = n_parts, n_parts * layout.summary_width
    return layout


cdef inline int plain_width(const Layout* layout) noexcept nogil:
    """That of one part of a summary."""
    return layout.summary_width // layout.n_parts


cdef inline int start_of(Part part, const Layout* layout) noexcept nogil:
    """Where a part begins. If it is not kept, a row of weight w is w cases of weight 1, and all parts are the same."""
    return part * plain_width(layout) if part < layout.n_parts else 0


cdef inline Py_ssize_t record_size(Form form) noexcept nogil:
    return 8 if form == COUNTS else 16 if form == MOMENTS or form == WEIGHTED_COUNTS else 24


cdef inline Record* record_at(const char* records, Py_ssize_t i, Form form) noexcept nogil:
    return <Record*>(records + i * record_size(form))


cdef inline Record record_by_words(const char* records, Py_ssize_t i, Form form) noexcept nogil:
    """A copy of a record. Compilers make vector code of loads that all have one type."""
    cdef const uint64_t* words = <const uint64_t*>records + i * (record_size(form) // 8)
    cdef uint64_t head = words[0], first = 0, second = 0
    cdef Record record = Record(<uint32_t>head, <uint16_t>(head >> 32), head >> 48, 0, 0)  # little-endian
    if record_size(form) > 8:
        first = words[1]
    if record_size(form) > 16:
        second = words[2]
    memcpy(&record.first, &first, 8)
    memcpy(&record.second, &second, 8)
    return record


cdef inline void prefetch_records(const char* records, Py_ssize_t size) noexcept nogil:
    """For one step of an unrolled loop. The processor's own prefetching stops at the end of each page."""
    cdef Py_ssize_t line
    for line in range(UNROLLED * size // CACHE_LINE):
        prefetch(records + RECORDS_AHEAD * size + line * CACHE_LINE)


cdef inline double weight_of(const Record* record, Form form) noexcept nogil:
    return record.first if has_weights(form) else 1.0


cdef inline double target_of(const Record* record, Form form) noexcept nogil:
    return record.second if has_weights(form) else record.first


cdef inline void set_outputs(Record* record, const void* outputs) noexcept nogil:
    """`outputs` are doubles, or int32 classes that are numbered on from one output to the next."""
    memcpy(&record.second, &outputs, sizeof(outputs))


cdef inline const void* outputs_of(const Record* record) noexcept nogil:
    cdef const void* outputs
    memcpy(&outputs, &record.second, sizeof(outputs))
    return outputs


cdef inline double output_of(const Record* record, Form form, int output) noexcept nogil:
    return (<const double*>outputs_of(record))[output] if form == OUTPUT_MOMENTS else target_of(record, form)


cdef inline double residual_of(const Record* record, const Frame* frame, int output) noexcept nogil:
    return output_of(record, OUTPUT_MOMENTS, output) - frame.summary[start_of_output(output) + MEAN]


cdef inline int64_t round_up(double value) noexcept nogil:
    cdef int64_t whole = <int64_t>value
    # The ceiling, but at least 1, so that no row's weight is lost.
    return whole + ((whole < value) | (whole == 0))


cdef inline Addend addend_of(const Record* record, const Frame* frame, Form form) noexcept nogil:
    cdef Addend addend = Addend(record.count, 0, 0, 0, record, frame)
    cdef double residual, moment, squares = 0
    cdef int output
    if form == COUNTS:
        # Class k counts in half k % 2 of lane k // 2: a row of class 3 adds 2**32 to lane 1.
        addend.head = <lane_t>1 << (32 * (record.label & 1))
        addend.lane = record.label >> 1
    if has_weights(form):
        addend.weight = round_up(record.first * frame.weight_scale)
        addend.lane = 1 + record.label
    if form == OUTPUT_MOMENTS:
        for output in range(frame.n_outputs):
            residual = residual_of(record, frame, output)
            squares += record.first * frame.weight_scale * residual * residual
        addend.head |= <lane_t>(<int64_t>(squares * frame.spread_scale) + 1) << 32
    elif not has_classes(form):
        residual = target_of(record, form) - frame.centre
        moment = record.first * frame.weight_scale * residual if has_weights(form) else residual
        addend.value = <int64_t>(moment * frame.value_scale)
        # Rows count in the low half, and the spread in the high half.
        addend.head |= <lane_t>(<int64_t>(moment * residual * frame.spread_scale) + 1) << 32
    return addend


cdef inline void add_outputs(
    lane_t* bins, const uint32_t* places, Py_ssize_t n_places, const Addend* addend, Form form
) noexcept nogil:
    """Add a row with several outputs to the bins that begin at some lanes."""
    cdef const Frame* frame = addend.frame
    cdef double weight = addend.record.first * frame.weight_scale
    cdef lane_t value = addend.weight, head = addend.head
    cdef Py_ssize_t j, lane = frame.n_lanes - 1
    cdef int output
    for j in range(n_places):
        bins[places[j]] += head
        bins[places[j] + lane] += value
    for output in range(frame.n_outputs):
        if form == OUTPUT_COUNTS:
            lane = 1 + (<const int32_t*>outputs_of(addend.record))[output]
        else:
            lane = 1 + output
            value = <int64_t>(weight * residual_of(addend.record, frame, output) * frame.value_scale)
        for j in range(n_places):
            bins[places[j] + lane] += value


cdef inline void add_to_bin(lane_t* lanes, const Addend* addend, Form form) noexcept nogil:
    cdef uint32_t place = 0
    if form == COUNTS:
        lanes[addend.lane] += addend.head
    elif form == WEIGHTED_COUNTS:
        lanes[0] += addend.head
        lanes[addend.lane] += addend.weight
    elif has_outputs(form):
        add_outputs(lanes, &place, 1, addend, form)
    else:
        add_pair(lanes, addend.head, addend.value)
        if form == WEIGHTED_MOMENTS:
            lanes[2] += addend.weight


# Histograms are cumulative: the rows between two edges are the difference of their lanes.

cdef inline lane_t class_between(const lane_t* start, const lane_t* stop, int k, Form form) noexcept nogil:
    if form == COUNTS:
        # Half k % 2 of lane k // 2, as in addend_of.
        return <uint32_t>((stop[k >> 1] - start[k >> 1]) >> (32 * (k & 1)))
    return stop[1 + k] - start[1 + k]


cdef inline Py_ssize_t rows_between(const lane_t* start, const lane_t* stop, const Layout* layout) noexcept nogil:
    cdef lane_t packed = stop[0] - start[0]
    cdef int lane
    if layout.form != COUNTS:
        return <uint32_t>packed
    for lane in range(1, layout.n_lanes):
        packed += stop[lane] - start[lane]
    # The even classes have added up in the low half, and the odd ones in the high half.
    return <uint32_t>packed + (packed >> 32)


cdef inline bint nothing_between(const lane_t* start, const lane_t* stop, int n_lanes) noexcept nogil:
    cdef int lane
    for lane in range(n_lanes):
        if start[lane] != stop[lane]:
            return False
    return True


cdef inline void accumulate_few(lane_t* lanes, Py_ssize_t n_bins, int n_lanes) noexcept nogil:
    cdef lane_t sums[3]  # in registers, when n_lanes is a constant
    cdef Py_ssize_t i, lane
    for lane in range(n_lanes):
        sums[lane] = lanes[lane]
    for i in range(1, n_bins + 1):
        for lane in range(n_lanes):
            sums[lane] += lanes[i * n_lanes + lane]
            lanes[i * n_lanes + lane] = sums[lane]


cdef inline void accumulate(lane_t* lanes, Py_ssize_t n_bins, int n_lanes) noexcept nogil:
    """Turn n_bins bins, which follow one bin of starting values, into the n_bins + 1 edges around them."""
    cdef Py_ssize_t i
    if n_lanes == 1:
        accumulate_few(lanes, n_bins, 1)
    elif n_lanes == 2:
        accumulate_few(lanes, n_bins, 2)
    elif n_lanes == 3:
        accumulate_few(lanes, n_bins, 3)
    else:
        for i in range(n_bins * n_lanes):
            lanes[i + n_lanes] += lanes[i]
