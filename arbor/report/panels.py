"""The report's figures for the tree as a whole. Every number comes from an Assessment or from the sequence."""

from typing import Any

import numpy as np

from ..base.text import count_text, label_text, printable
from ..base.text_table import Grid
from ..measures import suitable_measures
from ..model.model import Model
from ..model.nodes import MEAN, ROWS
from ..pruning.kinds import kind_of
from ..pruning.sequence import SubtreeSequence, sequence_of
from .description import unused_text
from .samples import CHOOSING, Sample
from .style import DATA_NAMES, MEASURE_NAMES, Style, amount, rounded

MAX_CONFUSED_CLASSES = 50
MAX_CUTOFFS = 50
CURVE_POINTS = 100
MAX_INPUTS = 200
SELECTION_RULES = {
    "auto": "The smallest within about 1% of the best",
    "min": "The best",
    "1se": "The smallest within one standard error of the best",
}


def headline_figures(
    tree: Model, style: Style, samples: list[Sample], cross_validated: tuple[str, str] | None
) -> list[tuple[str, str]]:
    last, figures = samples[-1], size_figures(tree)
    if kind_of(tree).is_actuarial:
        totals = _totals(last)
        figures += [(f"{last.name} {title}", text) for title, text in totals.items() if title != "expected"]
    else:
        figures += [(f"{sample.name} rows", amount(sample.assessment.summaries[0, ROWS])) for sample in samples]
    scores = [(f"{last.name} {title}", text) for title, text in fit_figures(tree, style, last)]
    if len(samples) == 1 and cross_validated:
        scores[0] = cross_validated
    return [(title, text) for title, text in figures + scores if text]


def cross_validated(sequence: SubtreeSequence, place: int) -> tuple[str, str] | None:
    if place < 0 or sequence.cross_validation is None:
        return None
    measure, score = sequence.measure.name, sequence.cross_validation[place]
    return f"Cross-validation {MEASURE_NAMES[measure]}{sequence.terms()}", _score_text(measure, score)


def _totals(sample: Sample) -> dict[str, str]:
    totals = dict(sample.assessment.totals)
    against = totals.pop("actual_to_expected")
    texts = {name: total_text(total) for name, total in totals.items()}
    return texts | {"actual / expected": ratio_text(against)}


def total_text(total: float) -> str:
    """A weight times a mean is a whole number of claims, but for rounding."""
    return amount(float(f"{total:.12g}"))


def ratio_text(ratio: float) -> str:
    return f"{ratio:.3f}" if np.isfinite(ratio) else ""


def size_figures(tree: Model) -> list[tuple[str, str]]:
    return [("Leaves", f"{tree.n_leaves:,}"), ("Inputs used", f"{len(tree.used_inputs):,} of {len(tree.inputs):,}")]


def fit_figures(tree: Model, style: Style, sample: Sample) -> list[tuple[str, str]]:
    """The tree's own measure on some rows, and the one that is most often quoted beside it."""
    measure, assessment = sequence_of(tree).measure.name, sample.assessment
    terms = f" of {_subject(style)}" * (measure == "lift" and bool(style.names))
    score = assessment.score(assessment.measure._replace(event=_event(tree, style)))
    if len(style.names) > 2 and measure != "misclassification":
        second = "misclassification", _score_text("misclassification", assessment.score("misclassification"))
    else:
        second = next(iter(_separation(tree, style, sample).items()))
    return [(MEASURE_NAMES[measure] + terms, _score_text(measure, score)), second]


def sequence_chart(sequence: SubtreeSequence, n_places: int, samples: list[Sample]) -> dict[str, Any]:
    """The first `n_places` subtrees."""
    tree, measure, chosen_by = sequence.tree, sequence.measure.name, sequence.chosen_by
    series = [(sample.name, sample.colour, sequence.scores(sample.assessment.full_summaries)) for sample in samples]
    if sequence.cross_validation is not None:
        series.insert(1, ("Cross-validation", CHOOSING, sequence.cross_validation))
    curves = []
    for i, (name, colour, scores) in enumerate(series):
        scores, errors = scores[:n_places], sequence.standard_error[:n_places]
        if np.isfinite(scores).all():
            texts = [_score_text(measure, score) for score in scores.tolist()]
            band = errors.tolist() if i == 1 and np.isfinite(errors).all() else None
            curves.append({"name": name, "colour": colour, "y": scores.tolist(), "texts": texts, "errors": band})
    best = count_text(sequence.leaves[sequence.best], "leaf", "leaves")
    if chosen_by == "training":
        caption = "No validation rows or folds were used to choose the size."
    else:
        caption = f"{SELECTION_RULES[sequence.selection]}, judged on {DATA_NAMES[chosen_by]}, has {best}."
        caption += " Rows that choose a tree flatter it." * (chosen_by == "validation")
    caption += " Band: ±1 standard error." * any(curve["errors"] for curve in curves)
    return {
        "leaves": sequence.leaves[:n_places].tolist() if curves else [tree.n_leaves],
        "fitted": tree.n_leaves,
        "place": -1 if sequence.selected is None or not curves else sequence.selected,
        "measure": capital(MEASURE_NAMES[measure]) + sequence_of(tree).terms(),
        "curves": curves,
        "caption": caption,
    }


