"""Run all checks, and report on every session of Claude Code or on one."""

import os

from opencode_introspect.apps.claude_code.doctor.checks import CHECKS, absent
from opencode_introspect.apps.claude_code.doctor.checks.hidden import RESUME
from opencode_introspect.apps.claude_code.doctor.losses import ELSEWHERE, GONE
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState, require_data
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.folder import TranscriptFolder
from opencode_introspect.errors import NoDataError, NotFoundError
from opencode_introspect.model.launch import Launch
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.phrases import RECOVER, restore_command, with_variable
from opencode_introspect.recovery.results import Counts, Diagnosis, Problem, Store
from opencode_introspect.recovery.stuck import recover_command
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace


def diagnose(workspace: Workspace, name: str | None) -> Diagnosis:
    """Carry out `ocin doctor`. `name` picks one session."""
    require_data(workspace)
    sources = [s for s in workspace.found.sources if isinstance(s, TranscriptFolder)]
    states = [ClaudeState(workspace, source) for source in sources]
    if workspace.source_paths:
        checked = states or [ClaudeState(workspace, TranscriptFolder("", os.devnull, root=None))]
    else:
        checked = [s for s in states if s.root == layout.root_folder()] or [ClaudeState(workspace)]

    session_id = None if name is None else _resolve(checked[0], name)
    if session_id:
        state = next((s for s in checked if session_id in s.sessions), checked[0])
        findings = [_for_source(f, state) for f in _findings_for_session(state, session_id)]
    else:
        findings = [
            _for_source(finding, state)
            for state in checked
            for finding in _run_checks(state, list(state.transcripts))
        ]
    stores = [_store(state, live=state in checked) for state in states]
    in_use = [store.counts for store in stores if store.live]
    return Diagnosis(
        counts=Counts(*map(sum, zip(*in_use, strict=True))),
        findings=findings,
        stores=stores,
        archive=None,
        running=[],
        session=session_id,
    )


def _run_checks(state: ClaudeState, session_ids: list[str]) -> list[Problem]:
    findings = [finding for check in CHECKS for finding in check(state, session_ids)]
    return [*absent.archived_only(state), *findings, *absent.never_archived(state)]


def _resolve(state: ClaudeState, name: str) -> str:
    """Find a session, even one of which only the list of typed prompts knows."""
    try:
        return state.workspace.resolve(name)
    except (NoDataError, NotFoundError):
        lost = (i for finding in absent.never_archived(state) for i in finding.sessions)
        if len(matches := [session_id for session_id in lost if name and name in session_id]) == 1:
            return matches[0]
        raise


def _findings_for_session(state: ClaudeState, session_id: str) -> list[Problem]:
    """Keep the findings that affect one session or its parent, and put its id into their fixes."""
    top = state.top_session(session_id)
    is_present = top in state.transcripts
    folder = state.folder_of(top) if is_present else ""
    variables = {"CLAUDE_CONFIG_DIR": state.root} if state.workspace.source_paths else {}
    resume = Launch(("claude", "--resume", top), folder, variables).command
    fixes = {RESUME: resume, RECOVER: recover_command([top])}
    findings = []
    for finding in _run_checks(state, [top] if is_present else []):
        if top in finding.sessions:
            fix = fixes.get(finding.fix or "", finding.fix)
            if fix and fix.startswith("ocin restore"):
                fix = restore_command([top])
            findings.append(finding._replace(sessions=(session_id,), fix=fix))
    if top != session_id:
        message = f"This is a subagent. Claude Code shows it only inside session {short_id(top)}."
        findings.append(Problem("subagent", "info", message, (session_id,), resume))
    elif not (is_present or findings):
        message = "Claude Code does not have this session. The archive has it."
        findings.append(Problem(GONE, "info", message, (top,), restore_command([top])))
    elif not state.source.root:
        message = "This is a copy outside Claude Code's folder. `sync` and then `restore` add it."
        findings.append(Problem(ELSEWHERE, "info", message, (session_id,)))
    elif all(finding.code == "cleanup-soon" for finding in findings):
        where = f" in {tilde(folder)}" if folder else " in its folder"
        message = f"Nothing hides this session. To see it listed, start Claude Code{where}."
        findings.append(Problem("visible", "info", message, (session_id,), resume))
    return findings


def _for_source(finding: Problem, state: ClaudeState) -> Problem:
    """Change a fix so that it acts on what `--source` named. Repairs write only to a root."""
    fix = finding.fix
    if not (state.workspace.source_paths and fix):
        return finding
    if not state.source.root or state.workspace.is_demo:
        return finding._replace(fix=None)
    if fix == RESUME or fix.startswith("ocin "):
        return with_variable(finding, "CLAUDE_CONFIG_DIR", state.root)
    return finding


def _store(state: ClaudeState, *, live: bool) -> Store:
    facts = state.facts.values()
    return Store(
        path=state.source.path,
        generation="JSONL" if os.path.exists(state.source.path) else "missing",
        size=sum(file.size for session in state.sessions.values() for file in session.files),
        counts=Counts(len(facts), sum(f.messages for f in facts), sum(f.parts for f in facts)),
        live=live,
    )
