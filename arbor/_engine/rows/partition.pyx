"""Rows to children, in their order. Each child owns its records.

First each row gets a byte for its branch, from its code wherever that settles it. Then the records are copied out.
"""

from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memmove, memset

from ..core.allowed_cuts cimport searched_key
from ..core.columns cimport MISSING, Columns, read_key
from ..core.memory cimport Mark, allocate, shrunk
from ..core.random cimport mix
from ..core.records cimport (
    COUNTS, UNROLLED, WEIGHTED_COUNTS, Form, Record, has_weights, prefetch_records, record_at, record_size,
)
from ..core.routing cimport UNSEEN, branch_of_key, lowest_key, route
from ..core.types cimport MAX_FREE, NOMINAL, ensure, vectorised
from .code_map cimport FIRST_CODE, CodeMap, code_of_key, code_t, only_key
from .coding cimport table_row
from .gather cimport column_pays, read_codes

import numpy as np

cdef enum:
    UNSETTLED = 254       # in place of a branch: the code does not settle it, so `route` must read the row's values
    EVERY_BRANCH = 255    # DISTRIBUTE, as a byte
    LONG_RUN = 32         # records that are quicker to move by one call than one by one
    COUNTED_RUN = 128
    SPARE = 4096          # bytes worth giving back
    LEVELS_PER_ROW = 256  # with more, filling a table of the levels' branches costs more than routing each row


cdef inline int branch_in_training(
    const Column* columns, const Rule* rule, int n_surrogates, const Entry* entries, Py_ssize_t row
) noexcept nogil:
    cdef int branch = route(columns, rule, n_surrogates, entries, row)
    return rule.unseen if branch == UNSEEN else branch


def branches_of_rows(
    Columns columns not None, const Rule[::1] rules, const Entry[::1] entries, const int64_t[::1] rows=None
):
    """Each row's branch, or DISTRIBUTE, by a primary rule and its surrogates as packing.pack_rules gives them."""
    cdef Py_ssize_t i, n = columns.n_rows if rows is None else rows.shape[0]
    cdef int8_t[::1] branches = np.empty(n, np.int8)
    if rows is not None and n and not 0 <= np.min(rows) <= np.max(rows) < columns.n_rows:
        raise ValueError("rows out of range")
    with nogil:
        for i in range(n):
            branches[i] = branch_in_training(
                columns.columns, &rules[0], rules.shape[0] - 1, &entries[0], i if rows is None else rows[i]
            )
    return np.asarray(branches)


