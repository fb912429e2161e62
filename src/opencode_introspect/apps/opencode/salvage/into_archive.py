"""Run a salvage: scan a database's pages, and archive the records that are new."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress

from opencode_introspect.apps.opencode.salvage.additions import Additions, SalvageContext
from opencode_introspect.apps.opencode.salvage.already_archived import AlreadyArchived
from opencode_introspect.apps.opencode.salvage.database_path import resolve_database
from opencode_introspect.apps.opencode.salvage.found_records import FoundRecords
from opencode_introspect.apps.opencode.salvage.page_scan import PageScan
from opencode_introspect.apps.opencode.salvage.row_finder import NO_SESSION
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.apps.opencode.salvage.session_summary import SALVAGED_COPY, SessionSummary
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.errors import NoDataError, SourceError
from opencode_introspect.model.records import SALVAGED, SALVAGED_ELSEWHERE, Record, Stored
from opencode_introspect.recovery.results import SalvagedSession, SalvageReport
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles
from opencode_introspect.support import jsonio
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.workspace import Workspace

_BATCH_BYTES = 24_000_000
# With more sessions the archive would start worker processes, which would only copy the records.
_BATCH_SESSIONS = 100
_MAX_ATTEMPTS = 3


class _FileChangedError(Exception):
    """The database file changed during the salvage, so what was read may be inconsistent."""


def salvage_path(workspace: Workspace, path: str | None) -> SalvageReport:
    """Salvage the database that the user named, or else the one in use. Raise if it is not one."""
    database = resolve_database(path)
    report = salvage_into(workspace, database)
    if not report.recognised:
        raise SourceError(
            f"{tilde(database)} is empty or is not a SQLite database, and no WAL beside it holds "
            "any page. The file is as it was. If you have a copy of the database or of its WAL, "
            "name that: ocin salvage PATH"
        )
    return report


def salvage_into(workspace: Workspace, path: str, *, copy_wal: bool = True) -> SalvageReport:
    """Salvage the database file at `path` and its WAL. Start again if the file changes.

    Without `copy_wal` it needs no room for that copy, but no program may open the file to write.
    """
    with RawFiles(path, copy_wal=copy_wal) as files:
        _sync_quietly(workspace)
        jsonio.expect(files.size() + files.wal_size)
        salvage = _Salvage(workspace, files)
        for _ in range(_MAX_ATTEMPTS):
            with suppress(_FileChangedError):
                return salvage.run()
    raise SourceError(
        f"{tilde(path)} keeps changing, and each write can destroy what is left in it. All that "
        "was found so far is archived. Quit OpenCode, then run `ocin salvage` again."
    )


def read_unarchived(path: str, session_ids: list[str], reporter: Reporter) -> dict[str, Stored]:
    """Return all that a database's pages hold of some sessions, without archiving it."""
    sessions = {}
    with RawFiles(path, copy_wal=True) as files, closing(RowLocations()) as locations:
        scan = PageScan(Image(files), locations, reporter)
        context = _context(scan)
        for session_id in session_ids:
            versions = scan.versions(session_id.encode())
            additions = Additions(versions, AlreadyArchived(records=()), context)
            if records := list(additions.records()):
                sessions[session_id] = Stored(session_id, (SALVAGED_COPY,), records)
    return sessions


def _context(scan: PageScan) -> SalvageContext:
    return SalvageContext(
        shared_rows=scan.versions(NO_SESSION).newest(),
        read_row=scan.row,
        tables_are_intact=scan.reachability.is_intact,
        now=now(),
    )


def _source_name(path: str) -> str:
    """Return the archive's name for what is salvaged from a file.

    Only a file in OpenCode's own folder is known to come from this machine.
    """
    database = locate.chosen_database() or os.path.join(locate.data_folder(), locate.MAIN_DATABASE)
    is_in_folder = os.path.dirname(path) == os.path.realpath(locate.data_folder())
    # A file that a repair set aside has the database's name plus a suffix.
    is_from_this_machine = is_in_folder or path.startswith(os.path.realpath(database))
    return SALVAGED if is_from_this_machine else SALVAGED_ELSEWHERE


