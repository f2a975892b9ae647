# Memory for code that runs without the GIL. Running out of it is a MemoryError.

cimport cython
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset


cdef enum:
    SLACK = 192  # bytes past every block that a loop rounded up to whole vectors may touch: 8 edges of 3 lanes
    N_CHUNKS = 44

cdef struct Buffer:
    char* data
    size_t size
    size_t capacity

cdef struct Mark:
    int chunk
    size_t used


@cython.final
cdef class Scratch:
    cdef char* chunks[N_CHUNKS]
    cdef Mark mark
    cdef Buffer guarded  # a checked build's blocks
    cdef size_t room     # the size of the chunk that `room_of` numbers, which is allocated
    cdef int room_of

    cdef inline void* take(self, size_t size) except NULL nogil:
        return self.take_exactly(size + SLACK)

    cdef inline void* take_exactly(self, size_t size) except NULL nogil:
        size = (size + 15) & ~<size_t>15  # rounded up to a multiple of 16
        if self.mark.chunk != self.room_of or self.mark.used + size > self.room:
            return self.take_elsewhere(size)
        self.mark.used += size
        return self.chunks[self.mark.chunk] + self.mark.used - size

    cdef void* take_elsewhere(self, size_t size) except NULL nogil
    cdef void* take_guarded(self, size_t size) except NULL nogil
    cdef void free_guarded(self) noexcept nogil


cdef inline int out_of_memory() except -1 with gil:
    raise MemoryError("arbor ran out of memory")


cdef inline void* allocate(size_t size) except NULL nogil:
    cdef void* block = malloc(size + SLACK)
    if block == NULL:
        out_of_memory()
    return block


cdef inline void* allocate_zeros(size_t size) except NULL nogil:
    return memset(allocate(size), 0, size)


cdef inline void* take_zeros(Scratch scratch, size_t size) except NULL nogil:
    return memset(scratch.take(size), 0, size)


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Make room for `size` more bytes and return where they start. Earlier pointers into the buffer lapse."""
    cdef size_t capacity
    cdef char* data
    if buffer.size + size + SLACK > buffer.capacity:
        capacity = 2 * buffer.size + size + SLACK
        data = <char*>realloc(buffer.data, capacity)
        if data == NULL:
            out_of_memory()
        buffer.data, buffer.capacity = data, capacity
    return buffer.data + buffer.size


cdef inline void* extend(Buffer* buffer, size_t size) except NULL nogil:
    cdef void* start = reserve(buffer, size)
    buffer.size += size
    return start


cdef inline void* append(Buffer* buffer, const void* data, size_t size) except NULL nogil:
    cdef void* start = extend(buffer, size)
    return memcpy(start, data, size) if size else start


cdef inline void* shrunk(void* block, size_t size) noexcept nogil:
    """The block without the room beyond `size`. Earlier pointers into it lapse."""
    cdef void* smaller = realloc(block, size + SLACK)
    return block if smaller == NULL else smaller


cdef inline void shrink(Buffer* buffer) noexcept nogil:
    buffer.data, buffer.capacity = <char*>shrunk(buffer.data, buffer.size), buffer.size + SLACK


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer.data, buffer.size, buffer.capacity = NULL, 0, 0
