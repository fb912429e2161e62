"""Read the rows of one session from an open database."""

from collections.abc import Mapping

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources import changes, event_log
from opencode_introspect.apps.opencode.sources.background_output import OutputFiles
from opencode_introspect.apps.opencode.sources.rows import DAMAGE_ERRORS, Rows
from opencode_introspect.apps.opencode.sources.spill import read_spills
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.sources import SessionReading
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import label

# Handling a row takes about as long as reading this many more bytes.
_ROW_OVERHEAD_BYTES = 500
# It equals no real stamp, so the next sync reads the group again.
_UNKNOWN_STAMP = "?"


def estimate_size(rows: Rows, session_id: str) -> int:
    """Estimate the work of reading a session, in bytes."""
    total = 0
    for table in rows.children:
        sql = f"""SELECT total({table.body_length} + {_ROW_OVERHEAD_BYTES}) FROM {table.name}
            WHERE session_id = ?"""
        [(table_size,)] = rows.execute(sql, (session_id,))
        total += int(table_size)
    return total


def read(
    rows: Rows, session_id: str, known: Mapping[str, str], output_files: OutputFiles
) -> SessionReading | None:
    """Read a session's head, and each group whose stamp differs from the one in `known`."""
    problems: list[str] = []
    stamps, records = _read_groups(rows, session_id, known, output_files, problems)
    head = _read_head(rows, session_id, problems)
    session_row = next((record for record in head if record.kind in kinds.SESSIONS), None)
    if not (stamps or problems or session_row):
        return None
    records += read_spills(output_files.folder, records, problems)
    parent_id = label(session_row.columns.get("parent_id")) if session_row else None
    return SessionReading(stamps, head + records, tuple(problems), parent_id=parent_id)


def _read_head(rows: Rows, session_id: str, problems: list[str]) -> list[Record]:
    head: list[Record] = []
    for table in rows.session_tables:
        head += rows.lookup(table, "id", session_id, problems)
    for project_id in dict.fromkeys(str(record.columns.get("project_id")) for record in head):
        head += rows.lookup(kinds.PROJECT, "id", project_id, problems)
    head += rows.lookup(kinds.SEQUENCE, "aggregate_id", session_id, problems)
    head += event_log.summarize(rows, session_id)
    if rows.import_record:
        head.append(rows.import_record)
    return head


def _read_groups(
    rows: Rows,
    session_id: str,
    known: Mapping[str, str],
    output_files: OutputFiles,
    problems: list[str],
) -> tuple[dict[str, str], list[Record]]:
    """Return the stamps of all of a session's groups, and the records of those that changed."""
    stamps: dict[str, str] = {}
    tables_with_rows = []
    for table in rows.children:
        try:
            table_stamps = changes.group_stamps(rows, table, session_id)
        except DAMAGE_ERRORS:
            # Without stamps, the changes are unknown, so every readable row is read.
            table_stamps = [(HEAD, "")]
            known = {}
        if table_stamps:
            tables_with_rows.append(table)
        for group, stamp in table_stamps:
            stamps[str(group)] = stamps.get(str(group), "") + stamp
    for group, suffix in output_files.message_suffixes(rows, session_id).items():
        stamps[group] = stamps.get(group, "") + suffix

    changed = [HEAD, *(group for group, stamp in stamps.items() if known.get(group) != stamp)]
    records: list[Record] = []
    for table in tables_with_rows:
        if known:
            where = f"session_id = ? AND {table.group} IN (SELECT value FROM json_each(?))"
            parameters = (session_id, jsonio.dumps(changed).decode())
            records += rows.records(table, where, parameters, problems)
        else:
            records += rows.records(table, "session_id = ?", (session_id,), problems)
    if not known:
        for record in records:
            stamps.setdefault(record.group, _UNKNOWN_STAMP)
    blob_references = [record for record in records if record.kind == kinds.BLOB_REF]
    for reference in blob_references:
        records += rows.lookup(kinds.BLOB, "hash", reference.key, problems, group=reference.group)
    return stamps, records
