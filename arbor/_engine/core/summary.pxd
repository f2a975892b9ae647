# What the rows of a node show: their number, weight, and class weights or mean and sum of squares.

from libc.stdint cimport UINT8_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from .impurities cimport SQUARED_ERROR, Kernel, deviance_unit, half_deviance, half_deviance_of_mean, has_deviance
from .records cimport (
    COUNTS, MOMENTS, OUTPUT_COUNTS, OUTPUT_MOMENTS, SQUARED, UNWEIGHTED, WEIGHTED, WEIGHTED_COUNTS, WEIGHTED_MOMENTS,
    Form, Layout, Part, Record, Segment, has_classes, has_outputs, output_of, outputs_of, plain_width, record_at,
    record_by_words, start_of_output, target_of, weight_of,
)
from .types cimport CLASSES, CUBES, DEVIANCE, FOURTHS, MEAN, ROWS, SSE, WEIGHT

cdef enum:
    PACKED_CLASSES = 8
    N_SUMS = 32


cdef struct Moments:
    int64_t count
    double weight
    double first
    double second


cdef inline double weight_in_part(const Record* record, Form form, Part part) noexcept nogil:
    if part == UNWEIGHTED:
        return record.count
    return weight_of(record, form) * weight_of(record, form) if part == SQUARED else weight_of(record, form)


cdef inline void count_packed(double* counts, Segment segment, int n_classes) noexcept nogil:
    """Count each class in a byte of one word, which is emptied before a byte can overflow."""
    cdef Py_ssize_t i, k, start, stop = 0
    cdef uint64_t packed, one = 1
    while stop < segment.count:
        start, stop, packed = stop, min(stop + UINT8_MAX, segment.count), 0
        for i in range(start, stop):
            packed += one << 8 * <uint64_t>record_by_words(segment.records, i, COUNTS).label
        for k in range(n_classes):
            counts[k] += <uint8_t>(packed >> 8 * k)


