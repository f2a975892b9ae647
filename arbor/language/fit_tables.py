"""The output tables about a whole tree: SEQUENCE, OUTFIT, SUMMARY and IMPORTANCE."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..base.figures import ratio
from ..base.schema import Floats
from ..measures import Measure
from ..model.nodes import CLASSES, MEAN, SSE, WEIGHT
from ..pruning.assessment import recorded
from ..pruning.scorer import Scorer
from ..tree import Tree
from .columns import formatted, plain
from .rows import Observations
from .scoring import actual_values, predictions, table_of
from .source import Place

_NOWHERE = Place(1, 1)  # for rows that have already been checked


def _measures(tree: Tree) -> dict[str, Measure]:
    """Those behind the fit statistics, by the name of the statistic."""
    names = {"SSE": "brier", "MISC": "misclassification"} if tree.target.classes else {"SSE": "squared_error"}
    if tree.decisions is not None:
        names |= {"ALOSS": "cost"} if tree.decisions.given_as_costs else {"APROF": "profit"}
    return {statistic: Measure(name, priors=False) for statistic, name in names.items()}


def _statistics(tree: Tree, prefix: str, n: float, means: dict[str, Any], largest: Any, leaves: Any) -> dict[str, Any]:
    """`means` has each of `_measures` for each subtree."""
    n_classes, ones = len(tree.target.classes), np.ones(len(leaves))
    divisor, sse = n * max(n_classes, 1) * ones, means.pop("SSE") * n
    figures = {"NOBS": n * ones, "SUMW": divisor, "NW": leaves, **means, "MAX": largest, "SSE": sse}
    figures |= {
        "ASE": sse / divisor,
        "RASE": np.sqrt(sse / divisor),
        "DIV": divisor,
        "DFT": n * max(n_classes - 1, 1) * ones,
    }
    return {f"_{prefix}{name}_": column for name, column in figures.items() if not (prefix and name in ("NW", "DFT"))}


def _targets(tree: Tree, rows: Observations) -> Floats:
    return actual_values(tree, plain(pa.table(rows.y)[0]), _NOWHERE)


def fit(tree: Tree, rows: Observations, prefix: str) -> pa.Table:
    assessed = tree.assess(*rows)
    means = {statistic: np.array([assessed.score(measure)]) for statistic, measure in _measures(tree).items()}
    largest = np.abs(_targets(tree, rows) - predictions(tree, rows.X)).max()
    return table_of(_statistics(tree, prefix, assessed.summaries[0, WEIGHT], means, [largest], [tree.n_leaves]))


def sequence(tree: Tree, training: Observations | None, validation: Observations | None) -> pa.Table:
    subtrees, full = tree.sequence, tree.full
    parents, values = full.nodes.links["parent"], full.nodes.values
    sets = {"": (full.nodes.summaries, training)}
    if subtrees.pruning.validation is not None:
        sets["V"] = subtrees.pruning.validation, validation
    columns = {f"_{prefix}ASSESS_": subtrees.scores(summaries) for prefix, (summaries, _) in sets.items()}
    for prefix, (summaries, rows) in sets.items():
        means = {
            statistic: Scorer(full, measure, summaries[0]).scores(subtrees.path, parents, values, summaries)
            for statistic, measure in _measures(tree).items()
        }
        largest = subtrees.path.largest(_largest_residuals(full, summaries, rows))
        columns |= _statistics(tree, prefix, summaries[0, WEIGHT], means, largest, subtrees.leaves)
    return table_of(columns)


def _largest_residuals(tree: Tree, summaries: Floats, rows: Observations | None) -> Floats:
    """For each node as a leaf. An interval target needs the rows, and is NaN without them."""
    values = tree.nodes.values
    if tree.target.classes:
        return ((1 - values) * (summaries[:, CLASSES:] > 0)).max(axis=1)
    if rows is None:
        return np.full(tree.n_nodes, np.nan)
    extremes, y = np.full((tree.n_nodes, 2), -np.inf), _targets(tree, rows)
    np.maximum.at(extremes, tree.positions(rows.X), np.hstack([y, -y]))
    for position, parent in reversed(list(enumerate(tree.nodes.links["parent"].tolist()))[1:]):
        extremes[parent] = np.maximum(extremes[parent], extremes[position])
    return (extremes - values * [1, -1]).max(axis=1, initial=0)


def importance(tree: Tree) -> pa.Table:
    figures = dict(tree.importance(priors=True), label=pa.nulls(len(tree.inputs), pa.string()))
    names = {
        "input": "NAME", "label": "LABEL", "n_rules": "NRULES", "n_surrogates": "NSURROGATES",
        "importance": "IMPORTANCE", "validation_importance": "VIMPORTANCE", "ratio": "RATIO",
    }  # fmt: skip
    if not figures["n_surrogates"].any():
        del figures["n_surrogates"]
    return table_of({name: figures[key] for key, name in names.items() if key in figures})


def summary(tree: Tree) -> pa.Table:
    plain_tree = tree.replace(decisions=None, pruning=None)  # predicts classes, not decisions
    sets = {"TRAIN": tree.training} | ({} if tree.validation is None else {"VALID": tree.validation})
    records: list[dict[str, Any]] = []
    for role, assessed in sets.items():
        if tree.target.classes:
            records += _class_summary(tree, role, recorded(plain_tree, assessed.full_summaries).confusion)
            continue
        root, error = assessed.summaries[0], assessed.score("squared_error")
        relative = float(ratio(error, root[SSE] / root[WEIGHT] + (root[MEAN] - tree.nodes.values[0, 0]) ** 2))
        figures = {"N": root[WEIGHT], "AVERAGE": root[MEAN], "AVE SQ ERR": error, "ASE/ASE(root)": relative}
        prefix = "VALID: " if role == "VALID" else ""
        records += [{"_STAT_": prefix + k, "VALUE": x} for k, x in (figures | {"R SQUARED": 1 - relative}).items()]
    return table_of({name: [record[name] for record in records] for name in records[0]})


def _class_summary(tree: Tree, role: str, counts: Floats) -> list[dict[str, Any]]:
    labels = list(map(formatted, tree.target.classes))
    counts = np.vstack([counts, counts.sum(axis=0)])
    counts = np.column_stack([counts, counts.sum(axis=1)])
    totals = {"Row%": counts[:, -1:], "Col%": counts[-1], "%": counts[-1, -1]}
    matrices = {"N": counts} | {statistic: 100 * ratio(counts, total) for statistic, total in totals.items()}
    return [
        {"_DATA_": role, "_STAT_": statistic, "_TARGET_": label, **dict(zip([*labels, "_TOTAL_"], row, strict=True))}
        for statistic, matrix in matrices.items()
        for label, row in zip([*labels, "+"], matrix.tolist(), strict=True)
    ]