def gains_chart(tree: Model, style: Style, samples: list[Sample]) -> dict[str, Any] | None:
    """A target that can be negative has no shares to capture, so it gets the running mean."""
    if kind_of(tree).is_actuarial:
        return _lorenz_chart(tree, samples)
    is_share = bool(style.names) or all((sample.assessment.summaries[:, MEAN] >= 0).all() for sample in samples)
    curves = []
    for name, colour, assessment in samples:
        gains = assessment.gains(_n_points(tree, is_share), _event(tree, style))
        x, y = gains["share"], gains["captured" if is_share else "cumulative_response"]
        if np.isfinite(y).all():
            curves.append(_curve(name, colour, *(np.append([0] * is_share, values) for values in (x, y))))
    if not curves or tree.n_leaves == 1:
        return None
    subject = _subject(style)
    caption = f"Taking rows from the highest estimate down: the {'share' if is_share else 'mean'} of {subject} so far."
    caption += " The dashed line is chance." * is_share
    up = "Captured" if is_share else "Mean"
    words = {"title": "Cumulative gains", "across": "Share of rows", "up": up, "caption": caption}
    return {"curves": curves, "isShare": is_share, **words}


def _n_points(tree: Model, is_straight: bool) -> int | None:
    """A curve that is straight within each leaf needs only its corners."""
    return None if is_straight and tree.n_leaves < CURVE_POINTS and not tree.nodes.distributes else CURVE_POINTS


def _curve(name: str, colour: str, x: Any, y: Any) -> dict[str, Any]:
    x, y = ([float(f"{value:.6g}") for value in values.tolist()] for values in (x, y))
    return {"name": name, "colour": colour, "x": x, "y": y}


def _lorenz_chart(tree: Model, samples: list[Sample]) -> dict[str, Any] | None:
    kind, curves = kind_of(tree), []
    for name, colour, assessment in samples:
        x, y = assessment.lorenz()
        if np.isfinite(y).all():
            at = x if len(x) <= CURVE_POINTS else np.linspace(0, 1, CURVE_POINTS + 1)
            curves.append(_curve(name, colour, at, np.interp(at, x, y)))
    words = {
        "title": "Lorenz curve",
        "across": f"Share of {kind.weight}",
        "up": f"Share of {kind.total}",
        "caption": "Taking rows from the lowest estimate up. The dashed line is chance.",
    }
    return {"curves": curves, "isShare": True, **words} if curves and tree.n_leaves > 1 else None


def importance_chart(tree: Model, samples: list[Sample]) -> dict[str, Any]:
    tables = [sample.assessment.importance() for sample in samples]
    used = np.flatnonzero(tables[0]["n_rules"] + tables[0]["n_surrogates"])
    listed = used[:MAX_INPUTS]
    series = [
        {"name": name, "colour": colour, "values": np.nan_to_num(table["validation_importance"][listed]).tolist()}
        for (name, colour, _), table in zip(samples, tables, strict=True)
    ]
    caption = "Relative to the most important input. " if len(used) else "The tree has no splits. "
    caption += f"The first {MAX_INPUTS} of {len(used):,} are listed. " * (len(used) > MAX_INPUTS)
    labels = {described.name: f" ({described.label})" for described in tree.inputs if described.label}
    names = [printable(name + labels.get(name, "")) for name in tables[0]["input"][listed]]
    return {"names": names, "series": series, "caption": caption + unused_text(tree)}


def tables(tree: Model, style: Style, samples: list[Sample]) -> list[Grid]:
    grids = [_measures(tree, style, samples)]
    if 1 < len(style.names) <= MAX_CONFUSED_CLASSES:
        grids.append(_confusion(tree, style, samples[-1]))
    elif style.names[1:]:
        why = f"Left out, since the target has {len(style.names):,} classes and at most {MAX_CONFUSED_CLASSES} fit."
        grids.append(Grid("Confusion matrix", [], [], note=why))
    has_order = len(style.names) <= 2 or tree.named_event is not None or tree.decisions is not None
    return [*grids, _cutoffs(tree, style, samples[-1])] if has_order and tree.n_leaves > 1 else grids


def ranked_tables(tree: Model, style: Style, sample: Sample) -> list[Grid]:
    """Those that depend on the class that is counted."""
    return [] if tree.n_leaves == 1 else [_deciles(tree, style, sample)]


