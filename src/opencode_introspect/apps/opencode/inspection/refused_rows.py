"""All the rows of a database that OpenCode would refuse, by session."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection, reading
from opencode_introspect.apps.opencode.inspection.record_scan import RecordScan
from opencode_introspect.apps.opencode.stored_paths import is_accepted
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.values import Json

#: For each session, the table and the key of each row.
Refused = dict[str, list[tuple[str, Json]]]

#: When the 48 bits of time in an id last wrapped round: 2026-08-14 11:19:55 UTC.
ID_WRAP = 26 * 2**36
LAST_TO_ORDER_BY_ID = (1, 18, 14)


def refused(
    database: Inspection, scan: RecordScan, projects: list[str], open_ended: bool
) -> Refused:
    """`projects` are those that `refused_projects` gives."""
    table, broken = database.schema.session_table, set(projects)
    found = {}
    for session_id, row in database.session_rows.items():
        rows = [(name, key) for name, key in scan.refused.get(session_id, ())]
        if not records.session_fits(table, row, open_ended):
            rows.append((table, {"id": session_id}))
        if session_id in database.behind:
            rows.append((kinds.SEQUENCE, {"aggregate_id": session_id}))
        if str(row.get("project_id")) in broken:
            rows.append((kinds.PROJECT, {"id": row["project_id"]}))
        if rows:
            found[session_id] = rows
    return found


def refused_projects(database: Inspection) -> list[str]:
    generation = database.schema.generation
    found = {i for i, row in database.projects.items() if not records.project_fits(row, generation)}
    with reading(database.path) as rows:
        for table in kinds.PROJECT_FOLDERS:
            if "directory" in rows.columns.get(table, ()):
                folders = rows.until_error(f"SELECT project_id, directory FROM {table}")
                found |= {str(id_) for id_, path in folders if not is_accepted(path, generation)}
    return sorted(found)


def spoiled_projects(database: Inspection, refused: Refused) -> set[str | None]:
    """One bad session row fails the list of its whole project."""
    table = database.schema.session_table
    bad = (id_ for id_, rows in refused.items() if (table, {"id": id_}) in rows)
    return {database.sessions[id_].project_id for id_ in bad}


def from_before_the_wrap(database: Inspection) -> list[str]:
    with reading(database.path) as rows:
        sql = "SELECT DISTINCT session_id FROM message WHERE time_created < ?"
        return [id_ for (id_,) in rows.execute(sql, (ID_WRAP,)) if id_ in database.sessions]
