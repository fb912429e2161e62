"""Salvage a database into the archive."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from opencode_introspect.apps.opencode.salvage.additions import Additions, SalvageContext
from opencode_introspect.apps.opencode.salvage.already_archived import AlreadyArchived
from opencode_introspect.apps.opencode.salvage.database_path import database_at
from opencode_introspect.apps.opencode.salvage.found_records import FoundRecords
from opencode_introspect.apps.opencode.salvage.outcome import Outcome
from opencode_introspect.apps.opencode.salvage.page_scan import PageScan
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.apps.opencode.salvage.row_shapes import SHARED
from opencode_introspect.apps.opencode.salvage.traces import has_traces
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.errors import NoDataError, SourceError
from opencode_introspect.model.records import SALVAGED, SALVAGED_ELSEWHERE, Copy, Record, Stored
from opencode_introspect.recovery.results import SalvagedSession, SalvageReport
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles
from opencode_introspect.support import jsonio
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.workspace import Workspace

__all__ = ["has_traces", "read_unarchived", "salvage_into"]

_BATCH_BYTES = 24_000_000
# Fewer than make the archive start worker processes, which would only copy the records around.
_BATCH_SESSIONS = 100
_MOST_TRIES = 3


class _FileChangedError(Exception):
    """A checkpoint rewrote pages between two reads of them."""


def salvage_path(workspace: Workspace, path: str | None) -> SalvageReport:
    """Salvage the database that a path stands for, by default the one in use."""
    database = database_at(path)
    report = salvage_into(workspace, database)
    if not report.recognised:
        raise SourceError(
            f"{tilde(database)} is empty or is not a SQLite database, and no WAL beside it holds "
            "any page. The file is as it was. If you have a copy of the database or of its WAL, "
            "name that: ocin salvage PATH"
        )
    return report


def salvage_into(workspace: Workspace, path: str) -> SalvageReport:
    """Add to the archive what it lacks of all that a database and its WAL hold."""
    with RawFiles(path, hold_wal=True) as files:
        _sync_quietly(workspace)
        jsonio.expect(files.size() + files.wal_size)
        salvage = _Salvage(workspace, files)
        for _ in range(_MOST_TRIES):
            with suppress(_FileChangedError):
                return salvage.run()
    raise SourceError(
        f"{tilde(path)} keeps changing, and each write can destroy what is left in it. All that "
        "was found so far is archived. Quit OpenCode, then run `ocin salvage` again."
    )


def read_unarchived(path: str, session_ids: list[str], reporter: Reporter) -> dict[str, Stored]:
    """All that a database's pages hold of some sessions. Nothing of it is kept anywhere."""
    found = {}
    with RawFiles(path, hold_wal=True) as files, closing(RowLocations()) as ledger:
        scan, nothing = PageScan(Image(files), ledger, reporter), AlreadyArchived(())
        context = _context(scan)
        for session_id in session_ids:
            versions = scan.versions(session_id.encode(), nothing.has_settled)
            if records := list(Additions(versions, nothing, context).records()):
                copy = Copy(SALVAGED, live=False, imported=True, vanished=0)
                found[session_id] = Stored(session_id, (copy,), records)
    return found


def _context(scan: PageScan) -> SalvageContext:
    shared = scan.versions(SHARED, AlreadyArchived(()).has_settled).newest()
    return SalvageContext(shared, scan.row, scan.reach.is_intact, now())


def _source_name(path: str) -> str:
    """Only a file in OpenCode's own folder is known to be from this machine."""
    database = locate.chosen_database() or os.path.join(locate.data_folder(), locate.MAIN_DATABASE)
    is_in_folder = os.path.dirname(path) == os.path.realpath(locate.data_folder())
    # A file that a repair set aside has the database's name with an ending.
    is_own = is_in_folder or path.startswith(os.path.realpath(database))
    return SALVAGED if is_own else SALVAGED_ELSEWHERE


def _sync_quietly(workspace: Workspace) -> None:
    """What SQLite can still read needs no salvage. That it cannot read the rest is no news."""
    quiet = Workspace(
        workspace.storage, workspace.given, Reporter(None, workspace.reporter.progress)
    )
    with closing(quiet), suppress(NoDataError, SourceError):
        quiet.sync()


class _Salvage:
    def __init__(self, workspace: Workspace, files: RawFiles) -> None:
        self.files, self.reporter = files, workspace.reporter
        self.archive: Archive = workspace.storage.archive()
        self.add = Workspace(workspace.storage, workspace.given, Reporter()).add
        self.finds = FoundRecords(_source_name(files.path), files.path)
        self.stamp = ""
        #: The sessions whose records are stored, and those whose records are still in `finds`.
        self.outcomes: dict[str, SalvagedSession] = {}
        self.pending: dict[str, SalvagedSession] = {}

    def run(self) -> SalvageReport:
        self.stamp = file_stamp(self.files.path)
        image = Image(self.files)
        with closing(RowLocations()) as ledger:
            scan = PageScan(image, ledger, self.reporter)
            context = _context(scan)
            owners = [owner for owner in ledger.owners() if owner != SHARED]
            for done, owner in enumerate(owners):
                self.reporter.progress("Salvaging", done, len(owners))
                self._session(scan, owner.decode(), context)
        self._store()
        found = tuple(self.outcomes.values())
        messages, parts = sum(s.messages for s in found), sum(s.parts for s in found)
        recognised = image.is_sqlite or bool(owners)
        return SalvageReport(len(found), messages, parts, self.files.path, found, recognised)

    def _held(self, session_id: str) -> Iterator[Record]:
        for shelf in self.archive.shelves(session_id):
            yield from self.archive.records(session_id, shelf.number)

    def _session(self, scan: PageScan, session_id: str, context: SalvageContext) -> None:
        if self.archive.is_forgotten(session_id):
            return
        held = AlreadyArchived(self._held(session_id))
        found = scan.versions(session_id.encode(), held.has_settled)
        parent_id = found.parent_id()
        if parent_id and not held.richness and self.archive.is_forgotten(parent_id):
            return  # A subagent that was already deleted when its parent was forgotten.
        if not (additions := Additions(found, held, context)):
            return
        outcome = Outcome(session_id, self.archive.copies(session_id), self._held(session_id))
        for record in additions.records():
            outcome.add(record)
            self.finds.add(session_id, record)
            if self.finds.bytes > _BATCH_BYTES:
                self._store()
        if described := outcome.describe():
            self.pending[session_id] = described
        if len(self.finds.records) >= _BATCH_SESSIONS:
            self._store()

    def _store(self) -> None:
        pending, self.pending = self.pending, {}
        if file_stamp(self.files.path) != self.stamp:
            self.finds.close()
            raise _FileChangedError
        for records in self.finds.records.values():
            problems: list[str] = []
            records += read_spills(os.path.dirname(self.files.path), records, problems)
            self.reporter.warn(*problems)
        if self.finds.records:
            self.add(self.finds)
        self.outcomes |= pending
