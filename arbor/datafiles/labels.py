"""Labels of variables and values. A reader leaves codes as they are, and puts the labels in the field's metadata."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..base.schema import LABEL, Input
from .cells import Cells, as_ordinal, is_text
from .column_types import without_codes
from .options import ReadOptions

_VALUE_LABELS, _MEASURE = b"value_labels", b"measure"


def described(
    name: str,
    dtype: pa.DataType,
    label: str | None = None,
    labels: Mapping[Any, str] | None = None,
    measure: str | None = None,
) -> pa.Field:
    metadata = {LABEL: label, _MEASURE: measure if labels else None}
    if labels is not None:
        uses = Counter(labels.values())  # codes that share a label stay apart
        pairs = [(code, text if uses[text] == 1 else f"{text} ({_spelled(code)})") for code, text in labels.items()]
        metadata[_VALUE_LABELS] = json.dumps(pairs)
    return pa.field(name, dtype, metadata={key: text for key, text in metadata.items() if text} or None)


def value_labels(field: pa.Field) -> dict[Any, str] | None:
    stored = (field.metadata or {}).get(_VALUE_LABELS)
    return None if stored is None else dict(json.loads(stored))


def labelled_to_fit(table: pa.Table, declared: Mapping[str, str | Sequence[str]], options: ReadOptions) -> pa.Table:
    """Put labels in place of the codes of categories. A measure with a label on a few values stays numbers."""
    for j, field in enumerate(table.schema):
        wanted = declared.get(field.name)
        if wanted in ("interval", "date") or not (labels := value_labels(field)):
            continue
        codes, measure = without_codes(table[j], options), field.metadata.get(_MEASURE, b"").decode()
        present = pc.unique(codes).drop_null().sort()
        has_label = [code in labels for code in present.to_pylist()]
        if any(has_label) and (all(has_label) or wanted or measure in ("nominal", "ordinal") or is_text(field.type)):
            values = _as_labels(codes, labels)
            if (wanted or measure) == "ordinal":
                values = as_ordinal(values, pc.unique(_as_labels(present, labels)))
            table = table.set_column(j, _with_label(field, values.type), values)
    return table


def labelled_to_score(table: pa.Table, name: str, column: Input, options: ReadOptions) -> Cells:
    """A column as labels or as codes, whichever the model knows."""
    codes, labels = table[name], value_labels(table.field(name))
    if labels is None or column.value_type != "text":
        return codes
    if is_text(codes.type) and set(labels.values()).isdisjoint(column.levels):
        return codes
    return _as_labels(without_codes(codes, options), labels)


def with_variable_labels(table: pa.Table, source: pa.Schema) -> pa.Table:
    fields = [_with_label(source.field(field.name), field.type) for field in table.schema]
    fields = [
        labelled.with_metadata((labelled.metadata or {}) | own.metadata) if own.metadata else labelled
        for labelled, own in zip(fields, table.schema, strict=True)
    ]
    return pa.table(table.columns, schema=pa.schema(fields))


def _with_label(field: pa.Field, dtype: pa.DataType) -> pa.Field:
    return described(field.name, dtype, (field.metadata or {}).get(LABEL))


def _as_labels(codes: Cells, labels: Mapping[Any, str]) -> Cells:
    present = pc.unique(codes).drop_null()
    texts = [labels.get(code) or _spelled(code) for code in present.to_pylist()]
    return pa.array(texts, pa.string()).take(pc.index_in(codes, present))


def _spelled(code: Any) -> str:
    return code if isinstance(code, str) else str(code).removesuffix(".0")
