"""The data is there, and OpenCode does not list it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.misfiled import successor
from opencode_introspect.recovery.phrases import RECOVER, restore_command, sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.folders import tilde

LIST_LIMIT = 100


def project_mismatch(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if ids := tuple(scene.filing.mismatched):
        message = (
            f"OpenCode looks for {sessions(ids)} under another project id than the one on file. "
            "A folder's id changes with its git remote, its first commit or its .git. Nothing is "
            "lost."
        )
        yield Problem("project-mismatch", "error", message, ids, RECOVER)


def directory_spelling(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if ids := tuple(scene.filing.misspelled):
        stored = scene.database.sessions[ids[0]].directory
        message = (
            f"The folder of {sessions(ids)} is on file in another spelling than OpenCode's, such "
            f"as {stored} for {scene.folders.spelling(stored)}. Nothing is lost."
        )
        yield Problem("directory-spelling", "error", message, ids, RECOVER)


def directory_missing(scene: StoreState, _: Losses) -> Iterator[Problem]:
    for directory, ids in scene.filing.homeless.items():
        project_id = str(scene.database.sessions[ids[0]].project_id)
        new = successor(scene.database, scene.folders, directory, project_id)
        message = f"{tilde(directory)} does not exist, so OpenCode cannot continue {sessions(ids)}."
        message += f" {tilde(new)} is the same project." if new else ""
        fix = shlex.join(["ocin", "move", directory, new or "NEW_FOLDER"])
        yield Problem("directory-missing", "warning", message, tuple(ids), fix)


def orphan_parent(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    present = losses.present
    parents = {
        id_: listed.parent_id
        for id_, listed in present.items()
        if listed.parent_id and listed.parent_id not in present
    }
    known = {i: p for i, p in parents.items() if p in losses.lost or p in losses.doubtful}
    what = "OpenCode lists no subagents, and the parent of {} is gone."
    if known:
        message = f"{what.format(sessions(known))} It can be put back."
        fix = restore_command(sorted({*known.values()}))
        yield Problem("orphan-parent", "warning", message, tuple(known), fix)
    if rest := tuple(id_ for id_ in parents if id_ not in known):
        message = f"{what.format(sessions(rest))} No copy of it is known; ocin reads the subagent."
        name = rest[0] if len(rest) == 1 else "SESSION"
        yield Problem(
            "orphan-parent", "warning", message, rest, f"{scene.command} show {shlex.quote(name)}"
        )


def hidden_archived(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    archived = (id_ for id_, listed in losses.present.items() if listed.archived)
    if ids := tuple(id_ for id_ in archived if id_ not in scene.forgotten):
        message = f"OpenCode's desktop and web apps hide {sessions(ids)} that you archived there."
        yield Problem("hidden-archived", "info", message, ids, restore_command(ids))


def hidden_by_list_limit(_: StoreState, losses: Losses) -> Iterator[Problem]:
    by_project = defaultdict(list)
    for id_, listed in losses.present.items():
        if not listed.parent_id:
            by_project[listed.project_id].append((listed.updated, id_))
    beyond = [sorted(every, reverse=True)[LIST_LIMIT:] for every in by_project.values()]
    if ids := tuple(id_ for every in beyond for _, id_ in every):
        message = (
            f"OpenCode lists the newest {LIST_LIMIT} sessions of a project, which leaves out "
            f"{sessions(ids)}. Nothing is lost: in its folder, open one by its whole id."
        )
        yield Problem("hidden-by-list-limit", "info", message, ids, "opencode --session ID")


CHECKS = (
    *(project_mismatch, directory_spelling, directory_missing),
    *(orphan_parent, hidden_archived, hidden_by_list_limit),
)
