"""The views and their columns. These are a public contract: add to them, and change nothing."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from opencode_introspect.model.session import Message, Part, Tokens, Transcript
from opencode_introspect.render.as_json import iso, plain

#: A row id, and then the values of the columns that a query uses.
Row = tuple[Any, ...]


class ViewColumn(NamedTuple):
    name: str
    type: str
    get: Callable[[Any], Any]


class MessageRow(NamedTuple):
    """A message, or one of its parts."""

    session_id: str
    turn: int
    position: int
    message: Message
    part: Part


def _columns(owner: str, **types: str) -> list[ViewColumn]:
    """Columns that are attributes: `TEXT="id title"`. A `TIME` is ISO 8601 text."""
    columns = []
    for kind, names in types.items():
        for name in names.split():
            get = attrgetter(owner + name)
            columns.append(_time(name, get) if kind == "TIME" else ViewColumn(name, kind, get))
    return columns


def _time(name: str, get: Callable[[Any], datetime | None]) -> ViewColumn:
    return ViewColumn(name, "TEXT", lambda row: (time := get(row)) and iso(time))


def _tokens(name: str) -> ViewColumn:
    return ViewColumn(
        name, "INTEGER", lambda p: sum(getattr(c.tokens, name) for c in p.message.calls)
    )


def _as_json(value: Any) -> str | None:
    compact = {"ensure_ascii": False, "separators": (",", ":")}
    return None if value is None else json.dumps(plain(value), **compact)  # type: ignore[arg-type]


_IN_SESSION = _columns("", TEXT="session_id", INTEGER="turn position")
_IN_MESSAGE = [
    *_columns("part.", TEXT="id"),
    ViewColumn("message_id", "TEXT", attrgetter("message.id")),
    *_IN_SESSION,
    *_columns("message.", TIME="created", TEXT="role", INTEGER="copied"),
    ViewColumn("reverted", "INTEGER", lambda p: p.message.reverted or p.part.reverted),
]
VIEWS = {
    "sessions": _columns("", TEXT="id short_id title directory parent_id", TIME="created updated")
    + _columns("", TEXT="state slug model agent version", INTEGER="turns messages", REAL="cost")
    + _columns("", TEXT="app machine"),
    "messages": [
        *_columns("message.", TEXT="id"),
        *_IN_SESSION,
        *_columns("message.", TIME="created completed", TEXT="role kind model agent finish error"),
        *_columns("message.", INTEGER="aborted copied reverted gone"),
        ViewColumn("cost", "REAL", lambda p: sum((call.cost for call in p.message.calls), 0.0)),
        *map(_tokens, Tokens._fields),
        *_columns("message.", TEXT="text"),
    ],
    "parts": [
        *_IN_MESSAGE,
        *_columns("part.", INTEGER="synthetic", TEXT="type tool name mime text"),
    ],
    "tool_calls": [
        *_IN_MESSAGE,
        *_columns("message.", TEXT="model agent"),
        *_columns("part.", TEXT="tool status", INTEGER="failed exit_code", REAL="seconds"),
        *_columns("part.", TEXT="child_id subject command error"),
        ViewColumn("input", "TEXT", lambda p: _as_json(p.part.input)),
        ViewColumn("output", "TEXT", lambda p: p.part.spilled or p.part.output),
    ],
    "usage": _columns("", TEXT="session_id", TIME="time")
    + _columns("", TEXT="model agent", INTEGER="calls", REAL="cost")
    + _columns("", INTEGER=" ".join(Tokens._fields)),
}
#: Their rows come from the archive, session by session. The index has those of the others.
FROM_TRANSCRIPTS = ("messages", "parts", "tool_calls")
#: The columns of those views that may hold a secret.
FREE_TEXT = frozenset(("text", "name", "subject", "command", "input", "output", "error"))
_NO_PART = Part("", "")


def places(view: str, transcript: Transcript) -> Iterator[MessageRow]:
    """`position` counts messages in a session, and parts in a message, from 1."""
    session_id, position = transcript.session.id, 0
    for turn, messages in transcript.turns():
        for message in messages:
            if view == "messages":
                position += 1
                yield MessageRow(session_id, turn, position, message, _NO_PART)
                continue
            for n, part in enumerate(message.parts, 1):
                if view == "parts" or part.type == "tool":
                    yield MessageRow(session_id, turn, n, message, part)


def rows(view: str, used: list[int], items: list[Any], first_id: int = 0) -> list[Row]:
    cells = (map(_storable, map(VIEWS[view][n].get, items)) for n in used)
    return list(zip(range(first_id, first_id + len(items)), *cells, strict=True))


def _storable(value: Any) -> Any:
    """SQLite takes no lone surrogate, and no integer over 64 bits."""
    if type(value) is str:
        return value if value.isascii() else value.encode(errors="replace").decode()
    return value if type(value) is not int or value.bit_length() < 64 else None
