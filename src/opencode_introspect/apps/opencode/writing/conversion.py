"""Convert 1.x sessions to 2.x, by running OpenCode's own import on a scratch database."""

import os
import time

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.program import Program, Version
from opencode_introspect.apps.opencode.sources.tables import IMPORT_MARKER_KEY
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.apps.opencode.writing.bundles import Batch, Bundle
from opencode_introspect.apps.opencode.writing.row_sql import insert_sql
from opencode_introspect.apps.opencode.writing.v2 import IMPORTED_COLUMNS, Converted

_POLL_SECONDS = 0.05
#: How long the import may go without finishing one session.
_TIMEOUT_SECONDS = 180
# For sessions of the global project the import would look into the user's folders.
_PROJECT = "scratch"


class Conversion:
    """One import. Call `add` for each session, then `run`, then `result` for each session."""

    def __init__(self, program: Program, version: Version) -> None:
        self.program = program
        self.path = program.new_database(version, os.path.join(program.home, "conversion.db"))
        self.db = apsw.Connection(self.path)
        self.db.set_busy_timeout(_TIMEOUT_SECONDS * 1000)
        self.db.execute("PRAGMA synchronous = OFF")
        for table, columns in IMPORTED_COLUMNS.items():
            self.db.execute(f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY (id))")
        for table in (kinds.MESSAGE, kinds.PART):
            self.db.execute(f"CREATE INDEX {table}_by_session ON {table} (session_id)")
        self.db.execute("DELETE FROM kv WHERE key = ?", (IMPORT_MARKER_KEY,))
        self.db.execute(
            """INSERT INTO project (id, worktree, time_created, time_updated, sandboxes)
            VALUES (?, ?, 0, 0, '[]')""",
            (_PROJECT, program.home.replace(os.sep, "/")),
        )

    def add(self, bundle: Bundle) -> None:
        """Put a session's 1.x rows into the scratch database."""
        # A folder of another platform would stop the import, and only the messages are wanted.
        row = bundle.session | {"project_id": _PROJECT, "directory": self.program.home}
        names = tuple(IMPORTED_COLUMNS[kinds.SESSION])
        session = Batch(kinds.SESSION, names, [tuple(map(row.get, names))])
        with self.db:
            for table, columns, rows in (session, *bundle.batches):
                self.db.executemany(insert_sql(table, columns), rows)

    def run(self) -> None:
        """Start OpenCode 2.x, and wait until it marks its import as completed."""
        sql = "SELECT value FROM kv WHERE key = ?"
        with self.program.serving(self.path) as server:
            last_marker, last_progress = None, time.monotonic()
            while column_object(last_marker).get("phase") != "completed":
                if server.poll() is not None or time.monotonic() - last_progress > _TIMEOUT_SECONDS:
                    raise self.program.failure("its import from 1.x did not finish")
                time.sleep(_POLL_SECONDS)
                if (marker := self.db.execute(sql, (IMPORT_MARKER_KEY,)).get) != last_marker:
                    last_marker, last_progress = marker, time.monotonic()

    def result(self, session_id: str) -> Converted:
        """Read one session's converted messages, and the agent and model that the import set."""
        chosen = self.db.execute("SELECT agent, model FROM session_v2 WHERE id = ?", (session_id,))
        session = dict(zip(("agent", "model"), chosen.fetchone() or (), strict=False))
        names = ("id", "session_id", "type", "time_created", "time_updated", "data")
        rows = self.db.execute(
            """SELECT id, session_id, type, time_created, time_updated, CAST(data AS BLOB)
            FROM session_message WHERE session_id = ? ORDER BY seq""",
            (session_id,),
        )
        return Converted(session, [dict(zip(names, row, strict=True)) for row in rows])

    def close(self) -> None:
        self.db.close(force=True)
