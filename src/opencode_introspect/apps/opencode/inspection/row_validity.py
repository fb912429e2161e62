"""Find the rows of a database that OpenCode would reject as invalid."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DatabaseFacts,
    read_transaction,
)
from opencode_introspect.apps.opencode.inspection.record_scan import RecordScan
from opencode_introspect.apps.opencode.stored_paths import is_accepted
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.support.json_values import Json

#: For each session, the table and the key of each row.
InvalidRows = dict[str, list[tuple[str, Json]]]


def find_invalid_rows(
    database: DatabaseFacts, scan: RecordScan, projects: list[str], allow_unknown: bool
) -> InvalidRows:
    """List each session's invalid rows: messages and parts, its own row, counter and project.

    `projects` is the result of `find_invalid_projects`.
    """
    table, invalid_projects = database.schema.session_table, set(projects)
    by_session = {}
    for session_id, row in database.session_rows.items():
        rows = [(name, key) for name, key in scan.invalid_rows.get(session_id, ())]
        if not records.is_valid_session(table, row, allow_unknown):
            rows.append((table, {"id": session_id}))
        if session_id in database.counter_too_low:
            rows.append((kinds.SEQUENCE, {"aggregate_id": session_id}))
        if str(row.get("project_id")) in invalid_projects:
            rows.append((kinds.PROJECT, {"id": row["project_id"]}))
        if rows:
            by_session[session_id] = rows
    return by_session


def find_invalid_projects(database: DatabaseFacts) -> list[str]:
    """List the projects that have a path which OpenCode refuses on this platform."""
    generation = database.schema.generation
    invalid = set()
    for project_id, row in database.projects.items():
        if not records.is_valid_project(row, generation):
            invalid.add(project_id)
    with read_transaction(database.path) as rows:
        for table in kinds.PROJECT_FOLDERS:
            if "directory" not in rows.columns.get(table, ()):
                continue
            for project_id, path in rows.until_error(f"SELECT project_id, directory FROM {table}"):
                if not is_accepted(path, generation):
                    invalid.add(str(project_id))
    return sorted(invalid)


def unlistable_projects(database: DatabaseFacts, invalid_rows: InvalidRows) -> set[str | None]:
    """Return the projects whose session list fails. One invalid session row is enough."""
    table = database.schema.session_table
    bad = (
        session_id
        for session_id, rows in invalid_rows.items()
        if (table, {"id": session_id}) in rows
    )
    return {database.sessions[session_id].project_id for session_id in bad}