cdef inline void set_branch_of_code(
    uint8_t* branches, const code_t* codes, Py_ssize_t n, code_t code, uint8_t branch
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t before
    for i in range(n):
        before = branches[i]  # always loading and storing makes vector code
        branches[i] = branch if codes[i] == code else before


cdef vectorised branches_by_range(
    uint8_t* branches, const code_t* codes, Py_ssize_t n, const CodeMap* code_map, const Column* column,
    const Routing* routing,
) noexcept nogil:
    """Each cut below a code moves it on from the branch of one range to that of the next.

    With ranges that go to branches 0, 2, 1 and cuts at codes 20 and 40, the steps are +2 and -1 (modulo 256):

        codes          15  20  30  50
        first range     0   0   0   0
        above 20: +2    0   0   2   2
        above 40: -1    0   0   2   1

    Code 20 may hold values on both sides of its cut, so it is UNSETTLED unless it stands for one value.
    """
    cdef const Rule* rule = rules_of(routing)
    cdef const Entry* entries = entries_of(routing) + rule.first_entry
    cdef Py_ssize_t i, c
    cdef code_t cut_codes[MAX_BRANCHES + MAX_FREE]
    cdef code_t cut
    cdef uint8_t step, branch
    cdef int64_t key = 0
    cdef bint all_allowed = True  # an imposed cut may part values that the search takes for one
    memset(branches, entries[column.n_special].branch, n)
    for c in range(column.n_special + 1, rule.n_entries):
        key = searched_key(column, lowest_key(column, entries + c))
        all_allowed &= key == lowest_key(column, entries + c)
        cut = cut_codes[c] = code_of_key(code_map, column, key)
        step = entries[c].branch - entries[c - 1].branch
        for i in range(n):
            # `step` if the code is above the cut, else 0: -True is a mask of all ones.
            branches[i] += step & -<uint8_t>(codes[i] > cut)
    for c in range(column.n_special + 1, rule.n_entries):
        branch = UNSETTLED
        if all_allowed and only_key(code_map, cut_codes[c], cut_codes[c], &key):
            branch = branch_of_key(column, rule, entries_of(routing), key)
        set_branch_of_code(branches, codes, n, cut_codes[c], branch)
    set_branch_of_code(branches, codes, n, MISSING, UNSETTLED if routing.n_surrogates else rule.missing)
    for c in range(column.n_special):
        set_branch_of_code(branches, codes, n, 1 + c, entries[c].branch)


cdef uint8_t* find_branches(
    Segment segment, const Routing* routing, const CodeView* codes, Form form, Scratch scratch
) except NULL nogil:
    """The branch of each row, as `route` gives it. The row's code saves nearly all of the raw reads."""
    cdef const Rule* rule = rules_of(routing)
    cdef const Column* column = codes.columns + rule.input
    cdef const CodeMap* code_map = codes.maps + rule.input
    cdef const uint8_t* by_level = <const uint8_t*>routing + routing.table_offset
    cdef Py_ssize_t i, n = segment.count
    cdef uint8_t* branches = <uint8_t*>scratch.take(n)
    cdef code_t* row_codes = <code_t*>scratch.take(n * sizeof(code_t))
    cdef int64_t key = 0
    if column.kind == NOMINAL and routing.table_offset == 0:
        memset(branches, UNSETTLED, n)
    elif column.kind == NOMINAL and code_map.dropped_bits:  # levels share codes, so read the levels themselves
        for i in range(n):
            if read_key(column, table_row(codes, record_at(segment.records, i, form).row), &key) == MISSING:
                branches[i] = by_level[MISSING]
            else:
                branches[i] = by_level[FIRST_CODE + key]
    else:
        read_codes(row_codes, codes, rule.input, segment, form, column_pays(codes, segment, form, 1))
        if column.kind == NOMINAL:
            for i in range(n):
                branches[i] = by_level[row_codes[i]]
        else:
            branches_by_range(branches, row_codes, n, code_map, column, routing)
    cdef uint8_t* unsettled = <uint8_t*>memchr(branches, UNSETTLED, n)
    while unsettled != NULL:
        i = unsettled - branches
        branches[i] = branch_in_training(
            codes.columns, rule, routing.n_surrogates, entries_of(routing),
            table_row(codes, record_at(segment.records, i, form).row),
        )
        unsettled = <uint8_t*>memchr(unsettled, UNSETTLED, n - i)
    return branches


cdef Routing* make_routing(
    const Rule* rules, int n_surrogates, const Buffer* entries, const Column* columns, double n_rows, Scratch scratch
) except NULL nogil:
    cdef const Column* column = columns + rules.input
    cdef size_t rules_size = (1 + n_surrogates) * sizeof(Rule), size = sizeof(Routing) + rules_size + entries.size
    cdef bint has_table = column.kind == NOMINAL and column.n_levels < LEVELS_PER_ROW * n_rows
    cdef size_t table_size = FIRST_CODE + column.n_levels if has_table else 0
    cdef Routing* routing = <Routing*>scratch.take(size + table_size)
    cdef uint8_t* by_level = <uint8_t*>routing + size
    cdef Py_ssize_t i
    routing.size, routing.n_surrogates = size + table_size, n_surrogates
    routing.table_offset = size if has_table else 0
    memset(routing.shares, 0, rules.n_branches * sizeof(double))
    memcpy(rules_of(routing), rules, rules_size)
    memcpy(entries_of(routing), entries.data, entries.size)
    if has_table:
        memset(by_level, rules.unseen, table_size)
        by_level[MISSING] = UNSETTLED if n_surrogates else rules.missing
        for i in range(rules.first_entry, rules.first_entry + rules.n_entries):
            by_level[FIRST_CODE + entries_of(routing)[i].key] = entries_of(routing)[i].branch
    return routing


cdef inline Py_ssize_t count_of(uint8_t branch, const uint8_t* branches, Py_ssize_t n) noexcept nogil:
    """By runs short enough to count in a byte, so that a vector holds as many counts as it does branches."""
    cdef uint8_t in_run
    cdef Py_ssize_t i, run, count = 0
    for run in range(n // COUNTED_RUN):
        in_run = 0
        for i in range(COUNTED_RUN):
            in_run += branches[run * COUNTED_RUN + i] == branch
        count += in_run
    for i in range(n // COUNTED_RUN * COUNTED_RUN, n):
        count += branches[i] == branch
    return count


cdef inline void move_record(char* place, const char* record, Py_ssize_t size) noexcept nogil:
    """The two may be the same. Compilers would make a call of memmove."""
    cdef Record copy
    memcpy(&copy, record, size)
    memcpy(place, &copy, size)


cdef inline void copy_to_both(char** ends, const char* record, uint8_t branch, Py_ssize_t size) noexcept nogil:
    """Only the end of the record's own child moves on. An `if` would be mispredicted half the time.

    The other child gets a record past its end, which its SLACK has room for.
    """
    cdef Py_ssize_t word
    cdef uint64_t copy
    for word in range(size // 8):
        copy = (<const uint64_t*>record)[word]
        (<uint64_t*>ends[0])[word] = (<uint64_t*>ends[1])[word] = copy
    ends[0] += size - branch * size
    ends[1] += branch * size


cdef inline void copy_to_two(
    char* lower, char* upper, Segment segment, const uint8_t* branches, Py_ssize_t size
) noexcept nogil:
    cdef char* ends[2]
    cdef Py_ssize_t group, i
    ends[0], ends[1] = lower, upper
    for group in range(segment.count // UNROLLED):
        prefetch_records(segment.records + group * UNROLLED * size, size)
        prefetch_records(ends[0], size)
        prefetch_records(ends[1], size)
        for i in range(UNROLLED):
            copy_to_both(ends, segment.records + (group * UNROLLED + i) * size, branches[group * UNROLLED + i], size)
    for i in range(segment.count // UNROLLED * UNROLLED, segment.count):
        copy_to_both(ends, segment.records + i * size, branches[i], size)


cdef void pick_out(
    Segment few, uint8_t branch, Segment segment, const uint8_t* branches, Py_ssize_t size
) noexcept nogil:
    """Move the few records of one branch out of a segment, and close its gaps by whole runs."""
    cdef const uint8_t* found
    cdef Py_ssize_t i, place, following
    if few.count == 0:
        return
    following = <const uint8_t*>memchr(branches, branch, segment.count) - branches
    for i in range(few.count):
        place = following
        found = <const uint8_t*>memchr(branches + place + 1, branch, segment.count - place - 1)
        following = segment.count if found == NULL else found - branches
        memcpy(few.records + i * size, segment.records + place * size, size)
        memmove(
            segment.records + (place - i) * size, segment.records + (place + 1) * size, (following - place - 1) * size
        )


cdef inline void copy_to_children(
    Segment* children, int n_children, Segment segment, const uint8_t* branches, const double* shares,
    bint distributes, Py_ssize_t size,
) noexcept nogil:
    cdef char* ends[MAX_BRANCHES]
    cdef Py_ssize_t i
    cdef int b, largest = 0
    cdef Record* fraction
    if n_children == 2 and not distributes:
        copy_to_two(children[0].records, children[1].records, segment, branches, size)
        return
    for b in range(n_children):
        ends[b] = children[b].records
        largest = b if shares[b] > shares[largest] else largest
    for i in range(segment.count):
        if branches[i] != EVERY_BRANCH:
            move_record(ends[branches[i]], segment.records + i * size, size)
            ends[branches[i]] += size
            continue
        # Each child gets its share of the weight, and only the largest counts the row.
        for b in range(n_children):
            fraction = <Record*>memcpy(ends[b], segment.records + i * size, size)
            fraction.first *= shares[b]
            fraction.count = fraction.count if b == largest else 0
            ends[b] += size


cdef int partition(
    Segment* children, Segment* parent, bint uses_up, const Routing* routing, const CodeView* codes,
    const Layout* layout, Scratch scratch,
) except -1 nogil:
    """If it `uses_up` the parent, the largest child closes ranks in the parent's memory, which is in cache."""
    cdef Mark mark = scratch.mark
    cdef Segment segment = parent[0]
    cdef const uint8_t* branches = find_branches(segment, routing, codes, layout.form, scratch)
    cdef int b, heir = 0, n_children = rules_of(routing).n_branches
    cdef Py_ssize_t size = record_size(layout.form), n_placed = 0
    cdef Py_ssize_t n_distributed = count_of(EVERY_BRANCH, branches, segment.count) if has_weights(layout.form) else 0
    for b in range(n_children):
        if b < n_children - 1:
            children[b].count = count_of(b, branches, segment.count) + n_distributed
        else:
            children[b].count = segment.count - n_placed
            ensure(children[b].count == count_of(b, branches, segment.count) + n_distributed)
        n_placed += children[b].count - n_distributed
        heir = b if children[b].count > children[heir].count else heir
    cdef bint inherits = uses_up and n_distributed == 0  # a fraction would change the record that the next is made of
    for b in range(n_children):
        if not (inherits and b == heir):
            children[b].records = <char*>allocate(children[b].count * size)
    if inherits:
        children[heir].records, parent.records = segment.records, NULL
    if inherits and n_children == 2 and children[1 - heir].count * LONG_RUN < segment.count:
        pick_out(children[1 - heir], 1 - heir, segment, branches, size)
    elif size == 8:  # a constant size turns each memcpy into plain moves
        copy_to_children(children, n_children, segment, branches, routing.shares, False, 8)
    elif size == 16:
        copy_to_children(children, n_children, segment, branches, routing.shares, n_distributed > 0, 16)
    else:
        copy_to_children(children, n_children, segment, branches, routing.shares, n_distributed > 0, 24)
    if inherits and (segment.count - children[heir].count) * size > SPARE:
        children[heir].records = <char*>shrunk(segment.records, children[heir].count * size)
    if uses_up:
        free(parent.records)  # at once, so that the rows are never all held twice
        parent[0] = Segment(NULL, 0)
    scratch.mark = mark
    return 0


cdef int relabel(
    Segment* labelled, Segment segment, const Routing* routing, const CodeView* codes, const Layout* layout,
    Scratch scratch,
) except -1 nogil:
    """The rows that have one branch, with that branch as their class."""
    cdef Mark mark = scratch.mark
    cdef const uint8_t* branches = find_branches(segment, routing, codes, layout.form, scratch)
    cdef Form form = WEIGHTED_COUNTS if has_weights(layout.form) else COUNTS
    cdef Py_ssize_t i, count = 0
    cdef const Record* source
    cdef Record* record
    labelled.records = <char*>allocate(segment.count * record_size(form))
    for i in range(segment.count):
        source, record = record_at(segment.records, i, layout.form), record_at(labelled.records, count, form)
        record.row, record.label, record.count = source.row, branches[i], source.count
        if has_weights(form):
            record.first = source.first
        # The next record overwrites a distributed one.
        count += branches[i] != EVERY_BRANCH
    labelled.count = count
    scratch.mark = mark
    return 0


cdef int sample(
    Segment* kept, Segment segment, const Sampling* sampling, const CodeView* codes, const Layout* layout,
    int64_t first_row,
) except -1 nogil:
    cdef const double* chances = <const double*>(sampling + 1)
    cdef Py_ssize_t i, size = record_size(layout.form)
    cdef const Record* record
    cdef int64_t draw
    kept[0] = Segment(<char*>allocate(segment.count * size), 0)
    for i in range(segment.count):
        record = record_at(segment.records, i, layout.form)
        # The top 53 bits of the row's hash are uniform on 0 .. 2**53, and a double holds them exactly.
        draw = mix(sampling.seed + first_row + table_row(codes, record.row)) >> 11
        if draw < chances[record.label] * 2.0 ** 53:
            memcpy(kept.records + kept.count * size, record, size)
            kept.count += 1
    return 0
