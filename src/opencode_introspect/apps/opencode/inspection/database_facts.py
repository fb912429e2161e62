"""A database's state and sessions, from its session rows and its indexes."""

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
from opencode_introspect.apps.opencode.values import Json, number
from opencode_introspect.errors import SourceError
from opencode_introspect.model.session import Session
from opencode_introspect.recovery.results import Counts
from opencode_introspect.support.file_stamps import file_size

State = Literal["sound", "missing", "empty", "corrupt"]

_EVENTS_SAMPLED = 500


class DamageError(Exception):
    """SQLite met a bad page."""


@contextmanager
def reading(path: str) -> Iterator[Rows]:
    """One read transaction. A lock or a lack of permission stays a `SourceError`."""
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
    """What a session's row says of where, and in which order, OpenCode lists it."""

    directory: str
    project_id: str | None
    parent_id: str | None
    #: Unix milliseconds, or 0.
    created: float
    updated: float
    archived: bool
    version: str


def _listed(row: Json) -> ListedSession:
    get = row.get
    return ListedSession(
        str(get("directory")),
        None if get("project_id") is None else str(row["project_id"]),
        str(row["parent_id"]) if get("parent_id") else None,
        number(get("time_created")),
        number(get("time_updated")),
        bool(get("time_archived")),
        str(get("version")),
    )


class Inspection:
    def __init__(self, path: str) -> None:
        """`path` is "" where the sources have no database."""
        self.path = os.path.realpath(path) if path else ""
        self.size = file_size(self.path)
        self.wal_size = file_size(f"{self.path}-wal") if path else 0
        self.state: State = "sound" if self.size else "empty" if os.path.exists(path) else "missing"
        self.damage = ""
        self.schema = NO_SCHEMA
        self.counts = Counts(None, None, None) if self.size or self.wal_size else Counts()
        self.sessions: dict[str, ListedSession] = {}
        #: The rows of the table that OpenCode lists, and of `project`, by id.
        self.session_rows: dict[str, Json] = {}
        self.projects: dict[str, Json] = {}
        #: The (project, folder) pairs that 2.x has met. It adopts sessions only at a new one.
        self.met: set[tuple[str, str]] = set()
        #: Sessions that have messages and no row; and those that have a row and no content.
        self.headless: set[str] = set()
        self.hollow: set[str] = set()
        #: Sessions whose event counter is below a number that is in use.
        self.behind: set[str] = set()
        self.v1 = leftover_v1.LeftBehind()
        self.free_bytes = self.event_bytes = 0
        if self.size:
            try:
                with reading(self.path) as rows:
                    self._read(rows)
            except DamageError as error:
                self.mark_corrupt(str(error))

    def mark_corrupt(self, damage: str) -> None:
        self.state, self.damage = "corrupt", damage

    @property
    def usable(self) -> bool:
        return self.state == "sound"

    def described(self, session_id: str) -> Session:
        return describe(session_id, self.session_rows.get(session_id, {}), held=True)

    def _read(self, rows: Rows) -> None:
        self.schema = schema = read_schema(rows)
        if not rows.execute("SELECT 1 FROM sqlite_schema LIMIT 1"):
            if rows.execute("PRAGMA freelist_count") != [(0,)]:
                raise DamageError("all of its tables were dropped")
            self.state, self.counts = "empty", Counts()
        elif schema.missing_tables and not schema.unknown:
            raise DamageError(f"it has no table `{schema.missing_tables[0]}`")
        elif schema.session_table in rows.session_tables:
            self.session_rows = _by_id(rows, schema.session_table)
            self.sessions = {id_: _listed(row) for id_, row in self.session_rows.items()}
            self.counts = Counts(len(self.sessions), None, None)
            if not (schema.missing_tables or (schema.unknown and not self._has_known_rows(rows))):
                self._read_known(rows)

    def _has_known_rows(self, rows: Rows) -> bool:
        wanted = {self.schema.message_table, *[kinds.PART] * (self.schema.generation == 1)}
        return wanted <= {table.name for table in rows.children}

    def _read_known(self, rows: Rows) -> None:
        schema, present = self.schema, self.sessions.keys()
        self.projects = _by_id(rows, kinds.PROJECT)
        if "worktree" in rows.columns:
            self.met = set(rows.execute("SELECT project_id, directory FROM worktree"))
        messages = _per_session(rows, schema.message_table)
        parts = messages if schema.generation == 2 else _per_session(rows, kinds.PART)
        # 2.x keeps parts inside messages, so only a scan can count them.
        part_count = sum(parts.values()) if schema.generation == 1 else None
        self.counts = Counts(len(present), sum(messages.values()), part_count)
        self.headless = messages.keys() - present
        self.hollow = present - (messages.keys() & parts.keys())
        self.behind = _behind(rows, schema.generation) & present
        self.v1 = leftover_v1.left_behind(rows)
        pages = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        self.free_bytes = rows.execute(pages)[0][0]
        if "event" in rows.columns:
            self.event_bytes = _event_bytes(rows)


