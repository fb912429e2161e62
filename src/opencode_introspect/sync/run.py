"""Archive all that is new in the apps' data, and add other stores and backups."""

import os
from collections.abc import Callable
from contextlib import closing
from functools import partial

from opencode_introspect import apps
from opencode_introspect.archive import verify
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.errors import SourceError, StorageError
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.sync.results import SyncReport
from opencode_introspect.workspace.workspace import Workspace


def sync(workspace: Workspace, paths: list[str], *, deep: bool) -> SyncReport:
    storage = workspace.storage
    before = storage.archive().session_tokens() if storage.has_archive() else {}
    if deep and storage.has_archive():
        verify.verify_all(storage.archive(), workspace.reporter)
    if paths:
        _Import(workspace, deep=deep).run(paths)
    workspace.sync(deep=deep)
    workspace.refresh()
    sign_if_due(workspace.index, workspace.reporter, eager=True)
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


class _Import:
    """Adds what is at some paths to the archive. One that fails stops none of the others."""

    def __init__(self, workspace: Workspace, *, deep: bool) -> None:
        self.workspace, self.reporter, self.deep = workspace, workspace.reporter, deep
        self.forgotten: dict[str, str | None] = {}
        #: A backup was itself damaged, so an older one may have more.
        self.met_damage = False

    def run(self, paths: list[str]) -> None:
        from opencode_introspect.workspace import source_paths

        workspace = self.workspace
        sorted_out = source_paths.sort_out(paths)
        found = apps.find_at(sorted_out.stores)
        self.reporter.warn(*found.warnings)
        own = {os.path.realpath(source.path) for source in workspace.found.sources}
        own.add(os.path.realpath(workspace.storage.archive_path))
        tasks: list[Callable[[], None]] = []
        for path in sorted_out.archives:
            if os.path.realpath(path) not in own:
                tasks.append(partial(self._add_backup, path))
        for source in found.sources:
            if os.path.realpath(source.path) not in own:
                tasks.append(partial(workspace.add, source, deep=self.deep))

        failures = [failure for task in tasks if (failure := self._attempt(task))]
        if failures and len(failures) == len(tasks):
            self.reporter.warn(*map(str, failures[1:]))
            raise failures[0]
        self.reporter.warn(*map(str, failures))

        archive = workspace.storage.archive()
        for path in sorted_out.older_archives:
            if not (self.met_damage or archive.damage.entries()):
                break
            if failure := self._attempt(partial(self._add_backup, path)):
                self.reporter.warn(str(failure))
        # A backup may have made this machine's own stores known, or asked for them to be read.
        workspace.look_again()
        workspace.sync()
        source_paths.adopt_forgotten(archive, self.forgotten)

    def _attempt(self, task: Callable[[], None]) -> SourceError | None:
        try:
            task()
        except SourceError as error:
            return error
        except StorageError as error:
            if getattr(error, "path", "") in ("", self.workspace.storage.archive_path):
                raise
            return SourceError(str(error))
        return None

    def _add_backup(self, path: str) -> None:
        from opencode_introspect.archive.machine_file import MachineFile
        from opencode_introspect.archive.merge import Merge
        from opencode_introspect.backup.ownership import was_made_here
        from opencode_introspect.workspace import source_paths

        archive = self.workspace.storage.archive()
        other, is_sound = source_paths.open_backup(path, self.reporter)
        with closing(other):
            is_own = was_made_here(archive, path, other.machines.own().id)
            merge = Merge(archive, other, is_own=is_own, as_seen=False)
            merge.run(self.reporter, deep=self.deep)
            self.forgotten |= other.forgotten()
            self.met_damage = not is_sound or UNKNOWN_SESSIONS in other.damage.entries()
        MachineFile(archive.db.path).add_backup_read(path)
        if is_own and not self.met_damage and archive.damage.entry(UNKNOWN_SESSIONS):
            with archive.db.writing():
                archive.damage.remove(UNKNOWN_SESSIONS)
            self.reporter.warn(
                "The archive has all that this backup has again. Nothing tells whether it also "
                "had sessions that are newer than the backup and that the app no longer has."
            )
