"""A tree compiled to steps that all have one shape, so that rows can take them without a jump in the code.

The steps below a node lie together: its children's first steps, a halt for the rows that only `route` can place, and
any further tests that its rule needs.
"""

from libc.math cimport INFINITY, NAN, ceil, fabs, nextafter
from libc.stdint cimport INT32_MAX, UINT32_MAX
from libc.stdlib cimport free

from ..core.memory cimport allocate
from ..core.routing cimport branch_of_key
from ..core.types cimport INT32, MISSING_LEVEL, NO_BRANCH, NOMINAL, ORDINAL, UNKNOWN_LEVEL

import numpy as np


cdef enum Form:
    HALT
    CUTS
    LEVELS

cdef enum:
    # A table of every level would waste memory on a node that saw few of very many.
    FREE_LEVELS = 512
    LEVELS_PER_ENTRY = 24

cdef double EXACT_INTEGERS = 2.0 ** 53


cdef inline int branch_of_missing(const Node* node, const Rule* rule) noexcept:
    return NO_BRANCH if node.n_surrogates else rule.missing


cdef inline bint is_one_test(const Node* node, const Rule* rule, const Entry* ranges) noexcept:
    """Whether one comparison decides, missing values included."""
    cdef int missing = branch_of_missing(node, rule)
    return rule.n_entries == 2 and missing >= 0 and (missing == ranges[0].branch or missing == ranges[1].branch)


cdef inline int offset_of(const Node* node, int branch) noexcept:
    """Where a branch leads among the steps below a node."""
    return branch if branch >= 0 else node.n_children


cdef inline void compare(Step* step, int j, double sign, double cut, const Step* no, const Step* yes) noexcept:
    step.input, step.sign, step.cut, step.next[0], step.next[1] = j, sign, cut, no, yes
    step.table, step.mask, step.halt = 0, 0, -1


