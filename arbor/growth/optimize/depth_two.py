"""The optimal tree of two levels, by branch and bound over the root's rules.

The best stump on some rows loses no less than the best on a part of them. So between two cuts that have been tried, no
cut does better than the left side of the lower one together with the right side of the upper one.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._engine.core.columns import ENTRY_DTYPE, RULE_DTYPE
from ..._engine.search.flattening import flatten
from ..grow import Start
from ..options import UNLIMITED
from ..settings import SEARCHED, Settings
from .plans import Packed, Plan, Site, one_rule
from .workbench import Workbench

#: Rules whose first branch takes ever more rows: how many there are, and a function that gives each.
Chain = tuple[int, Callable[[int], Packed]]


def best_of_two_levels(
    bench: Workbench, site: Site, best: Plan, n_leaves: int, report: Callable[[float], None]
) -> Plan:
    """`best` is the plan to beat."""
    chains, relaxed = list(_chains(bench, site)), bench.unrestricted().changed(max_depth=site.start.depth + 2)
    n_rules, n_done = sum(length for length, _ in chains), 0
    # A bound, a chain, a range of its rules, and the least that the left and the right side lose in that range.
    ranges = [(0.0, chain, 0, length, 0.0, 0.0) for chain, (length, _) in enumerate(chains) if length]
    while ranges and ranges[0][0] < best.to_beat:
        _, chain, start, stop, least_left, least_right = heapq.heappop(ranges)
        middle = (start + stop) // 2
        rule = chains[chain][1](middle)
        left, right = _least_losses(bench, site, rule, relaxed)
        if left + right < best.to_beat:
            best = bench.completed(site, rule, n_leaves, best.to_beat) or best
        for part in ((start, middle, least_left, right), (middle + 1, stop, left, least_right)):
            if part[0] < part[1] and part[2] + part[3] < best.to_beat:
                heapq.heappush(ranges, (part[2] + part[3], chain, *part))
            else:
                n_done += part[1] - part[0]
        report((n_done := n_done + 1) / n_rules)
    return best


def _least_losses(bench: Workbench, site: Site, rule: Packed, relaxed: Settings) -> tuple[float, float]:
    """Those of the best stump on each side. Without limits, since only then do more rows never lose less."""
    tree, grower = bench.open(site._replace(start=Start(site.start.depth)), relaxed)
    for leaf in grower.impose(tree.root_leaf, *rule, 0):
        if grower.search(leaf):
            grower.branch(leaf)
    grown = flatten(tree)
    losses, parents = bench.losses(grown), grown.links["parent"]
    left, right = (losses[parents == child].sum() if child in parents else losses[child] for child in (1, 2))
    return float(left), float(right)


def _chains(bench: Workbench, site: Site) -> Iterator[Chain]:
    table, limits = bench.training.table, bench.settings.limits
    listed = np.zeros(len(table.inputs), bool)
    for j in np.flatnonzero(bench.settings.by_input[SEARCHED]).tolist():
        described, column = table.inputs[j], table.columns[j]
        if described.kind == "nominal":  # beyond the cap, only the search's own proposals have been tried
            listed[j] = len(described.levels) - 1 <= math.log2(limits["exhaustive"] + 1)
        elif (
            described.kind == "ordinal"
            or described.special
            or table.listed is not None
            or not bench.recipe.takes_any_cut(j)
        ):
            listed[j] = True
        else:
            values = column.values_at(site.rows)
            is_missing = (values != values) | (False if column.gaps is None else column.gaps[site.rows])
            distinct = np.unique(values[~is_missing])
            if not is_missing.any():
                yield len(distinct) - 1, partial(_cut_at, j, distinct[1:], 0)
            else:  # the first of these sends only the missing values left
                yield len(distinct), partial(_cut_at, j, distinct, 0)
                yield max(len(distinct) - 1, 0), partial(_cut_at, j, distinct[1:], 1)
    if listed.any() and not limits["quantile"]:  # splits under a quantile cannot be listed
        yield from _listed_chains(bench, site, listed)


def _cut_at(j: int, values: NDArray[Any], missing: int, position: int) -> Packed:
    """The rule whose upper branch starts at one of these values."""
    value, rule, entries = values[position], np.zeros(1, RULE_DTYPE), np.zeros(2, ENTRY_DTYPE)
    rule["input"], rule["n_entries"], rule["n_branches"], rule["missing"] = j, 2, 2, missing
    entries["key"] = np.iinfo(np.int64).min, value if isinstance(value, np.integer) else 0
    entries["cut"], entries["branch"] = (-math.inf, value), (0, 1)
    return rule, entries


def _listed_chains(bench: Workbench, site: Site, listed: Any) -> Iterator[Chain]:
    """Cuts that place missing values and special codes alike form a chain. Any other rule is one by itself."""
    tree, grower = bench.open(site, bench.settings.searching(listed).changed(max_depth=UNLIMITED))
    grower.list_rules(tree.root_leaf)
    (rules, entries), chains = tree.root_leaf.rules, defaultdict(list)
    for position in range(len(rules)):
        rule, own = one_rule(rules, entries, position)
        described = bench.recipe.inputs[rule["input"][0]]
        is_cut = described.kind != "nominal" and len(own) == len(described.special) + 2
        alike = (rule[["input", "missing"]].item(), *own["branch"].tolist()) if is_cut else position
        chains[alike].append((rule, own))
    for chain in chains.values():
        chain.sort(key=lambda rule: rule[1][["cut", "key"]][-1].item())
        yield len(chain), chain.__getitem__
