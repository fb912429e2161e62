"""Make a verified, private copy of the archive, OpenCode's database and the spill files."""

import os
import shutil
import time
from contextlib import closing

import apsw

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import database_facts
from opencode_introspect.apps.opencode.repair import applying, preflight
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.writing import backup_copy, store_files
from opencode_introspect.apps.opencode.writing.database import WriteError
from opencode_introspect.archive import backups
from opencode_introspect.archive.file import open_archive
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.schema import FILE_NAME as ARCHIVE_NAME
from opencode_introspect.archive.store import Archive
from opencode_introspect.archive.verify import verify_all, verify_pages
from opencode_introspect.backup.prune import prune
from opencode_introspect.errors import InvalidInputError, StorageError
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.recovery.results import Backup, Counts
from opencode_introspect.support import folders
from opencode_introspect.support.database import Database
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

DRAFT_PREFIX = ".ocin-backup-draft"


def back_up(workspace: Workspace, folder: str | None, keep: int | None) -> Backup:
    if keep is not None and keep < 1:
        raise InvalidInputError(f"Keeping {keep} backups would delete the new one. Give 1 or more.")
    archive_path, reporter = workspace.storage.archive_path, workspace.reporter
    folder = os.path.abspath(os.path.expanduser(folder or backups.default_folder(archive_path)))
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InvalidInputError(f"{tilde(folder)} is not a folder. Name one to hold the backups.")
    scene = StoreState(workspace, deep=True)
    if scene.database.state == "corrupt":
        raise WriteError(
            f"{tilde(scene.path)} is corrupt ({scene.database.damage}), so no backup was made and "
            "none deleted. Run `ocin doctor --deep`."
        )
    with closing(Journal(archive_path)):  # No repair runs meanwhile, and no other backup.
        applying.sync(workspace)
        archive = workspace.storage.archive()
        verify_all(archive, reporter)
        machine, noted = archive.machines.own(), MachineFile(archive_path)
        path, counts = _write(scene, archive, folder)
        noted.set_backups(machine, [*noted.backups, path])
        removed = prune(archive, path, keep, reporter) if keep else []
        if removed:
            noted.set_backups(machine, [other for other in noted.backups if other not in removed])
        workspace.warn_of_damage()
    size = sum(os.path.getsize(os.path.join(d, n)) for d, _, names in os.walk(path) for n in names)
    return Backup(path, size, counts, removed)


def _write(scene: StoreState, archive: Archive, folder: str) -> tuple[str, Counts]:
    """Write a backup under a temporary name, and give it its own once it is verified."""
    spills = store_files.spill_files(locate.data_folder())
    copied = (archive.db.path, *(os.path.join(locate.data_folder(), key) for key in spills))
    needed = scene.database.size + scene.database.wal_size + sum(map(file_size, copied))
    preflight.require_room(folder, needed)
    machine_id = archive.machines.own().id
    draft = os.path.join(folder, f"{DRAFT_PREFIX}-{machine_id}")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        counts = _copy_store(scene, archive, draft, spills)
        _copy_archive(archive, os.path.join(draft, ARCHIVE_NAME))
        while os.path.lexists(path := os.path.join(folder, backups.new_name(machine_id))):
            time.sleep(0.2)
        os.rename(draft, path)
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
    archive.db.copy_to(Database(path, checksums=True)).close()
    with closing(open_archive(path, read_only=True)) as copy:
        verify_pages(copy)


def _copy_store(scene: StoreState, archive: Archive, draft: str, spills: list[str]) -> Counts:
    if not scene.database.usable:
        if scene.uses_database:
            warning = f"The database is {scene.database.state}, so the backup has only the archive."
            scene.workspace.reporter.warn(warning)
        return Counts()
    database, forgotten = os.path.join(draft, locate.MAIN_DATABASE), archive.forgotten()
    backup_copy.copy_history(scene.path, database, without=forgotten)
    if forgotten:  # Only the sessions that were copied can tell which files are theirs.
        spills = backup_copy.spills_in_use(database, spills)
    for key in spills:
        store_files.copy_spill(locate.data_folder(), draft, key)
    counts = database_facts.Inspection(database).counts
    return counts._replace(parts=counts.parts or scene.database.counts.parts)
