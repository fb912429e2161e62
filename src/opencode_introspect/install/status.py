"""Whether the archive fills by itself."""

import os
import time

from opencode_introspect.errors import SourceError
from opencode_introspect.install import host_paths, receipt
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

# The timer has had two chances by then.
_OVERDUE_SECONDS = 2 * 86_400


def automatic_archiving() -> list[str]:
    """The mechanisms that are installed, in words. This starts no program."""
    done = receipt.load()
    found = ["OpenCode plugin"] if os.path.exists(host_paths.opencode_plugin()) else []
    return found + ([f"daily timer ({done.scheduler})"] if "timer" in done.programs else [])


def why_stopped(workspace: Workspace) -> str | None:
    """A sentence, if automatic archiving is installed and does not work.

    Ask before the workspace syncs, which removes the evidence.
    """
    if not automatic_archiving():
        return None
    done = receipt.load()
    for program in done.programs.values():
        if not os.access(program, os.X_OK):
            return f"It runs {tilde(program)}, which is no longer there."
    if overdue := _overdue(workspace, done.since):
        days = (time.time() - overdue) // 86_400
        return f"A session that changed {days:.0f} days ago had not been archived."
    return None


def _overdue(workspace: Workspace, installed: float) -> float | None:
    """When the earliest change was made that a working mechanism would have archived by now."""
    known = workspace.archive.sources() if workspace.storage.has_archive() else {}
    for source in workspace.found.sources:
        if source.name == workspace.found.live:
            synced = (known[source.name].synced or 0) / 1000 if known else 0
            try:
                changes = [session.updated.timestamp() for session in source.glance()]
            except SourceError:
                return None
            start, end = max(synced, installed), time.time() - _OVERDUE_SECONDS
            return min((change for change in changes if start < change < end), default=None)
    return None
