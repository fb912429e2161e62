"""Format a session as a transcript for a terminal."""

import json
from collections.abc import Iterator

from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import Message, Session, Transcript, Turn
from opencode_introspect.render import notes
from opencode_introspect.render.message_parts import INDENT, part_lines, system_lines
from opencode_introspect.render.money import spent
from opencode_introspect.render.sessions import progress_marks
from opencode_introspect.render.terminal import Style, one_line, safe
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde


def transcript_lines(
    style: Style, transcript: Transcript, shown: list[Turn], *, full: bool, with_app: bool = False
) -> Iterator[str]:
    """Yield a session's heading, the turns in `shown`, and any queued prompts.

    A turn in `shown` may have only some of its messages. With `full`, nothing is folded.
    """
    yield from heading_lines(style, transcript.session, full=full, with_app=with_app)
    app = notes.app_title(transcript.session)
    all_turns = transcript.turns()
    for turn in shown:
        yield ""
        yield _turn_heading(style, all_turns[turn.number - 1])
        yield from message_lines(style, turn, app=app, focus=transcript.focus, full=full)
    for message in transcript.queued:
        yield ""
        yield style(notes.queued_heading(message), "yellow")
        yield from _part_lines(style, message, app=app, focus=transcript.focus, full=full)
    if not (transcript.messages or transcript.queued):
        yield ""
        yield style("This session has no messages.", "dim")


def heading_lines(style: Style, session: Session, *, full: bool, with_app: bool) -> Iterator[str]:
    """Yield a session's title, its facts and its notes. `with_app` adds its app to the facts."""
    yield f"{style(one_line(session.short_id), 'cyan')}  {style(one_line(session.title), 'bold')}"
    app = notes.app_title(session) if with_app else None
    facts = [tilde(session.directory), app, session.model, words.clock(session.created)]
    facts += [words.count(session.turns or 0, "turn"), spent(session)]
    facts += progress_marks(session)
    yield style(one_line(" · ".join(filter(None, facts))), "dim")
    if session.parent_id:
        yield style(f"A subagent of: ocin show {one_line(short_id(session.parent_id))}", "dim")
    for note in notes.session_notes(session):
        yield style(f"{note.text}.", "yellow")
    if full and session.extra:
        yield style(safe(json.dumps(session.extra, ensure_ascii=False)), "dim")


def _turn_heading(style: Style, turn: Turn) -> str:
    first, usage = turn.messages[0], turn.usage
    ended = max(message.completed or message.created for message in turn.messages)
    facts = [words.clock(first.created)]
    if seconds := (ended - first.created).total_seconds():
        facts.append(words.duration(seconds))
    if any(usage.tokens) or usage.cost:
        facts += filter(None, [spent(usage), f"{words.rounded(sum(usage.tokens))} tokens"])
    if first.copied:
        facts.append("copied from another session")
    heading = style(f"── Turn {turn.number}", "bold blue") + style(f" · {' · '.join(facts)}", "dim")
    is_undone = all(message.reverted for message in turn.messages if message.role != "system")
    if is_undone and first.role != "system":
        heading += style(" · reverted", "bold yellow")
    return heading


def message_lines(
    style: Style, turn: Turn, *, app: str, focus: str | None, full: bool
) -> Iterator[str]:
    """Yield a turn's messages. `focus` is the id of a message or part to mark and unfold."""
    speaker = error = None
    for message in turn.messages:
        if (new_speaker := notes.speaker(message, app)) and new_speaker != speaker:
            speaker = new_speaker
            look = "yellow" if message.kind == "compaction" or message.reverted else "green"
            yield style(one_line(new_speaker), f"bold {look}")
        for note in notes.gap_notes(message):
            yield INDENT + style(f"({one_line(note.text)})", "yellow")
        if event := notes.event(message, full=full):
            yield INDENT + style(one_line(event), "dim italic")
        yield from _part_lines(style, message, app=app, focus=focus, full=full)
        stopped_by = notes.why_stopped(message)
        if stopped_by and (stopped_by != error or focus == message.id):
            error = stopped_by
            text = "Interrupted" if message.aborted else f"Error: {one_line(error)}"
            yield INDENT + style(f"✗ {text}", "yellow" if message.aborted else "bold red")
        unfolded = full or focus == message.id
        if message.system:
            lines = system_lines(style, message.system, full=unfolded)
            yield from (INDENT + line for line in lines)
        if unfolded and message.extra:
            yield INDENT + style(safe(json.dumps(message.extra, ensure_ascii=False)), "dim")
    replies = [message for message in turn.messages if message.kind == "reply"]
    if replies and not (replies[-1].completed or replies[-1].error or replies[-1].stand_in):
        yield INDENT + style("(unfinished: still running, or cut off)", "yellow")


def _part_lines(
    style: Style, message: Message, *, app: str, focus: str | None, full: bool
) -> Iterator[str]:
    for part in message.parts:
        focused = focus in (part.id, message.id)
        margin = style("▶ ", "bold yellow") if focused else INDENT
        lines = list(
            part_lines(style, part, app=app, from_user=message.role == "user", full=full or focused)
        )
        if lines and (note := notes.state_note(part, app)):
            lines[0] += style(f"  ({note.text})", "yellow")
        for n, line in enumerate(lines):
            prefix = margin if n == 0 else INDENT
            yield prefix + line if line else ""
