"""Fix the paths of a project's rows, and remove a project that is no longer used."""

import json
import os
from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds, stored_paths
from opencode_introspect.apps.opencode.projects import GLOBAL
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.support.json_values import Json


def accepted_paths(row: Json, generation: int, fallbacks: Iterable[object] = ()) -> Json:
    """Return a project's `worktree` and `sandboxes` in a form that OpenCode accepts.

    If the worktree is not an absolute path, the first of `fallbacks` that is one replaces it.
    """
    if records.is_valid_project(row, generation):
        return {"worktree": row["worktree"], "sandboxes": row.get("sandboxes", "[]")}

    def accepted(paths: Iterable[object]) -> list[str]:
        return [form for path in paths if (form := stored_paths.accepted_form(path, generation))]

    sandboxes = accepted(records.sandboxes(row) or ())
    return {
        "worktree": accepted([row.get("worktree"), *fallbacks, "/"])[0],
        "sandboxes": json.dumps(sandboxes, separators=(",", ":")),
    }


def fix_paths(target: WritableDatabase, project_id: str, fallbacks: Iterable[object] = ()) -> None:
    """Convert each path of a project that OpenCode refuses."""
    generation, key = target.schema.generation, {"id": project_id}
    if row := target.row_access.get(kinds.PROJECT, key, ("worktree", "sandboxes")):
        target.update(kinds.PROJECT, key, accepted_paths(row, generation, fallbacks))
    for table in kinds.PROJECT_FOLDERS:
        if "directory" not in target.schema.columns.get(table, ()):
            continue
        sql = f"SELECT directory FROM {table} WHERE project_id = ?"
        for (directory,) in target.rows.execute(sql, (project_id,)):
            # OpenCode adds such a row again when it meets the folder.
            if not stored_paths.is_accepted(directory, generation):
                target.delete(table, {"project_id": project_id, "directory": directory})


def fix_or_remove(target: WritableDatabase, project_id: str) -> None:
    """Fix a project's paths. Then delete it, if nothing uses it and its folder is missing."""
    fix_paths(target, project_id)
    key = {"id": project_id}
    row = target.row_access.get(kinds.PROJECT, key, ["worktree"])
    folder_is_missing = row is not None and not os.path.isdir(str(row["worktree"]))
    if folder_is_missing and project_id != GLOBAL and not target.is_used(kinds.PROJECT, key):
        target.delete(kinds.PROJECT, key)
