"""Every admissible rule on an input, whether it gains or not. Nothing is screened or ranked."""

from ..._split cimport Groups, Partition
from ..core.significance cimport count_partitions
from ..multiway.partitions cimport choices_among, visit_partitions
from .candidates cimport Candidate, begin_search, open_candidate
from .node_search cimport adopt, append_rule, group_whole
from .ranking cimport worth_of

cdef double MAX_LISTED = 300_000, MAX_WORK = 3e9  # rules; and rules times groups


cdef struct Lister:
    void* search
    Candidate* candidate
    Buffer* rules
    Buffer* entries


cdef int list_rule(void* context, Partition* partition, int size) except -1 nogil:
    cdef Lister* lister = <Lister*>context
    cdef Candidate* candidate = lister.candidate
    cdef double worth = worth_of(&(<Search>lister.search).ranking, candidate.test, partition.gain, size, candidate.most)
    (<Search>lister.search).entries.size = 0
    adopt(<Search>lister.search, candidate, partition, size, worth)
    return append_rule(<Search>lister.search, candidate, lister.rules, lister.entries)


cdef int list_rules(Search search, const Question* question, int input, Buffer* rules, Buffer* entries) except -1 nogil:
    cdef Candidate candidate
    cdef Lister lister = Lister(<void*>search, &candidate, rules, entries)
    cdef int max_branches = question.settings.limits.max_branches
    begin_search(search, question)
    if not open_candidate(search, &candidate, input):
        return 0
    group_whole(search, &candidate)
    cdef const Groups* groups = &candidate.grouping.groups
    cdef double count = count_partitions(choices_among(groups), max_branches)
    if count > MAX_LISTED or count * groups.n > MAX_WORK:
        with gil:
            raise ValueError(
                f"{groups.n} values have about {count:.3g} splits, too many to list: use best_split, or interval_bins"
            )
    return visit_partitions(candidate.bins.criterion, groups, max_branches, list_rule, &lister, search.scratch)
