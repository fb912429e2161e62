"""One request to the viewer: its query, its calls to `History`, and the URLs and page it makes."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import cache, cached_property
from typing import ParamSpec, TypeVar, cast
from urllib.parse import quote, urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse

from opencode_introspect.errors import InvalidInputError, OcinError
from opencode_introspect.history import History
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.render.html.environment import environment
from opencode_introspect.render.layout import time_zone
from opencode_introspect.web.history_lock import HistoryLock
from opencode_introspect.web.project_names import ProjectNames
from opencode_introspect.web.template_filters import FILTERS
from opencode_introspect.web.time_presets import time_presets

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MAX_DIGITS = 9


@cache
def templates() -> Environment:
    """Return the Jinja environment with both the viewer's templates and the shared ones."""
    shared = environment()
    assert shared.loader
    viewer_loader = PackageLoader("opencode_introspect.web")
    engine = shared.overlay(loader=ChoiceLoader([viewer_loader, shared.loader]))
    engine.filters = shared.filters | FILTERS
    return engine


class PageRequest:
    """What a view needs to answer one request. Templates get it as `request`."""

    def __init__(self, request: Request, history: History, history_lock: HistoryLock) -> None:
        self.history = history
        self.history_lock = history_lock
        self._root: str = request.scope["root_path"]
        self.path: str = request.scope["path"].removeprefix(self._root)[1:]
        #: The session or file that the path names.
        self.name: str = request.path_params.get("name", "")
        self._query_params = request.query_params
        #: The query parameters that have a value.
        self.query = {name: value for name, value in self._query_params.items() if value}
        chosen = {name: self.query.get(name, "").strip() for name in FilterOptions.__annotations__}
        self.filters = cast(FilterOptions, {name: text for name, text in chosen.items() if text})
        self.warnings: dict[str, None] = {}
        self.time_zone = time_zone(datetime.now(UTC))
        self.time_presets = time_presets(date.today())

    def call(
        self, method: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Call a method of `history`, one request at a time, and keep its warnings for the page."""
        with self.history_lock:
            result = method(*args, **kwargs)
            self.warnings |= dict.fromkeys(self.history.warnings)
        return result

    @cached_property
    def project_name(self) -> ProjectNames:
        """A function that gives a directory's short name, which is the same on every page."""
        return ProjectNames(self.call(self.history.projects))

    @cached_property
    def machines(self) -> list[str]:
        return self._choices(self.history.machines, self.filters.get("machine"))

    @cached_property
    def apps(self) -> list[str]:
        return self._choices(self.history.apps, self.filters.get("app"))

    def load_names(self) -> None:
        """Load the three above now, so that a page can be rendered during a call to `history`."""
        _ = self.project_name, self.machines, self.apps

    def _choices(self, list_names: Callable[[], list[str]], chosen: str | None) -> list[str]:
        """Return the choices for a filter. Empty unless there are several, or one is chosen."""
        try:
            names = self.call(list_names)
        except OcinError:  # The error page shows the filters too, so it must still render.
            names = []
        if chosen:
            return list(dict.fromkeys([*names, chosen]))
        return names if len(names) > 1 else []

    def query_values(self, name: str) -> list[str]:
        """Return every value of a query parameter that may be repeated."""
        return self._query_params.getlist(name)

    def number(self, name: str, default: int) -> int:
        """Return a query parameter that must be a count."""
        text = self.query.get(name, str(default))
        if not (text.isdecimal() and len(text) <= _MAX_DIGITS):
            raise InvalidInputError(f"`{name}` cannot be {text!r}. Give a count, or leave it out.")
        return int(text)

    def url(self, path: str = "", /, **query: object) -> str:
        """Build a URL of the viewer. Parameters that are None or empty are left out."""
        filled = {name: value for name, value in query.items() if value not in (None, "")}
        query_string = urlencode(filled, doseq=True, errors="replace")
        return f"{self._root}/{quote(path, errors='replace')}" + (
            f"?{query_string}" if query_string else ""
        )

    def url_with(self, **changes: object) -> str:
        """Return this page's URL with some parameters changed. None removes a parameter."""
        return self.url(self.path, **self.query | changes)

    def filtered_url(self, path: str, /, **changes: object) -> str:
        """Return another page's URL, with this page's filters."""
        return self.url(path, **{**self.filters, **changes})

    def session_url(self, session_id: str, place_id: str | None = None, **query: object) -> str:
        """Return a session's URL. `place_id` is a message or part to open it at."""
        return self.url(f"session/{session_id}", at=place_id, **query)

    def render(self, template: str, /, *, status: int = 200, **values: object) -> HTMLResponse:
        page = templates().get_template(template).render(request=self, status=status, **values)
        return HTMLResponse(page, status)
