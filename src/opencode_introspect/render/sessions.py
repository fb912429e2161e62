"""Format sessions for a terminal: as a table, or as a heading line."""

import re
from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.model.session import Session
from opencode_introspect.model.subagents import SubagentTree
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.money import spent
from opencode_introspect.render.terminal import Style, clip, one_line
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_MAX_PROJECT_WIDTH = 32
# On a terminal, the project gets at most this share of the width, and the title should get this.
_PROJECT_SHARE = 1 / 6
_TITLE_SHARE = 0.45


def in_tree_order(sessions: Sequence[Session]) -> Iterator[tuple[int, Session]]:
    """Yield each session with its depth, with subagents directly after their parent.

    A parent and its subagents take the position of whichever comes first in `sessions`.
    """
    by_id = {session.id: session for session in sessions}
    oldest_first = sorted(sessions, key=lambda session: session.created)
    tree = SubagentTree({session.id: session.parent_id for session in oldest_first})
    for root in dict.fromkeys(tree.root(session.id) for session in sessions):
        for depth, session_id in tree.walk(root):
            yield depth, by_id[session_id]


def session_line(style: Style, short_id: str, title: str, details: str = "") -> str:
    """Format a session's id, title and dimmed `details`. The title is cut to fit the line."""
    short_id = one_line(short_id)
    title = clip(one_line(title), max(style.width - len(short_id + details) - 2, 20))
    return f"{style(short_id, 'cyan')}  {style(title, 'bold')}{style(details, 'dim')}"


def session_table(style: Style, sessions: Sequence[Session], sort: str = "updated") -> list[str]:
    """Format sessions that are sorted by the key `sort`. By time, subagents follow their parent."""
    ordered = in_tree_order(sessions) if sort == "updated" else ((0, s) for s in sessions)
    project_width = _MAX_PROJECT_WIDTH
    if style.terminal:
        project_width = min(int(style.width * _PROJECT_SHARE), _MAX_PROJECT_WIDTH)
    has_two_apps = len({session.app for session in sessions}) > 1
    count_name = "messages" if sort == "messages" else "turns"
    time_name = "created" if sort == "created" else "updated"
    # The column that explains the order is never dropped.
    columns = (
        Column("ID", look="cyan"),
        Column(time_name.upper()),
        Column("PROJECT", look="blue", widest=project_width),
        Column("APP", look="dim", hide_if_empty=True),
        Column("MODEL", look="dim", optional=3, widest=20),
        Column(count_name.upper(), right=True, optional=0 if sort == count_name else 2),
        Column("COST", right=True, optional=0 if sort == "cost" else 1),
        Column("TITLE", wanted=int(style.width * _TITLE_SHARE)),
    )
    projects = {session.project: tilde(session.project) for session in sessions}
    # A terminal shows all projects in one way: as paths if they all fit, or else by name.
    by_name = style.terminal and any(len(path) > project_width for path in projects.values())
    rows = []
    for depth, session in ordered:
        project, count = projects[session.project], getattr(session, count_name)
        rows.append(
            (
                session.short_id,
                words.ago(getattr(session, time_name)),
                paths.last_name(project) if by_name or len(project) > project_width else project,
                _app_cell(style, session) if has_two_apps else "",
                short_model_name(session.model),
                "?" if count is None else str(count),
                "?" if session.cost is None else spent(session) or "-",
                _title_cell(session, depth),
            )
        )
    return table(style, columns, rows)


def short_model_name(model: str | None) -> str:
    """Return a model's name without its provider, and without the date of its release."""
    return re.sub(r"-20\d{6}$", "", (model or "").rpartition("/")[2])


def _app_cell(style: Style, session: Session) -> str:
    """Name a session's app. On a terminal, the first word of its name is enough."""
    return session.app.partition("-")[0] if style.terminal else session.app


def session_marks(session: Session) -> list[str]:
    """Say in a word or two each where a session is, if not in its app, and what is unfinished."""
    marks: list[str] = []
    if session.state == "elsewhere" and session.machine:
        marks.append(f"on {session.machine}")
    elif session.state != "live":
        marks.append(session.state)
    return marks + progress_marks(session)


def progress_marks(session: Session) -> list[str]:
    """Say that a session is running or did not finish, and how many todos it has open."""
    marks = []
    if session.running:
        marks.append("running")
    elif session.ended and session.ended != "finished":
        marks.append(session.ended.replace("-", " "))
    if session.open_todos:
        marks.append(words.count(session.open_todos, "todo"))
    return marks


def _title_cell(session: Session, depth: int) -> str:
    """Put a session's marks before its title, where cutting a long title cannot hide them."""
    marks = session_marks(session)
    if session.parent_id and not depth:
        marks.append("subagent")
    branch = "│" * (depth - 1) + "└ " if depth else ""
    label = f"({', '.join(marks)}) " if marks else ""
    return branch + label + session.title
