"""Find a finished turn that changed what the code does, and ran nothing afterwards."""

import re
from collections.abc import Iterator

from opencode_introspect.review import file_kinds
from opencode_introspect.review.commands.runner_output import marks
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import Event, FileTouch, Run, TurnWork, Unseen

# Fetching from these is reading up, and no request to the program.
_REFERENCE = re.compile(
    r"https?://[\w.-]*(?:github(?:usercontent)?\.com|npmjs\.|jsdelivr|unpkg|pypi\.org|crates\.io)"
)


def check(work: TurnWork) -> Iterator[Finding]:
    if work.ended != "finished" or work.is_delegated:
        return
    if any(isinstance(event, Unseen) and event.is_subagent for event in work.events):
        return
    unchecked: dict[str, FileTouch] = {}
    deleted: set[str] = set()
    cosmetic = {id(e.place.part) for e in (*work.handed, *work.events) if _is_cosmetic(e)}
    for event in reversed((*work.handed, *work.events)):
        if _tries_it(event):
            break
        if not isinstance(event, FileTouch) or event.name in deleted or event.name in unchecked:
            continue
        if event.file.action == "delete":
            deleted.add(event.name)
        elif _changes_code(event) and (event.file.diff or id(event.place.part) not in cosmetic):
            unchecked[event.name] = event
    if unchecked:
        last = next(iter(unchecked.values()))
        others = f" and {len(unchecked) - 1} more" * (len(unchecked) > 1)
        removed, added = file_kinds.sides(last.file.diff)
        lines = (
            s for s in (*added, *removed) if len(s.strip()) > 5 and not file_kinds.is_comment(s)
        )
        evidence = next(lines, last.place.part.subject or last.name)
        message = f"{last.name}{others} changed, and nothing was run afterwards."
        yield work.finding("unverified-edit", "warning", message, last.place, evidence)


def _tries_it(event: Event) -> bool:
    if not isinstance(event, Run):
        return isinstance(event, Unseen)
    call = event.call
    if call.program == "git" and {"commit", "push"} & {*call.arguments[:3]}:
        return any(mark.kind for mark in marks(event.output))  # A hook ran checks.
    return call.is_check or (call.role == "program" and not _REFERENCE.search(call.text[:300]))


def _is_cosmetic(event: Event) -> bool:
    return isinstance(event, Run) and (event.call.role == "tidy" or event.call.program == "chmod")


def _changes_code(touch: FileTouch) -> bool:
    name = touch.name
    if touch.file.action == "read" or file_kinds.is_scratch(name):
        return False
    if touch.by_command and not _is_named_by_its_command(touch):
        return False
    is_moved = touch.file.action == "write" and not (touch.by_command or touch.file.added)
    return not is_moved and file_kinds.changes_behaviour(name, touch.file.diff)


def _is_named_by_its_command(touch: FileTouch) -> bool:
    """Else an install, a generator or the user changed it meanwhile."""
    return touch.name.rpartition("/")[2] in (touch.place.part.command or "")
