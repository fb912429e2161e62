"""Write a session to the database, or change its folder and project."""

import os
import time

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders, Project
from opencode_introspect.apps.opencode.reading.copy_ranking import has_stand_in_row
from opencode_introspect.apps.opencode.reading.version_choice import COMPLETE, completeness
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.apps.opencode.writing import numbering, projects, session_row
from opencode_introspect.apps.opencode.writing.bundles import Batch, Bundle, UnfitSessionError
from opencode_introspect.apps.opencode.writing.database import Change, WritableDatabase
from opencode_introspect.apps.opencode.writing.row_sql import insert_sql
from opencode_introspect.support.json_values import Json, integer, number

_IDS_TAKEN = "another session already has records with the same ids"
#: The primary key of each table where that is not `id`.
_KEY_COLUMNS = {
    kinds.SESSION_PART: ("message_id", "ordinal"),
    kinds.TODO: ("session_id", "position"),
    kinds.BLOB: ("hash",),
    kinds.BLOB_REF: ("session_id", "message_id", "hash"),
}


def locate_folder(
    folders: Folders, directory: str, stored_project_id: object
) -> tuple[str, Project | None]:
    """Return a folder's path as OpenCode stores it, and its project.

    The project is None if it cannot be worked out. The session then keeps the one that it has.
    """
    canonical_path = folders.canonical_path(directory)
    if canonical_path and (project := folders.project(canonical_path)):
        return canonical_path, project
    if stored_project_id in (None, GLOBAL):
        # OpenCode moves such a session by itself, if the folder turns out to be in a repository.
        return canonical_path or directory, folders.project_outside_git(directory)
    return canonical_path or directory, None


def _assign_project(
    target: WritableDatabase,
    row: Json,
    directory: str,
    project: Project | None,
    archived_project: Json,
) -> Json:
    """Return a session's folder and project columns. Add the project if the database lacks it."""
    project_id = project.id if project else row["project_id"]
    columns: Json = {"directory": directory, "project_id": project_id}
    if project and (row.get("directory"), row.get("project_id")) != (directory, project_id):
        columns["path"] = project.path_of(directory)
    if archived_project.get("id") != project_id:
        archived_project = {}
    project_row = _new_project_row(directory, project, archived_project)
    project_row |= projects.accepted_paths(project_row, target.schema.generation, [directory])
    target.insert(kinds.PROJECT, {"id": project_id}, project_row)
    return columns


def _new_project_row(directory: str, project: Project | None, archived: Json) -> Json:
    """Build a project's row from its archived row, if any, and from what is on the disk."""
    row: Json = {"worktree": project.root if project else directory, "sandboxes": "[]"}
    if project and project.is_git:
        row["vcs"] = "git"
    row |= {name: value for name, value in archived.items() if value is not None}
    if project and not os.path.isdir(row["worktree"]):
        row["worktree"] = project.root
    now = time.time_ns() // 1_000_000
    for name in ("time_created", "time_updated"):
        row[name] = integer(archived.get(name)) or now
    return row


def move_to_folder(
    target: WritableDatabase, session_id: str, directory: str, project: Project | None
) -> None:
    """Give a session a new folder and project, and clean up its old project."""
    table, key = target.schema.session_table, {"id": session_id}
    if row := target.row_access.get(table, key, ("directory", "project_id")):
        target.update(table, key, _assign_project(target, row, directory, project, {}))
        projects.fix_or_remove(target, str(row["project_id"]))
    if project and project.is_git:
        project_row = target.row_access.get(kinds.PROJECT, {"id": project.id}, ["worktree"])
        if project_row and not os.path.isdir(str(project_row["worktree"])):
            target.update(kinds.PROJECT, {"id": project.id}, {"worktree": project.root})


def file_with(target: WritableDatabase, session_id: str, other_id: str) -> None:
    """Give a session the folder and the project of another."""
    table = target.schema.session_table
    columns = {"directory", "project_id", "path", "workspace_id"} & {*target.schema.columns[table]}
    if place := target.row_access.get(table, {"id": other_id}, sorted(columns)):
        target.update(table, {"id": session_id}, place)


def unarchive(target: WritableDatabase, session_id: str) -> None:
    """Make OpenCode show a session again that the user archived there."""
    target.update(target.schema.session_table, {"id": session_id}, {"time_archived": None})


