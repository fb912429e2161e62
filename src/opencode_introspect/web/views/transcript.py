"""A session's page, and the pieces that the page fetches while it is read."""

from typing import Any
from urllib.parse import quote

from starlette.responses import PlainTextResponse, Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.export.results import FORMATS
from opencode_introspect.model.outline import Window
from opencode_introspect.render import layout, notes
from opencode_introspect.sessions.excerpts import contains_id
from opencode_introspect.web.request import PageRequest

# How many messages are sent in one response, and the most that a page may ask for.
_BATCH_SIZE = 30
_MAX_BATCH_SIZE = 1000
# The first response lists this many turns on each side of the position.
_NEAR_TURNS = 30


def page(request: PageRequest) -> Response:
    name = ":".join(filter(None, (request.name, request.query.get("at"))))
    start = request.number("start", 0) if "start" in request.query else None
    values = _message_list(request, name, start, _BATCH_SIZE)
    window = values["window"]
    transcript = window.transcript
    shown = transcript.messages + transcript.queued
    focused_ids = (message.id for message in shown if contains_id(message, transcript.focus))
    # The page fetches the rest of a long outline later.
    current_turn = sum(turn.start <= values["start"] for turn in window.turns)
    turns = window.turns[max(current_turn - _NEAR_TURNS, 0) : current_turn + _NEAR_TURNS]
    return request.render(
        "session.html",
        resume=request.history.resume_command(transcript.session),
        turns=turns,
        focus_message=next(focused_ids, None),
        **values,
    )


def messages(request: PageRequest) -> Response:
    """Return a batch of messages. With `summary`, also the page's heading and outline."""
    count = min(request.number("count", _BATCH_SIZE), _MAX_BATCH_SIZE)
    values = _message_list(request, request.name, request.number("start", 0), count)
    if "summary" not in request.query:
        return request.render("message_list.html", **values)
    resume = request.history.resume_command(values["window"].transcript.session)
    return request.render("session_update.html", resume=resume, **values)


def subagent(request: PageRequest) -> Response:
    """Return a subagent's first messages, or a note that the history does not have it."""
    try:
        values = _message_list(request, request.name, request.number("start", 0), _BATCH_SIZE)
    except NotFoundError:
        return request.render("subagent.html", window=None)
    return request.render("subagent.html", **values)


def revision(request: PageRequest) -> Response:
    """Return a value that changes when the session does. The page polls it."""
    return PlainTextResponse(str(request.call(request.history.revision, request.name)))


def part(request: PageRequest) -> Response:
    """Return one part unfolded. With `whole`, its long texts are not cut either."""
    part_id = request.query.get("id")
    window = request.call(request.history.window, request.name, request.number("place", 0), 1)
    view = _view_settings(request, window)
    view["focus" if "whole" in request.query else "unfold"] = part_id
    for message in window.transcript.messages + window.transcript.queued:
        for candidate in message.parts:
            if candidate.id == part_id:
                app = notes.app_title(window.transcript.session)
                entry = layout.LaidOutMessage(message, window.start, app)
                return request.render("part.html", part=candidate, entry=entry, view=view)
    raise NotFoundError("The session has changed since this page was loaded. Reload it.")


def export(request: PageRequest) -> Response:
    """Return a session's export as a download."""
    exported = request.call(
        request.history.export, request.name, format=request.query.get("format")
    )
    name = quote(exported.sessions[0] + FORMATS[exported.format], safe="", errors="replace")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Export-Note": f"Saved. {layout.masking_note(exported.masked)}",
    }
    return Response(exported.text, 200, headers, "application/octet-stream")


def _message_list(request: PageRequest, name: str, start: int | None, count: int) -> dict[str, Any]:
    """Load `count` messages, and return the values that `message_list.html` needs.

    Without `start`, they begin where `name` points.
    """
    # Read the revision first. A change in between then causes a refresh, and is not missed.
    revision_number = request.call(request.history.revision, name)
    # Also read the message before `start`, to know whether the speaker changes.
    extra_before = 1 if start else 0
    first = None if start is None else start - extra_before
    window = request.call(request.history.window, name, first, count + extra_before)
    focus, queued = window.transcript.focus, window.transcript.queued
    is_past_the_end = window.start + extra_before >= window.total > 0
    if is_past_the_end or any(contains_id(message, focus) for message in queued):
        window = request.call(request.history.window, name, max(window.total - count, 0), count)
        extra_before = 0
    shown = list(layout.entries(window))[extra_before:]
    return {
        "window": window,
        "start": window.start + extra_before,
        "entries": shown,
        "view": _view_settings(request, window),
        "revision": revision_number,
        "batch_size": _BATCH_SIZE,
    }


def _view_settings(request: PageRequest, window: Window) -> dict[str, Any]:
    """Build the `view` that the shared templates take. `parts.html` describes it."""
    session_id = window.transcript.session.id

    def address(part_id: str, position: int) -> dict[str, str]:
        unfolded = request.url(f"part/{session_id}", id=part_id, place=position)
        page = request.session_url(session_id, part_id)
        return {"page": page, "unfolded": unfolded, "whole": f"{unfolded}&whole=1"}

    def subagent_address(child_id: str) -> dict[str, str]:
        return {"page": request.session_url(child_id), "fold": request.url(f"subagent/{child_id}")}

    return {
        # When a page refreshes its messages, it passes the focus that it was opened with.
        "focus": window.transcript.focus or request.query.get("focus"),
        "mark": request.query.get("mark"),
        "unfold": None,
        "address": address,
        "subagent": subagent_address,
    }
