"""A split as the front end holds it: made from a rule, and read back as the arguments of Session.split.

A draft has `cuts`, each with its place `at` on the axis and any `text` that was typed; or else `placed`, the branch of
each level by position or -1, and its `size` in branches. `strays` has a place for missing values and then for each
special code: None to let the session choose, a branch, "distribute", or a negative number for a branch apart, which
strays with the same number share.
"""

from itertools import pairwise
from typing import Any

from ...base.schema import Input
from ...base.text import value_text
from ...model.routes import Branch
from ...model.rule import Rule
from ..looks import Profile
from .cut_text import cut_at, parsed, place_of

Draft = dict[str, Any]
_UNPLACED = -1


def draft_of(profile: Profile, rule: Rule | None, *, is_in_force: bool, has_surrogates: bool) -> Draft:
    described, strays = profile.input, [profile.missing, *profile.special]
    if rule is None:
        return _ordinary(profile, None)[0] | {"strays": [None] * len(strays)}
    draft, ordinary = _ordinary(profile, rule)
    in_groups = {level: branch for branch, group in enumerate(rule.groups) for level in group}
    branches = [rule.missing, *[rule.special.get(code, in_groups.get(code)) for code in described.special]]

    def place(branch: Branch) -> Any:
        if not isinstance(branch, int):
            return branch
        if branch in ordinary:
            return ordinary.index(branch)
        return -1 - (branches.index(branch, 1) if branch in branches[1:] else 0)

    places = [place(to) if is_in_force or one.observed.rows else None for to, one in zip(branches, strays, strict=True)]
    if has_surrogates and not rule.keeps_missing_apart:  # naming a branch would drop them
        places[0] = None
    return draft | {"strays": places}


def _ordinary(profile: Profile, rule: Rule | None) -> tuple[Draft, list[Any]]:
    """The cuts or groups, and the rule's branch for each of theirs."""
    described = profile.input
    if described.kind == "interval" or (described.kind == "ordinal" and not (rule and rule.groups)):
        return _cuts(rule.cuts if rule else (), described), list(rule.branches) if rule else [0]
    branch_of = {level: branch for branch, group in enumerate(rule.groups if rule else ()) for level in group}
    branch_of = {level: branch_of[level] for level in described.levels if level in branch_of}
    for code in described.special:
        branch_of.pop(code, None)
    ordinary = sorted(set(branch_of.values())) or [0]
    if described.kind == "ordinal" and list(branch_of.values()) == sorted(branch_of.values()):
        firsts = [level for before, level in pairwise(branch_of) if branch_of[before] != branch_of[level]]
        return _cuts(firsts, described), ordinary
    for one in profile.bins:  # a rule need not list every level that it has rows of
        stray = rule and rule.special.get(one.value, rule.unseen)
        branch_of.setdefault(one.value, stray if isinstance(stray, int) and stray in ordinary else ordinary[0])
    numbers = {branch: number for number, branch in enumerate(ordinary)}
    placed = [numbers[branch_of[level]] if level in branch_of else _UNPLACED for level in described.levels]
    return {"placed": placed, "size": len(ordinary)}, ordinary


def _cuts(cuts: Any, described: Input) -> Draft:
    return {"cuts": [written(cut, described) for cut in cuts]}


def written(cut: Any, described: Input) -> dict[str, Any]:
    return {"at": place_of(cut, described), "text": value_text(cut, described)}


def cuts_of(draft: Draft, described: Input) -> list[Any]:
    """In the draft's order, which typing may have upset."""
    cuts = draft.get("cuts", ())
    return [cut_at(cut["at"], described) if cut["text"] is None else parsed(cut["text"], described) for cut in cuts]


def arguments_of(draft: Draft, described: Input) -> dict[str, Any]:
    """Only those that the draft sets."""
    if "cuts" in draft:
        cuts = sorted(cuts_of(draft, described), key=lambda cut: _order(cut, described))
        if any(low == high for low, high in pairwise(cuts)):
            raise ValueError("two cuts are the same: move or remove one")
        named, size = {"cuts": cuts} if cuts else {}, len(cuts) + 1
    else:
        size, pairs = draft["size"], list(zip(described.levels, draft["placed"], strict=True))
        groups = [[level for level, to in pairs if to == branch] for branch in range(min(size, len(pairs) + 1))]
        if [] in groups:
            raise ValueError(f"branch {groups.index([]) + 1} has no level yet: move one there, or remove the branch")
        named = {"groups": groups}
    missing, *codes = draft["strays"]
    apart = list(dict.fromkeys(place for place in codes if _is_apart(place)))
    if size == 1 and not apart and not _is_apart(missing):
        raise ValueError("a split needs two branches: add one, or give missing values their own")

    def branch(place: Any) -> Any:
        return size + apart.index(place) if place in apart else "only" if _is_apart(place) else place

    special = {code: branch(place) for code, place in zip(described.special, codes, strict=True) if place is not None}
    return named | ({} if missing is None else {"missing": branch(missing)}) | ({"special": special} if codes else {})


def _order(cut: Any, described: Input) -> Any:
    return place_of(cut, described) if described.kind == "ordinal" else cut


def _is_apart(place: Any) -> bool:
    return isinstance(place, int) and place < 0
