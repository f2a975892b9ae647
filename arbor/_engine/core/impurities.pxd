# All that differs from one impurity to another in compiled code. A new one is a value of Kernel, a case in
# `traits_of` and, if it is logarithmic, a case in `half_deviance`. Its record in base/criteria.py names the value.
#
# `power` is that of TWEEDIE, between 1 and 2. Other kernels ignore it.

from libc.float cimport DBL_MIN
from libc.math cimport M_LN2, sqrt

from .elementary cimport exp, expm1, log, log1p

cpdef enum Kernel:
    GINI
    ENTROPY
    CHI2
    SQUARED_ERROR
    POISSON
    GAMMA
    TWEEDIE
    AGREEMENT  # the weight of each branch's heaviest class: for surrogates, and for counting errors
    CUSTOM     # the caller's own: see custom.pxd


cdef struct Traits:
    bint logarithmic    # whether a branch scores its `half_deviance`, and not its squared deviation
    double factor       # of that score
    int variance_power  # a deviation is judged against the mean to this power, over its `deviance_unit`
    bint has_ceiling    # whether the score has the quadratic ceiling of `curvature`; False is always safe


cdef inline bint is_relative(Kernel kernel) noexcept nogil:
    """Whether its half deviance depends on the mean only through its ratio to the estimate."""
    return kernel == GAMMA or kernel == TWEEDIE


cdef inline Traits traits_of(Kernel kernel) noexcept nogil:
    if kernel == ENTROPY:
        return Traits(logarithmic=True, factor=1 / M_LN2, variance_power=1, has_ceiling=True)
    if kernel == POISSON:
        return Traits(logarithmic=True, factor=2, variance_power=1, has_ceiling=True)
    if is_relative(kernel):
        return Traits(logarithmic=True, factor=2, variance_power=2, has_ceiling=True)
    if kernel == CHI2:
        return Traits(logarithmic=False, factor=1, variance_power=1, has_ceiling=True)
    # Plain sums of squares. Under the caller's own score they only suggest orders of the levels.
    return Traits(logarithmic=False, factor=1, variance_power=0, has_ceiling=kernel != CUSTOM)


cdef inline double half_deviance(
    Kernel kernel, double power, double total, double expected, double weight
) noexcept nogil:
    """What rows of this weight lose if their sum is `total` and their estimates add up to `expected`.

    It is in the `deviance_unit` of the estimate, which a search works out once for a node.
    """
    if not is_relative(kernel):
        return divergence(total, expected)
    if expected <= 0:
        return 0
    return weight * relative_divergence(2 if kernel == GAMMA else power, total, expected)


cdef inline double deviance_unit(Kernel kernel, double power, double estimate) noexcept nogil:
    return exp((2 - power) * log(estimate)) if kernel == TWEEDIE else 1


cdef inline double half_deviance_of_mean(Kernel kernel, double power, double mean, double estimate) noexcept nogil:
    """For one unit of weight, in the target's own units."""
    return half_deviance(kernel, power, mean, estimate, 1) * deviance_unit(kernel, power, estimate)


cdef inline double curvature(Kernel kernel, double power, double least_ratio) noexcept nogil:
    """The most that half_deviance is of deviation**2 / variance, for a mean of least_ratio * estimate or more."""
    if not is_relative(kernel):
        return 1  # divergence(x, e) <= (x - e)**2 / e, so chi-square is a ceiling on entropy and Poisson deviance
    # The second derivative, ratio**-power, only falls. So the quotient is highest at the least ratio.
    return half_deviance(kernel, power, least_ratio, 1, 1) / ((1 - least_ratio) * (1 - least_ratio))


cdef inline double relative_divergence(double power, double observed, double expected) noexcept nogil:
    """The function of r = observed / expected that is 0 and level at r = 1, and has the second derivative r**-power."""
    cdef double ratio = max(observed / expected, DBL_MIN), excess = (observed - expected) / expected, root
    if power == 1.5:  # 2 * (sqrt(r) - 1)**2, which needs no logarithm
        root = excess / (sqrt(ratio) + 1)
        return 2 * root * root
    cdef double logarithm = log1p(excess) if ratio > 0.5 else log(ratio)
    if power == 2:
        return excess - logarithm
    # Two forms of one function. Each would cancel at the other's end of the powers.
    if power < 1.5:
        return (ratio * expm1((1 - power) * logarithm) / (1 - power) - excess) / (2 - power)
    return (excess - (expm1((2 - power) * logarithm) if observed > 0 else -1) / (2 - power)) / (power - 1)


cdef inline double divergence(double observed, double expected) noexcept nogil:
    """observed * log(observed / expected) - (observed - expected), without cancellation when the two are close."""
    cdef double excess = observed - expected
    if observed <= 1e-15 * expected or expected <= 0:
        return max(expected, 0.0)
    return observed * log1p(excess / expected) - excess


cdef inline bint has_deviance(Kernel kernel) noexcept nogil:
    """Whether the summaries of an interval target have a DEVIANCE, which needs a mean above zero."""
    return traits_of(kernel).logarithmic


cdef inline int degree(Kernel kernel) noexcept nogil:
    """Multiplying an interval target by c multiplies its impurity by c**degree, and by the `deviance_unit` of c."""
    return 2 - traits_of(kernel).variance_power
