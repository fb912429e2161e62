"""Read a database's state and its list of sessions, and run SQLite's integrity check."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal, NamedTuple

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import leftover_v1
from opencode_introspect.apps.opencode.inspection.schema import NO_SCHEMA, read_schema
from opencode_introspect.apps.opencode.reading.sessions import describe
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.sources.tables import SessionTable
from opencode_introspect.errors import SourceError
from opencode_introspect.model.session import Session
from opencode_introspect.recovery.results import Counts
from opencode_introspect.support.file_stamps import file_size
from opencode_introspect.support.json_values import Json, number

State = Literal["intact", "missing", "empty", "corrupt"]

_EVENTS_SAMPLED = 500
# About how much an event's other columns and its index entries take.
_EVENT_OVERHEAD_BYTES = 150


class DamageError(Exception):
    """The database is corrupt. The message says how."""


@contextmanager
def read_transaction(path: str) -> Iterator[Rows]:
    """Open a database for one read transaction.

    Corruption raises `DamageError`. A lock or a missing permission raises `SourceError`.
    """
    try:
        with closing(DatabaseSource(path, path)) as source, source.rows() as rows:
            if rows is None:
                raise DamageError("it was removed or emptied a moment ago")
            yield rows
    except SourceError as error:
        cause = error.__cause__
        if isinstance(cause, apsw.CorruptError | apsw.NotADBError | UnicodeDecodeError):
            raise DamageError(str(cause)) from error
        if isinstance(cause, apsw.SQLError) and "file format" in str(cause):
            raise DamageError(str(cause)) from error
        raise


class ListedSession(NamedTuple):
    """The columns of a session's row that decide where and in which order OpenCode lists it."""

    directory: str
    project_id: str | None
    parent_id: str | None
    #: Unix milliseconds, or 0.
    created: float
    updated: float
    archived: bool
    version: str


def listed_session(row: Json) -> ListedSession:
    return ListedSession(
        directory=str(row.get("directory")),
        project_id=None if row.get("project_id") is None else str(row["project_id"]),
        parent_id=str(row["parent_id"]) if row.get("parent_id") else None,
        created=number(row.get("time_created")),
        updated=number(row.get("time_updated")),
        archived=bool(row.get("time_archived")),
        version=str(row.get("version")),
    )


class DatabaseFacts:
    """The state, schema, sessions and projects of one database, as read at one moment."""

    def __init__(self, path: str) -> None:
        """`path` is "" where the sources have no database."""
        self.path = os.path.realpath(path) if path else ""
        self.size = file_size(self.path)
        self.wal_size = file_size(f"{self.path}-wal") if path else 0
        self.state: State = "intact"
        if not self.size:
            self.state = "empty" if os.path.exists(path) else "missing"
        #: If the state is "corrupt", what is wrong.
        self.damage = ""
        self.schema = NO_SCHEMA
        self.counts = Counts(None, None, None) if self.size or self.wal_size else Counts()
        self.sessions: dict[str, ListedSession] = {}
        #: The full rows of the sessions and of the projects, by id.
        self.session_rows: dict[str, Json] = {}
        self.projects: dict[str, Json] = {}
        #: The (project, folder) pairs that 2.x has been started in.
        self.known_worktrees: set[tuple[str, str]] = set()
        #: Sessions that have messages, but no row in the session table.
        self.without_row: set[str] = set()
        #: Sessions that have a row, but no messages or no parts.
        self.without_content: set[str] = set()
        #: Sessions whose event counter is below a number that is in use.
        self.counter_too_low: set[str] = set()
        self.v1_leftovers = leftover_v1.V1Leftovers()
        self.free_bytes = self.event_bytes = 0
        if self.size:
            try:
                with read_transaction(self.path) as rows:
                    self._read(rows)
            except DamageError as error:
                self.mark_corrupt(str(error))

    def mark_corrupt(self, damage: str) -> None:
        self.state, self.damage = "corrupt", damage

    @property
    def is_usable(self) -> bool:
        """Whether the file exists and no damage was found in it."""
        return self.state == "intact"

    def describe(self, session_id: str) -> Session:
        """Return the `Session` that a session's row describes."""
        return describe(session_id, self.session_rows.get(session_id, {}), still_in_source=True)

    def sessions_with_messages_before(self, time: int) -> list[str]:
        """List the sessions of a 1.x database that have a message from before `time`."""
        with read_transaction(self.path) as rows:
            sql = "SELECT DISTINCT session_id FROM message WHERE time_created < ?"
            return [
                session_id
                for (session_id,) in rows.execute(sql, (time,))
                if session_id in self.sessions
            ]

    def _read(self, rows: Rows) -> None:
        self.schema = schema = read_schema(rows)
        if not rows.execute("SELECT 1 FROM sqlite_schema LIMIT 1"):
            if rows.execute("PRAGMA freelist_count") != [(0,)]:
                raise DamageError("all of its tables were dropped")
            self.state, self.counts = "empty", Counts()
        elif schema.missing_tables and not schema.unknown_reason:
            raise DamageError(f"it has no table `{schema.missing_tables[0]}`")
        elif schema.session_table in rows.session_tables:
            self.session_rows = _rows_by_id(rows, schema.session_table)
            self.sessions = {
                session_id: listed_session(row) for session_id, row in self.session_rows.items()
            }
            self.counts = Counts(len(self.sessions), None, None)
            if schema.missing_tables:
                return
            if not schema.unknown_reason or self._has_readable_messages(rows):
                self._read_details(rows)

    def _has_readable_messages(self, rows: Rows) -> bool:
        """Return whether the message tables of an unknown schema still have a known layout."""
        needed = {self.schema.message_table}
        if self.schema.generation == 1:
            needed.add(kinds.PART)
        return needed <= {table.name for table in rows.children}

    def _read_details(self, rows: Rows) -> None:
        """Read the projects, the counts, and the signs of missing rows."""
        schema, session_ids = self.schema, self.sessions.keys()
        self.projects = _rows_by_id(rows, kinds.PROJECT)
        if "worktree" in rows.columns:
            self.known_worktrees = set(rows.execute("SELECT project_id, directory FROM worktree"))
        messages = _count_per_session(rows, schema.message_table)
        parts = messages if schema.generation == 2 else _count_per_session(rows, kinds.PART)
        # 2.x keeps parts inside messages, so only a scan can count them.
        part_count = sum(parts.values()) if schema.generation == 1 else None
        self.counts = Counts(len(session_ids), sum(messages.values()), part_count)
        self.without_row = messages.keys() - session_ids
        self.without_content = session_ids - (messages.keys() & parts.keys())
        self.counter_too_low = _sessions_with_low_counter(rows, schema.generation) & session_ids
        self.v1_leftovers = leftover_v1.find_v1_leftovers(rows)
        pages = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        self.free_bytes = rows.execute(pages)[0][0]
        if "event" in rows.columns:
            self.event_bytes = _estimate_event_bytes(rows)


