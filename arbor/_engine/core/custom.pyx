"""Calls to the caller's own score and bound. A result that makes no sense is noted, and stops the search."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport uintptr_t

from .types cimport CLASSES, ROWS, TIE, WEIGHT

import numpy as np

MOST_CHANNELS = MAX_CHANNELS
_FAULTS = {
    BAD_SCORE: "the score is NaN or +inf (return -inf for a branch that is not admissible)",
    BAD_BOUND: "the bound is NaN (return +inf where none is known)",
    LOW_BOUND: "the bound is below the score, so it would hide good cuts,",
}


cdef void note_fault(const Scorer* scorer, Fault fault, const double* group) noexcept with gil:
    cdef int i
    if scorer.custom.fault == NO_FAULT:
        scorer.custom.fault = fault
        for i in range(scorer.width):
            scorer.custom.culprit[i] = group[i] * scorer.units[i]


cdef void open_scorer(
    Scorer* scorer, Custom* custom, const Frame* frame, const double* node, double* room
) noexcept nogil:
    """`room` holds three groups."""
    cdef int i, width = CLASSES + custom.n_channels
    scorer[0] = Scorer(custom, width, room, room + width, room + 2 * width, 0)
    scorer.units[ROWS], scorer.units[WEIGHT] = 1, 1 / frame.weight_scale
    for i in range(CLASSES, width):
        scorer.units[i] = custom.units[i] / frame.weight_scale / frame.value_scale
    scorer.of_node = score_branch(scorer, node)


cdef double score_branch(const Scorer* scorer, const double* group) noexcept nogil:
    """Finite, or -inf if the branch is not admissible. An empty one never is."""
    cdef const Custom* custom = scorer.custom
    cdef int i
    if custom.fault != NO_FAULT or group[ROWS] <= 0:
        return -INFINITY
    for i in range(scorer.width):
        scorer.low[i] = group[i] * scorer.units[i]
    cdef double score = custom.score(scorer.low, custom.n_channels, custom.data)
    if score < INFINITY:
        return score
    note_fault(scorer, BAD_SCORE, group)
    return -INFINITY


cdef double bound_branch(const Scorer* scorer, const double* least, const double* optional) noexcept nogil:
    """No branch scores more that has the rows of the group `least`, and any of those of `optional`."""
    cdef const Custom* custom = scorer.custom
    cdef double absolute
    cdef int i
    if custom.fault != NO_FAULT:
        return -INFINITY
    for i in range(scorer.width):
        # Values of 3 and -1 have the sum 2 and the absolute sum 4, so they can add from (2 - 4) / 2 to (2 + 4) / 2.
        absolute = optional[custom.absolutes[i]]
        scorer.low[i] = (least[i] + (optional[i] - absolute) / 2) * scorer.units[i]
        scorer.high[i] = (least[i] + (optional[i] + absolute) / 2) * scorer.units[i]
    cdef double bound = custom.bound(scorer.low, scorer.high, custom.n_channels, custom.data)
    if not isnan(bound):
        return bound
    note_fault(scorer, BAD_BOUND, least)
    return -INFINITY


cdef void check_bound(const Scorer* scorer, const double* group, double score, double bound) noexcept nogil:
    if bound < score - TIE * (fabs(score) + fabs(scorer.of_node)):
        note_fault(scorer, LOW_BOUND, group)


@cython.final
cdef class Binding:
    """The Custom of one call, at `address`.

    `score`, `bound` and `data` are addresses, which the caller keeps alive, or else two Python functions and their last
    argument. `bound` may be None.
    """

    cdef Custom custom
    cdef const double[::1] units
    cdef const int[::1] absolutes
    cdef double[::1] culprit
    cdef object score, bound, data, error

    def __cinit__(self, score, bound, data, units, absolutes):
        self.units, self.absolutes, self.culprit = units, absolutes, np.zeros(len(units))
        self.score, self.bound, self.data = score, bound, data
        self.custom = Custom(
            score_in_python, NULL, <void*>self, len(units) - CLASSES, &self.units[0], &self.absolutes[0], NO_FAULT,
            &self.culprit[0],
        )
        if not callable(score):
            self.custom.score, self.custom.data = <Score><uintptr_t>score, <void*><uintptr_t>data
            self.custom.bound = <Bound><uintptr_t>(bound or 0)
        elif bound is not None:
            self.custom.bound = bound_in_python

    cdef double call(self, function, const double* first, const double* second) noexcept:
        """An exception, Ctrl-C included, waits for `raise_fault`. Meanwhile NaN stops the search."""
        cdef int width = CLASSES + self.custom.n_channels
        try:
            if second == NULL:
                return function([figure for figure in first[:width]], self.data)
            return function([figure for figure in first[:width]], [figure for figure in second[:width]], self.data)
        except BaseException as error:
            self.error = self.error or error
            return NAN

    @property
    def address(self):
        return <uintptr_t>&self.custom

    def raise_fault(self):
        if self.error is not None:
            raise self.error
        if self.custom.fault != NO_FAULT:
            rows, weight, *sums = self.culprit
            raise ValueError(
                f"{_FAULTS[self.custom.fault]} for a branch with {rows:.0f} row(s), the weight {weight:g} and the sums "
                f"[{', '.join([f'{total:g}' for total in sums])}]"
            )


cdef double score_in_python(const double* branch, int _n_channels, void* binding) noexcept with gil:
    return (<Binding>binding).call((<Binding>binding).score, branch, NULL)


cdef double bound_in_python(const double* low, const double* high, int _n_channels, void* binding) noexcept with gil:
    return (<Binding>binding).call((<Binding>binding).bound, low, high)


def open_capsule(capsule):
    """Its name, its pointer and its context."""
    cdef const char* name = PyCapsule_GetName(capsule)
    return (
        "" if name == NULL else name.decode("utf-8", "replace"), <uintptr_t>PyCapsule_GetPointer(capsule, name),
        <uintptr_t>PyCapsule_GetContext(capsule),
    )
