"""Format sessions for a terminal: as a table, or as a heading line."""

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
_COLUMNS = (
    Column("ID", look="cyan"),
    Column("UPDATED"),
    Column("PROJECT", look="blue", widest=_MAX_PROJECT_WIDTH),
    Column("APP", look="dim", hide_if_empty=True),
    Column("MODEL", look="dim", optional=1, widest=20),
    Column("TURNS", right=True),
    Column("COST", right=True, optional=2),
    Column("TITLE"),
)
_WIDTH_FOR_FULL_PATHS = 110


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


def session_table(style: Style, sessions: Sequence[Session]) -> list[str]:
    full_paths = not style.terminal or style.width >= _WIDTH_FOR_FULL_PATHS
    has_two_apps = len({session.app for session in sessions}) > 1
    rows = []
    for depth, session in in_tree_order(sessions):
        project = tilde(session.directory)
        if not full_paths or len(project) > _MAX_PROJECT_WIDTH:
            project = paths.last_name(project)
        rows.append(
            (
                session.short_id,
                words.ago(session.updated),
                project,
                session.app if has_two_apps else "",
                (session.model or "").rpartition("/")[2],
                "?" if session.turns is None else str(session.turns),
                "?" if session.cost is None else spent(session) or "-",
                _title_cell(session, depth),
            )
        )
    return table(style, _COLUMNS, rows)


def _title_cell(session: Session, depth: int) -> str:
    """Put a session's marks before its title, where cutting a long title cannot hide them."""
    marks: list[str] = []
    if session.state == "elsewhere" and session.machine:
        marks.append(f"on {session.machine}")
    elif session.state != "live":
        marks.append(session.state)
    if session.parent_id and not depth:
        marks.append("subagent")
    branch = "│" * (depth - 1) + "└ " if depth else ""
    label = f"({', '.join(marks)}) " if marks else ""
    return branch + label + session.title
