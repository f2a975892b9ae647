"""A split that the user names: checked, completed from the leaf's rows, and scored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine.search.grouping import nearest_mean
from ..base.checks import Check, check_option, one_of, whole
from ..base.quoting import quoted
from ..base.schema import MAX_BRANCHES, Input, Label
from ..base.text import labels_text, time_of
from ..base.times import NANOSECONDS, are_labels, as_labels, nanoseconds_of
from ..growth.options import MISSING_POLICIES
from ..growth.replay import Replay
from ..growth.settings import DIRECTION, POLICY
from ..model.nodes import MEAN, WEIGHT
from ..model.packing import pack_rules, unpack_rules
from ..model.rule import Rule
from ..table.columns import as_special_codes

_WORDS = one_of("only", *MISSING_POLICIES[1:])
_MISSING = Check(
    lambda value: whole(0).accepts(value) or _WORDS.accepts(value), f"a branch counted from 0, or {_WORDS.expected}"
)
_SPECIAL = Check(
    lambda value: whole(0).accepts(value) or one_of("only").accepts(value), "a branch counted from 0, or 'only'"
)

#: The branch of some special codes, where "only" is a new one for that code; or "only", for one that all codes share.
#: Pairs of code and branch stand for a dict, whose keys JSON would turn into text.
SpecialBranches = Mapping[Any, int | str] | list[Any] | str


class Manual(NamedTuple):
    """The arguments of Session.split that name a split."""

    cuts: Any = None
    groups: Any = None
    missing: int | str | None = None
    special: SpecialBranches | None = None

    @property
    def is_given(self) -> bool:
        return any(value is not None for value in self)


def manual_rule(replay: Replay, position: int, j: int, asked: Manual) -> Rule:
    """The rule on input `j` for the leaf at `position`. Raises ValueError if it cannot be made."""
    described, settings = replay.inputs[j], replay.settings
    named, n_ordinary = _named_rule(described, asked)
    n_named = max([n_ordinary, *(branch + 1 for branch in named.special.values() if isinstance(branch, int))])
    pack_rules([described], [named])  # refuses a rule that does not fit the input
    summaries = _summaries(replay, position, named, n_named)
    branches, (missing_rows, unlisted_rows) = summaries[:n_named], summaries[n_named:]
    ordinary, has_classes = branches[:n_ordinary], bool(settings.limits["n_classes"])

    as_missing = described.kind == "nominal" and settings.limits["unseen_as_missing"] and bool(named.groups)
    if described.kind == "nominal" and unlisted_rows[WEIGHT] and not as_missing:
        left_out = [level for level in described.levels if not any(level in group for group in named.groups)]
        raise named.error(f"the node has rows of a level in no group: place {labels_text(left_out, 10)}")
    if asked.missing != "only" and not branches[:, WEIGHT].any():
        raise named.error("no row of the node has a value that it places")
    if settings.by_input[DIRECTION, j] and (named.groups or not ordinary[:, WEIGHT].all()):
        raise named.error("its input has a monotonic constraint, so it needs cuts that leave rows in every range")

    policy = MISSING_POLICIES[settings.by_input[POLICY, j]] if asked.missing is None else asked.missing
    strays = [missing_rows, unlisted_rows] if as_missing else [missing_rows]
    missing = _missing_branch(policy, ordinary, n_named, np.array(strays), has_classes=has_classes)
    sizes = ordinary[:, WEIGHT] + (np.arange(n_ordinary) == missing) * missing_rows[WEIGHT]
    largest = int(sizes.argmax())
    nearest = {
        code: _nearest_branch(ordinary, rows[None], has_classes=has_classes) if rows[WEIGHT] else largest
        for code, rows in _special_summaries(replay, position, described).items()
    }
    rule = replace(
        named,
        missing=missing,
        unseen=missing if as_missing else largest,
        special=nearest | dict(named.special),
        groups=named.groups[:n_named],
        n_branches=n_named + (policy == "only"),
    )
    if summaries[n_named:, WEIGHT].any():
        branches = _summaries(replay, position, rule, rule.n_branches, complete=True)[:-2]
    packed = pack_rules([described], [_scored(replay, position, rule, branches)])
    return unpack_rules([described], *packed)[0]  # in the same form as a rule that the search found


def split_arguments(rule: Rule) -> dict[str, Any]:
    """The arguments of `split` that send a node's rows where a rule of that node does, in types that JSON has.

    Raises ValueError for a rule that no arguments name, such as one that joins ranges which are not neighbours.
    """
    described = rule.described or Input(rule.input)
    in_order = rule.branches == tuple(range(len(rule.branches)))
    arguments: dict[str, Any] = {"input": rule.input}
    if described.kind != "nominal" and rule.branches and in_order:
        n_ordinary = len(rule.branches)
        arguments |= {"cuts": [as_argument(cut, described) for cut in rule.cuts]} if rule.cuts else {}
    elif rule.groups:
        places = {level: place for place, level in enumerate(described.levels)}
        groups = [
            sorted(group.difference(described.special), key=lambda level: places.get(level, 0)) for group in rule.groups
        ]
        arguments["groups"] = groups = [group for group in groups if group]
        n_ordinary = len(groups)
        if not all(group.difference(described.special) for group in rule.groups[:n_ordinary]):
            raise rule.error("split cannot name it, since a branch without levels comes before one with some")
    else:
        raise rule.error("split cannot name it, since its ranges do not each have a branch, in their order")
    placed = {code: branch for code in described.special if isinstance(branch := rule.special.get(code), int)}
    is_apart = isinstance(rule.missing, int) and rule.missing >= n_ordinary and rule.missing not in placed.values()
    if placed:
        # A branch of missing values alone comes last.
        arguments["special"] = [
            [as_argument(in_own_type(code, described), described), branch - (is_apart and branch > rule.missing)]  # type: ignore[operator]
            for code, branch in placed.items()
        ]
    return arguments | {"missing": "only" if is_apart else rule.missing}


def in_own_type(value: Any, described: Input) -> Any:
    """Ticks as the time that they stand for, and any other value as it is."""
    return time_of(int(value), described) if described.unit and described.kind == "interval" else value


def as_argument(value: Any, described: Input) -> Any:
    """A cut or a special code in a type that JSON has: a date as ISO text in UTC, a duration as text such as "90 s"."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        unit = np.datetime_data(value.dtype)[0]
        return as_labels(np.array([value.astype(np.int64)]), described.value_type, unit)[0]
    return value


