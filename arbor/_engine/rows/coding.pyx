"""A table as codes: a map fitted to a sample of each input, then applied to every row."""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ..core.allowed_cuts cimport is_restricted, searched_key
from ..core.columns cimport ORDINARY, address_of, holds_floats, read_key, read_key_at
from ..core.memory cimport allocate, allocate_zeros
from ..core.random cimport mix
from ..core.types cimport CACHE_LINE, INTERVAL, prefetch, vectorised
from ..core.blocks cimport BLOCK
from .code_map cimport KNOTS, code_block, fit_map, fit_sparse_map, fit_values
from ..core.fingerprint cimport sum_rows

import numpy as np

cdef enum:
    GROUP = 4  # inputs whose codes are written to a row in one store
    MOST_VALUES = 2048   # of a column that gets a code for each,
    ROWS_PER_VALUE = 16  # if it has at least so many rows for each
    N_SLOTS = 4 * MOST_VALUES


cdef inline Py_ssize_t sample_size_for(Py_ssize_t n_rows) noexcept nogil:
    return max(64, min(n_rows // 64, 4096))


cdef inline Py_ssize_t sampled_row(Py_ssize_t i, Py_ssize_t sample_size, Py_ssize_t n_rows) noexcept nogil:
    # A random row from the i-th of sample_size equal runs.
    return i * n_rows // sample_size + mix(i) % (n_rows // sample_size)


def sampled_rows(Py_ssize_t n_rows):
    """The rows that a Coding reads, in order. A table of these alone gets the same maps as the whole."""
    cdef Py_ssize_t size = min(n_rows, sample_size_for(n_rows))
    return np.array([sampled_row(i, size, n_rows) for i in range(size)], np.int64)


cdef Py_ssize_t list_values(int64_t* keys, Py_ssize_t most, const Column* column, Py_ssize_t n_rows) noexcept nogil:
    """Write a column's distinct ordinary keys, and return their number, or 0 if there are more than `most`."""
    cdef int64_t slots[N_SLOTS]  # a hash set, in which the lowest key marks a free slot
    cdef Py_ssize_t row, slot, count = 0
    cdef int64_t key = 0
    for slot in range(N_SLOTS):
        slots[slot] = INT64_MIN
    for row in range(n_rows):
        if read_key_at(column, row, &key) != ORDINARY:
            continue
        slot = mix(key) % N_SLOTS
        while slots[slot] != key and slots[slot] != INT64_MIN:
            slot = (slot + 1) % N_SLOTS
        if slots[slot] == INT64_MIN:
            if count == most or key == INT64_MIN:
                return 0
            slots[slot] = keys[count] = key
            count += 1
    return count


@cython.final
cdef class Coding:
    """A code map for each input, fitted to a sample of `columns`, for a table of `n_rows` rows.

    If `columns` is the whole table and is `reused` for many trees, it repays a pass that finds its inputs of few
    values, and codes by column however wide it is.
    """

    def __cinit__(self, Columns columns not None, Py_ssize_t n_rows, bint reused=False):
        self.columns, self.reused = columns, reused
        self.n_inputs = columns.n_inputs
        self.n_rows = n_rows
        self.sample_size = min(columns.n_rows, sample_size_for(n_rows))
        self.maps = <CodeMap*>allocate_zeros(self.n_inputs * sizeof(CodeMap))

    def __dealloc__(self):
        if self.maps != NULL:
            for j in range(self.n_inputs):
                free(self.maps[j].cells)
                free(self.maps[j].remembered)
                free(self.maps[j].keys)
                free(self.maps[j].knots)
                free(self.maps[j].between)
        free(self.maps)

    cdef bint fit_few_values(self, Py_ssize_t j, const int64_t* sample, Py_ssize_t n) except -1 nogil:
        """Give each value a code, if the sorted sample repeats some and the table has few. No cut then needs rows."""
        cdef const Column* column = self.columns.columns + j
        cdef int64_t keys[MOST_VALUES]
        cdef Py_ssize_t i, count, n_repeats = 0
        for i in range(1, n):
            n_repeats += sample[i] == sample[i - 1]
        if n_repeats == 0 or is_restricted(column):
            return False
        count = list_values(keys, min(MOST_VALUES, self.n_rows // ROWS_PER_VALUE), column, self.columns.n_rows)
        if count == 0:
            return False
        with gil:
            np.asarray(<int64_t[:count]>&keys[0]).sort()
        fit_values(self.maps + j, column, keys, count)
        return True

    cdef int fit_sparse(self, Py_ssize_t j) except -1:
        cdef const Column* column = self.columns.columns + j
        cdef Py_ssize_t place, count = 0
        found = np.empty(column.n_listed + 1, np.int64)
        cdef int64_t[::1] keys = found
        for place in range(column.n_listed + 1):
            if read_key_at(column, place, &keys[count]) == ORDINARY:
                keys[count] = searched_key(column, keys[count])
                count += 1
        found[:count].sort()
        return fit_sparse_map(self.maps + j, column, &keys[0], count)

    def fit(self, Py_ssize_t first, Py_ssize_t stop):
        """Fit the maps of a range of inputs."""
        if not 0 <= first < stop <= self.n_inputs or self.maps[first].n_free:
            raise ValueError("each input's map is fitted once")
        if self.columns.is_sparse:
            for sparse_input in range(first, stop):
                self.fit_sparse(sparse_input)
            return
        samples = np.empty((stop - first, max(self.sample_size, 1)), np.int64)
        cdef int64_t[:, ::1] keys = samples
        keys[:] = INT64_MAX
        cdef Py_ssize_t[::1] counts = np.zeros(stop - first, np.intp)
        cdef Py_ssize_t i, j, row
        cdef int64_t key = 0
        cdef const Column* column
        with nogil:
            for i in range(self.sample_size):
                row = sampled_row(i, self.sample_size, self.columns.n_rows)
                for j in range(stop - first):
                    column = self.columns.columns + first + j
                    if column.kind == INTERVAL and read_key(column, row, &key) == ORDINARY and key != INT64_MIN:
                        keys[j, counts[j]] = searched_key(column, key)
                        counts[j] += 1
        samples.sort(axis=1)
        with nogil:
            for j in range(stop - first):
                if self.reused and self.fit_few_values(first + j, &keys[j, 0], counts[j]):
                    continue
                fit_map(self.maps + first + j, self.columns.columns + first + j, &keys[j, 0], counts[j], self.n_rows)

    @property
    def marks(self):
        """Which gaps between knots hold rows. Shards that were coded apart merge these by setting each other's."""
        return b"".join([self.maps[j].between[:self.maps[j].n_knots] for j in range(self.n_inputs)
                         if self.maps[j].kind == KNOTS])

    def merge_marks(self, bytes marks not None):
        if len(marks) != len(self.marks):
            raise ValueError("these marks come from another coding")
        cdef Py_ssize_t at = 0
        for j in range(self.n_inputs):
            for i in range(self.maps[j].n_knots if self.maps[j].kind == KNOTS else 0):
                self.maps[j].between[i] |= marks[at]
                at += 1


cdef vectorised write_rows(code_t* out, Py_ssize_t stride, const code_t* columns, Py_ssize_t n) noexcept nogil:
    """Interleave the codes of GROUP inputs, which is vector work, so that each row takes one store."""
    cdef code_t rows[BLOCK][GROUP]
    cdef Py_ssize_t i, j
    for i in range(n):
        for j in range(GROUP):
            rows[i][j] = columns[j * BLOCK + i]
    for i in range(n):
        memcpy(out + i * stride, rows[i], GROUP * sizeof(code_t))


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range((size + CACHE_LINE - 1) // CACHE_LINE):
        prefetch(<const char*>start + CACHE_LINE * line)


cdef inline void prefetch_block(
    const CodeView* view, Py_ssize_t j, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t row
) noexcept nogil:
    """Fetch what input j of a tile will read and write in a block: its columns, and its share of the rows."""
    cdef const Column* columns = view.columns
    cdef Py_ssize_t i, row_span = columns[stop - 1].values - columns[first].values
    cdef Py_ssize_t low = row + BLOCK * (j - first) // (stop - first)
    cdef Py_ssize_t high = row + BLOCK * (j + 1 - first) // (stop - first)
    if 0 < columns[j].stride <= 8:
        prefetch_bytes(address_of(columns + j, row), BLOCK * columns[j].stride)
    elif 0 < row_span < columns[first].stride <= row_span + CACHE_LINE:
        prefetch_bytes(columns[first].values + low * columns[first].stride, (high - low) * columns[first].stride)
    elif 0 < row_span < columns[first].stride:
        for i in range(low, high):
            prefetch_bytes(columns[first].values + i * columns[first].stride, row_span + CACHE_LINE)
    prefetch_bytes(codes_of(view, first) + low * view.stride, (high - low) * view.stride * sizeof(code_t))
    if view.by_column != NULL:
        prefetch_bytes(view.by_column + j * view.n_rows + row, BLOCK * sizeof(code_t))


@cython.final
cdef class Codes:
    """The codes of a table, by row within tiles of inputs for histograms, and by column for reading one input.

    A dense table is coded by `fill`, and a sparse one at once.
    """

    def __cinit__(self, Coding coding not None, Columns columns not None, empty=np.empty):
        cdef Py_ssize_t j, padded = 1, n_inputs = coding.n_inputs, n_rows = columns.n_rows
        if columns.allowed_cuts != coding.columns.allowed_cuts:
            raise ValueError("the coding was fitted to other allowed cuts")
        if n_inputs == 0 or columns.table.inputs != coding.columns.table.inputs or not all([
            coding.maps[j].n_free and holds_floats(columns.columns + j) == holds_floats(coding.columns.columns + j)
            for j in range(n_inputs)
        ]):
            raise ValueError("the coding was not fitted to these inputs")
        self.coding, self.columns = coding, columns
        if columns.is_sparse:
            self.view = CodeView(columns.columns, coding.maps, n_inputs, n_rows, 1, 0, NULL, NULL, NULL, &self.sparse)
            with nogil:
                self.code_sparse()
            return
        cdef Py_ssize_t n_tiles = (n_inputs + TILE - 1) // TILE, width = (n_inputs + n_tiles - 1) // n_tiles
        while padded < width:
            padded *= 2
        # A row that straddles two cache lines costs more than a little padding.
        cdef Py_ssize_t stride = padded if 8 * width > 7 * padded else width
        stride += -stride & (GROUP - 1)  # up to a multiple of GROUP: 13 + (-13 & 3) = 16
        cdef Py_ssize_t n_by_row = n_tiles * n_rows * stride + 2 * TILE
        # Columns pay where reading one input through the rows would miss the cache and be a large part of the work.
        cdef bint with_columns = n_tiles <= 2 and stride >= 8 and n_rows * stride * sizeof(code_t) > CACHED_BYTES
        with_columns |= coding.reused and n_tiles > 2 and n_by_row * sizeof(code_t) > CACHED_BYTES
        self.memory = empty(n_by_row + (n_inputs * n_rows if with_columns else 0), np.uint16)
        cdef code_t[::1] memory = self.memory
        self.view = CodeView(
            columns.columns, coding.maps, n_inputs, n_rows, width, stride, next_cache_line(&memory[0]), NULL, NULL, NULL
        )
        if with_columns:
            self.view.by_column = &memory[0] + n_by_row

    def __dealloc__(self):
        free(self.sparse.row_starts)
        free(self.sparse.cells)
        free(self.sparse.column_starts)
        free(self.sparse.by_column)
        free(self.sparse.unlisted)

    cdef int code_sparse(self) except -1 nogil:
        cdef SparseCodes* sparse = &self.sparse
        cdef const Column* column
        cdef code_t* codes
        cdef Py_ssize_t i, j, block, n_inputs = self.view.n_inputs, n_rows = self.view.n_rows
        sparse.column_starts = <int64_t*>allocate_zeros((n_inputs + 1) * sizeof(int64_t))
        # A counting sort by row. Each row's count goes two places on, so that placing its cells leaves its start.
        sparse.row_starts = <int64_t*>allocate_zeros((n_rows + 2) * sizeof(int64_t))
        for j in range(n_inputs):
            column = self.view.columns + j
            sparse.column_starts[j + 1] = sparse.column_starts[j] + column.n_listed + 1
            for i in range(column.n_listed):
                sparse.row_starts[<Py_ssize_t>column.listed[i] + 2] += 1
        for i in range(n_rows):
            sparse.row_starts[i + 2] += sparse.row_starts[i + 1]
        sparse.cells = <Cell*>allocate(sparse.row_starts[n_rows + 1] * sizeof(Cell))
        sparse.by_column = <code_t*>allocate(sparse.column_starts[n_inputs] * sizeof(code_t))
        sparse.unlisted = <code_t*>allocate(n_inputs * sizeof(code_t))
        for j in range(n_inputs):
            column, codes = self.view.columns + j, sparse.by_column + sparse.column_starts[j]
            for block in range(column.n_listed // BLOCK + 1):
                i = block * BLOCK
                code_block(self.view.maps + j, column, i, min(BLOCK, column.n_listed + 1 - i), codes + i, NULL, j)
            sparse.unlisted[j] = codes[column.n_listed]
            for i in range(column.n_listed):
                sparse.cells[sparse.row_starts[column.listed[i] + 1]] = Cell(j, codes[i])
                sparse.row_starts[column.listed[i] + 1] += 1
        return 0

    @property
    def tile_width(self):
        return self.view.tile_width

    def fill(self, Py_ssize_t start, Py_ssize_t stop, Columns targets=None):
        """Code a range of rows. Given their targets, return their hash as fingerprint.hash_rows would."""
        if self.columns.is_sparse:
            raise ValueError("a sparse table is coded already")
        if not 0 <= start <= stop <= self.columns.n_rows:
            raise ValueError("rows out of range")
        if targets is not None and (targets.n_rows != self.columns.n_rows or targets.is_sparse):
            raise ValueError("the targets must be dense, with a value for each row")
        cdef uint64_t total = 0
        cdef uint64_t* hashes = NULL
        if targets is not None:
            hashes = <uint64_t*>allocate_zeros((stop - start) * sizeof(uint64_t))
        cdef const CodeView* view = &self.view
        cdef code_t block[GROUP][BLOCK]
        cdef Py_ssize_t j, place, row, n, first, last = 0
        memset(block, 0, sizeof(block))
        with nogil:
            while last < view.n_inputs:
                first, last, row = last, min(last + view.tile_width, view.n_inputs), start
                while row < stop:
                    n = min(BLOCK, stop - row)
                    for j in range(first, last):
                        prefetch_block(view, j, first, last, row + BLOCK)
                        place = (j - first) % GROUP
                        code_block(
                            view.maps + j, view.columns + j, row, n, block[place],
                            hashes + row - start if hashes != NULL else NULL, j,
                        )
                        if view.by_column != NULL:
                            memcpy(view.by_column + j * view.n_rows + row, block[place], n * sizeof(code_t))
                        if place == GROUP - 1 or j == last - 1:
                            write_rows(codes_of(view, j - place) + row * view.stride, view.stride, block[0], n)
                    row += n
            if hashes != NULL:
                total = sum_rows(hashes, targets, start, stop)
                free(hashes)
        return total

    def column(self, Py_ssize_t j):
        """The codes of one input of a dense table."""
        if self.columns.is_sparse or not 0 <= j < self.view.n_inputs:
            raise IndexError(j)
        return np.array([codes_of(&self.view, j)[row * self.view.stride] for row in range(self.view.n_rows)], np.uint16)
