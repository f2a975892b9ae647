"""The "record" field of a model file."""

from typing import Any

from ..arguments import decoded
from ..model.record import Record
from .fields import Fields


def from_record(record: Record) -> dict[str, Any]:
    fields = {
        "arbor": record.version,
        "fingerprint": record.fingerprint,
        "options": dict(record.options),
        "defaults": dict(record.defaults),
        "steps": list(record.steps),
    }
    return {key: value for key, value in fields.items() if value}


def to_record(fields: Fields) -> Record:
    options, defaults = fields.take("options", dict, {}), fields.take("defaults", dict, {})
    steps = tuple(fields.items("steps", str, ()))
    record = Record(options, defaults, fields.take("fingerprint", str, None), steps, fields.take("arbor", str, None))
    fields.finish()
    try:
        decoded([*options.values(), *defaults.values()])
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"an option of the record cannot be read: {error}") from None
    return record
