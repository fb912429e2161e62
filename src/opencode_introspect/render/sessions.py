"""The table of sessions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.model.session import Session
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.terminal import Style
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_COLUMNS = (
    Column("ID", look="cyan"),
    Column("UPDATED"),
    Column("PROJECT", look="blue", widest=32),
    Column("MODEL", look="dim", optional=1, widest=20),
    Column("TURNS", right=True),
    Column("COST", right=True, optional=2),
    Column("TITLE"),
)
_ROOM_FOR_WHOLE_PATHS = 110


def nested(sessions: Sequence[Session]) -> Iterator[tuple[int, Session]]:
    """Each session with its depth, subagents under their parent where that is listed too.

    A family stands where its most recent member would.
    """
    by_id = {session.id: session for session in sessions}
    children = defaultdict(list)
    for session in sorted(sessions, key=lambda session: session.created):
        children[session.parent_id].append(session)
    shown: set[str] = set()
    for session in sessions:
        root, climbed = session, {session.id}
        while root.parent_id in by_id and root.parent_id not in climbed:
            root = by_id[root.parent_id]
            climbed.add(root.id)
        pending = [(0, root)]
        while pending:
            depth, member = pending.pop()
            if member.id not in shown:
                shown.add(member.id)
                yield depth, member
                pending += [(depth + 1, child) for child in reversed(children[member.id])]


def session_table(style: Style, sessions: Sequence[Session]) -> list[str]:
    whole_paths = not style.terminal or style.width >= _ROOM_FOR_WHOLE_PATHS
    rows = []
    for depth, session in nested(sessions):
        marks: list[str] = [session.state] if session.state != "live" else []
        if session.state == "elsewhere" and session.machine:
            marks = [f"on {session.machine}"]
        marks += ["subagent"] if session.parent_id and not depth else []
        branch = "│" * (depth - 1) + "└ " if depth else ""
        place = tilde(session.directory)
        if not whole_paths or len(place) > _COLUMNS[2].widest:
            place = paths.last_name(place)
        rows.append(
            (
                session.short_id,
                words.ago(session.updated),
                place,
                (session.model or "").rpartition("/")[2],
                "?" if session.turns is None else str(session.turns),
                "?" if session.cost is None else words.money(session.cost),
                # The marks come first, where cutting a long title cannot hide them.
                branch + (f"({', '.join(marks)}) " if marks else "") + session.title,
            )
        )
    return table(style, _COLUMNS, rows)
