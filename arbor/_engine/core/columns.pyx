"""A table's columns, as the structs that kernels read."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport INT64_MAX, INT64_MIN

from .types cimport INTERVAL, MAX_FREE, NOMINAL, ORDINAL, UINT32, AllowedCuts, Entry, Node, Rule

import numpy as np

cdef dict STORAGES = {
    np.dtype("float32"): FLOAT32, np.dtype("float64"): FLOAT64,
    np.dtype("int8"): INT8, np.dtype("int16"): INT16, np.dtype("int32"): INT32, np.dtype("int64"): INT64,
    np.dtype("uint8"): UINT8, np.dtype("uint16"): UINT16, np.dtype("uint32"): UINT32,
}
cdef dict KINDS = {"interval": INTERVAL, "ordinal": ORDINAL, "nominal": NOMINAL}
cdef dict TICKS_IN_A_DAY = {
    "h": 24, "m": 1440, "s": 86400, "ms": 86400 * 10**3, "us": 86400 * 10**6, "ns": 86400 * 10**9,
}

cdef Node sample_node
cdef Rule sample_rule
cdef Entry sample_entry
NODE_DTYPE = np.asarray(<Node[:1]>&sample_node).dtype
RULE_DTYPE = np.asarray(<Rule[:1]>&sample_rule).dtype
ENTRY_DTYPE = np.asarray(<Entry[:1]>&sample_entry).dtype


cdef const char* locate(array, Py_ssize_t length, Py_ssize_t* stride) except? NULL:
    """The address of a one-dimensional array that the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        if view.ndim != 1 or view.shape[0] != length:
            raise ValueError(f"expected a column of {length} values, got one of shape {array.shape}")
        stride[0] = view.strides[0]
        return <const char*>view.buf
    finally:
        PyBuffer_Release(&view)


cdef const char* locate_dense(array, dtype, Py_ssize_t length) except? NULL:
    cdef Py_ssize_t stride
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise ValueError(f"expected a contiguous array of {np.dtype(dtype)}, got {array.dtype}")
    return locate(array, length, &stride)


cdef int locate_chunks(Column* column, values, Py_ssize_t n_values) except -1:
    """`values` is a schema.Chunks."""
    cdef Py_ssize_t i, start = 0
    cdef Chunk* chunks = <Chunk*>PyMem_Calloc(len(values.parts), sizeof(Chunk))
    if chunks == NULL:
        raise MemoryError
    column.chunks, column.n_chunks, column.stride = chunks, len(values.parts), values.dtype.itemsize
    for i, part in enumerate(values.parts):
        chunks[i] = Chunk(locate_dense(part, values.dtype, len(part)) - start * column.stride, start, start + len(part))
        start = chunks[i].stop
    if start != n_values:
        raise ValueError(f"expected a column of {n_values} values, got chunks of {start}")
    return 0


cdef int64_t key_of_special(const Column* column, described, value) except? -1:
    if column.kind != INTERVAL:
        return described.levels.index(value)
    if holds_floats(column):
        # A float32 column holds -99.9 as the nearest float32.
        return key_of_float(np.float32(value) if column.storage == FLOAT32 else value)
    return int(value) if INT64_MIN < value <= INT64_MAX and value == int(value) else INT64_MIN


cdef int describe(Column* column, described, data, Py_ssize_t n_values) except -1:
    values, gaps, lookup = data
    if values.dtype not in STORAGES:
        raise TypeError(f"column {described.name!r} is stored as {values.dtype}, which kernels cannot read")
    column.storage = STORAGES[values.dtype]
    column.kind = KINDS[described.kind]
    if isinstance(values, np.ndarray):
        column.values = locate(values, n_values, &column.stride)
    else:
        locate_chunks(column, values, n_values)
    column.day = TICKS_IN_A_DAY.get(described.unit, 1)
    column.holds_numbers = column.kind == INTERVAL and described.unit is None
    if gaps is not None:
        column.gaps = <const uint8_t*>locate_dense(gaps, np.bool_, n_values)
    if column.kind != INTERVAL:
        column.n_levels = len(described.levels)
        if lookup is None or holds_floats(column) or (len(lookup) and lookup.max() >= column.n_levels):
            raise ValueError(f"column {described.name!r} needs integer codes and a lookup from code to level")
        column.n_lookup = len(lookup)
        column.lookup = <const int32_t*>locate_dense(lookup, np.int32, column.n_lookup)
    if len(described.special) >= MAX_FREE:
        raise ValueError(f"column {described.name!r} has more than {MAX_FREE - 1} special codes")
    for value in described.special:
        column.special[column.n_special] = key_of_special(column, described, value)
        column.n_special += 1
    return 0


