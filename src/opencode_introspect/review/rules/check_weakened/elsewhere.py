"""Find the checks that failed outside the session, as a prompt or a deployment's log shows."""

import re
from typing import cast

from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.commands.verdict import Verdict
from opencode_introspect.review.turn_work import CommandRun, Failure, PartLocation
from opencode_introspect.shell.invocation import Invocation
from opencode_introspect.shell.runners import Role
from opencode_introspect.shell.syntax import Command

#: A log may put the time before each line, as in `[19:43:53.131] `.
_TIME = re.compile(r"(?m)^\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d[\d.]*(?:Z| [AP]M)?[\]:]? +")
_MAX_LOG_LENGTH = 50_000


def failures_in(log: str, location: PartLocation) -> list[Failure]:
    """Return the failure that a log reports, if any, as a run with no command."""
    end = log[-_MAX_LOG_LENGTH:]
    lower = end.lower()
    if "\n" not in lower or not ("error" in lower or "fail" in lower):
        return []  # Most prompts end here, which saves the search for markers.
    text = _TIME.sub("", end)
    kinds = [marker.kind for marker in find_markers(text) if marker.meaning == "fail"]
    if not kinds:
        return []
    call = Invocation(
        command=Command(words=()), role=cast(Role, kinds[-1]), program="", arguments=(), folder=""
    )
    verdict = Verdict(outcome="fail", kinds=frozenset(kinds))
    return [Failure(CommandRun(location, call, verdict, text))]
