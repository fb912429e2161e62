"""Read sessions from an open database: all rows of one, or the own rows of all."""

from collections.abc import Iterator, Mapping

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.sources import changes, event_log
from opencode_introspect.apps.opencode.sources.background import OutputFiles
from opencode_introspect.apps.opencode.sources.rows import DAMAGE, Rows
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import SessionReading
from opencode_introspect.support import jsonio

_GLANCE_COLUMNS = (
    *("id", "title", "directory", "parent_id", "slug", "version", "model", "agent"),
    *("time_created", "time_updated", "time_archived"),
)


def read(
    rows: Rows, session_id: str, known: Mapping[str, str], outputs: OutputFiles
) -> SessionReading | None:
    problems: list[str] = []
    stamps, records = _children(rows, session_id, known, outputs, problems)
    head = _head(rows, session_id, problems)
    if not (stamps or problems or any(record.kind in kinds.SESSIONS for record in head)):
        return None
    records += read_spills(outputs.folder, records, problems)
    return SessionReading(stamps, head + records, tuple(problems))


def _head(rows: Rows, session_id: str, problems: list[str]) -> list[Record]:
    head = [r for n in rows.session_tables for r in rows.whole_rows(n, "id", session_id, problems)]
    for project_id in dict.fromkeys(str(record.columns.get("project_id")) for record in head):
        head += rows.whole_rows(kinds.PROJECT, "id", project_id, problems)
    head += rows.whole_rows(kinds.SEQUENCE, "aggregate_id", session_id, problems)
    head += event_log.summary(rows, session_id)
    return [*head, rows.import_record] if rows.import_record else head


def _children(
    rows: Rows, session_id: str, known: Mapping[str, str], outputs: OutputFiles, problems: list[str]
) -> tuple[dict[str, str], list[Record]]:
    """The stamps of a session's groups, and the rows of those that changed."""
    stamps: dict[str, str] = {}
    filled = []
    for table in rows.children:
        try:
            found = changes.group_stamps(rows, table, session_id)
        except DAMAGE:
            found, known = [(HEAD, "")], {}
        if found:
            filled.append(table)
        for group, stamp in found:
            stamps[str(group)] = stamps.get(str(group), "") + stamp
    for group, sizes in outputs.by_message(rows, session_id).items():
        stamps[group] = stamps.get(group, "") + sizes

    changed = [HEAD, *(group for group, stamp in stamps.items() if known.get(group) != stamp)]
    records: list[Record] = []
    for table in filled:
        if known:
            where = f"session_id = ? AND {table.group} IN (SELECT value FROM json_each(?))"
            values = (session_id, jsonio.dumps(changed).decode())
            records += rows.records(table, where, values, problems)
        else:
            records += rows.records(table, "session_id = ?", (session_id,), problems)
    if not known:
        stamps |= {record.group: "?" for record in records if record.group not in stamps}
    for ref in [record for record in records if record.kind == kinds.BLOB_REF]:
        records += rows.whole_rows(kinds.BLOB, "hash", ref.key, problems, ref.group)
    return stamps, records


def glance(rows: Rows) -> Iterator[Session]:
    def table(name: str) -> list[Json]:
        names = [column for column in _GLANCE_COLUMNS if column in rows.columns[name]]
        try:
            found = rows.execute(f"SELECT {', '.join(names)} FROM {name}")
            return [dict(zip(names, row, strict=True)) for row in found]
        except UnicodeDecodeError:
            ids = rows.execute(f"SELECT id FROM {name}")
            return [r.columns for (id_,) in ids for r in rows.whole_rows(name, "id", id_, [])]

    seen = set()
    marker = rows.import_record
    for name in rows.session_tables:
        for row in table(name):
            if type(session_id := row["id"]) is str and session_id not in seen:
                seen.add(session_id)
                left_behind = marker is not None and name == kinds.SESSION
                deleted = False
                if marker and left_behind:
                    written = rows.whole_rows(kinds.SEQUENCE, "aggregate_id", session_id, [])
                    deleted = sessions.deleted_in_v2(row, marker.columns, bool(written))
                yield sessions.describe(session_id, row, held=not deleted, usable=not left_behind)
    for child in rows.children:
        if child.name in (kinds.MESSAGE, kinds.SESSION_MESSAGE):
            for (session_id,) in rows.execute(f"SELECT DISTINCT session_id FROM {child.name}"):
                if type(session_id) is str and session_id not in seen:
                    seen.add(session_id)
                    yield sessions.orphan(session_id)
