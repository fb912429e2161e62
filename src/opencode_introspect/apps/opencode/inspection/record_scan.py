"""Check every message and part, to find invalid records and unfinished tool calls.

SQLite filters the rows, on all cores and in short transactions. Python then parses only the few
rows that the filter suspects.
"""

from collections import Counter
from collections.abc import Collection
from contextlib import closing
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import read_transaction
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.shapes import Tagged
from opencode_introspect.apps.opencode.validation.sql_prefilter import condition
from opencode_introspect.support import memory, parallel
from opencode_introspect.support.json_outline import outline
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
_V2_PARTS_IN_ROW = {
    kinds.SESSION_MESSAGE: "iif(json_valid(data), json_array_length(data, '$.content'), 0)",
    kinds.SESSION_PART: "1",
}


class RecordScan(NamedTuple):
    """The result of a scan. It is cached as JSON, so it holds only plain values."""

    #: For each session, the table and key of each row that OpenCode would refuse.
    invalid_rows: dict[str, list[tuple[str, Json]]]
    #: Sessions with a tool call that never ended.
    unfinished: list[str]
    #: For each session of a 2.x database, how many parts its replies hold.
    v2_part_counts: dict[str, int]
    #: For each session, the 1.x prompts that ask for an output format.
    formatted: dict[str, list[str]]


class _RowRange(NamedTuple):
    """The rows that one thread checks in one transaction."""

    table: str
    #: An SQL condition, and its parameters.
    where: str
    values: tuple[int | str, ...]


def scan(path: str, schema: Schema, allow_unknown: bool, reporter: Reporter) -> RecordScan:
    """Check all messages and parts of a database. Raise `DamageError` at a bad page."""
    with read_transaction(path) as rows:
        ranges = [one for table in _tables(rows, schema) for one in _split_into_ranges(rows, table)]

    def check_range(row_range: _RowRange) -> RecordScan:
        with read_transaction(path) as rows:
            return _scan_range(rows, row_range, allow_unknown)

    results = []
    for result in parallel.in_threads(check_range, ranges):
        results.append(result)
        reporter.progress("Checking records", len(results), len(ranges))
    return _combined(results)


def scan_again(
    path: str, schema: Schema, allow_unknown: bool, earlier: RecordScan, changed: Collection[str]
) -> RecordScan:
    """Bring an earlier scan up to date by checking the sessions that have changed since."""

    def of_unchanged(by_session: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in by_session.items() if key not in changed}

    kept = RecordScan(
        invalid_rows=of_unchanged(earlier.invalid_rows),
        unfinished=[session_id for session_id in earlier.unfinished if session_id not in changed],
        v2_part_counts=of_unchanged(earlier.v2_part_counts),
        formatted=of_unchanged(earlier.formatted),
    )
    results = [kept]
    with read_transaction(path) as rows:
        for table in _tables(rows, schema):
            for session_id in changed:
                own_rows = _RowRange(table, "session_id = ?", (session_id,))
                results.append(_scan_range(rows, own_rows, allow_unknown))
    return _combined(results)


def _tables(rows: Rows, schema: Schema) -> list[str]:
    tables = (kinds.MESSAGE, kinds.PART)
    if schema.generation == 2:
        tables = (kinds.SESSION_MESSAGE, kinds.SESSION_PART)
    return [table for table in tables if table in rows.columns]


def _combined(results: list[RecordScan]) -> RecordScan:
    invalid_rows: dict[str, list[tuple[str, Json]]] = {}
    unfinished: set[str] = set()
    v2_part_counts: Counter[str] = Counter()
    formatted: dict[str, list[str]] = {}
    for result in results:
        for session_id, invalid_in_session in result.invalid_rows.items():
            invalid_rows.setdefault(session_id, []).extend(invalid_in_session)
        for session_id, prompts in result.formatted.items():
            formatted.setdefault(session_id, []).extend(prompts)
        unfinished.update(result.unfinished)
        v2_part_counts.update(result.v2_part_counts)
    return RecordScan(invalid_rows, sorted(unfinished), v2_part_counts, formatted)


def _split_into_ranges(rows: Rows, table: str) -> list[_RowRange]:
    [(first, last)] = rows.execute(
        f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})"
    )
    if first is None:
        return []
    step = max(_ROWS_PER_RANGE, (last - first) // _MAX_RANGES)
    return [
        _RowRange(table, "rowid BETWEEN ? AND ?", (start, min(start + step - 1, last)))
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
    part_counts, suspects = _filter_in_sql(rows, row_range, type_column)
    sql = f"""SELECT session_id, {type_column or "NULL"}, typeof(data) = 'text',
        {", ".join(_KEY_COLUMNS[table])} FROM {table} WHERE rowid = ?"""
    is_valid = records.check_for(table, allow_unknown)
    result = RecordScan(invalid_rows={}, unfinished=[], v2_part_counts=part_counts, formatted={})
    for rowid in suspects:
        [(session_id, message_type, is_text, *key_values)] = rows.execute(sql, (rowid,))
        data = None
        if is_text:
            with closing(rows.connection.blob_open("main", table, "data", rowid, False)) as blob:
                data = records.body_fields(blob.read(), message_type, parse=outline)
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
) -> tuple[Counter[str], list[int]]:
    """Count each session's 2.x parts in a range, and list the rows that need a closer look."""
    table = row_range.table
    count_parts = "NULL"
    if parts := _V2_PARTS_IN_ROW.get(table):
        # Grouping by session would move every row's whole body through the sorter.
        count_parts = f"group_concat({parts} || ' ' || hex(session_id))"
    fits = condition(_without_unfinished_states(records.SHAPES[table]), "data", tag=type_column)
    if table == kinds.MESSAGE:
        # SQLite may test this first, so it must not fail on invalid JSON.
        fits += """ AND NOT instr(data, '"format"')"""
    # SQLite would need several times the size of a large row.
    is_small_text = f"typeof(data) = 'text' AND octet_length(data) <= {memory.SMALL_BYTES}"
    is_suspect = f"iif({is_small_text}, iif(json_valid(data) AND {fits}, 0, 1), 1)"
    # Large rows are skipped when memory is short. Reading their session reports them.
    size_limit = f"AND octet_length(data) <= {memory.SMALL_BYTES}" if memory.is_short() else ""
    [(counts, rowids)] = rows.execute(
        f"""SELECT {count_parts}, group_concat(rowid) FILTER (WHERE {is_suspect})
        FROM {table} WHERE {row_range.where} {size_limit}""",
        row_range.values,
    )
    suspects = [int(rowid) for rowid in rowids.split(",")] if rowids else []
    part_counts: Counter[str] = Counter()
    if counts:
        for item in counts.split(","):
            count, _, session_id = item.partition(" ")
            part_counts[bytes.fromhex(session_id).decode(errors="replace")] += int(count)
    return part_counts, suspects


def _has_unfinished_call(data: Json) -> bool:
    parts = [data, *objects(data.get("content"))]
    return any(obj(part.get("state")).get("status") in _UNFINISHED for part in parts)
