"""A fitted tree as data: its nodes, what it was grown on, and its predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..base.checks import PARAMETERS, check_option, whole
from ..base.outputs import outputs_of, refuse_several, split_summaries, split_values
from ..base.schema import Floats, Input, Label, Source, Target
from ..table.columns import has_default_names
from ..table.lazy import is_dask
from .actions import NO_ACTION, Actions
from .choice import Pruning
from .decisions import Decisions
from .nodes import Nodes
from .prediction import Predictor
from .record import Record, with_step

AnyModel = TypeVar("AnyModel", bound="Model")
Derived = TypeVar("Derived")


class Model:
    """The part of a Tree that the stages below tree.py work with. Every model that a user is given is a Tree."""

    def __init__(
        self,
        inputs: Sequence[Input],
        target: Target,
        nodes: Nodes,
        criterion: str,
        *,
        power: float | None = None,
        quantile: float | None = None,
        safeguards: bool = False,
        leaf_size: int | None = None,
        refuse_unseen: bool = False,
        n_jobs: int | None = None,
        decisions: Decisions | None = None,
        class_weights: Sequence[float] | None = None,
        priors_in_search: bool = True,
        note: str | None = None,
        full_nodes: Nodes | None = None,
        pruning: Pruning | None = None,
        source: Source | None = None,
        record: Record | None = None,
        actions: Actions | None = None,
    ) -> None:
        self.inputs = tuple(inputs)
        self.target = target
        self.nodes = nodes
        self.criterion = criterion
        #: The power of criterion "tweedie" and the level of criterion "quantile". None under any other.
        self.power, self.quantile = power, quantile
        #: Whether it was grown with the safeguards against noise, which then hold in pruning too.
        self.safeguards = safeguards
        #: The fewest rows that a branch was allowed, if that is known.
        self.leaf_size = leaf_size
        #: Whether a level that a node never saw is an error.
        self.refuse_unseen = refuse_unseen
        #: Threads for scoring. It never changes a result, and is no part of the saved model.
        self.n_jobs = n_jobs
        self.decisions = decisions
        #: A multiplier per class, from priors or class_weight. `nodes.values` already reflects it.
        self.class_weights = None if class_weights is None else tuple(map(float, class_weights))
        #: Whether those multipliers shaped the splits too, or only correct the probabilities.
        self.priors_in_search = priors_in_search or class_weights is None
        #: Why the tree is only a root.
        self.note = note
        #: The nodes before pruning, or None if none were pruned.
        self.full_nodes = full_nodes
        #: How the subtree is chosen. Its figures belong to the nodes before pruning, so it must go if those change.
        self.pruning = pruning
        self.source = source or Source()
        #: How it was made. None for a tree of the backend, or from a file of format version 1.
        self.record = record
        #: What `predict` gives in place of the estimates and the decisions, which stay for assessment.
        self.actions = actions
        if actions is not None:
            refuse_several(target, "assigning actions")
            self.node_choices = actions.choose(nodes)
        self._derived: dict[Callable[..., Any], Any] = {}
        profit = None if decisions is None else decisions.profit
        for name, by_class in (("decisions", profit), ("class_weights", self.class_weights)):
            if by_class is not None and len(by_class) != len(target.classes):
                raise ValueError(f"{name} covers {len(by_class)} classes, but the target has {len(target.classes)}")

    @property
    def outputs(self) -> tuple[Target, ...]:
        """The columns that the tree predicts: its target, or each of several."""
        return outputs_of(self.target)

    def output(self, k: int) -> Self:
        """The same splits as an ordinary tree for output k alone, to assess, draw or export."""
        check_option("output", k, whole(0, len(self.outputs) - 1))
        return self._by_output[k] if self.target.outputs else self

    def predict(self, X: Any, rows: Any = None) -> NDArray[Any]:
        """Each row's mean, likeliest class, most profitable decision if the tree has decisions, or assigned action.

        Several outputs get a column each.
        """
        if is_dask(X):
            return self._score_lazily("predict", X, rows, self.target.name)
        if self.actions is not None:
            return self.predictor.look_up(X, rows, self.n_jobs, self.row_predictions)
        return self.predictor.look_up(X, rows, self.n_jobs, self.row_predictions, self.decide)

    def predict_proba(self, X: Any, rows: Any = None) -> Any:
        """Each row's probability of each class, in the order of `classes`. Several outputs give a list of arrays."""
        if self.target.kind == "interval":
            raise ValueError(f"target {self.target.name!r} is an interval, so it has no probabilities: use predict")
        if is_dask(X):
            return self._score_lazily("predict_proba", X, rows, self.classes)
        values = self.estimates(X, rows)
        return split_values(self.target, values) if self.target.outputs else values

    def estimates(self, X: Any, rows: Any = None) -> Floats:
        """For each row of a table in memory, a row like those of `nodes.values`."""
        return self.predictor.look_up(X, rows, self.n_jobs, self.nodes.values, np.asarray)

    def apply(self, X: Any, rows: Any = None) -> NDArray[np.int64]:
        """The id of each row's leaf, or of the node that distributes the row over its branches."""
        if is_dask(X):
            return self._score_lazily("apply", X, rows, "node")
        return self.predictor.look_up(X, rows, self.n_jobs, self.nodes.ids)

    def positions(self, X: Any, rows: Any = None) -> NDArray[np.int32]:
        """Like `apply`, but gives positions in the arrays of `nodes`."""
        return self.predictor.look_up(X, rows, self.n_jobs, np.arange(self.n_nodes, dtype=np.int32))

    def decide(self, values: Floats) -> NDArray[Any]:
        """What `predict` gives, without actions, for rows like those of `nodes.values`."""
        if self.target.kind == "interval":
            return values if self.target.outputs else values[:, 0]
        if self.target.outputs:
            parts = split_values(self.target, values)
            firsts = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
            return self.classes[firsts + np.column_stack([part.argmax(axis=1) for part in parts])]
        return _label_array(self.decisions.labels if self.decisions else self.target.classes)[self._choose(values)]

    def _choose(self, values: Floats) -> NDArray[np.intp]:
        return values.argmax(axis=1) if self.decisions is None else self.decisions.choose(values)

    def assign(self, actions: Mapping[int, Label] | None) -> Self:
        """The same tree, but predicting these actions, by node id. They replace any earlier ones; None removes them.

        An action covers the leaves below its node that have none of their own, and every leaf needs one.
        """
        if actions is None:
            if self.actions is None:
                return self
            return self.replace(actions=None, record=with_step(self.record, "tree.assign(None)"))
        if not hasattr(actions, "items"):
            raise TypeError("actions must map node ids to actions, as {0: 'decline', 3: 'accept'} does")
        assigned = Actions(actions)
        for id in assigned.given:
            self.position_of(id)
        return self.replace(actions=assigned, record=with_step(self.record, f"tree.assign({assigned.given!r})"))

    @property
    def decides(self) -> bool:
        """Whether `predict` gives decisions or actions, and not classes or estimates."""
        return self.actions is not None or self.decisions is not None

    @property
    def prediction_labels(self) -> tuple[Label, ...]:
        """The actions, or else the decisions, or else the classes. It is empty if the tree predicts numbers."""
        deciding = self.actions or self.decisions
        return self.target.classes if deciding is None else deciding.labels

    @cached_property
    def node_choices(self) -> NDArray[np.intp]:
        """Where each node's prediction is in `prediction_labels`, or -1 for a split node of several actions."""
        return self._choose(self.nodes.values)

    @cached_property
    def node_predictions(self) -> NDArray[Any]:
        """What each node predicts, by position. A split node whose leaves differ in their actions has None."""
        if self.actions is None:
            return self.row_predictions
        return np.where(self.node_choices == NO_ACTION, np.array(None), self.row_predictions.astype(object))

    @cached_property
    def row_predictions(self) -> NDArray[Any]:
        """Like `node_predictions`, but of one type, and meaningful only for the nodes at which a row can stop."""
        if self.actions is not None:  # a picture may show no action at all
            return _label_array(self.actions.labels or ("",))[self.node_choices]
        return np.ascontiguousarray(self.decide(self.nodes.values))

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The target's classes, in the order of the columns of `predict_proba`, one output after another."""
        return _label_array(self.target.classes)

    @property
    def criterion_options(self) -> dict[str, float]:
        """The criterion's own option by its name, if it has one."""
        return {name: getattr(self, name) for name in PARAMETERS if getattr(self, name) is not None}

    @property
    def named_event(self) -> Label | None:
        """The class that the fit named as `event` or, failing that, in its measure."""
        if self.target.event is None and self.pruning is not None:
            return self.pruning.measure.event
        return self.target.event

    @property
    def event(self) -> Label | None:
        """The class that lift, gains and ROC count: the named one, or else the last. An interval target has none."""
        if self.target.outputs:
            return None
        return self.target.classes[-1] if self.named_event is None and self.target.classes else self.named_event

    @property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that scoring reads: those of primary and surrogate rules."""
        return self.predictor.used_inputs

    @property
    def unused_inputs(self) -> tuple[str, ...]:
        """The names of the inputs that neither a primary nor a surrogate rule reads."""
        used = {described.name for described in self.used_inputs}
        return tuple(described.name for described in self.inputs if described.name not in used)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return len(self.nodes.ids)

    @property
    def n_leaves(self) -> int:
        """The number of nodes that are not split."""
        return self.n_nodes - int(np.count_nonzero(self.nodes.links["n_children"]))

    @property
    def depth(self) -> int:
        """The depth of the deepest leaf. The root has depth 0."""
        return int(self.nodes.links["depth"][-1])

    def position_of(self, id: int) -> int:
        """Where the node with this id is in the arrays of `nodes`."""
        if id not in self._position_of_id:
            was_pruned = self.full_nodes is not None and id in self.full_nodes.ids
            raise ValueError(
                f"the tree has no node {id!r}" + (": it was pruned, so see tree.full" if was_pruned else "")
            )
        return self._position_of_id[id]

    @property
    def full(self) -> Self:
        """The tree before any pruning."""
        return self if self.full_nodes is None else self._unpruned

    def pruned(self, leaves: Any, *, note: str | None = None) -> Self:
        """The subtree in which some nodes, given as positions in `nodes` or as a mask, have become leaves."""
        leaves = np.asarray(leaves)
        marked = np.zeros(self.n_nodes, bool)
        try:
            marked[leaves if leaves.size else []] = True
        except IndexError as error:
            raise ValueError(f"leaves must be positions below {self.n_nodes}, or a mask of that length") from error
        nodes = self.nodes.pruned(marked)
        if len(nodes.ids) == self.n_nodes:
            return self.replace(note=note or self.note)
        actions = self.actions and self.actions.pruned(self.nodes, nodes)
        full, record = self.full_nodes or self.nodes, self.record
        if record is not None:
            ids = np.intersect1d(nodes.leaf_ids, full.ids[full.is_split]).tolist()
            record = with_step(record, f"tree.full.pruned([tree.full.node(id).position for id in {ids}])")
        return self.replace(nodes=nodes, full_nodes=full, note=note, actions=actions, record=record)

    def folded(self, leaves: Any) -> Self:
        """Like `pruned`, but only to be shown: a new leaf may hide several actions."""
        if self.actions is None:
            return self.replace(record=None).pruned(leaves).replace(record=self.record)
        shown = zip(self.nodes.ids.tolist(), self.node_predictions.tolist(), strict=True)
        actions = Actions({id: action for id, action in shown if action is not None}, is_folded=True)
        return self.replace(actions=None).folded(leaves).replace(actions=actions)

    def predict_estimate(self, X: Any, rows: Any = None) -> Any:
        """What `predict` gives without the actions: each row's mean, rate, quantile, class or decision."""
        return self._without_actions.predict(X, rows)

    @cached_property
    def _without_actions(self) -> Self:
        return self if self.actions is None else self.replace(actions=None)

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some arguments of the constructor."""
        return type(self)(**dict(zip(_ARGUMENTS, _arguments_of(self), strict=True), **changes))

    def derived(self, make: Callable[[Self], Derived]) -> Derived:
        """`make(self)`, worked out once for each function and then kept, as `sequence` and `training` are."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    def _score_lazily(self, method: str, X: Any, rows: Any, labels: Any) -> Any:
        from .lazy_scoring import score

        if method != "apply":
            refuse_several(self.target, "scoring on Dask")
        # The inputs of an array are matched by position, not by name.
        used = [] if has_default_names(self.inputs) else [described.name for described in self.used_inputs]
        return score(getattr(self.replace(n_jobs=1), method), X, rows, used, labels)

    @cached_property
    def _by_output(self) -> list[Self]:
        nodes, target = self.nodes, self.target
        parts = zip(
            self.outputs, split_summaries(target, nodes.summaries), split_values(target, nodes.values), strict=True
        )
        return [
            self.replace(
                target=output,
                nodes=replace(nodes, summaries=summaries.copy(), values=values.copy()),
                full_nodes=None,
                pruning=None,
            )
            for output, summaries, values in parts
        ]

    @cached_property
    def _unpruned(self) -> Self:
        return self.replace(nodes=self.full_nodes, full_nodes=None, note=None)

    @cached_property
    def predictor(self) -> Predictor:
        """The nodes in the form that the scoring kernels walk."""
        return Predictor(self.inputs, self.nodes, self.refuse_unseen)

    @cached_property
    def _position_of_id(self) -> dict[int, int]:
        return {id: position for position, id in enumerate(self.nodes.ids.tolist())}


_ARGUMENTS = (
    "inputs", "target", "nodes", "criterion", "refuse_unseen", "n_jobs", "decisions", "class_weights", "note",
    "full_nodes", "pruning", "source", "safeguards", "leaf_size", "priors_in_search", "power", "quantile", "record",
    "actions",
)  # fmt: skip
_arguments_of = attrgetter(*_ARGUMENTS)


def _label_array(labels: tuple[Label, ...]) -> NDArray[Any]:
    """Labels in NumPy's own type for them, unless that would change one. Text stays Python strings."""
    if len(set(map(type, labels))) == 1 and not isinstance(labels[0], str):
        array = np.array(labels)
        if type(array.tolist()[0]) is type(labels[0]):
            return array
    return np.array(labels, object)
