"""After damage to the archive: refill it from the apps, and report what is still missing."""

from contextlib import suppress

from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.errors import SourceError
from opencode_introspect.workspace.workspace import Workspace


def heal(workspace: Workspace) -> None:
    """Read the damaged sessions from the apps again. After a rebuild, warn of what is left."""
    storage = workspace.storage
    if not storage.has_archive():
        return
    damaged = storage.archive().damage.entries()
    with suppress(SourceError):  # The task that follows will report it.
        if UNKNOWN_SESSIONS in damaged or storage.needs_healing:
            workspace.sync()
        elif damaged:
            workspace.sync_sessions(sorted(damaged))
    if damaged:
        workspace.look_again()
    if storage.needs_healing:
        storage.needs_healing = False
        warn_of_damage(workspace)


def warn_of_damage(workspace: Workspace) -> None:
    reported = workspace.storage.archive().damage.reported()
    if reported:
        known = len(reported.keys() - {UNKNOWN_SESSIONS})
        extent = f"{known:,} of the sessions" if known else "perhaps some sessions"
        workspace.reporter.warn(
            f"The archive no longer has {extent} that it had, in whole or in part. "
            "`ocin doctor` tells more, and `ocin sync BACKUP` brings them back."
        )


def dismiss_damage(workspace: Workspace) -> int:
    """Stop reporting the data lost to damage. Return the number of affected sessions."""
    heal(workspace)
    archive = workspace.archive
    with archive.db.writing():
        ids = list(archive.damage.reported())
        archive.damage.dismiss(ids)
        archive.damage.remove(UNKNOWN_SESSIONS)
        archive.touch(filter(archive.has_packs, ids))
    return len(set(ids) - {UNKNOWN_SESSIONS})
