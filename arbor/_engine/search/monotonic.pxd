# The bounds that a monotonic constraint puts on the predictions below a split.

from libc.float cimport DBL_MIN

from ..core.settings cimport Settings
from ..core.types cimport CLASSES, MAX_BRANCHES, MEAN, WEIGHT, Entry, Rule
from .growing_tree cimport GrowingNode, primary_of, weighted_total


cdef enum:
    BOUNDS_MISSING = 3  # a row of Settings.by_input in growth/settings.py


cdef inline bint bounds_missing(const Settings* settings, int input) noexcept nogil:
    cdef Py_ssize_t row_length = settings.directions - settings.policies  # they are the first two rows
    return settings.policies[BOUNDS_MISSING * row_length + input]


cdef inline void pool_adjacent_violators(double* means, double* weights, int n) noexcept nogil:
    """Make the means rise, by giving each run that does not its weighted mean. That keeps their weighted sum.

    With equal weights, 1 4 2 5 becomes the runs 1 3 5, which start at 0 1 3, and is spread out again as 1 3 3 5.
    """
    cdef int starts[MAX_BRANCHES + 1]
    cdef int b, run, n_runs = 0
    for b in range(n):  # the runs so far are kept at the front of the arrays
        means[n_runs], weights[n_runs], starts[n_runs] = means[b], weights[b], b
        while n_runs and means[n_runs - 1] > means[n_runs]:
            n_runs -= 1
            weights[n_runs] += weights[n_runs + 1]
            means[n_runs] += (means[n_runs + 1] - means[n_runs]) * (weights[n_runs + 1] / weights[n_runs])
        n_runs += 1
    starts[n_runs] = n
    for run in range(n_runs - 1, -1, -1):
        for b in range(starts[run], starts[run + 1]):
            means[b] = means[run]


cdef inline double positive_weight(GrowingNode* node, const Settings* settings) noexcept nogil:
    return max(weighted_total(node, settings), DBL_MIN)  # newer rows may leave a range empty


cdef inline double estimate_of(GrowingNode* node, const Settings* settings) noexcept nogil:
    """What a constraint is about: the node's mean, its quantile or the probability of the second class."""
    if settings.limits.quantile:  # the search keeps quantiles in order, but not within the bounds
        return min(max(node.quantile, node.lowest), node.highest)
    if settings.limits.n_classes:
        return node.summary[CLASSES + 1] * settings.class_weights[1] / positive_weight(node, settings)
    if settings.limits.l2:
        return node.summary[MEAN] * (node.summary[WEIGHT] / (node.summary[WEIGHT] + settings.limits.l2))
    return node.summary[MEAN]


cdef inline int check_order(GrowingNode* node, const Settings* settings, int n_special) except -1:
    """Refuse rules that the user gave, if no bounds could keep their predictions in order."""
    cdef const Rule* rules = primary_of(node)
    cdef const Entry* ranges = <const Entry*>node.entries.data + rules[0].first_entry + n_special
    cdef int i, n_ranges = rules[0].n_entries - n_special
    for i in range(n_ranges if settings.directions[rules[0].input] else 0):
        if n_ranges > 1 and ranges[i].branch != i:  # a lone range has no order to break
            raise ValueError(
                "a split on an input with a monotonic constraint needs a branch for each range, in their order: "
                "only neighbours can be merged"
            )
    for i in range(1, 1 + node.n_surrogates):
        if settings.directions[rules[i].input]:
            raise ValueError("an input that the tree uses as a surrogate cannot have a monotonic constraint: fit anew")
    return 0


cdef inline void bound_children(GrowingNode* node, const Settings* settings, int n_special) noexcept nogil:
    """Keep the predictions below each range on their own side of the midpoints between the ranges' means.

    The ranges of a rule that the user gave may be out of order. Those meet at their pooled mean.
    """
    cdef const Rule* rule = primary_of(node)
    cdef int b, direction = settings.directions[rule.input], n_ranges = rule.n_entries - n_special
    if direction == 0:
        return
    if bounds_missing(settings, rule.input) and n_ranges == 1 and node.n_children == 2:
        n_ranges = 2  # missing values lie at whichever end of the order suits them
        direction = 1 if estimate_of(node.children, settings) <= estimate_of(node.children + 1, settings) else -1
    cdef double means[MAX_BRANCHES]
    cdef double weights[MAX_BRANCHES]
    cdef GrowingNode* lowest = node.children + (0 if direction > 0 else n_ranges - 1)
    cdef GrowingNode* child
    for b in range(n_ranges):
        child = lowest + b * direction
        means[b], weights[b] = estimate_of(child, settings), positive_weight(child, settings)
    pool_adjacent_violators(means, weights, n_ranges)
    for b in range(1, n_ranges):
        child = lowest + b * direction
        child.lowest = min(max((means[b - 1] + means[b]) / 2, (child - direction).lowest), node.highest)
        (child - direction).highest = child.lowest
