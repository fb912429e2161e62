"""List the sessions of a database, and when they were active, without reading their messages."""

from collections import defaultdict

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Session
from opencode_introspect.support.json_values import Json

_LISTED_COLUMNS = """id title directory parent_id slug version model agent project_id
    time_created time_updated time_archived""".split()
#: For each table that dates messages, SQL that holds if a row is surely the user's or a model's.
#: 2.x also stores events as messages, and a queued prompt may never have been delivered.
_IS_WORK = {
    kinds.MESSAGE: "1",
    kinds.SESSION_MESSAGE: "type IN ('user', 'assistant', 'shell')",
    kinds.SESSION_INPUT: "0",
}
#: Each table of messages, and the table that holds their parts.
_PART_TABLES = {kinds.MESSAGE: kinds.PART, kinds.SESSION_MESSAGE: kinds.SESSION_PART}


def list_sessions(rows: Rows) -> list[Session]:
    """Describe each session from its own row. One that has only messages gets a stand-in."""
    listed: dict[str, Session] = {}
    projects = _projects(rows)
    for table in rows.session_tables:
        for row in _session_rows(rows, table):
            if type(row["id"]) is str and row["id"] not in listed:
                session = _describe(rows, table, row)
                main = sessions.main_worktree(
                    session.directory, projects.get(row.get("project_id"), {})
                )
                listed[row["id"]] = session._replace(worktree_of=main) if main else session
    for child in rows.children:
        if child.name in _PART_TABLES:
            for (session_id,) in rows.execute(f"SELECT DISTINCT session_id FROM {child.name}"):
                if type(session_id) is str and session_id not in listed:
                    listed[session_id] = sessions.stand_in(session_id)
    return list(listed.values())


def _projects(rows: Rows) -> dict[object, Json]:
    """Return the fields of each project, by its id."""
    if kinds.PROJECT not in rows.columns:
        return {}
    return {
        project_id: record.columns
        for (project_id,) in rows.execute(f"SELECT id FROM {kinds.PROJECT}")
        for record in rows.lookup(kinds.PROJECT, "id", project_id, [])
    }


def _session_rows(rows: Rows, table: str) -> list[Json]:
    columns = [column for column in _LISTED_COLUMNS if column in rows.columns[table]]
    try:
        selected = rows.execute(f"SELECT {', '.join(columns)} FROM {table}")
        return [dict(zip(columns, row, strict=True)) for row in selected]
    except UnicodeDecodeError:
        # Read row by row, which is slower but accepts text that is not UTF-8.
        session_rows = []
        for (session_id,) in rows.execute(f"SELECT id FROM {table}"):
            session_rows += [r.columns for r in rows.lookup(table, "id", session_id, [])]
        return session_rows


def _describe(rows: Rows, table: str, row: Json) -> Session:
    session_id, import_record = row["id"], rows.import_record
    if import_record is None or table != kinds.SESSION:
        return sessions.describe(session_id, row, still_in_source=True)
    # 2.x uses this database, and only the 1.x tables have the session.
    has_events = bool(rows.lookup(kinds.SEQUENCE, "aggregate_id", session_id, []))
    is_deleted = sessions.deleted_in_v2(row, import_record.columns, has_events)
    return sessions.describe(
        session_id, row, still_in_source=not is_deleted, visible_to_opencode=False
    )


def message_times(rows: Rows, span: Filters) -> dict[str, list[int]]:
    """Return, by session, the times of its messages in a span. See `Source.message_times`.

    OpenCode copies each message's time to the column `time_created`, and has an index on that.
    """
    bounds = (span.since or 0, 2**62 if span.until is None else span.until)
    times: defaultdict[str, list[int]] = defaultdict(list)
    must_be_read = _with_lost_messages(rows)
    for table in (child.name for child in rows.children if child.name in _IS_WORK):
        time = "time_created" if "time_created" in rows.columns[table] else "NULL"
        has_time = f"(typeof({time}) = 'integer' AND {time} > 0)"
        sql = f"""SELECT session_id, iif({has_time} AND {_IS_WORK[table]}, {time}, NULL)
            FROM {table} WHERE ({time} >= ? AND {time} < ?) OR NOT {has_time}"""
        for session_id, created in rows.execute(sql, bounds):
            if created is None:
                must_be_read.add(session_id)
            else:
                times[session_id].append(created)
    return {session_id: [] for session_id in must_be_read} | times


def _with_lost_messages(rows: Rows) -> set[str]:
    """Find the sessions that have parts without a message. Only those parts can date it."""
    tables = {child.name for child in rows.children}
    session_ids: set[str] = set()
    for messages, parts in _PART_TABLES.items():
        if parts in tables:
            lost = f"SELECT DISTINCT message_id FROM {parts}"
            if messages in tables:
                lost += f" EXCEPT SELECT id FROM {messages}"
            sql = f"SELECT DISTINCT session_id FROM {parts} WHERE message_id IN ({lost})"
            session_ids.update(session_id for (session_id,) in rows.execute(sql))
    return session_ids
