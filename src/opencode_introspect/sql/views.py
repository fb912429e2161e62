"""The views and their columns. These are a public contract: add to them, and change nothing."""

import json
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from opencode_introspect.model.session import Message, Part, Tokens, Transcript, total_usage
from opencode_introspect.render.as_json import iso, to_json_value
from opencode_introspect.support.surrogates import replace_surrogates

#: A row id, and then the values of the columns that a query uses.
Row = tuple[Any, ...]


class ViewColumn(NamedTuple):
    name: str
    type: str
    #: Reads the value from an item: a `Session`, a `TranscriptItem` or a row of usage.
    get: Callable[[Any], Any]


class TranscriptItem(NamedTuple):
    """A message, or one of its parts, with its position in the session."""

    session_id: str
    turn: int
    position: int
    message: Message
    part: Part


def _columns(sql_type: str, names: str, owner: str = "") -> list[ViewColumn]:
    """Make a column for each of some attributes of an item, or of its attribute `owner`."""
    prefix = f"{owner}." if owner else ""
    return [ViewColumn(name, sql_type, attrgetter(prefix + name)) for name in names.split()]


def _time_column(path: str) -> ViewColumn:
    """Make a column with an attribute's time as ISO 8601 text."""
    get_time = attrgetter(path)

    def get(item: Any) -> str | None:
        time = get_time(item)
        return iso(time) if time else None

    return ViewColumn(path.rpartition(".")[2], "TEXT", get)


def _token_column(name: str) -> ViewColumn:
    """Make a column with one token count, added up over a message's model calls."""

    def get(item: TranscriptItem) -> int:
        return sum(getattr(call.tokens, name) for call in item.message.calls)

    return ViewColumn(name, "INTEGER", get)


def _as_json(value: Any) -> str | None:
    if value is None:
        return None
    return json.dumps(to_json_value(value), ensure_ascii=False, separators=(",", ":"))


_POSITION_COLUMNS = [*_columns("TEXT", "session_id"), *_columns("INTEGER", "turn position")]
_PART_COLUMNS = [
    *_columns("TEXT", "id", "part"),
    ViewColumn("message_id", "TEXT", attrgetter("message.id")),
    *_POSITION_COLUMNS,
    _time_column("message.created"),
    *_columns("TEXT", "role", "message"),
    *_columns("INTEGER", "copied", "message"),
    ViewColumn("reverted", "INTEGER", lambda item: item.message.reverted or item.part.reverted),
]
VIEWS = {
    "sessions": [
        *_columns("TEXT", "id short_id title directory parent_id"),
        _time_column("created"),
        _time_column("updated"),
        *_columns("TEXT", "state slug model agent version"),
        *_columns("INTEGER", "turns messages"),
        *_columns("REAL", "cost"),
        *_columns("TEXT", "app machine project ended"),
        *_columns("INTEGER", "open_todos"),
        *_columns("REAL", "estimate"),
    ],
    "messages": [
        *_columns("TEXT", "id", "message"),
        *_POSITION_COLUMNS,
        _time_column("message.created"),
        _time_column("message.completed"),
        *_columns("TEXT", "role kind model agent finish error", "message"),
        *_columns("INTEGER", "aborted copied reverted gone", "message"),
        ViewColumn("cost", "REAL", lambda item: total_usage(item.message.calls).cost),
        *map(_token_column, Tokens._fields),
        *_columns("TEXT", "text variant", "message"),
        ViewColumn("estimate", "REAL", lambda item: total_usage(item.message.calls).estimate),
    ],
    "parts": [
        *_PART_COLUMNS,
        *_columns("INTEGER", "synthetic", "part"),
        *_columns("TEXT", "type tool name mime text", "part"),
    ],
    "tool_calls": [
        *_PART_COLUMNS,
        *_columns("TEXT", "model agent", "message"),
        *_columns("TEXT", "tool status", "part"),
        *_columns("INTEGER", "failed exit_code", "part"),
        *_columns("REAL", "seconds", "part"),
        *_columns("TEXT", "child_id subject command error", "part"),
        ViewColumn("input", "TEXT", lambda item: _as_json(item.part.input)),
        ViewColumn("output", "TEXT", lambda item: item.part.spilled or item.part.output),
        *_columns("TEXT", "variant", "message"),
    ],
    "usage": [
        *_columns("TEXT", "session_id"),
        _time_column("time"),
        *_columns("TEXT", "model agent"),
        *_columns("INTEGER", "calls"),
        *_columns("REAL", "cost"),
        *_columns("INTEGER", " ".join(Tokens._fields)),
        *_columns("TEXT", "variant"),
        *_columns("REAL", "estimate"),
    ],
}
#: These views are read session by session, mostly from the archive. The others come from the index.
FROM_TRANSCRIPTS = ("messages", "parts", "tool_calls")
#: The columns of those views that may hold a secret.
FREE_TEXT = frozenset(("text", "name", "subject", "command", "input", "output", "error"))
_ALWAYS_STORABLE = {bool, float, type(None)}
_NO_PART = Part(id="", type="")


def transcript_items(view: str, transcript: Transcript) -> Iterator[TranscriptItem]:
    """Yield a view's items. Positions count a session's messages, or a message's parts, from 1."""
    session_id, position = transcript.session.id, 0
    for turn, messages in transcript.turns():
        for message in messages:
            if view == "messages":
                position += 1
                yield TranscriptItem(session_id, turn, position, message, _NO_PART)
                continue
            for n, part in enumerate(message.parts, 1):
                if view == "parts" or part.type == "tool":
                    yield TranscriptItem(session_id, turn, n, message, part)


def first_row_id(session_position: int, pack: int = 0) -> int:
    """Return the id from which the rows of a session, or of one of its packs, are numbered."""
    return session_position << 40 | pack << 20


def rows(view: str, used: list[int], items: list[Any], first_id: int = 0) -> list[Row]:
    """Turn items into rows that have only the `used` columns."""
    columns = (cells(view, number, items) for number in used)
    return list(zip(range(first_id, first_id + len(items)), *columns, strict=True))


def cells(view: str, column: int, items: list[Any]) -> list[Any]:
    """Return each item's value in one column."""
    values = list(map(VIEWS[view][column].get, items))
    types = set(map(type, values))
    if types <= _ALWAYS_STORABLE or (types == {str} and all(map(str.isascii, values))):
        return values
    return list(map(_storable, values))


def _storable(value: Any) -> Any:
    """Replace what SQLite cannot store: a lone surrogate, or an integer over 64 bits."""
    if type(value) is str:
        return replace_surrogates(value)
    if type(value) is int and value.bit_length() >= 64:
        return None
    return value
