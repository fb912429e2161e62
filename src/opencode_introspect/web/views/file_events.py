"""What sessions did to files."""

from starlette.responses import Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.web.request import PageRequest

_AT_FIRST = 30


def page(visit: PageRequest) -> Response:
    path, limit = visit.given.get("path", "").strip() or None, visit.number("limit", _AT_FIRST)
    events = visit.ask(
        visit.history.files,
        path,
        changed="reads" not in visit.given,
        anywhere=True,
        diff=bool(path),
        limit=limit,
        **visit.filters,
    )
    return visit.render("files.html", path=path, events=events, more=0 < limit <= len(events))


def prompt(visit: PageRequest) -> Response:
    """The whole prompt that a message answers. The name is a handle of that message."""
    window = visit.ask(visit.history.window, visit.name, None, 1)
    turns = (turn for turn in reversed(window.turns) if turn.start <= window.start)
    if not (turn := next(turns, None)):
        raise NotFoundError("The session has changed since this page was loaded. Reload it.")
    name = f"{window.transcript.session.id}:{turn.message_id}"
    [message] = visit.ask(visit.history.window, name, None, 1).transcript.messages
    return visit.render("prompt.html", text=message.text.strip())
