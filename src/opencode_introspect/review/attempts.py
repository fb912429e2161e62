"""The calls that a turn made more than once."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from opencode_introspect.review.commands.runner_output import marks
from opencode_introspect.review.events import folder_of
from opencode_introspect.review.turn_work import Attempt, Event, PartPlace, Run, TurnWork, is_change
from opencode_introspect.shell.file_programs import REMOVERS

# With or without these around it, a command is the same call.
_TRIMMINGS = frozenset(("cd", "set-location", "tail", "select-object", "echo", *REMOVERS))


def repeated(tool_calls: Sequence[PartPlace], events: Sequence[Event]) -> list[list[Attempt]]:
    """For each call that was made again, its attempts in order."""
    by_part: defaultdict[int, list[Event]] = defaultdict(list)
    for event in events:
        by_part[id(event.place.part)].append(event)
    groups: defaultdict[object, list[Attempt]] = defaultdict(list)
    erring: set[tuple[str, str | None]] = set()
    changes = 0
    for place in tool_calls:
        part = place.part
        own = by_part.get(id(part), [])
        runs = [event for event in own if isinstance(event, Run)]
        failed = part.failed or any(map(_shows_failure, runs))
        if part.command is not None:
            calls = (run.call for run in runs if run.call.program not in _TRIMMINGS)
            core = tuple((call.folder, call.command.words) for call in calls)
            line = core or (folder_of(place), part.command)
            groups[place.session.id, line].append(Attempt(place, failed, changes, runs))
        elif failed or (place.session.id, part.tool) in erring:
            erring.add((place.session.id, part.tool))
            key = (place.session.id, part.tool or "", repr(part.input))
            groups[key].append(Attempt(place, failed, changes, runs))
        is_remedy = not failed and any(r.call.role in ("chore", "tidy", "program") for r in runs)
        changes += is_remedy or any(map(is_change, own))
    return [attempts for attempts in groups.values() if len(attempts) > 1]


def _shows_failure(run: Run) -> bool:
    if run.call.role == "chore" and run.call.command.then:  # Such as an install behind a pipe.
        return any(mark.sense in ("fail", "absent") for mark in marks(run.output))
    return run.verdict.outcome == "fail"


def retries(work: TurnWork) -> list[PartPlace]:
    """The calls that repeated one that had failed, with nothing changed in between."""
    pairs = (pair for attempts in work.repeats for pair in pairwise(attempts))
    return [again.place for first, again in pairs if first.failed and first.setup == again.setup]
