"""One session, and the pieces that its page fetches as it is read."""

from typing import Any
from urllib.parse import quote

from starlette.responses import PlainTextResponse, Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.export.results import FORMATS
from opencode_introspect.model.outline import Window
from opencode_introspect.render import layout
from opencode_introspect.sessions.excerpts import has_place
from opencode_introspect.web.request import PageRequest

#: How many messages come at once, and the most that a page may ask for.
_STRETCH, _LONGEST_STRETCH = 30, 1000
_NEAR_TURNS = 30


def page(visit: PageRequest) -> Response:
    name = ":".join(filter(None, (visit.name, visit.given.get("at"))))
    start = visit.number("start", 0) if "start" in visit.given else None
    values = _stretch(visit, name, start, _STRETCH)
    window = values["window"]
    transcript = window.transcript
    shown = transcript.messages + transcript.queued
    holders = (message.id for message in shown if has_place(message, transcript.focus))
    # The rest of a long outline comes after the first screen.
    here = sum(turn.start <= values["start"] for turn in window.turns)
    turns = window.turns[max(here - _NEAR_TURNS, 0) : here + _NEAR_TURNS]
    return visit.render(
        "session.html",
        resume=visit.history.resume_command(transcript.session),
        turns=turns,
        focus_message=next(holders, None),
        **values,
    )


def messages(visit: PageRequest) -> Response:
    count = min(visit.number("count", _STRETCH), _LONGEST_STRETCH)
    values = _stretch(visit, visit.name, visit.number("start", 0), count)
    if "summary" not in visit.given:
        return visit.render("stretch.html", **values)
    resume = visit.history.resume_command(values["window"].transcript.session)
    return visit.render("messages.html", resume=resume, **values)


def subagent(visit: PageRequest) -> Response:
    """What a subagent's fold holds: its first messages, or a note that the history lacks it."""
    try:
        values = _stretch(visit, visit.name, visit.number("start", 0), _STRETCH)
    except NotFoundError:
        return visit.render("subagent.html", window=None)
    return visit.render("subagent.html", **values)


def revision(visit: PageRequest) -> Response:
    return PlainTextResponse(str(visit.ask(visit.history.revision, visit.name)))


def part(visit: PageRequest) -> Response:
    """One part unfolded, or with `whole` also uncut."""
    wanted = visit.given.get("id")
    window = visit.ask(visit.history.window, visit.name, visit.number("place", 0), 1)
    view = _view(visit, window) | {"focus" if "whole" in visit.given else "unfold": wanted}
    for message in window.transcript.messages + window.transcript.queued:
        for found in message.parts:
            if found.id == wanted:
                entry = {"message": message, "place": window.start}
                return visit.render("part.html", part=found, entry=entry, view=view)
    raise NotFoundError("The session has changed since this page was loaded. Reload it.")


def export(visit: PageRequest) -> Response:
    made = visit.ask(visit.history.export, visit.name, format=visit.given.get("format"))
    name = quote(made.sessions[0] + FORMATS[made.format], safe="", errors="replace")
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        "Export-Note": f"Saved. {layout.masking_note(made.masked)}",
    }
    return Response(made.text, 200, headers, "application/octet-stream")


def _stretch(visit: PageRequest, name: str, start: int | None, count: int) -> dict[str, Any]:
    # The revision comes first: a change between the two then costs a refresh, and is not missed.
    seen = visit.ask(visit.history.revision, name)
    # One message more tells whether the first has a new speaker.
    lead = int(bool(start))
    window = visit.ask(visit.history.window, name, start and start - 1, count + lead)
    focus, queued = window.transcript.focus, window.transcript.queued
    if window.start + lead >= window.total > 0 or any(has_place(m, focus) for m in queued):
        window = visit.ask(visit.history.window, name, max(window.total - count, 0), count)
        lead = 0
    shown = list(layout.entries(window))[lead:]
    return {
        "window": window,
        "start": window.start + lead,
        "entries": shown,
        "view": _view(visit, window),
        "revision": seen,
        "stretch": _STRETCH,
    }


def _view(visit: PageRequest, window: Window) -> dict[str, Any]:
    """What the shared templates need to know of the viewer."""
    session_id = window.transcript.session.id

    def address(part_id: str, place: int) -> dict[str, str]:
        unfolded = visit.url(f"part/{session_id}", id=part_id, place=place)
        page = visit.place(session_id, part_id)
        return {"page": page, "unfolded": unfolded, "whole": f"{unfolded}&whole=1"}

    def subagent_address(child_id: str) -> dict[str, str]:
        return {"page": visit.place(child_id), "fold": visit.url(f"subagent/{child_id}")}

    return {
        # A running page asks for its messages again, and names the focus that it was opened with.
        "focus": window.transcript.focus or visit.given.get("focus"),
        "mark": visit.given.get("mark"),
        "unfold": None,
        "address": address,
        "subagent": subagent_address,
    }
