"""Remove a session from every file in the product's own folders, and name the other copies."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

import apsw

from opencode_introspect import apps
from opencode_introspect.archive import backups, replace
from opencode_introspect.archive.backups import BackupFolder
from opencode_introspect.archive.file import OlderFormatError, open_archive
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.rebuild import OutsideFacts
from opencode_introspect.archive.store import Archive
from opencode_introspect.backup.create import DRAFT_PREFIX
from opencode_introspect.errors import NotFoundError, OcinError
from opencode_introspect.forget.other_copies import other_copies
from opencode_introspect.index import catalog
from opencode_introspect.index.erase import erase
from opencode_introspect.mirror.run import remove_forgotten
from opencode_introspect.model.names import SHORT_ID_LENGTH
from opencode_introspect.model.session import Session
from opencode_introspect.model.titles import place_in
from opencode_introspect.recovery import journal
from opencode_introspect.support import folders
from opencode_introspect.support.database import CorruptError
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace import names
from opencode_introspect.workspace.workspace import Workspace

Forgotten = Mapping[str, str | None]


def forget(workspace: Workspace, name: str, *, apply: bool) -> list[Session]:
    """Return a session and its subagents. With `apply`, erase them from all of ocin's files."""
    family, found = _family(workspace, name)
    named = found.get(family[0]) if family else None
    if named and (apply or place_in(name, named)):
        names.require_exact(name, named)
    if apply:
        archive = workspace.archive
        copies = other_copies(workspace, family)
        with archive.db.writing():
            for member in family:
                archive.forget(member, family[0])
        # Erase every session ever forgotten, in case an earlier run was killed halfway.
        forgotten = archive.forgotten()
        MachineFile(archive.db.path).set_forgotten(forgotten)
        journal.erase(archive.db.path, forgotten)
        erase(workspace.index, forgotten)
        archive.db.compact()
        with closing(journal.Journal(archive.db.path)):  # No backup is being made meanwhile.
            copies += _clean_own_folder(archive.db.path, forgotten, workspace.reporter)
        copies += remove_forgotten(workspace, family)
        if copies:
            lines = "".join(f"\n  {copy}" for copy in dict.fromkeys(copies))
            workspace.reporter.warn(f"These copies were not touched, and may still hold it:{lines}")
    return [found[member] for member in family if member in found]


def revoke(workspace: Workspace, name: str) -> str:
    """Let a forgotten session be archived again, and return its id."""
    archive = workspace.archive
    if (session_id := names.forgotten(workspace, name)) is None:
        ids = " ".join(sorted(archive.forgotten())) or "none"
        raise NotFoundError(f"{name!r} is not one of the forgotten sessions, which are: {ids}")
    with archive.db.writing():
        archive.allow_again(session_id)
        MachineFile(archive.db.path).set_forgotten(archive.forgotten())
    return session_id


def _family(workspace: Workspace, name: str) -> tuple[list[str], dict[str, Session]]:
    """Return the ids of a session and its subagents, and a description of each that has one."""
    try:
        session_id = names.resolve(workspace, name, strict=True)
    except NotFoundError:
        if lost := names.lost_to_damage(workspace, name):
            return [lost], {}
        if len(name) >= SHORT_ID_LENGTH and names.forgotten(workspace, name):
            return [], {}
        raise
    workspace.refresh()
    family = catalog.family(workspace.index, session_id)
    return family, catalog.by_ids(workspace.index, family)


def _clean_own_folder(archive_path: str, forgotten: Forgotten, reporter: Reporter) -> Iterator[str]:
    """Clean the backups and the set-aside archives. Yields those that could not be cleaned."""
    folder = backups.default_folder(archive_path)
    for draft in replace.drafts(archive_path):
        with suppress(FileNotFoundError):
            os.remove(draft)
    if os.path.isdir(folder):
        for file_name in os.listdir(folder):
            if file_name.startswith(DRAFT_PREFIX) and not os.path.islink(folder):
                shutil.rmtree(os.path.join(folder, file_name))
    cleaners = dict.fromkeys(replace.set_aside_files(archive_path), _rewrite_without)
    if not os.path.islink(folder):  # A link may lead to a folder that machines share.
        cleaners |= {backup.path: _clean_backup for backup in backups.backups_in(folder)}
    for path, clean in cleaners.items():
        try:
            clean(path, forgotten, reporter)
        except (OcinError, OSError, apsw.Error) as error:
            yield f"{tilde(path)}, which could not be cleaned: {error}"


def _clean_backup(path: str, forgotten: Forgotten, reporter: Reporter) -> None:
    backup, is_format_1 = BackupFolder(path), False
    if os.path.exists(backup.archive_path):
        try:
            with closing(open_archive(backup.archive_path)) as archive:
                _forget_in(archive, forgotten)
        except (OlderFormatError, CorruptError) as error:
            is_format_1 = isinstance(error, OlderFormatError)
            _rewrite_without(backup.archive_path, forgotten, reporter)
    for app in apps.every():
        # A backup of format 1 has the store's free pages too, which can hold a deleted session.
        app.clean_backup(path, without=forgotten, rewrite=is_format_1)


def _forget_in(archive: Archive, forgotten: Forgotten) -> None:
    new = forgotten.keys() - archive.forgotten().keys()
    had_any = any(map(archive.has_packs, new))
    with archive.db.writing():
        for session_id in new:
            archive.forget(session_id, forgotten[session_id])
    if had_any:
        archive.db.compact()


def _rewrite_without(path: str, forgotten: Forgotten, reporter: Reporter) -> None:
    """Rebuild an archive too damaged to edit, keeping all intact data that is not forgotten."""
    replace.replace(
        path, folders.inode_of(path), OutsideFacts(forgotten=forgotten), reporter, keep=False
    )
