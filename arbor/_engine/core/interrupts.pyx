"""Letting Ctrl-C, and the wish of another thread, into loops that run without the GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic

from contextvars import ContextVar

cdef extern from "Python.h" nogil:
    ctypedef struct Py_tss_t
    Py_tss_t* PyThread_tss_alloc()
    int PyThread_tss_create(Py_tss_t* key)
    void* PyThread_tss_get(Py_tss_t* key)
    int PyThread_tss_set(Py_tss_t* key, void* value)

cdef double TICKS_PER_SECOND = 10  # a thread takes the GIL once a tick, and may have to wait for it

cdef Py_tss_t* last_tick = PyThread_tss_alloc()  # of each thread
if last_tick == NULL or PyThread_tss_create(last_tick):
    raise MemoryError("arbor ran out of memory")

should_stop = ContextVar("should_stop", default=lambda: False)


class Cancelled(KeyboardInterrupt):
    """Unwinds work as Ctrl-C does, at the wish of another thread."""


def stop_if_cancelled():
    if should_stop.get()():
        raise Cancelled


cdef int allow_interrupt() except -1 nogil:
    cdef void* tick = <void*><size_t>(monotonic() * TICKS_PER_SECOND)
    if tick != PyThread_tss_get(last_tick):
        PyThread_tss_set(last_tick, tick)
        with gil:
            PyErr_CheckSignals()
            stop_if_cancelled()
    return 0
