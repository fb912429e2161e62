"""Back up OpenCode's own files: its database and its spill files."""

import os
from collections.abc import Collection
from contextlib import suppress

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.writing import backup_copy, store_files
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.disk_space import require_room
from opencode_introspect.recovery.results import Counts
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace


def back_up(workspace: Workspace, folder: str, *, without: Collection[str]) -> Counts:
    """Copy the database and the spill files into `folder`, and count what was copied.

    Credentials, and the sessions in `without`, are left out.
    """
    state = StoreState(workspace, deep=True)
    database = state.database
    if database.state == "corrupt":
        raise WriteError(
            f"{tilde(state.path)} is corrupt ({database.damage}), so ocin made no backup and "
            "deleted no old one. Run `ocin doctor --deep`."
        )
    if not database.is_usable:
        if state.uses_database:
            warning = f"The database is {database.state}, so the backup has only the archive."
            workspace.reporter.warn(warning)
        return Counts()

    data_folder = locate.data_folder()
    spills = store_files.spill_files(data_folder)
    spill_bytes = sum(file_size(os.path.join(data_folder, key)) for key in spills)
    require_room(folder, database.size + database.wal_size + spill_bytes)
    copy = os.path.join(folder, locate.MAIN_DATABASE)
    backup_copy.copy_history(state.path, copy, without=without)
    if without:  # Only the sessions that were copied can tell which files are theirs.
        spills = backup_copy.spills_in_use(copy, spills)
    for key in spills:
        store_files.copy_spill(data_folder, folder, key)
    counts = DatabaseFacts(copy).counts
    if database.schema.generation == 2:
        # 2.x keeps parts inside messages. Only the scan of the original has counted them.
        return counts._replace(parts=None if without else database.counts.parts)
    return counts


def clean_backup(folder: str, *, without: Collection[str], rewrite: bool) -> None:
    """Remove the sessions in `without`, and their spill files, from an existing backup.

    With `rewrite`, the database is rewritten even if its tables have none of those sessions.
    """
    database = os.path.join(folder, locate.MAIN_DATABASE)
    if not os.path.exists(database):
        return
    if rewrite or backup_copy.has_any_of(database, without):
        draft = f"{database}.new"
        backup_copy.copy_history(database, draft, without=without)
        retry_while_in_use(os.replace, draft, database)
        for ending in ("-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.remove(database + ending)
    spills = store_files.spill_files(folder)
    for key in set(spills) - set(backup_copy.spills_in_use(database, spills)):
        os.remove(os.path.join(folder, key))


def set_aside_databases() -> list[str]:
    """List the copies of a database that repairs, OpenCode or the user have left beside it."""
    folders = {locate.data_folder(), os.path.dirname(locate.chosen_database() or "")}
    return sorted(
        os.path.join(folder, name)
        for folder in filter(os.path.isdir, folders)
        for name in os.listdir(folder)
        if ".db." in name and not name.endswith(("-wal", "-shm", "-journal"))
    )
