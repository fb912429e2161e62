"""The list of sessions, by project and day."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.model.paths import project_key
from opencode_introspect.model.session import Session
from opencode_introspect.render.sessions import nested
from opencode_introspect.support import words
from opencode_introspect.web.request import PageRequest

_AT_FIRST = 50
_DAY_NAMES = {0: "Today", 1: "Yesterday"}


class SessionRow(NamedTuple):
    session: Session
    #: How many parents stand above it.
    depth: int
    #: When it was last at work, with the day if the heading above it does not tell that.
    time: str


def page(visit: PageRequest) -> Response:
    history, limit = visit.history, visit.number("limit", _AT_FIRST)
    everywhere = visit.ask(history.projects, **visit.filters | {"project": None, "directory": None})
    projects: Counter[str] = Counter()
    for directory, count in everywhere.items():
        projects[project_key(directory)] += count
    groups: dict[str, list[SessionRow]]
    if "look" in visit.given:
        overview = visit.ask(history.review_all, limit=limit, **visit.filters)
        total, listed = overview.flagged, [flagged.session for flagged in overview.sessions]
        groups = {"Worst first": [_row(session, 0, None) for session in listed]} if listed else {}
    else:
        listed = visit.ask(history.list, limit=limit, **visit.filters)
        chosen = everywhere
        if visit.filters.keys() & {"project", "directory"}:
            chosen = visit.ask(history.projects, **visit.filters)
        total = sum(chosen.values())
        groups = _by_day(listed)
    return visit.render(
        "sessions.html",
        groups=groups,
        total=total,
        shown=len(listed),
        projects=projects,
    )


def marks(visit: PageRequest) -> Response:
    """Which of some sessions need a look. The list asks later, as a first answer is slow."""
    found = visit.ask(visit.history.review_marks, visit.every("id"))
    return visit.render("marks.html", marks=found)


def _by_day(sessions: Sequence[Session]) -> dict[str, list[SessionRow]]:
    """A subagent stays with its parent, under the day on which either was last at work."""
    families: list[list[tuple[int, Session]]] = []
    for depth, session in nested(sessions):
        if not depth:
            families.append([])
        families[-1].append((depth, session))
    days: dict[str, list[SessionRow]] = {}
    for family in families:
        day = words.local(max(session.updated for _, session in family)).date()
        name = _DAY_NAMES.get((date.today() - day).days, f"{day:%A}, {day.day} {day:%B %Y}")
        days.setdefault(name, []).extend(_row(session, depth, day) for depth, session in family)
    return days


def _row(session: Session, depth: int, under_day: date | None) -> SessionRow:
    updated = words.local(session.updated)
    is_that_day = updated.date() == under_day
    return SessionRow(
        session, depth, f"{updated:%H:%M}" if is_that_day else f"{updated.day} {updated:%b}"
    )
