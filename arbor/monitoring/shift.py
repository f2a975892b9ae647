"""The population stability index: over the leaves, and within each split."""

from typing import NamedTuple

import numpy as np

from ..base.figures import Figures, ratio, table_of
from ..base.schema import Floats
from ..model.model import Model
from ..model.printing import MAX_LEVELS_SHOWN
from ..model.views import descend
from ..pruning.intervals import CONFIDENCE

#: The customary indexes from which a shift counts as moderate and as large.
MODERATE, LARGE = 0.1, 0.25
EMPTY_ROWS = 0.5


class Sizes(NamedTuple):
    """The rows and the weight of each node."""

    rows: Floats
    weights: Floats
    #: Kish's design effect: how many times uneven weights raise the variance of a share.
    unevenness: float = 1.0


def terms(before: Sizes, now: Sizes, nodes: np.ndarray) -> Floats:
    """Each node's term of the index among them. An empty one counts as half a row, or its other share if less."""
    old, new = (ratio(sizes.weights[nodes], sizes.weights[nodes].sum()) for sizes in (before, now))
    p = np.where(old == 0, np.minimum(ratio(EMPTY_ROWS, before.rows[nodes].sum()), new), old)
    q = np.where(new == 0, np.minimum(ratio(EMPTY_ROWS, now.rows[nodes].sum()), old), new)
    return (q - p) * np.log(np.where(p == q, 1, ratio(q, p)))


def by_chance(before: Sizes, now: Sizes, n_leaves: int) -> float:
    """The index that two samples of one population exceed one time in twenty: it is chi-square times 1/n + 1/m.

    A model does not keep how uneven its sample weights were, so they are taken to be as uneven as the new rows'.
    """
    from scipy.special import chdtri

    quantile = chdtri(n_leaves - 1, 1 - CONFIDENCE) if n_leaves > 1 else 0.0
    return float(quantile * now.unevenness * (ratio(before.unevenness, before.rows[0]) + ratio(1, now.rows[0])))


def shifted_splits(tree: Model, before: Sizes, now: Sizes) -> Figures:
    """Each split's index among the rows that reach it, and the branch that has gained most.

    They are ranked by that index times the share of rows that reach them, which is about their part in the whole index.
    """
    conditions = {position: condition for position, condition, _ in descend(tree)}
    links, rows = tree.nodes.links, []
    for at in np.flatnonzero(tree.nodes.is_split & (now.weights > 0)):
        children = links["first_child"][at] + np.arange(links["n_children"][at])
        old, new = (ratio(sizes.weights[children], sizes.weights[at]) for sizes in (before, now))
        k = np.argmax(new - old)
        branch, psi = conditions[children[k]], terms(before, now, children).sum()
        assert branch is not None
        reach = now.weights[at] / now.weights[0]
        rows.append((tree.nodes.ids[at], branch.input.name, branch.text(MAX_LEVELS_SHOWN), old[k], new[k], psi, reach))
    names = ("node", "input", "branch", "training_share", "share", "psi", "reach")
    return table_of(names, sorted(rows, key=lambda row: -np.nan_to_num(row[-1] * row[-2])))
