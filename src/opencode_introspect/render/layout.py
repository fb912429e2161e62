"""Put messages in reading order, each with the headings and notes around it.

The viewer and the HTML and Markdown exports all follow this layout. `tool_calls` lays out the calls
inside a message.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.outline import TurnMark, Window, window_of
from opencode_introspect.model.session import Message, Transcript
from opencode_introspect.render import notes
from opencode_introspect.support import words


class LaidOutMessage(NamedTuple):
    message: Message
    #: Its index in the session, from 0.
    position: int
    #: The title of its session's app.
    app: str
    #: The turn that starts with it, if any.
    turn: TurnMark | None = None
    #: Who speaks, if that differs from the message before.
    speaker: str | None = None
    #: Sentences that say what is lost here. They go above the message's parts.
    gaps: tuple[str, ...] = ()
    #: What happened, if the message records an event such as a change of model.
    event: str | None = None
    #: It is the last reply of its turn, and it never ended.
    unfinished: bool = False


def full_window(transcript: Transcript) -> Window:
    """Return a window that covers all of a transcript."""
    return window_of(transcript, 0, len(transcript.messages))


def entries(window: Window) -> Iterator[LaidOutMessage]:
    """Lay out the messages of a window."""
    turns_by_start = {turn.start: turn for turn in window.turns}
    app = notes.app_title(window.transcript.session)
    previous_speaker = None
    for position, message in enumerate(window.transcript.messages, window.start):
        speaker, turn = notes.speaker(message, app), turns_by_start.get(position)
        if speaker == "You" and window.transcript.session.parent_id:
            speaker = "To the subagent"
        ends_turn = position + 1 == window.total or position + 1 in turns_by_start
        is_over = message.completed or message.error or message.stand_in
        yield LaidOutMessage(
            message,
            position,
            app,
            turn=turn,
            speaker=speaker if turn or speaker != previous_speaker else None,
            gaps=_gaps(message),
            event=notes.event(message, full=True),
            unfinished=message.kind == "reply" and ends_turn and not is_over,
        )
        previous_speaker = speaker or previous_speaker


def queued_entries(window: Window) -> Iterator[LaidOutMessage]:
    """Lay out the prompts that have not reached the model. They follow the last message."""
    app = notes.app_title(window.transcript.session)
    for message in window.transcript.queued:
        speaker = notes.queued_heading(message)
        yield LaidOutMessage(message, window.total, app, speaker=speaker, gaps=_gaps(message))


def _gaps(message: Message) -> tuple[str, ...]:
    return tuple(f"{note.text[0].upper()}{note.text[1:]}." for note in notes.gap_notes(message))


def masking_note(masked: int | None) -> str:
    """Say how many secrets an export masked. `masked` is None if masking was off."""
    if masked is None:
        return "Secrets are not masked."
    return f"{words.count(masked, 'secret')} masked."


def time_zone(time: datetime) -> str:
    """Name the local time zone at a given time, such as "CET, UTC+01:00"."""
    local = words.local(time)
    offset = f"{local:%z}"
    name, from_utc = local.tzname() or "", f"UTC{offset[:3]}:{offset[3:5]}"
    if name == "UTC":
        return name
    # Some zones have no name but their offset.
    return f"{name}, {from_utc}" if name[:1].isalpha() else from_utc
