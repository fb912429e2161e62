"""Check every message and part, to find invalid records and unfinished tool calls.

SQLite filters the rows, on all cores and in short transactions. Python then parses only the few
rows that the filter suspects.
"""

from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import read_transaction
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.shapes import Tagged
from opencode_introspect.apps.opencode.validation.sql_prefilter import condition
from opencode_introspect.support import memory, parallel
from opencode_introspect.support.json_values import Json, obj, objects
from opencode_introspect.support.reporter import Reporter

_ROWS_PER_RANGE = 25_000
# Row ids can have huge gaps, which must not become millions of empty ranges.
_MAX_RANGES = 2000
_UNFINISHED = ("pending", "running", "streaming")
#: The columns that name a row in each table that is scanned.
_KEY_COLUMNS = {
    kinds.MESSAGE: ("id",),
    kinds.PART: ("id",),
    kinds.SESSION_MESSAGE: ("id",),
    kinds.SESSION_PART: ("message_id", "ordinal"),
}


class RecordScan(NamedTuple):
    """The result of a scan. It is cached as JSON, so it holds only plain values."""

    #: For each session, the table and key of each row that OpenCode would refuse.
    invalid_rows: dict[str, list[tuple[str, Json]]]
    #: Sessions with a tool call that never ended.
    unfinished: list[str]
    #: How many parts the replies of a 2.x database hold.
    v2_part_count: int
    #: For each session, the 1.x prompts that ask for an output format.
    formatted: dict[str, list[str]]


class _RowRange(NamedTuple):
    """The rows that one thread checks in one transaction."""

    table: str
    first_rowid: int
    last_rowid: int


def scan(path: str, schema: Schema, allow_unknown: bool, reporter: Reporter) -> RecordScan:
    """Check all messages and parts of a database. Raise `DamageError` at a bad page."""
    tables = (kinds.MESSAGE, kinds.PART)
    if schema.generation == 2:
        tables = (kinds.SESSION_MESSAGE, kinds.SESSION_PART)
    ranges = []
    with read_transaction(path) as rows:
        for table in tables:
            if table in rows.columns:
                ranges += _split_into_ranges(rows, table)

    def check_range(row_range: _RowRange) -> RecordScan:
        with read_transaction(path) as rows:
            return _scan_range(rows, row_range, allow_unknown)

    invalid_rows: dict[str, list[tuple[str, Json]]] = {}
    unfinished: set[str] = set()
    v2_part_count = 0
    formatted: dict[str, list[str]] = {}
    for done, result in enumerate(parallel.in_threads(check_range, ranges), 1):
        for session_id, invalid_in_session in result.invalid_rows.items():
            invalid_rows.setdefault(session_id, []).extend(invalid_in_session)
        for session_id, prompts in result.formatted.items():
            formatted.setdefault(session_id, []).extend(prompts)
        unfinished.update(result.unfinished)
        v2_part_count += result.v2_part_count
        reporter.progress("Checking records", done, len(ranges))
    return RecordScan(invalid_rows, sorted(unfinished), v2_part_count, formatted)


def _split_into_ranges(rows: Rows, table: str) -> list[_RowRange]:
    [(first, last)] = rows.execute(
        f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})"
    )
    if first is None:
        return []
    step = max(_ROWS_PER_RANGE, (last - first) // _MAX_RANGES)
    return [
        _RowRange(table, start, min(start + step - 1, last))
        for start in range(first, last + 1, step)
    ]


def _without_unfinished_states(shape: Any) -> Any:
    """Remove the states of an unfinished tool call from a shape, so that such a call fails it."""
    if isinstance(shape, Tagged):
        kept = {name: inner for name, inner in shape.choices.items() if name not in _UNFINISHED}
        return Tagged(shape.tag, _without_unfinished_states(kept))
    if type(shape) is dict:
        return {name: _without_unfinished_states(inner) for name, inner in shape.items()}
    return list(map(_without_unfinished_states, shape)) if type(shape) is list else shape


def _scan_range(rows: Rows, row_range: _RowRange, allow_unknown: bool) -> RecordScan:
    """Parse and check the rows of a range that the SQL filter suspects."""
    table = row_range.table
    type_column = f"{table}.type" if table == kinds.SESSION_MESSAGE else None
    v2_part_count, suspects = _filter_in_sql(rows, row_range, type_column)
    sql = f"""SELECT session_id, {type_column or "NULL"}, typeof(data) = 'text', CAST(data AS BLOB),
        {", ".join(_KEY_COLUMNS[table])} FROM {table} WHERE rowid = ?"""
    is_valid = records.check_for(table, allow_unknown)
    result = RecordScan(invalid_rows={}, unfinished=[], v2_part_count=v2_part_count, formatted={})
    for rowid in suspects:
        [(session_id, message_type, is_text, body, *key_values)] = rows.execute(sql, (rowid,))
        data = records.body_fields(body, message_type) if is_text else None
        if not is_valid(data):
            key = dict(zip(_KEY_COLUMNS[table], key_values, strict=True))
            result.invalid_rows.setdefault(session_id, []).append((table, key))
        elif _has_unfinished_call(obj(data)):
            result.unfinished.append(session_id)
        elif table == kinds.MESSAGE and obj(data).get("format"):
            result.formatted.setdefault(session_id, []).append(key_values[0])
    return result


def _filter_in_sql(
    rows: Rows, row_range: _RowRange, type_column: str | None
) -> tuple[int, list[int]]:
    """Count the 2.x parts in a range, and list the rows that need a closer look."""
    table = row_range.table
    count_parts = "0"
    if table == kinds.SESSION_MESSAGE:
        count_parts = "total(iif(json_valid(data), json_array_length(data, '$.content'), 0))"
    elif table == kinds.SESSION_PART:
        count_parts = "count(*)"
    fits = condition(_without_unfinished_states(records.SHAPES[table]), "data", tag=type_column)
    if table == kinds.MESSAGE:
        # SQLite may test this first, so it must not fail on invalid JSON.
        fits += """ AND NOT instr(data, '"format"')"""
    is_suspect = f"iif(typeof(data) = 'text' AND json_valid(data) AND {fits}, 0, 1)"
    # Large rows are skipped when memory is short. Reading their session reports them.
    size_limit = f"AND octet_length(data) <= {memory.SMALL_BYTES}" if memory.is_short() else ""
    [(count, rowids)] = rows.execute(
        f"""SELECT {count_parts}, group_concat(rowid) FILTER (WHERE {is_suspect})
        FROM {table} WHERE rowid BETWEEN ? AND ? {size_limit}""",
        (row_range.first_rowid, row_range.last_rowid),
    )
    suspects = [int(rowid) for rowid in rowids.split(",")] if rowids else []
    return int(count), suspects


def _has_unfinished_call(data: Json) -> bool:
    parts = [data, *objects(data.get("content"))]
    return any(obj(part.get("state")).get("status") in _UNFINISHED for part in parts)
