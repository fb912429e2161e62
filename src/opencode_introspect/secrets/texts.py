"""Reach every text in an answer, however it is nested, and scan them all as one."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from opencode_introspect.model.session import Part
from opencode_introspect.search.blocks import encode
from opencode_introspect.secrets.own_rules.assignments import is_secret_name

#: A text, and what the rules must see before it: its name, or the command that it is given to.
Named = tuple[str, str]

# What a model nested deeper than this is masked as one text, as Python's stack would not hold it.
_DEEPEST = 100
_DATA_URL = re.compile(r"data:[\w/+.=;-]{1,100};base64,(?=[\w+/=-]*\Z)")
# Programs act on these fields and on ids, so they stay even if a password is spelt the same.
_FIXED_FIELDS = frozenset(
    "action by code ended focus handle kind outcome role severity state status type".split()
)
_COMMAND_KEYS = ("command", "cmd", "program", "executable")
_ARGUMENTS_KEYS = ("args", "arguments", "argv")
# Each argument is scanned after all the earlier ones, so their number and length are bounded.
_MOST_ARGUMENTS, _LONGEST_ARGUMENT = 60, 200


class Joined(NamedTuple):
    """Texts end to end, as a scan's start costs more than its run."""

    data: bytes
    starts: list[int]
    ends: list[int]


def joined(texts: list[Named]) -> Joined:
    pieces: list[bytes] = []
    for text, lead in texts:
        pieces += (encode(f'"\n{lead}'), encode(text))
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


def changed(value: Any, change: Callable[[Named], str], lead: str = "", depth: int = 0) -> Any:
    """A copy of a string, or of a nest of tuples, lists and dicts, with each text changed."""
    if depth > _DEEPEST and isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        if data_url := _DATA_URL.match(value):
            # Rules cannot see through base64. An image stays, and any other file loses its content.
            return value if value.startswith("data:image/") else data_url[0]
        return change((value, lead)) if value else value
    if isinstance(value, dict):
        return {
            changed(key, change): _changed_field(value, key, change, depth + 1) for key in value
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
    if not lead and _is_words(value) and any(str(word).startswith("-") for word in value):
        return _changed_arguments("", value, change)
    return type(value)([changed(item, change, lead, depth + 1) for item in value])


def _changed_field(
    fields: dict[Any, Any], key: object, change: Callable[[Named], str], depth: int
) -> Any:
    item = fields[key]
    if key in _COMMAND_KEYS + _ARGUMENTS_KEYS and _is_words(item):
        programs = (fields[name] for name in _COMMAND_KEYS if isinstance(fields.get(name), str))
        return _changed_arguments(next(programs, ""), item, change)
    name = _secret_name(fields, key)
    return changed(item, change, f'"{name}": "' if name else "", depth)


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str | int) for word in value)


def _changed_arguments(program: str, words: Any, change: Callable[[Named], str]) -> list[Any]:
    """Change the words of a command such as `["sshpass", "-p", "x"]`, read as a command line."""
    line = [_on_command_line(program)] if program else []
    result = []
    for word in words:
        lead = ""
        if 0 < len(line) <= _MOST_ARGUMENTS:
            quote = "" if str(word).startswith("-") else '"'
            lead = f"{' '.join(line)} {quote}"
        result.append(changed(word, change, lead))
        line.append(_on_command_line(str(word)))
    return result


def _on_command_line(word: str) -> str:
    """An earlier argument. Only a plain word can tell what a later one means."""
    is_plain = len(word) <= _LONGEST_ARGUMENT and re.fullmatch(r"""[^\s"'`;&|]+""", word)
    return word if is_plain else "_"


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
