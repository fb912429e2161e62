"""Find the project that a session in a git worktree belongs to."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from opencode_introspect.model import paths
from opencode_introspect.support import folders
from opencode_introspect.support.database import Database

if TYPE_CHECKING:
    from opencode_introspect.model.session import Session

# Git writes one line into a worktree's `.git`: `gitdir: MAIN/.git/worktrees/NAME`.
_POINTER_PREFIX = "gitdir: "
_MAX_POINTER_LENGTH = 4096


def main_folder(session: Session) -> str | None:
    """Return the project's main folder, if the session ran in another worktree of it.

    While the folder exists, git knows best. After that, what the app recorded decides.
    """
    if session.state == "elsewhere":
        return session.worktree_of
    root = _git_root(session.directory)
    return main_folder_of(root) if root else session.worktree_of


def group_by_repository(index: Database, repository: str) -> None:
    """Choose a main folder for the sessions that name only their repository, as exports do.

    That is the folder with the most sessions. The other folders count as its worktrees, unless they
    are above or below it.
    """
    sql = """SELECT directory FROM sessions WHERE repository = ?
        GROUP BY directory ORDER BY count(*) DESC, length(directory), directory"""
    directories = [directory for (directory,) in index.rows(sql, (repository,))]
    if len(directories) < 2:
        return
    main = directories[0]
    main_key = paths.project_key(main)
    for directory in directories:
        key = paths.project_key(directory)
        is_same_tree = paths.is_inside(key, main_key) or paths.is_inside(main_key, key)
        index.run(
            """UPDATE sessions SET worktree_of = ?1
            WHERE repository = ?2 AND directory = ?3 AND worktree_of IS NOT ?1""",
            (None if is_same_tree else main, repository, directory),
        )


@lru_cache(maxsize=4096)
def _git_root(directory: str) -> str | None:
    """Return the root of the git work tree around a folder, if that is on a local disk."""
    if not folders.is_local_folder(directory):
        return None
    root = folders.project_root(directory)
    return root if os.path.exists(os.path.join(root, ".git")) else None


@lru_cache(maxsize=4096)
def main_folder_of(root: str) -> str | None:
    """Return the main folder of a linked worktree. For any other folder, return None."""
    pointer = os.path.join(root, ".git")
    if not os.path.isfile(pointer) or os.path.islink(pointer):
        return None
    try:
        with open(pointer, encoding="utf-8", errors="replace") as file:
            line = file.readline(_MAX_POINTER_LENGTH).strip()
    except OSError:
        return None
    git_folder = os.path.normpath(os.path.join(root, line.removeprefix(_POINTER_PREFIX)))
    repository, name = os.path.split(os.path.dirname(git_folder))
    if not line.startswith(_POINTER_PREFIX) or name != "worktrees":  # Such as a submodule.
        return None
    # A hidden repository, such as `.git`, lies in the main folder. A bare one stands for it.
    is_hidden = os.path.basename(repository).startswith(".")
    return os.path.dirname(repository) if is_hidden else repository