def _from_argument(value: Any, described: Input) -> Any:
    if described.kind == "interval" and described.value_type == "duration" and are_labels([value], "duration"):
        return time_of(-(-nanoseconds_of(value) // NANOSECONDS[str(described.unit)]), described)
    return value


def _named_rule(described: Input, asked: Manual) -> tuple[Rule, int]:
    """A rule that has yet to place missing values, and the number of its branches that take ordinary values."""
    cuts, groups, missing, special = asked
    if missing is not None:
        check_option("missing", missing, _MISSING)
    if cuts is not None and groups is not None:
        raise ValueError("give either cuts or groups, not both")
    if isinstance(cuts, str) or not (cuts is None or hasattr(cuts, "__iter__")):
        cuts = [cuts]
    if cuts is not None:
        cuts = [_from_argument(cut, described) for cut in cuts]
    rule = Rule(described.name, () if cuts is None else cuts, () if groups is None else groups, n_branches=MAX_BRANCHES)
    n_named = len(rule.branches) or max([b + 1 for b, group in enumerate(rule.groups) if group], default=0)
    if groups is not None and not (rule.groups and all(rule.groups[: max(n_named, 1)])):
        raise rule.error("each group needs a level")
    if n_named == 1 and missing != "only" and rule.groups:
        if not (rest := frozenset(described.levels).difference(rule.groups[0], described.special)) and described.levels:
            raise rule.error("its only group holds every level: add another, or a branch for missing values only")
        rule, n_named = replace(rule, groups=(rule.groups[0], rest)), 2
    placed = _special_branches(rule, described, special, n_named)
    if n_named == 1 and missing != "only" and not any(placed.values()):
        if cuts is not None:
            raise rule.error("it needs at least one cut")
        raise ValueError("missing and special need cuts or groups, unless they ask for a branch of their own: 'only'")
    listed = {code: b for code in described.special for b, group in enumerate(rule.groups) if code in group}
    return replace(rule, special=listed | placed), n_named


def _special_branches(rule: Rule, described: Input, asked: SpecialBranches | None, n_ordinary: int) -> dict[Label, int]:
    """Branches of their own follow the ordinary ones: first those given by number, then one for each "only"."""
    if isinstance(asked, str) and asked == "only":
        if not described.special:
            raise rule.error("its input has no special codes: name them in special_codes when the session starts")
        return dict.fromkeys(described.special, n_ordinary)
    if isinstance(asked, list) and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in asked):
        asked = dict(asked)
    if not isinstance(asked, Mapping | None):
        raise ValueError(
            f"special must be 'only' or a dict from code to branch, such as {{-99: 0}}; got {quoted(asked, 60)}"
        )
    wanted: dict[Label, Any] = {}
    for given, branch in (asked or {}).items():
        value = _from_argument(given, described)
        [code] = [given] if given in described.special else as_special_codes(described, [value], "special")
        if code not in described.special:
            raise rule.error(f"{quoted(given, 60)} is not a special code of the input")
        check_option(f"the branch of special code {given!r}", branch, _SPECIAL)
        wanted[code] = branch
    numbered = {code: int(branch) for code, branch in wanted.items() if branch != "only"}
    n_numbered = len(set(numbered.values()).union(range(n_ordinary)))
    for code, branch in numbered.items():  # a number that skips one would leave a branch that nothing can take
        check_option(f"the branch of special code {code!r}", branch, whole(0, n_numbered - 1))
    apart = [code for code in wanted if code not in numbered]
    return numbered | {code: branch for branch, code in enumerate(apart, n_numbered)}


def _special_summaries(replay: Replay, position: int, described: Input) -> dict[Label, NDArray[np.float64]]:
    """The summary of the leaf's rows with each special code."""
    if not described.special:
        return {}
    apart = Rule(described.name, special={code: branch for branch, code in enumerate(described.special, 1)})
    return dict(zip(described.special, _summaries(replay, position, apart, apart.n_branches)[1:-2], strict=True))


def _summaries(replay: Replay, position: int, rule: Rule, n: int, complete: bool = False) -> NDArray[np.float64]:
    """Those of the n branches, then of the missing values and of the other values that have no branch of their own."""
    described = next(described for described in replay.inputs if described.name == rule.input)
    rules, entries = pack_rules(
        [described], [replace(rule, special=dict.fromkeys(described.special) | {**rule.special})]
    )
    rules["input"] = replay.inputs.index(described)
    parts = []
    # A rule has at most MAX_BRANCHES, so the widest take two trials, in which one branch stands for all the rest.
    for start in range(0, n, MAX_BRANCHES - 3):
        size = min(n - start, MAX_BRANCHES - 3)
        trial_branch = np.full(n + 2, size + 2)
        trial_branch[start : start + size], trial_branch[[-1, -2]] = range(size), (size, size + 1)
        trial, placed = rules.copy(), entries.copy()
        placed["branch"] = trial_branch[entries["branch"]]  # DISTRIBUTE and NO_BRANCH index the last two
        for field, branch in (("missing", size), ("unseen", size + 1)):
            trial[field] = trial_branch[rules[field]] if complete else branch
        trial["n_branches"] = size + 2 + (size < n)
        summaries = replay.try_rule(position, trial, placed)
        parts.append(summaries[:size])
    return np.concatenate([*parts, summaries[size : size + 2]])


def _missing_branch(
    policy: Any, ordinary: NDArray[Any], n_named: int, strays: NDArray[Any], *, has_classes: bool
) -> Any:
    if not isinstance(policy, str):
        return min(int(policy), n_named - 1)
    if policy in ("only", "distribute"):
        return n_named if policy == "only" else policy
    if policy == "largest_branch" or not strays[:, WEIGHT].any():
        return int(ordinary[:, WEIGHT].argmax())
    return _nearest_branch(ordinary, strays, has_classes=has_classes)


def _nearest_branch(branches: NDArray[Any], strays: NDArray[Any], *, has_classes: bool) -> int:
    """The cuts are given, so nothing is searched: the strays go where "smallest_residual" would send them."""
    groups = np.vstack([branches, strays])
    if not has_classes:
        groups[: len(branches), WEIGHT] = branches[:, WEIGHT] > 0  # at weight 1, a mean is its own sum, unrounded
        groups = np.column_stack([groups[:, :MEAN], groups[:, MEAN] * groups[:, WEIGHT]])
    return nearest_mean(groups[: len(branches)], groups[len(branches) :].sum(axis=0))


def _scored(replay: Replay, position: int, rule: Rule, branches: NDArray[np.float64]) -> Rule:
    if replay.settings.limits["quantile"]:
        gain, _ = replay.grower.try_loss(replay.leaves[position], *pack_rules(replay.inputs, [rule]))
        return replace(rule, gain=gain, worth=gain)
    gain, worth = replay.score(position, branches)
    return replace(rule, gain=gain, worth=worth)
