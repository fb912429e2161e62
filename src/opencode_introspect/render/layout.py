"""Messages in reading order, each with the headings and notes that stand around it.

The viewer and the HTML and Markdown exports all follow this layout.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.outline import TurnMark, Window, window_of
from opencode_introspect.model.session import ARGUMENTS_IN_DIFF, Message, Part, Transcript
from opencode_introspect.render import notes
from opencode_introspect.render.transcript import event_of, speaker_of
from opencode_introspect.support import words


class LaidOutMessage(NamedTuple):
    message: Message
    #: Its place in the session, from 0.
    place: int
    #: The turn that it opens.
    turn: TurnMark | None = None
    #: Who speaks, where that changes.
    speaker: str | None = None
    #: Sentences on what is lost here. They stand above the message's parts.
    gaps: tuple[str, ...] = ()
    event: str | None = None
    #: It is the last reply of its turn, and it never ended.
    unfinished: bool = False


def whole(transcript: Transcript) -> Window:
    return window_of(transcript, 0, len(transcript.messages))


def entries(window: Window) -> Iterator[LaidOutMessage]:
    opened = {turn.start: turn for turn in window.turns}
    previous = None
    for place, message in enumerate(window.transcript.messages, window.start):
        speaker, turn = speaker_of(message), opened.get(place)
        if speaker == "You" and window.transcript.session.parent_id:
            speaker = "To the subagent"
        ends_turn = place + 1 == window.total or place + 1 in opened
        is_over = message.completed or message.error or message.stand_in
        yield LaidOutMessage(
            message,
            place,
            turn=turn,
            speaker=speaker if turn or speaker != previous else None,
            gaps=_gaps(message),
            event=event_of(message, True),
            unfinished=message.kind == "reply" and ends_turn and not is_over,
        )
        previous = speaker or previous


def queued_entries(window: Window) -> Iterator[LaidOutMessage]:
    """The prompts that have not reached the model. They follow the last message."""
    for message in window.transcript.queued:
        speaker = notes.queued_heading(message)
        yield LaidOutMessage(message, window.total, speaker=speaker, gaps=_gaps(message))


def _gaps(message: Message) -> tuple[str, ...]:
    return tuple(f"{note.text[0].upper()}{note.text[1:]}." for note in notes.gap_notes(message))


def arguments_shown_otherwise(part: Part) -> list[str]:
    """The names of a call's arguments that its diff or its list of todos stands for."""
    names: list[str] = []
    if any(file.diff for file in part.files):
        names += ARGUMENTS_IN_DIFF
    if part.todos:
        names.append("todos")
    return names


def masking_note(masked: int | None) -> str:
    """What an export says of its secrets. `masked` is None if none were looked for."""
    if masked is None:
        return "Secrets are not masked."
    return f"{words.count(masked, 'secret')} masked."


def time_zone(time: datetime) -> str:
    """The local time zone at a moment, such as "CET, UTC+01:00"."""
    local = words.local(time)
    offset = f"{local:%z}"
    name, from_utc = local.tzname() or "", f"UTC{offset[:3]}:{offset[3:5]}"
    if name == "UTC":
        return name
    # Some zones have no name but their offset.
    return f"{name}, {from_utc}" if name[:1].isalpha() else from_utc