cdef int describe_matrix(Column* columns, Py_ssize_t n_inputs, Py_ssize_t n_rows, plain) except -1:
    """All columns of a schema.MatrixColumns, with no Python object for each."""
    cdef const Py_ssize_t[::1] places = plain.places
    cdef Py_ssize_t j
    cdef Py_buffer view
    cdef Storage storage = STORAGES[plain.matrix.dtype]
    PyObject_GetBuffer(plain.matrix, &view, PyBUF_STRIDES)
    try:
        if view.ndim != 2 or view.shape[0] != n_rows or len(places) != n_inputs:
            raise ValueError(f"expected {n_inputs} columns of {n_rows} values")
        for j in range(n_inputs):
            if not 0 <= places[j] < view.shape[1]:
                raise ValueError(f"the matrix has no column {places[j]}")
            columns[j].values, columns[j].stride = <const char*>view.buf + places[j] * view.strides[1], view.strides[0]
            columns[j].storage, columns[j].kind, columns[j].day, columns[j].holds_numbers = storage, INTERVAL, 1, True
    finally:
        PyBuffer_Release(&view)
    return 0


cdef int list_rows(Column* column, listed, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t i
    column.is_sparse, column.n_listed = True, len(listed)
    column.listed = <const int32_t*>locate_dense(listed, np.int32, column.n_listed)
    for i in range(column.n_listed):
        if not (column.listed[i - 1] if i else -1) < column.listed[i] < n_rows:
            raise ValueError(f"the rows that a sparse column lists must ascend within 0 .. {n_rows - 1}")
    return 0


cdef int allow_cuts(AllowedCuts* allowed, points, step) except -1:
    if step is None:
        allowed.count, allowed.points = len(points), <const double*>locate_dense(points, np.float64, len(points))
    else:  # as many multiples as doubles tell apart
        allowed.numerator, allowed.denominator = step.numerator, step.denominator
        allowed.count = 2 * (2**51 // step.numerator) + 1
    return 0


cdef class Columns:
    """Checked pointers into a schema.Table, which it keeps alive. `allowed_cuts` is Recipe.allowed_cuts."""

    def __cinit__(self, table, allowed_cuts=None):
        cdef Py_ssize_t j, n_values
        self.table = table
        self.is_sparse = table.listed is not None
        self.n_rows = table.n_rows
        self.n_inputs = len(table.inputs)
        self.columns = <Column*>PyMem_Calloc(max(self.n_inputs, 1), sizeof(Column))
        if self.columns == NULL:
            raise MemoryError
        if hasattr(table.columns, "matrix") and table.columns.inputs is table.inputs:
            describe_matrix(self.columns, self.n_inputs, self.n_rows, table.columns)
        else:
            for j, (described, data) in enumerate(zip(table.inputs, table.columns, strict=True)):
                if self.is_sparse:
                    list_rows(&self.columns[j], table.listed[j], self.n_rows)
                n_values = self.columns[j].n_listed + 1 if self.is_sparse else self.n_rows
                describe(&self.columns[j], described, data, n_values)
        self.allowed_cuts, self.points = dict(allowed_cuts or {}), []
        for j, (points, step) in self.allowed_cuts.items():
            if not 0 <= j < self.n_inputs or not self.columns[j].holds_numbers:
                raise ValueError("only a column of numbers has allowed cuts")
            self.points.append(np.array(points, np.float64))
            allow_cuts(&self.columns[j].allowed, self.points[len(self.points) - 1], step)

    def __dealloc__(self):
        for j in range(self.n_inputs if self.columns != NULL else 0):
            PyMem_Free(<void*>self.columns[j].chunks)
        PyMem_Free(self.columns)

    def __reduce__(self):
        return Columns, (self.table, self.allowed_cuts)