def _cutoffs(tree: Model, style: Style, sample: Sample) -> Grid:
    table, own = sample.assessment.cutoffs(), Style(tree)
    noun = f"rate of {_subject(own)}" if own.names else own.observed_noun
    volume = ("weight", kind_of(tree).weight) if kind_of(tree).is_actuarial else ("rows", "rows")
    columns: list[tuple[str, str, Any]] = [
        ("score", "Estimate", own.number),
        (f"cumulative_{volume[0]}", f"Cumulative {volume[1]}", amount),
        ("cumulative_share", "Share", "{:.1%}".format),
        ("cumulative_rate", f"Cumulative {noun}", own.number),
    ]
    n_cutoffs = len(table["score"])
    listed = set(np.linspace(0, n_cutoffs - 1, MAX_CUTOFFS).round().astype(int).tolist())
    if "best" in table:
        columns += [
            ("cumulative_profit", "Cumulative profit", total_text),
            ("best", "", lambda best: "best" * bool(best)),
        ]
        listed |= set(np.flatnonzero(table["best"]).tolist())
    rows = [[text(table[key][i]) for key, _, text in columns] for i in sorted(listed)]
    note = f"{sample.name} rows. {table.heading}."
    note += f" {len(rows)} of {n_cutoffs:,} are listed." * (len(rows) < n_cutoffs)
    return Grid("Cut-offs", [title for _, title, _ in columns], rows, (), note)


def _measures(tree: Model, style: Style, samples: list[Sample]) -> Grid:
    measure, rows = samples[0].assessment.measure._replace(event=_event(tree, style)), []
    for name in suitable_measures(tree.target, tree.criterion, tree.decisions is not None):
        title = capital(MEASURE_NAMES[name])
        if name == "lift":
            title = f"Lift of {_subject(style)}" if style.names else style.observed_noun.capitalize()
        if name.startswith("lift"):
            title = f"{title.removesuffix(' of the best rows')} in the top {100 * measure.proportion:g}%"
        scores = [sample.assessment.score(measure._replace(name=name)) for sample in samples]
        rows.append([title, *[_score_text(name, score) for score in scores]])
    separations = [_separation(tree, style, sample) for sample in samples]
    if kind_of(tree).is_actuarial:
        separations = [_totals(sample) | own for sample, own in zip(samples, separations, strict=True)]
    rows += [[capital(title), *[own[title] for own in separations]] for title in separations[0]]
    note = "The Brier score adds up the squared errors of all classes." * bool(style.names)
    if tree.nodes.distributes:
        note += " The fit's own rows are scored in fractions where they are distributed, and others as predicted."
    return Grid("Fit", ["", *[sample.name for sample in samples]], rows, note=note.strip())


def _separation(tree: Model, style: Style, sample: Sample) -> dict[str, str]:
    """How well the estimates tell rows apart, in the figures that model reviews quote. Blank if the rows are alike."""
    if kind_of(tree).is_actuarial:
        explained, gini = sample.assessment.deviance_explained, sample.assessment.gini
        return {"deviance explained": "" if np.isnan(explained) else f"{explained:.1%}", "Gini index": rounded(gini, 3)}
    if not style.names:
        return {"R²": rounded(sample.assessment.r2, 3)}
    false_alarms, hits = sample.assessment.roc(_event(tree, style))
    area, distance = sample.assessment.auc(_event(tree, style)), float(np.abs(hits - false_alarms).max())
    figures = {"AUC": area, "Gini coefficient": 2 * area - 1, "Kolmogorov-Smirnov": distance}
    of = f" of {_subject(style)}" * (len(style.names) > 2)
    return {title + of: "" if np.isnan(value) else f"{value:.3f}" for title, value in figures.items()}


def _confusion(tree: Model, style: Style, sample: Sample) -> Grid:
    verb, labels = "Decided" if tree.decides else "Predicted", tree.prediction_labels
    matrix = sample.assessment.confusion.tolist()
    rows = [[name, *map(amount, counts)] for name, counts in zip(style.long_names, matrix, strict=True)]
    header = [f"Actual ↓ {verb} →", *map(label_text, labels)]
    return Grid("Confusion matrix", header, rows, note=f"{sample.name} rows.")


def _deciles(tree: Model, style: Style, sample: Sample) -> Grid:
    gains = sample.assessment.gains(10, _event(tree, style))
    columns = [gains[key].tolist() for key in ("response", "lift", "cumulative_response", "cumulative_lift")]
    rows = [
        [str(decile), style.number(response), rounded(lift, 3), style.number(running), rounded(running_lift, 3)]
        for decile, (response, lift, running, running_lift) in enumerate(zip(*columns, strict=True), 1)
    ]
    noun = "rate" if style.names else style.observed_noun
    header = ["Decile", noun.capitalize(), "Lift", f"Cumulative {noun}", "Cumulative lift"]
    if "cumulative_profit" in gains:
        header.append("Cumulative profit")
        rows = [
            [*row, total_text(profit)] for row, profit in zip(rows, gains["cumulative_profit"].tolist(), strict=True)
        ]
    return Grid("Deciles", header, rows, note=f"{sample.name} rows, by falling estimate of {_subject(style)}.")


def _event(tree: Model, style: Style) -> Any:
    return tree.target.classes[style.ranked] if style.names else None


def _subject(style: Style) -> str:
    return style.long_names[style.ranked] if style.names else style.target


def _score_text(measure: str, score: float) -> str:
    return f"{score:.1%}" if measure == "misclassification" else rounded(score)


def capital(text: str) -> str:
    return text[0].upper() + text[1:]
