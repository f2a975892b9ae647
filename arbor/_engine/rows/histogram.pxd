from libc.stdint cimport int32_t, int64_t, uint8_t

from ..core.memory cimport Buffer, release
from ..core.records cimport Frame, Layout, Segment, lane_t
from .coding cimport CodeView, Coding


# The bins of one input: its free bins, then bin `first + (code >> shift) - base` for an ordinary code.
cdef struct Axis:
    int32_t first
    int32_t n_bins
    int32_t base
    int32_t shift
    int32_t input


# Followed in memory by its axes, in the order of their inputs. An input without one is not searched on bins, or in
# a sparse table is constant in the node. A grid without any has one bin for all the rows.
cdef struct Grid:
    Frame frame
    int64_t n_bins
    double n_rows  # of the node that the number of bins was chosen for
    bint fine      # more bins than the cache favours, for rows with so little signal that few bins can be ruled out
    int64_t n_axes


cdef struct Histogram:
    Buffer grid
    Buffer edges  # cumulative lanes: bin i lies between edges i and i + 1


# The most bins that one input may have.
cdef struct MostBins:
    int ordered
    int nominal


cdef Axis fit_axis(int input, int low, int high, int shift, bint nominal, MostBins most) noexcept nogil
cdef int plan_grid(
    Histogram* histogram, const Grid* outer, Coding coding, const Layout* layout, const double* summary,
    const uint8_t* inputs, int min_bins,
) except -1 nogil
cdef Frame frame_for(const Layout* layout, const double* summary) noexcept nogil
cdef bint frame_serves(const Frame* frame, const Layout* layout, const double* summary) noexcept nogil
cdef void fill_bins(
    lane_t* bins, const Grid* grid, const CodeView* codes, const Layout* layout, const Segment* segments,
    Py_ssize_t n_segments,
) noexcept nogil
cdef void add_lanes(lane_t* total, const lane_t* part, Py_ssize_t n, bint subtract) noexcept nogil
cdef void fold(
    Histogram* histogram, Coding coding, const Layout* layout, double n_rows, int min_bins
) noexcept nogil
cdef bint could_be_finer(const Grid* grid, Coding coding, const Layout* layout, int min_bins) noexcept nogil


cdef inline Grid* grid_of(const Histogram* histogram) noexcept nogil:
    return <Grid*>histogram.grid.data


cdef inline Axis* axes_of(const Grid* grid) noexcept nogil:
    return <Axis*>(grid + 1)


cdef inline const Axis* axis_of(const Grid* grid, int input) noexcept nogil:
    """The axis of an input, or NULL."""
    cdef const Axis* axis = axes_of(grid)
    cdef Py_ssize_t half, remaining = grid.n_axes
    while remaining > 1:
        half = remaining >> 1
        axis += half if axis[half].input <= input else 0
        remaining -= half
    return axis if remaining and axis.input == input else NULL


cdef inline const lane_t* edge_after_all(const Histogram* histogram, Py_ssize_t n_lanes) noexcept nogil:
    """All the rows lie between the first edge and this one, which ends the bins of the first axis."""
    cdef const Grid* grid = grid_of(histogram)
    cdef Py_ssize_t n_bins = axes_of(grid).first + axes_of(grid).n_bins if grid.n_axes else 1
    return <const lane_t*>histogram.edges.data + n_bins * n_lanes


cdef inline int low_code(const Axis* axis, Py_ssize_t bin) noexcept nogil:
    return (axis.base + bin) << axis.shift


cdef inline void release_histogram(Histogram* histogram) noexcept nogil:
    release(&histogram.grid)
    release(&histogram.edges)
