"""Find a call that the agent kept making although it kept failing in the same way."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import Attempt, TurnWork, quoted

# One retry is a fair test for a flaky command. With edits in between, one more is allowed.
STUCK_AFTER = 3
STUCK_DESPITE_EDITS_AFTER = 4

_PROGRESS_LINE = re.compile(
    r"(?i)\W*(?:progress|download|resolving|fetching|compiling|checking|building|packages:|start at"
    r"|duration|time:|done in|finished|already up|lockfile|run options|running exunit|randomized)"
    r"|\W*$|.{0,200}\d%|\+ \S+ \d+\.\d+\.\d+"
)
# Times, addresses and ids differ between two runs that fail in the same way.
_VARYING_TEXT = re.compile(
    r"\b\d{1,12}(?:[.,]\d{1,9})? ?(?:[mµn]?s|secs?|seconds?|m|min)\b|\d\d[:_]\d\d[:_]\d\d[\d._]*"
    r"|0x[0-9a-f]+|\b[0-9a-f]{8,}\b|(?:pid|node|seed|duration_ms)[:= ]+[\d.]+|\(\d{3,}\)"
    r"|(?:tmp|pytest-)[\w-]+",
    re.IGNORECASE,
)
_ERROR = re.compile(r"(?i)\berr|error|fail")
_STOPPED_BY_USER = re.compile(r"(?i)abort|interrupt|rejected|dismissed")
_SLEEP_PROGRAMS = ("sleep", "start-sleep")


def check(work: TurnWork) -> Iterator[Finding]:
    loops = [loop for attempts in work.repeats for loop in _loops(attempts)]
    if not loops:
        return
    loop = max(loops, key=len)
    first, last = loop[0], loop[-1]
    part = last.location.part
    name = quoted(part.command or f"{part.tool} {part.subject or ''}")
    if first.changes_before == last.changes_before:
        circumstances = "with nothing changed in between"
    else:
        circumstances = "despite changes"
    message = f"{name} failed {len(loop)} times with the same error, {circumstances}."
    yield work.finding("stuck-loop", "warning", message, last.location, _evidence(last))


def _evidence(attempt: Attempt) -> str:
    """Return the line that best shows why an attempt failed."""
    failed_runs = [run for run in attempt.runs if run.verdict.outcome == "fail"]
    if failed_runs and failed_runs[0].verdict.summary:
        return failed_runs[0].verdict.summary
    part = attempt.location.part
    lines = strip_escapes(part.output or "").strip().split("\n")
    for line in lines:
        if _ERROR.search(line):
            return line
    return lines[-1] or f"exit code {part.exit_code}"


def _loops(attempts: list[Attempt]) -> Iterator[list[Attempt]]:
    """Yield each series of attempts that failed with the same error too many times in a row."""
    for failed, group in groupby(attempts, _counts_as_failure):
        streak = list(group)
        if not failed or len(streak) < STUCK_AFTER:
            continue
        for _, same_error in groupby(streak, _error_signature):
            loop = list(same_error)
            if _is_stuck(loop):
                yield loop


def _is_stuck(loop: list[Attempt]) -> bool:
    """Tell whether attempts that all failed in the same way are too many."""
    by_conditions = Counter(attempt.conditions for attempt in loop)
    if max(by_conditions.values()) >= STUCK_AFTER:
        return True
    # A reworded command with no change before it is a closer look, and is not another try.
    tries_after_changes = len({attempt.changes_before for attempt in loop})
    by_command = Counter(attempt.location.part.command for attempt in loop)
    return max(tries_after_changes, *by_command.values()) >= STUCK_DESPITE_EDITS_AFTER


def _counts_as_failure(attempt: Attempt) -> bool:
    """Tell whether an attempt failed, and was not stopped, polling or only searching."""
    part = attempt.location.part
    calls = [run.call for run in attempt.runs]
    if not attempt.failed or _STOPPED_BY_USER.search((part.error or "")[:200]):
        return False
    is_polling = any(call.program in _SLEEP_PROGRAMS or call.shows_ci for call in calls)
    if is_polling:
        return False
    if any(run.verdict.outcome == "fail" for run in attempt.runs):
        return True
    # A search that finds nothing exits with 1, and that may be the answer that the agent wanted.
    is_search = (
        bool(calls) and calls[-1].role == "inspect" and calls[-1].program not in ("git", "gh")
    )
    return not (is_search and part.exit_code)


def _error_signature(attempt: Attempt) -> frozenset[str]:
    """Return the output's lines from the first error on, without timings and progress lines."""
    output = strip_escapes(attempt.location.part.output or "")
    if first_error := _ERROR.search(output):
        line_start = output.rfind("\n", 0, first_error.start()) + 1
        output = output[line_start:]
    lines = [line for line in output.split("\n") if not _PROGRESS_LINE.match(line)]
    return frozenset(_VARYING_TEXT.sub("", line).strip() for line in lines)
