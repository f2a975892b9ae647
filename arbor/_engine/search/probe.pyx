"""A look inside the stages of a search, one input at a time, for tests and for tuning."""

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, uint8_t

from ..core.criteria cimport SUMS, bound_between, unpack
from ..core.memory cimport Scratch
from ..core.records cimport lane_t
from ..core.types cimport ROWS, WEIGHT
from ..rows.histogram cimport Histogram, axis_of, fold, grid_of, low_code, plan_grid, release_histogram
from .candidates cimport Candidate, Question, Search, assess, begin_listing, begin_search, frame_of, is_empty
from .grouping cimport edge_of
from .growing_tree cimport GrowingTree
from .screen cimport DROPPED, GATHERED, padded, sift_bins
from .verify cimport Listing, value_at

import numpy as np


def probe(GrowingTree tree not None, int input, double fold_to_rows=INFINITY, bint has_ceiling=True):
    """The root's bins of an ordered input in a two-way search, perhaps folded as for a smaller node.

    Returns each bin's first code, rows, weight and channel means, its ceiling and bound as gains, whether it
    survives the screen, and the sorted keys. Without `has_ceiling`, the criterion is taken to have none.
    """
    cdef Histogram histogram
    cdef Scratch scratch = Scratch()
    cdef Search search = Search(tree.store, scratch)
    cdef Candidate candidate
    cdef Question question = Question(
        settings=&tree.settings, layout=tree.layout, rows=&tree.root.rows, histogram=&histogram,
        summary=tree.root.summary, allowed=NULL, n_wanted=1, log_depth_factor=0, lowest=-INFINITY, highest=INFINITY,
    )
    if tree.store.coding.columns.table.inputs[input].kind == "nominal" or tree.settings.limits.max_branches > 2:
        raise ValueError("only two-way searches of ordered inputs are screened")
    if tree.store.coding.columns.is_sparse:
        raise ValueError("only dense tables are probed")
    histogram.grid.data = histogram.edges.data = NULL
    histogram.grid.capacity = histogram.edges.capacity = 0
    try:
        plan_grid(&histogram, NULL, tree.store.coding, &question.layout, question.summary, NULL, 16)
        tree.store.fill(&histogram, question.rows, question.layout, scratch)
        if fold_to_rows < INFINITY:
            fold(&histogram, tree.store.coding, &question.layout, fold_to_rows, 2)
        begin_search(search, &question)
        search.criterion.has_ceiling &= has_ceiling
        assess(search, &candidate, axis_of(grid_of(&histogram), input))
        return describe_bins(search, &candidate) | {"keys": sorted_keys(search, &candidate)}
    finally:
        release_histogram(&histogram)


cdef dict describe_bins(Search search, const Candidate* candidate):
    cdef Py_ssize_t i, k, placement, n = candidate.bins.n_bins, width = search.criterion.width
    cdef double[:, ::1] groups = np.zeros((n, width))
    cdef double[:, :, ::1] limits = np.zeros((2, candidate.screen.n_placements, n))
    cdef const lane_t* origin
    for i in range(n):
        if is_empty(&candidate.bins, i):
            continue
        unpack(&search.criterion, edge_of(&candidate.bins, i), edge_of(&candidate.bins, i + 1), &groups[i, 0])
        for k in range(SUMS, width):
            groups[i, k] = groups[i, k] / groups[i, WEIGHT] / frame_of(search).value_scale + frame_of(search).centre
        for placement in range(candidate.screen.n_placements):
            origin = candidate.screen.origins + placement * search.criterion.layout.n_lanes
            limits[0, placement, i] = candidate.ceilings[placement * padded(n) + i]
            limits[1, placement, i] = bound_between(
                &search.criterion, origin, edge_of(&candidate.bins, i), edge_of(&candidate.bins, i + 1),
                candidate.screen.work,
            )
    cdef uint8_t[::1] verdicts = np.zeros(n, np.uint8)
    sift_bins(&candidate.screen, candidate.bins.edges, n, candidate.ceilings, NULL, NULL, &verdicts[0])
    ceilings, bounds = np.asarray(limits) * search.ranking.to_gain
    return {
        "first_codes": np.array([low_code(candidate.axis, i) for i in range(n)]),
        "rows": np.asarray(groups)[:, ROWS],
        "weights": np.asarray(groups)[:, WEIGHT] / frame_of(search).weight_scale,
        "means": np.asarray(groups)[:, SUMS:],
        "ceilings": ceilings,
        "bounds": bounds,
        "survives": np.asarray(verdicts) != <int>DROPPED,
    }


cdef object sorted_keys(Search search, Candidate* candidate):
    cdef uint8_t[::1] verdicts = np.array(
        [DROPPED if is_empty(&candidate.bins, i) else GATHERED for i in range(candidate.bins.n_bins)], np.uint8
    )
    cdef Listing listing
    search.reader.begin()
    search.reader.plan(&candidate.pieces, candidate.input, &candidate.bins, candidate.axis, &verdicts[0])
    search.reader.fetch(INT64_MAX)
    begin_listing(search, &listing, &candidate.bins, NULL)
    search.reader.list_pieces(&listing, &candidate.bins, candidate.pieces)
    return np.array([value_at(&listing, i).key for i in range(listing.count)], np.int64)
