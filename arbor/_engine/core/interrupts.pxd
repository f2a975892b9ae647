# Call this between the steps of any loop that may run long, on any thread. It costs one look at the clock, so a step
# should take some microseconds. It raises what Ctrl-C or `cancellable` would have raised in Python.
cdef int allow_interrupt() except -1 nogil
