"""Gradients and hessians as the targets and weights of least squares, in two passes where NumPy would take seven."""

from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int64_t

from ..core.columns cimport float_of_key, key_of_float
from ..core.types cimport vectorised

import numpy as np


cdef vectorised find_range(const double* values, Py_ssize_t n, double* lowest, double* highest) noexcept nogil:
    """Keys order NaN beyond the infinities, and make vector code."""
    cdef int64_t key, low = INT64_MAX, high = -INT64_MAX
    cdef Py_ssize_t i
    for i in range(n):
        key = key_of_float(values[i])
        low, high = min(low, key), max(high, key)
    lowest[0], highest[0] = float_of_key(low), float_of_key(high)


cdef vectorised divide(
    double* steps, double* weights, const double* gradients, const double* hessians, Py_ssize_t n, double least,
    double* largest,
) noexcept nogil:
    cdef int64_t high = 0
    cdef double weight, step
    cdef Py_ssize_t i
    for i in range(n):
        weight = hessians[i] if hessians[i] > least else least
        step = -gradients[i] / weight
        steps[i], weights[i], high = step, weight, max(high, key_of_float(fabs(step)))
    largest[0] = float_of_key(high)


def value_range(const double[::1] values not None):
    """The lowest and the highest of one or more. If any is NaN, so is one of those."""
    cdef double lowest, highest
    with nogil:
        find_range(&values[0], values.shape[0], &lowest, &highest)
    return lowest, highest


def newton_steps(const double[::1] gradients not None, const double[::1] hessians not None, double least):
    """Each row's step and weight, with hessians raised to `least`, and the largest size of a step."""
    cdef Py_ssize_t n = gradients.shape[0]
    if hessians.shape[0] != n or n == 0:
        raise ValueError("there must be a hessian for each gradient, and at least one")
    both = np.empty((2, n))
    cdef double[:, ::1] out = both
    cdef double largest
    with nogil:
        divide(&out[0, 0], &out[1, 0], &gradients[0], &hessians[0], n, least, &largest)
    return both[0], both[1], largest
