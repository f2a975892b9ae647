from .interrupts cimport allow_interrupt

cdef enum:
    LONG_STEP = 1 << 14  # sums, which take far longer than a look at the clock
    SHORT_STEPS = 256


cdef inline int pace(size_t step, size_t n_sums) except -1 nogil:
    """Allow an interrupt at every step of a loop if steps touch many sums, and else now and then."""
    if n_sums >= LONG_STEP or step % SHORT_STEPS == SHORT_STEPS - 1:
        allow_interrupt()
    return 0
