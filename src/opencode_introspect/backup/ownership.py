"""Tell this machine's backups from those of other machines."""

import os

from opencode_introspect.archive import backups, machines
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.store import Archive


def was_made_here(archive: Archive, other: Archive, path: str) -> bool:
    """Tell whether `other`, read from `path`, is an earlier state of this machine's archive.

    That includes the time before this home was cloned, when it had another id.
    """
    machine_id = other.machines.own().id
    if machine_id == machines.UNKNOWN.id:  # A backup of format 1.
        if _is_in_own_folder(archive, path):
            return True
        return backups.have_one_origin(path, archive.db.path) and _has_no_other_work(archive, other)
    is_set_aside = os.path.dirname(path) == os.path.dirname(archive.db.path)
    is_listed = _is_in_machine_file(archive, BackupFolder(os.path.dirname(path)))
    return machine_id == archive.machines.own().id or is_listed or is_set_aside


def may_prune(archive: Archive, backup: BackupFolder) -> bool:
    """Tell whether `--keep` may delete a backup, because this machine made it.

    Its name must have this machine's id. A cloned home has a new id, so a backup also counts if it
    is in the archive's own folder and `machine.json` lists it.
    """
    if backup.machine_id == archive.machines.own().id:
        return True
    return _is_in_own_folder(archive, backup.archive_path) and _is_in_machine_file(archive, backup)


def _has_no_other_work(archive: Archive, other: Archive) -> bool:
    """Whether this machine's own stores had every message that the other archive's stores had.

    If not, the other one is from a clone of this home, which has gone its own way.
    """
    watched = {name for name, source in other.sources().items() if not source.imported}
    for session_id in other.session_tokens():
        if archive.is_forgotten(session_id) or archive.damage.entry(session_id):
            continue
        if not _groups(other, session_id, watched) <= _groups(archive, session_id, watched):
            return False
    return True


def _groups(archive: Archive, session_id: str, sources: set[str]) -> set[str]:
    packs = archive.pack_infos(session_id)
    return {group for pack in packs for source in sources for group in pack.stamps.get(source, ())}


def _is_in_machine_file(archive: Archive, backup: BackupFolder) -> bool:
    return backup.name in map(os.path.basename, MachineFile(archive.db.path).backups)


def _is_in_own_folder(archive: Archive, path: str) -> bool:
    """Whether a path is in the archive's folder. A link to a shared folder does not count."""
    own_folder = os.path.realpath(os.path.dirname(archive.db.path))
    return os.path.realpath(path).startswith(own_folder + os.sep)