cdef class Steps:
    """The steps of a tree whose `rules` number their inputs by position in `inputs`."""

    def __cinit__(self, tuple inputs, links, rules, entries, bint refuse_unseen):
        self.inputs, self.links, self.rules, self.entries = inputs, links, rules, entries
        self.refuse_unseen = refuse_unseen
        self.slots, self.tested = np.zeros(len(links), np.int64), np.zeros(len(inputs) + 1, np.uint8)
        cdef uint8_t[::1] forms = np.zeros(len(links), np.uint8)
        cdef const Node* node
        cdef const Rule* rule
        cdef Py_ssize_t position, branch, n_steps = 1, table = 1
        for position in range(len(links)):
            node = &self.links[position]
            for branch in range(node.n_children):
                self.slots[node.first_child + branch] = n_steps + branch
            n_steps += node.n_children
            forms[position] = self.form_of(position, table)
            if forms[position] != HALT:
                rule = &self.rules[node.first_rule]
                self.tested[rule.input] = True
                if forms[position] == LEVELS:
                    n_steps += 1
                    table += len(inputs[rule.input].levels) - UNKNOWN_LEVEL
                elif not is_one_test(node, rule, &self.entries[rule.first_entry]):
                    n_steps += rule.n_entries

        self.steps = <Step*>allocate(n_steps * sizeof(Step))
        self.tables, self.has_tables, table = np.zeros(table, np.uint8), table > 1, 1
        for position in range(len(links)):
            if forms[position] == CUTS:
                self.compile_cuts(position)
            elif forms[position] == LEVELS:
                table += self.compile_levels(position, table)
            else:
                self.halt(self.steps + self.slots[position], position)

    def __dealloc__(self):
        free(self.steps)

    cdef Router router(self, Columns columns) except *:
        if columns.table.inputs is not self.inputs and columns.table.inputs != self.inputs:
            raise ValueError("the table does not hold the inputs of this tree")
        return router_of(self, columns.columns)

    cdef int form_of(self, Py_ssize_t position, Py_ssize_t table) except -1:
        if self.links[position].n_children == 0:
            return HALT
        cdef const Rule* rule = &self.rules[self.links[position].first_rule]
        described = self.inputs[rule.input]
        if described.special or rule.n_entries == 0:
            return HALT
        if described.kind != "interval":
            fits = len(described.levels) <= FREE_LEVELS + LEVELS_PER_ENTRY * <Py_ssize_t>rule.n_entries
            return LEVELS if fits and table < INT32_MAX else HALT
        # Steps see integers as doubles, which is exact only beside cuts that are small enough.
        cdef const Entry* ranges = &self.entries[rule.first_entry]
        cdef int i
        for i in range(rule.n_entries):
            if ranges[i].branch < 0:
                return HALT
            if i and not (fabs(ranges[i].cut) < EXACT_INTEGERS and ceil(ranges[i].cut) == ranges[i].key):
                return HALT
        return CUTS

    cdef void halt(self, Step* step, Py_ssize_t position) noexcept:
        compare(step, 0, 1, 0, step, step)
        step.halt = position

    cdef void compile_cuts(self, Py_ssize_t position) noexcept:
        cdef const Node* node = &self.links[position]
        cdef const Rule* rule = &self.rules[node.first_rule]
        cdef const Entry* ranges = &self.entries[rule.first_entry]
        cdef Step* step = self.steps + self.slots[position]
        cdef Step* below = self.steps + self.slots[node.first_child]
        cdef int i, missing = branch_of_missing(node, rule)
        cdef Step* low = below + ranges[0].branch
        if is_one_test(node, rule, ranges):
            if missing == ranges[0].branch:
                compare(step, rule.input, 1, ranges[1].cut, low, below + ranges[1].branch)
            else:  # NaN fails every comparison, so ask the opposite question
                # x < cut exactly when -x >= the next double above -cut.
                compare(step, rule.input, -1, nextafter(-ranges[1].cut, INFINITY), below + missing, low)
            return
        # First ask whether there is a value, then try the cuts in turn. With cuts at 30 and 50:
        #   x >= -inf? no: missing.   x >= 30? no: the first range.   x >= 50? no: the second; yes: the third.
        self.halt(below + node.n_children, position)
        cdef Step* failed = below + offset_of(node, missing)
        cdef Step* passed
        for i in range(rule.n_entries):
            passed = below + (ranges[i].branch if i == rule.n_entries - 1 else node.n_children + 1 + i)
            compare(step, rule.input, 1, ranges[i].cut if i else -INFINITY, failed, passed)
            step, failed = passed, below + ranges[i].branch

    cdef Py_ssize_t compile_levels(self, Py_ssize_t position, Py_ssize_t table) except -1:
        """Write a node's step and its table, and return the table's size."""
        cdef const Node* node = &self.links[position]
        cdef const Rule* rule = &self.rules[node.first_rule]
        cdef Step* step = self.steps + self.slots[position]
        cdef Step* below = self.steps + self.slots[node.first_child]
        compare(step, rule.input, 1, NAN, below, below)
        step.table, step.mask = table, UINT32_MAX
        self.halt(below + node.n_children, position)

        cdef Column column
        cdef int level, branch, n_levels = len(self.inputs[rule.input].levels)
        column.kind = NOMINAL if self.inputs[rule.input].kind == "nominal" else ORDINAL
        column.storage, column.n_special = INT32, 0
        for level in range(UNKNOWN_LEVEL, n_levels):
            branch = branch_of_key(&column, rule, &self.entries[0], level)
            if level == MISSING_LEVEL:
                branch = branch_of_missing(node, rule)
            elif branch == UNSEEN and not self.refuse_unseen:
                branch = rule.unseen
            # A table starts at the lowest position, which is UNKNOWN_LEVEL.
            self.tables[table + level - UNKNOWN_LEVEL] = offset_of(node, branch)
        return n_levels - UNKNOWN_LEVEL
