"""Checks for the sessions that Claude Code's clean-up will delete."""

from collections.abc import Iterator, Sequence

from opencode_introspect.apps.claude_code.doctor.retention import CleanUpPeriod, ignored_settings
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.recovery.phrases import count_sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

_SOON_DAYS = 7
#: The clean-up leaves the sessions of this program.
_DESKTOP_APP = "claude-desktop"


def due_soon(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report the sessions that the clean-up will delete soon, and whether they are archived."""
    if state.workspace.source_paths or not (period := state.retention.shortest):
        return
    soon = state.now + _SOON_DAYS * DAY_MILLIS
    due = [
        i
        for i in sorted(ids, key=state.modified)
        if state.retention.is_due(state.modified(i), soon)
        and state.facts[i].entrypoint != _DESKTOP_APP
        and state.facts[i].messages
        and i not in state.forgotten
    ]
    at_risk = tuple(i for i in due if not _is_archived(state, i))
    safe = tuple(i for i in due if i not in at_risk)

    def when(session_ids: Sequence[str]) -> str:
        days = round((state.modified(session_ids[0]) - state.now) / DAY_MILLIS) + period.days
        first = f"in {count(days, 'day')}" if days > 0 else "as early as today"
        return (
            f"Claude Code's clean-up will delete {count_sessions(session_ids)} within "
            f"{_SOON_DAYS} days, starting {first}. {_describe(period)}"
        )

    if at_risk:
        message = f"{when(at_risk)} That history is not archived, or only in part."
        yield Problem("cleanup-soon", "warning", message, at_risk, "ocin sync")
    if safe:
        message = f"{when(safe)} All of that is archived, and `ocin restore` can put it back."
        yield Problem("cleanup-soon", "info", message, safe)


def _is_archived(state: ClaudeState, session_id: str) -> bool:
    family = (state.sessions.get(member) for member in state.family(session_id))
    return all(state.archived.has_all_of(member) for member in family if member)


def _describe(period: CleanUpPeriod) -> str:
    origin = f"cleanupPeriodDays in {tilde(period.file)}" if period.file else "its default"
    return f"It deletes after {count(period.days, 'day')} without use ({origin})."


def settings(state: ClaudeState, _: Sequence[str]) -> Iterator[Problem]:
    """Report values of `cleanupPeriodDays` that do more than the user may expect."""
    if state.workspace.source_paths:
        return
    if path := ignored_settings(state.root):
        message = (
            f"{tilde(path)} is not valid JSON, so Claude Code ignores all of it, including "
            "cleanupPeriodDays. Look for a comment or an extra comma."
        )
        yield Problem("cleanup-setting", "warning", message)
    usual = state.retention.usual
    for period in state.retention.overrides:
        message = (
            f"{tilde(str(period.file))} sets cleanupPeriodDays to {period.days}. When Claude Code "
            "runs in that project, it deletes by that value in all your projects. To keep "
            "sessions longer, remove the setting there."
        )
        yield Problem("cleanup-setting", "warning", message)
    if not usual.days:
        message = (
            f"{tilde(str(usual.file))} sets cleanupPeriodDays to 0. With that value, older "
            "versions of Claude Code save no transcripts. To keep everything, set it to 36500."
        )
        yield Problem("cleanup-setting", "warning", message)


CHECKS = (due_soon, settings)
