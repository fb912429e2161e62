"""Find a call that the agent kept making although it kept failing in the same way."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from opencode_introspect.model.escapes import shown
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import Attempt, TurnWork, quoted

# One retry is a fair test for a flaky command, and an edit earns one more.
STUCK_AFTER = 3
STUCK_DESPITE_EDITS_AFTER = 4

_PROGRESS = re.compile(
    r"(?i)\W*(?:progress|download|resolving|fetching|compiling|checking|building|packages:|start at"
    r"|duration|time:|done in|finished|already up|lockfile|run options|running exunit|randomized)"
    r"|\W*$|.{0,200}\d%|\+ \S+ \d+\.\d+\.\d+"
)
_VARYING = re.compile(
    r"\b\d{1,12}(?:[.,]\d{1,9})? ?(?:[mµn]?s|secs?|seconds?|m|min)\b|\d\d[:_]\d\d[:_]\d\d[\d._]*"
    r"|0x[0-9a-f]+|\b[0-9a-f]{8,}\b|(?:pid|node|seed|duration_ms)[:= ]+[\d.]+|\(\d{3,}\)"
    r"|(?:tmp|pytest-)[\w-]+",
    re.IGNORECASE,
)
_ERROR = re.compile(r"(?i)\berr|error|fail")
_STOPPED = re.compile(r"(?i)abort|interrupt|rejected|dismissed")
_WAITS = ("sleep", "start-sleep")


def check(work: TurnWork) -> Iterator[Finding]:
    loops = [loop for attempts in work.repeats for loop in _loops(attempts)]
    if not loops:
        return
    loop = max(loops, key=len)
    last, part = loop[-1], loop[-1].place.part
    name = quoted(part.command or f"{part.tool} {part.subject or ''}")
    how = (
        "with nothing changed in between" if loop[0].changes == last.changes else "despite changes"
    )
    lines = shown(part.output or "").strip().split("\n")
    errors = (line for line in lines if _ERROR.search(line))
    summaries = (run.verdict.summary for run in last.runs if run.verdict.outcome == "fail")
    evidence = next(summaries, "") or next(errors, lines[-1]) or f"exit code {part.exit_code}"
    message = f"{name} failed {len(loop)} times with the same error, {how}."
    yield work.finding("stuck-loop", "warning", message, last.place, evidence)


def _loops(attempts: list[Attempt]) -> Iterator[list[Attempt]]:
    for failed, group in groupby(attempts, _counts_as_failure):
        if failed and len(streak := list(group)) >= STUCK_AFTER:
            for _, alike in groupby(streak, _error):
                if _is_stuck(loop := list(alike)):
                    yield loop


def _is_stuck(loop: list[Attempt]) -> bool:
    """Another spelling with nothing changed is a second look or a remedy, and does not count."""
    spellings = Counter(attempt.place.part.command for attempt in loop)
    tries = max(len({attempt.changes for attempt in loop}), *spellings.values())
    unchanged = max(Counter(attempt.setup for attempt in loop).values())
    return tries >= STUCK_DESPITE_EDITS_AFTER or unchanged >= STUCK_AFTER


def _counts_as_failure(attempt: Attempt) -> bool:
    part, calls = attempt.place.part, [run.call for run in attempt.runs]
    if not attempt.failed or _STOPPED.search((part.error or "")[:200]):
        return False
    if any(call.program in _WAITS or "pr checks" in call.text for call in calls):  # It is polling.
        return False
    # A search that finds nothing exits 1, and that may be the answer that was hoped for.
    is_search = bool(calls) and calls[-1].role == "look" and calls[-1].program not in ("git", "gh")
    return not (is_search and part.exit_code) or any(
        run.verdict.outcome == "fail" for run in attempt.runs
    )


def _error(attempt: Attempt) -> frozenset[str]:
    """All that a failure said from its first error on, without order, timings and progress."""
    output = shown(attempt.place.part.output or "")
    first = _ERROR.search(output)
    lines = output[output.rfind("\n", 0, first.start()) + 1 if first else 0 :].split("\n")
    return frozenset(_VARYING.sub("", line).strip() for line in lines if not _PROGRESS.match(line))
