"""Delete older backups. A backup is deleted only if the kept backups hold all of its data."""

import os
import shutil
from collections import defaultdict
from contextlib import ExitStack, closing

from opencode_introspect.archive import backups, versions
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.repack import UNSURE
from opencode_introspect.archive.store import Archive
from opencode_introspect.backup.ownership import may_prune, was_made_here
from opencode_introspect.errors import SourceError, StorageError
from opencode_introspect.model.records import Record
from opencode_introspect.support import command_lines
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.source_paths import open_backup


def prune(archive: Archive, new_path: str, keep: int, reporter: Reporter) -> list[str]:
    """Delete this machine's backups beside a new one, except the newest `keep`.

    Returns the paths of those that were deleted.
    """
    older = [
        backup
        for backup in backups.backups_in(os.path.dirname(new_path))
        if backup.path != new_path
        and backup.has_own_name
        and not os.path.islink(backup.path)
        and _is_own(archive, backup)
    ]
    removed = []
    with ExitStack() as stack:
        kept = _Kept([BackupFolder(new_path), *older[: keep - 1]], stack)
        for backup in older[keep - 1 :]:
            if reason := _reason_to_keep(backup, kept, archive):
                reporter.warn(f"{tilde(backup.path)} was not deleted: {reason}")
                kept.backups.append(backup)
            else:
                retry_while_in_use(shutil.rmtree, backup.path)
                removed.append(backup.path)
    return sorted(removed)


def _is_own(archive: Archive, backup: BackupFolder) -> bool:
    if backup.machine_id:
        return may_prune(archive, backup)
    if not os.listdir(backup.path):
        return True
    try:  # Only the content of a backup of format 1 can tell.
        with closing(open_backup(backup.archive_path, Reporter()).archive) as other:
            return was_made_here(archive, other, backup.archive_path)
    except (SourceError, StorageError):
        return False


def _reason_to_keep(backup: BackupFolder, kept: "_Kept", archive: Archive) -> str | None:
    """Say why a backup must stay, or return None if the kept ones have all of it."""
    if not os.listdir(backup.path):
        return None
    unreadable = "it is damaged, so nothing proves that the newer backups have all of it."
    try:
        old, is_sound = open_backup(backup.archive_path, Reporter())
    except (SourceError, StorageError):
        return unreadable
    with closing(old):
        if not is_sound:
            return unreadable
        session_ids = old.session_tokens().keys() - archive.forgotten().keys()
        lacking = sum(not kept.hold(old, session_id) for session_id in session_ids)
    if lacking:
        return (
            f"the newer backups lack records of {lacking:,} of its sessions. To add them to the "
            f"archive: ocin sync {command_lines.quote(backup.path)}"
        )
    return None


class _Kept:
    """The backups that stay, newest first. Each is opened only if the newer ones lack something."""

    def __init__(self, kept: list[BackupFolder], stack: ExitStack) -> None:
        self.backups, self._stack = kept, stack
        self._archives: dict[BackupFolder, Archive | None] = {}

    def _archive(self, backup: BackupFolder) -> Archive | None:
        if backup not in self._archives:
            try:
                archive = open_backup(backup.archive_path, Reporter()).archive
                self._archives[backup] = self._stack.enter_context(closing(archive))
            except (SourceError, StorageError):
                self._archives[backup] = None
        return self._archives[backup]

    def hold(self, old: Archive, session_id: str) -> bool:
        """Whether together they have every record that `old` has of a session."""
        missing: list[Record] | None = None
        for archive in filter(None, map(self._archive, self.backups)):
            if _has_unread_rows(old, session_id) and not _is_in_database(archive, session_id):
                continue
            if archive.session_token(session_id) == old.session_token(session_id):
                return True
            if missing is None:
                missing = _records(old, session_id)
            archived_by_key = defaultdict(list)
            for record in _records(archive, session_id):
                archived_by_key[record.identity].append(record)
            missing = [
                record
                for record in missing
                if not versions.any_contains(archived_by_key[record.identity], record)
            ]
            if not missing:
                return True
        return False


def _records(archive: Archive, session_id: str) -> list[Record]:
    stored = archive.stored(session_id)
    return stored.records if stored else []


def _has_unread_rows(archive: Archive, session_id: str) -> bool:
    """Tell whether a session has a row too large to archive, which only a database holds."""
    return archive.fingerprint(archive.live_source(), session_id) == UNSURE


def _is_in_database(archive: Archive, session_id: str) -> bool:
    return archive.fingerprint(archive.live_source(), session_id) is not None
