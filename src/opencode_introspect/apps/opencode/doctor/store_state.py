"""Gather the facts that checks and repair plans need. This never syncs the archive."""

import os
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING

from opencode_introspect import __version__
from opencode_introspect.apps.opencode import NAME, processes
from opencode_introspect.apps.opencode.doctor.installed_program import InstalledProgram
from opencode_introspect.apps.opencode.doctor.stuck.revivals import (
    FIRST_TO_REFUSE_FORMATS,
    RevivalPlan,
    find_revivals,
)
from opencode_introspect.apps.opencode.inspection import (
    database_facts,
    record_scan,
    row_validity,
)
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError, DatabaseFacts
from opencode_introspect.apps.opencode.inspection.json_store import (
    DamagedFile,
    find_damaged_files,
    find_wrong_projects,
)
from opencode_introspect.apps.opencode.inspection.misfiled import Misfiled, find_misfiled
from opencode_introspect.apps.opencode.inspection.other_stores import (
    JSON,
    OtherStore,
    inspect_store,
)
from opencode_introspect.apps.opencode.program import Version, version_of
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.sources import locate, wal
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.validation.records import is_newer_than_shapes
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.errors import SourceError
from opencode_introspect.model.records import SALVAGED, Stored
from opencode_introspect.recovery import each_app
from opencode_introspect.recovery.app_state import AppState
from opencode_introspect.recovery.repair_notes import RepairNotes
from opencode_introspect.support import command_lines
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.workspace.workspace import Workspace, no_data

if TYPE_CHECKING:
    from opencode_introspect.apps.opencode.salvage.session_tables import Listing


