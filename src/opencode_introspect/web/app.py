"""Route each URL path to its view."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files as package_files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from opencode_introspect.errors import NotFoundError
from opencode_introspect.history import History
from opencode_introspect.render.html.environment import stylesheet
from opencode_introspect.web import error_pages
from opencode_introspect.web.history_lock import HistoryLock
from opencode_introspect.web.request import PageRequest
from opencode_introspect.web.views import (
    file_events,
    health,
    insights,
    prompts,
    review,
    search,
    sessions,
    transcript,
    usage,
)

View = Callable[[PageRequest], Response]

_STATIC = package_files("opencode_introspect.web") / "static"
_STATIC_TYPES = {"css": "text/css", "js": "text/javascript"}


@cache
def _static_text(name: str) -> str:
    text = (_STATIC / name).read_text(encoding="utf-8")
    return stylesheet() + text if name == "viewer.css" else text


def _static(request: PageRequest) -> Response:
    if not any(file.name == request.name for file in _STATIC.iterdir()):
        return _not_found(request)
    # The URL holds the token, which changes at each start, so the browser may cache the file.
    cache_headers = {"Cache-Control": "private, max-age=86400, immutable"}
    media_type = _STATIC_TYPES[request.name.rpartition(".")[2]]
    return Response(_static_text(request.name), 200, cache_headers, media_type)


def _not_found(_: PageRequest) -> Response:
    raise NotFoundError("The viewer has no page at this address.")


_VIEWS: dict[str, View] = {
    "/": sessions.page,
    "/marks": sessions.badges,
    "/search": search.page,
    "/search/marks": search.badges,
    "/session/{name:path}": transcript.page,
    "/messages/{name:path}": transcript.messages,
    "/subagent/{name:path}": transcript.subagent,
    "/prompt/{name:path}": file_events.prompt,
    "/part/{name:path}": transcript.part,
    "/insights/{name:path}": insights.panels,
    "/revision/{name:path}": transcript.revision,
    "/export/{name:path}": transcript.export,
    "/prompts": prompts.page,
    "/review": review.comparison,
    "/review/errors": review.errors,
    "/usage": usage.page,
    "/usage/sessions": usage.sessions,
    "/files": file_events.page,
    "/health": health.page,
    "/static/{name}": _static,
    "/{name:path}": _not_found,
}


def application(history: History) -> Router:
    """Build the ASGI application. It has no access control: wrap it in a `Guard`."""
    history_lock = HistoryLock()

    def route(path: str, view: View) -> Route:
        def answer(http_request: Request) -> Response:
            request = PageRequest(http_request, history, history_lock)
            try:
                return view(request)
            except Exception as error:
                return error_pages.page(request, error)

        return Route(path, answer)

    return Router([route(path, view) for path, view in _VIEWS.items()])
