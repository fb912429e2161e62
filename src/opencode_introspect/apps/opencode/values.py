"""Take values out of stored JSON that may hold anything."""

from typing import Any

from opencode_introspect.support import jsonio, memory, nesting

Json = dict[str, Any]
#: The times that OpenCode can have written, in Unix milliseconds: from 2001 to 2286.
RECENT_MILLIS = range(10**12, 10**13)
#: A column of an export's session record. It describes a value in the file that cannot be read.
MISREAD = "misread"


def parsed(body: bytes) -> Json | None:
    """The JSON object in `body`, or None if it is not one."""
    return parsed_and_cut(body)[0]


def parsed_and_cut(body: bytes) -> tuple[Json | None, bool]:
    """Like `parsed`, and whether values were left out because they are nested too deeply."""
    if not memory.has_room(len(body)):
        return None, False
    try:
        try:
            value = jsonio.loads(body)
            too_deep = type(value) is dict and nesting.is_too_deep(value, body)
        except RecursionError:
            too_deep = True
        if too_deep:
            shallow = nesting.cut(body.decode(errors="surrogatepass"))
            value = jsonio.loads(shallow.encode(errors="surrogatepass"))
    except (ValueError, RecursionError, MemoryError):
        return None, False
    return (value, too_deep) if type(value) is dict else (None, False)


def column_object(value: object) -> Json:
    """The object in a column that holds JSON text."""
    if isinstance(value, str):
        return parsed(value.encode(errors="surrogatepass")) or {}
    return obj(value)


def obj(value: object) -> Json:
    return value if type(value) is dict else {}


def objects(value: object) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def text(value: object) -> str | None:
    return value if type(value) is str else None


def label(value: object) -> str | None:
    """A short text that is safe to store: SQLite takes no lone surrogate."""
    if type(value) is not str:
        return None
    return value if value.isascii() else value.encode(errors="replace").decode()


def integer(value: object) -> int | None:
    if type(value) is float and value.is_integer():  # JSON has one kind of number.
        return int(value)
    return value if type(value) is int else None


def number(value: object) -> float:
    return value if type(value) is int or type(value) is float else 0


def unknown(fields: Json, known: frozenset[str]) -> Json | None:
    return None if fields.keys() <= known else {k: fields[k] for k in fields if k not in known}
