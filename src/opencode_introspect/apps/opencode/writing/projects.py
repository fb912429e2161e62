"""A project's rows: paths that OpenCode accepts, and no project left over that nothing uses."""

import json
import os
from collections.abc import Iterable

from opencode_introspect.apps.opencode import kinds, stored_paths
from opencode_introspect.apps.opencode.projects import GLOBAL
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.apps.opencode.writing.database import WritableDatabase


def accepted_paths(row: Json, generation: int, fallbacks: Iterable[object] = ()) -> Json:
    """A project's `worktree` and `sandboxes`. `fallbacks` stand in for a worktree with no root."""
    if records.project_fits(row, generation):
        return {"worktree": row["worktree"], "sandboxes": row.get("sandboxes", "[]")}

    def accepted(paths: Iterable[object]) -> list[str]:
        return [form for path in paths if (form := stored_paths.accepted_form(path, generation))]

    sandboxes = accepted(records.sandboxes(row) or ())
    return {
        "worktree": accepted([row.get("worktree"), *fallbacks, "/"])[0],
        "sandboxes": json.dumps(sandboxes, separators=(",", ":")),
    }


def mend(target: WritableDatabase, project_id: str, fallbacks: Iterable[object] = ()) -> None:
    """Respell each path of a project that OpenCode refuses."""
    generation, key = target.schema.generation, {"id": project_id}
    if row := target.cells.get(kinds.PROJECT, key, ("worktree", "sandboxes")):
        target.update(kinds.PROJECT, key, accepted_paths(row, generation, fallbacks))
    for table in kinds.PROJECT_FOLDERS:
        if "directory" not in target.schema.columns.get(table, ()):
            continue
        sql = f"SELECT directory FROM {table} WHERE project_id = ?"
        for (directory,) in target.rows.execute(sql, (project_id,)):
            # OpenCode adds such a row again when it meets the folder.
            if not stored_paths.is_accepted(directory, generation):
                target.delete(table, {"project_id": project_id, "directory": directory})


def retire(target: WritableDatabase, project_id: str) -> None:
    """Delete a project that nothing uses and whose folder is missing. Else mend its paths."""
    mend(target, project_id)
    key = {"id": project_id}
    row = target.cells.get(kinds.PROJECT, key, ["worktree"])
    is_homeless = row is not None and not os.path.isdir(str(row["worktree"]))
    if is_homeless and project_id != GLOBAL and not target.is_used(kinds.PROJECT, key):
        target.delete(kinds.PROJECT, key)
