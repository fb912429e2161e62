"""Summarise how each check stands, at the end of one turn or of a whole session."""

from collections.abc import Mapping, Sequence
from typing import cast

from opencode_introspect.review import file_kinds, reruns
from opencode_introspect.review.failing_checks import may_fix
from opencode_introspect.review.results import Check, CheckKind
from opencode_introspect.review.timeline import TimelineTurn
from opencode_introspect.review.turn_work import (
    CommandRun,
    Event,
    FileAccess,
    Settlement,
    TurnWork,
    is_change,
    shortened,
)

COMMAND_LENGTH = 120
_MAX_COMPARED = 40


def turn_checks(work: TurnWork) -> tuple[Check, ...]:
    """Return how the checks that a turn ran stood at its end, in the order of their first runs."""
    still_failing = {id(failure.run) for failure in work.failures}
    settlements = {
        id(event): work.settlements[id(event)]
        for event in work.events
        if id(event) in work.settlements and id(event) not in still_failing
    }
    return tuple(check for check, _ in _checks(work.events, settlements))


def last_checks(timeline: Sequence[TimelineTurn]) -> tuple[Check, ...]:
    """Return how each check stands at the end of a session: failures first, then the latest.

    A check is left out if a later one has checked all of it again.
    """
    works = [turn.work for turn in timeline if not turn.reverted]
    if not works:
        return ()
    events = works[-1].session_events
    position = {id(event): index for index, event in enumerate(events)}
    newest_first = sorted(
        _checks(events, works[-1].settlements), key=lambda pair: -position[id(pair[1])]
    )
    kept: list[tuple[Check, CommandRun]] = []
    for check, run in newest_first:
        is_replaced = check.outcome != "fail" and any(
            reruns.replaces(later, run)
            and (other.outcome != "unknown" or check.edited_after or check.outcome == "unknown")
            for other, later in kept[:_MAX_COMPARED]
        )
        if not is_replaced:
            kept.append((check, run))
    return tuple(sorted((check for check, _ in kept), key=lambda check: check.outcome != "fail"))


def _checks(
    events: Sequence[Event], settlements: Mapping[int, Settlement]
) -> list[tuple[Check, CommandRun]]:
    """Summarise each check, and pair it with its last run that told anything."""
    runs_by_check: dict[reruns.CheckKey, list[CommandRun]] = {}
    telling: dict[reruns.CheckKey, CommandRun] = {}
    position = {id(event): index for index, event in enumerate(events)}
    last_edit = last_fix = -1
    for index, event in enumerate(events):
        if may_fix(event):
            last_fix = index
        if isinstance(event, FileAccess):
            if is_change(event) and file_kinds.kind_of(event.name) != "other":
                last_edit = index
        elif isinstance(event, CommandRun) and event.call.is_check and event.tests_the_work:
            key = reruns.check_key(event.call)
            runs_by_check.setdefault(key, []).append(event)
            earlier = telling.setdefault(key, event)
            # A second look with an unclear result, or a run that cannot start, tells nothing new.
            is_outdated = position[id(earlier)] < last_fix and event.verdict.started
            if event.verdict.outcome != "unknown" or is_outdated or not earlier.verdict.started:
                telling[key] = event

    checks = []
    for key, runs in runs_by_check.items():
        run = telling[key]
        outcome, later = settlements.get(id(run), Settlement(run.verdict.outcome))
        outcomes = tuple(each.verdict.outcome for each in runs)
        source = later or run
        check = Check(
            command=shortened(run.call.text, COMMAND_LENGTH),
            kind=cast(CheckKind, run.call.role),
            outcome=outcome,
            outcomes=outcomes if outcome == run.verdict.outcome else (*outcomes, outcome),
            summary=source.verdict.summary if outcome == source.verdict.outcome else "",
            edited_after=position.get(id(source), last_edit) < last_edit,
            message_id=source.location.message.id,
            handle=source.location.handle,
            settled_by=shortened(later.call.text, COMMAND_LENGTH) if later else None,
        )
        checks.append((check, run))
    return checks
