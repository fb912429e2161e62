"""Check the archive, have each app check its own stores, and combine the findings."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.archive import known_mirrors, replace
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS, Damage
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.store import Archive
from opencode_introspect.archive.verify import verify_all
from opencode_introspect.errors import NoDataError, NotFoundError
from opencode_introspect.install import status
from opencode_introspect.model.times import datetime_or_epoch, datetime_or_none
from opencode_introspect.recovery import each_app, mirror_checks
from opencode_introspect.recovery.phrases import count_sessions
from opencode_introspect.recovery.results import ArchiveState, Counts, Diagnosis, Problem, Store
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.healing import heal
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App

_ARCHIVE_DAMAGED = "archive-damaged"
_WORST_FIRST = ("error", "warning", "info")


def diagnose(
    workspace: Workspace, name: str | None, *, program: str | None, deep: bool
) -> Diagnosis:
    """Return all findings, worst first. With `name`, only those about that session."""
    storage = workspace.storage
    if deep and storage.has_archive():
        verify_all(storage.archive(), workspace.reporter)
    heal(workspace)
    # Resolving a name syncs, so the archive is described first.
    has_own_archive = storage.has_archive() and not workspace.source_paths
    archive_state = _describe(storage.archive()) if has_own_archive else None
    archiving = [] if name or workspace.source_paths else list(_archiving_findings(workspace))
    asked, name = _apps_to_ask(workspace, name)
    by_app = {
        app.name: diagnosis
        for app, diagnosis in each_app.answers(
            asked, lambda app: app.diagnose(workspace, name, program=program, deep=deep)
        )
    }
    session_id = next(iter(by_app.values())).session

    findings: list[Problem] = []
    if storage.has_archive():
        findings += _archive_findings(storage.archive(), storage.archive_path)
    if session_id:
        findings = [
            f._replace(sessions=(session_id,)) for f in findings if session_id in f.sessions
        ]
    stores: list[Store] = []
    for app_name, diagnosis in by_app.items():
        findings += [finding._replace(app=app_name) for finding in diagnosis.findings]
        stores += [store._replace(app=app_name) for store in diagnosis.stores]
    return Diagnosis(
        counts=_total([diagnosis.counts for diagnosis in by_app.values()]),
        findings=sorted(findings + archiving, key=lambda f: _WORST_FIRST.index(f.severity)),
        stores=stores,
        archive=archive_state,
        running=[pid for diagnosis in by_app.values() for pid in diagnosis.running],
        session=session_id,
    )


def _apps_to_ask(workspace: Workspace, name: str | None) -> "tuple[list[App], str | None]":
    """Choose the apps to check, and turn the name of a session into its id where possible."""
    if name is not None:
        # An app may know of a session that was gone before ocin could read it.
        with suppress(NoDataError, NotFoundError):
            session_id = workspace.resolve(name)
            workspace.sync_sessions([session_id])
            if copies := workspace.archive.copies(session_id):
                return [apps.named(copies[0].app)], session_id
    asked = each_app.with_data(workspace) if workspace.source_paths else apps.every()
    return asked, name


def _total(counts: list[Counts]) -> Counts:
    """Add up counts. A sum is unknown if one of its figures is."""
    columns = zip(*counts, strict=True)
    return Counts(*(None if None in column else sum(column) for column in columns))


def _archiving_findings(workspace: Workspace) -> Iterator[Problem]:
    """Report the apps in use whose automatic archiving is not set up, or has stopped working."""
    in_use = [
        source
        for app in apps.every()
        for source in workspace.found.sources
        if source.app == app.name and (app.uses_every_store or source.name == workspace.found.live)
    ]
    names = dict.fromkeys(source.app for source in in_use)
    if off := [name for name in names if not status.is_on(name)]:
        which = f" for {apps.named(off[0]).title}" if len(off) < len(names) else ""
        message = (
            f"Automatic archiving is off{which}. Sessions are archived only when you run ocin."
        )
        yield Problem("archiving-off", "info", message, (), "ocin install")
    archived = [source for source in in_use if source.app not in off]
    if archived and (cause := status.why_stopped(workspace, archived)):
        message = f"Automatic archiving has stopped. {cause}"
        yield Problem("archiving-stopped", "warning", message, (), "ocin install")
    yield from mirror_checks.findings(workspace.storage.archive_path)


def _describe(archive: Archive) -> ArchiveState:
    synced = max((source.synced or 0 for source in archive.sources().values()), default=0)
    return ArchiveState(
        path=archive.db.path,
        sessions=len(archive.session_tokens()),
        synced=datetime_or_none(synced) if synced else None,
    )


def _archive_findings(archive: Archive, path: str) -> Iterator[Problem]:
    if reported := archive.damage.reported():
        yield _damage_finding(archive, path, reported)
    elif set_aside := replace.set_aside_files(path):
        message = (
            "The archive was damaged, and ocin has rebuilt it. If that happens again, the disk may "
            f"be failing. You can delete the damaged file: {' '.join(map(tilde, set_aside))}"
        )
        yield Problem("archive-rebuilt", "info", message)


def _damage_finding(archive: Archive, path: str, reported: dict[str, Damage]) -> Problem:
    ids = tuple(sorted(reported.keys() - {UNKNOWN_SESSIONS}))
    wholly_lost = [session_id for session_id in ids if archive.session_token(session_id) is None]
    lost = []
    if wholly_lost:
        lost.append(f"all of {count_sessions(wholly_lost)}")
    if partly_lost := set(ids) - set(wholly_lost):
        lost.append(f"part of {count_sessions(partly_lost)}")
    if UNKNOWN_SESSIONS in reported:
        lost.append("possibly sessions that left no trace")
    noticed = datetime_or_epoch(min(damage.noticed for damage in reported.values())).astimezone()
    message = (
        f"On {noticed:%Y-%m-%d} the archive was found damaged, emptied or replaced. It lost "
        f"{', and '.join(lost)}. No app has that, but a backup may. With no "
        f"backup, `ocin doctor --dismiss {_ARCHIVE_DAMAGED}` accepts the loss."
    )
    fix = f"ocin sync {_backup_folder(path)}"
    if mirrors := known_mirrors.load(path):
        newest = max(mirrors, key=lambda folder: mirrors[folder].last_round)
        if mirrors[newest].last_round < noticed.timestamp() * 1000:  # It has not been tried yet.
            fix = mirror_checks.command_for(newest)
    return Problem(_ARCHIVE_DAMAGED, "error", message, ids, fix)


def _backup_folder(archive_path: str) -> str:
    """Name the folder of this machine's newest backup that is still there, or a placeholder."""
    made = MachineFile(archive_path).backups
    newest = next((path for path in reversed(made) if os.path.isdir(path)), None)
    return command_lines.quote(os.path.dirname(newest)) if newest else "BACKUP"
