"""Read a database of OpenCode 1.2 or later: its 1.x tables, its 2.x tables, or both.

Most commands only ask for the stamp, so the modules that read rows are imported on first use.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import apsw

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.sources.background_output import (
    OutputFiles,
    without_file_sizes,
)
from opencode_introspect.support.file_stamps import file_size, file_stamp

if TYPE_CHECKING:
    from opencode_introspect.apps.opencode.sources.rows import Rows
    from opencode_introspect.model.filters import Filters
    from opencode_introspect.model.session import Session
    from opencode_introspect.model.sources import SessionReading, Survey

# OpenCode checkpoints its write-ahead log (WAL) at 4 MB. Far above that, scanning the database
# is no slower than scanning the WAL.
_SHORT_WAL_BYTES = 48_000_000


class DatabaseSource:
    """A database file as a `Source`. That protocol describes the methods."""

    app = NAME

    def __init__(self, name: str, path: str, spill_folder: str | None = None) -> None:
        """`spill_folder` is the data folder with the spill files. By default it is the file's."""
        self.name = name
        self.path = os.path.realpath(path)  # SQLite keeps the WAL beside a link's target.
        self.spill_folder = spill_folder or os.path.dirname(path)
        self._wal_path = f"{self.path}-wal"
        self._rows: Rows | None = None

    @cached_property
    def _output_files(self) -> OutputFiles:
        """The output files of background commands, as they were when the stamp was last taken."""
        return OutputFiles(self.spill_folder)

    @contextmanager
    def rows(self) -> Iterator[Rows | None]:
        """Open one short read transaction. Yield None if there is no database."""
        from opencode_introspect.apps.opencode.sources.connection import connect, explain_error
        from opencode_introspect.apps.opencode.sources.rows import Rows

        try:
            if self._rows is None and (connection := connect(self.path)):
                self._rows = Rows(self.name, self.path, connection)
            if self._rows is None:
                yield None
                return
            connection = self._rows.connection
            connection.execute("BEGIN")
            try:
                yield self._rows
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
        except (apsw.Error, UnicodeDecodeError) as error:
            raise explain_error(self.path, error) from error

    def close(self) -> None:
        if self._rows:
            self._rows.connection.close(force=True)
            self._rows = None

    def is_empty_beside_wal(self) -> bool:
        """Return whether the database is empty or missing although its WAL has content."""
        return not file_size(self.path) and bool(file_size(self._wal_path))

    def stamp(self) -> str:
        # A reader leaves an empty WAL behind, which is the same as no WAL.
        wal_stamp = file_stamp(self._wal_path, settled=True) if file_size(self._wal_path) else "-"
        self._output_files = OutputFiles(self.spill_folder)
        database_stamp = file_stamp(self.path, settled=True)
        return f"{database_stamp} {self._wal_salts()} {wal_stamp}{self._output_files.stamp()}"

    def _wal_salts(self) -> str:
        """Read the random numbers in the WAL's header. They change when SQLite restarts the WAL."""
        try:
            with open(self._wal_path, "rb", buffering=0) as wal:
                return wal.read(24)[16:].hex() or "-"
        except OSError:
            return "-"

    def changed_little(self, since: str) -> bool:
        """Return whether every change after the stamp `since` is still in a short WAL.

        That holds if the database file is unchanged, and the WAL is new or has only grown.
        """
        if file_size(self._wal_path) > _SHORT_WAL_BYTES:
            return False
        database_stamp = file_stamp(self.path)
        had_no_wal = since.startswith(f"{database_stamp} - ")
        return had_no_wal or since.startswith(f"{database_stamp} {self._wal_salts()} ")

    def written_since(self, since: str) -> set[str] | None:
        """Return the ids of the sessions that may have changed after the stamp `since`.

        Return None if the WAL cannot tell. It names only the ids for which `wal.can_find` holds.
        """
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            touched = changes.in_wal(rows) if rows and self.changed_little(since) else None
        # Ask again, since a checkpoint may have come while the WAL was being read.
        return touched if self.changed_little(since) else None

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            survey = changes.survey(
                rows, without_file_sizes(known), lambda: self.changed_little(since)
            )
            if rows is None:
                return survey
            fingerprints = self._output_files.fingerprints(rows, survey.fingerprints, known, since)
            return survey._replace(fingerprints=fingerprints)

    def fingerprint(self, session_id: str) -> str | None:
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            if rows and (row_fingerprint := changes.fingerprint(rows, session_id)):
                return self._output_files.fingerprint(rows, session_id, row_fingerprint)
            return None

    def size(self, session_id: str) -> int:
        from opencode_introspect.apps.opencode.sources import session_rows

        with self.rows() as rows:
            return session_rows.estimate_size(rows, session_id) if rows else 0

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        from opencode_introspect.apps.opencode.sources import session_rows

        with self.rows() as rows:
            return session_rows.read(rows, session_id, known, self._output_files) if rows else None

    def portable(self, session_ids: list[str]) -> DatabaseSource:
        return DatabaseSource(self.name, self.path, self.spill_folder)

    def list_sessions(self) -> list[Session]:
        from opencode_introspect.apps.opencode.sources import database_listing

        with self.rows() as rows:
            return database_listing.list_sessions(rows) if rows else []

    def message_times(self, span: Filters) -> dict[str, list[int]]:
        from opencode_introspect.apps.opencode.sources import database_listing

        with self.rows() as rows:
            return database_listing.message_times(rows, span) if rows else {}
