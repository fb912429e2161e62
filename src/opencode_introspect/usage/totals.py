"""Add up the rollups of the calls that pass some filters."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.support.database import Database
from opencode_introspect.usage import (
    indexing,
    model_call_rows,
    reconcile,
    sql_filters,
    tool_call_rows,
)
from opencode_introspect.workspace.workspace import Workspace

#: The rollups, for each session by its number, of only the calls within the filters' span.
Recounts = dict[int, list[model_call_rows.Row]]


def recounts(workspace: Workspace, table: str, filters: Filters) -> Recounts:
    """Read the sessions in which a bound of time cuts through a row. They are few, if any."""
    # The rows of `spending` end at every quarter of an hour, and so at every midnight.
    step = indexing.QUARTER if table == "spending" else None
    bounds = [b for b in (filters.since, filters.until) if b and not (step and b % step == 0)]
    if not bounds:
        return {}
    where, values = sql_filters.calls(workspace.index, filters)
    cut = " OR ".join(f"first < {bound:d} AND first + span >= {bound:d}" for bound in bounds)
    sql = f"""SELECT number, id FROM sessions
        WHERE number IN (SELECT session FROM {table} WHERE ({cut}) AND {where})"""
    rows = model_call_rows.rows if table == "spending" else tool_call_rows.rows
    return {
        number: rows(workspace.transcript(session_id).messages, filters)
        for number, session_id in workspace.index.rows(sql, values)
    }


def sums(
    index: Database, table: str, key: str, figures: str, filters: Filters, recounted: Recounts
) -> list[Any]:
    """The SQL `key` and `figures` of each group. A key may come twice. Call it when `settled`."""
    where, values = sql_filters.calls(index, filters)
    where += f" AND {catalog.during(filters, 'first', 'first')}"
    select = f"SELECT {key}, {figures} FROM {{}} WHERE {where} {{}} GROUP BY 1"
    if not recounted:
        return index.rows(select.format(table, ""), values)
    others = f"AND (copied OR session NOT IN ({', '.join(map(str, recounted))}))"
    with _held_as(index, "recounted", table, recounted):
        both = f"{select.format(table, others)} UNION ALL {select.format('recounted', '')}"
        return index.rows(both, values * 2)


@contextmanager
def _held_as(index: Database, name: str, table: str, recounted: Recounts) -> Iterator[None]:
    index.run(f"CREATE TEMP TABLE {name} (session INTEGER, {indexing.TABLES[table]})")
    try:
        rows = [(number, *row) for number, held in recounted.items() for row in held]
        if rows:
            index.run_many(f"INSERT INTO {name} VALUES (?{', ?' * (len(rows[0]) - 1)})", rows)
        if table == "spending":
            reconcile.estimate(index, name)
        yield
    finally:
        index.run(f"DROP TABLE temp.{name}")
