"""Confidence intervals for the shares, rate or mean that rows show in each node.

The unit of the weights does not matter. Summaries do not say how weights vary within a node, so its rows count as
equally reliable unless their effective number is given.
"""

from collections.abc import Callable

import numpy as np

from ..base.checks import Check, check_option, is_number
from ..base.criteria import CRITERIA, impurity_for
from ..base.figures import Figures, distinct_names, ratio
from ..base.outputs import refuse_several
from ..base.schema import Floats
from ..model.model import Model
from ..model.nodes import CLASSES, MEAN, ROWS, SSE, WEIGHT
from .kinds import kind_of

CONFIDENCE = 0.95
#: Counts are taken as Poisson unless their dispersion is so many standard errors from 1.
CLEAR_DISPERSION = 4
_CONFIDENCE = Check(lambda level: is_number(level) and 0 < level < 1, "above 0 and below 1")
_GAMMA_POWER = 2
# A limit is sought within exp(±_REACH) times the root's mean, which so many halvings narrow to a double's precision.
_REACH, _HALVINGS = 60.0, 60


def node_intervals(
    tree: Model, summaries: Floats, confidence: float = CONFIDENCE, *, effective_rows: Floats | None = None
) -> tuple[Floats, Floats]:
    """The lower and upper limits, each shaped like `tree.nodes.values`, and NaN where the rows cannot tell.

    `summaries` has a row for every node of the tree: its own, or those of an assessment. For shares and means,
    `effective_rows` stands in for its rows.
    """
    refuse_several(tree.target, "a confidence interval")
    check_option("confidence", confidence, _CONFIDENCE)
    level, criterion = (1 + confidence) / 2, CRITERIA[tree.criterion]
    rows = summaries[:, ROWS] if effective_rows is None else effective_rows
    if tree.target.classes:
        return share_intervals(summaries, rows, confidence)
    if criterion.counts_events:
        low, high = _poisson(summaries, dispersion(tree, summaries), level)
    else:
        low, high = _by_deviance(tree, summaries, level) if criterion.has_deviance else _student(summaries, rows, level)
    return low[:, None], high[:, None]


def interval_columns(tree: Model, summaries: Floats, effective_rows: Floats | None = None) -> Figures:
    """By position: `low` and `high`, or those of each class, as in `low_yes`."""
    lows, highs = node_intervals(tree, summaries, effective_rows=effective_rows)
    columns = Figures()
    for k, ending in enumerate([f"_{name}" for name in distinct_names(tree.target.classes)] or [""]):
        columns.update({f"low{ending}": lows[:, k], f"high{ending}": highs[:, k]})
    return columns


def dispersion(tree: Model, summaries: Floats) -> float:
    """Pearson's, pooled over the leaves, under a deviance. That of counts is 1 unless it clearly is not."""
    counts_events = CRITERIA[tree.criterion].counts_events
    leaves, freedom = _telling_leaves(tree, summaries)
    power = 1 if counts_events else tree.power or _GAMMA_POWER
    pearson = _pearson(leaves, freedom, power)
    if not counts_events:
        return pearson
    if not pearson > 0:
        return 1.0
    # A row's squared Pearson residual has the variance 2 + 1 / its expected count.
    events = leaves[:, WEIGHT] * leaves[:, MEAN] / pearson
    error = np.sqrt(2 * freedom + (leaves[:, ROWS] ** 2 / events).sum()) / freedom
    return pearson if abs(np.log(pearson)) > CLEAR_DISPERSION * error else 1.0


def _pearson(leaves: Floats, freedom: float, power: float) -> float:
    return float(ratio((leaves[:, SSE] / leaves[:, MEAN] ** power).sum(), freedom))


def _telling_leaves(tree: Model, summaries: Floats) -> tuple[Floats, float]:
    """The summaries of the leaves that show a spread about a positive mean, and their degrees of freedom."""
    leaves = summaries[tree.nodes.is_leaf & (summaries[:, MEAN] > 0) & (summaries[:, ROWS] > 1)]
    return leaves, float((leaves[:, ROWS] - 1).sum())


def share_intervals(summaries: Floats, rows: Floats, confidence: float = CONFIDENCE) -> tuple[Floats, Floats]:
    """Wilson's limits for the share of each class."""
    from scipy.special import ndtri

    shares = ratio(summaries[:, CLASSES:], summaries[:, [WEIGHT]]).clip(0, 1)
    pull = ratio(ndtri((1 + confidence) / 2) ** 2, rows[:, None])
    centre, reach = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    return ((centre - reach) / (1 + pull)).clip(0, shares), ((centre + reach) / (1 + pull)).clip(shares, 1)


def _poisson(summaries: Floats, dispersion: float, level: float) -> tuple[Floats, Floats]:
    """Garwood's limits."""
    from scipy.special import gammaincinv

    exposure = summaries[:, WEIGHT] / dispersion
    events = exposure * summaries[:, MEAN]
    low = np.where(events > 0, gammaincinv(events, 1 - level), 0)
    return ratio(low, exposure), ratio(gammaincinv(events + 1, level), exposure)


def _student(summaries: Floats, rows: Floats, level: float) -> tuple[Floats, Floats]:
    from scipy.special import stdtrit

    freedom = np.where(rows > 1, rows - 1, np.nan)
    reach = stdtrit(freedom, level) * np.sqrt(ratio(summaries[:, SSE], summaries[:, WEIGHT]) / freedom)
    return summaries[:, MEAN] - reach, summaries[:, MEAN] + reach


def _by_deviance(tree: Model, summaries: Floats, level: float) -> tuple[Floats, Floats]:
    """The means that a quasi-likelihood ratio test accepts. Unlike Student's, they follow the skew of amounts."""
    from scipy.special import stdtrit

    half_deviance = impurity_for(tree.criterion, tree.target).half_deviance
    assert half_deviance is not None
    critical = stdtrit(_telling_leaves(tree, summaries)[1] or np.nan, level) ** 2 * dispersion(tree, summaries)
    allowed, means = ratio(critical / 2, summaries[:, WEIGHT]), np.ascontiguousarray(summaries[:, MEAN])
    unit = summaries[0, MEAN] or 1.0

    def is_accepted(logs: Floats) -> Floats:
        return half_deviance(means, unit * np.exp(logs), tree.power) <= allowed

    own = np.log(np.maximum(means / unit, np.exp(-_REACH)))
    low, high = (unit * np.exp(_last_accepted(own, end, is_accepted)) for end in (-_REACH, _REACH))
    if kind_of(tree).name == "premium":
        # The model has claims shrink with the mean, so a node with none would seem safe from those of the usual size.
        size = _pearson(*_telling_leaves(tree, summaries), 1)
        high = np.maximum(high, ratio(-np.log1p(-level) * size, summaries[:, WEIGHT]))
    is_known = np.isfinite(allowed)
    return np.where(is_known, np.minimum(low, means), np.nan), np.where(is_known, np.maximum(high, means), np.nan)


def _last_accepted(inside: Floats, end: float, is_accepted: Callable[[Floats], Floats]) -> Floats:
    outside = np.full(len(inside), end)
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        accepted = is_accepted(middle)
        inside, outside = np.where(accepted, middle, inside), np.where(accepted, outside, middle)
    return inside
