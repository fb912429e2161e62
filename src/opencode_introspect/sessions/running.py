"""Tell a session that is running now from one that was cut off. Their records look the same."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from opencode_introspect import apps
from opencode_introspect.model import paths
from opencode_introspect.model.session import Session
from opencode_introspect.workspace.workspace import Workspace

#: A session that has been silent for longer than this does not count as running.
LONGEST_SILENCE = timedelta(hours=2)
# The system rounds the time at which a process started.
_START_TOLERANCE_SECONDS = 1


class _Process(NamedTuple):
    """One running program of an app."""

    started: float
    folder: str
    #: It has one of the app's stores open, so it may serve the sessions of any folder.
    has_store_open: bool


def with_running(workspace: Workspace, sessions: Sequence[Session]) -> list[Session]:
    """Mark the sessions whose last turn is still going on.

    That takes a process of the app that was already there at the session's last message.
    """
    earliest = datetime.now(UTC) - LONGEST_SILENCE
    processes: dict[str, list[_Process]] = {}
    marked = []
    for session in sessions:
        if session.resumable and session.open_since and session.open_since > earliest:
            if session.app not in processes:
                processes[session.app] = _processes(workspace, session.app)
            latest_start = session.open_since.timestamp() + _START_TOLERANCE_SECONDS
            if any(
                process.started <= latest_start and _can_serve(process, session)
                for process in processes[session.app]
            ):
                session = session._replace(ended=None, running=True)
        marked.append(session)
    return marked


def _can_serve(process: _Process, session: Session) -> bool:
    folder = paths.project_key(session.directory)
    return process.has_store_open or paths.is_inside(paths.project_key(process.folder), folder)


def _processes(workspace: Workspace, app: str) -> list[_Process]:
    """List the running programs of an app."""
    import psutil

    program = apps.named(app).program
    stores = {os.path.realpath(s.path) for s in workspace.found.sources if s.app == app}
    found = []
    for process in psutil.process_iter():
        # It may have ended, or belong to another user.
        with suppress(psutil.Error, OSError):
            names = [process.name(), *map(paths.last_name, process.cmdline()[:1])]
            if any(name.lower().lstrip(".").startswith(program) for name in names):
                has_store_open = any(file.path in stores for file in process.open_files())
                found.append(_Process(process.create_time(), process.cwd(), has_store_open))
    return found
