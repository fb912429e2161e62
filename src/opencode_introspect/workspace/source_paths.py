"""Open the paths that the user names: stores, exports, backups and other archives."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

from opencode_introspect import apps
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
from opencode_introspect.model.sources import FoundSources, Source
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.storage import ShownArchive, Storage


class SortedPaths(NamedTuple):
    """Some paths, sorted by what is at each."""

    #: Data folders, databases, exports and folders of exports.
    stores: list[str]
    #: Archive files. For a folder of backups, this has each machine's newest backup.
    archives: list[str]
    #: The other backups' archive files, newest first.
    older_archives: list[str]


def sort_paths(paths: Iterable[str]) -> SortedPaths:
    """Sort paths into stores and archives. Expand a folder of backups to its backups."""
    sorted_paths = SortedPaths([], [], [])
    for typed in paths:
        path = os.path.abspath(os.path.expanduser(typed))
        archive = os.path.join(path, FILE_NAME) if os.path.isdir(path) else path
        in_folder = [b for b in backups.backups_in(path) if os.path.isfile(b.archive_path)]
        if _is_archive(archive):
            sorted_paths.archives.append(archive)
            if any(set(app.stores_in(path)) - {app.backup_name} for app in apps.every()):
                sorted_paths.stores.append(typed)
        elif in_folder and not any(app.stores_in(path) for app in apps.every()):
            newest = backups.newest_of_each_machine(in_folder)
            sorted_paths.archives.extend(backup.archive_path for backup in newest)
            sorted_paths.older_archives.extend(b.archive_path for b in in_folder if b not in newest)
        else:
            sorted_paths.stores.append(typed)
    return sorted_paths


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
    """Open another archive of any format, and warn if it is damaged."""
    machine = machines.UNKNOWN
    if machine_id := BackupFolder(os.path.dirname(path)).machine_id:
        machine = machine._replace(id=machine_id)
    opened = open_or_rebuild(path, OutsideFacts(machine), reporter)
    if not opened.is_sound:
        reporter.warn(f"{tilde(path)} is damaged. All that is intact in it was read.")
    return opened


def _stores_beside(path: str, live_source: str, machine_id: str = "") -> Iterator[Source]:
    """Open a backup's copies of the apps' stores, under the names that they have in an archive.

    With `machine_id`, those are the names in another machine's archive.
    """
    for app in apps.every():
        store = os.path.join(os.path.dirname(path), app.backup_name)
        if os.path.basename(path) == FILE_NAME and os.path.isfile(store):
            name = live_source or app.backup_name
            yield app.open_store(
                machines.shared_name(name, machine_id) if machine_id else name, store
            )


def open_backup(path: str, reporter: Reporter) -> OpenedArchive:
    """Open a backup's archive, with anything newer from the stores beside it.

    The stores were copied a moment after the archive's last sync, so they can have a little more.
    """
    archive, is_sound = _open(path, reporter)
    for source in _stores_beside(path, archive.live_source()):
        try:
            with closing(source):
                survey = source.survey({}, "")
                reporter.warn(*survey.problems)
                is_sound = is_sound and not survey.problems
                if newer := _newer_in(source, survey.fingerprints, archive):
                    # These changes date from when the backup was made, not from now.
                    archive = Archive(writable_copy(archive), clock=lambda: 0)
                    origin = Origin(source.app, archive.machines.own().id)
                    archive.add_source(source.name, origin, imported=False)
                    sync_sessions(archive, source, newer, reporter)
        except SourceError as error:
            reporter.warn(str(error))
            is_sound = False
    return OpenedArchive(archive, is_sound)


def _newer_in(source: Source, fingerprints: dict[str, str], archive: Archive) -> list[str]:
    """List the sessions whose state in a source differs from their state in an archive."""
    known, forgotten = archive.fingerprints(source.name), archive.forgotten()
    return [
        session_id
        for session_id, fingerprint in fingerprints.items()
        if known.get(session_id) != fingerprint and session_id not in forgotten
    ]


def open_given_paths(storage: Storage, paths: Iterable[str], reporter: Reporter) -> FoundSources:
    """Find the sources at the paths of `--source`, and load any archives there into `storage`."""
    sorted_paths = sort_paths(paths)
    found = apps.find_at(sorted_paths.stores)
    # A store is examined as the one in use, which makes sense only for a single backup.
    is_single = len(sorted_paths.archives) == 1
    for path in sorted_paths.archives:
        stamp = file_stamp(path)
        if path not in storage.shown_archives or storage.shown_archives[path].stamp != stamp:
            opened = _open(path, reporter) if is_single else open_backup(path, reporter)
            with closing(opened.archive) as other:
                adopt_forgotten(storage.archive(), other.forgotten())
                Merge(storage.archive(), other, is_own=False, as_seen=True).run(reporter)
                shown = ShownArchive(stamp, other.live_source(), other.machines.own().id)
            storage.shown_archives[path] = shown
        if is_single:
            shown = storage.shown_archives[path]
            for store in _stores_beside(path, shown.live_source, shown.machine_id):
                sources = [*found.sources, store]
                found = found._replace(sources=sources, live=found.live or store.name)
    return found


def adopt_forgotten(archive: Archive, forgotten: Mapping[str, str | None]) -> int:
    """Keep out the sessions that another archive has forgotten, and return how many are new.

    That never removes a session which this archive has, nor gives up on one that damage took.
    """
    with archive.db.writing():
        new = [
            session_id
            for session_id in forgotten.keys() - archive.forgotten().keys()
            if not (archive.has_packs(session_id) or archive.damage.entry(session_id))
        ]
        for session_id in new:
            archive.forget(session_id, forgotten[session_id])
    return len(new)
