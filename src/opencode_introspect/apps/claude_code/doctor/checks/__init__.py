"""Doctor's checks. Each looks for one cause among some sessions, and yields its findings."""

from collections.abc import Callable, Iterator, Sequence

from opencode_introspect.apps.claude_code.doctor.checks import broken, clean_up, hidden
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.recovery.results import Problem

#: It gets the ids of the top-level sessions to check, which all have a transcript.
Check = Callable[[ClaudeState, Sequence[str]], Iterator[Problem]]

CHECKS: tuple[Check, ...] = (*broken.CHECKS, *hidden.CHECKS, *clean_up.CHECKS)
