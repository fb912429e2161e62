"""One request: what it asks for, and how to answer it with a page."""

from collections.abc import Callable
from contextlib import AbstractContextManager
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
from opencode_introspect.web.projects import ProjectNames
from opencode_introspect.web.spans import usual_spans

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_MOST_DIGITS = 9


@cache
def templates() -> Environment:
    shared = environment()
    assert shared.loader
    own = PackageLoader("opencode_introspect.web")
    return shared.overlay(loader=ChoiceLoader([own, shared.loader]))


class PageRequest:
    def __init__(
        self, request: Request, history: History, turn: AbstractContextManager[object]
    ) -> None:
        self.history, self._turn = history, turn
        self._root: str = request.scope["root_path"]
        self.path: str = request.scope["path"].removeprefix(self._root)[1:]
        #: The session or file that the path names.
        self.name: str = request.path_params.get("name", "")
        self._query = request.query_params
        self.given = {name: value for name, value in self._query.items() if value}
        chosen = {name: self.given.get(name, "").strip() for name in FilterOptions.__annotations__}
        self.filters = cast(FilterOptions, {name: text for name, text in chosen.items() if text})
        self.warnings: dict[str, None] = {}
        self.time_zone = time_zone(datetime.now(UTC))
        self.spans = usual_spans(date.today())

    def ask(
        self, method: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        """Call a method of `history`, and keep what it could not read for this page to name."""
        with self._turn:
            answer = method(*args, **kwargs)
            self.warnings |= dict.fromkeys(self.history.warnings)
        return answer

    @cached_property
    def project_name(self) -> ProjectNames:
        """Gives a directory's short name, which is the same on every page."""
        return ProjectNames(self.ask(self.history.projects))

    @cached_property
    def machines(self) -> list[str]:
        """The choices of the machine filter: none, unless there are several or one is chosen."""
        try:
            names = self.ask(self.history.machines)
        except OcinError:  # The page that tells of this error has the filters too.
            names = []
        if chosen := self.filters.get("machine"):
            return list(dict.fromkeys([*names, chosen]))
        return names if len(names) > 1 else []

    def every(self, name: str) -> list[str]:
        return self._query.getlist(name)

    def number(self, name: str, default: int) -> int:
        text = self.given.get(name, str(default))
        if not (text.isdecimal() and len(text) <= _MOST_DIGITS):
            raise InvalidInputError(f"`{name}` cannot be {text!r}. Give a count, or leave it out.")
        return int(text)

    def url(self, path: str = "", /, **query: object) -> str:
        filled = {name: value for name, value in query.items() if value not in (None, "")}
        asked = urlencode(filled, doseq=True, errors="replace")
        return f"{self._root}/{quote(path, errors='replace')}" + (f"?{asked}" if asked else "")

    def again(self, **changes: object) -> str:
        """This page with some of its query changed. None leaves a name out."""
        return self.url(self.path, **self.given | changes)

    def filtered(self, path: str, /, **changes: object) -> str:
        """Another page with this one's filters."""
        return self.url(path, **{**self.filters, **changes})

    def place(self, session_id: str, place_id: str | None = None, **query: object) -> str:
        """A session, opened at a message or part."""
        return self.url(f"session/{session_id}", at=place_id, **query)

    def render(self, template: str, /, *, status: int = 200, **values: object) -> HTMLResponse:
        page = templates().get_template(template).render(visit=self, status=status, **values)
        return HTMLResponse(page, status)
