"""The only way that growth reaches rows: requests whose replies merge, across threads or across shards."""

cimport cython
from libc.math cimport ceil
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from ..core.impurities cimport AGREEMENT
from ..core.memory cimport allocate, allocate_zeros, append, extend, release
from ..core.records cimport (
    COUNTS, WEIGHTED_MOMENTS, Frame, Record, accumulate, has_classes, has_outputs, has_weights, make_layout, record_at,
    record_size, set_outputs,
)
from ..core.summary cimport merge_summaries, summarise
from ..core.types cimport CACHE_LINE, MAX_BRANCHES, ROWS, prefetch, vectorised
from .code_map cimport code_t
from .coding cimport CACHED_BYTES, count_tiles, next_cache_line
from .gather cimport Gathering, gather, gather_sparse
from .histogram cimport add_lanes, fill_bins, fold, frame_for, grid_of, plan_grid, release_histogram
from .partition cimport Routing, Sampling, partition, relabel, rules_of, sample
from .sparse cimport fill_sparse_bins, plan_sparse_grid

import numpy as np

# Segments depend on the rows alone, and summaries are merged in their order, so threads never change a sum.
cdef enum:
    FEW_ROWS = 16  # picking out one row in this many costs about as much as reading them all
    MAX_SEGMENTS = 64
    SEGMENT_ROWS = 16384   # or fewer in a wide table, down to a quarter
    SEGMENT_CELLS = 1 << 20
    SHARED_CELLS = 100000  # less work than this is not worth waking threads for
    AHEAD = 128            # rows between one that is prefetched and one that is copied


cdef inline Layout layout_of_children(const Request* request) noexcept nogil:
    if request.operation != RELABEL:
        return request.layout
    return make_layout(
        rules_of(<const Routing*>request.payload).n_branches, has_weights(request.layout.form), AGREEMENT
    )