def write_session(
    target: WritableDatabase, bundle: Bundle, directory: str, project: Project | None
) -> None:
    """Add a session's missing rows.

    An existing row changes only if it is unfinished, or was generated by an earlier repair.
    """
    is_new = target.fingerprint(bundle.id) is None
    _write_session_row(target, bundle, directory, project)
    numbers = {} if is_new else numbering.make_room(target, bundle)
    for batch in bundle.batches:
        if is_new and batch.table != kinds.BLOB:  # Another session may have the same blob.
            _add_all(target, bundle.id, batch)
        elif batch.table == kinds.TODO and target.row_access.exists(
            kinds.TODO, {"session_id": bundle.id}
        ):
            continue  # Two versions of a todo list must not be mixed.
        else:
            _add_missing(target, batch, numbers)
    _require_all_messages(target, bundle)
    # In 1.x the counter numbers only events, which are not put back. In 2.x it numbers messages.
    target.raise_counter(bundle.id, bundle.counter if target.schema.generation == 2 else -1)


def _write_session_row(
    target: WritableDatabase, bundle: Bundle, directory: str, project: Project | None
) -> None:
    """Insert the session's own row, or replace a stand-in with it."""
    table, key, row = target.schema.session_table, {"id": bundle.id}, bundle.session
    existing = target.row_access.get(table, key, target.schema.columns[table])
    if not existing:
        columns = _assign_project(target, row, directory, project, bundle.project)
        target.insert(table, key, row | columns)
    elif has_stand_in_row(existing) and not has_stand_in_row(row):
        columns = session_row.columns_replacing_stand_in(existing, row)
        was_moved_since = existing["directory"] not in (directory, os.path.expanduser("~"))
        if not was_moved_since:
            columns["path"] = row.get("path")
            columns |= _assign_project(target, row, directory, project, bundle.project)
        target.update(table, key, columns)


def _require_all_messages(target: WritableDatabase, bundle: Bundle) -> None:
    """Check that the session now has all its messages. An insert skips an id that is taken."""
    for batch in bundle.batches:
        if wanted := batch.message_ids:
            sql = f"SELECT id FROM {batch.table} WHERE session_id = ?"
            if not {
                message_id for (message_id,) in target.rows.execute(sql, (bundle.id,))
            }.issuperset(wanted):
                raise UnfitSessionError(_IDS_TAKEN)


def _add_all(target: WritableDatabase, session_id: str, batch: Batch) -> None:
    """Insert a new session's rows in bulk, and log them as one change."""
    before = target.connection.total_changes()
    target.connection.executemany(insert_sql(batch.table, batch.columns), batch.rows)
    if target.connection.total_changes() - before != len(batch.rows):
        raise UnfitSessionError(_IDS_TAKEN)
    change = Change("insert", batch.table, {"session_id": session_id})
    if change not in target.log:
        target.log.append(change)


def _add_missing(target: WritableDatabase, batch: Batch, numbers: dict[str, int]) -> None:
    """Insert the rows that the database lacks. `numbers` has the `seq` for each new message."""
    sql = insert_sql(batch.table, batch.columns)
    for values in batch.rows:
        row = dict(zip(batch.columns, values, strict=True))
        key = {name: row[name] for name in _KEY_COLUMNS.get(batch.table, ("id",))}
        if target.row_access.exists(batch.table, key):
            _bring_up_to_date(target, batch.table, key, row)
            continue
        if batch.table == kinds.SESSION_MESSAGE and "seq" in row:
            row["seq"] = numbers[row["id"]]
        target.connection.execute(sql, list(row.values()))
        target.log.append(Change("insert", batch.table, key))


def _bring_up_to_date(target: WritableDatabase, table: str, key: Json, row: Json) -> None:
    """Replace a message or part with its later version.

    This happens only if it is unfinished, or was generated by an earlier repair.
    """
    if table not in (kinds.MESSAGE, kinds.PART, kinds.SESSION_MESSAGE):
        return
    where = key | {"session_id": row["session_id"]}
    existing = target.row_access.get(table, where, ["time_created", "time_updated", "data"])
    if not existing:
        return
    if 0 < number(existing["time_updated"]) < row["time_updated"] and _is_unfinished(
        table, existing
    ):
        later = {
            "time_created": row["time_created"],
            "time_updated": row["time_updated"],
            "data": row["data"].decode(errors="surrogateescape"),
        }
        target.update(table, key, later)


def _is_unfinished(table: str, row: Json) -> bool:
    """Return whether a row is unfinished, or is a message that was never updated."""
    never_updated = table != kinds.PART and row["time_updated"] == row["time_created"]
    return never_updated or completeness(column_object(row["data"])) < COMPLETE