cdef inline void summarise_classes(
    double* summary, Segment segment, int n_classes, Form form, Part part
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t count = 0
    cdef const Record* record
    cdef double first = 0, second = 0, weight, own
    if form == COUNTS and n_classes == 2:
        for i in range(segment.count):
            count += record_by_words(segment.records, i, form).label
        summary[CLASSES], summary[CLASSES + 1] = segment.count - count, count
        count = segment.count
    elif form == COUNTS and n_classes <= PACKED_CLASSES:
        count_packed(summary + CLASSES, segment, n_classes)
        count = segment.count
    elif n_classes == 2:  # sums in registers are much faster than sums in memory
        for i in range(segment.count):
            record = record_at(segment.records, i, form)
            weight = weight_in_part(record, form, part)
            own = weight * record.label
            count, first, second = count + record.count, first + (weight - own), second + own
        summary[CLASSES], summary[CLASSES + 1] = first, second
    else:
        for i in range(segment.count):
            record = record_at(segment.records, i, form)
            count += record.count
            summary[CLASSES + record.label] += weight_in_part(record, form, part)
    summary[ROWS] = count
    for i in range(n_classes):
        summary[WEIGHT] += summary[CLASSES + i]


cdef inline Moments moments_of(
    Segment segment, Py_ssize_t i, double centre, Form form, Part part, int output
) noexcept nogil:
    cdef Record record = record_by_words(segment.records, i, form)
    cdef double residual = output_of(&record, form, output) - centre, own = weight_in_part(&record, form, part)
    return Moments(record.count, own, own * residual, own * residual * residual)


cdef inline Moments plus(Moments a, Moments b) noexcept nogil:
    return Moments(a.count + b.count, a.weight + b.weight, a.first + b.first, a.second + b.second)


cdef inline Moments sum_moments(Segment segment, double centre, Form form, Part part, int output) noexcept nogil:
    """Rows take turns at many running sums, which makes vector code that rounds alike on every platform."""
    cdef double weights[N_SUMS]
    cdef double firsts[N_SUMS]
    cdef double seconds[N_SUMS]
    cdef Moments own, total = Moments(0, 0, 0, 0)
    cdef Py_ssize_t i, turn, n_turns = segment.count // N_SUMS
    for i in range(N_SUMS if n_turns else 0):
        weights[i] = firsts[i] = seconds[i] = 0
    for turn in range(n_turns):
        for i in range(N_SUMS):
            own = moments_of(segment, turn * N_SUMS + i, centre, form, part, output)
            total.count += own.count
            weights[i], firsts[i], seconds[i] = weights[i] + own.weight, firsts[i] + own.first, seconds[i] + own.second
    for i in range(N_SUMS if n_turns else 0):
        total = plus(total, Moments(0, weights[i], firsts[i], seconds[i]))
    for i in range(n_turns * N_SUMS, segment.count):
        total = plus(total, moments_of(segment, i, centre, form, part, output))
    return total


cdef inline void summarise_moments(
    double* summary, Segment segment, Kernel kernel, double power, Form form, Part part, int output
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t count
    cdef double weight, first, second, own
    cdef double centre = output_of(record_at(segment.records, 0, form), form, output)
    cdef const Record* record
    cdef Moments sums
    # Sums about the first value are exact for a constant target. If they cancel, they are taken again about the mean.
    for _ in range(3):
        sums = sum_moments(segment, centre, form, part, output)
        count, weight, first, second = sums.count, sums.weight, sums.first, sums.second
        if part == SQUARED and weight == 0:  # the squares have underflowed
            return
        centre += first / weight
        summary[SSE] = max(second - first * (first / weight), 0.0)
        # The subtraction has cost at most six bits.
        if second <= 64 * summary[SSE]:
            break
    summary[ROWS], summary[WEIGHT], summary[MEAN] = count, weight, centre
    if has_deviance(kernel):
        for i in range(segment.count):
            record = record_at(segment.records, i, form)
            own = half_deviance(kernel, power, target_of(record, form), centre, 1)
            summary[DEVIANCE] += 2 * weight_of(record, form) * own
        summary[DEVIANCE] *= deviance_unit(kernel, power, centre)


cdef inline void summarise_outputs(double* summary, Segment segment, const Layout* layout, Part part) noexcept nogil:
    cdef const Record* record
    cdef Py_ssize_t i
    cdef double weight
    cdef int output
    if layout.form == OUTPUT_MOMENTS:
        for output in range(layout.n_outputs):
            summarise_moments(
                summary + start_of_output(output), segment, SQUARED_ERROR, 0, OUTPUT_MOMENTS, part, output
            )
        total_outputs(summary, layout)
        return
    for i in range(segment.count):
        record = record_at(segment.records, i, OUTPUT_COUNTS)
        weight = weight_in_part(record, OUTPUT_COUNTS, part)
        summary[ROWS] += record.count
        summary[WEIGHT] += weight
        for output in range(layout.n_outputs):
            summary[CLASSES + (<const int32_t*>outputs_of(record))[output]] += weight


cdef inline void total_outputs(double* summary, const Layout* layout) noexcept nogil:
    """Fill in the figures of all interval outputs together, from those of each."""
    cdef const double* first = summary + start_of_output(0)
    cdef int output
    summary[ROWS], summary[WEIGHT], summary[SSE] = first[ROWS], first[WEIGHT], 0
    for output in range(layout.n_outputs):
        summary[SSE] += summary[start_of_output(output) + SSE]


cdef inline double squared_distance(const double* summary, const double* other, const Layout* layout) noexcept nogil:
    """Between the means of two summaries."""
    cdef double squares = 0
    cdef int output
    if layout.form != OUTPUT_MOMENTS:
        return (summary[MEAN] - other[MEAN]) ** 2
    for output in range(layout.n_outputs):
        squares += (summary[start_of_output(output) + MEAN] - other[start_of_output(output) + MEAN]) ** 2
    return squares


cdef inline void summarise(double* summary, Segment segment, const Layout* layout) noexcept nogil:
    cdef int part
    memset(summary, 0, layout.summary_width * sizeof(double))
    if segment.count == 0:
        return
    if has_outputs(layout.form):
        for part in range(layout.n_parts):
            summarise_outputs(summary + part * plain_width(layout), segment, layout, <Part>part)
        return
    if layout.form == COUNTS:
        summarise_classes(summary, segment, layout.n_classes, COUNTS, WEIGHTED)
    elif layout.form == WEIGHTED_COUNTS:
        summarise_classes(summary, segment, layout.n_classes, WEIGHTED_COUNTS, WEIGHTED)
    elif layout.form == MOMENTS:
        summarise_moments(summary, segment, layout.kernel, layout.power, MOMENTS, WEIGHTED, 0)
    else:
        summarise_moments(summary, segment, layout.kernel, layout.power, WEIGHTED_MOMENTS, WEIGHTED, 0)
    for part in range(1, layout.n_parts):
        summary += plain_width(layout)
        if layout.n_classes:
            summarise_classes(summary, segment, layout.n_classes, WEIGHTED_COUNTS, <Part>part)
        else:
            summarise_moments(summary, segment, SQUARED_ERROR, 0, WEIGHTED_MOMENTS, <Part>part, 0)


cdef inline void merge_summaries(double* total, const double* other, const Layout* layout) noexcept nogil:
    cdef int part
    for part in range(layout.n_parts):
        merge_plain(total + part * plain_width(layout), other + part * plain_width(layout), layout)


cdef inline void merge_plain(double* total, const double* part, const Layout* layout) noexcept nogil:
    cdef int i
    if has_classes(layout.form) or total[WEIGHT] == 0 or part[WEIGHT] == 0:
        for i in range(plain_width(layout)):
            total[i] += part[i]
    elif layout.form == OUTPUT_MOMENTS:
        for i in range(layout.n_outputs):
            merge_moments(total + start_of_output(i), part + start_of_output(i), layout)
        total_outputs(total, layout)
    else:
        merge_moments(total, part, layout)


cdef inline void merge_moments(double* total, const double* part, const Layout* layout) noexcept nogil:
    cdef double step, mean, weight = total[WEIGHT] + part[WEIGHT]
    step = part[MEAN] - total[MEAN]
    mean = total[MEAN] + step * (part[WEIGHT] / weight)
    total[SSE] += part[SSE] + step * step * total[WEIGHT] * (part[WEIGHT] / weight)
    if has_deviance(layout.kernel):
        total[DEVIANCE] += part[DEVIANCE] + 2 * (
            total[WEIGHT] * half_deviance_of_mean(layout.kernel, layout.power, total[MEAN], mean)
            + part[WEIGHT] * half_deviance_of_mean(layout.kernel, layout.power, part[MEAN], mean)
        )
    total[ROWS] += part[ROWS]
    total[WEIGHT], total[MEAN] = weight, mean


cdef inline void merge_held_out(double* total, const double* part, const Layout* layout) noexcept nogil:
    """merge_plain, with CUBES and FOURTHS by Pébay's update, which stays accurate when the means lie far apart."""
    cdef double a, b, step, between, weight = total[WEIGHT] + part[WEIGHT]
    if not has_classes(layout.form):
        if part[WEIGHT] == 0:
            return
        a, b, step = total[WEIGHT] / weight, part[WEIGHT] / weight, part[MEAN] - total[MEAN]
        between = step * step * total[WEIGHT] * b
        total[FOURTHS] += part[FOURTHS] + step * (
            between * step * (a * a - a * b + b * b) + 6 * step * (a * a * part[SSE] + b * b * total[SSE])
            + 4 * (a * part[CUBES] - b * total[CUBES])
        )
        total[CUBES] += part[CUBES] + step * (between * (a - b) + 3 * (a * part[SSE] - b * total[SSE]))
    merge_plain(total, part, layout)
