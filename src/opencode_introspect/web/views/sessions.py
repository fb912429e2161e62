"""The Sessions page: a list by day, with the projects beside it."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.model.paths import project_key
from opencode_introspect.model.session import Session
from opencode_introspect.render.sessions import in_tree_order
from opencode_introspect.support import words
from opencode_introspect.web.request import PageRequest

_DEFAULT_LIMIT = 50
_DAY_NAMES = {0: "Today", 1: "Yesterday"}


class SessionRow(NamedTuple):
    session: Session
    #: 0 for a top-level session, 1 for its subagent, and so on.
    depth: int
    #: When it was last updated: the time, or the date if that is not the heading's.
    time: str


def page(request: PageRequest) -> Response:
    history, limit = request.history, request.number("limit", _DEFAULT_LIMIT)
    # The sidebar lists every project, also while one is chosen.
    other_filters = request.filters | {"project": None, "directory": None}
    all_projects = request.call(history.projects, **other_filters)
    projects: Counter[str] = Counter()
    for directory, count in all_projects.items():
        projects[project_key(directory)] += count
    groups: dict[str, list[SessionRow]]
    only_flagged_by_review = "look" in request.query
    if only_flagged_by_review:
        overview = request.call(history.review_all, limit=limit, **request.filters)
        total, listed = overview.flagged, [flagged.session for flagged in overview.sessions]
        groups = {"Worst first": [_row(session, 0, None) for session in listed]} if listed else {}
    else:
        listed = request.call(history.list, limit=limit, **request.filters)
        chosen_projects = all_projects
        if request.filters.keys() & {"project", "directory"}:
            chosen_projects = request.call(history.projects, **request.filters)
        total = sum(chosen_projects.values())
        groups = _by_day(listed)
    return request.render(
        "sessions.html",
        groups=groups,
        total=total,
        shown=len(listed),
        projects=projects,
    )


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
    return SessionRow(
        session, depth, f"{updated:%H:%M}" if is_that_day else f"{updated.day} {updated:%b}"
    )
