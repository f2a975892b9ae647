"""From the caller's target and weights to the arrays that kernels read."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._engine.rows.label_codes import first_rows, narrowed, recoded
from ..base.criteria import criterion_named, names_where
from ..base.messages import named
from ..base.outputs import joined, refuse_several
from ..base.quoting import quoted
from ..base.schema import MAX_CLASSES, Kind, Label, Table, Target
from .columns import match_labels
from .frames import is_table, only_column, open_frame
from .series import read_series
from .values import DIRECT_CODES, Values, decode, factorize

#: "classes" is ordinal if the values come with an order, and otherwise nominal.
AskedKind = Kind | Literal["classes"]

ORDERS = ("ascending", "descending", "formatted_ascending", "formatted_descending", "data")
# So many leading rows settle most questions about a target without a pass over the rest.
_HEAD = 4096


def encode_target(y: Any, kind: AskedKind | None = None, *, order: Any = None) -> tuple[Target, NDArray[Any]]:
    """Describe the target, and give its int32 class codes or its float64 values, contiguous.

    Several outputs get a column each.
    """
    if kind not in (None, "classes", "nominal", "ordinal", "interval"):
        raise ValueError(f"the kind of a target is 'nominal', 'ordinal' or 'interval', not {kind!r}")
    if order is not None and kind not in (None, "classes", "ordinal"):
        raise ValueError(f"order applies to an ordinal target only, and this one is {kind}")
    if (columns := _several_columns(y)) is None:
        target, codes = _encode(*_read_target(y), kind, order)
        return replace(target, label=open_frame(y).label(0)) if is_table(y) else target, codes
    if kind == "ordinal" or order is not None:
        raise ValueError("an ordinal target does not support several outputs: give no order, or only one column")
    kind = "nominal" if kind == "classes" else kind
    encoded = [_encode(name, _read_values(column, name), kind, None) for name, column in columns]
    return joined([output for output, _ in encoded]), np.column_stack([values for _, values in encoded])


def _encode(name: str, values: Values, kind: AskedKind | None, order: Any) -> tuple[Target, NDArray[Any]]:
    are_codes = kind is not None and values.span is not None and 0 <= values.span[0] <= values.span[1] < DIRECT_CODES
    if kind != "interval" and values.labels is None and values.unit is None and not are_codes:
        values = _two_valued(values) or values
    if kind is None or kind == "classes":
        ordinal = values.ordered or order is not None
        kind = "ordinal" if ordinal else "interval" if kind is None and values.labels is None else "nominal"
    if kind == "interval":
        return Target(name, kind), _as_floats(values, f"target {name!r}")

    if values.labels is None:
        values = _numbers_as_classes(values, name, kind)
    labels, positions = values.labels or (), values.positions()
    observed = _observed(positions, len(labels))
    _check_class_count(len(observed), name)
    classes = [labels[i] for i in observed]
    if kind == "nominal" or not values.ordered:
        classes.sort()
    if isinstance(order, str) and order == "data":
        classes = [labels[i] for i in positions[np.sort(np.unique(positions, return_index=True)[1])]]
    elif order is not None:
        classes = _reorder(classes, order, name)
    target = Target(name, kind, tuple(classes))
    if classes == list(labels):
        return target, np.ascontiguousarray(positions, np.int32)
    return target, _recode(positions, match_labels(labels, target.classes))


def encode_one_output(y: Any, kind: AskedKind | None, order: Any, what: str) -> tuple[Target, NDArray[Any]]:
    """encode_target, for something that cannot take several outputs."""
    if _several_columns(y):
        raise ValueError(f"{what} does not support several outputs: give one column as y")
    return encode_target(y, kind, order=order)


def with_event(target: Target, event: Any) -> Target:
    """The target with the class that lift, pictures and monotonic constraints are about."""
    if event is None:
        return target
    refuse_several(target, named("event"), "leave it out")
    if not target.classes:
        raise ValueError(named("event") + f" needs classes, but {target.name!r} is an interval target")
    if event not in target.classes:
        raise ValueError(f"event {quoted(event, 60)} is not among the classes {quoted(list(target.classes), 200)}")
    return replace(target, event=target.classes[target.classes.index(event)])


def encode_known_target(y: Any, target: Target) -> NDArray[Any]:
    """The codes or values of validation data, in the terms of a target from training."""
    if not target.outputs:
        return _encode_known(*_read_target(y), target)
    columns, names = _several_columns(y) or [], [output.name for output in target.outputs]
    if len(columns) != len(names):
        raise ValueError(f"y needs a column for each of the {len(names)} outputs {quoted(names, 200)}")
    given = [name for name, _ in columns]
    if len(set(names)) == len(names) and set(given) == set(names):
        columns = [columns[given.index(name)] for name in names]
    elif given != names and _default_names(len(names)) not in (given, names):
        raise ValueError(f"y has the columns {quoted(given, 200)}, but the outputs are {quoted(names, 200)}")
    pairs = zip(columns, target.outputs, strict=True)
    return np.column_stack([_encode_known(name, _read_values(column, name), own) for (name, column), own in pairs])


def encode_known_values(values: Values, target: Target) -> NDArray[Any]:
    """As encode_known_target, for one column that has been read."""
    _refuse_gaps(values, f"target {target.name!r}", "drop those rows")
    return _encode_known(target.name, values, target)


def _encode_known(name: str, values: Values, target: Target) -> NDArray[Any]:
    if target.kind == "interval":
        return _as_floats(values, f"target {name!r}")
    values = factorize(values)
    labels, positions = values.labels or (), values.positions()
    codes = _recode(positions, match_labels(labels, target.classes))
    if codes.min() < 0:
        foreign = labels[positions[codes.argmin()]]
        raise ValueError(
            f"target {name!r} has the class {foreign!r}, which the training data lacks (it has "
            f"{quoted(list(target.classes), 200)}): drop those rows, or train on some of them"
        )
    return codes


def refuse_target_as_input(X: Any, table: Table, target: Target, y: NDArray[Any]) -> None:
    """`table` is made from X, and `y` is encoded."""
    for k, output in enumerate(target.outputs):
        refuse_target_as_input(X, table, output, y[:, k])
    names = [described.name for described in table.inputs]
    if target.name not in names:
        return
    try:
        namesake = encode_known_target(open_frame(X).column(names.index(target.name)), target)
    except ValueError:  # it has gaps or values that the target has not
        return
    if np.array_equal(namesake, y):
        raise target_as_input(target.name)


def target_as_input(name: str) -> ValueError:
    return ValueError(f"the target {name!r} is also a column of X, so the tree would only copy it: drop it from X")


def check_weights(weights: Any, n_rows: int, name: str = named("sample_weight")) -> NDArray[Any] | None:
    """As read_weights, with at least one above zero."""
    floats = read_weights(weights, n_rows, name)
    if floats is not None and not floats.max(initial=0):
        raise ValueError(name + " is zero in every row: at least one weight must be above zero")
    return floats


def read_weights(weights: Any, n_rows: int, name: str = named("sample_weight")) -> NDArray[Any] | None:
    """One finite, non-negative float64 weight a row, or None. A single number stands for every row."""
    if weights is None:
        return None
    if isinstance(weights, int | float | np.number):
        weights = np.full(n_rows, weights)
    values = _read_copy(only_column(weights, name)[1], name)
    if len(values.data) != n_rows:
        raise ValueError(name + f" has {len(values.data):,} values, but there are {n_rows:,} rows")
    _refuse_gaps(values, name, "give every row a finite weight")
    floats = _as_floats(values, named(name))
    if floats.min(initial=0) < 0:
        raise ValueError(name + f" has {np.count_nonzero(floats < 0):,} negative value(s): weights must be 0 or more")
    with np.errstate(over="ignore"):
        total = floats.sum()
    if total == np.inf:
        raise ValueError("the sum of " + name + " is too large for float64: scale the weights down")
    return floats


def check_same_length(n_rows: int, y: NDArray[Any]) -> None:
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but the target has {len(y)}: they must have the same length")


def check_exposure(target: Target, exposure: Any) -> None:
    if target.has_exposure and exposure is None:
        raise ValueError(
            f"the tree predicts {target.name!r} per unit of exposure, so it needs each row's exposure too: "
            "give exposure, which is 1 if the target already holds rates"
        )


def rates_and_weights(
    y: NDArray[Any], criterion: str, sample_weight: Any, exposure: Any
) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    weights = check_weights(sample_weight, len(y))
    record = criterion_named(criterion)
    if exposure is not None and not record.takes_exposure:
        takers = names_where(lambda other: other.takes_exposure)
        raise ValueError(f"exposure belongs to criterion {takers}, not to {criterion!r}")
    exposure = check_weights(exposure, len(y), "exposure")
    exposed = True if exposure is None else exposure > 0  # a policy without claims has no severity
    if (domain := record.domain) and not domain.check.accepts(y.min(where=exposed, initial=np.inf)):
        raise ValueError(f"criterion {criterion!r} needs a target of {domain.noun}: {domain.check.expected}")
    if exposure is None:
        return y, weights
    if y[exposure == 0].any():
        raise ValueError("exposure is 0 in a row that has events: drop the row, or give it an exposure")
    return y / np.where(exposure > 0, exposure, 1), exposure if weights is None else exposure * weights


def _read_copy(column: Any, name: str) -> Values:
    """Kernels trust what is checked here, so it must be a copy that no other thread can change."""
    values = read_series(column, name)
    if values.gaps is None and values.unit is None and (found := narrowed(values.data)):
        return values._replace(data=found[0], span=found[1:])
    return values._replace(data=values.data.copy())


def _default_names(n_outputs: int) -> list[str]:
    return [f"y{k}" for k in range(n_outputs)]


def _several_columns(y: Any) -> list[tuple[str, Any]] | None:
    """The names and values of the columns of a table that has more than one."""
    y = _sized(y)
    if not is_table(y):
        return None
    frame = open_frame(y)
    names = frame.names() or _default_names(frame.shape[1])
    return [(name, frame.column(k)) for k, name in enumerate(names)] if len(names) > 1 else None


def _sized(y: Any) -> Any:
    return np.asarray(y) if hasattr(y, "__array__") and not hasattr(y, "__len__") else y


def _read_target(y: Any) -> tuple[str, Values]:
    if y is None:
        raise ValueError("arbor requires y to be passed, but the target y is None")
    y = _sized(y)
    name, column = only_column(y, "y")
    if column is not y and isinstance(y, np.ndarray | list):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Flatten it with y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    return name, _read_values(column, name)


def _read_values(column: Any, name: str) -> Values:
    values = _read_copy(column, name)
    if len(values.data) == 0:
        raise ValueError(f"target {name!r} is empty: a minimum of 1 row is required")
    _refuse_gaps(values, f"target {name!r}", "drop those rows")
    return values


def _refuse_gaps(values: Values, what: str, remedy: str) -> None:
    floats = values.data.dtype.kind == "f"
    if floats and values.gaps is None and np.isfinite(values.data).all():
        return
    if values.span and (values.labels is None or (values.span[0] >= 0 and values.lookup is None)):
        return
    if n_missing := np.count_nonzero(values.missing()):
        raise ValueError(what + f" is missing (NaN or None) in {n_missing:,} of {len(values.data):,} rows: {remedy}")
    if values.value_type == "float" and (n_infinite := np.count_nonzero(np.isinf(decode(values).data))):
        raise ValueError(what + f" is infinite in {n_infinite:,} of {len(values.data):,} rows: {remedy}")


def _as_floats(values: Values, what: str) -> NDArray[Any]:
    if values.value_type == "text":
        raise ValueError(what + f" must hold numbers, but it holds text such as {quoted((values.labels or [''])[0])}")
    if values.unit is not None:
        raise ValueError(what + " must hold numbers, but it holds times: convert them to a number of days or seconds")
    return np.ascontiguousarray(decode(values).data, np.float64)


def _two_valued(values: Values) -> Values | None:
    """Numbers as two classes, if they take exactly two values."""
    for data in (values.data[:_HEAD], values.data) if len(values.data) > _HEAD else (values.data,):
        low, high = data.min(), data.max()
        is_high = data == high
        if low != high and np.count_nonzero(is_high) + np.count_nonzero(data == low) < len(data):
            return None
    if low == high:
        return None
    return Values(values.value_type, is_high.view(np.uint8), labels=[low.item() + 0, high.item() + 0])


def _numbers_as_classes(values: Values, name: str, kind: Kind) -> Values:
    data = values.data
    if data.dtype.kind == "f":
        whole = np.array_equal(np.rint(data), data)
        if whole and data.min() >= 0 and data.max() < DIRECT_CODES:  # spares a sort
            classes = factorize(Values("integer", data.astype(np.int32)))
            return classes._replace(value_type="float", labels=list(map(float, classes.labels or ())))
        if not whole and kind == "nominal":
            raise ValueError(
                f"Unknown label type: continuous. Target {name!r} has fractions, so it is no set of classes: "
                "fit a regression tree, or turn its values into text"
            )
    return factorize(values)


def _observed(positions: NDArray[Any], n_labels: int) -> list[int]:
    return [position for position, row in enumerate(first_rows(positions, n_labels).tolist()) if row >= 0]


def _check_class_count(n_classes: int, name: str) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"target {name!r} has {n_classes:,} classes and the limit is {MAX_CLASSES:,}. If it is a quantity, "
            "fit a regression tree; if it identifies rows, it is the wrong column"
        )


def _reorder(ascending: list[Label], order: Any, name: str) -> list[Label]:
    if isinstance(order, str) or not isinstance(order, Iterable):
        if order not in ORDERS:
            raise ValueError(f"order must be one of {', '.join(ORDERS)} or a list of the classes, not {order!r}")
        classes = sorted(ascending, key=str) if order.startswith("formatted") else ascending
        return classes[::-1] if order.endswith("descending") else classes
    values = factorize(read_series(order if hasattr(order, "__len__") else list(order), "order"))
    labels: Sequence[Label] = values.labels or ()
    listed = dict.fromkeys(labels[i] for i in values.positions() if i >= 0)
    if len(listed) < len(values.data):
        raise ValueError("order must name each class once, and no missing value")
    if absent := [label for label in ascending if label not in listed]:
        raise ValueError(f"order leaves out {absent[0]!r}, which is a class of target {name!r}")
    _check_class_count(len(listed), name)
    own = {label: label for label in ascending}  # keeps the target's 1.0 where the list says 1
    return [own.get(label, label) for label in listed]


def _recode(positions: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    if codes.tolist() == list(range(len(codes))):
        return np.ascontiguousarray(positions, np.int32)
    return recoded(positions, codes)
