"""The rules that a leaf could be split by: choosing among them, and showing them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._engine.search.growing_tree import OpenLeaf
from ..base.text import printable
from ..base.text_table import Grid, aligned
from ..growth.replay import Replay
from ..model.printing import MAX_CLASSES_SHOWN
from ..model.rule import Rule
from ..report.style import Style, amount
from ..table.columns import position_of
from ..tree import Tree
from .looks import Observed, Preview
from .named_split import Manual, manual_rule
from .preview import preview

_HEADINGS = ("rank", "input", "worth", "gain", "branches")


@dataclass(frozen=True, repr=False)
class Candidates(Sequence[Rule]):
    """A leaf's rules, one an input. The first is the one that a split will use."""

    rules: tuple[Rule, ...] = ()
    #: Those of the first rule.
    surrogates: tuple[Rule, ...] = ()
    #: Whether the user put the first rule there, so that `train` uses it too.
    chosen: bool = False
    #: Each rule with the training rows and rates of its branches. Only `search` counts them.
    previews: tuple[Preview, ...] = field(default=(), compare=False)
    style: Style | None = field(default=None, compare=False)

    def __getitem__(self, index: Any) -> Any:
        return self.rules[index]

    def __len__(self) -> int:
        return len(self.rules)

    def led_by(self, rule: Rule, surrogates: Sequence[Rule]) -> "Candidates":
        others = [other for other in self.rules if other.input != rule.input]
        return Candidates((rule, *others), tuple(surrogates), chosen=True)

    def impose(self, replay: Replay, position: int) -> list[OpenLeaf]:
        competitors = self.rules[1 : 1 + replay.training.options.max_competitors]
        return replay.split(position, self.rules[0], self.surrogates, competitors)

    def __repr__(self) -> str:
        if not self.rules:
            return "no split that the options allow is worth enough"
        table = self._table()
        return "\n".join(aligned([table.header, *table.rows], table.left))

    def _repr_html_(self) -> str | None:
        return self._table().html() if self.rules else None

    def _table(self) -> Grid:
        """A line for each branch, if those were counted, and else for each rule."""
        leads = [
            (str(rank), printable(rule.input), f"{rule.worth:.6g}", f"{rule.gain:.6g}")
            for rank, rule in enumerate(self.rules, 1)
        ]
        left = range(len(_HEADINGS))
        if self.style is None:
            return Grid("", _HEADINGS, [(*lead, str(rule)) for lead, rule in zip(leads, self.rules, strict=True)], left)
        columns = _figure_columns(self.style, [branch.training for own in self.previews for branch in own.branches])
        starts = [
            (*(("",) * len(lead) if b else lead), branch.condition)
            for lead, own in zip(leads, self.previews, strict=True)
            for b, branch in enumerate(own.branches)
        ]
        rows = [(*start, *cells) for start, *cells in zip(starts, *[cells for _, cells in columns], strict=True)]
        return Grid("", (*_HEADINGS, *[heading for heading, _ in columns]), rows, left)


def _figure_columns(style: Style, figures: list[Observed]) -> list[tuple[str, list[str]]]:
    """The heading and the cells of each."""
    columns = [("rows", [amount(own.rows) for own in figures])]
    if not all(math.isclose(own.rows, own.weight) for own in figures):
        columns.append((style.weight_noun, [amount(own.weight) for own in figures]))
    if not style.names:
        return [*columns, (style.noun, ["" if own.rate is None else style.number(own.rate) for own in figures])]
    weights = [sum(own.weight * own.shares[k] for own in figures if own.shares) for k in range(len(style.names))]
    commonest = sorted(range(len(weights)), key=lambda k: (k != style.event, -weights[k]))
    for k in sorted(commonest[: 1 if len(weights) == 2 else MAX_CLASSES_SHOWN]):
        columns.append((style.long_names[k], [style.number(own.shares[k]) if own.shares else "" for own in figures]))
    return columns


def with_branches(replay: Replay, position: int, tree: Tree, found: Candidates) -> Candidates:
    """The candidates, each with the figures of the children that splitting by it would make."""
    previews = [
        preview(replay, position, tree, rule, choose(replay, position, found, rule.input).surrogates) for rule in found
    ]
    return replace(found, previews=tuple(previews), style=Style(tree))


def choose(
    replay: Replay,
    position: int,
    stored: Candidates | None = None,
    input: str | int | None = None,
    manual: Manual = Manual(),  # noqa: B008
) -> Candidates:
    """A leaf's rules, led by the one asked for: a manual rule, a stored one, or else one that a search finds."""
    stored = stored or Candidates()
    if input is None:
        if manual.is_given:
            raise ValueError("cuts, groups, missing and special need the input that they apply to")
        return stored or Candidates(*replay.search(position))
    j = position_of(input, [described.name for described in replay.inputs], "input")
    if manual.is_given:
        rule = manual_rule(replay, position, j, manual)
        # Surrogates would take the missing values away from the branch that the user gave them.
        return stored.led_by(rule, replay.surrogates(position, rule) if manual.missing is None else ())
    for rank, rule in enumerate(stored):
        if rule.input == replay.inputs[j].name:
            return stored.led_by(rule, replay.surrogates(position, rule)) if rank else stored
    rules, surrogates = replay.search(position, j)
    return stored.led_by(rules[0], surrogates) if rules else Candidates()
