"""The split kernels on a table of group summaries, such as class counts by level, with no rows behind it."""

cimport cython

from ..._split cimport Groups, Partition, score_apart
from ..core.criteria cimport Criterion, gain_unit
from ..core.evidence cimport test_of_node
from ..core.impurities cimport SQUARED_ERROR, SQUARED_ERROR
from ..core.memory cimport Scratch
from ..core.records cimport Frame, Layout, make_layout, with_parts
from ..core.settings cimport Limits
from ..core.significance cimport Choices, Test, logworth
from ..core.summary cimport merge_summaries
from ..core.types cimport MAX_FREE, WEIGHT
from .partitions cimport Effort, best_partitions

import numpy as np


@cython.final
cdef class GroupTable:
    """A node made of groups. `summaries` has a row per group, laid out as Nodes.summaries is."""

    cdef Limits limits
    cdef Criterion criterion
    cdef Frame frame
    cdef Scratch scratch
    cdef double* sums
    cdef const double[::1] class_weights
    cdef const double[:, ::1] summaries

    def __cinit__(self, const double[:, ::1] summaries not None, settings):
        self.limits, self.class_weights, self.summaries = settings.limits, settings.class_weights, summaries
        cdef Layout layout = make_layout(self.limits.n_classes, True, SQUARED_ERROR)
        if summaries.shape[0] == 0 or summaries.shape[1] < layout.summary_width:
            raise ValueError(f"expected summaries of {layout.summary_width} columns, and at least one")
        if not (np.asarray(summaries)[:, WEIGHT] > 0).all() or not np.isfinite(summaries).all():
            raise ValueError("every group needs finite figures and some weight")
        self.scratch = Scratch()
        self.sums = load_summaries(
            &self.criterion, &self.frame, &summaries[0, 0], summaries.shape[0], summaries.shape[1], &self.limits,
            &self.class_weights[0], self.scratch,
        )

    def gain(self):
        """The gain of giving each group a branch of its own, admissible or not."""
        cdef Groups groups = Groups(self.sums, self.summaries.shape[0], 0, 0)
        cdef double gain = score_apart(&groups, &self.criterion) if self.criterion.impurity > 0 else 0
        return gain * gain_unit(&self.criterion, &self.frame) if gain > self.criterion.floor else 0.0

    def logworth(self, double log_depth_factor=0):
        """The logworth of giving each group a branch of its own. No search chose it, so only its depth counts."""
        cdef double gain = self.gain() / gain_unit(&self.criterion, &self.frame)
        cdef Criterion criterion = self.criterion
        cdef double[::1] node = np.zeros(self.summaries.shape[1])
        cdef Py_ssize_t i
        criterion.layout = make_layout(self.limits.n_classes, True, self.limits.kernel)
        criterion.layout.power = self.limits.power
        if len(node) < criterion.layout.summary_width:
            raise ValueError("a test needs whole summaries")
        criterion.layout = with_parts(criterion.layout, len(node) // criterion.layout.summary_width)
        for i in range(self.summaries.shape[0]):
            merge_summaries(&node[0], &self.summaries[i, 0], &criterion.layout)
        cdef Test test = test_of_node(&criterion, &self.frame, &self.limits, &node[0], log_depth_factor)
        test.kass = False
        return max(logworth(&test, gain, self.summaries.shape[0], Choices(0, False, False)), 0.0) if gain else 0.0

    def partitions(self, Py_ssize_t n_ordered=0):
        """(gain, method, branch of each group) of the best partition for each number of branches that has one.

        The first n_ordered groups can only be cut into ranges.
        """
        cdef Py_ssize_t i, n = self.summaries.shape[0]
        if n_ordered and not 0 <= n - n_ordered <= MAX_FREE:
            raise ValueError(f"at most {MAX_FREE} groups can be free beside ordered ones")
        cdef Groups groups = Groups(self.sums, n, n_ordered, 0)
        cdef Effort effort = Effort(self.limits.max_branches, self.limits.exhaustive, self.limits.search_bins)
        cdef Partition* by_size
        with nogil:
            by_size = best_partitions(&self.criterion, &groups, effort, 0, self.scratch)
        return {
            i: (
                by_size[i].gain * gain_unit(&self.criterion, &self.frame), by_size[i].method,
                np.frombuffer(by_size[i].branches[:n], np.uint8),
            )
            for i in range(2, effort.max_branches + 1) if by_size[i].gain > 0
        }
