"""From a match to the hit that a user sees."""

from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.index import catalog
from opencode_introspect.model.names import handle
from opencode_introspect.model.times import stored_moment
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.results import Hit
from opencode_introspect.support.database import Database

_BEFORE, _AFTER, _LONGEST_MATCH = 60, 100, 300
_BYTES_PER_CHARACTER = 4


class Excerpt(NamedTuple):
    field: Field
    snippet: str
    span: tuple[int, int]


def excerpt(text: bytes, field: Field, start: int, end: int) -> Excerpt:
    """The match with its surroundings, on one line. The match itself is left as it is."""
    end = min(end, start + _LONGEST_MATCH * _BYTES_PER_CHARACTER)
    first = max(field.start, start - _BEFORE * _BYTES_PER_CHARACTER)
    last = min(field.end, end + _AFTER * _BYTES_PER_CHARACTER)
    before, after = _flat(text[first:start]).lstrip(), _flat(text[end:last]).rstrip()
    if len(before) > _BEFORE or first > field.start:
        before = "…" + before[-_BEFORE:]
    if len(after) > _AFTER or last < field.end:
        after = after[:_AFTER] + "…"
    match = text[start:end].decode(errors="ignore")
    return Excerpt(field, before + match + after, (len(before), len(before) + len(match)))


def _flat(data: bytes) -> str:
    # The dots keep a space at either end.
    return " ".join(f".{data.decode(errors='ignore')}.".split())[1:-1]


def as_hits(index: Database, found: Iterable[tuple[int, Excerpt, float | None]]) -> list[Hit]:
    """Each of `found` has a session's number in the index, an excerpt and a score."""
    sql = f"SELECT id, {catalog.SHOWN_ID}, title, directory FROM sessions s WHERE number = ?"
    sessions: dict[int, tuple[str, str, str, str]] = {}
    hits = []
    for number, (field, snippet, span), score in found:
        if number not in sessions:
            sessions[number] = index.rows(sql, (number,))[0]
        session_id, shown_id, title, directory = sessions[number]
        hits.append(
            Hit(
                session_id,
                field.message_id,
                field.part_id,
                field.kind,
                snippet,
                span,
                handle(shown_id, field.part_id or field.message_id),
                stored_moment(field.time),
                field.tool,
                title,
                directory,
                score,
            )
        )
    return hits