def _sync_quietly(workspace: Workspace) -> None:
    """Archive what SQLite can still read. Damage is expected here, so nothing is reported."""
    progress_only = Reporter(on_progress=workspace.reporter.progress)
    quiet = Workspace(workspace.storage, workspace.source_paths, progress_only)
    with closing(quiet), suppress(NoDataError, SourceError):
        quiet.sync()


class _Salvage:
    """The salvage of one file. What one attempt has archived still counts in the next."""

    def __init__(self, workspace: Workspace, files: RawFiles) -> None:
        self._files = files
        self._reporter = workspace.reporter
        self._archive: Archive = workspace.storage.archive()
        self._silent_workspace = Workspace(workspace.storage, workspace.source_paths, Reporter())
        self._batch = FoundRecords(_source_name(files.path), files.path)
        self._stamp_at_start = ""
        # The results for the sessions that are archived, and for those still in the batch.
        self._stored_results: dict[str, SalvagedSession] = {}
        self._batch_results: dict[str, SalvagedSession] = {}

    def run(self) -> SalvageReport:
        """Make one attempt. Raise `_FileChangedError` if the file changes meanwhile."""
        self._stamp_at_start = file_stamp(self._files.path)
        image = Image(self._files)
        with closing(RowLocations()) as locations:
            scan = PageScan(image, locations, self._reporter)
            context = _context(scan)
            for done, session_id in enumerate(scan.session_ids):
                self._reporter.progress("Salvaging", done, len(scan.session_ids))
                self._salvage_session(scan, session_id.decode(), context)
        self._store_batch()
        sessions = tuple(self._stored_results.values())
        return SalvageReport(
            sessions=len(sessions),
            messages=sum(session.messages for session in sessions),
            parts=sum(session.parts for session in sessions),
            path=self._files.path,
            found=sessions,
            recognised=image.is_sqlite or bool(scan.session_ids),
        )

    def _archived_records(self, session_id: str) -> Iterator[Record]:
        for pack in self._archive.pack_infos(session_id):
            yield from self._archive.records(session_id, pack.number)

    def _salvage_session(self, scan: PageScan, session_id: str, context: SalvageContext) -> None:
        if self._archive.is_forgotten(session_id):
            return
        archived = AlreadyArchived(self._archived_records(session_id))
        versions = scan.versions(session_id.encode(), skip=archived.has_complete)
        parent_id = versions.parent_id()
        if parent_id and archived.is_empty and self._archive.is_forgotten(parent_id):
            return  # This subagent was already deleted when its parent was forgotten.
        additions = Additions(versions, archived, context)
        if not additions:
            return

        copies = self._archive.copies(session_id)
        summary = SessionSummary(session_id, copies, self._archived_records(session_id))
        for record in additions.records():
            summary.add(record)
            self._batch.add(session_id, record)
            if self._batch.total_bytes > _BATCH_BYTES:
                self._store_batch()
        if result := summary.result():
            self._batch_results[session_id] = result
        if len(self._batch.records) >= _BATCH_SESSIONS:
            self._store_batch()

    def _store_batch(self) -> None:
        """Archive the batch with its spill files and empty it. Discard it if the file changed."""
        results, self._batch_results = self._batch_results, {}
        if file_stamp(self._files.path) != self._stamp_at_start:
            self._batch.close()
            raise _FileChangedError
        for records in self._batch.records.values():
            problems: list[str] = []
            records += read_spills(os.path.dirname(self._files.path), records, problems)
            self._reporter.warn(*problems)
        if self._batch.records:
            self._silent_workspace.add(self._batch)  # This also closes, and so empties, the batch.
        self._stored_results |= results
