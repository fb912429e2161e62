"""Put back the rows of a session that `shrink` took out, and that other restores leave out.

OpenCode does not show these rows. They are the 1.x rows that 2.x leaves in place when it imports a
session, the switches of agent and model that 1.15 logs, and the prompts that the queue of 1.19 has
delivered.
"""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.sources.tables import CHILDREN
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.model.records import Stored
from opencode_introspect.support.json_values import Json

#: For each table, the column that the archive keeps as bytes.
BODY_COLUMNS = {table.name: table.body for table in CHILDREN if table.body} | {kinds.BLOB: "data"}


def tables_in(schema: Schema) -> list[str]:
    """List the tables that hold such rows, each before those that refer to it."""
    tables = []
    if schema.generation == 2 and schema.has_v1_tables:
        tables += [kinds.SESSION, kinds.MESSAGE, kinds.PART, kinds.TODO]
    elif "seq" not in schema.columns.get(kinds.SESSION_MESSAGE, ["seq"]):
        tables.append(kinds.SESSION_MESSAGE)
    if kinds.SESSION_INPUT in schema.columns:
        tables.append(kinds.SESSION_INPUT)
    return tables


def archived_rows(stored: Stored, source: str, schema: Schema) -> dict[str, list[Json]]:
    """Return a session's rows for those tables, as a source last had them."""
    tables: dict[str, list[Json]] = {table: [] for table in tables_in(schema)}
    for record in stored.records:
        is_current = not (record.vanished or record.superseded)
        if record.source == source and record.kind in tables and is_current:
            body = {BODY_COLUMNS[record.kind]: record.body} if record.body else {}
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
            if (body := BODY_COLUMNS.get(table)) and body in row:
                row[body] = row[body].decode(errors="surrogateescape")
            target.insert(table, {name: row[name] for name in key_columns}, row)
