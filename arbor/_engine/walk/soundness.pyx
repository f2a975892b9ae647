"""A tree's arrays as bytes, and whether arrays from outside are safe for kernels to walk."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..core.types cimport (
    CLASSES, DISTRIBUTE, INTERVAL, MAX_BRANCHES, NO_BRANCH, NOMINAL, OPTIMIZED, ORDINAL, Entry, Node, Rule,
)

import numpy as np

# Columns of what `outline` gives.
cdef enum:
    KIND
    N_LEVELS
    N_SPECIAL

cdef dict KINDS = {"interval": INTERVAL, "ordinal": ORDINAL, "nominal": NOMINAL}
cdef double PROBABILITY_SLACK = 1e-5


def masked_bytes(const uint64_t[::1] words, const uint64_t[::1] mask):
    """The bytes of records, each ANDed with the mask. Padding would otherwise give away whatever memory held."""
    cdef Py_ssize_t i, k, width = len(mask), n_records = len(words) // width
    cdef bytes result = PyBytes_FromStringAndSize(NULL, n_records * width * sizeof(uint64_t))
    cdef uint64_t* copy = <uint64_t*>PyBytes_AS_STRING(result)
    for i in range(n_records):
        for k in range(width):
            copy[i * width + k] = words[i * width + k] & mask[k]
    return result


def outline(inputs):
    """What `check_tree` needs to know of the inputs."""
    figures = [(KINDS[described.kind], len(described.levels), len(described.special)) for described in inputs]
    return np.array(figures, np.int32).reshape(len(inputs), N_SPECIAL + 1)


cdef inline bint is_branch(int32_t branch, const Rule* rule) noexcept:
    return NO_BRANCH <= branch < rule.n_branches


cdef bint fits(const Rule* rule, const Entry* entries, const int32_t* described, bint is_primary) noexcept:
    """Whether the entries, which lie within their array, are as types.pxd describes them."""
    cdef Py_ssize_t i, n_special = described[N_SPECIAL]
    cdef bint has_ranges = described[KIND] != NOMINAL
    cdef int64_t key = 0 if has_ranges else -1
    cdef double cut = -INFINITY
    cdef const Entry* entry
    if rule.n_entries < n_special + has_ranges or not (is_branch(rule.missing, rule) and is_branch(rule.unseen, rule)):
        return False
    if is_primary and (rule.missing == NO_BRANCH or (rule.unseen == NO_BRANCH and described[KIND] != INTERVAL)):
        return False
    for i in range(rule.n_entries):
        entry = entries + rule.first_entry + i
        if not is_branch(entry.branch, rule):
            return False
        if has_ranges and i >= n_special and entry.branch < 0 and (is_primary or entry.branch == DISTRIBUTE):
            return False
        if i < n_special + has_ranges:  # the first range is unbounded below
            continue
        if not (entry.cut >= cut if described[KIND] == INTERVAL else key < entry.key < described[N_LEVELS]):
            return False
        key, cut = entry.key, entry.cut
    return True


cdef check_links(const int64_t[::1] ids, const Node[::1] links):
    """Raise ValueError unless the nodes form one tree, breadth first, with distinct ids."""
    cdef Py_ssize_t position, child, n_placed = 1, n_nodes = len(links)
    cdef const Node* node
    cdef bint ids_ascend = True
    if n_nodes == 0 or len(ids) != n_nodes or ids[0] != 0 or links[0].parent != -1 or links[0].depth != 0:
        raise ValueError("each node needs an id, and the first must be the root, with id 0")
    for position in range(n_nodes):
        node = &links[position]
        if position >= n_placed:
            raise ValueError(f"no path leads from the root to node {ids[position]}")
        if not (0 <= node.n_children <= n_nodes - n_placed and 0 <= node.first_child <= n_nodes):
            raise ValueError(f"node {ids[position]} has children that are absent")
        for child in range(n_placed, n_placed + node.n_children):
            if node.first_child != n_placed or links[child].parent != position or links[child].depth != node.depth + 1:
                raise ValueError(f"node {ids[position]} and its children do not agree")
        n_placed += node.n_children
        ids_ascend &= position == 0 or ids[position - 1] < ids[position]
    if not ids_ascend:
        in_order = np.sort(ids)
        if in_order[0] < 0 or (in_order[1:] == in_order[:n_nodes - 1]).any():
            raise ValueError("each node needs an id of its own, 0 or more")


def check_tree(
    ids, const Node[::1] links, const Rule[::1] rules, const Entry[::1] entries, const int32_t[:, ::1] inputs
):
    """Raise ValueError unless the nodes are a tree whose rules fit them and their inputs, as `outline` gives those."""
    check_links(ids, links)
    cdef Py_ssize_t i, position, n_rules = len(rules), n_entries = len(entries)
    cdef const Entry* table = &entries[0] if n_entries else NULL
    cdef const Rule* rule
    cdef const Node* node
    for i in range(n_rules):
        rule = &rules[i]
        if not (
            0 <= rule.input < inputs.shape[0] and 2 <= rule.n_branches <= MAX_BRANCHES and 0 <= rule.method <= OPTIMIZED
            and rule.n_entries >= 0 and 0 <= rule.first_entry <= n_entries - rule.n_entries
            and fits(rule, table, &inputs[rule.input, 0], False)
        ):
            raise ValueError("a rule does not fit its input")
    for position in range(len(links)):
        node = &links[position]
        if node.n_children == 0:
            continue
        if min(node.first_rule, node.n_surrogates, node.n_competitors) < 0 or (
            <int64_t>node.first_rule + node.n_surrogates + node.n_competitors >= n_rules
        ):
            raise ValueError("a node has rules that are absent")
        rule = &rules[node.first_rule]
        if rule.n_branches != node.n_children or not fits(rule, table, &inputs[rule.input, 0], True):
            raise ValueError("a node's rule does not send every row to its children")
        for i in range(node.n_surrogates):
            if rule[1 + i].n_branches > rule.n_branches:
                raise ValueError("a node has a surrogate with more branches than its rule")


def check_figures(const double[:, :] summaries, const double[:, :] values, bint has_classes):
    """Raise ValueError unless these could be the summaries and estimates of one output."""
    cdef Py_ssize_t position, k
    cdef double total
    for position in range(summaries.shape[0]):
        for k in range(summaries.shape[1] if has_classes else min(summaries.shape[1], <Py_ssize_t>CLASSES)):
            if not 0 <= summaries[position, k] < INFINITY:
                raise ValueError("the rows, weight and counts of a node must be finite, and 0 or more")
    for position in range(values.shape[0]):
        total = 0
        for k in range(values.shape[1]):
            if not isfinite(values[position, k]):
                raise ValueError("the prediction of a node must be finite")
            total += values[position, k] if values[position, k] >= 0 else INFINITY
        if has_classes and fabs(total - 1) > PROBABILITY_SLACK:
            raise ValueError("the probabilities of a node must be 0 or more and add up to 1")
