"""Checks for sessions that are in the database, but that OpenCode does not list."""

from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.misfiled import guess_new_folder
from opencode_introspect.recovery.phrases import RECOVER, count_sessions, restore_command
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

LIST_LIMIT = 100


def project_mismatch(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report sessions whose project id is no longer the id of their folder."""
    if ids := (*state.misfiled.wrong_project, *state.json_projects):
        message = (
            f"OpenCode does not list {count_sessions(ids)}, because the folder's project id has "
            "changed. That happens when the git remote, the first commit or the .git folder "
            "changes. Nothing is lost."
        )
        yield Problem("project-mismatch", "error", message, ids, RECOVER)


def non_canonical_directory(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report sessions whose folder is stored in a form that OpenCode does not look for."""
    if ids := tuple(state.misfiled.non_canonical):
        stored = state.database.sessions[ids[0]].directory
        message = (
            f"OpenCode does not list {count_sessions(ids)}, because the folder's path is stored in "
            f"another form. For example, the database has {stored}, and OpenCode looks for "
            f"{state.folders.canonical_path(stored)}. Nothing is lost."
        )
        yield Problem("directory-spelling", "error", message, ids, RECOVER)


def directory_missing(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report each session folder that does not exist, and where it probably moved to."""
    for directory, ids in state.misfiled.missing_folders.items():
        project_id = str(state.database.sessions[ids[0]].project_id)
        new_folder = guess_new_folder(state.database, state.folders, directory, project_id)
        message = (
            f"{tilde(directory)} does not exist, so OpenCode cannot continue {count_sessions(ids)}."
        )
        if new_folder:
            message += f" The same project is now in {tilde(new_folder)}."
        fix = command_lines.join(["ocin", "move", directory, new_folder or "NEW_FOLDER"])
        yield Problem("directory-missing", "warning", message, tuple(ids), fix)


def orphan_parent(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report subagent sessions whose parent is gone, as OpenCode shows them only inside it."""
    restorable_parents, without_copy = {}, []
    for session_id, row in losses.in_opencode.items():
        if not row.parent_id or row.parent_id in losses.in_opencode:
            continue
        if row.parent_id in losses.lost or row.parent_id in losses.left_out:
            restorable_parents[session_id] = row.parent_id
        else:
            without_copy.append(session_id)

    cause = "OpenCode shows a subagent only inside its parent, and the parent of {} is gone."
    if restorable_parents:
        message = (
            f"{cause.format(count_sessions(restorable_parents))} ocin can put the parent back."
        )
        fix = restore_command(sorted(set(restorable_parents.values())))
        yield Problem("orphan-parent", "warning", message, tuple(restorable_parents), fix)
    if without_copy:
        message = (
            f"{cause.format(count_sessions(without_copy))} ocin has no copy of the parent, but it "
            "can show the subagent."
        )
        name = without_copy[0] if len(without_copy) == 1 else "SESSION"
        fix = f"{state.command} show {command_lines.quote(name)}"
        yield Problem("orphan-parent", "warning", message, tuple(without_copy), fix)


def subagent_left_behind(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report subagents that are filed under another project than their parents."""
    if ids := tuple(state.misfiled.strays):
        stayed_in = tilde(state.database.sessions[ids[0]].directory)
        message = (
            f"{count(len(ids), 'subagent')} stayed behind, for example in {stayed_in}, when the "
            "parent session moved to another project. If the old project is removed, its subagents "
            "are deleted with it."
        )
        yield Problem("subagent-left-behind", "warning", message, ids, RECOVER)


def hidden_archived(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions that the user archived in OpenCode. That is unrelated to ocin's archive."""
    archived = (session_id for session_id, listed in losses.in_opencode.items() if listed.archived)
    if ids := tuple(session_id for session_id in archived if session_id not in state.forgotten):
        message = (
            f"OpenCode's desktop and web apps hide {count_sessions(ids)} that you archived there."
        )
        yield Problem("hidden-archived", "info", message, ids, restore_command(ids))


def hidden_by_list_limit(_: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report the sessions that are too old to fit in OpenCode's list of their project."""
    by_project = defaultdict(list)
    for session_id, row in losses.in_opencode.items():
        if not row.parent_id:
            by_project[row.project_id].append((row.updated, session_id))
    hidden: list[str] = []
    for project_sessions in by_project.values():
        newest_first = sorted(project_sessions, reverse=True)
        hidden += [session_id for _, session_id in newest_first[LIST_LIMIT:]]
    if hidden:
        message = (
            f"OpenCode lists only the newest {LIST_LIMIT} sessions of a project. That hides "
            f"{count_sessions(hidden)}. Nothing is lost. To open one, go to its folder and give "
            "its full id."
        )
        fix = "opencode --session ID"
        yield Problem("hidden-by-list-limit", "info", message, tuple(hidden), fix)


CHECKS = (
    project_mismatch,
    non_canonical_directory,
    directory_missing,
    orphan_parent,
    subagent_left_behind,
    hidden_archived,
    hidden_by_list_limit,
)
