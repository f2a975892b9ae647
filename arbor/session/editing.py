"""Giving an inner node another rule, while what lies below it stays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine.core.columns import Columns
from .._engine.rows.partition import branches_of_rows
from .._engine.search.snapshot import rows_of
from ..growth.replay import Replay
from ..growth.waypoints import routing_rules
from ..model.model import Model
from ..model.nodes import Nodes
from ..model.packing import pack_rules
from ..model.routes import Branch
from ..model.rule import Rule
from ..model.splicing import children_of, descent, pooled
from ..model.views import Node
from ..table.levels import levels_in
from ..tree import Tree
from .named_split import Manual

#: In place of a position: the branch is a new leaf.
NEW = -1


def carried_over(rule: Rule, asked: Manual, *, has_surrogates: bool) -> Manual:
    """Moving a cut leaves missing values and special codes the branches that they had to themselves."""
    if asked.cuts is None and asked.groups is None:
        return asked
    if asked.missing is None and rule.keeps_missing_apart and rule.missing not in rule.special.values():
        asked = asked._replace(missing="only")
    if asked.missing is None and rule.missing == "distribute" and not has_surrogates:  # naming it would drop those
        asked = asked._replace(missing="distribute")
    apart = {code: to for code, to in rule.special.items() if isinstance(to, int) and to not in rule.branches}
    if asked.special is None and apart and rule.branches:
        shared = len(apart) == len(rule.special) and len(set(apart.values())) == 1
        asked = asked._replace(
            special="only" if shared else dict.fromkeys(sorted(apart, key=apart.__getitem__), "only")
        )
    return asked


def heirs(replay: Replay, position: int, rules: Sequence[Rule], is_kept: NDArray[np.bool_]) -> list[int]:
    """For each branch of a new rule, which comes with its surrogates, the present child that it takes over, or NEW."""
    nodes, n_branches = replay.nodes, rules[0].n_branches
    children = children_of(nodes, [position])
    if len(children) == n_branches:
        return children.tolist()
    columns, rows = Columns(replay.training.table), rows_of(replay.leaves[position])
    old = branches_of_rows(columns, *routing_rules(nodes, position), rows).astype(np.int64)
    new = branches_of_rows(columns, *pack_rules(replay.inputs, rules), rows)
    pairs = (old * n_branches + new)[(old >= 0) & (new >= 0)]
    shared = np.bincount(pairs, minlength=len(children) * n_branches).reshape(len(children), n_branches)

    def claim(pair: tuple[int, ...]) -> tuple[Any, ...]:
        child = children[pair[0]]
        return shared[pair] > 0 and is_kept[child], shared[pair] > 0 and nodes.is_split[child], shared[pair]

    found = [NEW] * n_branches
    for child, branch in sorted(np.ndindex(shared.shape), key=claim, reverse=True):
        has_claim = shared[child, branch] > 0 or nodes.is_split[children[child]]
        if has_claim and found[branch] == NEW and children[child] not in found:
            found[branch] = int(children[child])
    return found


def common_parent(nodes: Nodes, positions: Sequence[int]) -> int:
    """The split whose branches are to be joined. Raises ValueError unless it keeps at least two."""
    parents = set(nodes.links["parent"][list(positions)].tolist())
    if len(positions) < 2 or len(parents) > 1:
        raise ValueError("merge needs the ids of two or more branches of one split, such as merge([3, 4])")
    if nodes.links["n_children"][parent := parents.pop()] == len(positions):
        raise ValueError(f"those are all the branches of node {nodes.ids[parent]}: prune it to make them one")
    return int(parent)


def joined(rule: Rule, new_branch: Sequence[int]) -> Rule:
    """A rule or a surrogate whose branches have other numbers, which some of them share."""

    def moved(branch: Branch) -> Branch:
        return new_branch[branch] if isinstance(branch, int) else branch

    n_branches, by_range = max(new_branch) + 1, list(map(moved, rule.branches))
    firsts = [i for i, branch in enumerate(by_range) if i == 0 or branch != by_range[i - 1]]
    groups = [
        [level for b, group in enumerate(rule.groups) if moved(b) == to for level in group] for to in range(n_branches)
    ]
    return replace(
        rule,
        cuts=tuple(rule.cuts[i - 1] for i in firsts[1:]),
        branches=tuple(by_range[i] for i in firsts),
        groups=tuple(map(frozenset, groups)) if rule.groups else (),
        missing=moved(rule.missing),
        unseen=moved(rule.unseen),
        special={code: moved(to) for code, to in rule.special.items()},
        n_branches=n_branches,
    )


def with_rule(
    tree: Model, position: int, rules: Sequence[Rule], n_surrogates: int, children: Sequence[int], first_id: int
) -> Nodes:
    """The nodes with other rules and children at one position. Below it, their figures have yet to be counted."""
    nodes, is_new = tree.nodes, np.array(children) == NEW
    sources = np.where(is_new, position, children)  # a new leaf begins as a copy of its parent
    ids = np.where(is_new, first_id + np.cumsum(is_new) - 1, nodes.ids[sources])
    links = nodes.links.take(sources)
    links["n_children"][is_new], links["depth"] = 0, nodes.links["depth"][position] + 1
    pool = pooled(
        nodes, Nodes(ids, links, *pack_rules(tree.inputs, rules), nodes.summaries[sources], nodes.values[sources])
    )
    pool.links[len(nodes.ids) :] = links  # they point to the old nodes and rules
    link = pool.links[position]
    link["first_child"], link["n_children"], link["first_rule"] = len(nodes.ids), len(children), len(nodes.rules)
    link["n_surrogates"], link["n_competitors"] = n_surrogates, len(rules) - 1 - n_surrogates
    return pool.taken(descent(pool))


def with_levels_seen(tree: Tree, replay: Replay, position: int) -> Tree:
    """The tree in which a nominal rule lists every level of its node's rows, in the branch that they take now."""
    node, table = Node(tree, position), replay.training.table
    rule, j = node.rule, int(tree.nodes.rules["input"][tree.nodes.links["first_rule"][position]])
    assert rule is not None
    seen = {tree.inputs[j].levels[level] for level in levels_in(table, j, rows_of(replay.leaves[position]))}
    if not isinstance(rule.unseen, int) or not (added := seen.difference(rule.special, *rule.groups)):
        return tree
    groups = tuple(group | added if branch == rule.unseen else group for branch, group in enumerate(rule.groups))
    rules = [replace(rule, groups=groups), *node.surrogates, *node.competitors]
    children = children_of(tree.nodes, [position]).tolist()
    return tree.replace(nodes=with_rule(tree, position, rules, len(node.surrogates), children, 0))
