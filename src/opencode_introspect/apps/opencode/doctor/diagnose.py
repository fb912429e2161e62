"""Run every check, and answer for the whole store or for one session."""

import os
import shlex

from opencode_introspect.apps.opencode.doctor.checks import CHECKS
from opencode_introspect.apps.opencode.doctor.losses import Losses, find_losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.other_stores import database_store, total
from opencode_introspect.apps.opencode.inspection.refused_rows import spoiled_projects
from opencode_introspect.apps.opencode.resume import resume_command
from opencode_introspect.archive.schema import FILE_NAME as ARCHIVE_NAME
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.phrases import RECOVER, restore_command
from opencode_introspect.recovery.results import Diagnosis, Problem
from opencode_introspect.workspace.workspace import Workspace

_LEVELS = ("error", "warning", "info")
_OF_FOLDERS = ("directory-missing", "directory-spelling", "project-mismatch")
_OF_EVERY_SESSION = ("database-corrupt", "schema-newer")


def findings(scene: StoreState, losses: Losses) -> list[Problem]:
    found = [finding for check in CHECKS for finding in check(scene, losses)]
    return sorted(found, key=lambda finding: _LEVELS.index(finding.severity))


def diagnose(
    workspace: Workspace, name: str | None, opencode: str | None, *, deep: bool
) -> Diagnosis:
    scene = StoreState(workspace, opencode, deep)
    if workspace.given:
        workspace.reporter.warn(*workspace.found.warnings)
    losses = find_losses(scene)
    found = findings(scene, losses)
    if workspace.is_demo:  # Its folders are on no machine, and nothing may write to it.
        found = [f._replace(fix=None) for f in found if f.code not in _OF_FOLDERS]
    stores = [database_store(scene.database, live=True)] * scene.uses_database
    stores += [held.store for held in scene.holdings.values()]
    in_use = [store for store in stores if store.live]
    counts = in_use[0].counts if in_use else total(scene.holdings.values())
    session_id = None if name is None else workspace.resolve(name)
    if session_id:
        found = _about(session_id, found, scene, losses)
    if workspace.given:
        found = [_for_a_given_source(finding, scene) for finding in found]
    return Diagnosis(counts, found, stores, archive=None, running=scene.running, session=session_id)


def _about(
    session_id: str, found: list[Problem], scene: StoreState, losses: Losses
) -> list[Problem]:
    """The findings that bear on one session, with fixes that name it."""
    listed = losses.present.get(session_id)
    parent = listed.parent_id if listed else None
    resume = resume_command(scene.database.described(session_id))
    fixes = {"ocin restore SESSION": restore_command([session_id]), "opencode --session ID": resume}
    is_spoiled = listed and listed.project_id in spoiled_projects(scene.database, scene.refused)
    own = []
    for finding in found:
        if session_id in finding.sessions or finding.code in _OF_EVERY_SESSION:
            fix = fixes.get(finding.fix or "", finding.fix)
            if finding.code == "orphan-parent" and parent and "restore" in (finding.fix or ""):
                fix = restore_command([parent])
            own.append(finding._replace(sessions=(session_id,), fix=fix))
        elif finding.code == "unreadable-record" and is_spoiled:
            own.append(finding)
    if parent and parent in losses.present:
        message = f"It is a subagent of {short_id(parent)}. OpenCode shows it only inside that."
        own.append(Problem("subagent", "info", message, (session_id,), resume))
    if not own:
        where = f" in {listed.directory}" if listed else " in its folder"
        message = f"Nothing hides this session. OpenCode lists it when started{where}."
        own.append(Problem("visible", "info", message, (session_id,), resume))
    return own


def _for_a_given_source(finding: Problem, scene: StoreState) -> Problem:
    """Repairs work on OpenCode's own store, so a fix has to say how this source comes into it."""
    fix, path = finding.fix or "", scene.database.path
    if fix == "ocin salvage":
        return finding._replace(fix=f"{fix} {shlex.quote(path)}")
    writes = fix.startswith((RECOVER, "ocin restore", "ocin move"))
    if writes and _is_a_backup(scene):  # Nothing may write to it.
        paths = map(os.path.expanduser, scene.workspace.given)
        syncs = (shlex.join(["ocin", "sync", path]) for path in paths)
        return finding._replace(fix=" && ".join([*syncs, fix]))
    if writes and scene.path:
        chosen = f"OPENCODE_DB={shlex.quote(path)} {fix}" if os.name == "posix" else None
        return finding._replace(fix=chosen)
    return finding


def _is_a_backup(scene: StoreState) -> bool:
    """A backup has an archive beside its database, or the archive alone."""
    if not scene.path:
        return not any(held.groups for held in scene.holdings.values())
    return os.path.exists(os.path.join(os.path.dirname(scene.path), ARCHIVE_NAME))
