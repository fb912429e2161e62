"""Convert results to JSON."""

import json
import math
import re
from datetime import date, datetime
from typing import Any

from opencode_introspect.model.session import INTERNAL_FIELDS, Message, Part, Transcript

# JSON takes these types as they are.
_SIMPLE_TYPES = frozenset((str, int, bool, type(None)))

# Transcripts, messages and parts have many fields, and most are empty. Their JSON has the fields
# below even when they are empty, and other fields only when they have a value.
_TRANSCRIPT_FIELDS = frozenset(("session", "messages"))
_MESSAGE_FIELDS = frozenset(("id", "role", "kind", "created", "parts", "reverted"))
_PART_FIELDS = frozenset(("id", "type"))
_PART_FIELDS_BY_TYPE = {
    "tool": _PART_FIELDS | {"tool", "input", "output", "status", "exit_code"},
    "text": _PART_FIELDS | {"text"},
    "reasoning": _PART_FIELDS | {"text"},
}

# `json` leaves these characters unescaped, but a terminal acts on them or UTF-8 cannot hold them.
_UNSAFE_CHARACTERS = "[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def iso(time: datetime) -> str:
    """Format a UTC time as ISO 8601, such as `2026-12-01T14:30:00.000Z`."""
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_json_value(value: Any) -> Any:
    """Convert a result to the lists, dicts, strings and numbers of its JSON."""
    if type(value) in _SIMPLE_TYPES:
        return value
    if isinstance(value, tuple | list):
        return _named_tuple(value) if hasattr(value, "_fields") else list(map(to_json_value, value))
    if isinstance(value, dict):
        # The check on the type saves a call for most values.
        return {
            str(key): item if type(item) in _SIMPLE_TYPES else to_json_value(item)
            for key, item in value.items()
        }
    if isinstance(value, float):
        return value if math.isfinite(value) else None  # JSON has no infinity and no NaN.
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, date):
        return value.isoformat()
    return str(value)


def _named_tuple(value: Any) -> dict[str, Any]:
    if isinstance(value, Part):
        required = _PART_FIELDS_BY_TYPE.get(value.type, _PART_FIELDS)
        return _filled_fields(value, required, internal=INTERNAL_FIELDS["Part"])
    if isinstance(value, Message):
        return _filled_fields(value, _MESSAGE_FIELDS, internal=INTERNAL_FIELDS["Message"])
    if isinstance(value, Transcript):
        return _filled_fields(value, _TRANSCRIPT_FIELDS)
    internal = INTERNAL_FIELDS.get(type(value).__name__, ())
    return {
        name: item if type(item) in _SIMPLE_TYPES else to_json_value(item)
        for name, item in zip(value._fields, value, strict=True)
        if name not in internal
    }


def _filled_fields(
    value: Part | Message | Transcript,
    required: frozenset[str],
    internal: frozenset[str] = frozenset(),
) -> dict[str, Any]:
    """Convert the fields that are required or have a value, except the internal ones."""
    return {
        name: item if type(item) in _SIMPLE_TYPES else to_json_value(item)
        for name, item in zip(value._fields, value, strict=True)
        if (item or name in required) and name not in internal
    }


def dumps(value: Any, *, indent: bool = False, ascii_only: bool = False) -> str:
    """Return a result as JSON text that is safe to print on a terminal."""
    text = json.dumps(
        to_json_value(value),
        ensure_ascii=ascii_only,
        check_circular=False,
        indent=2 if indent else None,
        separators=(",", ": " if indent else ":"),
    )
    # These checks are much faster than the pattern, and most text passes them.
    is_safe = "\x7f" not in text if text.isascii() else text.isprintable()
    if is_safe:
        return text
    return re.sub(_UNSAFE_CHARACTERS, lambda match: f"\\u{ord(match[0]):04x}", text)
