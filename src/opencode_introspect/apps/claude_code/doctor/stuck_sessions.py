"""Find the sessions whose history the provider refuses."""

from collections.abc import Iterable
from contextlib import suppress

from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.apps.claude_code.repair.revival import TranscriptRevival, find_revival
from opencode_introspect.recovery.results import Level
from opencode_introspect.recovery.stuck import StuckSession, describe_refusal
from opencode_introspect.support.words import count

_MAX_NAMED = 3


def find_stuck(state: ClaudeState, session_ids: Iterable[str]) -> dict[StuckSession, bool]:
    """Return the stuck ones among some sessions, each with whether a fix is known."""
    stuck = {}
    for session_id in session_ids:
        if state.facts[session_id].ends_in_error:
            with suppress(FileNotFoundError):  # The clean-up may be running.
                content = Content.of_file(state.transcripts[session_id].path)
                if revival := find_revival(session_id, content):
                    severity = _severity(state, session_id, revival)
                    session = StuckSession(session_id, _explain(revival), severity)
                    stuck[session] = bool(revival.records)
    return stuck


def _severity(state: ClaudeState, session_id: str, revival: TranscriptRevival) -> Level:
    if state.is_abandoned(session_id):
        return "info"
    return "error" if revival.is_certain and revival.records else "warning"


def _explain(revival: TranscriptRevival) -> str:
    cause = describe_refusal(revival.refusal)
    if not revival.changed:
        return f"{cause} ocin finds no record at fault. In Claude Code, try /rewind or /compact."
    named = ", ".join(revival.changed[:_MAX_NAMED])
    more = ", …" if len(revival.changed) > _MAX_NAMED else ""
    return f"{cause} The fix changes {count(len(revival.changed), 'record')} ({named}{more})."
