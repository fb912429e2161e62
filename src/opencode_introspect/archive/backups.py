"""Backups in a folder: their names, whose they are, and which is the newest of each machine."""

import os
import re
import time
from contextlib import closing
from typing import NamedTuple

import apsw

from opencode_introspect.archive.file import open_database
from opencode_introspect.archive.schema import FILE_NAME
from opencode_introspect.errors import StorageError

PREFIX = "ocin-backup-"
# The name of a backup of format 1 has no machine id.
_NAME = rf"{PREFIX}\d{{8}}-\d{{6}}(?:-([0-9a-f]{{12}}))?"


class BackupFolder(NamedTuple):
    """One backup. Its folder's name tells when it was made, and by which machine."""

    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def archive_path(self) -> str:
        return os.path.join(self.path, FILE_NAME)

    @property
    def has_own_name(self) -> bool:
        """Whether it still has the name that `backup` gave it."""
        return re.fullmatch(_NAME, self.name) is not None

    @property
    def machine_id(self) -> str | None:
        named = re.match(_NAME, self.name)
        return named[1] if named else None


def default_folder(archive_path: str) -> str:
    return os.path.join(os.path.dirname(archive_path), "backups")


def new_name(machine_id: str) -> str:
    return f"{PREFIX}{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{machine_id}"


def backups_in(folder: str) -> list[BackupFolder]:
    """List the backups of all machines in a folder, newest first."""
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    paths = (os.path.join(folder, name) for name in names if name.startswith(PREFIX))
    return [BackupFolder(path) for path in sorted(paths, reverse=True) if os.path.isdir(path)]


def newest_of_each_machine(backups: list[BackupFolder]) -> list[BackupFolder]:
    """Choose each machine's newest backup, from a list that is sorted newest first.

    A backup of format 1 does not say whose it is, so all of those are chosen.
    """
    newest: list[BackupFolder] = []
    for backup in backups:
        if not backup.machine_id or all(backup.machine_id != other.machine_id for other in newest):
            newest.append(backup)
    return newest


def have_one_origin(first_path: str, second_path: str) -> bool:
    """Return whether two archive files descend from the same one.

    Each pack has a random token, which it keeps until it changes, also through a migration.
    """
    return not _pack_tokens(first_path).isdisjoint(_pack_tokens(second_path))


def _pack_tokens(path: str) -> set[int]:
    try:
        with closing(open_database(path, read_only=True)) as db:
            return {token for (token,) in db.rows("SELECT token FROM packs")}
    except (StorageError, apsw.Error):
        return set()
