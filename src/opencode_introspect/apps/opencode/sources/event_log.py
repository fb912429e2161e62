"""Summarize a session's event log: which time it covers, and what OpenCode removed in that time.

1.19 logs each message and part that an undo deletes. This shows that they were not lost.
The log itself can be 100 GB, so only its index and a few small rows are read.
"""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.ids import made_at
from opencode_introspect.apps.opencode.sources.rows import DAMAGE_ERRORS, Rows
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.support import jsonio

_NEEDED_COLUMNS = {"id", "aggregate_id", "seq", "type", "data"}

_FIRST_MESSAGE_SQL = """
    SELECT id, iif(json_valid(data), data ->> '$.info.time.created', NULL) FROM event
    WHERE aggregate_id = ? AND type = 'message.updated.1' ORDER BY seq LIMIT 1"""
_LAST_EVENT_SQL = "SELECT id FROM event WHERE aggregate_id = ? ORDER BY seq DESC LIMIT 1"
_REMOVALS_SQL = """
    SELECT seq, iif(json_valid(data), coalesce(data ->> 'partID', data ->> 'messageID'), NULL)
    FROM event
    WHERE aggregate_id = ? AND type IN ('message.removed.1', 'message.part.removed.1')"""


def summarize(rows: Rows, session_id: str) -> list[Record]:
    """Return the summary as one record, or no record if the session has no reliable log."""
    if not _NEEDED_COLUMNS.issubset(rows.columns.get("event", ())):
        return []
    try:
        first = rows.execute(_FIRST_MESSAGE_SQL, (session_id,))
        if not first:
            return []
        last = rows.execute(_LAST_EVENT_SQL, (session_id,))
        removals = rows.execute(_REMOVALS_SQL, (session_id,))
    except DAMAGE_ERRORS:
        return []
    first_id, start = first[0]
    if not last or type(start) is not int:
        return []
    end = made_at(str(last[0][0]), not_before=start)
    is_readable = all(type(seq) is int and type(removed_id) is str for seq, removed_id in removals)
    if end is None or not is_readable:
        return []
    removed = [removed_id for _, removed_id in sorted(removals)]
    summary = Record(
        group=HEAD,
        kind=kinds.EVENT_LOG,
        key=str(first_id),
        columns={},
        body=jsonio.dumps({"start": start, "end": end, "removed": removed}),
        source=rows.source,
    )
    return [summary]
