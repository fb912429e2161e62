"""Fingerprints of the sessions in a database.

Neither `time_updated` nor the event counter moves with every change, so a fingerprint also covers
how many rows a session has, when they were written and how long they are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from zlib import crc32

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources import wal
from opencode_introspect.apps.opencode.sources.rows import DAMAGE, Rows
from opencode_introspect.apps.opencode.sources.tables import SessionTable, quoted
from opencode_introspect.model.sources import Survey
from opencode_introspect.support.folders import tilde

_SEQUENCE_SQL = "SELECT aggregate_id, 0, seq FROM event_sequence WHERE {only}"
_SESSION_ROWS = {"1": 1, "2": 2}


def _measures(rows: Rows, table: SessionTable) -> tuple[str, str]:
    """SQL for a row's time and length. `octet_length` does not read the value."""
    time = "time_updated" if "time_updated" in rows.columns[table.name] else "0"
    return time, f"octet_length({table.body})" if table.body else "0"


def _queries(rows: Rows) -> Iterator[tuple[str, str]]:
    """For each table its session column, and SQL for (session, row count, anything else…)."""
    for name in rows.session_tables:
        cells = ", ".join(
            f"octet_length({quoted(c)})" if c == "summary_diffs" else quoted(c)
            for c in rows.columns[name]
        )
        cells = cells.replace("{", "{{").replace("}", "}}")
        yield (
            "id",
            f"SELECT id, 1, CAST(concat_ws('|', {cells}) AS BLOB) FROM {name} WHERE {{only}}",
        )
    for table in rows.children:
        time, length = _measures(rows, table)
        figures = f"count(*), total({time} % 4294967296), total({length})"
        yield (
            "session_id",
            f"SELECT session_id, {figures} FROM {table.name} WHERE {{only}} GROUP BY 1",
        )
    if kinds.SEQUENCE in rows.columns:
        yield "aggregate_id", _SEQUENCE_SQL


def survey(
    rows: Rows | None, known: Mapping[str, str], is_all_in_wal: Callable[[], bool]
) -> Survey:
    if rows is None:
        return Survey({})
    try:
        found = _fingerprints_by_wal(rows, known) if is_all_in_wal() else None
        # A checkpoint may have come while the WAL was being read.
        return Survey(found if found is not None and is_all_in_wal() else fingerprints(rows))
    except DAMAGE as error:
        problem = (
            f"The database {tilde(rows.path)} is corrupt ({error}). What is readable and the "
            "archive answer for it. Keep OpenCode closed and run `ocin doctor`."
        )
        return Survey({i: f for i in listed_ids(rows) if (f := fingerprint(rows, i))}, (problem,))


def fingerprint(rows: Rows, session_id: str) -> str | None:
    try:
        return fingerprints(rows, session_id).get(session_id)
    except DAMAGE:
        return "damaged"


def fingerprints(rows: Rows, session_id: str | None = None) -> dict[str, str]:
    """Fingerprint one session, or all. Each is `rows in session tables:checksum:generation`."""
    session_rows: dict[Any, int] = {}
    checksums: defaultdict[Any, int] = defaultdict(int)
    for column, sql in _queries(rows):
        if session_id is None:
            found = rows.execute(sql.format(only="1"))
        else:
            found = rows.execute(sql.format(only=f"{column} = ?"), (session_id,))
        for owner, count, *figures in found:
            if count:
                session_rows[owner] = session_rows.get(owner, 0) + (column == "id")
            first = figures[0]
            data = first if type(first) is bytes else repr(figures).encode()
            checksums[owner] = crc32(data, checksums[owner] + count)
    return {
        owner: f"{count}:{checksums[owner]:x}:{rows.generation_stamp}"
        for owner, count in session_rows.items()
        if type(owner) is str
    }


def _fingerprints_by_wal(rows: Rows, known: Mapping[str, str]) -> dict[str, str] | None:
    """Update `known`, given that every change since is still in the WAL. None if that fails."""
    named = wal.sessions_in_wal(
        f"{rows.path}-wal", lambda offset, size: rows.connection.read("main", 0, offset, size)[1]
    )
    suffix = f":{rows.generation_stamp}"
    if named is None or not all(
        len(id_) == wal.ID_BYTES and id_[:4] == "ses_" and held.endswith(suffix)
        for id_, held in known.items()
    ):
        return None
    found = dict(known)
    for session_id in named:
        found.pop(session_id, None)
        found |= fingerprints(rows, session_id)
    # A new session whose id has another form is not named, but it does change the count.
    count = sum(rows.execute(f"SELECT count(*) FROM {name}")[0][0] for name in rows.session_tables)
    return found if count == sum([_SESSION_ROWS.get(f[0], 0) for f in found.values()]) else None


def group_stamps(rows: Rows, table: SessionTable, session_id: str) -> list[tuple[Any, str]]:
    """The stamp of each group's rows in one table."""
    time, length = _measures(rows, table)
    place = "time_created" if table.name == kinds.MESSAGE else "rowid"
    # Grouping the table itself would drag every row's whole body through the sorter.
    return rows.execute(
        f"""WITH measured(owner, time, length, place) AS MATERIALIZED (
            SELECT {table.group}, {time}, {length}, {place} FROM {table.name} WHERE session_id = ?)
        SELECT owner, printf('%x.%x.%x;', count(*), total(time % 16777216), total(length))
        FROM measured GROUP BY owner ORDER BY min(place)""",
        (session_id,),
    )


def size(rows: Rows, session_id: str) -> int:
    """The length of a session's records, with an allowance for handling each."""
    sql = "SELECT total({} + 500) FROM {} WHERE session_id = ?"
    return sum(
        int(rows.execute(sql.format(_measures(rows, table)[1], table.name), (session_id,))[0][0])
        for table in rows.children
    )


def listed_ids(rows: Rows) -> set[str]:
    """The session ids that a damaged database still gives up, from its tables or their indexes."""
    queries = [f"SELECT id FROM {name}" for name in rows.session_tables]
    queries += [f"SELECT id FROM {name} NOT INDEXED" for name in rows.session_tables]
    queries += [f"SELECT DISTINCT session_id FROM {table.name}" for table in rows.children]
    return {id_ for sql in queries for (id_,) in rows.until_error(sql) if type(id_) is str}
