"""The two steps of growth, for one thread: search a node for its rules, and branch on the primary one."""

cimport cython
from cpython.time cimport monotonic
from libc.math cimport INFINITY, M_LN10
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memcpy, memset

from ..core.elementary cimport log
from ..core.evidence cimport second_logworth
from ..core.flags cimport count_flags, draw_flags, next_flagged
from ..core.impurities cimport AGREEMENT
from ..core.interrupts cimport allow_interrupt
from ..core.memory cimport Buffer, Mark, Scratch, append, release, take_zeros
from ..core.random cimport mix
from ..core.records cimport Layout, make_layout
from ..core.settings cimport BINS_PER_BRANCH, IN_SEARCH, LARGEST_BRANCH, Limits, Settings
from ..core.types cimport CLASSES, DISTRIBUTE, MAX_BRANCHES, NOMINAL, ROWS, WEIGHT, Entry, Rule
from ..rows.code_map cimport SMOOTH
from ..rows.coding cimport Coding
from ..rows.histogram cimport Histogram, grid_of, release_histogram
from ..rows.partition cimport Routing, Sampling, make_routing
from ..rows.store cimport PARTITION, RELABEL, SAMPLE, TRIAL, Request, Rows, Store, free_rows, unpack_rows
from . cimport arboretum
from .candidates cimport Question, Search
from .child_histograms cimport fewest_bins, hand_down_histogram
from .every_rule cimport list_rules
from .growing_tree cimport (
    GrowingNode, GrowingTree, OpenLeaf, can_split, close_node, is_open, leaf_of, needs_bins, new_nodes, primary_of,
)
from .monotonic cimport bound_children, check_order
from .node_search cimport Answer, find_even_rule, find_rules
from .stowed_entries cimport stow_entries
from .sweep cimport most_rows_swept

import numpy as np

cdef enum:
    NODE_ROWS = 100  # what a node costs before any rows, in rows
    MAX_TRIALS = 32  # inputs that are tried for a split that gains nothing itself but lets a child gain
    FEW_INPUTS = 3   # counting one input in this many by itself costs as much as counting all of them together
    N_SURVEYED = 64  # inputs that show what kind of table it is
    OVERTIME = 8     # a packed subtree may run this many times over a call's share, since stopping means packing again

cdef double DISCRETE_SHARE = 0.3  # of the rows that are swept, where few bins hold rows and so screening is cheap
cdef double MAX_SECONDS = 0.25  # of one call to `grow`: some cells take long, and Ctrl-C must get in


cdef void balance_sample(double* chances, const double* summary, int n_classes, double size) noexcept nogil:
    """Chances of keeping a row that take rare classes whole and equally many rows of the others."""
    cdef double rows, left, quota = 0
    cdef int k, n_large
    chances[0] = size / summary[ROWS]
    # For a sample of 90 from classes of 10, 100 and 200 rows, the quota goes from 30 to 40 once the 10 are taken whole.
    for _ in range(n_classes):
        left, n_large = size, 0
        for k in range(n_classes):
            rows = summary[ROWS] * summary[CLASSES + k] / summary[WEIGHT]
            if rows <= quota:
                left -= rows
            else:
                n_large += 1
        quota = left / max(n_large, 1)
    for k in range(n_classes):
        chances[k] = quota * summary[WEIGHT] / (summary[ROWS] * summary[CLASSES + k])


