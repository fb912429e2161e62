"""Add other stores, exports and backups to the archive. If one fails, go on with the others."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from opencode_introspect import apps
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.merge import Merge
from opencode_introspect.archive.rebuild import OpenedArchive
from opencode_introspect.backup.ownership import was_made_here
from opencode_introspect.errors import SourceError, StorageError
from opencode_introspect.support.words import count
from opencode_introspect.workspace.source_paths import adopt_forgotten, open_backup, sort_paths
from opencode_introspect.workspace.workspace import Workspace


def import_paths(workspace: Workspace, paths: list[str], *, deep: bool) -> None:
    """Add the backups, stores and exports at `paths` to the archive.

    A path that cannot be read gives a warning. If none can be read, the first error is raised.
    """
    sorted_paths = sort_paths(paths)
    found = apps.find_at(sorted_paths.stores)
    workspace.reporter.warn(*found.warnings)
    local_paths = {os.path.realpath(source.path) for source in workspace.found.sources}
    local_paths.add(os.path.realpath(workspace.storage.archive_path))
    archives = [path for path in sorted_paths.archives if os.path.realpath(path) not in local_paths]
    local_folders = tuple(os.path.join(path, "") for path in local_paths)
    sources = [
        source
        for source in found.sources
        if not os.path.join(os.path.realpath(source.path), "").startswith(local_folders)
    ]

    importer = _Importer(workspace, deep=deep)
    importer.add_backups(archives)
    for source in sources:
        with importer.noting_failure():
            workspace.add(source, deep=deep)
    failures = importer.failures
    if failures and len(failures) == len(archives) + len(sources):
        workspace.reporter.warn(*map(str, failures[1:]))
        raise failures[0]

    for path in sorted_paths.older_archives:
        if importer.may_fill_a_gap(path):
            importer.add_backups([path])
    workspace.reporter.warn(*map(str, failures))
    # A backup may have made this machine's own stores known, or asked for them to be read.
    workspace.look_again()


class _Importer:
    def __init__(self, workspace: Workspace, *, deep: bool) -> None:
        self._workspace, self._deep = workspace, deep
        self.failures: list[SourceError] = []
        #: The machines whose most recently read backup was damaged or unreadable.
        self._incomplete: set[str | None] = set()

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """Note that a source cannot be read. A fault of this machine's own archive is raised."""
        try:
            yield
        except SourceError as error:
            self.failures.append(error)
        except StorageError as error:
            if getattr(error, "path", "") in ("", self._workspace.storage.archive_path):
                raise
            self.failures.append(SourceError(str(error)))

    def may_fill_a_gap(self, path: str) -> bool:
        """Whether an older backup is worth reading."""
        has_damage = bool(self._workspace.storage.archive().damage.entries())
        return has_damage or _machine_of(path) in self._incomplete

    def add_backups(self, paths: list[str]) -> None:
        """Merge some archive files. If one has forgotten a session, skip it in all of them."""
        with ExitStack() as stack:
            opened = {}
            for path in paths:
                self._incomplete.add(_machine_of(path))
                with self.noting_failure():
                    opened[path] = open_backup(path, self._workspace.reporter)
                    stack.enter_context(closing(opened[path].archive))
            for path, backup in opened.items():
                self._adopt_forgotten(path, backup)
            for path, backup in opened.items():
                with self.noting_failure():
                    self._merge(path, backup)

    def _adopt_forgotten(self, path: str, backup: OpenedArchive) -> None:
        """Forget the sessions that a backup lists as forgotten, unless this archive has them."""
        workspace, forgotten = self._workspace, backup.archive.forgotten()
        archive = workspace.storage.archive()
        if not forgotten.keys() - archive.forgotten().keys():
            return
        if not was_made_here(archive, backup.archive, path):
            if archive.damage.entry(UNKNOWN_SESSIONS):
                return  # They may be among the sessions that this archive has lost.
            if archive.session_tokens():  # Another machine must not hide what this one's app has.
                workspace.sync()
        if new := adopt_forgotten(archive, forgotten):
            MachineFile(archive.db.path).set_forgotten(archive.forgotten())
            workspace.reporter.warn(
                f"A backup says that {count(new, 'session')} had been forgotten, so that is left "
                "out. To allow one again: ocin forget --revoke SESSION"
            )

    def _merge(self, path: str, backup: OpenedArchive) -> None:
        archive, reporter = self._workspace.storage.archive(), self._workspace.reporter
        is_own = was_made_here(archive, backup.archive, path)
        Merge(archive, backup.archive, is_own=is_own, as_seen=False).run(reporter, deep=self._deep)
        MachineFile(archive.db.path).add_backup_read(path)
        if not backup.is_sound or backup.archive.damage.entry(UNKNOWN_SESSIONS):
            return
        self._incomplete.discard(_machine_of(path))
        if is_own and archive.damage.entry(UNKNOWN_SESSIONS):
            with archive.db.writing():
                archive.damage.remove(UNKNOWN_SESSIONS)
            reporter.warn(
                "The archive again has all that this backup has. It is not known whether it also "
                f"had newer sessions that {apps.titles()} no longer has."
            )


def _machine_of(archive_path: str) -> str | None:
    return BackupFolder(os.path.dirname(archive_path)).machine_id
