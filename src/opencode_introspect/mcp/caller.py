"""Find the calling session under a host that names it only once, when the server starts."""

import os

from opencode_introspect.history import History
from opencode_introspect.model import paths

_VARIABLE = "CLAUDE_CODE_SESSION_ID"
# The calling session has just got a prompt, so it is among the last updated ones.
_RECENT_SESSIONS = 50


def caller_from_environment(history: History) -> str | None:
    """Return the id of the calling session, or None if the host does not name it.

    The server keeps running when the user clears the conversation or switches to another one.
    So if the named session is idle, the caller is the latest that is running in the same folder.
    """
    named = os.environ.get(_VARIABLE)
    if not named:
        return None
    running = [s for s in history.list(limit=_RECENT_SESSIONS) if s.running and not s.parent_id]
    if any(session.id == named for session in running):
        return named
    folder = paths.project_key(os.getcwd())
    return next((s.id for s in running if paths.project_key(s.directory) == folder), named)
