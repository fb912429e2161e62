"""Tell this machine's backups from those of other machines."""

import os

from opencode_introspect.archive import backups, machines
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.store import Archive


def belongs_to(archive: Archive, backup: BackupFolder) -> bool:
    """Whether a backup is this machine's alone, so that `--keep` may delete it."""
    if backup.machine_id == archive.machines.own().id:
        return True
    if backup.machine_id:
        return _is_in_own_folder(archive, backup.archive_path) and _is_listed(archive, backup)
    return not os.listdir(backup.path) or _is_own_format_1(archive, backup.archive_path)


def was_made_here(archive: Archive, path: str, machine_id: str) -> bool:
    """Whether the archive file at `path` is an earlier state of this one.

    That includes the time before this home was cloned, when it had another id.
    """
    if machine_id == machines.UNKNOWN.id:
        return _is_own_format_1(archive, path)
    is_beside = os.path.dirname(path) == os.path.dirname(archive.db.path)
    is_listed = _is_listed(archive, BackupFolder(os.path.dirname(path)))
    return machine_id == archive.machines.own().id or is_listed or is_beside


def _is_listed(archive: Archive, backup: BackupFolder) -> bool:
    return backup.name in map(os.path.basename, MachineFile(archive.db.path).backups)


def _is_own_format_1(archive: Archive, path: str) -> bool:
    return _is_in_own_folder(archive, path) or backups.have_one_origin(path, archive.db.path)


def _is_in_own_folder(archive: Archive, path: str) -> bool:
    """A link does not count, as it may lead to a folder that machines share."""
    own_folder = os.path.realpath(os.path.dirname(archive.db.path))
    return os.path.realpath(path).startswith(own_folder + os.sep)
