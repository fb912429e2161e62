"""The Search page: hits, grouped by session."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.notes import Note, state_note
from opencode_introspect.render.terminal import safe
from opencode_introspect.search.results import KINDS, Hit
from opencode_introspect.web.error_pages import reword_for_viewer
from opencode_introspect.web.request import PageRequest

_DEFAULT_LIMIT = 30
_MODES = {"": "Exact text", "ranked": "Words, best first", "regex": "Regular expression"}


class HitRow(NamedTuple):
    hit: Hit
    link: str
    #: The snippet in pieces, each with whether to highlight it.
    pieces: list[tuple[str, bool]]


def page(request: PageRequest) -> Response:
    limit = request.number("limit", _DEFAULT_LIMIT)
    query = request.query.get("q", "")
    mode = request.query.get("mode", "")
    failure = None
    try:
        hits = _hits(request, query, mode, limit)
    except InvalidInputError as error:  # A pattern may be half typed, so keep showing the form.
        hits, failure = [], reword_for_viewer(error)
    words = _words_to_mark(request, query, mode)
    sessions: dict[str, list[HitRow]] = {}
    for hit in hits:
        row = HitRow(hit, _link(request, hit, words), _marked_pieces(hit, words))
        sessions.setdefault(hit.session_id, []).append(row)
    return request.render(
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


def badges(request: PageRequest) -> Response:
    """Return a badge for each hit that was undone.

    This must read the sessions, so the page asks for it after showing the hits. Each `id` is a
    session's id, a colon, and the id of a message or part.
    """
    names_by_session = defaultdict(list)
    for name in request.query_values("id"):
        names_by_session[name.partition(":")[0]].append(name)
    hit_notes: dict[str, Note] = {}
    for session_id, names in names_by_session.items():
        notes = _state_notes(request, session_id)
        hit_notes |= {name: notes[name] for name in names if name in notes}
    return request.render("hit_badges.html", notes=hit_notes)


def _state_notes(request: PageRequest, session_id: str) -> dict[str, Note]:
    """Return the notes of a session's undone messages and parts, by `SESSION:ID`."""
    # The outline is far quicker to read than a long session, and tells whether there was an undo.
    outline = request.call(request.history.window, session_id, 0, 0)
    if not (outline.transcript.undoing or any(turn.reverted for turn in outline.turns)):
        return {}
    transcript = request.call(request.history.show, session_id)
    notes = {}
    for message in transcript.messages + transcript.queued:
        notes[message.id] = state_note(message)
        notes |= {part.id: state_note(message) or state_note(part) for part in message.parts}
    return {f"{session_id}:{focus_id}": note for focus_id, note in notes.items() if note}


def _hits(request: PageRequest, query: str, mode: str, limit: int) -> list[Hit]:
    if mode not in _MODES:
        raise InvalidInputError(f"There is no search mode {mode!r}. Choose `ranked` or `regex`.")
    if not query.strip():
        return []
    return request.call(
        request.history.search,
        query,
        regex=mode == "regex",
        ranked=mode == "ranked",
        case_sensitive="case" in request.query and mode != "ranked",
        kinds=request.query.get("in", ()),
        tool=request.query.get("tool"),
        limit=limit,
        **request.filters,
    )


def _words_to_mark(request: PageRequest, query: str, mode: str) -> list[str]:
    """Return the texts to highlight wherever they occur, ignoring case."""
    if mode == "ranked":
        return list(dict.fromkeys(query.split()))
    return [] if mode == "regex" or "case" in request.query else [query]


def _link(request: PageRequest, hit: Hit, words: list[str]) -> str:
    """Return a hit's URL. `static/matches.js` uses its parameters to find the match on the page."""
    start, end = hit.span
    return request.session_url(
        hit.session_id,
        hit.part_id or hit.message_id,
        mark=safe(hit.snippet[start:end]),
        before=safe(hit.snippet[:start]).removeprefix("…"),
        after=safe(hit.snippet[end:]).removesuffix("…"),
        kind=hit.kind,
        word=words,
    )


def _marked_pieces(hit: Hit, words: list[str]) -> list[tuple[str, bool]]:
    """Split a snippet into pieces, each with whether to highlight it."""
    marked = set(range(*hit.span))
    for word in words:
        for match in re.finditer(re.escape(word), hit.snippet, re.IGNORECASE):
            marked.update(range(*match.span()))
    runs = groupby(enumerate(hit.snippet), key=lambda item: item[0] in marked)
    return [("".join(letter for _, letter in run), is_marked) for is_marked, run in runs]
