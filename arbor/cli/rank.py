"""arbor rank"""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from ..base.text import printable
from ..base.text_table import Grid
from ..model.printing import MAX_LEVELS_SHOWN, event_text, growth_text
from ..model.rule import branch_conditions
from ..report.style import amount
from ..session.looks import Profile
from ..session.session import Session
from .console import Console
from .sessions import opened

_NOT_ADMISSIBLE = "* The options do not allow this split."
_LOGWORTH = "Worth is -log10 of a p-value that allows for the splits tried: below about 2, it may well be chance. "


def run(args: Namespace, console: Console) -> None:
    vars(args).pop("max_surrogates", None)  # an input is ranked by where it sends the rows alone
    session = opened(args, console, None).session
    with console.progress("Ranking"):
        ranking = [_record(session, rank, profile) for rank, profile in enumerate(session.profiles(), 1)]
    tree = session.tree
    title = f"Inputs by their best split for {printable(tree.target.name)}{event_text(tree)}\n{growth_text(tree)}"
    console.say("")
    console.result(lambda: _grid(title, ranking).text(), lambda: ranking)


def _record(session: Session, rank: int, profile: Profile) -> dict[str, Any]:
    rule, name = profile.rule, profile.input.name
    preview = session.preview(0, name) if profile.admissible else None
    branches = [{"rows": own.training.rows, "rate": own.training.rate} for own in (preview.branches if preview else ())]
    return {
        "rank": rank,
        "input": name,
        "worth": rule.worth if rule else None,
        "gain": rule.gain if rule else None,
        "rows": sum(own.observed.rows for own in (*profile.bins, *profile.special)),
        "missing": profile.missing.observed.rows,
        "admissible": profile.admissible,
        "rule": _rule_text(profile),
        "branches": branches,
    }


def _rule_text(profile: Profile) -> str | None:
    if profile.rule is None:
        return None
    rule = replace(profile.rule, described=replace(profile.input, complete=not profile.missing.observed.rows))
    conditions = branch_conditions(rule, has_surrogates=False, refuse_unseen=False)
    return " | ".join(condition.text(MAX_LEVELS_SHOWN) for condition in conditions)


def _grid(title: str, ranking: list[dict[str, Any]]) -> Grid:
    """The rule comes last, so that a long one pushes no figure off the screen."""
    rows = [
        [
            str(own["rank"]),
            printable(own["input"]),
            *["" if own[name] is None else f"{own[name]:.4g}" for name in ("worth", "gain")],
            amount(own["rows"]),
            amount(own["missing"]),
            " | ".join(amount(branch["rows"]) for branch in own["branches"]),
            "no split" if own["rule"] is None else "* " * (not own["admissible"]) + own["rule"],
        ]
        for own in ranking
    ]
    header = ["rank", "input", "worth", "gain", "rows", "missing", "by branch", "rule"]
    has_drafts = any(own["rule"] and not own["admissible"] for own in ranking)
    note = _LOGWORTH * any(own["worth"] != own["gain"] for own in ranking) + _NOT_ADMISSIBLE * has_drafts
    return Grid(title, header, rows, (1, len(header) - 1), note.strip())
