"""Tell a session that is running now from one that was cut off. Their records look the same."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.model import paths
from opencode_introspect.model.session import Session
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from psutil import Process

#: A session that has been silent for longer than this does not count as running.
LONGEST_SILENCE = timedelta(hours=2)
# The system rounds the time at which a process started.
_START_TOLERANCE_SECONDS = 1


def with_running(workspace: Workspace, sessions: Sequence[Session]) -> list[Session]:
    """Mark the sessions whose last turn is still going on.

    That takes a process of the app that was already there at the session's last message.
    """
    earliest = datetime.now(UTC) - LONGEST_SILENCE
    recent = [s for s in sessions if s.resumable and s.open_since and s.open_since > earliest]
    running = _with_a_process(workspace, recent) if recent else set()
    return [s._replace(ended=None, running=True) if s.id in running else s for s in sessions]


def _with_a_process(workspace: Workspace, sessions: list[Session]) -> set[str]:
    """Return the ids of the sessions that a running program may be serving."""
    import psutil

    waiting = sessions
    # A desktop has hundreds of processes, and the app is usually among the newest.
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error, OSError):  # It may have ended, or belong to another user.
            process = psutil.Process(pid)
            with process.oneshot():
                names = [process.name(), *map(paths.last_name, process.cmdline()[:1])]
                waiting = [s for s in waiting if not _serves(workspace, process, names, s)]
        if not waiting:
            break
    return {session.id for session in sessions} - {session.id for session in waiting}


def _serves(workspace: Workspace, process: "Process", names: list[str], session: Session) -> bool:
    program = apps.named(session.app).program
    if not any(name.lower().lstrip(".").startswith(program) for name in names):
        return False
    assert session.open_since
    if process.create_time() > session.open_since.timestamp() + _START_TOLERANCE_SECONDS:
        return False
    if paths.is_inside(paths.project_key(process.cwd()), paths.project_key(session.directory)):
        return True
    # A program that has one of the app's stores open may serve the sessions of any folder.
    stores = {os.path.realpath(s.path) for s in workspace.found.sources if s.app == session.app}
    return any(file.path in stores for file in process.open_files())
