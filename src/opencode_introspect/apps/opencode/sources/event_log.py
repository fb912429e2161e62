"""Summarise a session's event log: which time it covers, and what OpenCode removed in that time.

1.19 logs each message and part that an undo deletes. The summary later tells an undo from a loss.
The log itself can be 100 GB, so only its index and a few small rows are read.
"""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.ids import made_at
from opencode_introspect.apps.opencode.sources.rows import DAMAGE, Rows
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.support import jsonio

_NEEDED_COLUMNS = {"id", "aggregate_id", "seq", "type", "data"}

_FIRST_MESSAGE = """
    SELECT id, iif(json_valid(data), data ->> '$.info.time.created', NULL) FROM event
    WHERE aggregate_id = ? AND type = 'message.updated.1' ORDER BY seq LIMIT 1"""
_LAST_EVENT = "SELECT id FROM event WHERE aggregate_id = ? ORDER BY seq DESC LIMIT 1"
_REMOVALS = """
    SELECT seq, iif(json_valid(data), coalesce(data ->> 'partID', data ->> 'messageID'), NULL)
    FROM event
    WHERE aggregate_id = ? AND type IN ('message.removed.1', 'message.part.removed.1')"""


def summary(rows: Rows, session_id: str) -> list[Record]:
    """One record, or none if the session has no log that can be relied on."""
    if not _NEEDED_COLUMNS.issubset(rows.columns.get("event", ())):
        return []
    try:
        first = rows.execute(_FIRST_MESSAGE, (session_id,))
        if not first:
            return []
        last = rows.execute(_LAST_EVENT, (session_id,))
        removals = rows.execute(_REMOVALS, (session_id,))
    except DAMAGE:
        return []
    first_id, start = first[0]
    end = made_at(str(last[0][0]), not_before=start) if last and type(start) is int else None
    is_readable = all(type(seq) is int and type(id_) is str for seq, id_ in removals)
    if end is None or not is_readable:
        return []
    body = {"start": start, "end": end, "removed": [id_ for _, id_ in sorted(removals)]}
    return [Record(HEAD, kinds.EVENT_LOG, str(first_id), {}, jsonio.dumps(body), rows.source)]
