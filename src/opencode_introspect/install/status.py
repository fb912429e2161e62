"""Tell whether automatic archiving is installed and working."""

import os
import time

from opencode_introspect.apps.opencode import NAME as OPENCODE
from opencode_introspect.errors import SourceError
from opencode_introspect.install import hooks, host_paths, receipt
from opencode_introspect.model.sources import Source
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

# After two days, the daily timer should have run twice.
_OVERDUE_SECONDS = 2 * 86_400


def is_on(app: str) -> bool:
    """Tell whether anything is installed that archives an app's sessions."""
    if "timer" in receipt.load().programs:
        return True
    return os.path.exists(host_paths.opencode_plugin()) if app == OPENCODE else hooks.are_on()


def why_stopped(workspace: Workspace, stores: list[Source]) -> str | None:
    """Return the reason, if the automatic archiving of some stores does not work.

    Call this before the workspace syncs, because a sync removes the evidence.
    """
    installed = receipt.load()
    for program in installed.programs.values():
        if not os.access(program, os.X_OK):
            return f"It runs {tilde(program)}, which is no longer there."
    archived = workspace.storage.archive().sources() if workspace.storage.has_archive() else {}
    overdue = []
    for source in stores:
        synced = (archived[source.name].synced or 0) / 1000 if source.name in archived else 0
        overdue += _changes_between(
            source, max(synced, installed.since), time.time() - _OVERDUE_SECONDS
        )
    if overdue:
        days = (time.time() - min(overdue)) // 86_400
        return f"A session that changed {days:.0f} days ago had not been archived."
    return None


def _changes_between(source: Source, start: float, end: float) -> list[float]:
    """Return the times of the sessions whose last change was between two times."""
    if start >= end:
        return []
    try:
        changes = [session.updated.timestamp() for session in source.list_sessions()]
    except SourceError:
        return []
    return [change for change in changes if start < change < end]
