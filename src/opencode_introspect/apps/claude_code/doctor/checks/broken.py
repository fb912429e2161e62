"""Checks for sessions that Claude Code resumes only in part, or cannot continue."""

from collections.abc import Iterator, Sequence

from opencode_introspect.apps.claude_code.doctor.losses import ELSEWHERE
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.doctor.stuck_sessions import find_stuck
from opencode_introspect.model.names import short_id
from opencode_introspect.recovery import stuck
from opencode_introspect.recovery.phrases import RECOVER, count_sessions, restore_command
from opencode_introspect.recovery.results import Level, Problem


def _by_use(
    state: ClaudeState, code: str, severity: Level, message: str, ids: Sequence[str]
) -> Iterator[Problem]:
    """Yield one finding for the sessions in use, and a mere note for the abandoned ones."""
    abandoned = tuple(filter(state.is_abandoned, ids))
    if in_use := tuple(i for i in ids if i not in abandoned):
        yield Problem(code, severity, message.format(count_sessions(in_use)), in_use, RECOVER)
    if abandoned:
        message = message.format(count_sessions(abandoned)) + " The last use was long ago."
        yield Problem(code, "info", message, abandoned, stuck.recover_command(abandoned))


def shortened(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report transcripts that lack history which the archive has."""
    if lacking := [i for i in ids if state.facts[i].is_shortened]:
        message = (
            "Claude Code has only a part of {}, and the archive has the rest. The file was cut, "
            "replaced by an older copy, or deleted while in use. The fix keeps all newer turns."
        )
        yield from _by_use(state, "session-shortened", "error", message, lacking)
    if continued := tuple(i for i in ids if state.facts[i].is_continued_elsewhere):
        message = (
            f"Another machine or file has more turns of {count_sessions(continued)} than Claude "
            "Code has here. `restore` adds them."
        )
        yield Problem(ELSEWHERE, "info", message, continued, restore_command(continued))


def missing_parent(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report gaps that the archive cannot fill."""
    facts = {i: state.facts[i] for i in ids if not state.facts[i].is_shortened}
    if bridgeable := [i for i in facts if facts[i].gaps]:
        message = (
            "A record in the middle of {} is missing, or too new for the version that last ran it. "
            "On resume, Claude Code can lose all that came before it. The fix links the two parts."
        )
        yield from _by_use(state, "missing-parent", "error", message, bridgeable)
    if headless := tuple(i for i in facts if facts[i].starts_midway):
        message = (
            f"The start of {count_sessions(headless)} is neither in Claude Code's file nor in the "
            "archive. If you have a backup, add it to the archive, and then run `ocin restore`."
        )
        yield Problem("missing-parent", "info", message, headless, "ocin sync BACKUP")


def stale_leaf(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report sessions that resume before their last turns."""
    if stale := [i for i in ids if state.facts[i].is_stale and not state.facts[i].is_shortened]:
        message = (
            "Claude Code would resume {} on an older branch, without the newest turns. That "
            "happens after a crash, or when two terminals had the session open."
        )
        yield from _by_use(state, "stale-leaf", "warning", message, stale)


def refused_history(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report sessions whose history the provider refuses."""
    found = find_stuck(state, ids)
    yield from stuck.findings([session for session, has_fix in found.items() if has_fix])
    for session, has_fix in found.items():
        if not has_fix:
            message = f"Session {short_id(session.id)} no longer answers. {session.explanation}"
            yield Problem(stuck.STUCK, session.severity, message, (session.id,))


CHECKS = (shortened, missing_parent, stale_leaf, refused_history)
