"""Take values of an expected type out of stored JSON, which may hold anything.

None of these functions raises an error. A value of another type gives None, 0 or an empty result.
"""

from collections.abc import Sequence
from typing import Any

from opencode_introspect.support import jsonio, memory, nesting
from opencode_introspect.support.surrogates import replace_surrogates

Json = dict[str, Any]


def parsed(body: bytes) -> Json | None:
    """Return the JSON object in `body`, or None if it is not one."""
    return parse_with_limit(body)[0]


def parse_all(bodies: Sequence[bytes]) -> list[Json] | None:
    """Parse many bodies, faster than `parsed` does. Return None if any of them needs more care.

    That is one which is no object, is empty, is nested too deeply, or may not fit in memory.
    """
    if not memory.has_room(sum(map(len, bodies))):
        return None
    try:
        values = list(map(jsonio.loads, bodies))
        are_objects = all(values) and set(map(type, values)) <= {dict}
        return values if are_objects and not nesting.is_too_deep(*values) else None
    except (ValueError, RecursionError):
        return None


def parse_with_limit(body: bytes) -> tuple[Json | None, bool]:
    """Parse like `parsed`. Also return whether values were cut for being nested too deeply."""
    if not memory.has_room(len(body)):
        return None, False
    try:
        try:
            value = jsonio.loads(body)
            too_deep = type(value) is dict and nesting.is_too_deep(value)
        except RecursionError:
            too_deep = True
        if too_deep:
            shallow = nesting.cut(body.decode(errors="surrogatepass"))
            value = jsonio.loads(shallow.encode(errors="surrogatepass"))
    except (ValueError, RecursionError):
        return None, False
    return (value, too_deep) if type(value) is dict else (None, False)


def obj(value: object) -> Json:
    """Return the value if it is a JSON object, or else {}."""
    return value if type(value) is dict else {}


def objects(value: object) -> list[Json]:
    """Return the objects in a JSON array."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def text(value: object) -> str | None:
    """Return the value if it is a string."""
    return value if type(value) is str else None


def label(value: object) -> str | None:
    """Return a name or other short string, with lone surrogates replaced: SQLite refuses them."""
    if type(value) is not str:
        return None
    return value if value.isascii() else replace_surrogates(value)  # Saves a call in a hot path.


def integer(value: object) -> int | None:
    """Return the value if it is a whole number."""
    if type(value) is float and value.is_integer():  # JSON has one kind of number.
        return int(value)
    return value if type(value) is int else None


def number(value: object) -> float:
    """Return the value if it is a number, or else 0."""
    return value if type(value) is int or type(value) is float else 0


def unknown_fields(fields: Json, known: frozenset[str]) -> Json | None:
    """Return the fields whose names are not `known`, or None if there are none."""
    if known.issuperset(fields):
        return None
    return {name: value for name, value in fields.items() if name not in known}
