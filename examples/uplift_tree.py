"""An uplift tree: it finds the groups in which a randomised treatment changes the outcome most, or least.

It uses the compiled criterion of cython_package once that is built, and until then the same score in Python.
"""

import sys
from pathlib import Path

import numpy as np

from arbor import Rule
from arbor.backend import CodedTable, CustomCriterion, CustomSplitter, Fork, build_tree


def python_score(branch, parameters):
    """The weight of a branch, times the squared distance of its uplift from the overall one."""
    _, weight, treated, treated_sum, control, control_sum = branch
    min_arm, overall_uplift = parameters
    if min(treated, control) < min_arm:
        return -np.inf
    return weight * (treated_sum / treated - control_sum / control - overall_uplift) ** 2


def uplift_of(branches):
    _, _, treated, treated_sum, control, control_sum = branches.T
    return treated_sum / treated - control_sum / control


def uplift_splitter(table, treated, y, *, min_arm=100, score=python_score, bound=None, **options):
    """Its trees predict the uplift. Every leaf has at least `min_arm` treated rows, and as many others."""
    treated, y = np.asarray(treated, bool), np.asarray(y, float)
    if not 1 <= min_arm <= min(treated.sum(), (~treated).sum()):
        raise ValueError("min_arm must be at least 1, and there must be so many treated rows and so many others")
    channels = np.column_stack([treated, treated * y, ~treated, ~treated * y])
    overall_uplift = y[treated].mean() - y[~treated].mean()
    criterion = CustomCriterion(score, bound=bound, parameters=[min_arm, overall_uplift], value=uplift_of)
    return CustomSplitter(table, channels, criterion, **options)


def campaign(n, seed=0):
    """Customers, who of them got an offer, who bought, and what the offer truly added to the chance of that."""
    rng = np.random.default_rng(seed)
    income = np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10, 0.5, n).round(-1))
    X = {"age": rng.integers(18, 80, n), "income": income, "region": rng.choice(["east", "north", "south", "west"], n)}
    effect = np.where(X["age"] < 40, 0.25, np.where(np.isin(X["region"], ["north", "west"]), -0.1, 0.05))
    treated = rng.random(n) < 0.5
    return X, treated, rng.random(n) < 0.2 + 0.3 * (income > 25_000) + treated * effect, effect


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).with_name("cython_package")))
    try:
        from uplift_score import bound, score
    except ImportError:
        score, bound = python_score, None

    X, treated, bought, _ = campaign(20_000)
    table = CodedTable(X)
    splitter = uplift_splitter(table, treated, bought, min_arm=500, score=score, bound=bound, max_leaf_nodes=3)
    tree = splitter.grow()
    new_rows, _, _, effect = campaign(20_000, seed=1)
    print(tree)
    print(f"Mean error of the uplift on new customers: {np.abs(tree.predict(new_rows) - effect).mean():.3f}")

    # A tree of one's own: a rule by hand, and below it the best rule that the search finds.
    def uplift(rows):
        return bought[rows & treated].mean() - bought[rows & ~treated].mean()

    older = X["age"] >= 40
    found = splitter.best_split(older)
    below = Fork(found, [uplift(older & (table.branches(found) == branch)) for branch in range(2)])
    print(build_tree(table, Fork(Rule("age", cuts=[40]), [uplift(~older), below]), name="uplift"))