cdef class Store:
    cdef int ask(
        self, const Request* request, Rows* rows, Rows* children, Buffer* reply, Scratch scratch
    ) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int discard(self, Rows* rows) except -1 nogil:
        free_rows(rows)
        return 0

    cdef int close(self, Rows* rows) except -1 nogil:
        """These rows will not be searched or split."""
        return self.discard(rows)

    cdef void mark_leaf(self, const Rows* rows, int position) noexcept nogil:
        """These rows, if they are still held, end in the node at this position of the finished tree."""

    cdef int pack(self, Rows* rows, Form form, Buffer* memory) except -1 nogil:
        """Copy the rows' codes to `memory` if that speeds up their subtree, which must end before it is reused."""
        return 0

    cdef int plan(
        self, Histogram* histogram, const Grid* outer, const Rows* rows, const Layout* layout, const double* summary,
        const uint8_t* inputs, int min_bins, Scratch scratch,
    ) except -1 nogil:
        """As plan_grid, for some rows. A sparse table gets axes for the inputs that they list instead."""
        return plan_grid(histogram, outer, self.coding, layout, summary, inputs, min_bins)

    cdef int narrow(
        self, Histogram* histogram, Rows* rows, const Layout* layout, double n_rows, int min_bins, Scratch scratch
    ) except -1 nogil:
        """Cut down a filled histogram that was planned for many more rows than these. It keeps its frame."""
        fold(histogram, self.coding, layout, n_rows, min_bins)
        return 0

    cdef int fill(self, Histogram* histogram, Rows* rows, Layout layout, Scratch scratch) except -1 nogil:
        """Give a histogram the edges of its grid."""
        cdef Request request = Request(FILL, layout, 0, histogram.grid.data, histogram.grid.size)
        self.ask(&request, rows, NULL, &histogram.edges, scratch)
        accumulate(<lane_t*>histogram.edges.data, grid_of(histogram).n_bins, layout.n_lanes)
        return 0

    cdef int derive(
        self, const Request* request, Rows* rows, Rows* children, double* summaries, Scratch scratch
    ) except -1 nogil:
        """Make new rows, and a summary of each set of them."""
        cdef Layout layout = layout_of_children(request)
        cdef Py_ssize_t i, width = layout.summary_width
        cdef Buffer reply = Buffer(NULL, 0, 0)
        try:
            self.ask(request, rows, children, &reply, scratch)
            memset(summaries, 0, request.n_children * width * sizeof(double))
            for i in range(<Py_ssize_t>(reply.size // (width * sizeof(double)))):
                # The reply has every child's summary for one segment, then for the next.
                merge_summaries(summaries + i % request.n_children * width, <double*>reply.data + i * width, &layout)
        finally:
            release(&reply)
        return 0


cdef void unpack_rows(Rows* rows, Form form) noexcept nogil:
    cdef Py_ssize_t s, i
    cdef Record* record
    if rows.packed == NULL:
        return
    for s in range(rows.n_segments):
        for i in range(rows.segments[s].count):
            record = record_at(rows.segments[s].records, i, form)
            record.row = rows.packed.table_rows[record.row]
    rows.packed = NULL


cdef inline void copy_rows(
    code_t* out, const code_t* codes, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, last = max(stride - 8, 0)
    cdef int piece
    for i in range(n):
        prefetch(codes + rows[min(i + AHEAD, n - 1)] * stride)
        prefetch(codes + rows[min(i + AHEAD, n - 1)] * stride + stride - 1)
        # Four pieces of 8 codes, since a fixed size needs no call. In a row of 20 they start at 0, 8, 12 and 12.
        # In a row of 4 they run into the next row, before that is written.
        for piece in range(4):
            memcpy(out + i * stride + min(8 * piece, last), codes + rows[i] * stride + min(8 * piece, last), 16)


cdef vectorised write_summary(double* summary, Segment segment, const Layout* layout) noexcept nogil:
    summarise(summary, segment, layout)


cdef int join_segments(Rows* rows, Py_ssize_t count, Py_ssize_t size) except -1 nogil:
    cdef Segment whole = joined(allocate(count * size), rows, size)
    cdef Py_ssize_t i
    for i in range(rows.n_segments):
        free(rows.segments[i].records)
    rows.segments[0], rows.n_segments = whole, 1
    return 0


@cython.final
cdef class LocalStore(Store):
    """The training rows of a coded table in this process.

    `target` (int32 classes or float64 values) and `weights` have one value per row of the table. `rows` lists those
    to train on, and if `aligned`, the target and the weights have a value for each of those instead. `first_row` is
    where the table starts if it is a shard of a longer one.

    Several outputs are the columns of `target`, and their classes are numbered on from one to the next.
    """

    cdef const int32_t[::1] labels
    cdef const double[::1] values
    cdef const double[::1] weights
    cdef const int64_t[::1] chosen
    cdef Py_ssize_t n_chosen
    cdef bint aligned
    cdef int32_t[::1] leaves
    cdef Form form  # of the records that were loaded
    cdef bint rows_ascend  # known only of a sparse table
    cdef int64_t first_row
    cdef int n_classes
    cdef int n_outputs
    cdef int n_threads
    cdef double open_rows
    cdef object pool

    def __cinit__(
        self, Codes codes not None, target, int n_classes, weights=None, rows=None, int64_t first_row=0,
        bint aligned=False,
    ):
        self.aligned, self.leaves = aligned and rows is not None, None
        cdef Py_ssize_t n_rows = codes.columns.n_rows, n_values = len(rows) if self.aligned else n_rows
        if len(target) != n_values or (weights is not None and len(weights) != n_values):
            raise ValueError(f"the target and the weights need one value for each of the {n_values} rows")
        if rows is not None and len(rows) and not 0 <= rows.min() <= rows.max() < n_rows:
            raise ValueError(f"rows must lie in 0 .. {n_rows - 1}")
        is_few = rows is not None and FEW_ROWS * len(rows) < n_values
        if n_classes and (target[rows] if is_few else target).view(np.uint32).max(initial=0) >= n_classes:
            raise ValueError(f"classes must lie in 0 .. {n_classes - 1}")
        self.codes, self.coding, self.first_row, self.n_classes = codes, codes.coding, first_row, n_classes
        self.n_outputs = target.shape[1] if target.ndim > 1 else 1
        target = target.reshape(-1)
        self.labels = target if n_classes else None
        self.values = None if n_classes else target
        self.weights, self.chosen = weights, rows
        self.n_chosen = n_rows if rows is None else len(rows)
        self.rows_ascend = codes.columns.is_sparse and (rows is None or bool((rows[1:] >= rows[:len(rows) - 1]).all()))

    def share_among(self, workers, double open_rows=0):
        """Share large requests among these workers' threads from now on, or with None, stop doing so.

        While leaves with `open_rows` in all are worked on at once, each gets its share of the threads.
        """
        self.pool, self.open_rows = workers, open_rows
        self.n_threads = 1 if workers is None else workers.n_threads

    def note_leaves(self, int32_t[::1] leaves not None):
        """Hold on to the rows of leaves, so that flattening the tree writes each one's position to `leaves`."""
        if leaves.shape[0] != self.codes.columns.n_rows:
            raise ValueError(f"leaves needs a place for each of the {self.codes.columns.n_rows} rows")
        self.leaves = leaves

    cdef int close(self, Rows* rows) except -1 nogil:
        if self.leaves is None:
            return self.discard(rows)
        unpack_rows(rows, self.form)
        return 0

    cdef void mark_leaf(self, const Rows* rows, int position) noexcept nogil:
        cdef Py_ssize_t s, i, size = record_size(self.form)
        if self.leaves is None:
            return
        for s in range(rows.n_segments):
            for i in range(rows.segments[s].count):
                self.leaves[(<Record*>(rows.segments[s].records + i * size)).row] = position

    cdef int pack(self, Rows* rows, Form form, Buffer* memory) except -1 nogil:
        cdef const CodeView* table = &self.codes.view
        cdef Py_ssize_t s, i, done = 0, n = count_rows(rows), n_tiles = count_tiles(table)
        cdef Py_ssize_t row_size = n_tiles * table.stride * sizeof(code_t)
        cdef Record* record
        if table.sparse != NULL:
            return 0
        if n_tiles > 2 or not n * row_size <= CACHED_BYTES < table.n_rows * row_size or 12 * n > table.n_rows:
            return 0
        memory.size = 0
        cdef size_t size = sizeof(CodeView) + n * (sizeof(uint32_t) + row_size) + CACHE_LINE
        cdef CodeView* view = <CodeView*>extend(memory, size)
        cdef uint32_t* table_rows = <uint32_t*>(view + 1)
        view[0] = table[0]
        view.n_rows, view.by_column, view.table_rows = n, NULL, table_rows
        view.by_row = next_cache_line(table_rows + n)
        for s in range(rows.n_segments):
            for i in range(rows.segments[s].count):
                record = record_at(rows.segments[s].records, i, form)
                table_rows[done], record.row = record.row, done
                done += 1
        for i in range(n_tiles):
            copy_rows(
                view.by_row + i * n * view.stride, table.by_row + i * table.n_rows * view.stride, view.stride,
                table_rows, n,
            )
        rows.packed = view
        return 0

    cdef int plan(
        self, Histogram* histogram, const Grid* outer, const Rows* rows, const Layout* layout, const double* summary,
        const uint8_t* inputs, int min_bins, Scratch scratch,
    ) except -1 nogil:
        if self.codes.view.sparse == NULL:
            return Store.plan(self, histogram, outer, rows, layout, summary, inputs, min_bins, scratch)
        return plan_sparse_grid(
            histogram, frame_for(layout, summary), summary[ROWS], &self.codes.view, layout, rows.segments,
            rows.n_segments, scratch,
        )

    cdef int narrow(
        self, Histogram* histogram, Rows* rows, const Layout* layout, double n_rows, int min_bins, Scratch scratch
    ) except -1 nogil:
        if self.codes.view.sparse == NULL:
            return Store.narrow(self, histogram, rows, layout, n_rows, min_bins, scratch)
        cdef Frame frame = grid_of(histogram).frame
        release_histogram(histogram)
        plan_sparse_grid(histogram, frame, n_rows, &self.codes.view, layout, rows.segments, rows.n_segments, scratch)
        return self.fill(histogram, rows, layout[0], scratch)

    cdef inline Py_ssize_t segment_rows(self) noexcept nogil:
        return max(min(SEGMENT_CELLS // self.coding.n_inputs, SEGMENT_ROWS), SEGMENT_ROWS // 4)

    cdef inline Py_ssize_t n_root_segments(self) noexcept nogil:
        return max(1, min(self.n_chosen // self.segment_rows(), MAX_SEGMENTS))

    cdef inline Py_ssize_t load_records(
        self, char* records, Py_ssize_t start, Py_ssize_t stop, Form form
    ) noexcept nogil:
        cdef const int64_t* chosen = NULL
        cdef const double* weights = NULL
        cdef const int32_t* labels = &self.labels[0] if has_classes(form) else NULL
        cdef const double* values = NULL if has_classes(form) else &self.values[0]
        cdef Py_ssize_t i, row, place, count = 0
        cdef bint aligned = self.aligned
        cdef Record* record
        if self.chosen is not None:
            chosen = &self.chosen[0]
        if self.weights is not None:
            weights = &self.weights[0]
        for i in range(start, stop):
            row = i if chosen == NULL else chosen[i]
            record, place = record_at(records, count, form), i if aligned else row
            record.row, record.count = row, 1
            record.label = labels[place] if has_classes(form) and not has_outputs(form) else 0
            if has_outputs(form) and has_classes(form):
                set_outputs(record, labels + place * self.n_outputs)
            elif has_outputs(form):
                set_outputs(record, values + place * self.n_outputs)
            elif not has_classes(form):
                record.first = record.second = values[place]
            if has_weights(form):
                record.first = 1 if weights == NULL else weights[place]
            # The next record overwrites one without weight.
            count += not has_weights(form) or record.first > 0
        return count

    cdef int load(self, Segment* segment, Py_ssize_t index, const Layout* layout) except -1 nogil:
        cdef Py_ssize_t start = index * self.n_chosen // self.n_root_segments()
        cdef Py_ssize_t stop = (index + 1) * self.n_chosen // self.n_root_segments()
        cdef bint suits = layout.n_classes == self.n_classes and layout.n_outputs == self.n_outputs
        if not suits or (self.weights is not None and not has_weights(layout.form)):
            with gil:
                raise ValueError("the settings do not suit this store's target and weights")
        segment.records = <char*>allocate((stop - start) * record_size(layout.form))
        if start == stop:
            return 0
        if layout.form == COUNTS:  # a constant form makes a loop without conditions
            segment.count = self.load_records(segment.records, start, stop, COUNTS)
        elif layout.form == WEIGHTED_MOMENTS:
            segment.count = self.load_records(segment.records, start, stop, WEIGHTED_MOMENTS)
        else:
            segment.count = self.load_records(segment.records, start, stop, layout.form)
        return 0

    cdef int serve(
        self, const Request* request, const Rows* rows, Py_ssize_t start, Py_ssize_t stop, Rows* children,
        Buffer* reply, Scratch scratch,
    ) except -1 nogil:
        """Answer for a range of segments."""
        cdef const Layout* layout = &request.layout
        cdef Layout new_layout = layout_of_children(request)
        cdef const CodeView* codes = &self.codes.view
        cdef Segment made[MAX_BRANCHES]
        cdef Py_ssize_t i, b
        if request.operation != LOAD and rows.packed != NULL:
            codes = rows.packed
        if request.operation == FILL:
            memset(extend(reply, size_of_bins(request)), 0, size_of_bins(request))
            if codes.sparse != NULL:
                return fill_sparse_bins(
                    <lane_t*>reply.data + layout.n_lanes, <const Grid*>request.payload, codes, layout,
                    rows.segments + start, stop - start, scratch,
                )
            fill_bins(
                <lane_t*>reply.data + layout.n_lanes, <const Grid*>request.payload, codes, layout,
                rows.segments + start, stop - start,
            )
            return 0
        if request.operation == GATHER and codes.sparse != NULL:
            return gather_sparse(
                reply, rows.segments + start, stop - start, <const Gathering*>request.payload, codes, layout.form,
                self.rows_ascend,
            )
        if request.operation == GATHER:
            return gather(
                reply, rows.segments + start, stop - start, <const Gathering*>request.payload, codes, layout.form,
                self.gives_keys,
            )
        for i in range(start, stop):
            memset(made, 0, request.n_children * sizeof(Segment))
            try:
                if request.operation == LOAD:
                    self.load(made, i, layout)
                elif request.operation == PARTITION or request.operation == TRIAL:
                    partition(
                        made, rows.segments + i, request.operation == PARTITION, <const Routing*>request.payload,
                        codes, layout, scratch,
                    )
                elif request.operation == RELABEL:
                    relabel(made, rows.segments[i], <const Routing*>request.payload, codes, layout, scratch)
                else:
                    sample(made, rows.segments[i], <const Sampling*>request.payload, codes, layout, self.first_row)
            finally:
                for b in range(request.n_children):
                    children[b].segments[i] = made[b]
            for b in range(request.n_children):
                write_summary(<double*>extend(reply, new_layout.summary_width * sizeof(double)), made[b], &new_layout)
        return 0

    cdef int ask(
        self, const Request* request, Rows* rows, Rows* children, Buffer* reply, Scratch scratch
    ) except -1 nogil:
        cdef Py_ssize_t b, count = self.n_chosen if request.operation == LOAD else count_rows(rows)
        if request.operation == LOAD:
            self.form = request.layout.form
        elif rows.n_segments > 1 and count <= self.segment_rows():
            join_segments(rows, count, record_size(request.layout.form))
        cdef Py_ssize_t n_segments = self.n_root_segments() if request.operation == LOAD else rows.n_segments
        for b in range(request.n_children):
            children[b].segments = <Segment*>allocate_zeros(n_segments * sizeof(Segment))
            children[b].n_segments = n_segments
            if request.operation != LOAD:
                children[b].packed = rows.packed
        reply.size = 0
        cdef int n_threads = <int>ceil(self.n_threads * count / max(self.open_rows, <double>count, 1.0))
        if n_threads > 1 and n_segments > 1 and count * self.coding.n_inputs >= SHARED_CELLS:
            with gil:
                return SharedRequest(self).run(request, rows, n_segments, count, n_threads, children, reply)
        return self.serve(request, rows, 0, n_segments, children, reply, scratch)


@cython.final
cdef class SharedRequest:
    """One request, served by several threads on ranges of segments with about equally many rows."""

    cdef LocalStore store
    cdef const Request* request
    cdef const Rows* rows
    cdef Rows* children
    cdef Py_ssize_t starts[MAX_SEGMENTS + 1]
    cdef Buffer replies[MAX_SEGMENTS]
    cdef Buffer* waiting  # bins for the next thread that finishes to add to its own

    def __cinit__(self, LocalStore store not None):
        self.store = store

    def __dealloc__(self):
        for part in range(MAX_SEGMENTS):
            release(&self.replies[part])

    def serve(self, Py_ssize_t part):
        cdef Scratch scratch = Scratch()
        with nogil:
            self.store.serve(
                self.request, self.rows, self.starts[part], self.starts[part + 1], self.children, &self.replies[part],
                scratch,
            )
        if self.request.operation == FILL:
            self.merge_bins(&self.replies[part])

    cdef void merge_bins(self, Buffer* own) noexcept:
        cdef Buffer* other
        while self.waiting != NULL:  # the GIL guards it
            other, self.waiting = self.waiting, NULL
            with nogil:
                add_lanes(<lane_t*>own.data, <lane_t*>other.data, own.size // sizeof(lane_t), False)
                release(other)
        self.waiting = own

    cdef int run(
        self, const Request* request, const Rows* rows, Py_ssize_t n_segments, Py_ssize_t count, int n_threads,
        Rows* children, Buffer* reply,
    ) except -1:
        cdef Py_ssize_t i, size, done = 0, n_parts = 1
        self.request, self.rows, self.children = request, rows, children
        for i in range(n_segments):
            size = count // n_segments if request.operation == LOAD else rows.segments[i].count
            if i and (done + size // 2) * n_threads > n_parts * count:
                self.starts[n_parts] = i
                n_parts += 1
            done += size
        self.starts[n_parts] = n_segments
        self.store.pool.map(self.serve, range(n_parts), borrows=True)
        cdef Buffer* first = self.waiting if request.operation == FILL else &self.replies[0]
        reply[0], first[0] = first[0], reply[0]
        if request.operation != FILL:
            for i in range(1, n_parts):
                append(reply, self.replies[i].data, self.replies[i].size)
        return 0
