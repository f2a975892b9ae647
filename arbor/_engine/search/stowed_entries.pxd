# A split node's entries wait for the end of growth. Those of levels need only 5 of their 24 bytes meanwhile.
#
# Rule follows rule, each padded to whole words: its entries as they are, or all its levels and then their branches.

from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy

from ..core.memory cimport Buffer, append, extend, release
from ..core.types cimport NOMINAL, Column, Entry, Rule

cdef enum:
    MANY_ENTRIES = 256  # fewer are not worth stowing


cdef inline size_t stowed_size(const Rule* rule, const Column* columns) noexcept nogil:
    if columns[rule.input].kind != NOMINAL:
        return rule.n_entries * sizeof(Entry)
    return (rule.n_entries * (sizeof(int32_t) + sizeof(int8_t)) + 7) & ~<size_t>7


cdef inline int stow_entries(
    Buffer* stowed, Buffer* entries, const Buffer* rules, const Column* columns
) except -1 nogil:
    """Move the entries of some rules to `stowed`, if they are many."""
    cdef const Rule* rule = <const Rule*>rules.data
    cdef const Entry* own
    cdef int32_t* levels
    cdef Py_ssize_t i
    if entries.size < MANY_ENTRIES * sizeof(Entry):
        return 0
    while <const char*>rule < rules.data + rules.size:
        own = <const Entry*>entries.data + rule.first_entry
        if columns[rule.input].kind == NOMINAL:
            levels = <int32_t*>extend(stowed, stowed_size(rule, columns))
            for i in range(rule.n_entries):
                levels[i], (<int8_t*>(levels + rule.n_entries))[i] = own[i].key, own[i].branch
        else:
            append(stowed, own, stowed_size(rule, columns))
        rule += 1
    release(entries)
    return 0


cdef inline const char* unstow_entries(
    Entry* zeros, const char* stowed, const Rule* rule, const Column* columns
) noexcept nogil:
    """Write one rule's entries over zeros, and return where those of the next are stowed."""
    cdef const int32_t* levels = <const int32_t*>stowed
    cdef Py_ssize_t i
    if columns[rule.input].kind == NOMINAL:
        for i in range(rule.n_entries):
            zeros[i].key, zeros[i].branch = levels[i], (<const int8_t*>(levels + rule.n_entries))[i]
    else:
        memcpy(zeros, stowed, stowed_size(rule, columns))
    return stowed + stowed_size(rule, columns)
