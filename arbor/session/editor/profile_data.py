"""Profiles and previews as the front end draws them. Figures arrive as finished text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.text import count_text, printable
from ...model.rule import Rule
from ...report.panels import capital
from ...report.shapes import clipped
from ...report.style import Style, amount, rounded
from ..looks import Bin, Observed, Preview, Profile
from .cut_text import place_of, round_steps

_SMALL_CHART_BINS = 24
# In pixels. A longer name would crowd the values out of a branch's condition.
_NAME_WIDTH = 84


class ProfileData:
    """Rates are those of the class at `shown_class`, if the target has classes."""

    def __init__(self, style: Style, shown_class: int | None) -> None:
        self.style = style
        self.shown_class = style.ranked if shown_class is None else shown_class
        self.rate_name = style.long_names[self.shown_class] if style.names else style.noun

    def ranking(self, profiles: Sequence[Profile], positions: dict[str, int], in_force: Rule | None) -> dict[str, Any]:
        rules = [profile.rule for profile in profiles if profile.rule and profile.admissible]
        best = max([rule.worth for rule in rules if math.isfinite(rule.worth)], default=0)
        inputs = []
        for profile in profiles:
            rule, is_ordered = profile.rule if profile.admissible else None, profile.input.kind != "nominal"
            largest = sorted(profile.bins, key=lambda one: -one.observed.rows)
            inputs.append({
                "input": positions[profile.input.name],
                "name": printable(profile.input.name),
                "rule": str(rule) if rule else "The options allow no split on it",
                "worth": _worth_text(rule) if rule else "no split",
                "share": min(max(rule.worth / best, 0), 1) if rule and best > 0 else 0,
                "isInForce": in_force is not None and in_force.input == profile.input.name,
                "isOrdered": is_ordered,
                "bins": self._pooled(profile.bins if is_ordered else self._by_rate(largest[:_SMALL_CHART_BINS])),
                "strays": [self._pool([one]) for one in (profile.missing, *profile.special) if one.observed.rows],
            })  # fmt: skip
        return {
            "inputs": inputs,
            "rankedBy": "logworth" if any(rule.worth != rule.gain for rule in rules) else "gain",
            "classes": self.style.long_names,
            "shownClass": self.shown_class,
        }

    def chart(self, profile: Profile) -> dict[str, Any]:
        described, bins = profile.input, profile.bins
        chart: dict[str, Any] = {
            "name": printable(described.name),
            "rateName": f"rate of {self.rate_name}" if self.style.names else self.rate_name,
            "isShare": bool(self.style.names),
            "strays": [self._bin(one) for one in (profile.missing, *profile.special)],
        }
        if described.kind == "interval":
            is_discrete = all(one.high is None for one in bins)
            edges = [place_of(one.low, described) for one in bins]
            drawn = [self._bin(one) | ({} if is_discrete else {"label": _edge_text(one.low)}) for one in bins]
        else:
            is_discrete, positions = True, {level: position for position, level in enumerate(described.levels)}
            bins = bins if described.kind == "ordinal" else tuple(self._by_rate(bins))
            edges = [positions[one.value] for one in bins]
            drawn = [self._bin(one) | {"level": positions[one.value]} for one in bins]
        if bins:
            edges.append(math.nextafter(edges[-1], math.inf) if is_discrete else place_of(bins[-1].high, described))
        axis = {"edges": np.nan_to_num(edges).tolist(), "isDiscrete": is_discrete, "steps": round_steps(described)}
        return chart | axis | {"bins": drawn, "isWhole": bool(described.numbers)}

    def preview(self, preview: Preview) -> dict[str, Any]:
        has_validation = any(branch.validation is not None for branch in preview.branches)
        name, branches = printable(preview.rule.input), []
        for branch in preview.branches:
            seen = [branch.training, branch.validation or Observed(0, 0, None)][: 1 + has_validation]
            cells = [text for one in seen for text in (amount(one.rows), self._rate_text(one))]
            branches.append({
                "test": branch.condition,
                "shortTest": branch.condition.replace(name, clipped(name, _NAME_WIDTH)),
                "rate": self._rate(branch.training),
                "mix": self._mix(branch.training),
                "cells": cells,
            })  # fmt: skip
        gains = [preview.gain, preview.validation_gain][: 1 + has_validation]
        totals = [["Gain", *["" if gain is None else rounded(gain, 3) for gain in gains]]]
        if preview.rule.worth != preview.rule.gain:
            totals.append(["Raw logworth", _worth_text(preview.rule), *[""] * has_validation])
        empty = [str(number) for number, branch in enumerate(preview.branches, 1) if not branch.training.rows]
        return {
            "samples": ["Training", "Validation"][: 1 + has_validation],
            "header": ["Rows", self.rate_name if self.style.names else capital(self.rate_name)] * (1 + has_validation),
            "branches": branches,
            "gains": totals,
            "note": f"No training row takes branch {', '.join(empty)}." if empty else "",
        }

    def _mix(self, observed: Observed) -> list[tuple[str, float, str]]:
        """The colour, share and text of the classes, where one rate does not tell them all."""
        shares, style = observed.shares, self.style
        colours = style.colours.items() if len(shares) > 2 else ()
        return [(colour, shares[k], f"{style.long_names[k]}: {style.number(shares[k])}") for k, colour in colours]

    def _rate(self, observed: Observed) -> float | None:
        rate = observed.shares[self.shown_class] if observed.shares else observed.rate
        return rate if rate is not None and math.isfinite(rate) else None

    def _rate_text(self, observed: Observed) -> str:
        return "" if (rate := self._rate(observed)) is None else self.style.number(rate)

    def _bin(self, one: Bin) -> dict[str, Any]:
        rows, rate = count_text(one.observed.rows, "row"), self._rate_text(one.observed)
        return {
            "label": one.label,
            "rows": one.observed.rows,
            "weight": one.observed.weight,
            "rate": self._rate(one.observed),
            "rowsText": rows,
            "rateText": rate,
            "text": f"{one.label}\n{rows}" + f", {self.rate_name} {rate}" * bool(rate),
        }

    def _by_rate(self, bins: Sequence[Bin]) -> list[Bin]:
        return sorted(bins, key=lambda one: self._rate(one.observed) or 0)

    def _pooled(self, bins: Sequence[Bin]) -> list[dict[str, Any]]:
        size = math.ceil(len(bins) / _SMALL_CHART_BINS) or 1
        return [self._pool(bins[start : start + size]) for start in range(0, len(bins), size)]

    def _pool(self, bins: Sequence[Bin]) -> dict[str, Any]:
        rated = [(rate, one.observed.weight) for one in bins if (rate := self._rate(one.observed)) is not None]
        weight = sum(weight for _, weight in rated)
        rate = sum(rate * (own / weight) for rate, own in rated) if weight else None
        return {"rows": sum(one.observed.rows for one in bins), "weight": weight, "rate": rate}


def _worth_text(rule: Rule) -> str:
    is_small_logworth = rule.worth != rule.gain and abs(rule.worth) < 1
    return f"{rule.worth:z.2f}" if is_small_logworth else rounded(rule.worth, 3)


def _edge_text(edge: Any) -> str:
    return edge if isinstance(edge, str) else f"{edge:,.6g}" if isinstance(edge, float) else str(edge)
