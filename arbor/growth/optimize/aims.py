"""What optimize=True asks for, and the options that it cannot honour."""

from collections.abc import Callable
from typing import Literal

from ...base.criteria import CRITERIA
from ...base.messages import named
from ...measures import LIFTS, Measure
from ..options import MISSING_POLICIES, Options, SelectionOptions
from ..recipe import Aim, Recipe
from ..settings import POLICY

# A teacher is tried on at most this many rows, and the greedy tree on at most that many. More rows need neither.
TEACHER_ROWS, GREEDY_ROWS = 3000, 30_000

# These judge one split by itself, or move rows in ways that a plan cannot follow.
_UNSUITED = ("alpha", "p_adjust", "min_worth", "node_size", "max_features", "use_var_once", "max_surrogates")
_DEFAULTS = Options()


def aim_of(recipe: Recipe, selection: SelectionOptions, measure: Measure, report: Callable[[float], None]) -> Aim:
    """`measure` is what `selection.measure` stands for."""
    check_options(recipe)
    fits_training_rows = selection.subtree == "largest"
    is_given = getattr(selection.measure, "name", selection.measure) != "auto"
    if fits_training_rows and measure.name in LIFTS:
        raise ValueError(named("optimize") + f" needs a measure that adds up over the leaves, not {measure.name!r}")
    return Aim("searched", fits_training_rows, measure if is_given and fits_training_rows else None, report)


def check_options(recipe: Recipe) -> None:
    for name in _UNSUITED:
        if getattr(recipe.options, name) != getattr(_DEFAULTS, name):
            fault = named("optimize") + " judges whole trees, and cannot honour " + named(name)
            raise ValueError(fault + ": leave out one of the two")
    if MISSING_POLICIES.index("distribute") in recipe.settings.by_input[POLICY]:
        raise ValueError(named("optimize") + " sends each row down one branch, so it cannot distribute missing values")


def other_ways(recipe: Recipe) -> list[Literal["greedy", "taught"]]:
    """Those that held-out rows may prefer to the plain search."""
    n_rows = recipe.sizes.n_rows
    can_be_taught = n_rows <= TEACHER_ROWS and not (recipe.target.outputs or CRITERIA[recipe.options.criterion].pinball)
    return ["greedy", "taught"] if can_be_taught else ["greedy"] if n_rows <= GREEDY_ROWS else []
