"""A split node's histogram goes to its children: parent less siblings, where that is cheaper than counting rows."""

from ..core.memory cimport append
from ..core.records cimport lane_t
from ..core.types cimport DISTRIBUTE, ROWS
from ..rows.histogram cimport Histogram, add_lanes, could_be_finer, frame_serves, grid_of, release_histogram
from .growing_tree cimport close_node, is_open, primary_of

cdef enum:
    FINE_ROWS = 200_000  # finer bins repay a child this large,
    FINE_LEVELS = 4      # with more than this many levels to grow below it

cdef double WEAK_SHARE = 0.06  # a search that gathered more of the rows found little signal
cdef double GATHER_COST = 16   # of a row, in cells counted into a histogram
cdef double REFILL_COST = 0.5  # of a row besides its cells, in gathered rows


cdef bint wants_fine_bins(const GrowingNode* node, const GrowingNode* largest, const Limits* limits) noexcept nogil:
    """Whether a large node had so little signal that finer bins below it will repay counting its rows again."""
    if node.histogram.edges.size == 0 or grid_of(&node.histogram).fine or limits.max_branches > 2:
        return False
    return (
        largest.summary[ROWS] >= FINE_ROWS and largest.depth + FINE_LEVELS < limits.max_depth
        and node.n_gathered > WEAK_SHARE * node.summary[ROWS]
    )


cdef bint subtraction_pays(
    const GrowingNode* node, const GrowingNode* largest, const Settings* settings, const Layout* layout, Store store
) noexcept nogil:
    cdef double n_filled_in_vain = 0
    cdef int b
    if node.histogram.edges.size == 0 or not is_open(largest, settings):
        return False
    if primary_of(node).missing == DISTRIBUTE:  # a row's rounded fractions need not add up to the row
        return False
    # Counting afresh on finer bins pays once verifying costs about as much.
    cdef double refill_cost = REFILL_COST + grid_of(&node.histogram).n_axes / GATHER_COST
    if node.n_gathered > node.summary[ROWS] * refill_cost and could_be_finer(
        grid_of(&node.histogram), store.coding, layout, fewest_bins(&settings.limits)
    ):
        return False
    for b in range(node.n_children):
        if not is_open(node.children + b, settings):
            n_filled_in_vain += node.children[b].summary[ROWS]
    return n_filled_in_vain < largest.summary[ROWS] and frame_serves(
        &grid_of(&node.histogram).frame, layout, largest.summary
    )


cdef int hand_down_histogram(
    GrowingNode* node, const Settings* settings, const Layout* layout, double most_uncounted, Store store,
    Scratch scratch,
) except -1 nogil:
    """Fill the smaller children and subtract them from the parent. Children left without edges fill their own.

    Those of up to `most_uncounted` rows will be searched without a histogram of all inputs, and get none.
    """
    cdef GrowingNode* largest = node.children
    cdef GrowingNode* child
    cdef Histogram* histogram
    cdef int b
    for b in range(node.n_children):
        if node.children[b].summary[ROWS] > largest.summary[ROWS]:
            largest = node.children + b
    cdef bint is_counted = largest.summary[ROWS] > most_uncounted
    cdef bint subtracting = is_counted and subtraction_pays(node, largest, settings, layout, store)
    if wants_fine_bins(node, largest, &settings.limits):
        grid_of(&node.histogram).fine, subtracting = True, False
    for b in range(node.n_children):
        child = node.children + b
        if child != largest and node.histogram.grid.size and (
            subtracting or (child.summary[ROWS] > most_uncounted and is_open(child, settings))
        ):
            append(&child.histogram.grid, node.histogram.grid.data, node.histogram.grid.size)
            if subtracting:
                store.fill(&child.histogram, &child.rows, layout[0], scratch)
                add_lanes(
                    <lane_t*>node.histogram.edges.data, <lane_t*>child.histogram.edges.data,
                    node.histogram.edges.size // sizeof(lane_t), True,
                )
    # What is left of the parent's histogram is the largest child's.
    largest.histogram, node.histogram = node.histogram, largest.histogram
    for b in range(node.n_children):
        child, histogram = node.children + b, &node.children[b].histogram
        if not is_open(child, settings):
            close_node(child, store)
        elif child.summary[ROWS] <= most_uncounted:
            release_histogram(histogram)
        elif not subtracting or not frame_serves(&grid_of(histogram).frame, layout, child.summary):
            histogram.edges.size = 0
        elif 2 * child.summary[ROWS] <= grid_of(histogram).n_rows:
            store.narrow(histogram, &child.rows, layout, child.summary[ROWS], fewest_bins(&settings.limits), scratch)
    return 0