def _rows_by_id(rows: Rows, table: str) -> dict[str, Json]:
    """Read all rows of a table. Raise `DamageError` if any cannot be read."""
    problems: list[str] = []
    layout = SessionTable(table, "''", "id", None, frozenset())
    # `records` wants a condition with a parameter. This one is always true.
    records = rows.records(layout, "? != ''", ("all",), problems)
    if problems:
        raise DamageError(f"some rows of `{table}` cannot be read")
    return {record.key: record.columns for record in records}


def _count_per_session(rows: Rows, table: str) -> dict[str, int]:
    counts = rows.execute(f"SELECT session_id, count(*) FROM {table} GROUP BY 1")
    return {session_id: count for session_id, count in counts if type(session_id) is str}


#: Where event numbers are used: the table, its column for the session, and that for the number.
_EVENT_NUMBER_COLUMNS = (
    ("event", "aggregate_id", "seq"),
    (kinds.SESSION_MESSAGE, "session_id", "seq"),
    (kinds.SESSION_INBOX, "session_id", "enqueued_seq"),
    (kinds.SESSION_INPUT, "session_id", "admitted_seq"),
)


def highest_number_sql(columns: dict[str, list[str]], session: str) -> str:
    """Return SQL for the highest event number that a session uses, or -1 if it uses none.

    `session` is an SQL expression for the session's id.
    """
    used = [
        f"coalesce((SELECT max({number}) FROM {table} WHERE {owner} = {session}), -1)"
        for table, owner, number in _EVENT_NUMBER_COLUMNS
        if number in columns.get(table, ())
    ]
    return f"max(-1, {', '.join(used) or -1})"


def _sessions_with_low_counter(rows: Rows, generation: int) -> set[str]:
    """Find the sessions whose event counter is below a number that they already use."""
    if kinds.SEQUENCE not in rows.columns:
        return set()
    table = kinds.SESSION_V2 if generation == 2 else kinds.SESSION
    counter = "coalesce((SELECT seq FROM event_sequence WHERE aggregate_id = s.id), -1)"
    sql = f"SELECT id FROM {table} s WHERE {counter} < {highest_number_sql(rows.columns, 's.id')}"
    return {session_id for (session_id,) in rows.execute(sql)}


def _estimate_event_bytes(rows: Rows) -> int:
    """Estimate the size of the event log from a sample, because the table can be 100 GB."""
    [(last_rowid,)] = rows.execute("SELECT coalesce(max(rowid), 0) FROM event")
    if not last_rowid or kinds.SEQUENCE not in rows.columns:
        return 0
    sql = f"SELECT octet_length(data) + {_EVENT_OVERHEAD_BYTES} FROM event WHERE rowid > ? LIMIT 1"
    sample = [
        rows.execute(sql, (last_rowid * n // _EVENTS_SAMPLED,)) for n in range(_EVENTS_SAMPLED)
    ]
    # A session's events are numbered without gaps, so the index gives their count.
    [(count,)] = rows.execute(
        """SELECT total((SELECT max(seq) FROM event WHERE aggregate_id = s.aggregate_id)
            - (SELECT min(seq) FROM event WHERE aggregate_id = s.aggregate_id) + 1)
        FROM event_sequence s"""
    )
    return int(count * sum(result[0][0] or 0 for result in sample if result) / _EVENTS_SAMPLED)


def integrity_fault(path: str) -> str | None:
    """Run SQLite's integrity check, and return the first fault that it finds."""
    try:
        with read_transaction(path) as rows:
            [(result,)] = rows.execute("PRAGMA integrity_check(1)")
    except DamageError as error:
        return str(error)
    return None if result == "ok" else str(result).splitlines()[-1]
