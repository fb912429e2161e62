"""Go through every message and part for those that OpenCode would refuse, and for open calls.

SQLite screens the rows, on all cores and in short transactions. Python judges the few suspects.
"""

from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import reading
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.shapes import Tagged
from opencode_introspect.apps.opencode.validation.sql_prefilter import condition
from opencode_introspect.apps.opencode.values import Json, obj, objects
from opencode_introspect.support import memory, parallel
from opencode_introspect.support.reporter import Reporter

_ROWS_PER_JOB = 25_000
_UNFINISHED = ("pending", "running", "streaming")
#: The columns that name a row in each table that is scanned.
KEYS = {
    kinds.MESSAGE: ("id",),
    kinds.PART: ("id",),
    kinds.SESSION_MESSAGE: ("id",),
    kinds.SESSION_PART: ("message_id", "ordinal"),
}


class RecordScan(NamedTuple):
    """It survives a round trip through JSON."""

    #: For each session, the table and key of each row that OpenCode would refuse.
    refused: dict[str, list[tuple[str, Json]]]
    #: Sessions with a tool call that never ended.
    unfinished: list[str]
    #: How many items 2.x's replies hold.
    items: int


def scan(path: str, schema: Schema, open_ended: bool, reporter: Reporter) -> RecordScan:
    """Raises `DamageError` if it meets a bad page."""
    tables = (kinds.MESSAGE, kinds.PART)
    if schema.generation == 2:
        tables = (kinds.SESSION_MESSAGE, kinds.SESSION_PART)
    with reading(path) as rows:
        jobs = [job for table in tables if table in rows.columns for job in _jobs(rows, table)]

    def screen(job: tuple[str, int, int]) -> tuple[int, list[Any]]:
        with reading(path) as rows:
            return _screen(rows, *job, open_ended)

    refused: dict[str, list[tuple[str, Json]]] = {}
    unfinished, items = set(), 0
    for done, (count, suspects) in enumerate(parallel.in_threads(screen, jobs), 1):
        items += count
        for session_id, table, key, fits, is_open in suspects:
            if not fits:
                refused.setdefault(session_id, []).append((table, key))
            elif is_open:
                unfinished.add(session_id)
        reporter.progress("Checking records", done, len(jobs))
    return RecordScan(refused, sorted(unfinished), items)


def _jobs(rows: Rows, table: str) -> list[tuple[str, int, int]]:
    [(first, last)] = rows.execute(
        f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})"
    )
    if first is None:
        return []
    step = max(_ROWS_PER_JOB, (last - first) // 2000)
    return [(table, start, min(start + step - 1, last)) for start in range(first, last + 1, step)]


def _finished(shape: Any) -> Any:
    """The shape without its states of an open call, so that those become suspects too."""
    if isinstance(shape, Tagged):
        kept = {name: inner for name, inner in shape.choices.items() if name not in _UNFINISHED}
        return Tagged(shape.tag, _finished(kept))
    if type(shape) is dict:
        return {name: _finished(inner) for name, inner in shape.items()}
    return list(map(_finished, shape)) if type(shape) is list else shape


def _screen(
    rows: Rows, table: str, first: int, last: int, open_ended: bool
) -> tuple[int, list[Any]]:
    is_v2_message = table == kinds.SESSION_MESSAGE
    tag = f"{table}.type" if is_v2_message else None
    plain = condition(_finished(records.SHAPES[table]), "data", tag=tag)
    items = "total(iif(json_valid(data), json_array_length(data, '$.content'), 0))"
    suspect = f"iif(typeof(data) = 'text' AND json_valid(data) AND {plain}, 0, 1)"
    # Reading the session names the rows that this leaves out.
    small = f"AND octet_length(data) <= {memory.SMALL_BYTES}" if memory.is_short() else ""
    [(count, suspects)] = rows.execute(
        f"""SELECT {items if is_v2_message else "count(*)" if "ordinal" in KEYS[table] else 0},
            group_concat(rowid) FILTER (WHERE {suspect})
        FROM {table} WHERE rowid BETWEEN ? AND ? {small}""",
        (first, last),
    )
    sql = f"""SELECT session_id, {tag or "NULL"}, typeof(data) = 'text', CAST(data AS BLOB),
        {", ".join(KEYS[table])} FROM {table} WHERE rowid = ?"""
    judged = []
    for rowid in suspects.split(",") if suspects else ():
        [(session_id, kind, is_text, body, *key)] = rows.execute(sql, (int(rowid),))
        data = records.body_fields(body, kind) if is_text else None
        fits = records.check_for(table, open_ended)(data)
        calls = [obj(data), *objects(obj(data).get("content"))]
        is_open = any(obj(call.get("state")).get("status") in _UNFINISHED for call in calls)
        judged.append((session_id, table, dict(zip(KEYS[table], key, strict=True)), fits, is_open))
    return int(count), judged
