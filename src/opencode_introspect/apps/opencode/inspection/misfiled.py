"""Which sessions are filed where OpenCode does not look for them."""

import os
from typing import NamedTuple

from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders, Project
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.apps.opencode.values import Json

_MOST_NEIGHBOURS = 40


class Filing(NamedTuple):
    #: Sessions under a project that is not their folder's, and under another spelling of it.
    mismatched: list[str]
    misspelled: list[str]
    #: The sessions of each folder that does not exist, with those of its subfolders.
    homeless: dict[str, list[str]]


def filing(database: Inspection, folders: Folders) -> Filing:
    found = Filing([], [], {})
    for session_id, row in sorted(
        database.session_rows.items(), key=lambda s: str(s[1].get("directory"))
    ):
        directory = row.get("directory", "")
        if not is_absolute(directory) or row.get("workspace_id"):
            continue  # A workspace's folder may be on another machine.
        spelling = folders.spelling(directory)
        if spelling is None:
            top = next((d for d in found.homeless if inside(directory, d) is not None), directory)
            found.homeless.setdefault(top, []).append(session_id)
        elif spelling != directory:
            found.misspelled.append(session_id)
        elif (project := folders.project(directory)) and not _is_found(database, row, project):
            found.mismatched.append(session_id)
    return found


def inside(directory: str, folder: str) -> str | None:
    """The rest of a path after a folder that it is or lies in, whatever their separators."""
    path, top = (os.path.normcase(p).replace("\\", "/").rstrip("/") for p in (directory, folder))
    if not f"{path}/".startswith(f"{top}/"):
        return None
    return directory[len(top) :].replace("\\", "/").strip("/")


def _is_found(database: Inspection, row: Json, project: Project) -> bool:
    """Whether OpenCode lists the session, if need be by adopting it at its next start there."""
    filed = row.get("project_id")
    if filed == project.id:
        return True
    if not project.is_git:
        return False
    if database.schema.generation == 1:
        renamed = filed == project.cached and filed != GLOBAL
        return renamed or (filed == GLOBAL and row["directory"] == project.root)
    former = database.projects.get(str(filed))
    if former is None or (project.id, project.root) in database.met:
        return False
    was_plain = not former.get("vcs") and inside(str(former["worktree"]), project.root) is not None
    return was_plain or filed in (GLOBAL, project.cached)


def successor(
    database: Inspection, folders: Folders, directory: str, project_id: str
) -> str | None:
    """A folder of the same git project as one that is missing: a known one, or a neighbour."""
    if project_id == GLOBAL:
        return None
    known = [database.projects.get(project_id, {}).get("worktree")]
    known += [s.directory for s in database.sessions.values() if s.project_id == project_id]
    parent = os.path.dirname(directory)
    try:
        beside = [os.path.join(parent, name) for name in sorted(os.listdir(parent))]
    except (OSError, ValueError):
        beside = []
    beside = [path for path in beside if os.path.exists(os.path.join(path, ".git"))]
    for candidate in dict.fromkeys(map(str, [*known, *beside[:_MOST_NEIGHBOURS]])):
        spelling = folders.spelling(candidate)
        project = folders.project(spelling) if spelling else None
        if project and project_id in (project.id, project.cached):
            return project.root
    return None
