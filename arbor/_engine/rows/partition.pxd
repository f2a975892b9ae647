from libc.stdint cimport int64_t, uint64_t

from ..core.memory cimport Buffer, Scratch
from ..core.records cimport Layout, Segment
from ..core.types cimport MAX_BRANCHES, Column, Entry, Rule
from .coding cimport CodeView


# All that is needed to send a node's rows to its children, in one block that can travel to a shard.
# Followed in memory by the primary rule, its surrogates, their entries, and perhaps the branch of each level.
cdef struct Routing:
    int64_t size
    int64_t table_offset  # 0 if there is no table of levels
    int64_t n_surrogates
    double shares[MAX_BRANCHES]  # of a distributed row's weight


# Followed in memory by the chance of keeping a row of each class, or one chance if there are no classes.
cdef struct Sampling:
    uint64_t seed


cdef Routing* make_routing(
    const Rule* rules, int n_surrogates, const Buffer* entries, const Column* columns, double n_rows, Scratch scratch
) except NULL nogil
cdef int partition(
    Segment* children, Segment* parent, bint uses_up, const Routing* routing, const CodeView* codes,
    const Layout* layout, Scratch scratch,
) except -1 nogil
cdef int relabel(
    Segment* labelled, Segment segment, const Routing* routing, const CodeView* codes, const Layout* layout,
    Scratch scratch,
) except -1 nogil
cdef int sample(
    Segment* kept, Segment segment, const Sampling* sampling, const CodeView* codes, const Layout* layout,
    int64_t first_row,
) except -1 nogil


cdef inline Rule* rules_of(const Routing* routing) noexcept nogil:
    return <Rule*>(routing + 1)


cdef inline Entry* entries_of(const Routing* routing) noexcept nogil:
    return <Entry*>(rules_of(routing) + 1 + routing.n_surrogates)
