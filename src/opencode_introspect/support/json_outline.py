"""Parse a huge JSON object in little memory, when only its structure matters."""

from typing import Any

from opencode_introspect.support import memory
from opencode_introspect.support.json_values import Json, obj, parsed

_KEPT_CHARACTERS = 200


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

    if len(source) > _KEPT_CHARACTERS and source[0] == ord("{"):
        fields = decode(source, type=dict[str, Raw])
        return {name: _outline(memoryview(item)) for name, item in fields.items()}
    if len(source) > _KEPT_CHARACTERS and source[0] == ord("["):
        return [_outline(memoryview(item)) for item in decode(source, type=list[Raw])]
    value = decode(source)
    return value[:_KEPT_CHARACTERS] if type(value) is str else value
