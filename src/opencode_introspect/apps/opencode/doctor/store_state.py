"""All the facts that checks and plans rest on. Gathering them syncs nothing."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from opencode_introspect import __version__
from opencode_introspect.apps.opencode import NAME, processes
from opencode_introspect.apps.opencode.doctor.installed_program import InstalledProgram
from opencode_introspect.apps.opencode.doctor.repair_notes import RepairNotes
from opencode_introspect.apps.opencode.inspection import (
    database_facts,
    misfiled,
    other_stores,
    record_scan,
    refused_rows,
)
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError, Inspection
from opencode_introspect.apps.opencode.program import Version, version_of
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.validation.records import is_beyond_shapes
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import SourceError
from opencode_introspect.model.records import SALVAGED, Stored
from opencode_introspect.recovery.origins import Origins
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.workspace.workspace import Workspace, no_data

if TYPE_CHECKING:
    from opencode_introspect.apps.opencode.salvage.session_tables import Listing


class StoreState:
    def __init__(
        self, workspace: Workspace, opencode: str | None = None, deep: bool = False
    ) -> None:
        """`opencode` names the program. With `deep`, SQLite checks the whole database."""
        self.workspace, storage = workspace, workspace.storage
        found = workspace.found  # Finding a backup's sources loads its archive.
        self.archive: Archive | None = storage.archive() if storage.has_archive() else None
        self.cache = JsonNotes(storage.index_path, "doctor.json")
        self.installed = InstalledProgram(opencode, self.cache)
        #: The source name and the path of the database that OpenCode uses or would make.
        self.name, self.path = self._target()
        state = self.archive.sources().get(self.name) if self.archive else None
        self.was_archived_whole = bool(state and state.synced)
        workspace.close()  # Asking for the holders drops this process's own locks.
        real = os.path.realpath(self.path)
        #: The processes that write to a database which was deleted under them.
        self.adrift = processes.deleted_but_open(real) if self.path else {}
        self.running = sorted({*processes.holders(real), *self.adrift})
        self.database = Inspection(self.path)
        has_remains = self.database.wal_size or self.adrift or os.path.isdir(locate.data_folder())
        if not (found.sources or self.archive or has_remains):
            raise no_data()
        self.scan = self._scanned()
        if deep and self.database.usable and (fault := database_facts.integrity_fault(self.path)):
            self.database.mark_corrupt(fault)
        self.folders = Folders(self.database.schema.rules)

    def _target(self) -> tuple[str, str]:
        found = self.workspace.found
        databases = {s.name: s.path for s in found.sources if isinstance(s, DatabaseSource)}
        if self.workspace.given:
            return found.live, databases.get(found.live, "")
        if chosen := locate.chosen_database():
            return found.live, chosen
        name = locate.MAIN_DATABASE
        if any(os.path.basename(other) == other != name for other in databases):
            # Only the program itself knows its channel.
            likely = found.live if found.live in databases and name not in databases else name
            name = self.installed.new_database[0] or likely
        return name, os.path.join(locate.data_folder(), name)

    def _scanned(self) -> record_scan.RecordScan:
        database = self.database
        if not database.usable or database.schema.unknown:
            return record_scan.RecordScan({}, [], 0)
        stamp = f"{__version__} {self.open_ended} {DatabaseSource(self.name, self.path).stamp()}"
        try:
            found = self.cache.remembered(
                "scan",
                stamp,
                lambda: record_scan.scan(
                    self.path, database.schema, self.open_ended, self.workspace.reporter
                ),
            )
        except DamageError as error:
            database.mark_corrupt(str(error))
            return record_scan.RecordScan({}, [], 0)
        if database.schema.generation == 2:
            database.counts = database.counts._replace(parts=found[2])
        return record_scan.RecordScan(*found)

    @cached_property
    def newest_writer(self) -> Version:
        """The latest OpenCode that started a session in the database."""
        versions = {listed.version for listed in self.database.sessions.values()}
        return max(map(version_of, versions), default=())

    @property
    def open_ended(self) -> bool:
        """A type that the shapes lack may be right here, as a later OpenCode or a fork wrote it."""
        is_fork = os.path.basename(self.path).startswith(("kilo", "mimocode"))
        return is_fork or is_beyond_shapes(self.newest_writer)

    @cached_property
    def holdings(self) -> dict[str, other_stores.Holding]:
        """Every store but the database, by source name."""
        found = {}
        for source in self.workspace.found.sources:
            if source.path != self.database.path and os.path.exists(source.path):
                live = source.name == self.workspace.found.live and not self.uses_database
                try:
                    found[source.name] = other_stores.holding(source, live=live)
                except SourceError as error:
                    self.workspace.reporter.warn(str(error))
        return found

    @cached_property
    def uses_database(self) -> bool:
        """False for exports, and for JSON files that an old OpenCode may still be using."""
        if not self.path:
            return False
        sources = self.workspace.found.sources
        if self.database.state != "missing" or self.database.wal_size or not sources:
            return True
        return any(isinstance(s, DatabaseSource) for s in sources) or self.installed.has_database

    @property
    def is_examinable(self) -> bool:
        """The database's rows can be judged, and changed."""
        return self.database.usable and not self.database.schema.unknown

    @cached_property
    def forgotten(self) -> set[str]:
        return set(self.archive.forgotten()) if self.archive else set()

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.archive, NAME)

    @cached_property
    def was_salvaged(self) -> bool:
        return self.archive is not None and SALVAGED in self.archive.sources()

    def head(self, session_id: str) -> Stored | None:
        """The archived records that describe a session."""
        if self.archive is None or self.archive.session_token(session_id) is None:
            return None
        records = self.archive.records(session_id, HEAD_PACK)
        return Stored(session_id, self.archive.copies(session_id), records)

    @cached_property
    def filing(self) -> misfiled.Filing:
        if not self.is_examinable:
            return misfiled.Filing([], [], {})
        return misfiled.filing(self.database, self.folders)

    @cached_property
    def refused(self) -> refused_rows.Refused:
        """The rows that stop OpenCode from opening or continuing each session."""
        if not self.is_examinable:
            return {}
        return refused_rows.refused(
            self.database, self.scan, self.refused_projects, self.open_ended
        )

    @cached_property
    def refused_projects(self) -> list[str]:
        """The projects with a path that OpenCode refuses. One fails its list of projects."""
        return refused_rows.refused_projects(self.database) if self.is_examinable else []

    @cached_property
    def verdicts(self) -> RepairNotes:
        return RepairNotes(self.workspace.storage.archive_path, self.path)

    @cached_property
    def listing(self) -> "Listing":
        """The sessions in the database's pages, which needs no file that SQLite can open."""
        from opencode_introspect.apps.opencode.salvage.session_tables import listing

        return listing(self.path)

    @property
    def command(self) -> str:
        """How to start a command that reads the same history."""
        import shlex

        return shlex.join(["ocin", *(w for p in self.workspace.given for w in ("--source", p))])
