"""The notes that mark a session, message or part as damaged, gone or undone.

The terminal, Markdown, HTML and the viewer all take their words from here.
"""

from typing import Literal, NamedTuple

from opencode_introspect.model.session import Message, Part, Session

NoteKind = Literal["gap", "stand-in", "undone", "gone", "archived", "elsewhere"]


class Note(NamedTuple):
    kind: NoteKind
    #: Plain words with no full stop. Like all session text, they must be escaped.
    text: str


_UNDONE = Note("undone", "reverted")
_GONE = Note("gone", "gone from OpenCode")


def session_notes(session: Session) -> list[Note]:
    """What to say under a session's title."""
    notes = []
    if session.stand_in:
        lost = "Partial: the session's own record is lost, and its title is made up"
        notes.append(Note("stand-in", lost))
    if session.state == "archived":
        notes.append(Note("archived", "Archived in OpenCode"))
    if session.state == "gone":
        notes.append(Note("gone", "Gone from OpenCode: only the archive has it"))
    if session.state == "elsewhere":
        origin = f"the machine {session.machine}" if session.machine else "a database or an export"
        notes.append(Note("elsewhere", f"From {origin}: OpenCode here never had it"))
    return notes


def gap_notes(message: Message) -> list[Note]:
    """What is lost at a message. Each note stands on a line above the message's parts."""
    notes = []
    if message.stand_in:
        notes.append(Note("stand-in", "gap: this message's own record is lost"))
    if message.gap:
        notes.append(Note("gap", f"gap: {message.gap}"))
    return notes


def state_note(item: Message | Part) -> Note | None:
    """Whether a message or part was undone or is gone. It stands beside the speaker or part."""
    if item.reverted:
        return _UNDONE
    if isinstance(item, Message) and item.elsewhere:
        return Note("elsewhere", "from elsewhere")
    return _GONE if item.gone else None


def queued_heading(message: Message) -> str:
    """What stands above a prompt that has not reached the model."""
    return "Cancelled before delivery" if message.gone else "Queued, not sent yet"
