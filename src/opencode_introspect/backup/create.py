"""Make a verified, private copy of the archive, and of the apps' stores."""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import closing

import apsw

from opencode_introspect.archive import backups
from opencode_introspect.archive.file import open_archive
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.schema import FILE_NAME as ARCHIVE_NAME
from opencode_introspect.archive.store import Archive
from opencode_introspect.archive.verify import verify_all, verify_pages
from opencode_introspect.backup.prune import prune
from opencode_introspect.backup.results import Backup
from opencode_introspect.errors import InvalidInputError, StorageError, WriteError
from opencode_introspect.recovery import each_app
from opencode_introspect.recovery.disk_space import require_room
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.recovery.results import Counts
from opencode_introspect.support import folders
from opencode_introspect.support.database import Database
from opencode_introspect.support.file_stamps import file_size, folder_size
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.healing import warn_of_damage
from opencode_introspect.workspace.workspace import Workspace

DRAFT_PREFIX = ".ocin-backup-draft"


def back_up(workspace: Workspace, folder: str | None, keep: int | None) -> Backup:
    """Make a backup in `folder`. With `keep`, then delete all but that many of the newest."""
    if keep is not None and keep < 1:
        raise InvalidInputError(f"Keeping {keep} backups would delete the new one. Give 1 or more.")
    archive_path, reporter = workspace.storage.archive_path, workspace.reporter
    folder = os.path.abspath(os.path.expanduser(folder or backups.default_folder(archive_path)))
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InvalidInputError(f"{tilde(folder)} is not a folder. Name one to hold the backups.")
    with closing(Journal(archive_path)):  # No repair runs meanwhile, and no other backup.
        workspace.sync()
        archive = workspace.storage.archive()
        verify_all(archive, reporter)
        machine, machine_file = archive.machines.own(), MachineFile(archive_path)
        path, counts = _write(workspace, archive, folder)
        machine_file.set_backups(machine, [*machine_file.backups, path])
        removed = prune(archive, path, keep, reporter) if keep else []
        if removed:
            machine_file.set_backups(
                machine, [other for other in machine_file.backups if other not in removed]
            )
        warn_of_damage(workspace)
    return Backup(path, folder_size(path), counts, removed)


def _write(workspace: Workspace, archive: Archive, folder: str) -> tuple[str, Counts]:
    """Write a backup under a temporary name, verify it, and then give it its final name."""
    machine_id = archive.machines.own().id
    draft = os.path.join(folder, f"{DRAFT_PREFIX}-{machine_id}")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        counts = _copy_stores(workspace, draft, without=archive.forgotten())
        _copy_archive(archive, os.path.join(draft, ARCHIVE_NAME))
        while os.path.lexists(path := os.path.join(folder, backups.new_name(machine_id))):
            time.sleep(0.2)
        retry_while_in_use(os.rename, draft, path)
        folders.flush(folder)
    except (apsw.Error, StorageError) as error:
        if getattr(error, "path", "") == archive.db.path:
            raise
        raise WriteError(
            f"Cannot write a backup in {tilde(folder)}: {getattr(error, 'cause', error)}. Earlier "
            "ones are untouched. Make room there, or name another folder."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return path, counts


def _copy_archive(archive: Archive, path: str) -> None:
    require_room(os.path.dirname(path), file_size(archive.db.path))
    archive.db.copy_to(Database(path, checksums=True)).close()
    with closing(open_archive(path, read_only=True)) as copy:
        verify_pages(copy)


def _copy_stores(workspace: Workspace, folder: str, *, without: Collection[str]) -> Counts:
    """Have each app with a database copy it, and count what was copied."""
    counts = Counts()
    for app in each_app.with_data(workspace):
        if app.backup_name:
            counts = app.back_up(workspace, folder, without=without)
    return counts
