"""The Files page: what sessions did to a file or folder."""

from starlette.responses import Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.web.request import PageRequest

_DEFAULT_LIMIT = 30


def page(request: PageRequest) -> Response:
    path = request.query.get("path", "").strip() or None
    limit = request.number("limit", _DEFAULT_LIMIT)
    events = request.call(
        request.history.files,
        path,
        changed="reads" not in request.query,
        anywhere=True,
        diff=bool(path),
        limit=limit,
        **request.filters,
    )
    return request.render("files.html", path=path, events=events, more=0 < limit <= len(events))


def prompt(request: PageRequest) -> Response:
    """Return the full prompt that led to a message. The path holds that message's handle."""
    window = request.call(request.history.window, request.name, None, 1)
    turns = (turn for turn in reversed(window.turns) if turn.start <= window.start)
    if not (turn := next(turns, None)):
        raise NotFoundError("The session has changed since this page was loaded. Reload it.")
    name = f"{window.transcript.session.id}:{turn.message_id}"
    [message] = request.call(request.history.window, name, None, 1).transcript.messages
    return request.render("full_prompt.html", text=message.text.strip())