class StoreState(AppState):
    """What is known of OpenCode's database, its other stores, its program and the archive."""

    def __init__(
        self,
        workspace: Workspace,
        opencode: str | None = None,
        *,
        deep: bool = False,
        scan_records: bool = True,
        may_be_unused: bool = False,
    ) -> None:
        """`opencode` is the program's path. With `deep`, SQLite checks the whole database.

        Without `scan_records`, no message or part is read, and all of them count as valid.
        It is an error if OpenCode was never used here, unless it `may_be_unused`.
        """
        self._scans_records = scan_records
        self._deep = deep
        storage = workspace.storage
        # This comes first, because finding a backup's sources loads its archive.
        found = workspace.found
        self._sources = [source for source in found.sources if source.app == NAME]
        of_other_apps = {source.name for source in found.sources if source.app != NAME}
        self._live_name = "" if found.live in of_other_apps else found.live
        super().__init__(workspace, NAME)
        self.cache = JsonNotes(storage.index_path, "doctor.json")
        self.installed = InstalledProgram(opencode, self.cache)
        #: The source name and the path of the database that OpenCode uses, or would create.
        self.source_name, self.path = self._locate_database()
        archived_sources = self.archive.sources() if self.archive else {}
        archived_database = archived_sources.get(self.source_name)
        #: At least one sync has archived all of the database, and not just single sessions.
        self.was_fully_synced = bool(archived_database and archived_database.synced)

        workspace.close()  # Looking for other processes would drop this process's own locks.
        real_path = os.path.realpath(self.path)
        #: The processes that still write to a database file that was deleted.
        self.deleted_file_holders = processes.deleted_but_open(real_path) if self.path else {}
        self.running_pids = sorted({*processes.holders(real_path), *self.deleted_file_holders})
        self.database = DatabaseFacts(self.path)
        if not (may_be_unused or self._has_any_data()):
            raise no_data()

        self.scan = self._scan_records()
        if (
            deep
            and self.database.is_usable
            and (fault := database_facts.integrity_fault(self.path))
        ):
            self.database.mark_corrupt(fault)
        self.folders = Folders(self.database.schema.project_rules)

    def _has_any_data(self) -> bool:
        """Return whether there is any sign that OpenCode was used here."""
        if self._sources or self.database.wal_size or self.deleted_file_holders:
            return True
        if os.path.isdir(locate.data_folder()):
            return True
        if self.archive is None:
            return False
        # An archive that only other apps have filled does not mean that a database is missing.
        apps = {source.app for source in self.archive.sources().values()}
        return NAME in apps or not apps

    def _locate_database(self) -> tuple[str, str]:
        """Return the database's source name and path. The path is "" if `--source` has none."""
        live = self._live_name
        databases = {
            source.name: source.path
            for source in self._sources
            if isinstance(source, DatabaseSource)
        }
        if self.workspace.source_paths:
            return live, databases.get(live, "")
        if chosen := locate.chosen_database():
            return live, chosen
        name = locate.MAIN_DATABASE
        # Each release channel has its own file name, and only the program knows its channel.
        in_data_folder = {other for other in databases if os.path.basename(other) == other}
        if in_data_folder - {name}:
            likely = live if live in databases and name not in databases else name
            name = self.installed.new_database[0] or likely
        return name, os.path.join(locate.data_folder(), name)

    def _scan_records(self) -> record_scan.RecordScan:
        """Check every message and part. The result is cached until the database changes."""
        database = self.database
        nothing = record_scan.RecordScan(
            invalid_rows={}, unfinished=[], v2_part_counts={}, formatted={}
        )
        if not (self.can_check_rows and self._scans_records):
            return nothing

        source, schema = DatabaseSource(self.source_name, self.path), database.schema
        rules = f"{__version__} {self.allow_unknown} {schema.generation} "

        def run_scan() -> record_scan.RecordScan:
            since, earlier = self.cache.last("record scan")
            if since.startswith(rules) and not self._deep:
                changed = self._written_since(source, since.removeprefix(rules))
                if changed is not None:
                    earlier = record_scan.RecordScan(*earlier)
                    return record_scan.scan_again(
                        self.path, schema, self.allow_unknown, earlier, changed
                    )
            return record_scan.scan(self.path, schema, self.allow_unknown, self.workspace.reporter)

        try:
            stamp = rules + source.stamp()
            scan = record_scan.RecordScan(*self.cache.cached("record scan", stamp, run_scan))
        except DamageError as error:
            database.mark_corrupt(str(error))
            return nothing
        if database.schema.generation == 2:
            database.counts = database.counts._replace(parts=sum(scan.v2_part_counts.values()))
        return scan

    def _written_since(self, source: DatabaseSource, since: str) -> set[str] | None:
        """Return the sessions that may have changed after a stamp, or None if any may have."""
        if not all(map(wal.can_find, (*self.database.sessions, *self.database.without_row))):
            return None
        with closing(source):
            return source.written_since(since)

    @cached_property
    def newest_writer(self) -> Version:
        """The newest version of OpenCode that started a session in the database."""
        versions = {listed.version for listed in self.database.sessions.values()}
        return max(map(version_of, versions), default=())

    @property
    def allow_unknown(self) -> bool:
        """Whether record types that ocin does not know may be valid here.

        They may if a fork of OpenCode, or a release that is newer than ocin knows, wrote to the
        database.
        """
        is_fork = os.path.basename(self.path).startswith(("kilo", "mimocode"))
        return is_fork or is_newer_than_shapes(self.newest_writer)

    @cached_property
    def other_stores(self) -> dict[str, OtherStore]:
        """OpenCode's stores other than its current database, by source name."""
        stores = {}
        for source in self._sources:
            if source.path != self.database.path and os.path.exists(source.path):
                live = source.name == self._live_name and not self.uses_database
                try:
                    stores[source.name] = inspect_store(source, live=live)
                except SourceError as error:
                    self.workspace.reporter.warn(str(error))
        return stores

    @cached_property
    def uses_database(self) -> bool:
        """Whether OpenCode reads, or would read, its sessions from a database.

        It is False for exports, and for JSON files that an old OpenCode may still be using.
        """
        if not self.path:
            return False
        if self.database.state != "missing" or self.database.wal_size or not self._sources:
            return True
        has_other_database = any(isinstance(source, DatabaseSource) for source in self._sources)
        return has_other_database or self.installed.supports_database

    @cached_property
    def uses_only_other_apps(self) -> bool:
        """Whether there is data of another app, and neither OpenCode nor a store of it is here."""
        if self.installed.path or self._sources or self.database.wal_size:
            return False
        return bool(each_app.names_with_data(self.workspace) - {NAME})

    @cached_property
    def json_store(self) -> OtherStore | None:
        """The JSON files, if OpenCode uses them and not a database."""
        stores = (other for other in self.other_stores.values() if other.store.generation == JSON)
        return next((other for other in stores if other.store.live), None)

    @cached_property
    def damaged_files(self) -> list[DamagedFile]:
        """The JSON files in use that OpenCode cannot read."""
        if self.json_store is None:
            return []
        root, reporter = self.json_store.store.path, self.workspace.reporter
        return find_damaged_files(root, self.cache, reporter, deep=self._deep)

    @cached_property
    def json_projects(self) -> dict[str, str]:
        """For each session in the wrong project of the JSON files, the right project's id."""
        return find_wrong_projects(self.json_store) if self.json_store else {}

    @property
    def can_check_rows(self) -> bool:
        """Whether the database is intact and has a known schema, so its rows can be checked."""
        return self.database.is_usable and not self.database.schema.unknown_reason

    @cached_property
    def was_salvaged(self) -> bool:
        return self.archive is not None and SALVAGED in self.archive.sources()

    def head(self, session_id: str) -> Stored | None:
        """Return the archived records that describe a session, without its messages."""
        if self.archive is None or self.archive.session_token(session_id) is None:
            return None
        records = self.archive.records(session_id, HEAD_PACK)
        return Stored(session_id, self.archive.copies(session_id), records)

    @cached_property
    def misfiled(self) -> Misfiled:
        """The sessions that are stored under a folder or project where OpenCode does not look."""
        if not self.can_check_rows:
            return Misfiled(wrong_project=[], non_canonical=[], missing_folders={}, strays={})
        return find_misfiled(self.database, self.folders)

    @cached_property
    def invalid_rows(self) -> row_validity.InvalidRows:
        """The rows that stop OpenCode from opening or continuing each session."""
        if not self.can_check_rows:
            return {}
        return row_validity.find_invalid_rows(
            self.database, self.scan, self.invalid_projects, self.allow_unknown
        )

    @cached_property
    def revivals(self) -> dict[str, RevivalPlan]:
        """The sessions that open but no longer answer, each with the edits that revive it."""
        if self.json_store:
            from opencode_introspect.apps.opencode.doctor.stuck import json_sessions

            in_files = json_sessions.find_revivals_in_files(self.json_store)
            return {revival.session.id: revival for revival in in_files}
        if not self.can_check_rows:
            return {}
        formatted = self.scan.formatted if self.newest_writer >= FIRST_TO_REFUSE_FORMATS else {}
        try:
            found = find_revivals(self.database, formatted, is_running=bool(self.running_pids))
        except DamageError as error:
            self.workspace.reporter.warn(f"Cannot check for stuck sessions: {error}.")
            return {}
        return {revival.session.id: revival for revival in found}

    @cached_property
    def invalid_projects(self) -> list[str]:
        """The projects with a path that OpenCode refuses. One of them breaks its project list."""
        return row_validity.find_invalid_projects(self.database) if self.can_check_rows else []

    @cached_property
    def repair_notes(self) -> RepairNotes:
        return RepairNotes(self.workspace.storage.archive_path, self.path)

    @cached_property
    def sessions_in_pages(self) -> "Listing":
        """The sessions found by reading the file's pages. This works even if SQLite cannot."""
        from opencode_introspect.apps.opencode.salvage.session_tables import listing

        return listing(self.path)

    @property
    def command(self) -> str:
        """The start of an `ocin` command that reads the same sources as this run."""
        words = ["ocin"]
        for path in self.workspace.source_paths:
            words += ["--source", path]
        return command_lines.join(words)