def _by_id(rows: Rows, table: str) -> dict[str, Json]:
    problems: list[str] = []
    found = rows.records(
        SessionTable(table, "''", "id", None, frozenset()), "? != ''", ("it",), problems
    )
    if problems:
        raise DamageError(f"some rows of `{table}` cannot be read")
    return {record.key: record.columns for record in found}


def _per_session(rows: Rows, table: str) -> dict[str, int]:
    found = rows.execute(f"SELECT session_id, count(*) FROM {table} GROUP BY 1")
    return {owner: count for owner, count in found if type(owner) is str}


#: Where a session's event numbers are used: the table, its session column, and the number's.
NUMBERED = (
    ("event", "aggregate_id", "seq"),
    (kinds.SESSION_MESSAGE, "session_id", "seq"),
    (kinds.SESSION_INBOX, "session_id", "enqueued_seq"),
    (kinds.SESSION_INPUT, "session_id", "admitted_seq"),
)


def highest_number_sql(columns: dict[str, list[str]], session: str) -> str:
    """SQL for the highest event number that the session `session` uses, or -1."""
    used = [
        f"coalesce((SELECT max({number}) FROM {table} WHERE {owner} = {session}), -1)"
        for table, owner, number in NUMBERED
        if number in columns.get(table, ())
    ]
    return f"max(-1, {', '.join(used) or -1})"


def _behind(rows: Rows, generation: int) -> set[str]:
    if kinds.SEQUENCE not in rows.columns:
        return set()
    table = kinds.SESSION_V2 if generation == 2 else kinds.SESSION
    counter = "coalesce((SELECT seq FROM event_sequence WHERE aggregate_id = s.id), -1)"
    sql = f"SELECT id FROM {table} s WHERE {counter} < {highest_number_sql(rows.columns, 's.id')}"
    return {session_id for (session_id,) in rows.execute(sql)}


def _event_bytes(rows: Rows) -> int:
    """An estimate: the table can be 100 GB. A session's counter says how many events it has."""
    [(last,)] = rows.execute("SELECT coalesce(max(rowid), 0) FROM event")
    if not last or kinds.SEQUENCE not in rows.columns:
        return 0
    sql = "SELECT octet_length(data) + 150 FROM event WHERE rowid > ? LIMIT 1"
    sample = [rows.execute(sql, (last * n // _EVENTS_SAMPLED,)) for n in range(_EVENTS_SAMPLED)]
    [(count,)] = rows.execute(
        """SELECT total((SELECT max(seq) FROM event WHERE aggregate_id = s.aggregate_id)
            - (SELECT min(seq) FROM event WHERE aggregate_id = s.aggregate_id) + 1)
        FROM event_sequence s"""
    )
    return int(count * sum(found[0][0] or 0 for found in sample if found) / _EVENTS_SAMPLED)


def integrity_fault(path: str) -> str | None:
    """The first thing that SQLite's integrity check finds."""
    try:
        with reading(path) as rows:
            [(said,)] = rows.execute("PRAGMA integrity_check(1)")
    except DamageError as error:
        return str(error)
    return None if said == "ok" else str(said).splitlines()[-1]
