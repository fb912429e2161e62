"""What is at the paths that the user names: OpenCode's own stores, backups and other archives."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from opencode_introspect.apps.opencode import APP
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.archive import backups, machines
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.file import has_archive_header
from opencode_introspect.archive.merge import Merge
from opencode_introspect.archive.rebuild import (
    OpenedArchive,
    OutsideFacts,
    open_or_rebuild,
    writable_copy,
)
from opencode_introspect.archive.replace import DAMAGED
from opencode_introspect.archive.schema import FILE_NAME
from opencode_introspect.archive.store import Archive, Origin
from opencode_introspect.archive.sync import sync_sessions
from opencode_introspect.errors import SourceError, StorageError
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.storage import Storage


class Given(NamedTuple):
    #: Data folders, databases, exports and folders of exports.
    stores: list[str]
    #: Archive files. Of a folder of backups, the newest of each machine.
    archives: list[str]
    #: The other backups' archive files, newest first.
    older_archives: list[str]


def sort_out(paths: Iterable[str]) -> Given:
    given = Given([], [], [])
    for typed in paths:
        path = os.path.abspath(os.path.expanduser(typed))
        archive = os.path.join(path, FILE_NAME) if os.path.isdir(path) else path
        in_folder = [b for b in backups.backups_in(path) if os.path.isfile(b.archive_path)]
        if _is_archive(archive):
            given.archives.append(archive)
            if set(locate.stores_in(path)) - {locate.MAIN_DATABASE}:  # It is a data folder too.
                given.stores.append(typed)
        elif in_folder and not locate.stores_in(path):
            newest = backups.newest_of_each_machine(in_folder)
            given.archives.extend(backup.archive_path for backup in newest)
            given.older_archives.extend(b.archive_path for b in in_folder if b not in newest)
        else:
            given.stores.append(typed)
    return given


def _is_archive(path: str) -> bool:
    name = os.path.basename(path)
    if not (name.startswith(FILE_NAME) and os.path.isfile(path)):
        return False
    is_in_backup = os.path.basename(os.path.dirname(path)).startswith(backups.PREFIX)
    try:
        return is_in_backup or name.startswith(FILE_NAME + DAMAGED) or has_archive_header(path)
    except StorageError as error:
        raise SourceError(f"Cannot read {tilde(path)}. Check who owns it.") from error


def _open(path: str, reporter: Reporter) -> OpenedArchive:
    machine = machines.UNKNOWN
    if machine_id := BackupFolder(os.path.dirname(path)).machine_id:
        machine = machine._replace(id=machine_id)
    opened = open_or_rebuild(path, OutsideFacts(machine), reporter)
    if not opened.is_sound:
        reporter.warn(f"{tilde(path)} is damaged. All that is intact in it was read.")
    return opened


def _database_beside(path: str, name: str) -> DatabaseSource | None:
    """A backup's copy of OpenCode's database, as the source `name`."""
    database = os.path.join(os.path.dirname(path), locate.MAIN_DATABASE)
    if os.path.basename(path) == FILE_NAME and os.path.isfile(database):
        return DatabaseSource(name, database)
    return None


def open_backup(path: str, reporter: Reporter) -> OpenedArchive:
    """Open the archive file of a backup, with whatever the database beside it adds.

    The database was copied a moment after the archive's last sync, so it can be a little newer.
    """
    archive, is_sound = _open(path, reporter)
    name = archive.live_source() or locate.MAIN_DATABASE
    source = _database_beside(path, name)
    if source is None:
        return OpenedArchive(archive, is_sound)
    with closing(source):
        try:
            survey = source.survey({}, "")
            known, forgotten = archive.fingerprints(name), archive.forgotten()
            found = survey.fingerprints.items()
            if newer := [i for i, now in found if known.get(i) != now and i not in forgotten]:
                # Its changes date from when the backup was made, not from now.
                archive = Archive(writable_copy(archive), clock=lambda: 0)
                archive.add_source(name, Origin(APP, archive.machines.own().id), imported=False)
                sync_sessions(archive, source, newer, reporter)
            reporter.warn(*survey.problems)
            return OpenedArchive(archive, is_sound and not survey.problems)
        except SourceError as error:
            reporter.warn(str(error))
            return OpenedArchive(archive, is_sound=False)


def show_in(storage: Storage, paths: Iterable[str], reporter: Reporter) -> locate.FoundSources:
    """Find the sources at some paths, and add the archives there to a scratch storage."""
    given = sort_out(paths)
    found = locate.given(given.stores)
    for path in given.archives:
        stamp, name = storage.shown_archives.get(path, ("", ""))
        if stamp != file_stamp(path):
            stamp = file_stamp(path)
            with closing(_open(path, reporter).archive) as other:
                Merge(storage.archive(), other, is_own=False, as_seen=True).run(reporter)
                adopt_forgotten(storage.archive(), other.forgotten())
                live = other.live_source() or locate.MAIN_DATABASE
                name = machines.shared_name(live, other.machines.own().id)
            storage.shown_archives[path] = stamp, name
        if database := _database_beside(path, name):
            found = found._replace(sources=[*found.sources, database], live=found.live or name)
    return found


def adopt_forgotten(archive: Archive, forgotten: dict[str, str | None]) -> None:
    """Keep out the sessions that another archive has forgotten. That never removes any."""
    with archive.db.writing():
        for session_id in forgotten.keys() - archive.forgotten().keys():
            if not archive.has_packs(session_id):
                archive.forget(session_id, forgotten[session_id])
