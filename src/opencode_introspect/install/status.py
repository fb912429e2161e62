"""Tell whether automatic archiving is installed and working."""

import os
import time

from opencode_introspect.errors import SourceError
from opencode_introspect.install import host_paths, receipt
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

# After two days, the daily timer should have run twice.
_OVERDUE_SECONDS = 2 * 86_400


def automatic_archiving() -> list[str]:
    """Name the installed mechanisms that archive sessions. This starts no program."""
    installed = receipt.load()
    mechanisms = []
    if os.path.exists(host_paths.opencode_plugin()):
        mechanisms.append("OpenCode plugin")
    if "timer" in installed.programs:
        mechanisms.append(f"daily timer ({installed.scheduler})")
    return mechanisms


def why_stopped(workspace: Workspace) -> str | None:
    """Return the reason, if automatic archiving is installed but does not work.

    Call this before the workspace syncs, because a sync removes the evidence.
    """
    if not automatic_archiving():
        return None
    installed = receipt.load()
    for program in installed.programs.values():
        if not os.access(program, os.X_OK):
            return f"It runs {tilde(program)}, which is no longer there."
    if overdue := _oldest_overdue_change(workspace, installed.since):
        days = (time.time() - overdue) // 86_400
        return f"A session that changed {days:.0f} days ago had not been archived."
    return None


def _oldest_overdue_change(workspace: Workspace, installed: float) -> float | None:
    """Return the time of the oldest change that should have been archived by now."""
    archived_sources = workspace.archive.sources() if workspace.storage.has_archive() else {}
    for source in workspace.found.sources:
        if source.name == workspace.found.live:
            synced = (archived_sources[source.name].synced or 0) / 1000 if archived_sources else 0
            try:
                changes = [session.updated.timestamp() for session in source.list_sessions()]
            except SourceError:
                return None
            start, end = max(synced, installed), time.time() - _OVERDUE_SECONDS
            return min((change for change in changes if start < change < end), default=None)
    return None
