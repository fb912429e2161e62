"""Put back the rows of a session that `shrink` took out, and that other restores leave out.

OpenCode does not show these rows. They are the 1.x rows that 2.x leaves in place when it imports a
session, and the switches of agent and model that 1.15 logs.
"""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.model.records import Stored
from opencode_introspect.support.json_values import Json


def tables_in(schema: Schema) -> tuple[str, ...]:
    """List the tables that hold such rows, each before those that refer to it."""
    if schema.generation == 2 and schema.has_v1_tables:
        return kinds.SESSION, kinds.MESSAGE, kinds.PART, kinds.TODO
    is_switch_log = "seq" not in schema.columns.get(kinds.SESSION_MESSAGE, ["seq"])
    return (kinds.SESSION_MESSAGE,) if is_switch_log else ()


def archived_rows(stored: Stored, source: str, schema: Schema) -> dict[str, list[Json]]:
    """Return a session's rows for those tables, as a source last had them."""
    tables: dict[str, list[Json]] = {table: [] for table in tables_in(schema)}
    for record in stored.records:
        is_current = not (record.vanished or record.superseded)
        if record.source == source and record.kind in tables and is_current:
            body = {"data": record.body} if record.body else {}
            tables[record.kind].append(record.columns | body)
    return tables


def put_back(target: WritableDatabase, stored: Stored, source: str) -> None:
    """Write the rows, if the session is back and the project of its 1.x row still exists."""
    tables, exists = archived_rows(stored, source, target.schema), target.row_access.exists
    projects = [{"id": row["project_id"]} for row in tables.get(kinds.SESSION, ())]
    if not exists(target.schema.session_table, {"id": stored.id}):
        return
    if not all(exists(kinds.PROJECT, project) for project in projects):
        return
    for table, rows in tables.items():
        key_columns = ("session_id", "position") if table == kinds.TODO else ("id",)
        for row in rows:
            if "data" in row:
                row["data"] = row["data"].decode(errors="surrogateescape")
            target.insert(table, {name: row[name] for name in key_columns}, row)
