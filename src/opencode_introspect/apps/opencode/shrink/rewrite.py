"""Copy a database to a compact work file, without the diffs in its events or some sessions.

`VACUUM` could not do this on a full disk: the changes before it would fill the WAL, and it writes
the result twice. Here the original is only read, and the result is written once.

Every other row is copied, also those of logins. They pass from file to file inside SQLite.
"""

from collections.abc import Collection
from contextlib import closing
from typing import Any

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError
from opencode_introspect.apps.opencode.shrink import event_diffs
from opencode_introspect.apps.opencode.sources import changes
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.sources.tables import quoted
from opencode_introspect.apps.opencode.writing.backup_copy import (
    belongs_to_sessions,
    session_columns,
)
from opencode_introspect.support import jsonio
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.support.sqlite_uri import sqlite_uri

_FILE_SETTINGS = ("page_size", "auto_vacuum", "user_version", "application_id")
# After a crash the work file is thrown away, so it skips safe writing.
_WORK_SETTINGS = ("journal_mode = OFF", "synchronous = OFF", "cache_size = -64000")
_STEPS_PER_PROGRESS_REPORT = 20_000
_NOT_INTERNAL = "name NOT LIKE 'sqlite~_%' ESCAPE '~'"


def rewrite(
    path: str, work_file: str, *, without: Collection[str], work_bytes: int, reporter: Reporter
) -> None:
    """Fill an empty work file, and verify it. Raise `DamageError` if it fails that check.

    The database must be locked, and its WAL empty. `work_bytes` is about the size of the result
    plus that of the diffs, for the progress bar.
    """
    uri = sqlite_uri(path, "immutable=1")
    with (
        closing(apsw.Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as original,
        closing(
            apsw.Connection(work_file, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
        ) as new,
    ):
        copier = _Copier(Rows("", path, original), new, without, work_bytes, reporter)
        copier.copy(uri)
        copier.verify()


class _Copier:
    def __init__(
        self,
        original: Rows,
        new: apsw.Connection,
        without: Collection[str],
        work_bytes: int,
        reporter: Reporter,
    ) -> None:
        self._original = original
        self._new = new
        self._without = without
        self._ids = {"ids": jsonio.dumps(list(without)).decode()}
        self._work_bytes = work_bytes
        self._reporter = reporter
        self._trimmed_bytes = 0
        sql = (
            f"SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage AND {_NOT_INTERNAL}"
        )
        self._tables = [name for (name,) in original.execute(sql)]

    def copy(self, uri: str) -> None:
        """Copy the settings, the schema and the rows. `uri` opens the original."""
        new, original = self._new, self._original
        new.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
        for name in _FILE_SETTINGS:
            new.pragma(name, original.connection.pragma(name))
        for setting in _WORK_SETTINGS:
            new.execute(f"PRAGMA {setting}").fetchall()
        new.execute("ATTACH ? AS original", (uri,))
        new.create_scalar_function(event_diffs.FUNCTION, self._trim_event, 1)
        new.set_progress_handler(self._report_copying, _STEPS_PER_PROGRESS_REPORT)
        new.execute("BEGIN")
        # The indexes come before the rows. To build one later, SQLite needs a temporary file.
        for (sql,) in original.execute(
            f"""SELECT sql FROM sqlite_schema WHERE rootpage AND sql LIKE 'CREATE %'
            AND {_NOT_INTERNAL} ORDER BY type = 'index', rowid"""
        ):
            next(new.execute(sql), None)
        for table in self._tables:
            self._copy_rows(table)
        if new.table_exists("main", "sqlite_sequence"):
            new.execute("DELETE FROM main.sqlite_sequence")
            self._copy_rows("sqlite_sequence")
        # As in `VACUUM`: views, triggers and virtual tables have no pages, and must not run now.
        new.execute(
            """PRAGMA writable_schema = ON;
            INSERT INTO main.sqlite_schema SELECT * FROM original.sqlite_schema WHERE NOT rootpage;
            COMMIT; PRAGMA writable_schema = RESET; DETACH original"""
        )

    def _kept(self, table: str) -> str | None:
        """Return an SQL condition for the rows of a table that stay, or None if all do."""
        original = self._original.connection
        if not self._without:
            return None
        if table == kinds.BLOB and kinds.BLOB_REF in self._tables:
            goes = belongs_to_sessions(original, kinds.BLOB_REF)
            return f"""hash NOT IN (SELECT hash FROM original.{kinds.BLOB_REF}
                GROUP BY hash HAVING min({goes}))"""
        if session_columns(original, table):
            return f"NOT ({belongs_to_sessions(original, table)})"
        return None

    def _copy_rows(self, table: str) -> None:
        name, kept = quoted(table), self._kept(table)
        is_event_log = table == event_diffs.EVENT and event_diffs.has_event_log(self._original)
        if not (kept or is_event_log):  # In this form, SQLite copies the indexes directly too.
            self._new.execute(f"INSERT INTO main.{name} SELECT * FROM original.{name}")
            return
        sql = "SELECT name FROM pragma_table_info(?)"
        columns = [quoted(column) for (column,) in self._original.execute(sql, (table,))]
        if self._original.execute("SELECT NOT wr FROM pragma_table_list(?)", (table,)) == [(1,)]:
            columns.insert(0, "rowid")  # A full-text index may refer to it.
        values = [
            event_diffs.TRIMMED_DATA_SQL if is_event_log and column == quoted("data") else column
            for column in columns
        ]
        self._new.execute(
            f"""INSERT INTO main.{name} ({", ".join(columns)}) SELECT {", ".join(values)}
            FROM original.{name} NOT INDEXED WHERE {kept or "true"}""",
            self._ids,
        )

    def _trim_event(self, *arguments: Any) -> bytes | None:
        [rowid] = arguments
        connection = self._original.connection
        with closing(connection.blob_open("main", event_diffs.EVENT, "data", rowid, False)) as blob:
            self._trimmed_bytes += blob.length()
            self._report_copying()
            return event_diffs.trimmed_event(blob)

    def _report_copying(self) -> bool:
        """Report progress. The result tells SQLite not to stop."""
        done = file_size(self._new.filename) + self._trimmed_bytes
        self._reporter.progress("Compacting", done, self._work_bytes)
        return False

    def verify(self) -> None:
        """Check the new file's structure, its number of rows, and each session's fingerprint."""
        original, new = self._original, Rows("", self._new.filename, self._new)
        new.connection.set_progress_handler(None)
        for done, table in enumerate(self._tables):
            self._reporter.progress("Verifying", done, len(self._tables))
            [(result, *_)] = new.execute(f"PRAGMA integrity_check({quoted(table)})")[:1]
            if result != "ok":
                raise DamageError(str(result).splitlines()[-1])
            count = f"SELECT count(*) FROM {quoted(table)}"
            kept = (self._kept(table) or "true").replace("original.", "")
            expected = original.connection.execute(f"{count} WHERE {kept}", self._ids).fetchall()
            if new.execute(count) != expected:
                raise DamageError(f"rows of `{table}` are missing")
        before = changes.fingerprints(original)
        for session_id in self._without:
            before.pop(session_id, None)
        if changes.fingerprints(new) != before:
            raise DamageError("some sessions differ")
