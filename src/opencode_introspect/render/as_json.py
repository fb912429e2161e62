"""Answers as JSON."""

import json
import re
from datetime import date, datetime
from typing import Any

_PLAIN = frozenset((str, int, bool, type(None)))
# A part or message has many fields, and most mean nothing for its type. These are always there.
_ALWAYS = {
    "Message": frozenset(("id", "role", "kind", "created", "parts", "reverted")),
    "Part": frozenset(("id", "type")),
    "Transcript": frozenset(("session", "messages")),
}
_ALWAYS_BY_PART_TYPE = {
    "tool": _ALWAYS["Part"] | {"tool", "input", "output", "status", "exit_code"},
    "text": _ALWAYS["Part"] | {"text"},
    "reasoning": _ALWAYS["Part"] | {"text"},
}
# JSON escapes only the C0 controls. A terminal acts on these too, and UTF-8 has no surrogates.
_STILL_UNSAFE = "[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def iso(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def plain(value: Any) -> Any:
    """An answer as the lists, dicts, strings and numbers of its JSON."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is float:
        return value if value - value == 0 else None  # JSON has no infinity and no NaN.
    if isinstance(value, dict):
        return {str(k): v if type(v) in _PLAIN else plain(v) for k, v in value.items()}
    if isinstance(value, date):
        return iso(value) if isinstance(value, datetime) else value.isoformat()
    if (names := getattr(kind, "_fields", None)) is None:
        return list(map(plain, value)) if isinstance(value, list | tuple) else str(value)
    always = _ALWAYS.get(kind.__name__)
    if kind.__name__ == "Part":
        always = _ALWAYS_BY_PART_TYPE.get(value.type, always)
    return {
        name: item if type(item) in _PLAIN else plain(item)
        for name, item in zip(names, value, strict=True)
        if item or always is None or name in always
    }


def dumps(value: Any, *, indent: bool = False, ascii_only: bool = False) -> str:
    """One JSON value that is safe to print."""
    text = json.dumps(
        plain(value),
        ensure_ascii=ascii_only,
        check_circular=False,
        indent=2 if indent else None,
        separators=(",", ": " if indent else ":"),
    )
    if ("\x7f" not in text) if text.isascii() else text.isprintable():
        return text
    return re.sub(_STILL_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)
