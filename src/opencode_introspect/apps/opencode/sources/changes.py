"""Fingerprint the sessions of a database, to tell which of them changed.

Neither `time_updated` nor the event counter moves with every change. So a fingerprint also covers
how many rows a session has, when they were written and how long they are. It has the form
`ROWS:CHECKSUM:SCHEMA`, where ROWS counts the session's rows in the tables of sessions (0 to 2).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from zlib import crc32

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources import wal
from opencode_introspect.apps.opencode.sources.rows import DAMAGE_ERRORS, Rows
from opencode_introspect.apps.opencode.sources.tables import SessionTable, quoted
from opencode_introspect.model.sources import Survey
from opencode_introspect.support.folders import tilde

_DAMAGED = "damaged"


def survey(
    rows: Rows | None, known: Mapping[str, str], is_all_in_wal: Callable[[], bool]
) -> Survey:
    """Fingerprint all sessions. `is_all_in_wal` tells if the WAL has each change since `known`."""
    if rows is None:
        return Survey({})
    try:
        updated = _update_from_wal(rows, known) if is_all_in_wal() else None
        # Ask again, since a checkpoint may have come while the WAL was being read.
        if updated is not None and is_all_in_wal():
            return Survey(updated)
        return Survey(fingerprints(rows))
    except DAMAGE_ERRORS as error:
        problem = (
            f"The database {tilde(rows.path)} is corrupt ({error}). Results come from its readable "
            "rows and from the archive. Keep OpenCode closed and run `ocin doctor`."
        )
        one_by_one = {
            session_id: value
            for session_id in _readable_ids(rows)
            if (value := fingerprint(rows, session_id))
        }
        return Survey(one_by_one, (problem,))


def fingerprint(rows: Rows, session_id: str) -> str | None:
    """Fingerprint one session, even a damaged one. Return None if it is not there."""
    try:
        return fingerprints(rows, session_id).get(session_id)
    except DAMAGE_ERRORS:
        return _DAMAGED


def fingerprints(rows: Rows, session_id: str | None = None) -> dict[str, str]:
    """Fingerprint one session, or all."""
    session_row_counts: dict[Any, int] = {}
    checksums: defaultdict[Any, int] = defaultdict(int)
    parameters = () if session_id is None else (session_id,)
    for is_session_table, sql in _queries(rows, one_session=session_id is not None):
        for owner, row_count, *figures in rows.execute(sql, parameters):
            if is_session_table:
                session_row_counts[owner] = session_row_counts.get(owner, 0) + 1
            elif row_count:
                session_row_counts.setdefault(owner, 0)
            data = figures[0] if type(figures[0]) is bytes else repr(figures).encode()
            checksums[owner] = crc32(data, checksums[owner] + row_count)
    return {
        owner: f"{count}:{checksums[owner]:x}:{rows.schema_stamp}"
        for owner, count in session_row_counts.items()
        if type(owner) is str
    }


def _queries(rows: Rows, *, one_session: bool) -> Iterator[tuple[bool, str]]:
    """For each table, yield whether it is one of sessions, and a query that summarizes it.

    Each query returns a session's id, its number of rows, and values that change with those rows.
    """

    def where(column: str) -> str:
        return f"WHERE {column} = ?" if one_session else ""

    for name in rows.session_tables:
        # `summary_diffs` can hold many megabytes, so its length stands for it.
        cells = ", ".join(
            f"octet_length({quoted(column)})" if column == "summary_diffs" else quoted(column)
            for column in rows.columns[name]
        )
        yield True, f"SELECT id, 1, CAST(concat_ws('|', {cells}) AS BLOB) FROM {name} {where('id')}"
    for table in rows.children:
        # The remainder keeps the sum of times small enough for a float to hold it exactly.
        sql = f"""SELECT session_id, count(*),
                total({_updated_time(rows, table)} % 4294967296), total({table.body_length})
            FROM {table.name} {where("session_id")} GROUP BY 1"""
        yield False, sql
    if kinds.SEQUENCE in rows.columns:
        # The count is 0, because an event counter alone does not make a session.
        yield False, f"SELECT aggregate_id, 0, seq FROM event_sequence {where('aggregate_id')}"


def _updated_time(rows: Rows, table: SessionTable) -> str:
    """Return SQL for the time at which a row was last written."""
    return "time_updated" if "time_updated" in rows.columns[table.name] else "0"


def in_wal(rows: Rows) -> set[str] | None:
    """Return the possible session ids that the WAL names, or None if some may be missed."""

    def read_database(offset: int, length: int) -> bytes:
        return rows.connection.read("main", 0, offset, length)[1]

    return wal.sessions_in_wal(f"{rows.path}-wal", read_database)


def _update_from_wal(rows: Rows, known: Mapping[str, str]) -> dict[str, str] | None:
    """Update `known` for the sessions that the WAL names. Return None if that may miss a change."""
    touched = in_wal(rows)
    if touched is None:
        return None
    schema_suffix = f":{rows.schema_stamp}"
    for session_id, value in known.items():
        if not (wal.can_find(session_id) and value.endswith(schema_suffix)):
            return None
    updated = dict(known)
    for session_id in sorted(touched, reverse=True):  # The oldest first, since ids descend.
        updated.pop(session_id, None)
        updated |= fingerprints(rows, session_id)
    # The WAL scan misses a new session with an unusual id, but that still changes the count.
    row_count = sum(rows.execute(f"SELECT count(*) FROM {t}")[0][0] for t in rows.session_tables)
    expected = sum([int(value.partition(":")[0]) for value in updated.values()])
    return updated if row_count == expected else None


def group_stamps(rows: Rows, table: SessionTable, session_id: str) -> list[tuple[Any, str]]:
    """Return each group that a session has in one table, in order, with a stamp of its rows."""
    position = "time_created" if table.name == kinds.MESSAGE else "rowid"
    # Grouping the table itself would move every row's whole body through the sorter.
    return rows.execute(
        f"""WITH measured(owner, time, length, position) AS MATERIALIZED (
            SELECT {table.group}, {_updated_time(rows, table)}, {table.body_length}, {position}
            FROM {table.name} WHERE session_id = ?)
        SELECT owner, printf('%x.%x.%x;', count(*), total(time % 16777216), total(length))
        FROM measured GROUP BY owner ORDER BY min(position)""",
        (session_id,),
    )


def _readable_ids(rows: Rows) -> set[str]:
    """Collect the session ids that a damaged database's tables or indexes still yield."""
    queries = [f"SELECT id FROM {name}" for name in rows.session_tables]
    queries += [f"SELECT id FROM {name} NOT INDEXED" for name in rows.session_tables]
    queries += [f"SELECT DISTINCT session_id FROM {table.name}" for table in rows.children]
    return {value for sql in queries for (value,) in rows.until_error(sql) if type(value) is str}
