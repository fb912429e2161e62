"""Find the copies of a session that `forget` cannot remove."""

import os
from collections.abc import Iterator
from contextlib import closing

import apsw

from opencode_introspect import apps
from opencode_introspect.archive import backups, machines
from opencode_introspect.archive.file import open_database
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.schema import FILE_NAME
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import StorageError
from opencode_introspect.index import catalog
from opencode_introspect.model.records import is_salvaged
from opencode_introspect.resume.copies import copies_of
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace


def other_copies(workspace: Workspace, session_ids: list[str]) -> list[str]:
    """Describe each known copy of the sessions. Call this before they are forgotten."""
    if not session_ids:
        return []
    archive = workspace.archive
    set_aside = [path for app in apps.every() for path in app.set_aside_stores()]
    found = [
        *_sources(archive, session_ids),
        *(f"{tilde(path)}, a database that was set aside" for path in set_aside),
        *_backups(archive, session_ids),
        *_forks(workspace, session_ids[0]),
    ]
    return list(dict.fromkeys(found))


def _sources(archive: Archive, session_ids: list[str]) -> Iterator[str]:
    """Yield the other stores and machines that have the sessions."""
    own_id, names = archive.machines.own().id, archive.machines.names()
    for session_id in session_ids:
        for source, copy in archive.states(session_id).items():
            machine_id = archive.source(source).machine
            if machine_id not in ("", own_id):
                name = names.get(machine_id) or machines.UNKNOWN.id
                yield f"the archive of the machine {name}"
            elif not (copy.vanished or is_salvaged(source) or _is_in_use(archive, source)):
                yield tilde(apps.named(archive.source(source).app).source_path(source))


def _is_in_use(archive: Archive, source: str) -> bool:
    state = archive.source(source)
    is_own_store = apps.named(state.app).uses_every_store and not state.imported
    return is_own_store or source == archive.live_source()


def _backups(archive: Archive, session_ids: list[str]) -> Iterator[str]:
    """Yield the backups that have the sessions, from every known backup folder."""
    machine_file, default_folder = (
        MachineFile(archive.db.path),
        backups.default_folder(archive.db.path),
    )
    paths = [
        *(os.path.join(path, FILE_NAME) for path in machine_file.backups),
        *machine_file.backups_read,
    ]
    folders = {os.path.dirname(os.path.dirname(path)) for path in paths} | {default_folder}
    paths += [backup.archive_path for f in sorted(folders) for backup in backups.backups_in(f)]
    for path in paths:
        backup = os.path.dirname(path) if os.path.basename(path) == FILE_NAME else path
        folder = os.path.dirname(backup)
        forget_will_clean_it = default_folder == folder and not os.path.islink(folder)
        if forget_will_clean_it or folder == os.path.dirname(archive.db.path):
            continue
        if os.path.exists(path):
            if _may_have(path, session_ids):
                yield f"{tilde(backup)}, a backup"
        elif not (os.path.isdir(folder) and os.listdir(folder)):  # Its disk may be unplugged.
            yield f"the backups in {tilde(folder)}, which cannot be reached now"


def _may_have(path: str, session_ids: list[str]) -> bool:
    try:
        with closing(open_database(path, read_only=True)) as db:
            sql = "SELECT 1 FROM packs WHERE session = ?"
            return any(db.value(sql, (session_id,)) for session_id in session_ids)
    except (StorageError, apsw.Error):
        return True


def _forks(workspace: Workspace, session_id: str) -> Iterator[str]:
    """Yield a session's forks, or its original. A fork's first messages keep their old times."""
    rows = workspace.index.rows(
        """WITH starts AS (
            SELECT id, min(first) AS start, min(first) < created AS is_fork
            FROM pack_outlines JOIN sessions ON number = session GROUP BY id)
        SELECT other.id FROM starts own JOIN starts other USING (start)
        WHERE own.id = ?1 AND other.id != ?1 AND start > 0 AND (own.is_fork OR other.is_fork)""",
        (session_id,),
    )
    forks = catalog.by_ids(workspace.index, [id_ for (id_,) in rows])
    for session in catalog.by_ids(workspace.index, [session_id]).values():
        forks |= {copy.id: copy for copy in copies_of(workspace, session)}
    for fork in forks.values():
        yield f"session {fork.short_id}, a fork or copy with the same start: ocin forget {fork.id}"
