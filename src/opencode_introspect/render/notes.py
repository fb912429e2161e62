"""The labels and notes in a transcript: who speaks, and what is damaged, gone or undone.

The terminal, Markdown, HTML and the viewer all take their wording from here.
"""

from typing import Literal, NamedTuple

from opencode_introspect import apps
from opencode_introspect.model.session import Message, Part, Session

NoteKind = Literal["gap", "stand-in", "undone", "gone", "archived", "elsewhere"]


class Note(NamedTuple):
    kind: NoteKind
    #: Plain words with no full stop. Like all session text, they must be escaped.
    text: str


def app_title(session: Session) -> str:
    """Return the name of a session's app, as users know it."""
    return apps.named(session.app).title if session.app else apps.titles()


def session_notes(session: Session) -> list[Note]:
    """Return the notes to show under a session's title."""
    app = app_title(session)
    notes = []
    if session.stand_in:
        lost = "Partial: the session's own record is lost, and its title is made up"
        notes.append(Note("stand-in", lost))
    if session.state == "archived":
        notes.append(Note("archived", f"Archived in {app}"))
    if session.state == "gone":
        notes.append(Note("gone", f"Gone from {app}: only the archive has it"))
    if session.state == "elsewhere":
        origin = f"the machine {session.machine}" if session.machine else _lone_file(session)
        notes.append(Note("elsewhere", f"From {origin}: {app} here never had it"))
    return notes


def _lone_file(session: Session) -> str:
    """Name the kinds of file in which an app's sessions travel without their machine."""
    has_files = session.app and apps.named(session.app).has_session_files
    return "a copied transcript" if has_files else "a database or an export"


def gap_notes(message: Message) -> list[Note]:
    """Return notes on what is lost at a message. They go above the message's parts."""
    notes = []
    if message.stand_in:
        notes.append(Note("stand-in", "gap: this message's own record is lost"))
    if message.gap:
        notes.append(Note("gap", f"gap: {message.gap}"))
    return notes


def state_note(item: Message | Part, app: str = "its app") -> Note | None:
    """Return a note if a message or part is undone, gone from `app`, or from another machine."""
    if item.reverted:
        return Note("undone", "reverted")
    if isinstance(item, Message) and item.elsewhere:
        return Note("elsewhere", "from elsewhere")
    if item.gone:
        return Note("gone", f"gone from {app}")
    return None


def speaker(message: Message, app: str) -> str | None:
    """Return the heading that says who wrote a message, or None for an event or a note."""
    if message.kind == "compaction":
        return "Compaction: from here on the model sees a summary"
    if message.role == "system" or message.kind == "note":
        return None
    name = "You" if message.role == "user" else (message.model or "Assistant").rpartition("/")[2]
    if message.role == "assistant" and message.agent:
        name += f" ({message.agent})"
    note = state_note(message, app)
    return f"{name} · {note.text}" if note else name


def event(message: Message, *, full: bool) -> str | None:
    """Describe the event that a system message records, such as a change of model."""
    if message.role != "system" or message.kind in ("note", "compaction", "idle", "helper-call"):
        return None
    if message.switched_to:
        return f"{message.kind.replace('-', ' ')} to {message.switched_to}"
    return message.kind if full or not message.extra else f"{message.kind} (see --full)"


def why_stopped(message: Message) -> str | None:
    """Return a message's error. An app may record an interruption without one."""
    return message.error or ("Interrupted" if message.aborted else None)


def aside_label(part: Part, app: str, *, capital: bool = True) -> str:
    """Name an aside: reasoning, an attachment, text that the app added, or an unknown part."""
    labels = {"reasoning": "Thinking", "text": f"Added by {app}", "file": "Attached"}
    if part.type not in labels:
        return part.type
    label = "You typed" if part.is_local_command else labels[part.type]
    return label if capital else label[0].lower() + label[1:]


def aside_details(part: Part) -> str:
    """Return the name, subject and media type of an aside, as far as it has them."""
    media_type = f"({part.mime})" if part.mime else None
    return " ".join(filter(None, (part.name, part.subject, media_type)))


def queued_heading(message: Message) -> str:
    """Return the heading for a prompt that has not reached the model."""
    return "No longer queued, never sent" if message.gone else "Queued, not sent yet"
