"""A database of OpenCode 1.2 or later as a source: its 1.x tables, its 2.x tables, or both.

Most commands only ask for its stamp, so what reads it is imported when it is first needed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import apsw

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.sources.background import OutputFiles, without_files
from opencode_introspect.support.file_stamps import file_size, file_stamp

if TYPE_CHECKING:
    from opencode_introspect.apps.opencode.sources.rows import Rows
    from opencode_introspect.model.session import Session
    from opencode_introspect.model.sources import SessionReading, Survey

# OpenCode checkpoints at 4 MB. Far above that, scanning the database is no slower than the WAL.
_SHORT_WAL_BYTES = 48_000_000


class DatabaseSource:
    app = NAME

    def __init__(self, name: str, path: str, spill_folder: str | None = None) -> None:
        self.name = name
        self.path = os.path.realpath(path)  # SQLite keeps the WAL beside a link's target.
        self.spill_folder = spill_folder or os.path.dirname(path)
        self._rows: Rows | None = None

    @cached_property
    def _outputs(self) -> OutputFiles:
        """As they were when the stamp was last taken."""
        return OutputFiles(self.spill_folder)

    @contextmanager
    def rows(self) -> Iterator[Rows | None]:
        """One short read transaction, or None if there is no database."""
        from opencode_introspect.apps.opencode.sources.connection import connect, explain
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
            raise explain(self.path, error) from error

    def close(self) -> None:
        if self._rows:
            self._rows.connection.close(force=True)
            self._rows = None

    def is_empty_beside_wal(self) -> bool:
        return not file_size(self.path) and bool(file_size(f"{self.path}-wal"))

    def stamp(self) -> str:
        # A reader leaves an empty WAL behind, which is the same as none.
        wal = f"{self.path}-wal"
        wal_stamp = file_stamp(wal, settled=True) if file_size(wal) else "-"
        self._outputs = OutputFiles(self.spill_folder)
        own = f"{file_stamp(self.path, settled=True)} {self._wal_salts()} {wal_stamp}"
        return own + self._outputs.stamp()

    def _wal_salts(self) -> str:
        """They stay the same for as long as the WAL only grows."""
        try:
            with open(f"{self.path}-wal", "rb", buffering=0) as wal:
                return wal.read(24)[16:].hex() or "-"
        except OSError:
            return "-"

    def changed_little(self, since: str) -> bool:
        """With no checkpoint since, and no WAL lost, all that changed is in the WAL."""
        is_short = file_size(f"{self.path}-wal") <= _SHORT_WAL_BYTES
        same_file = file_stamp(self.path)
        return is_short and since.startswith(
            (f"{same_file} - ", f"{same_file} {self._wal_salts()} ")
        )

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            found = changes.survey(rows, without_files(known), lambda: self.changed_little(since))
            if rows is None:
                return found
            with_files = self._outputs.fingerprints(rows, found.fingerprints, known, since)
            return found._replace(fingerprints=with_files)

    def fingerprint(self, session_id: str) -> str | None:
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            if rows and (found := changes.fingerprint(rows, session_id)):
                return self._outputs.fingerprint(rows, session_id, found)
            return None

    def size(self, session_id: str) -> int:
        from opencode_introspect.apps.opencode.sources import changes

        with self.rows() as rows:
            return changes.size(rows, session_id) if rows else 0

    def read(self, session_id: str, known: Mapping[str, str]) -> SessionReading | None:
        from opencode_introspect.apps.opencode.sources import session_rows

        with self.rows() as rows:
            return session_rows.read(rows, session_id, known, self._outputs) if rows else None

    def portable(self, session_ids: list[str]) -> DatabaseSource:
        return DatabaseSource(self.name, self.path, self.spill_folder)

    def glance(self) -> Iterator[Session]:
        from opencode_introspect.apps.opencode.sources import session_rows

        with self.rows() as rows:
            found = list(session_rows.glance(rows)) if rows else []
        return iter(found)
