"""The scikit-learn estimators."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils import Bunch

from .base.declarations import documented, option, values_of
from .base.extras import require
from .base.figures import Figures
from .base.parallel import Workers, resolve_threads
from .base.quoting import quoted
from .base.schema import Target
from .growth.fit import Progress, fit_tree, validation_data
from .growth.options import (
    ClassOptions,
    FoldOptions,
    GapOptions,
    Options,
    SearchOptions,
    SelectionOptions,
    SizeOptions,
    SubtreeOptions,
    TableOptions,
    TargetOptions,
    ThreadOptions,
)
from .growth.settings import implied_by_exposure, kind_for
from .growth.training import Training
from .measures import Measure
from .model.prediction import reordered
from .pruning.importance import impurity_shares
from .pruning.subtree_paths import CostComplexity, risks
from .table.columns import column_names, training_table
from .table.frames import open_frame
from .table.lazy import is_dask, without_rows
from .table.target import encode_target, refuse_target_as_input, with_event
from .tree import Tree


# The generated __init__ stores each parameter untouched, as scikit-learn asks; its own __repr__ and identity stay.
# The parameters stand apart from scikit-learn's untyped classes, on top of which mypy would allow any keyword.
@dataclass(kw_only=True, repr=False, eq=False)
class _Parameters(ThreadOptions, TableOptions, FoldOptions, SubtreeOptions, GapOptions, SizeOptions, SearchOptions):
    verbose: bool = option(False, "True or False", None, "show a progress bar")


@dataclass(kw_only=True, repr=False, eq=False)
class _ClassifierParameters(TargetOptions, ClassOptions, _Parameters):
    pass


class _TreeEstimator(BaseEstimator, _Parameters):
    # Under metadata routing, the groups of an outer splitter also keep the folds that choose the subtree apart.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _encode(self, y: Any) -> tuple[Target, NDArray[Any]]:
        raise NotImplementedError

    def _options(self, exposure: Any) -> Options:
        return implied_by_exposure(Options(**values_of(self, Options)), exposure)

    def _selection(self) -> SelectionOptions:
        return SelectionOptions(**values_of(self, SelectionOptions))

    def _training(self, X: Any, y: Any, sample_weight: Any, exposure: Any, workers: Workers) -> Training:
        table = training_table(
            X, categorical_features=self.categorical_features, special_codes=self.special_codes, workers=workers
        )
        target, encoded = self._encode(y)
        refuse_target_as_input(X, table, target, encoded)
        if len(encoded) > 20 and encoded.size < 2 * len(target.classes) and not isinstance(target.classes[0], str):
            warnings.warn(
                f"The number of unique classes is greater than 50% of the number of samples. If target "
                f"{target.name!r} is a quantity, use TreeRegressor",
                stacklevel=4,
            )
        return Training(table, target, encoded, self._options(exposure), sample_weight, exposure)

    def _fit(self, X: Any, y: Any, sample_weight: Any, exposure: Any, groups: Any, *validation: Any) -> Self:
        options = self._selection()
        validation = () if all(part is None for part in validation) else validation
        if is_dask(X):
            self.tree_ = self._fit_on_cluster((X, y, sample_weight, exposure), validation, options, groups)
            X = without_rows(X)
        else:
            with Workers(resolve_threads(self.n_jobs)) as workers:
                training = self._training(X, y, sample_weight, exposure, workers)
                held = validation_data(training, *validation) if validation else None
                with _progress_bar(self.verbose) as progress:
                    self.tree_ = fit_tree(training, options, workers, validation=held, groups=groups, progress=progress)
        self.tree_.n_jobs = self.n_jobs
        self.n_features_in_ = len(self.tree_.inputs)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = np.array(names, object)
        elif "feature_names_in_" in vars(self):
            del self.feature_names_in_
        return self

    def _fit_on_cluster(
        self, data: tuple[Any, ...], validation: tuple[Any, ...], selection: SelectionOptions, groups: Any
    ) -> Tree:
        require("distributed", "dask")
        from .distributed.training import fit_collections

        with _progress_bar(self.verbose) as progress:
            return fit_collections(
                data, validation, self._encode, self._options(data[-1]), selection,
                has_classes=isinstance(self, ClassifierMixin), categorical_features=self.categorical_features,
                special_codes=self.special_codes, groups=groups, progress=progress,
            )  # fmt: skip

    def _fitted(self) -> Tree:
        if "tree_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        self.tree_.n_jobs = self.n_jobs
        return self.tree_

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's mean, likeliest class or, given costs or profits, best decision."""
        return self._fitted().predict(X)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The id of each row's leaf."""
        return self._fitted().apply(X)

    def get_n_leaves(self) -> int:
        return self._fitted().n_leaves

    def get_depth(self) -> int:
        return self._fitted().depth

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each input's share of the decrease in impurity. `tree_.importance()` also credits surrogates."""
        return impurity_shares(self._fitted())

    @property
    def cp_table_(self) -> Figures:
        """A row for each subtree of the sequence, with errors relative to the root's."""
        return self._fitted().sequence.cp_table()

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> Bunch:
        """Grow the whole tree, and give the rising `ccp_alphas` with their subtrees' `impurities` and `n_leaves`."""
        with Workers(resolve_threads(self.n_jobs)) as workers:
            options = replace(self._selection(), subtree="best", ccp_alpha=0, cp=None)
            tree = fit_tree(self._training(X, y, sample_weight, exposure, workers), options, workers).full
        path = CostComplexity(tree)
        return Bunch(
            ccp_alphas=path.alphas[::-1], impurities=path.totals(risks(tree))[::-1], n_leaves=path.leaves[::-1]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


@documented
class TreeClassifier(ClassifierMixin, _ClassifierParameters, _TreeEstimator):
    """An exact classification tree on numbers, text, categories, dates and gaps as they are.

    After `fit`, `tree_` is the Tree, to print, save or export. docs/reference.md has more on each parameter.
    """

    def _encode(self, y: Any) -> tuple[Target, NDArray[Any]]:
        kind = kind_for(self.criterion, self.target_order)
        target, codes = encode_target(y, kind if kind in ("nominal", "ordinal") else "classes", order=self.target_order)
        if not target.outputs and list(target.classes) != sorted(target.classes):
            for name in ("class_weight", "priors", "costs", "profits"):
                if _goes_by_position(getattr(self, name)):
                    raise ValueError(
                        f"{name} as a list could follow the target's order, {quoted(list(target.classes), 200)}, or "
                        "the sorted classes_: give a dict by class"
                    )
        measured = self.measure.event if isinstance(self.measure, Measure) else None
        if self.monotonic_cst is not None and self.event is None and measured in target.classes[:-1]:
            raise ValueError(
                f"monotonic_cst could follow the measure's event, {measured!r}, or the last class, "
                f"{target.classes[-1]!r}: say which with event="
            )
        return with_event(target, self.event), codes

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Validation data selects the subtree. Without any, cross-validation does, keeping each group in one fold."""
        return self._fit(X, y, sample_weight, None, groups, X_val, y_val, sample_weight_val)

    @property
    def classes_(self) -> Any:
        """Sorted, as scikit-learn's scorers assume. `tree_.classes` keeps the order of an ordinal target."""
        tree = self._fitted()
        if tree.target.outputs:
            return [tree.output(k).classes for k in range(len(tree.outputs))]
        return np.sort(tree.classes)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each class, in the order of `classes_`.

        A tie goes to the first class of the target's order. If `classes_` has a rival first, the winner's probability
        is raised in its last bit, so that the argmax is still what `predict` and the exports give.
        """
        tree = self._fitted()
        probabilities: Any = tree.predict_proba(X)
        if tree.target.outputs or (order := tree.classes.argsort().tolist()) == sorted(order):
            return probabilities
        if not is_dask(probabilities):
            return reordered(probabilities, order)
        if hasattr(probabilities, "iloc"):
            return probabilities.map_partitions(reordered, order=order)
        return probabilities.map_blocks(reordered, order=order, dtype=float)

    def predict_log_proba(self, X: Any) -> Any:
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, probabilities)) if isinstance(probabilities, list) else np.log(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` or, if the decisions are not the classes, that of the likeliest class."""
        tree = self._fitted()
        if tree.target.outputs:  # a row is right if all its outputs are
            columns = open_frame(y)
            if columns.shape[1] != len(tree.outputs):
                raise ValueError(f"y needs a column for each of the {len(tree.outputs)} outputs")
            actual = np.column_stack([np.asarray(columns.column(k), object) for k in range(columns.shape[1])])
            return float(np.average((actual == tree.predict(X)).all(axis=1), weights=sample_weight))
        if tree.decisions is not None and tree.decisions.labels != tree.target.classes:
            tree = tree.replace(decisions=None, pruning=None)
        return float(accuracy_score(y, tree.predict(X), sample_weight=sample_weight))


@documented
class TreeRegressor(RegressorMixin, _TreeEstimator):
    """An exact regression tree on numbers, text, categories, dates and gaps as they are.

    After `fit`, `tree_` is the Tree, to print, save or export. docs/reference.md has more on each parameter.
    """

    def _encode(self, y: Any) -> tuple[Target, NDArray[Any]]:
        return encode_target(y, "interval")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Validation data selects the subtree. Without any, cross-validation does, keeping each group in one fold.

        With `exposure`, `y` holds totals, "auto" means "poisson", and the tree predicts per unit of exposure.
        """
        if X_val is not None and (exposure is None) != (exposure_val is None):
            raise ValueError("exposure and exposure_val go together: give both, or neither")
        return self._fit(X, y, sample_weight, exposure, groups, X_val, y_val, sample_weight_val, exposure_val)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """R². After a fit with `exposure`, it needs one too, and is that of the rates, weighted by their exposure."""
        tree = self._fitted()
        if exposure is None and not tree.target.has_exposure:
            return float(super().score(X, y, sample_weight))
        return tree.assess(X, y, sample_weight, exposure=exposure).r2


def _goes_by_position(by_class: Any) -> bool:
    """Whether an option, or a row of it, gives its numbers without their classes."""
    if isinstance(by_class, Mapping):
        return any(map(_goes_by_position, by_class.values()))
    return isinstance(by_class, list | tuple | np.ndarray)


@contextmanager
def _progress_bar(shown: Any) -> Iterator[Progress | None]:
    """A callback that draws a bar on standard error, if one is wanted."""
    if not shown:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc="Growing", unit="tree") as bar:

        def advance(done: float, total: int) -> None:
            bar.total, bar.n = total, max(round(done, 2), bar.n)
            bar.refresh()

        yield advance
