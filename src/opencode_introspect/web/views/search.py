"""Search hits, under their sessions."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.notes import Note, state_note
from opencode_introspect.render.terminal import safe
from opencode_introspect.search.results import KINDS, Hit
from opencode_introspect.web.failures import reworded
from opencode_introspect.web.request import PageRequest

_AT_FIRST = 30
_MODES = {"": "Exact text", "ranked": "Words, best first", "regex": "Regular expression"}


class HitRow(NamedTuple):
    hit: Hit
    link: str
    #: The snippet in pieces, each with whether it is marked.
    pieces: list[tuple[str, bool]]


def page(visit: PageRequest) -> Response:
    limit, failure = visit.number("limit", _AT_FIRST), None
    query, mode = visit.given.get("q", ""), visit.given.get("mode", "")
    try:
        hits = _hits(visit, query, mode, limit)
    except InvalidInputError as error:  # A pattern may be half typed, so the choices stay.
        hits, failure = [], reworded(error)
    words = _words_to_mark(visit, query, mode)
    sessions: dict[str, list[HitRow]] = {}
    for hit in hits:
        row = HitRow(hit, _link(visit, hit, words), _pieces(hit, words))
        sessions.setdefault(hit.session_id, []).append(row)
    return visit.render(
        "search.html",
        status=400 if failure else 200,
        failure=failure,
        query=query.strip(),
        sessions=sessions,
        count=len(hits),
        more=0 < limit <= len(hits),
        kinds=KINDS,
        modes=_MODES,
    )


def marks(visit: PageRequest) -> Response:
    """Which of some hits were undone. Only their sessions tell, so the page asks later.

    Each `id` is a session's id, a colon, and the id of a message or part.
    """
    asked = defaultdict(list)
    for name in visit.every("id"):
        asked[name.partition(":")[0]].append(name)
    found: dict[str, Note] = {}
    for session_id, names in asked.items():
        notes = _state_notes(visit, session_id)
        found |= {name: notes[name] for name in names if name in notes}
    return visit.render("hit_marks.html", notes=found)


def _state_notes(visit: PageRequest, session_id: str) -> dict[str, Note]:
    # The outline is far quicker to read than a long session, and tells whether there was an undo.
    outline = visit.ask(visit.history.window, session_id, 0, 0)
    if not (outline.transcript.undoing or any(turn.reverted for turn in outline.turns)):
        return {}
    transcript = visit.ask(visit.history.show, session_id)
    notes = {}
    for message in transcript.messages + transcript.queued:
        notes[message.id] = state_note(message)
        notes |= {part.id: state_note(message) or state_note(part) for part in message.parts}
    return {f"{session_id}:{place}": note for place, note in notes.items() if note}


def _hits(visit: PageRequest, query: str, mode: str, limit: int) -> list[Hit]:
    if mode not in _MODES:
        raise InvalidInputError(f"There is no search mode {mode!r}. Choose `ranked` or `regex`.")
    if not query.strip():
        return []
    return visit.ask(
        visit.history.search,
        query,
        regex=mode == "regex",
        ranked=mode == "ranked",
        case_sensitive="case" in visit.given and mode != "ranked",
        kinds=visit.given.get("in", ()),
        tool=visit.given.get("tool"),
        limit=limit,
        **visit.filters,
    )


def _words_to_mark(visit: PageRequest, query: str, mode: str) -> list[str]:
    """The texts that count as a match wherever they stand, in any case."""
    if mode == "ranked":
        return list(dict.fromkeys(query.split()))
    return [] if mode == "regex" or "case" in visit.given else [query]


def _link(visit: PageRequest, hit: Hit, words: list[str]) -> str:
    """`static/matches.js` says how the page finds the match from these values."""
    start, end = hit.span
    return visit.place(
        hit.session_id,
        hit.part_id or hit.message_id,
        mark=safe(hit.snippet[start:end]),
        before=safe(hit.snippet[:start]).removeprefix("…"),
        after=safe(hit.snippet[end:]).removesuffix("…"),
        kind=hit.kind,
        word=words,
    )


def _pieces(hit: Hit, words: list[str]) -> list[tuple[str, bool]]:
    marked = set(range(*hit.span))
    for word in words:
        for found in re.finditer(re.escape(word), hit.snippet, re.IGNORECASE):
            marked.update(range(*found.span()))
    runs = groupby(enumerate(hit.snippet), key=lambda item: item[0] in marked)
    return [("".join(letter for _, letter in run), is_marked) for is_marked, run in runs]
