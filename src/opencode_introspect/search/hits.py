"""Turn a match into the hit that a user sees."""

from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.index import catalog
from opencode_introspect.model.names import handle
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.results import Hit
from opencode_introspect.support.database import Database

_CHARACTERS_BEFORE = 60
_CHARACTERS_AFTER = 100
_MAX_MATCH_CHARACTERS = 300
_MAX_BYTES_PER_CHARACTER = 4


class Excerpt(NamedTuple):
    """A match with the text around it."""

    field: Field
    snippet: str
    #: Where the match starts and ends in the snippet.
    span: tuple[int, int]


def excerpt(text: bytes, field: Field, start: int, end: int) -> Excerpt:
    """Cut a snippet around a match. White space is collapsed, except inside the match."""
    end = min(end, start + _MAX_MATCH_CHARACTERS * _MAX_BYTES_PER_CHARACTER)
    first = max(field.start, start - _CHARACTERS_BEFORE * _MAX_BYTES_PER_CHARACTER)
    last = min(field.end, end + _CHARACTERS_AFTER * _MAX_BYTES_PER_CHARACTER)
    before, after = _one_line(text[first:start]).lstrip(), _one_line(text[end:last]).rstrip()
    if len(before) > _CHARACTERS_BEFORE or first > field.start:
        before = "…" + before[-_CHARACTERS_BEFORE:]
    if len(after) > _CHARACTERS_AFTER or last < field.end:
        after = after[:_CHARACTERS_AFTER] + "…"
    match = text[start:end].decode(errors="ignore")
    return Excerpt(field, before + match + after, (len(before), len(before) + len(match)))


def _one_line(data: bytes) -> str:
    # The temporary dots stop `split` from dropping a space at either end.
    return " ".join(f".{data.decode(errors='ignore')}.".split())[1:-1]


def as_hits(index: Database, results: Iterable[tuple[int, Excerpt, float | None]]) -> list[Hit]:
    """Make a hit from each session's number in the index, excerpt and score."""
    labels: dict[int, tuple[str, str, str, str]] = {}
    hits = []
    for number, (field, snippet, span), score in results:
        if number not in labels:
            labels[number] = catalog.labels(index, number)
        session_id, shown_id, title, directory = labels[number]
        hits.append(
            Hit(
                session_id=session_id,
                message_id=field.message_id,
                part_id=field.part_id,
                kind=field.kind,
                snippet=snippet,
                span=span,
                handle=handle(shown_id, field.part_id or field.message_id),
                time=datetime_or_epoch(field.time),
                tool=field.tool,
                title=title,
                directory=directory,
                score=score,
            )
        )
    return hits


def session_id(index: Database, number: int) -> str:
    """Return the id of the session with a number in the index."""
    return str(index.value("SELECT id FROM sessions WHERE number = ?", (number,)))
