"""The Search page: hits, grouped by session."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from starlette.responses import Response

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.hits import question_word_finder
from opencode_introspect.render.notes import Note, app_title, state_note
from opencode_introspect.render.terminal import safe
from opencode_introspect.search.results import KINDS, Hit, SessionHits
from opencode_introspect.web.error_pages import reword_for_viewer
from opencode_introspect.web.request import PageRequest

_SESSIONS_LIMIT = 15
_HITS_LIMIT = 30
_MODES = {"": "Exact text", "ranked": "A question, best first", "regex": "Regular expression"}


class HitRow(NamedTuple):
    hit: Hit
    link: str
    #: The snippet in pieces, each with whether to highlight it.
    pieces: list[tuple[str, bool]]


def page(request: PageRequest) -> Response:
    # The page of one session counts hits, and the page of all counts sessions.
    is_one_session = bool(request.filters.get("session"))
    limit = request.number("limit", _HITS_LIMIT if is_one_session else _SESSIONS_LIMIT)
    query = request.query.get("q", "")
    mode = request.query.get("mode", "")
    failure = None
    try:
        found = _search(request, query, mode, limit, is_one_session=is_one_session)
    except InvalidInputError as error:  # A pattern may be half typed, so keep showing the form.
        found, failure = [], reword_for_viewer(error)
    words_in = _word_finder(request, query, mode)
    sessions = [
        (session, [_row(request, hit, words_in(hit.snippet)) for hit in session.hits])
        for session in found
    ]
    shown = sum(len(session.hits) for session in found) if is_one_session else len(found)
    return request.render(
        "search.html",
        status=400 if failure else 200,
        failure=failure,
        query=query.strip(),
        sessions=sessions,
        matches=shown if is_one_session else sum(session.matches or 0 for session in found),
        shown=shown,
        more=0 < limit <= shown,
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
    notes, app = {}, app_title(transcript.session)
    for message in transcript.messages + transcript.queued:
        notes[message.id] = state_note(message, app)
        notes |= {
            part.id: state_note(message, app) or state_note(part, app) for part in message.parts
        }
    return {f"{session_id}:{focus_id}": note for focus_id, note in notes.items() if note}


def _search(
    request: PageRequest, query: str, mode: str, limit: int, *, is_one_session: bool
) -> list[SessionHits]:
    if mode not in _MODES:
        raise InvalidInputError(f"There is no search mode {mode!r}. Choose `ranked` or `regex`.")
    if not query.strip():
        return []
    options: dict[str, Any] = {
        "regex": mode == "regex",
        "ranked": mode == "ranked",
        "case_sensitive": "case" in request.query and mode != "ranked",
        "kinds": request.query.get("in", ()),
        "tool": request.query.get("tool"),
        "limit": limit,
        **request.filters,
    }
    if is_one_session:
        return SessionHits.group(request.call(request.history.search, query, **options))
    return request.call(request.history.search_sessions, query, **options)


def _word_finder(request: PageRequest, query: str, mode: str) -> Callable[[str], list[str]]:
    """Return a function that lists the texts to highlight in a snippet, ignoring case."""
    if mode != "ranked":
        return lambda _: [] if mode == "regex" or "case" in request.query else [query]
    return question_word_finder(query)


def _row(request: PageRequest, hit: Hit, words: list[str]) -> HitRow:
    return HitRow(hit, _link(request, hit, words), _marked_pieces(hit, words))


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
