"""Add up the rows of `model_calls` or `tool_calls` that pass some filters.

A row holds several calls, so `since` or `until` may fall inside it. The session of such a row is
recounted: it is read from the archive, and only its calls in that time are added up.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opencode_introspect.index import conditions
from opencode_introspect.model.filters import Filters
from opencode_introspect.support.database import Database
from opencode_introspect.usage import call_filters, tables
from opencode_introspect.workspace.workspace import Workspace

#: The rows of each recounted session, by the session's number.
Recounts = dict[int, list[tuple[Any, ...]]]


def recount(workspace: Workspace, table: str, filters: Filters) -> Recounts:
    """Recount the sessions in which `since` or `until` falls inside a row. They are few, if any."""
    bounds = [bound for bound in (filters.since, filters.until) if bound]
    if table == "model_calls":  # Its rows never cross the end of a quarter of an hour.
        bounds = [bound for bound in bounds if bound % tables.QUARTER_MS]
    if not bounds:
        return {}
    from opencode_introspect.usage import call_rows

    where = call_filters.call_condition(workspace.index, filters)
    is_cut = " OR ".join(f"first < {bound:d} AND first + span >= {bound:d}" for bound in bounds)
    sql = f"""SELECT number, id FROM sessions
        WHERE number IN (SELECT session FROM {table} WHERE ({is_cut}) AND {where.sql})"""
    make_rows = call_rows.model_calls if table == "model_calls" else call_rows.tool_calls
    return {
        number: make_rows(workspace.transcript(session_id).messages, filters)
        for number, session_id in workspace.index.rows(sql, where.values)
    }


def select_grouped(
    index: Database, table: str, *, key: str, sums: str, filters: Filters, recounts: Recounts
) -> list[Any]:
    """Select the SQL expressions `key` and `sums`, grouped by the key.

    Call it inside `reconciled_transaction`.
    """
    where = conditions.all_of(
        call_filters.call_condition(index, filters), conditions.in_span(filters, "first")
    )

    def select_from(source: str) -> list[Any]:
        sql = f"SELECT {key}, {sums} FROM {source} WHERE {where.sql} GROUP BY 1"
        return index.rows(sql, where.values)

    if not recounts:
        return select_from(table)
    numbers = ", ".join(map(str, recounts))
    with _recounted_table(index, table, recounts):
        # A recount leaves out copies. Their rows have one time each, so none is partly in the span.
        return select_from(
            f"""(SELECT * FROM {table} WHERE copied OR session NOT IN ({numbers})
            UNION ALL SELECT * FROM recounted)"""
        )


@contextmanager
def _recounted_table(index: Database, table: str, recounts: Recounts) -> Iterator[None]:
    """Put the recounted rows in the temporary table `recounted`, with the columns of `table`."""
    columns = tables.PACK_TABLES[table]
    index.run(f"CREATE TEMP TABLE recounted (session INTEGER, pack INTEGER, {columns})")
    try:
        rows = [(number, None, *row) for number, own_rows in recounts.items() for row in own_rows]
        if rows:
            index.run_many(f"INSERT INTO recounted VALUES ({', '.join('?' * len(rows[0]))})", rows)
        if table == "model_calls":  # Calls with an id have a row each already.
            sql = """INSERT INTO recounted
                SELECT * FROM identified_calls WHERE session = ? AND NOT copied"""
            index.run_many(sql, [(number,) for number in recounts])
        yield
    finally:
        index.run("DROP TABLE temp.recounted")