cdef bint is_mostly_discrete(Coding coding) noexcept:
    """Whether most of some evenly spaced inputs repeat their values."""
    cdef Py_ssize_t i, n_discrete = 0, n = min(coding.n_inputs, N_SURVEYED)
    for i in range(n):
        n_discrete += coding.maps[i * coding.n_inputs // n].kind != SMOOTH
    return 2 * n_discrete > n


cdef inline void set_aside(Buffer* buffer, Buffer* idle) noexcept nogil:
    """Empty a buffer, and keep its memory for reuse unless some is kept already."""
    if idle.data == NULL:
        idle[0], buffer[0] = buffer[0], idle[0]
    else:
        release(buffer)


@cython.final
cdef class Grower:
    cdef GrowingTree tree
    cdef Store store
    cdef Settings settings
    cdef Layout layout
    cdef Scratch scratch
    cdef Search searcher
    cdef Buffer stack
    cdef Buffer rivals
    cdef Buffer spare_entries
    cdef Buffer packed
    cdef Scratch arena
    cdef Buffer idle_rules  # from the last node that was split, for the next that is searched
    cdef Buffer idle_entries
    # Rows and their histogram that stand in for the node's own during one search.
    cdef Rows sampled
    cdef Rows labelled
    cdef Rows tried[MAX_BRANCHES]
    cdef Histogram temporary
    cdef double most_swept  # rows of a node
    cdef bint draws_few     # inputs for each node, so that counting those beats subtracting all

    def __cinit__(self, GrowingTree tree not None):
        self.tree, self.store, self.settings, self.layout = tree, tree.store, tree.settings, tree.layout
        self.scratch, self.arena = Scratch(), Scratch()
        tree.arenas.each.append(self.arena)
        self.searcher = Search(self.store, self.scratch)
        self.most_swept = most_rows_swept(&self.settings, &self.layout) if tree.can_sweep else 0
        cdef int n_drawn = self.settings.limits.max_features
        self.draws_few = n_drawn > 0 and self.are_few(n_drawn) and FEW_INPUTS * n_drawn <= tree.n_allowed
        if self.layout.n_classes > 2 and not self.draws_few and is_mostly_discrete(self.store.coding):
            self.most_swept *= DISCRETE_SHARE

    def __dealloc__(self):
        cdef int b
        release(&self.stack)
        release(&self.rivals)
        release(&self.spare_entries)
        release(&self.packed)
        release(&self.idle_rules)
        release(&self.idle_entries)
        release_histogram(&self.temporary)
        free_rows(&self.sampled)
        free_rows(&self.labelled)
        for b in range(MAX_BRANCHES):
            free_rows(self.tried + b)

    cdef int fill_temporary(self, const GrowingNode* node, Question* question, const uint8_t* inputs) except -1 nogil:
        """Give a question a new histogram of its rows, with bins for the flagged inputs or with NULL for all."""
        self.store.plan(
            &self.temporary, grid_of(&node.histogram), question.rows, &question.layout, question.summary, inputs,
            fewest_bins(&question.settings.limits), self.scratch,
        )
        question.histogram = &self.temporary
        return self.store.fill(&self.temporary, question.rows, question.layout, self.scratch)

    cdef inline bint are_few(self, Py_ssize_t n_searched) noexcept nogil:
        return FEW_INPUTS * n_searched <= self.store.coding.n_inputs and not self.store.coding.columns.is_sparse

    cdef inline bint is_swept(self, const Question* question) noexcept nogil:
        # A search may have other limits than the tree.
        return question.summary[ROWS] <= self.most_swept and most_rows_swept(question.settings, &self.layout) > 0

    cdef int count_allowed(self, const GrowingNode* node, Question* question, Py_ssize_t n_allowed) except -1 nogil:
        """Give a question the least histogram that serves the inputs that it allows."""
        cdef Py_ssize_t j, n_inputs = self.store.coding.n_inputs
        cdef const uint8_t* allowed = question.allowed
        if not self.is_swept(question):
            return self.fill_temporary(node, question, allowed if self.are_few(n_allowed) else NULL)
        cdef uint8_t* counted = <uint8_t*>take_zeros(self.scratch, n_inputs)
        j = next_flagged(allowed, 0, n_inputs)
        while j < n_inputs:
            counted[j] = needs_bins(self.tree, j)
            j = next_flagged(allowed, j + 1, n_inputs)
        return self.fill_temporary(node, question, counted)

    cdef uint8_t* allowed_inputs(self, const GrowingNode* node, Py_ssize_t* count) except NULL nogil:
        cdef Py_ssize_t n_inputs = self.store.coding.n_inputs
        cdef uint8_t* allowed = <uint8_t*>memcpy(self.scratch.take(n_inputs), self.tree.allowed, n_inputs)
        cdef const GrowingNode* ancestor = node.parent
        count[0] = count_flags(allowed, n_inputs)  # a session narrows them for one search
        while self.settings.limits.use_var_once and ancestor != NULL:
            count[0] -= allowed[primary_of(ancestor).input]
            allowed[primary_of(ancestor).input] = False
            ancestor = ancestor.parent
        return allowed

    cdef double* try_primary(self, GrowingNode* node, Rows* rows, bint without_missing) except NULL nogil:
        """Put the rows of each branch in `tried`, and return their summaries. Missing values can be set aside."""
        cdef Rule* rule = primary_of(node)
        cdef int n = rule.n_branches, missing = rule.missing
        if without_missing:
            missing = min(n, MAX_BRANCHES - 1)
            rule.n_branches = missing + 1
        cdef Request request = Request(TRIAL, self.layout, rule.n_branches, NULL, 0)
        cdef Routing* routing = self.routing_of(node, missing)
        rule.n_branches, request.payload, request.size = n, routing, routing.size
        if missing == DISTRIBUTE:
            self.set_shares(node, routing)
        cdef double* summaries = <double*>self.scratch.take((n + 1) * self.layout.summary_width * sizeof(double))
        self.store.derive(&request, rows, self.tried, summaries, self.scratch)
        return summaries

    cdef int discard_tried(self) except -1 nogil:
        cdef int b
        for b in range(MAX_BRANCHES):
            if self.tried[b].segments != NULL or self.tried[b].name:
                self.store.discard(self.tried + b)
        return 0

    cdef inline bint leaves_missing_out(self, const GrowingNode* node) noexcept nogil:
        return self.settings.policies[primary_of(node).input] != IN_SEARCH

    cdef int find_confirmed(
        self, GrowingNode* node, Question* question, Answer* answer, uint8_t* allowed, Py_ssize_t n_searched
    ) except -1 nogil:
        """Find the best rules. Where alpha must be confirmed, pass over each input whose rule fails the second test."""
        cdef const Limits* limits = &question.settings.limits
        cdef const double* branches
        cdef double worth
        question.allowed = allowed
        if question.histogram != &node.histogram:
            self.count_allowed(node, question, n_searched)
        find_rules(self.searcher, question, answer, &node.rules, &node.entries)
        if not limits.confirms:
            return 0
        while answer.n_rules:
            branches = self.try_primary(node, question.rows, self.leaves_missing_out(node))
            self.discard_tried()
            worth = second_logworth(
                &answer.test, answer.gain, answer.choices, branches, primary_of(node).n_branches, &self.layout
            )
            if worth - (log(n_searched) / M_LN10 if limits.kass else 0) >= limits.min_worth:
                break
            allowed[primary_of(node).input] = False
            node.rules.size = node.entries.size = 0
            find_rules(self.searcher, question, answer, &node.rules, &node.entries)
        return 0

    cdef int lets_a_child_gain(self, GrowingNode* node, Question question, Py_ssize_t n_allowed) except -1 nogil:
        cdef const double* summaries = self.try_primary(node, &node.rows, self.leaves_missing_out(node))
        cdef Answer answer
        cdef int b
        answer.n_rules, question.n_wanted = 0, 1
        for b in range(primary_of(node).n_branches):
            question.rows, question.summary = self.tried + b, summaries + b * self.layout.summary_width
            if answer.n_rules == 0 and can_split(question.summary, node.depth + 1, question.settings):
                self.rivals.size = self.spare_entries.size = 0
                self.count_allowed(node, &question, n_allowed)
                find_rules(self.searcher, &question, &answer, &self.rivals, &self.spare_entries)
        self.discard_tried()
        return answer.n_rules

    cdef int split_evenly(self, GrowingNode* node, Question* question, int input) except -1 nogil:
        """Give the node an input's most even rule, and return whether it has any."""
        cdef Mark mark = self.scratch.mark
        cdef uint8_t* alone
        if question.histogram != &node.histogram:
            alone = <uint8_t*>take_zeros(self.scratch, self.store.coding.n_inputs)
            alone[input] = True
            self.fill_temporary(node, question, alone)
            self.scratch.mark = mark
        return find_even_rule(self.searcher, question, input, &node.rules, &node.entries)

    cdef int split_on_trial(self, GrowingNode* node, Question* question) except -1 nogil:
        """Give a node where nothing gains, as in a balanced XOR, a rule all the same. Return whether it has one.

        That is the first input's even split that lets a child gain, or failing that the first input's.
        """
        cdef const Limits* limits = &question.settings.limits
        cdef int j, first = -1, n_tried = 0
        if limits.min_worth > 0 or arboretum.stops_without_gain(limits) or node.depth + 2 > limits.max_depth:
            return False
        if limits.l2 or question.rows == &self.sampled or node.summary[ROWS] < limits.leaf_size + limits.split_size:
            return False
        cdef Py_ssize_t n_allowed
        question.allowed = self.allowed_inputs(node, &n_allowed)
        if question.histogram != &node.histogram and not self.tree.can_sweep:  # one count serves all inputs
            self.keep_histogram(node, question)
        for j in range(self.store.coding.n_inputs):
            # Under a monotonic constraint, branches with equal means would pin each other.
            if n_tried == MAX_TRIALS or not question.allowed[j] or self.settings.directions[j]:
                continue
            allow_interrupt()
            if self.split_evenly(node, question, j):
                if self.lets_a_child_gain(node, question[0], n_allowed):
                    return True
                if n_tried == 0:
                    first = j
                n_tried += 1
                node.rules.size = node.entries.size = 0
        return first >= 0 and self.split_evenly(node, question, first)

    cdef int search_inputs(self, GrowingNode* node, Question* question, Answer* answer) except -1 nogil:
        """Search max_features inputs. While they offer no rule, as sparse ones often do, draw twice as many others."""
        cdef Py_ssize_t n_inputs = self.store.coding.n_inputs, wanted = self.settings.limits.max_features
        cdef Py_ssize_t n_left, n_drawn
        cdef uint8_t* left = self.allowed_inputs(node, &n_left)
        if wanted == 0:
            return self.find_confirmed(node, question, answer, left, n_left)
        cdef uint8_t* drawn = <uint8_t*>self.scratch.take(n_inputs)
        while answer.n_rules == 0 and n_left:
            n_drawn = draw_flags(drawn, left, n_inputs, n_left, wanted, mix(node.seed) + wanted)
            self.find_confirmed(node, question, answer, drawn, n_drawn)
            wanted, n_left = 2 * wanted, n_left - n_drawn
        return 0

    cdef int draw_sample(self, GrowingNode* node, Question* question, Settings* settings) except -1 nogil:
        """Put a NODESIZE sample in place of the question's rows, reweighted to the node's classes."""
        cdef int k, n_classes = self.layout.n_classes
        cdef size_t size = sizeof(Sampling) + max(n_classes, 1) * sizeof(double)
        cdef Sampling* sampling = <Sampling*>self.scratch.take(size)
        cdef double* summary = <double*>self.scratch.take(self.layout.summary_width * sizeof(double))
        cdef double* weights = <double*>self.scratch.take(n_classes * sizeof(double))
        cdef Request request = Request(SAMPLE, self.layout, 1, sampling, size)
        sampling.seed = mix(node.seed)
        balance_sample(<double*>(sampling + 1), node.summary, n_classes, settings.limits.node_size)
        self.store.derive(&request, &node.rows, &self.sampled, summary, self.scratch)
        cdef double share = summary[WEIGHT] / node.summary[WEIGHT]
        for k in range(n_classes):
            weights[k] = settings.class_weights[k]
            if summary[CLASSES + k] > 0:
                weights[k] *= share * node.summary[CLASSES + k] / summary[CLASSES + k]
        settings.class_weights = weights
        settings.limits.min_weight *= share
        question.rows, question.summary = &self.sampled, summary
        return 0

    cdef Routing* routing_of(self, const GrowingNode* node, int missing) except NULL nogil:
        """The node's rules as they stand, with this branch for the missing values that no surrogate places."""
        cdef int own = primary_of(node).missing
        primary_of(node).missing = missing
        try:
            return make_routing(
                primary_of(node), node.n_surrogates, &node.entries, self.store.coding.columns.columns,
                node.summary[ROWS], self.scratch,
            )
        finally:
            primary_of(node).missing = own

    cdef double* label_by_branch(self, const GrowingNode* node, Rows* rows) except NULL nogil:
        """Set `labelled` to the rows that have one branch, and return the branches' weights as their summary."""
        cdef double* summary = <double*>self.scratch.take((CLASSES + primary_of(node).n_branches) * sizeof(double))
        cdef const Routing* routing = self.routing_of(node, DISTRIBUTE)
        cdef Request request = Request(RELABEL, self.layout, 1, routing, routing.size)
        self.store.derive(&request, rows, &self.labelled, summary, self.scratch)
        return summary

    cdef int find_surrogates(self, GrowingNode* node, Rows* rows) except -1 nogil:
        """Search the other inputs for rules that agree with the primary one, and put them right after it."""
        cdef Py_ssize_t j, n_inputs = self.store.coding.n_inputs, n_branches = primary_of(node).n_branches
        cdef uint8_t* allowed = <uint8_t*>self.scratch.take(n_inputs)
        cdef Settings settings
        cdef Answer answer
        memset(&settings, 0, sizeof(settings))
        settings.limits.kernel, settings.limits.finds_surrogates = AGREEMENT, True
        settings.limits.n_classes = settings.limits.max_branches = n_branches
        settings.limits.n_outputs = 1
        settings.limits.leaf_size = settings.limits.split_size = settings.limits.max_depth = 1
        settings.limits.exhaustive = self.settings.limits.exhaustive
        settings.limits.search_bins = BINS_PER_BRANCH * n_branches
        settings.limits.short_cuts = self.settings.limits.short_cuts
        settings.limits.short_run = self.settings.limits.short_run
        settings.class_weights = self.settings.class_weights + self.layout.n_classes  # ones
        settings.policies = <int8_t*>memset(self.scratch.take(n_inputs), LARGEST_BRANCH, n_inputs)
        settings.directions = <int8_t*>take_zeros(self.scratch, n_inputs)
        for j in range(n_inputs):  # routing by a constrained input would break its constraint
            allowed[j] = j != primary_of(node).input and self.settings.directions[j] == 0
        cdef Question question = Question(
            settings=&settings, layout=make_layout(n_branches, self.settings.limits.weighted, AGREEMENT),
            rows=&self.labelled, histogram=NULL, summary=self.label_by_branch(node, rows), allowed=allowed,
            n_wanted=self.settings.limits.max_surrogates, log_depth_factor=0, lowest=-INFINITY, highest=INFINITY,
        )
        if can_split(question.summary, 0, &settings):
            self.rivals.size = 0
            append(&self.rivals, primary_of(node) + 1, node.n_competitors * sizeof(Rule))
            node.rules.size = sizeof(Rule)
            self.fill_temporary(node, &question, NULL)
            find_rules(self.searcher, &question, &answer, &node.rules, &node.entries)
            append(&node.rules, self.rivals.data, self.rivals.size)
            node.n_surrogates = answer.n_rules
        return self.store.discard(&self.labelled)

    cdef inline bint needs_all_at_root(self, const GrowingNode* node) noexcept nogil:
        """Only bins show which inputs have gaps in rows that lie elsewhere."""
        return node.parent == NULL and self.store.codes is None

    cdef int keep_histogram(self, GrowingNode* node, Question* question) except -1 nogil:
        """Give the node a histogram that serves every search of it, and that its children may inherit."""
        cdef bint few = self.are_few(self.tree.n_allowed) and not self.needs_all_at_root(node)
        self.fill_temporary(node, question, self.tree.allowed if few else NULL)
        node.histogram, self.temporary = self.temporary, node.histogram
        question.histogram = &node.histogram
        return 0

    cdef int pose_question(self, GrowingNode* node, Settings* settings, Question* question) except -1 nogil:
        """Ask about the node's rows or a sample of them. Return whether they can be split.

        The question has no histogram where it costs less to count the inputs once they are known.
        """
        if not can_split(node.summary, node.depth, settings):
            return False
        question[0] = Question(
            settings=settings, layout=self.layout, rows=&node.rows, histogram=&node.histogram, summary=node.summary,
            allowed=NULL, n_wanted=1 + settings.limits.max_competitors, log_depth_factor=node.log_depth_factor,
            lowest=node.lowest, highest=node.highest,
        )
        if node.summary[ROWS] > settings.limits.node_size:
            self.draw_sample(node, question, settings)
            question.histogram = NULL
            return can_split(question.summary, node.depth, settings)
        if self.draws_few and not self.needs_all_at_root(node):
            question.histogram, node.histogram.edges.size = NULL, 0
        elif node.histogram.edges.size == 0 and self.is_swept(question):
            question.histogram = NULL
        elif node.histogram.edges.size == 0:
            self.keep_histogram(node, question)
        if node.parent == NULL:
            self.tree.note_gaps(self.scratch)
        return True

    cdef int search_node(self, GrowingNode* node, int max_branches, bint may_gain_nothing) except -1 nogil:
        """Return whether the node has a rule. It keeps its rows either way."""
        cdef Mark mark = self.scratch.mark
        cdef Settings settings = self.settings
        cdef Question question
        cdef Answer answer
        if node.rules.data == NULL and node.entries.data == NULL:
            node.rules, self.idle_rules = self.idle_rules, node.rules
            node.entries, self.idle_entries = self.idle_entries, node.entries
        answer.n_rules = node.rules.size = node.entries.size = node.n_surrogates = 0
        answer.n_gathered, node.on_trial = 0, False
        if node.depth + 1 == settings.limits.max_depth:
            settings.limits.kernel = settings.limits.last_kernel
        settings.limits.max_branches = min(max_branches, settings.limits.max_branches)
        if self.pose_question(node, &settings, &question):
            self.search_inputs(node, &question, &answer)
            if answer.n_rules == 0 and may_gain_nothing and self.split_on_trial(node, &question):
                answer.n_rules, answer.self_sufficient, node.on_trial = 1, False, True
        node.n_competitors, node.n_gathered = max(answer.n_rules - 1, 0), answer.n_gathered
        # Surrogates take the missing rows away from their branch, so it must not depend on them for its size.
        if answer.n_rules and settings.limits.max_surrogates and answer.self_sufficient:
            self.find_surrogates(node, question.rows)
        if answer.n_rules == 0:
            set_aside(&node.rules, &self.idle_rules)
            set_aside(&node.entries, &self.idle_entries)
        self.store.discard(&self.sampled)
        self.scratch.mark = mark
        return answer.n_rules > 0

    cdef int set_shares(self, GrowingNode* node, Routing* routing) except -1 nogil:
        """Distributed rows follow the weights of the others."""
        cdef const double* routed = self.label_by_branch(node, &node.rows)
        cdef int b, n = primary_of(node).n_branches
        for b in range(n):
            routing.shares[b] = routed[CLASSES + b] / routed[WEIGHT] if routed[WEIGHT] else 1.0 / n
        return self.store.discard(&self.labelled)

    cdef int partition_node(self, GrowingNode* node) except -1 nogil:
        cdef Routing* routing = self.routing_of(node, primary_of(node).missing)
        cdef int b, n = primary_of(node).n_branches
        cdef Request request = Request(PARTITION, self.layout, n, routing, routing.size)
        cdef Rows rows[MAX_BRANCHES]
        cdef GrowingNode* child
        if primary_of(node).missing == DISTRIBUTE:
            self.set_shares(node, routing)
        node.children, node.n_children = new_nodes(n, &self.layout, self.arena), n
        memset(rows, 0, n * sizeof(Rows))
        try:
            self.store.derive(&request, &node.rows, rows, node.children.summary, self.scratch)
        finally:
            for b in range(n):
                child = node.children + b
                child.parent, child.rows, child.depth = node, rows[b], node.depth + 1
                child.seed = mix(node.seed ^ mix(b))
                child.log_depth_factor = node.log_depth_factor + (log(n) if self.settings.limits.depth_adjusted else 0)
                child.lowest, child.highest = node.lowest, node.highest
        for b in range(n):
            self.tree.measure(node.children + b, self.scratch)
        bound_children(node, &self.settings, self.store.coding.maps[primary_of(node).input].n_free - 1)
        return 0

    cdef int move_rules_to_arena(self, GrowingNode* node) except -1 nogil:
        cdef size_t n_rules = node.rules.size, n_entries = node.entries.size  # in bytes
        cdef char* kept = <char*>memcpy(self.arena.take_exactly(n_rules + n_entries), node.rules.data, n_rules)
        if n_entries:
            memcpy(kept + n_rules, node.entries.data, n_entries)
        set_aside(&node.rules, &self.idle_rules)
        set_aside(&node.entries, &self.idle_entries)
        node.rules, node.entries = Buffer(kept, n_rules, 0), Buffer(kept + n_rules, n_entries, 0)
        return 0

    cdef int branch_node(self, GrowingNode* node) except -1 nogil:
        cdef Mark mark = self.scratch.mark
        cdef int b
        self.partition_node(node)
        self.store.discard(&node.rows)
        for b in range(node.n_children):
            if node.children[b].summary[ROWS] == 0:  # the search counted rows there; without this, growth may not end
                with gil:
                    raise ValueError("X changed during the fit: leave it alone until the fit ends, or pass a copy")
        cdef GrowingNode* above = node.parent
        while not node.on_trial and above != NULL and above.on_trial:
            above.on_trial, above = False, above.parent
        stow_entries(&node.stowed, &node.entries, &node.rules, self.store.coding.columns.columns)
        self.move_rules_to_arena(node)
        cdef double most_uncounted = INFINITY if self.draws_few else self.most_swept
        hand_down_histogram(node, &self.settings, &self.layout, most_uncounted, self.store, self.scratch)
        self.scratch.mark = mark
        return 0

    cdef GrowingNode* node_of(self, OpenLeaf leaf) except NULL:
        if leaf.tree is not self.tree or not (leaf.node.rows.n_segments or leaf.node.rows.name):
            raise ValueError("this is no open leaf of the grower's tree")
        return leaf.node

    def search(self, OpenLeaf leaf not None, int max_branches=MAX_BRANCHES, bint may_gain_nothing=False):
        """Find the leaf's rules, and return whether there are any.

        A rule that gains nothing stays in the tree only if one below it gains.
        """
        cdef GrowingNode* node = self.node_of(leaf)
        cdef bint found
        with nogil:
            found = self.search_node(node, max(max_branches, 2), may_gain_nothing)
        return found

    def list_rules(self, OpenLeaf leaf not None):
        """Make every admissible rule the leaf's, whether it gains or not. Such a leaf cannot be branched."""
        cdef GrowingNode* node = self.node_of(leaf)
        cdef Settings settings = self.settings
        cdef Question question
        cdef int j
        if settings.limits.quantile:
            raise ValueError("criteria 'absolute_error' and 'quantile' cannot list every split: use best_split")
        node.rules.size = node.entries.size = 0
        with nogil:
            if self.pose_question(node, &settings, &question):
                if question.histogram == NULL:
                    self.fill_temporary(node, &question, NULL)
                for j in range(self.store.coding.n_inputs):
                    if self.tree.allowed[j]:
                        list_rules(self.searcher, &question, j, &node.rules, &node.entries)
            self.store.discard(&self.sampled)
            close_node(node, self.store)

    def branch(self, OpenLeaf leaf not None):
        """Split a searched leaf, and return those of its children that may be split in turn."""
        cdef GrowingNode* node = self.node_of(leaf)
        if node.rules.size == 0:
            raise ValueError("the leaf has no rule to branch on")
        with nogil:
            self.branch_node(node)
        children = [leaf_of(self.tree, node.children + b) for b in range(node.n_children)]
        return [child for child in children if is_open((<OpenLeaf>child).node, &self.settings)]

    cdef GrowingNode* install(self, OpenLeaf leaf, const Rule[::1] rules, const Entry[::1] entries) except NULL:
        """Give a leaf a primary rule and its surrogates, packed as by packing.pack_rules."""
        cdef GrowingNode* node = self.node_of(leaf)
        if rules[0].missing == DISTRIBUTE and self.settings.limits.quantile:
            raise ValueError("missing='distribute' cannot go with criterion 'absolute_error' or 'quantile'")
        if rules[0].missing == DISTRIBUTE and not self.settings.limits.weighted:
            raise ValueError("a rule that distributes rows needs settings with weights")
        cdef int n_ranges = rules[0].n_entries - self.store.coding.maps[rules[0].input].n_free + 1
        if n_ranges > MAX_BRANCHES and self.store.coding.columns.columns[rules[0].input].kind != NOMINAL:
            raise ValueError(f"a rule to train on has at most {MAX_BRANCHES} ranges")
        node.rules.size = node.entries.size = node.n_competitors = 0
        node.n_surrogates = rules.shape[0] - 1
        append(&node.rules, &rules[0], rules.shape[0] * sizeof(Rule))
        append(&node.entries, &entries[0], entries.shape[0] * sizeof(Entry))
        return node

    def try_rule(self, OpenLeaf leaf not None, rules, entries):
        """The summary of each branch of a packed rule with its surrogates. The leaf stays a leaf."""
        cdef GrowingNode* node = self.install(leaf, rules, entries)
        cdef double* summaries
        with nogil:
            summaries = self.try_primary(node, &node.rows, False)
            self.discard_tried()
        return np.array(<double[:primary_of(node).n_branches, :self.layout.summary_width]>summaries)

    def try_loss(self, OpenLeaf leaf not None, rules, entries):
        """Under a quantile, what a packed rule would take off the leaf's mean loss, and each branch's quantile."""
        cdef GrowingNode* node = self.install(leaf, rules, entries)
        cdef GrowingNode branch
        cdef double saved = node.loss
        cdef double[::1] quantiles = np.empty(primary_of(node).n_branches)
        cdef int b
        with nogil:
            self.try_primary(node, &node.rows, False)
            for b in range(primary_of(node).n_branches):
                branch.rows = self.tried[b]
                self.tree.measure(&branch, self.scratch)
                saved, quantiles[b] = saved - branch.loss, branch.quantile
            self.discard_tried()
        return max(saved, 0.0) / node.summary[WEIGHT], np.asarray(quantiles)

    def seek_surrogates(self, OpenLeaf leaf not None, rules, entries):
        """Make a packed rule the leaf's, and add its surrogates to `leaf.rules`."""
        cdef GrowingNode* node = self.install(leaf, rules, entries)
        with nogil:
            self.find_surrogates(node, &node.rows)

    def impose(self, OpenLeaf leaf not None, rules, entries, int n_competitors):
        """Split a leaf by a packed rule, its surrogates and competitors, whatever the limits. Return its children."""
        cdef GrowingNode* node = self.install(leaf, rules, entries)
        node.n_surrogates, node.n_competitors = node.n_surrogates - n_competitors, n_competitors
        check_order(node, &self.settings, self.store.coding.maps[primary_of(node).input].n_free - 1)
        with nogil:
            self.partition_node(node)
            close_node(node, self.store)
        return [leaf_of(self.tree, node.children + b) for b in range(node.n_children)]

    def grow(self, OpenLeaf leaf not None, double max_cells):
        """Search and branch depth first, until about this many cells are done. Return the leaves still open."""
        cdef GrowingNode* node = self.node_of(leaf)
        cdef GrowingNode* child
        cdef double n_cells = 0, deadline = monotonic() + MAX_SECONDS
        cdef double n_searched = self.settings.limits.max_features if self.draws_few else self.tree.n_allowed
        cdef int b, first
        self.stack.size = 0
        with nogil:
            append(&self.stack, &node, sizeof(GrowingNode*))
            while self.stack.size:
                node = (<GrowingNode**>(self.stack.data + self.stack.size - sizeof(GrowingNode*)))[0]
                if n_cells > max_cells * (1 if node.rows.packed == NULL else OVERTIME):
                    break
                if n_cells and monotonic() > deadline:
                    break
                self.stack.size -= sizeof(GrowingNode*)
                n_cells += (node.summary[ROWS] + NODE_ROWS) * n_searched
                if max_cells and node.rows.packed == NULL and node.depth + 1 < self.settings.limits.max_depth:
                    if node.summary[ROWS] >= 2 * self.settings.limits.split_size:
                        self.store.pack(&node.rows, self.layout.form, &self.packed)
                if not self.search_node(node, MAX_BRANCHES, True):
                    close_node(node, self.store)
                    continue
                self.branch_node(node)
                # The smaller child goes first: its rows were just read, and the stack stays shallow.
                # The last one pushed is popped first, so if child 0 is the smaller, push 1 and then 0.
                first = node.children[0].summary[ROWS] < node.children[1].summary[ROWS]
                for b in range(node.n_children):
                    child = node.children + (b + first) % node.n_children
                    if is_open(child, &self.settings):
                        append(&self.stack, &child, sizeof(GrowingNode*))
        cdef GrowingNode** left = <GrowingNode**>self.stack.data
        cdef int n_left = self.stack.size // sizeof(GrowingNode*)
        for b in range(n_left):
            unpack_rows(&left[b].rows, self.layout.form)
        return [leaf_of(self.tree, left[b]) for b in range(n_left)]
