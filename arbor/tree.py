"""A fitted tree: what every way of growing one returns."""

import os
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .arguments import encoded
from .base.extras import require
from .base.figures import Figures
from .base.schema import Label
from .export import export
from .model.fingerprint import fingerprint_of
from .model.labels import with_labels
from .model.model import Model
from .model.printing import DESCRIBED_LEAVES, heading, headline, outline
from .model.record import with_step
from .model.views import LeafRule, Node, leaf_rules
from .modelfile.pickled import State, from_state, to_state
from .modelfile.read import from_json, read
from .modelfile.write import to_json, write
from .pruning.assessment import Assessment, assess, on_training, on_validation, reweights
from .pruning.held_out import held_out
from .pruning.importance import importance_table
from .pruning.recalibration import recalibrated
from .pruning.sequence import SubtreeSequence, sequence_of

if TYPE_CHECKING:
    from .monitoring.stability import Stability
    from .report.description import Description
    from .report.explanation import Explanation


class Tree(Model):
    """A fitted decision tree, to predict with, read, prune, assess, save and export.

    Get one from an estimator's `tree_` or from `arbor.load`, and print it to see its nodes. Treat it as immutable:
    `subtree`, `pruned` and `replace` make new ones.

    `predict`, `predict_proba` and `apply`, which are listed below among the methods of Model, take anything that `fit`
    takes, or a Table of the tree's inputs. Their `rows`, as positions or a mask, restricts them to some of its rows.
    """

    def node(self, id: int) -> Node["Tree"]:
        """The node with this id. The root has id 0."""
        return Node(self, self.position_of(id))

    def rules(self) -> list[LeafRule["Tree"]]:
        """One merged rule per leaf, in the order in which the tree prints."""
        return leaf_rules(self)

    def describe(self, max_leaves: int | None = DESCRIBED_LEAVES) -> "Description":
        """The tree with its runners-up, its subtrees and its importance, to print or to show in a notebook."""
        from .report.description import Description

        return Description(self, max_leaves)

    def node_table(
        self, X: Any = None, library: str = "pandas", *, stats: Any = None, sample_weight: Any = None
    ) -> Any:
        """A data frame of every node, in the order in which the tree prints. `library` may be polars or pyarrow.

        `stats`, such as {"balance": ["sum", "mean"]}, adds figures of the rows of X. Without X, `library` may be first.
        """
        from .report.frames import Given, node_table

        return node_table(self, library, Given(X, stats, sample_weight))

    def rule_table(
        self,
        X: Any = None,
        library: str = "pandas",
        *,
        exact: bool = False,
        stats: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        """A data frame of each leaf's rule and figures, as `node_table` has them. `exact` is as in LeafRule.text."""
        from .report.frames import Given, rule_table

        return rule_table(self, library, exact, Given(X, stats, sample_weight))

    def explain(self, row: Any, *, event: Label | None = None) -> "Explanation":
        """The path of one row, and what each step added to its mean or to its probability of the class `event`."""
        from .report.explanation import explain

        return explain(self, row, event)

    def plot(self, ax: Any = None, *, max_leaves: int | None = 32, **view: Any) -> Any:
        """Draw the picture of `to_svg` with matplotlib, in a new figure or on `ax`, and return the axes."""
        require("matplotlib", "plot")
        from .report.drawing import draw
        from .report.plot import plot

        return plot(draw(self, max_leaves=max_leaves, **view), ax)

    def to_svg(self, path: str | os.PathLike[str] | None = None, **view: Any) -> str:
        """The tree as SVG text, which is also written to `path` if that is given.

        `max_leaves` and `max_depth` fold the rest away, `node` draws only that node's branch, and `event` names the
        class whose rate is shown. Holdout rows `X` and `y`, with any `sample_weight`, `exposure` and `label`, add their
        rates to the cards, and `validation=True` adds those of the fit's validation rows.
        """
        from .report.drawing import draw
        from .report.svg import svg

        return svg(draw(self, **view), path)

    def to_png(self, path: str | os.PathLike[str] | None = None, *, scale: float = 2, **view: Any) -> bytes:
        """The picture of `to_svg` as PNG, with `scale` pixels to each of its own. It needs matplotlib."""
        from .report.drawing import draw
        from .report.png import png

        return png(draw(self, **view), path, scale)

    def report(self, path: str | os.PathLike[str], X: Any = None, y: Any = None, **options: Any) -> None:
        """Write one HTML file that works offline. X and y are holdout rows, to show beside the training ones.

        The options are `sample_weight`, `exposure`, `title`, a `label` for the rows, `event` as in `to_svg`,
        `priors` as in `assess`, and `stats` as in `node_table`.
        """
        from .report.page import write_report

        write_report(self, path, X, y, **options)

    def _repr_html_(self) -> str:
        from .report.description import picture_html

        return f"<pre>{escape(repr(self))}</pre>" if self.target.outputs else picture_html(self)

    @property
    def sequence(self) -> SubtreeSequence["Tree"]:
        """The subtrees to select from, with their assessments."""
        return sequence_of(self)

    def subtree(self, subtree: str | int = "best") -> "Tree":
        """The "best" subtree of `full`, the "largest", or the best of those with at most a number of leaves."""
        selected = self.sequence.select(subtree)
        if self.record is None or np.array_equal(selected.nodes.ids, self.nodes.ids):
            return selected if selected.record is self.record else selected.replace(record=self.record)
        return selected.replace(record=with_step(self.record, f"tree.subtree({encoded(subtree)!r})"))

    def assess(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, priors: bool = False
    ) -> Assessment:
        """How the tree does on rows whose target is known, as they were observed.

        With `priors`, each class counts by the share that the fit's priors or class_weight gave it.
        """
        return assess(self, held_out(X, y, sample_weight, exposure, self.target, self.criterion)).with_priors(priors)

    def recalibrate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        shrinkage: float = 0.0,
        priors: bool = True,
    ) -> "Tree":
        """The same rules, ids and actions, with the figures and estimates that these rows give.

        The fit's priors or class_weight still apply, unless `priors` is False. docs/monitoring.md has the details.
        """
        data = held_out(X, y, sample_weight, exposure, self.target, self.criterion)
        return recalibrated(self, data, shrinkage, priors)

    @property
    def training(self) -> Assessment:
        """The assessment on the training rows."""
        return self.derived(on_training)

    @property
    def validation(self) -> Assessment | None:
        """The assessment on the validation rows, if the fit had any."""
        return self.derived(on_validation)

    def importance(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        surrogates: bool = True,
        priors: bool = False,
    ) -> Figures:
        """Each input's importance on the training rows, and on the given rows or else on those of validation."""
        other = self.validation if X is None and y is None else self.assess(X, y, sample_weight, exposure=exposure)
        summaries = other.summaries if other else None
        return importance_table(self, summaries, surrogates=surrogates, priors=reweights(self, priors))

    def with_labels(self, labels: Mapping[str, str | None]) -> "Tree":
        """The same tree, in which some inputs or the target have a label that says what they mean, or None."""
        return with_labels(self, labels)

    def fingerprint_of(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> str:
        """That of some rows. It equals `record.fingerprint` if they are the training rows, in any order."""
        return fingerprint_of(self, X, y, sample_weight, exposure)

    def stability(
        self,
        X: Any,
        y: Any = None,
        by: Any = None,
        *,
        period: str | None = None,
        event: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
        priors: bool = False,
    ) -> "Stability":
        """How far these rows have shifted from those of training and, given `y`, actual against expected.

        `by` is a column of periods, or its name in X. Dates go by month, unless `period` is "day", "week", "quarter" or
        "year". `y` may have gaps. docs/monitoring.md has the details.
        """
        from .monitoring.stability import stability

        return stability(self, X, y, by, period, event, sample_weight, exposure, priors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree as JSON. A file already at `path` is replaced only by a complete one."""
        write(self, path)

    def to_sql(self, table: str | Sequence[str], dialect: str = "duckdb", **options: Any) -> str:
        """A SELECT that adds `node` and the predictions to a table. docs/exports.md has every export's options."""
        return cast(str, export(self, "sql", table=table, dialect=dialect, **options))

    def to_python(self) -> str:
        """A module that needs only the standard library, with `apply`, `predict` and `predict_proba` for one row."""
        return cast(str, export(self, "python"))

    def to_sas(self, **options: Any) -> str:
        """Statements for a SAS DATA step."""
        return cast(str, export(self, "sas", **options))

    def to_pmml(self, **options: Any) -> str:
        """A PMML 4.4 document."""
        return cast(str, export(self, "pmml", **options))

    def to_onnx(self) -> bytes:
        """The content of an ONNX file. `arbor.export.onnx.feeds` makes its inputs from a table."""
        return cast(bytes, export(self, "onnx"))

    def to_dot(self, **options: Any) -> str:
        """A drawing for Graphviz."""
        return cast(str, export(self, "dot", **options))

    def to_sklearn(self) -> Any:
        """A fitted DecisionTreeClassifier or DecisionTreeRegressor of scikit-learn, for the tools that need one.

        Raises ValueError for what those cannot express, such as a split on categories.
        """
        from .scikit_learn.convert import to_sklearn

        return to_sklearn(self)

    def __str__(self) -> str:
        return f"{heading(self)}\n{outline(self, {})}"

    def __repr__(self) -> str:
        return f"<{headline(self)}>"

    def __getstate__(self) -> tuple[State, int | None]:
        return to_state(self), self.n_jobs

    def __setstate__(self, state: tuple[State, int | None]) -> None:
        Model.__init__(self, **from_state(state[0]), n_jobs=state[1])

    def __eq__(self, other: object) -> bool:
        """Trees are equal if they would be saved as the same bytes, apart from the record of how they were made."""
        if not isinstance(other, Tree):
            return NotImplemented
        if self is other or self.n_nodes != other.n_nodes:
            return self is other
        first, second = self.replace(record=None), other.replace(record=None)
        return to_state(first) == to_state(second) or to_json(first) == to_json(second)


def load(path: str | os.PathLike[str], *, n_jobs: int | None = None) -> Tree:
    """Read a tree that `Tree.save` wrote. Raises ValueError if the file is damaged or from a newer arbor."""
    return Tree(**read(path), n_jobs=n_jobs)


def _from_json(content: bytes, n_jobs: int | None) -> Tree:
    """Pickles of 0.1.0 name this function, so it must keep its name and place."""
    return Tree(**from_json(content, "the pickled tree"), n_jobs=n_jobs)
