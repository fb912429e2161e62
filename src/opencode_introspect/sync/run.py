"""Archive all that is new in the apps' data, and add other stores and backups."""

import os

from opencode_introspect.archive import known_mirrors, verify
from opencode_introspect.search import passages
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.sync.results import SyncReport
from opencode_introspect.workspace.workspace import Workspace


def sync(workspace: Workspace, paths: list[str], *, deep: bool) -> SyncReport:
    """Sync, update the index, and verify a part of the archive. With `deep`, verify all of it."""
    storage = workspace.storage
    before = storage.archive().session_tokens() if storage.has_archive() else {}
    if deep and storage.has_archive():
        verify.verify_all(storage.archive(), workspace.reporter)
    if paths:
        from opencode_introspect.sync.importing import import_paths

        import_paths(workspace, paths, deep=deep)
    mirrors = [m for m in known_mirrors.load(storage.archive_path).values() if m.automatic]
    if mirrors:
        storage.archive()  # A new machine has no data, and gets all of it from the mirror.
    workspace.sync(deep=deep, will_index=True)
    if mirrors:
        from opencode_introspect.mirror.run import mirror_automatically

        mirror_automatically(workspace)
    workspace.refresh()
    sign_if_due(workspace.index, workspace.reporter, eager=True)
    passages.add_new(workspace.index, workspace.reporter)
    archive, index = workspace.archive, workspace.index
    if not deep:
        first = index.value("SELECT next_to_verify FROM state")
        if (following := verify.verify_slice(archive, first)) != first:
            index.run("UPDATE state SET next_to_verify = ?", (following,))

    after = archive.session_tokens()
    sql = "SELECT count(*) FROM sessions WHERE state = ?"
    return SyncReport(
        changed=len(after.items() - before.items()),
        sessions=len(after),
        gone=index.value(sql, ("gone",)),
        archive=archive.db.path,
        archive_bytes=os.path.getsize(archive.db.path),
        elsewhere=index.value(sql, ("elsewhere",)),
        damaged=len(archive.damage.reported()),
    )
