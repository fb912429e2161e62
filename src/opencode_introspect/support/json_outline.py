"""Parse a huge JSON object in little memory, when only its structure matters."""

import json
import re
from typing import Any

from opencode_introspect.support import memory
from opencode_introspect.support.json_values import Json, obj, parsed

# The first 200 characters of a string. They take at most six bytes each.
_START_OF_STRING = re.compile(r'"(?:[^"\\]|\\u....|\\.){0,200}')
_HEAD_BYTES = 1300


def outline(body: bytes) -> Json | None:
    """Parse like `parsed`. But if the body is large, keep only the start of each long string."""
    if len(body) <= memory.SMALL_BYTES:
        return parsed(body)
    try:
        return obj(_outline(memoryview(body))) or None
    except (ValueError, RecursionError, MemoryError):  # `parsed` also accepts lone surrogates.
        return parsed(body)


def _outline(source: memoryview) -> Any:
    """Parse a value, one item at a time. A `Raw` item is a view of the source, and not a copy."""
    from msgspec import Raw
    from msgspec.json import decode

    if len(source) <= _HEAD_BYTES:
        return decode(source)
    head = bytes(source[:_HEAD_BYTES]).decode(errors="replace")
    if start := _START_OF_STRING.match(head):
        return json.loads(f'{start[0]}"')
    if head.startswith("["):
        return [_outline(memoryview(item)) for item in decode(source, type=list[Raw])]
    fields = decode(source, type=dict[str, Raw])
    return {name: _outline(memoryview(item)) for name, item in fields.items()}
