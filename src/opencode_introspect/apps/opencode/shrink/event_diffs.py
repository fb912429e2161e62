"""Find and empty the file diffs that OpenCode 1.x copies into its event log.

A prompt's `summary.diffs` is logged again at every step of its turn. The prompt's own row keeps the
diffs, and OpenCode shows them from there. The key must stay, with `[]` as its value.

One event can have 460 MB, so only the start and the end of an event are read.
"""

import re
from collections import Counter
from contextlib import closing

import apsw

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support.json_values import obj, parsed

EVENT = "event"
_COLUMNS = {"aggregate_id", "type", "data"}
# A smaller row is mostly ids and times.
_IS_LARGE = "octet_length(data) > 2000"
_MAY_HAVE_DIFFS = f"type IN ('message.updated.1', 'session.updated.1') AND {_IS_LARGE}"
# About what is left of an event.
_BYTES_KEPT = 500
_HEAD_BYTES = 4000
_TAIL_BYTES = 4000

# Inside a JSON string each quote follows a backslash, so these patterns match only real keys.
_START = re.compile(rb'[{,]\s*"diffs":\s*(\[)\s*\{')
_END = re.compile(rb'"(?:additions|deletions)":\s*\d+(?:,\s*"status":\s*"\w+")?\s*\}\s*\]')

#: The name under which `trimmed_event` must be registered, to use `TRIMMED_DATA_SQL`.
FUNCTION = "trimmed_event"
#: SQL for an event's `data` without its diffs. SQLite parses the events that the function cannot.
TRIMMED_DATA_SQL = f"""iif({_MAY_HAVE_DIFFS},
    coalesce(
        CAST({FUNCTION}(rowid) AS TEXT),
        iif(json_valid(data), json_replace(data, '$.info.summary.diffs', json('[]')), data)),
    data)"""


def has_event_log(rows: Rows) -> bool:
    return _COLUMNS.issubset(rows.columns.get(EVENT, ()))


def bytes_in_events(rows: Rows) -> Counter[str]:
    """Estimate, for each session, how many bytes of diffs its events hold."""
    if not has_event_log(rows):
        return Counter()
    # With the session given, an index finds these types without reading the other events.
    sessions = f"aggregate_id IN (SELECT DISTINCT aggregate_id FROM {EVENT})"
    return _diff_bytes(rows, EVENT, "aggregate_id", f"{sessions} AND {_MAY_HAVE_DIFFS}")


def bytes_in_prompts(rows: Rows) -> Counter[str]:
    """Estimate, for each session, how many bytes of diffs its prompts hold."""
    if not any(table.name == kinds.MESSAGE for table in rows.children):
        return Counter()
    return _diff_bytes(rows, kinds.MESSAGE, "session_id", _IS_LARGE)


def _diff_bytes(rows: Rows, table: str, session_column: str, condition: str) -> Counter[str]:
    sizes: Counter[str] = Counter()
    sql = f"SELECT rowid, {session_column} FROM {table} WHERE {condition}"
    for rowid, session_id in rows.execute(sql):
        with closing(rows.connection.blob_open("main", table, "data", rowid, False)) as blob:
            if _START.search(blob.read(_HEAD_BYTES)):
                sizes[session_id] += blob.length() - _BYTES_KEPT
    return sizes


def trimmed_event(blob: apsw.Blob) -> bytes | None:
    """Return an event with empty diffs, or None if its two ends do not show where they are."""
    head = blob.read(_HEAD_BYTES)
    start = _START.search(head)
    if start is None:
        return None
    blob.seek(max(start.end(), blob.length() - _TAIL_BYTES))
    tail = blob.read()
    end = _END.search(tail)
    if end is None:
        return None
    trimmed = head[: start.start(1)] + b"[]" + tail[end.end() :]
    summary = obj(obj(obj(parsed(trimmed)).get("info")).get("summary"))
    return trimmed if summary.get("diffs") == [] else None
