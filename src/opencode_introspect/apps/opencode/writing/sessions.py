"""Put a session into the database, or file one under its folder."""

import os
import time

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders, Project
from opencode_introspect.apps.opencode.reading.copy_ranking import has_stand_in_row
from opencode_introspect.apps.opencode.reading.version_choice import WHOLE, richness
from opencode_introspect.apps.opencode.values import Json, column_object, integer, number
from opencode_introspect.apps.opencode.writing import numbering, projects, session_row
from opencode_introspect.apps.opencode.writing.bundles import Batch, Bundle, UnfitSessionError
from opencode_introspect.apps.opencode.writing.database import Change, WritableDatabase
from opencode_introspect.apps.opencode.writing.row_sql import insert_sql

_IDS_TAKEN = "another session already has records with the same ids"
_KEYS = {
    kinds.SESSION_PART: ("message_id", "ordinal"),
    kinds.TODO: ("session_id", "position"),
    kinds.BLOB: ("hash",),
    kinds.BLOB_REF: ("session_id", "message_id", "hash"),
}


def place(folders: Folders, directory: str, filed: object) -> tuple[str, Project | None]:
    """OpenCode's spelling of a folder, and its project. None means to keep the one on file."""
    spelling = folders.spelling(directory)
    if spelling and (project := folders.project(spelling)):
        return spelling, project
    # OpenCode adopts these, should the folder turn out to be in a repository.
    return spelling or directory, folders.plain(directory) if filed in (None, GLOBAL) else None


def _filed(
    target: WritableDatabase, row: Json, directory: str, project: Project | None, known: Json
) -> Json:
    """The columns that file a session. Its project is added if the database lacks it."""
    columns: Json = {
        "directory": directory,
        "project_id": project.id if project else row["project_id"],
    }
    if project and (columns.items() - row.items()):
        columns["path"] = project.path_of(directory)
    now = time.time_ns() // 1_000_000
    made = {"worktree": project.root if project else directory, "sandboxes": "[]"}
    made |= {"vcs": "git"} if project and project.is_git else {}
    if known.get("id") != columns["project_id"]:
        known = {}
    times = {n: integer(known.get(n)) or now for n in ("time_created", "time_updated")}
    known = {name: value for name, value in known.items() if value is not None}
    if project and known and not os.path.isdir(known["worktree"]):
        known["worktree"] = project.root
    new = made | known | times
    new |= projects.accepted_paths(new, target.schema.generation, [directory])
    target.insert(kinds.PROJECT, {"id": columns["project_id"]}, new)
    return columns


def refile(
    target: WritableDatabase, session_id: str, directory: str, project: Project | None
) -> None:
    table, key = target.schema.session_table, {"id": session_id}
    if row := target.cells.get(table, key, ("directory", "project_id")):
        target.update(table, key, _filed(target, row, directory, project, {}))
        projects.retire(target, str(row["project_id"]))
    if project and project.is_git:
        known = target.cells.get(kinds.PROJECT, {"id": project.id}, ["worktree"])
        if known and not os.path.isdir(str(known["worktree"])):
            target.update(kinds.PROJECT, {"id": project.id}, {"worktree": project.root})


def unarchive(target: WritableDatabase, session_id: str) -> None:
    target.update(target.schema.session_table, {"id": session_id}, {"time_archived": None})


def put(target: WritableDatabase, bundle: Bundle, directory: str, project: Project | None) -> None:
    """Add the rows that the database lacks. Those that it has stay, unless unfinished."""
    is_new = target.fingerprint(bundle.id) is None
    table, key, row = target.schema.session_table, {"id": bundle.id}, bundle.session
    if not (held := target.cells.get(table, key, target.schema.columns[table])):
        target.insert(table, key, row | _filed(target, row, directory, project, bundle.project))
    elif has_stand_in_row(held) and not has_stand_in_row(row):
        columns = session_row.over_stand_in(held, row)
        if held["directory"] in (directory, os.path.expanduser("~")):  # Else it was moved since.
            columns["path"] = row.get("path")
            columns |= _filed(target, row, directory, project, bundle.project)
        target.update(table, key, columns)
    numbers = {} if is_new else numbering.make_room(target, bundle)
    for batch in bundle.batches:
        if is_new and batch.table != kinds.BLOB:
            _add_all(target, bundle.id, batch)
        elif batch.table != kinds.TODO or not target.cells.exists(
            kinds.TODO, {"session_id": bundle.id}
        ):
            _add_missing(target, batch, numbers)
    _require_all_messages(target, bundle)
    # 1.x numbers its events, which are not put back, and 2.x its messages.
    target.raise_counter(bundle.id, bundle.counter if target.schema.generation == 2 else -1)


def _require_all_messages(target: WritableDatabase, bundle: Bundle) -> None:
    for batch in bundle.batches:
        if wanted := batch.message_ids:
            sql = f"SELECT id FROM {batch.table} WHERE session_id = ?"
            if not {id_ for (id_,) in target.rows.execute(sql, (bundle.id,))}.issuperset(wanted):
                raise UnfitSessionError(_IDS_TAKEN)


def _add_all(target: WritableDatabase, session_id: str, batch: Batch) -> None:
    before = target.connection.total_changes()
    target.connection.executemany(insert_sql(batch.table, batch.columns), batch.rows)
    if target.connection.total_changes() - before != len(batch.rows):
        raise UnfitSessionError(_IDS_TAKEN)
    change = Change("insert", batch.table, {"session_id": session_id})
    target.log += [change] * (change not in target.log)


def _add_missing(target: WritableDatabase, batch: Batch, numbers: dict[str, int]) -> None:
    sql = insert_sql(batch.table, batch.columns)
    for values in batch.rows:
        row = dict(zip(batch.columns, values, strict=True))
        key = {name: row[name] for name in _KEYS.get(batch.table, ("id",))}
        if target.cells.exists(batch.table, key):
            _bring_up_to_date(target, batch.table, key, row)
            continue
        if batch.table == kinds.SESSION_MESSAGE and "seq" in row:
            row["seq"] = numbers[row["id"]]
        target.connection.execute(sql, list(row.values()))
        target.log.append(Change("insert", batch.table, key))


def _bring_up_to_date(target: WritableDatabase, table: str, key: Json, row: Json) -> None:
    """Damage can leave a row as it was while it ran, or leave only a stand-in for it."""
    if table in (kinds.MESSAGE, kinds.PART, kinds.SESSION_MESSAGE):
        where = key | {"session_id": row["session_id"]}
        held = target.cells.get(table, where, ["time_created", "time_updated", "data"])
        if (
            held
            and 0 < number(held["time_updated"]) < row["time_updated"]
            and _is_early(table, held)
        ):
            later = {name: row[name] for name in ("time_created", "time_updated")}
            target.update(
                table, key, later | {"data": row["data"].decode(errors="surrogateescape")}
            )


def _is_early(table: str, held: Json) -> bool:
    """Whether a row is unfinished, or a message as first written. Any other row stays."""
    never_updated = table != kinds.PART and held["time_updated"] == held["time_created"]
    return never_updated or richness(column_object(held["data"])) < WHOLE
