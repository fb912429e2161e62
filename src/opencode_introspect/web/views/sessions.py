"""The Sessions page: a list by day or by project, with the projects beside it."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from starlette.responses import Response

from opencode_introspect.digest.results import Work
from opencode_introspect.model.paths import project_key
from opencode_introspect.model.session import Session
from opencode_introspect.render.digest import by_project, total_spent
from opencode_introspect.render.sessions import in_tree_order
from opencode_introspect.review.results import Overview, ReviewMark
from opencode_introspect.sessions.results import SORT_KEYS
from opencode_introspect.support import words
from opencode_introspect.web import page_stream
from opencode_introspect.web.request import PageRequest

_DEFAULT_LIMIT = 50
#: If a review takes longer than this, the page is sent, and then follows its progress.
_REVIEW_SECONDS = 0.2
_DAY_NAMES = {0: "Today", 1: "Yesterday"}


class SessionRow(NamedTuple):
    session: Session
    #: 0 for a top-level session, 1 for its subagent, and so on.
    depth: int
    #: When it was last updated: the time, or the date if that is not the heading's.
    time: str
    #: What it did in the chosen period, if the page shows details.
    work: Work | None = None
    #: What its review found, if that is known already.
    mark: ReviewMark | None = None


class _Listing(NamedTuple):
    #: The rows under each heading.
    groups: dict[str, list[SessionRow]]
    shown: int
    total: int
    #: How many sessions have yet to be reviewed.
    waiting: int = 0


def page(request: PageRequest) -> Response:
    # The sidebar lists every project, also while one is chosen.
    other_filters = request.filters | {"project": None, "directory": None}
    projects: Counter[str] = Counter()
    for directory, count in request.call(request.history.projects, **other_filters).items():
        projects[project_key(directory)] += count
    limit, sort = request.number("limit", _DEFAULT_LIMIT), request.query.get("sort", "updated")

    def render(listing: _Listing) -> Response:
        return request.render(
            "sessions.html", projects=projects, sort=sort, sort_keys=SORT_KEYS, **listing._asdict()
        )

    if "look" in request.query:
        return _needs_a_look(request, limit, render)
    if "detail" in request.query:
        return render(_digest(request, limit, sort))
    return render(_plain(request, limit, sort, projects))


def _needs_a_look(
    request: PageRequest, limit: int, render: Callable[[_Listing], Response]
) -> Response:
    """Return the flagged sessions so far. With `follow`, stream the page until all are reviewed."""

    def review_all(**options: Any) -> Overview:
        return request.call(request.history.review_all, limit=limit, **request.filters, **options)

    # The parameter is taken out, so that the links on the page do not have it.
    if not request.query.pop("follow", None):
        return render(_flagged(review_all(seconds=_REVIEW_SECONDS)))

    def review(send: Callable[[Response], None]) -> Response:
        request.load_names()
        return render(
            _flagged(review_all(on_partial=lambda so_far: send(render(_flagged(so_far)))))
        )

    return page_stream.stream(request, review)


def _flagged(overview: Overview) -> _Listing:
    rows = [_row(session, 0, None)._replace(mark=mark) for session, mark in overview.sessions]
    unfinished = [_row(session, 0, None) for session in overview.unfinished]
    groups = {"Worst first": rows, "Cut off, or ended in an error": unfinished}
    return _Listing(
        {heading: group for heading, group in groups.items() if group},
        shown=len(rows) + len(unfinished),
        total=overview.flagged + overview.total_unfinished,
        waiting=overview.waiting,
    )


def _digest(request: PageRequest, limit: int, sort: str) -> _Listing:
    digest = request.call(
        request.history.digest,
        limit=limit,
        sort=sort,
        unfinished="unfinished" in request.query,
        **request.filters,
    )
    groups = {}
    for project, entries in by_project(digest.sessions).items():
        facts = (
            request.project_name(project),
            words.count(len(entries), "session"),
            total_spent(entries),
        )
        groups[" · ".join(filter(None, facts))] = [
            SessionRow(session, 0, _day(work.last_active), work) for session, work in entries
        ]
    return _Listing(groups, shown=len(digest.sessions), total=digest.total)


def _plain(request: PageRequest, limit: int, sort: str, projects: Counter[str]) -> _Listing:
    history = request.history
    if "unfinished" in request.query:  # They are few, and only listing them all can count them.
        listed = request.call(history.list, limit=0, sort=sort, unfinished=True, **request.filters)
        total, listed = len(listed), listed[: limit or None]
    else:
        listed = request.call(history.list, limit=limit, sort=sort, **request.filters)
        total = projects.total()
        if request.filters.keys() & {"project", "directory"}:
            total = sum(request.call(history.projects, **request.filters).values())
    groups = _by_day(listed)
    if listed and sort != "updated":
        groups = {f"By {sort}": [_row(session, 0, None) for session in listed]}
    return _Listing(groups, shown=len(listed), total=total)


def badges(request: PageRequest) -> Response:
    """Return a badge for each session that its review flags.

    Reviews are slow, so the page asks for them after showing the list.
    """
    marks = request.call(request.history.review_marks, request.query_values("id"))
    return request.render("review_badges.html", marks=marks)


def _by_day(sessions: Sequence[Session]) -> dict[str, list[SessionRow]]:
    """Group sessions by day. A parent and its subagents go under the latest day of any of them."""
    families: list[list[tuple[int, Session]]] = []
    for depth, session in in_tree_order(sessions):
        if not depth:
            families.append([])
        families[-1].append((depth, session))
    days: dict[str, list[SessionRow]] = {}
    for family in families:
        day = words.local(max(session.updated for _, session in family)).date()
        name = _DAY_NAMES.get((date.today() - day).days, f"{day:%A}, {day.day} {day:%B %Y}")
        days.setdefault(name, []).extend(_row(session, depth, day) for depth, session in family)
    return days


def _row(session: Session, depth: int, heading_day: date | None) -> SessionRow:
    updated = words.local(session.updated)
    is_that_day = updated.date() == heading_day
    return SessionRow(session, depth, f"{updated:%H:%M}" if is_that_day else _day(updated))


def _day(time: datetime) -> str:
    local = words.local(time)
    return f"{local.day} {local:%b}"
