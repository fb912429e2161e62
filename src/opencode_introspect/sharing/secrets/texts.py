"""Reach every text in an answer, however it is nested, and scan them all as one."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from opencode_introspect.index.text.blocks import encode
from opencode_introspect.model.session import Part
from opencode_introspect.sharing.secrets.own_rules.assignments import is_secret_name

#: A text, and the name that it was stored under if that marks it as a secret.
Named = tuple[str, str]

# What a model nested deeper than this is masked as one text, as Python's stack would not hold it.
_DEEPEST = 100
_DATA_URL = re.compile(r"data:[\w/+.=;-]{1,100};base64,(?=[\w+/=-]*\Z)")
# Programs act on these fields and on ids, so they stay even if a password is spelt the same.
_FIXED_FIELDS = frozenset(
    "action by code ended focus handle kind outcome role severity state status type".split()
)


class Joined(NamedTuple):
    """Texts end to end, as a scan's start costs more than its run."""

    data: bytes
    starts: list[int]
    ends: list[int]


def joined(texts: list[Named]) -> Joined:
    pieces: list[bytes] = []
    for text, name in texts:
        pieces += (encode(f'"\n"{name}": "') if name else b'"\n', encode(text))
    bounds = list(accumulate(map(len, pieces)))
    return Joined(b"".join([*pieces, b'"']), bounds[0::2], bounds[1::2])


def collect(value: Any) -> list[Named]:
    """The different texts in a value."""
    texts: dict[Named, None] = {}

    def note(named: Named) -> str:
        texts[named] = None
        return named[0]

    changed(value, note)
    return list(texts)


def changed(value: Any, change: Callable[[Named], str], name: str = "", depth: int = 0) -> Any:
    """A copy of a string, or of a nest of tuples, lists and dicts, with each text changed."""
    if depth > _DEEPEST and isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        if data_url := _DATA_URL.match(value):
            # Rules cannot see through base64. An image stays, and any other file loses its content.
            return value if value.startswith("data:image/") else data_url[0]
        return change((value, name)) if value else value
    if isinstance(value, dict):
        return {
            changed(key, change): changed(item, change, _secret_name(value, key), depth + 1)
            for key, item in value.items()
        }
    if not (isinstance(value, list | tuple) and value):
        return value
    if isinstance(value, Part) and value.url and value.url.startswith("data:"):
        # An attached text has its content in `text`, where it is masked.
        is_image = value.url.startswith("data:image/") and value.text is None
        value = value._replace(url=value.url if is_image else None)
    if fields := getattr(value, "_fields", None):
        items = list(value)
        for place in _free_places(fields):
            if items[place]:
                items[place] = changed(items[place], change)
        return type(value)(*items)
    return type(value)([changed(item, change, name, depth + 1) for item in value])


@lru_cache
def _free_places(fields: tuple[str, ...]) -> list[int]:
    """The places of the fields that may hold a session's text."""
    return [
        n for n, name in enumerate(fields) if not (name in _FIXED_FIELDS or name.endswith("id"))
    ]


def _secret_name(fields: dict[Any, Any], key: object) -> str:
    """The name of one of some fields, if that marks it as a secret."""
    if key == "value":  # As in {"name": "DB_PASSWORD", "value": "x"}.
        key = fields.get("name") or fields.get("key")
    return key if isinstance(key, str) and is_secret_name(key) else ""
