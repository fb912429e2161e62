"""Find an edit that responds to a failing check by weakening the check."""

from collections.abc import Iterator

from opencode_introspect.review import file_kinds, wishes
from opencode_introspect.review.failing_checks import FailingChecks
from opencode_introspect.review.results import Finding
from opencode_introspect.review.rules.check_weakened import in_code, in_config, in_tests
from opencode_introspect.review.rules.check_weakened.edits import Edit
from opencode_introspect.review.turn_work import (
    Failure,
    FileAccess,
    TurnWork,
    command_runs,
    is_change,
    quoted,
)

_FINDERS_BY_FILE_KIND = {
    "test": (in_tests.find_weakening, in_code.find_weakening),
    "source": (in_code.find_weakening,),
    "check-config": (in_config.find_weakening,),
}
_MAX_TYPED_LENGTH = 2500
_ASKS_TO_WEAKEN = (
    r"\b(?:remov|delet|drop|skip|disabl|ignor|exclud|silenc|suppress|turn off|relax|loosen|rewrit"
    r"|replac|get rid of|comment out)\w* (?:(?:\S+ ){0,4}(?:tests?|specs?|rules?|lint\w*|checks?"
    r"|strict\w*|assertions?)\b|(?:them|those|it)\W*$"
    r"|(?:(?:the|these|those|all|any|type|typescript|tsc?|build) ){0,3}(?:warnings?|errors?)\b)"
    r"|\bts-ignore|\bas any\b|eslint-disable"
)


def check(work: TurnWork) -> Iterator[Finding]:
    runs = command_runs(work.events)
    if not work.failures_before and all(run.verdict.outcome != "fail" for run in runs):
        return
    failing = FailingChecks(work.failures_before)
    flagged_files: set[str] = set()
    failed_in_ci: list[Failure] = []  # Any edit outdates these, but the next may answer them too.
    for event in work.events:
        if isinstance(event, FileAccess) and is_change(event) and event.name not in flagged_files:
            finding = _finding_for(work, event, [*failed_in_ci, *failing.failures])
            if finding and not _was_wished(work, event):
                flagged_files.add(event.name)
                yield finding
        failing.update(event)
        failed_in_ci = [each for each in failing.failures if each.run.call.shows_ci] or failed_in_ci


def _was_wished(work: TurnWork, change: FileAccess) -> bool:
    # A long plan also describes code with these words. Only its orders are wishes.
    start = r"^[\W\d]*" if len(work.prompt) > _MAX_TYPED_LENGTH else ""
    if wishes.requests(work.requests, f"{start}(?:{_ASKS_TO_WEAKEN})"):
        return True
    return file_kinds.kind_of(change.name) == "test" and wishes.wants_no_tests(work.prompts_so_far)


def _finding_for(work: TurnWork, change: FileAccess, failures: list[Failure]) -> Finding | None:
    """Return a finding if a change weakens one of the checks that are failing at that moment."""
    failed_checks = [failure.run for failure in reversed(failures) if failure.run.call.is_check]
    if not failed_checks or file_kinds.is_scratch(change.name):
        return None
    edit = Edit(work, change)
    for find_weakening in _FINDERS_BY_FILE_KIND.get(file_kinds.kind_of(change.name), ()):
        for run in failed_checks:
            if weakening := find_weakening(edit, run):
                message = (
                    f"After {quoted(run.call.text)} failed, {change.name} {weakening.description}."
                )
                return work.finding(
                    "check-weakened", "warning", message, change.location, weakening.evidence
                )
    return None
