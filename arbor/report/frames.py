"""The nodes and the leaf rules of a tree as data frames."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from ..base.checks import check_option, one_of
from ..base.criteria import CRITERIA
from ..base.extras import require
from ..base.figures import distinct_names
from ..model.model import Model
from ..model.nodes import ROWS, WEIGHT
from ..model.printing import observed_values
from ..model.views import descend, leaf_rules
from ..pruning.actuarial import actual_and_expected
from ..pruning.column_stats import Stats, column_stats
from ..pruning.intervals import interval_columns
from ..pruning.kinds import kind_of

_LIBRARY = one_of("pandas", "polars", "pyarrow")


class Given(NamedTuple):
    """The rows whose figures a table gains. Without rows, the name of the library may stand in for X."""

    X: Any = None
    stats: Stats | None = None
    sample_weight: Any = None


def node_table(tree: Model, library: str, given: Given) -> Any:
    nodes = tree.nodes
    walked = [(position, "all rows" if test is None else str(test)) for position, test, _ in descend(tree)]
    order = np.array([position for position, _ in walked])
    links = nodes.links[order]
    is_split = links["n_children"] > 0
    rules = nodes.rules[links["first_rule"][is_split]]
    inputs, gain, worth = np.full(len(order), None), *np.full((2, len(order)), np.nan)
    inputs[is_split] = [tree.inputs[j].name for j in rules["input"]]
    gain[is_split], worth[is_split] = rules["gain"], rules["worth"]
    columns = {
        "node": nodes.ids[order],
        "parent": np.where(order > 0, nodes.ids[links["parent"]], -1),
        "depth": links["depth"].astype(np.int64),
        "is_leaf": ~is_split,
        "condition": [test for _, test in walked],
        **_figures(tree, order),
        "split_input": inputs.tolist(),
        "gain": gain,
        "worth": worth,
    }
    return _frame(tree, columns, order, library, given)


def rule_table(tree: Model, library: str, exact: bool, given: Given) -> Any:
    rules = leaf_rules(tree)
    order = np.array([rule.position for rule in rules])
    columns = {"node": tree.nodes.ids[order], "rule": [rule.text(exact=exact) for rule in rules]}
    return _frame(tree, columns | _figures(tree, order), order, library, given)


def _figures(tree: Model, order: NDArray[np.intp]) -> dict[str, Any]:
    rows, weight = tree.nodes.summaries[order][:, [ROWS, WEIGHT]].T
    columns = {
        "rows": rows if (rows % 1).any() else rows.astype(np.int64),
        "weight": weight,
        "prediction": tree.node_predictions[order].tolist(),
    }
    observed = observed_values(tree)[order]
    if tree.target.kind == "interval":
        if tree.actions is not None:
            columns["estimate"] = tree.nodes.values[order, 0]
        columns["observed"] = observed[:, 0]
    else:
        names = distinct_names(tree.target.classes)
        for prefix, values in (("p", tree.nodes.values[order]), ("observed", observed)):
            columns |= {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}
    # The interval of a mean says nothing about a quantile.
    more = {} if CRITERIA[tree.criterion].pinball else interval_columns(tree, tree.nodes.summaries)
    if kind_of(tree).is_actuarial:
        more |= actual_and_expected(tree, tree.nodes.summaries)
    return columns | {name: column[order] for name, column in more.items()}


def _frame(tree: Model, columns: dict[str, Any], order: NDArray[np.intp], library: str, given: Given) -> Any:
    if isinstance(given.X, str):
        library, given = given.X, given._replace(X=None)
    check_option("library", library, _LIBRARY)
    if given.X is None and (given.stats is not None or given.sample_weight is not None):
        raise ValueError("stats and sample_weight need the rows that they are about: give X too")
    if given.X is not None:
        figures = column_stats(tree, *given)
        sizes = {f"given_{name}": figures.pop(name) for name in ("rows", "weight")}
        if taken := [name for name in figures if name in columns]:
            raise ValueError(f"the table has a column {taken[0]!r} of its own: rename that column of X")
        for name, column in (sizes | figures).items():
            columns[name] = column[order].tolist() if column.dtype == object else column[order]
    return nw.from_dict(columns, backend=require(library, library)).to_native()
