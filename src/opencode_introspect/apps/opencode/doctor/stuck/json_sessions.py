"""Find the stuck sessions among the JSON files of OpenCode 1.1 and older.

The files hold the same records as the rows of 1.x. So a session that ends badly is loaded into a
database in memory, and is checked there.
"""

from collections.abc import Iterator
from contextlib import closing

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.ending import Entry, Layout
from opencode_introspect.apps.opencode.doctor.stuck.revivals import Finder, RevivalPlan
from opencode_introspect.apps.opencode.inspection.database_facts import ListedSession
from opencode_introspect.apps.opencode.inspection.other_stores import OtherStore
from opencode_introspect.apps.opencode.reading.merged_message import created_time
from opencode_introspect.apps.opencode.sources.json_layouts import (
    SessionPaths,
    json_ids,
    read_object,
)
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.record_files import read_file
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import obj, parsed

_TABLES = """
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, data TEXT, path);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id, data TEXT, path);
    CREATE INDEX parts_by_message ON part (message_id)"""


def find_revivals_in_files(files: OtherStore) -> Iterator[RevivalPlan]:
    """Check every session. The key of each edit also has the `path` of its file."""
    sessions = {session.id: _listed(session) for session in files.sessions.values()}
    for session_id in sessions:
        paths = files.paths[session_id]
        if not _ends_badly(paths):
            continue
        with closing(apsw.Connection(":memory:")) as connection:
            _load(connection, session_id, paths)
            rows = Rows("", ":memory:", connection)
            # These releases sort messages by id, so to move their times would not help.
            finder = Finder(rows, sessions, formatted={}, is_running=False, checks_clock=False)
            revert = obj(read_object(paths.info)).get("revert")
            if revival := finder.revival({"id": session_id, "revert": revert}, Layout.V1):
                for edit in revival.edits:
                    sql = f"SELECT path FROM {edit.table} WHERE id = ?"
                    [(edit.key["path"],)] = rows.execute(sql, (edit.key["id"],))
                yield revival


def _listed(session: Session) -> ListedSession:
    return ListedSession(
        directory=session.directory,
        project_id=None,
        parent_id=session.parent_id,
        created=millis(session.created),
        updated=millis(session.updated),
        archived=session.state == "archived",
        version=session.version or "",
    )


def _ends_badly(paths: SessionPaths) -> bool:
    """Return whether a request failed since the last answer, or several got no answer."""
    unanswered = 0
    for message_id in reversed(json_ids(paths.messages)):
        data = read_object(f"{paths.messages}/{message_id}.json") or {}
        entry = Entry(message_id, str(data.get("role")), created_time(data), data)
        if entry.is_finished:
            return False
        unanswered += entry.type == "assistant"
        if entry.has_failed or unanswered > 1:
            return True
    return False


def _load(connection: apsw.Connection, session_id: str, paths: SessionPaths) -> None:
    """Put a session's files into new tables, byte for byte."""
    connection.execute(_TABLES)
    add_message = f"INSERT INTO {kinds.MESSAGE} VALUES (?, ?, ?, CAST(? AS TEXT), ?)"
    add_part = f"INSERT OR IGNORE INTO {kinds.PART} VALUES (?, ?, CAST(? AS TEXT), ?)"
    for message_id, path, body in _files_in(paths.messages):
        created = created_time(parsed(body) or {})
        connection.execute(add_message, (message_id, session_id, created, body, path))
        for part_id, part_path, part in _files_in(f"{paths.parts}/{message_id}"):
            connection.execute(add_part, (part_id, message_id, part, part_path))


def _files_in(folder: str) -> Iterator[tuple[str, str, bytes]]:
    """Yield the id, the path and the content of each JSON file in a folder."""
    for record_id in json_ids(folder):
        path = f"{folder}/{record_id}.json"
        yield record_id, path, read_file(path, []) or b""
