"""Report sessions that no longer answer, and decide which of them the user has abandoned."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opencode_introspect.model.names import short_id
from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.recovery.phrases import RECOVER, count_sessions
from opencode_introspect.recovery.refusals import Refusal
from opencode_introspect.recovery.results import Level, Problem

STUCK = "session-stuck"

_DAYS_UNUSED = 30
_DAYS_OF_OTHER_WORK = 7
_QUOTED_CHARACTERS = 200
_MAX_LISTED_ABANDONED = 3


class StuckSession(NamedTuple):
    """A session that cannot go on, as `doctor` reports it."""

    id: str
    #: Whole sentences that give the cause and the records.
    explanation: str
    #: `error`; `warning` if the cause is uncertain; `info` if the session is abandoned. `recover`
    #: fixes the errors, and the others only if the user names them.
    severity: Level


def is_abandoned(last_used: float, *, newest_use: float, now: float) -> bool:
    """Return whether the user has given up on a session. All times are Unix milliseconds.

    That is so after a month, or once the work has gone on in other sessions for a week.
    `newest_use` is when any session of the app was last used.
    """
    if now - last_used > _DAYS_UNUSED * DAY_MILLIS:
        return True
    return min(newest_use, now) - last_used > _DAYS_OF_OTHER_WORK * DAY_MILLIS


def describe_refusal(refusal: Refusal) -> str:
    """Say what the provider refuses, and quote the start of its error."""
    words = " ".join(refusal.text.split())
    if len(words) > _QUOTED_CHARACTERS:
        # The cut is at a space, so that masking never meets half of a secret.
        words = f"{words[:_QUOTED_CHARACTERS].rpartition(' ')[0]} …"
    return f'The provider refuses {refusal.cause}: "{words.rstrip(".")}".'


def recover_command(session_ids: Sequence[str]) -> str:
    """Make the `recover` command that fixes just these sessions."""
    return " ".join([RECOVER, *map(short_id, session_ids)])


def findings(sessions: Sequence[StuckSession]) -> Iterator[Problem]:
    """Yield a finding for each session. Many abandoned sessions share one."""
    abandoned = tuple(session.id for session in sessions if session.severity == "info")
    if len(abandoned) > _MAX_LISTED_ABANDONED:
        sessions = [session for session in sessions if session.severity != "info"]
        message = (
            f"{count_sessions(abandoned)} that you seem to have abandoned no longer answer. "
            "`ocin doctor SESSION` gives the cause for one."
        )
        yield Problem(STUCK, "info", message, abandoned, recover_command(abandoned))
    for session in sessions:
        message = f"Session {short_id(session.id)} no longer answers. {session.explanation}"
        if session.severity == "info":
            message += " You seem to have abandoned it, so `recover` fixes it only if you name it."
        fix = recover_command([session.id])
        yield Problem(STUCK, session.severity, message, (session.id,), fix)
