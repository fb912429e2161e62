"""Find the messages at a fork's start, which it copied from another session."""

from collections.abc import Sequence
from itertools import pairwise

from opencode_introspect.apps.claude_code.reading.entries import (
    content_of,
    is_version_1,
    text_of,
    time_of,
)
from opencode_introspect.apps.claude_code.reading.notes import ANOTHER_SESSION, MessageNote
from opencode_introspect.apps.claude_code.reading.tools import INTERRUPTED
from opencode_introspect.apps.claude_code.reading.usage import is_synthetic
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import Json, label

#: Version 1 wrote all lines of a fork within this many milliseconds. No model answers so quickly.
_COPYING_MILLIS = 5


def owner_of(entry: Json) -> str | None:
    """Return the session in which an entry says that it was first written."""
    if "forkedFrom" in entry:
        return ANOTHER_SESSION
    return label(entry.get("requestSessionId") or entry.get("sessionId"))


def is_version_1_copy(entry: Json, previous: Json) -> bool:
    """Tell whether version 1 copied a reply or an interruption, since it came too quickly."""
    if not is_version_1(entry) or previous.get("type") != "user" or _can_be_instant(entry):
        return False
    asked, answered = time_of(previous), time_of(entry)
    if asked is None or answered is None:
        return False
    return abs(millis(answered) - millis(asked)) <= _COPYING_MILLIS


def _can_be_instant(entry: Json) -> bool:
    """Tell whether a line may follow a user line at once, although it is not a copy.

    A model's reply and an interruption cannot, because they wait for the model or the user.
    """
    if entry.get("type") == "user":
        return not text_of(content_of(entry)).startswith(INTERRUPTED)
    # Claude Code can write an error at once. Only a copy of one lacks the flag.
    return is_synthetic(entry) and "isApiErrorMessage" in entry


def copied_messages(notes: Sequence[MessageNote], *, owner_id: str, opened: int) -> set[str]:
    """Return the ids of the copied messages.

    `owner_id` is the `sessionId` of the session's own entries. `opened` is when its file was made,
    or 0. Versions mark only some entries of a turn, so one mark counts for the whole turn.
    """
    if {note.owner for note in notes}.isdisjoint((owner_id, ANOTHER_SESSION)):
        return set()  # The user has renamed the file.

    def is_marked(note: MessageNote) -> bool:
        predates_file = note.role == "reply" and 0 < note.created < opened
        return predates_file or note.owner not in (owner_id, None)

    count, is_at_start = 0, True
    for turn in _turns(notes):
        replies = [position for position in turn if notes[position].role == "reply"]
        marked = [position for position in turn if is_marked(notes[position])]
        if not replies:
            is_copy = is_at_start and bool(marked)
        elif is_at_start:
            is_copy = is_at_start = bool(marked) and marked[0] <= replies[0]
        else:
            # Version 2.0 marks only the prompt, and not even that if it has split or copied it
            # before. So a marked prompt also counts for the turns before it.
            is_copy = marked == [turn.start]
        if is_copy:
            count = max(replies + marked) + 1
    return {note.id for note in notes[:count]}


def _turns(notes: Sequence[MessageNote]) -> list[range]:
    """Return the positions of each turn's messages. Those before the first prompt are a turn."""
    starts = [position for position, note in enumerate(notes) if note.role == "prompt"]
    return [range(start, end) for start, end in pairwise([0, *starts, len(notes)])]
