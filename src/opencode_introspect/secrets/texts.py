"""Collect or replace every text in a nested value, and join texts to scan them in one pass."""

import json
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from opencode_introspect.model.session import Part
from opencode_introspect.search.blocks import encode
from opencode_introspect.secrets.own_rules.assignments import is_secret_name

#: A text and its context. The context is what the rules must see before the text in order to
#: recognise it: its field's name, or the command that it is an argument of.
TextInContext = tuple[str, str]

# A value nested deeper than this is masked as one JSON text, so that the stack cannot overflow.
_DEEPEST = 100
_DATA_URL = re.compile(r"data:[\w/+.=;-]{1,100};base64,(?=[\w+/=-]*\Z)")
# Programs act on these fields and on ids, so they are kept even if one equals a password.
_FIXED_FIELDS = frozenset(
    """action bookkeeping by code ended focus handle kind outcome role severity state status
    stop_reason switch tool_kind type""".split()
)
_COMMAND_KEYS = ("command", "cmd", "program", "executable")
_ARGUMENTS_KEYS = ("args", "arguments", "argv")
# Each argument is scanned after all the earlier ones, so their number and length are bounded.
_MAX_ARGUMENTS = 60
_MAX_ARGUMENT_LENGTH = 200


class JoinedTexts(NamedTuple):
    """Texts joined into one, with the offsets of each. One long scan is faster than many short."""

    data: bytes
    starts: list[int]
    ends: list[int]


def join_texts(texts: list[TextInContext]) -> JoinedTexts:
    """Join texts, each after its context. A quote and a line break separate them, as in JSON."""
    pieces: list[bytes] = []
    for text, context in texts:
        pieces += (encode(f'"\n{context}'), encode(text))
    bounds = list(accumulate(map(len, pieces)))
    return JoinedTexts(b"".join([*pieces, b'"']), bounds[0::2], bounds[1::2])


def collect(value: Any) -> list[TextInContext]:
    """Return the different texts in a value."""
    texts: dict[TextInContext, None] = {}

    def remember(text_in_context: TextInContext) -> str:
        texts[text_in_context] = None
        return text_in_context[0]

    map_texts(value, remember)
    return list(texts)


def map_texts(
    value: Any, change: Callable[[TextInContext], str], context: str = "", depth: int = 0
) -> Any:
    """Copy a string, or nested tuples, lists and dicts, applying `change` to each text."""
    if depth > _DEEPEST and isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        if data_url := _DATA_URL.match(value):
            # Rules cannot see through base64. An image stays, and any other file loses its content.
            return value if value.startswith("data:image/") else data_url[0]
        return change((value, context)) if value else value
    if isinstance(value, dict):
        return {map_texts(key, change): _map_field(value, key, change, depth + 1) for key in value}
    if not (isinstance(value, list | tuple) and value):
        return value
    if isinstance(value, Part) and value.url and value.url.startswith("data:"):
        # An attached text has its content in `text`, where it is masked.
        is_image = value.url.startswith("data:image/") and value.text is None
        value = value._replace(url=value.url if is_image else None)
    if fields := getattr(value, "_fields", None):  # A named tuple.
        items = list(value)
        for index in _maskable_indexes(fields):
            if items[index]:
                items[index] = map_texts(items[index], change)
        return type(value)(*items)
    # A list with an option in it is probably a command's arguments.
    if not context and _is_word_list(value) and any(str(word).startswith("-") for word in value):
        return _map_arguments("", value, change)
    return type(value)([map_texts(item, change, context, depth + 1) for item in value])


def _map_field(
    fields: dict[Any, Any], key: object, change: Callable[[TextInContext], str], depth: int
) -> Any:
    """Apply `change` to one value of a dict, with the context that its key gives it."""
    item = fields[key]
    if key in _COMMAND_KEYS + _ARGUMENTS_KEYS and _is_word_list(item):
        programs = (fields[name] for name in _COMMAND_KEYS if isinstance(fields.get(name), str))
        return _map_arguments(next(programs, ""), item, change)
    name = _secret_name(fields, key)
    return map_texts(item, change, f'"{name}": "' if name else "", depth)


def _is_word_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str | int) for word in value)


def _map_arguments(program: str, words: Any, change: Callable[[TextInContext], str]) -> list[Any]:
    """Apply `change` to each word of a command, with the words before it as its context."""
    line = [_as_context(program)] if program else []
    result = []
    for word in words:
        context = ""
        if 0 < len(line) <= _MAX_ARGUMENTS:
            quote = "" if str(word).startswith("-") else '"'
            context = f"{' '.join(line)} {quote}"
        result.append(map_texts(word, change, context))
        line.append(_as_context(str(word)))
    return result


def _as_context(word: str) -> str:
    """Return an argument as context for later ones. Only a plain word can tell what they mean."""
    is_plain = len(word) <= _MAX_ARGUMENT_LENGTH and re.fullmatch(r"""[^\s"'`;&|]+""", word)
    return word if is_plain else "_"


@lru_cache
def _maskable_indexes(fields: tuple[str, ...]) -> list[int]:
    """Return the indexes of the fields that may contain a session's text."""
    return [
        index
        for index, name in enumerate(fields)
        if not (name in _FIXED_FIELDS or name == "id" or name.endswith("_id"))
    ]


def may_name_a_secret(keys: Collection[str]) -> bool:
    """Tell whether a dict with these keys may have a value that only its key marks as a secret."""
    has_name_and_value = "value" in keys and ("name" in keys or "key" in keys)
    return has_name_and_value or any(map(is_secret_name, keys))


def _secret_name(fields: dict[Any, Any], key: object) -> str:
    """Return a field's name if that marks it as a secret, or else ""."""
    if key == "value":  # As in {"name": "DB_PASSWORD", "value": "x"}.
        key = fields.get("name") or fields.get("key")
    return key if isinstance(key, str) and is_secret_name(key) else ""
