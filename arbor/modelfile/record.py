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
        "amended": dict(record.amended),
    }
    return {key: value for key, value in fields.items() if value}


def to_record(fields: Fields) -> Record:
    options, defaults = fields.take("options", dict, {}), fields.take("defaults", dict, {})
    steps, amended = tuple(fields.items("steps", str, ())), fields.take("amended", dict, {})
    fingerprint, version = fields.take("fingerprint", str, None), fields.take("arbor", str, None)
    record = Record(options, defaults, fingerprint, steps, version, amended)
    fields.finish()
    try:
        values = [*options.values(), *defaults.values(), *amended.values()]
        decoded([value for value in values if type(value) in (dict, list)])
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"an option of the record cannot be read: {error}") from None
    return record
