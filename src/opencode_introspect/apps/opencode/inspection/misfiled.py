"""Find sessions that are stored under a folder or project where OpenCode does not look."""

import os
from typing import NamedTuple

from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders, Project
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.support.json_values import Json

_MAX_NEIGHBOURS = 40


class Misfiled(NamedTuple):
    #: Sessions whose project is not the project of their folder.
    wrong_project: list[str]
    #: Sessions whose folder exists, but whose stored path is not the one that OpenCode uses.
    non_canonical: list[str]
    #: For each folder that does not exist, its sessions and those of its subfolders.
    missing_folders: dict[str, list[str]]
    #: For each subagent that is in another project than the session which started it, that session.
    strays: dict[str, str]


def find_misfiled(database: DatabaseFacts, folders: Folders) -> Misfiled:
    """Compare each session's stored folder and project with what is on the disk."""
    result = Misfiled(wrong_project=[], non_canonical=[], missing_folders={}, strays={})
    # In this order, a folder comes before its subfolders.
    rows = sorted(database.session_rows.items(), key=lambda item: str(item[1].get("directory")))
    top_missing_folder: dict[str, str] = {}
    for session_id, row in rows:
        directory = row.get("directory", "")
        if not is_absolute(directory) or row.get("workspace_id"):
            continue  # An OpenCode workspace's folder may be on another machine.
        canonical_path = folders.canonical_path(directory)
        if canonical_path is None:
            if directory not in top_missing_folder:
                parents = (top for top in result.missing_folders if is_inside(directory, top))
                top_missing_folder[directory] = next(parents, directory)
            result.missing_folders.setdefault(top_missing_folder[directory], []).append(session_id)
        elif canonical_path != directory:
            result.non_canonical.append(session_id)
        elif (project := folders.project(directory)) and not _is_listed(database, row, project):
            result.wrong_project.append(session_id)
    # Two sessions of one folder end in the same project when these are refiled.
    refiled = {*result.wrong_project, *result.non_canonical}
    for session_id, session in database.sessions.items():
        top_id = _top_session(database, session_id)
        top = database.sessions[top_id]
        is_refiled = session.directory == top.directory and not refiled.isdisjoint(
            (session_id, top_id)
        )
        if session.project_id != top.project_id and not is_refiled:
            result.strays[session_id] = top_id
    return result


def _top_session(database: DatabaseFacts, session_id: str) -> str:
    """Follow a session's parents for as long as the database has them."""
    seen = {session_id}
    while True:
        parent = database.sessions[session_id].parent_id
        if parent is None or parent in seen or parent not in database.sessions:
            return session_id
        seen.add(parent)
        session_id = parent


def is_inside(directory: str, folder: str) -> bool:
    """Return whether `directory` is `folder`, or is inside it."""
    return relative_path(directory, folder) is not None


def relative_path(directory: str, folder: str) -> str | None:
    """Return `directory` relative to `folder`, or None if it is outside. Either separator works."""
    path, top = (os.path.normcase(p).replace("\\", "/").rstrip("/") for p in (directory, folder))
    if not f"{path}/".startswith(f"{top}/"):
        return None
    return directory[len(top) :].replace("\\", "/").strip("/")


def _is_listed(database: DatabaseFacts, row: Json, project: Project) -> bool:
    """Return whether OpenCode lists a session when it is started in the session's folder.

    At its start, OpenCode moves some sessions to the folder's current project by itself. 2.x does
    that only the first time that it is started there.
    """
    stored_id = row.get("project_id")
    if stored_id == project.id:
        return True
    if not project.is_git:
        return False
    if database.schema.generation == 1:
        renamed = stored_id == project.cached_id and stored_id != GLOBAL
        return renamed or (stored_id == GLOBAL and row["directory"] == project.root)
    former = database.projects.get(str(stored_id))
    if former is None or (project.id, project.root) in database.known_worktrees:
        return False
    was_outside_git = not former.get("vcs") and is_inside(str(former["worktree"]), project.root)
    return was_outside_git or stored_id in (GLOBAL, project.cached_id)


def guess_new_folder(
    database: DatabaseFacts, folders: Folders, directory: str, project_id: str
) -> str | None:
    """Guess where a missing folder moved to, by finding a folder of the same git project.

    It tries the project's other known folders, and then the repositories beside the missing one.
    """
    if project_id == GLOBAL:
        return None
    known = [database.projects.get(project_id, {}).get("worktree")]
    known += [
        session.directory
        for session in database.sessions.values()
        if session.project_id == project_id
    ]
    parent = os.path.dirname(directory)
    try:
        neighbours = [os.path.join(parent, name) for name in sorted(os.listdir(parent))]
    except (OSError, ValueError):
        neighbours = []
    neighbours = [path for path in neighbours if os.path.exists(os.path.join(path, ".git"))]
    for candidate in dict.fromkeys(map(str, [*known, *neighbours[:_MAX_NEIGHBOURS]])):
        canonical_path = folders.canonical_path(candidate)
        project = folders.project(canonical_path) if canonical_path else None
        if project and project_id in (project.id, project.cached_id):
            return project.root
    return None
