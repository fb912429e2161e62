"""Run all checks, and report on the whole store or on one session."""

import os

from opencode_introspect.apps.opencode.doctor.checks import CHECKS
from opencode_introspect.apps.opencode.doctor.losses import Losses, find_losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.other_stores import database_store, total_counts
from opencode_introspect.apps.opencode.inspection.row_validity import unlistable_projects
from opencode_introspect.apps.opencode.resume import resume_command
from opencode_introspect.archive.schema import FILE_NAME as ARCHIVE_NAME
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.phrases import (
    RECOVER,
    restore_command,
    with_first_step,
    with_variable,
)
from opencode_introspect.recovery.results import Diagnosis, Problem
from opencode_introspect.support import command_lines
from opencode_introspect.workspace.workspace import Workspace

_LEVELS = ("error", "warning", "info")
_FOLDER_CODES = ("directory-missing", "directory-spelling", "project-mismatch")
_CODES_FOR_ALL_SESSIONS = ("database-corrupt", "schema-newer")


def run_checks(state: StoreState, losses: Losses) -> list[Problem]:
    """Return the findings of all checks, errors first."""
    findings = [finding for check in CHECKS for finding in check(state, losses)]
    return sorted(findings, key=lambda finding: _LEVELS.index(finding.severity))


def diagnose(
    workspace: Workspace, name: str | None, opencode: str | None, *, deep: bool
) -> Diagnosis:
    """Carry out `ocin doctor`. `name` picks one session, and `opencode` is the program's path."""
    state = StoreState(workspace, opencode, deep=deep)
    if workspace.source_paths:
        workspace.reporter.warn(*workspace.found.warnings)
    losses = find_losses(state)
    findings = run_checks(state, losses)
    if workspace.is_demo:  # The demo's folders do not exist, and no repair may write to it.
        findings = [
            finding._replace(fix=None) for finding in findings if finding.code not in _FOLDER_CODES
        ]
    session_id = None if name is None else workspace.resolve(name)
    if session_id:
        findings = _findings_for_session(session_id, findings, state, losses)
    if workspace.source_paths:
        findings = [_adapt_fix_to_given_source(finding, state) for finding in findings]

    stores = [other.store for other in state.other_stores.values()]
    if state.uses_database:
        stores.insert(0, database_store(state.database, live=True))
    in_use = [store for store in stores if store.live]
    return Diagnosis(
        counts=in_use[0].counts if in_use else total_counts(state.other_stores.values()),
        findings=findings,
        stores=stores,
        archive=None,
        running=state.running_pids,
        session=session_id,
    )


def _findings_for_session(
    session_id: str, findings: list[Problem], state: StoreState, losses: Losses
) -> list[Problem]:
    """Keep the findings that affect one session, and put its id into their fixes."""
    listed = losses.in_opencode.get(session_id)
    parent = listed.parent_id if listed else None
    resume = resume_command(state.database.describe(session_id))
    fixes = {"ocin restore SESSION": restore_command([session_id]), "opencode --session ID": resume}
    is_unlistable = listed and listed.project_id in unlistable_projects(
        state.database, state.invalid_rows
    )
    relevant = []
    for finding in findings:
        if session_id in finding.sessions or finding.code in _CODES_FOR_ALL_SESSIONS:
            fix = fixes.get(finding.fix or "", finding.fix)
            if finding.code == "orphan-parent" and parent and "restore" in (finding.fix or ""):
                fix = restore_command([parent])
            relevant.append(finding._replace(sessions=(session_id,), fix=fix))
        elif finding.code == "unreadable-record" and is_unlistable:
            relevant.append(finding)
    if parent and parent in losses.in_opencode:
        message = f"This is a subagent. OpenCode shows it only inside session {short_id(parent)}."
        relevant.append(Problem("subagent", "info", message, (session_id,), resume))
    if not relevant:
        where = f" in {listed.directory}" if listed else " in its folder"
        message = f"Nothing hides this session. OpenCode lists it when you start OpenCode{where}."
        relevant.append(Problem("visible", "info", message, (session_id,), resume))
    return relevant


def _adapt_fix_to_given_source(finding: Problem, state: StoreState) -> Problem:
    """Change a fix so that it acts on the source that `--source` named.

    Repairs do not take `--source`. They work on the store that OpenCode uses.
    """
    fix, path = finding.fix or "", state.database.path
    if fix == "ocin salvage":
        return finding._replace(fix=f"{fix} {command_lines.quote(path)}")
    writes = fix.startswith((RECOVER, "ocin restore", "ocin move", "ocin shrink"))
    if writes and _is_a_backup(state):  # A backup is never changed, so sync it instead.
        paths = map(os.path.expanduser, state.workspace.source_paths)
        return with_first_step(finding, command_lines.join(["ocin", "sync", *paths]))
    if writes and state.path:
        return with_variable(finding, "OPENCODE_DB", path)
    return finding


def _is_a_backup(state: StoreState) -> bool:
    """Return whether the given source is a backup: an archive, with or without a database."""
    if not state.path:
        return not any(other.storage_folders for other in state.other_stores.values())
    return os.path.exists(os.path.join(os.path.dirname(state.path), ARCHIVE_NAME))
