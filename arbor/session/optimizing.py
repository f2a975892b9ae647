"""The search over whole trees, around the splits that the user has locked."""

from dataclasses import replace

from .._engine.search.flattening import flatten
from .._engine.search.snapshot import rows_of
from ..growth.grow import Start
from ..growth.optimize.aims import check_options
from ..growth.optimize.finishing import impose
from ..growth.optimize.plans import Plan, Site
from ..growth.optimize.search import leaf_budget, searched
from ..growth.optimize.workbench import Workbench
from ..growth.recipe import Aim
from ..growth.replay import Replay
from ..model.splicing import twins
from ..tree import Tree


def optimize_leaves(replay: Replay, fixed: Tree, open_leaves: list[int]) -> None:
    """Give the replay of `fixed` the best subtrees that the search finds below the leaves at some positions."""
    training = replay.training
    recipe = replace(training.recipe, aim=Aim("searched", fits_training_rows=True))
    check_options(recipe)
    if fixed.nodes.distributes:
        raise ValueError("optimize sends each row down one branch, and a split that it must keep distributes rows")
    spare = min(leaf_budget(recipe), training.n_rows) - fixed.n_leaves
    if spare < 0:
        raise ValueError(f"the splits that it must keep already make {fixed.n_leaves} leaves: raise max_leaf_nodes")
    bench, sites = Workbench(training, recipe, replay.workers), _sites(replay, open_leaves)
    for at, (start, n_leaves) in _shares(bench, sites, spare).items():
        impose(bench, replay.grower, replay.leaves[at], sites[at], searched(bench, sites[at], start, n_leaves))


def _sites(replay: Replay, open_leaves: list[int]) -> dict[int, Site]:
    """By position, those of the leaves that have rows."""
    grown, depths = flatten(replay.growing), replay.nodes.links["depth"]
    twin_of = dict(zip(*twins(replay.nodes, replay.grown().nodes), strict=True))
    return {
        at: Site(rows_of(replay.leaves[at]), Start(int(depths[at]), 0.0, *grown.bounds[twin_of[at]]))
        for at in open_leaves
        if replay.leaves[at].n_rows
    }


def _shares(bench: Workbench, sites: dict[int, Site], spare: int) -> dict[int, tuple[Plan, int]]:
    """Each site's greedy plan and number of leaves, when the spare leaves are divided to lose least."""
    best: dict[int, tuple[float, dict[int, tuple[Plan, int]]]] = {0: (0.0, {})}  # by the spare leaves used
    for at, site in sites.items():
        plans = bench.greedy_by_size(site, bench.most_leaves(site, spare + 1))
        earlier, best = best, {}
        for used, (loss, shares) in earlier.items():
            for plan in plans:
                total = used + plan.n_leaves - 1
                if total <= spare and (total not in best or loss + plan.loss < best[total][0]):
                    best[total] = loss + plan.loss, shares | {at: (plan, plan.n_leaves)}
    used = min(best, key=lambda used: (best[used][0], used))
    shares = best[used][1]
    if shares:  # leaves that greedy growth had no use for go where most is lost
        neediest = max(shares, key=lambda at: shares[at][0].loss)
        shares[neediest] = shares[neediest][0], shares[neediest][1] + spare - used
    return shares
