"""Find a finished turn that changed what the code does, and ran nothing afterwards."""

import re
from collections.abc import Iterator

from opencode_introspect.review import diffs, file_kinds
from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import (
    CommandRun,
    Event,
    FileAccess,
    HiddenWork,
    TurnWork,
    has_missing_subagent,
)
from opencode_introspect.shell.changes import git_action

# A request to one of these sites fetches documentation or code. It does not test the program.
_REFERENCE_SITE = re.compile(
    r"https?://[\w.-]*(?:github(?:usercontent)?\.com|npmjs\.|jsdelivr|unpkg|pypi\.org|crates\.io)"
)


def check(work: TurnWork) -> Iterator[Finding]:
    # In the last two cases, another session may have checked the work.
    if work.ended != "finished" or work.is_subagent_session or has_missing_subagent(work.events):
        return
    unchecked = _unchecked_edits(work.events_with_inherited)
    if not unchecked:
        return
    last = unchecked[0]
    others = f" and {len(unchecked) - 1} more" if len(unchecked) > 1 else ""
    message = f"{last.name}{others} changed, and nothing was run afterwards."
    yield work.finding("unverified-edit", "warning", message, last.location, _evidence(last))


def _unchecked_edits(events: tuple[Event, ...]) -> list[FileAccess]:
    """Return the last edit of each code file that changed after the last run, newest first."""
    cosmetic_parts = {id(event.location.part) for event in events if _is_cosmetic_command(event)}
    unchecked: dict[str, FileAccess] = {}
    deleted: set[str] = set()
    for event in reversed(events):
        if _may_test_the_code(event):
            break
        if not isinstance(event, FileAccess) or event.name in deleted or event.name in unchecked:
            continue
        is_cosmetic = not event.file.diff and id(event.location.part) in cosmetic_parts
        if event.file.action == "delete":
            deleted.add(event.name)
        elif not is_cosmetic and _changes_code(event):
            unchecked[event.name] = event
    return list(unchecked.values())


def _evidence(edit: FileAccess) -> str:
    """Return the first meaningful line that an edit changed."""
    removed, added = diffs.removed_and_added(edit.file.diff)
    for line in added + removed:
        if len(line.strip()) > 5 and not diffs.is_comment(line):
            return line
    return edit.location.part.subject or edit.name


def _may_test_the_code(event: Event) -> bool:
    if not isinstance(event, CommandRun):
        return isinstance(event, HiddenWork)
    call = event.call
    if git_action(call) in ("commit", "push"):
        return any(marker.kind for marker in find_markers(event.output))  # A git hook ran checks.
    return call.is_check or (call.role == "program" and not _REFERENCE_SITE.search(call.text[:300]))


def _is_cosmetic_command(event: Event) -> bool:
    return isinstance(event, CommandRun) and (
        event.call.role == "reformat" or event.call.program == "chmod"
    )


def _changes_code(event: FileAccess) -> bool:
    name = event.name
    if event.file.action == "read" or file_kinds.is_scratch(name):
        return False
    if event.by_command and not _is_named_by_its_command(event):
        return False
    is_moved = event.file.action == "write" and not (event.by_command or event.file.added)
    return not is_moved and diffs.changes_behaviour(name, event.file.diff)


def _is_named_by_its_command(event: FileAccess) -> bool:
    """Tell whether the command names the file. If not, a generator or the user changed it."""
    return event.name.rpartition("/")[2] in (event.location.part.command or "")
