"""A node's rule, competitors and surrogates as rows of text."""

from ..model.conditions import Condition
from ..model.model import Model
from ..model.nodes import has_logworth
from ..model.packing import unpack_rules
from ..model.routes import Branch
from ..model.rule import Rule, branch_conditions
from .style import rounded

MAX_LEVELS = 6
SURROGATE_HEADER = ("Rule", "Agreement")


class Rivals:
    """`separator` goes between the branches of a rule."""

    def __init__(self, tree: Model, separator: str, max_levels: int = MAX_LEVELS) -> None:
        self.max_levels = max_levels
        self.tree, self.separator, nodes = tree, separator, tree.nodes
        self.ids = nodes.ids.tolist()
        primary = nodes.primary_rules
        self.is_tested = bool(has_logworth(primary).any())
        has_competitors = nodes.links["n_competitors"].any()
        self.note = "" if has_competitors else "Fit with max_competitors=5 to record the runners-up."
        self.header = ("Rule", "Gain", "Logworth") if self.is_tested else ("Rule", "Gain")

    def of(self, position: int) -> tuple[list[list[str]], list[list[str]], str]:
        """The rule and its competitors, the surrogates, and where the rows go that none of them places."""
        nodes = self.tree.nodes
        link = nodes.links[position]
        first, n_surrogates, first_child = int(link["first_rule"]), int(link["n_surrogates"]), int(link["first_child"])
        stop = first + 1 + n_surrogates + int(link["n_competitors"])
        primary, *others = unpack_rules(self.tree.inputs, nodes.rules[first:stop], nodes.entries)
        children = self.ids[first_child : first_child + primary.n_branches]
        ranked = [
            [
                self._text(rule, places_gaps=rule is not primary or not n_surrogates),
                rounded(rule.gain),
                *([rounded(rule.worth)] if self.is_tested else []),
            ]
            for rule in (primary, *others[n_surrogates:])
        ]
        surrogates = [
            [surrogate_text(rule, children, self.separator, self.max_levels), f"{rule.worth:.1%}"]
            for rule in others[:n_surrogates]
        ]
        return ranked, surrogates, self._fallback(primary, children, n_surrogates > 0)

    def _text(self, rule: Rule, places_gaps: bool) -> str:
        """The second of two branches goes without saying."""
        conditions = branch_conditions(rule)[: 1 if rule.n_branches == 2 else None]
        if not places_gaps:
            conditions = [own.without_gaps() if _has_values(own) else own for own in conditions]
        return self.separator.join([condition.text(self.max_levels) for condition in conditions])

    def _fallback(self, rule: Rule, children: list[int], has_surrogates: bool) -> str:
        def goes(branch: Branch) -> str:
            return f"goes to node {children[branch]}" if isinstance(branch, int) else "is shared among the branches"

        text = f"A missing value {'that no surrogate places ' * has_surrogates}{goes(rule.missing)}."
        if rule.groups:
            text += f" A new level {'is an error' if self.tree.refuse_unseen else goes(rule.unseen)}."
        return text


def surrogate_text(rule: Rule, children: list[int], separator: str, max_levels: int | None, exact: bool = False) -> str:
    conditions = [own.with_fractions() if exact else own for own in branch_conditions(rule)]
    return separator.join(
        f"{condition.without_gaps().text(max_levels)} to node {child}"
        for condition, child in zip(conditions, children, strict=False)
        if _has_values(condition)
    )


def _has_values(condition: Condition) -> bool:
    return bool(condition.ranges or condition.levels or any(condition.special.values()))
