"""Checks for sessions that Claude Code does not have."""

from collections.abc import Iterator

from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.doctor import losses, prompt_history
from opencode_introspect.apps.claude_code.doctor.losses import ELSEWHERE, GONE
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.recovery.phrases import RECOVER, count_sessions, restore_command
from opencode_introspect.recovery.results import Level, Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde

#: A transcript is written a moment after its first prompt.
_WRITING_MILLIS = 10_000


def archived_only(state: ClaudeState) -> Iterator[Problem]:
    """Report the sessions that only the archive has, by cause."""
    missing = losses.find_missing(state)
    if ids := tuple(missing.wiped):
        severity: Level = "warning" if losses.has_projects_folder(state) else "error"
        message = (
            f"Claude Code lost {count_sessions(ids)} at once, which was all that it had. Its "
            f"clean-up does not explain that. {tilde(state.root)} was probably emptied or replaced."
        )
        yield Problem(GONE, severity, message, ids, RECOVER)
    if ids := tuple(missing.cleaned_up):
        message = (
            f"Claude Code's clean-up has deleted {count_sessions(ids)}. The archive has all of "
            "that, so ocin still shows and searches it."
        )
        yield Problem(GONE, "info", message, ids, restore_command(ids))
    if ids := tuple(missing.deleted):
        message = (
            f"Claude Code no longer has {count_sessions(ids)} that the archive has. Two causes "
            "fit: a deletion by you, or Claude Code's clean-up. `recover` leaves such sessions out."
        )
        yield Problem(GONE, "info", message, ids, restore_command(ids))
    if ids := tuple(missing.in_other_root):
        message = (
            f"Claude Code uses {tilde(state.root)}, so it does not see {count_sessions(ids)} in "
            "another of its folders. Set CLAUDE_CONFIG_DIR to that folder, or copy a session here."
        )
        yield Problem("other-folder", "info", message, ids, restore_command(ids))
    if ids := tuple(missing.offered):
        message = (
            f"The archive has {state.origins.describe(ids)} that Claude Code here does not have. "
            "It has had no sessions here yet, so `recover` adds them."
        )
        yield Problem(ELSEWHERE, "warning", message, ids, RECOVER)
    if ids := tuple(missing.elsewhere):
        message = (
            f"The archive has {state.origins.describe(ids)}. Claude Code here never had them, so "
            "nothing is missing. Use `restore` to add any of them."
        )
        fix = restore_command(ids)
        if len(ids) > 1 and (machine := state.origins.machine_of(ids)):
            fix = command_lines.join(["ocin", "restore", "--app", NAME, "--machine", machine])
        yield Problem(ELSEWHERE, "info", message, ids, fix)


def never_archived(state: ClaudeState) -> Iterator[Problem]:
    """Report the sessions of which only the list of typed prompts knows."""
    if state.workspace.source_paths:
        return
    known = {*state.sessions, *state.archived.tokens, *state.forgotten}
    times = prompt_history.last_prompt_times(state.root)
    unknown = [i for i in times if i not in known and state.now - times[i] > _WRITING_MILLIS]
    old = tuple(i for i in unknown if state.retention.is_due(times[i], state.now))
    young = tuple(i for i in unknown if i not in old)
    advice = (
        f"Only your prompts are left, in {tilde(state.root)}/{prompt_history.FILE_NAME}. If you "
        "have a backup of that folder, add it to the archive."
    )
    if old:
        message = f"Claude Code's clean-up deleted {count_sessions(old)} that ocin never archived."
        yield Problem("never-archived", "info", f"{message} {advice}", old, "ocin sync BACKUP")
    if young:
        message = (
            f"Neither Claude Code nor the archive has {count_sessions(young)} that you typed in. "
            "Two causes fit: the transcript was deleted, or none was saved, as when Claude Code "
            "inherits CLAUDE_CODE_CHILD_SESSION."
        )
        yield Problem("never-archived", "info", f"{message} {advice}", young, "ocin sync BACKUP")
